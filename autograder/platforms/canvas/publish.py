"""Gives each student their mark in Canvas, with their feedback page as a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from autograder.formats.times import minutes_after
from autograder.model.errors import UsageError
from autograder.model.results import Results, StudentResult, is_same_mark
from autograder.model.wording import points
from autograder.platforms.canvas.api import (
    Attempt,
    CanvasAssignment,
    CanvasFailed,
    CanvasStudent,
    Details,
    Ruling,
    Stamp,
    last_stamp,
    ruling_on,
)
from autograder.platforms.collection import assignment_of
from autograder.platforms.outcome import Outcome, not_ready

MARK, STATUS = "submission[posted_grade]", "submission[late_policy_status]"
TEXT = "comment[text_comment]"
NEW_ATTEMPT = "Canvas has an attempt that is later than the one collected. Collect and grade again."


@dataclass
class Delivery:
    """One student's result, beside what Canvas holds for them."""

    student: StudentResult
    in_canvas: CanvasStudent
    sent: Stamp  # of the feedback that is there
    mark: float | None  # on Canvas's scale
    mark_before_lateness: float | None
    missed_earlier_deadline: bool = False  # one that Canvas has for them, such as a section's
    stopped: Outcome | None = None  # why nothing may be sent
    partners: list["Delivery"] = field(default_factory=list)  # who get whatever is sent for this

    @property
    def ruling(self) -> Ruling:
        return ruling_on(self.in_canvas, self.sent)


def publish(
    results: Results, pages: dict[str, bytes], url: str, *, send: bool
) -> Iterator[Outcome]:
    """Yield what happens to each student, or would happen. `pages` is by student."""
    canvas = CanvasAssignment(url, results.canvas_assignment)
    _refuse_if_no_marks_are_stored(canvas.details)
    listed = canvas.students()
    classmates = {in_canvas.user_id for in_canvas in listed}
    stamps = {in_canvas.user_id: last_stamp(in_canvas, classmates) for in_canvas in listed}
    _refuse_another_assignment(results, canvas, {stamp.homework for stamp in stamps.values()})
    matched = _match(results, listed, canvas)
    was_collected = any(assignment_of(student.origin) for student in results.students)
    dates = {canvas.details.due_at, *(in_canvas.cached_due_date for in_canvas in listed)}

    deliveries = {}
    for student in results.students:
        if in_canvas := matched.get(student.id):
            marks = _marks(student, results, canvas.details)
            delivery = Delivery(student, in_canvas, stamps[in_canvas.user_id], *marks)
            delivery.missed_earlier_deadline = _missed_earlier_deadline(student, in_canvas, dates)
            if why := _why_held_back(delivery, was_collected=was_collected):
                delivery.stopped = Outcome(student.id, "held back", why)
            deliveries[in_canvas.user_id] = delivery
    excused = {in_canvas.user_id for in_canvas in listed if in_canvas.excused}
    for group in canvas.groups_marked_together():
        _join_group([deliveries.get(user) for user in group if user not in excused])

    for student in results.students:
        if student.id not in matched:
            why = "Canvas has no student with this id and name for the assignment."
            yield Outcome(student.id, "held back" if student.status == "missing" else "failed", why)
            continue
        delivery = deliveries[matched[student.id].user_id]
        try:
            page = pages[student.id]
            yield delivery.stopped or _deliver(canvas, delivery, results.homework, page, send=send)
        except CanvasFailed as error:
            yield Outcome(student.id, "failed", str(error))
    for in_canvas in listed:
        if was_collected and in_canvas.submitted_at and in_canvas.user_id not in deliveries:
            yield Outcome(str(in_canvas.user_id), "held back", NEW_ATTEMPT)


def _marks(
    student: StudentResult, results: Results, details: Details
) -> tuple[float, float] | tuple[None, None]:
    """Return the score on Canvas's scale, with its late penalty and without."""
    if student.score is None:
        return None, None
    maximum = details.points_possible or results.max_score
    before_lateness = student.score + student.late_penalty
    return results.out_of(maximum, student.score), results.out_of(maximum, before_lateness)


def _missed_earlier_deadline(
    student: StudentResult, in_canvas: CanvasStudent, dates: set[datetime | None]
) -> bool:
    """Say whether the work is late by a deadline that Canvas gives this student and not others.

    If none of Canvas's `dates` is the course's, then the course has moved it for everyone.
    """
    due, own_due, time = student.due, in_canvas.cached_due_date, student.submitted
    if not (due and own_due and time) or student.extension:
        return False
    has_courses_date = any(date and minutes_after(date, due) == 0 for date in dates)
    return has_courses_date and minutes_after(due, own_due) > 0 and minutes_after(time, own_due) > 0


def _why_held_back(delivery: Delivery, *, was_collected: bool) -> str:
    student, in_canvas = delivery.student, delivery.in_canvas
    if in_canvas.excused:
        return "Excused in Canvas."
    # A mark goes on the current attempt, whichever one was graded.
    if student.attempt:
        has_new_attempt = (in_canvas.attempt or 0) > student.attempt
    elif student.origin and student.submitted:  # a stored result has only the time
        has_new_attempt = any(time > student.submitted for time in in_canvas.attempts_with_files)
    else:
        has_new_attempt = (
            was_collected and student.status == "missing" and bool(in_canvas.submitted_at)
        )
    if has_new_attempt:
        return NEW_ATTEMPT
    if _misses_a_ruling(delivery, was_collected=was_collected):
        return (
            "A person has changed the late status in Canvas, and the score does not reflect that. "
            "Collect and grade again, or set this student's `override`."
        )
    return not_ready(student)


def _misses_a_ruling(delivery: Delivery, *, was_collected: bool) -> bool:
    """Say whether a person's ruling on lateness, made since the grading, would change the score."""
    student, ruling = delivery.student, delivery.ruling
    if student.score is None or student.override is not None:
        return False
    if ruling == (student.late_status, student.seconds_late):
        return False
    is_newly_late = was_collected and bool(student.due) and ruling.status == "late"
    return is_newly_late or any((student.late_penalty, student.slip_days_used, student.late_status))


def _join_group(members: list[Delivery | None]) -> None:
    """Stop a whole group unless it can have one mark. None is a member who was not graded."""
    graded = [member for member in members if member]
    held = next((member.stopped for member in graded if member.stopped), None)
    marks = {member.mark if member else None for member in members}
    for member in graded:
        member.partners = graded
        if held and not member.stopped:
            why = f"Canvas would give the mark to {held.id} too, who is held back."
            member.stopped = Outcome(member.student.id, "held back", why)
        elif len(marks) > 1 and not member.stopped:
            why = (
                "The group's marks differ, and Canvas would give one to all. In its settings, "
                "assign grades to each student individually."
            )
            member.stopped = Outcome(member.student.id, "failed", why)


def _deliver(
    canvas: CanvasAssignment, delivery: Delivery, homework: str, page: bytes, *, send: bool
) -> Outcome:
    """Send whatever Canvas lacks of the page, the mark and the late status."""
    student, in_canvas, mark = delivery.student, delivery.in_canvas, delivery.mark
    clears = mark is not None and _should_clear_lateness(delivery)
    was_cleared = in_canvas.late_policy_status == "none" and not delivery.ruling.status
    digest = sha256(page + points(mark).encode()).hexdigest()[:12]
    stamp = Stamp(homework, digest, cleared=clears or was_cleared)
    is_new = (stamp.homework, stamp.digest) != (delivery.sent.homework, delivery.sent.digest)

    form, said = {}, ["the feedback"] if is_new or clears else []
    earlier = in_canvas.entered_score
    if mark is not None:
        ours = [mark, delivery.mark_before_lateness] if in_canvas.late else [mark]
        differs = not any(is_same_mark(earlier, own or 0) for own in ours)
        if not is_new and differs and earlier is not None:
            why = f"The mark was changed to {points(earlier)} in Canvas, and is left as it is."
            return Outcome(student.id, "held back", why)
        if is_new or clears or differs or _is_charged_twice(delivery, in_canvas):
            form[MARK] = points(mark)
            replaced = f" in place of {points(earlier)}" if differs and earlier is not None else ""
            said.append(f"the mark {points(mark)}{replaced}")
            if not canvas.details.points_possible:
                said.append("unscaled, since the assignment is worth no points in Canvas")
    if clears:
        form[STATUS] = "none"
        said.append("no further late penalty from Canvas")
    elif form and in_canvas.late:
        said.append("with Canvas's late status left as it is")
    if not said:
        return Outcome(student.id, "unchanged")
    if not send:
        return Outcome(student.id, "sent", ", ".join(said))

    if is_new or clears:
        file_id = canvas.upload_for_comment(in_canvas.user_id, "feedback.html", page)
        form[TEXT] = f"Open the attached feedback in a browser. {stamp}"
        form["comment[file_ids][]"] = str(file_id)
        # Without a number, Canvas shows the comment under the first attempt alone.
        if number := _graded_attempt(delivery).attempt:
            form["comment[attempt]"] = str(number)
    stored = _update(canvas, in_canvas.user_id, form)
    if _is_charged_twice(delivery, stored):
        plain = points(delivery.mark_before_lateness)
        _update(canvas, in_canvas.user_id, {MARK: plain})
        said.append(
            f"and then {plain}, the mark before lateness, since Canvas takes its own penalty"
        )
    return Outcome(student.id, "sent", ", ".join(said))


def _graded_attempt(delivery: Delivery) -> Attempt:
    """Return the attempt that the work dates from, or else the last one with files."""
    attempts, submitted = delivery.in_canvas.attempts_with_files, delivery.student.submitted
    if submitted and submitted in attempts:
        return attempts[submitted]
    return next(iter(attempts.values()), delivery.in_canvas)


def _update(canvas: CanvasAssignment, user_id: int, form: dict[str, str]) -> CanvasStudent:
    """Send the form, and check the reply against it: Canvas may say 200 and store nothing."""
    stored = canvas.update(user_id, form)
    if MARK in form and not is_same_mark(stored.entered_score, float(form[MARK])):
        held = points(stored.entered_score) or "no mark"
        raise CanvasFailed(f"Canvas was sent the mark {form[MARK]}, but holds {held}.")
    if STATUS in form and stored.late_policy_status != form[STATUS]:
        raise CanvasFailed("Canvas did not clear the late status, so its late policy applies too.")
    if TEXT in form and all(
        comment.comment != form[TEXT] for comment in stored.submission_comments
    ):
        raise CanvasFailed("Canvas did not store the comment with the feedback.")
    return stored


def _should_clear_lateness(delivery: Delivery) -> bool:
    """Say whether the score already charges or forgives the lateness that Canvas sees.

    Lateness that a person decided on, by a status or by an earlier deadline, is left alone.
    """
    student, in_canvas = delivery.student, delivery.in_canvas
    if not (in_canvas.late and student.due and student.submitted):
        return False
    if delivery.missed_earlier_deadline:
        return False
    if any(member.ruling.status for member in [delivery, *delivery.partners]):
        return False
    forgiven = not student.days_late or student.slip_days_used or student.override is not None
    return bool(student.late_penalty or forgiven)


def _is_charged_twice(delivery: Delivery, stored: CanvasStudent) -> bool:
    """Say whether Canvas's late policy takes points off a mark that has a late penalty in it."""
    if not (delivery.student.late_penalty and delivery.mark and stored.score is not None):
        return False
    return is_same_mark(stored.entered_score, delivery.mark) and stored.score < delivery.mark - 0.01


def _refuse_if_no_marks_are_stored(details: Details) -> None:
    if details.grading_type in ("pass_fail", "not_graded"):
        raise UsageError(
            f"{details.name!r} is Complete/Incomplete (pass/fail) or Not Graded in Canvas, which "
            "then stores no score. Set its 'Display Grade as' to Points"
        )
    if details.moderated_grading and not details.grades_published:
        raise UsageError(
            f"{details.name!r} has moderated grading, so Canvas takes no mark until its grades "
            "are released. Release them, or turn moderation off"
        )


def _refuse_another_assignment(results: Results, canvas: CanvasAssignment, sent: set[str]) -> None:
    """Refuse by the homeworks published there, the place of collection or the marks' column."""
    others = sent - {"", results.homework}
    if others and results.homework and not results.canvas_assignment:
        raise UsageError(
            f"{canvas.url} has the feedback for {min(others)}. If it is the place for "
            f"{results.homework}, say so with `canvas_assignment`, and grade again"
        )
    elsewhere = {assignment_of(student.origin) for student in results.students} - {"", canvas.url}
    if results.upload and results.upload.platform == "canvas":
        column = results.upload.head[0][results.upload.mark_column]
        column_id = re.search(r"\((\d+)\)$", column)
        if column_id and int(column_id[1]) != canvas.details.id:
            elsewhere.add(column)
    if elsewhere:
        raise UsageError(f"these results are for {min(elsewhere)}, not {canvas.url}")


def _match(
    results: Results, listed: list[CanvasStudent], canvas: CanvasAssignment
) -> dict[str, CanvasStudent]:
    """Return each student's place in Canvas: where their work came from, or else by their id."""
    by_page = {canvas.page_of(in_canvas): in_canvas for in_canvas in listed}
    matched = {s.id: by_page[s.origin] for s in results.students if s.origin in by_page}
    taken = {in_canvas.user_id for in_canvas in matched.values()}
    for id_, in_canvas in _match_ids(results, listed).items():
        if in_canvas.user_id not in taken:
            matched.setdefault(id_, in_canvas)
    if not matched:
        raise UsageError(
            "the results' ids are not clearly this course's Canvas ids, SIS ids or logins. "
            "Grade with the Canvas gradebook as the roster"
        )
    return matched


def _match_ids(results: Results, listed: list[CanvasStudent]) -> dict[str, CanvasStudent]:
    """Match by one kind of id for the whole class. If two kinds fit equally, nobody matches."""
    by_user_id = {str(in_canvas.user_id): in_canvas for in_canvas in listed}
    if results.upload and results.upload.platform == "canvas":
        return {s.id: by_user_id[s.id] for s in results.students if s.id in by_user_id}
    by_sis_id = {in_canvas.user.sis_user_id or "": in_canvas for in_canvas in listed}
    by_login = {in_canvas.user.login_id or "": in_canvas for in_canvas in listed}
    matches = [
        {s.id: kind[s.id] for s in results.students if s.id in kind and _names_agree(s, kind[s.id])}
        for kind in (by_user_id, by_sis_id, by_login)
    ]
    best = max(matches, key=len)
    return {} if any(len(other) == len(best) and other != best for other in matches) else best


def _names_agree(student: StudentResult, in_canvas: CanvasStudent) -> bool:
    """Say whether the names share a word. Another system's id can equal Canvas's by chance."""
    words = re.findall(r"\w\w+", in_canvas.user.name.casefold())
    return not (words and student.name) or any(word in student.name.casefold() for word in words)
