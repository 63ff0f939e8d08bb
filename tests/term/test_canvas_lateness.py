"""Canvas's late statuses and attempts, from `collect` through the gradebook to `publish`."""

from datetime import timedelta
from itertools import count

import pytest

from autograder.course.settings import read_course
from autograder.gradebook.lateness import counted_time, lateness
from autograder.gradebook.match import Pairing
from autograder.gradebook.roster import Student
from autograder.gradebook.scores import settle, share_out, to_grade
from autograder.model.results import StudentResult
from autograder.model.submission import Graded, Submission
from autograder.platforms.rosters import pair_up, read_roster
from autograder.platforms.sources import find_submissions
from tests.helpers import write
from tests.small_assignment import SOURCE, modules
from tests.term.graded import results_of, save

DUE, EARLY, LATE = "2027-03-01T23:59:00Z", "2027-03-01T10:00:00Z", "2027-03-02T10:00:00Z"
WORK = modules()


@pytest.fixture
def staff(command, canvas, tmp_path):
    """A homework of 50 points, which lateness costs 5 a day. The grader gives all work 50."""
    url, numbers = canvas.assign(1, "Homework 1", points=50, due=DUE), count()
    write(tmp_path, {"c.toml": f"{SOURCE}due = {DUE}\nparts = ['shapes']"})
    course = read_course(tmp_path / "c.toml")

    class Staff:
        def grade(self, roster="id\n101\n"):
            """Collects into a new folder each time, so that only Canvas remembers anything."""
            out = tmp_path / f"collected-{next(numbers)}"
            command("collect", "--canvas", url, "--out", out, "--course", "c.toml")
            listed = read_roster(write(tmp_path, {"r.csv": roster}) / "r.csv", course)
            pairings, _ = pair_up(find_submissions(out, course).submissions, listed, course)
            graded = [Graded(StudentResult("", "graded", 50), {}) for _ in to_grade(pairings)]
            students = [result for result, _ in share_out(pairings, graded, course)]
            for student, pairing in zip(students, pairings, strict=True):
                settle(student, pairing, course, results_of())
            save(tmp_path / "results", *students)
            return students[0]

        def publish(self):
            return command("publish", "results", "--canvas", url, "--yes").said

    return Staff()


def status_in(canvas):
    return canvas.submissions[1][101]["late_policy_status"]


@pytest.mark.parametrize(
    ("time", "status", "days", "score", "flag"),
    [
        (LATE, "none", 0, 50, "late-status"),
        (LATE, "extended", 0, 50, "late-status"),
        (EARLY, "late", 2, 40, "late-status"),
        (LATE, "late", 3, 35, "late-status"),
        (LATE, "late", 0, 45, "unclear-late-status"),
        (LATE, "missing", 0, 45, "unclear-late-status"),
    ],
)
def test_a_status_that_a_person_set_beats_the_times_and_stays(
    staff, canvas, time, status, days, score, flag
):
    canvas.submit(1, 101, WORK, time)
    canvas.set_status(1, 101, status, days)
    for outcome in ("1 sent", "1 unchanged"):
        student = staff.grade()
        assert (student.score, [found.kind for found in student.flag_details]) == (score, [flag])
        assert outcome in staff.publish()
        assert (canvas.score(1, 101), status_in(canvas)) == (score, status)


def test_a_persons_late_is_charged_once_where_canvas_has_a_policy(staff, canvas):
    canvas.late_percent_per_day = 20
    canvas.submit(1, 101, WORK, EARLY)
    canvas.set_status(1, 101, "late", days=2)
    staff.grade()
    assert "Canvas takes its own penalty" in staff.publish()
    assert (canvas.score(1, 101), status_in(canvas)) == (30, "late")
    assert "1 unchanged" in staff.publish()


def test_the_rosters_time_beats_a_status(staff, canvas):
    canvas.submit(1, 101, WORK, LATE)
    canvas.set_status(1, 101, "none")
    assert staff.grade("id,submitted\n101,2027-03-03 10:00\n").score == 40
    assert "1 sent" in staff.publish()


def test_the_none_that_publish_sets_forgives_nothing_in_a_regrade(staff, canvas):
    canvas.late_percent_per_day = 20
    canvas.submit(1, 101, WORK, LATE)
    for outcome in ("1 sent", "1 unchanged"):
        assert staff.grade().score == 45 and outcome in staff.publish()
        assert (canvas.score(1, 101), status_in(canvas)) == (45, "none")
    canvas.submit(1, 101, modules(area="return 0"), "2027-03-21T10:00:00Z")
    canvas.set_status(1, 101, "none")
    assert staff.grade().score == 50


def test_nor_does_one_from_feedback_that_was_published_before_stamps_said_so(staff, canvas):
    canvas.submit(1, 101, WORK, LATE)
    canvas.set_status(1, 101, "none")
    canvas.comment(1, 101, 9, "Open the attached feedback in a browser. (autograder version 0a1b)")
    assert staff.grade().score == 45
    staff.publish()
    assert staff.grade().score == 45


@pytest.mark.parametrize(("before", "after"), [(None, "none"), ("none", None), (None, "late")])
def test_a_status_that_changed_since_the_collection_holds_the_student_back(
    staff, canvas, before, after
):
    canvas.submit(1, 101, WORK, LATE)
    canvas.set_status(1, 101, before)
    staff.grade()
    canvas.set_status(1, 101, after)
    assert "changed the late status" in staff.publish() and not canvas.writes


@pytest.mark.parametrize("days_before", [0, 3])
def test_so_does_a_new_or_changed_delay_unless_there_is_an_override(staff, canvas, days_before):
    canvas.submit(1, 101, WORK, EARLY)
    for roster, outcome in [("id\n101\n", "1 held back"), ("id,override\n101,7\n", "1 sent")]:
        canvas.set_status(1, 101, "late" if days_before else None, days_before)
        staff.grade(roster)
        canvas.set_status(1, 101, "late", days=1)
        assert outcome in staff.publish()


def test_a_day_that_a_person_set_is_one_day_when_the_clocks_change(tmp_path):
    settings = f"{SOURCE}due = 2027-03-13T23:59:00\ntimezone = 'America/New_York'"
    course = read_course(write(tmp_path, {"c.toml": settings}) / "c.toml")
    pairing = Pairing(Student("101"), Submission("101", None, late_by=timedelta(days=1)))
    assert lateness(counted_time(pairing, course), course.due, 0, course).days == 1


def test_a_mark_that_cannot_be_scaled_says_so(staff, canvas):
    canvas.assignments[1]["points_possible"] = 0
    canvas.submit(1, 101, WORK, EARLY)
    staff.grade()
    assert "the mark 50, unscaled" in staff.publish()


@pytest.mark.parametrize("time", [EARLY, LATE])
def test_lateness_by_a_sections_earlier_date_is_not_reset(staff, canvas, time):
    canvas.late_percent_per_day = 20
    canvas.submissions[1][101]["cached_due_date"] = "2027-02-28T23:59:00Z"
    canvas.submit(1, 101, WORK, time)
    assert [flag.kind for flag in staff.grade().flag_details] == ["earlier-deadline"]
    staff.publish()
    assert (canvas.score(1, 101), status_in(canvas)) == (40 if time == EARLY else 30, None)


def test_a_member_who_is_late_without_a_partners_extension_is_flagged(staff, canvas):
    canvas.assignments[1]["group_category_id"] = 1
    canvas.groups[7] = ("Pair", [101, 102])
    canvas.submissions[1][102]["cached_due_date"] = "2027-03-05T23:59:00Z"
    canvas.submit(1, 101, WORK, LATE)
    alone = staff.grade("id\n101\n102\n")
    assert (alone.score, [flag.kind for flag in alone.flag_details]) == (45, ["later-than-partner"])
    assert staff.grade("id,group\n101,a\n102,a\n").score == 50


def test_an_attempt_after_the_collection_gets_no_old_mark(staff, canvas):
    canvas.submit(1, 101, WORK, EARLY)
    staff.grade("id,override\n101,\n102,0\n")
    for user in (101, 102, 103):  # graded, missing, and not on the roster
        canvas.submit(1, user, modules(area="return 0"), EARLY.replace("10:", "11:"))
    assert staff.publish().count("later than the one collected") == 3 and not canvas.writes
    staff.grade("id\n101\n102\n")
    assert "3 sent" in staff.publish()


@pytest.mark.parametrize("kind", ["online_url", "online_upload"])
def test_feedback_is_filed_under_the_attempt_that_was_graded(staff, canvas, kind):
    canvas.late_percent_per_day = 20
    canvas.submit(1, 101, modules(area="return 0"), "2027-02-27T10:00:00Z")
    canvas.submit(1, 101, WORK, EARLY)
    canvas.submit(1, 101, {"shot.png": b"PNG"}, LATE, kind)
    staff.grade()
    staff.publish()
    assert (canvas.score(1, 101), canvas.attempts_with_feedback(1, 101)) == (50, [2])
