"""Reads back what the writers wrote."""

import csv
import io

from bs4 import BeautifulSoup


def csv_records(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"))))


def page(html):
    return BeautifulSoup(html, "html.parser")


def text_of(path):
    return page(path.read_bytes()).body.get_text()
