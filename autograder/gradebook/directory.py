"""Finds the roster's students and groups by whatever a download calls them."""

import re
from collections import defaultdict
from unicodedata import normalize

from autograder.formats.table import key
from autograder.gradebook.columns import Roster
from autograder.model.submission import Submission


class Directory:
    def __init__(self, roster: Roster | None) -> None:
        self.platform = roster.upload.platform if roster and roster.upload else ""
        self.students = {student.id: student for student in (roster.students if roster else [])}
        self.aliases: dict[str, list[str]] = defaultdict(list)
        self.logins: dict[str, list[str]] = defaultdict(list)
        self.names: dict[frozenset[str], list[str]] = defaultdict(list)
        self.groups: dict[str, set[str]] = defaultdict(set)
        for id_, student in self.students.items():
            self.aliases[folded(student.alias)].append(id_)
            logins = {folded(login) for login in [id_, *student.logins] if login}
            for login in logins:
                self.logins[login].append(id_)
            # Some Brightspace sites put a login before the name.
            if student.name and not student.alias:
                for name in {words(f"{login} {student.name}") for login in ["", *logins]}:
                    self.names[name].append(id_)
            if student.group:
                self.groups[letters(student.group)].add(key(student.group))

    def owners(self, submission: Submission) -> list[str]:
        """The students whose submission this could be."""
        if chosen := self.aliases.get(folded(submission.id)):
            return chosen
        if submission.platform == "brightspace":
            named = self.names.get(words(submission.name), [])
            if submission.id in named:
                return [submission.id]
            # Its number is in no column of Brightspace's gradebook, so a match would be chance.
            by_chance = self.platform == "brightspace" and submission.id.isdecimal()
            return named if by_chance else self._by_id(submission) or named
        return self._by_id(submission)

    def _by_id(self, submission: Submission) -> list[str]:
        if submission.id in self.students:
            return [] if self._is_someone_else(submission) else [submission.id]
        if self.platform == submission.platform == "moodle":  # perhaps a group's number
            return []
        return self.logins.get(folded(submission.id), [])

    def group(self, submission: Submission) -> str:
        """The key of the group that the submission is named for, if any."""
        name = submission.group or submission.name or submission.id
        alike = self.groups.get(letters(name), set())  # a download drops some punctuation
        if key(name) in alike:
            return key(name)
        return next(iter(alike)) if len(alike) == 1 else ""

    def _is_someone_else(self, submission: Submission) -> bool:
        """Moodle numbers groups apart from participants, so a group may have a student's number."""
        if self.platform != "moodle":
            return False
        student = self.students[submission.id]
        in_download, on_roster = words(submission.name), words(student.name)
        # An anonymous download has "Participant", in the site's language, in place of a name.
        participant = words(student.upload_row[0].rstrip("0123456789")) | {"participant"}
        if in_download == on_roster or in_download - {student.id} <= participant:
            return False
        return bool(on_roster and in_download.isdisjoint(on_roster)) or bool(self.group(submission))


def letters(name: str) -> str:
    """The name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", folded(name))


def words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", re.sub("['’]", "", folded(name))))


def folded(name: str) -> str:
    return normalize("NFC", name).casefold()
