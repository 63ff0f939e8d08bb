"""autograder new: write a small assignment to start from."""

import shlex
from argparse import Namespace

from autograder.course.assignment import PACKAGE
from autograder.model.errors import UsageError
from autograder.release.folders import read_folder, write_folder

NEXT = """\
Wrote a small assignment in {folder}. To try it:

    autograder samples sample-class --course {course}
    autograder grade sample-class --course {course}
    autograder release --course {course}

Then put your own code in solutions/, and your own tests in grading/."""


def run(options: Namespace) -> int:
    folder, files = options.folder, read_folder(PACKAGE / "release" / "starter")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    for name in sorted({path.partition("/")[0] for path in files}):
        if (folder / name).exists():
            raise UsageError(f"{folder / name} is already there. Name a new folder")
    write_folder(folder, files)
    print(NEXT.format(folder=folder, course=shlex.quote(str(folder / "course.toml"))))
    return 0
