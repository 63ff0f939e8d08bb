"""Finds an answer that is about to ship outside its markers."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import accumulate
from urllib.parse import unquote

from autograder.course.solution_markers import LIKE_A_MARKER, fault
from autograder.model.submission import Files
from autograder.release.answers import Answer, Solutions, module_name
from autograder.source import definitions, imports

SHORTEST_TELLING_LINE = 10  # characters; "else:" and "return True" give nothing away


def refuse_copies(origin: str, text: str, solutions: Solutions) -> None:
    """Refuse a file that looks like a copy of a module, even one with older answers.

    This searches the text, since a copy may be commented out, or inside a notebook or a page.
    """
    found = LIKE_A_MARKER.search(text)
    for answer in (answer for answer in solutions.answers if answer.in_function):
        *classes, name = answer.function.split(".")
        if all(re.search(rf"\bclass {outer}\b", text) for outer in classes):
            # Another class may have a method with the name of a function that students write.
            no_method = "" if classes else "(?!self|cls)"
            found = found or re.search(rf"\bdef {name}\({no_method}", text)
    if found:
        problem = (
            f"`{found[0]}` belongs in a part's own file. If this is a new part, add it to "
            "questions.toml. If it is a copy, move it elsewhere"
        )
        raise fault(origin, text.count("\n", 0, found.start()) + 1, problem)


def refuse_private_helpers(outside: dict[str, str], solutions: Solutions) -> None:
    """Refuse a `_helper` that only answers use. `outside` has the modules without their answers."""
    stubs = [answer.function for answer in solutions.answers]
    everything = "\n".join([*outside.values(), *stubs])
    for origin, text in outside.items():
        for definition in definitions(text):
            name = definition.name.rpartition(".")[2]
            is_private = definition.kind == "def" and re.match("_[a-z]", name)
            if is_private and not re.search(rf"(?<!def )\b{name}\b", everything):
                problem = f"move {name} between the markers: it would ship"
                raise fault(origin, definition.first, problem)


def refuse_answers(origin: str, text: str, solutions: Solutions) -> None:
    """Refuse a text that holds more than half of any one answer."""
    lines = [_squeezed(line) for line in text.split("\n")]
    whole = "".join(lines)
    for name, pieces in _pieces(solutions):
        squeezed = sorted(set(map(_squeezed, pieces)))
        telling = [piece for piece in squeezed if len(piece) > SHORTEST_TELLING_LINE]
        found = [piece for piece in telling if piece in whole]
        if 2 * sum(map(len, found)) > sum(map(len, telling)):
            line_ends = list(accumulate(map(len, lines)))
            line = bisect(line_ends, whole.index(max(found, key=len))) + 1
            raise fault(origin, line, f"this gives away the answer to {name}")


def named_only_by_answers(others: Files, shipping: Files, solutions: Solutions) -> list[str]:
    """Return those of `others` that an answer names, and that nothing which ships does.

    Such a file is a part of the answer, like a picture in a model answer. `shipping` has the files
    that ship in any case. Data that code reads is theirs to read too, so it is never one.
    """
    code = "\n".join(map(_secret_of, solutions.answers))
    written = [q.model_answer for p in solutions.written.values() for q in p.questions.values()]
    secrets = {"": unquote("\n".join([code, *written]))}
    candidates = {n: data for n, data in others.items() if not _is_data_for(n, code)}
    # A file that is held back may name another in turn.
    while more := [n for n in candidates.keys() - secrets if _names(secrets.values(), n)]:
        secrets |= {name: _text_of(others[name]) for name in more}
    held = secrets.keys() - {""}
    public = [_text_of(data) for name, data in (others | shipping).items() if name not in held]
    while freed := {name for name in held if _names(public, name, loosely=True)}:
        public = [secrets[name] for name in freed]
        held -= freed
    return sorted(held)


def _is_data_for(path: str, code: str) -> bool:
    return path.startswith("data/") and _names([code], path)


def _names(texts: Iterable[str], path: str, *, loosely: bool = False) -> bool:
    """Say whether a text names the file, or imports it. `loosely`, a module's bare name will do."""
    name = path.rpartition("/")[2]
    module = module_name(path) if path.endswith(".py") else ""
    word = module.rpartition(".")[2] or name
    for text in (text for text in texts if word in text):
        if module and loosely and word in re.findall(r"\w+", text):
            return True
        if module and module in imports(text):
            return True
        # With any folders in front, which tell two files of one name apart.
        mentions = re.findall(rf"(?<![\w.-])(?:[\w-]+/)*{re.escape(name)}(?![\w-])", text)
        if any(f"solutions/{path}".endswith(mention) for mention in mentions):
            return True
    return False


def _text_of(data: bytes) -> str:
    return "" if b"\0" in data else unquote(data.decode(errors="replace"))


def _secret_of(answer: Answer) -> str:
    return "\n".join(blank.code for blank in answer.blanks)


def _pieces(solutions: Solutions) -> Iterator[tuple[str, list[str]]]:
    """Yield each answer as its lines of code, or as its lines and clauses of prose."""
    for answer in solutions.answers:
        yield answer.function, [line.partition("#")[0] for line in _secret_of(answer).split("\n")]
    for part in solutions.written.values():
        for id_, question in part.questions.items():
            yield id_, re.split(r"\n|[.,;:?!] ", question.model_answer)


def _squeezed(line: str) -> str:
    """Drop spacing, quotes and a notebook's escapes, none of which hides an answer."""
    return re.sub(r"""[\s"'\\]""", "", line)
