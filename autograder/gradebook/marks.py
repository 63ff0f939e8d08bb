"""Marks that a person gives: to a student or an answer group, for code or a written answer."""

from collections import defaultdict
from dataclasses import dataclass, field

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.model.results import HandMark, QuestionResult, Results, StudentResult
from autograder.model.submission import Graded, answer_path

Row = tuple[str, str]  # a hand mark's id and question


@dataclass
class Marks:
    rows: dict[Row, HandMark]
    if_unknown: dict[Row, str] = field(default_factory=dict)  # the error, with the row's line
    warnings: list[str] = field(default_factory=list)

    def given_to(self, ids: list[str], question: str) -> list[HandMark]:
        return [self.rows[id_, question] for id_ in ids if (id_, question) in self.rows]


def marks_of(earlier: Results | None) -> Marks:
    """Those of the last run, which a rerun without --marks must not lose."""
    rows = {(mark.id, mark.question): mark for mark in (earlier.hand_marks if earlier else [])}
    kept = "No --marks file was given, so the hand marks of the last run were kept."
    return Marks(rows, warnings=[kept] if rows else [])


def add_written_answers(graded: list[Graded], course: Course) -> None:
    """The engine leaves these questions out. Each answer awaits a person, and a blank one is 0."""
    questions = course.questions
    if not any(question.manual for question in questions):
        return
    for student, files in graded:
        if student.status == "graded":
            marked = student.questions
            student.questions = {q.id: marked.get(q.id) or _written(q, files) for q in questions}


def _written(question: Question, files: dict[str, bytes]) -> QuestionResult:
    if not files.get(answer_path(question.id), b"").strip():
        text = f"No answer was found. It belongs under its heading in {question.part}.md."
        return QuestionResult(0.0, question.points, "not started", [text])
    return QuestionResult(0.0, question.points, "unmarked")


def check_ids(marks: Marks, ids: list[str], results: Results, earlier: Results | None) -> None:
    """Refuses a row that names nobody, now or in the last run. A shard leaves that to `merge`."""
    known, students = _known(earlier) | _groups(results), set(ids)
    unknown = [
        (*row, error)
        for row, error in marks.if_unknown.items()
        if row[0] not in students and row not in known
    ]
    if results.shard:
        results.shard.unknown_marks = unknown
    elif unknown and (earlier or len(results.students) == len(ids)):  # --only sees few groups
        raise UsageError(unknown[0][2])


def check_shards_marks(shards: list[Results], earlier: Results | None) -> None:
    """Refuses a row that names nobody in any shard."""
    unknown = [
        {(id_, q): error for id_, q, error in s.shard.unknown_marks} for s in shards if s.shard
    ]
    known = _known(earlier)
    for row, error in unknown[0].items():
        if row not in known and all(row in each for each in unknown):
            raise UsageError(error)
    if earlier and earlier.hand_marks and not shards[0].hand_marks:
        raise UsageError(
            "--out holds hand marks that these shards lack. "
            "Grade the shards with --marks, or choose another --out"
        )


def _known(earlier: Results | None) -> set[Row]:
    return {*marks_of(earlier).rows, *_groups(earlier)} if earlier else set()


def _groups(results: Results) -> set[Row]:
    return {(q.answer_group, id_) for s in results.students for id_, q in s.questions.items()}


def apply_marks(marks: Marks, results: Results, earlier: Results | None) -> None:
    """Leaves in each `score` the mark before lateness."""
    results.hand_marks, students = list(marks.rows.values()), results.students
    results.warnings += marks.warnings
    before = {student.id: student.questions for student in (earlier.students if earlier else [])}
    teams = defaultdict(list)
    for student in students:
        teams[student.team].append(student.id)
    marked = {question for _, question in marks.rows}
    for student in students:
        people = list(dict.fromkeys([student.id, *teams[student.team]]))
        for id_, question in student.questions.items():
            if id_ not in marked:
                continue
            groups = [question.answer_group]
            if question.state == "wrong" and (last := before.get(student.id, {}).get(id_)):
                # When new tests give a group another id, its members keep their mark.
                was_a_students = last.marked_as in before
                groups += [last.answer_group, "" if was_a_students else last.marked_as]
            own, shared = marks.given_to(people, id_), marks.given_to(groups, id_)
            if own or shared:
                _mark(student, id_, [*own, *shared[:1]], current=[*people, question.answer_group])
        if (unmarked := student.unmarked) and student.override is None:
            student.flags.append(f"No score until a person marks {', '.join(unmarked)}.")
        student.score = student.earned


def _mark(student: StudentResult, id_: str, rows: list[HandMark], current: list[str]) -> None:
    """The first row with a number decides. One above it that only comments adds its comment."""
    question = student.questions[id_]
    row = next((each for each in rows if (each.points, each.change) != (None, None)), rows[0])
    comments = [each.comment for each in rows[: rows.index(row) + 1]]
    question.marked_as, question.comment = row.id, "\n\n".join(filter(None, comments[::-1]))
    if row.id not in current:
        student.flags.append(
            f"Keeps the hand mark of {row.id}, but is now in the answer group "
            f"{question.answer_group}. To confirm it, put that id in the marks file."
        )
    if row.points is row.change is None:
        return
    wanted = question.score + (row.change or 0) if row.points is None else row.points
    question.raw_score = question.score
    question.score = round(max(0.0, min(wanted, question.max_score)), 4)
    if abs(wanted - question.score) > 0.001:
        student.flags.append(
            f"The hand mark would make {id_} {wanted:g} of {question.max_score:g}, "
            f"so it is {question.score:g}."
        )
    if question.state == "unmarked":
        question.state = "marked"
