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


def footprint(command: Sequence[object]) -> tuple[float, float]:
    """Return the peak megabytes of all processes, and the first one's share of their time."""
    began = psutil.cpu_times()
    run, peak, own = psutil.Popen([*map(str, command)], stdout=subprocess.DEVNULL), 0, 0.0
    watching = time.process_time()
    while run.status() != psutil.STATUS_ZOMBIE:
        total = 0
        with suppress(psutil.Error):
            for process in (run, *run.children(recursive=True)):
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss  # counts each shared page once
        peak = max(peak, total)
        time.sleep(0.2)
    own, ended = sum(run.cpu_times()[:2]), psutil.cpu_times()
    run.wait()
    used = ended.user + ended.system - began.user - began.system - (time.process_time() - watching)
    return peak / 1e6, own / used


def report(label: str, figure: str) -> None:
    print(f"{label:<58}{figure}", flush=True)


def prepare_environment() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # every tool may keep its bytecode
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the peers start sooner with it, as the grader does
    os.environ["PATH"] = f"{Path(AUTOGRADER).parent}{os.pathsep}{os.environ['PATH']}"
