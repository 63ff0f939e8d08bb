"""The spreadsheets: the staff's own, and the ones that the platforms import."""

import csv
import io
import re
from collections.abc import Iterable

from autograder.records.results import Results, Upload
from autograder.write.overview import points, remarks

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


def moodle_zip(results: Results, feedback: dict[str, bytes]) -> bytes:
    from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for student in results.students:
            if student.group_folder:  # Moodle would take this student's number for a group's
                continue
            if student.upload_row and (student.score is not None or student.status == "refused"):
                # Moodle splits the folder's name at underscores, and goes by the id alone.
                name = student.download_name or student.name
                name = re.sub(r'[_/\\<>:"|?*\x00-\x1f]', " ", name)[:70].lstrip(" .~")
                path = f"{name or 'Participant'}_{student.id}_assignsubmission_file_/feedback.html"
                member = ZipInfo(path)  # dated 1980, so that a rerun gives the same bytes
                member.create_system, member.external_attr = 3, 0o100644 << 16
                archive.writestr(member, feedback[student.id], ZIP_DEFLATED, 1)
    return buffer.getvalue()


def as_csv(rows: Iterable[Iterable[str | float | None]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_as_text(cell) for cell in row] for row in rows)
    return buffer.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _as_text(cell: str | float | None) -> str:
    if not isinstance(cell, str):
        return points(cell)
    return cell if cell == "-" or cell.isalnum() else FORMULA.sub(r"\1'", cell)
