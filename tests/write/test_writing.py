import json
import os
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.records.errors import UsageError
from autograder.write import terminal
from autograder.write.names import page_names
from autograder.write.output import check_output, write_results
from tests.helpers import contents

ODD_IDS = [
    "../up",
    "/abs",
    "a\\b",
    "..",
    "CON",
    "nul.x",
    "Ab",
    "aB",
    "x" * 300,
    "a\nb",
    "é",
    "e\u0301",
]


def test_ordinary_ids_name_their_pages():
    ids = ["s001", "00123", "sample.one@example.org", "Sample Zoë", "a-b_c", "console"]
    assert page_names(ids) == {id_: f"feedback/{id_}.html" for id_ in ids}


@given(st.lists(st.text(min_size=1) | st.sampled_from(ODD_IDS), unique=True))
def test_any_ids_get_distinct_safe_names(ids):
    names = [name.removeprefix("feedback/") for name in page_names(ids).values()]
    assert len({name.casefold() for name in names}) == len(ids)
    for name in names:
        assert not set(name) & set('/\\:*?"<>|\0') and len(name.encode()) < 200
        assert name.split(".")[0].lower() not in ("", "con", "nul")


def test_odd_ids_and_invalid_text_stay_inside(tmp_path, results_for):
    write_results(results_for([*ODD_IDS, "\udcff"], message="\ud800"), tmp_path / "out")
    assert sum(name.startswith("out/feedback/") for name in contents(tmp_path)) == len(ODD_IDS) + 1
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(json.loads(contents(tmp_path)["out/results.json"])["students"]) == len(ODD_IDS) + 1


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1+1", "@SUM(1)", " =1", "\t=1"])
def test_a_formula_stays_text(tmp_path, results_for, csv_rows, name):
    write_results(results_for(["a"], name=name, comment="x;=1"), tmp_path)
    row = dict(zip(*csv_rows(tmp_path / "grades.csv"), strict=True))
    assert row["name"].replace("'", "") == name and row["name"].strip().startswith("'")
    assert ";=" not in row["remarks"]


@given(st.lists(st.sampled_from([*" :#[\n\r\t\x1b\x85\u2028\u202e", "::error::x", "##["])))
def test_text_cannot_steer_a_terminal_or_a_workflow(pieces):
    line = terminal.inert("".join(pieces))
    assert line.isprintable() and "##[" not in line and not line.lstrip().startswith("::")


def test_the_summary_is_small_and_inert(tmp_path, results_for):
    ids = [f"{n}|`\n# <b>{'𝕏' * 400}" for n in range(600)]
    write_results(results_for(ids, flags=["𝕏" * 2000]), tmp_path)
    assert (tmp_path / "summary.md").stat().st_size < 2**20
    rows = [r for r in (tmp_path / "summary.md").read_text("utf-8").split("\n") if "<b>" in r]
    assert len(rows) == 200 and all(r.count("`") == r.count("|") == 4 for r in rows)


def test_the_graders_own_error_is_for_the_staff_alone(tmp_path, results_for):
    results = results_for(["a"], reason="assert hidden_input")
    results.students[0].status = "error"
    write_results(results, tmp_path)
    assert b"hidden_input" in contents(tmp_path)["report.html"]
    assert b"hidden_input" not in contents(tmp_path)["feedback/a.html"]
    assert results.exit_status == 1


def test_a_rerun_removes_only_its_own_stale_files(tmp_path, results_for):
    write_results(results_for(["a", "b", "c"]), tmp_path)
    for name in ("notes.txt", "feedback/by-hand.html", "feedback/c.html"):
        (tmp_path / name).write_text("the staff's")
    write_results(results_for(["a"]), tmp_path)
    files = contents(tmp_path)
    assert "feedback/b.html" not in files and "feedback/a.html" in files
    assert sum(data == b"the staff's" for data in files.values()) == 3


@pytest.mark.parametrize("name", ["grades.csv", "feedback/a.html", "autograder-files.json"])
@pytest.mark.parametrize("rerun", [False, True])
def test_a_file_of_the_staffs_is_never_overwritten(tmp_path, results_for, name, rerun):
    (tmp_path / "feedback").mkdir()
    if rerun:
        write_results(results_for(["a"]), tmp_path)
    (tmp_path / name).write_text("id,override\na,3\n")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=Path(name).name):
        write_results(results_for(["a", "b"]), tmp_path)
    assert contents(tmp_path) == before


def test_the_roster_is_never_replaced_even_if_the_grader_wrote_it(tmp_path, results_for):
    write_results(results_for(["a"]), tmp_path)
    with pytest.raises(UsageError, match="which it reads"):
        check_output(tmp_path, ["a"], None, [tmp_path / "grades.csv"])


def test_a_write_that_fails_leaves_the_earlier_results(tmp_path, results_for):
    resource = pytest.importorskip("resource")
    write_results(results_for(["a", "b"]), tmp_path)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))  # pages fit, the report does not
    try:
        with pytest.raises(OSError, match="too large"):
            write_results(results_for(["a", *map(str, range(200))], name="New"), tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


def stop_at_rename(monkeypatch, number, stop):
    rename, calls = os.replace, iter(range(1000))

    def replace(source, target):
        if next(calls) == number:
            stop()
        return rename(source, target)

    monkeypatch.setattr(os, "replace", replace)


def test_ctrl_c_waits_for_the_renames(tmp_path, results_for, monkeypatch):
    write_results(results_for(["b", "c"]), tmp_path / "expected")
    write_results(results_for(["a", "b"]), tmp_path / "out")
    stop_at_rename(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write_results(results_for(["b", "c"]), tmp_path / "out")
    assert contents(tmp_path / "out") == contents(tmp_path / "expected")


@pytest.mark.parametrize("number", range(8))
def test_a_rerun_repairs_a_death_at_any_rename(tmp_path, results_for, monkeypatch, number):
    write_results(results_for(["d"]), tmp_path / "expected")
    write_results(results_for(["a", "b"]), tmp_path / "out")
    stop_at_rename(monkeypatch, number, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_results(results_for(["b", "c"]), tmp_path / "out")
    assert len(json.loads(contents(tmp_path)["out/results.json"])["students"]) == 2
    write_results(results_for(["d"]), tmp_path / "out")
    assert contents(tmp_path / "out") == contents(tmp_path / "expected")
