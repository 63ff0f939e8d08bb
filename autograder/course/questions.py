"""The parts and questions, as solutions/questions.toml states them."""

from pathlib import Path
from typing import Annotated, Self, TypeVar

import msgspec

from autograder.model.errors import UsageError

T = TypeVar("T")


class Question(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    points: Annotated[float, msgspec.Meta(gt=0)]
    function: str = ""  # the stub's dotted name in its module; empty if it has no stub
    uses: str = ""
    manual: bool = False  # a written answer, which a person marks
    part: str = ""

    def __post_init__(self) -> None:
        if not (self.uses or self.manual):
            self.function = self.function or self.id

    @classmethod
    def of_a_test(cls, id_: str, points: float, part: str) -> Self:
        """Return the question for one test function, which is about no known function."""
        question = cls(id_, points, part=part)
        question.function = ""
        return question

    @property
    def subject(self) -> str:
        """The dotted name of the function, class or variable that the question is about."""
        return self.function or self.uses

    @property
    def function_name(self) -> str:
        return self.subject.rpartition(".")[2]


class Part(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    title: str = ""  # the part's name, if it is left out
    questions: list[Question]
    needs: list[str] = []
    optional: bool = False  # left out unless `parts` names it

    @property
    def has_code(self) -> bool:
        """A part whose questions are all written answers has no module."""
        return not self.questions or not all(question.manual for question in self.questions)


def read_toml(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=shape)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise UsageError(f"{path}: {error}") from error


def read_parts(path: Path) -> dict[str, Part]:
    parts = read_toml(path, dict[str, Part])
    seen = set()
    for name, part in parts.items():
        part.title = part.title or name
        for question in part.questions:
            if question.id in seen:
                raise UsageError(f"{path}: two questions have the id {question.id}")
            seen.add(question.id)
            question.part = name
    return parts
