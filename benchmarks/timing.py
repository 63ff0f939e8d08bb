"""Clocks and a memory gauge for whole commands."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

AUTOGRADER = str(Path(sys.executable).with_name("autograder"))


def seconds(command: Sequence[object], runs: int = 1, cwd: Path | None = None) -> float:
    """Return the median time from the start of the command to its end."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, check=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def grading(path: Path, *options: object, runs: int = 3, checkout: Path | None = None) -> float:
    """Return the median time to grade, into an empty folder each time."""
    out = path.with_name(f"{path.name}-results")
    command = [sys.executable, "-m", "autograder"] if checkout else [AUTOGRADER]
    times = []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        times.append(seconds([*command, "grade", path, "--out", out, *options], cwd=checkout))
    return statistics.median(times)


def peak_megabytes(command: Sequence[object]) -> float:
    """Run a command, and return the most memory of all its processes, sampled every 2 seconds."""
    run, peak = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL), 0
    while run.poll() is None:
        total = 0
        with suppress(psutil.Error):
            first = psutil.Process(run.pid)
            for process in (first, *first.children(recursive=True)):
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss  # counts each shared page once
        peak = max(peak, total)
        with suppress(subprocess.TimeoutExpired):
            run.communicate(timeout=2)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, run.args)
    return peak / 1e6


def report(label: str, figure: str) -> None:
    print(f"{label:<58}{figure}", flush=True)


def prepare_environment() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # every tool may keep its bytecode
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the peers start sooner with it, as the grader does
    os.environ["PATH"] = f"{Path(AUTOGRADER).parent}{os.pathsep}{os.environ['PATH']}"
