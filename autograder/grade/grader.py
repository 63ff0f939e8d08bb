"""Turns one submission into one result, whatever happens."""

from functools import partial

from autograder.grade.best_copy import grade_best_copy
from autograder.grade.marker import Marker
from autograder.grade.stand_ins import StandIns
from autograder.grade.suite import load_suite
from autograder.records.errors import Refused
from autograder.records.results import StudentResult
from autograder.records.settings import Course
from autograder.records.submission import Graded, Submission
from autograder.sandbox.host import Sandbox
from autograder.sandbox.libraries import libraries
from autograder.sandbox.program import Program


class Grader:
    def __init__(self, course: Course, sandbox: Sandbox) -> None:
        self.course, self.sandbox = course, sandbox
        self.rubrics = load_suite(course)
        self.stand_ins = StandIns(sandbox, course)

    def grade(self, submission: Submission, wait: bool) -> Graded | None:
        """Unless it may `wait` for slow libraries, this only sets them loading, and gives None."""
        try:
            work = submission.open()
            slow = libraries(work.files, self._modules(work.files)).slow
            if slow and not wait:
                self.sandbox.prepare(slow)
                return None
            return grade_best_copy(work, self.course, partial(self._mark, submission.id))
        except Refused as refused:
            return Graded(StudentResult(submission.id, "refused", reason=str(refused)), {})
        except Exception as error:
            reason = f"The grader failed, not the student: {type(error).__name__}: {error}"
            return Graded(StudentResult(submission.id, "error", reason=reason), {})

    def _modules(self, files: dict[str, bytes]) -> list[str]:
        return [part for part in self.course.modules if f"{part}.py" in files]

    def _mark(self, id_: str, files: dict[str, bytes], parts: list[str]) -> StudentResult:
        rubrics = [rubric for rubric in self.rubrics if rubric.question.part in parts]
        with Program(self.sandbox, files, self._modules(files)) as program:
            marker = Marker(program, self.stand_ins)
            questions = {rubric.question.id: marker.mark(rubric) for rubric in rubrics}
        score = round(sum(result.score for result in questions.values()), 2)
        return StudentResult(id_, "graded", score, score, notes=marker.notes(), questions=questions)
