"""Moodle: `<name>_<participant>_assignsubmission_<plugin>`, as a folder or before a file's name.

A group has its own name and number in those places, and the default group has no number.
"""

import re
from collections.abc import Collection

from autograder.course.settings import Course
from autograder.intake.entries import Entry
from autograder.platforms.upload import Upload, Uploads, renamed

# Moodle turns a name's underscores into spaces, so the first number between two is its own.
ENTRY = re.compile(r"((?:(?!_\d+_).)*?)(?:_(\d+))?_assignsubmission_([a-z]+)(?:_(.*))?", re.S)


def uploads(entries: list[Entry], course: Course, ids: Collection[str]) -> Uploads:
    found = {}
    for entry in entries:
        if (match := ENTRY.fullmatch(entry.name)) and (match[1] or match[2]):
            name, id_, plugin, original = match.groups()
            own = renamed(entry, original, plugin)
            found[entry.name] = Upload(id_ or name, name, own, group="" if id_ else name)
    return found
