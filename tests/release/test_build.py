"""What ships, and what is refused before anything does."""

import json
import re

import pytest

from autograder.records.errors import UsageError
from autograder.records.questions import all_parts
from autograder.records.settings import Course
from autograder.release import build, stubs
from autograder.release.checks import check_handout
from autograder.release.stubs import BEGIN, END

ANSWER = "return sum(math.comb(n_unseen, wrong) for wrong in range(max_wrong + 1))"


@pytest.fixture
def source(checkout, monkeypatch):
    for module in (build, stubs):
        monkeypatch.setattr(module, "SOLUTIONS", checkout / "solutions")
    return checkout / "solutions"


def rebuilt():
    return build.build(Course(), {part: stubs.read_solution(part) for part in all_parts()})


def test_every_stub_raises_and_no_line_of_an_answer_is_left(files, solutions):
    for part, solution in solutions.items():
        module = files[f"{part}.py"].decode()
        assert module.count("raise NotImplementedError()") == len(solution.answers)
        assert "SOLUTION" not in module
        assert all(lines[-1] not in module for lines in solution.answers.values())
    assert b"import math" not in files["pac.py"]
    assert not {"questions.toml", "README.md.j2"} & set(files)


@pytest.mark.parametrize(
    ("old", "new", "lines_on", "problem"),
    [
        (BEGIN, "### BEGIN SOLUTON", 0, "exactly"),
        (BEGIN, "### BEGN SOLUTION", 0, "exactly"),
        (BEGIN, "# begin solution", 0, "exactly"),
        (END, "### ENDSOLUTION", 0, "exactly"),
        (END, f"{END} here", 0, "exactly"),
        (BEGIN, "", 2, f"has no {BEGIN}"),
        ("import math", f"{END}\nimport math", 0, f"has no {BEGIN}"),
        (END, "", -2, "not closed"),
        (BEGIN, f"{BEGIN}\n    {BEGIN}", 0, "not closed"),
        ("    main()", f"    main()\n{BEGIN}", 1, f"has no {END}"),
        (BEGIN, f"inputs = 24\n    {BEGIN}", 0, "outside the markers"),
        (BEGIN, f"# shift by the product\n    {BEGIN}", 0, "outside the markers"),
        (END, f"{END}\n    return 3", 1, "outside the markers"),
        (END, f"{END}\n\n    # or use **", 2, "outside the markers"),
        (f"    {BEGIN}", BEGIN, 0, "indent"),
        (f"{BEGIN}\n    {ANSWER}\n    {END}", ANSWER, 0, "needs ### BEGIN"),
        ("import math", f"{BEGIN}\nimport math\n{END}", 0, "in no function"),
        ("import math", "import math +", 0, "invalid syntax"),
        ("import math", f"import math\n# {ANSWER}", 1, "gives away"),
    ],
)
def test_a_fault_in_a_module_is_refused_at_its_line(source, edit, old, new, lines_on, problem):
    line = edit(source / "pac.py", old, new) + lines_on
    with pytest.raises(UsageError, match=rf"^solutions/pac.py, line {line}: .*{problem}"):
        rebuilt()


def test_a_helper_that_only_an_answer_calls_is_refused(source, edit):
    edit(source / "pac.py", "return 1 << math", "return _power(2) or 1 << math")
    line = edit(source / "pac.py", "def main(", "def _power(n):\n    return 2**n\n\n\ndef main(")
    with pytest.raises(UsageError, match=f"line {line}: .*_power"):
        rebuilt()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pac copy.py", f"{BEGIN}\n"),
        ("old/pac_old.py", "def epsilon(a, b):\n    return a / size(b)\n"),
        ("tests/notes.txt", ANSWER.replace(", ", ",")),
        ("hint.md.j2", "{{ " + repr(ANSWER) + " }}"),
        ("typo.md.j2", "{{ course.treshold }}"),
        ("unclosed.md.j2", "{% if %}"),
    ],
)
def test_a_file_that_cannot_ship_is_named(source, name, text):
    (source / name).parent.mkdir(exist_ok=True)
    (source / name).write_text(f"\n\n{text}")
    with pytest.raises(UsageError, match=f"^solutions/{re.escape(name)}, line 3"):
        rebuilt()


def test_a_symbolic_link_is_refused(source):
    (source / "more").symlink_to(source.parent / "grading")
    with pytest.raises(UsageError, match="more is a symbolic link"):
        rebuilt()


def test_windows_files_backups_and_outputs_change_no_byte(source, files):
    notebook = json.loads((source / "walkthrough.ipynb").read_bytes())
    notebook["metadata"]["widgets"] = {"state": ANSWER}
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
        cell["metadata"]["execution"] = {"started": "today"}
        cell.update(execution_count=3, outputs=[{"output_type": "stream", "text": ANSWER}])
    (source / "walkthrough.ipynb").write_text(json.dumps(notebook, indent=4))
    for path in source.rglob("*"):
        if path.is_file():
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    for name in ("pac.py~", "pac.py.orig", "pac.py.BAK", ".pac.py.swp", "#pac.py#", "pac.pyc"):
        (source / name).write_bytes((source / "pac.py").read_bytes())
    (source / ".#pac.py").symlink_to("an editor's lock")
    assert rebuilt() == files


def test_a_first_week_holds_its_own_part_and_later_weeks_change_no_module(solutions, files):
    week = build.build(Course(parts=["perceptron"]), solutions)
    assert set(files) - set(week) == {
        name.format(part)
        for part in ("decision_tree", "boosting", "pac")
        for name in ("{}.py", "tests/test_{}.py")
    }
    assert all(week[name] == files[name] for name in week if name.endswith(".py"))
    for name in ("README.md", "walkthrough.ipynb", "tests/questions.json", "tests/hints.json"):
        assert b"entropy" in files[name]
        assert b"entropy" not in week[name]


def test_a_question_that_the_handout_leaves_out_is_refused(files):
    handout = files["README.md"].replace(b"### `epsilon`", b"### Epsilon")
    with pytest.raises(UsageError, match="no heading with `epsilon`"):
        check_handout(files | {"README.md": handout}, Course())
