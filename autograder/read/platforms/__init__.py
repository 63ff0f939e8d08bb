"""Course platforms' downloads. Each module reads ids by its platform's own rule."""

from collections import defaultdict
from collections.abc import Callable

from autograder.read.entries import Entry
from autograder.read.platforms import blackboard, brightspace, canvas, moodle
from autograder.read.platforms.upload import Known, Upload, Uploads, submission
from autograder.read.walk import CODE
from autograder.records.submission import Submission

PLATFORMS: dict[str, Callable[[list[Entry], Known], Uploads]] = {
    "moodle": moodle.uploads,
    "brightspace": brightspace.uploads,
    "blackboard": blackboard.uploads,
    "canvas": canvas.uploads,
}


def read_download(
    entries: list[Entry], known: Known, is_staff_file: Callable[[Entry], bool]
) -> tuple[list[Submission], list[Entry]]:
    """A download's submissions, and the entries that are not named in its platform's way.

    The platform is the one that explains the most entries. A student chooses only the end of a
    name, so the true platform explains that student's entries too, however many there are.
    """
    unclaimed = [entry for entry in entries if entry.stem not in known.ids]
    readings = {name: read(unclaimed, known) for name, read in PLATFORMS.items()}
    others = [entry for entry in entries if entry.name not in readings["canvas"]]
    if not _is_canvas(_by_student(readings["canvas"]), alone=all(map(is_staff_file, others))):
        readings["canvas"] = {}

    def fit(platform: str) -> tuple[int, bool, int]:
        """In a tie the roster decides, or else the platform whose part of the names ends first."""
        found = readings[platform].values()
        on_roster = any(upload.id in known.ids for upload in found)
        return len(found), on_roster, sum(len(upload.entry.name) for upload in found)

    platform = max(readings, key=fit)
    students = _by_student(readings[platform])
    others = [entry for entry in entries if entry.name not in readings[platform]]
    return [submission(platform, each, known.course) for each in students], others


def _by_student(uploads: Uploads) -> list[list[Upload]]:
    students = defaultdict(list)
    for upload in uploads.values():
        students[upload.id].append(upload)
    return list(students.values())


def _is_canvas(students: list[list[Upload]], *, alone: bool) -> bool:
    """A student's own plot_1_2_a.png is named like an upload, and so is smith_2027_3_hw/."""
    people = [each for each in students if len({upload.name for upload in each}) == 1]
    with_code = [
        each for each in people if any(u.entry.is_container or u.entry.suffix in CODE for u in each)
    ]
    return len(people) * 2 > len(students) and (alone or len(with_code) > 1)
