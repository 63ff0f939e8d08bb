"""Which files a run writes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from autograder.model.errors import UsageError
from autograder.model.results import Results, Upload
from autograder.model.submission import Files
from autograder.report import folder, gradebooks, names
from autograder.report.changes import changes, changes_csv
from autograder.report.groups import template_csv
from autograder.report.review import review

TEMPLATE, CHANGES = "marks-template.csv", "changes.csv"
ALWAYS = ["grades.csv", TEMPLATE, "report.html", "summary.md", "results.json"]


def check_output(out: Path, ids: list[str], upload: Upload | None, inputs: list[Path]) -> None:
    """Finds out before grading whether the results could be written."""
    rerun = [CHANGES] if (out / "results.json").exists() else []
    own = folder.check(
        out, [*ALWAYS, *rerun, *gradebooks.upload_names(upload), *names.page_names(ids).values()]
    )
    for path in inputs:
        if path.name in own and path.samefile(out / path.name):
            raise UsageError(f"this run would replace {path}, which it reads; use a copy of it")


def write_results(
    results: Results,
    out: Path,
    work: dict[str, Files] | None = None,
    earlier: Results | None = None,
    upload_files: Callable[[Results, dict[str, bytes], dict[str, Files]], Files] | None = None,
) -> Results:
    """`work` has each student's files by id, and `earlier` is what the folder held until now.

    Returns the results as they were written, with the flags that take the whole class to see.
    """
    # These import Jinja, which a run that only prints one student's marks does without.
    from autograder.report.feedback import feedback_page, outline_of
    from autograder.report.report import report_and_summary

    try:
        msgspec.json.encode(results)
    except UnicodeEncodeError:  # from a file name or a message that is not valid Unicode
        results = msgspec.convert(_valid_text(msgspec.to_builtins(results)), Results)
        results.students.sort(key=lambda student: student.id)
    work = _valid_text(work or {})
    for student in results.students:
        files = work.setdefault(student.id, {})
        student.files = {path: folder.digest(files[path]) for path in sorted(files)}
    identical = review(results, work, earlier)

    ids, outline = [student.id for student in results.students], outline_of(results)
    pages, homes = names.page_names(ids), names.work_folders(ids)
    written: Files = {}
    for student in results.students:
        files = work[student.id]
        written[pages[student.id]] = feedback_page(student, files, outline)
        for path, name in names.work_paths(tuple(student.files)).items():
            written[f"{homes[student.id]}/{name}"] = files[path]
    feedback = {id_: written[page] for id_, page in pages.items()}
    written |= upload_files(results, feedback, work) if upload_files else {}
    if earlier:
        written[CHANGES] = changes_csv(changes(earlier, results))
    written["grades.csv"] = gradebooks.grades_csv(results, pages)
    written[TEMPLATE] = template_csv(results, work)
    written["report.html"], written["summary.md"] = report_and_summary(
        results, work, pages, identical
    )
    written["results.json"] = msgspec.json.format(msgspec.json.encode(results), indent=1) + b"\n"
    folder.replace(out, written)
    return results


def _valid_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {_valid_text(key): _valid_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_valid_text(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
