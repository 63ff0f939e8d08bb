"""Builds platform downloads of a class, with the mess that real ones have.

`python -m tests.intake.downloads CLASS OUT` turns a folder for each student into both downloads.
"""

import csv
import io
import re
import sys
import tarfile
import zipfile
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

PDF = b"%PDF-1.7\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def tarred(files, compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def encrypted(files):
    """A zip whose members carry the flag that a password sets."""
    data = bytearray(zipped(files, zipfile.ZIP_STORED))
    for header in re.finditer(b"PK\1\2", bytes(data)):
        data[header.start() + 8] |= 1
    return bytes(data)


def under(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def renamed(files, pattern):
    return {pattern.format(name.removesuffix(".py")): data for name, data in files.items()}


def superseded(files):
    """An earlier attempt, which must not be the one graded."""
    return {name: data.replace(b"return ", b"return 1 + ") for name, data in files.items()}


def as_stubs(files):
    stub = rb"def \1():\n    # YOUR CODE HERE\n    raise NotImplementedError()\n"
    return {
        name: b"".join(m.expand(stub) for m in re.finditer(rb"def (\w+)", data))
        for name, data in files.items()
    }


def with_clutter(files):
    environment = {f"env/lib/python3.12/site-packages/lib/m{n}.py": b"" for n in range(40)}
    return {
        **under("hw", files),
        **under("hw/.ipynb_checkpoints", superseded(files)),
        **under("__MACOSX/hw", renamed(files, "._{}.py")),
        **under("hw", environment),
        "hw/env/pyvenv.cfg": b"",
        "hw/.git/HEAD": b"ref: refs/heads/main\n",
    }


# Each gives a student's uploads, oldest first, and must not change the mark.
MESSES = [
    lambda files: files,
    lambda files: {"hw.zip": zipped(files)},
    lambda files: renamed(files, "{} (1).py"),
    lambda files: {"hw.zip": zipped(with_clutter(files))},
    lambda files: {name.title(): data for name, data in files.items()},
    lambda files: superseded(files) | renamed(files, "{}-2.py"),
    lambda files: {"outer.zip": zipped({"a/inner.zip": zipped(under("b/c", files))})},
    lambda files: {"hw.zip": zipped(as_stubs(files) | under("mine", files))},
    lambda files: {"hw.zip": zipped(files | under("old", superseded(files)))},
    lambda files: files | {"report.pdf": PDF},
    lambda files: {"hw.tar.gz": tarred(under("hw", files))},
    lambda files: {name: data.decode().encode("utf-16") for name, data in files.items()},
]
# Each is refused with a reason that has these words.
UNREADABLE = {
    "corrupt": lambda files: {"hw.zip": zipped(files)[:-40]},
    "encrypted": lambda files: {"hw.zip": encrypted(files)},
    "only answers.pdf": lambda files: {"answers.pdf": PDF},
    "leaves its folder": lambda files: {"hw.zip": zipped(under("../..", files))},
    "larger than the limit": lambda files: dict.fromkeys(files, b"#" * 3_000_000),
    "nested deeper": lambda files: {"hw.zip": zipped(under("/".join("a" * 30), files))},
}


@dataclass
class Download:
    zip: Path
    roster: Path
    graded: dict = field(default_factory=dict)  # platform id: the folder that it must mark like
    refused: dict = field(default_factory=dict)  # platform id: words in the reason
    missing: list = field(default_factory=list)


def _students(folders, download, first_id):
    """Yields the class, then one student for each kind of refusal, then one who is missing."""
    ids = map(str, count(first_id))
    for number, folder in enumerate(sorted(filter(Path.is_dir, folders.iterdir()))):
        files = {path.name: path.read_bytes() for path in sorted(folder.glob("*.py"))}
        download.graded[id_ := next(ids)] = folder.name
        yield id_, MESSES[number % len(MESSES)](files)
    for words, spoil in UNREADABLE.items():
        download.refused[id_ := next(ids)] = words
        yield id_, spoil(files)
    download.missing.append(id_ := next(ids))
    yield id_, {}


def _save(download, members, rows):
    download.zip.parent.mkdir(parents=True, exist_ok=True)
    download.zip.write_bytes(zipped(members))
    with download.roster.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    return download


def canvas(folders, out):
    download = Download(out / "canvas.zip", out / "canvas.csv")
    members, attachments = {}, count(900_000)
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 1 (5512)"],
        ["    Points Possible", "", "", "", "", "100.00"],
    ]
    for id_, uploads in _students(folders, download, 4000):
        late = "_LATE" if int(id_) % 13 == 5 else ""
        for name, data in uploads.items():
            members[f"sampleé{id_}{late}_{id_}_{next(attachments)}_{name}"] = data
        rows.append([f"Sample, É{id_}", id_, f"00{id_}", f"s{id_}", "A", ""])
    return _save(download, members, [*rows, ["Student, Test", "99999", "", "", "A", ""]])


def moodle(folders, out, separator="_/"):
    """`separator` is "_/" up to Moodle 4.0, "/" from 4.1, and "_" without folders."""
    download = Download(out / "moodle.zip", out / "moodle.csv")
    header = (
        "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
        "Last modified (submission),Last modified (grade),Feedback comments"
    )
    members, rows = {}, [header.split(",")]
    for id_, uploads in _students(folders, download, 700):
        student = f"Sample É{id_}"
        for name, data in uploads.items():
            members[f"{student}_{id_}_assignsubmission_file{separator}{name}"] = data
        status = "Submitted for grading" if uploads else "No submission"
        time = "Monday, 1 March 2027, 9:30 PM" if uploads else "-"
        who = [f"Participant {id_}", student, f"s{id_}@example.org"]
        rows.append([*who, status, "", "100.00", "Yes", time, "-", ""])
    return _save(download, members, rows)


if __name__ == "__main__":
    for build in (canvas, moodle):
        print(build(Path(sys.argv[1]), Path(sys.argv[2])).zip)
