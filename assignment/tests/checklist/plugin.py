"""Makes pytest try each question's examples, and end with a checklist of the questions."""

import os
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from .judging import (
    DONE,
    HIDDEN_TESTS,
    MANUAL,
    NOT_STARTED,
    NOTHING_TO_DO,
    UNTESTED,
    WRONG,
    Verdict,
    installed,
)

ON_THE_EXAMPLES = pytest.StashKey[Verdict]()
verdicts: dict[str, list[Verdict]] = {}  # from each of a question's tests


def pytest_configure(config: pytest.Config) -> None:
    os.environ.setdefault("MPLBACKEND", "Agg")  # or a plt.show() would wait for its window
    installed().loader.install()
    for question_id in installed().questions:
        config.addinivalue_line("markers", f"{question_id}: the public tests of this question")
    if chosen := [id_ for argument in config.args for id_ in installed().asked_in(Path(argument))]:
        # The student named a file of answers. It holds no test, so its questions' tests are meant.
        config.args = [str(installed().folder)]
        either, theirs = " or ".join(chosen), config.option.markexpr
        config.option.markexpr = f"({either}) and ({theirs})" if theirs else either


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "each_question" in metafunc.fixturenames:
        ids = installed().questions
        cases = [pytest.param(each, marks=getattr(pytest.mark, each)) for each in ids]
        metafunc.parametrize("each_question", cases)


def question_of(item: pytest.Item) -> str:
    return next((m.name for m in item.iter_markers() if m.name in installed().questions), "")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The handout's order, and then the tests of no question."""
    order = [*installed().questions, ""]
    items.sort(key=lambda item: order.index(question_of(item)))


@pytest.fixture
def try_examples(request: pytest.FixtureRequest) -> Callable[[str], None]:
    def run(question_id: str) -> None:
        if question_id not in installed().questions:
            pytest.skip(f"{question_id} is not released")
        verdict = installed().judge(installed().questions[question_id])
        request.node.stash[ON_THE_EXAMPLES] = verdict
        if verdict.status in (UNTESTED, MANUAL):
            pytest.skip(verdict.status)
        if verdict.status != DONE:
            pytest.fail(verdict.details, pytrace=False)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """An ordinary test of a question runs under the grader's rules, as each example does."""
    if "try_examples" in getattr(item, "fixturenames", ()) or not question_of(item):
        return (yield)
    with installed().limits(long=True):
        return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Adds the verdict to the report, which is all that the hooks below receive."""
    report = yield
    question = installed().questions.get(question_of(item))
    if question is None or not (report.when == "call" or report.failed):
        return report
    if ON_THE_EXAMPLES in item.stash:
        verdict = item.stash[ON_THE_EXAMPLES]
    elif report.failed:
        verdict = installed().judge_failure(question, call.excinfo.value if call.excinfo else None)
        if verdict.status == WRONG and verdict.details:
            report.sections.append(("what to look at", verdict.details))
    elif report.passed:
        verdict = Verdict(DONE)
    else:
        return report
    vars(report).update(question=question.id, status=verdict.status, details=verdict.details)
    return report


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if hasattr(report, "question"):
        verdicts.setdefault(report.question, []).append(Verdict(report.status, report.details))


def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, Any] | None:
    """Work that is still to do does not pass, but it gets no failure report either."""
    if report.failed and hasattr(report, "question") and report.status not in (WRONG, DONE):
        return "to do", "-", (report.status, {"yellow": True})
    return None


def _worst(found: list[Verdict]) -> Verdict:
    ranks, waiting = {WRONG: 0, NOT_STARTED: 1, MANUAL: 3, DONE: 4, UNTESTED: 5}, 2
    return min(found, key=lambda verdict: ranks.get(verdict.status, waiting))


def _notes(checklist: list[Verdict]) -> list[str]:
    """What no failure report shows: files that do not import, and what was forgiven."""
    notes = [v.details for v in checklist if v.status == DONE or v.status.endswith("to import")]
    reported = "".join(each.details for each in checklist)
    for file, line, text in installed().loader.errors:
        if f"{file}, line {line}:" not in reported:
            notes.append(f"{file}, line {line} {text}")
    return list(dict.fromkeys(filter(None, notes)))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    judge, write = installed(), terminalreporter.write_line
    checklist = {each: _worst(verdicts[each]) for each in judge.questions if each in verdicts}
    for note in _notes(list(checklist.values())):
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
