"""Brightspace: `<user>-<folder> - <name> - <time>`, as a folder or before ` - <file>`.

The user's number is in no grade file, so students are matched by name.
"""

import re
from collections.abc import Collection

from autograder.course.settings import Course
from autograder.intake.entries import Entry
from autograder.platforms.upload import Upload, Uploads, renamed, time_in_name

ENTRY = re.compile(
    r"""(?xs) (?P<user>\d+)-\d+ [ ]-[ ] (?P<who>.{1,200}?) [ ]-[ ]
    (?P<date>(?:[^-]{0,30}\b20\d\d|20\d\d-\d\d-\d\d)),?[ ](?:at[ ])?
    (?P<hour>\d\d?)[:_ .]?(?P<minute>\d\d) (?P<am_pm>\s?[AaPp]\.?[ ]?[Mm]\.?)?
    (?:[ ]-[ ](?P<file>.+))?"""
)


def uploads(entries: list[Entry], course: Course, ids: Collection[str]) -> Uploads:
    found = {}
    for entry in entries:
        if match := ENTRY.fullmatch(entry.name):
            id_, name = match["user"], match["who"]
            # Some sites put a username before the name.
            username, *rest = re.split(r" - | |_", name, maxsplit=1)
            if rest and username in ids:
                id_, name = username, rest[0]
            own = renamed(entry, match["file"], "upload")
            am_pm = re.sub(r"\W", "", match["am_pm"] or "")
            time = time_in_name(
                f"{match['date']} {match['hour']}:{match['minute']} {am_pm}", course
            )
            found[entry.name] = Upload(id_, name.rpartition(" - ")[2], own, time)
    return found
