"""Moodle's zip of submissions, and the zip of feedback that goes back under the same names.

A name is `<name>_<participant>_assignsubmission_<plugin>`, as a folder or before a file's name.
A group has its own name and number in those places, and the default group has no number.
"""

import re
from collections import defaultdict
from collections.abc import Collection

from autograder.course.settings import Course
from autograder.formats.zips import zipped
from autograder.gradebook.match import Directory, Pairing, letters, words
from autograder.intake.entries import Entry
from autograder.model.results import Results
from autograder.model.submission import Files, Submission
from autograder.platforms.attempts import Item, Items, renamed

# Moodle turns a name's underscores into spaces, so the first number between two is its own.
ENTRY = re.compile(r"((?:(?!_\d+_).)*?)(?:_(\d+))?_assignsubmission_([a-z]+)(?:_(.*))?", re.S)


def read_names(entries: list[Entry], course: Course, ids: Collection[str]) -> Items:
    """Return the entries that are named as in a Moodle download."""
    found = {}
    for entry in entries:
        match = ENTRY.fullmatch(entry.name)
        if match and (match[1] or match[2]):
            name, id_, plugin, original = match.groups()
            own = renamed(entry, original, plugin)
            found[entry.name] = Item(id_ or name, name, own, group="" if id_ else name)
    return found


def find_owners(directory: Directory, submission: Submission) -> list[str]:
    """Return the worksheet's students whose submission this could be.

    Moodle numbers groups apart from participants, so a number counts only if the name fits.
    """
    student = directory.students.get(submission.id)
    if not student:
        return [] if submission.platform == "moodle" else directory.by_id(submission)
    in_download, on_roster = words(submission.name), words(student.name)
    # An anonymous download has "Participant", in the site's language, in place of a name.
    participant = words(student.upload_row[0].rstrip("0123456789")) | {"participant"}
    if in_download == on_roster or in_download - {student.id} <= participant:
        return [student.id]
    is_another_name = on_roster and in_download.isdisjoint(on_roster)
    return [] if is_another_name or directory.group(submission) else [student.id]


def join_groups(pairings: list[Pairing]) -> None:
    """Note each group's folder, and keep one copy where every member has the group's files."""
    copied = set()
    for pairing in pairings:
        submission = pairing.submission
        if not submission or submission.platform != "moodle" or not pairing.group:
            continue
        if pairing.by_group:
            pairing.group_folder = f"{submission.name}_{submission.id}"
        # Older downloads repeat the files for each member, as `<group>-<member>`.
        if letters(submission.name) == letters(pairing.group + pairing.student.name):
            if pairing.group in copied:
                pairing.submission = None
            copied.add(pairing.group)


def feedback_zip(results: Results, pages: dict[str, bytes], work: dict[str, Files]) -> bytes:
    """Return the zip for Moodle's upload of feedback files. `pages` and `work` are by student."""
    from autograder.report.feedback import group_page  # which imports Jinja

    students = [
        student
        for student in results.students
        if student.upload_row and (student.score is not None or student.status == "refused")
    ]
    if not any(student.group_folder for student in results.students):
        return zipped({_path(s.download_name or s.name, s.id): pages[s.id] for s in students})
    # In a group assignment Moodle reads every number as a group's, so each group gets one page.
    groups = defaultdict(list)
    for member in students:
        name, _, number = member.group_folder.rpartition("_")
        if number.isdecimal():
            groups[_path(name, number)].append(member)
    files = {}
    for path, members in groups.items():
        files[path] = group_page(members, work.get(members[0].id, {}), results)
    return zipped(files)


def _path(name: str, number: str) -> str:
    """Return a page's place in the zip. Moodle splits it at underscores, and reads the number."""
    name = re.sub(r'[_/\\<>:"|?*\x00-\x1f]', " ", name)[:70].lstrip(" .~")
    return f"{name or 'Participant'}_{number}_assignsubmission_file_/feedback.html"
