import ast
import codecs
import gzip
import os
import struct
import zipfile
from functools import cache

import pytest
from msgspec.structs import replace

from autograder.course.settings import Course, Limits
from autograder.intake.beside import work_in_use
from autograder.intake.entries import Entry, folder_of
from autograder.intake.work import read_work
from autograder.model.errors import Refused
from autograder.platforms.sources import one_submission
from tests.helpers import contents, write
from tests.intake.downloads import PDF, encrypted, tarred, under, zipped
from tests.intake.snippets import FULLER, OTHER, RIGHT, SHOUT, STUB, notebook, sources, texts
from tests.small_assignment import COURSE, modules

SOLVED = {name: text.encode() for name, text in modules().items()}
STUBS = {n: t.encode() for n, t in modules(area=None, volume=None, shout=None, vowels=None).items()}
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 500\n"


@pytest.mark.parametrize(
    "name",
    [
        "Word_Games.PY",
        "WordGames.py",
        "word-games-2.py",
        "word_games (1).py",
        "word_games.py.txt",
        "Copy of word_games.py",
        "a/b/word_games.py",
        "alice_hw3.py",
        "code.txt",
        "homework",
        "word_games.py.bak",
    ],
)
def test_a_module_is_found_and_the_student_is_told_where(read, name):
    work = read({name: SHOUT})
    assert work.files == {"word_games.py": SHOUT}
    assert work.copies["word_games"][0].notes == [f"word_games.py was read from {name}."]


@pytest.mark.parametrize(
    "files",
    [
        {"hw.tar.gz": tarred({"hw/shapes.py": RIGHT})},
        {"hw.tgz": tarred({"./shapes.py": RIGHT})},
        {"hw.tar": tarred({"shapes.py": RIGHT}, "")},
        {"hw.tar.bz2": tarred({"shapes.py": RIGHT}, "bz2")},
        {"hw.tar.xz": tarred({"a.zip": zipped({"shapes.py": RIGHT})}, "xz")},
        {"shapes.py.gz": gzip.compress(RIGHT)},
        {"hw.zip": tarred({"shapes.py": RIGHT})},
        {"hw.rar": zipped({"shapes.py": RIGHT})},
        {"homework": zipped({"shapes.py": RIGHT})},
    ],
    ids=lambda files: next(iter(files)),
)
def test_an_archive_is_known_by_what_it_holds(read, files):
    assert read(files).files == {"shapes.py": RIGHT}


@pytest.mark.parametrize("name", ["shapes.py", "hw.json", "hw.ipynb.json", "hw.ipynb.txt", "hw"])
def test_a_notebook_is_known_by_what_it_holds(read, name):
    assert RIGHT in read({name: notebook(RIGHT)}).files["shapes.py"]


def test_a_stray_null_does_not_hide_a_module(read):
    assert read({"shapes.py": RIGHT + b"\0"}).files == {"shapes.py": RIGHT + b"\0"}


def test_a_module_may_be_named_as_a_notebook(read):
    assert read({"hw.ipynb": RIGHT}).files == {"shapes.py": RIGHT}


@pytest.mark.parametrize(
    ("first_line", "letter", "encoding"),
    [
        ("", "ε", "utf-8-sig"),
        ("", "ε", "utf-16"),
        ("\ufeff", "ε", "utf-16-be"),
        ("", "é", "cp1252"),
        ("# -*- coding: cp1251 -*-\n", "ж", "cp1251"),
    ],
)
def test_code_arrives_as_utf8(read, first_line, letter, encoding):
    code = f"{first_line}import mine\ndef area(a, b):\n    return '{letter}'\n".encode(encoding)
    files = read({"shapes.py": code, "mine.py": code.replace(b"a", b"e")}).files
    for data in files.values():
        assert letter in data.decode() and not data.startswith(codecs.BOM_UTF8)
    assert repr(letter) in ast.unparse(ast.parse(files["shapes.py"]))
    assert "mine.py" in files


@pytest.mark.parametrize(
    ("worked", "untouched", "code"),
    [
        ("old/shapes.py", "shapes (2).py", STUB),
        ("mine.py", "shapes.py", STUB),
        ("mine/shapes.py", "handout/shapes.py", STUB),
        ("mine.py", "shapes.py", b"import math\n"),
        ("mine.txt", "shapes.py", b"def area(a, b):\n    pass\n"),
    ],
)
def test_a_copy_with_no_work_is_left_out_and_named(read, worked, untouched, code):
    work = read({worked: RIGHT, untouched: code})
    assert (work.files["shapes.py"], sources(work)) == (RIGHT, [worked])
    assert work.notes == [f"Not graded: {untouched} has no work on shapes in it."]


@pytest.mark.parametrize("body", ["pass", "...", '"""Its area."""', "raise NotImplementedError"])
def test_any_stub_in_a_later_cell_leaves_the_answer_alone(read, body):
    work = read({"hw.ipynb": notebook(RIGHT, f"def area(a, b):\n    {body}\n".encode())})
    cells = work.files["shapes.py"]
    assert RIGHT in cells and cells.count(b"def area") == 1


@pytest.mark.parametrize(
    "other",
    ["backup/shapes.py", "shapes_old.py", "shapes (1).py", "Kopie von shapes.py", "word_games.py"],
)
def test_every_worked_copy_is_kept_whatever_its_name(read, other):
    assert sorted(sources(read({"shapes.py": RIGHT, other: FULLER}))) == sorted(
        ["shapes.py", other]
    )


def test_copies_that_are_the_same_are_graded_once(read):
    work = read(SOLVED | under("hw", SOLVED) | {"hw.zip": zipped(SOLVED)})
    assert (sources(work), work.notes, work.doubts, work.flags) == (["shapes.py"], [], [], [])


def test_only_a_few_copies_are_tried_and_the_rest_are_named(read):
    files = {f"v{n}/shapes.py": RIGHT + b"#" * n for n in range(6)}
    work = read(files | {"v9/shapes.py": FULLER, "word_games.py": SHOUT})
    assert len(sources(work)) == 5 and sources(work)[0] == "v9/shapes.py"
    assert [doubt.split()[2] for doubt in texts(work.doubts)] == ["v4/shapes.py.", "v5/shapes.py."]


def test_copies_under_two_peoples_names_are_flagged(read):
    [flag] = texts(read({"dan/shapes.py": RIGHT, "eve/hw/shapes.py": OTHER}).flags)
    assert "several people" in flag and "eve/hw/shapes.py" in flag


def test_a_raise_left_below_the_answer_is_not_a_stub(read):
    code = STUB.replace(b"    # YOUR", b"    return 1\n    # YOUR")
    assert read({"shapes.py": STUB, "src/shapes.py": code}).files["shapes.py"] == code


def test_a_module_that_imports_its_answers_is_kept(read):
    files = {"shapes.py": b"from mine import area\n", "mine.py": RIGHT}
    assert read(files).files == files


def test_a_cloned_repository_gives_its_code_and_no_notes(read):
    bundled = Course()
    release = contents(bundled.assignment.released)
    assert read(release, bundled).files.items() <= release.items()
    solved = {f"{p}.py": bundled.assignment.source_of(p)[f"{p}.py"] for p in bundled.parts}
    work = read(release | solved, bundled)
    assert (work.notes, work.doubts, work.flags) == ([], [], [])
    assert [sources(work, part) for part in bundled.parts] == [[name] for name in solved]
    assert not {"plots.py", "conftest.py", "data/lunch.csv", "README.md"} & work.files.keys()


@pytest.mark.parametrize("name", ["shapes_word_games.py", "shapes.py", "homework.py"])
def test_one_file_may_hold_several_parts(read, name):
    files = read({name: RIGHT + SHOUT}).files
    assert files == {"shapes.py": RIGHT + SHOUT, "word_games.py": RIGHT + SHOUT}


def test_worked_modules_beat_the_real_stubs(read):
    assert read(STUBS | under("old", SOLVED)).files.items() >= SOLVED.items()


def test_worked_code_wins_between_a_notebook_and_modules(read):
    work = read(STUBS | {"word_games.py": SHOUT, "hw.ipynb": notebook(RIGHT, b"x = 1")})
    assert work.files["word_games.py"] == SHOUT
    assert RIGHT in work.files["shapes.py"]


def test_a_worked_module_beats_an_untouched_notebook(read):
    assert read({"shapes.py": RIGHT, "hw (1).ipynb": notebook(STUB)}).files == {"shapes.py": RIGHT}


def test_a_notebook_and_its_export_are_both_tried(read):
    work = read({"hw.ipynb": notebook(RIGHT), "hw.py": b"# In[1]:\n" + OTHER})
    assert sources(work) == ["hw.py", "hw.ipynb"]


@pytest.mark.parametrize(
    "target",
    ["shapes.py", "src/shapes.py", "'/content/drive/My Drive/shapes.py'", "-a ./shapes.py"],
)
def test_a_module_that_a_notebook_writes(read, target):
    cells = f"%%writefile {target}\nimport mine\n{RIGHT.decode()}", "%%writefile mine.py\nx = 1"
    files = read({"hw.ipynb": notebook("import shapes", *cells), "mine.py": b"x = 0"}).files
    assert files["shapes.py"].startswith(b"# %% cell 2\n\nimport mine\n" + RIGHT)
    assert files.keys() == {"shapes.py", "mine.py"} and b"x = 1" in files["mine.py"]


def test_each_copy_has_the_helpers_beside_it(read):
    code = b"import mine\n" + RIGHT
    work = read({f"{n}/{k}": v for n in "ab" for k, v in {"shapes.py": code, "mine.py": n}.items()})
    assert [copy.files["mine.py"] for copy in work.copies["shapes"]] == [b"a", b"b"]


def test_each_part_keeps_its_own_notebook(read):
    files = read({"a.ipynb": notebook(RIGHT), "b.ipynb": notebook(SHOUT)}).files
    for module, code in {"shapes.py": RIGHT, "word_games.py": SHOUT}.items():
        assert code in files[module]


def test_what_lies_beside_the_work_comes_along(read):
    along = ["statistics.py", "lib/maths.py", "shapes.csv", "test_rows.csv", "fold-1.csv", "a.png"]
    own = dict.fromkeys(along, b"1") | {"shapes.py": RIGHT, "data.zip": zipped({"a.csv": b"1"})}
    behind = ["test_shapes.py", "conftest.py", "pytest.ini", "tests/lib.py", "notes.md", "a.pdf"]
    copies = {"again.zip": zipped({"shapes.py": RIGHT}), "old.py": OTHER}
    assert read(under("hw", own | copies | dict.fromkeys(behind, b""))).files == own


def test_a_number_that_a_browser_added_is_taken_off_unless_the_name_is_taken(read):
    code = b"import mine, other\nopen('table.csv')\n" + RIGHT
    files = {"mine (1).py": b"1", "table (2).csv": b"2", "other.py": b"3", "other-1.py": b"4"}
    work = read(files | {"shapes.py": code})
    assert [work.files[name] for name in ("mine.py", "table.csv", "other.py")] == [b"1", b"2", b"3"]
    assert "mine.py was read from mine (1).py." in work.copies["shapes"][0].notes


def test_weights_come_along_within_a_limit_that_can_be_set(read):
    weights = zipped({"archive/data.pkl": bytes(3 * 2**20)}, zipfile.ZIP_STORED)  # as PyTorch's are
    files = SOLVED | {"net.pt": weights, "net.bin": weights}
    assert read(files).files == files
    files["shapes.py"] += b"# loads net.pt"
    work = read(files, replace(COURSE, limits=Limits(files_mb=4)))
    assert work.files.keys() == files.keys() - {"net.bin"}
    assert texts(work.doubts) == [
        "Not read: net.bin would pass the limit of 4 MB for such files (`files_mb`)."
    ]


def test_a_given_module_is_passed_on_if_it_differs_but_given_data_is_not(read):
    bundled = Course()
    given = contents(bundled.assignment.released)
    as_on_windows = {"course_data.py": given["course_data.py"].replace(b"\n", b"\r\n")}
    changed = {"plots.py": b"stale = True", "data/toy.csv": b"stale"}
    work = read(given | as_on_windows | changed, bundled)
    assert work.files.keys() & {*as_on_windows, *changed} == {"plots.py"}
    assert "data/toy.csv differs from the assignment's own" in work.doubts[-1].text


def test_only_the_files_in_use_date_a_work(read):
    used = {"shapes.py": b"import lib.a\n" + RIGHT, "lib/a.py": b"open('t.csv')", "t.csv": b""}
    used |= {"net.pt": b"weights"}
    work = read(used | {"plot.png": b"", "scratch.py": b""})
    assert work_in_use(work, COURSE) == [used, used]


def test_helpers_in_the_folder_above_and_imports_through_the_modules_folder(read):
    code = b"import above\nfrom src.beside import f\n" + RIGHT
    work = read({"hw/above.py": b"", "hw/src/beside.py": b"", "hw/src/shapes.py": code})
    assert work.files.keys() >= {"shapes.py", "above.py", "src/beside.py"}


def test_clutter_counts_against_no_limit(tmp_path):
    clutter = [".git", "__MACOSX", ".ipynb_checkpoints", "env/lib", "venv", "x/site-packages"]
    files = {f"{folder}/{'a/' * 25}shapes.py": FULLER for folder in clutter}
    files |= {f"env/lib/{n}.py": b"" for n in range(11_000)}
    write(tmp_path, {"hw.zip": zipped(files | {"env/pyvenv.cfg": b"", "shapes.py": RIGHT})})
    assert one_submission(tmp_path, COURSE).open().files == {"shapes.py": RIGHT}


def zips_within_zips(depth):
    return {"a.zip": zipped(zips_within_zips(depth - 1))} if depth else {"shapes.py": RIGHT}


@cache
def built_once(build):
    """Some take a while to compress, and each is read both as a folder and as a zip."""
    return build()


def understated():
    """A zip that claims 10 bytes for a member of 50 MB."""
    data = bytearray(zipped({"shapes.py": b"#" * 50_000_000}))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 10)
    return {"hw.zip": bytes(data)}


@pytest.mark.parametrize(
    ("reason", "files"),
    [
        ("only answers.pdf", lambda: {"answers.pdf": PDF}),
        ("hw.rar is a RAR archive", lambda: {"hw.rar": b"Rar!"}),
        ("hw.zip is a 7z archive", lambda: {"hw.zip": b"7z\xbc\xaf'", "shapes.py": STUB}),
        ("Git LFS pointer", lambda: {"shapes.py": LFS}),
        ("web page", lambda: {"shapes.py": b"\n<!DOCTYPE html>\n" + RIGHT}),
        ("web page.*notebook itself", lambda: {"hw.html": b"<html>\n" + RIGHT}),
        ("not text", lambda: {"shapes.py": b"\xa7\r\r\n\0\0"}),
        ("defines none", lambda: {"hw.ipynb": notebook("x = 1")}),
        ("corrupt", lambda: {"hw.tar.gz": tarred({"shapes.py": RIGHT})[:-30]}),
        ("lists more", lambda: {"hw.tar": tarred({"a" * 100_000: RIGHT}, "")}),
        ("leaves its folder", lambda: {"hw.tar": tarred({"../shapes.py": RIGHT}, "")}),
        ("20 times", lambda: {"hw.tar.gz": gzip.compress(bytes(2**20)) * 70}),
        ("limit of 4 MB", lambda: {"hw.zip": zipped({"a.ipynb": notebook("#" * 5_000_000)})}),
        ("limit of 100", lambda: {"a.ipynb": notebook(*(f"%%file {n}" for n in range(101)))}),
        ("limit of 50 copies", lambda: {f"{n}.py": RIGHT for n in range(51)}),
        ("is empty", lambda: {".DS_Store": b""}),
        ("corrupt", lambda: {"hw.zip": b"PK\3\4"}),
        ("corrupt", lambda: {"hw.zip": b"", "shapes.py": STUB}),
        ("corrupt", understated),
        ("encrypted", lambda: {"hw.zip": encrypted({"shapes.py": RIGHT})}),
        ("compression", lambda: {"hw.zip": zipped({"shapes.py": RIGHT}, zipfile.ZIP_BZIP2)}),
        ("not a notebook", lambda: {"hw.ipynb": b"{", "shapes.py": STUB}),
        ("leaves its folder", lambda: {"hw.zip": zipped({"shapes.py": RIGHT, "a/../../b": b""})}),
        ("leaves its folder", lambda: {"hw.zip": zipped({"/tmp/shapes.py": RIGHT})}),
        ("leaves its folder", lambda: {"hw.zip": zipped({"C:\\shapes.py": RIGHT})}),
        ("limit of 2 MB", lambda: {"shapes.py": b"#" * 3_000_000}),
        ("limit of 10,000", lambda: {"hw.zip": zipped({str(n): b"" for n in range(10_001)})}),
        ("100,000", lambda: {"hw.zip": zipped({f"{n:060000}": b"" for n in range(300)})}),
        ("limit of 20", lambda: {"a/" * 21 + "shapes.py": RIGHT}),
        ("20 archives", lambda: {f"{n}.zip": zipped({"shapes.py": RIGHT}) for n in range(21)}),
        ("limit of 3", lambda: zips_within_zips(4)),
        ("64 MB", lambda: {"hw.zip": zipped({f"{n}.py": b"#" * 2**21 for n in range(33)})}),
        ("20 times", lambda: {"hw.zip": zipped({"a.zip": bytes(70_000_000)})}),
    ],
)
def test_refusals_name_their_cause(read, reason, files):
    with pytest.raises(Refused, match=reason):
        read(built_once(files))


def test_zips_are_opened_up_to_the_limit(read):
    assert read(zips_within_zips(3)).files == {"shapes.py": RIGHT}


def test_too_much_code_is_refused_before_any_is_read():
    def fail():
        pytest.fail("It was read.")

    notebooks = [Entry(f"{n}.ipynb", chunks=fail, size=30 * 2**20) for n in range(60)]
    with pytest.raises(Refused, match="64 MB"):
        read_work(folder_of("alice", notebooks), COURSE)


@pytest.mark.parametrize(
    ("name", "data"),
    [("data.zip", b""), ("final.7z", b"7z\xbc\xaf"), ("final.ipynb", LFS), ("b.ipynb", b"{")],
)
def test_what_cannot_be_read_beside_work_is_a_doubt(read, name, data):
    work = read(SOLVED | {name: data})
    assert work.files.items() >= SOLVED.items()
    assert [doubt.startswith(f"Not read: {name} ") for doubt in texts(work.doubts)] == [True]


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.pdf", PDF), ("a.docx", b"PK"), ("a.html", b"<html>"), ("a.md", b"```\n" + RIGHT)],
)
def test_a_document_is_a_doubt_only_beside_unfinished_work(read, name, data):
    finished = read(SOLVED | {name: data})
    assert not finished.doubts and name in finished.notes[0]
    assert name in read(SOLVED | {"shapes.py": RIGHT, name: data}).doubts[0].text


def test_a_part_with_no_file_is_a_doubt(read):
    assert texts(read({"shapes.py": RIGHT}).doubts) == ["No file holds word_games.py."]


def test_a_zip_made_by_powershell(read):
    assert read({"hw.zip": zipped({"hw\\shapes.py": RIGHT})}).files == {"shapes.py": RIGHT}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs and symbolic links")
def test_links_and_special_files_are_never_opened(tmp_path):
    write(tmp_path, {"secret/word_games.py": SHOUT, "alice/shapes.py": b"import secret\n" + RIGHT})
    (tmp_path / "alice/secret").symlink_to(tmp_path / "secret")
    (tmp_path / "alice/word_games.py").symlink_to(tmp_path / "secret/word_games.py")
    os.mkfifo(tmp_path / "alice/boosting.py")
    os.mkfifo(tmp_path / "alice/hw.zip")
    work = one_submission(tmp_path / "alice", COURSE).open()
    assert list(work.files) == ["shapes.py"]
    assert sum("link or a special file" in note for note in texts(work.doubts)) == 4
