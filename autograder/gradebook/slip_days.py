"""The term's balance of slip days, from the results of earlier homeworks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from autograder.course.settings import Course
from autograder.gradebook.match import folded, words
from autograder.gradebook.roster import Roster, Student
from autograder.model.errors import UsageError
from autograder.model.flags import flag
from autograder.model.results import Results, StudentResult


def deduct_spent(
    roster: Roster | None, earlier: Sequence[tuple[Path, Results]], course: Course
) -> None:
    """Take the slip days that `earlier` results spent off each student's allowance for the term.

    Where the balance is not certain, the student gets a doubt, which `settle` raises if needed.
    """
    _check(earlier, course)
    students = roster.students if roster else []
    with_allowance = [student for student in students if student.slip_days_are_for_term]
    for folder, results in earlier:
        found = _find_again(students, results)
        spent = sum(student.slip_days_used for student in results.students)
        all_accounted_for = spent == sum(student.slip_days_used for student in found.values())
        for student in with_allowance:
            if student.id in found:
                student.slip_days = max(0, student.slip_days - found[student.id].slip_days_used)
            elif not all_accounted_for:
                column = f"slip_days {course.homework}" if course.homework else "slip_days"
                doubt = flag("slip-days-unmatched", results=folder.name, column=column)
                student.slip_days_doubt = doubt

    given = {results.homework for _, results in earlier}
    lacking = [
        homework.name for homework in course.released_homeworks[:-1] if homework.name not in given
    ]
    if lacking:
        for student in with_allowance:
            student.slip_days_doubt = flag("slip-days-unchecked", homeworks=", ".join(lacking))


def _check(earlier: Sequence[tuple[Path, Results]], course: Course) -> None:
    """Refuse results whose slip days would be counted twice, too soon or in part."""
    later = {homework.name for homework in course.homeworks[len(course.released_homeworks) :]}
    # With no homework tables, a homework is known by its questions.
    this = course.homework or tuple(question.id for question in course.questions)
    seen: dict[object, Path] = {}
    for folder, results in earlier:
        homework = results.homework or tuple(id_ for p in results.parts for id_ in p.questions)
        if results.shard:
            raise UsageError(f"--after: {folder} is one shard of a run. Merge the shards first")
        if homework == this or homework in later:
            raise UsageError(f"--after: {folder} is not for an earlier homework than this one")
        if homework in seen:
            raise UsageError(f"--after: {seen[homework]} and {folder} are for the same homework")
        if results.exit_status:
            raise UsageError(f"--after: the grader failed for someone in {folder}. Grade it again")
        seen[homework] = folder


def _find_again(students: list[Student], results: Results) -> dict[str, StudentResult]:
    """Return each student's earlier result: by their id, a login, or a name that is theirs alone.

    Names are needed because a platform may number its students afresh for each assignment.
    """
    left = {folded(result.id): result for result in results.students if not result.stray}
    found = {}
    for student in students:
        if folded(student.id) in left:
            found[student.id] = left.pop(folded(student.id))
    for student in students:
        logins = [login for login in map(folded, student.logins) if login in left]
        if logins and student.id not in found:
            found[student.id] = left.pop(logins[0])

    by_name = defaultdict(list)
    for result in left.values():
        by_name[words(result.name)].append(result)
    names = {student.id: words(student.name) for student in students if student.id not in found}
    namesakes = Counter(names.values())
    for id_, name in names.items():
        if name and namesakes[name] == len(by_name[name]) == 1:
            found[id_] = by_name[name][0]
    return found
