"""One grader: the processes and the loaded suite that turn a submission into a result."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from autograder.course.settings import Course
from autograder.engine.failures import grade_or_report
from autograder.engine.marking.best_copy import grade_best_copy
from autograder.engine.marking.pipeline import Marked, mark, second_opinion
from autograder.engine.runner import loading, rubrics
from autograder.engine.runner.attempts import Suite
from autograder.engine.runner.processes import Processes
from autograder.engine.runner.protocol import Check, Footprint
from autograder.engine.runner.runner import Runner
from autograder.engine.runner.workspace import Workspace
from autograder.engine.sandbox import launch
from autograder.engine.sandbox.proof import prove_confinement
from autograder.engine.sandbox.protocol import Confinement
from autograder.engine.sandbox.watchdog import Budget
from autograder.model.errors import GraderError
from autograder.model.results import StudentResult
from autograder.model.submission import Files, Graded, Submission, Work


@dataclass
class _BudgetWithDeadline(Budget):
    deadline: float = math.inf

    @property
    def exhausted(self) -> bool:
        return super().exhausted or time.monotonic() > self.deadline


class Grader:
    """No submission can read what `private` names."""

    suite: Suite  # once it is loaded
    deadline = math.inf  # by `time.monotonic`, on a platform that would end the run with no mark

    def __init__(self, course: Course, confinement: Confinement, private: Sequence[Path]) -> None:
        if confinement != "none" and not launch.can_fork():
            raise launch.refusal("that takes Linux")
        self.course = course
        self.processes = Processes(course, confinement, private)
        if not loading.mentions_same_process(self.processes):
            self.processes.start_testers(ignored=[])  # they start up while the class is being read

    @cached_property
    def _collected(self) -> tuple[list[Check], Footprint]:
        if self.processes.is_confined:
            prove_confinement(self.processes.sandbox)
        return loading.collect(self.processes)

    def with_questions(self) -> Course:
        """Return the course. Without questions.toml, its questions are the collected tests."""
        if not self.course.knows_its_questions:
            self.course = rubrics.with_questions(self.course, self._collected[0])
        return self.course

    def load(self) -> None:
        """Run the reference, which proves that right work passes and sets the limits."""
        self.suite = loading.load_suite(self.processes, self.with_questions(), *self._collected)
        self.course = self.processes.course = self.suite.course

    @property
    def same_process(self) -> list[str]:
        """The questions with a test that runs beside the student's code."""
        marked = {question.id for question in self.course.questions}
        ids = (rubric.question.id for rubric in self.suite.rubrics if rubric.same_process)
        return [id_ for id_ in ids if id_ in marked]

    def branch(self) -> Self:
        """Return the same grader with fork servers of its own, for another process."""
        other = copy.copy(self)
        other.processes = self.processes.branch()
        return other

    def let_go(self) -> None:
        """Leave a branch to the process that now has it."""
        self.processes.let_go()

    @property
    def outside_files(self) -> list[str]:
        """The files and folders that the tests read, outside the assignment and the libraries."""
        footprint, assignment = self._collected[1], self.course.assignment
        own = (assignment.solutions, assignment.grading)
        read = [path for path, is_written in footprint.paths.items() if not is_written]
        read += [*footprint.listed_by_tests, *footprint.read_in_collection]
        paths = [Path(path) for path in read]
        return [str(path) for path in paths if not any(map(path.is_relative_to, own))]

    def differences_from_pytest(self, files: Files, question: str | None) -> list[str]:
        """List the checks on which plain pytest disagrees. The files must be the staff's own."""
        rubrics = [each for each in self.suite.rubrics if question in (None, each.question.id)]
        budget = Budget(self.course.limits.student_seconds)
        workspace = Workspace(self.processes, self.suite, files, budget)
        with Runner(workspace) as runner:
            attempts = runner.run(rubrics)
        # Plain pytest has no limits, and so no verdict on a question that passes one.
        plain = loading.run_plainly(workspace, [each.rubric for each in attempts if not each.stop])
        words = ("fails", "passes")
        return [
            f"{key.partition('#')[0]} {words[verdict.passed]} under the grader, "
            f"but {words[plain[key].passed]} under plain pytest"
            for attempt in attempts
            for key, verdict in attempt.verdicts.items()
            if key in plain and plain[key].passed != verdict.passed
        ]

    def grade(self, submission: Submission) -> Graded:
        """Return the submission's result. A failure of the grader's is the status `error`."""
        last_words = self.processes.sandbox.last_words
        return grade_or_report(submission, self._grade, last_words, self.processes.end_idle_tester)

    def _grade(self, id_: str, work: Work) -> Graded:
        # One budget is for all of the student's copies.
        budget = _BudgetWithDeadline(self.course.limits.student_seconds, deadline=self.deadline)
        tried: list[Marked] = []

        def mark_files(files: Files, parts: list[str], give_up_at: float) -> StudentResult:
            with Runner(Workspace(self.processes, self.suite, files, budget)) as runner:
                tried.append(mark(runner, id_, parts, give_up_at))
            return tried[-1].result

        graded = grade_best_copy(work, self.course, mark_files)
        for marked in tried:
            graded.result.add_flags(*second_opinion(marked, graded.result))
        return graded

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        cause = self.processes.sandbox.last_words()
        self.processes.close()
        if type(error) is GraderError and cause:
            raise GraderError(f"{error}: {cause}") from error
