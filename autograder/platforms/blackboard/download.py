"""Blackboard: `<title>_<username>_attempt_<time>_<file>`, and a receipt for each attempt."""

import os
import re
from collections.abc import Collection
from contextlib import suppress

from autograder.course.settings import Course
from autograder.formats.text import decode
from autograder.intake.entries import Entry
from autograder.model.errors import Refused
from autograder.platforms.upload import Upload, Uploads, renamed, time_in_name

ENTRY = re.compile(r"(.+?)_attempt_(\d{4}-\d\d-\d\d)-(\d\d-\d\d-\d\d)(?:\.txt|_(.+))?", re.S)
RECEIPT = re.compile(r"[^:：\n]*[:：] *(.*) \((.+)\)\s*")  # "Name: Sample One (s1)" in any language


def uploads(entries: list[Entry], course: Course, ids: Collection[str]) -> Uploads:
    matches = [(entry, match) for entry in entries if (match := ENTRY.fullmatch(entry.name))]
    names = dict(filter(None, (_receipt(entry) for entry, match in matches if not match[4])))
    title = _title({match[1] for _, match in matches}, {*ids, *names})
    found = {}
    for entry, match in matches:
        id_, own = match[1].removeprefix(title), renamed(entry, match[4], "receipt")
        time = time_in_name(f"{match[2]} {match[3].replace('-', ':')}", course)
        found[entry.name] = Upload(id_, names.get(id_, ""), own, time)
    return found


def _receipt(entry: Entry) -> tuple[str, str] | None:
    """The username and the name, from the first line, which the student did not write."""
    with suppress(Refused):
        if found := RECEIPT.fullmatch(decode(entry.head().partition(b"\n")[0])[0]):
            return found[2], found[1]
    return None


def _title(starts: Collection[str], usernames: Collection[str]) -> str:
    """The `<title>_` that all share. It ends at the underscore that leaves most known usernames."""
    shared = os.path.commonprefix([start[:-1] for start in starts])  # noqa: RUF071
    cuts = [shared[: n + 1] for n, letter in enumerate(shared) if letter == "_"][::-1]
    return max(
        cuts or [""], key=lambda cut: sum(each.removeprefix(cut) in usernames for each in starts)
    )
