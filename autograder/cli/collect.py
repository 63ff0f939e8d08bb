"""autograder collect: save each student's work for one homework, from git or from Canvas."""

from argparse import Namespace
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from autograder.course.settings import Course, read_course, refuse_unread_settings
from autograder.gradebook.allowances import Allowance, allowances
from autograder.model.errors import Refused, UsageError
from autograder.platforms.collection.manifest import Record, open_folder, save_records
from autograder.platforms.git.collect import collect_repository
from autograder.platforms.git.commands import in_parallel, origin_of, require_git
from autograder.platforms.rosters import read_roster
from autograder.report import terminal


def run(options: Namespace) -> int:
    if not (options.roster or options.canvas):
        raise UsageError("say where from: --roster FILE for git, or --canvas URL")
    refuse_unread_settings(options.course)
    course = read_course(options.course, options.homework)
    return (_from_canvas if options.canvas else _from_git)(options, course)


def _from_canvas(options: Namespace, course: Course) -> int:
    """Canvas's times can be trusted, so every run takes what it holds by then."""
    from autograder.platforms.canvas.api import CanvasAssignment, CanvasFailed
    from autograder.platforms.canvas.collect import Collector

    canvas = CanvasAssignment(options.canvas, str(course.canvas_assignment))
    listed = canvas.students("submission_history", "group")
    students = {str(each.user_id): each for each in listed if each.submitted_at}
    refresh = _to_refresh(options.refresh, students, "Canvas has no submission")
    records = open_folder(options.out, course, canvas.url)
    collector, fetched, failed = Collector(canvas, options.out), 0, False
    try:
        for id_, student in students.items():
            earlier = None if id_ in refresh else records.get(id_)
            try:
                record = collector.collect(student, _now(), earlier)
                fetched += not earlier or earlier.files != record.files
            except (Refused, CanvasFailed) as error:
                record = Record(_now(), problem=str(error), name=student.user.name)
                failed |= isinstance(error, CanvasFailed)
            record.origin, records[id_] = canvas.page_of(student), record
    finally:
        save_records(records, options.out, course)
    _report([], fetched, {id_: records[id_] for id_ in students})
    if absent := len(listed) - len(students):
        print(f"{absent} of {len(listed)} students have handed nothing in.")
    if failed:
        print("Run it again to fetch the rest.")
    return int(failed)


def _from_git(options: Namespace, course: Course) -> int:
    plans = allowances(read_roster(options.roster, course).students, course)
    if not plans:
        raise UsageError(f"{options.roster}: nobody has a git URL in a `repo` column")
    require_git()
    refresh = _to_refresh(options.refresh, plans, "the roster has no repository")
    records = open_folder(options.out, course)

    wanted = [
        plan
        for id_, plan in plans.items()
        if id_ in refresh or _is_wanted(plan, records.get(id_), _now())
    ]
    lines, fetched = [], 0
    try:
        attempts = in_parallel(partial(_attempt, options.out), wanted)
        for plan, new in zip(wanted, attempts, strict=True):
            earlier = records.get(plan.id)
            kept = _which_counts(plan, earlier, new, plan.id in refresh) if earlier else new
            records[plan.id] = kept
            fetched += kept is new and not new.problem
            if new.problem and kept is earlier:
                lines.append(f"{plan.id}: {new.problem} The earlier commit is kept.")
    finally:
        save_records(records, options.out, course)
    if _report(lines, fetched, {id_: records[id_] for id_ in plans}):
        print("`--refresh ID` tries again, and takes whatever the repository holds by then.")
    return 0


def _is_wanted(plan: Allowance, record: Record | None, now: datetime) -> bool:
    """The first attempt after a student's time has run out is final, even if it fails.

    Otherwise hiding a repository for a few days would be an extension.
    """
    if record is None:
        return True
    if plan.due is None:
        return bool(record.problem)
    may_differ = record.problem or plan.due != plan.course.due or plan.due <= now
    return bool(may_differ) and not plan.is_closed(record.time)


def _attempt(out: Path, plan: Allowance) -> Record:
    now = _now()
    try:
        record, on_time = collect_repository(
            plan.repo, out, plan.course, now, is_late=lambda time: plan.days_late(time) > 0
        )
    except Refused as error:
        return Record(now, problem=str(error))
    record.origin = origin_of(plan.repo)
    if on_time and record.submitted and plan.is_closed(record.submitted):
        record.flags.append(f"The commit is late. The last one on time was {on_time[:12]}.")
    return record


def _which_counts(plan: Allowance, earlier: Record, new: Record, refreshed: bool) -> Record:
    """The record to keep, by the table in docs/term.md. A trial is a run before the deadline."""
    if earlier.problem:
        new.commit = new.commit or earlier.commit
        new.note = f"An attempt at {earlier.time:%Y-%m-%d %H:%M %Z} had failed."
        return new
    was_trial = plan.due is not None and earlier.time < plan.due
    if new.problem:
        new.commit = earlier.commit  # so that the staff can still find its zip
        return new if was_trial and _is_wanted(plan, earlier, new.time) else earlier
    if was_trial or not new.submitted:
        return new
    if new.commit == earlier.commit:
        new.flags, new.submitted = earlier.flags, earlier.submitted or new.submitted
        new.note = earlier.note
    elif plan.is_closed(new.submitted) and not refreshed:
        earlier.time = new.time  # which makes it final
        earlier.doubts.append(f"Commit {new.commit[:12]} came too late, and was not graded.")
        return earlier
    elif plan.days_late(new.submitted) < plan.days_late(earlier.time):
        new.flags.append(
            f"The commit is dated before {earlier.time:%Y-%m-%d %H:%M %Z}, "
            "when the repository did not hold it yet. It may be later than its date says."
        )
    return new


def _to_refresh(named: list[str] | None, ids: Collection[str], lack: str) -> set[str]:
    """`--refresh` with no ids means everyone."""
    refresh = set(ids if named == [] else named or [])
    if unknown := sorted(refresh - set(ids)):
        raise UsageError(f"--refresh: {lack} for {unknown[0]!r}")
    return refresh


def _report(lines: list[str], fetched: int, records: dict[str, Record]) -> bool:
    """Returns whether anyone's work could not be collected."""
    failed = [f"{id_}: {record.problem}" for id_, record in records.items() if record.problem]
    kept = len(records) - fetched - len(failed)
    summary = f"Collected {fetched}, kept {kept} from before, and could not collect {len(failed)}."
    terminal.show([" ".join(line.split()) for line in [*lines, *failed, summary]])
    return bool(failed)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
