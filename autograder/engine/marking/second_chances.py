"""Tries a question again after it has failed as written, and keeps its best attempt."""

import re
import sys
from importlib import import_module

from autograder.course.assignment import Assignment
from autograder.course.questions import Question
from autograder.engine.marking.charges import Charges
from autograder.engine.marking.examiner import Examiner, shortest_failure
from autograder.engine.marking.sessions import Attempt, Rubric
from autograder.engine.runner.orders import Error, Findings
from autograder.engine.sandbox.protocol import Begin

ACCUMULATING = ("memory", "scratch", "threads")  # limits that an earlier question may have used up
ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "sp": "scipy"}
HOMES = ("math", "collections", "itertools", "functools", "fractions", "copy")
NOT_FOR_ANSWERS = {"antigravity", "this", "idlelib", "turtle", "tkinter"}


class SecondChances:
    """`unmarked` has the questions of other parts, such as an earlier homework's."""

    def __init__(
        self, assignment: Assignment, examiner: Examiner, charges: Charges, unmarked: list[Rubric]
    ) -> None:
        self.assignment, self.examiner, self.charges = assignment, examiner, charges
        self.unmarked = unmarked

    def best(self, attempt: Attempt) -> tuple[Attempt, Findings | None]:
        """The best of the attempts that the rules allow, and what is still wrong with it."""
        examiner, rubric, question = self.examiner, attempt.rubric, attempt.rubric.question
        broken = self._broken_before(question)
        begin = Begin(tuple((each.part, each.function) for each in broken if question.function))
        if begin.stand_ins:
            helped = examiner.attempt(rubric, begin)
            attempt = helped if helped.stood_in and helped.share >= attempt.share else attempt
        findings = examiner.survey(attempt)
        if not attempt.failed or not self.assignment.declared:
            return attempt, findings

        surveyed = attempt
        is_explained = findings and findings.diagnosis.exact and not begin.stand_ins
        if not (is_explained or _would_fail_again(attempt, broken)):
            attempt = self._in_a_new_worker(attempt, begin)
        if attempt.failed and examiner.experiments_matter():
            again = examiner.attempt(rubric, begin, fresh=True, experiments=False)
            attempt = _better(attempt, again)
        attempt, supplied = self._with_imports(attempt, begin)
        if attempt is not surveyed:
            examiner.use(attempt.experiments, fresh=False)
            findings = examiner.survey(attempt)
        if supplied:  # the next question must not inherit them
            examiner.program.close()
        return attempt, findings

    def all_without_experiments(self, attempts: dict[str, Attempt]) -> dict[str, Attempt]:
        """Without questions.toml the tests may share code, so they are tried again together."""
        examiner = self.examiner
        if not (any(each.failed for each in attempts.values()) and examiner.experiments_matter()):
            return attempts
        examiner.use(experiments=False, fresh=False)
        rubrics = [each.rubric for each in attempts.values()]
        again = examiner.sessions.run_all(examiner.program, rubrics, record=False)
        return {id_: _better(each, again[id_]) for id_, each in attempts.items()}

    def _broken_before(self, question: Question) -> list[Question]:
        """Parts that earn no marks here are tried too, since their mistakes must cost none."""
        examiner = self.examiner
        parts = (question.part, *self.assignment.parts[question.part].needs)
        needed = [r for r in self.unmarked if r.question.part in parts and r.question.function]
        self.unmarked = [each for each in self.unmarked if each not in needed]
        attempts = examiner.sessions.run_all(examiner.program, needed, record=False)
        examiner.broken += [each.rubric for each in attempts.values() if each.failed]
        return [each.question for each in examiner.broken if each.question.part in parts]

    def _in_a_new_worker(self, attempt: Attempt, begin: Begin) -> Attempt:
        """It holds nothing that another question, or a broken function, left behind."""
        quote = shortest_failure(attempt)[0]  # asked first, so that its answer is safe to show
        first = quote and quote.request
        return _better(attempt, self.examiner.attempt(attempt.rubric, begin, True, first=first))

    def _with_imports(self, attempt: Attempt, begin: Begin) -> tuple[Attempt, tuple[str, ...]]:
        """Supplies each forgotten import that an earlier question has paid for."""
        rubric, id_ = attempt.rubric, attempt.rubric.question.id
        while (needed := _forgotten_import(attempt.error)) and needed not in begin.imports:
            if self.charges.first.setdefault(needed, id_) == id_:
                break
            begin = Begin(begin.stand_ins, (*begin.imports, needed))
            supplied = self.examiner.attempt(rubric, begin, True, attempt.experiments)
            attempt = supplied if supplied.share >= attempt.share else attempt
        return attempt, begin.imports


def _better(first: Attempt, second: Attempt) -> Attempt:
    return second if second.share > first.share else first


def _would_fail_again(attempt: Attempt, broken: list[Question]) -> bool:
    """It passed a limit by itself, or it runs a function that is known to be wrong."""
    if attempt.stopped and attempt.stopped.cause not in ACCUMULATING:
        return True
    return any(each.function == attempt.rubric.question.uses for each in broken)


def _forgotten_import(error: Error | None) -> str:
    """The statement that would have prevented this error, if there is an obvious one."""
    found = error and error.kind == "NameError" and re.match(r"name '(\w+)' is not", error.text)
    if not found:
        return ""
    if (name := found[1]) in ALIASES:
        return f"import {ALIASES[name]} as {name}"
    if name in ("numpy", "scipy", "pandas") or name in sys.stdlib_module_names - NOT_FOR_ANSWERS:
        return f"import {name}"
    homes = (home for home in HOMES if len(name) > 2 and hasattr(import_module(home), name))
    return next((f"from {home} import {name}" for home in homes), "")
