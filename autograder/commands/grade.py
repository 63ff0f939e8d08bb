"""autograder grade: read the class, grade it, apply the roster, and write the results."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from autograder.grade.run import grade_all, with_questions
from autograder.hints.diagnose import hint_for
from autograder.read.sources import Found, find_submissions
from autograder.records.errors import UsageError
from autograder.records.results import PartOutline, Results, StudentResult
from autograder.records.settings import Course, read_course, refuse_unread_settings
from autograder.records.shards import describe_shard
from autograder.roster.groups import shard_of
from autograder.roster.lateness import flag_lateness
from autograder.roster.match import match, match_warnings
from autograder.roster.scores import settle, share_out, to_grade
from autograder.roster.students import read_roster
from autograder.write import terminal
from autograder.write.output import check_output, write_results


def run(options: Namespace) -> int:
    if not Path.cwd().is_relative_to(options.path.resolve()):  # there, it would be a student's file
        refuse_unread_settings(options.course)
    course = with_questions(read_course(options.course, options.homework))
    roster = read_roster(options.roster, course) if options.roster else None
    ids = {student.id for student in roster.students} if roster else set()
    found = find_submissions(options.path, course, ids)
    out = options.out or (None if found.single and not options.shard else Path("results"))

    entries = match(found.submissions, roster)
    parts = [course.assignment.parts[name] for name in course.parts]
    results = Results(
        homework=course.homework,
        title=course.title,
        max_score=course.max_score,
        students=[],
        parts=[PartOutline(part.title, [q.id for q in part.questions]) for part in parts],
        warnings=[*match_warnings(entries, roster), *flag_lateness(entries, course)],
        upload=roster.upload if roster else None,
    )
    own = {path.resolve().name for path in (out, options.roster, options.course) if path}
    if strays := sorted(set(found.passed_over) - own):
        more = f" and {len(strays) - 20} more" if len(strays) > 20 else ""
        results.warnings.append(f"Passed over as nobody's work: {', '.join(strays[:20])}{more}.")
    if options.shard:
        index, count = options.shard
        listed = [(s.id, s.name, s.submitted, s.marked_late, s.commit) for s in found.submissions]
        results.shard = describe_shard(
            index, count, course.assignment, settings=course, roster=roster, submissions=listed
        )
        entries = shard_of(entries, index, count)
    if out:
        _check_place(out, options.path, found)
        inputs = [path for path in (options.roster, options.course, options.path) if path]
        check_output(out, [entry.student.id for entry in entries], results.upload, inputs)

    submissions = to_grade(entries)
    with _progress(len(submissions)) as on_graded:
        graded = grade_all(
            submissions,
            course,
            jobs=options.jobs,
            confinement="none" if options.no_sandbox else "landlock",
            private=[path for path in (options.path, out, options.roster) if path],
            on_graded=on_graded,
        )
    shared = share_out(entries, graded, course)  # each student's result and files, sorted by id
    results.students = [each.result for each in shared]
    for student, entry in zip(results.students, entries, strict=True):
        settle(student, entry, course, results)
    results.hints = _hints(results.students, course)

    if out:
        write_results(results, out)
    alone = [each.result for each in shared if found.single and each.result.status != "missing"]
    lines = terminal.marks_table(alone[0], results) if alone else []
    if out:
        lines += terminal.closing_lines(results, out)
    if options.no_sandbox:
        lines.append("The code ran unconfined (--no-sandbox).")
    terminal.show(lines)
    return results.exit_status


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
