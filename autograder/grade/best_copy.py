"""Grades each copy of a part that a student handed in, and keeps the one that scores most."""

from collections.abc import Callable

from msgspec.structs import replace

from autograder.records.results import StudentResult
from autograder.records.settings import Course
from autograder.records.submission import Copy, Files, Graded, Work, answer_path

Mark = Callable[[Files, list[str]], StudentResult]


def grade_best_copy(work: Work, course: Course, mark: Mark) -> Graded:
    """`mark` grades those parts of one set of files, in which a part may have no file.

    With one copy of each part it is called once. The result has the reader's notes and flags.
    """
    chosen, result = _start(work, course, mark)
    needs = {name: course.assignment.parts[name].needs for name in course.parts}
    for part, copies in work.copies.items():
        affected = [name for name in course.parts if part == name or part in needs[name]]
        for copy in [each for each in copies if each is not chosen[part]]:
            if result.status != "graded" or not _lost(result, course, affected):
                break
            trial = chosen | {part: copy}
            tried = _mark(work, trial, affected, mark)
            if tried.status != "graded":  # the grader's failure must not decide the mark
                return Graded(tried, work.files)
            if _lost(tried, course, affected) < _lost(result, course, affected):
                # Marked again as a whole, since one cause is charged once across the parts.
                whole = (
                    tried if affected == course.parts else _mark(work, trial, course.parts, mark)
                )
                if _lost(whole, course, course.parts) < _lost(result, course, course.parts):
                    chosen, result = trial, whole

    files = _files(work, chosen)
    unanswered = any(q.manual and answer_path(q.id) not in files for q in course.questions)
    doubts = work.doubts if unanswered or _lost(result, course, course.parts) else []
    notes = [*work.notes, *_choices(work, chosen), *work.doubts, *result.notes]
    flags = [*work.flags, *doubts, *result.flags]
    return Graded(replace(result, notes=list(dict.fromkeys(notes)), flags=flags), files)


def _start(work: Work, course: Course, mark: Mark) -> tuple[dict[str, Copy], StudentResult]:
    """The first copies, or the second ones where all of those do better.

    A draft often lies beside a whole later version, and leaving it part by part is slow.
    """
    firsts = {part: copies[0] for part, copies in work.copies.items()}
    result = _mark(work, firsts, course.parts, mark)
    seconds = {
        part: copies[1]
        for part, copies in work.copies.items()
        if len(copies) > 1 and _lost(result, course, [part])
    }
    if len(seconds) > 1:
        tried = _mark(work, firsts | seconds, course.parts, mark)
        if tried.status == "graded" and all(
            _lost(tried, course, parts) < _lost(result, course, parts)
            for parts in (course.parts, *([part] for part in seconds))
        ):
            return firsts | seconds, tried
    return firsts, result


def _lost(result: StudentResult, course: Course, parts: list[str]) -> float:
    marks = (result.questions.get(q.id) for q in course.questions if q.part in parts)
    return round(sum(each.max_score - each.score for each in marks if each), 6)


def _files(work: Work, chosen: dict[str, Copy]) -> Files:
    first = {path for copies in work.copies.values() for path in copies[0].files}
    files = {path: data for path, data in work.files.items() if path not in first}
    for copy in chosen.values():
        files |= copy.files
    return files


def _mark(work: Work, chosen: dict[str, Copy], parts: list[str], mark: Mark) -> StudentResult:
    """Parts from two folders may each have their own helpers.py. Those are marked apart."""
    shared = _files(work, chosen)
    apart = [p for p in parts if p in chosen and shared | chosen[p].files != shared]
    result = mark(shared, parts)
    for part in apart:
        own = mark(shared | chosen[part].files, [part])
        if result.status != "graded" or own.status != "graded":
            return own if result.status == "graded" else result
        result.questions |= own.questions
        result.notes, result.flags = result.notes + own.notes, result.flags + own.flags
        result.raw_score = result.score = round(sum(q.score for q in result.questions.values()), 2)
    return result


def _choices(work: Work, chosen: dict[str, Copy]) -> list[str]:
    notes = []
    for part, best in chosen.items():
        notes += best.notes
        if others := [copy.source for copy in work.copies[part] if copy is not best]:
            notes.append(
                f"For {part}, {best.source} was graded and not {' or '.join(others)}, "
                "which scored no more."
            )
    return notes
