from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.model.results import StudentResult
from tests.gradebook.rosters import work

DUE = "2027-03-01 23:59"


@pytest.mark.parametrize(
    ("submitted", "slip_days", "settings", "score", "days", "used"),
    [
        ("03-01 23:59:30", "", {}, 100, 0, 0),
        ("03-02 00:14:59", "2", {"grace_minutes": 15}, 100, 0, 0),
        ("03-02 00:15:00", "", {"grace_minutes": 15}, 90, 1, 0),
        ("03-03 00:05", "", {"grace_minutes": 15}, 80, 2, 0),
        ("03-02 12:00", "2", {}, 100, 1, 1),
        ("03-04 12:00", "2.0", {}, 90, 3, 2),
        ("03-03 12:00", "", {"late_days_limit": 2}, 80, 2, 0),
        ("03-04 12:00", "", {"late_days_limit": 2}, 0, 3, 0),
        ("03-04 12:00", "1", {"late_days_limit": 2}, 80, 3, 1),
        ("03-05 12:00", "1", {"late_days_limit": 2}, 0, 4, 0),
        ("03-02 00:00", "", {"late_days_limit": 0, "late_percent_per_day": 0}, 0, 1, 0),
    ],
)
def test_policies(scored, submitted, slip_days, settings, score, days, used):
    roster = f"id,submitted,slip_days\na,2027-{submitted},{slip_days}\n"
    student = scored(roster, [work("a")], due=DUE, **settings).students["a"]
    assert (student.score, student.days_late, student.slip_days_used) == (score, days, used)
    assert (student.raw_score, student.late_penalty) == (100, 100 - score)


@pytest.mark.parametrize(
    ("first", "last", "extension", "flagged"),
    [
        ("01 23:59:30", "02 10:00", "", True),
        ("02 00:10", "02 10:00", "", True),  # within the grace
        ("01 10:00", "01 23:59:30", "", False),
        ("01 10:00", "02 10:00", "2027-03-03", False),
        ("02 10:00", "04 10:00", "2027-03-03", True),
        ("02 09:00", "02 10:00", "", False),
    ],
)
def test_a_late_attempt_after_one_on_time_is_flagged(scored, first, last, extension, flagged):
    first, last = (datetime.fromisoformat(f"2027-03-{time}Z") for time in (first, last))
    attempts = work("a", submitted=last, first_submitted=first)
    run = scored(f"id,due\na,{extension}\n", [attempts], due=DUE, grace_minutes=15)
    assert ("an earlier one was on time" in run.flags.get("a", "")) == flagged


@given(st.integers(0, 100), st.integers(1, 27), st.integers(0, 5), st.none() | st.integers(0, 5))
def test_earlier_work_and_more_slip_days_never_score_less(scored, mark, day, slip, limit):
    rows = {"a": (day + 1, slip), "earlier": (day, slip), "slip": (day + 1, slip + 1)}
    roster = "id,submitted,slip_days\n"
    roster += "".join(f"{id_},2027-03-{d:02} 12:00,{s}\n" for id_, (d, s) in rows.items())
    scores = scored(
        roster, [work(id_, mark) for id_ in rows], due=DUE, late_days_limit=limit
    ).scores
    assert 0 <= scores["a"] <= min(scores["earlier"], scores["slip"]) <= mark


def test_what_a_person_should_check_is_flagged(scored):
    roster = """\
id,submitted,due,slip_days
early,2027-03-01 12:00,2027-02-03 23:59,
midnight,2027-03-04 12:00,2027-03-04 0:00,
extended,2027-03-04 12:00,2027-03-04,
same,2027-03-01 12:00,2027-03-01 23:59,
zero,2027-03-20 12:00,,
saved,2027-03-07 12:00,,1
"""
    ids = ["early", "midnight", "extended", "same", "zero", "saved"]
    run = scored(roster, [work(id_) for id_ in ids], due=DUE, late_days_limit=5)
    assert [run.scores[id_] for id_ in ids] == [100, 90, 100, 100, 0, 50]
    assert [id_ for id_ in ids if run.students[id_].extension] == ["midnight", "extended"]
    assert run.flags.keys() == {"early", "midnight", "zero", "saved"}
    assert "before the course's deadline" in run.flags["early"]
    assert "start of that day" in run.flags["midnight"]
    assert "from 100 to 0" in run.flags["zero"]
    assert "Only slip days" in run.flags["saved"]


def test_an_override_replaces_lateness_and_spends_no_slip_day(scored):
    roster = "id,submitted,slip_days,override\na,2027-03-20 12:00,2,55\n"
    run = scored(roster, [work("a")], due=DUE)
    student = run.students["a"]
    assert (student.score, student.late_penalty, student.slip_days_used) == (55, 0, 0)
    assert not run.flags


def test_the_graders_flags_are_kept(scored):
    result = StudentResult("", "graded", 50, flags=["Look at line 3."])
    run = scored("id\nb\n", [work("a", result), work("b")])
    assert run.kinds == {"a": ["stray", "other"]} and run.flags["a"].endswith("Look at line 3.")


def test_an_unknown_time_is_flagged_or_warned_of(scored):
    submissions = [work("a"), work("b")]
    run = scored("id,submitted\na,2027-03-01 10:00\nb,\n", submissions, due=DUE)
    assert "not known" in run.flags["b"] and not run.warnings
    run = scored("id\na\nb\n", submissions, due=DUE)
    assert "no time of submission is known for 2" in run.warnings and not run.flags


def test_lateness_that_canvas_may_charge_again_is_warned_of(scored):
    run = scored("id,submitted\na,2027-03-02 10:00\n", [work("a", marked_late=True)], due=DUE)
    assert run.scores["a"] == 90 and "pay twice" in run.warnings
