"""What every grader does when a submission cannot be graded."""

from collections.abc import Callable

from autograder.model.errors import GraderError, Refused
from autograder.model.results import StudentResult
from autograder.model.submission import Graded, Submission, Work, failed


def not_graded(submission: Submission, error: Exception, last_words: str = "") -> Graded:
    """Return the status `refused` if the work is at fault, and otherwise `error`."""
    if isinstance(error, Refused):
        return Graded(StudentResult(submission.id, "refused", reason=str(error)), {})
    return failed(submission, f"{type(error).__name__}: {error} {last_words}")


def grade_or_report(
    submission: Submission,
    grade: Callable[[str, Work], Graded],
    last_words: Callable[[], str],
    before_retry: Callable[[], None] = lambda: None,
) -> Graded:
    """Return what `grade` gives, with one retry if the machine fails, or else `not_graded`."""
    try:
        work = submission.open()
        try:
            return grade(submission.id, work)
        except GraderError:  # a fork server that has died is started again
            before_retry()
            return grade(submission.id, work)
    except Exception as error:
        return not_graded(submission, error, last_words())
