"""Turns one submission into one result, whatever happens."""

from autograder.grade.marker import Marker
from autograder.grade.stand_ins import StandIns
from autograder.grade.suite import load_suite
from autograder.records.errors import Refused
from autograder.records.results import StudentResult
from autograder.records.settings import Course
from autograder.records.submission import Graded, Submission
from autograder.sandbox.host import Sandbox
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
            parts = [part for part in self.course.parts if f"{part}.py" in work.files]
            with Program(self.sandbox, work.files, parts) as program:
                if program.libraries.slow and not wait:
                    self.sandbox.prepare(program.libraries.slow)
                    return None
                marker = Marker(program, self.stand_ins)
                questions = {rubric.question.id: marker.mark(rubric) for rubric in self.rubrics}
        except Refused as refused:
            return Graded(StudentResult(submission.id, "refused", reason=str(refused)), {})
        except Exception as error:
            reason = f"The grader failed, not the student: {type(error).__name__}: {error}"
            return Graded(StudentResult(submission.id, "error", reason=reason), {})
        score = round(sum(result.score for result in questions.values()), 2)
        notes = work.notes + marker.notes()
        result = StudentResult(
            submission.id, "graded", score, score, notes=notes, questions=questions
        )
        return Graded(result, work.files)
