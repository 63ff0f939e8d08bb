"""Where judges come from: a fresh interpreter that collects the suite once, and then forks."""

import os
import pickle
import signal
import socket
import sys
import warnings
from contextlib import suppress
from typing import Any, NoReturn

from autograder.engine.proxy import surroundings
from autograder.engine.proxy.codecs import add_library
from autograder.engine.proxy.handles import CannotCross
from autograder.engine.proxy.student_side import global_generator
from autograder.engine.proxy.wire import CALL, CONTROL, MB, Wire, reuse_freed_pages
from autograder.engine.runner import replaying
from autograder.engine.runner.collecting import Collection
from autograder.engine.runner.guards import FileGuard, PatchGuard
from autograder.engine.runner.modules import StudentModules
from autograder.engine.runner.orders import (
    Collected,
    Finished,
    Name,
    Order,
    Quote,
    Repeat,
    Report,
    RunChecks,
    Setup,
    Survey,
    Verdict,
)
from autograder.engine.runner.pure import PureSide
from autograder.engine.runner.quoting import Script
from autograder.engine.runner.running import Runner
from autograder.engine.runner.steps import RecordingSide, Step
from autograder.engine.sandbox.inside import forks
from autograder.testing import beside

MEMORY = 2048 * MB  # on top of what the judge starts with
COLLECT_FOR_EACH_STUDENT = 3


def serve_forks(control: socket.socket, pickled: bytes) -> NoReturn:
    setup, seeded = _prepare(pickled), _random_state()

    def serve(collection: Collection) -> NoReturn:
        if collection.problems or collection.modules.needs_student:
            os._exit(COLLECT_FOR_EACH_STUDENT)
        state = _random_state()
        forks.serve(control, lambda connection: Judge(connection, setup, state).serve(collection))
        os._exit(0)

    if (trial := os.fork()) == 0:
        forks.end_with_parent()
        global_generator("random").setstate(seeded)
        Collection(setup.course, StudentModules(setup.course), serve).run()
    if os.waitpid(trial, 0)[1]:
        forks.serve(
            control, lambda connection: Judge(connection, setup, seeded).collect_and_serve()
        )
    os._exit(0)


def run_alone(connection: socket.socket, pickled: bytes) -> NoReturn:
    setup = _prepare(pickled)
    judge, modules = Judge(connection, setup, _random_state()), StudentModules(setup.course)

    def serve(collection: Collection) -> None:
        if not (collection.problems or modules.needs_student):
            judge.serve(collection)

    Collection(setup.course, modules, serve).run()
    modules.forget_the_suite()
    judge.collect_and_serve()


def _random_state() -> Any:
    return global_generator("random").getstate()  # `random.getstate` would count as a test's


def _prepare(pickled: bytes) -> Setup:
    setup: Setup = pickle.loads(pickled)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # from outside, it is not the student's error
    reuse_freed_pages()
    forks.import_libraries(setup.libraries)
    for name in ("random", "numpy.random"):
        if name in sys.modules:
            sys.modules[name].seed(0)
            surroundings.notice_seeding(sys.modules[name])
    if "numpy" in sys.modules:
        add_library("numpy")
    return setup


class Judge:
    def __init__(self, connection: socket.socket, setup: Setup, random_state: Any) -> None:
        self.wire, self.setup = Wire(connection), setup
        self.surveyors: dict[str, replaying.Surveyor] = {}
        self.runner: Runner | None = None
        self.files: FileGuard | None = None
        self.patches: PatchGuard | None = None
        global_generator("random").setstate(random_state)  # a fork reseeds it
        _limit_memory()

    def report(self, report: Report) -> None:
        # A verdict can wait for the next report, since each message wakes the grader.
        self.wire.send(CONTROL, pickle.dumps(report), later=isinstance(report, Verdict))

    def next_order(self) -> Order:
        try:
            order: Order = pickle.loads(self.wire.receive()[1])
        except (EOFError, ConnectionError):
            os._exit(0)
        return order

    def collect_and_serve(self) -> NoReturn:
        """For a suite that cannot be collected without the student: one order, and no more."""
        order, modules = self.next_order(), StudentModules(self.setup.course)
        modules.collected_live = True
        self._connect(order, modules)

        def obey(collection: Collection) -> NoReturn:
            self.report(self._obey(order, collection)._replace(reusable=False))
            os._exit(0)

        collection = Collection(self.setup.course, modules, obey)
        if isinstance(order, RunChecks):
            collection.run()
        modules.collecting = False
        obey(collection)

    def serve(self, collection: Collection) -> NoReturn:
        while True:
            self._connect(order := self.next_order(), collection.modules)
            self.report(self._obey(order, collection))

    def _connect(self, order: Order, modules: StudentModules) -> None:
        is_run = isinstance(order, RunChecks)
        folder = order.folder if isinstance(order, RunChecks) else self.setup.notes
        os.chdir(folder)
        if isinstance(order, RunChecks) and order.direct:
            modules.import_directly(folder)
            return
        replies = order.replies if isinstance(order, RunChecks | Survey) else None
        record = order.record if isinstance(order, RunChecks) else isinstance(order, Repeat)
        side = RecordingSide(self._exchange, modules.is_suite, record=record)
        if replies is not None:
            side = PureSide(replies, self._exchange, modules.is_suite, modules.in_reference)
            side.record = is_run
        beside.run_in_sandbox[:] = [side.run_sandboxed]
        self.side = side
        if isinstance(order, RunChecks) and order.operators is None:
            self.patches = self.patches or PatchGuard(modules)
            side.before_call = self.patches.check
        if isinstance(order, RunChecks) and not self.files and (self.patches or replies is None):
            self.files = FileGuard(modules, None if self.patches else self._files_opened())
        modules.connect(side, folder, bind=is_run)

    def _files_opened(self) -> set[str]:
        with (
            suppress(FileNotFoundError),
            open(f"{self.setup.notes}/opened", encoding="utf-8") as file,
        ):
            return set(file.read().splitlines())
        return set()

    def _obey(self, order: Order, collection: Collection) -> Finished:
        side = collection.modules.side
        if isinstance(order, RunChecks):
            return self._run(order, collection)
        assert side
        # An answer that defeats the search for a hint must not keep the student from a mark.
        with warnings.catch_warnings(action="ignore"), suppress(Exception, CannotCross):
            if isinstance(order, Name):
                step = replaying.reference_steps(self.setup.notes, order.key)[0][order.step]
                return Finished(Quote(Script([]).call(step), []), reusable=True)
            if isinstance(order, Repeat):
                return Finished(replaying.repeat(side, order.quote), reusable=True)
            if (id_ := order.question.id) not in self.surveyors:
                self.surveyors[id_] = replaying.Surveyor(self.setup, order)
            findings = self.surveyors[id_].survey(side, order.failed)
            return Finished(findings, reusable=True)
        return Finished()

    def _run(self, order: RunChecks, collection: Collection) -> Finished:
        modules = collection.modules
        side = modules.side
        if order.keys is None:
            self.report(Collected([check for check, _ in collection.items], collection.problems))
            return Finished(notes=tuple(side.refusals if side else ()), reusable=True)
        notes = list(collection.problems)
        if collection.items:
            self.runner = self.runner or Runner(collection, self.setup.notes, self.report)
            self.runner.run(order, side)
        if self.files and self.patches:
            with open(f"{self.setup.notes}/opened", "a", encoding="utf-8") as file:
                file.writelines(f"{path}\n" for path in self.files.opened)
        reusable = isinstance(side, PureSide) and not side.left_a_trace
        return Finished(notes=(*notes, *modules.notes), reusable=reusable)

    def _exchange(self, request: bytes) -> bytes:
        self.wire.send(CALL, request)
        try:
            kind, reply = self.wire.receive()
        except (EOFError, ConnectionError):
            os._exit(0)
        if kind == CONTROL:  # the worker was stopped, and the grader wants to know in which call
            side = self.side
            step = Step(side.pending[0], side.dumps(side.pending[1:]), b"", None, None)
            script = Script([*side.steps, step])
            script.numbered()
            self.report(Finished(Quote(script.with_context(len(side.steps)), [])))
            os._exit(0)
        return reply


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with open("/proc/self/statm", "rb") as sizes:
            limit = int(sizes.read().split()[0]) * resource.getpagesize() + MEMORY
        with suppress(ValueError):  # there is a lower one already
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
