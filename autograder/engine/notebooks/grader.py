"""The grader for an nbgrader course. It has the same shape as the one for a pytest suite."""

import copy
import math
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from autograder.course.notebooks import SourceCell
from autograder.course.settings import Course, Limits
from autograder.engine.failures import grade_or_report
from autograder.engine.notebooks.answers import hand_marked
from autograder.engine.notebooks.cells import Step, arranged, figures_for, last_needed, solved
from autograder.engine.notebooks.marks import Run, flags_for, mark_test, own_code
from autograder.engine.notebooks.protocol import SHELL
from autograder.engine.notebooks.running import run_cells, written_files
from autograder.engine.sandbox import launch
from autograder.engine.sandbox.host import Sandbox
from autograder.engine.sandbox.libraries import Libraries, installed, libraries
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.proof import prove_confinement
from autograder.engine.sandbox.protocol import Confinement
from autograder.engine.sandbox.watchdog import Budget
from autograder.formats.ipynb import read_cells
from autograder.model.errors import GraderError
from autograder.model.flags import Flag, flag
from autograder.model.results import QuestionResult, StudentResult
from autograder.model.submission import Files, Graded, Submission, Work
from autograder.source import imports

PATIENCE = 600  # seconds for a cell of the source notebook, unless the course allows more
MARGIN = 10  # a student's cell gets at least this many times what the instructor's takes
MAX_FLAGS = 100
PLOTS = "autograder.engine.notebooks.plots"


class NotebookGrader:
    def __init__(self, course: Course, confinement: Confinement, private: Sequence[Path]) -> None:
        if confinement != "none" and not launch.can_fork():
            raise launch.refusal("that takes Linux")
        assert course.assignment.nbgrader
        self.course, self.source = course, course.assignment.nbgrader
        self.supporting = self.source.supporting_files(solved=False)
        self.sandbox = Sandbox(course.assignment, confinement, private)
        self.modules = self._imported()
        self.references: dict[str, Run] = {}
        self.outside_files: list[str] = []  # a cell can read only the assignment and the libraries

    def _imported(self) -> list[str]:
        """Return what a fork server should import, so that no student's worker has to."""
        cells = (cell for part in self.course.parts for cell in self.source.notebooks[part])
        texts: list[str | bytes] = [cell.solved for cell in cells if cell.is_code]
        texts += [data for name, data in self.supporting.items() if name.endswith(".py")]
        own = {name.partition("/")[0].removesuffix(".py") for name in self.supporting}
        names = {name for text in texts for name in imports(text)}
        names = set(installed(name for name in names if name.partition(".")[0] not in own))
        plots = [PLOTS] if any(name.startswith(("matplotlib", "pylab")) for name in names) else []
        return [SHELL, *plots, *sorted(names)]

    def with_questions(self) -> Course:
        return self.course

    def load(self) -> None:
        """Run the source notebooks, to learn how long they take and which tests they fail."""
        if self.sandbox.confinement != "none":
            prove_confinement(self.sandbox)
        files = self.source.supporting_files(solved=True)
        for path in self.course.assignment.root.glob("*.ipynb"):
            files[path.name] = path.read_bytes()
        limits = _for_a_cell(self.course.limits, max(PATIENCE, self.course.limits.question_seconds))
        for part in self.course.parts:
            steps = solved(self.source.notebooks[part])
            self.references[part] = self._run(part, steps, limits, files)

    @property
    def same_process(self) -> list[str]:
        """The questions with a test that runs beside the student's code, which is all of them."""
        return [question.id for question in self.course.questions if not question.manual]

    def branch(self) -> Self:
        """Return the same grader with fork servers of its own, for another process."""
        other = copy.copy(self)
        other.sandbox = self.sandbox.branch()
        return other

    def let_go(self) -> None:
        """Leave a branch to the process that now has it."""
        self.sandbox.launcher.let_go()

    def grade(self, submission: Submission) -> Graded:
        """Return the submission's result. A failure of the grader's is the status `error`."""
        return grade_or_report(submission, self._grade, self.sandbox.last_words)

    def _grade(self, id_: str, work: Work) -> Graded:
        files, replaced = self._folder_for(work.files)
        questions: dict[str, QuestionResult] = {}
        shown: Files = {}
        flags: list[Flag] = []
        for part in self.course.parts:
            if not (notebook := work.files.get(f"{part}.ipynb")):
                questions |= _missing(part, self.source.notebooks[part])
                continue
            steps = arranged(self.source.notebooks[part], read_cells(notebook))
            run = self._run(part, steps, self._limits(part), files)
            reference = self.references[part]
            shown[f"{part}.py"], starts = own_code(run)
            for index, step in enumerate(steps):
                if step.is_test:
                    questions[step.question] = mark_test(run, index, reference, starts)
                elif step.question:
                    questions[step.question], answer = hand_marked(run, index, work.files)
                    shown |= answer
            flags += flags_for(run, reference)

        questions = {question.id: questions[question.id] for question in self.course.questions}
        score = round(sum(question.score for question in questions.values()), 4)
        notes = [*work.notes, *(doubt.text for doubt in (*work.doubts, *replaced))]
        result = StudentResult(id_, "graded", score, score, notes=notes, questions=questions)
        if any(question.state in ("wrong", "not started") for question in questions.values()):
            flags += replaced
        if score < round(self.course.max_score, 4):
            flags += work.doubts
        result.add_flags(*flags[:MAX_FLAGS])
        return Graded(result, shown)

    def _folder_for(self, handed_in: Files) -> tuple[Files, list[Flag]]:
        """Lay the course's files over the student's, as nbgrader does, and say what that undoes."""
        fixed = {n: data for n, data in self.supporting.items() if n not in self.source.editable}
        replaced = [
            flag("file-replaced", file=name)
            for name in sorted(fixed.keys() & handed_in.keys())
            if fixed[name].split() != handed_in[name].split()
        ]
        files = dict(self.supporting)
        _lay_over(files, handed_in)
        _lay_over(files, fixed)
        return files, replaced

    def _limits(self, part: str) -> Limits:
        """Give each cell the course's limit, or more if the source notebook has a slow cell.

        A student may do the slow work in another cell than the instructor, so all get the same.
        The limit grows in threefold steps, so that it seldom differs from one run to the next.
        """
        usual = self.course.limits.question_seconds
        slowest = max((cell.seconds for cell in self.references[part].outcomes.values()), default=0)
        steps_up = math.ceil(math.log(max(1, MARGIN * slowest / usual), 3))
        return _for_a_cell(self.course.limits, usual * 3**steps_up)

    def _run(self, part: str, steps: list[Step], limits: Limits, files: Files) -> Run:
        """Run a notebook among these files, and add to them what it writes for the next one."""
        is_last = part == self.course.parts[-1]
        figures = figures_for(steps)
        needed = steps[: last_needed(steps) + 1] if is_last else steps
        if not any(step.runs for step in needed):
            return Run(part, steps, {}, limits, self.source.harmless_stderr)
        code = "\n".join(step.text for step in needed if step.runs).encode()
        used = libraries(files | {"__main__.py": code}, ["__main__"])
        more = [name for name in used.preloaded if not self._is_imported(name)]
        # However many cells loop, each of those that were given out still gets its turn.
        cells = sum(cell.is_code for cell in self.source.notebooks[part])
        budget = Budget(self.course.limits.student_seconds + cells * limits.question_seconds)
        sandbox = self.sandbox.with_modules(self.modules)
        preloaded = Libraries(more, [], used.helpers)
        with Program(sandbox, dict(files), [], limits, preloaded, budget) as program:
            outcomes = run_cells(program, needed, figures)
            if not is_last:
                _lay_over(files, written_files(program))
        return Run(part, steps, outcomes, limits, self.source.harmless_stderr)

    def _is_imported(self, library: str) -> bool:
        return any(f"{name}.".startswith(f"{library}.") for name in self.modules)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        cause = self.sandbox.last_words()
        self.sandbox.close()
        if type(error) is GraderError and cause:
            raise GraderError(f"{error}: {cause}") from error


def _for_a_cell(limits: Limits, seconds: float) -> Limits:
    return replace(limits, call_seconds=seconds, question_seconds=seconds, wall_seconds=seconds)


def _lay_over(files: Files, above: Files) -> None:
    """Add files, and remove those that are in the way, as a file `a` is of `a/b`."""
    folders = {folder for name in above for folder in _folders_of(name)}
    for name in list(files):
        if name in folders or not above.keys().isdisjoint(_folders_of(name)):
            del files[name]
    files |= above


def _folders_of(name: str) -> list[str]:
    return list(accumulate(name.split("/")[:-1], "{}/{}".format))


def _missing(part: str, cells: list[SourceCell]) -> dict[str, QuestionResult]:
    text = f"{part}.ipynb was not handed in."
    return {
        cell.question: QuestionResult(0.0, cell.points, "missing", [text], ["missing"])
        for cell in cells
        if cell.question
    }
