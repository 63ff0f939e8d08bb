"""Pairs each submission with its student, so that everyone appears exactly once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

from autograder.formats.table import key
from autograder.gradebook.roster import Roster, Student
from autograder.model.errors import UsageError
from autograder.model.flags import Flag, flag
from autograder.model.results import team_of
from autograder.model.submission import Submission

MAX_MEMBERS = 12


@dataclass(eq=False)
class Pairing:
    """One student of the class, with their submission and their group."""

    student: Student
    submission: Submission | None = None  # what this student handed in, perhaps for their group
    flags: list[Flag] = field(default_factory=list)
    members: list["Pairing"] = field(default_factory=list, repr=False)  # the group, or just self
    counts: "Pairing | None" = field(default=None, repr=False)  # whose work, once it is graded
    by_group: bool = False  # the submission is named for the group, not for this member
    group_folder: str = ""  # as in StudentResult
    stray: bool = False  # the submission matches nobody, so `student` only stands in for someone

    def __post_init__(self) -> None:
        self.members = [self]
        self.flags += self.student.flags

    @property
    def group(self) -> str:
        """Return the roster's group, or else the one that `collect` gave each member a copy for."""
        collected = self.submission.group if self.submission and self.submission.origin else ""
        return self.members[0].student.group or collected

    @property
    def team(self) -> tuple[str, str]:
        """Return a key for those who share hand marks, whom a run must therefore grade together."""
        return team_of(self.group, self.student.id)

    @property
    def hand_ins(self) -> list["Pairing"]:
        """Return the members who have a submission."""
        return [member for member in self.members if member.submission]


class Directory:
    """Finds the roster's students and groups by whatever a download calls them."""

    def __init__(self, roster: Roster | None) -> None:
        self.platform = roster.platform if roster else ""
        self.students = {student.id: student for student in (roster.students if roster else [])}
        self.aliases: dict[str, list[str]] = defaultdict(list)
        self.logins: dict[str, list[str]] = defaultdict(list)
        self.names: dict[frozenset[str], list[str]] = defaultdict(list)  # bare, or after a login
        self.groups: dict[str, set[str]] = defaultdict(set)
        self.unpadded: dict[str, str] = {}  # ids and logins, by their text without leading zeros
        for id_, student in self.students.items():
            self.aliases[folded(student.alias)].append(id_)
            logins = {folded(login) for login in [id_, *student.logins] if login}
            for login in sorted(logins):
                self.logins[login].append(id_)
                self.unpadded[login.lstrip("0")] = login
            if student.name and not student.alias:
                for name in {words(f"{login} {student.name}") for login in ["", *logins]}:
                    self.names[name].append(id_)
            if student.group:
                self.groups[letters(student.group)].add(key(student.group))

    def by_id(self, submission: Submission) -> list[str]:
        """Return the student with the submission's id, or else those who have it as a login."""
        if submission.id in self.students:
            return [submission.id]
        return self.logins.get(folded(submission.id), [])

    def group(self, submission: Submission) -> str:
        """Return the key of the group that the submission is named for, or ""."""
        name = submission.group or submission.name or submission.id
        alike = self.groups.get(letters(name), set())  # a download drops some punctuation
        if key(name) in alike:
            return key(name)
        return next(iter(alike)) if len(alike) == 1 else ""

    def zeros_advice(self, submission: Submission) -> str:
        """Name the cause if an id on the roster differs from this one only by leading zeros."""
        listed = self.unpadded.get(folded(submission.id).lstrip("0"), "")
        if not listed or listed == folded(submission.id):
            return ""
        if len(listed) > len(submission.id):
            return f" Is it {listed}? Ids are text, so leading zeros count."
        return (
            f" The roster has {listed} for {submission.id}, so a spreadsheet may have dropped the "
            "leading zeros. Download the roster again, or format its ids as text."
        )


# Gives the ids of the students whose submission this could be.
FindOwners = Callable[[Directory, Submission], list[str]]


def match(
    submissions: Sequence[Submission],
    roster: Roster | None,
    find_owners: FindOwners = Directory.by_id,
) -> list[Pairing]:
    """Return the class, sorted by id. Work that is not clearly one student's becomes a stray."""
    pairings = {student.id: Pairing(student) for student in (roster.students if roster else [])}
    groups = _join_groups(pairings.values())
    directory = Directory(roster)
    claims = [
        (
            submission,
            directory.aliases.get(folded(submission.id)) or find_owners(directory, submission),
        )
        for submission in submissions
    ]
    for submission, owners in _pair_the_certain(claims, pairings):
        members = [] if owners else groups.get(directory.group(submission), [])
        if free := next((member for member in members if not member.submission), None):
            free.submission, free.by_group = submission, True
            continue
        id_ = submission.id
        while id_ in pairings:
            id_ = f"{submission.name}_{id_}"
        pairings[id_] = Pairing(Student(id_), submission, stray=bool(roster))
        if roster:
            pairings[id_].flags.append(flag("stray", advice=_advice(submission, owners, directory)))
        for owner in owners:
            pairings[owner].flags.append(flag("may-own-stray", id=id_))

    spellings = Counter(folded(submission.id) for submission in submissions)
    for pairing in pairings.values():
        if pairing.submission and spellings[folded(pairing.submission.id)] > 1:
            pairing.flags.append(flag("id-twin"))
    for members in groups.values():
        _check_group(members)
    in_order = (pairings[id_] for id_ in sorted(pairings))
    return [pairing for pairing in in_order if pairing.student.expected or pairing.hand_ins]


def refuse_if_nothing_matches(pairings: list[Pairing], roster: Roster, causes: list[str]) -> None:
    """Stop a run in which all the work is stray, since its upload would be empty.

    `causes` are the warnings that may explain it.
    """
    handed_in = [pairing for pairing in pairings if pairing.submission]
    strays = [pairing.submission for pairing in handed_in if pairing.stray and pairing.submission]
    if not strays or len(strays) < len(handed_in):
        return
    directory = Directory(roster)
    work = next(filter(directory.zeros_advice, strays), strays[0])
    student = roster.students[0]
    cause = directory.zeros_advice(work).strip() or " ".join(causes) or "Is it the right roster?"
    raise UsageError(
        f"no submission matches the roster. The submissions have {_label(work.id, work.name)}, "
        f"and the roster has {_label(student.id, student.name)}. {cause} "
        "To pair them by hand, put a submission's id in the roster's column `alias`."
    )


def letters(name: str) -> str:
    """Return the name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", folded(name))


def words(name: str) -> frozenset[str]:
    """Return the words of a name, so that `Sample, Zoë` equals `Zoë Sample`."""
    return frozenset(re.findall(r"[^\W_]+", re.sub("['’]", "", folded(name))))


def folded(name: str) -> str:
    return normalize("NFC", name).casefold()


def _label(id_: str, name: str) -> str:
    return f"{id_[:100]!r} ({name[:100]})" if name else repr(id_[:100])


def _pair_the_certain(
    claims: list[tuple[Submission, list[str]]], pairings: dict[str, Pairing]
) -> list[tuple[Submission, list[str]]]:
    """Pair the work that has one owner, and return the other claims.

    Where several submissions have the same owner, only one with exactly their id is certain.
    """
    claimed = Counter(owners[0] for _, owners in claims if len(owners) == 1)
    left = []
    for submission, owners in claims:
        if len(owners) == 1 and (claimed[owners[0]] == 1 or owners[0] == submission.id):
            owner = owners[0]
            pairings[owner].submission = submission
            if owner != submission.id and folded(owner) == folded(submission.id):
                pairings[owner].flags.append(flag("id-case", id=submission.id))
        else:
            left.append((submission, owners))
    return left


def _advice(submission: Submission, owners: list[str], directory: Directory) -> str:
    by_alias = f" Put {submission.id} in the column `alias` of the right student."
    if owners:
        return f" Is it {' or '.join(owners)}?{by_alias}"
    if submission.group:
        return f" Put {submission.group} in the `group` column for each of its members."
    return directory.zeros_advice(submission) or by_alias


def _join_groups(pairings: Iterable[Pairing]) -> dict[str, list[Pairing]]:
    """Give each group's pairings one list of members, and return those lists by group."""
    groups: dict[str, list[Pairing]] = defaultdict(list)
    for pairing in sorted(pairings, key=lambda pairing: pairing.student.id):
        if pairing.student.group:
            pairing.members = groups[key(pairing.student.group)]
            pairing.members.append(pairing)
    return dict(groups)


def _check_group(members: list[Pairing]) -> None:
    """Break up a group that has no work to share, and refuse one that is too large."""
    if not members[0].hand_ins:
        for member in members:
            member.members = [member]
    elif len(members) > MAX_MEMBERS:
        raise UsageError(
            f"the roster's group {members[0].student.group!r} has {len(members)} members, who "
            f"would all share one submission; the most is {MAX_MEMBERS}. If `group` holds "
            "tutorials or sections, rename that column"
        )
