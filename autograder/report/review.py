"""What it takes the whole class, or the last run, to see. None of it changes a mark."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from autograder.formats.spreadsheet import as_csv
from autograder.gradebook.marks import RowKey, group_ids
from autograder.model.flags import Flag, flag
from autograder.model.results import HandMark, PartOutline, QuestionResult, Results, StudentResult
from autograder.model.submission import Files, answer_path
from autograder.model.wording import first_of, plural, points
from autograder.report.answers import marks_csv
from autograder.report.code import paths_of
from autograder.report.folder import digest
from autograder.source import imports, is_untouched

TOTAL = "(total)"


class Change(NamedTuple):
    student: StudentResult
    question: str  # or TOTAL, for the final score
    before: float | None
    after: float | None
    why: str

    @property
    def by(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        return round(self.after - self.before, 4)

    def describe(self) -> str:
        if self.before is None and self.after is None:
            return "no score yet"
        before, after = (points(value) or "no mark" for value in (self.before, self.after))
        return f"{before} -> {after}" + (f" ({self.by:+g})" if self.by else "")


class DroppedMarks(NamedTuple):
    """The last run's hand marks that this run was not given."""

    marks: list[HandMark]

    @property
    def file_name(self) -> str:
        """The name of their copy. It follows the contents, so no other copy is replaced."""
        return f"dropped-marks-{digest(marks_csv(self.marks))[:8]}.csv"

    def describe(self) -> str:
        ids = defaultdict(list)
        for mark in self.marks:
            ids[mark.question].append(mark.id)
        lines = [
            f"This run lacks {plural(len(self.marks), 'hand mark')} of the last. The results "
            f"folder has a copy, {self.file_name}: to restore them, give it as one more --marks."
        ]
        lines += [f"{question}: {', '.join(marked)}" for question, marked in ids.items()]
        return "\n".join(lines)


def dropped_marks(earlier: Results | None, results: Results) -> DroppedMarks | None:
    """Find the rows that are gone, or that have kept a comment but lost their number."""
    rows = {(mark.id, mark.question): mark for mark in results.hand_marks}
    dropped = []
    for old in earlier.hand_marks if earlier else []:
        new = rows.get((old.id, old.question))
        if new is None or (old.has_number and not new.has_number):
            dropped.append(old)
    return DroppedMarks(dropped) if dropped else None


# Identical submissions


def flag_identical(results: Results, work: dict[str, Files]) -> list[list[StudentResult]]:
    """Flag the students who handed in the same files as another, and return each such set."""
    identical = _identical(results, work)
    for student in results.students:  # a shard compared them with fewer students
        student.set_flags([old for old in student.flag_details if old.kind != "identical"])
    for same in identical:
        teams = Counter(student.team for student in same)
        for student in same:
            ids = (other.id for other in same if other.team != student.team)
            others = first_of(ids, len(same) - teams[student.team])
            _add_flag(student, flag("identical", others=others))
    return identical


def _add_flag(student: StudentResult, new: Flag) -> None:
    """Add a flag, in place of a stored one that has the same words and no kind."""
    student.set_flags([*(old for old in student.flag_details if old.text != new.text), new])


def _identical(results: Results, work: dict[str, Files]) -> list[list[StudentResult]]:
    """Find those whose parts, the modules that they import, and answers are all the same."""

    def parts_and_answers(files: Files) -> list[str]:
        modules = [path for part in results.parts for path in paths_of(part, files)]
        return modules + sorted(path for path in files if path.startswith("answers/"))

    def imported(files: Files) -> list[str]:
        modules = (files[path] for part in results.parts for path in paths_of(part, files))
        names = {name.replace(".", "/") for module in modules for name in imports(module)}
        return sorted(f"{name}.py" for name in names if f"{name}.py" in files)

    # Reading imports is slow, so it is done only for those whose parts are the same.
    found = [
        same
        for alike in _with_same_files(results.students, work, parts_and_answers)
        for same in _with_same_files(alike, work, imported)
        if _is_own_work(same[0], work[same[0].id], results.parts)
    ]
    return sorted(found, key=len, reverse=True)


def _with_same_files(
    students: list[StudentResult], work: dict[str, Files], choose: Callable[[Files], list[str]]
) -> list[list[StudentResult]]:
    """Find the sets, of more than one team, whose chosen files differ at most in line ends."""
    by_files = defaultdict(list)
    for student in students:
        if files := work[student.id]:
            contents = tuple((path, files[path].replace(b"\r", b"")) for path in choose(files))
            by_files[contents].append(student)
    return [same for same in by_files.values() if len({student.team for student in same}) > 1]


def _is_own_work(student: StudentResult, files: Files, parts: list[PartOutline]) -> bool:
    """Say whether the work is more than the stubs, which in some suites earn a few marks."""
    states = {result.state for result in student.questions.values()}
    if states & {"unmarked", "marked"} or states == {"right"}:
        return True
    for part in parts if student.raw_score else []:
        modules = [files[path] for path in paths_of(part, files)]
        for function in part.functions.values() or [""]:
            if modules and not any(is_untouched(module, function) for module in modules):
                return True
    return False


# Hand marks after a regrade


def flag_hand_marks(results: Results, earlier: Results) -> None:
    """Flag the hand marks whose grounds have changed since the last run."""
    before = {student.id: student for student in earlier.students}
    rows = {(mark.id, mark.question) for mark in results.hand_marks}
    old_rows = {(mark.id, mark.question) for mark in earlier.hand_marks}
    marked = {question for _, question in rows}
    for student in results.students:
        old = before.get(student.id) or StudentResult(student.id, "missing")
        for question in student.questions | old.questions:
            if question in marked and (doubt := _doubt(question, old, student, old_rows, rows)):
                _add_flag(student, doubt)


def _doubt(
    question: str, old: StudentResult, new: StudentResult, old_rows: set[RowKey], rows: set[RowKey]
) -> Flag | None:
    """Return the reason, if there is one, to look again at the hand mark on this question."""
    was, now = old.questions.get(question), new.questions.get(question)
    if now and now.marked_as and was:
        if _answer_digests(old, question) != _answer_digests(new, question):
            return flag("mark-outdated", question, change="the answer has changed")
        change = _difference(question, was, now)
        return flag("mark-outdated", question, change=change) if change else None
    if now and now.marked_as:
        is_inherited = now.marked_as != new.id and (now.marked_as, question) in old_rows
        return flag("mark-gained", question, marked_as=now.marked_as) if is_inherited else None
    if not was or (now and (now.state, now.answer_group) == (was.state, was.answer_group)):
        return None
    for id_ in [was.marked_as] if was.marked_as else group_ids(was.answer_group, question):
        if (id_, question) in rows:
            state = now.state if now else "not graded"
            return flag("mark-lost", question, marked_as=id_, state=state)
    return None


def _answer_digests(student: StudentResult, question: str) -> list[str]:
    """Return the digests of a written answer and its pictures."""
    text = answer_path(question)
    pictures = text.removesuffix(".md") + "/"
    return [d for path, d in student.files.items() if path == text or path.startswith(pictures)]


def _difference(question: str, was: QuestionResult, now: QuestionResult) -> str:
    found = []
    if was.graders_mark != now.graders_mark:
        old, new = points(was.graders_mark), points(now.graders_mark)
        found.append(f"the grader's mark went from {old} to {new}")
    is_recorded = was.answer_group or was.state != "wrong"  # format 1 began without groups
    is_carried = now.marked_as in group_ids(was.answer_group, question)  # which has its own flag
    is_same = was.answer_group in (now.answer_group, *group_ids(now.answer_group, question))
    if is_recorded and not is_carried and not is_same:
        old, new = was.answer_group or "none", now.answer_group or "none"
        found.append(f"the answer group went from {old} to {new}")
    return " and ".join(found)


# What a rerun changed


def changes(earlier: Results, results: Results) -> list[Change]:
    """List each changed student's questions, and then their total."""
    before = {student.id: student for student in earlier.students}
    after = {student.id: student for student in results.students}
    found = []
    for id_ in sorted(before | after):
        old, new = before.get(id_), after.get(id_)
        if old and new:
            found += _changes_of(old, new)
        elif new:
            found.append(Change(new, TOTAL, before=None, after=new.score, why="new in the results"))
        elif old:
            why = "no longer in the results"
            found.append(Change(old, TOTAL, before=old.score, after=None, why=why))
    return found


def _changes_of(old: StudentResult, new: StudentResult) -> list[Change]:
    found = []
    for id_ in new.questions | old.questions if old.status == new.status else {}:
        was, now = old.questions.get(id_), new.questions.get(id_)
        before, after = _mark_of(was), _mark_of(now)
        if before != after:
            by_hand = was and now and was.graders_mark == now.graders_mark
            found.append(Change(new, id_, before, after, "hand mark" if by_hand else "the checks"))
    if not found and (old.score, old.status) == (new.score, new.status):
        return []
    why = [change.why for change in found]
    if old.status != new.status:
        why.append(f"was {old.status}, now {new.status}")
    if old.files and new.files and old.files != new.files:
        why.append("other files")
    if old.override != new.override:
        why.append("override")
    elif old.late_penalty != new.late_penalty and None not in (old.score, new.score):
        why.append("lateness")  # the penalty is 0 while there is no score, whatever the time
    return [*found, Change(new, TOTAL, old.score, new.score, "; ".join(dict.fromkeys(why)))]


def _mark_of(result: QuestionResult | None) -> float | None:
    return result.score if result and result.state != "unmarked" else None


def changes_csv(found: list[Change]) -> bytes:
    head = ["id", "name", "question", "before", "after", "change", "why"]
    rows = [
        [c.student.id, c.student.name, c.question, c.before, c.after, c.by, c.why] for c in found
    ]
    return as_csv([head, *rows])
