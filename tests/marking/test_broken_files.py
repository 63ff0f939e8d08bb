"""A broken file costs only what is broken, and an experiment at its top level costs nothing."""

import pytest

from autograder.engine.marking.describe import WITHOUT_EXPERIMENTS
from tests.engine import graded, limited
from tests.helpers import linux_only, lost, said
from tests.marking.stats import edited, ending, modules

pytestmark = linux_only

ODDS = "return np.log2(chance / (1 - chance)) * LN2"
HELPER = "import math\ndef odds(p):\n    return math.log(p / (1 - p))\n"
BY_HELPER = "from my_tools import odds\nreturn odds(chance)"

# Each costs nothing. The text is what the notes must mention.
ENDLESS = {
    "loops": (ending("while True:\n    pass"), "ran out of time"),
    "loops-often": (ending("while True: pass\n" * 9), "ran out of time"),
    "sleeps": (ending("import time\ntime.sleep(99)"), "slept"),
    "constant-after-loop": (
        ending("while True: pass\ntwo = float(2)\nLN2 = np.log(two)", log_odds=ODDS),
        "ran out of time",
    ),
    "loops-on-needed-names": (
        ending("LN2 = np.log(2)\n" + "while LN2: pass\n" * 9, log_odds=ODDS),
        "ran out of time",
    ),
    "default-after-loop": (
        ending(
            "while True: pass\nLN2 = np.log(2)\ndef log_odds(p, unit=LN2):\n"
            "    return np.log2(p / (1 - p)) * unit"
        ),
        "ran out of time",
    ),
    "lazy-helper-loops": (
        modules(log_odds=BY_HELPER) | {"my_tools.py": HELPER + "while True: pass\n"},
        "my_tools.py, line 4",
    ),
    "helper-constant": (
        ending("from my_tools import LN2", log_odds=ODDS)
        | {"my_tools.py": "import math\nLN2 = math.log(2)\nwhile True: pass\n"},
        "my_tools.py, line 3",
    ),
}
HARMLESS = {
    "raises": (ending("1 / 0"), "ZeroDivisionError"),
    "prompts": (ending("name = input('Name? ')"), "EOFError"),
    "exits": (ending("import sys\nsys.exit(1)"), "SystemExit"),
    "hard-exit": (ending("import os\nos._exit(0)"), "os._exit"),
    "crashes": (ending("import ctypes\nctypes.string_at(0)"), "segmentation"),
    "floods": (ending("while True: print('x' * 10**5)"), "printed over"),
    "laptop": (ending("data = open('C:/Users/me/lunch.csv').read()"), "FileNotFoundError"),
    "trains": (edited("centring.py", lambda text: text + "Model().train([1, 2])\n"), None),
    "no-such-library": (ending("import no_such_library"), "ModuleNotFoundError"),
    "pasted-rows": (ending("DATA = [\n" + f"{[0.5] * 30},\n" * 600 + "]"), None),
    "pasted-log": (ending('"""\n' + "a line of a log\n" * 4000 + '"""'), None),
    "static-method": (
        edited(
            "centring.py",
            lambda text: text.replace(
                "    def fit(", "    @staticmethod\n    def a(:\n    def fit("
            ),
        ),
        "syntax error",
    ),
    "stray-text": (ending("I give up, it's late"), "syntax error"),
    "null-byte": (ending("x = 1\0"), "syntax error"),
    "under-an-import": (
        edited("measures.py", lambda text: text.replace("as np\n", "as np\n  oops\n", 1)),
        "syntax error",
    ),
    "class-line": (
        edited("centring.py", lambda text: text.replace("class Model:", "class Model")),
        "syntax error",
    ),
    "unused-method": (
        edited("centring.py", lambda text: text + "\n    def show(self (): pass\n"),
        "syntax error",
    ),
    "bom-crlf": (edited("stumps.py", lambda text: "\ufeff" + text.replace("\n", "\r\n")), None),
    "latin-1": (edited("stumps.py", lambda text: b"# caf\xe9\n" + text.encode()), None),
    "constant": (ending("LN2 = np.log(2)", log_odds=ODDS), None),
    "commented-out": (ending("'''\ndef mean(p):\n    return 0\nprint(1)\n'''"), None),
    "helper": (modules(log_odds=BY_HELPER) | {"my_tools.py": HELPER}, None),
    "helper-package": (
        modules(log_odds=BY_HELPER.replace("my_tools", "kit.logs")) | {"kit/logs.py": HELPER},
        None,
    ),
    "untidy-helper": (
        ending("from my_tools import odds", log_odds="return odds(chance)")
        | {"my_tools.py": "input()\n" + HELPER + "def broken(:\n"},
        "my_tools.py, line 1",
    ),
}
# Each makes this question fail as written. The text is what the notes must mention.
EXPERIMENTS = {
    "rebinds": (ending("log_odds = log_odds(0.5)"), "log_odds", "`log_odds`"),
    "rebinds-class": (
        edited("stumps.py", lambda text: text + "Model = Model()"),
        "fit_stump",
        "`Model`",
    ),
    "rebinds-builtin": (ending("sum = 0"), "mean", "`sum`"),
    "later-def": (ending("def spread(values):\n    return 0"), "spread", "`spread`"),
    "later-import": (ending("from statistics import variance"), "variance", "`variance`"),
    "library-setting": (
        ending(
            'np.seterr(all="raise")',
            log_odds="return max(np.log(0.0), np.log(chance / (1 - chance)))",
        ),
        "log_odds",
        "library's settings",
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
    f"{question}-{name}": (modules(**{question: body}), question)
    for question in ("update", "mean", "merged")
    for name, body in SYNTAX_ERRORS.items()
}
for spaces in (1, 4):
    BROKEN[f"indented-by-{spaces}"] = (
        edited("measures.py", lambda t, n=spaces: t.replace("def log_", " " * n + "def log_")),
        "log_odds",
    )


@pytest.fixture(scope="module")
def results(course):
    def files(cases):
        return {name: case[0] for name, case in cases.items()}

    quick = limited(course, call_seconds=0.15, question_seconds=0.15, wall_seconds=0.15)
    return graded(quick, files(ENDLESS)) | graded(course, files(HARMLESS | EXPERIMENTS | BROKEN))


@pytest.mark.parametrize("name", HARMLESS | ENDLESS)
def test_costs_nothing_and_is_mentioned(results, name):
    student, mention = results[name], (HARMLESS | ENDLESS)[name][1]
    assert (student["status"], lost(student)) == ("graded", [])
    assert mention in "\n".join(student["notes"]) if mention else student["notes"] == []


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_question_that_fails_is_tried_again_without_the_experiments(results, name):
    student, (_, question, mention) = results[name], EXPERIMENTS[name]
    assert lost(student) == []
    assert WITHOUT_EXPERIMENTS in said(student, question)
    assert said(student, "merged") == ""
    assert mention in "\n".join(student["notes"])


@pytest.mark.parametrize("name", BROKEN)
def test_a_syntax_error_costs_its_function(results, name):
    files, question = BROKEN[name]
    assert lost(results[name]) == [question] + ["training"] * (question == "update")
    assert "raised SyntaxError" in said(results[name], question)
    if name.endswith("python-2"):
        file, text = next((file, text) for file, text in files.items() if "print 'here'" in text)
        line = text[: text.index("print 'here'")].count("\n") + 1
        assert f"{file}, line {line}: print 'here'" in said(results[name], question)


def test_a_loose_string_is_no_experiment(course):
    text = '"""One cell."""\nclass Spare:\n    """A class."""\n"""Another cell."""\nsum = 0'
    notes = graded(course, {"a": ending(text)})["a"]["notes"]
    assert len(notes) == 1 and "`sum`" in notes[0]
