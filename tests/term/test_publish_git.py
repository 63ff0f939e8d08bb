import socket

import pytest

from autograder.model.results import StudentResult
from autograder.platforms.git import publish as to_git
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


@pytest.fixture
def hosted(publish, tmp_path, monkeypatch):
    """Publishes with a's repository at this host. Gives what was said, and whether a got it."""

    def run(host, *options):
        # The staff have a login, and git reaches the repositories that the host stands for.
        files = {"netrc": "default login staff password s3cret"}
        write(tmp_path, files | {"config": f'[url "{tmp_path.as_posix()}"]\ninsteadOf = {host}\n'})
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
        _, said = publish(roster=f"id,repo\na,{host}/a\nb,b\n", options=("--yes", *options))
        assert "feedback" in branches(tmp_path / "b")
        return said, "feedback" in branches(tmp_path / "a")

    return run


@pytest.mark.parametrize("kind", ["application/x-git-upload-pack-advertisement", "text/plain"])
def test_a_public_repository_gets_nothing(hosted, serve, kind):
    host, logins = serve(status=200, kind=kind)
    said, sent = hosted(host, "--assume-private")
    assert "a (failed): The repository is public" in said and not sent and not logins


@pytest.mark.parametrize(
    ("status", "kind"), [(401, "text/html"), (404, "text/html"), (403, "text/plain")]
)
def test_a_host_that_turns_strangers_away_has_a_private_repository(hosted, serve, status, kind):
    host, logins = serve(status=status, kind=kind)
    assert hosted(host)[1] and not logins


@pytest.mark.parametrize("fault", [200, 403, 503, 429, 407, "timeout", "tls", "proxy", "closed"])
def test_silence_is_not_taken_for_private(hosted, serve, monkeypatch, fault):
    host, _ = serve(status=fault if isinstance(fault, int) else 401, delay=5 * (fault == "timeout"))
    monkeypatch.setattr(to_git, "TIMEOUT_SECONDS", 0.2 if fault == "timeout" else 5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
        if fault == "proxy":
            monkeypatch.setenv("no_proxy", "none.invalid")
            monkeypatch.setenv("http_proxy", closed)
        if fault in ("tls", "closed"):  # as for a repository that is reached by SSH
            website = closed if fault == "closed" else host.replace("http", "https")
            monkeypatch.setattr(to_git, "web_address", lambda url: website * (host in url))
        said, sent = hosted(host)
        assert "a (held back)" in said and "--assume-private" in said and not sent
        assert hosted(host, "--assume-private")[1]


@pytest.mark.parametrize(
    ("api", "outcome"),
    [
        ({"private": True, "visibility": "internal"}, "a (failed): The repository is internal"),
        ({"private": True, "visibility": "private"}, "2 sent"),
        (404, "2 sent"),  # the token cannot tell, and strangers are turned away
        (502, "a (held back)"),
    ],
)
def test_a_token_tells_an_internal_repository_on_github(hosted, serve, monkeypatch, api, outcome):
    host, logins = serve(api=api)
    monkeypatch.delenv("GITHUB_API_URL", raising=False)
    monkeypatch.setenv("GITHUB_SERVER_URL", host)
    monkeypatch.setenv("PUBLISH_TOKEN", "sample-token")
    said, sent = hosted(host)
    assert outcome in said and sent == (outcome == "2 sent") and logins == ["Bearer sample-token"]


def test_the_token_is_not_shown_to_another_host(serve, monkeypatch):
    other, logins = serve(api=200)
    monkeypatch.setenv("GITHUB_SERVER_URL", serve()[0])
    assert to_git.visibility(f"{other}/a", "sample-token") == "private" and not logins


def test_the_check_does_not_log_in_after_a_redirect(serve, tmp_path, monkeypatch):
    """A host redirects to a repository's new name, or to its name with `.git`."""
    moved_to, logins = serve()
    write(tmp_path, {"netrc": "default login staff password s3cret"})
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert to_git.visibility(f"{serve(redirect=moved_to)[0]}/a", "") == "private"
    assert not logins


def test_a_repository_is_checked_on_the_web_however_it_is_reached():
    urls = ["https://h.invalid/o/r", "git@h.invalid:o/r", "ssh://git@h.invalid:22/o/r"]
    assert {*map(to_git.web_address, urls)} == {urls[0]}
    assert not any(map(to_git.web_address, ["a", "../a:b", "file:///a", "C:\\a", "/a/b"]))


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


@pytest.mark.parametrize(
    "arguments",
    [
        "publish loop --roster r.csv",
        "publish results --roster loop",
        "collect --roster loop --out out",
        "collect --roster r.csv --out loop",
        "collect --roster r.csv --out loop/out",
        "collect --roster r.csv --out out --after loop",
        "collect --roster r.csv --out out --course loop",
    ],
)
def test_a_symlink_loop_is_input_that_cannot_be_used(publish, command, tmp_path, arguments):
    publish(options=())
    (tmp_path / "loop").symlink_to("loop")
    status, said = command(*arguments.split())
    assert status == 2 and "loop" in said
