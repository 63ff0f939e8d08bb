import json
import os
import re
import signal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model.errors import UsageError
from autograder.model.flags import Place
from autograder.model.results import PartOutline, QuestionResult, WrittenQuestion
from autograder.report import terminal
from autograder.report.earlier import check_replaceable, read_graded_files, read_results
from autograder.report.folder import locked
from autograder.report.names import page_names
from autograder.report.output import check_output, write_results
from autograder.report.templating import with_code
from tests.helpers import contents
from tests.report.reading import csv_records, marking_data, page, text_of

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
def test_a_formula_stays_text(tmp_path, results_for, name):
    write_results(results_for(["a"], name=name, comment="x;=1"), tmp_path)
    (row,) = csv_records(tmp_path / "grades.csv")
    assert row["name"].replace("'", "") == name and row["name"].strip().startswith("'")
    assert ";=" not in row["remarks"]


@given(st.lists(st.sampled_from([*" :#[\n\r\t\x1b\x85\u2028\u202e", "::error::x", "##["])))
def test_text_cannot_steer_a_terminal_or_a_workflow(pieces):
    line = terminal.inert("".join(pieces))
    assert line.isprintable() and "##[" not in line and not line.lstrip().startswith("::")


def test_the_summary_is_small_and_inert(tmp_path, results_for):
    results = results_for([f"{n}|`\n# <b>{'𝕏' * 400}" for n in range(260)])
    for n, student in enumerate(results.students):
        student.status, student.reason = "refused", f"{n}{'𝕏' * 2000}"
    write_results(results, tmp_path)
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert len(summary.encode()) < 2**20 and "The rest is in report.html" in summary
    rows = [row for row in summary.split("\n") if "<b>" in row]
    assert len(rows) > 200 and all(re.fullmatch("- `[^`]+`: `[^`]+`", row) for row in rows)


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


def test_a_warning_stays_text_in_the_summary(tmp_path, results_for):
    results = results_for(["a"])
    results.warnings = ["Passed over: [x](http://example.org)`\n# @staff <img src=x>.md"]
    write_results(results, tmp_path)
    lines = (tmp_path / "summary.md").read_text("utf-8").split("\n")
    (line,) = (line for line in lines if "example.org" in line or "@staff" in line)
    assert re.fullmatch("- `[^`]+`", line)


@settings(max_examples=40)
@given(
    st.sets(
        st.lists(st.sampled_from([*ODD_IDS, "a", "a.py", ""]), min_size=1, max_size=3).map("/".join)
    )
)
def test_any_files_stay_in_their_students_folder(tmp_path_factory, results_for, paths):
    home = tmp_path_factory.mktemp("home")
    work = {"a": {path: ascii(path).encode() for path in paths}}
    write_results(results_for(["a"]), home / "out", work)
    kept = [name for name in contents(home) if name.startswith("out/work/a/")]
    assert len({name.casefold() for name in kept}) == len(paths)
    assert read_graded_files(home / "out", read_results(home / "out")) == work


def test_work_follows_the_submission(tmp_path, results_for):
    versions = [{"x": b"1", "old/deep/a.py": b""}, {"x/y.py": b"2"}, {"x": b"3"}]
    for files in versions:
        write_results(results_for(["a"]), tmp_path, {"a": files})
        assert contents(tmp_path / "work/a") == files
    assert [path.name for path in (tmp_path / "work/a").iterdir()] == ["x"]
    write_results(results_for(["b"]), tmp_path)
    assert not (tmp_path / "work").exists()


def test_a_manifest_cannot_remove_files_outside(tmp_path, results_for):
    write_results(results_for(["a"]), tmp_path / "out", {"a": {"x": b""}})
    (tmp_path / "mine").write_bytes(b"")
    manifest = json.loads((tmp_path / "out/autograder-files.json").read_bytes())
    names = ["../mine", "work/../../mine", "work/a/../../../mine", str(tmp_path / "mine")]
    manifest |= dict.fromkeys(names, manifest["work/a/x"])
    (tmp_path / "out/autograder-files.json").write_text(json.dumps(manifest))
    write_results(results_for(["a"]), tmp_path / "out", {"a": {"x": b""}})
    assert (tmp_path / "mine").exists()


def test_edited_work_is_not_passed_off_as_graded(tmp_path, results_for):
    write_results(results_for(["a"]), tmp_path, {"a": {"trees.py": b"x = 1"}})
    (tmp_path / "work/a/trees.py").write_text("x = 2")
    with pytest.raises(UsageError, match="not as it was graded"):
        read_graded_files(tmp_path, read_results(tmp_path))


def test_identical_work_is_flagged_and_costs_nothing(tmp_path, results_for):
    results = results_for([f"s{n:02}" for n in range(12)])  # s00 and s11 earn nothing
    work = {s.id: {"trees.py": s.id.encode()} for s in results.students}
    same = {"00 11": b"0", "01 03 04": b"a\nb", "05 06": b"pair", "07 08": b"def entropy(): pass"}
    for ids, text in same.items():
        work |= {f"s{n}": {"trees.py": text} for n in ids.split()}
    work["s01"] = {"trees.py": b"a\r\nb"}
    for index, group in [(3, "A"), (4, "A"), (5, "B"), (6, "B")]:
        results.students[index].group = group
    for _ in range(2):
        write_results(results, tmp_path, work)
    assert {s.id: s.flags for s in results.students if s.flags} == {
        "s01": ["Handed in the same files as s03, s04."],
        "s03": ["Handed in the same files as s01."],
        "s04": ["Handed in the same files as s01."],
    }
    assert all(student.score == student.raw_score for student in results.students)
    assert "s03" not in text_of(tmp_path / "feedback/s01.html")


def test_identical_work_counts_imported_modules_but_no_scratch_file(tmp_path, results_for):
    work = {
        id_: {"trees.py": b"from mine import *", "mine.py": mine, "scratch.py": id_.encode()}
        for id_, mine in [("b", b"x = 1"), ("c", b"x = 1"), ("d", b"x = 2")]
    }
    results = write_results(results_for([*"abcd"]), tmp_path, work)
    assert [student.id for student in results.students if student.flags] == ["b", "c"]


def test_a_page_holds_its_own_work_and_no_model_answer(tmp_path, results_for):
    results = results_for(["a", "b"])
    results.parts.append(PartOutline("Essay", ["why"], "essay"))
    results.written = {"why": WrittenQuestion("Why *so*? <script>", "MODEL")}
    work = {}
    for student in results.students:
        student.questions["why"] = QuestionResult(0, 2, "unmarked")
        code = f"def entropy(p):\n    return CODE_{student.id}".encode()
        work[student.id] = {"trees.py": code, "answers/why.md": f"WORDS_{student.id}".encode()}
    write_results(results, tmp_path, work)
    secrets = {
        name: re.findall(rb"MODEL|CODE_.|WORDS_.", data)
        for name, data in contents(tmp_path).items()
    }
    assert {*secrets["feedback/a.html"]} == {b"CODE_a", b"WORDS_a"}
    assert {*secrets["marking.html"]} == {b"CODE_a", b"CODE_b", b"WORDS_a", b"WORDS_b", b"MODEL"}
    assert secrets["summary.md"] == []
    assert "Why so? <script>" in text_of(tmp_path / "feedback/a.html")


@pytest.mark.parametrize(
    ("status", "advice"),
    [("missing", "tell the course staff"), ("refused", "hand it in again"), ("error", "nothing")],
)
def test_a_student_with_no_mark_is_told_what_to_do(tmp_path, results_for, status, advice):
    results = results_for(["a"])
    student = results.students[0]
    student.status, student.score, student.raw_score, student.questions = status, None, None, {}
    write_results(results, tmp_path)
    assert advice in text_of(tmp_path / "feedback/a.html").partition("What to do next:")[2]


def test_backticks_show_as_code_but_in_a_value(tmp_path, results_for):
    message = "f('`a`')\n  returned \"it's `b`\"\n  The library's `<b>` isn't `'c'`."
    write_results(results_for(["a"], message, notes=["See `d`."], name="`e`"), tmp_path)
    html = page((tmp_path / "feedback/a.html").read_bytes())
    assert [code.text for code in html.select("pre code")] == ["<b>", "'c'"]
    assert "f('`a`')\n  returned \"it's `b`\"" in html.pre.text
    assert "See d." in html.text and "`e`" in html.text


@given(st.text("`'\"\\<>&b \n"))
def test_any_message_stays_text(text):
    html = page(f"<pre>x{with_code(text)}</pre>").pre
    assert {tag.name for tag in html.find_all()} <= {"code"}
    for code in html.find_all():
        code.replace_with(f"`{code.text}`")
    assert html.text == f"x{text}"


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    out = tmp_path / "new/out"
    with locked(out):
        with pytest.raises(UsageError, match="another run is writing"), locked(out):
            pass
        assert out.is_dir()
    with locked(out):
        pass
    assert not any(tmp_path.iterdir())


def outline(title="Trees", questions="abcd", name="trees", function=str):
    return PartOutline(title, [*questions], name, {id_: function(id_) for id_ in questions if name})


@pytest.mark.parametrize(
    ("old", "new", "homeworks", "allowed"),
    [
        ([outline()], [outline(questions="abcxy")], ("hw1", "hw1"), True),
        ([outline(name="")], [outline()], ("", "hw1"), True),
        ([outline()], [outline()], ("hw1", "hw2"), False),
        ([outline()], [outline()], ("hw1", ""), False),
        ([outline()], [outline(), outline(name="more")], ("", ""), False),
        ([outline()], [outline(name="forests")], ("", ""), False),
        ([outline()], [outline(title="More trees")], ("", ""), False),
        ([outline()], [outline(function=str.upper)], ("", ""), False),
        ([outline(name="")], [outline(questions="axyz")], ("", ""), False),
    ],
)
def test_a_folder_belongs_to_one_homework(tmp_path, results_for, old, new, homeworks, allowed):
    first, second = results_for([]), results_for([])
    first.parts, second.parts, first.homework, second.homework = old, new, *homeworks
    write_results(first, tmp_path)
    if allowed:
        assert check_replaceable(tmp_path, second, [], []) == first
    else:
        with pytest.raises(UsageError, match="will not be replaced"):
            check_replaceable(tmp_path, second, [], [])


def test_without_function_names_the_parts_file_is_shown(tmp_path, results_for):
    results = results_for(["a"])
    results.parts[0].functions = {}
    results.students[0].questions["entropy"].failed_at = Place("trees.py", 20)
    write_results(results, tmp_path, {"a": {"trees.py": b"x = 1\n" * 19 + b"x / 0\n"}})
    feedback = page((tmp_path / "feedback/a.html").read_bytes()).select("details[open]")[-1]
    for html in (feedback, marking_data(tmp_path)["entropy"]["items"][0]["html"]):
        assert html.mark.text == "x / 0\n" and len(html.select(".code")[-1].contents) == 20


def test_every_graded_file_is_on_the_page(tmp_path, results_for):
    files = {"trees.py": b"from mine import H as entropy\nBASE = 10", "mine.py": b"def H(p): 7"}
    write_results(results_for(["a"]), tmp_path, {"a": files})
    text = text_of(tmp_path / "feedback/a.html")
    assert all(data.decode() in text for data in files.values())


def test_a_rerun_writes_the_same_bytes_as_a_first_run(tmp_path, results_for):
    def write(out, answer):
        work = {id_: {"trees.py": f"def entropy(p):\n  return {answer}".encode()} for id_ in "ab"}
        write_results(results_for(["a", "b"]), tmp_path / out, work)
        return contents(tmp_path / out)

    write("rerun", "p")
    assert write("rerun", "p") == write("first", "p")
    assert write("rerun", "2 * p") == write("second", "2 * p")


def test_metrics_are_the_last_columns_and_replace_no_other(tmp_path, results_for):
    results = results_for(["a", "b"])
    results.students[1].metrics = {"loss": -2.5e-7, "entropy": 0.25}
    results.same_process = ["entropy"]
    write_results(results, tmp_path)
    first, second = csv_records(tmp_path / "grades.csv")
    assert [*second.items()][-2:] == [("loss", "-2.5e-07"), ("entropy (metric)", "0.25")]
    assert (second["entropy"], first["loss"]) == ("1", "")
    note = page((tmp_path / "report.html").read_bytes()).select_one("#same-process").text
    assert "entropy ran beside the student's code" in note and "fake" in note
