"""The words that a student reads about a lost mark."""

import re

from autograder.course.settings import Limits
from autograder.engine.marking.judges import StoppedIn
from autograder.engine.marking.sessions import Attempt, Rubric
from autograder.engine.marking.sources import Sources
from autograder.engine.runner.orders import Quote, Verdict
from autograder.engine.sandbox.program import Program
from autograder.model.wording import plural

WITHOUT_EXPERIMENTS = (
    "This failed as written, and did better without the experiments outside your functions, so "
    'that mark stands. Keep experiments under `if __name__ == "__main__":`.'
)
OUT_OF_TIME = "The code used up the time for one student, so not everything could be tried."
NEXT_STEP = "Next: make this call yourself, and compare each step of your code with the docstring."
KEPT_STATE = (
    "Look for a global variable, a class attribute or a default argument that keeps its value."
)


def portable(text: str) -> str:
    """Valid Unicode, without a worker's folder or an address, which differ from run to run."""
    if "autograder-" in text:
        text = re.sub(r"""[^\s'"(]*autograder-\w+[/\\]+\d+-\d+""", ".", text)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text).encode(errors="replace").decode()


def failure(quote: Quote, sources: Sources) -> str:
    """The call, what came back and what should have, with the line that raised any error."""
    lines = list(quote.outcome)
    if error := quote.error:
        from autograder.engine.hints.errors import explain_error

        code = ""
        if sources.place(error):
            code = sources.code(error.file, error.line)
            lines.insert(1, f"at {sources.name(error.file, error.line)}: {code[:120]}")
        lines += filter(None, [explain_error(error.kind, error.text, code)])
    return "\n  ".join([quote.call, *lines])


def after_other_calls(alone: Quote) -> str:
    on_its_own = f"{alone.outcome[0]} on its own, but gave" if alone.outcome else "gave"
    return f"{alone.call}\n  {on_its_own} a wrong answer after earlier calls. {KEPT_STATE}"


def without_quote(quote: Quote, alone: Attempt, verdict: Verdict | None) -> str:
    if alone.stopped:
        return stopped(alone.stopped, alone.rubric)
    if not verdict:
        return "The tests could not start with your code: see the notes above."
    return f"{quote.call}\n  passes on its own, but fails after earlier calls. {KEPT_STATE}"


def not_started(function: str, raises: bool) -> str:
    if not raises:
        return f"Not started: {function} has no code in it yet."
    return f"Not started: {function} still raises NotImplementedError. Replace that line."


def failed(names: list[str], checks: int) -> str:
    if len(names) == checks:
        return f"Failed all {checks} checks."
    count, names = len(names), list(dict.fromkeys(names))
    more = f"; and {len(names) - 10} more" if len(names) > 10 else ""
    return f"Failed {count} of {checks} checks: {'; '.join(names[:10])}{more}."


def follow_through(functions: list[str]) -> str:
    return (
        f"Follow-through: this was marked with a right {' and '.join(functions)} in place of "
        "yours, so that one mistake costs marks only once."
    )


def supplied(statement: str, question: str) -> str:
    return f"This was marked with `{statement}` added. Its absence was charged in {question}."


def charged_once(question: str) -> str:
    return f"The same slip was charged in {question}, so it costs nothing here."


def credit(score: float, points: float) -> str:
    return f"The method is right but for this slip, so it keeps {score:g} of {points:g} points."


def shared_helper(helper: str, first: str, second: str) -> str:
    return f"{first} and {second} both lost marks, and both call `{helper}`. Is it one mistake?"


def cannot_judge(question: str, refusals: list[str]) -> str:
    cause = refusals[0].partition(". ")[0] if refusals else "it did not finish"
    return f"{question}: a test could not judge this answer ({cause}). Look at it by hand."


def not_handed_in(module: str) -> str:
    return (
        f"The code imports {module}, which was not handed in. If students were given it, "
        "copy it from solutions/ to assignment/ and grade again."
    )


def about_loading(program: Program, sources: Sources) -> list[str]:
    """What went wrong outside the functions."""
    notes = [
        f"{sources.name(file, line)} is outside any function, and was passed over because it "
        + stoppage(cause, program.top_level)
        for (file, line), cause in program.stuck.items()
    ]
    for each in program.loaded.errors:
        notes.append(f"{sources.name(each.file, each.line)} {each.text}")
    for each in program.loaded.left_out:
        notes.append(f"{sources.name(each.file, each.line)} {each.text}, and was left out.")
    return notes


def stopped(stop: StoppedIn, rubric: Rubric) -> str:
    call, points = stop.quote.call if stop.quote else "Your code", rubric.question.points
    cost = f"That ended the question, so it cost all {plural(points, 'point')}."
    return f"{call}\n  {stoppage(stop.cause, rubric.limits)}\n  {cost}"


def stoppage(cause: str, limits: Limits) -> str:
    return {
        "call": f"ran out of time ({limits.call_seconds:g} s of processor time). "
        "Look for a loop that never ends, or a list of cases that a formula could count.",
        "question": f"ran out of time ({limits.question_seconds:g} s of processor time in all).",
        "sleep": f"ran out of time: it slept or waited for over {limits.wall_seconds:g} s.",
        "student": f"had used up its {limits.student_seconds:g} s for the whole assignment.",
        "memory": f"ran out of memory (the limit is {limits.memory_mb:g} MB). "
        "Look for a huge list or array that the answer does not need.",
        "output": f"printed over {limits.output_mb:g} MB of output. Look for a print in a loop.",
        "scratch": f"wrote over {limits.scratch_mb:g} MB of files.",
        "threads": "started too many threads.",
        "value": "returned a value far too large, or too deeply nested, to be the answer.",
        "judge": "gave an answer that the test could not finish looking at.",
        "exit": "made Python exit, as os._exit() does, without returning.",
        "crash": "crashed Python itself, with a segmentation fault or an abort.",
        "garbled": "interfered with its connection to the grader.",
        "load": "could not be imported: the code outside its functions kept hanging or crashing.",
    }[cause]
