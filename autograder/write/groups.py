"""What awaits a person: the groups of like wrong answers, and the written answers."""

from collections import defaultdict
from typing import NamedTuple

from autograder.records.results import QuestionResult, Results, StudentResult
from autograder.records.submission import Files
from autograder.records.wording import points
from autograder.write.code import written_answer
from autograder.write.gradebooks import as_csv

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


def answer_groups(results: Results) -> dict[str, list[AnswerGroup]]:
    """By question, the largest first."""
    members: dict[str, dict[str, list[StudentResult]]] = defaultdict(lambda: defaultdict(list))
    for student in results.students:
        for id_, question in student.questions.items():
            if question.answer_group:
                members[id_][question.answer_group].append(student)
    return {
        id_: sorted(
            (AnswerGroup(name, id_, each) for name, each in members[id_].items()), key=_size
        )
        for part in results.parts
        for id_ in part.questions
        if id_ in members
    }


def _size(group: AnswerGroup) -> int:
    return -len(group.members)


def template_csv(results: Results, work: dict[str, Files]) -> bytes:
    """A --marks file with its decisions left blank. The grader ignores the last four columns."""
    head = [
        "id",
        "question",
        "points",
        "change",
        "comment",
        "students",
        "grader",
        "out of",
        "answer",
    ]
    rows = [head]
    for id_ in results.written:
        teams = set()
        for student in results.students:
            question = student.questions.get(id_)
            if question and question.state == "unmarked" and student.team not in teams:
                teams.add(student.team)  # one row marks the whole group's answer
                answer = written_answer(work[student.id], id_)[:MAX_CELL]
                rows.append(
                    [student.id, id_, "", "", "", "1", "", points(question.max_score), answer]
                )
    groups = (group for each in answer_groups(results).values() for group in each)
    for group in sorted(groups, key=_size):
        if not group.decided:
            facts = [
                str(len(group.members)),
                group.graders_mark,
                points(group.results[0].max_score),
            ]
            rows.append(
                [group.id, group.question, "", "", "", *facts, group.failing_call[:MAX_CELL]]
            )
    return as_csv(rows)
