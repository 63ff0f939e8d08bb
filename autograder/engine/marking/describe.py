"""Describe: puts a mark into words, as the student's messages and notes and the staff's flags."""

import os
import re
from hashlib import sha256

from msgspec.structs import replace

from autograder.course.settings import Limits
from autograder.engine.marking.code import StudentCode
from autograder.engine.marking.records import Explained, Scored
from autograder.engine.marking.retry import forgotten_import
from autograder.engine.runner.attempts import Attempt, Loading
from autograder.engine.runner.protocol import Quote
from autograder.engine.runner.stops import SETTINGS, stoppage
from autograder.model.flags import Flag, Place, flag
from autograder.model.results import MessageKind, QuestionResult
from autograder.model.wording import listed, plural

Message = tuple[MessageKind, str]

WITHOUT_EXPERIMENTS = (
    "This failed as written, and did better without the experiments outside your functions, so "
    'that mark stands. Keep experiments under `if __name__ == "__main__":`.'
)
NEXT_STEP = "Next: make this call yourself, and compare each step of your code with the docstring."
KEPT_STATE = (
    "Look for a global variable, a class attribute or a default argument that keeps its value."
)
MAX_NAMES = 10  # of failed checks
WORKERS_FOLDER = re.compile(r"""[^\s'"(]*autograder-\w+[/\\]+\d+-\d+""")
PYTHONS_FOLDER = re.compile(r"""/[^\s'"(]*/lib/python3[.\d]*/(?:[\w-]+-packages/)?""")
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}(?=[>;,])")


def portable(text: str) -> str:
    """Return valid Unicode, without the machine's folders or an address, which differ by run."""
    if "autograder-" in text:
        text = WORKERS_FOLDER.sub(".", text)
    if "/lib/python3" in text:
        text = PYTHONS_FOLDER.sub("", text)
    return ADDRESS.sub("", text).encode(errors="replace").decode()


def describe(code: StudentCode, scored: Scored, earlier: list[Scored]) -> QuestionResult:
    """Return the question's result, with its messages."""
    explained, question = scored.explained, scored.question
    result = QuestionResult(scored.score, question.points, explained.state)
    if explained.state == "missing":
        messages: list[Message] = [
            ("missing", f"{question.part}.py was not among the files handed in.")
        ]
    elif explained.state == "not started":
        messages = [("not-started", _not_started(code, scored.attempt))]
    else:
        messages = [*_about_the_loss(code, scored), *_about_the_run(code, scored.attempt, earlier)]
        result.replaced = _replaced(scored.attempt)
    if explained.state == "wrong" and explained.check:
        places = [code.place_of(explained.quote.error), *(place for place, _ in explained.faults)]
        result.failed_at = next(filter(None, places), None)
        result.mistakes = list(explained.diagnosis.names)
        result.one_change = explained.diagnosis.whole
        result.answer_group = _answer_group(code, explained)
    _set_visibility(result, scored.attempt)
    result.message_kinds = [kind for kind, _ in messages]
    staffs_folder = f"{code.course.assignment.root}{os.sep}"
    result.messages = [portable(text.replace(staffs_folder, "")) for _, text in messages]
    return result


def _set_visibility(result: QuestionResult, attempt: Attempt) -> None:
    """Give the question its tests' visibility if they all have one, or else list the visible."""
    checks, failed = attempt.rubric.checks, attempt.failed
    visibilities = {check.gradescope.visibility for check in checks}
    if len(visibilities) == 1:
        result.visibility = visibilities.pop()
        return
    for check in checks:
        if check.gradescope.visibility == "visible":
            passed = result.visible_checks.get(check.name, True) and check not in failed
            result.visible_checks[check.name] = passed
    if "hidden" in visibilities:
        result.visibility = "hidden"


def _not_started(code: StudentCode, attempt: Attempt) -> str:
    error, name = attempt.error, attempt.question.function_name
    if not name:  # the student's own name for it could spell out the hidden inputs
        name = error.function if error and code.is_given_name(error.function) else "your code"
    if error and error.kind == "NotImplementedError":
        return f"Not started: {name} still raises NotImplementedError. Replace that line."
    return f"Not started: {name} has no code in it yet."


def _about_the_loss(code: StudentCode, scored: Scored) -> list[Message]:
    explained, attempt, points = scored.explained, scored.attempt, scored.question.points
    if explained.state == "right":
        return []
    if not explained.check:
        return [("checks", f"The tests gave this {scored.score:g} of {plural(points, 'point')}.")]
    options = explained.check.gradescope
    if options.error_text or options.visibility == "hidden":
        return [("call", options.error_text or "This failed a hidden test.")]
    quote, stop = explained.quote, attempt.stop
    messages: list[Message] = [
        ("stopped", _stopped(attempt)) if stop else ("call", _failure(code, explained))
    ]
    messages += [
        ("fault", f"{code.name(place)}: {fault.text}") for place, fault in explained.faults
    ]
    messages += [("hint", f"Hint: {hint}") for hint in explained.hints]
    if quote.call and not (explained.hints or explained.faults or stop or quote.passes_alone):
        messages.append(("next-step", NEXT_STEP))
    if len(attempt.rubric.checks) > 1 and not stop:
        messages.append(("checks", _failed_checks(attempt)))
    if scored.charged_in:
        text = f"The same slip was charged in {scored.charged_in}, so it costs nothing here."
        messages.append(("charged-once", text))
    elif scored.has_credit:
        kept = f"{scored.score:g} of {points:g} points"
        slips = "these slips" if len(explained.diagnosis.names) > 1 else "this slip"
        messages.append(("credit", f"The method is right but for {slips}, so it keeps {kept}."))
    return messages


def _failure(code: StudentCode, explained: Explained) -> str:
    """Give the call, what came back and what should have, with the line that raised any error."""
    quote = explained.quote
    assert explained.check
    heading = quote.call or f'The test "{explained.check.name}"'
    verdict = explained.attempt.verdicts.get(explained.check.key)
    if verdict and verdict.interrupted:
        return f'The test "{explained.check.name}"\n  ran out of the time that it allows.'
    if quote.passes_alone:
        return f"{heading}\n  is right on its own, but fails after earlier calls. {KEPT_STATE}"
    lines = _outcome(quote)
    if place := code.place_of(quote.error):
        lines.insert(1, f"at {code.name(place)}: {code.line(place)[:120]}")
    if quote.lines:
        lines.insert(0, "ran " + quote.lines.replace("\n", "\n      "))
    is_explained_below = any(place == at for at, _ in explained.faults)
    if not is_explained_below and (advice := _advice(code, quote)):
        lines.append(advice)
    return "\n  ".join([heading, *lines])


def _advice(code: StudentCode, quote: Quote) -> str:
    if not quote.error:
        return ""
    from autograder.engine.hints.errors import explain_error

    place = code.place_of(quote.error)
    return explain_error(quote.error.kind, quote.error.text, code.line(place) if place else "")


def _outcome(quote: Quote) -> list[str]:
    lines = _what_came_back(quote)
    if quote.changed:
        lines.append(f"and changed an argument to {quote.changed}")
    if quote.account or not (quote.message or quote.error or _expectation(quote)):
        opening = "and then the test failed" if lines else "failed"
        account = quote.account.replace("\n", "\n    ")
        lines.append(f"{opening}: {account}" if account else f"{opening}.")
    return lines


def _what_came_back(quote: Quote) -> list[str]:
    """Say what the call gave and should have. Some answer groups' ids come from these words."""
    if quote.message:
        return [quote.message]
    if quote.error:
        first_line = quote.error.text.strip().partition("\n")[0]
        gave = f"raised {quote.error.kind}: {first_line}".removesuffix(": ")
    elif quote.is_sandboxed:
        gave = f"gave {_named(quote.answer)}"
    else:
        gave = f"returned {quote.answer}"
    return [gave, *_expectation(quote)] if quote.error or quote.answer else []


def _expectation(quote: Quote) -> list[str]:
    if quote.expected_error:
        return [f"expected it to raise {quote.expected_error}"]
    expected = _named(quote.expected) if quote.is_sandboxed else quote.expected
    return [f"expected {expected}"] if expected else []


def _named(text: str) -> str:
    """Write a dict as names and values, since a sandboxed function reports several things so."""
    is_dict = text.startswith("{'") and text.endswith("}")
    return re.sub(r"'(\w+)': ", r"\1 = ", text[1:-1]) if is_dict else text


def _stopped(attempt: Attempt) -> str:
    assert attempt.stop
    cause, quote = attempt.stop
    cost = f"That ended the question, so it cost all {plural(attempt.question.points, 'point')}."
    lines = [stoppage(cause, attempt.rubric.limits), *_expectation(quote), cost]
    return "\n  ".join([quote.call or "Your code", *lines])


def _failed_checks(attempt: Attempt) -> str:
    failed, total = attempt.failed, sum(1 for check in attempt.rubric.checks if check.weight)
    if len(failed) == total:
        return f"Failed all {total} checks."
    names = list(dict.fromkeys(check.name for check in failed))
    more = f"; and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
    return f"Failed {len(failed)} of {total} checks: {'; '.join(names[:MAX_NAMES])}{more}."


def _replaced(attempt: Attempt) -> list[str]:
    return [each.function for each in attempt.conditions.stand_ins if each in attempt.stood_in]


def _about_the_run(code: StudentCode, attempt: Attempt, earlier: list[Scored]) -> list[Message]:
    """Give the tests' remarks, and say how the attempt that counts differs from the first."""
    conditions = attempt.conditions
    remarks = (text for verdict in attempt.verdicts.values() for text in verdict.remarks)
    messages: list[Message] = [("remark", text) for text in remarks]
    if replaced := _replaced(attempt):
        text = (
            f"Follow-through: this was marked with a right {' and '.join(replaced)} in place of "
            "yours, so that one mistake costs marks only once."
        )
        messages.append(("follow-through", text))
    for statement in conditions.imports:
        first = next(each for each in earlier if forgotten_import(each.attempt) == statement)
        text = f"This was marked with `{statement}` added. Its absence was charged in"
        messages.append(("retry", f"{text} {first.question.id}."))
    if not conditions.experiments:
        messages.append(("retry", WITHOUT_EXPERIMENTS))
    for path, _ in conditions.files:
        if path in code.files:
            text = f"This was marked with the course's {path}, since it did worse with your copy."
        else:
            text = (
                f"`{path}` finds its file only on Windows or macOS, so this was marked as it would "
                "run there. Write a path with / and with the file's own capitals."
            )
        messages.append(("retry", text))
    return messages


def _answer_group(code: StudentCode, explained: Explained) -> str:
    """Return an id that is shared by everyone whose code deserves the same mark.

    That is code that gives the same wrong answers. Code that gives none, such as a right formula
    that is printed, can only be told from nonsense by its text, so that adds a second part.
    """
    attempt, question, quote = explained.attempt, explained.question, explained.quote
    answers = explained.answers or portable(repr(_what_came_back(quote)))
    failed = [check.key for check in attempt.failed]
    same = (question.id, failed, attempt.stop.cause if attempt.stop else answers)
    group = f"{question.id}-{_digest(same)[:8]}"
    gives_values = explained.has_values or not (attempt.stop or quote.error or quote.is_none)
    if explained.faults or not gives_values:
        return f"{group}-{_digest(code.answer_to(question))[:6]}"
    if quote.account and not explained.answers:  # which alone shows what the answers were
        return f"{group}-{_digest(portable(quote.account))[:6]}"
    return group


def _digest(value: object) -> str:
    return sha256(repr(value).encode(errors="replace")).hexdigest()


def notes_on_loading(code: StudentCode, loading: Loading, limits: Limits) -> list[str]:
    """Say what went wrong outside the functions."""
    top_level = replace(limits, call_seconds=limits.question_seconds)
    notes = [
        f"{code.name(Place(file, line))} is outside any function, and was passed over because it "
        + stoppage(cause, top_level)
        for (file, line), cause in loading.stuck.items()
    ]
    for error in loading.errors:
        notes.append(f"{code.name(Place(error.file, error.line))} {error.text}")
    for left in loading.left_out:
        notes.append(f"{code.name(Place(left.file, left.line))} {left.text}, and was left out.")
    return notes


def flags_on(code: StudentCode, scored: Scored) -> list[Flag]:
    """Return the reasons for a person to look at this question's mark."""
    explained, attempt, id_ = scored.explained, scored.attempt, scored.question.id
    if explained.state != "wrong":
        return []
    flags = [
        flag("fault", id_, place, where=code.name(place), fault=fault.text)
        for place, fault in explained.faults
    ]
    flags += [
        flag("shared-helper", id_, other=other, helper=helper)
        for other, helper in scored.shared_helpers
    ]
    verdicts = attempt.verdicts.values()
    for refusal in [text for verdict in verdicts for text in verdict.refusals][:1]:
        flags.append(flag("cannot-judge", id_, cause=portable(refusal)))
    if any(verdict.interrupted for verdict in verdicts):
        flags.append(flag("own-time-limit", id_))
    if attempt.refused:
        refused = listed([portable(text) for text in dict.fromkeys(attempt.refused)], 3)
        flags.append(flag("refused-by-sandbox", id_, refused=refused))
    cause = attempt.stop.cause if attempt.stop else ""
    if cause == "tests":
        flags.append(flag("cannot-judge", id_, cause="it did not finish"))
    elif cause and cause != "student":  # which has one flag for all the questions
        stop = stoppage(cause, attempt.rubric.limits).partition(". ")[0].removesuffix(".")
        setting = f" The limit is `{SETTINGS[cause]}`." if cause in SETTINGS else ""
        flags.append(flag("stopped", id_, stop=stop, setting=setting))
    return flags
