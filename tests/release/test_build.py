"""What ships, and what is refused before anything does."""

import json
import re

import pytest

from autograder.course.settings import read_course
from autograder.course.solution_markers import BEGIN, END
from autograder.model.errors import UsageError
from autograder.release.build import build
from tests.helpers import write
from tests.release.varied import write_varied

ANSWER = 'return sum(letter in "aeiou" for letter in word)'
TOP = '"""Things to do with a word."""'


def built(folder, settings=""):
    (folder / "course.toml").write_text(f'source = "."\n{settings}')
    return build(read_course(folder / "course.toml"))


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "metadata": {}} | each for each in cells]})


def test_every_stub_raises_and_no_line_of_an_answer_is_left(small, solutions):
    files = built(small)
    for path in solutions.modules:
        assert files[path].count(b"raise NotImplementedError()") == 2
    everything = b"".join(files.values()).decode()
    assert all(answer.body.strip() not in everything for answer in solutions.answers)
    assert "END SOLUTION" not in everything
    assert "questions.toml" not in files
    assert re.findall(r"(?m)^(\w+)==", files["requirements.txt"].decode()) == ["pytest"]


def test_packages_classes_and_written_parts_ship_as_stubs(tmp_path):
    files = built(write_varied(tmp_path))
    module = files["models/mean.py"].decode()
    assert module.count("raise NotImplementedError()") == 2
    # The docstring's example needs Fraction, and the given code needs median.
    assert module.startswith("from fractions import Fraction\nfrom statistics import median\n")
    assert files["models/__init__.py"] == b"from .mean import Mean\n"
    assert files["scaling.py"].startswith(b"def fit(values):\n    # YOUR CODE HERE")
    assert files["essay.md"] == b"## `why_mean`\n\nWhy the mean?\n\nYOUR ANSWER HERE\n"
    assert "essay.py" not in files
    assert files["data/heights.txt"] == b"1\n2\n6\n"
    week = built(tmp_path, 'parts = ["scaling"]')
    assert not [name for name in week if name.startswith(("models", "essay"))]
    assert b"drowns" not in week["scaling.md"]


def test_a_question_may_name_a_class_with_several_stubs(tmp_path, edit):
    questions = write_varied(tmp_path) / "solutions" / "questions.toml"
    edit(questions, '"Mean.fit"', '"Mean"')
    edit(questions, 'function = "mean.Mean.predict"', 'uses = "Mean.predict"')
    passage = built(tmp_path)["README.md"].decode().partition("`models_fit`")[2]
    assert re.findall(r"Write `(\S+)`", passage) == ["Mean.fit", "Mean.predict"]


@pytest.mark.parametrize(
    ("old", "new", "lines_on", "problem"),
    [
        (BEGIN, "### BEGIN SOLUTON", 0, "a line of its own"),
        (BEGIN, "### BEGN SOLUTION", 0, "a line of its own"),
        (BEGIN, "# begin solution", 0, "a line of its own"),
        (END, "### ENDSOLUTION", 0, "a line of its own"),
        (END, f"# Stop at {END}", 0, "a line of its own"),
        (TOP, "LIMIT = 3  # SOLUTION", 0, "put this line between"),
        (BEGIN, "", 2, f"has no {BEGIN}"),
        (TOP, f"{END}\n{TOP}", 0, f"has no {BEGIN}"),
        (END, "", -2, "not closed"),
        (BEGIN, f"{BEGIN}\n    {BEGIN}", 0, "not closed"),
        (f"{ANSWER}\n    {END}", ANSWER, -1, f"has no {END}"),
        (f"    {END}", f"LIMIT = 3\n{END}", -2, "end outside it"),
        (TOP, f"{BEGIN}\nif 1 > 2:\n{END}\n    pass", 0, "whole statements"),
        (TOP, f"if 1:\n {BEGIN}\n a = 1\nb = 2\n{END}", 1, "the same block"),
        (TOP, f'"""\n{BEGIN}\nUse sum.\n{END}\n"""', 1, "inside a docstring"),
        (TOP, f"def f(\n{BEGIN}\nn=3,\n{END}\n):\n    pass", 1, "signature"),
        (TOP, f"def f():  {BEGIN}\n    return 3\n{END}", 0, "the whole definition"),
        (TOP, f"SIZES = [\n{BEGIN}\n1]\n{END}", 1, "not Python without"),
        (f"{BEGIN}\n    {ANSWER}\n    {END}", ANSWER, -6, "needs ### BEGIN"),
        (TOP, "import math +", 0, "invalid syntax"),
        (TOP, f"{TOP}\n# {ANSWER}", 1, "gives away"),
    ],
)
def test_a_fault_in_a_module_is_refused_at_its_line(small, edit, old, new, lines_on, problem):
    line = edit(small / "solutions" / "word_games.py", old, new) + lines_on
    with pytest.raises(UsageError, match=rf"^solutions/word_games.py, line {line}: .*{problem}"):
        built(small)


def test_a_file_that_only_an_answer_names_is_not_released(tmp_path, edit):
    source = write_varied(tmp_path) / "solutions"
    shown = "![](figures/the%20proof.svg) <img src='../data/fit.png'> ![](shown/both.png)"
    shown += "![](answers/both.png) See README.md."
    edit(source / "essay.md", "No other", f"{shown}\nNo other")
    edit(source / "essay.md", "Why the mean?", "Why the mean? ![](shown/both.png)")
    uses = "import shortcut\n    open('data/heights.txt').close()\n    return math"
    edit(source / "scaling.py", "return math", uses)
    secret = {"figures/the proof.svg": "<image href='step.png'/>", "figures/step.png": b"\0"}
    secret |= {"shortcut.py": "", "answers/both.png": b"\0"}
    write(
        source, secret | {"shown/both.png": b"\0", "unnamed.png": b"\0", "../data/fit.png": b"\0"}
    )
    notes = []
    files = build(read_course(tmp_path / "course.toml"), notes=notes)
    assert not {*secret, "data/fit.png"} & set(files)
    assert {"shown/both.png", "unnamed.png", "data/heights.txt", "README.md"} <= set(files)
    assert len(notes) == 5 and "solutions/shortcut.py is not released" in notes[4]


def test_a_template_reads_any_table_in_data(small):
    write(small, {"data/facts.toml": "sides = 4", "data/broken.toml": "="})
    write(small, {"solutions/note.md.j2": "{{ facts.sides }} sides"})
    assert built(small)["note.md"] == b"4 sides"


def test_a_question_that_names_no_function_is_refused(small, edit):
    edit(small / "solutions" / "questions.toml", '"shout"', '"edge_cases"')
    with pytest.raises(UsageError, match=r"word_games defines no edge_cases.*`uses`"):
        built(small)


def test_a_helper_that_only_an_answer_calls_is_refused(small, edit):
    module = small / "solutions" / "shapes.py"
    edit(module, "return width *", "return _same(width) *")
    line = edit(module, "def volume(", "def _same(n):\n    return n\n\n\ndef volume(")
    with pytest.raises(UsageError, match=f"line {line}: .*_same"):
        built(small)
    edit(module, "    return n\n", f"    {BEGIN}\n    return n\n    {END}\n")
    assert b"def _same(n):\n    # YOUR CODE HERE" in built(small)["shapes.py"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("scaling copy.py", f"{BEGIN}\n"),
        ("old/scaling_old.py", "def fit(values):\n    return max(values)\n"),
        ("models/mean_old.py", "class Mean: pass; def predict(self, count): pass\n"),
        ("tests/notes.txt", "return math.fabs(max(values)\n-min(values))"),
        ("hint.md.j2", "{{ 'return [self.centre for _ in range(count)]' }}"),
        ("notes.md", "No other constant has a smaller\nsquared error, they say."),
        ("typo.md.j2", "{{ course.treshold }}"),
        ("unclosed.md.j2", "{% if %}"),
    ],
)
def test_a_file_that_cannot_ship_is_named(tmp_path, name, text):
    write(write_varied(tmp_path) / "solutions", {name: f"\n\n{text}".replace("; def", "\n#def")})
    with pytest.raises(UsageError, match=f"^solutions/{re.escape(name)}, line [34]"):
        built(tmp_path)


def test_a_model_answer_in_its_own_question_is_refused(tmp_path, edit):
    leak = "So that no feature drowns out the others."
    line = edit(write_varied(tmp_path) / "solutions" / "scaling.md", "Why scale?", leak)
    with pytest.raises(UsageError, match=f"scaling.md, line {line}: .* answer to why_scale"):
        built(tmp_path)


@pytest.mark.parametrize(
    ("name", "problem"),
    [("notes.txt", "gives away"), ("README.md", "UTF-8"), ("word_games.py", "UTF-8")],
)
def test_a_file_in_utf_16_is_neither_garbled_nor_passed_over(small, name, problem):
    (small / "solutions" / name).write_text(ANSWER, encoding="utf-16")
    with pytest.raises(UsageError, match=f"^solutions/{name}.*{problem}"):
        built(small)


def test_a_symbolic_link_is_refused(small):
    (small / "solutions" / "more").symlink_to(small / "grading")
    with pytest.raises(UsageError, match="more is a symbolic link"):
        built(small)


def test_windows_files_backups_and_outputs_change_no_byte(tmp_path):
    source = write_varied(tmp_path) / "solutions"
    write(source, {"tour.ipynb": notebook({"source": "1"})})
    files = built(tmp_path)
    output = {"output_type": "stream", "text": (source / "scaling.py").read_text()}
    run = {"source": "1", "execution_count": 3, "outputs": [output], "metadata": {"a": output}}
    write(source, {"tour.ipynb": notebook(run)})
    for path in source.rglob("*.*"):
        if path.is_file():
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    for name in ("m.py~", "m.py.orig", "m.py.BAK", ".m.py.swp", "#m.py#", "m.pyc", "models/m.py~"):
        (source / name).write_bytes((source / "scaling.py").read_bytes())
    (source / ".#scaling.py").symlink_to("an editor's lock")
    assert built(tmp_path) == files


def test_a_first_week_holds_its_own_part_and_later_weeks_change_no_module(small):
    cell = {"source": "vowels", "metadata": {"tags": ["part:word_games"]}}
    write(small / "solutions", {"tour.ipynb": notebook(cell), "tests/test_word_games.py": ""})
    files, week = built(small), built(small, 'parts = ["shapes"]')
    tests = ["tests/test_word_games.py", "tests/test_word_games_docstrings.py"]
    assert set(files) - set(week) == {"word_games.py", *tests}
    assert week["shapes.py"] == files["shapes.py"]
    assert b"vowels" in files["README.md"] and b"vowels" in files["tour.ipynb"]
    assert [name for name, data in week.items() if b"vowels" in data] == []


def headings(files):
    return re.findall(r"(?m)^#+ .*", files["README.md"].decode())


def test_the_handout_is_generated_from_the_docstrings(small):
    files = built(small)
    assert headings(files)[-3:] == [
        "## Word games",
        "### `shout` (10 points)",
        "### `vowels` (40 points)",
    ]
    assert b"The area of a rectangle.\n\n    >>> area(2, 5)\n    10\n" in files["README.md"]


@pytest.mark.parametrize("written", ["area", "volume"])
def test_a_question_that_the_handout_leaves_out_joins_its_part(small, written):
    text = f"# Mine\n## Boxes\n### `{written}`\n```sh\n# `shout`\n```\n#### More\n## Submit\n"
    (small / "solutions" / "README.md").write_text(text)
    own = [f"### `{written}`", "# `shout`", "#### More"]
    shapes = {
        "area": [*own, "### `volume` (20 points)"],
        "volume": ["### `area` (30 points)", *own],
    }
    words = ["## Word games", "### `shout` (10 points)", "### `vowels` (40 points)"]
    assert headings(built(small)) == ["# Mine", "## Boxes", *shapes[written], *words, "## Submit"]


def test_without_markers_nothing_ships(tmp_path):
    write(tmp_path, {"solutions/knn.py": "def f():\n    return 1\n", "grading/test_f.py": ""})
    with pytest.raises(UsageError, match=r"knn\.py would ship whole"):
        built(tmp_path)
