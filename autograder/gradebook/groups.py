"""A group has one submission, which is graded once and counts for each member."""

from collections.abc import Mapping

from autograder.course.settings import Course
from autograder.gradebook.lateness import deadline, lateness, submitted
from autograder.gradebook.match import Pairing
from autograder.model.submission import Graded, Submission


def team_of_student(pairings: list[Pairing], id_: str) -> list[Pairing]:
    """The student and their group, who share hand marks. Empty if nobody has that id."""
    teams = {pairing.team for pairing in pairings if pairing.student.id == id_}
    return [pairing for pairing in pairings if pairing.team in teams]


def shard_of(pairings: list[Pairing], index: int, count: int) -> list[Pairing]:
    """The students of one shard, numbered from 1. A group stays together."""
    teams = list(dict.fromkeys(pairing.team for pairing in pairings))
    chosen = set(teams[index - 1 :: count])
    return [pairing for pairing in pairings if pairing.team in chosen]


def hand_ins(pairings: list[Pairing]) -> dict[Pairing, Submission]:
    """Each submission that counts for any of these students, once, by who handed it in."""
    return {m: m.submission for pairing in pairings for m in pairing.members if m.submission}


def best_hand_in(
    pairing: Pairing, graded: Mapping[Pairing, Graded], course: Course
) -> tuple[Pairing, list[str]]:
    """Whose submission counts for the group, and flags about that choice.

    The best counts, not the latest: a partner's untouched copy may well be the later one.
    """
    candidates, due = pairing.hand_ins, deadline(pairing, course)
    slip_days = min(member.student.slip_days for member in pairing.members)

    def merit(member: Pairing) -> tuple[bool, float, float]:
        result = graded[member].result
        if result.raw_score is None:  # what the grader failed on could be the best
            return result.status == "error", -1, -1
        late = lateness(submitted(member), due, slip_days, course)
        return False, result.raw_score - late.penalty(result.raw_score, course), result.raw_score

    best = max(candidates, key=merit)
    if all(graded[member].files == graded[best].files for member in candidates):
        return best, []
    marks = ", ".join(f"{m.student.id} ({_mark(graded[m])})" for m in candidates)
    return best, [
        f"Members of the group handed in different work: {marks}. "
        f"That of {best.student.id} counts for them all."
    ]


def _mark(graded: Graded) -> str:
    score = graded.result.raw_score
    return graded.result.status if score is None else f"{score:g}"
