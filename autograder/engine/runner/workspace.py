"""One set of files and the worker that is running them, with what that worker was started for."""

from collections import defaultdict
from collections.abc import Callable

from autograder.engine.runner.attempts import AS_WRITTEN, Attempt, Conditions, Rubric, Stop, Suite
from autograder.engine.runner.processes import Processes
from autograder.engine.runner.protocol import Finished, Footprint, Order, Quote, Report, RunChecks
from autograder.engine.runner.stand_ins import StandIns
from autograder.engine.runner.testers import StoppedInCall
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.protocol import Begin
from autograder.engine.sandbox.watchdog import Budget
from autograder.model.submission import Files


class Workspace:
    def __init__(self, processes: Processes, suite: Suite, files: Files, budget: Budget) -> None:
        self.processes, self.suite, self.budget = processes, suite, budget
        self.files = processes.with_given(files)
        self.confine = processes.is_confined  # the testers
        self.stand_ins = StandIns(processes, budget)
        self.programs: dict[object, Program] = {}  # by the files that are laid over the student's
        self.conditions = AS_WRITTEN
        self.program = self._program_for(AS_WRITTEN)
        self.notes: list[str] = []  # from the first tester that had any
        # What is learnt when the files are the reference.
        self.footprint = Footprint()
        self.seconds: dict[str, float] = defaultdict(float)  # by question, with the tests' own
        self.times: dict[str, tuple[float, ...]] = {}  # of `same_process` questions

    def _program_for(self, conditions: Conditions) -> Program:
        if conditions.files not in self.programs:
            files = self.files | dict(conditions.files)
            program = self.processes.program(files, self.suite.modules, self.budget)
            self.programs[conditions.files] = program
        return self.programs[conditions.files]

    def use(self, conditions: Conditions, fresh: bool = False) -> None:
        """End the worker if it is not what these conditions need. Stand-ins come and go in one."""
        if fresh or conditions._replace(stand_ins=()) != self.conditions._replace(stand_ins=()):
            self.program.close()
        self.conditions = conditions
        self.program = self._program_for(conditions)
        self.program.experiments = conditions.experiments

    def begin(self, attempt: Attempt, is_batch: bool = False) -> None:
        """Start a session in the worker, under the attempt's conditions and limits."""
        earlier, imports = attempt.conditions.stand_ins, attempt.conditions.imports
        if earlier:
            replaced, relay = self.stand_ins.relay(attempt.question, earlier, attempt.stood_in)
            self.program.begin(Begin(replaced, imports), relay, is_batch)
        else:
            self.program.begin(Begin(imports=imports), batch=is_batch)
        self.program.allow(attempt.rubric.limits, question=attempt.question.id)

    def ask_tester(
        self,
        order: Order,
        rubric: Rubric,
        ask_worker: Callable[[bytes], bytes],
        on_report: Callable[[Report], object] = lambda _: None,
    ) -> Finished:
        """Have a tester carry out an order, within the question's limits."""
        # A hint's first cost is the catalogue's, which no one student should pay.
        budget = self.budget if isinstance(order, RunChecks) else None
        finished = self.processes.testers.run(order, rubric.limits, ask_worker, on_report, budget)
        if finished.footprint:
            self.footprint.add(finished.footprint)
        if finished.interrupted:
            self.program.close()
        return finished

    def stop(self, attempts: list[Attempt], stopped: Stopped, quote: Quote | None = None) -> None:
        """Record that these attempts were stopped, and end the worker."""
        if isinstance(stopped, StoppedInCall):
            quote = quote or stopped.quote
        for attempt in attempts:
            attempt.stop = Stop(stopped.cause, quote or Quote())
            attempt.refused += self.program.refused
        self.program.close()

    def close(self) -> None:
        try:
            self.program.close()
        finally:
            self.stand_ins.close()
