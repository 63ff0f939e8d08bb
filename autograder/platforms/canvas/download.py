"""Canvas's zip of submissions: `<name>[_LATE]_<user>_<attachment>_<file>`."""

import re
from collections import defaultdict
from collections.abc import Collection

from autograder.course.settings import Course
from autograder.intake.entries import CODE, Entry
from autograder.intake.names import own_words, unnumbered
from autograder.platforms.attempts import Item, Items, by_student

NUMBER = r"([1-9]\d{0,19})"
# Canvas keeps `_<digits>_` out of a person's name, so the first such pair is its own.
FILE = re.compile(rf"(.*?)_{NUMBER}_{NUMBER}_(.+)", re.S)
TEXT = re.compile(rf"(.*?)_{NUMBER}_((?:text|link)\.html)")
ANONYMOUS = re.compile(rf"((?:LATE_|late_)?)anon_([^\W_]+)_(?:{NUMBER}_)?(.+)", re.S)
QUIZ = re.compile(r"(.*?)(\d{1,30})_question")  # where a name would be, before the question's id
NUMBERED = re.compile(rf"{NUMBER}_(.+)", re.S)


def read_names(entries: list[Entry], course: Course, ids: Collection[str]) -> Items:
    """Return the entries that are named as in a Canvas download. A group has a member's id."""
    pairs = {entry.name: FILE.fullmatch(entry.name) for entry in entries}
    plain = [len(pair[2]) for pair in pairs.values() if pair and not NUMBERED.fullmatch(pair[4])]
    shortest = min([3, *plain])  # a number with fewer digits than this is not a user's id
    found, attachments = {}, {}
    for entry in entries:
        late, attachment = "", ""
        if match := ANONYMOUS.fullmatch(entry.name):
            name, (late, id_, attachment, original) = "", match.groups()
        elif pair := pairs[entry.name]:
            name, id_, attachment, original = _read_pair(pair, shortest, ids)
        elif match := TEXT.fullmatch(entry.name):
            name, id_, original = match.groups()
        else:
            continue
        if name.endswith(("_LATE", "_late")):
            name, late = name[:-5], name[-4:]
        own = entry._replace(name=original)
        evidence = 0 if name == name.lower() else -1  # Canvas writes names in lower case
        found[entry.name] = Item(id_, name, own, late=bool(late), evidence=evidence)
        attachments[entry.name] = int(attachment or 0)
    # One student's own perceptron_2027_11_15.py has the same shape, but names nobody.
    parts = course.assignment.parts
    if any(
        item.id in ids or not item.name or own_words(item.name, parts) for item in found.values()
    ):
        return _with_ages(found, attachments)
    return {}


def is_download(items: Items, *, alone: bool) -> bool:
    """Say whether these are a class's, for a student's own plot_1_2_a.png has the same shape.

    Most ids must have one name each, and two must have code, unless nothing else is there.
    """
    students = by_student(items)
    people = [own for own in students if len({item.name for item in own}) == 1]
    with_code = sum(
        any(item.entry.is_container or item.entry.suffix in CODE for item in own) for own in people
    )
    return len(people) * 2 > len(students) and (alone or with_code > 1)


def _read_pair(pair: re.Match[str], shortest: int, ids: Collection[str]) -> tuple[str, ...]:
    """Return the name, the user, the attachment and the file's own name."""
    name, first, second, rest = pair.groups()
    if quiz := QUIZ.fullmatch(name):  # the user's id follows the name, which may end in a digit
        digits = quiz[2]
        id_ = next((digits[n:] for n in range(len(digits)) if digits[n:] in ids), digits)
        return name.removesuffix(f"{id_}_question"), id_, second, rest
    # A group's name may end in a number, as in team_7_4821_90417_hw.py.
    if (third := NUMBERED.fullmatch(rest)) and not name.endswith(("_LATE", "_late")):
        roster_decides = (first in ids) != (second in ids)
        if second in ids if roster_decides else len(first) < shortest:
            return f"{name}_{first}", second, third[1], third[2]
    return name, first, second, rest


def _with_ages(found: dict[str, Item], attachments: dict[str, int]) -> Items:
    """Order the uploads of one name, to which Canvas adds -1. Of others it gives no order."""
    again = defaultdict(list)
    for key, upload in found.items():
        stem = unnumbered(upload.entry.stem)[0]
        again[upload.id, stem.lower(), upload.entry.suffix].append(key)
    for keys in again.values():
        for age, key in enumerate(sorted(keys, key=attachments.__getitem__, reverse=True)):
            found[key] = found[key]._replace(entry=found[key].entry._replace(age=age))
    return found
