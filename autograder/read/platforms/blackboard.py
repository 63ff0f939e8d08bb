"""Blackboard: `<title>_<username>_attempt_<time>_<file>`, and a receipt for each attempt."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from autograder.read.contents import as_utf8
from autograder.read.entries import Entry
from autograder.read.platforms.upload import Known, Upload, Uploads
from autograder.records.errors import Refused
from autograder.records.times import parse_time

ENTRY = re.compile(r"(.+?)_attempt_(\d{4}-\d\d-\d\d)-(\d\d-\d\d-\d\d)(?:\.txt|_(.+))?", re.S)
RECEIPT = re.compile(r"[^:：\n]*[:：] *(.*) \((.+)\)\s*")  # "Name: Sample One (s1)" in any language


def uploads(entries: list[Entry], known: Known) -> Uploads:
    matches = [(entry, match) for entry in entries if (match := ENTRY.fullmatch(entry.name))]
    names = dict(filter(None, (_receipt(entry) for entry, match in matches if not match[4])))
    title = _title({match[1] for _, match in matches}, {*known.ids, *names})
    found = {}
    for entry, match in matches:
        id_, original = match[1].removeprefix(title), match[4] or ("" if entry.scan else "receipt")
        time = _time(f"{match[2]} {match[3].replace('-', ':')}", known.course.timezone)
        found[entry.name] = Upload(id_, names.get(id_, ""), entry._replace(name=original), time)
    return found


def _receipt(entry: Entry) -> tuple[str, str] | None:
    """The username and the name, from the first line, which the student did not write."""
    with suppress(Refused):
        if found := RECEIPT.fullmatch(as_utf8(entry.head().partition(b"\n")[0]).decode()):
            return found[2], found[1]
    return None


def _title(starts: Collection[str], usernames: Collection[str]) -> str:
    """Both may hold underscores. The title is what all share, cut where usernames are known."""
    shared = os.path.commonprefix([start[:-1] for start in starts])  # noqa: RUF071
    cuts = [shared[: n + 1] for n, letter in enumerate(shared) if letter == "_"][::-1]
    return max(
        cuts or [""], key=lambda cut: sum(each.removeprefix(cut) in usernames for each in starts)
    )


def _time(text: str, zone: str) -> datetime | None:
    with suppress(ValueError):
        return parse_time(text, ZoneInfo(zone), deadline=False)
    return None
