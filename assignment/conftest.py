"""Given code: adds a checklist, a time limit and hints to pytest. The tests are in tests/."""

import ast
import ctypes
import hashlib
import json
import os
import re
import sys
import textwrap
import threading
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import dropwhile
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE if (HERE / "tests" / "questions.json").exists() else HERE.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from comparing import Expected, plain  # noqa: E402

ASSIGNMENT = json.loads((ROOT / "tests" / "questions.json").read_bytes())
QUESTIONS, SECONDS = ASSIGNMENT["questions"], ASSIGNMENT["seconds"]
MOST_OUTPUT = 5000  # characters of a test's prints that its report shows

outcomes: dict[str, list[Any]] = {}  # by test: "passed", or how it failed and with what values
compared: list[Any] = []  # the two sides of the comparison that has just failed
problems: dict[str, str] = {}  # by question: what the checklist says of one that fails
shown: dict[str, pytest.TestReport] = {}  # by question: the one failure that gets a report
too_slow: set[str] = set()  # the questions that ran out of time


class TooSlow(BaseException):
    def __str__(self) -> str:
        return f"no end after {SECONDS:g} s: an endless loop, or far too much work"


@contextmanager
def time_limit() -> Iterator[None]:
    """Raise TooSlow in the block. Only processor time counts, so a debugger can wait."""
    finished, tested = threading.Event(), ctypes.c_ulong(threading.get_ident())

    def watch() -> None:
        start, imported = time.process_time(), len(sys.modules)
        while not finished.wait(0.1):
            if imported != len(sys.modules):  # importing a library does not count
                start, imported = time.process_time(), len(sys.modules)
            elif time.process_time() - start > SECONDS:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(tested, ctypes.py_object(TooSlow))
                start = time.process_time()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def question_of(item: pytest.Item) -> str:
    return next((mark.name for mark in item.iter_markers() if mark.name in QUESTIONS), "")


@cache
def name_of(item: pytest.Item) -> str:
    """Return a test's name, which is the same whichever folder pytest was started in."""
    file = Path(os.path.relpath(item.path.resolve(), ROOT)).as_posix()
    return f"{file}::{item.nodeid.partition('::')[2]}"


def files_of(question: str) -> list[Path]:
    return sorted({ROOT / test.partition("::")[0] for test in QUESTIONS[question]["tests"]})


def short_name(question: str) -> str:
    return str(QUESTIONS[question]["name"]).rpartition(".")[2]


def is_part_of(question: str, frame: FrameType) -> bool:
    return f"{frame.f_code.co_qualname}.".startswith(f"{QUESTIONS[question]['name']}.")


def needed_by(question: str) -> list[str]:
    """Return the earlier questions whose functions this one tests, or the student's code calls."""
    names = set() if QUESTIONS[question]["own"] else {short_name(question)}
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse((ROOT / QUESTIONS[question]["file"]).read_bytes())):
            if getattr(node, "name", None) == short_name(question):
                names |= {getattr(n, "id", getattr(n, "attr", "")) for n in ast.walk(node)}
    earlier = list(QUESTIONS)[: list(QUESTIONS).index(question)]
    return [other for other in earlier if short_name(other) in names]


def problem_with(question: str, error: BaseException) -> str:
    """Say whether a failing question is not started, waits for another, or is wrong."""
    if isinstance(error, NotImplementedError):
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        file = Path(frame.f_code.co_filename).name if "__file__" in frame.f_globals else "its cell"
        asked = [id_ for id_ in QUESTIONS if QUESTIONS[id_]["own"] and is_part_of(id_, frame)]
        if question in asked:
            return f"not started: {file}, line {line} still raises NotImplementedError"
        if asked:
            return f"waiting for `{asked[0]}`"
    for other in needed_by(question):
        if problems.get(other, "").startswith(("wrong", "waiting")):
            return f"waiting for `{other}`"
    return "wrong"


def rounded(value: Any) -> Any:
    """Return plain data as text, without the digits in which two forms of one mistake differ."""
    if isinstance(value, dict):
        return sorted((str(key), rounded(item)) for key, item in value.items())
    if isinstance(value, list):
        return [rounded(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, int) and value.bit_length() > 1000:
        return f"{value.bit_length()} bits"
    if isinstance(value, int | float):
        is_zero = value == 0 or 1e-18 < abs(value) < 1e-13
        return "0" if is_zero else f"{value * (1 + 1e-10):.6g}"  # the nudge settles a half
    return re.sub(r" at 0x\w+", "", repr(value))


def fingerprint(question: str) -> str:
    """Return a digest of the answers to all the question's tests, or "" if they say too little."""
    found = [outcomes.get(test, ["unknown"]) for test in QUESTIONS[question]["tests"]]
    kinds = {outcome[0] for outcome in found}
    if "unknown" in kinds or kinds <= {"raised"}:
        return ""
    return hashlib.sha256(json.dumps(found).encode()).hexdigest()[:10]


def pytest_configure(config: pytest.Config) -> None:
    os.environ.setdefault("MPLBACKEND", "Agg")  # or plt.show() would wait for its window
    config.option.continue_on_collection_errors = True
    for question in QUESTIONS:
        config.addinivalue_line("markers", f"{question}: the public tests of this question")
    # A file of answers holds no test, so naming it means the tests of its questions.
    named = {Path(argument).resolve() for argument in config.args} - {ROOT, *ROOT.parents}
    homes = {id_: ROOT / question["file"] for id_, question in QUESTIONS.items()}
    if chosen := [id_ for id_, home in homes.items() if named & {home, *home.parents}]:
        files = dict.fromkeys(str(file) for id_ in chosen for file in files_of(id_))
        config.args = list(files) or [str(ROOT / "tests")]
        either, theirs = " or ".join(chosen), config.option.markexpr
        config.option.markexpr = f"({either}) and ({theirs})" if theirs else either


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    with time_limit():
        report = yield
    if report.failed:  # most of the traceback is pytest's own import of the tests
        error = report.call.excinfo.value
        details = traceback.TracebackException.from_exception(error.__cause__ or error)
        details.stack[:] = dropwhile(lambda frame: frame.name != "<module>", details.stack)
        report.longrepr = "".join(details.format(chain=False)).rstrip()
    for question in QUESTIONS:
        if report.failed and collector.path.resolve() in files_of(question):
            problems[question] = "its tests cannot start: see the error above"
    return report


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    order = [*QUESTIONS, ""]
    items.sort(key=lambda item: order.index(question_of(item)))


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    compared[:] = [left, right]
    if op == "==" and isinstance(right, Expected):
        with suppress(ValueError):  # Python refuses to write out a huge integer
            return [f"{left!r} == {right!r}", f"Yours: {left!r}", f"Right: {right!r}"]
    return None


@contextmanager
def noting_the_outcome(item: pytest.Item) -> Iterator[None]:
    question, test = question_of(item), name_of(item)
    if too_slow and question and too_slow & {question, *needed_by(question)}:
        raise TooSlow  # one endless loop is waited for only once
    compared.clear()
    try:
        yield
    except AssertionError:
        outcomes[test] = ["compared", rounded(plain(compared))] if compared else ["unknown"]
        raise
    except TooSlow:
        too_slow.add(question)
        raise
    except Exception as error:
        outcomes[test] = ["raised", type(error).__name__]
        raise
    outcomes[test] = ["passed"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Run a test. Under --pdb, end a failed assertion's traceback where the answer returned."""
    question, returned = question_of(item), None

    def note_return(frame: FrameType, event: str, _: object) -> None:
        nonlocal returned
        if event == "return" and is_part_of(question, frame):
            returned = TracebackType(None, frame, frame.f_lasti, frame.f_lineno)

    if question and item.config.getoption("usepdb", default=False):
        sys.setprofile(note_return)
        item.addfinalizer(lambda: sys.setprofile(None))
    try:
        with noting_the_outcome(item), time_limit():
            yield
    except AssertionError as error:
        last: Any = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        last.tb_next = returned
        raise


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
    report, question = (yield), question_of(item)
    if report.skipped:
        outcomes[name_of(item)] = ["passed"]
    if question and report.failed and call.excinfo:
        if question not in shown:
            problems[question] = problem_with(question, call.excinfo.value)
        if problems[question] == "wrong":
            shown.setdefault(question, report)
        if call.excinfo.errisinstance(OSError) and "stdin" in str(call.excinfo.value):
            report.sections.insert(0, ("Hint", "Remove input(): the grader has no keyboard."))
        report.to_do = shown.get(question) is not report
    report.sections = [(title, text[:MOST_OUTPUT]) for title, text in report.sections]
    return report


def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, Any] | None:
    """Report only the first failure of a wrong answer. The other failing tests are "to do"."""
    return ("to do", "-", ("TO DO", {"yellow": True})) if getattr(report, "to_do", False) else None


def pytest_sessionfinish(session: pytest.Session) -> None:
    for question, report in shown.items():
        for hint, fingerprints in QUESTIONS[question]["hints"].items():
            if fingerprint(question) in fingerprints.split():
                report.sections.insert(0, ("Hint", textwrap.fill(hint, 80)))
    if not any(question["tests"] for question in QUESTIONS.values()) and not session.items:
        session.exitstatus = pytest.ExitCode.OK


def status_of(question: str, selection: str) -> str:
    """Return the question's line of the checklist, or "" if this run left it out."""
    passed = [outcomes.get(test) == ["passed"] for test in QUESTIONS[question]["tests"]]
    if question in problems:
        return problems[question]
    if any(passed):
        return "done" if all(passed) else "right so far: some of its tests did not run"
    if passed or (selection and question not in re.findall(r"[\w.-]+", selection)):
        return ""
    return "no public test" if QUESTIONS[question]["name"] else "written answer, marked by a person"


def pytest_terminal_summary(terminalreporter: Any, exitstatus: int, config: Any) -> None:
    write = terminalreporter.write_line
    selection = config.option.markexpr or config.option.keyword
    checklist = {id_: status for id_ in QUESTIONS if (status := status_of(id_, selection))}
    if not checklist:
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            write(f"No question was tried. `pytest -m NAME` takes one of: {', '.join(QUESTIONS)}")
        return
    terminalreporter.section("checklist")
    for question, status in checklist.items():
        colour = {"done": "green", "wrong": "red"}.get(status, "yellow")
        write(f"{question:{max(map(len, checklist))}}  {status}", **{colour: True})
    write("\nHidden tests remain: they try other inputs, so check every case in each docstring.")
