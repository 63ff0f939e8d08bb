import io
import json
import random
import tarfile
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest

from autograder.cli import collect, parse
from autograder.course.settings import read_course
from autograder.model.errors import Refused, UsageError
from autograder.platforms import collection
from autograder.platforms.git import commands as remote_git
from autograder.platforms.sources import find_submissions
from tests.helpers import commit, git, write
from tests.small_assignment import COURSE, SOURCE, modules

TOKEN = "sample-token-4242"
RIGHT, OTHER = (each["shapes.py"].encode() for each in (modules(), modules(area="return 0")))
TERM = "[homework.one]\nparts = ['shapes']\n[homework.two]\nparts = ['word_games']"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Collects on a day of March 2027. Gives each student's shapes.py, or why they are refused."""
    monkeypatch.chdir(tmp_path)

    def run(rows="a,a,", day=2, due="2027-03-01", refresh=None, settings="", homework=""):
        monkeypatch.setattr(collection, "now", lambda: noon(day))
        course = f"{SOURCE}{due and f'due = {due}'}\n{settings}"
        write(tmp_path, {"r.csv": f"id,repo,due,slip_days,group\n{rows}\n", "c.toml": course})
        command = "collect --roster r.csv --course c.toml --out out --homework"
        options = parse([*command.split(), homework])
        options.refresh = refresh
        assert collect.run(options) == 0
        results = {}
        for each in find_submissions(tmp_path / "out", COURSE).submissions:
            try:
                results[each.id] = each.open().files["shapes.py"]
            except Refused as error:
                results[each.id] = str(error)
        return results

    return run


def noon(day):
    return datetime(2027, 3, day, 12, tzinfo=UTC)


def push(tmp_path, code, id_="a", day=1, **more):
    return commit(tmp_path / id_, {"shapes.py": code} | more, date=noon(day))


def collected(tmp_path):
    return find_submissions(tmp_path / "out", COURSE).submissions[0]


def test_the_commit_and_the_time_are_recorded(run, tmp_path):
    head = push(tmp_path, RIGHT)
    assert run("a,a,\nb,,") == {"a": RIGHT}
    record = json.loads((tmp_path / "out/collected.json").read_bytes())
    assert (record["a"]["commit"], record["a"]["time"]) == (head, "2027-03-02T12:00:00Z")
    assert (collected(tmp_path).commit, collected(tmp_path).submitted) == (head, noon(1))


@pytest.mark.parametrize(("dated", "expected"), [(21, 21), (30, 22)])
def test_the_commits_date_is_the_time_unless_it_is_in_the_future(run, tmp_path, dated, expected):
    on_time = push(tmp_path, OTHER)
    push(tmp_path, RIGHT, day=dated)
    assert run(day=22) == {"a": RIGHT} and collected(tmp_path).submitted == noon(expected)
    assert f"on time was {on_time[:12]}" in collected(tmp_path).flags[0].text


@pytest.mark.parametrize("finished", [1, 3])
def test_later_commits_that_leave_the_work_alone_do_not_make_it_later(run, tmp_path, finished):
    push(tmp_path, OTHER)
    head = push(tmp_path, RIGHT, day=finished)
    for day in (4, 5, 6):
        push(tmp_path, RIGHT, day=day, **{"word_games.py": f"x = {day}", "README.md": f"{day}"})
    run(day=7, settings=TERM, homework="one")
    assert (collected(tmp_path).commit, collected(tmp_path).submitted) == (head, noon(finished))


def test_a_partners_pull_after_the_deadline_makes_nothing_late(run, tmp_path):
    push(tmp_path, OTHER)
    git(tmp_path, "clone", "a", "partner")
    on_time = push(tmp_path, RIGHT)
    commit(tmp_path / "partner", {"README.md": "Our names"}, date=noon(3))
    git(tmp_path / "partner", "pull", "--no-rebase", "--no-edit", date=noon(4))
    git(tmp_path / "a", "pull", "--ff-only", "../partner", "HEAD")
    assert run(day=5) == {"a": RIGHT}
    assert (collected(tmp_path).commit, collected(tmp_path).submitted) == (on_time, noon(1))


def test_nor_does_a_squash_merge_or_a_change_of_line_ends(run, tmp_path):
    push(tmp_path, OTHER)
    git(tmp_path / "a", "checkout", "-b", "feature")
    push(tmp_path, RIGHT)
    git(tmp_path / "a", "checkout", "-")
    push(tmp_path, RIGHT.replace(b"\n", b"\r\n"), day=3)
    assert run(day=5) == {"a": RIGHT} and collected(tmp_path).submitted == noon(1)


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_two_halves_that_are_dated_on_time_and_joined_late_are_flagged(run, tmp_path, how):
    push(tmp_path, OTHER)
    git(tmp_path / "a", "branch", "partner")
    push(tmp_path, RIGHT)
    git(tmp_path / "a", "checkout", "partner")
    commit(tmp_path / "a", {"word_games.py": modules()["word_games.py"]}, date=noon(1))
    git(tmp_path / "a", how, "-", date=noon(3))
    run(day=4, settings="late_days_limit = 5")
    assert collected(tmp_path).submitted == noon(3)
    assert [flag.kind for flag in collected(tmp_path).flags] == ["late-rewrite"]


def test_a_failed_run_does_not_forget_that_the_work_was_on_time(run, tmp_path):
    push(tmp_path, RIGHT)
    run(day=1, settings="late_days_limit = 5")
    assert "cannot be reached" in run("a,gone,", day=2, settings="late_days_limit = 5")["a"]
    commit(tmp_path / "a", {}, "--amend", date=noon(3))
    run(day=4, settings="late_days_limit = 5")
    assert collected(tmp_path).submitted == noon(1) and not collected(tmp_path).flags


def test_work_that_was_changed_and_put_back_dates_from_when_it_first_stood(run, tmp_path):
    for day, code in ((1, RIGHT), (3, OTHER), (4, RIGHT)):
        push(tmp_path, code, day=day)
    assert run(day=5) == {"a": RIGHT} and collected(tmp_path).submitted == noon(1)


@pytest.mark.parametrize("first_run", [1, 2])
def test_work_that_was_collected_on_time_stays_on_time(run, tmp_path, first_run):
    push(tmp_path, RIGHT)
    run(day=first_run, settings="late_days_limit = 5")
    commit(tmp_path / "a", {"README.md": "Rewritten history"}, "--amend", date=noon(4))
    run(day=5, settings="late_days_limit = 5")
    assert collected(tmp_path).submitted == noon(1) and not collected(tmp_path).flags


def test_late_work_that_is_given_an_earlier_date_is_flagged(run, tmp_path):
    push(tmp_path, RIGHT, day=3)
    run(day=4, settings="late_days_limit = 5")
    commit(tmp_path / "a", {"README.md": "Rewritten history"}, "--amend", date=noon(1))
    run(day=5, settings="late_days_limit = 5")
    assert [flag.kind for flag in collected(tmp_path).flags] == ["backdated-commit"]


def test_flags_that_were_stored_as_text_still_open(run, tmp_path):
    head = push(tmp_path, RIGHT)
    run()
    old = {"a": {"commit": head, "time": "2027-03-02T12:00:00Z", "flags": ["The commit is late."]}}
    write(tmp_path, {"out/collected.json": json.dumps(old)})
    assert [flag.text for flag in collected(tmp_path).flags] == ["The commit is late."]


def test_a_collection_from_before_dates_and_homeworks_still_opens(run, tmp_path):
    head = push(tmp_path, RIGHT)
    run()
    old = json.dumps({"a": {"commit": head, "time": "2027-03-02T12:00:00Z"}})
    write(tmp_path, {"out/collected.json": old})
    assert collected(tmp_path).submitted is None
    assert "collected at 2027-03-02 12:00" in collected(tmp_path).open().notes[0]
    push(tmp_path, OTHER)
    with pytest.raises(UsageError, match="an earlier homework"):
        run(due="2027-03-08", day=9, settings=TERM, homework="two")
    assert run(day=9, settings=TERM, homework="one") == {"a": RIGHT}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"settings": TERM, "homework": "one"}, {"settings": TERM, "homework": "two"}),
        ({"settings": "parts = ['shapes']"}, {"settings": "parts = ['word_games']"}),
        ({"settings": "parts = ['shapes']"}, {"settings": TERM, "homework": "two"}),
    ],
)
def test_a_collection_belongs_to_one_homework(run, tmp_path, first, second):
    push(tmp_path, OTHER)
    run(**first)
    push(tmp_path, RIGHT, day=7)
    with pytest.raises(UsageError, match="choose another --out"):
        run(day=9, due="2027-03-08", **second)
    with pytest.raises(UsageError, match="this was collected for"):
        find_submissions(tmp_path / "out", read_course(tmp_path / "c.toml", second.get("homework")))
    assert run(day=9, settings=TERM, homework="one") == {"a": OTHER}


@pytest.mark.parametrize(
    "allowance",
    [
        {"rows": "a,a,,2"},
        {"settings": "late_days_limit = 2"},
        {"settings": "grace_minutes = 2880"},
        {"rows": "a,a,,,g\nb,,2027-03-03,,g"},
    ],
)
def test_work_is_collected_for_as_long_as_it_may_come(run, tmp_path, allowance):
    push(tmp_path, OTHER)
    run(**allowance)
    push(tmp_path, RIGHT, day=3)
    assert run(day=4, **allowance) == {"a": RIGHT} and not collected(tmp_path).flags
    push(tmp_path, OTHER, day=3)
    assert run(day=5, **allowance) == {"a": RIGHT}


def test_a_commit_past_the_limit_does_not_replace_one_within_it(run, tmp_path):
    push(tmp_path, OTHER)
    run(settings="late_days_limit = 2")
    push(tmp_path, RIGHT, day=8)
    assert run(day=9, settings="late_days_limit = 2") == {"a": OTHER}
    assert "came too late" in collected(tmp_path).open().doubts[0].text


def test_a_commit_that_is_dated_before_it_existed_is_flagged(run, tmp_path):
    push(tmp_path, OTHER)
    run()
    push(tmp_path, RIGHT, day=1)
    run(day=5, refresh=[])
    assert "later than its date says" in collected(tmp_path).flags[0].text


def test_only_branches_with_work_of_their_own_are_named(run, tmp_path):
    push(tmp_path, OTHER, **{"word_games.py": modules()["word_games.py"]})
    a = tmp_path / "a"
    git(a, "branch", "merged")
    git(a, "switch", "--create", "my-answers")
    push(tmp_path, RIGHT)
    git(a, "switch", "--orphan", "feedback")
    commit(a, {"README.md": ""}, "--message", remote_git.FEEDBACK_TRAILER)
    git(a, "switch", "merged")
    git(a, "switch", "--create", "default")
    push(tmp_path, OTHER, **{"notes.md": "Later."})
    assert run() == {"a": OTHER}
    [doubt] = [found.text for found in collected(tmp_path).open().doubts]
    assert doubt.endswith("commits that it lacks: my-answers.")


def test_a_large_file_that_was_since_removed_refuses_nobody(run, tmp_path, monkeypatch):
    monkeypatch.setattr(remote_git, "MAX_CLONE", 100_000)
    push(tmp_path, RIGHT, **{"a.bin": random.Random(0).randbytes(200_000)})
    push(tmp_path, RIGHT, **{"a.bin": ""})
    assert run() == {"a": RIGHT}


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["shapes.txt", "shapes", "work.tar.gz"])
def test_work_under_any_name_is_kept(run, tmp_path, name):
    commit(tmp_path / "a", {name: tarred({"shapes.py": RIGHT}) if "tar" in name else RIGHT})
    assert run() == {"a": RIGHT}


@pytest.mark.parametrize("name", ["word_games.py", "work.ipynb", "work.zip"])
def test_a_git_lfs_pointer_is_named(run, tmp_path, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 900\n"
    push(tmp_path, RIGHT, **{name: pointer})
    assert run() == {"a": RIGHT}
    assert any(
        name in each.text and "LFS" in each.text for each in collected(tmp_path).open().doubts
    )


def test_what_does_not_fit_is_named(run, tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "size_limit", lambda course: 5000)
    push(
        tmp_path, RIGHT, **{"work.7z": bytes(5000), "answers.md": "Because.", "a.png": bytes(5000)}
    )
    assert run() == {"a": RIGHT}
    assert collected(tmp_path).open().doubts[0].text.endswith("MB: a.png, work.7z.")
    with ZipFile(next((tmp_path / "out").glob("*.zip"))) as archive:
        assert archive.read("answers.md") == b"Because."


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
    [submission] = find_submissions(tmp_path / "out", COURSE).submissions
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
    monkeypatch.setattr(remote_git, "MAX_CLONE", 100_000)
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
    files = {".gitattributes": "* ident export-subst export-ignore"}
    head, a = commit(tmp_path / "a", files | {"shapes.py": code}), tmp_path / "a"
    link = git(a, "hash-object", "-w", "--stdin", input=b"../r.csv")
    for entry in (f"120000,{link},word_games.py", f"160000,{head},library"):
        git(a, "update-index", "--add", "--cacheinfo", entry)
    git(a, "commit", "--message", "Links")
    assert run() == {"a": code}
    work = find_submissions(tmp_path / "out", COURSE).submissions[0].open()
    assert list(work.files) == ["shapes.py"] and "word_games.py is a link" in str(work)


def test_input_that_cannot_be_used(run, tmp_path):
    with pytest.raises(UsageError, match="nobody has a git URL"):
        run("a,,")
    with pytest.raises(UsageError, match="no repository for 'z'"):
        run(refresh=["z"])
    write(tmp_path, {"out/thesis.tex": ""})
    with pytest.raises(UsageError, match="something other"):
        run()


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
    monkeypatch.setattr(remote_git, "MAX_SECONDS", 0.1)
    assert "did not arrive" in run(f"a,{serve(delay=1)[0]}/a,")["a"]
