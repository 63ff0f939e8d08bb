"""What a student sees on running pytest in the released folder."""

import json
import re
import sys

import pytest

from autograder.course.catalogue import mistakes
from autograder.course.settings import Course
from autograder.release.answers import read_solutions
from autograder.release.folders import read_folder
from autograder.release.public_tests import QUESTIONS as QUESTIONS_FILE
from autograder.release.public_tests import rehearse
from autograder.samples import LIBRARY, modules, right_forms
from tests.helpers import write
from tests.marks import BUNDLED, part_points

COURSE = Course()
QUESTIONS = {question.id: question for question in COURSE.questions}
NATURAL_LOG = "return -sum(p * np.log(p) for p in probabilities if p > 0)"
STEP = "\nif mistake:\n    self.w = self.w + y * x\nreturn mistake"
# Wrong code that is in no catalogue. Each once passed every public test.
SLIPS = [
    ("update", "mistake = y * np.dot(self.w[:-1], x[:-1]) + self.w[-1] <= 0" + STEP),
    ("update", "mistake = y * (self.w @ abs(x)) <= 0" + STEP),
    ("mistake_bound", "return round((X**2).sum(axis=1).max(), 4) * (w_star @ w_star)"),
    ("entropy", "return -sum(p * np.log2(p) for p in probabilities if p > 0.01)"),
    ("weighted_vote", "return np.average(votes, weights=z) >= 0.49"),
]


@pytest.fixture
def run_pytest(stubs, python, monkeypatch):
    """Runs pytest in a clone with these function bodies, or else with what the clone holds."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # a student has none of ours

    def run(bodies=None, *arguments, folder=stubs, typed=""):
        if bodies is not None:
            write(stubs, modules(bodies))
        return python(folder, "-m", "pytest", *arguments, typed=typed)

    return run


def checklist(done):
    found = dict(re.findall(r"(?m)^(\w+)  +(.+)$", done.stdout.partition("= checklist =")[2]))
    # A question that the staff add need not have a public test.
    return {name: status.replace("no public test", "done") for name, status in found.items()}


def not_done(done):
    return {
        name: said.partition(":")[0] for name, said in checklist(done).items() if said != "done"
    }


def test_a_fresh_clone_gets_a_short_checklist_that_names_each_line(run_pytest, stubs):
    done = run_pytest()
    expected = dict.fromkeys(QUESTIONS, "not started") | {"accuracy": "waiting for `update`"}
    assert list(not_done(done).items()) == list(expected.items())
    assert done.returncode == 1
    assert len(done.stdout.splitlines()) < len(QUESTIONS) + 10
    file, line = re.search(r"(\w+\.py), line (\d+)", checklist(done)["reweight"]).groups()
    lines = (stubs / file).read_text(encoding="utf-8").splitlines()
    assert lines[int(line) - 1].strip() == "raise NotImplementedError()"


def test_the_reference_passes_from_the_parent_folder_too(solved, run_pytest):
    done = run_pytest(folder=solved.parent)
    assert checklist(done) == dict.fromkeys(QUESTIONS, "done")
    assert done.returncode == 0
    assert "Hidden tests remain" in done.stdout and "warning" not in done.stdout


def test_a_marker_or_a_file_chooses_the_questions(run_pytest):
    assert checklist(run_pytest({}, "-m", "entropy")) == {"entropy": "done"}
    assert "takes one of: update, accuracy" in run_pytest({}, "-m", "entrpy").stdout
    done = run_pytest({"mistake_bound": None}, "perceptron.py")
    assert list(checklist(done)) == ["update", "accuracy", "mistake_bound"]
    assert not_done(done) == {"mistake_bound": "not started"}


def test_some_of_a_questions_tests_do_not_make_it_done(run_pytest):
    done = run_pytest({"entropy": "return 1"}, "-k", "test_entropy_of_a_fair_coin")
    assert not_done(done) == {"entropy": "right so far"}


def test_one_mistake_gets_one_report_with_the_call_its_hint_and_prints(run_pytest):
    done = run_pytest(
        {"entropy": f"print('my note')\n{NATURAL_LOG}", "hypothesis_space_size": None}
    )
    assert not_done(done) == {
        "entropy": "wrong",
        "boolean_entropy": "waiting for `entropy`",
        "remainder": "waiting for `boolean_entropy`",
        "information_gain": "waiting for `boolean_entropy`",
        "hypothesis_space_size": "not started",
        "consistent_hypotheses": "waiting for `hypothesis_space_size`",
    }
    assert "assert entropy(array([0.5, 0.5])) == close(1.0)" in done.stdout
    assert re.search(r"Yours: .*0\.693147.*\n.*Right: 1\.0", done.stdout)
    assert done.stdout.count("Yours:") == done.stdout.count("- Hint -") == 1
    assert "natural logarithm" in done.stdout and "my note" in done.stdout


def test_code_that_is_only_partly_like_a_known_mistake_gets_no_hint(run_pytest):
    partly = f"if len(probabilities) > 3: return 7\n{NATURAL_LOG}"
    done = run_pytest({"entropy": partly}, "-m", "entropy")
    assert checklist(done) == {"entropy": "wrong"} and "Hint" not in done.stdout


def test_an_error_an_endless_loop_and_a_broken_file_each_cost_only_their_own(run_pytest, stubs):
    described = json.loads((stubs / QUESTIONS_FILE).read_bytes())
    asks = {"best_attribute": "return input()"}
    files = modules(
        {"epsilon": "return domain_sizes[9]", "weighted_vote": "while True: pass"} | asks
    )
    files["perceptron.py"] += "def broken(:\n"
    write(stubs, files | {QUESTIONS_FILE: json.dumps(described | {"seconds": 0.5})})
    done = run_pytest()
    broken = dict.fromkeys(["update", "accuracy", "mistake_bound"], "its tests cannot start")
    assert not_done(done) == broken | dict.fromkeys(["epsilon", "weighted_vote", *asks], "wrong")
    assert "importlib" not in done.stdout and "the grader has no keyboard" in done.stdout
    assert re.search(r"pac.py:\d+: in epsilon\n +return domain_sizes\[9\]", done.stdout)
    assert re.search(r"(?s)boosting.py:\d+: in weighted_vote.*endless loop", done.stdout)


def test_the_debugger_stops_in_the_students_code_and_q_quits(run_pytest):
    done = run_pytest({"epsilon": "return domain_sizes[9]"}, "pac.py", "--pdb", typed="a\nq\n")
    assert re.search(r"> .*pac.py\(\d+\)epsilon\(\)", done.stdout)
    assert "domain_sizes = [2, 5]" in done.stdout

    wrong = {"epsilon": "share = 7\nreturn share"}
    done = run_pytest(wrong, "pac.py", "--pdb", typed="p share * 11\nq\n")
    assert re.search(r"> .*pac.py\(\d+\)epsilon\(\)\n-> return share\n\(Pdb\) 77", done.stdout)

    done = run_pytest({"epsilon": "breakpoint()\nreturn 0.1"}, "pac.py", typed="q\n")
    assert re.search(r"> .*pac.py\(\d+\)epsilon\(\)", done.stdout)
    assert done.stdout.count("(Pdb)") == 1
    assert checklist(done) == {"hypothesis_space_size": "done"}


def test_code_that_lists_every_hypothesis_never_meets_a_large_example(run_pytest):
    body = """import itertools
inputs = math.prod(domain_sizes)
if inputs > 20:
    import os; os._exit(7)
return len(list(itertools.product([0, 1], repeat=inputs)))"""
    done = run_pytest({"hypothesis_space_size": body}, "-m", "hypothesis_space_size")
    assert done.returncode == 1 and "without a huge list" in done.stdout


def test_every_known_mistake_fails_a_public_test_and_every_right_form_passes():
    wrong = [(q, body) for q in COURSE.questions for m in mistakes(BUNDLED, q) for body in m.code]
    wrong += [(QUESTIONS[id_], body) for id_, body in SLIPS]
    right = [(q, body) for q in COURSE.questions for body in right_forms(q.part).get(q.id, [])]
    right = [(q, body) for q, body in right if "sklearn" not in LIBRARY.findall(body)]  # it is slow
    release = read_folder(BUNDLED.released)
    _, tried = rehearse(release, read_solutions(BUNDLED), wrong + right, COURSE)
    passing = [body for (_, body), t in zip(wrong + right, tried, strict=True) if not t.failed]
    assert passing == [body for _, body in right]


def test_the_support_code_is_short_and_holds_nothing_of_the_grader(released):
    support = [released / "conftest.py", released / "tests" / "comparing.py"]
    texts = [path.read_text(encoding="utf-8") for path in support]
    imported = {name for text in texts for name in re.findall(r"(?m)^(?:import|from) (\w+)", text)}
    assert imported - sys.stdlib_module_names == {"pytest", "comparing"}
    assert sum(bool(line) for text in texts for line in text.splitlines()) < 300


def test_a_minus_sign_that_is_copied_from_a_formula_is_python(released):
    for name in ("README.md", *modules()):
        assert "\N{MINUS SIGN}" not in (released / name).read_text(encoding="utf-8"), name


def test_the_course_sets_the_parts_and_the_threshold(release, python):
    folder = release(parts=["perceptron"], own_settings={"accuracy_threshold": 0.94})
    assert "> 0.94" in (folder / "tests/test_perceptron.py").read_text(encoding="utf-8")
    questions = json.loads((folder / QUESTIONS_FILE).read_bytes())["questions"]
    assert list(questions) == ["update", "accuracy", "mistake_bound"]
    handout = (folder / "README.md").read_text(encoding="utf-8")
    assert "0.94" in handout and "entropy" not in handout
    assert f"**{part_points('perceptron'):g}**" in handout
