"""make bench: times the grader beside its peers, on a class that it has not seen before."""

import argparse
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from autograder import samples
from benchmarks import peers
from benchmarks.timing import (
    AUTOGRADER,
    grading,
    peak_megabytes,
    prepare_environment,
    report,
    seconds,
)

CLASS, LARGE, PEER_SAMPLE = 300, 3000, 60
LOOP = "while True: pass"


def against_peers(folder: Path, students: list[tuple[str, dict[str, str]]]) -> None:
    samples.write_submissions(folder / "class", students)
    ours = grading(folder / "class", runs=5)
    report("  autograder grade", f"{ours:.2f} s")
    results = json.loads((folder / "class-results" / "results.json").read_bytes())
    perfect = {each["id"] for each in results["students"] if each["score"] == 100}
    # A run of consecutive samples has the class's share of mistakes and of large libraries.
    sample = [folder / "class" / name for name, _ in students[:PEER_SAMPLE]]
    for name, peer in (("pytest", peers.with_pytest), ("nbgrader", peers.with_nbgrader)):
        for data, setup in peers.DATA.items():
            took, passed = peer(sample, folder / f"{name} {data}", setup)
            if passed != perfect.intersection(path.name for path in sample):
                sys.exit(f"{name} and the grader disagree about who has full marks")
            took *= len(students) / len(sample)
            report(f"  {name}, data from {data}", f"{took:.0f} s, {took / ours:.1f} times")


def one_student(folder: Path) -> None:
    samples.write_submissions(folder, [("one", samples.modules())])
    commands = ([AUTOGRADER, "grade", "."], peers.pytest_command(folder / "tests", ""))
    turns = [[seconds(command, cwd=folder / "one") for command in commands] for _ in range(15)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    report("One submission, cold", f"{ours:.3f} s; plain pytest {theirs:.3f} s")
    report("autograder --help", f"{seconds([AUTOGRADER, '--help'], runs=9):.3f} s")


def loops(folder: Path) -> None:
    everything = [question.id for question in samples.stubs()]
    helper = samples.modules(dict.fromkeys(everything, "from spin import spin\nspin()"))
    cases = {
        "nothing loops": samples.modules(),
        "entropy loops": samples.modules({"entropy": LOOP}),
        "update loops": samples.modules({"update": LOOP}),
        "a helper that every function calls loops": helper | {"spin.py": f"def spin():\n {LOOP}"},
        "everything loops": samples.modules(dict.fromkeys(everything, LOOP)),
        "everything sleeps": samples.modules(
            dict.fromkeys(everything, "import time\ntime.sleep(99)")
        ),
    }
    sleepy = cases["everything loops"]["pac.py"] + "import time\ntime.sleep(1.8)\n"
    cases["everything loops, after a slow import"] = cases["everything loops"] | {"pac.py": sleepy}
    for label, files in cases.items():
        samples.write_submissions(folder, [("one", files)])
        report(f"  {label}", f"{seconds([AUTOGRADER, 'grade', folder / 'one']):.2f} s")


def scale(folder: Path, seed: int) -> None:
    times = []
    for count in (CLASS, LARGE):
        samples.write_class(folder / str(count), count, seed)
        times.append(grading(folder / str(count), runs=1))
    command = [AUTOGRADER, "grade", folder / str(LARGE), "--out", folder / "again"]
    figure = f"{times[1]:.1f} s, {times[1] / times[0]:.1f} times {CLASS}"
    report(f"{LARGE} submissions", f"{figure}, {peak_megabytes(command):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    seed = parser.parse_args().seed
    prepare_environment()
    print(f"Python {sys.version.split()[0]}, {peers.CORES} cores, seed {seed}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{CLASS} submissions (the peers are timed on {PEER_SAMPLE}, and scaled)")
        against_peers(folder / "peers", list(samples.mixed_class(CLASS, seed)))
        one_student(folder / "one")
        scale(folder / "scale", seed)
        print("One submission in which")
        loops(folder / "loops")


if __name__ == "__main__":
    main()
