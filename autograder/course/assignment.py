"""What an assignment declares: a folder with solutions/ and grading/, or one of nbgrader's."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from autograder.course.notebooks import NotebookCourse, read_notebook_course
from autograder.course.questions import Part, Question, read_parts, read_toml
from autograder.model.errors import UsageError
from autograder.source import imports, top_level_names

PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
NOT_HANDED_IN = ("test_*", "tests", "conftest", "setup", "[._]*")


class Setting(msgspec.Struct, forbid_unknown_fields=True):
    """A key of course.toml that is the assignment's own, from grading/settings.toml."""

    default: bool | int | float | str
    minimum: float | None = None
    below: float | None = None

    def checked(self, value: object) -> Any:
        shape: Any = type(self.default)
        if shape in (int, float):
            shape = Annotated[shape, msgspec.Meta(ge=self.minimum, lt=self.below)]
        return msgspec.convert(value, shape)


@dataclass(frozen=True)
class Assignment:
    root: Path = field(repr=False)
    parts: dict[str, Part]  # by module name, whether or not a course has released them
    settings: dict[str, Setting]
    declared: bool  # by questions.toml; otherwise each test function is a question
    # If the root holds nbgrader's source notebooks. Each is then a part.
    nbgrader: NotebookCourse | None = field(default=None, repr=False)

    @property
    def solutions(self) -> Path:
        return self.root if self.nbgrader else self.root / "solutions"

    @property
    def grading(self) -> Path:
        return self.root / "grading"

    @property
    def data(self) -> Path:
        """Return the folder that every worker may read. An nbgrader course has none."""
        return self.root / (".no-shared-data" if self.nbgrader else "data")

    @property
    def released(self) -> Path:
        """The committed copy of what students receive. It may not exist."""
        return self.root / "assignment"

    @property
    def required_parts(self) -> list[str]:
        return [name for name, part in self.parts.items() if not part.optional]

    @property
    def questions(self) -> list[Question]:
        return [question for part in self.parts.values() for question in part.questions]

    def source_of(self, part: str) -> dict[str, bytes]:
        """A part's reference: its module, or every file of its package, by relative path."""
        package = self.solutions / part
        paths = sorted(package.rglob("*")) if package.is_dir() else [package.with_suffix(".py")]
        return {
            path.relative_to(self.solutions).as_posix(): path.read_bytes()
            for path in paths
            if path.is_file() and "__pycache__" not in path.parts
        }

    def is_handed_out_whole(self, part: str) -> bool:
        """Students received this part finished, so it is no secret and need not come back."""
        files = {self.released / path: data for path, data in self.source_of(part).items()}
        return all(path.is_file() and path.read_bytes() == data for path, data in files.items())


def read_assignment(root: Path = BUNDLED) -> Assignment:
    root = root.resolve()
    is_ours = (root / "solutions").is_dir() and (root / "grading").is_dir()
    if not is_ours and any(root.glob("*.ipynb")):
        return _of_notebooks(root)
    for name in ("solutions", "grading"):
        if not (root / name).is_dir():
            raise UsageError(
                f"{root} is not an assignment: it has no {name}/ folder, and no nbgrader notebook"
            )
    questions, settings = root / "solutions" / "questions.toml", root / "grading" / "settings.toml"
    return Assignment(
        root,
        read_parts(questions) if questions.exists() else _modules_in(root / "solutions"),
        read_toml(settings, dict[str, Setting]) if settings.exists() else {},
        declared=questions.exists(),
    )


def _of_notebooks(root: Path) -> Assignment:
    """Make a part of each source notebook, and a question of each graded cell."""
    source = read_notebook_course(root)
    parts = {
        name: Part(
            title=f"{root.name}/{name}",  # ps1 and ps2 may both have a problem1
            questions=[
                Question(cell.question, cell.points, manual=cell.is_marked_by_hand, part=name)
                for cell in cells
                if cell.question
            ],
        )
        for name, cells in source.notebooks.items()
    }
    return Assignment(root, parts, {}, declared=True, nbgrader=source)


def _modules_in(folder: Path) -> dict[str, Part]:
    names = [
        path.stem
        for path in sorted(folder.iterdir())
        if (path.suffix == ".py" or any(path.rglob("*.py")))
        and path.stem.isidentifier()
        and not any(map(Path(path.stem).match, NOT_HANDED_IN))
        and not _holds_tests(path)
    ]
    if not names:
        raise UsageError(f"{folder} holds no module or package for students to hand in")
    return {name: Part(title=name, questions=[]) for name in names}


def _holds_tests(path: Path) -> bool:
    """Tell the tests in `bob_test.py` from a part that is called `ab_test`."""
    if not path.name.endswith("_test.py"):
        return False
    code = path.read_bytes()
    defines_tests = any(name.startswith(("test_", "Test")) for name in top_level_names(code))
    return defines_tests or not imports(code).isdisjoint({"unittest", "pytest"})
