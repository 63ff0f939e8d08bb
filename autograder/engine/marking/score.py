"""Score: turns an explained attempt into a mark, and charges one cause once."""

from autograder.engine.hints.diagnose import Diagnosis
from autograder.engine.hints.relations import SLIPS
from autograder.engine.marking.code import StudentCode
from autograder.engine.marking.records import Explained, Scored

LEAST_LOSS = 0.01


def score(code: StudentCode, explained: Explained, earlier: list[Scored]) -> Scored:
    """Return the question's mark: its checks' share, or a known slip's credit if that is more."""
    attempt, diagnosis, points = explained.attempt, explained.diagnosis, explained.question.points
    if explained.state != "wrong":
        return Scored(explained, points if explained.state == "right" else 0.0)
    earned = round(points * max(attempt.share, diagnosis.credit), 2)
    if not attempt.failed:  # the tests passed, and gave a share of their points
        return Scored(explained, earned)
    earned = max(0.0, min(earned, round(points - LEAST_LOSS, 2)))
    scored = Scored(explained, earned, has_credit=diagnosis.credit > attempt.share)
    scored.charged_in = _same_habit(diagnosis, earlier) or _same_helper(code, scored, earlier)
    if scored.charged_in:
        scored.score, scored.has_credit = points, False
    return scored


def _is_slip(diagnosis: Diagnosis) -> bool:
    return diagnosis.whole and SLIPS.issuperset(diagnosis.names)


def _habit(diagnosis: Diagnosis) -> str:
    is_rounding = _is_slip(diagnosis) and "rounded" in diagnosis.names
    return diagnosis.habit or ("rounded" if is_rounding else "")


def _same_habit(diagnosis: Diagnosis, earlier: list[Scored]) -> str:
    """Return the first question that showed the same habit, if there is one."""
    habit = _habit(diagnosis)
    alike = (other for other in earlier if habit and _habit(other.explained.diagnosis) == habit)
    return next((other.question.id for other in alike), "")


def _same_helper(code: StudentCode, scored: Scored, earlier: list[Scored]) -> str:
    """Return the question that has paid for the same slip in a helper that both call.

    With any other failure there is no right helper to put in its place, so only a person can tell
    whether it is one mistake. Those helpers are noted in `scored`.
    """
    question, diagnosis = scored.question, scored.explained.diagnosis
    for other in earlier:
        theirs = other.explained.diagnosis
        was_charged = other.explained.state == "wrong" and not other.charged_in
        if not (was_charged and question.function and other.question.function):
            continue
        if other.question.part != question.part:
            continue
        if shared := code.helpers(question) & code.helpers(other.question):
            if _is_slip(diagnosis) and theirs.whole and theirs.change == diagnosis.change:
                return other.question.id
            scored.shared_helpers.append((other.question.id, min(shared)))
    return ""
