"""Works out what the public tests know of the assignment, by running the reference on them."""

import ast
import doctest
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from importlib import import_module, invalidate_caches
from types import ModuleType
from typing import Any

from autograder.course import catalogue
from autograder.course.assignment import Assignment
from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.engine.hints.bodies import positional_arguments, returns_a_value
from autograder.model.errors import UsageError
from autograder.public import questions as public
from autograder.public.guard import Stopped, guarded, silenced
from autograder.public.judging import read_examples
from autograder.public.recognising import observe
from autograder.public.showing import labelled
from autograder.public.trials import Examples, Trial
from autograder.release.answers import Answer, Solutions, part_of, read_solutions
from autograder.source import Function, is_within, outline
from autograder.testing.compare import agrees


def describe(course: Course) -> public.Assignment:
    assignment, solutions = course.assignment, read_solutions(course.assignment)
    sources = {k: text for k, text in solutions.modules.items() if part_of(k) in course.parts}
    if assignment.declared:
        declared = {each.id: each for each in course.questions}
        questions = [_located(each, solutions) for each in course.questions]
    else:
        declared = {}
        questions = _stubs([each for each in solutions.answers if each.path in sources])
    limits = course.limits
    with _importing_from(assignment), silenced():
        examples = Examples(
            read_examples(assignment.solutions),
            course.own_settings,
            limits=lambda long: guarded(lambda frame: False, limits.question_seconds),
        )
        for question in (each for each in questions if not each.manual and not each.uses):
            _record_docstrings(question, sources.get(question.path, ""), examples)
            if question.id in declared:
                _record_mistakes(question, declared[question.id], assignment, examples)
    return public.Assignment(
        questions,
        {path: _signatures(text) for path, text in sources.items()},
        course.own_settings,
        course.forbidden,
        float(limits.call_seconds),
        float(limits.question_seconds),
    )


def _located(question: Question, solutions: Solutions) -> public.Question:
    if question.manual:
        return public.Question(question.id, f"{question.part}.md", manual=True)
    name, path = question.subject, f"{question.part}.py"
    if answers := solutions.answers_to(question):
        path = answers[0].path
        # In a package the name may start with its module's, as in `linear.Model.fit`.
        while "." in name and not is_within(answers[0].function, name):
            name = name.partition(".")[2]
    elif path not in solutions.modules:
        path = f"{question.part}/__init__.py"
    return public.Question(question.id, path, name, uses=bool(question.uses))


def _stubs(answers: list[Answer]) -> list[public.Question]:
    """With no questions.toml, the checklist has a line for each function that students write."""
    stubs = [public.Question(each.full_name, each.path, each.function) for each in answers]
    counts = Counter(each.name for each in stubs)
    for each in stubs:
        if counts[each.name] == 1 and not each.name.startswith("_"):  # pytest refuses such a marker
            each.id = each.name
    return stubs


@contextmanager
def _importing_from(assignment: Assignment) -> Iterator[None]:
    """Imports the reference afresh, whatever else of the same name this process has imported."""
    folders = [assignment.solutions, assignment.solutions / "tests"]
    names = {path.stem for folder in folders for path in folder.glob("*.py")} | {*assignment.parts}

    def take_out() -> dict[str, Any]:
        found = [name for name in sys.modules if name.partition(".")[0] in names]
        return {name: sys.modules.pop(name) for name in found}

    earlier, path = take_out(), sys.path[:]
    sys.path[:0] = map(str, folders)
    invalidate_caches()
    try:
        with chdir(assignment.root):  # so that data/ is where students have it
            yield
    finally:
        take_out()
        sys.modules.update(earlier)
        sys.path[:] = path


def _record_docstrings(question: public.Question, source: str, examples: Examples) -> None:
    """Notes the reference's answers, which lets a student's be compared as values, not as text."""
    module = import_module(question.module)
    question.docstrings = list(filter(None, _docstring_steps(question, source)))
    steps = [step for each in question.docstrings for step in each]
    # Whether a step prints decides what its answer is, so that is found out first.
    for step, trial in zip(steps, examples.docstring_trials(question, module), strict=False):
        step.prints = bool(trial.printed and step.want)
    for step, trial in zip(steps, examples.docstring_trials(question, module), strict=False):
        if trial.passed and not trial.error and "..." not in step.want:
            step.right = _rounded(trial.answer)
    if examples.runner(question):
        question.docstrings = []
    if failed := next((t for t in examples.trials(question, module) if not t.passed), None):
        got = repr(failed.error) if failed.error else failed.got
        raise UsageError(
            f"solutions/{question.path}: the answer to {question.id} fails a public example. "
            "Correct it, or end a docstring's with `# doctest: +SKIP`.\n"
            + labelled(Call=failed.call, Expected=failed.wanted, Got=got)
        )


def _docstring_steps(question: public.Question, source: str) -> Iterator[list[public.Step]]:
    """The examples in each docstring of the question's function, or of its class and methods."""
    file = outline(source)
    nodes: dict[str, ast.ClassDef | Function] = {
        node.name: node for node in file.tree.body if isinstance(node, ast.ClassDef)
    }
    for name, (*_, function) in file.functions.items():
        owner = name.rpartition(".")[0]
        if not owner or owner in file.classes:  # an inner function is a part of the answer
            nodes[name] = function
    for name in (each for each in nodes if is_within(each, question.function)):
        try:
            found = doctest.DocTestParser().get_examples(ast.get_docstring(nodes[name]) or "", name)
        except ValueError as error:
            raise UsageError(f"solutions/{question.path}: {error}") from error
        yield [public.Step(e.source, e.want) for e in found if not e.options.get(doctest.SKIP)]


def _record_mistakes(
    question: public.Question, declared: Question, assignment: Assignment, examples: Examples
) -> None:
    """What each known mistake gives, unless the examples cannot tell it from a right answer."""
    relative = examples.is_relative(question)
    for mistake in catalogue.mistakes(assignment, declared):
        seen: list[list[Any]] = []
        for body in mistake.code:
            module = catalogue.reference_with(assignment, declared, body)
            trials = _unless_stopped(examples, question, module)
            observed = _rounded(observe(trials))
            is_new = not any(agrees(observed, each, relative) for each in seen)
            if is_new and not all(each.passed for each in trials):
                seen.append(observed)
        name, hint, relation = mistake.name, mistake.hint, mistake.relation
        question.mistakes += [public.KnownMistake(name, hint, relation, each) for each in seen]


def _unless_stopped(
    examples: Examples, question: public.Question, module: ModuleType
) -> list[Trial]:
    """A mistake's trials, or none at all if it passes a limit in one of them."""
    finished = []
    # One time limit for them all, since each limit starts a thread and there are thousands.
    with suppress(Stopped), examples.limits(True):
        for trial in examples.trials_for_hints(question, module):
            if isinstance(trial.error, Stopped):
                return []
            finished.append(trial)
        return finished
    return []


def _rounded(value: Any) -> Any:
    """Without the last digits, which differ between machines, or a rounding error around 0."""
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, float) and abs(value) < 2**53:  # a larger one is a count
        if 1e-18 < abs(value) < 1e-13:
            return 0.0
        return float(f"{value:.9g}") + 0.0  # adding 0.0 turns -0.0 into 0.0
    return value


def _signatures(source: str) -> str:
    """All that `find_faults` needs of a module: its names, their arguments, and what returns."""

    def lines(body: list[ast.stmt], indent: str) -> Iterator[str]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield f"{indent}class {node.name}:"
                yield from list(lines(node.body, f"{indent} ")) or [f"{indent} pass"]
            elif isinstance(node, Function):
                given = positional_arguments(node)
                required = len(given) - len(node.args.defaults)
                names = given[:required] + [f"{each}=_" for each in given[required:]]
                if node.args.vararg or node.decorator_list:  # then any arguments may be right
                    names.append("*_")
                result = "return _" if returns_a_value(node) else "return"
                yield f"{indent}def {node.name}({', '.join(names)}): {result}"

    return "\n".join(lines(outline(source).tree.body, ""))
