"""autograder grade: read the class, grade it, apply the roster, and write the results."""

from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from autograder.cli.progress import TerminalProgress
from autograder.course.homework import part_outlines, written_questions
from autograder.course.settings import Course, read_course, refuse_unread_settings
from autograder.engine.cache import ResultCache
from autograder.engine.hints.diagnose import hint_for
from autograder.engine.run import Engine
from autograder.engine.sandbox.protocol import Confinement
from autograder.gradebook import marks
from autograder.gradebook.marks_file import read_marks
from autograder.gradebook.match import Pairing
from autograder.gradebook.roster import Roster
from autograder.gradebook.scores import settle, share_out, to_grade
from autograder.gradebook.shards import describe_shard, shard_of, team_of_student
from autograder.gradebook.slip_days import deduct_spent
from autograder.model.errors import UsageError
from autograder.model.results import Results, StudentResult
from autograder.model.wording import listed, plural
from autograder.platforms.rosters import pair_up, read_roster, upload_files
from autograder.platforms.sources import Found, find_submissions
from autograder.report import terminal
from autograder.report.earlier import check_replaceable, read_results
from autograder.report.folder import locked
from autograder.report.output import write_results

DEFAULT_OUT = Path("results")


def run(options: Namespace) -> int:
    if not Path.cwd().is_relative_to(options.path.resolve()):  # there, it would be a student's file
        refuse_unread_settings(options.course)
    course = read_course(options.course, options.homework)
    private = _given(
        options.path, *options.after, options.out or DEFAULT_OUT, options.roster, *options.marks
    )
    confinement: Confinement = "none" if options.no_sandbox else "landlock"
    cache = ResultCache(options.out or DEFAULT_OUT, course, confinement)
    with Engine(course, confinement, private, cache, options.fresh) as engine:
        return _run(options, engine)


def _run(options: Namespace, engine: Engine) -> int:
    course = engine.course
    roster = read_roster(options.roster, course) if options.roster else None
    deduct_spent(roster, [(folder, read_results(folder)) for folder in options.after], course)
    ids = {student.id for student in roster.students} if roster else set()
    found = find_submissions(options.path, course, ids)
    if not options.out and (options.shard or not found.single):
        options.out = DEFAULT_OUT
    if not options.out:  # one submission is shown in the terminal, and nothing is kept
        engine.cache = None

    entries, warnings = pair_up(found.submissions, roster, course)
    results = _without_students(options, course, roster, found, [*found.warnings, *warnings])
    if options.out:
        _check_place(options.out, options.path, found)
    with locked(options.out) if options.out else nullcontext():
        results, earlier = _grade_and_write(options, engine, entries, results)

    alone = [
        student
        for student in results.students
        if [student.id] == options.only or (found.single and student.status != "missing")
    ]
    lines = terminal.marks_table(alone[0], results) if alone else []
    if options.out:
        lines += terminal.closing_lines(results, options.out, earlier)
    if options.no_sandbox:
        lines.append("The code ran unconfined (--no-sandbox).")
    terminal.show(lines)
    return results.exit_status


def _grade_and_write(
    options: Namespace, engine: Engine, entries: list[Pairing], results: Results
) -> tuple[Results, Results | None]:
    """Return the new results, and those that they replaced."""
    course, out = engine.course, options.out
    everyone = [entry.student.id for entry in entries]
    given = read_marks(options.marks, course, everyone) if options.marks else None
    again = _named(options.only, entries)
    entries = _chosen(options, entries, again)
    ids = [entry.student.id for entry in entries]
    inputs = _given(options.path, options.roster, *options.marks, options.course)
    earlier = check_replaceable(out, results, ids, inputs) if out else None
    if options.only and (absent := len(everyone) - len(entries)):
        results.warnings.append(f"Not graded here, because of --only: {plural(absent, 'student')}.")

    if out:  # while the testers are still starting
        from autograder.report.templating import compile_templates

        compile_templates()
    anew = {submission.id for submission in to_grade(again)}
    graded = engine.grade(to_grade(entries), options.jobs, anew, TerminalProgress())
    shared = share_out(entries, graded, course)  # each student's result and files, sorted by id
    work = {student.id: files for student, files in shared}
    results.students = [student for student, _ in shared]
    results.same_process = engine.same_process
    results.hints = _hints(results.students, course)

    by_hand = given or marks.marks_of(earlier)
    marks.add_written_answers(shared, course)
    marks.check_ids(by_hand, everyone, results, earlier)
    marks.apply_marks(by_hand, results, earlier)
    for student, entry in zip(results.students, entries, strict=True):
        settle(student, entry, course, results)
    return write_results(results, out, work, earlier, upload_files) if out else results, earlier


def _without_students(
    options: Namespace, course: Course, roster: Roster | None, found: Found, warnings: list[str]
) -> Results:
    own = _given(options.out, options.roster, *options.marks, options.course)
    if strays := sorted(set(found.passed_over) - {path.resolve().name for path in own}):
        warnings.append(f"Passed over as nobody's work: {listed(strays, 20)}.")
    results = Results(
        homework=course.homework,
        title=course.title,
        canvas_assignment=str(course.canvas_assignment),
        max_score=course.max_score,
        students=[],
        parts=part_outlines(course),
        written=written_questions(course),
        warnings=warnings,
        upload=roster.upload if roster else None,
    )
    if options.shard:
        index, count = options.shard
        handed = [
            (s.id, s.name, s.submitted, s.marked_late, s.late_by, s.commit)
            for s in found.submissions
        ]
        results.shard = describe_shard(
            index, count, course.assignment, settings=course, roster=roster, submissions=handed
        )
    return results


def _named(ids: list[str], entries: list[Pairing]) -> list[Pairing]:
    """Return the students whom --only names, and their partners."""
    named = set()
    for id_ in ids:
        if not (team := team_of_student(entries, id_)):
            raise UsageError(f"--only {id_!r}: nobody in the class has that id")
        named |= {entry.student.id for entry in team}
    return [entry for entry in entries if entry.student.id in named]


def _chosen(options: Namespace, entries: list[Pairing], named: list[Pairing]) -> list[Pairing]:
    """Return those whom the results will hold. --only leaves out nobody who is there already."""
    if options.shard:
        return shard_of(entries, *options.shard)
    if not named:
        return entries
    is_rerun = options.out and (options.out / "results.json").exists()
    earlier = read_results(options.out).students if is_rerun else []
    wanted = {student.id for student in earlier} | {entry.student.id for entry in named}
    return [entry for entry in entries if entry.student.id in wanted]


def _given(*paths: Path | None) -> list[Path]:
    return [path for path in paths if path]


def _check_place(out: Path, source: Path, found: Found) -> None:
    """Refuse a folder for results inside a submission. Beside the submissions will do."""
    out, source = out.resolve(), source.resolve()
    beside = not found.single and out.parent == source
    if out.is_relative_to(source) and not (
        beside and (out.name in found.passed_over or not out.exists())
    ):
        raise UsageError(f"{out} is inside the submissions; choose another folder with --out")


def _hints(students: list[StudentResult], course: Course) -> dict[str, dict[str, str]]:
    seen = {(id_, name) for s in students for id_, q in s.questions.items() for name in q.mistakes}
    questions = {question.id: question for question in course.questions}
    hints: dict[str, dict[str, str]] = {}
    for id_, name in sorted(seen):
        hints.setdefault(id_, {})[name] = hint_for(course.assignment, questions[id_], name)
    return hints
