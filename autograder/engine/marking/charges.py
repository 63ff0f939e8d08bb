"""Charges one cause once: a habit, a wrong helper or a forgotten import."""

from autograder.course.questions import Question
from autograder.engine.hints.diagnose import Diagnosis
from autograder.engine.marking import messages
from autograder.engine.marking.sources import Sources

# Relations in which every answer is the right one but for one step, so the rest is known to work.
SLIPS = {"rounded", "negated", "scaled", "offset", "reciprocal", "complement", "squared"}


class Charges:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.first: dict[str, str] = {}  # the question that each habit or import was charged to
        self.charged: list[tuple[Question, Diagnosis]] = []
        self.flags: list[str] = []

    def charged_before(self, question: Question, diagnosis: Diagnosis) -> str:
        """The earlier question that has paid for the same cause, if there is one."""
        is_slip = diagnosis.whole and SLIPS.issuperset(diagnosis.names)
        habit = diagnosis.habit or ("rounded" if is_slip and "rounded" in diagnosis.names else "")
        if habit and self.first.setdefault(habit, question.id) != question.id:
            return self.first[habit]
        for other, theirs in self.charged:
            if other.part != question.part or not (other.function and question.function):
                continue
            if shared := self.sources.helpers(question) & self.sources.helpers(other):
                if is_slip and (theirs.whole, theirs.hints) == (True, diagnosis.hints):
                    return other.id
                # With no right helper to put in its place, only a person can tell.
                self.flags.append(messages.shared_helper(min(shared), other.id, question.id))
        self.charged.append((question, diagnosis))
        return ""
