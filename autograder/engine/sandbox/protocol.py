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


class CallCounter:
    """A page that the worker writes as it goes, since a message for each call would cost too much.

    The student can write here too, so it only restarts the clock for one call, and names that call.
    """

    SUFFIX = ".calls"

    def __init__(self, folder: str) -> None:
        with open(folder + self.SUFFIX, "w+b", buffering=0) as file:
            file.write(bytes(16))
            self.words = memoryview(mmap.mmap(file.fileno(), 16)).cast("Q")

    def tick(self) -> None:
        self.words[0] += 1

    def begin_call(self, index: int) -> None:
        self.words[0] += 1
        self.words[1] = index

    @classmethod
    def read(cls, folder: str) -> list[int]:
        """How often the clock has been restarted, and the place of the call in its batch."""
        with suppress(OSError, TypeError), open(folder + cls.SUFFIX, "rb") as file:
            return memoryview(file.read(16).ljust(16, b"\0")).cast("Q").tolist()
        return [0, 0]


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
