"""Writes a run's files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from autograder.model.errors import UsageError
from autograder.model.results import Results, Upload
from autograder.model.submission import Files
from autograder.report import class_report, folder, names, overview, review
from autograder.report.answers import marks_csv, template_csv
from autograder.report.code import Listings
from autograder.report.feedback import feedback_page
from autograder.report.marking_page import MarkingPage

TEMPLATE, CHANGES, LISTINGS = "marks-template.csv", "changes.csv", ".listings.json"
ALWAYS = ["grades.csv", TEMPLATE, "marking.html", "report.html", "summary.md", "results.json"]

# Makes a platform's files from the results, and each student's page and work.
UploadFiles = Callable[[Results, dict[str, bytes], dict[str, Files]], Files]


def check_output(out: Path, ids: list[str], upload: Upload | None, inputs: list[Path]) -> None:
    """Find out before grading whether the results could be written."""
    to_write = [*ALWAYS, LISTINGS, *names.page_names(ids).values()]
    if upload:
        to_write += upload.file_names
    if (out / "results.json").exists():
        to_write.append(CHANGES)
    own = folder.check(out, to_write)
    for path in inputs:
        if path.name in own and path.samefile(out / path.name):
            raise UsageError(f"this run would replace {path}, which it reads; use a copy of it")


def write_results(
    results: Results,
    out: Path,
    work: dict[str, Files] | None = None,
    earlier: Results | None = None,
    upload_files: UploadFiles | None = None,
) -> Results:
    """Write the folder, and return the results with the flags that take the whole class to see.

    `work` has each student's files by id, and `earlier` is what the folder held until now.
    """
    try:
        msgspec.json.encode(results)
    except UnicodeEncodeError:  # from a file name or a message that is not valid Unicode
        results = msgspec.convert(_valid_text(msgspec.to_builtins(results)), Results)
        results.students.sort(key=lambda student: student.id)
    given = _valid_text(work or {})
    work = {student.id: given.get(student.id, {}) for student in results.students}
    for student in results.students:
        files = work[student.id]
        student.files = {path: folder.digest(files[path]) for path in sorted(files)}
    if earlier:
        review.flag_hand_marks(results, earlier)
    identical = review.flag_identical(results, work)
    dropped = review.dropped_marks(earlier, results)
    lists = overview.lists(results, dropped)

    listings = Listings(folder.read_own(out, LISTINGS))
    pages = names.page_names(work)
    written = _students_files(results, work, pages, listings)
    if upload_files:
        written |= upload_files(results, {id_: written[page] for id_, page in pages.items()}, work)
    if earlier:
        written[CHANGES] = review.changes_csv(review.changes(earlier, results))
    marking = MarkingPage(results, work, listings)
    written["marking.html"] = marking.render(pages)
    written[LISTINGS] = listings.to_store()
    written[TEMPLATE] = template_csv(results, work)
    written["grades.csv"] = class_report.grades_csv(results, pages)
    written["report.html"] = class_report.report_html(
        results, pages, lists, identical, marking.questions
    )
    written["summary.md"] = class_report.summary_md(results, lists)
    written["results.json"] = msgspec.json.format(msgspec.json.encode(results), indent=1) + b"\n"
    if dropped:  # the copy is the staff's own file, so no later run removes it
        (out / dropped.file_name).write_bytes(marks_csv(dropped.marks))
    folder.replace(out, written)
    return results


def _students_files(
    results: Results, work: dict[str, Files], pages: dict[str, str], listings: Listings
) -> Files:
    """Return each student's page and the files that were graded, by their path in the folder."""
    homes = names.work_folders(work)
    written = {}
    for student in results.students:
        files = work[student.id]
        written[pages[student.id]] = feedback_page(student, files, results, listings)
        for path, name in names.work_paths(tuple(student.files)).items():
            written[f"{homes[student.id]}/{name}"] = files[path]
    return written


def _valid_text(value: Any) -> Any:
    """Return the value with an escape in place of each character that UTF-8 cannot hold."""
    if isinstance(value, dict):
        return {_valid_text(key): _valid_text(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_valid_text(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
