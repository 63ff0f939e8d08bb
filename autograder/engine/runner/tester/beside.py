"""Plain pytest, inside a confined worker and beside the student's code.

This worker holds tests, so the grader believes nothing of its reports but their shape.
"""

import ast
import copy
import linecache
import os
import pickle
import sys
import textwrap
import traceback
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import pytest
from msgspec import msgpack

from autograder.engine.runner.protocol import Error, Quote, RunBeside, Verdict, not_found
from autograder.engine.runner.tester import pytest_internals
from autograder.engine.runner.tester.failures import detail_for_staff, read_failure
from autograder.engine.runner.tester.session import ARGUMENTS, Session, settle_tools
from autograder.engine.sandbox.inside import worker

MAX_LINES, MAX_WIDTH = 6, 200  # of a failed test's code

# A fork server imports this module, so no worker has to do this for itself.
pytest_internals.prepare(ARGUMENTS)
# A test that looks at its stack would try to read the engine's files, and be flagged for it.
for _name, _module in list(sys.modules.items()):
    if _name.startswith("autograder.") and (_file := _module.__file__):
        linecache.cache[_file] = (0, None, [], _file)


def run(pickled: bytes) -> NoReturn:
    """Collect the suite in this worker's own folder, and report on each check as it runs."""
    order: RunBeside = pickle.loads(pickled)
    beside = _Beside(order, os.getcwd())
    root = Path(order.root).absolute()
    sys.path.insert(0, str(root))
    sys.meta_path.insert(0, beside)
    sys.dont_write_bytecode = not order.is_reference  # the reference's is handed on to the class
    settle_tools()
    session = Session(order.course, beside.run_checks, beside.imported_by)
    settings = Path(order.settings).absolute() if order.settings else None
    session.start(root, settings, [] if order.explain else ["--assert=plain"], plugins=[beside])
    os._exit(0)


class _Beside:
    """Tells the suite's files from the student's, which share a folder."""

    __name__ = "autograder-beside"

    def __init__(self, order: RunBeside, folder: str) -> None:
        self.order, self.folder = order, folder
        self.suite = tuple(str(Path(folder, path)) for path in order.files)
        self.folders = {parent for file in self.suite for parent in Path(file).parents}

    def _is_students(self, file: str) -> bool:
        return file.startswith(self.folder) and file not in self.suite

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_suites = collection_path in self.folders or str(collection_path) in self.suite
        return None if is_suites else True

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Keep the suite's helpers from the loader that passes over a student's broken lines."""
        spec = None if name in sys.builtin_module_names else PathFinder.find_spec(name, path)
        return spec if spec and spec.origin in self.suite else None

    def imported_by(self, item: pytest.Item) -> list[str]:
        """List the student's modules that a test's file has imported, or has imported from."""
        if self.order.keys is not None:  # only the first collection is asked
            return []
        names = (
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
            for value in vars(getattr(item, "module", item)).values()
        )
        modules = {name: sys.modules.get(name) for name in names if isinstance(name, str)}
        return [
            name
            for name, module in modules.items()
            if self._is_students(str(getattr(module, "__file__", "")))
        ]

    def run_checks(self, session: Session) -> None:
        order = self.order
        if order.keys is None:
            _report("collected", ([check for check, _ in session.items], session.problems))
            return
        unreached = set(order.keys)
        if session.items:
            session.share_temporary_folder(self.folder)
        for key, item, following in session.select(order.keys, order.last):
            _report("started", key)
            verdict, error = session.run(key, item, following)
            _report("verdict", self._explained(verdict, error) if order.explain else verdict)
            unreached.discard(key)
        # As under plain pytest, a file that fails to import fails whole.
        errors = session.collection_errors
        for key in sorted(unreached):
            error = errors.get(key.partition("::")[0]) or next(iter(errors.values()), None)
            verdict = self._explained(Verdict(key, passed=False), error)
            _report("verdict", verdict._replace(failed_to_import=True))
        _report("finished", None)

    def _explained(self, verdict: Verdict, error: BaseException | None) -> Verdict:
        if verdict.passed or error is None:
            return verdict
        worker.running[0].report(error, listening=False)  # which stops here if it was a limit
        frames = [
            (frame.f_code.co_filename, line or 0, frame.f_code.co_qualname)
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        if isinstance(error, SyntaxError):
            frames.append((str(error.filename), error.lineno or 0, "<module>"))
        own = [frame for frame in frames if self._is_students(frame[0])]
        if own and not isinstance(error, pytest.fail.Exception):  # as from a time limit
            quote = Quote(error=self._error(error, *own[-1]))
        else:
            failure = read_failure(error, self.suite)
            quote = Quote(message=_valid(failure.message), account=_valid(failure.account))
        if not quote.message:
            quote = quote._replace(lines=_valid(self._lines_run(error, verdict.key)))
        return verdict._replace(
            error=quote.error,
            quote=quote,
            detail=_valid(detail_for_staff(error, self.suite)),
            failed_to_import=any(function == "<module>" for _, _, function in own),
        )

    def _error(self, error: BaseException, file: str, line: int, function: str) -> Error:
        try:
            text = _valid(str(error).replace(self.folder, ".")[:300])
        except Exception:
            text = ""
        file = Path(file).relative_to(self.folder).as_posix()
        return Error(type(error).__name__[:100], text, file, line, function, not_found(error))

    def _lines_run(self, error: BaseException, key: str) -> str:
        """Return the last lines of the test's own function, down to the one at which it failed."""
        name = key.rpartition("::")[2].rpartition("#")[0]
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename in self.suite and frame.name == name and frame.lineno:
                lines = _body_down_to(frame.filename, name, frame.end_lineno or frame.lineno)
                return textwrap.dedent("\n".join(line[:MAX_WIDTH] for line in lines[-MAX_LINES:]))
        return ""


@cache
def _functions_in(file: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    tree = ast.parse(Path(file).read_bytes())
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def _body_down_to(file: str, name: str, last: int) -> list[str]:
    """Return a function's code as far as a line, without the staff's comments or docstring."""
    above = [node for node in _functions_in(file) if node.name == name and node.lineno <= last]
    if not above:
        return []
    function = copy.deepcopy(max(above, key=lambda node: node.lineno))
    for node in ast.walk(function):
        for _, block in ast.iter_fields(node):
            if isinstance(block, list):
                block[:] = [inner for inner in block if getattr(inner, "lineno", 0) <= last]
    body = function.body[1:] if ast.get_docstring(function) else function.body
    return "\n".join(map(ast.unparse, body)).splitlines()


def _report(kind: str, body: object) -> None:
    worker.running[0].exchange(msgpack.encode((kind, body), enc_hook=str))


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
