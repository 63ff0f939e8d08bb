"""Follow-through, on both workers: the student's calls a stand-in, and the reference's answers."""

import inspect
import io
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from functools import cached_property, reduce
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn

from msgspec import msgpack

from autograder.engine.proxy.codecs import codec_for
from autograder.engine.proxy.sharing import loaded
from autograder.engine.proxy.stand_in_calls import USE, Peer
from autograder.engine.proxy.student_side import global_generator
from autograder.engine.sandbox.inside.loader import own_modules

MISSING = object()
MAX_WARNINGS = 20  # for one call
GENERATORS = ("random", "numpy.random")  # the modules that have a global one


class Answer(NamedTuple):
    """What a function of the reference's did."""

    value: Any
    is_awaited: bool
    written: dict[str, bytes]  # to the files that its arguments name
    printed: str
    warned: list[Any]


class Student(Peer):
    """Replaces the student's functions with calls to the reference, until `undo` is closed."""

    def __init__(self, exchange: Callable[[bytes], bytes], folder: str) -> None:
        self.own = own_modules(folder)
        super().__init__(exchange, lambda: self.own)
        self.folder = folder
        self.drawing: set[str] = set()  # the functions that draw random numbers
        self.undo = ExitStack()
        self.undo.callback(setattr, self, "exchange", _too_late)

    def install(self, part: str, function: str) -> None:
        """Replace the function, however the student's other code has hold of it."""
        home = sys.modules[part]  # a notebook is one module for several parts, under its own name
        class_name, _, name = function.rpartition(".")
        owner = loaded(part, class_name) if class_name else home
        if class_name and not isinstance(owner, type):
            return
        original = inspect.getattr_static(owner, name, None)
        inner = _inside(original)
        stand_in = self._stand_in(f"{part}:{function}", inner, home)
        # A default argument, a table or a second name holds the function itself.
        held = inner if type(inner) is FunctionType else getattr(inner, "__wrapped__", None)
        if type(held) is FunctionType and self.owns(held) and name in vars(owner):
            self.undo.callback(_set_code, held, held.__code__)
            _redirect(held, stand_in)
        if class_name:
            self._put(owner, name, _wrapped_like(original, stand_in))
            return
        for module in self.own:
            names = vars(module)
            held_as = [key for key, value in names.items() if value is original is not None]
            for key in held_as if name in names else [*held_as, name]:
                self._put(module, key, stand_in)

    def _put(self, holder: Any, key: str, value: object) -> None:
        before = vars(holder).get(key, MISSING)
        if before is MISSING:
            self.undo.callback(delattr, holder, key)
        else:
            self.undo.callback(setattr, holder, key, before)
        setattr(holder, key, value)

    def _stand_in(self, name: str, original: Any, home: ModuleType) -> Callable[..., object]:
        signature = _simple_signature(original)
        uses_numpy = _uses_numpy(original)

        def stand_in(*arguments: Any, **keywords: Any) -> object:
            if signature:  # the student may have renamed the parameters
                bound = signature.bind(*arguments, **keywords)
                places = enumerate(signature.parameters, 1)
                given = [place for place, parameter in places if parameter in bound.arguments]
                bound.apply_defaults()
                arguments, keywords = bound.args[: max(given, default=0)], {}
            value = self._call(name, home.__name__, arguments, keywords)
            # Their other code expects the kind of float that their own function would return.
            if type(value) is float and (uses_numpy or any(map(_is_from_numpy, arguments))):
                return sys.modules["numpy"].float64(value)
            return value

        return stand_in

    def _call(self, name: str, home: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        """Call the reference, which has a folder and generators of its own."""
        paths: dict[str, str] = {}  # the student's own for each that the reference is given

        def portable(argument: Any) -> Any:
            if not _may_be_path(argument):
                return argument
            relative = str(argument).removeprefix(self.folder)
            paths[relative] = str(argument)
            return type(argument)(relative)

        sent = [*map(portable, arguments)], {key: portable(v) for key, v in keywords.items()}
        files = {relative: _contents(path, self.folder) for relative, path in paths.items()}
        # Most text is no path. An absolute one that does not exist yet still needs its folder.
        files = {key: data for key, data in files.items() if data is not None or paths[key] != key}
        generators = _global_generators() if name in self.drawing else {}
        reply = self.ask(name, [*sent, files, generators], home)
        if reply is None:  # it drew from generators that it had not been given
            self.drawing.add(name)
            return self._call(name, home, arguments, keywords)
        answer = Answer(*reply)
        for relative, data in answer.written.items():
            Path(paths[relative]).write_bytes(data)
        if answer.printed:
            sys.stdout.write(answer.printed)
        for warning in answer.warned:
            warnings.warn(warning, stacklevel=3)
        return _coroutine_of(answer.value) if answer.is_awaited else answer.value


class Reference(Peer):
    """Answers for the functions that the grader lets through. The student picks the arguments."""

    is_reference = True

    def __init__(self, exchange: Callable[[bytes], bytes], folder: str) -> None:
        super().__init__(lambda reply: self._unwrap(exchange(reply)), self._own_modules)
        self.folder = folder
        self.own: list[ModuleType] = []
        self.imported = 0  # how many modules there were when `own` was found
        self.has_stubs = False
        _keep_secrets(folder)

    def answer(self, message: bytes) -> bytes:
        return self.serve(self._unwrap(message))

    def _unwrap(self, message: bytes) -> bytes:
        """Return the student's request, once the functions that the grader names are stubs."""
        stubs, request = msgpack.decode(message, type=tuple[list[str], bytes])
        for name in () if self.has_stubs else stubs:
            with suppress(AttributeError):
                _redirect(inspect.unwrap(_find(name)), _stub)
        self.has_stubs = True
        return request

    def _own_modules(self) -> list[ModuleType]:
        if self.imported != len(sys.modules):
            self.own, self.imported = own_modules(self.folder), len(sys.modules)
        return self.own

    def perform(self, action: str, values: list[Any]) -> Any:
        if action == USE:
            return super().perform(action, values)
        function = _find(action)
        arguments, keywords, files, generators = values
        if signature := _simple_signature(function):  # the student may have added parameters
            arguments = arguments[: len(signature.parameters)]
        self._receive_files(files)
        paths = [str(path) for path in (*arguments, *keywords.values()) if _may_be_path(path)]
        before = {path: _contents(path, self.folder) for path in paths}
        for library, generator in generators.items():
            _copy_state(generator, global_generator(library))
        states = _generator_states()

        with (
            redirect_stdout(io.StringIO()) as output,
            warnings.catch_warnings(record=True) as caught,
        ):
            value = function(*arguments, **keywords)
            if is_awaited := inspect.iscoroutine(value):
                value = import_module("asyncio").run(value)

        if not generators and _generator_states()[: len(states)] != states:
            return None
        for library, generator in generators.items():
            _copy_state(global_generator(library), generator)
        after = {path: _contents(path, self.folder) for path in paths}
        written = {path: data for path, data in after.items() if data not in (None, before[path])}
        warned = [warning.message for warning in caught[:MAX_WARNINGS]]
        return tuple(Answer(value, is_awaited, written, output.getvalue(), warned))

    def _receive_files(self, files: dict[str, bytes | None]) -> None:
        for name, data in files.items():
            path = Path(os.path.realpath(name))
            if path.is_relative_to(self.folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                if data is not None:
                    path.write_bytes(data)


# Keeping the solutions from the student


def _keep_secrets(folder: str) -> None:
    """See that no argument makes the reference read its own source, or run the student's text."""
    sys.meta_path.insert(0, _ModulesInMemory(folder))
    sys.path[:] = [entry for entry in sys.path if not f"{entry}{os.sep}".startswith(folder)]

    def refuse_to_run_text(event: str, _: object) -> None:
        is_eval = event == "exec" and sys._getframe(1).f_code.co_filename.startswith(folder)
        if is_eval or event == "pickle.find_class":
            raise PermissionError("under follow-through, nothing is evaluated or unpickled")

    sys.addaudithook(refuse_to_run_text)


class _ModulesInMemory:
    """Takes the modules off the disk, and still imports those that a function asks for later."""

    def __init__(self, folder: str) -> None:
        sources: dict[str, tuple[Path, bytes]] = {}
        for top, _, names in os.walk(folder):
            for path in (Path(top, name) for name in names if name.endswith(".py")):
                steps = path.relative_to(folder).with_suffix("").parts
                for depth in range(1, len(steps)):  # a package need not have an __init__.py
                    package = Path(folder, *steps[:depth], "__init__.py")
                    sources.setdefault(".".join(steps[:depth]), (package, b""))
                sources[".".join(steps).removesuffix(".__init__")] = path, path.read_bytes()
                path.unlink()
        self.waiting: dict[str, CodeType] = {}  # compiled, so that no text is left to find
        for name in sources.keys() - {module.__name__ for module in own_modules(folder)}:
            path, text = sources[name]
            with suppress(SyntaxError):
                self.waiting[name] = compile(text, path, "exec", dont_inherit=True)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        file = Path(self.waiting[name].co_filename)
        loader: Any = self
        spec = ModuleSpec(name, loader, origin=str(file), is_package=file.stem == "__init__")
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(self.waiting[module.__name__], vars(module))


# Functions


def _find(name: str) -> Any:
    """Return the function that "module:dotted.name" names."""
    module, _, dotted = name.partition(":")
    return _inside(reduce(inspect.getattr_static, dotted.split("."), import_module(module)))


def _inside(member: Any) -> Any:
    """Return the function in a property, a class method or a static method."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return member.__func__ if isinstance(member, classmethod | staticmethod) else member


def _wrapped_like(member: Any, function: Any) -> Any:
    """Make the function the same kind of member as the one that it replaces."""
    if isinstance(member, property):
        return member.getter(function)
    if isinstance(member, cached_property):
        cached = cached_property(function)
        cached.attrname = member.attrname
        return cached
    return type(member)(function) if isinstance(member, classmethod | staticmethod) else function


def _redirect(function: FunctionType, target: Callable[..., object]) -> None:
    """Make a function call the target instead, so that whatever holds it is affected."""
    # The new code must have as many free variables, and holds the target as a constant.
    cells = ", ".join(f"cell{number}" for number in range(len(function.__closure__ or ())))
    maker = eval(f"lambda {cells}: lambda *a, **k: ['target', [{cells}] if 0 else 0][0](*a, **k)")
    code = maker(*function.__code__.co_freevars).__code__
    constants = tuple(target if value == "target" else value for value in code.co_consts)
    _set_code(function, code.replace(co_consts=constants))


def _set_code(function: FunctionType, code: CodeType) -> None:
    with warnings.catch_warnings(action="ignore"):  # Python 3.13 warns if it was a generator
        function.__code__ = code


def _simple_signature(function: Any) -> inspect.Signature | None:
    """Return the signature, if every parameter can be passed by its position."""
    with suppress(TypeError, ValueError):
        signature = inspect.signature(function)
        kinds = (parameter.kind for parameter in signature.parameters.values())
        if all(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds):
            return signature
    return None


def _uses_numpy(function: Any) -> bool:
    function = inspect.unwrap(function)
    if type(function) is not FunctionType:
        return False
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    return any(map(_is_from_numpy, named))


def _is_from_numpy(value: object) -> bool:
    module = value.__name__ if type(value) is ModuleType else type(value).__module__
    return module.partition(".")[0] in ("numpy", "scipy", "pandas")


def _stub(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError("this part has to be your own")


def _too_late(_: bytes) -> NoReturn:
    raise ReferenceError("this value was made for an earlier question")


async def _coroutine_of(value: object) -> object:
    return value


# What a call uses besides its arguments


def _may_be_path(value: object) -> bool:
    return type(value) is str or isinstance(value, Path)


def _contents(path: str, folder: str) -> bytes | None:
    """Return what a file holds, if it lies in the worker's own folder."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and os.path.realpath(path).startswith(folder):
            return Path(path).read_bytes()
    return None


def _global_generators() -> dict[str, Any]:
    return {name: global_generator(name) for name in GENERATORS if name in sys.modules}


def _generator_states() -> list[Any]:
    generators = _global_generators().values()
    return [_codec_of(generator).snapshot(generator) for generator in generators]


def _copy_state(source: Any, target: Any) -> None:
    codec = _codec_of(target)
    codec.refill(target, *codec.parts(source))


def _codec_of(generator: Any) -> Any:
    return codec_for(type(generator))
