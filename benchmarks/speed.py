"""make bench: times the grader beside its peers, on a class that it has not seen before."""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from autograder import samples
from benchmarks import peers
from benchmarks.classes import GRADIENT, LOOP, SECOND, class_for, untidy_class
from benchmarks.own_code import own_seconds
from benchmarks.timing import (
    AUTOGRADER,
    grading,
    peak_megabytes,
    prepare_environment,
    report,
    seconds,
)

CLASS, LARGE, PEER_SAMPLE, GRADIENT_CLASS = 300, 3000, 30, 12
Peer = Callable[[list[Path]], tuple[float, set[str]]]


def against(name: str, peer: Peer, folder: Path, ours: float) -> None:
    """Time a peer on the first samples, which have the class's share of mistakes, and scale."""
    results = json.loads((folder.with_name(f"{folder.name}-results") / "results.json").read_bytes())
    perfect = {each["id"] for each in results["students"] if each["score"] == results["max_score"]}
    sample = sorted(folder.glob("sample-*"))[:PEER_SAMPLE]
    took, passed = peer(sample)
    if passed != perfect.intersection(path.name for path in sample):
        sys.exit(f"{name} and the grader disagree about who has full marks")
    took *= len(results["students"]) / len(sample)
    report(f"  {name}", f"{took:.0f} s, {took / ours:.1f} times the grader's")


def against_peers(folder: Path, seed: int, earlier: Path | None) -> None:
    students = list(samples.mixed_class(CLASS, seed))
    samples.write_submissions(folder / "class", students)
    versions = [earlier, None] if earlier else [None]
    # In turns, since the machine's speed drifts. The last run's results are the current version's.
    turns = [[grading(folder / "class", runs=1, checkout=v) for v in versions] for _ in range(3)]
    *others, ours = map(statistics.median, zip(*turns, strict=True))
    report("  autograder grade", f"{ours:.2f} s")
    for before in others:
        report("  the earlier version", f"{before:.2f} s, {before / ours:.2f} times the grader's")
    against("one pytest process a student", peers.with_pytest, folder / "class", ours)
    nbgrader = partial(peers.with_nbgrader, folder=folder / "nbgrader")
    against("nbgrader autograde", nbgrader, folder / "class", ours)
    own = own_seconds([files for _, files in students]) / peers.CORES
    report("  the students' own code", f"{own:.2f} s; the grader takes {ours / own:.1f} times that")


def rerun(folder: Path) -> None:
    """Time a rerun after one hand mark, beside the first run that it follows."""
    out, marks = folder / "rerun", folder / "marks.csv"
    command = [AUTOGRADER, "grade", folder / "class", "--out", out]
    began = time.perf_counter()
    megabytes = peak_megabytes(command)
    first, times = time.perf_counter() - began, []
    report("  the first run", f"{first:.1f} s, {megabytes:.0f} MB")
    for points in range(3):
        marks.write_text(f"id,question,points\nsample-0001,entropy,{points}\n", encoding="utf-8")
        times.append(seconds([*command, "--marks", marks]))
    again = statistics.median(times)
    report("  a rerun after a hand mark", f"{again:.2f} s, {first / again:.1f} times faster")


def small_assignment(root: Path, folder: Path, count: int, seed: int) -> None:
    """Time an assignment of ordinary tests, under each of its course files."""
    for name, files in class_for(root, count, seed):
        (folder / name).mkdir(parents=True)
        for file, text in files.items():
            (folder / name / file).write_text(text, encoding="utf-8")
    for course in sorted(root.glob("*.toml")):
        ours = grading(folder, "--course", course, runs=1)
        report(f"  autograder grade, with {course.name}", f"{ours:.2f} s")
        against("one pytest process a student", partial(peers.with_pytest, root=root), folder, ours)


def one_call(folder: Path) -> None:
    """Time a call, by the difference that 5,000 make to the reference and nine students."""
    times = []
    for count in (1, 5_001):
        test = f"import hw\ndef test_a():\n    for n in range({count}): assert hw.same(n) == n\n"
        files = {"solutions/hw.py": "def same(x): return x", "grading/test_hw.py": test}
        files |= {f"class/sample-{n}/hw.py": files["solutions/hw.py"] for n in range(2, 11)}
        for name, text in (files | {"course.toml": "source = '.'"}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        times.append(grading(folder / "class", "--course", folder / "course.toml", "--jobs", 1))
    report("One call across the boundary", f"{(times[1] - times[0]) / 50_000 * 1e6:.0f} µs")


def one_student(folder: Path) -> None:
    samples.write_submissions(folder, [("one", samples.modules())])
    commands = ([AUTOGRADER, "grade", "."], peers.pytest_command())
    turns = [[seconds(command, cwd=folder / "one") for command in commands] for _ in range(5)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    report("One submission, cold", f"{ours:.3f} s; plain pytest {theirs:.3f} s")
    report("autograder --help", f"{seconds([AUTOGRADER, '--help'], runs=9):.3f} s")


def loops(folder: Path) -> None:
    everything = [question.id for question in samples.stubs()]
    cases = {
        "entropy loops": samples.modules({"entropy": LOOP}),
        "every function loops": samples.modules(dict.fromkeys(everything, LOOP)),
    }
    for label, files in cases.items():
        samples.write_submissions(folder, [("one", files)])
        report(f"  {label}", f"{seconds([AUTOGRADER, 'grade', folder / 'one']):.2f} s")


def scale(folder: Path, seed: int) -> None:
    for count in (1, CLASS, LARGE):
        samples.write_submissions(folder / str(count) / "class", untidy_class(count, seed))
        print(f"An untidy class of {count}")
        rerun(folder / str(count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--earlier", type=Path, metavar="DIR", help="a checkout to time as well")
    options = parser.parse_args()
    prepare_environment()
    print(f"Python {sys.version.split()[0]}, {peers.CORES} cores, seed {options.seed}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{CLASS} submissions (the peers are timed on {PEER_SAMPLE}, and scaled)")
        against_peers(folder / "peers", options.seed, options.earlier)
        print(f"{CLASS} submissions to the second assignment")
        small_assignment(SECOND, folder / "second", CLASS, options.seed)
        print(f"{GRADIENT_CLASS} submissions to a numerical gradient check")
        small_assignment(GRADIENT, folder / "gradient", GRADIENT_CLASS, options.seed)
        one_call(folder / "call")
        one_student(folder / "one")
        print("One submission in which")
        loops(folder / "loops")
        scale(folder / "scale", options.seed)


if __name__ == "__main__":
    main()
