"""What a student sees on running pytest in the released folder."""

import json
import re
import sys
import warnings

import pytest

from autograder.course.catalogue import reference, reference_with
from autograder.public.judging import UNTESTED, read_examples
from autograder.release.build import CHECKLIST
from autograder.samples.work import modules, reference_body, right_forms
from tests.helpers import write
from tests.marks import BUNDLED, part_points
from tests.public_judge import QUESTIONS, bundled_judge, judge

EXAMPLES = read_examples(BUNDLED.solutions)["EXAMPLES"]
NATURAL_LOG = "return -sum(p * np.log(p) for p in probabilities if p > 0)"


@pytest.fixture
def run_pytest(stubs, python, monkeypatch):
    """Runs pytest in a clone with these function bodies, or else with what the clone holds."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # a student has none of ours

    def run(bodies=None, *arguments):
        if bodies is not None:
            write(stubs, modules(bodies))
        return python(stubs, "-m", "pytest", *arguments)

    return run


def checklist(done):
    found = dict(re.findall(r"(?m)^(\w+)  +(.+)$", done.stdout.partition("= checklist =")[2]))
    # A question that the staff add need not have a public example.
    added = [name for name in found if name not in EXAMPLES and found[name] == UNTESTED]
    return found | dict.fromkeys(added, "done")


def test_a_fresh_clone_gets_a_short_checklist(run_pytest):
    done = run_pytest()
    expected = dict.fromkeys(QUESTIONS, "not started") | {"accuracy": "waiting for `update`"}
    assert list(checklist(done).items()) == list(expected.items())
    assert done.returncode == 1
    assert len(done.stdout.splitlines()) < len(QUESTIONS) + 10
    assert "Hidden tests remain" in done.stdout


def test_the_reference_passes_and_is_told_of_the_hidden_tests(solved, run_pytest):
    done = run_pytest()
    assert checklist(done) == dict.fromkeys(QUESTIONS, "done")
    assert done.returncode == 0
    assert "Hidden tests remain" in done.stdout


def test_a_marker_runs_exactly_one_question(run_pytest):
    done = run_pytest({}, "-m", "entropy")
    assert checklist(done) == {"entropy": "done"}
    assert "1 passed" in done.stdout
    assert "takes one of: update, accuracy" in run_pytest({}, "-m", "entrpy").stdout


def test_a_parts_file_stands_for_its_questions(run_pytest):
    done = run_pytest({"mistake_bound": None}, "perceptron.py")
    assert checklist(done) == {"update": "done", "accuracy": "done", "mistake_bound": "not started"}


def test_one_mistake_gets_one_report_with_its_hint_and_prints(run_pytest):
    done = run_pytest(
        {"entropy": f"print('my own note')\n{NATURAL_LOG}", "hypothesis_space_size": None}
    )
    assert {name: status for name, status in checklist(done).items() if status != "done"} == {
        "entropy": "wrong",
        "boolean_entropy": "waiting for `entropy`",
        "remainder": "waiting for `entropy`",
        "information_gain": "waiting for `entropy`",
        "hypothesis_space_size": "not started",
        "consistent_hypotheses": "waiting for `hypothesis_space_size`",
    }
    assert "entropy(np.array([0.5, 0.5]))\nExpected:  1.0\nGot:       0.693147181" in done.stdout
    assert done.stdout.count("Call:") == done.stdout.count("Hint:") == 1
    assert "my own note" in done.stdout


def test_what_the_grader_forgives_is_done_and_reported_once(run_pytest, stubs):
    update = "print(self.w)\nwrong = y * (self.w @ x) <= 0\nself.mistakes += wrong\n"
    write(stubs, modules({"update": f"{update}self.w += wrong * y * x\nreturn wrong"}))
    path = stubs / "decision_tree.py"
    lines = "def broken(:\nx = 1 \N{MINUS SIGN} 2\nname = input('Who? ')\nraise SystemExit\n"
    path.write_text(lines + path.read_text(encoding="utf-8") + "sum = 0\n", encoding="utf-16")
    done = run_pytest()
    assert checklist(done) == dict.fromkeys(QUESTIONS, "done")
    for line in (2, 3, 4):
        assert done.stdout.count(f"decision_tree.py, line {line} ") == 1


def test_a_call_that_is_right_alone_is_said_to_be(run_pytest):
    body = "global total\ntotal = globals().get('total', 0) + weights @ (predictions != labels)"
    done = run_pytest({"weighted_error": f"{body}\nreturn total"}, "-m", "weighted_error")
    assert "right on its own" in done.stdout


def test_an_error_or_an_endless_loop_shows_the_students_own_line(run_pytest, stubs):
    settings = json.loads((stubs / CHECKLIST).read_bytes())
    write(stubs, {CHECKLIST: json.dumps(settings | {"call_seconds": 0.2})})
    done = run_pytest({"epsilon": "return domain_sizes[9]", "weighted_vote": "while True: pass"})
    assert re.search(r"IndexError.*\n +in pac.py, line \d+: return domain_sizes\[9\]", done.stdout)
    assert re.search(r"endless loop.*\n +in boosting.py, line \d+: while True", done.stdout)
    assert checklist(done)["approximately_correct"] == "done"


def test_an_error_inside_an_earlier_function_shows_the_calling_line_too(run_pytest):
    arrays_only = "p = probabilities[probabilities > 0]\nreturn -np.sum(p * np.log2(p))"
    done = run_pytest({"entropy": arrays_only, "boolean_entropy": "return entropy([q, 1 - q])"})
    assert checklist(done)["entropy"] == "done"
    trail = r"in decision_tree.py, line \d+: p = .*\n +called from .*: return entropy\(\[q, 1 - q"
    assert re.search(trail, done.stdout)


@pytest.mark.parametrize(
    "body",
    [
        "if y == 0:\n    return True\nraise NotImplementedError()",
        "raise NotImplementedError()\nmistake = y * (self.w @ x) <= 0\nreturn mistake",
    ],
)
def test_a_leftover_raise_is_not_called_not_started(body, run_pytest, python, stubs):
    done = run_pytest({"update": body}, "-m", "update or accuracy")
    assert checklist(done) == {"update": "wrong", "accuracy": "waiting for `update`"}
    assert re.search("Delete that line|and remove it", done.stdout)
    assert "in place of that line" in python(stubs, "perceptron.py").stdout


def test_the_pac_probability_is_held_to_the_relative_tolerance_alone(released):
    body = (
        "return approximately_correct(n_unseen, max_wrong) / 2**n_unseen + 5e-7 * (n_unseen == 12)"
    )
    assert judge("probability_approximately_correct", body).status == "wrong"
    assert "always held to a relative 1e-6" in (released / "README.md").read_text(encoding="utf-8")


def test_a_minus_sign_that_is_copied_from_a_formula_is_python(released):
    for name in ("README.md", *modules()):
        assert "\N{MINUS SIGN}" not in (released / name).read_text(encoding="utf-8"), name


def test_the_course_sets_the_parts_and_the_threshold(release, python):
    folder = release(parts=["perceptron"], own_settings={"accuracy_threshold": 0.99})
    (folder / "perceptron.py").write_text(modules()["perceptron.py"], encoding="utf-8")
    done = python(folder, "-m", "pytest")
    assert checklist(done) == {"update": "done", "accuracy": "wrong", "mistake_bound": "done"}
    handout = (folder / "README.md").read_text(encoding="utf-8")
    assert "0.99" in handout and "entropy" not in handout
    assert f"**{part_points('perceptron'):g}**" in handout


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", "is a `return` missing?"),
        ("return float(input())", "Nobody is there"),
        ("return np.log2(0) * 0", "logarithm of 0"),
        ("return 10**5000", "a number of 16610 bits"),
        ("return (p for p in probabilities)", "generator"),
        ("return entropy(probabilities)", "RecursionError"),
        ("from unittest.mock import ANY\nreturn ANY", "<ANY>"),
    ],
)
def test_an_odd_result_is_explained(body, message):
    status, details = judge("entropy", body)
    assert status == "wrong" and message in details


@pytest.mark.parametrize(("slip", "message"), [(0, "MB of memory"), (1, "Got:       9")])
def test_code_that_lists_every_hypothesis_never_meets_a_large_example(slip, message):
    body = f"""import itertools
inputs = math.prod(domain_sizes)
if inputs > 20:
    import pytest; pytest.fail("this would fill the memory")
return len(list(itertools.product([0, 1], repeat=inputs))) + {slip}"""
    assert message in judge("hypothesis_space_size", body).details


def test_check_works_without_pytest_and_writes_nothing_to_stderr(capfd):
    bundled_judge().check("entropy", reference(BUNDLED, "decision_tree"))
    noisy = "import sys\nprint('note', file=sys.stderr)\nreturn np.log2(0)"
    with warnings.catch_warnings(action="error"), pytest.raises(AssertionError, match="wrong"):
        bundled_judge().check("entropy", reference_with(BUNDLED, QUESTIONS["entropy"], noisy))
    out, err = capfd.readouterr()
    assert "entropy: done" in out and "Got:       -inf" in out
    assert (err, sys.getprofile()) == ("", None)


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_every_form_that_the_grader_accepts_is_done(question):
    for body in right_forms(question.part).get(question.id, []):
        assert judge(question.id, body) == ("done", ""), body


@pytest.mark.parametrize(
    ("question_id", "edge"),
    [
        ("entropy", "list(probabilities) == [0.1] * 10"),
        ("entropy", "len(probabilities) == 1"),
        ("mistake_bound", "len(X) == 1"),
        *[
            (name, "not labels.any()")
            for name in ("remainder", "information_gain", "best_attribute")
        ],
        *[(name, "labels.all()") for name in ("remainder", "information_gain")],
        *[(name, "values.dtype.kind == 'i'") for name in ("remainder", "information_gain")],
        ("remainder", "len(set(values)) == 1"),
        ("best_attribute", "len(columns) == 1"),
        ("reweight", "error == 0.5"),
        ("hypothesis_space_size", "1 in domain_sizes"),
        ("hypothesis_space_size", "math.prod(domain_sizes) == 5000"),
        ("epsilon", "max_wrong == math.prod(domain_sizes)"),
        ("approximately_correct", "n_unseen == 0"),
        ("approximately_correct", "n_unseen > 200"),
        ("probability_approximately_correct", "n_unseen > 200"),
    ],
)
def test_each_edge_of_a_docstring_has_a_public_example(question_id, edge):
    body = f"assert not ({edge})\n{reference_body(QUESTIONS[question_id])}"
    assert "AssertionError" in judge(question_id, body).details
