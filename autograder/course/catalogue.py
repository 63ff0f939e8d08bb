"""The known mistakes, as the suite's mistakes/<part>.toml states them."""

import inspect
import textwrap
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Annotated

import msgspec

from autograder.course.assignment import Assignment
from autograder.course.questions import Question, read_toml
from autograder.course.reference import reference_module


class Mistake(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    hint: str
    code: list[str]  # bodies for the question's function; to behave like any one is to match
    telltale: bool = False  # one of its wrong answers identifies it, whatever the others are
    credit: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0  # the share of the question kept
    habit: bool = False  # charged only in the first question with a habit of this name
    relation: str = ""  # answers that relate to the right ones in this way match too

    def __post_init__(self) -> None:
        if self.telltale and (self.credit or self.habit):
            raise ValueError(f"{self.name} is a telltale, which can have no credit or habit")


def mistakes(assignment: Assignment, question: Question) -> list[Mistake]:
    return _read(assignment.grading / "mistakes" / f"{question.part}.toml").get(question.id, [])


@cache
def _read(path: Path) -> dict[str, list[Mistake]]:
    return read_toml(path, dict[str, list[Mistake]]) if path.exists() else {}


def reference(assignment: Assignment, part: str) -> ModuleType:
    return reference_module(assignment.solutions, part)


def reference_with(assignment: Assignment, question: Question, body: str) -> ModuleType:
    """Return a copy of the reference module in which the question's function has this body.

    Where the answer is a variable, the body is the statements that set it.
    """
    module = ModuleType(question.part)
    vars(module).update(vars(reference(assignment, question.part)))
    class_name, _, name = question.function.rpartition(".")
    owner = module
    if class_name:
        owner = type(class_name, (getattr(module, class_name),), {})  # type: ignore[assignment]
        setattr(module, class_name, owner)
    if not callable(getattr(owner, name)):
        exec(body, vars(module))
        setattr(owner, name, getattr(module, name))
        return module
    parameters = inspect.signature(getattr(owner, name)).parameters.values()
    header = ", ".join(str(each.replace(annotation=each.empty)) for each in parameters)
    exec(f"def {name}({header}):\n{textwrap.indent(body, '    ')}", vars(module))
    setattr(owner, name, getattr(module, name))
    return module
