from datetime import timedelta

import pytest

from autograder.model.results import QuestionResult, Shard, StudentResult, Upload
from autograder.platforms.canvas.api import ADDRESS
from tests.term.graded import DUE, save, student

CLASS = [student("101", 50), student("102", 40), student("103", 0)]


@pytest.fixture
def publish(command, canvas, tmp_path):
    url = canvas.assign(1, "Homework 1", points=10, due=DUE.isoformat())

    def run(students=CLASS, options=("--yes",), **more):
        canvas.requests.clear()
        save(tmp_path / "results", *students, **more)
        return command("publish", "results", "--canvas", url, *options)

    return run


def scores(canvas):
    return [canvas.score(1, user) for user in canvas.users]


def test_nothing_is_sent_without_yes(publish, canvas):
    canvas.submissions[1][102]["entered_score"] = 3
    status, said = publish(options=())
    assert status == 0 and not canvas.writes
    assert "102 (to send): the feedback, the mark 8 in place of 3" in said and "--yes" in said


@pytest.mark.parametrize("upload_ends_in", [303, 201])
def test_each_gets_their_own_mark_and_page(publish, canvas, tmp_path, upload_ends_in):
    canvas.upload_ends_in = upload_ends_in
    assert publish().status == 0
    assert scores(canvas) == [10, 8, 0]
    for user in canvas.users:
        assert canvas.pages(1, user) == [(tmp_path / f"results/feedback/{user}.html").read_bytes()]


def test_a_second_run_sends_only_what_changed(publish, canvas):
    publish()
    canvas.comment(1, 101, 101, "Is this right? (autograder version 0123)")
    assert "3 unchanged" in publish().said and not canvas.writes
    publish([CLASS[0], student("102", 45), CLASS[2]])
    publish()
    assert [len(canvas.pages(1, user)) for user in canvas.users] == [1, 3, 1]
    assert scores(canvas) == [10, 8, 0]


def test_a_mark_that_the_staff_changed_in_canvas_stays(publish, canvas):
    publish()
    canvas.submissions[1][102]["entered_score"] = 9
    canvas.submissions[1][103]["entered_score"] = None
    assert "102 (held back): The mark was changed to 9" in publish().said
    assert scores(canvas) == [10, 9, 0] and len(canvas.pages(1, 103)) == 1


@pytest.mark.parametrize(
    "fault",
    [
        ("POST", "101/comments/files", 500),
        ("POST", "101/comments/files", 200, b"{}"),
        ("POST", "/upload", 200),
        ("PUT", "/101", 401, b'{"status": "unauthorized"}'),
        ("PUT", "/101", 200),
        ("PUT", "/101", 200, b"{}"),
        ("PUT", "/101", 0),
    ],
)
def test_one_failure_stops_nobody_and_a_rerun_finishes(publish, canvas, fault):
    canvas.fail(*fault)
    status, said = publish()
    assert status == 1 and "101 (failed)" in said and scores(canvas) == [None, 8, 0]
    assert publish().status == 0 and scores(canvas) == [10, 8, 0]
    assert [len(canvas.pages(1, user)) for user in canvas.users] == [1, 1, 1]


def test_a_throttled_write_is_repeated(publish, canvas):
    canvas.fail("PUT", "/102", 429, times=2)
    assert publish().status == 0 and scores(canvas) == [10, 8, 0]


def test_who_is_held_back(publish, canvas):
    canvas.submissions[1][101]["excused"] = True
    waiting = student("102", score=None, questions={"area": QuestionResult(0, 50, "unmarked")})
    status, said = publish([CLASS[0], waiting, StudentResult("103", "error", reason="secret")])
    assert status == 0 and "3 held back" in said and not canvas.writes


def test_work_that_was_not_read_gets_its_reason_and_no_mark(publish, canvas):
    publish([StudentResult("101", "refused", reason="It is a corrupt zip.")])
    assert scores(canvas) == [None] * 3 and b"corrupt zip" in canvas.pages(1, 101)[0]


@pytest.mark.parametrize(
    ("lateness", "expected"),
    [
        ({"due": DUE, "days_late": 1, "late_penalty": 5, "score": 45}, 9),
        ({"due": DUE, "days_late": 1, "slip_days_used": 1}, 10),
        ({"due": DUE + timedelta(2)}, 10),
        ({"due": DUE, "days_late": 1}, 7),  # the course charges nothing, and leaves it to Canvas
        ({}, 7),
    ],
)
def test_lateness_is_charged_once(publish, canvas, lateness, expected):
    canvas.late_percent_per_day, time = 30, DUE + timedelta(hours=5)
    canvas.submit(1, 101, {}, time.isoformat())
    late = [student("101", submitted=time, **lateness)]
    publish(late)
    assert canvas.score(1, 101) == expected
    assert "1 unchanged" in publish(late).said


def test_canvas_is_not_let_copy_a_mark_to_a_partner_who_has_another(publish, canvas):
    canvas.assignments[1]["group_category_id"] = 1
    canvas.groups[70] = "Team 7", [101, 102]
    status, said = publish()
    assert status == 1 and "individually" in said and scores(canvas) == [None, None, 0]
    canvas.submissions[1][101]["excused"] = True
    assert publish().status == 0 and scores(canvas) == [None, 8, 0]
    canvas.submissions[1][101]["excused"] = False
    canvas.assignments[1]["grade_group_students_individually"] = True
    assert publish().status == 0 and scores(canvas) == [10, 8, 0]


@pytest.mark.parametrize("ids", [("ada", "bo"), ("s101", "s102")])
def test_students_are_found_by_login_or_sis_id(publish, canvas, ids):
    status, said = publish([student(ids[0], 50), student(ids[1], 40), student("103")])
    assert status == 1 and "103 (failed)" in said and scores(canvas) == [10, 8, None]


def test_an_id_that_could_be_someone_elses_gets_nothing(publish, canvas):
    canvas.users[102]["sis_user_id"] = "101"
    assert publish([student("101")]).status == 2
    assert publish([student("103", name="Dee Placeholder")]).status == 2
    assert not canvas.writes


def test_work_goes_back_to_where_it_was_collected(publish, canvas):
    page = f"{canvas.site}/courses/12/assignments/1/submissions/102"
    assert publish([student("101", 40, origin=page)]).status == 0
    assert scores(canvas) == [None, 8, None]


def test_results_for_another_assignment_are_refused(publish, canvas):
    elsewhere = student("101", origin=f"{canvas.site}/courses/12/assignments/2/submissions/101")
    gradebook = Upload("canvas", [["ID", "Homework 2 (2)"]], 1, 50)
    assert "these results are for" in publish([elsewhere]).said
    assert "these results are for Homework 2 (2)" in publish(upload=gradebook).said
    assert "this homework is for '2'" in publish(canvas_assignment="2").said
    assert "Merge the shards" in publish(shard=Shard(1, 2, {})).said
    assert scores(canvas) == [None] * 3


def test_one_homework_does_not_replace_anothers_marks(publish, canvas):
    publish(homework="one")
    assert "3 unchanged" in publish(homework="one").said
    assert "has the feedback for one" in publish([student("101", 5)], homework="two").said
    assert scores(canvas) == [10, 8, 0]
    assert publish([student("101", 5)], homework="two", canvas_assignment="1").status == 0


def test_the_token_never_travels_unencrypted():
    assert ADDRESS.fullmatch("https://canvas.example.edu/courses/1/assignments/2?module_item_id=3")
    for site in ("http://canvas.example.edu", "http://localhost.example.edu", "https://a@b"):
        assert not ADDRESS.fullmatch(f"{site}/courses/1")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"grading_type": "pass_fail"}, "stores no score"),
        ({"grading_type": "not_graded"}, "stores no score"),
        ({"moderated_grading": True}, "moderated grading"),
    ],
)
def test_an_assignment_that_takes_no_marks_is_refused_in_the_dry_run(
    publish, canvas, setting, words
):
    canvas.assignments[1] |= setting
    status, said = publish(options=())
    assert status == 2 and words in said


def test_moderated_marks_go_once_the_grades_are_released(publish, canvas):
    canvas.assignments[1] |= {"moderated_grading": True, "grades_published": True}
    assert publish().status == 0 and scores(canvas) == [10, 8, 0]


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        (b'{"user_id": 101}', "sent the mark 10, but holds no mark"),
        (b'{"user_id": 101, "entered_score": 1}', "but holds 1."),
        (b'{"user_id": 101, "entered_score": 10}', "did not store the comment"),
    ],
)
def test_each_reply_is_checked_against_what_was_sent(publish, canvas, stored, words):
    canvas.fail("PUT", "/101", 200, stored)
    status, said = publish()
    assert status == 1 and words in said and "1 failed" in said


def test_a_deactivated_member_does_not_block_their_group(publish, canvas):
    canvas.assignments[1]["group_category_id"] = 1
    canvas.groups[70], canvas.inactive = ("Team 7", [101, 102]), {102}
    assert publish([CLASS[0]]).status == 0 and canvas.score(1, 101) == 10


def test_a_partner_who_is_held_back_holds_the_group_back(publish, canvas):
    canvas.assignments[1]["group_category_id"] = 1
    canvas.groups[70] = "Team 7", [101, 102]
    canvas.set_status(1, 102, "none")
    late = [student(id_, score=45, late_penalty=5) for id_ in ("101", "102")]
    assert "2 held back" in publish(late).said and not canvas.writes


def test_a_stored_result_with_no_attempt_number_is_checked_by_its_time(publish, canvas):
    page = f"{canvas.site}/courses/12/assignments/1/submissions/101"
    graded = [student("101", origin=page, submitted=DUE)]
    canvas.submit(1, 101, {"a.py": ""}, DUE.isoformat())
    assert "1 to send" in publish(graded, options=()).said
    canvas.submit(1, 101, {"a.py": ""}, (DUE + timedelta(1)).isoformat())
    assert "later than the one collected" in publish(graded).said and not canvas.writes
