"""What one student reads. It is made from their own record and files, so it shows nobody else's."""

from base64 import b64encode
from typing import NamedTuple

from markupsafe import Markup
from msgspec.structs import replace

from autograder.model.results import QuestionResult, Results, StudentResult
from autograder.model.submission import Files
from autograder.model.wording import plural, points
from autograder.report.answers import answer_html, picture_type
from autograder.report.code import Listings, paths_of, whole_files
from autograder.report.templating import render

# These kinds of message say what the code did, which a hand mark does not change.
ABOUT_THE_CODE = {"call", "stopped", "fault", "hint", "missing", "remark"}
GROUP_NOTE = "This page is the whole group's. Your own score is in the gradebook."
UNEQUAL_NOTE = (
    "Your group's members have different final scores or comments. This page shows only what "
    "you share. Your own score is in the gradebook."
)


class Message(NamedTuple):
    kind: str  # "" in stored results that have no kinds
    text: str


class ShownQuestion(NamedTuple):
    id: str
    result: QuestionResult
    verdict: str
    staff_note: str  # that a person set the mark
    messages: list[Message]


class ShownPart(NamedTuple):
    title: str
    score: float
    max_score: float
    questions: list[ShownQuestion]


def feedback_page(
    student: StudentResult, files: Files, results: Results, listings: Listings
) -> bytes:
    """Return the student's page. The template is given no model answer and no other student."""

    def embedded(path: str) -> str:
        return f"data:{picture_type(files[path])};base64,{b64encode(files[path]).decode()}"

    answers, code = {}, {}
    to_open: set[str] = set()  # the files in which marks were lost, but no function was found
    for part in results.parts if student.questions else []:
        for id_ in part.questions:
            result = student.questions[id_]
            if id_ in results.written:
                answers[id_] = answer_html(files, id_, listings, embedded)
            elif result.state != "right" or result.score < result.max_score:
                listing = listings.of_question(id_, part, files, result.failed_at)
                code[id_] = Markup(listing.html)
                if result.state == "wrong" and not listing.body:
                    to_open.update(paths_of(part, files))
    failures = [result.failed_at for result in student.questions.values() if result.failed_at]
    handed_in = {path: data for path, data in files.items() if not path.startswith("answers/")}
    return render(
        "feedback.html",
        student=student,
        title=results.title,
        max_score=results.max_score,
        adjustments=adjustments(student),
        parts=shown_parts(student, results),
        prompts={id_: question.prompt for id_, question in results.written.items()},
        answers=answers,
        code=code,
        files=whole_files(handed_in, failures),
        to_open=to_open,
    )


def group_page(members: list[StudentResult], files: Files, results: Results) -> bytes:
    """Return one page for a whole group. If they share every mark, it has their total."""
    shared, first = in_common(members), members[0]
    if all(member.earned == first.earned for member in members) and _marks(shared) == _marks(first):
        shared.raw_score, shared.score = first.raw_score, first.earned
        shared.notes = [*first.notes, GROUP_NOTE]
    return feedback_page(shared, files, results, Listings())


def _marks(student: StudentResult) -> list[tuple[float, str]]:
    return [(result.score, result.state) for result in student.questions.values()]


def in_common(members: list[StudentResult]) -> StudentResult:
    """Return a group's result without what is one member's: lateness, a comment or a hand mark."""
    first = members[0]
    questions = {}
    for id_, result in first.questions.items():
        others = [member.questions.get(id_, result) for member in members]
        if any(other.comment != result.comment for other in others):
            result = replace(result, comment="")
        if any(other.score != result.score for other in others):
            state = "unmarked" if result.state == "marked" else result.state
            result = replace(result, score=result.graders_mark, state=state, raw_score=None)
        questions[id_] = result
    return StudentResult(
        first.group,
        first.status,
        reason=first.reason,
        notes=[UNEQUAL_NOTE, *first.notes],
        questions=questions,
        commit=first.commit,
    )


def shown_parts(student: StudentResult, results: Results) -> list[ShownPart]:
    """Word the student's marks, for the page, the Markdown and the terminal alike."""
    follow_through = _follow_through(student)
    parts = []
    for part in results.parts if student.questions else []:
        questions = []
        for id_ in part.questions:
            result = student.questions[id_]
            messages = checks_messages(result)
            verdict: str = result.state
            staff_note = ""
            if result.state != "marked" and result.score != result.graders_mark:
                verdict = "marked by hand"
                staff_note = f"We set this mark. The checks gave {points(result.raw_score)}."
                kept = [message for message in messages if message.kind in ABOUT_THE_CODE]
                messages = kept if result.message_kinds else messages[:1]
            if id_ in follow_through:
                messages.append(follow_through[id_])
            questions.append(ShownQuestion(id_, result, verdict, staff_note, messages))
        score = sum(question.result.score for question in questions)
        max_score = sum(question.result.max_score for question in questions)
        parts.append(ShownPart(part.title, score, max_score, questions))
    return parts


def checks_messages(result: QuestionResult) -> list[Message]:
    """Pair the messages with their kinds. Follow-through is left out, to be said once."""
    if len(result.message_kinds) != len(result.messages):
        return [Message("", text) for text in result.messages]
    messages = map(Message, result.message_kinds, result.messages)
    return [message for message in messages if message.kind != "follow-through"]


def _follow_through(student: StudentResult) -> dict[str, Message]:
    """Word all of a student's follow-through as one message, by the first question that has it."""
    results = {
        id_: result
        for id_, result in student.questions.items()
        if "follow-through" in result.message_kinds
    }
    if not results:
        return {}
    functions = list(dict.fromkeys(name for result in results.values() for name in result.replaced))
    right = f"a right {_in_words(functions)}" if functions else "right earlier answers"
    text = (
        f"Follow-through: {_in_words(list(results))} {'were' if len(results) > 1 else 'was'} "
        f"marked with {right} in place of yours, so that one mistake costs marks only once."
    )
    return {next(iter(results)): Message("follow-through", text)}


def _in_words(names: list[str]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def adjustments(student: StudentResult) -> list[str]:
    """Say why the final score is not the grader's mark, in words for the student."""
    if student.override is not None:
        earned = f" The checks gave {points(student.raw_score)}." if student.questions else ""
        return [f"The course staff set this score.{earned}"]
    texts = []
    if student.unmarked and student.raw_score is not None:
        unmarked = ", ".join(student.unmarked)
        texts.append(f"Your score will follow once the staff have marked {unmarked}.")
    elif student.earned not in (None, student.raw_score):
        texts.append(
            f"The checks gave {points(student.raw_score)}. With the marks that the staff gave "
            f"by hand, the questions add up to {points(student.earned)}."
        )
    if (student.late_penalty or student.slip_days_used) and student.submitted and student.due:
        text = (
            f"Handed in {student.submitted:%Y-%m-%d %H:%M:%S %Z}, and due "
            f"{student.due:%Y-%m-%d %H:%M:%S %Z}: {plural(student.days_late, 'day')} late."
        )
        if student.slip_days_used:
            text += f" You used {plural(student.slip_days_used, 'slip day')}."
        if student.past_late_limit:
            text += " The course does not accept work that late, so it scores 0."
        elif student.late_penalty:
            text += f" Lateness takes {points(student.late_penalty)} from {points(student.earned)}."
        texts.append(text)
    return texts
