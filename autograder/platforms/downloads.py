"""Course platforms' downloads. Each module reads ids by its platform's own rule."""

from collections.abc import Callable, Collection

from autograder.course.settings import Course
from autograder.intake.entries import Entry
from autograder.model.submission import Submission
from autograder.platforms.blackboard import download as blackboard
from autograder.platforms.brightspace import download as brightspace
from autograder.platforms.canvas import download as canvas
from autograder.platforms.moodle import download as moodle
from autograder.platforms.upload import by_student, submission

PLATFORMS = {
    "moodle": moodle.uploads,
    "brightspace": brightspace.uploads,
    "blackboard": blackboard.uploads,
    "canvas": canvas.uploads,
}


def read_download(
    entries: list[Entry],
    course: Course,
    ids: Collection[str],
    is_staff_file: Callable[[Entry], bool],
) -> tuple[list[Submission], list[Entry]]:
    """A download's submissions, and the entries that are not named in its platform's way.

    The platform is the one that explains the most entries. A student chooses only the end of a
    name, so the true platform explains that student's entries too, however many there are.
    """
    unclaimed = [entry for entry in entries if entry.stem not in ids]
    readings = {name: read(unclaimed, course, ids) for name, read in PLATFORMS.items()}
    others = [entry for entry in entries if entry.name not in readings["canvas"]]
    if not canvas.is_download(readings["canvas"], alone=all(map(is_staff_file, others))):
        readings["canvas"] = {}

    def fit(platform: str) -> tuple[int, bool, bool, int]:
        """In a tie the roster decides, or else the platform whose part of the names ends first."""
        found = readings[platform].values()
        on_roster = any(upload.id in ids for upload in found)
        # Canvas's shape is the loosest, but it writes names in lower case.
        in_own_case = platform != "canvas" or all(u.name == u.name.lower() for u in found)
        return len(found), on_roster, in_own_case, sum(len(upload.entry.name) for upload in found)

    platform = max(readings, key=fit)
    students = by_student(readings[platform])
    others = [entry for entry in entries if entry.name not in readings[platform]]
    return [submission(platform, each, course) for each in students], others
