"""Whatever a download holds, a reader gives safe files or a reason, and loses nobody."""

import io
import stat
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model.errors import Refused, UsageError
from autograder.platforms.sources import find_submissions
from tests.helpers import write
from tests.intake.downloads import tarred, under, zipped
from tests.intake.snippets import OTHER, RIGHT, SHOUT, STUB, notebook
from tests.small_assignment import COURSE

WORDS = (
    "shapes.py SHAPES.py lib lib.py Lib aux.py a.csv old hw.ipynb hw.zip .. . C: a:b.py é.py tests"
)
STEPS = st.sampled_from([*WORDS.split(), "", "lib ", "l" * 300 + ".py", "timestamp.txt"])
PREFIXES = ["", "a_1_2_", "b_LATE_3_4_", "anon_x_", "A_5_assignsubmission_file_", "submitted/"]
PATHS = st.lists(STEPS | st.text(max_size=4), min_size=1, max_size=4).map("/".join).filter(bool)
MENTIONS = b"import lib, Lib, aux, a, old, C, tests, " + b"l" * 300 + b"\n" + RIGHT
PLAIN = st.sampled_from([MENTIONS, OTHER, STUB, SHOUT, notebook(RIGHT)]) | st.binary(max_size=20)
CONTENTS = PLAIN | st.dictionaries(PATHS, PLAIN, max_size=3).map(zipped)
CONTENTS |= st.just(tarred({"shapes.py": RIGHT}, "")) | st.just(notebook("%%writefile ../aux.py"))
DAMAGE = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), min_size=1, max_size=6)


def outcomes(download, ids=()):
    """Each submission's files, or None if it is refused."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = write(Path(folder), {"class.zip": download}) / "class.zip"
        results = {}
        for submission in find_submissions(path, COURSE, ids).submissions:
            assert submission.id.encode() and submission.id not in results
            try:
                work = submission.open()
            except Refused as error:
                assert str(error).encode()
                results[submission.id] = None
                continue
            assert work == submission.open()
            for name in work.files:
                assert not PureWindowsPath(name).anchor and ".." not in name.split("/")
            assert len({name.casefold() for name in work.files}) == len(work.files)
            write(Path(folder, "out", str(len(results))), work.files)
            results[submission.id] = work.files
        return results


def damaged(data, changes):
    data = bytearray(data)
    for position, value in changes:
        data[-1 - position % len(data)] = value
    return bytes(data)


def outcomes_unless_refused(download):
    try:
        with warnings.catch_warnings(action="ignore"):
            return outcomes(download)
    except UsageError as error:
        assert str(error).encode()
        return None


@settings(max_examples=60)
@given(st.dictionaries(st.tuples(st.sampled_from(PREFIXES), PATHS).map("".join), CONTENTS))
def test_students_on_the_roster_are_read_whatever_lies_beside_them(files):
    outcomes_unless_refused(zipped(files))
    honest = {"alice/shapes.py": RIGHT, "bob/shapes.py": OTHER}
    results = outcomes(zipped(files | honest), ids={"alice", "bob"})
    assert (results["alice"], results["bob"]) == ({"shapes.py": RIGHT}, {"shapes.py": OTHER})


@settings(max_examples=100)
@given(DAMAGE)
def test_a_damaged_download_gives_true_files_or_a_reason(changes):
    files = {"a_1_2_shapes.py": RIGHT, "b_3_4_hw.zip": zipped({"shapes.py": OTHER})}
    download = zipped(files)
    broken = damaged(download, changes)
    results = outcomes_unless_refused(broken)
    assert all(work["shapes.py"] in (RIGHT, OTHER) for work in (results or {}).values() if work)
    if unzipped(broken) == files:  # the damage was to a date, or the like
        assert results == {"1": {"shapes.py": RIGHT}, "3": {"shapes.py": OTHER}}


def unzipped(data):
    """What Python's own reader finds in a zip of ordinary files."""
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(stat.S_ISLNK(info.external_attr >> 16) for info in archive.infolist()):
            return {name: archive.read(name) for name in archive.namelist()}
    return None


@settings(max_examples=100)
@given(st.sampled_from(["", "gz", "bz2", "xz"]), DAMAGE)
def test_a_damaged_tar(compression, changes):
    upload = damaged(tarred({"a" * 120 + "/shapes.py": RIGHT}, compression)[:2048], changes)
    results = outcomes(zipped({"alice.tar.gz": upload, "bob/shapes.py": RIGHT}))
    assert list(results) == ["alice", "bob"]


@settings(max_examples=100)
@given(st.dictionaries(PATHS, CONTENTS, max_size=8), DAMAGE | st.just([]))
def test_one_students_files_affect_nobody_else(files, changes):
    upload = damaged(zipped(files | {"shapes.py": MENTIONS}), changes)
    results = outcomes(zipped({"alice.zip": upload} | under("bob", {"shapes.py": RIGHT})))
    assert list(results) == ["alice", "bob"]
    assert results["bob"] == {"shapes.py": RIGHT}
