"""Chooses which of a student's files a collection keeps, and packs them as a zip."""

from autograder.formats.zips import zipped
from autograder.intake.entries import CODE, DOCUMENTS, Entry, folder_of
from autograder.intake.limits import MAX_READ, MB
from autograder.intake.listing import Listing
from autograder.model.errors import Refused
from autograder.model.wording import listed

NEVER_READ = DOCUMENTS  # kept as empty files, so that a note can name them


def pack(entries: list[Entry]) -> tuple[bytes, list[str]]:
    """The zip, and doubts about what did not fit. Code goes in first, then the smallest files."""
    files = Listing(folder_of("", entries), unzip=False).files
    files.sort(key=lambda file: (file.entry.suffix not in CODE, file.entry.size))
    kept, room, left_out = {}, MAX_READ, []
    limit = f"the limit of {MAX_READ // MB} MB"
    for file in files:
        entry = file.entry
        if not entry.is_file or entry.suffix in NEVER_READ:
            kept[file.path] = b""
        elif entry.size <= room:
            room -= entry.size
            kept[file.path] = entry.read(MAX_READ)
        elif entry.suffix in CODE:
            raise Refused(f"Its code is over {limit}.")
        else:
            left_out.append(file.path)
    doubts = [f"Not collected, as it would pass {limit}: {listed(left_out)}."] if left_out else []
    return zipped(kept, links={file.path for file in files if not file.entry.is_file}), doubts
