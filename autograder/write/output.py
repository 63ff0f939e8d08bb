"""Which files a run writes."""

from pathlib import Path
from typing import Any

import msgspec

from autograder.records.errors import UsageError
from autograder.records.results import Results, StudentResult, Upload
from autograder.records.submission import Files
from autograder.write import folder, gradebooks, names
from autograder.write.changes import changes, changes_csv
from autograder.write.feedback import Outline, feedback_page, outline_of
from autograder.write.groups import template_csv
from autograder.write.review import review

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
) -> Results:
    """`work` has each student's files by id, and `earlier` is what the folder held until now.

    Returns the results as they were written, with the flags that take the whole class to see.
    """
    from autograder.write import report

    work = work or {}
    for student in results.students:
        files = sorted(work.get(student.id, {}).items())
        student.files = {_valid_text(path): folder.digest(data) for path, data in files}
    work = {_valid_text(id_): {_valid_text(p): work[id_][p] for p in work[id_]} for id_ in work}
    try:
        msgspec.json.encode(results)
    except UnicodeEncodeError:  # from a file name or a message that is not valid Unicode
        results = msgspec.convert(_valid_text(msgspec.to_builtins(results)), Results)
        results.students.sort(key=lambda student: student.id)
    identical = review(results, work, earlier)

    stems, outline = names.stems([student.id for student in results.students]), outline_of(results)
    written: Files = {}
    for student in results.students:
        written |= _student_files(student, work.get(student.id, {}), stems[student.id], outline)
    pages = {id_: names.page_name(stem) for id_, stem in stems.items()}
    feedback = {id_: written[page] for id_, page in pages.items()}
    written |= gradebooks.upload_files(results, feedback, work)
    if earlier:
        written[CHANGES] = changes_csv(changes(earlier, results))
    written["grades.csv"] = gradebooks.grades_csv(results, pages)
    written[TEMPLATE] = template_csv(results, work)
    written["report.html"], written["summary.md"] = report.report_and_summary(
        results, work, stems, identical
    )
    written["results.json"] = msgspec.json.format(msgspec.json.encode(results), indent=1) + b"\n"
    folder.replace(out, written)
    return results


def _student_files(student: StudentResult, files: Files, stem: str, outline: Outline) -> Files:
    """All that is written for one student. It needs nothing of anyone else's."""
    home, paths = names.work_folder(stem), names.work_paths(tuple(student.files))
    page = {names.page_name(stem): feedback_page(student, files, outline)}
    return page | {f"{home}/{paths[path]}": files[path] for path in student.files}


def _valid_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _valid_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_valid_text(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
