"""The layouts of Canvas, Moodle and nbgrader."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from autograder.read.choose import parts_in, read_work
from autograder.read.entries import Entry, folder_of
from autograder.read.names import read_name
from autograder.read.walk import CODE
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course
from autograder.records.submission import Submission, refused
from autograder.records.times import parse_time

CANVAS_IDS = re.compile(r"(?=_([1-9]\d{0,19})_([1-9]\d{0,19})_(.+))")
CANVAS_TEXT = re.compile(r"(.+)_(\d+)_((?:text|link)\.html)")
CANVAS_ANONYMOUS = re.compile(r"((?:LATE_|late_)?)anon_([^\W_]+)_(?:(\d{1,20})_)?(.+)")
MOODLE = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_([a-z]+)(?:_(.*))?")
UNSUPPORTED = {
    "Blackboard": re.compile(r"_attempt_\d{4}(-\d\d){5}"),
    "Brightspace": re.compile(r"^\d+-\d+ - .+ - "),
}


class Upload(NamedTuple):
    id: str
    name: str
    entry: Entry  # under the name that the student gave it
    late: bool = False


def refuse_unsupported(folder: Entry, entries: list[Entry]) -> None:
    for platform, pattern in UNSUPPORTED.items():
        if example := next((each.name for each in entries if pattern.search(each.name)), None):
            raise UsageError(
                f"{folder.name!r} is a {platform} download ({example!r}), which is not supported. "
                "Put each student's files in a folder named by their id."
            )


def read_download(
    entries: list[Entry], course: Course, staff_file: re.Pattern[str]
) -> tuple[list[Submission], list[Entry]]:
    """A Canvas or Moodle download's submissions, and the entries that are not named its way."""
    for parse in (_moodle, _canvas(entries, course)):
        students, others = defaultdict(list), []
        for entry in entries:
            if upload := parse(entry):
                students[upload.id].append(upload)
            else:
                others.append(entry)
        # A student's own plot_1_2_a.png is named like an upload too.
        with_code = [
            uploads
            for uploads in students.values()
            if any(each.entry.is_container or each.entry.suffix in CODE for each in uploads)
        ]
        alone = all(staff_file.fullmatch(entry.name) for entry in others)
        if students and (parse is _moodle or len(with_code) > 1 or alone):
            return [_submission(uploads, course) for uploads in students.values()], others
    return [], entries


def _submission(uploads: list[Upload], course: Course) -> Submission:
    id_, name = uploads[0].id, uploads[0].name
    if other := next((each.name for each in uploads if each.name != name), None):
        return refused(id_, f"The download gives this id to both {name} and {other}.")
    entries = [each.entry for each in uploads]
    root = entries[0] if len(entries) == 1 and entries[0].scan else folder_of(id_, entries)
    late = any(each.late for each in uploads)
    return Submission(id_, partial(read_work, root, course), name, marked_late=late)


def _moodle(entry: Entry) -> Upload | None:
    if not (match := MOODLE.fullmatch(entry.name)):
        return None
    name, id_, plugin, original = match.groups()
    return Upload(id_ or name, name, entry._replace(name=original or plugin))


def _canvas(entries: list[Entry], course: Course) -> Callable[[Entry], Upload | None]:
    """In `team_7_4821_90417_2027_hw.py`, the ids are the pair as long as the download's usual."""

    def lengths(match: re.Match[str]) -> tuple[int, int]:
        return len(match[1]), len(match[2])

    readings = {entry.name: list(CANVAS_IDS.finditer(entry.name)) for entry in entries}
    clear = Counter(lengths(found[0]) for found in readings.values() if len(found) == 1)
    usual = clear.most_common(1)[0][0] if clear else ()

    def oddness(match: re.Match[str]) -> int:
        return sum(abs(a - b) for a, b in zip(lengths(match), usual, strict=False))

    def parse(entry: Entry) -> Upload | None:
        if entry.scan:
            return None
        if match := CANVAS_ANONYMOUS.fullmatch(entry.name):
            name, (late, id_, serial, original) = "", match.groups()
        else:
            if match := min(readings[entry.name], key=oddness, default=None):
                prefix, (id_, serial, original) = entry.name[: match.start()], match.groups()
            elif match := CANVAS_TEXT.fullmatch(entry.name):
                serial, (prefix, id_, original) = "", match.groups()
            else:
                return None
            name = re.sub(r"_(LATE|late)$", "", prefix)
            late = prefix[len(name) :]
            if not read_name(name, course).label:  # perceptron_2027_11_15.py
                return None
        return Upload(id_, name, entry._replace(name=original, upload=int(serial or 0)), bool(late))

    return parse


def timestamps(student: Entry) -> dict[Entry, Entry]:
    """Each assignment in nbgrader's submitted/<student>/, with its timestamp.txt."""
    return {
        folder: file
        for folder in student.peek()
        for file in folder.peek()
        if file.name == "timestamp.txt"
    }


def with_timestamp(submission: Submission, student: Entry, course: Course) -> Submission:
    """Narrows a student's folder to this assignment, and reads its time."""
    stamps = timestamps(student)
    ours = [folder for folder in stamps if len(student.peek()) == 1 or parts_in(folder, course)]
    try:
        if len(ours) > 1:
            names = " and ".join(folder.name for folder in ours)
            raise Refused(f"Both {names} hold this assignment. Copy one to another `submitted`.")
        if not ours:
            return submission
        time = _nbgrader_time(stamps[ours[0]].read(1000).decode(errors="replace").strip(), course)
    except Refused as error:
        return refused(submission.id, str(error))
    return replace(submission, open=partial(read_work, ours[0], course), submitted=time)


def _nbgrader_time(text: str, course: Course) -> datetime | None:
    try:
        if plain := re.fullmatch(r"([\d-]{10} [\d:.]+)(?: UTC)?", text):
            return parse_time(plain[1], UTC, deadline=False)  # nbgrader's default zone
        return parse_time(text, ZoneInfo(course.timezone), deadline=False) if text else None
    except ValueError as error:
        raise Refused(f"Its timestamp.txt, {text[:60]!r}, {error}.") from error
