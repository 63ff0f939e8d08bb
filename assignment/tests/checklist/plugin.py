"""Makes pytest try each question's examples, and end with a checklist of the questions."""

import os
from collections.abc import Callable, Generator
from typing import Any

import pytest

from .guard import Stopped
from .judging import (
    DONE,
    HIDDEN_TESTS,
    MANUAL,
    NOT_STARTED,
    UNTESTED,
    WRONG,
    Verdict,
    installed,
)
from .showing import advice_on, labelled, show_error

NOTHING_TO_DO = (DONE, UNTESTED, MANUAL)
verdicts: dict[str, list[Verdict]] = {}  # from each of a question's tests


def pytest_configure(config: pytest.Config) -> None:
    os.environ.setdefault("MPLBACKEND", "Agg")  # or a plt.show() would wait for its window
    installed().loader.install()
    for question_id in installed().questions:
        config.addinivalue_line("markers", f"{question_id}: the public tests of this question")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "each_question" in metafunc.fixturenames:
        ids = installed().questions
        cases = [pytest.param(each, marks=getattr(pytest.mark, each)) for each in ids]
        metafunc.parametrize("each_question", cases)


def question_of(item: pytest.Item) -> str:
    return next((m.name for m in item.iter_markers() if m.name in installed().questions), "")


def _asks_for(item: pytest.Item, fixture: str) -> bool:
    return fixture in getattr(item, "fixturenames", ())


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The handout's order, then tests of no question. Each question's examples are tried once."""
    written = [item for item in items if not _asks_for(item, "each_question")]
    tried = {question_of(item) for item in written if _asks_for(item, "try_examples")}
    generated = [item for item in items if _asks_for(item, "each_question")]
    order = {question_id: place for place, question_id in enumerate(installed().questions)}
    items[:] = [item for item in generated if question_of(item) not in tried] + written
    items.sort(key=lambda item: order.get(question_of(item), len(order)))


@pytest.fixture
def try_examples(request: pytest.FixtureRequest) -> Callable[[str], None]:
    def run(question_id: str) -> None:
        if question_id not in installed().questions:
            pytest.skip(f"{question_id} is not released")
        verdict = installed().judge(installed().questions[question_id])
        request.node.user_properties.append(("verdict", (question_id, *verdict)))
        if verdict.status in (UNTESTED, MANUAL):
            pytest.skip(verdict.status)
        if verdict.status != DONE:
            pytest.fail(verdict.details, pytrace=False)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if _asks_for(item, "try_examples") or not question_of(item):
        return (yield)
    with installed().limits(long=True):
        return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Gives an ordinary test with a question's marker a verdict too."""
    report = yield
    judged = "verdict" in dict(item.user_properties) or not question_of(item)
    if not judged and (report.failed or (report.passed and report.when == "call")):
        verdict = Verdict(DONE)
        if report.failed:
            verdict = _verdict_on(question_of(item), call.excinfo.value if call.excinfo else None)
        if verdict.status == WRONG and verdict.details:
            report.sections.append(("what to look at", verdict.details))
        report.user_properties.append(("verdict", (question_of(item), *verdict)))
    return report


def _verdict_on(question_id: str, error: BaseException | None) -> Verdict:
    judge = installed()
    question = judge.questions[question_id]
    if cause := judge.causes(question):
        return Verdict(WRONG, labelled(Cause=cause))
    if error is None:
        return Verdict(WRONG)
    if isinstance(error, Stopped):
        return Verdict(WRONG, labelled(Got=show_error(error, judge.is_own)))
    unwritten = judge.untouched(question) or judge.stopped_by_stub(question, error)
    return unwritten or Verdict(WRONG, labelled(Hint=advice_on(error, judge.is_own)))


def _verdicts_in(report: pytest.TestReport) -> list[tuple[str, Verdict]]:
    found: list[Any] = [value for name, value in report.user_properties if name == "verdict"]
    return [(question_id, Verdict(*verdict)) for question_id, *verdict in found]


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    for question_id, verdict in _verdicts_in(report) if report.when != "teardown" else []:
        verdicts.setdefault(question_id, []).append(verdict)


def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, Any] | None:
    """Work that is still to do does not pass, but it gets no failure report either."""
    for _, (status, _) in _verdicts_in(report)[-1:] if report.failed else []:
        if status not in (WRONG, DONE):
            return "to do", "-", (status, {"yellow": True})
    return None


def _worst(found: list[Verdict]) -> Verdict:
    ranks = {WRONG: 0, NOT_STARTED: 1, MANUAL: 3, DONE: 4, UNTESTED: 5}
    return min(found, key=lambda verdict: ranks.get(verdict.status, 2))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    judge, write = installed(), terminalreporter.write_line
    checklist = {each: _worst(verdicts[each]) for each in judge.questions if each in verdicts}
    notes = [
        v.details for v in checklist.values() if v.status == DONE or v.status.endswith("import")
    ]
    reported = "".join(each.details for each in checklist.values())
    for file, line, text in judge.loader.errors:
        if f"{file}, line {line}:" not in reported:
            notes.append(f"{file}, line {line} {text}")
    for note in dict.fromkeys(filter(None, notes)):
        write(f"\n{note}", yellow=True)
    for warning in judge.warnings():
        write(f"\nWarning: {warning}", red=True)
    if not checklist:
        write(f"No question was tried. `pytest -m NAME` takes one of: {', '.join(judge.questions)}")
        return
    terminalreporter.section("checklist")
    width = max(map(len, checklist))
    for question_id, (status, _) in checklist.items():
        colour = {DONE: "green", WRONG: "red"}.get(status, "yellow")
        write(f"{question_id:{width}}  {status}", **{colour: True})
    to_do = [each for each in checklist.values() if each.status not in NOTHING_TO_DO]
    done = sum(each.status == DONE for each in checklist.values())
    write(f"\n{done} of {done + len(to_do)} done on the public examples.")
    if to_do and to_do[0].status == NOT_STARTED:
        write(f"Next: {to_do[0].details}")
    write(HIDDEN_TESTS)
