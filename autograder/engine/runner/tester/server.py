"""Where testers come from: a fresh interpreter that collects the suite once, and then forks."""

import os
import pickle
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from autograder.engine.proxy import surroundings
from autograder.engine.proxy.codecs import add_library
from autograder.engine.proxy.student_side import global_generator
from autograder.engine.proxy.wire import CALL, CONTROL, MB, Wire
from autograder.engine.runner.protocol import (
    Collected,
    Diagnose,
    Finished,
    Order,
    QuoteCall,
    Report,
    RunChecks,
    Setup,
    Verdict,
    settings_file,
)
from autograder.engine.runner.tester import guards
from autograder.engine.runner.tester.blind_spots import PatchWatch
from autograder.engine.runner.tester.calls import RecordingSide, Step
from autograder.engine.runner.tester.modules import NeedsStudent, StudentModules
from autograder.engine.runner.tester.pure import PureSide
from autograder.engine.runner.tester.quoting import quote_reference_call
from autograder.engine.runner.tester.replay import QuestionReplay
from autograder.engine.runner.tester.session import Session
from autograder.engine.runner.tester.tools import adapt_tools
from autograder.engine.runner.tester.verdicts import run_checks
from autograder.engine.sandbox.inside import forks
from autograder.testing import beside

MEMORY = 2048 * MB  # on top of what the tester starts with
COLLECT_FOR_EACH_STUDENT = 3  # an exit status


def serve_forks(control: socket.socket, pickled: bytes) -> NoReturn:
    """Fork a tester on each request, from a collected suite if that needs no student."""
    setup = _prepare(pickled)
    seeded = _random_state()
    modules = StudentModules(setup.course)

    def serve_collected(session: Session) -> NoReturn:
        if session.problems or modules.needs_student:
            os._exit(COLLECT_FOR_EACH_STUDENT)
        state = _random_state()
        forks.serve(control, lambda socket: Tester(socket, setup, modules, state).serve(session))
        os._exit(0)

    if (trial := os.fork()) == 0:
        forks.end_with_parent()
        global_generator("random").setstate(seeded)
        _collect(setup, modules, serve_collected)
        os._exit(COLLECT_FOR_EACH_STUDENT)
    if os.waitstatus_to_exitcode(os.waitpid(trial, 0)[1]) > 0:
        forks.serve(control, lambda socket: Tester(socket, setup, modules, seeded).serve_once())
    os._exit(0)


def run_alone(connection: socket.socket, pickled: bytes) -> NoReturn:
    """Be one tester, on a system with no fork."""
    setup = _prepare(pickled)
    tester = Tester(connection, setup, StudentModules(setup.course), _random_state())

    def serve_collected(session: Session) -> None:
        if not (session.problems or tester.modules.needs_student):
            tester.serve(session)

    _collect(setup, tester.modules, serve_collected)
    tester.modules.forget_the_suite()
    tester.serve_once()


def _collect(setup: Setup, modules: StudentModules, then: Callable[[Session], object]) -> None:
    def on_collected(session: Session) -> None:
        modules.collecting = False
        then(session)

    grading = setup.course.assignment.grading
    options = ["-pno:logging", *(f"--ignore={grading / file}" for file in setup.ignored)]
    adapt_tools(modules)
    guards.watch_collection(modules)
    session = Session(setup.course, on_collected, modules.imported_by)
    with suppress(NeedsStudent):
        session.start(grading, settings_file(grading), options, plugins=[modules.plugin])


def _random_state() -> Any:
    return global_generator("random").getstate()  # `random.getstate` would count as a test's


def _prepare(pickled: bytes) -> Setup:
    setup: Setup = pickle.loads(pickled)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # from outside, it is not the student's error
    sys.argv = [""]  # as in a worker, since a test's file may parse its arguments
    forks.import_libraries([*setup.libraries, "landlock"])
    for name in ("random", "numpy.random"):
        if name in sys.modules:
            sys.modules[name].seed(0)
            surroundings.notice_seeding(sys.modules[name])
    if "numpy" in sys.modules:
        add_library("numpy")
    return setup


class Tester:
    """One process, which obeys a grader's orders until one of them has changed something in it."""

    def __init__(
        self, connection: socket.socket, setup: Setup, modules: StudentModules, random_state: Any
    ) -> None:
        self.wire, self.setup, self.modules = Wire(connection), setup, modules
        self.replays: dict[str, QuestionReplay] = {}
        self.guard: guards.Guard | None = None
        self.patches: PatchWatch | None = None
        self.is_confined = False
        global_generator("random").setstate(random_state)  # a fork reseeds it
        _limit_memory()

    def serve(self, session: Session) -> NoReturn:
        while True:
            order = self._next_order()
            self._finish(partial(self._connect_and_obey, order, session))

    def serve_once(self) -> NoReturn:
        """Obey one order, for a suite that cannot be collected without the student."""
        order = self._next_order()
        self.modules.collected_live = True
        self._connect(order)

        def obey(session: Session) -> None:
            self._finish(lambda: self._obey(order, session)._replace(reusable=False))

        if isinstance(order, RunChecks):
            _collect(self.setup, self.modules, obey)
        self.modules.collecting = False
        obey(Session(self.setup.course, obey, self.modules.imported_by))
        os._exit(1)

    def _finish(self, obey: Callable[[], Finished]) -> None:
        try:
            finished = obey()
        except (MemoryError, RecursionError):  # an answer was too much for it
            os.abort()
        except Exception:
            finished = Finished(crash=traceback.format_exc().strip().rpartition("\n")[2])
            traceback.print_exc()
        self._report(finished)
        if not finished.reusable:
            os._exit(0)

    def _report(self, report: Report) -> None:
        # A verdict can wait for the next report, since each message wakes the grader.
        self.wire.send(CONTROL, pickle.dumps(report), later=isinstance(report, Verdict))

    def _receive(self) -> tuple[int, bytes]:
        try:
            return self.wire.receive()
        except (EOFError, ConnectionError):
            os._exit(0)

    def _next_order(self) -> Order:
        kind, body = self._receive()
        assert kind == CONTROL, "only the grader's own messages may be unpickled"
        order: Order = pickle.loads(body)
        return order

    def _connect_and_obey(self, order: Order, session: Session) -> Finished:
        self._connect(order)
        return self._obey(order, session)

    def _connect(self, order: Order) -> None:
        """Make the student's modules lead to the worker that this order is about."""
        modules, notes = self.modules, self.setup.notes
        run = order if isinstance(order, RunChecks) else None
        folder = run.folder if run else notes
        os.chdir(folder)
        if run and run.direct:
            modules.import_directly(folder)
            return
        batch = None if isinstance(order, QuoteCall) else order.batch
        record = bool(run and run.quote)
        side = RecordingSide(self._exchange, modules.is_suite, record)
        if batch is not None:
            side = PureSide(batch, self._exchange, modules, record)
        beside.run_in_sandbox[:] = [side.run_sandboxed]
        if run and run.operators is None:
            self.patches = self.patches or PatchWatch(modules)
            self.guard = self.guard or guards.Guard(modules, notes, allowed=None)
            side.before_call = self.patches.check
        elif run and not self.guard:
            self.guard = guards.Guard(modules, notes, guards.read_footprint(notes))
        side.on_text = self.guard.check_answer if self.guard else None
        if order.confine and not self.is_confined:
            guards.confine(modules.assignment, notes, folder if batch is None else None)
            self.is_confined = True
        modules.connect(side, folder, bind=bool(run))

    def _obey(self, order: Order, session: Session) -> Finished:
        if isinstance(order, RunChecks):
            return self._run(order, session)
        # An answer that defeats the search for a hint must not keep the student from a mark.
        with warnings.catch_warnings(action="ignore"), suppress(BaseException):
            if isinstance(order, Diagnose):
                return self._diagnose(order)
            quote = quote_reference_call(self.setup.notes, order.key, order.step)
            return Finished(quote=quote, reusable=True)
        return Finished()

    def _diagnose(self, order: Diagnose) -> Finished:
        if order.question.id not in self.replays:
            self.replays[order.question.id] = QuestionReplay(self.setup, order)
        side = self.modules.live()
        findings = self.replays[order.question.id].examine(side, order.failed)
        return Finished(findings, reusable=True, interrupted=side.interrupted)

    def _run(self, order: RunChecks, session: Session) -> Finished:
        modules, side = self.modules, self.modules.side
        if order.keys is None:
            refusals = side.refusals if side else []
            checks = [check for check, _ in session.items]
            self._report(Collected(checks, session.problems))
            notes = tuple(refusals)
        else:
            if session.items:
                run_checks(session, modules, order, self.setup.notes, self._report)
            notes = (*session.problems, *modules.notes)
        footprint = self.guard.footprint() if self.guard and order.operators is None else None
        is_pure = isinstance(side, PureSide)
        return Finished(
            notes=notes,
            footprint=footprint,
            reusable=isinstance(side, PureSide) and not side.left_a_trace,
            interrupted=bool(side and side.interrupted and not is_pure),
        )

    def _exchange(self, request: bytes) -> bytes:
        side = self.modules.live()
        try:
            self.wire.send(CALL, request)
            kind, reply = self._receive()
        except BaseException:  # only a signal's handler raises here
            side.was_cut_short = True
            raise
        if kind == CONTROL:  # the worker was stopped, and the grader wants to know in which call
            self._finish(partial(self._quote_pending_call, side))
        return reply

    def _quote_pending_call(self, side: RecordingSide) -> Finished:
        if not side.pending:
            return Finished()
        action, arguments, keywords = side.pending
        with suppress(Exception):
            made = Step(action, side.dumps((arguments, keywords)))
            return Finished(
                quote=quote_reference_call(self.setup.notes, side.check, side.position, made)
            )
        return Finished()


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with open("/proc/self/statm", "rb") as sizes:
            limit = int(sizes.read().split()[0]) * resource.getpagesize() + MEMORY
        with suppress(ValueError):  # there is a lower one already
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
