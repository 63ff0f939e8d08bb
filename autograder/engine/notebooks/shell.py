"""Runs cells inside a worker, on IPython's own shell, as a Jupyter kernel would.

A fork server imports this, so that each worker finds the shell ready and unused.
"""

import asyncio
import base64
import builtins
import io
import os
import site
import subprocess
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import StdinNotImplementedError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.pylabtools import print_figure
from IPython.utils.text import LSString, SList
from msgspec import msgpack
from traitlets.config import Config

from autograder.engine.notebooks.protocol import (
    MAX_OUTPUTS,
    MAX_TEXT,
    Error,
    Order,
    Outcome,
    Output,
)
from autograder.engine.sandbox.inside.worker import running
from autograder.formats.answers import MAX_PICTURE

INLINE = "module://matplotlib_inline.backend_inline"
PICTURES = ["image/png", "image/jpeg"]
TEXTS = ["text/markdown", "text/latex", "text/plain"]
KERNEL_MAGICS = ["autosave", "clear", "connect_info", "less", "man", "more"]
INSTALLERS = ["conda", "mamba", "micromamba"]  # they raise an error outside conda, unlike %pip
NO_COMMANDS = "The grader does not run shell commands."


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, kind: Any) -> None:
        self.kind = kind

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 if self.kind == "stdout" else 2  # the null device

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if text:
            shell.add(self.kind, text)
        return len(text)


class Values(DisplayHook):
    """Records the value of a cell's last expression."""

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        shell.add("value", format_dict.get("text/plain", ""), _picture(format_dict))

    def finish_displayhook(self) -> None:
        self._is_active = False


class Displays(DisplayPublisher):
    def publish(self, data: Any, *_: Any, **__: Any) -> None:
        text = next((data[kind] for kind in TEXTS if kind in data), "")
        shell.add("display", str(text), _picture(data))

    def clear_output(self, wait: bool = False) -> None:
        shell.clears_next = wait
        if not wait:
            shell.outcome.outputs.clear()


class Shell(InteractiveShell):
    order = Order(0, "", "skip")
    outcome = Outcome()
    clears_next = False
    statements_begun = 0

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.cells: dict[str, tuple[int, int | None]] = {}  # by file name: number, line offset

    def add(self, kind: Any, text: str, picture: bytes = b"") -> None:
        """Record an output, within limits that never lose one which decides a mark."""
        outputs = self.outcome.outputs
        if self.clears_next:
            self.clears_next = False
            outputs.clear()
        if outputs and outputs[-1].kind == kind and kind in ("stdout", "stderr"):
            if len(outputs[-1].text) < MAX_TEXT:
                outputs[-1].text += _valid(text)
        elif len(outputs) < MAX_OUTPUTS or all(output.kind != kind for output in outputs):
            outputs.append(Output(kind, _valid(text), picture))

    async def run_order(self, order: Order) -> None:
        self.order, self.outcome = order, Outcome()
        self.statements_begun, self.clears_next = 0, False
        self._set_formats()
        try:
            python = self.transform_cell(order.code)
        except Exception:
            self.showtraceback()
            return
        # IPython drops blank lines at the top, and joins lines for some magics.
        blank_lines = order.code.removesuffix(order.code.lstrip()).count("\n")
        lines_hold = python.rstrip().count("\n") == order.code.strip().count("\n")
        name = self.compile.get_code_name(order.code, python, self.execution_count)
        self.cells[name] = order.number, blank_lines if lines_hold else None
        result = await self.run_cell_async(order.code, store_history=True, transformed_cell=python)
        self._set_formats()  # the cell may have changed them
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.uninstall_repl_displayhook()  # which would draw every figure once more
        self.events.trigger("post_execute")
        self.events.trigger("post_run_cell", result)
        if error := result.error_before_exec or result.error_in_exec:
            self._record(error)

    def _set_formats(self) -> None:
        """Format only what will be used, and figures as PNG whatever the notebook has asked for."""
        formatter: Any = self.display_formatter
        formatter.active_types = (TEXTS if self.order.figures == "keep" else TEXTS[-1:]) + PICTURES
        if figures := sys.modules.get("matplotlib.figure"):
            formatter.formatters["image/png"].for_type(figures.Figure, self._draw)

    def _draw(self, figure: Any) -> Any:
        if self.order.figures == "draw":
            figure.draw_without_rendering()
        return print_figure(figure) if self.order.figures == "keep" else None

    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> Any:
        """Run one top-level statement, and let the grader see which, in case it never ends."""
        if self.order.statements is not None and self.statements_begun >= self.order.statements:
            return True
        running[0].progress.begin_call(self.statements_begun)
        self.statements_begun += 1
        ends_the_cell = await super().run_code(code_obj, result, async_=async_)
        if result and self._is_skipped(result.error_in_exec):
            result.error_in_exec = None
            print(NO_COMMANDS)
            return False
        return ends_the_cell

    def _is_skipped(self, error: BaseException | None) -> bool:
        """Say whether the error is only the sandbox's refusal of a command, such as pip.

        The cell goes on after one, unless it is a test, which must not pass without its command.
        """
        if self.order.is_test or not isinstance(error, PermissionError):
            return False
        frames = traceback.walk_tb(error.__traceback__)
        return any(frame.f_globals is vars(subprocess) for frame, _ in frames)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        self._record((exc_tuple or sys.exc_info())[1])

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self._record(sys.exc_info()[1])

    showindentationerror = showsyntaxerror

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        """Skip the traceback for `%history`, which takes longer than most notebooks do."""
        return {}

    def _record(self, error: BaseException | None) -> None:
        if error is None or self._is_skipped(error):
            return
        if isinstance(error, MemoryError | OSError):  # this ends the worker, if it was a limit
            running[0].report(error, listening=False)
        if all(output.kind != "error" for output in self.outcome.outputs):
            self.add("error", "")
        self.outcome.error = self.outcome.error or self._describe(error)

    def _describe(self, error: BaseException) -> Error:
        places = [(f.f_code.co_filename, n) for f, n in traceback.walk_tb(error.__traceback__)]
        message = ""
        with suppress(BaseException):
            if isinstance(error, SyntaxError):
                places.append((error.filename or "", error.lineno or 0))
            message = str(error.msg if isinstance(error, SyntaxError) else error)
        frames = []
        for file, line in places:
            if file in self.cells:
                number, offset = self.cells[file]
                frames.append((number, line + offset if line and offset is not None else 0))
        builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        name = _valid(type(error).__name__)
        return Error(name, builtin.__name__, _valid(message), list(dict.fromkeys(frames)))

    def system(self, cmd: str) -> None:
        """Run a `!` line. As in a kernel, a command that fails does not stop the cell."""
        try:
            print(self._output_of(self.var_expand(cmd, depth=1)), end="")
        except OSError:
            print(NO_COMMANDS)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        """Run a line such as `names = !ls`. Outside a test, a refusal does not stop the cell."""
        try:
            output = self._output_of(self.var_expand(cmd, depth=depth + 1))
        except OSError as error:
            if not self._is_skipped(error):
                raise
            output = NO_COMMANDS  # since no output could pass for a checker's approval
        return SList(output.splitlines()) if split else LSString(output)

    def _output_of(self, command: str) -> str:
        self.user_ns["_exit_code"] = 126  # a shell's, for a command that cannot be run
        done = subprocess.run(command, shell=True, capture_output=True, check=False)
        self.user_ns["_exit_code"] = done.returncode
        return (done.stdout + done.stderr).decode(errors="replace")

    def enable_matplotlib(self, gui: Any = None) -> Any:
        backend = super().enable_matplotlib("inline")
        self._set_formats()
        return backend

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def ask_exit(self) -> NoReturn:
        raise SystemExit


def start(_: bytes) -> bytes:
    """Give this worker a kernel's streams, warnings and path."""
    sys.stdout, sys.stderr = Stream("stdout"), Stream("stderr")
    builtins.input = _no_input
    # The worker shows every warning, but here a warning costs a mark, so Python's defaults hold.
    always = ("always", None, Warning, None, 0)
    warnings.filters = [rule for rule in warnings.filters if rule != always]
    warnings.showwarning = _show_warning
    sys.path.remove(str(Path.cwd()))
    packages = [sys.path.index(entry) for entry in site.getsitepackages() if entry in sys.path]
    sys.path.insert(min(packages, default=0), "")
    for name, module in sys.modules.items():
        if name.partition(".")[0] == "autograder":  # `%autoreload` would try to read it, and warn
            module.__file__ = None
    asyncio.set_event_loop(asyncio.new_event_loop())
    global loop, folder, first_stamps
    loop, folder = asyncio.get_event_loop(), Path.cwd()
    first_stamps = _stamps()
    return b""


def run(order: bytes) -> bytes:
    """Run one cell, inside the event loop so that it may use `await`."""
    loop.run_until_complete(shell.run_order(msgpack.decode(order, type=Order)))
    return msgpack.encode(shell.outcome)


def written_files(_: bytes) -> bytes:
    """Return the files that the cells have written, which a later notebook may read."""
    changed = (path for path, stamp in _stamps().items() if first_stamps.get(path) != stamp)
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in changed}
    return msgpack.encode(files)


def _stamps() -> dict[Path, tuple[int, int]]:
    statuses = ((path, path.stat()) for path in folder.rglob("*") if path.is_file())
    return {path: (status.st_mtime_ns, status.st_size) for path, status in statuses}


def _no_input(prompt: object = "") -> NoReturn:
    raise StdinNotImplementedError("nobody can answer input() while a notebook is being graded")


def _show_warning(message: Any, category: type[Warning], *_: Any, **__: Any) -> None:
    """Print a warning without the line that caused it, which may be a hidden test's."""
    print(f"{category.__name__}: {message}", file=sys.stderr)


def _picture(bundle: dict[str, Any]) -> bytes:
    data = next((bundle[kind] for kind in PICTURES if kind in bundle), b"")
    picture = base64.b64decode(data) if isinstance(data, str) else bytes(data)
    return picture[: MAX_PICTURE + 1]  # which is enough to see that it is too large


def _valid(text: str) -> str:
    return text[:MAX_TEXT].replace(str(folder), ".").encode(errors="replace").decode()


def _new_shell() -> Shell:
    os.environ.update(MPLBACKEND=INLINE, NBGRADER_EXECUTION="autograde")
    os.environ["PYTEST_ADDOPTS"] = "-p no:autograder.testing.plugin"  # which no worker can read
    if "matplotlib" in sys.modules:
        sys.modules["matplotlib"].rcParams["backend"] = INLINE
    config = Config()
    config.HistoryManager.enabled = False  # its database; `In` and `Out` still work
    # By these two, libraries know a notebook. tqdm then draws a widget, and keeps off stderr.
    config.IPKernelApp.name = "kernel"
    sys.modules["ipykernel.zmqshell"] = kernel = ModuleType("ipykernel.zmqshell")
    vars(kernel)["ZMQInteractiveShell"] = Shell
    with tempfile.TemporaryDirectory() as profile:
        made: Shell = Shell.instance(
            config=config, ipython_dir=profile, displayhook_class=Values, display_pub_class=Displays
        )
    made.db = {}
    made.set_hook("show_in_pager", lambda *_, **__: None)
    for name in KERNEL_MAGICS + INSTALLERS:
        made.register_magic_function(lambda _: None, magic_name=name)
    return made


loop: asyncio.AbstractEventLoop
folder = Path.cwd()
first_stamps: dict[Path, tuple[int, int]] = {}
shell = _new_shell()
