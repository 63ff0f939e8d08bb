"""The engine's own assignment, in tests/small/: 100 points, two parts, four functions."""

import re
import textwrap
from pathlib import Path

from autograder.course.settings import read_course

FOLDER = Path(__file__).with_name("small")
COURSE_FILE = FOLDER / "course.toml"
SOURCE = f"source = '{FOLDER}'\n"  # the first line of any other course file for it
COURSE = read_course(COURSE_FILE)
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
ANSWER = re.compile(r"(?s)(def (\w+)\(.*?\n)    ### BEGIN SOLUTION\n(.*?)    ### END SOLUTION\n")


def modules(**bodies):
    """Each module's text by file name: right, but for these function bodies. None is the stub."""

    def fill(found):
        body = bodies.get(found[2], textwrap.dedent(found[3]))
        return found[1] + textwrap.indent((body or STUB).rstrip(), "    ") + "\n"

    paths = sorted((FOLDER / "solutions").glob("*.py"))
    return {path.name: ANSWER.sub(fill, path.read_text(encoding="utf-8")) for path in paths}
