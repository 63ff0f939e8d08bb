"""What a grader asks of a judge, and what it reports. Both are trusted, so these are pickled.

Only text and numbers are reported. A student's values never leave the judge, which has limits.
"""

from typing import NamedTuple

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.engine.hints.diagnose import Diagnosis

MOVE_TO_DATA = "the student's code cannot read grading/, so move that file to data/"


class Setup(NamedTuple):
    course: Course
    notes: str  # a folder for the reference's steps, which no worker can read
    libraries: list[str]


class Check(NamedTuple):
    """One item of pytest's."""

    test: str  # the node id of its function
    number: int  # among that function's parameters
    name: str  # what the student is shown
    marks: frozenset[str]
    part: str  # the first of the student's modules that its file imports
    weight: float
    pure: bool
    skipped: bool

    @property
    def key(self) -> str:
        return f"{self.test}#{self.number}"


class Error(NamedTuple):
    kind: str
    text: str
    file: str
    line: int
    function: str


class Quote(NamedTuple):
    """The call that a failure is blamed on, ready to be shown."""

    call: str
    outcome: list[str]
    error: Error | None = None
    alone: bytes | None = None  # the step, if it can be repeated with nothing before it
    request: bytes | None = None  # in a pure check
    is_first: bool = False  # of its check's calls
    says_nothing: bool = False  # the answer has no room for a hidden input
    is_none: bool = False  # the call returned None
    has_value: bool = False  # it returned something else


class RunChecks(NamedTuple):
    folder: str  # the worker's, which the tests share
    keys: frozenset[str] | None  # None reports what is collected, and runs nothing
    last: dict[str, int] = {}  # noqa: RUF012 (each function's last number, on the reference)
    operators: dict[str, frozenset[str]] | None = None  # by key; None for the reference itself
    record: bool = False
    replies: dict[bytes, bytes] | None = None  # for pure checks: those known already, by request
    backwards: bool = False
    direct: bool = False  # import the folder's code here, as plain pytest would


class Survey(NamedTuple):
    """Asks the student every call that the reference was asked, and says what is wrong."""

    question: Question
    keys: tuple[str, ...]
    failed: tuple[str, ...]
    replies: dict[bytes, bytes] | None = None


class Repeat(NamedTuple):
    quote: Quote


class Name(NamedTuple):
    """Asks for the words for one of the reference's calls."""

    key: str
    step: int


class Collected(NamedTuple):
    checks: list[Check]
    problems: list[str]


class Started(NamedTuple):
    key: str


class Verdict(NamedTuple):
    key: str
    passed: bool
    skipped: bool = False
    remarks: tuple[str, ...] = ()
    error: Error | None = None  # if the student's code raised in the last call
    quote: Quote | None = None
    refusals: tuple[str, ...] = ()
    operators: frozenset[str] = frozenset()
    requests: tuple[bytes, ...] | None = None  # a pure check's, unless it has needed handles
    detail: str = ""  # for the staff, when it is the reference that fails


class Findings(NamedTuple):
    diagnosis: Diagnosis
    answers: str  # a digest, which equal answers share


class Finished(NamedTuple):
    result: Findings | Quote | None = None
    notes: tuple[str, ...] = ()
    reusable: bool = False  # nothing in the judge has changed, so it may serve again


Order = RunChecks | Survey | Repeat | Name
Report = Collected | Started | Verdict | Finished
