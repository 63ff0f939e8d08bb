"""Brightspace: `<user>-<folder> - <name> - <time>`, as a folder or before ` - <file>`.

The user's number is in no grade file, so students are matched by name.
"""

import re
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from autograder.read.entries import Entry
from autograder.read.platforms.upload import Known, Upload, Uploads
from autograder.records.times import parse_time

ENTRY = re.compile(
    r"""(?xs) (?P<user>\d+)-\d+ [ ]-[ ] (?P<who>.{1,200}?) [ ]-[ ]
    (?P<date>(?:[^-]{0,30}\b20\d\d|20\d\d-\d\d-\d\d)),?[ ](?:at[ ])?
    (?P<hour>\d\d?)[:_ .]?(?P<minute>\d\d) (?P<half>\s?[AaPp]\.?[ ]?[Mm]\.?)?
    (?:[ ]-[ ](?P<file>.+))?"""
)


def uploads(entries: list[Entry], known: Known) -> Uploads:
    found = {}
    for entry in entries:
        if match := ENTRY.fullmatch(entry.name):
            id_, name = match["user"], match["who"]
            # Some sites put a username before the name.
            username, *rest = re.split(r" - | |_", name, maxsplit=1)
            if rest and username in known.ids:
                id_, name = username, rest[0]
            own = entry._replace(name=match["file"] or ("" if entry.scan else "upload"))
            time = _time(match, known.course.timezone)
            found[entry.name] = Upload(id_, name.rpartition(" - ")[2], own, time)
    return found


def _time(match: re.Match[str], zone: str) -> datetime | None:
    """The name has no zone, so it is the course's. A date in another language gives no time."""
    half = re.sub(r"\W", "", match["half"] or "")
    text = f"{match['date']} {match['hour']}:{match['minute']} {half}"
    with suppress(ValueError):
        return parse_time(text, ZoneInfo(zone), deadline=False)
    return None
