import base64
import json
import random
import threading
import time
from argparse import Namespace
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from autograder.commands import collect
from autograder.read import repository
from autograder.read.sources import find_submissions
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course
from tests.helpers import commit, git, write
from tests.read.downloads import zipped
from tests.read.snippets import OTHER, RIGHT

TOKEN = "sample-token-4242"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Collects on a day of March 2027. Gives each student's pac.py, or why they are refused."""
    monkeypatch.chdir(tmp_path)

    def run(rows="a,a,", day=2, due="2027-03-01", refresh=None):
        class Clock(datetime):
            @staticmethod
            def now(zone):
                return datetime(2027, 3, day, 12, tzinfo=UTC)

        monkeypatch.setattr(collect, "datetime", Clock)
        write(tmp_path, {"r.csv": f"id,repo,due\n{rows}\n", "c.toml": due and f"due = {due}"})
        paths = {"roster": tmp_path / "r.csv", "course": tmp_path / "c.toml"}
        assert collect.run(Namespace(**paths, out=tmp_path / "out", refresh=refresh)) == 0
        results = {}
        for each in find_submissions(tmp_path / "out", Course()).submissions:
            assert each.submitted is None
            try:
                results[each.id] = each.open().files["pac.py"]
            except Refused as error:
                results[each.id] = str(error)
        return results

    return run


def push(tmp_path, code, id_="a"):
    return commit(tmp_path / id_, {"pac.py": code})


def test_the_commit_and_the_time_are_recorded(run, tmp_path):
    head = push(tmp_path, RIGHT)
    assert run("a,a,\nb,,") == {"a": RIGHT}
    record = json.loads((tmp_path / "out/collected.json").read_bytes())
    assert record == {"a": {"commit": head, "time": "2027-03-02T12:00:00Z"}}
    assert find_submissions(tmp_path / "out", Course()).submissions[0].commit == head


@pytest.mark.parametrize("due", ["", "2027-03-01"])
def test_a_second_run_keeps_the_first_unless_told(run, tmp_path, due):
    for code in (RIGHT, OTHER):
        push(tmp_path, code, "a")
        push(tmp_path, code, "b")
        assert run("a,a,\nb,b,", due=due) == {"a": RIGHT, "b": RIGHT}
    assert run("a,a,\nb,b,", due=due, refresh=["b"]) == {"a": RIGHT, "b": OTHER}
    assert run("a,a,\nb,b,", due=due, refresh=[]) == {"a": OTHER, "b": OTHER}


@pytest.mark.parametrize("deadline", [{"rows": "a,a,2027-03-05"}, {"due": "2027-03-05"}])
def test_the_first_run_after_a_later_deadline_is_final(run, tmp_path, deadline):
    push(tmp_path, OTHER)
    run()
    push(tmp_path, RIGHT)
    assert run(day=6, **deadline) == {"a": RIGHT}
    push(tmp_path, OTHER)
    assert run(day=7, **deadline) == {"a": RIGHT}


def test_hiding_a_repository_at_the_deadline_gains_no_time(run, tmp_path):
    assert "cannot be reached" in run()["a"]
    push(tmp_path, RIGHT)
    assert "--refresh" in run(day=3)["a"]
    assert run(day=3, refresh=["a"]) == {"a": RIGHT}
    [submission] = find_submissions(tmp_path / "out", Course()).submissions
    assert "2027-03-02 12:00 UTC had failed" in submission.open().notes[0]


@pytest.mark.parametrize("due", ["", "2027-03-09"])
def test_a_failure_is_retried_while_no_deadline_has_passed(run, tmp_path, due):
    run(due=due)
    push(tmp_path, RIGHT)
    assert run(due=due) == {"a": RIGHT}


def test_a_failed_refresh_keeps_the_commit_but_a_trial_run_does_not_count(run, tmp_path):
    push(tmp_path, RIGHT)
    run()
    assert run("a,gone,", refresh=[]) == {"a": RIGHT}
    assert "cannot be reached" in run("a,gone,", day=6, due="2027-03-05")["a"]


def test_each_problem_is_one_students_alone(run, tmp_path, monkeypatch):
    monkeypatch.setattr(repository, "MAX_CLONE", 100_000)
    push(tmp_path, RIGHT)
    git(tmp_path, "init", "empty")
    commit(tmp_path / "big", {"a.bin": random.Random(0).randbytes(200_000)})
    commit(tmp_path / "bare", {"answers.pdf": b""})
    problems = {
        "gone": "cannot be reached",
        "empty": "is empty",
        "big": "larger than the limit",
        "bare": "only answers.pdf",
        "--upload-pack=touch ran": "not a git URL",
        "ext::touch ran": "not allowed",
        "$(touch ran)": "cannot be reached",
    }
    results = run("a,a,\n" + "\n".join(f"s{n},{url}," for n, url in enumerate(problems)))
    assert results.pop("a") == RIGHT
    assert all(
        words in said for words, said in zip(problems.values(), results.values(), strict=True)
    )
    assert not (tmp_path / "ran").exists()


def test_trees_that_repeat_one_another_are_refused(run, tmp_path):
    push(tmp_path, RIGHT)
    tree = git(tmp_path / "a", "rev-parse", "HEAD^{tree}")
    for _ in range(12):
        listing = "".join(f"040000 tree {tree}\t{n}\n" for n in range(10))
        tree = git(tmp_path / "a", "mktree", input=listing.encode())
    git(tmp_path / "a", "update-ref", "HEAD", git(tmp_path / "a", "commit-tree", tree, "-m", "x"))
    assert "larger than the limit" in run()["a"]


def test_attributes_links_and_submodules_do_nothing(run, tmp_path):
    code = RIGHT + b"# $Id$ $Format:%H$\n"
    files = {".gitattributes": "* ident export-subst export-ignore", "hw.zip": zipped({})}
    head, a = commit(tmp_path / "a", files | {"pac.py": code}), tmp_path / "a"
    link = git(a, "hash-object", "-w", "--stdin", input=b"../r.csv")
    for entry in (f"120000,{link},boosting.py", f"160000,{head},library"):
        git(a, "update-index", "--add", "--cacheinfo", entry)
    git(a, "commit", "--message", "Links")
    assert run() == {"a": code}
    work = find_submissions(tmp_path / "out", Course()).submissions[0].open()
    assert list(work.files) == ["pac.py"] and "boosting.py is a link" in work.notes[1]


def test_input_that_cannot_be_used(run, tmp_path):
    with pytest.raises(UsageError, match="nobody has a git URL"):
        run("a,,")
    with pytest.raises(UsageError, match="no repository for 'z'"):
        run(refresh=["z"])
    write(tmp_path, {"out/thesis.tex": ""})
    with pytest.raises(UsageError, match="something other"):
        run()


@pytest.fixture
def serve(monkeypatch):
    """Starts a local server that asks for a login, or redirects. Gives its URL and the logins."""
    monkeypatch.setenv("no_proxy", "*")
    servers = []

    def start(redirect=None, delay=0):
        logins = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                time.sleep(delay)
                if login := self.headers["Authorization"]:
                    logins.append(base64.b64decode(login.split()[1]).decode())
                self.send_response(302 if redirect else 404 if login else 401)
                self.send_header("Location", f"{redirect}{self.path}")
                self.send_header("WWW-Authenticate", 'Basic realm="git"')
                self.end_headers()

        servers.append(server := HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return f"http://127.0.0.1:{server.server_port}", logins

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("redirects", [False, True])
def test_the_token_goes_to_one_host_only(run, serve, tmp_path, monkeypatch, capsys, redirects):
    other, other_logins = serve()
    github, logins = serve(redirect=other if redirects else None)
    monkeypatch.setenv("COLLECT_TOKEN", TOKEN)
    monkeypatch.setenv("GITHUB_SERVER_URL", github)
    with_login = other.replace("//", f"//{TOKEN}@")
    results = run(f"a,{github}/a,\nb,{other}/b,\nc,{with_login}/c,")
    assert logins == ([] if redirects else [f"x-access-token:{TOKEN}"])
    assert other_logins == [] and "holds a login" in results["c"]
    saved = (tmp_path / "out/collected.json").read_text(encoding="utf-8")
    assert TOKEN not in saved + capsys.readouterr().out


def test_a_server_that_stalls_is_given_up_on(run, serve, monkeypatch):
    monkeypatch.setattr(repository, "MAX_SECONDS", 0.1)
    assert "did not arrive" in run(f"a,{serve(delay=1)[0]}/a,")["a"]
