"""Retry: runs questions again after they have failed as written, and keeps the best attempts.

Whatever forgives a student is here. It can raise a mark and never lower one.
"""

import posixpath

from autograder.course.questions import Question
from autograder.engine.hints.errors import missing_import
from autograder.engine.marking.code import StudentCode
from autograder.engine.marking.records import Scored
from autograder.engine.runner.attempts import Attempt, Conditions, verdicts_of
from autograder.engine.runner.runner import Runner
from autograder.model.submission import Files
from autograder.source import as_text

ACCUMULATING = ("memory", "scratch", "threads")  # limits that an earlier question may have used up
MAX_PATHS = 5  # rounds of paths to supply, since each failure shows only the next


def retry(
    runner: Runner,
    code: StudentCode,
    attempts: list[Attempt],
    broken: list[Question],
    earlier: list[Scored],
) -> list[Attempt]:
    """Return the best attempts at one group of questions.

    `broken` has the earlier functions that are wrong, which the reference may stand in for.
    """
    first = attempts[0]
    # Nothing passes between a worker that holds tests and the reference's.
    follows_through = first.question.function and not first.rubric.same_process
    conditions = Conditions(stand_ins=tuple(broken) if follows_through else ())
    if conditions.stand_ins:
        (helped,) = runner.run([first.rubric], conditions)
        attempts = [helped if helped.stood_in and helped.share >= first.share else first]
    if _lose_marks(attempts) and _may_be_disturbed(runner, attempts, conditions, broken):
        attempts = _best(runner, attempts, conditions)
    if _lose_marks(attempts) and _experiments_matter(runner, code):
        attempts = _best(runner, attempts, conditions._replace(experiments=False))
    if _lose_marks(attempts):
        attempts = _with_other_files(runner, code, attempts, conditions)
    if _lose_marks(attempts) and earlier:
        attempts = [_with_imports(runner, attempt, conditions, earlier) for attempt in attempts]
    return attempts


def _lose_marks(attempts: list[Attempt]) -> bool:
    return any(attempt.share < 1 for attempt in attempts)


def _best(runner: Runner, attempts: list[Attempt], conditions: Conditions) -> list[Attempt]:
    """Run the questions in a new worker, and keep each attempt that does better."""
    again = runner.run([attempt.rubric for attempt in attempts], conditions, fresh=True)
    return _better(attempts, again)


def _better(attempts: list[Attempt], again: list[Attempt]) -> list[Attempt]:
    return [new if new.share > old.share else old for old, new in zip(attempts, again, strict=True)]


def _may_be_disturbed(
    runner: Runner, attempts: list[Attempt], conditions: Conditions, broken: list[Question]
) -> bool:
    """Say whether the failure may come from what another question left in the worker."""
    if len(attempts) == len(runner.suite.rubrics) or len(attempts) > 1:
        return False
    (attempt,) = attempts
    if not attempt.question.subject or not attempt.failed:
        return False
    if attempt.stop and attempt.stop.cause not in ACCUMULATING:
        return False
    if any(question.function == attempt.question.uses for question in broken):
        return False
    findings = None if conditions.stand_ins else runner.findings(attempt)
    return not (findings and findings.diagnosis.exact)


def _experiments_matter(runner: Runner, code: StudentCode) -> bool:
    """Say whether the files would be imported any differently without their experiments."""
    if not code.may_hold_experiments:
        return False
    if not runner.suite.modules:  # only `same_process` tests import them
        return True
    written, without = runner.loading(), runner.loading(experiments=False)
    known = {*written.errors, *written.stuck}
    return not known.issuperset([*without.errors, *without.left_out, *without.stuck])


def _with_other_files(
    runner: Runner, code: StudentCode, attempts: list[Attempt], conditions: Conditions
) -> list[Attempt]:
    """Try the staff's copy of each given module, and each file as Windows finds it."""
    files = {
        path: given
        for path, given in runner.given.items()
        if path in code.files and code.files[path] is not given and path in code.used_files
        if as_text(code.files[path]) != as_text(given)
    }
    tried: Files = {}
    latest = attempts
    for _ in range(MAX_PATHS):
        files |= _windows_paths(runner, code, latest)
        if files == tried or not _lose_marks(attempts):
            break
        tried = dict(files)
        conditions = conditions._replace(files=tuple(sorted(files.items())))
        latest = runner.run([attempt.rubric for attempt in attempts], conditions, fresh=True)
        attempts = _better(attempts, latest)
    return attempts


def _windows_paths(runner: Runner, code: StudentCode, attempts: list[Attempt]) -> Files:
    """Return each file that the code names with backslashes or other capitals, under that name."""
    errors = [verdict.error for verdict in verdicts_of(attempts) if verdict.error]
    missing = {error.name for error in errors if error.kind == "FileNotFoundError"}
    if not (missing or runner.loading().errors):
        return {}
    data = runner.suite.course.assignment.data
    in_data = {f"data/{p.relative_to(data).as_posix()}": p for p in data.rglob("*") if p.is_file()}
    spellings = {path.casefold(): path for path in (*code.files, *in_data)}
    files = {}
    for name in missing | code.strings():
        # An absolute path starts with the worker's folder, which is that of the student's files.
        steps = posixpath.normpath(name).split("/")
        for start in range(len(steps) if name.startswith("/") else 1):
            spelt = "/".join(steps[start:])
            meant = posixpath.normpath(spelt.replace("\\", "/")).removeprefix("../")
            path = spellings.get(meant.casefold())
            if path and spelt != path and ".." not in steps and not spelt.startswith("/"):
                files[spelt] = in_data[path].read_bytes() if path in in_data else code.files[path]
                break
    return files


def forgotten_import(attempt: Attempt) -> str:
    """Return the statement that would have prevented the attempt's error, if one surely would."""
    error = attempt.error
    return missing_import(error.name) if error and error.kind == "NameError" else ""


def _with_imports(
    runner: Runner, attempt: Attempt, conditions: Conditions, earlier: list[Scored]
) -> Attempt:
    """Supply each forgotten import that an earlier question has paid for."""
    paid_for = {forgotten_import(scored.attempt) for scored in earlier} - {""}
    conditions = attempt.conditions._replace(stand_ins=conditions.stand_ins)
    while (needed := forgotten_import(attempt)) in paid_for - set(conditions.imports):
        conditions = conditions._replace(imports=(*conditions.imports, needed))
        (supplied,) = runner.run([attempt.rubric], conditions, fresh=True)
        attempt = supplied if supplied.share >= attempt.share else attempt
    return attempt
