"""What a folder holds from an earlier run, and whether this run may replace it."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from autograder.model.errors import UsageError
from autograder.model.results import PartOutline, Results
from autograder.model.submission import Files
from autograder.report import folder, names
from autograder.report.output import check_output


def read_results(out: Path, what: str = "the grader's results") -> Results:
    path = out / "results.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=Results)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise UsageError(f"{path} is not {what}: {error}") from error


def read_graded_files(out: Path, results: Results, but: Collection[str] = ()) -> dict[str, Files]:
    """Read the files that were graded, by student, from the folder that these results are in."""
    homes, work = names.work_folders([student.id for student in results.students]), {}
    for student in results.students:
        if student.id not in but:
            home, paths = homes[student.id], names.work_paths(tuple(student.files))
            work[student.id] = {
                path: _graded_file(out, f"{home}/{paths[path]}", digest)
                for path, digest in student.files.items()
            }
    return work


def _graded_file(out: Path, name: str, digest: str) -> bytes:
    data = folder.read(out, name)
    if data is None or folder.digest(data) != digest:
        raise UsageError(
            f"{out / name} is missing or is not as it was graded, and the pages are made from it. "
            "Put it back, or grade that whole class or shard again"
        )
    return data


def check_replaceable(
    out: Path, new: Results, ids: list[str], inputs: list[Path]
) -> Results | None:
    """Refuse unless the new results may go into this folder. Return those that it holds now."""
    check_output(out, ids, new.upload, inputs)
    if not (out / "results.json").exists():
        return None
    earlier = read_results(out)
    if other := _other_work(earlier, new):
        raise UsageError(
            f"{out} holds the results of {other}, which will not be replaced; choose another --out"
        )
    return earlier


def _other_work(earlier: Results, new: Results) -> str:
    if earlier.homework not in ("", new.homework):
        return f"the homework {earlier.homework}"
    if len(earlier.parts) == len(new.parts) and all(map(_same_part, earlier.parts, new.parts)):
        return ""
    return f"other parts or another assignment ({', '.join(part.title for part in earlier.parts)})"


def _same_part(old: PartOutline, new: PartOutline) -> bool:
    """Say whether a part is still itself. A regrade may add, drop or rename a few questions."""
    if old.name and (old.name, old.title) != (new.name, new.title):  # format 1 began without names
        return False
    kept = [
        id_
        for id_ in old.questions
        if id_ in new.questions and old.functions.get(id_) in (None, new.functions.get(id_))
    ]
    return 2 * len(kept) >= min(len(old.questions), len(new.questions))
