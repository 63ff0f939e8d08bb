"""Explains an exception or a syntax error in a student's code.

Advice states only what the error proves. A likely cause is offered as a condition or a question.
"""

import json
import re
import subprocess
import sys
import unicodedata

from autograder.model.errors import GraderError
from autograder.source import bare_code

LONGEST_TEXT = 1000

REMOVED_FROM_NUMPY = {
    "math": "the math module (`import math`)",
    **{name: f"`{name}`" for name in ("int", "float", "complex", "object", "str")},
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "`np.inf`"),
    **dict.fromkeys(("NaN", "NAN"), "`np.nan`"),
    "NINF": "`-np.inf`",
    "float_": "`np.float64`",
    "bool8": "`np.bool_`",
    "product": "`np.prod`",
    "cumproduct": "`np.cumprod`",
    "alltrue": "`np.all`",
    "sometrue": "`np.any`",
    "round_": "`np.round`",
    "asfarray": "`np.asarray` with `dtype=float`",
    "asscalar": "the array's `.item()`",
    "mat": "`np.asarray`",
}
ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "sp": "scipy"}
# Only names with one usual meaning are listed. `array`, `count` and `string` have several.
MODULES = {
    *("numpy", "pandas", "scipy", "sklearn", "torch", "math", "cmath", "statistics", "random"),
    *("collections", "itertools", "functools", "operator", "fractions", "decimal", "copy"),
    *("heapq", "bisect", "re", "json", "csv", "os", "sys", "typing", "warnings"),
}
MEMBERS = {
    "math": "log log2 log10 log1p exp sqrt ceil floor fabs fsum prod comb factorial gcd hypot "
    "isclose isinf isnan inf pi sin cos tan tanh",
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "itertools": "accumulate combinations groupby permutations zip_longest",
    "functools": "lru_cache reduce",
    "fractions": "Fraction",
    "decimal": "Decimal",
    "copy": "deepcopy",
}

NO_KEYBOARD = "Nobody is there to answer `input()`: a function gets all it needs as arguments."
UNREADABLE = "Python cannot read this code, so none of it ran."
OUT_OF_DOMAIN = (
    "A function of the math module got a number that it is not defined for, as in the logarithm "
    "of 0 or the square root of a negative number. Print what you pass to it."
)
SHAPES_DIFFER = "Two arrays here have shapes that do not fit together. Print the `.shape` of each."
BY_KIND = {
    "EOFError": NO_KEYBOARD,
    "SystemExit": "`sys.exit()` ends the program: return the answer instead.",
    "RecursionError": "The recursion never reaches a case that stops it, or goes too deep.",
    "SyntaxError": UNREADABLE,
    "IndentationError": UNREADABLE,
    "TabError": UNREADABLE,
    "PermissionError": "Graded code may use its own files, and threads. It cannot open other "
    "files or the network, or start a process, as `multiprocessing` and `subprocess` do.",
    "NotImplementedError": "That line marks unfinished work: write the function, and remove it.",
    "ModuleNotFoundError": "That module is neither installed nor among your files. "
    "Do without it, or hand it in if it is your own.",
    "UnboundLocalError": "The function reads that variable before giving it a value. A variable "
    "that a function assigns anywhere is local to it, and hides any other of the same name.",
}
# Python and NumPy tell these errors apart only by their text.
BY_TEXT = {
    "arrays can be converted to Python scalars": "Something here takes one number, and got a "
    "whole array. Print what you pass to it. NumPy's functions take arrays; the math module's do "
    "not.",
    "math domain error": OUT_OF_DOMAIN,
    "expected a positive input": OUT_OF_DOMAIN,
    "expected a nonnegative input": OUT_OF_DOMAIN,
    "could not be broadcast": SHAPES_DIFFER,
    "not aligned": SHAPES_DIFFER,
    "mismatch in its core dimension": SHAPES_DIFFER,
    "' object is not callable": "Something before a `(` is not a function. Look for a variable "
    "that has a function's name, such as `sum`, a missing `*`, or `()` in place of `[]`.",
    "'NoneType'": "A value here is None. Is it an argument that was left out, or the result of a "
    "function that ends without `return`?",
}
UNDEFINED = re.compile(r"name '(\w+)' is not defined")
REMOVED = re.compile(r"module 'numpy' has no attribute '(\w+)'|`np\.(\w+)` was removed")
# `if weights:`, `if weights == None:`, `weights = weights or ...` and the like.
TESTS_A_NAME = re.compile(r"\b(?:if|not) +\w+ *(?::|else\b)|[=!]= *None\b|= *\w+ +or\b")
# The rules for what parses but does not compile, such as a `return` outside a function.
COMPILE_ERRORS = "F404,F407,F622,F701,F702,F704,F706,F707"
ADDED_IN = re.compile(r"syntax was added in Python 3\.(\d+)")


def explain_error(kind: str, text: str, line_of_code: str) -> str:
    """Say what to do about an exception, or return "". `kind` is the name of its class."""
    text = text[:LONGEST_TEXT]
    code = bare_code(line_of_code[:LONGEST_TEXT])
    if kind == "AttributeError" and (removed := REMOVED.match(text)):
        return removed_from_numpy(removed[1] or removed[2])
    if kind == "NameError" and (undefined := UNDEFINED.match(text)):
        name = undefined[1]
        advice = import_advice(name, has_attribute=bool(re.search(rf"\b{name}\.", code)))
        return advice or "Check its spelling, and that it is given a value before this line."
    if kind == "TypeError" and "^" in code and re.search(r"for \^|'bitwise_xor'", text):
        return "In Python, `^` is exclusive or. A power is written `**`."
    if kind == "AssertionError" and code.lstrip().startswith("assert"):
        advice = "An `assert` in your own code refused this input."
        if "==" in code:
            advice += " If it compares floats, allow for a rounding error: 0.1 + 0.2 is not 0.3."
        return advice
    if kind == "OSError" and "reading from stdin" in text:
        return NO_KEYBOARD
    if kind == "ValueError" and "truth value of an array" in text:
        return _explain_array_as_condition(code)
    if kind in ("TypeError", "ValueError", "AttributeError"):
        return next((advice for words, advice in BY_TEXT.items() if words in text), "")
    return BY_KIND.get(kind, "")


def _explain_array_as_condition(code: str) -> str:
    advice = (
        "This line needs one True or False, and got a whole array. Print the value that it tests. "
        "If that should be one value, look for a missing index or sum, or for `*` where you meant "
        "the dot product `@`."
    )
    if TESTS_A_NAME.search(code):
        advice = (
            "This line needs one True or False, and got a whole array. If you are asking whether "
            "an argument was left out, write `is None`. Otherwise, print the value that it tests."
        )
    return advice


def explain_syntax_error(error: SyntaxError, line: str) -> str:
    """Put a syntax error into plain words. `line` is the text of the line that has it."""
    message = str(error.msg)
    if odd := re.match(r"invalid (?:non-printable )?character.*U\+(\w+)", message):
        character = chr(int(odd[1], 16))
        shown = f" {character}" if character.isprintable() else ""
        name = unicodedata.name(character, "a control character").lower()
        return (
            f"The character{shown} ({name}) is not Python. It often comes from pasting out of a "
            "document or a web page: retype the line on your keyboard."
        )
    if isinstance(error, IndentationError):
        if isinstance(error, TabError) or re.match(r"\s*\t", line):
            return "The indentation here mixes tabs and spaces. Indent every line with spaces."
        return f"The indentation here does not fit the lines above: {message}."
    if message == "'return' outside function":
        return "This `return` is not indented enough, so it is outside its function."
    if line.lstrip().startswith((">>>", "```", "%", "!")):
        return "This line belongs to a prompt, a notebook or a web page, and is not Python."
    return f"Python cannot read this line: {message.rstrip('.')}."


def needs_newer_python(source: str) -> str:
    """Return a version, such as "3.12", if newer syntax is all that is wrong with a file; or "".

    Ruff is asked because it has a parser of its own. pyflakes uses the running Python's.
    """
    command = [sys.executable, "-P", "-m", "ruff", "check", "--isolated", "--no-cache"]
    command += ["--exit-zero", "--ignore-noqa", "--output-format=json"]
    command += [f"--select={COMPILE_ERRORS}", f"--target-version=py3{sys.version_info.minor}", "-"]
    try:
        text = source.encode(errors="replace")
        done = subprocess.run(command, input=text, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return ""
    if done.returncode < 0:  # nesting so deep that ruff crashes is valid in no Python
        return ""
    if done.returncode:
        raise GraderError(f"ruff failed: {done.stderr.decode(errors='replace').strip()}")
    added = [ADDED_IN.search(problem["message"]) for problem in json.loads(done.stdout)]
    versions = [int(found[1]) for found in added if found]
    return f"3.{max(versions)}" if versions and all(added) else ""


def removed_from_numpy(name: str) -> str:
    """Say what replaces a name that NumPy 2 no longer has, or return ""."""
    instead = REMOVED_FROM_NUMPY.get(name)
    return f"`np.{name}` is not in NumPy 2. Use {instead} instead." if instead else ""


def missing_import(name: str) -> str:
    """Return the import statement that supplies an undefined name, or "" if there is doubt."""
    if name in ALIASES:
        return f"import {ALIASES[name]} as {name}"
    if name in MODULES:
        return f"import {name}"
    for module, members in MEMBERS.items():
        if name in members.split():
            return f"from {module} import {name}"
    return ""


def import_advice(name: str, *, has_attribute: bool) -> str:
    """Suggest an import that fits how a name is used: `copy.copy(x)` is a module, `copy(x)` not."""
    statement = missing_import(name)
    is_module = name in ALIASES or name in MODULES
    if not statement or is_module != has_attribute:
        return ""
    if is_module:
        return f"If you mean the library, add `{statement}` at the top of the file."
    return f"If you mean the one in the standard library, add `{statement}` at the top of the file."
