import pytest

from autograder.model.errors import Refused
from autograder.model.results import StudentResult
from autograder.platforms.git import visibility
from autograder.platforms.git.commands import origin_of
from tests.helpers import commit, git, write
from tests.term.graded import save, student

CLASS = [student("a", 50), student("b", 40)]


@pytest.fixture
def publish(command, tmp_path):
    for id_ in "ab":
        commit(tmp_path / id_, {"shapes.py": id_})

    def run(students=CLASS, roster="id,repo\na,a\nb,b\n", options=("--yes",), **more):
        write(tmp_path, {"r.csv": roster})
        out = save(tmp_path / f"results{more.get('homework', '')}", *students, **more)
        return command("publish", out, "--roster", "r.csv", *options)

    return run


def branches(folder):
    lines = git(folder, "for-each-ref", "--format=%(refname:short) %(objectname)").splitlines()
    return dict(map(str.split, lines))


def test_each_gets_their_own_page_and_nothing_else_moves(publish, tmp_path):
    before = branches(tmp_path / "a")
    assert "a (to send): README.md on feedback" in publish(options=()).said
    assert branches(tmp_path / "a") == before
    assert publish().status == 0
    for id_, other, score in (("a", "b", 50), ("b", "a", 40)):
        page = git(tmp_path / id_, "show", "feedback:README.md")
        assert f"Only {id_} may" in page and f"Only {other} may" not in page
        assert f"Score: {score} / 50" in page
    after = branches(tmp_path / "a")
    assert after.pop("feedback") and after == before
    assert git(tmp_path / "a", "ls-tree", "--name-only", "feedback") == "README.md"


def test_a_rerun_sends_what_changed_and_homeworks_sit_side_by_side(publish, tmp_path):
    publish(homework="one")
    assert "2 unchanged" in publish(homework="one").said
    publish([CLASS[0], student("b", 45)], homework="one")
    publish(homework="two")
    assert [git(tmp_path / id_, "rev-list", "--count", "feedback") for id_ in "ab"] == ["2", "3"]
    assert git(tmp_path / "b", "ls-tree", "--name-only", "feedback").split() == ["one.md", "two.md"]
    assert "45 / 50" in git(tmp_path / "b", "show", "feedback:one.md")


@pytest.mark.parametrize("own", ["feedback", "feedback/notes"])
def test_a_branch_of_the_students_own_is_left_alone(publish, tmp_path, own):
    for name in (own, "autograder-feedback"):
        git(tmp_path / "b", "branch", name)
    git(tmp_path / "a", "branch", own)
    before = [branches(tmp_path / id_) for id_ in "ab"]
    status, said = publish()
    assert status == 1 and "b (failed): The student has work of their own" in said
    assert "Only a may" in git(tmp_path / "a", "show", "autograder-feedback:README.md")
    assert branches(tmp_path / "a")[own] == before[0][own] and branches(tmp_path / "b") == before[1]


def test_one_failure_stops_nobody_and_a_rerun_finishes(publish, tmp_path):
    hook = write(tmp_path / "a/.git/hooks", {"pre-receive": "#!/bin/sh\nexit 1\n"}) / "pre-receive"
    hook.chmod(0o755)
    git(tmp_path, "init", "--bare", "empty")
    students = [*CLASS, student("c"), student("d")]
    status, said = publish(students, "id,repo\na,a\nb,b\nc,gone\nd,empty\n")
    assert status == 1 and "3 failed, 1 sent" in said
    assert all(words in said for words in ("did not accept", "cannot be reached", "is empty"))
    hook.unlink()
    assert "1 sent, 1 unchanged" in publish().said


def test_a_repository_that_another_student_can_read_gets_nothing(publish, tmp_path):
    assert "2 failed" in publish(roster="id,repo\na,a\nb,./a/.git\n").said
    assert "1 failed" in publish(CLASS[:1], "id,repo\na,a\nz,a\n").said
    collected = [student(id_, origin=origin_of(id_)) for id_ in "ab"]
    assert "2 failed" in publish(collected, "id,repo\na,b\nb,a\n").said
    assert not any("feedback" in branches(tmp_path / id_) for id_ in "ab")


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ({"status": 200, "kind": "application/x-git-upload-pack-advertisement"}, "is public"),
        ({"status": 503}, "check that it is private"),
        ({"status": 429}, "check that it is private"),
        ({"delay": 5}, "check that it is private"),
        ({"status": 401}, "2 sent"),
        ({"status": 200}, "2 sent"),  # a page that asks for a login
    ],
)
def test_a_public_repository_gets_nothing(publish, serve, tmp_path, monkeypatch, reply, outcome):
    host, logins = serve(**reply)
    if "delay" in reply:
        monkeypatch.setattr(visibility, "TIMEOUT_SECONDS", 0.05)
    # The staff have a login, and git reaches the repositories that the host stands for.
    files = {"netrc": "default login staff password s3cret"}
    write(tmp_path, files | {"config": f'[url "{tmp_path.as_posix()}"]\ninsteadOf = {host}\n'})
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    status, said = publish(roster=f"id,repo\na,{host}/a\nb,b\n")
    sent = "feedback" in branches(tmp_path / "a")
    assert outcome in said and sent == (outcome == "2 sent") == (status == 0)
    assert "feedback" in branches(tmp_path / "b") and not logins


def test_the_check_does_not_log_in_after_a_redirect(serve, tmp_path, monkeypatch):
    """A host redirects to a repository's new name, or to its name with `.git`."""
    moved_to, logins = serve()
    write(tmp_path, {"netrc": "default login staff password s3cret"})
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert not visibility.is_public(f"{serve(redirect=moved_to)[0]}/a")
    assert not logins


def test_a_slow_website_is_not_taken_for_a_host_that_has_only_ssh(serve, monkeypatch):
    host, _ = serve(delay=5)
    monkeypatch.setattr(visibility, "TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(visibility, "web_address", lambda url: f"{host}/a")
    with pytest.raises(Refused, match="check that it is private"):
        visibility.is_public("git@h.invalid:a")


def test_a_repository_is_checked_on_the_web_however_it_is_reached():
    urls = ["https://h.invalid/o/r", "git@h.invalid:o/r", "ssh://git@h.invalid:22/o/r"]
    assert {*map(visibility.web_address, urls)} == {urls[0]}
    assert not any(map(visibility.web_address, ["a", "../a:b", "file:///a", "C:\\a", "/a/b"]))


def test_the_spellings_of_one_repository():
    urls = ["https://GitHub.com/o/r", "git@github.com:o/r.git", "ssh://git@github.com/o/r/"]
    assert len({*map(origin_of, urls)}) == 1 != len({*map(origin_of, [*urls, urls[0] + "2"])})


@pytest.mark.parametrize("roster", ["id,repo\na,a\nb,a\n", "id,repo\na,a\nb,\n"])
def test_a_pair_shares_a_page_that_has_nothing_of_one_alone(publish, tmp_path, roster):
    pair = [student(id_, 40, "Check the radius.", group="g") for id_ in "ab"]
    assert "2 sent" in publish(pair, roster).said
    assert "Score: 40 / 50" in git(tmp_path / "a", "show", "feedback:README.md")
    pair[0].override, pair[0].score, pair[0].comment = 17, 17, "About your illness"
    pair[0].questions["area"].comment = "You copied this"
    publish(pair, roster)
    page = git(tmp_path / "a", "show", "feedback:README.md")
    assert "Check the radius." in page and "different final scores" in page
    assert not any(words in page for words in ("17", "illness", "copied"))


def test_the_staffs_words_stay_with_the_staff(publish, tmp_path):
    failed = StudentResult("b", "error", reason="assert area(2) == 12.566")
    assert "b (held back)" in publish([student("a", flags=["Same as b's."]), failed]).said
    assert "Same as" not in git(tmp_path / "a", "show", "feedback:README.md")
    assert "feedback" not in branches(tmp_path / "b")


@pytest.mark.parametrize(
    "roster",
    [
        "Student,ID,SIS Login ID,Section,A (1),B (2),repo\nPoints Possible,,,,5,5,\nx,7,q,s,,,a\n",
        "Identifier;Grade;repo\nParticipant 7;;a\n",
        "Username,Student ID,Repo\n7,900,a\n",
        "id,repo,repo one\n7,b,a\n",
    ],
)
def test_any_kind_of_roster_gives_the_repositories(publish, tmp_path, roster):
    assert "1 sent" in publish([student("7")], roster, homework="one").said
    assert "feedback" in branches(tmp_path / "a")


def test_input_that_cannot_be_used(publish, command):
    assert publish(roster="id\na\n").status == publish(roster="id,repo\na,a\na,b\n").status == 2
    assert command("publish", "results").status == 2
    assert command("publish", "nowhere", "--roster", "r.csv").status == 2
