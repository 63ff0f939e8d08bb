"""The record of a run. results.json is this, and every writer needs only this.

It holds no clock time and no path, so the same input gives the same bytes on any machine.
"""

from datetime import datetime
from typing import Literal

import msgspec

from autograder.model.flags import Flag, Place


def team_of(group: str, id_: str) -> tuple[str, str]:
    """A key that the members of a group share, and that anyone else has alone."""
    return group, "" if group else id_


MessageKind = Literal[
    "call",  # the failing call, what it gave and what was expected
    "stopped",  # the call that passed a limit, and what that cost
    "fault",  # a mechanical fault in the text, such as an answer under the `raise`
    "hint",
    "next-step",  # in place of a hint
    "checks",  # which of the question's checks failed
    "credit",  # the share that a known slip keeps
    "charged-once",
    "follow-through",
    "retry",  # another way in which the question was run again
    "remark",  # from a test that passed
    "not-started",
    "missing",
]


class QuestionResult(msgspec.Struct):
    score: float
    max_score: float
    # Only a written answer is "unmarked" or "marked".
    state: Literal["right", "wrong", "not started", "missing", "unmarked", "marked"]
    messages: list[str] = []  # plain text, which may hold line breaks and the student's own words
    message_kinds: list[MessageKind] = []  # one for each message; stored results may have none
    mistakes: list[str] = []
    replaced: list[str] = []  # follow-through: the functions that a right version stood in for
    answer_group: str = ""  # shared by everyone whose code gave the same wrong answers
    one_change: bool = False  # one change, such as of sign, turns each right answer into theirs
    failed_at: Place | None = None  # the student's own line that raised the error shown
    # For Gradescope: when the result may be seen, and else the verdicts of checks that may be.
    visibility: str = ""
    visible_checks: dict[str, bool] = {}
    raw_score: float | None = None  # the grader's own mark, if a hand mark has replaced `score`
    marked_as: str = ""  # the `id` of that hand mark: a student or an answer group
    comment: str = ""  # from the staff to the student

    @property
    def graders_mark(self) -> float:
        return self.score if self.raw_score is None else self.raw_score


class StudentResult(msgspec.Struct):
    id: str
    status: Literal["graded", "missing", "refused", "error"]
    raw_score: float | None = None
    score: float | None = None
    reason: str = ""  # why the status is not "graded"
    notes: list[str] = []  # for the student and the staff: which files were read, what was skipped
    questions: dict[str, QuestionResult] = {}
    name: str = ""
    stray: bool = False  # work that matches nobody on the roster
    excused: bool = False  # by the platform's gradebook, or not given this assignment
    download_name: str = ""  # as the platform's download spelt it
    commit: str = ""
    origin: str = ""  # where `collect` found this student's own work, for `publish` to check
    attempt: int = 0  # how many attempts the platform had when `collect` ran, if it counts them
    late_status: str = ""  # the platform's word for it, if a person had set one by then
    seconds_late: int | None = None  # by that status, if it says
    group: str = ""  # students with the same value share one submission
    group_folder: str = ""  # `<group>_<number>`, if Moodle's download has one folder for the group
    submitted: datetime | None = None
    due: datetime | None = None
    extension: bool = False  # `due` is later than the course's
    days_late: int = 0
    slip_days_used: int = 0  # those of the late days that cost nothing
    past_late_limit: bool = False  # more days late than the course accepts, which scores 0
    late_penalty: float = 0.0  # the points that lateness took off
    override: float | None = None
    comment: str = ""
    flags: list[str] = []  # for the staff alone: why a person should look
    flag_details: list[Flag] = []  # the same, each with its kind and place
    metrics: dict[str, float] = {}  # what the tests measured, by name
    upload_row: list[str] = []  # this student's row of the platform's file; empty to leave it out
    files: dict[str, str] = {}  # the digest of each file that was graded, by its path

    def __post_init__(self) -> None:
        if self.flags and not self.flag_details:  # stored results may have the text alone
            self.flag_details = [Flag("other", text) for text in self.flags]

    def add_flags(self, *flags: Flag) -> None:
        """Add the flags that the student does not have yet."""
        self.set_flags([*self.flag_details, *flags])

    def set_flags(self, flags: list[Flag]) -> None:
        """Replace the student's flags, and keep `flags` as their text."""
        self.flag_details = list(dict.fromkeys(flags))
        self.flags = [flag.text for flag in self.flag_details]

    @property
    def team(self) -> tuple[str, str]:
        return team_of(self.group, self.id)

    @property
    def unmarked(self) -> list[str]:
        """The written answers that await a person."""
        return [id_ for id_, question in self.questions.items() if question.state == "unmarked"]

    @property
    def earned(self) -> float | None:
        """The mark after hand marks and before lateness. None until every answer is marked."""
        if self.raw_score is None or self.unmarked:
            return None
        by_hand = sum(q.score - q.graders_mark for q in self.questions.values())
        return max(0.0, round(self.raw_score + by_hand, 4))


class HandMark(msgspec.Struct, frozen=True):
    """A row of the --marks file."""

    id: str  # a student or an answer group
    question: str
    points: float | None = None
    change: float | None = None
    comment: str = ""

    @property
    def has_number(self) -> bool:
        return self.points is not None or self.change is not None


class Upload(msgspec.Struct):
    """The shape of the file that takes the marks back to the course platform."""

    platform: Literal["canvas", "moodle", "blackboard", "brightspace"]
    head: list[list[str]]  # the rows above the students
    mark_column: int
    max_score: float | None
    steps: list[str] = []  # how to upload it, for the closing message and the report

    @property
    def file_names(self) -> list[str]:
        """The table of marks, and then Moodle's archive of feedback."""
        feedback = ["moodle-feedback.zip"] if self.platform == "moodle" else []
        return [f"{self.platform}.csv", *feedback]


class Shard(msgspec.Struct):
    index: int
    count: int
    fingerprints: dict[str, str]  # of everything that all the shards of a run must share
    # The id, question and error of each hand mark whose answer group another shard must have.
    unknown_marks: list[tuple[str, str, str]] = []


class PartOutline(msgspec.Struct):
    title: str
    questions: list[str]
    name: str = ""  # of its module or package
    functions: dict[str, str] = {}  # by question, the dotted name of the code that answers it


class WrittenQuestion(msgspec.Struct):
    prompt: str
    model_answer: str  # for the staff alone


class Results(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    homework: str = ""  # its name in course.toml, if that has homework tables
    title: str = ""
    canvas_assignment: str = ""
    max_score: float
    students: list[StudentResult]
    parts: list[PartOutline] = []
    hints: dict[str, dict[str, str]] = {}  # by question and name, for the mistakes that occur
    written: dict[str, WrittenQuestion] = {}  # by question
    same_process: list[str] = []  # the questions with a test that ran beside the student's code
    hand_marks: list[HandMark] = []
    warnings: list[str] = []  # about the whole class
    upload: Upload | None = None
    shard: Shard | None = None

    @property
    def exit_status(self) -> int:
        return int(any(student.status == "error" for student in self.students))

    def platform_mark(self, score: float) -> float:
        maximum = self.upload and self.upload.max_score
        return self.out_of(maximum, score) if maximum else score

    def out_of(self, maximum: float, score: float) -> float:
        return round(score * maximum / self.max_score, 2)


def is_same_mark(held: float | None, mark: float) -> bool:
    """Whether a platform holds this mark already. It keeps two decimals."""
    return held is not None and abs(held - mark) <= 0.006
