"""What a page may show when all the members of a group read it."""

from msgspec.structs import replace

from autograder.model.results import StudentResult

NOTE = (
    "Your group's members have different final scores or comments. This page shows only what "
    "you share, without any one member's hand marks. Your own score is in the gradebook."
)


def in_common(members: list[StudentResult]) -> StudentResult:
    """Without what is one member's alone: a score, lateness, a comment or a hand mark."""
    first = members[0]
    questions = dict(first.questions)
    for id_, each in first.questions.items():
        others = (member.questions.get(id_, each) for member in members)
        if any((other.score, other.comment) != (each.score, each.comment) for other in others):
            unmarked = replace(each, raw_score=None, marked_as="", comment="")
            questions[id_] = replace(unmarked, score=each.graders_mark)
    return StudentResult(
        first.group,
        first.status,
        reason=first.reason,
        notes=[NOTE, *first.notes],
        questions=questions,
        commit=first.commit,
    )
