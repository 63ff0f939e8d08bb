"""Times every command and every format, on untidy classes of 1, 300 and 3,000 students.

Other sizes can be given as arguments.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.classes import untidy_class
from benchmarks.timing import AUTOGRADER, grading, prepare_environment, report, seconds

GIT = ["git", "-c", "user.name=Sample", "-c", "user.email=sample@example.org"]


def as_notebook(modules: dict[str, str]) -> str:
    texts = (text.partition("def main(")[0] for text in modules.values())
    texts = (re.sub("from decision_tree import .*", "", text) for text in texts)
    sources = [piece for text in texts for piece in text.split("\n\n\n")]
    cells = [{"cell_type": "code", "source": each} for each in sources]
    return json.dumps({"cells": cells})


def write_class(folder: Path, count: int, seed: int) -> None:
    roster = ["id,repo"]
    (folder / "notebooks").mkdir(parents=True)
    for name, modules in untidy_class(count, seed):
        (folder / "notebooks" / f"{name}.ipynb").write_text(as_notebook(modules))
        (student := folder / "folders" / name).mkdir(parents=True)
        for filename, text in modules.items():
            (student / filename).write_text(text)
        repository = folder / "repositories" / name
        git = [*GIT, f"--git-dir={repository}", f"--work-tree={student}"]
        subprocess.run(["git", "init", "--quiet", "--bare", "--template=", repository], check=True)
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", "Work"], check=True)
        roster.append(f"{name},{repository.as_uri()}")
    (folder / "roster.csv").write_text("\n".join(roster))
    seconds([sys.executable, "-m", "tests.intake.downloads", folder / "folders", folder])


def time_class(folder: Path) -> None:
    plain = grading(folder / "folders", runs=1)
    report("  grade, folders", f"{plain:.2f} s")
    roster, collected = folder / "roster.csv", folder / "collected"
    took = seconds([AUTOGRADER, "collect", "--roster", roster, "--out", collected])
    report("  collect, from local repositories", f"{took:.2f} s")
    sources = {
        "canvas.zip": ["--roster", folder / "canvas.csv"],
        "moodle.zip": ["--roster", folder / "moodle.csv"],
        "notebooks": [],
        "collected": ["--roster", roster],
    }
    for name, options in sources.items():
        took = grading(folder / name, *options, runs=1)
        report(f"  grade, {name}", f"{took:.2f} s, {took / plain:.2f} times folders")
    shards = [folder / "shard-1", folder / "shard-2"]
    for number, out in enumerate(shards, 1):
        seconds([AUTOGRADER, "grade", folder / "folders", "--shard", f"{number}/2", "--out", out])
    took = seconds([AUTOGRADER, "merge", *shards, "--out", folder / "merged"])
    report("  merge", f"{took:.2f} s")
    results = folder / "collected-results"
    again = [AUTOGRADER, "grade", collected, "--roster", roster, "--out", results]
    report("  grade again, unchanged", f"{seconds(again):.2f} s")
    marks = folder / "marks.csv"
    marks.write_text("id,question,points\nsample-0001,entropy,1\n")
    report("  grade again, after a hand mark", f"{seconds([*again, '--marks', marks]):.2f} s")
    report("  grade --only", f"{seconds([*again, '--only', 'sample-0001']):.2f} s")
    took = seconds([AUTOGRADER, "publish", results, "--roster", roster, "--yes"])
    report("  publish, to local repositories", f"{took:.2f} s")


def main() -> None:
    prepare_environment()
    seed = random.randrange(10**6)
    print(f"Seed {seed}")
    with tempfile.TemporaryDirectory() as name:
        report("release --check", f"{seconds([AUTOGRADER, 'release', '--check']):.2f} s")
        for kind in ("repo", "nbgrader", "gradescope"):
            took = seconds([AUTOGRADER, "release", "--format", kind, "--to", Path(name, kind)])
            report(f"release --format {kind}", f"{took:.2f} s")
        report("new", f"{seconds([AUTOGRADER, 'new', Path(name, 'new')]):.2f} s")
        for count in map(int, sys.argv[1:] or (1, 300, 3000)):
            print(f"A class of {count}")
            took = seconds([AUTOGRADER, "samples", Path(name, f"samples-{count}"), count])
            report("  samples", f"{took:.2f} s")
            write_class(Path(name, str(count)), count, seed)
            time_class(Path(name, str(count)))


if __name__ == "__main__":
    main()
