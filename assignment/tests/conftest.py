"""Makes pytest end with a checklist of the questions. You need not read this file."""

import pytest

from checks import HIDDEN_TESTS, QUESTIONS, Verdict, judge, load

verdicts = {}


def pytest_configure(config):
    for question_id in QUESTIONS:
        config.addinivalue_line("markers", f"{question_id}: the public examples of this question")


def pytest_collection_modifyitems(items):
    """The handout's order, and then any tests of your own."""
    order = {f"test_{question_id}": place for place, question_id in enumerate(QUESTIONS)}
    items.sort(key=lambda item: order.get(item.name, len(order)))


@pytest.fixture
def try_examples(record_property):
    def run(question_id):
        module = load(QUESTIONS[question_id]["part"])
        verdict = module if isinstance(module, Verdict) else judge(question_id, module)
        verdicts[question_id] = verdict
        record_property("status", verdict.status)
        if verdict.status != "done":
            pytest.fail(verdict.details, pytrace=False)

    return run


def pytest_report_teststatus(report):
    """Work that is still to do does not pass, but it gets no failure report either."""
    status = dict(report.user_properties).get("status", "wrong")
    if report.when == "call" and report.failed and status != "wrong":
        return "to do", "-", (status, {"yellow": True})
    return None


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    if not verdicts:
        write(f"No question was tried. `pytest -m NAME` takes one of: {', '.join(QUESTIONS)}")
        return
    to_do = [verdict for verdict in verdicts.values() if verdict.status != "done"]
    for details in dict.fromkeys(each.details for each in to_do if each.status.endswith("import")):
        write(f"\n{details}", red=True)
    terminalreporter.section("checklist")
    width = max(map(len, verdicts))
    for question_id, (status, _) in verdicts.items():
        colour = {"done": "green", "wrong": "red"}.get(status, "yellow")
        write(f"{question_id:{width}}  {status}", **{colour: True})
    write(f"\n{len(verdicts) - len(to_do)} of {len(verdicts)} done on the public examples.")
    if to_do and to_do[0].status == "not started":
        write(f"Next: {to_do[0].details}")
    write(HIDDEN_TESTS)
