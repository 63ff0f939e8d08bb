"""What the grader and a worker say to each other, apart from the calls that the grader relays."""

import mmap
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import msgspec

Text = Annotated[str, msgspec.Meta(max_length=600)]
Confinement = Literal["landlock", "user", "none"]
RemarkKind = Literal["syntax", "raised", "experiment"]


class Message(msgspec.Struct, tag=True, array_like=True, frozen=True):
    pass


class Setup(Message, frozen=True):
    """What the workers' fork server is started with."""

    confinement: Confinement
    scratch: str
    private: list[str]
    data: str
    command: int  # the pid of the process that owns the scratch folder
    modules: list[str]


class Start(Message, frozen=True):
    """The first request. No student code runs before it is answered."""

    folder: str
    memory_mb: float
    output_mb: float
    scratch_mb: float


class Load(Message, frozen=True):
    modules: list[str]
    forgive: list[str] = []  # those that are known to hang or crash as written
    stuck: list[tuple[str, int]] = []  # the top-level statements that do it
    experiments: bool = True
    own: list[str] = []  # every module of the student's that may be imported, now or by a test


class Begin(Message, frozen=True):
    """Starts a session, in which no earlier handle means anything. It gets no reply."""

    stand_ins: tuple[tuple[str, str], ...] = ()  # each module and function that the grader answers
    imports: tuple[str, ...] = ()  # statements that supply a forgotten import


class Run(Message, frozen=True):
    """Calls a function of the grader's own with bytes, which it answers with bytes."""

    module: str
    function: str
    payload: bytes


class NextQuestion(Message, frozen=True):
    """Renews the allowance for printing. It gets no reply."""


class Remark(Message, frozen=True):
    """A top-level statement that was passed over, and why."""

    file: Text
    line: int
    text: Text
    kind: RemarkKind = "raised"


class Done(Message, frozen=True):
    errors: list[Remark] = []
    left_out: list[Remark] = []


class Progress(Message, frozen=True):
    """Restarts the clock for one call. A student could forge it, so other clocks keep running."""

    file: Text = ""
    line: int = 0
    bookkeeping: Annotated[float, msgspec.Meta(ge=0)] = 0  # seconds that were not the student's


class Exceeded(Message, frozen=True):
    limit: Literal["memory", "output", "value", "disk", "scratch"]


Request = Start | Load | Begin | Run | NextQuestion
Reply = Done | Progress | Exceeded


class StatusPage:
    """A page of memory that the worker writes as it goes, and the grader reads when it likes.

    It saves a message for each call, and outlives a worker that is killed. The student can write
    here too, so nothing in it is trusted further than a message would be.
    """

    SUFFIX = ".status"
    TICKS, CALL, REFUSALS, IMPORTS, SLEPT = range(5)  # the places of the counters
    SLOTS, SLOT_SIZE = 15, 256  # for the latest refusals, after one slot of counters
    SIZE = (1 + SLOTS) * SLOT_SIZE

    def __init__(self, folder: str) -> None:
        descriptor = os.open(folder + self.SUFFIX, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if not os.fstat(descriptor).st_size:
                os.write(descriptor, bytes(self.SIZE))
            self.bytes = mmap.mmap(descriptor, self.SIZE)
        finally:
            os.close(descriptor)
        self.counters = memoryview(self.bytes).cast("Q")

    def tick(self) -> None:
        """Restart the clock for one call."""
        self.counters[self.TICKS] += 1

    def begin_call(self, index: int) -> None:
        self.counters[self.TICKS] += 1
        self.counters[self.CALL] = index

    def add_sleep(self, seconds: float) -> None:
        self.counters[self.SLEPT] += int(seconds * 1e9)

    @property
    def slept(self) -> float:
        return self.counters[self.SLEPT] / 1e9

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Stop the student's clock while a library is imported.

        One counter holds it all, so that the grader never reads half a change. If it is even, it
        is the nanoseconds spent on imports. If it is odd, it is where the student's clock stands.
        """
        stopped_at = max(time.process_time_ns() - self.counters[self.IMPORTS], 0)
        self.counters[self.IMPORTS] = stopped_at | 1
        try:
            yield
        finally:
            self.counters[self.IMPORTS] = (time.process_time_ns() - stopped_at) & ~1

    @staticmethod
    def is_importing(imports: int) -> bool:
        return bool(imports & 1)

    @classmethod
    def without_imports(cls, cpu: float, imports: int) -> float:
        """Return the student's share of a worker's processor seconds, given that counter."""
        return imports / 1e9 if cls.is_importing(imports) else cpu - imports / 1e9

    def add_refusal(self, description: str) -> None:
        if self.is_importing(self.counters[self.IMPORTS]):  # a library is only looking around
            return
        text = description.encode(errors="replace")[: self.SLOT_SIZE]
        self.bytes[self._slot(self.counters[self.REFUSALS])] = text.ljust(self.SLOT_SIZE, b"\0")
        self.counters[self.REFUSALS] += 1

    def refusals(self, since: int) -> list[str]:
        """Return the latest refusals, without repeats, leaving out the first `since`."""
        count = self.counters[self.REFUSALS]
        slots = (self.bytes[self._slot(n)] for n in range(max(since, count - self.SLOTS), count))
        texts = (slot.rstrip(b"\0").decode(errors="replace") for slot in slots)
        return list(dict.fromkeys("".join(filter(str.isprintable, text)) for text in texts))

    def _slot(self, number: int) -> slice:
        start = (1 + number % self.SLOTS) * self.SLOT_SIZE
        return slice(start, start + self.SLOT_SIZE)


def give_to_worker(folder: str, pid: int) -> int:
    """Make the folder the worker's, where each is a user of its own. Return the user."""
    user = 20_000 + pid % 40_000
    for path in (Path(folder), *Path(folder).rglob("*")):
        os.chown(path, user, user, follow_symlinks=False)
    return user
