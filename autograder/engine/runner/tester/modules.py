"""What `import knn` gives a test: the student's module, which is in another process.

The suite is collected once for the whole class, before there is a student. So at that point
`from knn import fit` gives a placeholder, and each tester later puts its own student's `fit` in its
place. A suite that needs more than that in order to be collected is collected for each student.
"""

import gc
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from autograder.course.reference import PREFIX, reference_module
from autograder.course.settings import Course
from autograder.engine.proxy.handles import READABLE, SPECIAL, CannotCross

if TYPE_CHECKING:
    from autograder.engine.runner.tester.calls import RecordingSide

ABSENT = object()


class NeedsStudent(BaseException):
    """Collecting the suite takes a real student."""


class Placeholder:
    def __init__(self, modules: "StudentModules", module: str, name: str) -> None:
        vars(self).update(_modules=modules, _origin=(module, name))

    def _used(self, *_: object, **__: object) -> NoReturn:
        vars(self)["_modules"].needs_student = True
        raise NeedsStudent

    __getattr__ = __setattr__ = __repr__ = __mro_entries__ = __instancecheck__ = _used
    __class__ = property(_used)


class Missing:
    """A name that the student's module lacks. It fails only the tests that use it."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def _used(self, *_: object, **__: object) -> NoReturn:
        raise self._error

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith(("_", "pytest")) else self._error

    __instancecheck__ = __mro_entries__ = _used


for _name in SPECIAL:
    setattr(Placeholder, _name, Placeholder._used)
    setattr(Missing, _name, Missing._used)


class RemoteModule(ModuleType):
    modules: "StudentModules"

    def __getattr__(self, name: str) -> Any:
        return self.modules.attribute(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name[:2] == "__" or type(value) is RemoteModule:
            vars(self)[name] = value
            return
        side, key = self.modules.live(), (self.__name__, name)
        if self.modules.replaced.setdefault(key, getattr(self, name, ABSENT)) is value:
            del self.modules.replaced[key]
        side.change("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        # A patcher sees no such name in this module's own dict, so it undoes a patch by deleting.
        original = self.modules.replaced.pop((self.__name__, name), ABSENT)
        if original is ABSENT:
            self.modules.live().change("delattr", self, name)
        else:
            self.modules.live().change("setattr", self, name, original)

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        """Give a test the student's names, and Python's own machinery the real ones."""
        own = vars(ModuleType)["__dict__"].__get__(self)
        if sys._getframe(1).f_code.co_filename.startswith(self.modules.own):
            return own | self.modules.live().ask("globals", self)
        return own

    def __dir__(self) -> Any:
        return self.modules.live().ask("dir", self)


class StudentModules:
    """The finder and loader of the modules that students hand in."""

    def __init__(self, course: Course) -> None:
        self.assignment = course.assignment
        self.side: RecordingSide | None = None
        self.own = (str(self.assignment.grading), str(self.assignment.solutions))
        self.folder = ""
        self.collecting, self.needs_student = True, False
        self.collected_live = False  # with a student, and so with no placeholders
        self.placeholders: list[weakref.ref[Placeholder]] = []
        self.bindings: list[tuple[dict[str, Any], str, str, str]] = []
        self.imported: set[str] = set()  # the student's modules that the tests have imported
        self.plugin = _PlaceholderPlugin(self)
        self.notes: list[str] = []
        self.replaced: dict[tuple[str, str], object] = {}  # what the tests have patched over
        RemoteModule.modules = self
        for name in [each for each in sys.modules if each.split(".")[0] in self.assignment.parts]:
            del sys.modules[name]  # a part may have a standard module's name
        sys.meta_path.insert(0, self)
        sys.path += self.own

    def mentions(self, word: str) -> bool:
        """Say whether a word is anywhere in the suite's code."""
        sources = (path.read_bytes() for path in self.assignment.grading.rglob("*.py"))
        return any(word.encode() in source for source in sources)

    def is_suite(self, module: str) -> bool:
        found = sys.modules.get(module)
        return module.startswith(PREFIX) or type(found) is RemoteModule or self._is_own(found)

    def _is_own(self, module: object) -> bool:
        return type(module) is ModuleType and str(vars(module).get("__file__")).startswith(self.own)

    def namespaces(self) -> Iterator[dict[str, Any]]:
        for name, module in list(sys.modules.items()):
            if self._is_own(module) and not name.startswith(PREFIX):
                yield vars(module)

    def live(self) -> "RecordingSide":
        """Return the side that leads to a worker, or give up collecting without one."""
        if not self.side:
            self.needs_student = True
            raise NeedsStudent
        return self.side

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        steps = name.split(".")
        if steps[0] == "solutions" and len(steps) > 1 and steps[1] in self.assignment.parts:
            raise ImportError(f"{name} would be the reference, for everyone. Import {steps[1]}")
        if steps[0] not in self.assignment.parts:
            return None
        place = self.assignment.solutions.joinpath(*steps)
        if not (place.is_dir() or place.with_suffix(".py").exists()):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return ModuleSpec(name, self, is_package=place.is_dir())  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        self.imported.add(spec.name)
        module = RemoteModule(spec.name)
        del vars(module)["__doc__"]
        return module

    def exec_module(self, module: ModuleType) -> None:
        """Run the module again in the worker, if a test reloads it or wants what it prints."""
        again = vars(module).get("__imported__")
        vars(module)["__imported__"] = True
        if not self.collecting and (again or self.live().surroundings.is_listening()):
            self.live().functions.clear()
            self.live().ask("reload", module)

    def attribute(self, module: RemoteModule, name: str) -> Any:
        """Return an attribute of the student's module, or a placeholder while collecting."""
        if name == "__file__":
            path = Path(self.folder, *module.__name__.split("."))
            return str(path / "__init__.py" if path.is_dir() else path.with_suffix(".py"))
        if name == "__all__":  # so that `import *` lets no name of the student's replace a test's
            names = vars(reference_module(self.assignment.solutions, module.__name__))
            return names.get("__all__") or [each for each in names if each[0] != "_"]
        if name[:2] == "__" and name not in READABLE:
            raise AttributeError(name)
        if self.side and not self.collecting:
            return self.side.attribute(module, name)
        place = self.assignment.solutions.joinpath(*module.__name__.split("."), name)
        if "__path__" in vars(module) and (place.is_dir() or place.with_suffix(".py").exists()):
            raise AttributeError(name)  # Python then imports it as a module
        if not hasattr(reference_module(self.assignment.solutions, module.__name__), name):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        if self.side:
            return self._found(module, name)
        self.placeholders.append(
            weakref.ref(placeholder := Placeholder(self, module.__name__, name))
        )
        return placeholder

    def _found(self, module: ModuleType, name: str) -> Any:
        try:
            return self.live().attribute(module, name)
        except CannotCross:
            raise
        except BaseException as error:
            if isinstance(error, AttributeError):
                self.notes.append(
                    f"{module.__name__} has no `{name}`. Under plain pytest that would stop every "
                    "test in a file that imports it; here it fails only those that use it."
                )
            return Missing(error)

    def take_placeholders(self) -> None:
        """Take the placeholders out of the suite's modules, where pytest would inspect them."""
        for namespace in self.namespaces() if self.placeholders else ():
            for key in [key for key, value in namespace.items() if type(value) is Placeholder]:
                module, name = vars(namespace.pop(key))["_origin"]
                self.bindings.append((namespace, key, module, name))
        if any(each() is not None for each in self.placeholders):
            gc.collect()
            self.needs_student |= any(each() is not None for each in self.placeholders)
        self.placeholders.clear()

    def imported_by(self, item: pytest.Item) -> list[str]:
        """List the student's modules that a test's file has imported, or has imported from."""
        namespace = vars(getattr(item, "module", item))
        whole = [value.__name__ for value in namespace.values() if type(value) is RemoteModule]
        return whole + [module for where, _, module, _ in self.bindings if where is namespace]

    def in_reference(self, module: str, name: str) -> object:
        return getattr(reference_module(self.assignment.solutions, module), name, None)

    def connect(self, side: "RecordingSide", folder: str, bind: bool) -> None:
        """Lead to this worker from now on. With `bind`, fill in the names that tests imported."""
        self.side, self.folder, self.notes, self.replaced = side, folder, [], {}
        for namespace, key, module, name in self.bindings if bind else ():
            try:
                namespace[key] = self._found(sys.modules[module], name)
            except CannotCross as error:  # so these checks are not pure, and will be run again
                namespace[key] = Missing(error)

    def forget_the_suite(self) -> None:
        """Unload the suite, so that it can be collected again in this process."""
        self.collecting, self.needs_student, self.bindings = True, False, []
        for name in [name for name, module in sys.modules.items() if self._is_own(module)]:
            del sys.modules[name]

    def import_directly(self, folder: str) -> None:
        """Import the folder's code here, as plain pytest would. It is for the staff's code only."""
        sys.meta_path.remove(self)
        sys.path.insert(0, folder)
        for name in [key for key, value in sys.modules.items() if type(value) is RemoteModule]:
            del sys.modules[name]
        for namespace in self.namespaces():
            for key in [key for key, value in namespace.items() if type(value) is RemoteModule]:
                __import__(name := namespace[key].__name__)
                namespace[key] = sys.modules[name]
        for namespace, key, module, name in self.bindings:
            namespace[key] = getattr(__import__(module, fromlist=[name]), name)


class _PlaceholderPlugin:
    """Takes the placeholders out of each file before pytest looks for tests in it."""

    def __init__(self, modules: StudentModules) -> None:
        self.modules = modules

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        # pytest's own finder would take a part such as `ab_test` for a test, and load the solution.
        if self.modules in sys.meta_path:
            sys.meta_path.remove(self.modules)
            sys.meta_path.insert(0, self.modules)

    def pytest_sessionstart(self) -> None:
        self.modules.take_placeholders()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        if isinstance(collector, pytest.Module):
            with suppress(BaseException):  # pytest imports it again, and reports what is wrong
                _ = collector.obj
            self.modules.take_placeholders()
        return (yield)
