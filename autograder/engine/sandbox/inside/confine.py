"""Confines a worker on Linux, between its fork and the first line of student code."""

import os
import resource
from collections.abc import Callable

from autograder.engine.proxy.wire import MB
from autograder.engine.sandbox.inside.forks import end_with_parent
from autograder.engine.sandbox.inside.refusals import note_refusals
from autograder.engine.sandbox.protocol import Confinement, Start, give_to_worker


class Confiner:
    def __init__(
        self, confinement: Confinement, scratch: str, private: list[str], data: str
    ) -> None:
        self.confinement = confinement
        self.files = self.filter = None
        if confinement == "none":
            return
        from autograder.engine.sandbox.inside.files import FileRules
        from autograder.engine.sandbox.inside.syscalls import build_filter

        self.filter = build_filter(scratch)
        try:
            self.files = FileRules(scratch, private, data)
        except (OSError, ValueError) as error:  # the second, for a kernel name that it cannot read
            # A user of its own keeps the secrets even so, and the canary checks that.
            if confinement != "user":
                raise OSError(
                    f"Landlock is not available: {getattr(error, 'strerror', None) or error}"
                ) from error

    def apply(self, start: Start, channel: int, on_refusal: Callable[[str], None]) -> None:
        with open("/proc/self/statm", "rb") as sizes:
            in_use = int(sizes.read().split()[0]) * resource.getpagesize()
        _limit(resource.RLIMIT_AS, in_use + start.memory_mb * MB)
        _limit(resource.RLIMIT_FSIZE, start.scratch_mb * MB)
        _limit(resource.RLIMIT_CORE, 0)
        if self.files:
            self.files.apply(start.folder)
        if self.confinement == "user":
            _become_nobody(start.folder)
        os.closerange(channel + 1, 256)
        _limit(resource.RLIMIT_NOFILE, 64)
        if self.filter:
            from autograder.engine.sandbox.inside.syscalls import apply_filter

            end_with_parent()  # a change of user cancels it
            apply_filter(self.filter)
            note_refusals(start.folder, on_refusal)


def _limit(which: int, amount: float) -> None:
    ceiling = resource.getrlimit(which)[1]
    amount = int(amount if ceiling == resource.RLIM_INFINITY else min(amount, ceiling))
    resource.setrlimit(which, (amount, amount))


def _become_nobody(folder: str) -> None:
    user = give_to_worker(folder, os.getpid())
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
