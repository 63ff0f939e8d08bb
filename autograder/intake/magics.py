"""Takes IPython's magics and shell lines out of a cell, and keeps its line numbers.

IPython's own transformer does not suit: it drops and joins lines, so errors would be misplaced,
and it turns `%time x = f()` and a whole `%%time` cell into strings that only a live shell runs.
It would also add ten packages to grading, and about 50 ms to each process that meets a notebook.
"""

import re

MAYBE_MAGIC = re.compile(r"%[A-Za-z]|!(?!=)|\?")  # most cells have none, and need no scan
# Strings, comments and brackets are matched too, since within them a line is never a magic.
TOKEN = re.compile(
    r"""(?mx)
    ^(?P<indent>[ \t]*+)
        (?P<magic> (?:[\w.]++[ \t]*+=[ \t]*+)?(?:%[A-Za-z]|!(?!=)|\?) | [\w.]++\?++[ \t]*+$ )
    | (?P<quotes>"{3}|'{3}) (?s:\\.|.)*? (?:(?P=quotes)|\Z)
    | "(?:\\.|[^"\n])*+"? | '(?:\\.|[^'\n])*+'? | \#.* | \\\n[ \t]*+.
    | (?P<open>[(\[{]) | (?P<close>[)\]}])
    """
)


def without_magics(text: str) -> str:
    """Plain Python with the same line numbers. What %time runs is kept."""
    if not MAYBE_MAGIC.search(text):
        return text
    pieces, copied, position, depth = [], 0, 0, 0
    while token := TOKEN.search(text, position):
        position = token.end()
        depth = max(0, depth + bool(token["open"]) - bool(token["close"]))
        if token["magic"] and not depth:
            start = token.end("indent")
            position = end if (end := text.find("\n", start)) >= 0 else len(text)
            timed = re.match(r"([^%!?]*+)%time +(.*)", text[start:position])
            pieces += [text[copied:start], timed[1] + timed[2] if timed else "pass"]
            copied = position
    return "".join(pieces) + text[copied:]
