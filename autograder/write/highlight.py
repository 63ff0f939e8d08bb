"""An excerpt of code as HTML, coloured and numbered.

Pygments takes longer over one student's functions than all the rest of their page, and this
needs only four kinds of token.
"""

import keyword
import re
from functools import lru_cache
from html import escape

from markupsafe import Markup

from autograder.write.code import CELL, Excerpt

MAX_LINES, MAX_COLUMNS = 400, 400
TOKEN = re.compile(
    r"(?P<c>#.*)"
    r"""|(?P<s>\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z)"""
    r"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
    rf"|\b(?:(?P<k>(?:{'|'.join(keyword.kwlist)})\b)|(?P<n>\d[\w.]*))"
)


def _coloured(token: re.Match[str]) -> str:
    opening = f'<i class="{token.lastgroup}">'
    return opening + token[0].replace("\n", f"</i>\n{opening}") + "</i>"


@lru_cache(2048)
def _highlighted(text: str) -> list[str]:
    return TOKEN.sub(_coloured, escape(text, quote=False)).split("\n")


@lru_cache(1024)
def code_block(excerpt: Excerpt) -> Markup:
    path, cell, number, text, failing, docstring = excerpt
    lines = text.split("\n")
    start = max(0, min((failing or 0) - MAX_LINES // 2, len(lines) - MAX_LINES))
    folded = docstring if len(docstring) > 1 and failing not in docstring else range(0)
    rows, shown = [], []
    for index, line in enumerate(lines[: start + MAX_LINES]):
        if line.startswith("# %% ") and CELL.match(line):
            number = 0  # a notebook's lines are counted within their cell
        if index >= start and index not in folded:
            rows.append((index, number or ""))
            shown.append(line if len(line) <= MAX_COLUMNS else f"{line[:MAX_COLUMNS]} …")
        number += 1
    html = "".join(
        f'<mark data-n="{n}">{line}\n</mark>'
        if index == failing
        else f'<span data-n="{n}">{line}\n</span>'
        for (index, n), line in zip(rows, _highlighted("\n".join(shown)), strict=True)
    )
    place = escape(f"Notebook {cell}" if cell else path)
    if len(lines) > MAX_LINES:
        place += f" ({MAX_LINES} of {len(lines)} lines)"
    return Markup(
        f'<figure><figcaption>{place}</figcaption><pre class="code">{html}</pre></figure>'
    )
