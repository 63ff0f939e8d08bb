from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from autograder.course.settings import Course
from autograder.gradebook.scores import settle, share_out, to_grade
from autograder.gradebook.shards import shard_of
from autograder.gradebook.slip_days import deduct_spent
from autograder.model.results import Results, StudentResult
from autograder.model.submission import Graded
from autograder.platforms.rosters import pair_up, read_roster
from tests.small_assignment import COURSE


def course_with(settings):
    return Course(assignment=COURSE.assignment, parts=COURSE.parts, **settings)


@pytest.fixture(scope="session")
def roster_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("roster") / "roster.csv"

    def read(content, **settings):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_roster(path, course_with(settings))

    return read


@pytest.fixture(scope="session")
def scored(roster_of):
    """All that `grade` does around the grader, for submissions made by `rosters.work`."""

    def run(text, submissions, shard=(1, 1), after=(), **settings):
        course, roster = course_with(settings), text and roster_of(text, **settings)
        earlier = [(Path(f"results-{run.results.homework}"), run.results) for run in after]
        deduct_spent(roster, earlier, course)
        entries, warnings = pair_up(submissions, roster, course)
        results = Results(homework=course.homework, max_score=100, students=[], warnings=warnings)
        results.upload = roster and roster.upload
        entries = shard_of(entries, *shard)
        graded = [_graded(submission.open()) for submission in to_grade(entries)]
        results.students = [each.result for each in share_out(entries, graded, course)]
        for student, entry in zip(results.students, entries, strict=True):
            settle(student, entry, course, results)
        return SimpleNamespace(
            results=results,
            graded=len(graded),
            warnings=" ".join(warnings),
            students={s.id: s for s in results.students},
            scores={s.id: s.score for s in results.students},
            kinds={s.id: [f.kind for f in s.flag_details] for s in results.students if s.flags},
            flags={s.id: " ".join(s.flags) for s in results.students if s.flags},
        )

    return run


def _graded(outcome):
    if isinstance(outcome, str):
        return Graded(StudentResult("", outcome), {})
    if isinstance(outcome, StudentResult):
        return Graded(replace(outcome), {})
    return Graded(StudentResult("", "graded", outcome), {"shapes.py": str(outcome).encode()})
