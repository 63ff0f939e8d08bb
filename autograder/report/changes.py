"""What a rerun changed: for whom, on which question, and by how much."""

from typing import NamedTuple

from autograder.formats.spreadsheet import as_csv
from autograder.model.results import Results, StudentResult
from autograder.model.wording import points

TOTAL = "(total)"


class Change(NamedTuple):
    student: StudentResult
    question: str  # or TOTAL, for the final score
    before: float | None
    after: float | None
    why: str

    @property
    def by(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before


def changes(earlier: Results, results: Results) -> list[Change]:
    """Each changed student's questions, and then their total."""
    before, after = ({s.id: s for s in each.students} for each in (earlier, results))
    found = []
    for id_ in sorted(before | after):
        old, new = before.get(id_), after.get(id_)
        if old and new:
            found += _of_student(old, new)
        elif new:
            found.append(Change(new, TOTAL, None, new.score, "new in the results"))
        elif old:
            found.append(Change(old, TOTAL, old.score, None, "no longer in the results"))
    return found


def _of_student(old: StudentResult, new: StudentResult) -> list[Change]:
    found = []
    questions = new.questions | old.questions if old.status == new.status else {}
    for id_ in questions:
        was, now = old.questions.get(id_), new.questions.get(id_)
        before, after = (q.score if q and q.state != "unmarked" else None for q in (was, now))
        if before != after:
            by_hand = was and now and was.graders_mark == now.graders_mark
            found.append(Change(new, id_, before, after, "hand mark" if by_hand else "the checks"))
    if not found and (old.score, old.status) == (new.score, new.status):
        return []
    # A penalty is 0 where there is no score or an override, so it says nothing of lateness there.
    comparable = old.override == new.override and None not in (old.score, new.score)
    causes = {
        f"was {old.status}, now {new.status}": old.status != new.status,
        "other files": bool(old.files and new.files) and old.files != new.files,
        "lateness": old.late_penalty != new.late_penalty and comparable,
        "override": old.override != new.override,
    }
    why = [change.why for change in found] + [cause for cause in causes if causes[cause]]
    return [*found, Change(new, TOTAL, old.score, new.score, "; ".join(dict.fromkeys(why)))]


def changes_csv(found: list[Change]) -> bytes:
    head = ["id", "name", "question", "before", "after", "change", "why"]
    rows = [
        [c.student.id, c.student.name, c.question, c.before, c.after, c.by, c.why] for c in found
    ]
    return as_csv([head, *rows])


def describe(change: Change) -> str:
    before, after = (points(value) or "no mark" for value in (change.before, change.after))
    by = f" ({'+' if change.by > 0 else ''}{points(change.by)})" if change.by else ""
    return f"{before} -> {after}{by}"
