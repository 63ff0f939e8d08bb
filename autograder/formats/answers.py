"""The Markdown of a hand-marked answer: its fenced code, and its pictures."""

import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from autograder.model.submission import Files, answer_path

MB = 2**20
MAX_PICTURES = 20  # in one answer
MAX_PICTURE = 2 * MB
MAX_LINKS = 500  # and fenced blocks, in one answer
PICTURE_TYPES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpg"}
# A fenced block, which is left alone, or a picture in Markdown or in HTML.
PICTURE = re.compile(
    r"""(?msx) ^(?P<fence>`{3,}+) .*? (?:^(?P=fence)|\Z)
    | !\[(?P<alt>[^\]\n]{0,500}+)\]
      \( <? (?P<link>(?:[^()<>"\n]|\(\d+\))++) >? (?:\ ?"[^"\n]*+")? \)
    | <img\s[^<>]{0,500}? \bsrc=["'] (?P<src>[^"']++) ["'] [^<>]*+>"""
)
INLINE_DATA = re.compile(r"data:[\w/+.-]{0,40};base64,[\w+/=]{200,}+")


class Pictures:
    """The pictures of one answer, gathered as `answers/<id>/<n>.png` in `files`."""

    def __init__(self, question: str) -> None:
        self.folder = answer_path(question).removesuffix(".md")
        self.files: Files = {}

    def link(self, data: bytes, alt: str = "") -> str:
        """Keep a picture and return its Markdown, or else return why it is not shown."""
        suffix = next((kind for mark, kind in PICTURE_TYPES.items() if data.startswith(mark)), "")
        path = next((path for path, kept in self.files.items() if kept == data), "")
        if not suffix or len(data) > MAX_PICTURE:
            wanted = f"a PNG or JPEG of up to {MAX_PICTURE // MB} MB"
            return f"(A picture is not shown: {alt or 'it'} was not handed in as {wanted}.)"
        if not path and len(self.files) == MAX_PICTURES:
            return f"(A picture is not shown: the limit is {MAX_PICTURES}.)"
        path = path or f"{self.folder}/{len(self.files) + 1}.{suffix}"
        self.files[path] = data
        return f"![{alt}]({path})"

    def gather(self, text: str, read: Callable[[str], bytes]) -> str:
        """Keep each picture that Markdown holds, or that `read` finds by name, and link to it."""

        def kept(found: re.Match[str]) -> str:
            if found["fence"]:
                return found[0]
            target = (found["link"] or found["src"]).strip()
            if target.startswith("data:"):
                return self.link(from_base64(target.partition(",")[2]), found["alt"] or "")
            if "://" in target:
                return found[0]
            data = read(unquote(target))
            return self.link(data, found["alt"] or target[:100].replace("]", ""))

        text = PICTURE.sub(kept, text, count=MAX_LINKS)
        return INLINE_DATA.sub("a-picture-that-is-not-shown", text)


def from_base64(text: str) -> bytes:
    with suppress(ValueError):
        return b64decode(text)
    return b""


def fenced(text: str, language: str) -> str:
    """Return text inside a fence that nothing in it can close, or "" if it is blank."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    text = text.strip("\n")
    return f"{fence}{language}\n{text}\n{fence}" if text.strip() else ""
