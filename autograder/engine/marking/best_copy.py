"""Grades each copy of a part that a student handed in, and keeps the one that scores most."""

import math
from collections.abc import Callable
from itertools import count

from msgspec.structs import replace

from autograder.course.settings import Course
from autograder.model.results import StudentResult
from autograder.model.submission import Copy, Files, Graded, Work, answer_path

# Marks those parts of one set of files, in which a part may have no file. Once the given number of
# points is lost, it scores the rest as written, which is far quicker and may be too low.
Mark = Callable[[Files, list[str], float], StudentResult]
Chosen = dict[str, Copy]  # by part


def grade_best_copy(work: Work, course: Course, mark: Mark) -> Graded:
    """Return the best result, with the reader's notes. With one copy of each part, mark once."""
    firsts = {part: copies[0] for part, copies in work.copies.items()}
    chosen, result = _best_as_written(work, course, mark, firsts)
    changes = [{part: copy} for part, copies in work.copies.items() for copy in copies]
    start = chosen
    read_by = {name: {name, *course.assignment.parts[name].needs} for name in course.parts}
    for change in [firsts, *changes]:
        if result.status != "graded":
            break
        trial = chosen | change
        affected = [name for name in course.parts if change.keys() & read_by[name]]
        to_beat = _lost(result, course, affected)
        if trial in (chosen, start) or not to_beat:
            continue
        tried = _mark(work, trial, affected, mark, to_beat)
        if tried.status != "graded":  # the grader's failure must not decide the mark
            return Graded(tried, work.files)
        if _lost(tried, course, affected) < to_beat:
            # Marked again as a whole, since one cause is charged once across the parts.
            whole = tried if affected == course.parts else _mark(work, trial, course.parts, mark)
            if _lost(whole, course, course.parts) < _lost(result, course, course.parts):
                chosen, result = trial, whole

    files = _files(work, chosen)
    unanswered = any(q.manual and answer_path(q.id) not in files for q in course.questions)
    doubts = work.doubts if unanswered or _lost(result, course, course.parts) else []
    notes = [*work.notes, *_choices(work, chosen), *(doubt.text for doubt in work.doubts)]
    result = replace(result, notes=list(dict.fromkeys([*notes, *result.notes])))
    result.set_flags([*work.flags, *doubts, *result.flag_details])
    return Graded(result, files)


def _best_as_written(
    work: Work, course: Course, mark: Mark, firsts: Chosen
) -> tuple[Chosen, StudentResult]:
    """Start from the likely winner, so that a draft is given up after its first few mistakes."""
    if all(len(copies) == 1 for copies in work.copies.values()):
        return firsts, _mark(work, firsts, course.parts, mark)
    chosen, least = dict(firsts), dict.fromkeys(firsts, math.inf)
    for rank in count():
        rivals = {p: each[rank] for p, each in work.copies.items() if each[rank:] and least[p]}
        if not rivals:
            break
        tried = _mark(work, trial := chosen | rivals, course.parts, mark, give_up_at=0)
        if tried.status != "graded":  # it is tried again later, if there are marks left to gain
            break
        if not _lost(tried, course, course.parts):
            return trial, tried
        for part, copy in rivals.items():
            if (lost := _lost(tried, course, [part])) < least[part]:
                chosen[part], least[part] = copy, lost
    return chosen, _mark(work, chosen, course.parts, mark)


def _lost(result: StudentResult, course: Course, parts: list[str]) -> float:
    marks = (result.questions.get(q.id) for q in course.questions if q.part in parts)
    return round(sum(each.max_score - each.score for each in marks if each), 6)


def _files(work: Work, chosen: Chosen) -> Files:
    first = {path for copies in work.copies.values() for path in copies[0].files}
    files = {path: data for path, data in work.files.items() if path not in first}
    for copy in chosen.values():
        files |= copy.files
    return files


def _mark(
    work: Work, chosen: Chosen, parts: list[str], mark: Mark, give_up_at: float = math.inf
) -> StudentResult:
    """Mark these copies. Parts from two folders that each have a helpers.py are marked apart."""
    shared = _files(work, chosen)
    apart = [p for p in parts if p in chosen and shared | chosen[p].files != shared]
    if apart and give_up_at:  # what they lose with another part's helpers must not count
        give_up_at = math.inf
    result = mark(shared, parts, give_up_at)
    for part in apart:
        own = mark(shared | chosen[part].files, [part], give_up_at)
        if result.status != "graded" or own.status != "graded":
            return own if result.status == "graded" else result
        result.questions |= own.questions
        result.notes += own.notes
        result.add_flags(*own.flag_details)
        result.raw_score = result.score = round(sum(q.score for q in result.questions.values()), 2)
    return result


def _choices(work: Work, chosen: Chosen) -> list[str]:
    notes = []
    for part, best in chosen.items():
        notes += best.notes
        if others := [copy.source for copy in work.copies[part] if copy is not best]:
            notes.append(
                f"For {part}, {best.source} was graded and not {' or '.join(others)}, "
                "which scored no more."
            )
    return notes
