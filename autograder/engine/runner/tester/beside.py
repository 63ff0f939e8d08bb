"""Plain pytest, inside a confined worker and beside the student's code.

This worker holds tests, so the grader believes nothing of its reports but their shape.
"""

import os
import pickle
import sys
import traceback
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import pytest
from msgspec import msgpack

from autograder.engine.runner.protocol import Error, Quote, RunBeside, Verdict
from autograder.engine.runner.tester.calls import not_found
from autograder.engine.runner.tester.failures import detail_for_staff, read_failure
from autograder.engine.runner.tester.session import Session, settings_file, settle_hypothesis
from autograder.engine.sandbox.inside import worker


def run(pickled: bytes) -> NoReturn:
    """Collect the suite in this worker's own folder, and report on each check as it runs."""
    order: RunBeside = pickle.loads(pickled)
    folder = os.getcwd()
    grading = Path(folder, "grading")
    sys.path.append(str(grading))
    sys.dont_write_bytecode = not order.is_reference  # the reference's is handed on to the class
    if "hypothesis" in sys.modules:
        settle_hypothesis()
    options = [] if order.explain else ["--assert=plain", "--tb=line"]
    on_collected = partial(_run_checks, order, folder)
    session = Session(order.course, on_collected, partial(_imported_by, folder))
    session.start(grading, settings_file(grading), options, plugins=[])
    os._exit(0)


def _report(kind: str, body: object) -> None:
    worker.running[0].exchange(msgpack.encode((kind, body), enc_hook=str))


def _run_checks(order: RunBeside, folder: str, session: Session) -> None:
    if order.keys is None:
        _report("collected", ([check for check, _ in session.items], session.problems))
        return
    unreached = set(order.keys)
    if session.items:
        session.share_temporary_folder(folder)
    for key, item, following in session.select(order.keys, order.last):
        _report("started", key)
        verdict, error = session.run(key, item, following)
        _report("verdict", _explained(verdict, error, folder) if order.explain else verdict)
        unreached.discard(key)
    for key in sorted(unreached):  # as under plain pytest, a file that fails to import fails whole
        errors = session.collection_errors
        error = errors.get(key.partition("::")[0]) or errors.get("")
        _report("verdict", _explained(Verdict(key, passed=False), error, folder))
    _report("finished", None)


def _explained(verdict: Verdict, error: BaseException | None, folder: str) -> Verdict:
    if verdict.passed:
        return verdict
    grading = os.path.join(folder, "grading", "")
    own_error = _students_error(error, folder, grading) if error else None
    failure = read_failure(error, grading)
    quote = Quote(error=own_error) if own_error else Quote(account=failure.account)
    quote = quote._replace(
        message="" if own_error else _valid(failure.message), account=_valid(quote.account)
    )
    detail = _valid(detail_for_staff(error, grading))
    return verdict._replace(error=own_error, quote=quote, detail=detail)


def _students_error(error: BaseException, folder: str, grading: str) -> Error | None:
    """Describe an error at the innermost line that the student wrote, if it came through one."""
    found = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if file.startswith(folder) and not file.startswith(grading):
            found = (
                os.path.relpath(file, folder).replace(os.sep, "/"),
                line,
                frame.f_code.co_qualname,
            )
    if isinstance(error, SyntaxError) and str(error.filename).startswith(folder):
        found = os.path.relpath(str(error.filename), folder), error.lineno or 0, "<module>"
    if not found:
        return None
    try:
        text = _valid(str(error)[:300])
    except Exception:
        text = ""
    return Error(type(error).__name__, text, *found, not_found(error))


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()


def _imported_by(folder: str, item: pytest.Item) -> list[str]:
    """List the student's modules that a test's file has imported, or has imported from."""
    values = vars(getattr(item, "module", item)).values()
    names = (
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in values
    )
    grading = os.path.join(folder, "grading", "")
    files = {
        name: str(getattr(sys.modules.get(name), "__file__", ""))
        for name in names
        if isinstance(name, str)
    }
    return [
        n for n, file in files.items() if file.startswith(folder) and not file.startswith(grading)
    ]
