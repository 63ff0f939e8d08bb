import pickle
from datetime import UTC, datetime

import pytest

from autograder.course.settings import read_course
from autograder.model.errors import Refused
from autograder.platforms.rosters import pair_up
from autograder.platforms.sources import find_submissions
from tests.helpers import contents, write
from tests.small_assignment import SOURCE, modules
from tests.term.canvas_server import TOKEN

DUE, EARLY, LATE = "2027-03-01T23:59:00Z", "2027-03-01T10:00:00Z", "2027-03-02T10:00:00Z"
RIGHT, WRONG = modules(), modules(area="return 0")


@pytest.fixture
def collect(command, canvas, tmp_path):
    url = canvas.assign(1, "Homework 1", due=DUE)

    def run(*options, url=url, settings=f"due = {DUE}"):
        write(tmp_path, {"c.toml": SOURCE + settings})
        return command("collect", "--canvas", url, "--out", "out", "--course", "c.toml", *options)

    return run


def collected(tmp_path):
    found = find_submissions(tmp_path / "out", read_course(tmp_path / "c.toml")).submissions
    return {each.id: each for each in pickle.loads(pickle.dumps(found))}


def texts(submission):
    return {name: data.decode() for name, data in submission.open().files.items()}


def test_every_page_of_students_comes_with_its_times(collect, canvas, tmp_path):
    canvas.submit(1, 101, RIGHT, EARLY)
    canvas.submit(1, 103, WRONG, LATE)
    canvas.submissions[1][103]["cached_due_date"] = "2027-03-04T23:59:00Z"
    status, said = collect()
    assert status == 0 and "Collected 2" in said and "1 of 3 students have handed nothing" in said
    ada, cy = collected(tmp_path).values()
    assert (ada.id, ada.name, texts(ada)) == ("101", "Ada Sample", RIGHT)
    assert (cy.id, texts(cy)) == ("103", WRONG)
    assert (cy.submitted, cy.due.day) == (datetime(2027, 3, 2, 10, tzinfo=UTC), 4)
    saved = b"".join(contents(tmp_path / "out").values())
    assert TOKEN.encode() not in saved and b"s3cret" not in saved


def test_canvass_deadline_is_not_used_in_a_course_with_none(collect, canvas, tmp_path):
    canvas.submit(1, 101, RIGHT, LATE)
    collect(settings="")
    [ada] = collected(tmp_path).values()
    assert ada.due is None and ada.marked_late


def test_an_earlier_attempt_gives_only_what_the_last_one_lacks(collect, canvas, tmp_path):
    canvas.submit(1, 101, RIGHT, EARLY)
    canvas.submit(1, 101, {"shapes-1.py": WRONG["shapes.py"]}, LATE)
    collect()
    ada = collected(tmp_path)["101"]
    assert texts(ada) == WRONG and len(ada.open().copies["shapes"]) == 1
    [pairing], _ = pair_up([ada], None, read_course(tmp_path / "c.toml"))
    assert ada.submitted.day == 2 and [flag.kind for flag in pairing.flags] == ["late-attempt"]


@pytest.mark.parametrize(
    ("files", "kind"),
    [({"shot.png": b"PNG"}, "online_url"), ({"report.pdf": b"%PDF"}, None), (RIGHT, None)],
)
def test_a_late_attempt_that_adds_no_work_makes_nothing_late(
    collect, canvas, tmp_path, files, kind
):
    canvas.submit(1, 101, RIGHT, EARLY)
    canvas.submit(1, 101, files, LATE, kind)
    for _ in ("fetched", "kept"):
        collect()
        ada = collected(tmp_path)["101"]
        assert (texts(ada), ada.submitted.day, ada.attempt) == (RIGHT, 1, 2)


def test_a_file_with_no_size_is_fetched(collect, canvas, tmp_path):
    canvas.submit(1, 101, RIGHT, EARLY)
    canvas.submissions[1][101]["attachments"][0]["size"] = None
    assert collect().status == 0 and texts(collected(tmp_path)["101"]) == RIGHT


def test_a_text_entry_hides_no_files(collect, canvas, tmp_path):
    canvas.submit(1, 101, RIGHT, EARLY)
    for user in (101, 102):
        canvas.submit(1, user, {}, LATE)
    assert collect().status == 0
    ada, bo = collected(tmp_path).values()
    assert texts(ada) == RIGHT and ada.submitted.day == 1
    with pytest.raises(Refused, match="a text, a link"):
        bo.open()


def test_odd_file_names_stay_inside_the_zip(collect, canvas, tmp_path):
    odd = {"../../x.txt": "x", "earlier attempt 1": "y", "a/b.txt": "z", "": "w"}
    canvas.submit(1, 101, RIGHT | odd, EARLY)
    assert collect().status == 0
    assert texts(collected(tmp_path)["101"]).items() >= RIGHT.items()
    assert not any(".." in name for name in texts(collected(tmp_path)["101"]))


def test_a_groups_files_are_fetched_once_and_a_rerun_fetches_only_news(collect, canvas, tmp_path):
    canvas.assignments[1]["group_category_id"] = 1
    canvas.groups[70] = "Team 7", [101, 102]
    canvas.submit(1, 102, RIGHT, EARLY)

    def downloads(*options):
        canvas.requests.clear()
        assert collect(*options).status == 0
        return sum("blobs" in path for _, path, _ in canvas.requests)

    assert downloads() == 2
    assert [(s.group, texts(s)) for s in collected(tmp_path).values()] == [("Team 7", RIGHT)] * 2
    assert downloads() == 0
    canvas.submit(1, 103, WRONG, LATE)
    assert downloads() == 2
    assert downloads("--refresh", "103") == 2


@pytest.mark.parametrize(
    ("status", "body"), [(429, b""), (403, b"403 Forbidden (Rate Limit Exceeded)"), (503, b"")]
)
def test_throttling_and_passing_faults_are_waited_out(collect, canvas, tmp_path, status, body):
    canvas.submit(1, 103, RIGHT, EARLY)
    for pattern in ("page=2", "blobs"):
        canvas.fail("GET", pattern, status, body, times=2)
    assert collect().status == 0 and not canvas.faults
    assert texts(collected(tmp_path)["103"]) == RIGHT


@pytest.mark.parametrize(
    ("status", "body"), [(404, b""), (200, b""), (200, b"x" * 9999), (0, b"")], ids=range(4)
)
def test_a_failed_file_stops_nobody_else_and_is_fetched_later(
    collect, canvas, tmp_path, status, body
):
    for user in (101, 102):
        canvas.submit(1, user, RIGHT, EARLY)
    canvas.fail("GET", "blobs", status, body)
    assert collect().status == 1
    ada, bo = collected(tmp_path).values()
    with pytest.raises(Refused, match="Canvas"):
        ada.open()
    assert texts(bo) == RIGHT
    assert collect().status == 0 and texts(collected(tmp_path)["101"]) == RIGHT


@pytest.mark.parametrize("body", [b"", b"null", b"<html>", b"{}x", b'[{"user_id": null}]', b"[1]"])
def test_a_list_that_cannot_be_read_changes_nothing(collect, canvas, tmp_path, body):
    canvas.submit(1, 101, RIGHT, EARLY)
    canvas.fail("GET", "page=2", 200, body)
    status, said = collect()
    assert status == 2 and "empty or cannot be read" in said and not (tmp_path / "out").exists()


def test_the_course_and_its_setting_name_the_assignment(collect, canvas, tmp_path):
    course = canvas.assign(2, "Homework 2").partition("/assignments")[0]
    canvas.submit(2, 101, RIGHT, EARLY)
    assert "'Homework 1 (1)', 'Homework 2 (2)'" in collect(url=course).said
    second = "canvas_assignment = 'homework 2'"
    assert "this homework is for 'homework 2'" in collect(settings=second).said
    assert collect(url=course, settings=second).status == 0
    assert list(collected(tmp_path)) == ["101"]
    assert "/assignments/2; choose another --out" in collect().said


def test_what_stops_the_run(collect, canvas, monkeypatch):
    canvas.fail("GET", "submissions", 200, b"[]")
    assert "lists no student" in collect().said
    canvas.fail("GET", "submissions", 429, times=4)
    assert "429 Too Many Requests" in collect().said
    canvas.fail("GET", "submissions", 400, f"bad token {TOKEN}".encode())
    assert "bad token ***" in collect().said
    assert "Not Found" in collect(url=f"{canvas.site}/courses/12/assignments/8").said
    assert "address of the assignment" in collect(url=canvas.site).said
    for token, words in (
        ("old", "does not accept the token"),
        ("a\nb", "set CANVAS"),
        ("", "set "),
    ):
        monkeypatch.setenv("CANVAS_TOKEN", token)
        status, said = collect()
        assert status == 2 and words in said
