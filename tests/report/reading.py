"""Reads back what the writers wrote."""

import csv
import io
import json

from bs4 import BeautifulSoup


def csv_records(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"))))


def page(html):
    return BeautifulSoup(html, "html.parser")


def text_of(path):
    return page(path.read_bytes()).body.get_text()


def marking_data(out):
    """The marking page's questions by id. Each item has its blocks as one parsed `html`."""
    data = json.loads(page((out / "marking.html").read_bytes()).select_one("#data").string)
    for question in data["questions"]:
        for item in question["items"]:
            item["html"] = page("".join(data["blocks"][index] for index in item["blocks"]))
    return {question["id"]: question for question in data["questions"]}
