"""The files that take the marks back to a platform's gradebook."""

from autograder.formats.spreadsheet import as_csv
from autograder.formats.zips import zipped
from autograder.model.results import Results, Upload
from autograder.model.submission import Files
from autograder.model.wording import points


def upload_files(results: Results, pages: dict[str, bytes], work: dict[str, Files]) -> Files:
    """Return the files to upload, by name. `pages` and `work` are by student."""
    if not (upload := results.upload):
        return {}
    contents = [platform_csv(results, upload)]
    if upload.platform == "moodle":
        from autograder.platforms.moodle.feedback import feedback_files  # which imports Jinja

        contents.append(zipped(feedback_files(results, pages, work)))
    return dict(zip(upload.file_names, contents, strict=True))


def platform_csv(results: Results, upload: Upload) -> bytes:
    """Return the table of marks.

    A blank cell may erase a mark, so only Moodle, which skips it, gets a row without one.
    """
    rows = []
    for student in results.students:
        if student.upload_row and (student.score is not None or upload.platform == "moodle"):
            rows.append(row := student.upload_row.copy())
            mark = None if student.score is None else results.platform_mark(student.score)
            row[upload.mark_column] = points(mark)
    return as_csv([*upload.head, *rows])
