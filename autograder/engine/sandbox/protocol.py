"""What the grader and a worker say to each other, apart from the calls that the grader relays."""

import mmap
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

Text = Annotated[str, msgspec.Meta(max_length=600)]
Confinement = Literal["landlock", "user", "none"]


class Message(msgspec.Struct, tag=True, array_like=True, frozen=True):
    pass


class Start(Message, frozen=True):
    """The first request. No student code runs before it is answered."""

    folder: str
    memory_mb: float
    output_mb: float
    scratch_mb: float


class Import(Message, frozen=True):
    libraries: list[str]


class Load(Message, frozen=True):
    modules: list[str]
    forgive: list[str] = []  # those that are known to hang or crash as written
    stuck: list[tuple[str, int]] = []  # the top-level statements that do it
    experiments: bool = True


class Begin(Message, frozen=True):
    """Starts a session, in which no earlier handle means anything. It gets no reply."""

    stand_ins: tuple[tuple[str, str], ...] = ()  # each module and function that the grader answers
    imports: tuple[str, ...] = ()  # statements that supply a forgotten import


class NextQuestion(Message, frozen=True):
    """Renews the allowance for printing. It gets no reply."""


class Remark(Message, frozen=True):
    file: Text
    line: int
    text: Text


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


Request = Start | Import | Load | Begin | NextQuestion
Reply = Done | Progress | Exceeded


class StatusPage:
    """A page of memory that the worker writes as it goes, and the grader reads when it likes.

    It saves a message for each call, and outlives a worker that is killed. The student can write
    here too, so nothing in it is trusted further than a message would be.
    """

    SUFFIX = ".status"
    TICKS, CALL, REFUSALS = range(3)  # the places of the counters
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

    @property
    def ticks(self) -> int:
        return self.counters[self.TICKS]

    def tick(self) -> None:
        """Restart the clock for one call."""
        self.counters[self.TICKS] += 1

    def begin_call(self, index: int) -> None:
        self.counters[self.TICKS] += 1
        self.counters[self.CALL] = index

    def add_refusal(self, description: str) -> None:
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


def folder_size(folder: str) -> int:
    """Bytes in use, counting a block for each name. A file that moves meanwhile is passed over."""
    size, waiting = 0, [folder]
    while waiting:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                size += 4096
                with suppress(FileNotFoundError):
                    if not entry.is_dir(follow_symlinks=False):
                        size += entry.stat(follow_symlinks=False).st_size
                    elif entry.path.count(os.sep) - folder.count(os.sep) < 40:
                        waiting.append(entry.path)
                    else:  # nested too deep to measure, or to remove
                        return 1 << 60
    return size


def give_to_worker(folder: str, pid: int) -> int:
    """Where each worker is a user of its own, makes the folder that user's. Returns the user."""
    user = 20_000 + pid % 40_000
    for path in (Path(folder), *Path(folder).rglob("*")):
        os.chown(path, user, user, follow_symlinks=False)
    return user
