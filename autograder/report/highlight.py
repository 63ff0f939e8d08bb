"""An excerpt of code as HTML, coloured and numbered.

Pygments takes longer over one student's functions than all the rest of their page, and this
needs only four kinds of token.
"""

import keyword
import re
from functools import lru_cache
from html import escape

from markupsafe import Markup

from autograder.model.submission import CELL
from autograder.model.wording import clipped
from autograder.report.code import Excerpt

MAX_LINES, MAX_COLUMNS = 400, 400
# A line is text to pass over and then a token, again and again.
TOKEN = re.compile(
    rf"""((?: [^\w\#"']++ | (?!\d|(?:{"|".join(keyword.kwlist)})\b)\w++ )*+)
    (?: (?P<comment> \#.* )
      | (?P<string> (?P<long>"{{3}}|'{{3}}) .*? (?:(?P=long)|(?P<open>$))
                  | "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.)*+'? )
      | (?P<number> \d[\w.]* ) | (?P<keyword> \w+ ) | $ )""",
    re.VERBOSE,
)


@lru_cache(4096)
def _coloured(line: str, quotes: str) -> tuple[str, str]:
    """The line as HTML. `quotes` opened a string above it; those still open are returned."""
    html, still_open = "", ""
    for token in TOKEN.finditer(quotes + escape(line, quote=False)):
        html += token[1]
        if kind := token.lastgroup:
            html += f'<i class="{kind[0]}">{token[kind].removeprefix(quotes)}</i>'
            still_open = "" if token["open"] is None else token["long"]
            quotes = ""  # only the first token can hold those from above
    return html, still_open


@lru_cache(1024)
def code_block(excerpt: Excerpt) -> Markup:
    path, cell, number, text, failing, docstring = excerpt
    lines = text.split("\n")
    place = escape(f"Notebook {cell}" if cell else path)
    shown = [*range(len(lines))]
    if len(docstring) > 1 and failing not in docstring:
        del shown[docstring.start : docstring.stop]
    if len(shown) > MAX_LINES:
        start = max(0, min((failing or 0) - MAX_LINES // 2, len(lines) - MAX_LINES))
        shown = [*range(start, start + MAX_LINES)]
        place += f" ({MAX_LINES} of {len(lines)} lines)"
    html, quotes = "", ""
    for index in shown:
        line, quotes = _coloured(clipped(lines[index], MAX_COLUMNS), quotes)
        if "# %% " in line and CELL.match(lines[index]):
            number = -index  # a notebook's lines are counted within their cell
        tag = "mark" if index == failing else "span"
        html += f'<{tag} data-n="{number + index or ""}">{line}\n</{tag}>'
    return Markup(
        f'<figure><figcaption>{place}</figcaption><pre class="code">{html}</pre></figure>'
    )
