import pytest

from autograder.course.settings import Homework
from autograder.model.errors import UsageError
from autograder.model.flags import KINDS
from tests.gradebook.rosters import work

TERM = [Homework(name, name, [], None) for name in ("hw1", "hw2", "hw3")]
TWO_DAYS_LATE = "2027-03-03 10:00"
ROSTER = f"id,slip_days,submitted\na,3,{TWO_DAYS_LATE}\nb,3,2027-03-01 10:00\n"


@pytest.fixture
def graded(scored):
    def run(homework, *after, roster=ROSTER, ids="ab"):
        term = {"homework": homework, "homeworks": TERM, "due": "2027-03-01 23:59"}
        return scored(roster, [work(id_) for id_ in ids], after=after, **term)

    return run


def test_the_balance_is_kept_over_the_term(graded):
    first = graded("hw1")
    second = graded("hw2", first)
    third = graded("hw3", second, first)
    runs = first, second, third
    assert [(run.scores["a"], run.students["a"].slip_days_used) for run in runs] == [
        (100, 2),
        (90, 1),
        (80, 0),
    ]
    assert not any(run.flags for run in runs)


def test_spending_without_the_earlier_results_blocks_the_upload(graded):
    assert graded("hw2").kinds == {"a": ["slip-days-unchecked"]}
    assert KINDS["slip-days-unchecked"].blocks_upload
    assert (
        "those of hw2. Give those results with --after" in graded("hw3", graded("hw1")).flags["a"]
    )


def test_a_homeworks_own_column_is_taken_as_it_stands(graded):
    own = ROSTER.replace("slip_days", "slip_days hw2")
    for run in (graded("hw2", roster=own), graded("hw2", graded("hw1"), roster=own)):
        assert run.scores["a"] == 100 and not run.flags


def test_students_whose_ids_change_are_found_by_name(graded):
    def roster(ids, names):
        rows = (f"{id_},{name},3,{TWO_DAYS_LATE}" for id_, name in zip(ids, names, strict=True))
        return "\n".join(["id,name,slip_days,submitted", *rows])

    names = ["Sample One", "Sample Twin", "Sample Twin"]
    first = graded("hw1", roster=roster("123", names), ids="123")
    second = graded("hw2", first, roster=roster("456", names), ids="456")
    assert second.scores == {"4": 90, "5": 100, "6": 100}
    assert second.kinds == {"5": ["slip-days-unmatched"], "6": ["slip-days-unmatched"]}


def test_a_student_who_joined_since_has_all_their_days(graded):
    run = graded("hw2", graded("hw1"), roster=f"{ROSTER}c,3,{TWO_DAYS_LATE}\n", ids="abc")
    assert run.scores == {"a": 90, "b": 100, "c": 100} and not run.flags


@pytest.mark.parametrize(
    ("given", "message"),
    [(["hw2"], "not for an earlier"), (["hw3"], "not for an earlier"), (["hw1"] * 2, "the same")],
)
def test_results_that_would_be_counted_wrongly_are_refused(graded, given, message):
    earlier = [graded(name) for name in given]
    with pytest.raises(UsageError, match=message):
        graded("hw2", *earlier)
