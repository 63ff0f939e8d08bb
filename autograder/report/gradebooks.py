"""The spreadsheets: the staff's own, and the ones that the platforms import."""

from autograder.formats.spreadsheet import Cell, as_csv
from autograder.model.results import Results, Upload
from autograder.report.overview import remarks


def grades_csv(results: Results, pages: dict[str, str]) -> bytes:
    questions = [id_ for part in results.parts for id_ in part.questions]
    head = ["id", "name", "status", "score", "max_score", "raw_score", "days_late", "late_penalty"]
    rows: list[list[Cell]] = [[*head, *questions, "remarks", "feedback", "slip_days_used", "group"]]
    for s in results.students:
        totals = [s.score, results.max_score, s.raw_score, s.days_late, s.late_penalty]
        marks = [s.questions[id_].score if id_ in s.questions else None for id_ in questions]
        last: list[Cell] = [remarks(s), pages[s.id], s.slip_days_used, s.group]
        rows.append([s.id, s.name, s.status, *totals, *marks, *last])
    return as_csv(rows)


def upload_names(upload: Upload | None) -> list[str]:
    return upload.file_names if upload else []
