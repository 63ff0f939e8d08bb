"""Writes a module's docstring examples out as an ordinary test file."""

import ast
import builtins
import doctest
import io
import keyword
import textwrap
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

from autograder.course.assignment import Assignment
from autograder.course.reference import reference_module
from autograder.model.errors import UsageError
from autograder.release.answers import module_name
from autograder.release.stubs import formatted
from autograder.source import Function, is_within, names_read, outline

HEADER = '"""The examples in the docstrings of {path}. The hidden tests use other inputs."""'
# How NumPy shows a value: its first argument is the value itself.
NUMPY_FORMS = ("array", "np.")


@dataclass
class Docstring:
    question: str
    owner: str  # the dotted name of its function or class
    examples: list[doctest.Example]

    @property
    def test_name(self) -> str:
        return f"test_{self.owner.replace('.', '_').lower()}_docstring"


def docstrings_of(question: str, name: str, path: str, source: str) -> Iterator[Docstring]:
    """Yield the docstrings with examples of a function, or of a class and its methods."""
    file = outline(source)
    nodes: dict[str, ast.ClassDef | Function] = {
        node.name: node for node in file.tree.body if isinstance(node, ast.ClassDef)
    }
    for owner, (*_, function) in file.functions.items():
        parent = owner.rpartition(".")[0]
        if not parent or parent in file.classes:
            nodes[owner] = function
    for owner in (owner for owner in nodes if is_within(owner, name)):
        text = ast.get_docstring(nodes[owner]) or ""
        try:
            examples = doctest.DocTestParser().get_examples(text, owner)
        except ValueError as error:
            raise UsageError(f"solutions/{path}: {error}") from error
        if kept := [example for example in examples if not example.options.get(doctest.SKIP)]:
            yield Docstring(question, owner, kept)


def write_tests(assignment: Assignment, path: str, source: str, docstrings: list[Docstring]) -> str:
    """Return a file with one test for each docstring of the module at `path`.

    The examples are run on the reference, since their text does not say whether a value was
    printed or returned.
    """
    try:
        with chdir(assignment.root), redirect_stdout(io.StringIO()):
            names = vars(reference_module(assignment.solutions, module_name(path)))
            writer = _Writer(module_name(path), source, names)
            tests = [writer.test(docstring) for docstring in docstrings]
    except Exception as error:  # the staff's code can raise anything
        raise UsageError(f"solutions/{path}: its examples cannot be run: {error!r}") from error
    imports = "\n".join(writer.import_lines())
    return formatted("\n\n".join([HEADER.format(path=path), imports, *tests]))


@dataclass
class _Writer:
    module: str
    source: str
    reference: dict[str, Any]  # the module's names
    imports: set[str] = field(default_factory=lambda: {"import pytest"})
    from_module: set[str] = field(default_factory=set)
    from_comparing: set[str] = field(default_factory=set)

    def test(self, docstring: Docstring) -> str:
        names = dict(self.reference)
        trees = [ast.parse(example.source) for example in docstring.examples]
        used = {name for tree in trees for name in names_read(tree)}
        if "np" in used and "np" not in names:  # an example may use NumPy by its usual name
            exec("import numpy as np", names)
            self.imports.add("import numpy as np")
        self._import(used - set(_assigned(trees)))
        steps = [self._step(example, names, "_" in used) for example in docstring.examples]
        body = textwrap.indent("\n".join(filter(None, steps)) or "pass", "    ")
        fixture = "capsys" if "capsys." in body else ""
        marker = f"pytest.mark.{docstring.question}"
        if not docstring.question.isidentifier() or keyword.iskeyword(docstring.question):
            marker = f"getattr(pytest.mark, {docstring.question!r})"
        return f"@{marker}\ndef {docstring.test_name}({fixture}):\n{body}"

    def import_lines(self) -> list[str]:
        lines = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        for module, names in (("comparing", self.from_comparing), (self.module, self.from_module)):
            if names:
                lines.append(f"from {module} import {', '.join(sorted(names))}")
        return lines

    def _import(self, names: set[str]) -> None:
        """Import a library as the module does, since a student may remove the module's import."""
        wanted = names & set(self.reference)
        for node in outline(self.source).tree.body:
            if isinstance(node, ast.Import) or (
                isinstance(node, ast.ImportFrom) and not node.level
            ):
                opening = ast.unparse(node).partition("import ")[0]
                for alias in node.names:
                    if (bound := alias.asname or alias.name.partition(".")[0]) in names:
                        self.imports.add(f"{opening}import {ast.unparse(alias)}")
                        wanted.discard(bound)
        self.from_module |= wanted

    def _step(self, example: doctest.Example, names: dict[str, Any], keeps_last: bool) -> str:
        """Return the lines of a test for one `>>>` and the text below it."""
        code, want = example.source.rstrip(), example.want.rstrip()
        if code.startswith("from ") and code.endswith("*"):  # Python allows it only at the top
            self.imports.add(code)
            exec(code, names)
            return ""
        printed, error = _run(code, names)
        if example.exc_msg:
            kind = self._exception(example.exc_msg, error)
            return f"with pytest.raises({kind}):\n{textwrap.indent(code, '    ')}"
        if not want:
            return code
        if not _is_expression(code):
            return f"capsys.readouterr()\n{code}\n{self._printed('', want)}"
        expression = ast.unparse(ast.parse(code))  # without any comment
        if keeps_last:
            expression = f"(_ := {expression})"
        if printed and names["_"] is None:
            return f"capsys.readouterr()\n{code}\n{self._printed('', want)}"
        if printed:
            return f"capsys.readouterr()\n_ = {code}\n{self._printed(' + repr(_)', want)}"
        try:
            check = f"assert ({expression}) == {self._expected(_value_of(want))}"
            return ast.unparse(ast.parse(check))  # with only the brackets that it needs
        except (SyntaxError, ValueError, TypeError):
            self.from_comparing.add("Text")
            shown = "str" if isinstance(names["_"], float) else "repr"  # not `np.float64(...)`
            return f"assert {shown}({expression}) == Text({want!r})"

    def _printed(self, more: str, want: str) -> str:
        self.from_comparing.add("Text")
        return f"assert capsys.readouterr().out{more} == Text({want!r})"

    def _expected(self, value: Any) -> str:
        if type(value) in (int, str, bytes):
            return repr(value)
        comparison = "exactly" if value is None or type(value) is bool else "close"
        self.from_comparing.add(comparison)
        return f"{comparison}({value!r})"

    def _exception(self, message: str, error: BaseException | None) -> str:
        """Return the name of the exception that a traceback shows, and import it."""
        name = message.partition(":")[0].strip().rpartition(".")[2]
        kind = next((kind for kind in type(error).__mro__ if kind.__name__ == name), None)
        if name in self.reference:
            self._import({name})
        elif kind and not hasattr(builtins, name):
            self.imports.add(f"from {_public_name(kind.__module__)} import {name}")
        return name


def _public_name(module: str) -> str:
    """Return a module's name without the private package that the reference is imported in."""
    return module.partition(".")[2] if module.startswith("_reference") else module


def _run(code: str, names: dict[str, Any]) -> tuple[str, BaseException | None]:
    """Run one example, and return what it printed and raised. Its value is left in `_`."""
    with redirect_stdout(io.StringIO()) as output:
        try:
            if _is_expression(code):
                names["_"] = eval(code, names)
            else:
                exec(code, names)
        except (Exception, SystemExit) as error:
            names["_"] = None
            return output.getvalue(), error
    return output.getvalue(), None


def _is_expression(code: str) -> bool:
    body = ast.parse(code).body
    return len(body) == 1 and isinstance(body[0], ast.Expr)


def _assigned(trees: list[ast.Module]) -> Iterator[str]:
    """Yield the names that the examples assign, which are then local to their test."""
    for node in (node for tree in trees for node in tree.body if isinstance(node, ast.Assign)):
        yield from (name for target in node.targets for name in _stored(target))


def _stored(target: ast.expr) -> list[str]:
    names = (node for node in ast.walk(target) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


class _WithoutNumPy(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_numpy = ast.unparse(node.func).startswith(NUMPY_FORMS) and node.args
        return self.visit(node.args[0]) if is_numpy else node


def _value_of(text: str) -> Any:
    """Return the value that a docstring shows. Raise ValueError if it is more than plain data."""
    if "..." in text:
        raise ValueError(text)
    text = text.replace("np.True_", "True").replace("np.False_", "False")
    return ast.literal_eval(_WithoutNumPy().visit(ast.parse(text.strip(), mode="eval")))
