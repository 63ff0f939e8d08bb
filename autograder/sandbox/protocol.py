"""What the grader and a student's process say to each other, and how."""

import mmap
from pathlib import Path
from typing import IO, Annotated, Literal

import msgspec
from msgspec import msgpack

MB = 1 << 20
MAX_ANSWER = MB // 4
MAX_REPLY = 8 * MB

Text = Annotated[str, msgspec.Meta(max_length=600)]
Confinement = Literal["landlock", "user", "none"]


class Message(msgspec.Struct, tag=True, array_like=True, frozen=True):
    pass


class Call(Message, frozen=True):
    module: str
    function: str
    arguments: bytes  # the plain encoding of (args, kwargs)
    driver: bool = False  # `function` is one of the suite's drivers, to be given the module


class Returned(Message, frozen=True):
    value: Annotated[bytes, msgspec.Meta(max_length=MAX_ANSWER)]


class Raised(Message, frozen=True):
    kind: Text
    text: Text
    place: Text = ""  # the student's own file and line
    function: Text = ""


Answer = Returned | Raised


class Start(Message, frozen=True):
    """The first request. No student code runs before it is answered."""

    folder: str
    files: dict[str, bytes]
    drivers: str
    memory_mb: float
    output_mb: float
    scratch_mb: float

    @property
    def folder_limit(self) -> float:
        """In bytes, as `folder_size` counts them. The student's own files do not use it up."""
        return self.scratch_mb * MB + sum(len(content) + 8192 for content in self.files.values())


class Import(Message, frozen=True):
    libraries: list[str]


class Load(Message, frozen=True):
    modules: list[str]
    helpers: list[str]
    skip: list[str]  # top-level statements that hung, crashed or dawdled in an earlier worker
    strict: bool  # so many did, that nothing else of the kind is worth trying


class StandInFor(Message, frozen=True):
    """A function that the grader answers for."""

    module: str
    function: str
    arity: int


class Run(Message, frozen=True):
    calls: list[Call]
    stand_ins: list[StandInFor]


class Survey(Message, frozen=True):
    """Asks which of the student's functions name which."""


class Done(Message, frozen=True):
    answers: list[Answer] = []
    notes: list[str] = []
    slow: list[str] = []
    pid: int = 0
    uses: dict[str, list[str]] = {}


class Exceeded(Message, frozen=True):
    limit: Literal["memory", "output", "scratch", "value"]


Request = Import | Load | Run | Survey | Returned | Raised
Reply = Done | Exceeded | Call  # a Call back is for a stand-in


def send(stream: IO[bytes], message: Message) -> None:
    data = msgpack.encode(message)
    stream.write(len(data).to_bytes(4) + data)
    stream.flush()


def receive(stream: IO[bytes], limit: int = 1 << 32) -> bytes:
    header = stream.read(4)
    size = int.from_bytes(header)
    if size > limit:
        raise ValueError("the message is too long")
    data = stream.read(size)
    if len(header) < 4 or len(data) < size:
        raise EOFError
    return data


class Progress:
    """A page that the worker writes as it goes, so that a hang or a crash can be placed.

    Answers come back a question at a time, since a message for each call would cost more than
    the call. The student can write here too, so the grader takes it only as a hint.
    """

    SIZE = 256
    SUFFIX = ".progress"

    def __init__(self, folder: str) -> None:
        with open(folder + self.SUFFIX, "w+b", buffering=0) as file:
            file.write(bytes(self.SIZE))
            self.page = mmap.mmap(file.fileno(), self.SIZE)
        self.words = memoryview(self.page).cast("Q")
        self.place = ""

    def tick(self) -> None:
        self.words[0] += 1

    def waiting(self, for_grader: bool) -> None:
        self.words[1] = for_grader

    def at(self, place: str) -> None:
        self.tick()
        self.place = place
        self.page[16:] = place.encode()[: self.SIZE - 16].ljust(self.SIZE - 16)

    @classmethod
    def read(cls, folder: str) -> tuple[bytes, bool, str]:
        """The tick count, whether the worker is waiting for the grader, and its place."""
        page = Path(folder + cls.SUFFIX).read_bytes()
        return page[:8], any(page[8:16]), page[16:].decode(errors="replace").strip(" \0")


def folder_size(folder: str) -> int:
    """Bytes in use, counting a block for each file so that empty ones add up too."""
    return sum(path.lstat().st_size + 4096 for path in Path(folder).rglob("*"))
