"""The marking page in a real browser, and its file in a real spreadsheet."""

import io
import shutil
import subprocess

import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect

from autograder.gradebook.marks import Marks, apply_marks
from autograder.gradebook.marks_file import read_marks
from autograder.model.results import HandMark, PartOutline, QuestionResult, WrittenQuestion
from autograder.report.output import write_results
from tests.helpers import HAS_SANDBOX, students_in, write, write_submissions
from tests.report.reading import csv_records
from tests.small_assignment import COURSE, FOLDER, modules

ESSAY = "### `why`: Areas\n\nWhy multiply?\n\n"
QUESTION = '[essay]\ntitle = "Essay"\nquestions = [{ id = "why", points = 10, manual = true }]\n'
CANVAS = "Student,ID,SIS User ID,SIS Login ID,Section,Homework (55)\n    Points Possible,,,,,110\n"


def open_page(profile, out):
    page = profile.new_page()
    page.goto((out / "marking.html").as_uri())
    return page


def type_with_comment(page, mark, comment):
    page.keyboard.type(mark)
    page.keyboard.press("Tab")
    page.keyboard.type(comment)


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    download.value.save_as(path)
    return path


def rows_of(path):
    return {row["id"]: (row["points"], row["comment"]) for row in csv_records(path)}


def test_two_markers_mark_forty_students_over_two_sittings(autograder, new_profile, tmp_path):
    """Student n's answer deserves n mod 11, but the last four have the first's word for word."""
    shutil.copytree(FOLDER, tmp_path / "hw")
    questions = (FOLDER / "solutions/questions.toml").read_text() + QUESTION
    essay = ESSAY + "### BEGIN SOLUTION\nThe model answer.\n### END SOLUTION\n"
    write(tmp_path / "hw/solutions", {"questions.toml": questions, "essay.md": essay})
    texts = {str(100 + n): f"Answer {n % 36} deserves {n % 36 % 11}" for n in range(40)}
    work = {id_: modules() | {"essay.md": ESSAY + text} for id_, text in texts.items()}
    for id_ in ("101", "102"):
        work[id_] |= modules(shout="return word.lower()")
    write_submissions(tmp_path / "class", work)
    roster = CANVAS + "".join(f"Sample {id_},{id_},,,A,\n" for id_ in work)
    write(tmp_path, {"course.toml": 'source = "hw"\n', "roster.csv": roster})
    out = tmp_path / "results"

    def grade(*files, status=0):
        options = ["--course", "course.toml", "--roster", "roster.csv", "--jobs", "1"]
        options += [] if HAS_SANDBOX else ["--no-sandbox"]
        marks = [word for file in files for word in ("--marks", file)]
        done = autograder("grade", "class", *options, *marks, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def mark(page, count):
        for _ in range(count):
            page.keyboard.type(page.inner_text("#answer").split()[-1] + "\n")

    assert "40 answers to mark" in grade()
    first, second = new_profile(), new_profile()
    page = open_page(first, out)
    expect(page.locator("aside")).to_contain_text("The model answer.")
    type_with_comment(page, "0", "-1 for no reason\n")
    page.keyboard.type("1a\n")  # another mark, with that comment
    mark(page, 3)
    page.reload()
    mark(page, 5)
    page.close()
    page = open_page(first, out)
    expect(page.locator("#done")).to_have_text("10 of 36 marked")
    save(page, tmp_path / "first.csv")
    page = open_page(second, out)
    page.fill("#find", "19")
    page.keyboard.press("Enter")
    mark(page, 9)
    save(page, tmp_path / "second.csv")
    mark(page, 2)  # these are in no file when the class is graded again
    assert "17 answers to mark" in grade("first.csv", "second.csv")

    page = open_page(first, out)
    expect(page.locator("#done")).to_have_text("19 of 36 marked")
    mark(page, 8)
    save(page, tmp_path / "first.csv")
    page = open_page(second, out)
    expect(page.locator("#done")).to_have_text("21 of 36 marked")
    mark(page, 7)
    page.keyboard.press("Enter")  # on to the next question
    expect(page.locator("#answer")).to_contain_text("word.lower()")
    page.keyboard.type("+4\n")
    save(page, tmp_path / "second.csv")
    assert "Before you upload" not in grade("first.csv", "second.csv")

    uploaded = {row["ID"]: row["Homework (55)"] for row in csv_records(out / "canvas.csv")[1:]}
    code_marks = dict.fromkeys(texts, 100) | {"101": 94, "102": 94}
    assert uploaded == {id_: str(code_marks[id_] + int(texts[id_].split()[-1])) for id_ in texts}
    comments = {id_: s["questions"]["why"]["comment"] for id_, s in students_in(out).items()}
    commented = {id_ for id_, comment in comments.items() if comment == "-1 for no reason"}
    assert commented == {"100", "101", "136", "137"}

    page.select_option("#question", index=0)  # at an answer that only the first marker has marked
    page.keyboard.type("9\n")
    save(page, tmp_path / "second.csv")
    assert "'110' has two marks for why: 10" in grade("first.csv", "second.csv", status=2)


@pytest.fixture
def written(results_for, tmp_path):
    """Writes the results of a class, given their answers to `area`, and returns the folder."""

    def write_class(answers, marks=(), pictures=None):
        results, work = results_for(list(answers)), {}
        results.parts = [PartOutline("Essay", ["area"], "essay")]
        results.written = {"area": WrittenQuestion("Why?", "Because.")}
        for student in results.students:
            student.questions = {"area": QuestionResult(0, 30, "unmarked")}
            work[student.id] = {"answers/area.md": answers[student.id].encode(), **(pictures or {})}
        apply_marks(Marks({(mark.id, mark.question): mark for mark in marks}), results, None)
        write_results(results, tmp_path / "out", work)
        return tmp_path / "out"

    return write_class


def test_what_is_no_mark_is_refused_and_a_draft_survives(written, new_profile, tmp_path):
    page = open_page(new_profile(), written({"a": "One", "b": "Two"}))
    for text in ("31", "-1", "1/2"):
        page.keyboard.type(f"{text}\n")
        expect(page.locator("#error")).to_have_text(f"“{text}” is not a mark from 0 to 30.")
    type_with_comment(page, "2,5", "Half a sent")
    page.reload()
    page.keyboard.press("Enter")
    page.keyboard.type("a\n7")  # the 7 comes after the last answer, and must mark nothing
    assert rows_of(save(page, tmp_path / "a.csv")) == dict.fromkeys("ab", ("2.5", "Half a sent"))


def test_a_mark_can_be_changed_or_taken_back(written, new_profile, tmp_path):
    marks = [HandMark(id_, "area", 5) for id_ in ("a", "b", "left the course")]
    page = open_page(new_profile(), written({"a": "One", "b": "Two"}, marks))
    for key in ("Backspace", "ArrowRight", "6", "ArrowLeft"):
        page.keyboard.press(key)
    assert rows_of(save(page, tmp_path / "a.csv")) == {"b": ("6", ""), "left the course": ("5", "")}


def test_a_stored_mark_gives_way_to_a_new_answer_or_a_later_run(written, new_profile, tmp_path):
    answers = {"a": "One", "b": "Two", "c": "Three", "d": "Four"}
    page = open_page(new_profile(), written(answers))
    page.keyboard.type("1\n2\n3\n4\n")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("5\n")  # after the 4 has gone into a file
    written(answers | {"a": "New"}, [HandMark("b", "area", 9), HandMark("d", "area", 4)])
    page.reload()
    expect(page.locator("#notice")).to_contain_text("a on area: 1 was for an answer that")
    expect(page.locator("#notice")).to_contain_text("you gave 2, and the last run has 9")
    saved = rows_of(save(page, tmp_path / "a.csv"))
    assert saved == {"b": ("9", ""), "c": ("3", ""), "d": ("5", "")}


def test_two_tabs_lose_no_mark(written, new_profile, tmp_path):
    answers, profile = {"a": "One", "b": "Two"}, new_profile()
    old_tab = open_page(profile, written(answers))
    old_tab.keyboard.type("1\n")
    new_tab = open_page(profile, written(answers, [HandMark("a", "area", 1)]))
    new_tab.keyboard.type("2\n")
    expect(old_tab.locator("#done")).to_have_text("2 of 2 marked")
    assert rows_of(save(old_tab, tmp_path / "a.csv")) == {"a": ("1", ""), "b": ("2", "")}


def test_an_answer_is_shown_in_full_and_runs_nothing(written, new_profile):
    picture = io.BytesIO()
    imsave(picture, [[0, 1, 2]], format="png")
    markup = '</script><!--<script><img src=x onerror="document.title=1">'
    text = (
        f"שלום world\n{markup} w*x*y ![](http://example.org/a.png) {'word ' * 9000}\n"
        f"```python\nx = '{markup}'\n```\n```text\n{markup}\n```\n![](answers/area/1.png)\nThe end."
    )
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" onload="document.title=1"/>'
    pictures = {"answers/area/1.png": picture.getvalue(), "answers/area/2.png": svg}
    out = written({markup: text}, [HandMark(markup, "area", comment=markup)], pictures)
    page = new_profile().new_page()
    for path, holder in [
        (out / "marking.html", "#answer"),
        (*out.glob("feedback/*"), "blockquote"),
    ]:
        page.goto(path.as_uri())
        shown = page.inner_text(holder)
        assert shown.count(markup) == 3 and "w*x*y" in shown and shown.endswith("The end.")
        assert shown.count("word ") >= 8999
        expect(page.locator("img")).to_have_js_property("naturalWidth", 3)
        first_word = page.evaluate("""() => {
            const range = new Range(), text = document.querySelector(".prose").firstChild;
            range.setStart(text, 0);
            range.setEnd(text, 4);
            return range.getBoundingClientRect().left;
        }""")
        assert first_word > 400  # at the right, where that script starts a line
        page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", markup[20:])
        expect(page.locator("body > img")).to_have_js_property("complete", True)
        assert page.title() != "1"


def test_the_marks_survive_a_spreadsheet(written, new_profile, program, tmp_path):
    """The page's file and the template are each opened, saved as a workbook, and saved as CSV."""
    ids = ["007", "1e5", "12345678901234567", "42", "=1+1", "-x", "Zoë", "1.10", "3-4", "true"]
    comments = ["3/4", "=SUM(1)", "-1: sign; +2 later", 'A "word", é\nשלום', "0.50", "10%", "@x"]
    comments += ["", "TRUE", "12:30"]
    marks = [HandMark(id_, "area", n + 0.25, None, comments[n]) for n, id_ in enumerate(ids)]
    marks[1] = HandMark("1e5", "area", change=-2.5, comment=comments[1])
    out = written({id_: f'={id_}, "so"\n\0' for id_ in [*ids, "unmarked"]}, marks)
    save(open_page(new_profile(), out), tmp_path / "page.csv")
    shutil.copy(out / "marks-template.csv", tmp_path / "template.csv")

    def convert(*arguments):
        profile = f"-env:UserInstallation={(tmp_path.parent / 'office').as_uri()}"
        command = [program("soffice"), profile, "--headless", *arguments]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    # The options are the separator, the quote, UTF-8, and on the way in "detect special numbers".
    opening = "--infilter=Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true"
    convert(opening, "--convert-to", "xlsx", "page.csv", "template.csv")
    saving = "csv:Text - txt - csv (StarCalc):59,34,76"  # with ";", as in much of Europe
    convert("--convert-to", saving, "--outdir", "saved", "page.xlsx", "template.xlsx")
    for name in ("page.csv", "template.csv"):
        assert set(read_marks([tmp_path / "saved" / name], COURSE, ids).rows.values()) == set(marks)
