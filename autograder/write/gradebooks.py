"""The spreadsheets: the staff's own, and the ones that the platforms import."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable

from autograder.records.results import Results, StudentResult, Upload
from autograder.records.submission import Files
from autograder.records.wording import points
from autograder.records.zips import zipped
from autograder.write.feedback import feedback_page, outline_of
from autograder.write.in_common import in_common
from autograder.write.overview import remarks

MOODLE_ZIP = "moodle-feedback.zip"
# What a spreadsheet would run. Where the separator is ";", it would split a cell there too.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+@-])")


def grades_csv(results: Results, pages: dict[str, str]) -> bytes:
    questions = [id_ for part in results.parts for id_ in part.questions]
    head = ["id", "name", "status", "score", "max_score", "raw_score", "days_late", "late_penalty"]
    rows = [[*head, *questions, "remarks", "feedback", "slip_days_used", "group"]]
    for s in results.students:
        totals = [s.score, results.max_score, s.raw_score, s.days_late, s.late_penalty]
        marks = [s.questions[id_].score if id_ in s.questions else None for id_ in questions]
        numbers = map(points, totals + marks)
        last = [remarks(s), pages[s.id], str(s.slip_days_used), s.group]
        rows.append([s.id, s.name, s.status, *numbers, *last])
    return as_csv(rows)


def platform_csv(results: Results, upload: Upload) -> bytes:
    """A blank cell may erase a mark, so only Moodle, which skips it, gets a row without one."""
    rows = []
    for student in results.students:
        if student.upload_row and (student.score is not None or upload.platform == "moodle"):
            rows.append(row := student.upload_row.copy())
            mark = None if student.score is None else results.platform_mark(student.score)
            row[upload.mark_column] = points(mark)
    return as_csv([*upload.head, *rows])


def upload_names(upload: Upload | None) -> list[str]:
    if not upload:
        return []
    return [f"{upload.platform}.csv", *([MOODLE_ZIP] if upload.platform == "moodle" else [])]


def upload_files(results: Results, pages: dict[str, bytes], work: dict[str, Files]) -> Files:
    """What goes back to the platform. `pages` and `work` are by student."""
    if not results.upload:
        return {}
    sheet, *archive = upload_names(results.upload)
    files = {sheet: platform_csv(results, results.upload)}
    return files | {name: zipped(_moodle_pages(results, pages, work)) for name in archive}


def _moodle_pages(results: Results, pages: dict[str, bytes], work: dict[str, Files]) -> Files:
    students = [
        student
        for student in results.students
        if student.upload_row and (student.score is not None or student.status == "refused")
    ]
    if not any(student.group_folder for student in results.students):
        return {_moodle_path(s.download_name or s.name, s.id): pages[s.id] for s in students}
    # Now Moodle takes every number for a group's, so a student's own page would reach others.
    groups, outline = defaultdict(list), outline_of(results)
    for member in students:
        name, _, number = member.group_folder.rpartition("_")
        if number.isdecimal():
            groups[_moodle_path(name, number)].append(member)
    return {
        path: feedback_page(_for_the_group(members), work.get(members[0].id, {}), outline)
        for path, members in groups.items()
    }


def _for_the_group(members: list[StudentResult]) -> StudentResult:
    """Unless hand marks set the members apart, it has their score before lateness."""
    shared, first = in_common(members), members[0]
    if shared.questions == first.questions:
        note = "This page is the whole group's. Your own score, after any lateness, is in Moodle."
        shared.raw_score, shared.score = first.raw_score, first.earned
        shared.notes = [*first.notes, note]
    return shared


def _moodle_path(name: str, number: str) -> str:
    """Moodle splits the folder's name at underscores, and goes by the number alone."""
    name = re.sub(r'[_/\\<>:"|?*\x00-\x1f]', " ", name)[:70].lstrip(" .~")
    return f"{name or 'Participant'}_{number}_assignsubmission_file_/feedback.html"


def as_csv(rows: Iterable[Iterable[str | float | None]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_as_text(cell) for cell in row] for row in rows)
    return buffer.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _as_text(cell: str | float | None) -> str:
    if not isinstance(cell, str):
        return points(cell)
    return cell if cell == "-" or cell.isalnum() else FORMULA.sub(r"\1'", cell)
