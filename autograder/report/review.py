"""The flags that take the whole class, or the last run, to see. None of them changes a mark."""

from collections import Counter, defaultdict

from autograder.model.results import PartOutline, QuestionResult, Results, StudentResult
from autograder.model.submission import Files, answer_path
from autograder.model.wording import first_of, points
from autograder.report.code import as_text, paths_of
from autograder.report.overview import IDENTICAL
from autograder.source import is_untouched

Rows = set[tuple[str, str]]  # the id and question of each hand mark


def review(
    results: Results, work: dict[str, Files], earlier: Results | None
) -> list[list[StudentResult]]:
    """Adds the flags, and returns the sets of students whose submissions are identical."""
    for student in results.students:  # a shard, or the last run, compared them with other students
        student.flags = [f for f in dict.fromkeys(student.flags) if not f.startswith(IDENTICAL)]
    if earlier:
        _flag_hand_marks(results, earlier)
    identical = _identical(results, work)
    for same in identical:
        teams = Counter(each.team for each in same)
        for student in same:
            others = (each.id for each in same if each.team != student.team)
            student.flags.append(
                f"{IDENTICAL} {first_of(others, len(same) - teams[student.team])}."
            )
    return identical


def _identical(results: Results, work: dict[str, Files]) -> list[list[StudentResult]]:
    """Those who handed in the same files, but for line ends."""
    by_files = defaultdict(list)
    for student in results.students:
        if files := work.get(student.id):
            texts = tuple((path, files[path].replace(b"\r", b"")) for path in student.files)
            by_files[texts].append(student)
    found = [
        same
        for same in by_files.values()
        if len({each.team for each in same}) > 1
        and _is_own_work(same[0], work[same[0].id], results.parts)
    ]
    return sorted(found, key=len, reverse=True)


def _is_own_work(student: StudentResult, files: Files, parts: list[PartOutline]) -> bool:
    """Whether it is more than the stubs, which mostly earn nothing."""
    if any(question.state in ("unmarked", "marked") for question in student.questions.values()):
        return True
    for part in parts if student.raw_score else []:
        texts = [as_text(files[path]) for path in paths_of(part, files)]
        for function in part.functions.values() or [""]:
            if texts and not any(is_untouched(text, function) for text in texts):
                return True
    return False


def _flag_hand_marks(results: Results, earlier: Results) -> None:
    before = {student.id: student for student in earlier.students}
    rows, old_rows = ({(m.id, m.question) for m in each.hand_marks} for each in (results, earlier))
    marked = {question for _, question in rows}
    for student in results.students:
        old = before.get(student.id) or StudentResult(student.id, "missing")
        for id_ in filter(marked.__contains__, student.questions | old.questions):
            flag = _doubt(id_, old, student, old_rows, rows)
            if flag and flag not in student.flags:  # a shard may have raised it already
                student.flags.append(flag)


def _doubt(id_: str, old: StudentResult, new: StudentResult, old_rows: Rows, rows: Rows) -> str:
    """Why a person should look again at the hand mark on this question, or ""."""
    was, now = old.questions.get(id_), new.questions.get(id_)
    if now and now.marked_as and was:
        rewritten = old.files.get(answer_path(id_)) != new.files.get(answer_path(id_))
        what = "the answer has changed" if rewritten else _difference(was, now)
        return what and f"Check the hand mark on {id_}: since the last run, {what}."
    if now and now.marked_as:
        inherited = now.marked_as != new.id and (now.marked_as, id_) in old_rows
        return f"Newly gets the hand mark of {now.marked_as} on {id_}." if inherited else ""
    had = was and (was.marked_as or was.answer_group)
    if (had, id_) in rows and was != now:
        state = now.state if now else "not graded"
        return f"The hand mark of {had} no longer applies: {id_} is now {state}."
    return ""


def _difference(was: QuestionResult, now: QuestionResult) -> str:
    found = []
    if was.graders_mark != now.graders_mark:
        marks = points(was.graders_mark), points(now.graders_mark)
        found.append("the grader's mark went from {} to {}".format(*marks))
    recorded = was.answer_group or was.state != "wrong"  # format 1 began without groups
    carried = now.marked_as == was.answer_group  # which has a flag of its own
    if recorded and not carried and was.answer_group != now.answer_group:
        groups = was.answer_group or "none", now.answer_group or "none"
        found.append("the answer group went from {} to {}".format(*groups))
    return " and ".join(found)
