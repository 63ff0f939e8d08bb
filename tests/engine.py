"""Grades in this process, by the real reader, sandbox and judges, on any assignment."""

import tempfile
from pathlib import Path

import msgspec

from autograder.course.settings import read_course
from autograder.engine.run import grade_all, with_questions
from autograder.platforms.sources import find_submissions
from tests.helpers import write, write_submissions


def course_in(folder, files, settings="", homework=None):
    """Writes an assignment, and reads its course."""
    write(folder, files | {"course.toml": f'source = "."\n{settings}'})
    return with_questions(read_course(folder / "course.toml", homework))


def limited(course, **limits):
    return msgspec.structs.replace(course, limits=msgspec.structs.replace(course.limits, **limits))


def graded(course, students, jobs=1, **options):
    """The records of a class of {id: {file name: text}}, by id, as results.json has them."""
    with tempfile.TemporaryDirectory() as name:
        folder = write_submissions(Path(name, "class"), students)
        found = find_submissions(folder, course, set(students)).submissions
        outcomes = grade_all(found, course, jobs=jobs, private=[folder], **options)
    results = {each.result.id: msgspec.to_builtins(each.result) for each in outcomes}
    assert results.keys() == students.keys()
    return results
