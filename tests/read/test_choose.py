import os
import struct
import zipfile

import pytest

from autograder.read.sources import one_submission
from autograder.records.errors import Refused
from autograder.records.paths import ASSIGNMENT
from autograder.records.settings import Course
from autograder.samples import modules
from tests.helpers import write
from tests.read.downloads import PDF, encrypted, under, zipped
from tests.read.snippets import FULLER, OTHER, RIGHT, STUB, TREE, notebook

RELEASE = {
    path.relative_to(ASSIGNMENT).as_posix(): path.read_bytes()
    for path in ASSIGNMENT.rglob("*")
    if path.is_file()
}
SOLVED = {name: text.encode() for name, text in modules().items()}


@pytest.mark.parametrize(
    "name",
    [
        "Decision_Tree.PY",
        "DecisionTree.py",
        "decision-tree-2.py",
        "decision_tree (1).py",
        "decision_tree.py.txt",
        "Copy of decision_tree.py",
        "a/b/decision_tree.py",
        "alice_hw3.py",
    ],
)
def test_a_module_is_found_and_the_student_is_told_where(read, name):
    work = read({name: TREE})
    assert work.files == {"decision_tree.py": TREE}
    assert work.notes == [f"decision_tree.py was read from {name}."]


@pytest.mark.parametrize(
    ("winner", "loser", "code", "why"),
    [
        ("old/pac.py", "pac (2).py", STUB, "no work"),
        ("mine.py", "pac.py", STUB, "no work"),
        ("mine/pac.py", "handout/pac.py", STUB, "no work"),
        ("mine.py", "pac.py", b"import math\n", "no work"),
        ("pac.py", "backup/pac.py", FULLER, "old copy"),
        ("pac.py", "pac_old.py", FULLER, "old copy"),
        ("pac (1).py", "pac.py", FULLER, "earlier version"),
        ("pac-10.py", "pac-9.py", FULLER, "earlier version"),
        ("pac_final.py", "pac_v2.py", FULLER, "earlier version"),
        ("hw1 (1)/pac.py", "hw1/pac.py", FULLER, "earlier version"),
        ("hw1-2/pac.py", "hw1-1/pac.py", FULLER, "earlier version"),
        ("pac.py", "src/pac.py", OTHER, "deeper"),
    ],
)
def test_the_better_copy_wins_and_the_choice_is_explained(read, winner, loser, code, why):
    work = read({winner: RIGHT, loser: code})
    assert work.files["pac.py"] == RIGHT
    assert work.notes[-1].startswith(f"{winner} was graded and not {loser}")
    assert why in work.notes[-1]


def test_the_fuller_of_equal_copies_wins(read):
    assert read({"pac.py": RIGHT, "src/pac.py": FULLER}).files["pac.py"] == FULLER


def test_a_raise_left_below_the_answer_is_not_a_stub(read):
    code = STUB.replace(b"    # YOUR", b"    return 1\n    # YOUR")
    assert read({"pac.py": STUB, "src/pac.py": code}).files["pac.py"] == code


def test_a_module_that_imports_its_answers_is_kept(read):
    files = {"pac.py": b"from mine import epsilon\n", "mine.py": RIGHT}
    assert read(files).files == files


def test_a_cloned_repository_gives_its_code_and_no_notes(read):
    work = read(RELEASE | SOLVED)
    assert work.notes == []
    assert work.files.items() >= SOLVED.items()
    assert all(path.endswith(".py") and "/" not in path for path in work.files)


def test_the_untouched_release_gives_its_own_stubs(read):
    assert read(RELEASE).files.items() <= RELEASE.items()


def test_one_file_may_hold_several_parts(read):
    files = read({"pac_decision_tree.py": RIGHT + TREE}).files
    assert files == {"pac.py": RIGHT + TREE, "decision_tree.py": RIGHT + TREE}


def test_worked_modules_beat_the_real_stubs(read):
    assert read(RELEASE | under("old", SOLVED)).files.items() >= SOLVED.items()


def test_worked_code_wins_between_a_notebook_and_modules(read):
    work = read(RELEASE | {"decision_tree.py": TREE, "hw.ipynb": notebook(RIGHT, b"x = 1")})
    assert work.files["decision_tree.py"] == TREE
    assert RIGHT in work.files["notebook_cells.py"]
    assert b"notebook_cells" in work.files["pac.py"]


def test_a_worked_module_beats_an_untouched_notebook(read):
    assert read({"pac.py": RIGHT, "hw (1).ipynb": notebook(STUB)}).files == {"pac.py": RIGHT}


def test_the_walkthrough_is_not_a_submission(read):
    assert read({"pac.py": STUB, "walkthrough (1).ipynb": notebook(RIGHT)}).files["pac.py"] == STUB


def test_each_part_keeps_its_own_notebook(read):
    files = read({"a.ipynb": notebook(RIGHT), "b.ipynb": notebook(TREE)}).files
    for module, code in {"pac.py": RIGHT, "decision_tree.py": TREE}.items():
        assert code in files[files[module].split()[1].decode() + ".py"]


def test_helpers_and_data_come_along_only_if_the_code_mentions_them(read):
    needed = {
        "pac.py": b"import helpers\nfrom lib.maths import f\n" + RIGHT,
        "lib/__init__.py": b"",
        "lib/maths.py": b"open('table-1.csv')",
        "table-1.csv": b"1",
    }
    spare = ["plots.py", "test_pac.py", "conftest.py", "tests/lib.py", "lib/a.png", "helpers.py"]
    work = read(under("hw", needed | dict.fromkeys(spare, b"") | {"helpers-1.py": b"new"}))
    assert work.files == needed | {"helpers.py": b"new", "table.csv": b"1"}
    assert "helpers.py was read from hw/helpers-1.py." in work.notes


def test_helpers_in_the_folder_above_and_imports_through_the_modules_folder(read):
    code = b"import above\nfrom src.beside import f\n" + RIGHT
    work = read({"hw/above.py": b"", "hw/src/beside.py": b"", "hw/src/pac.py": code})
    assert work.files.keys() >= {"pac.py", "above.py", "src/beside.py"}


def test_clutter_counts_against_no_limit(tmp_path):
    clutter = [".git", "__MACOSX", ".ipynb_checkpoints", "env/lib", "venv", "x/site-packages"]
    files = {f"{folder}/{'a/' * 25}pac.py": FULLER for folder in clutter}
    files |= {f"env/lib/{n}.py": b"" for n in range(11_000)}
    write(tmp_path, {"hw.zip": zipped(files | {"env/pyvenv.cfg": b"", "pac.py": RIGHT})})
    assert one_submission(tmp_path, Course()).open().files == {"pac.py": RIGHT}


def zips_within_zips(depth):
    return {"a.zip": zipped(zips_within_zips(depth - 1))} if depth else {"pac.py": RIGHT}


def understated():
    """A zip that claims 10 bytes for a member of 50 MB."""
    data = bytearray(zipped({"pac.py": b"#" * 50_000_000}))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 10)
    return {"hw.zip": bytes(data)}


@pytest.mark.parametrize(
    ("reason", "files"),
    [
        ("only answers.pdf", lambda: {"answers.pdf": PDF}),
        ("only hw.rar", lambda: {"hw.rar": b"Rar!"}),
        ("is empty", lambda: {".DS_Store": b""}),
        ("corrupt", lambda: {"hw.zip": b"PK\3\4"}),
        ("corrupt", lambda: {"hw.zip": b"", "pac.py": STUB}),
        ("corrupt", understated),
        ("encrypted", lambda: {"hw.zip": encrypted({"pac.py": RIGHT})}),
        ("compression", lambda: {"hw.zip": zipped({"pac.py": RIGHT}, zipfile.ZIP_BZIP2)}),
        ("not a notebook", lambda: {"hw.ipynb": b"{", "pac.py": STUB}),
        ("leaves its folder", lambda: {"hw.zip": zipped({"pac.py": RIGHT, "a/../../b": b""})}),
        ("leaves its folder", lambda: {"hw.zip": zipped({"/tmp/pac.py": RIGHT})}),
        ("leaves its folder", lambda: {"hw.zip": zipped({"C:\\pac.py": RIGHT})}),
        ("limit of 2 MB", lambda: {"pac.py": b"#" * 3_000_000}),
        ("limit of 10,000", lambda: {"hw.zip": zipped({str(n): b"" for n in range(10_001)})}),
        ("100,000", lambda: {"hw.zip": zipped({f"{n:060000}": b"" for n in range(300)})}),
        ("limit of 20", lambda: {"a/" * 21 + "pac.py": RIGHT}),
        ("20 zips", lambda: {f"{n}.zip": zipped({"pac.py": RIGHT}) for n in range(21)}),
        ("limit of 3", lambda: zips_within_zips(4)),
        ("64 MB", lambda: {"hw.zip": zipped({f"{n}.py": b"#" * 2**21 for n in range(33)})}),
        ("20 times", lambda: {"hw.zip": zipped({"a.zip": bytes(70_000_000)})}),
        ("several people", lambda: {"dan/pac.py": RIGHT, "eve/hw/pac.py": OTHER}),
    ],
)
def test_refusals_name_their_cause(read, reason, files):
    with pytest.raises(Refused, match=reason):
        read(files())


def test_zips_are_opened_up_to_the_limit(read):
    assert read(zips_within_zips(3)).files == {"pac.py": RIGHT}


def test_a_corrupt_zip_beside_complete_work_costs_nothing(read):
    assert read(SOLVED | {"data.zip": b""}).notes[0].startswith("Not read: data.zip is a corrupt")


def test_a_zip_made_by_powershell(read):
    assert read({"hw.zip": zipped({"hw\\pac.py": RIGHT})}).files == {"pac.py": RIGHT}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs and symbolic links")
def test_links_and_special_files_are_never_opened(tmp_path):
    write(tmp_path, {"secret/decision_tree.py": TREE, "alice/pac.py": b"import secret\n" + RIGHT})
    (tmp_path / "alice/secret").symlink_to(tmp_path / "secret")
    (tmp_path / "alice/decision_tree.py").symlink_to(tmp_path / "secret/decision_tree.py")
    os.mkfifo(tmp_path / "alice/boosting.py")
    os.mkfifo(tmp_path / "alice/hw.zip")
    work = one_submission(tmp_path / "alice", Course()).open()
    assert list(work.files) == ["pac.py"]
    assert sum("link or a special file" in note for note in work.notes) == 4
