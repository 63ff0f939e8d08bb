"""Mechanical faults get their true cause and line, and sound code gets none."""

import random
import sys

import numpy as np
import pytest

from autograder.engine.hints.errors import (
    MEMBERS,
    MODULES,
    REMOVED_FROM_NUMPY,
    explain_error,
    missing_import,
    needs_newer_python,
)
from autograder.engine.hints.faults import faults_in, forbidden_uses
from autograder.source import is_untouched

ORIGINAL = '''\
def area(width, height):
    """The area.

def not_code():
    """
    return width * height


class Box:
    def __init__(self):
        self.side = 1

    def grow(self, by):
        """Returns the new side."""
        self.side += by
        return self.side

    def show(self):
        print(self.side)


def volume(width, height, depth):
    return area(width, height) * depth
'''
AREA, GROW = "    return width * height\n", "        self.side += by\n        return self.side\n"
RAISE = "    raise NotImplementedError()\n"
MAIN = 'if __name__ == "__main__":\n'
METHOD = "def grow(self, by):\n    return by\n"


def area(body, top=""):
    return top + ORIGINAL.replace(AREA, body)


def grow(body):
    return ORIGINAL.replace(GROW, body)


# The file, the function, a piece of the faulty line, and a piece of the message.
FAULTY = [
    (area(RAISE + AREA), "area", "raise", "never runs"),
    (area("    a = width * height\n" + RAISE), "area", "raise", "before it returns"),
    (area("    def inner():\n        return 1\n" + RAISE + AREA), "area", "raise", "never runs"),
    (area("    return 0\n" + AREA), "area", "return 0", "never runs"),
    (area("    a = width * height\nreturn a\n"), "area", "return a", "outside its function"),
    (area(RAISE + "a = width\nreturn a\n"), "area", "return a", "outside its function"),
    (grow("        self.side += by\n    return by\n"), "Box.grow", "return by", "outside its"),
    (grow("\t\tself.side += by\n\t\treturn by\n"), "Box.grow", "+=", "tabs"),
    (area("\treturn 1\n"), "area", "return 1", "tabs"),
    (area("    a = 1\n      return a\n"), "area", "return a", "indentation"),
    (area("    print(“a”)\n" + AREA), "area", "print(“", "quotation mark"),
    (area("    return\u00a01\n"), "area", "\u00a0", "no-break space"),
    (area("    return width − 1\n"), "area", "−", "minus sign"),
    (area("    return (width * height\n"), "area", "return (", "never closed"),
    (area("    >>> width\n"), "area", ">>>", "not Python"),
    (area(f"<<<<<<< HEAD\n{AREA}=======\n{RAISE}>>>>>>> main\n"), "area", "<<<", "merge"),
    (grow(f"<<<<<<< HEAD\n{GROW}=======\n>>>>>>> main\n"), "Box.grow", "<<<", "merge"),
    (area("    print(width * height)\n"), "area", "print(w", "prints"),
    (area("    width * height\n"), "area", "width * h", "no `return`"),
    (area("    for a in width:\n        b = a\n        return b\n"), "area", "return b", "loop"),
    (grow("        self.side == by\n        return by\n"), "Box.grow", "==", "assigns"),
    (grow("        return side + by\n"), "Box.grow", "side + by", "`self.side`"),
    (area("    return widht * height\n"), "area", "widht", "`width`"),
    (area("    return np.prod([width, height])\n"), "area", "np.", "import numpy as np"),
    (area("    return n.product(width)\n", "import numpy as n\n"), "area", "n.pro", "np.prod"),
    (area("    return log(width)\n", "from cmath import log\n"), "area", "log(", "complex"),
    (area(AREA, "from absent_lib import jit\n@jit\n"), "area", "absent_lib", "installed"),
    (area("    import absent_lib\n" + AREA), "area", "absent_lib", "installed"),
    (area("    return times(width)\n", "def times(a):\n    return a *\n"), "area", "a *", "read"),
    (ORIGINAL.replace("def area", "def Area"), "area", "def Area", "Spell"),
    (ORIGINAL.replace("def volume", "def volumne"), "volume", "volumne", "misspelling"),
    (ORIGINAL.replace("class Box", "class box"), "Box.grow", "def grow", "`box.grow`"),
    (ORIGINAL.replace("grow(self, by)", "grow(by)"), "Box.grow", "def grow", "self"),
    (ORIGINAL.replace("area(width, height):", "area():"), "area", "def area", "arguments"),
    (grow("    " + RAISE) + METHOD, "Box.grow", "def grow", "outside the class"),
    (area("    def area(w, h):\n        return w\n" + RAISE), "area", "(w, h)", "second"),
    (
        ORIGINAL.replace("def volume", "    def volume").replace("  return area", "      return a"),
        "volume",
        "def volume",
        "inside `Box`",
    ),
    (ORIGINAL + "def area(w, h):\n" + RAISE, "area", "area(w, h)", "replaces yours"),
    ('if __name__ == "__main__":\n    def f():\n        return 1\n', "f", "def f", "__main__"),
    (area("    return math.pi\n") + MAIN + "    import math\n", "area", "math.pi", "import math"),
    (
        grow("        return LIMIT\n").replace("Box:", "Box:\n    LIMIT = 1"),
        "Box.grow",
        "LIMIT",
        "not defined",
    ),
    (area("    return [a for a in width] + [b]\n"), "area", "[b]", "`b` is not defined"),
    ("x = 1\n", "area", "x", "does not define"),
]


@pytest.mark.parametrize(("source", "function", "line", "words"), FAULTY, ids=range(len(FAULTY)))
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_fault_is_named_with_its_line(source, function, line, words, newline):
    faults = faults_in(source.replace("\n", newline), function, ORIGINAL)
    lines = source.split("\n")
    assert any(words in fault.text and line in lines[fault.line - 1] for fault in faults), faults
    assert not is_untouched(source, function)
    if source.startswith("def area") and function != "area":
        assert faults_in(source, "area", ORIGINAL) == []
    if source.startswith("def area") and function == "area":
        assert faults_in(source, "Box.grow", ORIGINAL) == []


SOUND = [
    ORIGINAL,
    area(AREA + RAISE),
    area("    while True:\n        pass\n"),
    area("    if width:\n        return 1\n    else:\n        return 2\n" + RAISE),
    area("    while width > 0:\n        height += 1\n"),
    area("    for a in width:\n        b = last if a else 0\n        last = a\n    return b\n"),
    area("    return " + " + ".join(["width"] * 600) + "\n"),
    area("    print(width)\n" + AREA),
    area("    for a in width:\n        if a:\n            continue\n        return a\n"),
    area("    return cmath.log(width).real\n", "import cmath\n"),
    area("    return sqrt(width)\n", "from math import *\n"),
    area("    return times(width)\n", "from helpers import times\n"),
    area(AREA, "import absent_lib\n"),
    area("    return lib\n", "try:\n    import absent_lib as lib\nexcept ImportError:\n    pass\n"),
    area("    try:\n        import absent_lib\n    except ImportError:\n        pass\n" + AREA),
    area("    global seen\n    seen = [(b := a) for a in width]\n    return seen, b\n"),
    area(RAISE) + "area = lambda width, height: width * height\n",
    grow("    " + RAISE) + METHOD + "Box.grow = grow\n",
    ORIGINAL.replace("def area(width, height)", "def area(w, h, width=1, height=2)"),
    ORIGINAL + '"""\n<<<<<<< HEAD\n"""\n',
    ORIGINAL + "def Area():\n    return 1\n",
]


@pytest.mark.parametrize("source", SOUND, ids=range(len(SOUND)))
def test_sound_code_has_no_fault(source):
    for function in ("", "area", "Box", "Box.grow", "Box.show", "volume"):
        assert faults_in(source, function, ORIGINAL, ["helpers"]) == []


@pytest.mark.parametrize("stub", [RAISE, "    # YOUR CODE HERE\n" + RAISE, "    pass\n", ""])
@pytest.mark.parametrize("rest", ["", "def broken(:\n", "print(“x”)\n"])
def test_a_stub_is_untouched_and_has_no_fault(stub, rest):
    source = area(stub) + rest
    assert is_untouched(source, "area")
    assert faults_in(source, "area", ORIGINAL) == []
    assert not any(is_untouched(source, name) for name in ("", "Box", "Box.grow", "absent"))


def test_without_the_original_only_an_annotation_promises_a_return():
    assert faults_in("def f(a):\n    print(a)\n", "f") == []
    assert "prints" in faults_in("def f(a) -> int:\n    print(a)\n", "f")[0].text


def test_any_damaged_file_gets_faults_on_its_own_lines():
    rng = random.Random(0)
    scraps = ['"""', "(", ")", "\t", "\n", "\0", "\\", "def ", "class ", "\n=======\n", "@", "\f"]
    damaged = 0
    for _ in range(400):
        source = ORIGINAL
        for _ in range(3):
            at = rng.randrange(len(source))
            source = source[:at] + rng.choice(scraps) + source[at + rng.randrange(9) :]
        for function in ("", "area", "Box.grow"):
            is_untouched(source, function)
            lines = [fault.line for fault in faults_in(source, function, ORIGINAL)]
            lines += [line for line, _ in forbidden_uses(source, ["a"])]
            assert all(1 <= line <= source.count("\n") + 1 for line in lines)
            damaged += bool(lines)
    assert damaged > 300


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("import scipy.stats\nscipy.stats.entropy(p)", [2]),
        ("import scipy.stats as s\ndef f(p):\n    return s.entropy(p)", [3]),
        ("from scipy import stats\ng = stats.entropy", [2]),
        ("def entropy(p):\n    from scipy.stats import entropy as e\n    return e(p)", [3]),
        ("def entropy(p):\n    from scipy.stats import entropy\n    return entropy(p)", [3]),
        ("from scipy.stats import *\nentropy(p)", [2]),
        ("from sklearn.tree import Tree\nTree()\ndef broken(:", [2]),
        ("sorted([])", [1]),
        ("try:\n    from scipy.stats import entropy as e\nexcept OSError:\n    e = 0\ne(p)", [5]),
        ("x = " + " + ".join(["1"] * 600), [1]),  # too deep to check, which must not go unsaid
        ("from scipy.stats import *\ndef entropy(p): pass\nentropy(p)", []),
        ("from scipy.stats import entropy\ndef entropy(p): pass\nentropy(p)", []),
        ("from scipy.stats import entropy\ndef f(entropy):\n    return entropy", []),
        ("import scipy.stats\nscipy.stats.entropy_of  # scipy.stats.entropy", []),
        ("from sklearn import *\nprint(len([]))", []),
    ],
)
def test_forbidden_uses(source, lines):
    found = forbidden_uses(source, ["scipy.stats.entropy", "sklearn", "sorted"])
    assert [line for line, _ in found] == lines


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("np.math.factorial(3)", "import math"),
        ("np.NaN", "np.nan"),
        ("np.float(1)", "`float`"),
        ("math.log(2)", "import math"),
        ("2.0 ^ 2", "`**`"),
        ("np.ones(2) ^ 2", "`**`"),
        ("raise SystemExit", "return"),
        ("assert 0.1 + 0.2 == 0.3", "rounding error"),
        ("bool(np.ones(2))", "whole array"),
        ("np.bitwise_xor(1.0, 2)  # 2^3", ""),
        ("'^' + 1", ""),
        ("if -1 * (np.ones(2) * np.ones(2)) <= 0: pass", "dot product"),
        ("weights = np.ones(2); w = weights if weights else 1", "`is None`"),
        ("__import__('math').log(0)", "logarithm of 0"),
        ("np.ones(2) @ np.ones(3)", "shape"),
        ("np.nothing", ""),
    ],
)
def test_explain_error(code, words):
    with pytest.raises(BaseException) as raised:
        exec(code, {"np": np})
    advice = explain_error(raised.type.__name__, str(raised.value), code)
    assert words in advice if words else advice == ""


@pytest.mark.parametrize(
    "use", ["this.w", "array([1])", "count + 1", "string.upper()", "copy(width)", "log.append(1)"]
)
def test_no_import_is_suggested_where_it_would_not_help(use):
    with pytest.raises(NameError) as raised:
        eval(use, {"width": 1})
    (fault,) = faults_in(area(f"    return {use}\n"), "area", ORIGINAL)
    assert fault.kind == "undefined-name"
    assert "import" not in fault.text + explain_error("NameError", str(raised.value), use)


def test_each_suggested_import_supplies_its_name():
    for name in [*(MODULES & sys.stdlib_module_names), *" ".join(MEMBERS.values()).split(), "np"]:
        exec(missing_import(name), defined := {})
        assert name in defined


def test_a_blank_between_given_lines_is_no_fault():
    given = "def f(a):\n    a = abs(a)\n{}    return a\n"
    original = given.format("    ### BEGIN SOLUTION\n    a += 1\n    ### END SOLUTION\n")
    assert faults_in(given.format(RAISE), "f", original) == []
    (fault,) = faults_in(given.format("    a += 1\n" + RAISE), "f", original)
    assert fault.kind == "never-runs"


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_removed_names_really_are_missing_from_numpy():
    assert [name for name in REMOVED_FROM_NUMPY if hasattr(np, name)] == []


@pytest.mark.parametrize(
    ("source", "version"),
    [
        ("try:\n    pass\nexcept KeyError, OSError:\n    pass\n", "3.14"),
        ("type A = int\nprint(t'{A}')\n", "3.14"),
        ("print(t'{1}')\nprint(\n", ""),
        ("print(t'{1}')\nreturn 1\n", ""),
        ("print 'a'\n", ""),
    ],
)
def test_needs_newer_python(source, version):
    assert needs_newer_python(source) == version
