"""Keeps a test from being steered, by a student's answer, to what the student must not reach.

The rule is that a test may do on a student's run only what it did on the reference's. The kernel
holds the whole process to the files that were needed then. Within those, an audit hook judges each
path by where it resolves, and refuses to run or unpickle anything of the student's.
"""

import ctypes
import dis
import os
import pickle
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from autograder.course.assignment import PACKAGE, Assignment
from autograder.engine.runner.protocol import FOOTPRINT_FILE, Footprint
from autograder.engine.runner.tester.calls import RecordingSide
from autograder.engine.runner.tester.modules import StudentModules

PROCESSES = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.spawn"}
REMOVALS = {"os.remove", "os.rmdir", "os.rename", "shutil.rmtree"}
LISTINGS = {"os.listdir", "os.scandir"}
WATCHED = PROCESSES | REMOVALS | LISTINGS | {"open", "compile", "exec", "pickle.find_class"}
ANNOTATION_READERS = ("typing", "inspect", "annotationlib")
OWN_WORK = ("linecache.py", os.path.join("tester", "calls.py"))
SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share", "/usr/local/lib", "/etc", "/sys"),
    *("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/dev/urandom"),
)
SHARED = ""  # in a footprint, any file that the student's code can reach too
MAX_PATH = 4096

Listener = Callable[[str, tuple[Any, ...]], None]

read_in_collection: set[str] = set()
listeners: list[Listener] = []


def _listen(listener: Listener) -> None:
    """Pass it the watched audit events. All share one hook, since even `id` calls every hook."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in WATCHED:
            for listener in listeners:
                listener(event, arguments)

    if not listeners:
        sys.addaudithook(hook)
    listeners.append(listener)


def read_footprint(notes: str) -> Footprint:
    footprint: Footprint = pickle.loads(Path(notes, FOOTPRINT_FILE).read_bytes())
    return footprint


@cache
def _libraries() -> tuple[str, ...]:
    """Return the folders of Python, its libraries and the system."""
    packages = [entry for entry in sys.path if entry.endswith("-packages")]
    prefixes = [f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix)]
    return (*SYSTEM, *map(os.path.realpath, {*packages, *prefixes, str(PACKAGE)}))


def watch_collection(modules: StudentModules) -> None:
    """Note each file and folder that the suite reads as it is imported, for the cache's key."""
    grading = str(modules.assignment.grading)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if not (modules.collecting and (event == "open" or event in LISTINGS)):
            return
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if isinstance(arguments[0], str | bytes | os.PathLike) and not writes and _place(grading):
            read_in_collection.add(os.path.abspath(os.fsdecode(arguments[0])))

    _listen(note)


def confine(assignment: Assignment, notes: str, folder: str | None) -> None:
    """Have the kernel keep this process from the class, the results and all else but the suite.

    It may write in `folder`, which it shares with a worker.
    """
    from landlock import FSAccess, Ruleset

    ctypes.set_errno(0)  # the library takes any errno, however old, for its own failure
    try:
        everything = FSAccess.all()
        rules = Ruleset(everything)
    except (OSError, ValueError):  # as on Gradescope, where the machine holds no other student
        return
    read, write = FSAccess.READ_FILE, everything & (FSAccess.WRITE_FILE | FSAccess.TRUNCATE)
    footprint = read_footprint(notes)
    own = map(str, (assignment.grading, assignment.solutions, assignment.data))
    allowed = {
        path: read | FSAccess.READ_DIR if os.path.isdir(path) else read
        for path in (*_libraries(), *own)
    }
    folders = filter(os.path.isdir, footprint.listed - allowed.keys())  # `rglob` tries files too
    allowed |= dict.fromkeys(folders, FSAccess.READ_DIR)
    for path, written in (footprint.paths | {os.devnull: True}).items():
        if not os.path.isdir(path):
            allowed[path] = read | write if written else read
    allowed |= {path: everything for path in (notes, folder) if path}
    for path, access in allowed.items():
        if os.path.exists(path):
            ctypes.set_errno(0)
            rules.allow(path, rules=access)
    rules.apply()


class Guard:
    """Watches what the tests do. With no `allowed` footprint, this is the reference's run."""

    def __init__(self, modules: StudentModules, notes: str, allowed: Footprint | None) -> None:
        self.modules, self.allowed = modules, allowed
        self.seen = Footprint()
        self.read_shared_in: str | None = None  # the latest check to open a shared file
        self.compiled = ""
        self.module_files: set[str] = set()  # those that `footprint` has looked at
        self.first_use: dict[str, bool] = {}  # of each file outside the shared folder: a write?
        assignment = modules.assignment
        self.parts = tuple(str(assignment.solutions / part) for part in assignment.parts)
        self.grading, self.data = str(assignment.grading), str(assignment.data)
        self.scratch = os.path.dirname(notes)
        sys.path_hooks.insert(0, self._no_imports)
        _listen(self._audit)

    def _no_imports(self, entry: str) -> Any:
        if not entry.endswith(".py") and self._is_shared(os.path.realpath(entry)):
            return _NoModules()
        raise ImportError

    def footprint(self) -> Footprint:
        """Return what the tests have touched, with the modules that were imported before."""
        self.seen.modules = self.modules.imported
        self.seen.read_in_collection = {
            path
            for path in read_in_collection
            if not (self._is_public(path) or _is_within(path, (self.scratch,)))
        }
        for module in list(sys.modules.values()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            if isinstance(file, str) and file not in self.module_files:
                self.module_files.add(file)
                if not self._is_public(file):
                    self._note(os.path.realpath(file))
        return self.seen

    def check_answer(self, answer: Any, arguments: tuple[Any, ...]) -> None:
        """Refuse an answer that is a path into the suite: a test may compare files unopened."""
        text = os.fsdecode(answer) if len(str(answer)) < MAX_PATH else ""
        if os.sep not in text or "\0" in text:
            return
        bases = [str(given) for given in arguments if issubclass(type(given), Path)]
        for base in (os.curdir, *bases):
            path = os.path.realpath(os.path.join(base, text))
            is_given = any(type(given) is str and given == text for given in arguments)
            if _is_within(path, self.modules.own) and not (is_given or text in bases):
                raise self.modules.live().refuse("the answer is a path to the staff's own files")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not (side := self.modules.side):
            return
        subject = arguments[0] if arguments else None
        if event == "compile":
            self.compiled = os.fsdecode(subject) if type(subject) in (str, bytes) else ""  # type: ignore[arg-type]
        elif event == "exec":
            caller = sys._getframe(2)  # above this method and the hook
            self._check_code(side, arguments[0], caller=caller.f_code.co_filename)
        elif event == "pickle.find_class":
            self._check_unpickling(side, ":".join(arguments))
        elif event in PROCESSES:
            if _place(self.grading):
                raise side.refuse("it starts a process, in which the code would not be confined")
        elif event in REMOVALS and arguments[-1] not in (None, -1):
            pass  # a name within a folder, whose own removal has been allowed
        elif isinstance(subject, str | bytes | os.PathLike):
            path = os.path.realpath(os.fsdecode(subject))
            if event in LISTINGS:
                self._note(path, is_listing=True)
            else:
                writes = event in REMOVALS or bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
                self._note(path, writes=writes)
                self._check_file(side, path, writes)

    def _note(self, path: str, is_listing: bool = False, writes: bool = False) -> None:
        if (
            self.allowed
            or _is_within(path, (self.scratch,))
            or (not writes and self._is_public(path))
        ):
            return
        if is_listing:
            self.seen.listed.add(path)
            self.seen.listed_by_tests |= {path} if _place(self.grading) else set()
        else:
            self.seen.paths[path] = writes or self.seen.paths.get(path, False)

    def _check_file(self, side: RecordingSide, path: str, writes: bool) -> None:
        is_shared = self._is_shared(path)
        if is_shared:
            self.read_shared_in = side.check
        if not (stack := _place(self.grading)):
            return
        is_open_to_all = is_shared or path == os.devnull or (not writes and self._is_public(path))
        place = (side.check, stack)
        opens = self.seen.opens.setdefault(place, Counter())
        opens[SHARED if is_open_to_all else path] += 1
        if is_open_to_all:
            return
        if path.removesuffix(".py") in self.parts:
            raise side.refuse("it opens the reference's file, and not `module.__file__`")
        if self.first_use.setdefault(path, writes) != writes:
            raise side.refuse(
                f"it both writes and reads {os.path.basename(path)}, which all students would "
                "share. Keep that in `tmp_path_factory`'s folder, or in a fixture"
            )
        if not self.allowed:
            return
        # Where the reference's answer named a shared file, a student's may name no other.
        before = self.allowed.opens.get(place, Counter())
        is_steered = before[SHARED] > 0 and opens[path] > before[path]
        if is_steered or path not in self.allowed.paths or writes > self.allowed.paths[path]:
            side.refusals.append(f"it was led to the file {os.path.basename(path)}")
            raise PermissionError("the tests do not open that file")

    def _check_unpickling(self, side: RecordingSide, name: str) -> None:
        if not _place(self.grading):
            return
        self.seen.unpickled.add(name)
        is_theirs = self.read_shared_in == side.check or bytes in map(type, side.texts)
        if is_theirs or (self.allowed and name not in self.allowed.unpickled):
            raise side.refuse("it unpickles what the student's code could have written")

    def _check_code(self, side: RecordingSide, code: CodeType, caller: str) -> None:
        file = code.co_filename
        if not file.startswith("<") and self._is_shared(os.path.realpath(file)):
            raise side.refuse("it runs a file from the student's folder in its own process")
        if caller.startswith(self.grading):  # `eval(repr(answer))`, but not `eval` of its own text
            texts = [text for text in side.texts if type(text) is str]
            is_theirs = self.read_shared_in == side.check or any(
                self.compiled.strip() in text or (len(text) > 3 and text in self.compiled)
                for text in texts
            )
        else:  # these evaluate the student's examples and annotations
            tool = os.path.basename(caller).removesuffix(".py")
            is_theirs = tool == "doctest" or (tool in ANNOTATION_READERS and not _only_names(code))
        if is_theirs and _place(self.grading):
            raise side.refuse("it evaluates text from the student's code in its own process")

    def _is_shared(self, path: str) -> bool:
        return _is_within(path, (self.modules.folder,))

    def _is_public(self, path: str) -> bool:
        public = (*_libraries(), self.data, f"/proc/{os.getpid()}")
        return _is_within(path, public) and not _is_within(path, self.modules.own)


def _place(grading: str) -> tuple[tuple[str, int], ...]:
    """Return the suite's own frames, or nothing if it is pytest or an import that is acting."""
    place: list[tuple[str, int]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename
        if file.startswith(grading):
            place.append((file, frame.f_lasti))
        elif not place and (file.startswith("<frozen importlib") or file.endswith(OWN_WORK)):
            return ()
        frame = frame.f_back
    return tuple(place)


def _is_within(path: str, folders: tuple[str, ...]) -> bool:
    return f"{path}{os.sep}".startswith(_prefixes(folders))


@cache
def _prefixes(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(os.path.join(folder, "") for folder in folders)


def _only_names(code: CodeType) -> bool:
    """Say whether code could be the name of a type, and so calls nothing."""
    calls = any(step.opname.startswith(("CALL", "MAKE")) for step in dis.get_instructions(code))
    return not calls and not any(name.startswith("_") for name in code.co_names)


class _NoModules:
    def find_spec(self, name: str, target: object = None) -> None:
        return None
