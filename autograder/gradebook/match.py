"""Pairs each submission with its student, so that everyone appears exactly once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from autograder.formats.table import key
from autograder.gradebook.columns import Roster, Student
from autograder.gradebook.directory import Directory, folded, letters, words
from autograder.model.errors import UsageError
from autograder.model.results import team_of
from autograder.model.submission import Submission
from autograder.platforms.canvas import gradebook as canvas

MAX_MEMBERS = 12


@dataclass(eq=False)
class Pairing:
    """One student of the class, with their submission and their group."""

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
    pairings = {student.id: Pairing(student) for student in (roster.students if roster else [])}
    groups = _join_groups(pairings.values())
    directory = Directory(roster)
    without_zeros = {id_.lstrip("0"): id_ for id_ in pairings}
    for submission, owners in _pair_the_certain(submissions, pairings, directory):
        members = [] if owners else groups.get(directory.group(submission), [])
        if free := next((member for member in members if not member.submission), None):
            free.submission, free.by_group = submission, True
            continue
        id_ = submission.id
        while id_ in pairings:
            id_ = f"{submission.name}_{id_}"
        pairings[id_] = Pairing(Student(id_), submission)
        if roster:
            lookalike = without_zeros.get(id_.lstrip("0"), "")
            pairings[id_].flags.append(_unmatched(submission, owners, lookalike))
        for owner in owners:
            pairings[owner].flags.append(f"The submission {id_} may be this student's.")

    spellings = Counter(folded(submission.id) for submission in submissions)
    for pairing in pairings.values():
        if pairing.submission and spellings[folded(pairing.submission.id)] > 1:
            pairing.flags.append("Another submission's id differs from this one only by case.")
    for members in groups.values():
        _check_group(members)
    return [e for _, e in sorted(pairings.items()) if e.student.expected or e.hand_ins]


def _pair_the_certain(
    submissions: Sequence[Submission], pairings: dict[str, Pairing], directory: Directory
) -> list[tuple[Submission, list[str]]]:
    """Returns the other submissions, each with the students whose it could be."""
    claims = [(submission, directory.owners(submission)) for submission in submissions]
    claimed = Counter(owners[0] for _, owners in claims if len(owners) == 1)
    left = []
    for submission, owners in claims:
        if len(owners) == 1 and (claimed[id_ := owners[0]] == 1 or id_ == submission.id):
            pairings[id_].submission = submission
            if id_ != submission.id and folded(id_) == folded(submission.id):
                flag = f"Handed in as {submission.id}, which differs only by case."
                pairings[id_].flags.append(flag)
        else:
            left.append((submission, owners))
    return left


def match_warnings(pairings: list[Pairing], roster: Roster | None) -> list[str]:
    """What the staff should know about the roster and the download as a whole."""
    warnings = list(roster.warnings) if roster else []
    listed = {student.id for student in roster.students} if roster else set()
    if not any(pairing.submission and pairing.student.id in listed for pairing in pairings):
        submissions = [pairing.submission for pairing in pairings if pairing.submission]
        if submissions and all(s.platform == "canvas" and not s.name for s in submissions):
            if not any(canvas.ANONYMOUS in warning for warning in warnings):
                warnings.append(f"This download is anonymous. {canvas.ANONYMOUS}")
        elif roster:
            warnings.append("No submission matches the roster. Is it the right roster?")
    elif _canvas_groups_are_unlisted(pairings):
        warnings.append(
            "This looks like Canvas's download of a group assignment, which names one member of "
            "each group. The others get the mark once the roster has a `group` column."
        )
    return warnings


def _canvas_groups_are_unlisted(pairings: list[Pairing]) -> bool:
    """Canvas's gradebook has no groups. The sign is that most files bear nobody's name."""
    if any(e.student.group for e in pairings) or all(e.submission for e in pairings):
        return False
    strange = [
        not any(word in letters(e.submission.name) for word in words(e.student.name))
        for e in pairings
        if e.submission and e.submission.platform == "canvas" and e.student.name
    ]
    return sum(strange) * 2 > len(strange)


def _unmatched(submission: Submission, owners: list[str], lookalike: str) -> str:
    flag = "Matches nobody on the roster."
    if owners or lookalike:
        flag += f" Is it {' or '.join(owners) or lookalike}?"
    elif submission.group:
        flag += f" Put {submission.group} in the `group` column for each of its members."
    if owners or submission.platform == "brightspace":
        flag += f" Put {submission.id} in the column `alias` of the right student."
    return flag


def _join_groups(pairings: Iterable[Pairing]) -> dict[str, list[Pairing]]:
    groups: dict[str, list[Pairing]] = defaultdict(list)
    for pairing in sorted(pairings, key=lambda pairing: pairing.student.id):
        if pairing.student.group:
            pairing.members = groups[key(pairing.student.group)]
            pairing.members.append(pairing)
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
