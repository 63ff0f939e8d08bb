import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="confinement takes Linux")


def write_submissions(folder, submissions):
    for student, files in submissions.items():
        for name, content in files.items():
            path = folder / student / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def lost(student):
    """The questions that did not get full marks."""
    return [name for name, q in student["questions"].items() if q["score"] < q["max_score"]]


def said(student, question):
    return "\n".join(student["questions"][question]["messages"])
