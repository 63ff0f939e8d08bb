"""Gives each student their mark in Canvas, with their feedback page as a comment.

The comment ends in the homework and a digest of the page and the mark, so Canvas itself says what
was sent.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from autograder.model.errors import UsageError
from autograder.model.results import Results, StudentResult, is_same_mark
from autograder.model.submission import canvas_assignment_of
from autograder.model.wording import points
from autograder.platforms.canvas.api import CanvasAssignment, CanvasFailed, CanvasStudent
from autograder.platforms.outcome import Outcome, not_ready

VERSION = re.compile(r"\(autograder version (?:([\w-]+)/)?(\w+)\)$")


class Version(NamedTuple):
    homework: str
    digest: str


def publish(results: Results, pages: dict[str, bytes], url: str, send: bool) -> Iterator[Outcome]:
    canvas = CanvasAssignment(url, results.canvas_assignment)
    listed = canvas.students("submission_comments")
    classmates = {each.user_id for each in listed}
    sent = {each.user_id: _last_sent(each, classmates) for each in listed}
    _refuse_another_assignment(results, canvas, {each.homework for each in sent.values()})
    matched = _match(results, listed, canvas)
    students = {matched[s.id].user_id: s for s in results.students if s.id in matched}
    marks = {user: _mark(student, results, canvas) for user, student in students.items()}
    excused = {each.user_id for each in listed if each.excused}
    divided = set()  # those whose marks differ within a group that Canvas marks as one
    for group in canvas.groups_marked_together():
        if len({marks.get(user) for user in group if user not in excused}) > 1:
            divided.update(group)

    for student in results.students:
        if not (in_canvas := matched.get(student.id)):
            why = "Canvas has no student with this id and name for the assignment."
            yield Outcome(student.id, "held back" if student.status == "missing" else "failed", why)
        elif why := ("Excused in Canvas." if in_canvas.excused else not_ready(student)):
            yield Outcome(student.id, "held back", why)
        elif in_canvas.user_id in divided:
            why = "The group's marks differ, and Canvas would give one to all. In its settings, "
            yield Outcome(student.id, "failed", f"{why}assign grades to each student individually.")
        else:
            mark, page = marks[in_canvas.user_id], pages[student.id]
            digest = sha256(page + points(mark).encode()).hexdigest()
            version = Version(results.homework, digest[:12])
            new_page = None if version == sent[in_canvas.user_id] else (version, page)
            try:
                yield _deliver(canvas, student, in_canvas, mark, new_page, send)
            except CanvasFailed as error:
                yield Outcome(student.id, "failed", str(error))


def _deliver(
    canvas: CanvasAssignment,
    student: StudentResult,
    in_canvas: CanvasStudent,
    mark: float | None,
    new_page: tuple[Version, bytes] | None,
    send: bool,
) -> Outcome:
    """`new_page` is the page, unless Canvas has it already."""
    earlier = in_canvas.entered_score
    differs = mark is not None and not is_same_mark(earlier, mark)
    changes, said = {}, ["the feedback"] if new_page else []
    if mark is not None and (new_page or earlier is None):
        changes["posted_grade"] = points(mark)
        replaced = f" in place of {points(earlier)}" if differs and earlier is not None else ""
        said.append(f"the mark {points(mark)}{replaced}")
    elif differs:
        why = f"The mark was changed to {points(earlier)} in Canvas, and is left as it is."
        return Outcome(student.id, "held back", why)
    if mark is not None and in_canvas.late and _lateness_is_settled(student):
        changes["late_policy_status"] = "none"
        said.append("no further late penalty from Canvas")
    if not said:
        return Outcome(student.id, "unchanged")
    if send:
        comment = {}
        if new_page:
            version, page = new_page
            label = "/".join(filter(None, version))
            file = canvas.upload_for_comment(in_canvas.user_id, "feedback.html", page)
            text = f"Open the attached feedback in a browser. (autograder version {label})"
            comment = {"text_comment": text, "file_ids": [file]}
        canvas.update(
            in_canvas.user_id, submission=changes, comment=comment, prefer_points_over_scheme=True
        )
    return Outcome(student.id, "sent", ", ".join(said))


def _last_sent(in_canvas: CanvasStudent, classmates: set[int]) -> Version:
    """From the staff's comments alone: a student may quote one."""
    comments = sorted(in_canvas.submission_comments, key=lambda each: each.id, reverse=True)
    found = (VERSION.search(c.comment or "") for c in comments if c.author_id not in classmates)
    return next((Version(*each.groups("")) for each in found if each), Version("", ""))


def _lateness_is_settled(student: StudentResult) -> bool:
    """Whether the score already charges or forgives lateness. If not, Canvas's policy applies."""
    if not (student.due and student.submitted):
        return False
    forgiven = not student.days_late or student.slip_days_used or student.override is not None
    return bool(student.late_penalty or forgiven)


def _mark(student: StudentResult, results: Results, canvas: CanvasAssignment) -> float | None:
    if student.score is None:
        return None
    return results.out_of(canvas.details.points_possible or results.max_score, student.score)


def _refuse_another_assignment(results: Results, canvas: CanvasAssignment, sent: set[str]) -> None:
    """By the homeworks published there, the place of collection, or the gradebook's column."""
    others = sent - {"", results.homework}
    if others and results.homework and not results.canvas_assignment:
        raise UsageError(
            f"{canvas.url} has the feedback for {min(others)}. If it is the place for "
            f"{results.homework}, say so with `canvas_assignment`, and grade again"
        )
    elsewhere = {canvas_assignment_of(s.origin) for s in results.students} - {"", canvas.url}
    if results.upload and results.upload.platform == "canvas":
        column = results.upload.head[0][results.upload.mark_column]
        if (id_ := re.search(r"\((\d+)\)$", column)) and int(id_[1]) != canvas.details.id:
            elsewhere.add(column)
    if elsewhere:
        raise UsageError(f"these results are for {min(elsewhere)}, not {canvas.url}")


def _match(
    results: Results, listed: list[CanvasStudent], canvas: CanvasAssignment
) -> dict[str, CanvasStudent]:
    """Each student's place in Canvas: where their work came from, or else by their id."""
    by_page = {canvas.page_of(each): each for each in listed}
    known = {s.id: by_page[s.origin] for s in results.students if s.origin in by_page}
    taken = {each.user_id for each in known.values()}
    by_id = {
        i: each for i, each in _match_ids(results, listed).items() if each.user_id not in taken
    }
    if not (known or by_id):
        raise UsageError(
            "the results' ids are not clearly this course's Canvas ids, SIS ids or logins. "
            "Grade with the Canvas gradebook as the roster"
        )
    return by_id | known


def _match_ids(results: Results, listed: list[CanvasStudent]) -> dict[str, CanvasStudent]:
    """The kind of id is settled once, for the whole class. If two kinds fit, nobody matches."""
    by_user_id = {str(each.user_id): each for each in listed}
    if results.upload and results.upload.platform == "canvas":
        return {s.id: by_user_id[s.id] for s in results.students if s.id in by_user_id}
    by_sis_id = {each.user.sis_user_id or "": each for each in listed}
    by_login = {each.user.login_id or "": each for each in listed}
    matches = [
        {s.id: kind[s.id] for s in results.students if s.id in kind and _names_agree(s, kind[s.id])}
        for kind in (by_user_id, by_sis_id, by_login)
    ]
    best = max(matches, key=len)
    return {} if any(len(other) == len(best) and other != best for other in matches) else best


def _names_agree(student: StudentResult, in_canvas: CanvasStudent) -> bool:
    """Another system's number can equal a Canvas id by chance, so a name must agree too."""
    words = re.findall(r"\w\w+", in_canvas.user.name.casefold())
    return not (words and student.name) or any(word in student.name.casefold() for word in words)
