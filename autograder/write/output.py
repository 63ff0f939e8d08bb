"""Which files a run writes, and what they are called."""

import re
from collections import Counter
from hashlib import sha256
from pathlib import Path
from typing import Any
from unicodedata import normalize

import msgspec

from autograder.records.errors import UsageError
from autograder.records.results import Results, Upload
from autograder.write import folder, gradebooks

ALWAYS = ["grades.csv", "report.html", "summary.md", "results.json"]
UPLOADS = {"canvas": ["canvas.csv"], "moodle": ["moodle.csv", "moodle-feedback.zip"]}
# Fit for a file name on any system. "~" is kept for the names that are made up.
ORDINARY = re.compile(r'(?!(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|[. ])[^<>:"/\\|?*~]+', re.I)


def page_names(ids: list[str]) -> dict[str, str]:
    folded = {id_: normalize("NFKC", id_).upper().casefold() for id_ in ids}
    uses = Counter(folded.values())
    names = {}
    for id_ in ids:
        stem, data = id_, id_.encode(errors="backslashreplace")
        ordinary = ORDINARY.fullmatch(id_) and id_.isprintable() and len(data) <= 150
        if not ordinary or uses[folded[id_]] > 1:
            stem = f"{re.sub(r'[^A-Za-z0-9]+', '_', id_)[:40]}~{sha256(data).hexdigest()[:16]}"
        names[id_] = f"feedback/{stem}.html"
    return names


def upload_names(upload: Upload | None) -> list[str]:
    return UPLOADS.get(upload.platform, [f"{upload.platform}.csv"]) if upload else []


def check_output(out: Path, ids: list[str], upload: Upload | None, inputs: list[Path]) -> None:
    """Finds out before grading whether the results could be written."""
    own = folder.check(out, [*ALWAYS, *upload_names(upload), *page_names(ids).values()])
    for path in inputs:
        if path.name in own and path.samefile(out / path.name):
            raise UsageError(f"this run would replace {path}, which it reads; use a copy of it")


def write_results(results: Results, out: Path) -> None:
    from autograder.write import pages

    try:
        record = msgspec.json.encode(results)
    except UnicodeEncodeError:  # from a file name or a message that is not valid Unicode
        results = msgspec.convert(_valid_text(msgspec.to_builtins(results)), Results)
        results.students.sort(key=lambda student: student.id)
        record = msgspec.json.encode(results)
    names = page_names([student.id for student in results.students])
    feedback = {student.id: pages.feedback(student, results) for student in results.students}
    files = {names[id_]: page for id_, page in feedback.items()}
    if results.upload:
        sheet, *archive = upload_names(results.upload)
        files[sheet] = gradebooks.platform_csv(results, results.upload)
        files.update({name: gradebooks.moodle_zip(results, feedback) for name in archive})
    files["grades.csv"] = gradebooks.grades_csv(results, names)
    files["report.html"] = pages.report(results, names)
    files["summary.md"] = pages.summary(results)
    files["results.json"] = msgspec.json.format(record, indent=1) + b"\n"
    folder.replace(out, files)


def _valid_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _valid_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_valid_text(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
