"""Advice for an error in a student's code. It also ships with the public tests."""

import re
import unicodedata
from typing import NamedTuple

STRING_OR_COMMENT = re.compile(r"""(["']).*?\1|#.*""")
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
REFUSED = (
    "Graded code may use its own files, and threads. It cannot open other files or the network, "
    "or start a process, as `multiprocessing` and `subprocess` do."
)
NO_KEYBOARD = "Nobody is there to answer input(): a function gets all it needs as arguments."
BY_KIND = {
    "EOFError": NO_KEYBOARD,
    "SystemExit": "sys.exit() ends the program: return the answer instead.",
    "RecursionError": "The recursion never reaches a case that stops it, or goes too deep.",
    **dict.fromkeys(
        ("SyntaxError", "IndentationError", "TabError"),
        "Python cannot read this code, so none of it ran.",
    ),
    "PermissionError": REFUSED,
    "NotImplementedError": "That line marks unfinished work: write the function, and remove it.",
    "ModuleNotFoundError": "That module is neither installed nor among your files. "
    "Do without it, or hand it in if it is your own.",
    "UnboundLocalError": "The function reads that variable before giving it a value. "
    "A name that it assigns anywhere is its own, and hides any other of that name.",
}
BY_TEXT = {
    "truth value of an array": "`if`, `and`, `or` and `not` need one True or False, and got a "
    "whole array. Use `&`, `|` and `~` on arrays, or take one element at a time.",
    "arrays can be converted to Python scalars": "That function takes one number, and got a "
    "whole array. Use NumPy's function of the same name, or take one element at a time.",
    "'NoneType'": "A value here is None: an argument that was left out, or the result of a "
    "function that ends without `return`.",
    "' object is not callable": "Something before a `(` is not a function. Look for a variable "
    "that has a function's name, such as `sum`, a missing `*`, or `()` in place of `[]`.",
}


class Fault(NamedTuple):
    kind: str
    line: int
    text: str  # the cause, in words for a student, without the place


def explain_error(kind: str, text: str, line_of_code: str) -> str:
    """What to do about an exception, or "". `kind` is the name of its class."""
    text, code = text[:1000], STRING_OR_COMMENT.sub("", line_of_code[:1000])
    removed = re.match(r"module 'numpy' has no attribute '(\w+)'|`np\.(\w+)` was removed", text)
    if kind == "AttributeError" and removed:
        return removed_from_numpy(removed[1] or removed[2])
    if kind == "NameError" and (undefined := re.match(r"name '(\w+)' is not defined", text)):
        return import_advice(undefined[1]) or "Check its spelling, and that it is given a value."
    if kind == "TypeError" and "^" in code and re.search(r"for \^|bitwise_xor", text):
        return "In Python `^` is exclusive or. A power is written `**`."
    if kind == "AssertionError" and code.lstrip().startswith("assert"):
        inexact = " Floats are rarely exactly equal: ten tenths do not sum to 1."
        return f"An `assert` in your own code refused this input.{inexact if '==' in code else ''}"
    if kind == "OSError" and "reading from stdin" in text:
        return NO_KEYBOARD
    if kind in ("TypeError", "ValueError", "AttributeError"):
        return next((advice for words, advice in BY_TEXT.items() if words in text), "")
    return BY_KIND.get(kind, "")


def explain_syntax_error(error: SyntaxError, line: str) -> str:
    # Python's own line numbers here count from the piece of the file that was compiled.
    message = re.sub(r" \(detected at line \d+\)| on line \d+", "", str(error.msg))
    if odd := re.match(r"invalid (?:non-printable )?character.*U\+(\w+)", message):
        character = chr(int(odd[1], 16))
        shown = f" {character}" if character.isprintable() else ""
        name = unicodedata.name(character, "a control character").lower()
        return (
            f"The character{shown} ({name}) is not Python. It comes from pasting out of a "
            "document or a web page: retype it on your keyboard."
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


def removed_from_numpy(name: str) -> str:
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


def import_advice(name: str) -> str:
    line = missing_import(name)
    return f"If you meant the library's, add `{line}` at the top of the file." if line else ""
