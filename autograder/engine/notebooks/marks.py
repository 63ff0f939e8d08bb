"""Turns what a notebook's cells did into marks, feedback and flags, by nbgrader's rules."""

import builtins
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from autograder.course.settings import Limits
from autograder.engine.marking.describe import portable
from autograder.engine.notebooks.cells import Step
from autograder.engine.notebooks.protocol import Error, Outcome, Output
from autograder.engine.runner.stops import SETTINGS, stoppage
from autograder.model.flags import Flag, Place, flag
from autograder.model.results import MessageKind, QuestionResult
from autograder.model.wording import clipped, points

MAX_MESSAGE = 600
MAX_PRINTED = 8  # lines of a failed test's output
MAX_CAUSES = 3  # earlier cells that are named under a failed test
SHORTEST_SECRET = 12  # a shorter line of a hidden test, such as `else:`, gives nothing away
# What an instructor may have meant as a score or a failure, but nbgrader takes for full marks.
DOUBTFUL_VALUE = re.compile(r"False|np\.False_|np\.(float|u?int)\d+\(.*\)|-?[\d.e+-]+|nan|-?inf")
# One setting limits both a cell's processor time and its waiting.
CELL_SETTINGS = SETTINGS | dict.fromkeys(["call", "sleep"], "question_seconds")

Message = tuple[MessageKind, str]


class Verdict(NamedTuple):
    score: float
    output: Output | None = None  # the one that decided it
    is_partial_credit: bool = False


def verdict_of(outcome: Outcome, most: float, harmless_stderr: str) -> Verdict:
    """Score a test cell. As in nbgrader, its first error, stderr output or value decides."""
    if outcome.stopped:
        return Verdict(0.0)
    for output in outcome.outputs:
        is_harmless = harmless_stderr and re.search(harmless_stderr, output.text)
        if output.kind == "error" or (output.kind == "stderr" and not is_harmless):
            return Verdict(0.0, output)
        if output.kind == "value":
            try:
                value = float(output.text)
            except ValueError:
                return Verdict(most, output)
            if 0 <= value <= most:
                return Verdict(value, output, is_partial_credit=True)
            return Verdict(most, output)
    return Verdict(most)


@dataclass
class Run:
    """One notebook, after its cells have run."""

    name: str
    steps: list[Step]
    outcomes: dict[int, Outcome]  # by index, for the cells that ran
    limits: Limits
    harmless_stderr: str

    def outcome(self, index: int) -> Outcome:
        return self.outcomes.get(index) or Outcome()

    def verdict(self, index: int) -> Verdict:
        source = self.steps[index].source
        return verdict_of(self.outcome(index), source.points if source else 0, self.harmless_stderr)

    @cached_property
    def tests(self) -> dict[str, int]:
        """Return the index of each test cell, by question."""
        return {step.question: index for index, step in enumerate(self.steps) if step.is_test}

    def label(self, index: int) -> str:
        step = self.steps[index]
        if step.number or not step.source:
            return f"cell {step.number} of {self.name}.ipynb"
        return f"the cell {step.source.grade_id} of {self.name}.ipynb"

    def shown(self, text: str, most: int = MAX_MESSAGE) -> str:
        """Return text from the worker as a student may see it: with no line of a hidden test."""
        for secret in self._secrets:
            text = text.replace(secret, "(a hidden test)")
        return clipped(portable(text).strip("\n").rstrip(), most)

    @cached_property
    def _secrets(self) -> list[str]:
        known = "\n".join(step.own.text for step in self.steps if step.own)
        lines = {line for step in self.steps for line in step.hidden_lines().values()}
        secrets = (line for line in lines if len(line) >= SHORTEST_SECRET and line not in known)
        return sorted(secrets, key=lambda line: (-len(line), line))

    def frames(self, error: Error) -> list[tuple[int, int]]:
        """Return the frames that name a real cell and line, since the worker may say anything."""
        return [
            (index, line)
            for index, line in error.frames
            if index in self.outcomes and 0 <= line <= self.steps[index].text.count("\n") + 1
        ]

    def is_hidden(self, index: int, error: Error) -> bool:
        """Say whether a hidden line may have had a part in this cell's error."""
        for place, line in self.frames(error) or [(index, 0)]:
            hidden = self.steps[place].hidden_lines()
            # A line that follows hidden ones may show what they have computed.
            if hidden and not 0 < line < min(hidden):
                return True
        return False

    def own_line(self, error: Error | None) -> tuple[int, int] | None:
        """Return the innermost cell and line of the error that is the student's to edit."""
        frames = self.frames(error) if error else []
        own = [(n, line) for n, line in frames if line and not self.steps[n].is_instructors]
        return own[-1] if own else None

    def line(self, index: int, line: int) -> str:
        return clipped(self.steps[index].text.split("\n")[line - 1].strip(), 200)

    def failure(self, index: int) -> str:
        """Say how a cell failed, as in "raised KeyError: 3", or return "" if it did not."""
        outcome = self.outcome(index)
        if outcome.stopped:
            return stoppage(outcome.stopped, self.limits)
        if not (error := outcome.error):
            return ""
        if self.is_hidden(index, error):
            # The message could quote the test, and so could a name that the student made up.
            text = f"raised {error.builtin if hasattr(builtins, error.builtin) else 'an error'}"
        else:
            text = self.shown(f"raised {error.name}: {error.message}".removesuffix(": "))
        if own := self.own_line(error):
            cell = "" if own[0] == index else f" of cell {self.steps[own[0]].number}"
            text += f"\n  at line {own[1]}{cell}: {self.line(*own)}"
        return text


def own_code(run: Run) -> tuple[bytes, dict[int, int]]:
    """Return the student's code cells as one text, and the line above each cell, by index."""
    lines: list[str] = []
    starts = {}
    for index, step in enumerate(run.steps):
        if step.is_code and step.text.strip() and not step.is_instructors:
            lines.append(f"# %% cell {step.number}")
            starts[index] = len(lines)
            lines += step.text.rstrip().split("\n")
    return "".join(f"{line}\n" for line in lines).encode(), starts


def mark_test(run: Run, index: int, reference: Run, starts: dict[int, int]) -> QuestionResult:
    """Return a test cell's mark and feedback. `starts` is what `own_code` returned."""
    source, outcome, verdict = run.steps[index].source, run.outcome(index), run.verdict(index)
    assert source
    if verdict.score == source.points and not _failed(verdict, outcome):
        return QuestionResult(source.points, source.points, "right")
    result = QuestionResult(round(verdict.score, 4), source.points, "wrong")
    kind, why = _why(run, index)
    messages: list[Message] = [(kind, why + _printed(run, index)), *_causes(run, index, reference)]
    if _is_not_started(run, index):
        result.state = "not started"
        messages = [("not-started", "The answer that this cell tests has not been written yet.")]
    elif (own := run.own_line(outcome.error)) and own[0] in starts:
        result.failed_at = Place(f"{run.name}.py", starts[own[0]] + own[1])
    result.message_kinds = [kind for kind, _ in messages]
    result.messages = [text for _, text in messages]
    return result


def _failed(verdict: Verdict, outcome: Outcome) -> bool:
    return bool(outcome.stopped or (verdict.output and verdict.output.kind != "value"))


def _why(run: Run, index: int) -> Message:
    step, outcome, verdict = run.steps[index], run.outcome(index), run.verdict(index)
    if outcome.stopped:
        return "stopped", f"In this test, your code {run.failure(index)}"
    if verdict.is_partial_credit:
        return "credit", f"The tests in this cell gave {points(verdict.score)} in partial credit."
    if not (error := outcome.error):
        text = "The test cell wrote to stderr, as a warning does, and that counts as failing."
        if verdict.output and not step.hidden_lines():
            text += f"\n  {run.shown(verdict.output.text)}"
        return "call", text
    is_plain_assert = error.builtin == "AssertionError" and not run.own_line(error)
    is_hidden = run.is_hidden(index, error)  # then so is the error's message
    line = next((line for place, line in run.frames(error) if place == index), 0)
    if is_hidden and (not line or line in step.hidden_lines()):
        what = "failed." if is_plain_assert else run.failure(index)
        return "call", f"A hidden test {what}"
    has_a_message = error.message and not is_hidden
    what = "did not hold." if is_plain_assert and not has_a_message else run.failure(index)
    return "call", f"{run.line(index, line) if line else 'The test cell'}\n  {what}"


def _printed(run: Run, index: int) -> str:
    """Quote the end of what a test printed, which often explains it, unless a hidden line ran."""
    outcome = run.outcome(index)
    error, step = outcome.error, run.steps[index]
    reached_a_hidden_line = run.is_hidden(index, error) if error else bool(step.hidden_lines())
    if reached_a_hidden_line or any(map(Step.hides_part_of_a_block, run.steps[: index + 1])):
        return ""
    text = "".join(output.text for output in outcome.outputs if output.kind == "stdout")
    lines = run.shown(text, len(text) + MAX_MESSAGE).splitlines()[-MAX_PRINTED:]
    quoted = "".join(f"\n    {clipped(line, 200)}" for line in lines)
    return f"\n  The cell printed:{quoted}" if lines else ""


def _causes(run: Run, index: int, reference: Run) -> list[Message]:
    """Name the cells since the last test that failed, unless they fail in the source too."""
    expected = {reference.steps[n].identity for n in reference.outcomes if reference.failure(n)}
    found: list[Message] = []
    for n in _since_last_test(run, index):
        step, failure = run.steps[n], run.failure(n)
        if failure and (step.is_students or step.identity not in expected):
            label = run.label(n)
            found.append(("fault", f"{label[0].upper()}{label[1:]} {failure}"))
    return found[:MAX_CAUSES]


def _since_last_test(run: Run, index: int) -> list[int]:
    """Return the cells in front of a test, or in front of the row of tests that it is in."""
    found: list[int] = []
    has_an_answer = False
    for n in reversed(range(index)):
        step = run.steps[n]
        if step.is_test and has_an_answer:
            break
        if step.is_code and not step.is_test:
            found.append(n)
            has_an_answer |= bool(step.source and step.source.role == "answer")
    return found[::-1]


def _is_not_started(run: Run, index: int) -> bool:
    """Say whether the test failed on a stub, or with nothing written in front of it."""
    if not (error := run.outcome(index).error):
        return False
    steps = [run.steps[n] for n in _since_last_test(run, index)]
    if any(step.is_students for step in steps):
        return False
    # A blank that a person marks may have nothing to do with the test below it.
    sources = (step.source for step in steps if step.source and not step.question)
    has_a_stub = any(source.role == "answer" for source in sources)
    return has_a_stub or error.builtin == "NotImplementedError"


def flags_for(run: Run, reference: Run) -> list[Flag]:
    """Return the reasons to doubt a mark, going by what the source notebook did there."""
    flags = []
    for question, index in run.tests.items():
        source, verdict = run.steps[index].source, run.verdict(index)
        expected = reference.verdict(reference.tests[question])
        assert source
        if verdict.score == source.points:
            value = verdict.output.text if verdict.output and not verdict.is_partial_credit else ""
            if DOUBTFUL_VALUE.fullmatch(value) and verdict.output != expected.output:
                facts = {"value": clipped(value, 40), "most": points(source.points)}
                flags.append(flag("doubtful-value", question, None, **facts))
            continue
        if expected.score < source.points and not expected.is_partial_credit:
            why = _why_the_source_fails(reference, reference.tests[question])
            flags.append(flag("source-fails", question, why=why))
        elif verdict.output and verdict.output.kind == "stderr" and not run.outcome(index).error:
            flags.append(flag("only-stderr", question))
        if not run.steps[index].own:
            flags.append(flag("cell-restored", question, file=f"{run.name}.ipynb"))

    return flags + _sandbox_flags(run, reference)


def _sandbox_flags(run: Run, reference: Run) -> list[Flag]:
    """Flag each limit and refusal, under the first question that it may have cost marks."""
    # The source notebook may be refused something too, such as a harmless `!ls`.
    usual = {
        (reference.steps[index].identity, refusal)
        for index, outcome in reference.outcomes.items()
        for refusal in outcome.refused
    }
    lost = [
        (index, step.question)
        for index, step in enumerate(run.steps)
        if step.is_test and step.source and run.verdict(index).score < step.source.points
    ]
    flags = []
    for index, outcome in run.outcomes.items():
        step, where = run.steps[index], f"in {run.label(index)}"
        next_loss = next((question for later, question in lost if later >= index), "")
        if outcome.stopped and (question := step.question or next_loss):
            what = stoppage(outcome.stopped, run.limits).partition(". ")[0].removesuffix(".")
            name = CELL_SETTINGS.get(outcome.stopped)
            setting = f" The limit is `{name}`." if name else ""
            flags.append(flag("stopped", question, stop=f"{where} {what}", setting=setting))
        unusual = [what for what in outcome.refused if (step.identity, what) not in usual]
        if unusual and next_loss:
            flags.append(flag("refused-by-sandbox", next_loss, refused=f"{unusual[0]} {where}"))
    return flags


def _why_the_source_fails(reference: Run, index: int) -> str:
    """Give the test's own failure, after the first missing library, limit or refusal before it."""
    reason = f"the test {_for_the_staff(reference, index)}"
    for n, outcome in reference.outcomes.items():
        lacks_a_library = outcome.error and outcome.error.builtin == "ModuleNotFoundError"
        if n < index and (lacks_a_library or outcome.stopped):
            return f"cell {n + 1} {_for_the_staff(reference, n)}, and {reason}"
        if n <= index and outcome.refused:
            return f"cell {n + 1} was not allowed to {outcome.refused[0]}, and {reason}"
    return reason


def _for_the_staff(reference: Run, index: int) -> str:
    outcome, output = reference.outcome(index), reference.verdict(index).output
    if outcome.error:
        text = f"raised {outcome.error.name}: {outcome.error.message}".removesuffix(": ")
    else:
        text = f"wrote to stderr: {output.text}" if output else reference.failure(index)
    return clipped(" ".join(portable(text).split()), 300)
