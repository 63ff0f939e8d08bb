"""autograder collect: save each student's work for one homework, from git or from Canvas."""

from argparse import Namespace

from autograder.course.settings import read_course, refuse_unread_settings
from autograder.gradebook.slip_days import deduct_spent
from autograder.model.errors import UsageError
from autograder.platforms.canvas import collect as from_canvas
from autograder.platforms.git import collect as from_git
from autograder.platforms.rosters import read_roster
from autograder.report import terminal
from autograder.report.earlier import read_results


def run(options: Namespace) -> int:
    if not (options.roster or options.canvas):
        raise UsageError("say where from: --roster FILE for git, or --canvas URL")
    refuse_unread_settings(options.course)
    course = read_course(options.course, options.homework)
    if options.canvas:
        done = from_canvas.collect(options.canvas, options.out, course, options.refresh)
    else:
        roster = read_roster(options.roster, course)
        if not any(student.repo for student in roster.students):
            raise UsageError(f"{options.roster}: nobody has a git URL in a `repo` column")
        deduct_spent(roster, [(folder, read_results(folder)) for folder in options.after], course)
        done = from_git.collect(roster.students, options.out, course, options.refresh)

    problems = [
        f"{id_}: {record.problem}" for id_, record in done.records.items() if record.problem
    ]
    kept = len(done.records) - done.fetched - len(problems)
    summary = (
        f"Collected {done.fetched}, kept {kept} from before, and could not collect {len(problems)}."
    )
    terminal.show([" ".join(line.split()) for line in [*problems, summary, *done.remarks]])
    return int(done.failed)
