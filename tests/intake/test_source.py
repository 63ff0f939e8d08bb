"""The one reader of Python text."""

import ast
import random
from pathlib import Path

import pytest

from autograder import source
from autograder.source import definitions, imports, is_untouched, outline

ROOT = Path(source.__file__).parents[1]
MODULE = '''\
import math


def first(x):
    """One."""
    return x + 1


class Box(dict):
    """A box."""

    def grow(self):
        """Two."""
        return 2

    @staticmethod
    def shrink():
        """Three."""
        return 3


def last():
    """Four."""
    return math.floor(4.5)
'''
SOLUTION = '''\
def forward(x):
    """Go forward."""
    out = None
    for row in x:
        ### BEGIN SOLUTION
        out = row
        ### END SOLUTION
    return out, x


def given():
    return 1
'''


def what_works(text):
    """Run the outline's statements one at a time, and return the answers that come out."""
    names = {}
    for node in outline(text).tree.body:
        exec(compile(ast.Module([node], []), "answer.py", "exec"), names)
    works = []
    for call in ["first(0)", "Box().grow()", "Box.shrink()", "last()"]:
        try:
            works.append(eval(call, names))
        except SyntaxError:
            works.append("broken")
    return works


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("x + 1", "(x + 1", "first"),
        ('"""One."""', '"""One.', "first"),
        ("first(x):", "first(x)", "first"),
        ("    return x + 1", "<<<<<<< a\n    return 1\n=======\n    return 2\n>>>>>>> b", "first"),
        ('"""Two."""', '"""Two.', "Box.grow"),
        ("return 2", "return [2", "Box.grow"),
        ("return 3", "return '3", "Box.shrink"),
        ("def last", "def other():\n    pass\n def last", "last"),
        ("def last", "def other():\n    pass\n    def last", "last"),
        ("import math", "import math\n    stray words", ""),
        ("import math", "print((1\nimport math", ""),
        ('"""A box."""', "size = = 1", ""),
    ],
)
def test_a_syntax_error_costs_only_its_own_function(old, new, broken):
    text = MODULE.replace(old, new)
    names = ["first", "Box.grow", "Box.shrink", "last"]
    assert list(outline(text).errors) == [broken]
    assert what_works(text) == ["broken" if x == broken else n for n, x in enumerate(names, 1)]
    assert {"first", "grow", "shrink", "last"} <= {d.name.split(".")[-1] for d in definitions(text)}


def test_scanning_agrees_with_python_on_real_files():
    paths = [*ROOT.glob("solutions/*.py"), *ROOT.glob("autograder/intake/*.py"), source.__file__]
    for text in (Path(path).read_text() for path in paths):
        nodes = list(ast.walk(ast.parse(text)))
        assert {(d.name.split(".")[-1], d.first, d.last) for d in definitions(text)} == {
            (node.name, min(n.lineno for n in [node, *node.decorator_list]), node.end_lineno)
            for node in nodes
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }
        assert imports(text) >= {n.module for n in nodes if isinstance(n, ast.ImportFrom)}


def test_imports_are_found_in_code_and_not_in_strings_or_comments():
    text = b"""import a.b as c, d; from . import e\r\n# import no\n'''\nimport no\n'''
try: import f
def broken(:
    pass
def g():
    from g import (h,
        i)
    __import__("j")
"""
    assert imports(text) == {"a.b", "d", "e", "f", "g", "g.h", "g.i", "j"}


@pytest.mark.parametrize(
    ("blank", "untouched"),
    [
        ("# YOUR CODE HERE\n        raise NotImplementedError()", True),
        ("pass", True),
        ("out = row", False),
        ("out = 1\n        raise NotImplementedError()", False),
    ],
)
def test_the_given_lines_around_a_blank_are_not_work(blank, untouched):
    text = SOLUTION.replace("out = row", blank)
    assert is_untouched(text, "forward", SOLUTION) is untouched
    assert not is_untouched(text, "forward")
    assert not is_untouched(text, "given", SOLUTION)


def test_damaged_text_always_gives_statements_that_compile():
    rng = random.Random(0)
    scraps = ['"""', "'", "(", "]", "\n", "\n ", "\t", "\\", "\0", "\f", "@", "def if", "class 1"]
    for _ in range(400):
        text = MODULE
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(scraps) + text[at + rng.randrange(9) :]
        for node in outline(text).tree.body:
            compile(ast.Module([node], []), "answer.py", "exec")
        for definition in definitions(text):
            assert 1 <= definition.first <= definition.last <= text.count("\n") + 1
