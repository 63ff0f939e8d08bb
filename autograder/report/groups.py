"""What awaits a person: the groups of like wrong answers, and the written answers."""

from collections import defaultdict
from typing import NamedTuple

from autograder.formats.spreadsheet import Cell, as_csv
from autograder.model.results import QuestionResult, Results, StudentResult
from autograder.model.submission import Files
from autograder.model.wording import points
from autograder.report.code import written_answer

HEAD = ("id", "question", "points", "change", "comment", "students", "grader", "out of", "answer")
MAX_CELL = 2000  # characters of an answer in the template


class AnswerGroup(NamedTuple):
    id: str
    question: str
    members: list[StudentResult]

    @property
    def results(self) -> list[QuestionResult]:
        return [member.questions[self.question] for member in self.members]

    @property
    def failing_call(self) -> str:
        return "".join(self.members[0].questions[self.question].messages[:1])

    @property
    def graders_mark(self) -> str:
        marks = [result.graders_mark for result in self.results]
        return " to ".join(map(points, sorted({min(marks), max(marks)})))

    @property
    def mistakes(self) -> list[str]:
        return list(dict.fromkeys(name for result in self.results for name in result.mistakes))

    @property
    def decided(self) -> bool:
        return all(result.marked_as for result in self.results)


def answer_groups(results: Results) -> list[AnswerGroup]:
    """The largest first, and otherwise in the order of the questions."""
    members = defaultdict(list)
    for id_ in (id_ for part in results.parts for id_ in part.questions):
        for student in results.students:
            if (question := student.questions.get(id_)) and question.answer_group:
                members[question.answer_group, id_].append(student)
    groups = [AnswerGroup(name, id_, each) for (name, id_), each in members.items()]
    return sorted(groups, key=lambda group: -len(group.members))


def template_csv(results: Results, work: dict[str, Files]) -> bytes:
    """A --marks file with its decisions left blank. The grader ignores the last four columns."""
    rows: list[list[Cell]] = [[*HEAD]]

    def add(id_: str, question: str, students: int, mark: str, out_of: float, answer: str) -> None:
        rows.append([id_, question, "", "", "", students, mark, out_of, answer[:MAX_CELL]])

    for id_ in results.written:
        teams = set()
        for student in results.students:
            if id_ in student.unmarked and student.team not in teams:
                teams.add(student.team)  # one row marks the whole group's answer
                out_of = student.questions[id_].max_score
                add(student.id, id_, 1, "", out_of, written_answer(work[student.id], id_))
    for group in answer_groups(results):
        if not group.decided:
            size, out_of = len(group.members), group.results[0].max_score
            add(group.id, group.question, size, group.graders_mark, out_of, group.failing_call)
    return as_csv(rows)
