"""What each stage of marking hands to the next."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from autograder.course.questions import Question
from autograder.engine.hints.diagnose import Diagnosis
from autograder.engine.runner.attempts import Attempt
from autograder.engine.runner.protocol import Check, Quote
from autograder.model.flags import Place

if TYPE_CHECKING:
    from autograder.engine.hints.faults import Fault


@dataclass
class Explained:
    """A question's best attempt, and why it lost marks if it did."""

    attempt: Attempt
    state: Literal["right", "wrong", "not started", "missing"]
    check: Check | None = None  # the failed one that the student is shown
    quote: Quote = field(default_factory=Quote)  # from a worker whose words are safe to show
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    hints: list[str] = field(default_factory=list)  # those that the quote bears out
    faults: list[tuple[Place, "Fault"]] = field(default_factory=list)
    answers: str = ""  # a digest of the answers to all of the question's calls, if it is known
    has_values: bool = False  # some answer was neither None nor an error

    @property
    def question(self) -> Question:
        return self.attempt.question


@dataclass
class Scored:
    explained: Explained
    score: float
    has_credit: bool = False  # a known slip keeps more than the checks give
    charged_in: str = ""  # the earlier question that has paid for the same cause
    # Earlier questions that also lost marks, and a helper that both call.
    shared_helpers: list[tuple[str, str]] = field(default_factory=list)

    @property
    def loss(self) -> float:
        return self.question.points - self.score

    @property
    def attempt(self) -> Attempt:
        return self.explained.attempt

    @property
    def question(self) -> Question:
        return self.explained.question
