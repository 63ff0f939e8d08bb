"""What the staff and the student are told, in each of the places that tell it."""

import pytest

from autograder.model.flags import KINDS, Flag, Kind, flag
from autograder.model.results import PartOutline, QuestionResult, StudentResult, Upload
from autograder.report import markdown, overview, templating, terminal
from autograder.report.feedback import group_page
from autograder.report.output import write_results
from tests.report.reading import marking_data, page, text_of


@pytest.fixture
def untidy(results_for):
    """A class of 10 who are graded, 70 missing, one excused and one stray."""
    results = results_for([f"s{n}" for n in range(11)])
    results.upload = Upload("canvas", [], mark_column=0, max_score=50)
    results.parts.append(PartOutline("Essay", ["why"]))
    for student in results.students:
        student.upload_row = [""]
        student.questions["why"] = QuestionResult(0, 0, "marked")
        student.add_flags(flag("other", text="`prod` is not defined."))
    for student in results.students[8:10]:
        student.questions["why"].state, student.score = "unmarked", None
        student.add_flags(flag("unmarked", questions="why"))
    stray = results.students[10]
    stray.stray, stray.upload_row = True, []
    stray.add_flags(flag("stray", advice=""))
    results.students += [StudentResult(f"m{n}", "missing", reason="None.") for n in range(70)]
    excused = StudentResult("let-off", "missing", excused=True, flags=["Excused."])
    results.students.append(excused)
    return results


def titles(sections):
    return {section.title: [student.id for student in section.students] for section in sections}


def test_the_two_lists(untidy):
    before_upload, worth_a_look = map(titles, overview.lists(untidy, dropped=None))
    assert before_upload == {
        "Missing work": [f"m{n}" for n in range(70)],
        "Unmatched work": ["s10"],
        "No marks earned": ["s0"],
        "Unmarked answers": [],
    }
    assert worth_a_look == {"Other": [f"s{n}" for n in range(11)]}


def test_the_report_the_summary_and_the_terminal_agree(untidy, tmp_path):
    write_results(untidy, tmp_path)
    report = page((tmp_path / "report.html").read_bytes())
    summary = (tmp_path / "summary.md").read_text("utf-8")
    printed = "\n".join(terminal.closing_lines(untidy, tmp_path))
    for text in (report.text, summary, printed):
        assert "81 students: 70 missing, 10 graded, 1 excused. Not counted: 1 unmatched" in text
        assert "Worth a look" in text
    for text in (report.select_one("#before").text, summary, printed):
        blocking = text.partition("Before you upload")[2].partition("Worth a look")[0]
        assert all(f"m{n}" in blocking for n in range(70)) and "Matches nobody" in blocking
        assert blocking.count("2 answers to mark") == 1 and "No score until" not in blocking
        assert "prod" not in blocking and "let-off" not in text
        assert "canvas.csv" in blocking and "8 marks, scaled from a maximum of 10 to 50" in blocking
    assert "Mean 3.5" in report.text and "Mean 3.5" in summary  # of 0 to 7, without the stray's 10


@pytest.mark.parametrize("settled_by", ["nothing", "a comment", "a hand mark", "an override"])
def test_a_persons_mark_settles_a_doubt(results_for, monkeypatch, settled_by):
    monkeypatch.setitem(KINDS, "doubt", Kind("Doubts", "", blocks_upload=True))
    results = results_for(["a", "b"])
    student = results.students.pop()
    student.add_flags(Flag("doubt", "Is it right?", "entropy"))
    result = student.questions["entropy"]
    result.marked_as = "b" if settled_by in ("a comment", "a hand mark") else ""
    result.raw_score = 1 if settled_by == "a hand mark" else None
    student.override = 5 if settled_by == "an override" else None
    results.students = [student]
    before_upload, worth_a_look = map(titles, overview.lists(results, dropped=None))
    is_settled = settled_by in ("a hand mark", "an override")
    assert (worth_a_look if is_settled else before_upload) == {"Doubts": ["b"]}
    assert not (before_upload if is_settled else worth_a_look)


def all_feedback(results, out):
    """What the first student reads: on their page, in Markdown and in the terminal."""
    write_results(results, out)
    student = results.students[0]
    return [
        text_of(out / f"feedback/{student.id}.html"),
        markdown.feedback([student], results),
        "\n".join(terminal.marks_table(student, results)).replace("`", ""),
    ]


@pytest.mark.parametrize("kinds", [["call", "checks", "credit"], []])
def test_a_hand_mark_is_not_contradicted(results_for, tmp_path, kinds):
    results = results_for(["a"])
    messages = ["f(1) returned 2", "Failed all 5 checks.", "It keeps 3 of 5 points."]
    results.students[0].questions["entropy"] = QuestionResult(
        5, 5, "wrong", messages, kinds, raw_score=3, marked_as="a"
    )
    for text in all_feedback(results, tmp_path):
        assert "marked by hand" in text and "returned 2" in text
        assert not any(word in text for word in ("wrong", "keeps 3", "Failed"))


def test_follow_through_is_said_once(results_for, tmp_path):
    results = results_for(["a"])
    results.parts[0].questions += ["gain", "best", "vote"]
    for id_, replaced in [("gain", "entropy"), ("best", "entropy"), ("vote", "weight")]:
        results.students[0].questions[id_] = QuestionResult(
            1, 1, "right", ["Follow-through."], ["follow-through"], replaced=[replaced]
        )
    for text in all_feedback(results, tmp_path):
        assert text.count("Follow-through") == 1
        said = "gain, best and vote were marked with a right entropy and weight in place"
        assert said in text.replace("`", "")


def test_a_page_for_partners_has_their_mark_and_no_ones_comment(results_for):
    results = results_for(["a", "b"], group="pair")
    for student, comment in zip(results.students, ["Private", ""], strict=True):
        student.raw_score, student.score = 0, 7
        student.questions["entropy"] = QuestionResult(7, 10, "wrong", raw_score=0, comment=comment)
    html = page(group_page(results.students, {}, results))
    for text in (html.text, markdown.feedback(results.students, results)):
        assert "7 / 10" in text and "Private" not in text
    assert html.select_one(".total").text == "7 / 10"


def test_near_misses_come_before_larger_groups(results_for, tmp_path):
    loop = "{0} = {1}\n    for x in p:\n        {0} -= x * math.log2(x)\n    return {0}"
    answers = [
        ("right", 10, [], loop.format("total", 0)),
        ("nonsense", 0, ["hint"], "return len(p) + 42"),
        ("nonsense", 0, ["hint"], "return len(p) + 42"),
        ("credited", 8, ["hint"], loop.format("total", 0).replace("log2", "log")),
        ("off-by-one", 0, ["hint"], "return 1 - np.dot(p, np.log2(p))"),
        ("near", 0, ["call"], loop.format("h", 0.1)),
    ]
    results, work = results_for([*"abcdef"]), {}
    for student, (name, score, kinds, body) in zip(results.students, answers, strict=True):
        state, group = ("right", "") if name == "right" else ("wrong", name)
        student.questions["entropy"] = QuestionResult(
            score, 10, state, ["Said."] * len(kinds), kinds, answer_group=group
        )
        student.questions["entropy"].one_change = name == "off-by-one"
        work[student.id] = {"trees.py": f"def entropy(p):\n    {body}\n".encode()}
    write_results(results, tmp_path, work)
    items = marking_data(tmp_path)["entropy"]["items"]
    order = [(item["ids"][0], item.get("near_miss", False)) for item in items]
    assert order == [("near", True), ("off-by-one", True), ("nonsense", False), ("credited", False)]
    assert "2 in entropy" in text_of(tmp_path / "report.html")


@pytest.mark.parametrize(
    "formula",
    [r"$a*b + c*d$", r"$$\{x\}_1 \\ \{y\}_2$$", r"\begin{align}a*b \\ c*d\end{align}"],
)
def test_a_formula_in_a_question_or_a_model_answer_stays_as_typed(formula):
    assert templating.markdown(f"*So* {formula} <") == f"<p><em>So</em> {formula} &lt;</p>\n"
