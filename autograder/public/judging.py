"""Gives the verdict on one question: done, wrong, not started, or waiting for another."""

import inspect
import linecache
import runpy
import sys
import traceback
from contextlib import AbstractContextManager, redirect_stderr, suppress
from functools import cache
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from autograder.engine.hints.faults import find_faults, forbidden_uses
from autograder.public.guard import FAILURES, Stopped, guarded, printing, silenced
from autograder.public.loading import Loader
from autograder.public.questions import FILE, Assignment, Question, from_json
from autograder.public.recognising import UNDEFINED, find_hints, observation
from autograder.public.showing import advice_on, labelled, show_error
from autograder.public.trials import EXAMPLE, Examples, Trial, runner_parameters
from autograder.source import is_untouched

HIDDEN_TESTS = "Hidden tests remain: they try other inputs, so check every case in each docstring."
DONE, WRONG, NOT_STARTED = "done", "wrong", "not started"
UNTESTED, MANUAL = "no public test", "written answer, marked by a person"
NOTHING_TO_DO = (DONE, UNTESTED, MANUAL)
SLOWER = 3  # times: a student's computer may be this much slower than the grader's
KEEPS_STATE = (
    "This call is right on its own, but wrong after the examples before it. Look for a global "
    "variable or a default argument that keeps its value between calls."
)


class Verdict(NamedTuple):
    status: str  # one of those above, or "waiting for ..."
    details: str = ""


@cache
def installed() -> "Judge":
    """The judge of the folder that this file was shipped in."""
    here = Path(__file__).resolve()
    return Judge(from_json(here.with_name(FILE).read_bytes()), here.parents[2])


def check(question_id: str, module: ModuleType) -> None:
    """For a notebook: prints the verdict, and raises AssertionError if there is work to do."""
    installed().check(question_id, module)


def read_examples(folder: Path) -> dict[str, Any]:
    path = folder / "tests" / "examples.py"
    return runpy.run_path(str(path)) if path.exists() else {}


def _still_to_write(question: Question, name: str) -> Verdict:
    status = NOT_STARTED if question.is_answered_by(name) else f"waiting for `{name}`"
    return Verdict(status, f"Write `{name}` in place of its `raise NotImplementedError()`.")


class Judge:
    def __init__(self, assignment: Assignment, folder: Path) -> None:
        self.assignment, self.folder = assignment, folder
        self.questions = {each.id: each for each in assignment.questions}
        self.examples = Examples(read_examples(folder), assignment.settings, self.limits)
        self.loader = Loader(folder, self.limits)
        self.failing: set[str] = set()  # so that an endless loop is waited for only once
        self.notebook: ModuleType | None = None

    def is_own(self, frame: FrameType) -> bool:
        """Whether this is the student's code, and not a test's or a library's."""
        if frame.f_code.co_filename == EXAMPLE:
            return False
        in_notebook = self.notebook is not None and frame.f_globals is vars(self.notebook)
        return in_notebook or self.loader.is_own(frame.f_code.co_filename)

    def limits(self, long: bool = False) -> AbstractContextManager[None]:
        """The rules for one call, or for something longer, such as a whole test."""
        seconds = SLOWER * self.assignment.call_seconds
        if long:
            seconds = max(seconds, self.assignment.question_seconds)
        return guarded(self.is_own, seconds)

    def asked_in(self, path: Path) -> list[str]:
        """The ids of the questions whose answers are in this file or package."""
        path = path.resolve()
        if self.folder not in path.parents:
            return []
        questions = self.questions.values()
        return [each.id for each in questions if (self.folder / each.path).is_relative_to(path)]

    def check(self, question_id: str, module: ModuleType) -> None:
        question = self.questions[question_id]
        status, details = self.judge(question, module)
        print(f"{question_id}: {status}\n{HIDDEN_TESTS if status == DONE else details}")
        for _, text in forbidden_uses(self.source(question), self.assignment.forbidden):
            print(f"Warning: {text}")
        if status not in NOTHING_TO_DO:
            raise AssertionError(f"{question_id}: {status}")

    def judge(self, question: Question, notebook: ModuleType | None = None) -> Verdict:
        """On the student's file, or on the names that a notebook has defined."""
        self.notebook = notebook
        if question.manual:
            return Verdict(MANUAL, f"Answer it in {'its cell' if notebook else question.path}.")
        try:
            module = notebook or import_module(question.module)
        except FAILURES as error:
            details = f"Python cannot import your code:\n{show_error(error, self.is_own)}"
            return Verdict(f"waiting for {question.path} to import", details)
        if is_untouched(self.source(question), question.function):
            return _still_to_write(question, question.name)
        # A question with no stub is a long run of another's function, whose prints were shown.
        with printing(None if question.uses else sys.stdout), redirect_stderr(sys.stdout):
            failed = self.first_failure(question, module)
        if failed is None:
            if question.docstrings or self.examples.of(question):
                return Verdict(DONE)
            cause = self.causes(question)
            return Verdict(WRONG, labelled(Cause=cause)) if cause else Verdict(UNTESTED)
        self.failing.add(question.id)
        with silenced():
            return self.forgiven(question) or self.explain(question, module, *failed)

    def judge_failure(self, question: Question, error: BaseException | None) -> Verdict:
        """On a question whose ordinary test has failed."""
        if cause := self.causes(question):
            return Verdict(WRONG, labelled(Cause=cause))
        if error is None:
            return Verdict(WRONG)
        if isinstance(error, Stopped):
            return Verdict(WRONG, labelled(Got=show_error(error, self.is_own)))
        if is_untouched(self.source(question), question.function):
            return _still_to_write(question, question.name)
        if name := self.unfinished_callee(question, error):
            return _still_to_write(question, name)
        return Verdict(WRONG, labelled(Hint=advice_on(error, self.is_own)))

    def first_failure(self, question: Question, module: ModuleType) -> tuple[int, Trial] | None:
        trials = enumerate(self.examples.trials(question, module))
        return next((each for each in trials if not each[1].passed), None)

    def forgiven(self, question: Question) -> Verdict | None:
        """The grader's second chance, without experiments that took over a name."""
        tidied = None if self.notebook else self.loader.fresh(question.module, experiments=False)
        if tidied is None or self.first_failure(question, tidied):
            return None
        return Verdict(
            DONE,
            f"{question.path} gives a new meaning, outside its functions, to a name that your "
            "answers use. The grader forgives that, but keep your experiments in main().",
        )

    def explain(self, question: Question, module: ModuleType, index: int, trial: Trial) -> Verdict:
        cause = "" if question.uses else self.causes(question)
        if not cause and (waiting := self.waiting(question, module, trial)):
            return waiting
        hint = ""
        if self.notebook and not hasattr(module, question.function.partition(".")[0]):
            hint = f"Run the cell that defines `{question.function}`, and keep that name."
        elif not cause and not isinstance(trial.error, Stopped):
            alone = self.alone(question, index) or trial
            if alone.passed:
                hint = KEEPS_STATE
            else:
                trial, hint = alone, self.hint(question, module, alone)
        got = show_error(trial.error, self.is_own) if trial.error else trial.got
        if not cause and trial.answer is None:
            got += " (is a `return` missing?)"
        elif isinstance(trial.answer, float) and observation(trial.answer) == UNDEFINED:
            got += " (look for a division by 0, or a logarithm of 0)"
        wanted = trial.wanted or "no error"
        return Verdict(
            WRONG, labelled(Call=trial.call, Expected=wanted, Got=got, Cause=cause, Hint=hint)
        )

    def alone(self, question: Question, index: int) -> Trial | None:
        """The same example on a fresh copy of the module, as if the student typed it."""
        examples = self.examples.of(question)
        if self.notebook or index >= len(examples):
            return None
        module = self.loader.fresh(question.module)
        return self.examples.example(question, module, *examples[index]) if module else None

    def waiting(self, question: Question, module: ModuleType, trial: Trial) -> Verdict | None:
        """The verdict, if the fault may lie in a function that this one calls."""
        if name := self.unfinished_callee(question, trial.error):
            return _still_to_write(question, name)
        for other in takewhile(lambda each: each is not question, self.questions.values()):
            home = module.__name__ if self.notebook else other.module
            depends = (
                (home, other.name) in trial.called
                or (question.uses and other.function == question.function)
                or (isinstance(trial.error, NameError) and trial.error.name == other.name)
            )
            if depends and not (other.manual or other.uses) and self.fails(other):
                return Verdict(f"waiting for `{other.id}`", f"Put `{other.id}` right first.")
        return None

    def fails(self, question: Question) -> bool:
        if self.notebook:  # its cell may have changed since it was last tried
            return bool(self.first_failure(question, self.notebook))
        module = import_module(question.module)
        return question.id in self.failing or bool(self.first_failure(question, module))

    def unfinished_callee(self, question: Question, error: BaseException | None) -> str:
        """The name of another question's function, if that raised NotImplementedError."""
        if not isinstance(error, NotImplementedError):
            return ""
        name = traceback.extract_tb(error.__traceback__)[-1].name
        asked_for = any(name == each.name for each in self.questions.values())
        return name if asked_for and not question.is_answered_by(name) else ""

    def hint(self, question: Question, module: ModuleType, failed: Trial) -> str:
        advice = advice_on(failed.error, self.is_own) if failed.error else ""
        if question.uses:
            return advice
        trials = []
        for trial in self.examples.trials_for_hints(question, module):
            if isinstance(trial.error, Stopped):
                return advice
            trials.append(trial)
        relative = self.examples.is_relative(question)
        known, general = find_hints(question, trials, self.parameters(question, module), relative)
        return known or advice or general

    def parameters(self, question: Question, module: ModuleType) -> list[str]:
        """The names of an example's arguments."""
        if runner := self.examples.runner(question):
            return runner_parameters(runner)
        with suppress(AttributeError, TypeError, ValueError):
            return list(inspect.signature(question.function_in(module)).parameters)
        return []

    def source(self, question: Question) -> str:
        """The text of the student's file, or of the notebook's cell that holds the answer."""
        if self.notebook is None:
            return self.loader.read(question.path)
        with suppress(AttributeError):
            function = question.function_in(self.notebook)
            if isinstance(function, type):
                function = next(filter(inspect.isfunction, vars(function).values()), None)
            linecache.checkcache(function.__code__.co_filename)
            if cell := "".join(linecache.getlines(function.__code__.co_filename)):
                # This last line makes the other cells' names count as defined.
                others = [n for n in vars(self.notebook) if n.isidentifier() and n != question.name]
                return f"{cell}\ndef _(): global {', '.join(others)}\n"
        return ""

    def causes(self, question: Question) -> str:
        """The mechanical faults, in the words of the grader's feedback."""
        original = self.assignment.outlines.get(question.path, "")
        faults = find_faults(
            self.source(question), question.function, original, self.loader.names()
        )
        place = "your cell" if self.notebook else question.path
        return "\n".join(f"{place}, line {line}: {text}" for line, text in faults)

    def warnings(self) -> list[str]:
        """The uses of what the course forbids, in any of the student's files."""
        return [
            f"{path}, line {line}: {text}"
            for path in sorted({*self.assignment.outlines, *self.loader.own_modules().values()})
            for line, text in forbidden_uses(self.loader.read(path), self.assignment.forbidden)
        ]
