"""autograder grade: read the class, grade it, apply the roster, and write the results."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from autograder.course.homework import part_outlines, written_questions
from autograder.course.settings import Course, read_course, refuse_unread_settings
from autograder.engine.graders import AnyGrader, open_grader
from autograder.engine.hints.diagnose import hint_for
from autograder.engine.run import grade_with
from autograder.gradebook import marks
from autograder.gradebook.marks_file import read_marks
from autograder.gradebook.match import Pairing
from autograder.gradebook.roster import Roster
from autograder.gradebook.scores import settle, share_out, to_grade
from autograder.gradebook.shards import describe_shard, shard_of, team_of_student
from autograder.gradebook.slip_days import deduct_spent
from autograder.model.errors import UsageError
from autograder.model.results import Results, StudentResult
from autograder.model.wording import listed
from autograder.platforms.rosters import pair_up, read_roster, upload_files
from autograder.platforms.sources import Found, find_submissions
from autograder.report import only, terminal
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
    # Its processes start up while the class is being read.
    with open_grader(course, "none" if options.no_sandbox else "landlock", private) as grader:
        return _run(options, grader)


def _run(options: Namespace, grader: AnyGrader) -> int:
    course = grader.with_questions()
    roster = read_roster(options.roster, course) if options.roster else None
    deduct_spent(roster, [(folder, read_results(folder)) for folder in options.after], course)
    ids = {student.id for student in roster.students} if roster else set()
    found = find_submissions(options.path, course, ids)
    if not options.out and (options.shard or not found.single):
        options.out = DEFAULT_OUT

    entries, warnings = pair_up(found.submissions, roster, course)
    results = _without_students(options, course, roster, found, warnings)
    if options.out:
        _check_place(options.out, options.path, found)
    with locked(options.out) if options.out else nullcontext():
        results, earlier = _grade_and_write(options, grader, entries, results)

    alone = [
        student
        for student in results.students
        if student.id == options.only or (found.single and student.status != "missing")
    ]
    lines = terminal.marks_table(alone[0], results) if alone else []
    if options.out:
        lines += terminal.closing_lines(results, options.out, earlier)
    if options.no_sandbox:
        lines.append("The code ran unconfined (--no-sandbox).")
    terminal.show(lines)
    return results.exit_status


def _grade_and_write(
    options: Namespace, grader: AnyGrader, entries: list[Pairing], results: Results
) -> tuple[Results, Results | None]:
    """Returns the new results, and those that they replaced."""
    course, out = grader.course, options.out
    everyone = [entry.student.id for entry in entries]
    given = read_marks(options.marks, course, everyone) if options.marks else None
    entries = _chosen(options, entries)
    ids = [entry.student.id for entry in entries]
    inputs = _given(options.path, options.roster, *options.marks, options.course)
    earlier = check_replaceable(out, results, ids, inputs) if out else None
    work = only.others_work(out, earlier, results, ids) if earlier and options.only else {}

    if out:  # while the judges are still starting
        from autograder.report.templating import compile_templates

        compile_templates()
    submissions = to_grade(entries)
    with _progress(len(submissions)) as on_graded:
        graded = grade_with(grader, submissions, options.jobs, on_graded)  # type: ignore[arg-type]
    shared = share_out(entries, graded, course)  # each student's result and files, sorted by id
    work |= {student.id: files for student, files in shared}
    results.students = [student for student, _ in shared]
    results.same_process = grader.same_process
    results.hints = _hints(results.students, course)

    by_hand = given or marks.marks_of(earlier)
    marks.add_written_answers(shared, course)
    marks.check_ids(by_hand, everyone, results, earlier)
    marks.apply_marks(by_hand, results, earlier)
    for student, entry in zip(results.students, entries, strict=True):
        settle(student, entry, course, results)
    if options.only:
        results = only.among_the_others(results, earlier, everyone)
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


def _chosen(options: Namespace, entries: list[Pairing]) -> list[Pairing]:
    """Those whom this run grades."""
    if options.shard:
        return shard_of(entries, *options.shard)
    if options.only is None:
        return entries
    if team := team_of_student(entries, options.only):
        return team
    raise UsageError(f"--only {options.only!r}: nobody in the class has that id")


def _given(*paths: Path | None) -> list[Path]:
    return [path for path in paths if path]


def _check_place(out: Path, source: Path, found: Found) -> None:
    """Results may lie beside the students' entries, where a rerun knows them, but not in one."""
    out, source = out.resolve(), source.resolve()
    beside = not found.single and out.parent == source
    if out.is_relative_to(source) and not (
        beside and (out.name in found.passed_over or not out.exists())
    ):
        raise UsageError(f"{out} is inside the submissions; choose another folder with --out")


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], object]]:
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc="Grading", unit=" students", leave=False) as bar:
        yield bar.update


def _hints(students: list[StudentResult], course: Course) -> dict[str, dict[str, str]]:
    seen = {(id_, name) for s in students for id_, q in s.questions.items() for name in q.mistakes}
    questions = {question.id: question for question in course.questions}
    hints: dict[str, dict[str, str]] = {}
    for id_, name in sorted(seen):
        hints.setdefault(id_, {})[name] = hint_for(course.assignment, questions[id_], name)
    return hints
