"""Follow-through, what the messages say and keep back, and the grader's own failures."""

import re

import pytest

from autograder.samples import modules, stubs
from tests.helpers import linux_only, lost, said, write_submissions
from tests.marks import FULL, POINTS, part_points

pytestmark = linux_only

NATS = "return -sum(p * np.log(p) for p in probabilities if p)"
REMEMBER = "seen = hypothesis_weight.__dict__.setdefault('seen', [])\nseen.append(error)\n"
LOOP = "while True: pass"

# Right ways to build on a wrong entropy, each added to the end of the module.
BUILT_ON_IT = {
    "cached": "import functools\nboolean_entropy = functools.cache(boolean_entropy)",
    "default": "def boolean_entropy(q, H=entropy): return H([q, 1 - q])",
    "wrapped": "import functools\nH = functools.partial(entropy)\n"
    "boolean_entropy = lambda q: H([q, 1 - q])",
    "own-signature": "def entropy(ps, base=2): return 0.123\n"
    "def boolean_entropy(q): return entropy(base=2, ps=[q, 1 - q])",
    "numpy-scalar": "def boolean_entropy(q): return entropy([q, 1 - q]).item()",
}
NATURAL = modules({"entropy": NATS})

STUDENTS = {
    **{
        name: NATURAL | {"decision_tree.py": f"{NATURAL['decision_tree.py']}\n{code}\n"}
        for name, code in BUILT_ON_IT.items()
    },
    "stubs": modules(dict.fromkeys(question.id for question in stubs())),
    "wrong-entropy": modules({"entropy": NATS}),
    "no-entropy": modules({"entropy": None}),
    "looping-entropy": modules({"entropy": LOOP}),
    "crashing-entropy": modules({"entropy": "import os\nos._exit(1)"}),
    "two-mistakes": modules(
        {"entropy": NATS, "boolean_entropy": "return round(entropy([q, 1 - q]), 2)"}
    ),
    "circular": modules(
        {
            "remainder": "return boolean_entropy(labels.mean()) - information_gain(values, labels)",
            "information_gain": "w = np.ones(len(labels)) if weights is None else weights\n"
            "return boolean_entropy(w[labels].sum() / w.sum()) - remainder(values, labels, w)",
        }
    ),
    "later-stub": modules(
        {"epsilon": "consistent_hypotheses([1], 0)", "consistent_hypotheses": None}
    ),
    "other-module": modules(
        {"entropy": None, "hypothesis_weight": "from decision_tree import entropy\nentropy([1])"}
    ),
    "looping-update": modules({"update": LOOP}),
    "greedy": modules(
        {"hypothesis_space_size": None, "epsilon": "return hypothesis_space_size([10**6] * 2)"}
    ),
    "bad-arguments": modules({"entropy": None, "boolean_entropy": "return entropy(None)"}),
    "raises-inputs": modules({"hypothesis_weight": REMEMBER + "raise ValueError(seen)"}),
    "returns-inputs": modules({"hypothesis_weight": REMEMBER + "return seen"}),
    "stateful": modules(
        {"hypothesis_weight": REMEMBER + "return seen[1:] or np.log((1 - error) / error)"}
    ),
    "one-module": {"pac.py": modules()["pac.py"]},
    "renamed": {"pac.py": modules()["pac.py"].replace("def epsilon", "def eps")},
}


@pytest.fixture(scope="module")
def results(grade):
    return grade(STUDENTS)


def test_stubs_are_not_started(results):
    assert results["stubs"]["score"] == 0
    assert {each["state"] for each in results["stubs"]["questions"].values()} == {"not started"}


@pytest.mark.parametrize("name", ["wrong", "no", "looping", "crashing"])
def test_a_broken_entropy_costs_marks_once(results, name):
    student = results[f"{name}-entropy"]
    assert lost(student) == ["entropy"]
    assert "a right entropy in place of yours" in said(student, "remainder")


@pytest.mark.parametrize("name", BUILT_ON_IT)
def test_follow_through_however_the_function_is_held(results, name):
    assert lost(results[name]) == ["entropy"]


def test_a_loop_casts_no_suspicion_on_a_function_that_passed(grade):
    slow = "import time\nend = time.process_time() + 0.12\nwhile time.process_time() < end: pass\n"
    bodies = {
        "consistent_hypotheses": "while True: hypothesis_space_size([2])",
        "approximately_correct": f"{slow}hypothesis_space_size([2])\nimport math\n"
        "return sum(math.comb(n_unseen, k) for k in range(max_wrong + 1))",
        "probability_approximately_correct": None,
    }
    assert "approximately_correct" not in lost(grade({"a": modules(bodies)})["a"])


def test_the_message_has_the_call_both_values_and_the_hint(results):
    entropy = results["wrong-entropy"]["questions"]["entropy"]
    call = "entropy(np.array([0.5, 0.5]))\n  returned 0.69314718\n  expected 1.0"
    assert entropy["messages"][0] == call
    assert entropy["messages"][1].startswith("Hint: ")
    assert (entropy["state"], entropy["mistakes"]) == ("wrong", ["natural-log"])


def test_a_second_mistake_is_named_for_what_it_is(results):
    student = results["two-mistakes"]
    assert lost(student) == ["entropy", "boolean_entropy"]
    assert "round" in student["questions"]["boolean_entropy"]["mistakes"][0]


def test_two_functions_defined_by_each_other_do_not_both_earn(results):
    assert lost(results["circular"]) == ["remainder"]
    assert results["circular"]["questions"]["remainder"]["score"] == 0


def test_nothing_stands_in_for_a_later_function_or_another_module(results):
    assert lost(results["later-stub"]) == ["epsilon", "consistent_hypotheses"]
    assert results["later-stub"]["questions"]["epsilon"]["state"] == "wrong"
    assert "NotImplementedError" in said(results["other-module"], "hypothesis_weight")


def test_accuracy_has_no_second_chance(results):
    assert lost(results["looping-update"]) == ["update", "accuracy"]


def test_a_stand_in_is_limited_too_and_shows_none_of_its_code(results):
    assert lost(results["greedy"]) == ["hypothesis_space_size", "epsilon"]
    message = said(results["bad-arguments"], "boolean_entropy")
    assert "cannot take these arguments" in message and "return entropy(None)" in message


@pytest.mark.parametrize("name", ["raises-inputs", "returns-inputs"])
def test_only_the_failing_input_can_be_shown(results, name):
    message = said(results[name], "hypothesis_weight")
    (shown,) = re.findall(r"^hypothesis_weight\((.*)\)", message)
    assert re.findall(r"\[([\d., ]+)\]", message) == [shown]


def test_state_kept_between_calls_is_explained(results):
    assert "right on its own" in said(results["stateful"], "hypothesis_weight")


def test_what_is_missing_costs_only_itself(results):
    assert results["one-module"]["score"] == part_points("pac")
    assert results["one-module"]["questions"]["entropy"]["state"] == "missing"
    assert results["renamed"]["score"] == part_points("pac") - POINTS["epsilon"]
    assert "epsilon" in said(results["renamed"], "epsilon").splitlines()[1]


def test_the_same_results_on_every_run(grade, results):
    assert grade(STUDENTS, "--jobs", 5) == results


@pytest.fixture
def checkout(checkout):
    return write_submissions(checkout, {"one": modules()})


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        ("def test_a(student): student.epsilon(1, [2])", "marker of exactly one question"),
        ("@mark\ndef test_a(student): assert student.epsilon(1, [2]) == 7", "reference solution"),
        ("@mark\ndef test_a(student): assert True", "never calls"),
        ("@mark\ndef test_a(student): pytest.skip('later')", "later"),
        ("@mark\ndef test_a(student, missing): pass", "test_a"),
        ("def test_a(:", "SyntaxError"),
    ],
)
def test_a_faulty_suite_gives_no_marks(autograder, checkout, test, problem):
    text = f"import pytest\nmark = pytest.mark.epsilon\n{test}\n"
    (checkout / "grading" / "test_extra.py").write_text(text)
    done = autograder("grade", "one", cwd=checkout)
    assert (done.returncode, done.stdout) == (1, "")
    assert problem in done.stderr


def test_a_check_may_be_ordinary_pytest_and_follow_the_answers(autograder, checkout):
    (checkout / "grading" / "test_extra.py").write_text(
        "import pytest\n@pytest.mark.epsilon\ndef test_round_trip(student):\n"
        "    again = student.epsilon(round(student.epsilon(2, [4]) * 4), [8])\n"
        "    assert again == pytest.approx(0.25)\n"
    )
    write_submissions(checkout, {"two": modules({"epsilon": "return max_wrong / 2"})})
    assert f"Score: {FULL:g} / {FULL:g}" in autograder("grade", "one", cwd=checkout).stdout
    assert "Failed all" in autograder("grade", "two", cwd=checkout).stdout


def test_it_refuses_to_run_with_assertions_off(autograder, checkout, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    done = autograder("grade", "one", cwd=checkout)
    assert done.returncode == 1 and "-O" in done.stderr


def test_grading_never_imports_nbgrader(autograder, checkout, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = autograder("grade", "one", "--out", "out", cwd=checkout).stderr
    assert "numpy" in imported and "nbgrader" not in imported
