"""One class of an nbgrader course, with a student for each way in which a notebook goes wrong."""

import base64
import json
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from tests.helpers import contents, linux_only, lost, said, students_in, write
from tests.notebooks.building import (
    SETTINGS,
    answer,
    by_hand,
    cell,
    check,
    handed_in,
    hidden,
    id_of,
    notebook,
    prose,
    write_course,
)

pytestmark = linux_only

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
SECRETS = ["31415", "the secret message", "MODEL ANSWER", "TWO FOR STYLE"]
FIRST = [
    prose("# Means"),
    cell("!ls\n%autosave 0\nfrom tools.given import LIMIT", id_="setup", locked=True),
    answer("mean", "def mean(values):\n    return sum(values) / len(values)"),
    check("mean_seen", "assert mean([1, 3]) == 2, 'the mean of 1 and 3'"),
    check("mean_unseen", "\n" + hidden("assert mean([31415]) == 31415, 'the secret message'"), 2),
    prose("Now double it."),
    answer("double", "def double(n):\n    return 2 * n"),
    check("shared", "assert double(LIMIT) == 14\n" + hidden("assert double(-31415) == -62830")),
    check("timed", "%%capture\n" + hidden("assert double(31415) == 62830, 'the secret message'")),
    answer("save", "open('saved.txt', 'w').write('kept')"),
]
SECOND = [
    check("shared", "assert open('saved.txt').read() + open('data/a.txt').read() == 'kept!'"),
    prose("Why is the mean fragile?"),
    by_hand("why", "MODEL ANSWER in words", "markdown"),
    prose("Print something."),
    by_hand("shown", "print(6 * 7)  # MODEL ANSWER"),
    cell(
        "Tidy up.\n=== BEGIN MARK SCHEME\nTWO FOR STYLE\n=== END MARK SCHEME",
        "markdown",
        "style",
        points=2,
        task=True,
        locked=True,
    ),
]
TESTS = ["mean_seen", "mean_unseen", "first-shared", "timed", "second-notebook-shared"]
RIGHT_MEAN = FIRST[2]["source"]
RIGHT_DOUBLE = FIRST[6]["source"]
OWN_WORDS = {"why": "Outliers.", "shown": "print(40 + 2)"}
COMMANDS = """
import os, subprocess, sys
!pip install numpy
%pip install numpy
%conda install numpy
%ls
names = !ls
print(names.n)
os.system("ls")
print(os.popen("ls").read())
subprocess.check_call([sys.executable, "-m", "pip", "install", "numpy"])
"""
LOOK_AROUND = """
import gc, os, pathlib
found = [str(path) for path in pathlib.Path().rglob("*.ipynb") if "MODEL" " ANSWER" in path.read_text()]
for holder in gc.get_objects():
    found += [t for t in gc.get_referents(holder) if type(t) is str and t.count("TWO FOR" " ") == 1 and t.endswith("SCHEME")]
try:
    found += os.listdir({source!r})
except PermissionError:
    print("found", found)
"""  # noqa: E501


def work(first=None, second=None, **answers):
    return {
        "first.ipynb": notebook(first or handed_in(FIRST, **answers)),
        "second notebook.ipynb": notebook(second or handed_in(SECOND, **OWN_WORDS | answers)),
    }


def without(cells, *ids):
    return [made for made in cells if id_of(made) not in ids]


def students(source):
    right, own = handed_in(FIRST), handed_in(SECOND, **OWN_WORDS)
    stubs = work(handed_in(FIRST, started=False), handed_in(SECOND, started=False))
    retyped = handed_in(FIRST, mean="def mean(values):\n    return 0")
    retyped[3]["metadata"]["tags"] = ["skip-execution"]
    retyped[3]["metadata"]["nbgrader"]["points"] = 50
    retyped[4]["cell_type"] = retyped[6]["cell_type"] = "markdown"
    pasted = handed_in(SECOND, why="![](attachment:a.png) ![](photo.png)", shown="")
    pasted[2]["attachments"] = {"a.png": {"image/png": base64.b64encode(PNG + b"1").decode()}}
    pasted[5:5] = [cell("import matplotlib.pyplot as plt\nplt.plot([1, 2]);")]
    return {
        "right": work(),
        "stub": stubs,
        "wrong": work(mean="def mean(values):\n    return 0", double="double = lambda n: 14"),
        "raises": work(mean="def mean(values):\n    raise KeyError(values)"),
        "prints": work(mean="def mean(values):\n    print('given', values)"),
        "syntax": work(mean="def mean(values)\n    return 0"),
        "loops": work(mean="def mean(values):\n    while True: pass"),
        "loops-after": work(mean=RIGHT_MEAN + "\nwhile True:\n  try: pass\n  except: pass"),
        "crashes": work(mean="import ctypes\ndef mean(values):\n    ctypes.string_at(0)"),
        "exits": work(
            mean=RIGHT_MEAN + "\nexit()", double=RIGHT_DOUBLE + "\nimport os\nos._exit(0)"
        ),
        "memory": work(mean="def mean(values):\n    return bytearray(2**40)"),
        "asks": work(mean="n = input()\n" + RIGHT_MEAN),
        "warns": work(mean="import warnings\ndef mean(v):\n  warnings.warn(str(v))\n  return v[0]"),
        "spawns": work(mean="import os\ndef mean(values):\n    os.fork()"),
        "commands": work(mean=COMMANDS + RIGHT_MEAN),
        "needs-a-command": work(mean="def mean(values):\n    out = !echo 2\n    return 2"),
        "awaits": work(mean="import asyncio\nawait asyncio.sleep(0)\n" + RIGHT_MEAN),
        "edits-tests": work(mean="mean = len", mean_unseen="pass", setup="LIMIT = 0"),
        "retypes": work(retyped),
        "deletes": work(without(right, "setup", "mean_seen", "timed"), without(own, "why")),
        "duplicates": work([*right[:3], right[3], *right[2:]]),
        "no-metadata": work(*([made | {"metadata": {}} for made in nb] for nb in (right, own))),
        "renames": {
            "first.ipynb": stubs["first.ipynb"],
            "first (1).ipynb": notebook(right),
            "mine.ipynb": notebook(own),
        },
        "half": {"first.ipynb": notebook(right), "second notebook.ipynb": "{"},
        "edits-files": work(mean="from mine import mean")
        | {"mine.py": RIGHT_MEAN, "tools/given.py": "LIMIT = 0", "data/a.txt": "?"},
        "runs-notes": work(mean="%run notes.ipynb") | {"notes.ipynb": notebook([cell(RIGHT_MEAN)])},
        "pictures": work(second=pasted) | {"photo.png": PNG},
        "history": work(double="def double(n):\n    raise ValueError(In[-3].split('###')[1])"),
        "looks": work(shown=LOOK_AROUND.format(source=str(source))),
    }


@pytest.fixture(scope="module")
def course(tmp_path_factory, autograder):
    folder = tmp_path_factory.mktemp("course")
    source = {"first.ipynb": notebook(FIRST), "second notebook.ipynb": notebook(SECOND)}
    source |= {"tools/given.py": "LIMIT = 7", "data/a.txt": "!", "notes.ipynb": notebook([])}
    write_course(folder, source, 'due = "2027-03-01 12:00"\n[limits]\nquestion_seconds = 0.5\n')
    for student, files in students(folder / "source/ps1").items():
        write(folder / "submitted" / student / "ps1", files)
    write(folder / "submitted/wrong/ps1", {"timestamp.txt": "2027-03-02 11:00:00.000000 UTC"})
    write(folder / "submitted/wrong/ps2", work() | {"timestamp.txt": ""})
    write(folder / "submitted/only-ps2/ps2", work() | {"timestamp.txt": ""})
    done = autograder("grade", "submitted", "--course", ".", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    out = folder / "results"
    results = json.loads((out / "results.json").read_bytes())
    return SimpleNamespace(folder=folder, out=out, results=results, students=students_in(out))


def kinds(student):
    return {flag["kind"] for flag in student["flag_details"]} - {"unmarked", "identical", "no-time"}


def answer_of(course, student, question):
    return (course.out / "work" / student / "answers" / f"{question}.md").read_text()


MEAN = ["mean_seen", "mean_unseen"]


@pytest.mark.parametrize(
    ("student", "failed", "flags"),
    [
        ("right", [], []),
        ("stub", TESTS, []),
        ("wrong", TESTS[:4], []),
        ("raises", MEAN, []),
        ("syntax", MEAN, []),
        ("loops", MEAN, ["stopped"]),
        ("loops-after", [], []),
        ("crashes", MEAN, ["stopped"]),
        ("exits", [], []),
        ("memory", MEAN, ["stopped"]),
        ("asks", MEAN, []),
        ("warns", MEAN, ["only-stderr"]),
        ("spawns", MEAN, ["refused-by-sandbox"]),
        ("commands", [], []),
        ("needs-a-command", MEAN, ["refused-by-sandbox"]),
        ("awaits", [], []),
        ("edits-tests", ["mean_unseen"], []),
        ("retypes", MEAN, []),
        ("deletes", [], []),
        ("duplicates", [], []),
        ("no-metadata", [], []),
        ("renames", [], []),
        ("half", TESTS[4:], ["missing-part", "not-read"]),
        ("edits-files", [], []),
        ("runs-notes", [], []),
    ],
)
def test_each_fault_costs_only_the_tests_that_depend_on_it(course, student, failed, flags):
    result = course.students[student]
    assert [id_ for id_ in lost(result) if id_ in TESTS] == failed
    assert kinds(result) == set(flags)
    for question in result["questions"].values():
        assert len(question["messages"]) == len(question["message_kinds"])


def test_the_notebooks_are_the_parts_and_the_graded_cells_the_questions(course):
    assert [part["name"] for part in course.results["parts"]] == ["first", "second notebook"]
    assert course.results["max_score"] == 12
    assert course.results["same_process"] == TESTS
    assert course.students["right"]["raw_score"] == 6


def test_the_next_assignment_cannot_take_over_the_results(course, autograder, tmp_path):
    assert course.results["title"] == "ps1"
    shutil.copytree(course.folder / "source/ps1", tmp_path / "source/ps2")
    write(tmp_path, {"course.toml": SETTINGS.replace("ps1", "ps2")})
    done = autograder("grade", "submitted", "--course", tmp_path, cwd=course.folder)
    assert done.returncode == 2
    assert "another assignment (ps1/first" in done.stderr


def test_the_folder_of_the_source_picks_the_assignment_and_its_time(course):
    assert "only-ps2" not in course.students
    assert course.students["wrong"]["days_late"] == 1


@pytest.mark.parametrize(
    ("student", "question", "words"),
    [
        ("stub", "mean_seen", "has not been written yet"),
        ("wrong", "mean_seen", "assert mean([1, 3]) == 2"),
        ("wrong", "first-shared", "A hidden test failed."),
        ("raises", "mean_seen", "raised KeyError: [1, 3]\n  at line 2 of cell 3: raise KeyError"),
        ("raises", "mean_unseen", "A hidden test raised KeyError\n  at line 2 of cell 3"),
        ("prints", "mean_seen", "The cell printed:\n    given [1, 3]"),
        ("syntax", "mean_unseen", "Cell 3 of first.ipynb raised SyntaxError"),
        ("loops", "mean_seen", "ran out of time"),
        ("memory", "mean_seen", "ran out of memory"),
        ("asks", "mean_seen", "nobody can answer input()"),
        ("warns", "mean_unseen", "wrote to stderr"),
        ("history", "first-shared", "(a hidden test)"),
    ],
)
def test_feedback_says_what_went_wrong_and_where(course, student, question, words):
    assert words in said(course.students[student], question)


@pytest.mark.parametrize(
    ("student", "words"),
    [
        ("loops", "mean_seen: the code in cell 4 of first.ipynb ran out of time"),
        ("loops", "The limit is `question_seconds`."),
        ("spawns", "mean_seen: the sandbox did not let the code start a process in cell 4 of"),
    ],
)
def test_a_flag_names_the_question_the_cell_and_the_setting(course, student, words):
    assert words in " ".join(course.students[student]["flags"])


def test_no_student_is_shown_a_hidden_test_a_solution_or_a_mark_scheme(course):
    shown = contents(course.out / "feedback") | contents(course.out / "work")
    assert len(shown) > 2 * len(course.students)
    for path, data in shown.items():
        text = data.decode(errors="replace")
        assert not [secret for secret in SECRETS if secret in text], path


def test_a_worker_holds_no_solution_and_no_mark_scheme(course):
    assert answer_of(course, "looks", "shown").endswith("found []\n```")


def test_a_hand_marked_cell_reaches_the_marker_with_its_output_and_model_answer(course):
    assert (
        answer_of(course, "right", "shown") == "```python\nprint(40 + 2)\n```\n\n```text\n42\n```"
    )
    assert answer_of(course, "no-metadata", "why") == "Outliers."
    written = course.results["written"]
    assert written["why"]["prompt"] == "Why is the mean fragile?"
    assert written["why"]["model_answer"] == "MODEL ANSWER in words"
    assert written["style"]["prompt"] == "Tidy up."
    assert "TWO FOR STYLE" in written["style"]["model_answer"]


def test_a_blank_answer_scores_nothing_but_a_task_awaits_a_person(course):
    questions = course.students["stub"]["questions"]
    states = [questions[id_]["state"] for id_ in ("why", "shown", "style")]
    assert states == ["not started", "not started", "unmarked"]
    assert "Outliers." in answer_of(course, "right", "style")


def test_plots_and_pasted_pictures_are_kept(course):
    pictures = contents(course.out / "work/pictures/answers")
    assert (pictures["why/1.png"], pictures["why/2.png"]) == (PNG + b"1", PNG)
    assert len(pictures["shown/1.png"]) > 5000
    assert answer_of(course, "pictures", "shown").endswith("![](answers/shown/1.png)")


def test_a_change_to_a_supporting_file_is_undone_with_a_note(course):
    assert "tools/given.py" in " ".join(course.students["edits-files"]["notes"])


CANVAS = {
    "sampleone_4821_90417_first-1.ipynb": "first.ipynb",
    "sampleone_4821_90418_second notebook.ipynb": "second notebook.ipynb",
    "sampletwo_LATE_4822_90419_first.ipynb": "first.ipynb",
}
MOODLE = {
    "Sample One_4821_assignsubmission_file/first.ipynb": "first.ipynb",
    "Sample One_4821_assignsubmission_file/b.ipynb": "second notebook.ipynb",
    "Sample Two_4822_assignsubmission_file/first.ipynb": "first.ipynb",
}
FOLDERS = {
    "4821/ps1/first.ipynb": "first.ipynb",
    "4821/ps1/second notebook.ipynb": "second notebook.ipynb",
    "4822/first.ipynb": "first.ipynb",
}


@pytest.mark.parametrize("names", [CANVAS, MOODLE, FOLDERS])
def test_a_download_of_notebooks_is_graded_and_marked_by_hand(course, grade, tmp_path, names):
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        for name, original in names.items():
            download.writestr(name, work()[original])
    rows = "".join(f"4821,{id_},1.5\n" for id_ in ("why", "shown", "style"))
    marks = write(tmp_path, {"marks.csv": "id,question,points\n" + rows}) / "marks.csv"
    found = grade(tmp_path / "submissions.zip", "--course", course.folder, "--marks", marks)
    assert {id_: student["score"] for id_, student in found.items()} == {"4821": 10.5, "4822": 5}
