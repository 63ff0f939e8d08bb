"""make bench: times the grader beside its peers, on a class that it has not seen before."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from autograder.suite import samples
from benchmarks import peers

AUTOGRADER = str(Path(sys.executable).with_name("autograder"))
CLASS, LARGE, PEER_SAMPLE = 300, 3000, 60
LOOP = "while True: pass"


def seconds(command: Sequence[object], runs: int = 1, cwd: Path | None = None) -> float:
    """The median, from the start of the command to its end."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, check=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def grading(path: Path, *options: object, runs: int = 3) -> float:
    """Into an empty folder each time."""
    out = path.with_name(f"{path.name}-results")
    times = []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        times.append(seconds([AUTOGRADER, "grade", path, "--out", out, *options]))
    return statistics.median(times)


def peak_megabytes(command: Sequence[object]) -> float:
    """For all the processes together, with each shared page counted once."""
    run, peak = psutil.Popen([*map(str, command)], stdout=subprocess.DEVNULL), 0
    while run.poll() is None:
        total = 0
        for process in (run, *run.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        peak = max(peak, total)
        time.sleep(0.05)
    return peak / 1e6


def report(label: str, figure: str) -> None:
    print(f"{label:<58}{figure}", flush=True)


def against_peers(folder: Path, students: list[tuple[str, dict[str, str]]]) -> None:
    samples.write_submissions(folder / "class", students)
    ours = grading(folder / "class", runs=5)
    report("  autograder grade", f"{ours:.2f} s")
    results = json.loads((folder / "class-results" / "results.json").read_bytes())
    perfect = {each["id"] for each in results["students"] if each["score"] == 100}
    # A run of consecutive samples has the class's share of mistakes and of large libraries.
    sample = [folder / "class" / name for name, _ in students[:PEER_SAMPLE]]
    for name, peer in (("pytest", peers.with_pytest), ("nbgrader", peers.with_nbgrader)):
        took, passed = peer(sample, folder / name)
        if passed != perfect.intersection(path.name for path in sample):
            sys.exit(f"{name} and the grader disagree about who has full marks")
        took *= len(students) / len(sample)
        report(f"  {name}, scaled from {len(sample)}", f"{took:.0f} s, {took / ours:.1f} times")


def one_student(folder: Path) -> None:
    samples.write_submissions(folder, [("one", samples.modules())])
    commands = ([AUTOGRADER, "grade", "."], peers.pytest_command(folder / "tests"))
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
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # every tool may keep its bytecode
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the peers start sooner with it, as the grader does
    print(f"Python {sys.version.split()[0]}, {peers.CORES} cores, seed {seed}")
    mixed = list(samples.mixed_class(2 * CLASS, seed))
    light = [each for each in mixed if not samples.LIBRARY.search("".join(each[1].values()))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{CLASS} submissions, a tenth with SciPy, pandas or scikit-learn")
        against_peers(folder / "mixed", mixed[:CLASS])
        print(f"{CLASS} submissions with NumPy alone")
        against_peers(folder / "light", light[:CLASS])
        one_student(folder / "one")
        scale(folder / "scale", seed)
        print("One submission in which")
        loops(folder / "loops")


if __name__ == "__main__":
    main()
