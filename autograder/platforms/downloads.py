"""Recognises which platform a download is from. Each platform reads its own names."""

from collections.abc import Callable, Collection

from autograder.course.settings import Course
from autograder.intake.entries import Entry
from autograder.model.submission import Submission
from autograder.platforms import blackboard, brightspace
from autograder.platforms.attempts import by_student, submission
from autograder.platforms.canvas import download as canvas
from autograder.platforms.moodle import download as moodle

READERS = {
    "moodle": moodle.read_names,
    "brightspace": brightspace.read_names,
    "blackboard": blackboard.read_names,
    "canvas": canvas.read_names,
}


def read_download(
    entries: list[Entry],
    course: Course,
    ids: Collection[str],
    is_staff_file: Callable[[Entry], bool],
) -> tuple[list[Submission], list[Entry]]:
    """Return a download's submissions, and the entries that are not named in its platform's way.

    The platform is the one that explains the most entries. A student chooses only the end of a
    name, so the true platform explains that student's entries too, however many there are.
    """
    unclaimed = [entry for entry in entries if entry.stem not in ids]
    readings = {name: read(unclaimed, course, ids) for name, read in READERS.items()}
    others = [entry for entry in entries if entry.name not in readings["canvas"]]
    if not canvas.is_download(readings["canvas"], alone=all(map(is_staff_file, others))):
        readings["canvas"] = {}

    def fit(platform: str) -> tuple[int, bool, int, int]:
        """Rank a reading. The last resort is whose part of the names ends first."""
        items = readings[platform].values()
        on_roster = any(item.id in ids for item in items)
        evidence = sum(item.evidence for item in items)
        return len(items), on_roster, evidence, sum(len(item.entry.name) for item in items)

    platform = max(readings, key=fit)
    others = [entry for entry in entries if entry.name not in readings[platform]]
    return [submission(platform, items, course) for items in by_student(readings[platform])], others
