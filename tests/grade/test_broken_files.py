"""A broken file costs only what is broken."""

import ast
import sysconfig
from pathlib import Path

import pytest
from autograder.sandbox.inside.statements import statements

from autograder.samples import modules
from tests.helpers import linux_only, lost, said

pytestmark = linux_only


def edited(name, change, **bodies):
    files = modules(bodies)
    changed = change(files[name])
    assert changed != files[name]
    return files | {name: changed}


def ending(code, **bodies):
    return edited("decision_tree.py", lambda text: f"{text}\n{code}\n", **bodies)


ENTROPY = "return -sum(p * np.log(p) for p in probabilities if p) / LN2"
HELPER = "import math\ndef bits(ps):\n    return -sum(p * math.log2(p) for p in ps if p)\n"

# Each costs nothing. The text is what the notes must mention.
HARMLESS = {
    "raises": (ending("1 / 0"), "ZeroDivisionError"),
    "prompts": (ending("name = input('Name? ')"), "EOFError"),
    "exits": (ending("import sys\nsys.exit(1)"), "SystemExit"),
    "hard-exit": (ending("import os\nos._exit(0)"), "os._exit"),
    "crashes": (ending("import ctypes\nctypes.string_at(0)"), "segmentation"),
    "loops": (ending("while True:\n    pass"), "ran out of time"),
    "loops-often": (ending("while True: pass\n" * 9), "ran out of time"),
    "sleeps": (ending("import time\ntime.sleep(99)"), "slept"),
    "floods": (ending("while True: print('x' * 10**5)"), "printed over"),
    "laptop": (ending("data = open('C:/Users/me/lunch.csv').read()"), "FileNotFoundError"),
    "plots": (ending("import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()"), "whenever"),
    "trains": (
        edited("perceptron.py", lambda text: text + "Perceptron().fit(np.eye(2), np.ones(2))\n"),
        "whenever",
    ),
    "no-such-library": (ending("import no_such_library"), "ModuleNotFoundError"),
    "rebinds": (ending("entropy = entropy(np.array([1.0]))"), "whenever"),
    "constant-after-loop": (
        ending("while True: pass\ntwo = float(2)\nLN2 = np.log(two)", entropy=ENTROPY),
        "ran out of time",
    ),
    "loops-on-needed-names": (
        ending("LN2 = np.log(2)\n" + "while LN2: pass\n" * 9, entropy=ENTROPY),
        "ran out of time",
    ),
    "default-after-loop": (
        ending(
            "while True: pass\nLN2 = np.log(2)\ndef entropy(ps, unit=LN2):\n"
            "    return -sum(p * np.log(p) for p in ps if p) / unit"
        ),
        "ran out of time",
    ),
    "lazy-helper-loops": (
        modules({"entropy": "from my_tools import bits\nreturn bits(probabilities)"})
        | {"my_tools.py": HELPER + "while True: pass\n"},
        "my_tools.py, line 4",
    ),
    "helper-constant": (
        ending("from my_tools import LN2", entropy=ENTROPY)
        | {"my_tools.py": "import math\nLN2 = math.log(2)\nwhile True: pass\n"},
        "my_tools.py, line 3",
    ),
    "rebinds-class": (
        edited("perceptron.py", lambda t: t + "Perceptron = Perceptron()"),
        "whenever",
    ),
    "pasted-rows": (ending("DATA = [\n" + f"{[0.5] * 30},\n" * 600 + "]"), None),
    "pasted-log": (ending('"""\n' + "a line of a log\n" * 4000 + '"""'), None),
    "static-method": (
        edited(
            "perceptron.py",
            lambda text: text.replace(
                "    def fit(", "    @staticmethod\n    def a(:\n    def fit("
            ),
        ),
        "syntax error",
    ),
    "stray-text": (ending("I give up, it's late"), "syntax error"),
    "null-byte": (ending("x = 1\0"), "syntax error"),
    "under-an-import": (
        edited("boosting.py", lambda text: text.replace("as np\n", "as np\n  oops\n", 1)),
        "syntax error",
    ),
    "given-method": (
        edited("perceptron.py", lambda text: text.replace("def fit(self", "def fit(self (")),
        "syntax error",
    ),
    "class-line": (
        edited("perceptron.py", lambda text: text.replace("class Perceptron:", "class Perceptron")),
        "syntax error",
    ),
    "bom-crlf": (edited("pac.py", lambda text: "\ufeff" + text.replace("\n", "\r\n")), None),
    "latin-1": (edited("pac.py", lambda text: b"# caf\xe9\n" + text.encode()), None),
    "constant": (ending("LN2 = np.log(2)", entropy=ENTROPY), None),
    "commented-out": (ending("'''\ndef entropy(p):\n    return 0\nprint(1)\n'''"), None),
    "helper": (
        modules({"entropy": "from my_tools import bits\nreturn bits(probabilities)"})
        | {"my_tools.py": HELPER},
        None,
    ),
    "helper-package": (
        modules({"entropy": "from kit.logs import bits\nreturn bits(probabilities)"})
        | {"kit/logs.py": HELPER},
        None,
    ),
    "untidy-helper": (
        ending("from my_tools import bits", entropy="return bits(probabilities)")
        | {"my_tools.py": "input()\n" + HELPER + "def broken(:\n"},
        "my_tools.py, line 1",
    ),
}
SYNTAX_ERRORS = {
    "bracket": "return sum((1, 2)",
    "quote": "return 'text",
    "triple-quote": 'return """text',
    "colon": "if True\n    return 1",
    "indent": "a = 1\n  return a",
    "tab": "if True:\n\treturn 1\n        return 2",
    "python-2": "print 'here'",
}
BROKEN = {
    f"{question}-{name}": (modules({question: body}), question)
    for question in ("update", "entropy", "weighted_vote")
    for name, body in SYNTAX_ERRORS.items()
}
for spaces in (1, 4):
    BROKEN[f"indented-by-{spaces}"] = (
        edited("decision_tree.py", lambda t, n=spaces: t.replace("def rem", " " * n + "def rem")),
        "remainder",
    )


@pytest.fixture(scope="module")
def results(grade):
    students = {name: files for name, (files, _) in (HARMLESS | BROKEN).items()}
    return grade(students, course="[limits]\ncall_seconds = 0.5\nwall_seconds = 0.5")


@pytest.mark.parametrize("name", HARMLESS)
def test_costs_nothing_and_is_mentioned(results, name):
    student, mention = results[name], HARMLESS[name][1]
    assert lost(student) == []
    assert mention in "\n".join(student["notes"]) if mention else student["notes"] == []


@pytest.mark.parametrize("name", BROKEN)
def test_a_syntax_error_costs_its_function(results, name):
    files, question = BROKEN[name]
    assert lost(results[name]) == [question] + ["accuracy"] * (question == "update")
    assert "raised SyntaxError" in said(results[name], question)
    if name.endswith("python-2"):
        file, text = next((file, text) for file, text in files.items() if "print 'here'" in text)
        line = text[: text.index("print 'here'")].count("\n") + 1
        assert f"{file}, line {line}: print 'here'" in said(results[name], question)


@pytest.mark.parametrize("name", ["argparse", "dataclasses", "typing", "token", "this", "pydoc"])
def test_valid_python_is_split_as_python_splits_it(name):
    source = Path(sysconfig.get_path("stdlib"), f"{name}.py").read_text(encoding="utf-8")
    found = list(statements(source, name))
    assert [each.error for each in found if each.error] == []
    pieces = [ast.dump(node) for each in found for node in ast.parse(each.text).body]
    assert pieces == [ast.dump(node) for node in ast.parse(source).body]
