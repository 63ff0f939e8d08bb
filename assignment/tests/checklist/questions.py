"""What the public tests know of the assignment. The release writes it to assignment.json."""

import json
from dataclasses import dataclass, field
from operator import attrgetter
from types import ModuleType
from typing import Any

FILE = "assignment.json"


@dataclass
class Step:
    """One `>>>` of a docstring."""

    source: str
    want: str  # the text below it
    right: Any = None  # the reference's answer, as plain data
    prints: bool = False  # the reference prints here, so the printed text is part of the answer


@dataclass(eq=False)
class KnownMistake:
    """What one wrong implementation gives on the examples. Its code never ships."""

    name: str
    hint: str
    relation: str
    observed: list[Any]


@dataclass
class Question:
    id: str
    path: str  # of the file that holds the answer
    function: str = ""  # the dotted name, in that file, of what it writes or uses
    uses: bool = False  # it has no stub of its own
    manual: bool = False
    docstrings: list[list[Step]] = field(default_factory=list)
    mistakes: list[KnownMistake] = field(default_factory=list)

    @property
    def module(self) -> str:
        return module_name(self.path)

    @property
    def name(self) -> str:
        return self.function.rpartition(".")[2]

    def is_answered_by(self, name: str) -> bool:
        return name == self.name and not self.uses

    def function_in(self, module: ModuleType) -> Any:
        return attrgetter(self.function)(module)


@dataclass
class Assignment:
    questions: list[Question]
    outlines: dict[str, str]  # each module's classes and signatures, by path
    settings: dict[str, Any]  # those that the assignment declares
    forbidden: list[str]
    call_seconds: float
    question_seconds: float


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def from_json(text: str | bytes) -> Assignment:
    found = json.loads(text)
    for each in found["questions"]:
        each["docstrings"] = [[Step(**step) for step in steps] for steps in each["docstrings"]]
        each["mistakes"] = [KnownMistake(**mistake) for mistake in each["mistakes"]]
    return Assignment(**found | {"questions": [Question(**each) for each in found["questions"]]})
