"""Marks that a person gives: to a student or an answer group, for code or a written answer."""

from collections import defaultdict
from dataclasses import dataclass, field

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.model.flags import flag
from autograder.model.results import HandMark, QuestionResult, Results, StudentResult
from autograder.model.submission import Files, Graded, answer_path

RowKey = tuple[str, str]  # a hand mark's id and question


@dataclass
class Marks:
    rows: dict[RowKey, HandMark]
    if_unknown: dict[RowKey, str] = field(default_factory=dict)  # the error, with the row's line
    warnings: list[str] = field(default_factory=list)

    def given_to(self, ids: list[str], question: str) -> list[HandMark]:
        return [self.rows[id_, question] for id_ in ids if (id_, question) in self.rows]


def marks_of(earlier: Results | None) -> Marks:
    """Return the last run's hand marks, which a rerun without --marks must not lose."""
    rows = {(mark.id, mark.question): mark for mark in (earlier.hand_marks if earlier else [])}
    kept = "No --marks file was given, so the hand marks of the last run were kept."
    return Marks(rows, warnings=[kept] if rows else [])


def group_ids(group: str, question: str) -> list[str]:
    """List the ids by which a row can mark this answer group, the longest first.

    A group that was split from `area-1a2b3c4d` has that id and a suffix, and shares its mark.
    """
    ids = [group] if group else []
    while len(group := group.rpartition("-")[0]) > len(question):
        ids.append(group)
    return ids


def add_written_answers(graded: list[Graded], course: Course) -> None:
    """Add the questions that only a person marks, which the engine leaves out."""
    questions = course.questions
    if not any(question.manual for question in questions):
        return
    for student, files in graded:
        if student.status == "graded":
            student.questions = {
                question.id: student.questions.get(question.id) or _written(question, files)
                for question in questions
            }


def _written(question: Question, files: Files) -> QuestionResult:
    if files.get(answer_path(question.id), b"").strip():
        return QuestionResult(0.0, question.points, "unmarked")
    text = "No answer was found under this question."
    return QuestionResult(0.0, question.points, "not started", [text], ["not-started"])


def check_ids(marks: Marks, ids: list[str], results: Results, earlier: Results | None) -> None:
    """Refuse a row that names nobody, now or in the last run. A shard leaves that to `merge`."""
    known, students = _known_from(earlier) | _group_rows(results), set(ids)
    unknown = [
        (id_, question, error)
        for (id_, question), error in marks.if_unknown.items()
        if id_ not in students and (id_, question) not in known
    ]
    if results.shard:
        results.shard.unknown_marks = unknown
    elif unknown and len(results.students) == len(ids):  # a part of the class lacks some groups
        raise UsageError(unknown[0][2])


def check_shards_marks(shards: list[Results], earlier: Results | None) -> None:
    """Refuse a row that names nobody in any shard, and shards that would erase all hand marks."""
    unknown_by_shard = [
        {(id_, question): error for id_, question, error in results.shard.unknown_marks}
        for results in shards
        if results.shard
    ]
    known = _known_from(earlier)
    for row, error in unknown_by_shard[0].items():
        if row not in known and all(row in unknown for unknown in unknown_by_shard):
            raise UsageError(error)
    if earlier and earlier.hand_marks and not shards[0].hand_marks:
        raise UsageError(
            "--out holds hand marks that these shards lack. "
            "Grade the shards with --marks, or choose another --out"
        )


def _known_from(earlier: Results | None) -> set[RowKey]:
    return {*marks_of(earlier).rows, *_group_rows(earlier)} if earlier else set()


def _group_rows(results: Results) -> set[RowKey]:
    """Return every row that would mark one of the answer groups."""
    return {
        (id_, question)
        for student in results.students
        for question, result in student.questions.items()
        if result.answer_group
        for id_ in group_ids(result.answer_group, question)
    }


def apply_marks(marks: Marks, results: Results, earlier: Results | None) -> None:
    """Apply the hand marks, and leave in each student's `score` the mark before lateness."""
    results.hand_marks = list(marks.rows.values())
    results.warnings += marks.warnings
    before = {student.id: student.questions for student in (earlier.students if earlier else [])}
    teams = defaultdict(list)
    for student in results.students:
        teams[student.team].append(student.id)
    marked_questions = {question for _, question in marks.rows}
    for student in results.students:
        partners = [id_ for id_ in teams[student.team] if id_ != student.id]
        for question, result in student.questions.items():
            if question not in marked_questions:
                continue
            own_rows = marks.given_to([student.id], question)
            # A partner's number counts for the team, but a comment is for its own reader.
            partner_rows = [row for row in marks.given_to(partners, question) if row.has_number]
            group_rows = marks.given_to(group_ids(result.answer_group, question), question)
            carried_rows = []
            if result.state == "wrong" and not group_rows:
                old_ids = _earlier_group_ids(student.id, question, before)
                carried_rows = marks.given_to(old_ids, question)
            if rows := [*own_rows, *partner_rows, *group_rows, *carried_rows]:
                deciding_row = _mark(student, question, rows, partners)
                if deciding_row in carried_rows:
                    old, new = deciding_row.id, result.answer_group
                    student.add_flags(flag("mark-carried", question, marked_as=old, group=new))
        if student.unmarked and student.override is None:
            student.add_flags(flag("unmarked", questions=", ".join(student.unmarked)))
        student.score = student.earned


def _earlier_group_ids(
    student: str, question: str, before: dict[str, dict[str, QuestionResult]]
) -> list[str]:
    """List the ids of the student's group in the last run, since new tests rename a group."""
    last = before.get(student, {}).get(question)
    if not last:
        return []
    ids = group_ids(last.answer_group, question)
    if last.marked_as not in before:  # so it is a group's id, perhaps from a still earlier run
        ids += group_ids(last.marked_as, question)
    return list(dict.fromkeys(ids))


def _mark(
    student: StudentResult, question: str, rows: list[HandMark], partners: list[str]
) -> HandMark:
    """Apply the first row that has a number, and return it. A row above it adds its comment."""
    result = student.questions[question]
    row = next((row for row in rows if row.has_number), rows[0])
    commenting = [above for above in rows[: rows.index(row) + 1] if above.id not in partners]
    result.comment = "\n\n".join(above.comment for above in reversed(commenting) if above.comment)
    result.marked_as = row.id
    if not row.has_number:
        return row
    wanted = result.score + (row.change or 0) if row.points is None else row.points
    result.raw_score = result.score
    result.score = round(max(0.0, min(wanted, result.max_score)), 4)
    if abs(wanted - result.score) > 0.001:
        student.add_flags(
            flag(
                "mark-out-of-range",
                question,
                wanted=wanted,
                most=result.max_score,
                score=result.score,
            )
        )
    if result.state == "unmarked":
        result.state = "marked"
    return row
