"""The spreadsheets: the staff's own, and the ones that the platforms import."""

from autograder.formats.spreadsheet import Cell, as_csv
from autograder.formats.zips import zipped
from autograder.model.results import Results, Upload
from autograder.model.submission import Files
from autograder.model.wording import points
from autograder.report.overview import remarks

MOODLE_ZIP = "moodle-feedback.zip"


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
    if not (upload := results.upload):
        return {}
    files = {f"{upload.platform}.csv": platform_csv(results, upload)}
    if upload.platform == "moodle":
        from autograder.platforms.moodle.feedback import feedback_files  # which imports Jinja

        files[MOODLE_ZIP] = zipped(feedback_files(results, pages, work))
    return files
