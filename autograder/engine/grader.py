"""One grader: a sandbox, judges and the loaded suite, which turn a submission into a result."""

import copy
import pickle
import re
import shutil
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from autograder.course.settings import Course
from autograder.engine.marking import rehearsal
from autograder.engine.marking.best_copy import grade_best_copy
from autograder.engine.marking.judges import Judges
from autograder.engine.marking.marker import Marker
from autograder.engine.marking.memory import Memory
from autograder.engine.marking.messages import not_handed_in, portable
from autograder.engine.marking.sessions import Rubric, Sessions
from autograder.engine.marking.stand_ins import StandIns
from autograder.engine.proxy.wire import MB, reuse_freed_pages
from autograder.engine.runner.orders import Check, Setup
from autograder.engine.sandbox import launch
from autograder.engine.sandbox.host import Sandbox
from autograder.engine.sandbox.libraries import libraries, modules_of, sources_by_module
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.proof import prove_confinement
from autograder.engine.sandbox.protocol import Confinement
from autograder.model.errors import GraderError, Refused
from autograder.model.results import StudentResult
from autograder.model.submission import Files, Graded, Submission

MAX_NOTES, MAX_FLAGS = 10, 100


class Grader:
    def __init__(
        self, course: Course, confinement: Confinement, private: Sequence[Path], reuse: bool = True
    ) -> None:
        if confinement != "none" and not launch.can_fork():
            raise launch.refusal("that takes Linux")
        reuse_freed_pages()
        assignment = course.assignment
        self.course, self.reuse = course, reuse
        self.solutions = {
            n: d for m in assignment.parts for n, d in assignment.source_of(m).items()
        }
        self.given = {
            path.name: path.read_bytes()
            for path in assignment.solutions.glob("*.py")
            if path.stem not in assignment.parts and not re.match("test_|conftest", path.name)
        }
        self.finished = {
            part: assignment.source_of(part)
            for part in assignment.parts
            if not assignment.declared and assignment.is_handed_out_whole(part)
        }
        suite = {f"{n}.py": p.read_bytes() for n, p in enumerate(assignment.grading.rglob("*.py"))}
        named = [*assignment.parts, *(name.removesuffix(".py") for name in suite)]
        needed = libraries(self.solutions | self.given | suite, named).preloaded
        self.sandbox = Sandbox(assignment, confinement, private, needed)
        setup = pickle.dumps(Setup(course, str(self.sandbox.notes), modules_of(needed)))
        self.judges = Judges(
            launch.launcher("autograder.engine.runner.server", setup, self.sandbox.log), reuse
        )
        self.memory = Memory(self.sandbox.notes / "memory" if reuse else None)
        self.rubrics: list[Rubric] = []
        self.last: dict[str, int] = {}
        self._connect()

    def _connect(self) -> None:
        self.sessions = Sessions(self.judges, self.last, self.memory)
        modules = [name for name, part in self.course.assignment.parts.items() if part.has_code]
        self.reference = self.program(self.solutions, modules)
        self.stand_ins = StandIns(self.reference, self.reuse)

    def program(self, files: Files, modules: list[str] | None = None) -> Program:
        """The files, with those of the given modules that they import and do not include."""
        if modules is None:
            for part in self.finished.keys() - sources_by_module(files):
                files = self.finished[part] | files
            present = sources_by_module(files)
            modules = [name for name in self.course.modules if name in present]
        inner = (path[:-3] for path in self.solutions if path.endswith(".py") and path in files)
        modules = [*modules, *(p.replace("/", ".") for p in inner if "/" in p and "/__" not in p)]
        used = libraries(self.given | files, modules)
        given = {name: data for name, data in self.given.items() if name[:-3] in used.helpers}
        return Program(self.sandbox, given | files, modules, self.course.limits, used)

    @cached_property
    def checks(self) -> list[Check]:
        if self.sandbox.confinement != "none":
            prove_confinement(self.sandbox)
        return rehearsal.collect(self.judges, self.reference)

    def with_questions(self) -> Course:
        """Without questions.toml, the questions are the tests that pytest collects."""
        if not self.course.knows_its_questions:
            self.course = rehearsal.with_collected(self.course, self.checks)
        return self.course

    def load(self) -> None:
        checks = self.checks
        self.last |= {check.test: check.number for check in checks}
        self.rubrics = rehearsal.rehearse(self.course, checks, self.sessions, self.reference)
        self.judges.close()
        allowed = sum(
            each.limits.question_seconds
            for each in self.rubrics
            if each.limits != self.course.limits
        )
        limits = self.course.limits
        self.course = replace(
            self.course, limits=replace(limits, student_seconds=limits.student_seconds + allowed)
        )

    def branch(self) -> Self:
        """The same grader with fork servers of its own, for another process."""
        other = copy.copy(self)
        other.sandbox, other.judges = self.sandbox.branch(), copy.copy(self.judges)
        other.judges.launcher = self.judges.launcher.branch([])
        other._connect()
        return other

    def let_go(self) -> None:
        """Leaves a branch to the process that now has it."""
        self.sandbox.launcher.let_go()
        self.judges.launcher.let_go()

    def grade(self, submission: Submission) -> Graded:
        try:
            work = submission.open()
            return grade_best_copy(work, self.course, partial(self._mark, submission.id))
        except Refused as refused:
            return Graded(StudentResult(submission.id, "refused", reason=str(refused)), {})
        except Exception as error:
            return failed(
                submission, f"{type(error).__name__}: {error} {self.sandbox.last_words()}"
            )

    def _mark(self, id_: str, files: Files, parts: list[str], give_up_at: float) -> StudentResult:
        with self.program(files) as program:
            marker = Marker(self.course, program, self.sessions, self.stand_ins)
            questions = marker.mark(self.rubrics, parts, give_up_at)
        if any(each.score < each.max_score for each in questions.values()):
            if shutil.disk_usage(self.sandbox.scratch).free < MB:
                raise GraderError("the disk is full")
            unread = {each.file for each in program.loaded.errors if "syntax error" in each.text}
            if advice := unread and marker.sources.newer_python(unread):
                return StudentResult(id_, "error", reason=advice)
            if not self.course.assignment.declared:
                imported = {name.partition(".")[0] for name in program.libraries.others}
                marker.flags += map(
                    not_handed_in, sorted(imported & {*self.course.assignment.parts})
                )
        forbidden = marker.sources.forbidden_uses()
        notes = list(dict.fromkeys(portable(note)[:600] for note in [*forbidden, *marker.notes]))
        if (extra := len(notes) - MAX_NOTES) > 0:
            notes[MAX_NOTES:] = [f"And {extra} more like these."]
        flags = list(dict.fromkeys([*forbidden, *marker.flags]))[:MAX_FLAGS]
        score = round(sum(result.score for result in questions.values()), 2)
        result = StudentResult(id_, "graded", score, score, notes=notes, questions=questions)
        result.flags = flags
        for question in questions.values():
            question.messages = [*map(portable, question.messages)]
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        cause = self.sandbox.last_words()
        self.judges.close()  # where there is no fork, Python would wait for an idle one at exit
        self.judges.launcher.close()
        self.sandbox.close()
        if type(error) is GraderError and cause:
            raise GraderError(f"{error}: {cause}") from error


def failed(submission: Submission, cause: str) -> Graded:
    reason = f"The grader failed, not the student: {cause}".strip()
    return Graded(StudentResult(submission.id, "error", reason=reason), {})
