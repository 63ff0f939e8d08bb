"""One cause costs marks once, and what the messages say and keep back."""

import re
import sys

import msgspec
import pytest

from tests.engine import course_in, graded, limited
from tests.helpers import linux_only, lost, said
from tests.marking.stats import FILES, FULL, RIGHT, edited, ending, modules

pytestmark = linux_only

TOTAL = "return sum(values)"
REMEMBER = "seen = log_odds.__dict__.setdefault('seen', [])\nseen.append(chance)\n"
LOOP = "while True: pass"
SQUARES = "sum((v - {}) ** 2 for v in values) / len(values)"
CENTRE_OF_ZERO = "self.centre = 0.0\nreturn self"
NO_BRANCHES = "self.root = Node(0, Node(0), Node(0))\nreturn self"
ROUNDED_ODDS = "return round(float(np.log(chance / (1 - chance))), 1)"

# Right ways to build on a wrong mean, each added to the end of the module.
BUILT_ON_IT = {
    "cached": "import functools\nkept = functools.cache(lambda values: mean(list(values)))\n"
    f"def variance(values): return {SQUARES.format('kept(tuple(values))')}",
    "default": f"def variance(values, M=mean): return {SQUARES.format('M(values)')}",
    "wrapped": "import functools\nM = functools.partial(mean)\n"
    f"variance = lambda values: {SQUARES.format('M(values)')}",
    "own-signature": "def mean(numbers, power=1): return 0.123\n"
    f"def variance(values): return {SQUARES.format('mean(power=1, numbers=values)')}",
    "numpy-scalar": "def mean(values): return np.sum(values)\n"
    f"def variance(values): return {SQUARES.format('mean(np.array(values)).item()')}",
}
STUDENTS = {
    **{name: ending(code, mean=TOTAL) for name, code in BUILT_ON_IT.items()},
    "right": modules(),
    "also-right": modules(mean="return float(np.mean(values))"),
    "stubs": modules(**dict.fromkeys(RIGHT)),
    "empty": modules(**dict.fromkeys(RIGHT, "pass")),
    "wrong-mean": modules(mean=TOTAL),
    "wrong-mean-too": modules(mean=f"# the same answers\n{TOTAL}"),
    "no-mean": modules(mean=None),
    "looping-mean": modules(mean=LOOP),
    "crashing-mean": modules(mean="import os\nos._exit(1)"),
    "sorting-mean": modules(mean=f"values.sort()\n{RIGHT['mean']}"),
    "two-mistakes": modules(
        mean=TOTAL, variance=f"return round({SQUARES.format('mean(values)')}, 1)"
    ),
    "circular": modules(variance="return spread(values) ** 2"),
    "later-stub": modules(log_odds="merged({}, {})", merged=None),
    "other-module": modules(
        mean=None, predict_stump=f"from measures import mean\nmean([1])\n{RIGHT['predict_stump']}"
    ),
    "looping-update": modules(update=LOOP),
    "greedy": modules(mean=None, variance="return mean(range(10**12))"),
    "bad-arguments": modules(mean=None, variance="return mean(None)"),
    "raises-inputs": modules(log_odds=REMEMBER + "raise ValueError(seen)"),
    "returns-inputs": modules(log_odds=REMEMBER + "return seen"),
    "stateful": modules(log_odds=REMEMBER + "return seen[1:] or np.log(chance / (1 - chance))"),
    "one-module": {"measures.py": modules()["measures.py"]},
    "renamed": {"measures.py": modules()["measures.py"].replace("def log_odds", "def odds")},
    "wrong-fit": modules(fit_centre=CENTRE_OF_ZERO),
    "wrong-tree": modules(fit_stump=NO_BRANCHES),
    "both-fits": modules(fit_centre=CENTRE_OF_ZERO, fit_stump=NO_BRANCHES),
    "wrong-fit-and-predict": modules(fit_centre=CENTRE_OF_ZERO, predict_centre="return value"),
    "no-import": edited("measures.py", lambda text: text.replace("import numpy as np", "")),
    "no-import-and-wrong": edited(
        "measures.py",
        lambda text: text.replace("import numpy as np", ""),
        log_odds="return np.exp(chance)",
    ),
    "habit": modules(variance="return round(float(np.var(values)), 1)", log_odds=ROUNDED_ODDS),
    "habit-once": modules(log_odds=ROUNDED_ODDS),
    "slip": modules(log_odds="return np.log2(chance) - np.log2(1 - chance)"),
    "nonsense": modules(log_odds="return chance * 17"),
    "changes-argument": modules(merged="first.update(second)\nreturn first"),
    "drops-keys": modules(merged="return dict(first)"),
    "forbidden": modules(mean="from statistics import fmean as average\nreturn average(values)"),
    "newer-python": modules(merged='note = f"{"same quotes"}"\nreturn first | second'),
}


@pytest.fixture(scope="module")
def quick(course):
    return msgspec.structs.replace(
        limited(course, call_seconds=0.15), forbidden=["statistics.fmean"]
    )


@pytest.fixture(scope="module")
def results(quick):
    return graded(quick, STUDENTS)


def question(results, name, id_):
    return results[name]["questions"][id_]


@pytest.mark.parametrize("name", ["right", "also-right"])
def test_right_work_gets_full_marks_and_no_remark(results, name):
    assert [results[name][key] for key in ("score", "notes", "flags")] == [FULL, [], []]


@pytest.mark.parametrize("name", ["stubs", "empty"])
def test_stubs_are_not_started(results, name):
    assert results[name]["score"] == 0
    assert {each["state"] for each in results[name]["questions"].values()} == {"not started"}


@pytest.mark.parametrize("name", ["wrong", "no", "looping", "crashing"])
def test_a_broken_function_costs_marks_once_here_and_in_a_part_that_needs_it(results, name):
    student = results[f"{name}-mean"]
    assert lost(student) == ["mean"]
    for later in ("variance", "spread", "fit_centre", "predict_centre"):
        assert "a right mean in place of yours" in said(student, later)


@pytest.mark.parametrize("name", BUILT_ON_IT)
def test_follow_through_however_the_function_is_held(results, name):
    assert lost(results[name]) == ["mean"]


@pytest.mark.parametrize(
    ("name", "parts"),
    [("wrong-fit", ["centre"]), ("wrong-tree", ["stump"]), ("both-fits", ["centre", "stump"])],
)
def test_a_right_predict_keeps_its_marks_after_its_own_classs_wrong_fit(results, name, parts):
    assert lost(results[name]) == [f"fit_{part}" for part in parts]
    for part in ("centre", "stump"):
        helped = "a right Model.fit in place of yours" in said(results[name], f"predict_{part}")
        assert helped == (part in parts)


def test_a_wrong_predict_is_not_saved_by_a_right_fit(results):
    assert lost(results["wrong-fit-and-predict"]) == ["fit_centre", "predict_centre"]


def test_the_message_has_the_call_both_values_and_the_hint(results):
    mean = question(results, "wrong-mean", "mean")
    assert mean["messages"][0] == "mean([1, 2])\n  returned 3\n  expected 1.5"
    assert mean["messages"][1] == "Hint: This is the total. How many values share it?"
    assert (mean["state"], mean["mistakes"]) == ("wrong", ["not-divided"])


def test_the_same_wrong_answers_share_a_group(results):
    names = ("wrong-mean", "wrong-mean-too", "own-signature")
    first, same, other = (question(results, name, "mean")["answer_group"] for name in names)
    assert first == same != other


def test_a_second_mistake_is_named_for_what_it_is(results):
    assert lost(results["two-mistakes"]) == ["mean", "variance"]
    assert question(results, "two-mistakes", "variance")["mistakes"] == ["rounded"]


def test_two_functions_defined_by_each_other_do_not_both_earn(results):
    assert lost(results["circular"]) == ["variance"]
    assert question(results, "circular", "variance")["score"] == 0


def test_nothing_stands_in_for_a_later_function_or_a_part_that_is_not_needed(results):
    assert lost(results["later-stub"]) == ["log_odds", "merged"]
    assert question(results, "later-stub", "log_odds")["state"] == "wrong"
    assert "NotImplementedError" in said(results["other-module"], "predict_stump")


def test_a_question_that_uses_the_students_own_function_has_no_stand_in(results):
    assert lost(results["looping-update"]) == ["update", "training"]


def test_a_stand_in_is_limited_too_and_shows_none_of_its_code(results):
    assert lost(results["greedy"]) == ["mean", "variance"]
    message = said(results["bad-arguments"], "variance")
    assert "raised TypeError" in message and "return mean(None)" in message
    assert "sum(values)" not in message


def test_a_forgotten_import_is_charged_once(results):
    assert lost(results["no-import"]) == ["spread"]
    assert "NameError" in said(results["no-import"], "spread")
    message = said(results["no-import"], "log_odds")
    assert "`import numpy as np`" in message and "charged in spread" in message
    assert lost(results["no-import-and-wrong"]) == ["spread", "log_odds"]


def test_a_habit_is_charged_once(results):
    assert lost(results["habit"]) == ["variance"]
    assert "charged in variance" in said(results["habit"], "log_odds")
    assert lost(results["habit-once"]) == ["log_odds"]


def test_a_known_slip_keeps_its_credit_and_nonsense_has_none(results):
    slip = question(results, "slip", "log_odds")
    assert (slip["score"], slip["state"], slip["mistakes"]) == (6, "wrong", ["base-two"])
    assert "keeps 6 of 10" in said(results["slip"], "log_odds")
    assert question(results, "nonsense", "log_odds")["score"] == 0


def test_a_weight_gives_a_test_a_larger_share(results):
    assert question(results, "changes-argument", "merged")["score"] == 7.5
    assert question(results, "drops-keys", "merged")["score"] == 2.5


def test_a_change_to_an_argument_is_seen(results):
    assert lost(results["sorting-mean"]) == ["mean"]
    assert question(results, "sorting-mean", "mean")["score"] == 7.5  # one sample is unsorted


def test_a_forbidden_name_is_flagged_and_costs_nothing(results):
    student = results["forbidden"]
    assert student["score"] == FULL
    assert student["flags"] and student["flags"] == student["notes"]
    assert all("measures.py, line" in f and "statistics.fmean" in f for f in student["flags"])


def test_newer_syntax_is_never_a_lost_mark(results):
    student = results["newer-python"]
    if sys.version_info < (3, 12):
        assert (student["status"], student["score"]) == ("error", None)
        assert "measures.py uses syntax from Python 3.12" in student["reason"]
    else:
        assert student["score"] == FULL


@pytest.mark.parametrize("name", ["raises-inputs", "returns-inputs"])
def test_only_the_failing_input_can_be_shown(results, name):
    message = said(results[name], "log_odds")
    (shown,) = re.findall(r"^log_odds\((.*)\)", message)
    assert re.findall(r"\[([\d., ]+)\]", message.partition("Failed")[0]) == [shown]


def test_state_kept_between_calls_is_explained(results):
    assert "on its own, but" in said(results["stateful"], "log_odds")


def test_what_is_missing_costs_only_itself(results):
    assert results["one-module"]["score"] == 50
    assert question(results, "one-module", "fit_stump")["state"] == "missing"
    assert results["renamed"]["score"] == 40
    assert "log_odds" in said(results["renamed"], "log_odds").splitlines()[1]


def test_the_same_bytes_with_more_jobs_and_no_reuse(quick, results, monkeypatch):
    """With reuse, some of these had a verdict or a stand-in's answer from a classmate's run."""
    names = ["right", "also-right", "wrong-mean", "wrong-mean-too", "looping-mean", "two-mistakes"]
    names += ["sorting-mean", "changes-argument", "stateful", "both-fits", "habit", "no-import"]
    monkeypatch.setattr("autograder.engine.runner.testers.MAX_ENTRY", 0)
    monkeypatch.setattr("autograder.engine.runner.stand_ins.MAX_CACHED", 0)
    again = graded(quick, {name: STUDENTS[name] for name in names}, jobs=3)
    for name in names:
        assert msgspec.json.encode(again[name]) == msgspec.json.encode(results[name])


def test_a_homework_whose_part_needs_an_earlier_one(tmp_path):
    term = '[homework.one]\nparts = ["measures"]\n[homework.two]\nparts = ["centring"]\n'
    students = {
        "right": modules(),
        "wrong-now": modules(predict_centre="return value"),
        "wrong-before": modules(mean=TOTAL),
        "unused-wrong-before": modules(log_odds=None),
    }
    results = graded(course_in(tmp_path, FILES, term, "two"), students)
    assert [*results["right"]["questions"]] == [
        "fit_centre",
        "predict_centre",
        "update",
        "training",
    ]
    scores = {name: student["score"] for name, student in results.items()}
    assert scores == {"right": 40, "wrong-now": 30, "wrong-before": 40, "unused-wrong-before": 40}
    assert "a right mean in place of yours" in said(results["wrong-before"], "fit_centre")


def test_the_copy_that_second_chances_raise_most_is_the_one_that_counts(course):
    """As written, the copy with one wrong `mean` fails more questions than the other."""
    one_cause = modules(mean="return 0.5")
    two_causes = modules(log_odds="return 0.5", merged="return 0.5")
    copies = {
        order: {f"v{n}/{name}": text for n, copy in enumerate(pair) for name, text in copy.items()}
        for order, pair in {"a": (one_cause, two_causes), "b": (two_causes, one_cause)}.items()
    }
    results = graded(course, copies | {"alone": one_cause})
    assert lost(results["alone"]) == ["mean"]
    assert all(each["questions"] == results["alone"]["questions"] for each in results.values())
