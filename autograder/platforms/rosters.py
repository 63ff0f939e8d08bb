"""The staff's list of students, a plain CSV or a platform's gradebook, and what goes back."""

from collections.abc import Collection, Sequence
from pathlib import Path

from autograder.course.settings import Course
from autograder.formats.spreadsheet import as_csv
from autograder.formats.table import Table, key, read_table
from autograder.gradebook.lateness import flag_lateness
from autograder.gradebook.match import Directory, Pairing, match, refuse_if_nothing_matches
from autograder.gradebook.roster import STAFF_COLUMNS, Roster, read_students
from autograder.model.errors import UsageError
from autograder.model.results import Results, Upload
from autograder.model.submission import Files, Submission
from autograder.model.wording import points
from autograder.platforms import blackboard, brightspace
from autograder.platforms.canvas import files as canvas
from autograder.platforms.moodle import download as moodle_download
from autograder.platforms.moodle import worksheet as moodle

# The first of these that a plain roster has is its id. A folder may be named by any of them.
ID_COLUMNS = [
    *("id", "student id", "studentid", "sid", "student number", "id number"),
    *("canvas user id", "user id", "username"),
]
LOGIN_COLUMNS = ["email", "email address", "login", "login id"]
HEADINGS = {
    *ID_COLUMNS,
    *STAFF_COLUMNS,
    *("name", "first name", "last name", "full name"),
    *canvas.HEADINGS,
    *moodle.HEADINGS,
    *brightspace.HEADINGS,
}


def read_roster(path: Path, course: Course) -> Roster:
    table = read_table(path, HEADINGS)
    platforms = moodle, canvas, blackboard, brightspace
    readings = (platform.read_gradebook(table, course) for platform in platforms)
    roster = next(filter(None, readings), None) or _read_plain(table, course)
    roster.warnings[:0] = table.warnings
    if roster.upload and not roster.upload.max_score:
        roster.warnings.append(
            f"The gradebook gives no maximum above 0 for this assignment, so the marks are not "
            f"scaled: they are out of {course.max_score:g}. If it is worth anything else in "
            f"{roster.platform.title()}, download the gradebook again, with its maximum."
        )
    return roster


def read_repos(path: Path, homework: str, ids: Collection[str]) -> dict[str, str]:
    """Return each git URL by id, without the course. The id's column has the most of `ids`."""
    table = read_table(path, HEADINGS)
    repos = table.filled(table.find(key(f"repo {homework}"), "repo"))
    table.rows = {line: table.rows[line] for line in repos}
    readings = [moodle.read_ids(table)]
    for column, heading in enumerate(table.header):
        if key(heading) in {*ID_COLUMNS, *brightspace.HEADINGS} and all(
            table.column(column).values()
        ):
            readings.append(brightspace.read_ids(table, column))
    found = max(readings, key=lambda reading: (len({*reading.values()} & {*ids}), len(reading)))
    if len({*found.values()}) < len(found):
        raise UsageError(f"{path}: two rows with a `repo` have the same id")
    return {id_: repos[line] for line, id_ in found.items()}


def pair_up(
    submissions: Sequence[Submission], roster: Roster | None, course: Course
) -> tuple[list[Pairing], list[str]]:
    """Match the work to the roster by its platform's rules. Return the class, and warnings."""
    pairings = match(submissions, roster, _find_owners)
    warnings = list(roster.warnings) if roster else []
    anonymous = canvas.anonymity_warnings(submissions)
    if roster:
        refuse_if_nothing_matches(pairings, roster, causes=anonymous or warnings)
    else:
        warnings += anonymous
    moodle_download.join_groups(pairings)
    warnings += canvas.review(pairings, course)
    return pairings, warnings + flag_lateness(pairings, course)


def upload_files(results: Results, pages: dict[str, bytes], work: dict[str, Files]) -> Files:
    """Return the files to upload, by name. `pages` and `work` are by student."""
    if not (upload := results.upload):
        return {}
    contents = [platform_csv(results, upload)]
    if upload.platform == "moodle":
        contents.append(moodle_download.feedback_zip(results, pages, work))
    return dict(zip(upload.file_names, contents, strict=True))


def platform_csv(results: Results, upload: Upload) -> bytes:
    """Return the table of marks.

    A blank cell may erase a mark, so only Moodle, which skips it, gets a row without one.
    """
    rows = []
    for student in results.students:
        if student.upload_row and (student.score is not None or upload.platform == "moodle"):
            mark = None if student.score is None else results.platform_mark(student.score)
            row = student.upload_row.copy()
            row[upload.mark_column] = points(mark)
            rows.append(row)
    return as_csv([*upload.head, *rows])


def _find_owners(directory: Directory, submission: Submission) -> list[str]:
    if submission.platform == "brightspace":
        return brightspace.find_owners(directory, submission)
    if directory.platform == "moodle":
        return moodle_download.find_owners(directory, submission)
    return directory.by_id(submission)


def _read_plain(table: Table, course: Course) -> Roster:
    id_column = table.find(*ID_COLUMNS)
    if id_column is None:
        raise UsageError(f"{table.path}: a roster needs a column called id")
    for line, role in table.cells("role").items():  # some exports list the staff too, with no id
        if key(role) not in ("", "student") and not table.rows[line][id_column]:
            del table.rows[line]
    students = read_students(table, table.ids(id_column), course)
    logins = [n for n, name in enumerate(table.header) if key(name) in ID_COLUMNS + LOGIN_COLUMNS]
    for line, student in students.items():
        student.logins = sorted(table.rows[line][n] for n in logins if n != id_column)
    return Roster(list(students.values()))
