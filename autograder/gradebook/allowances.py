"""How long each student has to hand in their repository."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from autograder.course.settings import Course
from autograder.formats.table import key
from autograder.gradebook.columns import Student
from autograder.gradebook.lateness import lateness


@dataclass(frozen=True)
class Allowance:
    """One repository, and the time that its student has."""

    id: str
    repo: str
    due: datetime | None
    slip_days: int
    course: Course

    def days_late(self, time: datetime) -> int:
        return lateness(time, self.due, 0, self.course).days

    def is_closed(self, time: datetime) -> bool:
        """Whether the slip days, and the late days that the course accepts, have run out."""
        return self.days_late(time) > self.slip_days + (self.course.late_days_limit or 0)


def allowances(students: list[Student], course: Course) -> dict[str, Allowance]:
    """A group has one submission, so it has the most time that any member has."""
    groups = defaultdict(list)
    for student in students:
        groups[key(student.group)].append(student)
    found = {}
    for student in (each for each in students if each.repo):
        members = groups[key(student.group)] if student.group else [student]
        due = course.due_for(max((each.due for each in members if each.due), default=None))
        slip_days = max(each.slip_days for each in members)
        found[student.id] = Allowance(student.id, student.repo, due, slip_days, course)
    return found
