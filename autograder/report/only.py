"""--only: one student's new result, among the others' from the last run."""

from pathlib import Path

import msgspec

from autograder.gradebook.shards import join
from autograder.model.errors import UsageError
from autograder.model.results import Results
from autograder.model.submission import Files
from autograder.model.wording import plural
from autograder.report.earlier import read_graded_files


def others_work(out: Path, earlier: Results, new: Results, ids: list[str]) -> dict[str, Files]:
    """The files of all but these students. Refuses unless their results can stay as they are."""
    questions = [[part.questions for part in each.parts] for each in (earlier, new)]
    uploads = [each.upload and (each.upload.platform, each.upload.head) for each in (earlier, new)]
    if earlier.shard:
        problem = "one shard's results"
    elif questions[0] != questions[1] or earlier.max_score != new.max_score:
        problem = "results for other questions or points"
    elif uploads[0] != uploads[1]:
        problem = "results that were made with another kind of --roster"
    else:
        return read_graded_files(out, earlier, but=ids)
    raise UsageError(f"{out} holds {problem}. Grade the whole class, or choose another --out")


def among_the_others(new: Results, earlier: Results | None, everyone: list[str]) -> Results:
    regraded = {student.id for student in new.students}
    if earlier:
        others = [student for student in earlier.students if student.id not in regraded]
        edited = set(earlier.hand_marks) ^ set(new.hand_marks)
        new = join([new, msgspec.structs.replace(earlier, students=others)])
        if any(mark.id not in regraded for mark in edited):
            new.warnings.append(
                "Hand marks have changed for other students too. Run without --only to apply them."
            )
    if absent := len(set(everyone) - {student.id for student in new.students}):
        new.warnings.append(f"Not graded here yet, because of --only: {plural(absent, 'student')}.")
    return new
