"""Confines a worker on Linux, between its fork and the first line of student code."""

import os
import resource
import signal
from pathlib import Path

from autograder.sandbox.protocol import MB, Confinement, Start

PR_SET_PDEATHSIG = 1
FIRST_SPARE_USER, SPARE_USERS = 20_000, 40_000


class Confiner:
    def __init__(self, confinement: Confinement, scratch: str, private: list[str]) -> None:
        self.confinement = confinement
        self.files = self.filter = None
        if confinement == "none":
            return
        from autograder.sandbox.inside.files import FileRules
        from autograder.sandbox.inside.syscalls import build_filter

        self.filter = build_filter(scratch)
        try:
            self.files = FileRules(scratch, private)
        except OSError as error:
            # A user of its own keeps the secrets even so, and the canary checks that.
            if confinement != "user":
                raise OSError(f"Landlock is not available: {error.strerror}") from error

    def apply(self, start: Start, channel: list[int]) -> None:
        with open("/proc/self/statm", "rb") as sizes:
            in_use = int(sizes.read().split()[0]) * resource.getpagesize()
        _limit(resource.RLIMIT_AS, in_use + start.memory_mb * MB)
        _limit(resource.RLIMIT_FSIZE, start.scratch_mb * MB)
        _limit(resource.RLIMIT_CORE, 0)
        if self.files:
            self.files.apply(start.folder)
        if self.confinement == "user":
            _become_nobody(start.folder)
        os.closerange(max(channel) + 1, 256)
        _limit(resource.RLIMIT_NOFILE, 64)
        if self.filter:
            from autograder.sandbox.inside.syscalls import apply_filter, prctl

            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            apply_filter(self.filter)


def _limit(which: int, amount: float) -> None:
    ceiling = resource.getrlimit(which)[1]
    amount = int(amount if ceiling == resource.RLIM_INFINITY else min(amount, ceiling))
    resource.setrlimit(which, (amount, amount))


def _become_nobody(folder: str) -> None:
    user = FIRST_SPARE_USER + os.getpid() % SPARE_USERS
    for path in (Path(folder), *Path(folder).rglob("*")):
        os.chown(path, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
