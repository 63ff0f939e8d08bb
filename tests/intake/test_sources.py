import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from autograder.model.errors import Refused, UsageError
from autograder.platforms.sources import find_submissions
from tests.helpers import write
from tests.intake.downloads import PDF, tarred, under, zipped
from tests.intake.snippets import FULLER, OTHER, RIGHT, SHOUT, STUB, notebook, sources
from tests.small_assignment import COURSE

WORK = {"shapes.py": RIGHT}
CLASS = under("alice", WORK) | under("bob", {"shapes.py": OTHER})


def ids(found):
    assert not found.single
    return [submission.id for submission in found.submissions]


@pytest.mark.parametrize(
    "files",
    [
        WORK,
        under("src", WORK) | {"report.pdf": PDF},
        under("Shapes", WORK),
        WORK | {"old/shapes.py": OTHER, "backup/shapes.py": OTHER, "README.md": b""},
        WORK
        | {"shapes_old.py": OTHER, "tree.py": SHOUT, "plot_1_2_a.png": b"", "plot_1_3_a.png": b""},
        WORK | {"collected.json": b"{}"},
        {"part1/shapes.py": RIGHT, "part2/word_games.py": SHOUT},
        {"q1.py": RIGHT, "q2.py": SHOUT},
        {"alice_shapes.py": RIGHT, "alice_word_games.py": SHOUT},
        {"shapes_2027_11_15.py": RIGHT},
        {"mine.py": RIGHT},
        {"mine.py": RIGHT, "mine.ipynb": notebook(OTHER), "Copy of mine.ipynb": notebook(OTHER)},
    ],
)
def test_one_submission(find, files):
    found = find(files, "alice")
    assert found.single
    [submission] = found.submissions
    assert (submission.id, submission.open().files["shapes.py"]) == ("alice", RIGHT)


@pytest.mark.parametrize(
    "files",
    [
        {"hw1/shapes.py": RIGHT, "old/shapes.py": OTHER},
        {"hw1/shapes.py": OTHER, "hw1 (1)/shapes.py": RIGHT},
    ],
)
def test_copies_in_folders_are_one_students_only_when_something_says_so(find, read, files):
    assert len(ids(find(files, "class"))) == 2
    assert sorted(sources(read(files))) == sorted(files)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (CLASS, "alice bob"),
        (under("week 3", CLASS) | {"roster.csv": b"", "__MACOSX/x": b""}, "alice bob"),
        ({"download.zip": zipped(under("all", CLASS))}, "alice bob"),
        (CLASS | {"README.md": b"", "grades.xlsx": b"", "notes.txt": b""}, "alice bob"),
        (CLASS | {"carol.pdf": PDF, "dan/a.pdf": PDF, "alice.pdf": PDF}, "alice bob carol dan"),
        (under("alice", WORK), "alice"),
        (under("alice", WORK) | {"alice.zip": zipped(WORK), "bob.pdf": PDF}, "alice bob"),
        (under("alice/mystuff", WORK), "alice"),
        (under("alice", WORK) | under("bak", WORK), "alice bak"),
        (under("hw1_01", WORK) | under("hw1_02", WORK), "hw1_01 hw1_02"),
        (under("test1", WORK) | under("test2", WORK), "test1 test2"),
        (under("00123", WORK) | under("123", WORK) | under("j.doe", WORK), "00123 123 j.doe"),
        ({"alice.py": RIGHT, "bob.ipynb": notebook(OTHER)}, "alice bob"),
        ({"alice.py": RIGHT, "bob.ipynb": b"{"}, "alice bob"),
        ({"alice.txt": RIGHT, "bob.json": notebook(OTHER), "config.json": b"{}"}, "alice bob"),
        ({"alice.py": RIGHT, "bob.ipynb.json": notebook(OTHER)}, "alice bob"),
        ({"all.tar.gz": tarred(CLASS)}, "alice bob"),
        (under("all", CLASS) | {"all.zip": zipped(CLASS)}, "alice bob"),
        ({"alice_shapes.py": RIGHT, "bob_shapes.py": OTHER}, "alice_shapes bob_shapes"),
        ({"alice.zip": zipped(WORK), "bob.zip": b"", "carol.tar.gz": b""}, "alice bob carol"),
        ({"jose\u0301/shapes.py": RIGHT, "bob/shapes.py": RIGHT}, "bob josé"),
    ],
)
def test_a_class(find, files, expected):
    assert ids(find(files)) == expected.split()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"README.md": b""}, "holds no submission"),
        (CLASS | {"shapes.py": STUB}, "one student's work or several"),
        ({"dossier/shapes.py": RIGHT, "jeux/word_games.py": SHOUT}, "different parts"),
        ({"alice.py": RIGHT, "bob.py": SHOUT}, "one student's work or several"),
        ({"a-shapes.py": RIGHT, "a-word_games.py": SHOUT, "b-shapes.py": OTHER}, "not recognised"),
    ],
)
def test_a_layout_that_cannot_be_used(find, files, reason):
    with pytest.raises(UsageError, match=reason):
        find(files)


@pytest.mark.parametrize(
    ("name", "reason"), [("gone", "gone"), ("a.pdf", "no submission"), ("a.zip", "corrupt")]
)
def test_a_path_that_cannot_be_used(tmp_path, name, reason):
    write(tmp_path, {"a.pdf": PDF, "a.zip": b"PK"})
    with pytest.raises(UsageError, match=reason):
        find_submissions(tmp_path / name, COURSE)


@pytest.mark.parametrize("other", ["../evil.py", "/evil.py", "mystuff/../../evil.py"])
def test_one_zip_with_a_path_that_leaves_it_is_refused(tmp_path, other):
    write(tmp_path, {"alice.zip": zipped({"mystuff/shapes.py": RIGHT, other: b""})})
    [submission] = find_submissions(tmp_path / "alice.zip", COURSE).submissions
    with pytest.raises(Refused, match="leaves its folder"):
        submission.open()


def test_sections_are_not_merged_into_students(find):
    others = under("carol", WORK) | under("dan", WORK)
    for section in find(under("monday", CLASS) | under("friday", others)).submissions:
        with pytest.raises(Refused, match="several people"):
            section.open()


def test_folders_that_every_student_has_are_not_sections(find):
    own = {"brouillon/shapes.py": OTHER, "rendu/shapes.py": RIGHT}
    found = find(under("alice", own) | under("bob", own))
    assert [len(sources(submission.open())) for submission in found.submissions] == [2, 2]


def test_the_roster_settles_what_names_cannot(find):
    assert ids(find(CLASS | {"shapes.py": FULLER}, ids={"alice", "bob"}))[:2] == ["alice", "bob"]
    found = find({"old/shapes.py": OTHER, "new/shapes.py": RIGHT}, "alice", ids={"alice"})
    assert found.single and len(sources(found.submissions[0].open())) == 2


def test_a_class_beside_a_worked_module_is_not_merged_in_silence(find):
    [merged] = find(CLASS | {"shapes.py": FULLER}).submissions
    assert [found.kind for found in merged.open().flags] == ["several-people"]


def test_a_loop_of_links_is_a_usage_error(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(UsageError, match="loop"):
        find_submissions(tmp_path / "loop", COURSE)
    write(tmp_path, CLASS)
    (tmp_path / "alice/again").symlink_to("again")
    alice, _, loop = find_submissions(tmp_path, COURSE).submissions
    assert "again is a link" in alice.open().doubts[-1].text
    with pytest.raises(Refused, match="link"):
        loop.open()


def test_entries_with_one_id_are_one_students_copies(find):
    alice, bob = find(CLASS | {"alice.zip": zipped(WORK), "bob.ipynb": notebook(RIGHT)}).submissions
    assert sources(alice.open()) == ["alice/shapes.py"]
    assert sources(bob.open()) == ["bob/shapes.py", "bob.ipynb"]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_new_process_can_open_a_submission(tmp_path, pack):
    write(tmp_path, {"class.zip": zipped({"all.zip": pack(CLASS)})})
    submissions = find_submissions(tmp_path / "class.zip", COURSE).submissions
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        works = [pool.submit(each.open).result() for each in submissions]
    assert [work.files["shapes.py"] for work in works] == [RIGHT, OTHER]


def test_ids_that_differ_by_case_are_both_kept(tmp_path):
    write(tmp_path, {"class.zip": zipped(CLASS | under("Alice", WORK))})
    assert ids(find_submissions(tmp_path / "class.zip", COURSE)) == ["Alice", "alice", "bob"]


def test_earlier_results_are_not_a_student(find):
    results = {"results.json": b"", "grades.csv": b"", "feedback/a.html": b"", "a.zip": zipped({})}
    found = find(CLASS | under("out", results | under("work/alice", WORK)) | under("bob", results))
    assert (ids(found), found.passed_over) == (["alice", "bob"], ["out"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_an_undecodable_id_is_text(tmp_path):
    write(tmp_path, CLASS | under(os.fsdecode(b"zo\xe9"), WORK))
    found = find_submissions(tmp_path, COURSE)
    assert json.dumps(ids(found), ensure_ascii=False).encode()
    assert found.submissions[2].open().files == WORK


@pytest.mark.parametrize("inside", ["", "alice/"])
def test_a_few_copies_that_are_read_as_a_class_say_so(find, inside):
    files = {f"{inside}old/shapes.py": OTHER, f"{inside}new/shapes.py": RIGHT}
    [warning] = find(files, "alice").warnings
    assert "alice was read as a class of 2: new, old" in warning
    assert find(files, "alice", ids={"alice"}).submissions[0].id == "alice"
    assert not find(CLASS).warnings
    assert not find({f"s{n}/shapes.py": RIGHT for n in range(6)}, "hw1").warnings
