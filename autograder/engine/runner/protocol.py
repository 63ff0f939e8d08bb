"""What a grader asks of a tester, and what the tester reports.

Only text and numbers are reported. A student's values never leave the tester, which has limits.
"""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.engine.hints.diagnose import Diagnosis

FOOTPRINT_FILE = "footprint"  # among the notes
SETTINGS_FILES = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "../pytest.ini")

Exchange = tuple[bytes, bytes]  # a request to the student's code, and its reply
Batch = dict[str, list[Exchange]]  # the calls of each pure check, in order


def settings_file(grading: Path) -> Path | None:
    """Return the file that pytest's settings come from, if the suite has one."""
    return next((grading / name for name in SETTINGS_FILES if (grading / name).exists()), None)


class Setup(NamedTuple):
    course: Course
    notes: str  # a folder for what is learnt from the reference's run, which no worker can read
    libraries: list[str]
    ignored: list[str]  # test files that hold only `same_process` tests


class GradescopeOptions(NamedTuple):
    """What the decorators of gradescope-utils say of a test."""

    points: float | None = None
    visibility: str = ""
    error_text: str = ""  # shown in place of a failure
    column: str = ""  # of the leaderboard
    order: str = ""  # of that column


class Check(NamedTuple):
    """One item of pytest's: a test function, with one set of parameters."""

    test: str  # the node id of its function
    number: int  # among that function's parameters
    name: str  # what the student is shown
    marks: frozenset[str]
    weight: float
    pure: bool
    skipped: bool
    same_process: bool
    uses_reference: bool
    gradescope: GradescopeOptions
    modules: tuple[str, ...]  # those of the student's that its file imports

    @property
    def file(self) -> str:
        return self.test.partition("::")[0]

    @property
    def key(self) -> str:
        return f"{self.test}#{self.number}"


class Error(NamedTuple):
    """An exception, at the innermost line that the student wrote."""

    kind: str
    text: str
    file: str
    line: int
    function: str
    name: str = ""  # the variable or the file that was not found


def not_found(error: BaseException) -> str:
    """Return the name of the variable, module or file that an error says is missing."""
    name = None
    if type(error) is FileNotFoundError:
        name = error.filename
    elif type(error) in (NameError, ModuleNotFoundError):
        name = error.name  # type: ignore[attr-defined]
    return str(name)[:300] if isinstance(name, str | PurePath) else ""


class Quote(NamedTuple):
    """What happened in a failed check, with each value as text."""

    call: str = ""  # the call at fault, below the earlier ones that it depends on
    step: int | None = None  # its place among the reference's calls in that check
    answer: str = ""  # what it gave
    error: Error | None = None  # or what it raised
    expected: str = ""  # only if the test demands this very answer
    expected_error: str = ""
    changed: str = ""  # the arguments that it changed
    message: str = ""  # what the test's author wrote for this failure
    account: str = ""  # pytest's own account of the failure
    lines: str = ""  # of a `same_process` test, down to the one at which it failed
    is_sandboxed: bool = False  # `call` is the docstring of a sandboxed function
    is_none: bool = False  # the call returned None
    holds_none: bool = False  # or a sandboxed function reported a None among its results
    passes_alone: bool = False  # so the code keeps something from earlier calls


class Verdict(NamedTuple):
    key: str
    passed: bool
    share: float = 0.0  # of the check's points
    skipped: bool = False
    remarks: tuple[str, ...] = ()
    metrics: tuple[tuple[str, float], ...] = ()
    error: Error | None = None  # if the student's code raised in the last call
    quote: Quote | None = None
    refusals: tuple[str, ...] = ()  # what the test tried that the boundary does not allow
    interrupted: bool = False  # by the suite's own time limit
    operators: frozenset[str] = frozenset()  # those that gave the reference's objects plain data
    steps: int = 0  # how many calls it made
    needs_handles: bool = False  # it was run as a pure check, and is not one
    is_foreseen: bool = False  # a pure check made the calls of its batch, and no other
    requests: tuple[bytes, ...] = ()  # the reference's, in a pure check
    failed_to_import: bool = False  # the student's files, beside a `same_process` test
    detail: str = ""  # for the staff, when it is the reference that fails


@dataclass
class Footprint:
    """What the tests touched on the reference's run, which bounds what they may touch later."""

    modules: set[str] = field(default_factory=set)  # of those that students hand in
    paths: dict[str, bool] = field(default_factory=dict)  # each file, and whether it was written
    listed: set[str] = field(default_factory=set)  # folders
    listed_by_tests: set[str] = field(default_factory=set)  # and not by an import
    read_in_collection: set[str] = field(default_factory=set)  # which allows nothing later
    # For each place in a check, how often it opened each file. "" stands for any shared file.
    opens: dict[object, Counter[str]] = field(default_factory=dict)
    unpickled: set[str] = field(default_factory=set)

    def add(self, other: "Footprint") -> None:
        """Take in what another part of the reference's run has touched."""
        self.modules |= other.modules
        self.listed |= other.listed
        self.listed_by_tests |= other.listed_by_tests
        self.read_in_collection |= other.read_in_collection
        self.opens |= other.opens
        self.unpickled |= other.unpickled
        for path, written in other.paths.items():
            self.paths[path] = written or self.paths.get(path, False)


class RunChecks(NamedTuple):
    """Asks for the verdicts on some checks."""

    folder: str  # the worker's, which the tests share
    keys: frozenset[str] | None  # None reports what is collected, and runs nothing
    last: dict[str, int]  # each test function's last number, on the reference
    operators: dict[str, frozenset[str]] | None = None  # by key; None for the reference itself
    quote: bool = False  # whether to record the calls, and quote each failure
    batch: Batch | None = None  # for pure checks: the calls already made
    confine: bool = False
    direct: bool = False  # import the folder's code here, as plain pytest would


class RunBeside(NamedTuple):
    """Asks a worker to run plain pytest beside the student's code."""

    course: Course
    keys: frozenset[str] | None  # None reports what is collected, and runs nothing
    last: dict[str, int]
    explain: bool  # whether anything but the verdicts is wanted
    is_reference: bool
    files: tuple[str, ...] = ()  # the suite's code, among the student's
    root: str = ""  # the folder that stands for grading/
    settings: str = ""  # pytest's file, if there is one


class Diagnose(NamedTuple):
    """Asks the student's code every call that the reference was asked, and says what is wrong."""

    question: Question
    keys: tuple[str, ...]
    failed: tuple[str, ...]
    batch: Batch | None
    confine: bool


class QuoteCall(NamedTuple):
    """Asks for the words for one of the reference's calls."""

    key: str
    step: int
    confine: bool


class Collected(NamedTuple):
    checks: list[Check]
    problems: list[str]


class Started(NamedTuple):
    key: str


class Findings(NamedTuple):
    diagnosis: Diagnosis
    answers: str  # a digest, which equal answers share
    has_values: bool  # some call gave something other than None or an error
    true_of: frozenset[tuple[str, int]] | None  # each check and step that bears the hints out
    witness: tuple[str, Quote] | None  # the shortest of those calls in a failed pure check


class Finished(NamedTuple):
    findings: Findings | None = None
    quote: Quote | None = None
    notes: tuple[str, ...] = ()
    footprint: Footprint | None = None
    reusable: bool = False  # nothing in the tester has changed, so it may serve again
    interrupted: bool = False  # the worker may be in the middle of a call
    crash: str = ""  # the tester's own failure


Order = RunChecks | Diagnose | QuoteCall
Report = Collected | Started | Verdict | Finished
