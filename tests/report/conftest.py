import shutil

import pytest

from autograder.model.results import PartOutline, QuestionResult, Results, StudentResult


@pytest.fixture(scope="session")
def results_for():
    """Results to hand to the writers: the nth student scores n mod 11 out of 10."""

    def make(ids, message="entropy([0.5, 0.5])\n  returned 0.693147\n  expected 1.0", **fields):
        students = []
        for n, id_ in enumerate(ids):
            score, group = float(n % 11), f"entropy-{n % 11}"
            question = QuestionResult(
                score, 10.0, "wrong", [message], mistakes=["nats"], answer_group=group
            )
            students.append(
                StudentResult(
                    id_, "graded", score, score, questions={"entropy": question}, **fields
                )
            )
        parts = [PartOutline("Decision trees", ["entropy"], "trees", {"entropy": "entropy"})]
        hints = {"entropy": {"nats": "Which base?"}}
        return Results(max_score=10.0, students=students, parts=parts, hints=hints)

    return make


@pytest.fixture(scope="session")
def program():
    def find(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        return found or pytest.skip(f"needs {names[0]}")

    return find


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium", "chromium-browser", "google-chrome")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_profile(browser):
    """Makes a browser profile with storage of its own. Its pages may raise no error."""
    profiles, errors = [], []

    def make():
        profiles.append(profile := browser.new_context())
        profile.set_default_timeout(20_000)
        profile.on("weberror", lambda error: errors.append(error.error))
        return profile

    yield make
    for profile in profiles:
        profile.close()
    assert not errors


@pytest.fixture
def page(new_profile):
    return new_profile().new_page()
