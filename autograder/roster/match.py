"""Pairs each submission with its student, so that everyone appears exactly once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from autograder.records.errors import UsageError
from autograder.records.results import team_of
from autograder.records.submission import Submission
from autograder.roster.columns import Roster, Student
from autograder.roster.directory import Directory, folded, group_key, letters, words
from autograder.roster.platforms import canvas

MAX_MEMBERS = 12


@dataclass(eq=False)
class Pairing:
    student: Student
    submission: Submission | None = None  # what this student handed in, perhaps for their group
    flags: list[str] = field(default_factory=list)
    members: list["Pairing"] = field(default_factory=list, repr=False)  # the group, or just self
    by_group: bool = False  # the submission is named for the group, not for this member

    def __post_init__(self) -> None:
        self.members = [self]
        self.flags += self.student.flags

    @property
    def group(self) -> str:
        """The roster's, or else Canvas's, whose API gives each member a copy of the work."""
        collected = self.submission.group if self.submission and self.submission.origin else ""
        return self.members[0].student.group or collected

    @property
    def team(self) -> tuple[str, str]:
        """Those with one team share hand marks, so a run must grade them together."""
        return team_of(self.group, self.student.id)

    @property
    def hand_ins(self) -> list["Pairing"]:
        """The members who have a submission."""
        return [member for member in self.members if member.submission]


def match(submissions: Sequence[Submission], roster: Roster | None) -> list[Pairing]:
    """The class, sorted by id. An exact id wins; another name counts only if it is unambiguous."""
    entries = {student.id: Pairing(student) for student in (roster.students if roster else [])}
    groups = _join_groups(entries.values())
    directory = Directory(roster)
    claims = [directory.owners(submission) for submission in submissions]
    rivals = Counter(ids[0] for ids in claims if len(ids) == 1)
    spellings = Counter(folded(submission.id) for submission in submissions)
    without_zeros = {id_.lstrip("0"): id_ for id_ in entries}
    left = []
    for submission, ids in zip(submissions, claims, strict=True):
        if len(ids) == 1 and (rivals[ids[0]] == 1 or ids[0] == submission.id):
            entry = entries[ids[0]]
            entry.submission = submission
            if ids[0] != submission.id and folded(ids[0]) == folded(submission.id):
                entry.flags.append(f"Handed in as {submission.id}, which differs only by case.")
        else:
            left.append((submission, ids))

    for submission, ids in left:
        members = [] if ids else groups.get(directory.group(submission), [])
        if free := next((member for member in members if not member.submission), None):
            free.submission, free.by_group = submission, True
            continue
        id_ = submission.id
        while id_ in entries:
            id_ = f"{submission.name}_{id_}"
        entry = Pairing(Student(id_), submission)
        if roster:
            similar = ids or filter(None, [without_zeros.get(id_.lstrip("0"))])
            entry.flags.append(_unmatched(submission, list(similar), bool(ids)))
        for other in ids:
            entries[other].flags.append(f"The submission {id_} may be this student's.")
        entries[id_] = entry
    for entry in entries.values():
        if entry.submission and spellings[folded(entry.submission.id)] > 1:
            entry.flags.append("Another submission's id differs from this one only by case.")
    for members in groups.values():
        _check_group(members)
    return [e for _, e in sorted(entries.items()) if e.student.expected or e.hand_ins]


def match_warnings(entries: list[Pairing], roster: Roster | None) -> list[str]:
    """What the staff should know about the roster and the download as a whole."""
    warnings = list(roster.warnings) if roster else []
    listed = {student.id for student in roster.students} if roster else set()
    if not any(entry.submission and entry.student.id in listed for entry in entries):
        submissions = [entry.submission for entry in entries if entry.submission]
        if submissions and all(s.platform == "canvas" and not s.name for s in submissions):
            if not any(canvas.ANONYMOUS in warning for warning in warnings):
                warnings.append(f"This download is anonymous. {canvas.ANONYMOUS}")
        elif roster:
            warnings.append("No submission matches the roster. Is it the right roster?")
    elif _canvas_groups_are_unlisted(entries):
        warnings.append(
            "This looks like Canvas's download of a group assignment, which names one member of "
            "each group. The others get the mark once the roster has a `group` column."
        )
    return warnings


def _canvas_groups_are_unlisted(entries: list[Pairing]) -> bool:
    """Canvas's gradebook has no groups. The sign is that most files bear nobody's name."""
    if any(e.student.group for e in entries) or all(e.submission for e in entries):
        return False
    strange = [
        not any(word in letters(e.submission.name) for word in words(e.student.name))
        for e in entries
        if e.submission and e.submission.platform == "canvas" and e.student.name
    ]
    return sum(strange) * 2 > len(strange)


def _unmatched(submission: Submission, similar: list[str], in_doubt: bool) -> str:
    flag = "Matches nobody on the roster."
    if similar:
        flag += f" Is it {' or '.join(similar)}?"
    elif submission.group:
        flag += f" Put {submission.group} in the `group` column for each of its members."
    if in_doubt or submission.platform == "brightspace":
        flag += f" Put {submission.id} in the column `alias` of the right student."
    return flag


def _join_groups(entries: Iterable[Pairing]) -> dict[str, list[Pairing]]:
    groups: dict[str, list[Pairing]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.student.id):
        if entry.student.group:
            entry.members = groups[group_key(entry.student.group)]
            entry.members.append(entry)
    return dict(groups)


def _check_group(members: list[Pairing]) -> None:
    group, hand_ins = members[0].student.group, members[0].hand_ins
    if not hand_ins:  # nothing to share, as among those whom Moodle lists as in no group
        for member in members:
            member.members = [member]
    elif len(members) > MAX_MEMBERS:
        raise UsageError(
            f"the roster's group {group!r} has {len(members)} members, who would all share one "
            f"submission; the most is {MAX_MEMBERS}. If `group` holds tutorials or sections, "
            "rename that column"
        )
    # Older Moodle downloads repeat a group's files for each member, as `<group>-<member>`.
    copies = [
        member
        for member in hand_ins
        if member.submission
        and member.submission.platform == "moodle"
        and letters(member.submission.name) == letters(group + member.student.name)
    ]
    for member in copies[1:]:
        member.submission = None
