"""Assignments with no questions.toml, with packages, and with written answers."""

from base64 import b64encode

import pytest

from autograder.model.errors import Refused
from tests.intake.downloads import PDF, under, zipped
from tests.intake.snippets import markdown, notebook, sources, texts

SEARCH = b"def search(x, items):\n    return 0\n"
NOTHING = b"print('I ran out of time')\n"
PACKAGE = {"__init__.py": b"from .core import Model\n", "core.py": b"class Model:\n    k = 1\n"}


@pytest.fixture
def one_module(assignment):
    return assignment({"solution.py": SEARCH + b"def main():\n    pass\n"})


@pytest.mark.parametrize("code", [SEARCH, NOTHING])
@pytest.mark.parametrize("size", [2, 7])
@pytest.mark.parametrize("name", ["{}/solution.py", "{}/hw/answer.py", "{}.py", "{}_solution.py"])
def test_a_class_that_defines_few_of_the_names(find, one_module, name, size, code):
    files = {name.format(f"s{n}"): NOTHING if n else code for n in range(size)}
    found = find(files, course=one_module)
    assert not found.single
    assert [each.open().files for each in found.submissions] == [
        {"solution.py": data} for data in files.values()
    ]


def test_a_class_named_by_the_module_and_a_number(find, one_module):
    files = {f"solution{n}.py": SEARCH for n in range(1, 4)}
    assert len(find(files, course=one_module).submissions) == 3


@pytest.mark.parametrize(
    "files",
    [
        {"solution.py": NOTHING},
        {"solution.py": SEARCH, "run.py": b"def main(): 1", "tools/plot.py": NOTHING},
        {"alice.py": b"import maths\n" + SEARCH, "maths.py": NOTHING},
        {"alice.py": NOTHING},
        {"alice.ipynb": notebook("import maths", SEARCH), "maths.py": NOTHING},
        {"alice.ipynb": notebook(SEARCH), "timestamp.txt": "", "figures/a.png": ""},
    ],
)
def test_one_student(find, one_module, files):
    found = find(files, "alice", one_module)
    assert found.single
    assert sources(found.submissions[0].open(), "solution") == list(files)[:1]


@pytest.mark.parametrize("name", ["ab_test.py", "Copy of ab_test.py"])
def test_a_part_may_be_named_like_a_test(read, assignment, name):
    course = assignment({"ab_test.py": SEARCH, "other_test.py": b"def test_it(): pass"})
    assert course.parts == ["ab_test"]
    assert read({name: SEARCH, "other_test.py": b""}, course).files == {"ab_test.py": SEARCH}


def test_given_lines_around_a_blank_are_not_work(read, assignment):
    module = "def search(x):\n    out = None\n{}\n    return out\n"
    solution = module.format("    ### BEGIN SOLUTION\n    out = x\n    ### END SOLUTION")
    stub, worked = module.format("    raise NotImplementedError()"), module.format("    out = 1")
    course = assignment({"solution.py": solution})
    work = read({"solution.py": stub, "hw.ipynb": notebook(worked, stub)}, course)
    assert sources(work, "solution") == ["hw.ipynb"]
    assert b"NotImplementedError" not in work.files["solution.py"]


def test_answers_that_are_variables_are_found_in_a_notebook(read, assignment):
    course = assignment({"quiz.py": b"best_k = 3\n"})
    assert b"best_k = 5" in read({"hw.ipynb": notebook("best_k = 5")}, course).files["quiz.py"]


def test_a_name_that_two_parts_have_does_not_say_which_a_file_is(read, assignment):
    fit = b"def fit():\n    return 1\n"
    course = assignment({"knn.py": fit + SEARCH, "svm.py": fit + b"def margin(): 1"})
    assert read({"knn.py": fit + SEARCH}, course).files.keys() == {"knn.py"}


@pytest.mark.parametrize(
    "files",
    [
        under("learn", PACKAGE),
        {"hw.zip": zipped(under("learn/src/Learn", PACKAGE) | {"learn/setup.py": b""})},
        PACKAGE,
        {"__init__.py": PACKAGE["__init__.py"], "core-1.py": PACKAGE["core.py"]},
    ],
)
def test_a_package(read, assignment, files):
    course = assignment(under("learn", PACKAGE) | {"other.py": SEARCH})
    work = read(files | {"other.py": SEARCH}, course)
    assert work.files.items() >= (under("learn", PACKAGE) | {"other.py": SEARCH}).items()
    assert sum(path.startswith("learn/") for path in work.files) == 2
    assert len(sources(work, "learn")) == 1 and not work.doubts


def test_a_package_in_the_notebook_editions_cells(read, assignment):
    course = assignment(under("learn", PACKAGE))
    cells = [f"%%module learn/{path}\n{data.decode()}" for path, data in PACKAGE.items()]
    work = read({"hw.ipynb": notebook(*cells, 'check("k", my_module("learn"))')}, course)
    assert work.files.keys() == under("learn", PACKAGE).keys() and not work.notes + work.doubts
    assert work.files["learn/core.py"].startswith(b"# %% cell 2\n\nclass Model")


def test_a_package_is_not_a_student(find, assignment):
    course = assignment(under("learn", PACKAGE))
    assert find(under("learn", PACKAGE), "alice", course).single
    assert find(PACKAGE, "learn", course).single
    found = find(under("a/learn", PACKAGE) | under("b/learn", PACKAGE), course=course)
    assert [each.id for each in found.submissions] == ["a", "b"]


def test_a_module_and_a_package_stand_for_each_other(read, assignment):
    course = assignment(under("learn", PACKAGE) | {"other.py": SEARCH})
    files = {"learn.py": PACKAGE["core.py"], "other/__init__.py": SEARCH}
    assert read(files, course).files == files


QUESTIONS = """
[solution]
title = "Code"
questions = [{ id = "search", points = 5 }]
[essay]
title = "Words"
questions = [{ id = "why", points = 2, manual = true }, { id = "how", points = 2, manual = true }]
"""
ESSAY = "# Words\n\n### `why`: the reason\n\nWhy?\n\n{}\n\n### `how`\n\nHow?\n\n{}\n"
MODEL = "### BEGIN SOLUTION\nThe model answer.\n### END SOLUTION"
BLANK = "YOUR ANSWER HERE"
WRITTEN = ESSAY.format("Because é.", BLANK)


@pytest.fixture
def written(assignment):
    essay = ESSAY.format(MODEL, MODEL)
    return assignment({"questions.toml": QUESTIONS, "solution.py": SEARCH, "essay.md": essay})


@pytest.mark.parametrize(
    "files",
    [
        {"essay.md": WRITTEN, "README.md": ESSAY.format("The handout.", "")},
        {"hw/Essay (1).md.txt": WRITTEN.replace("\n", "\r\n").encode("utf-16")},
        {"mine.txt": WRITTEN.encode("cp1252"), "essay.md": ESSAY.format(BLANK, BLANK)},
        {"essay.md": WRITTEN.replace("\n", "\r")},
        {"hw.ipynb": notebook(markdown(WRITTEN))},
        {
            "hw.ipynb": notebook(
                markdown("### `why`\n\nWhy?"),
                markdown("Because é.", grade_id="why", solution=True),
                markdown(BLANK, grade_id="how", solution=True),
            )
        },
        {
            "hw.ipynb": notebook(
                *map(markdown, ["### `why`", "Why?", "Because é.", "## Code", "Given words."]),
                *map(markdown, ["### `how`", BLANK, "### `search` (5 points)", "Given words."]),
            )
        },
    ],
)
def test_written_answers_alone_are_work(read, written, files):
    work = read(files, written)
    assert work.files == {"answers/why.md": "Because é.".encode()}
    assert texts(work.doubts) == ["No file holds solution.py."]


PNG = b"\x89PNG\r\n\x1a\n"
JPEG = b"\xff\xd8\xff\xe0"


def test_everything_under_a_question_reaches_its_marker(read, written):
    outputs = [{"text": ["3", "\n"]}, {"data": {"image/png": b64encode(PNG).decode() + "\n"}}]
    photo = {"my photo.jpg": {"image/jpeg": b64encode(JPEG).decode()}}
    cells = [
        markdown("### `why`\n\nWhy?"),
        markdown(BLANK, grade_id="why", solution=True),
        markdown("## My answer\n\nIt goes on."),
        {"cell_type": "code", "source": "plot(3)", "outputs": outputs},
        markdown("![A proof](attachment:my%20photo.jpg)") | {"attachments": photo},
        markdown("### `how`\n\nHow?"),
        markdown("# In a code cell.", grade_id="how") | {"cell_type": "code"},
        markdown("## How it is marked") | {"id": "cell-9"},
        SEARCH,
    ]
    files = read({"hw.ipynb": notebook(*cells)}, written).files
    assert files["answers/why.md"].decode().split("\n\n") == [
        "## My answer",
        "It goes on.",
        "```python\nplot(3)\n```",
        "```text\n3\n```",
        "![](answers/why/1.png)",
        "![A proof](answers/why/2.jpg)",
    ]
    assert (files["answers/why/1.png"], files["answers/why/2.jpg"]) == (PNG, JPEG)
    assert files["answers/how.md"] == b"```python\n# In a code cell.\n```"


@pytest.mark.parametrize(
    "picture",
    [
        "![a](figures/plot%20(1).png)",
        '![a](<./figures/plot (1).png> "A title")',
        "![a](C:\\Users\\me\\plot (1).png)",
        '<img width="300" src="figures/plot (1).png" />',
        f"![a](data:image/png;base64,{b64encode(PNG).decode()})",
    ],
)
def test_a_picture_in_a_markdown_file_reaches_its_marker(read, written, picture):
    essay = ESSAY.format(picture, "![gone](../../secret.png)")
    files = read(under("hw", {"essay.md": essay, "figures/plot (1).png": PNG}), written).files
    assert files["answers/why.md"].endswith(b"](answers/why/1.png)")
    assert files["answers/why/1.png"] == PNG
    assert b"not shown: gone was not handed in" in files["answers/how.md"]


def test_the_marker_sees_each_different_answer(read, written):
    work = read({"essay.md": WRITTEN, "old/essay.md": ESSAY.format("No idea.", BLANK)}, written)
    assert work.files["answers/why.md"].decode() == (
        "From essay.md:\n\nBecause é.\n\nFrom old/essay.md:\n\nNo idea."
    )


def test_answers_that_cannot_be_found_are_doubts(read, written):
    work = read({"solution.py": SEARCH, "essay.md": "Because.", "essay.pdf": PDF}, written)
    assert work.files == {"solution.py": SEARCH, "essay.md": b"Because."}
    assert all(word in " ".join(texts(work.doubts)) for word in ("`why`", "`how`", "essay.pdf"))


def test_a_document_alone_is_refused(read, written):
    with pytest.raises(Refused, match=r"solution\.py, essay\.md"):
        read({"essay.pdf": PDF}, written)


def test_a_class_of_written_answers(find, written):
    found = find({"alice.md": WRITTEN, "bob.md": WRITTEN, "notes.md": ""}, course=written)
    assert [each.id for each in found.submissions] == ["alice", "bob"]


@pytest.mark.parametrize(
    "middle",
    [
        markdown("#### Unlike `how`"),
        markdown("## What `search` does"),
        markdown("```python\n# as in `how`\n```"),
        SEARCH,
    ],
)
def test_a_students_own_heading_or_code_cuts_no_answer(read, written, middle):
    why = markdown("### `why`: the reason (2 points)\n\nWhy?")
    cells = [why, markdown("First."), middle, markdown("Last."), markdown("### `how`\n\nSo.")]
    files = read({"hw.ipynb": notebook(*cells)}, written).files
    assert files["answers/why.md"].startswith(b"First.")
    assert files["answers/why.md"].endswith(b"Last.")
    assert files["answers/how.md"].endswith(b"So.")


def test_words_in_a_heading_reach_the_marker(read, written):
    essay = ESSAY.format(BLANK, "So.\n\n### `why`, continued\n\nMore.")
    essay = essay.replace("the reason", "the reason is 42")
    answer = read({"essay.md": essay}, written).files["answers/why.md"]
    assert b"is 42" in answer and answer.endswith(b"More.")
