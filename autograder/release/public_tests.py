"""The part of the public tests that comes from the engine: tests/checklist/, and what starts it."""

import ast
import doctest
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import asdict
from importlib import import_module, invalidate_caches
from types import ModuleType
from typing import Any

from autograder.hints.bodies import positional_arguments, returns_a_value
from autograder.public import questions as public
from autograder.public.guard import Stopped, guarded, silenced
from autograder.public.judging import read_examples
from autograder.public.recognising import observe
from autograder.public.showing import labelled
from autograder.public.trials import Examples, Trial
from autograder.records import catalogue
from autograder.records.assignment import PACKAGE, Assignment
from autograder.records.errors import UsageError
from autograder.records.outline import Function, outline
from autograder.records.questions import Question
from autograder.records.settings import Course
from autograder.release.answers import Answer, Solutions, part_of, read_solutions
from autograder.testing.compare import agrees

FOLDER = "tests/checklist"
ENGINE_IMPORT = re.compile(r"(?m)^from (autograder[\w.]+) import")
CONFTEST = '''\
"""Makes pytest end with a checklist of the questions. You need not read this file."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent{below}))

pytest_plugins = ["checklist.plugin"]
'''
INIT = '''\
"""Tries your code on the public examples and says what it found. You need not read these files."""
'''
TEST = '''\
"""Tries each question on its docstring's examples, and on any in examples.py."""


def test_examples(each_question, try_examples):
    try_examples(each_question)
'''


def files(course: Course) -> dict[str, bytes]:
    """By their paths in the students' folder. Refuses an example that the reference fails."""
    solutions = course.assignment.solutions
    texts = {f"{FOLDER}/{name}": text for name, text in _engine_files().items()}
    texts |= {f"{FOLDER}/__init__.py": INIT, f"{FOLDER}/test_questions.py": TEST}
    texts[f"{FOLDER}/{public.FILE}"] = _as_json(describe(course))
    # pytest reads one at the top whichever file is named, and one in tests/ only for its folder.
    if not (solutions / "conftest.py").exists():
        texts["conftest.py"] = CONFTEST.format(below=' / "tests"')
    elif not (solutions / "tests" / "conftest.py").exists():
        texts["tests/conftest.py"] = CONFTEST.format(below="")
    else:
        raise UsageError(
            "solutions/ has both conftest.py and tests/conftest.py. Merge them: "
            "the public tests need one of those names"
        )
    return {name: text.encode() for name, text in texts.items()}


def _engine_files() -> dict[str, str]:
    """The plugin and every module that it imports, side by side in one package."""
    texts, modules = {}, ["autograder.public.plugin"]
    for module in modules:
        text = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
        modules += [
            each for each in dict.fromkeys(ENGINE_IMPORT.findall(text)) if each not in modules
        ]
        name = f"{module.rpartition('.')[2]}.py"
        assert name not in texts, f"two modules would ship as {name}"
        texts[name] = ENGINE_IMPORT.sub(lambda m: f"from .{m[1].rpartition('.')[2]} import", text)
    return texts


def describe(course: Course) -> public.Assignment:
    assignment, solutions = course.assignment, read_solutions(course.assignment)
    sources = {k: text for k, text in solutions.modules.items() if part_of(k) in course.parts}
    declared = {each.id: each for each in course.questions} if assignment.declared else {}
    questions = [_located(each, solutions) for each in declared.values()]
    if not assignment.declared:
        questions = _stubs([each for each in solutions.answers if each.path in sources])
    limits = course.limits
    with _importing_from(assignment), silenced():
        examples = Examples(
            read_examples(assignment.solutions),
            course.own_settings,
            lambda _: guarded(lambda _: False, limits.question_seconds),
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
    name, path = question.function or question.uses, f"{question.part}.py"
    if answers := solutions.answers_to(question):
        path = answers[0].path
        # In a package, the name may start with its module's.
        while "." in name and not f"{answers[0].function}.".startswith(f"{name}."):
            name = name.partition(".")[2]
    elif path not in solutions.modules:
        path = f"{question.part}/__init__.py"
    return public.Question(question.id, path, name, uses=bool(question.uses))


def _stubs(answers: list[Answer]) -> list[public.Question]:
    """With no questions.toml, the checklist has a line for each function that students write."""
    stubs = [public.Question(each.full_name, each.path, each.function) for each in answers]
    counts = Counter(each.name for each in stubs)
    for each in stubs:
        if counts[each.name] == 1 and not each.name.startswith("_"):  # no marker's name may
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
    for name, text in _docstrings(source):
        if f"{name}.".startswith(f"{question.function}."):
            try:
                found = doctest.DocTestParser().get_examples(text, name)
            except ValueError as error:
                raise UsageError(f"solutions/{question.path}: {error}") from error
            steps = [
                public.Step(e.source, e.want) for e in found if not e.options.get(doctest.SKIP)
            ]
            question.docstrings += [steps] if steps else []
    steps = [step for each in question.docstrings for step in each]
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


def _docstrings(source: str) -> Iterator[tuple[str, str]]:
    for node in outline(source).tree.body:
        if isinstance(node, ast.ClassDef):
            yield node.name, ast.get_docstring(node) or ""
    for name, (*_, function) in outline(source).functions.items():
        parent = name.rpartition(".")[0]
        if not parent or parent in outline(source).classes:  # an inner function is the answer's
            yield name, ast.get_docstring(function) or ""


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
            if not all(each.passed for each in trials) and not any(
                agrees(observed, each, relative) for each in seen
            ):
                seen.append(observed)
        name, hint, relation = mistake.name, mistake.hint, mistake.relation
        question.mistakes += [public.KnownMistake(name, hint, relation, each) for each in seen]


def _unless_stopped(
    examples: Examples, question: public.Question, module: ModuleType
) -> list[Trial]:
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
        return 0.0 if 1e-18 < abs(value) < 1e-13 else float(f"{value:.9g}") + 0.0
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
                names += ["*_"] * bool(node.args.vararg or node.decorator_list)
                result = "return _" if returns_a_value(node) else "return"
                yield f"{indent}def {node.name}({', '.join(names)}): {result}"

    return "\n".join(lines(outline(source).tree.body, ""))


def _as_json(assignment: public.Assignment) -> str:
    """With a line for each question's step and mistake, so that a change is easy to read."""
    text = json.dumps(asdict(assignment), ensure_ascii=False)
    return re.sub(r'(?<!\\)(\{"(?:id|name|source)": |"outlines": )', r"\n\1", text) + "\n"
