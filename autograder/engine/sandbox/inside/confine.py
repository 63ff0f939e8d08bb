"""Confines a worker on Linux, between its fork and the first line of student code."""

import ctypes
import os
import resource
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from landlock import FSAccess, Ruleset

from autograder.engine.proxy.wire import MB
from autograder.engine.sandbox.inside.forks import end_with_parent
from autograder.engine.sandbox.protocol import Confinement, Start, give_to_worker

MAX_DESCRIPTORS = 64
LIBRARY_ROOM = 4096 * MB  # address space for the libraries that a worker imports for itself
CAPABILITIES_VERSION, CAP_SYS_RESOURCE = 0x20080522, 24

READ = FSAccess.READ_FILE | FSAccess.READ_DIR
# What ordinary libraries read. None of it is about any person or any other process.
SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /etc/ld.so.cache /dev/urandom
    /usr/share/zoneinfo /etc/localtime /usr/share/fonts /usr/local/share/fonts /etc/mime.types
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu
    /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us
"""
# scikit-learn finds its thread pools in the first, and psutil measures memory by the others.
ABOUT_ITSELF = ("/proc/self/maps", "/proc/self/stat", "/proc/self/statm")


class Confiner:
    """Prepares in the fork server all that is the same for every worker."""

    def __init__(
        self, confinement: Confinement, scratch: str, private: list[str], data: str
    ) -> None:
        self.confinement = confinement
        self.files = self.filter = None
        if confinement == "none":
            return
        from autograder.engine.sandbox.inside.syscalls import Filter  # which needs libseccomp

        self.filter = Filter(scratch)
        _give_up_raising_limits()
        try:
            self.files = FileRules(scratch, private, data)
        except (OSError, ValueError) as error:  # the second, for a kernel name that it cannot read
            # A user of its own keeps the secrets even so, and the canary checks that.
            if confinement != "user":
                cause = getattr(error, "strerror", None) or error
                raise OSError(f"Landlock is not available: {cause}") from error

    def apply(self, start: Start, channel: int) -> "MemoryLimit":
        """Confine this process for good. `channel` is the last descriptor that it keeps."""
        if self.files:
            self.files.apply_shared()
        os.closerange(channel + 1, 1024)
        # The kernel may forget a file of /proc that nobody holds open, and its rule with it.
        held = [os.open(path, os.O_RDONLY) for path in ABOUT_ITSELF]
        if self.files:
            self.files.apply_own(start.folder)
            os.closerange(held[-1] + 1, 1024)
        memory = MemoryLimit(start.memory_mb * MB, statm=held[-1])
        _limit(resource.RLIMIT_FSIZE, start.scratch_mb * MB)
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_NOFILE, MAX_DESCRIPTORS)
        if self.confinement == "user":
            _become_nobody(start.folder)
            end_with_parent()  # a change of user cancels it
        if self.filter:
            self.filter.apply()
        return memory


class MemoryLimit:
    """Allows this process so many more bytes of address space, besides what libraries take."""

    def __init__(self, allowed: float, statm: int) -> None:
        self.statm = statm
        self.limit = self._in_use() + int(allowed)
        self.ceiling = _limit(resource.RLIMIT_AS, self.limit + LIBRARY_ROOM)
        self._set(self.limit)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Lift the limit for a while, and then raise it by what was taken meanwhile."""
        before = self._in_use()
        self._set(self.ceiling)
        try:
            yield
        finally:
            self.limit += max(self._in_use() - before, 0)
            self._set(self.limit)

    def _in_use(self) -> int:
        with suppress(OSError, ValueError, IndexError):  # the student may have closed it
            return int(os.pread(self.statm, 100, 0).split()[0]) * resource.getpagesize()
        return 0

    def _set(self, limit: int) -> None:
        resource.setrlimit(resource.RLIMIT_AS, (min(limit, self.ceiling), self.ceiling))


class FileRules:
    """The Landlock rules: read Python and data/, and write only in the worker's own folder.

    There are two layers, and an access must pass both. Landlock can only allow, so hiding a folder
    in site-packages takes a rule for each of its neighbours. That layer is built once. The layer
    for each worker is then a handful of rules.
    """

    def __init__(self, scratch: str, private: list[str], data: str) -> None:
        ctypes.set_errno(0)  # the library takes any errno, however old, for its own failure
        self.everything = FSAccess.all()
        self.write = READ | FSAccess.WRITE_FILE | FSAccess.MAKE_REG | FSAccess.REMOVE_FILE
        self.write |= FSAccess.MAKE_DIR | FSAccess.REMOVE_DIR
        self.write |= self.everything & (FSAccess.TRUNCATE | FSAccess.REFER)
        roots = {Path(name).resolve() for name in (*system_roots(), data) if os.path.exists(name)}
        self.roots = {str(root): _reading(root) for root in roots}
        self.held = [os.open(root, os.O_PATH) for root in roots]  # as for ABOUT_ITSELF
        # Any installed copy of this package holds the solutions, not only the one now running.
        copies = ("autograder", "python3*/*-packages/autograder", "*-packages/autograder")
        hidden = {Path(name).resolve() for name in (*private, scratch)}
        hidden |= {path.resolve() for root in roots for name in copies for path in root.glob(name)}
        self.shared = self._ruleset(scratch)
        self.shared.allow("/proc", rules=FSAccess.READ_FILE)
        for root in roots:
            self._allow_all_but(root, {path for path in hidden if root in path.parents})

    def _ruleset(self, writable: str) -> Ruleset:
        rules = Ruleset(self.everything)
        rules.allow(writable, rules=self.write)
        rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
        return rules

    def _allow_all_but(self, path: Path, hidden: set[Path]) -> None:
        if not hidden:
            self.shared.allow(path, rules=_reading(path))
        elif path not in hidden:
            self.shared.allow(path, rules=FSAccess.READ_DIR)  # imports list the folder
            for child in path.iterdir():
                if not child.is_symlink():  # its target has a rule of its own, or should have none
                    inside = {secret for secret in hidden if secret.is_relative_to(child)}
                    self._allow_all_but(child, inside)

    def apply_shared(self) -> None:
        ctypes.set_errno(0)
        self.shared.apply()

    def apply_own(self, folder: str) -> None:
        own = self._ruleset(folder)
        for root, access in self.roots.items():
            own.allow(root, rules=access)
        own.allow(*ABOUT_ITSELF, rules=FSAccess.READ_FILE)
        own.apply()


def system_roots() -> list[str]:
    """Return the folders and files that Python and its libraries need to read."""
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *site.getsitepackages()]
    python += [entry for entry in sys.path if entry.endswith("-packages")]
    return [path for path in (*python, *SYSTEM.split()) if os.path.exists(path)]


def _reading(path: Path) -> FSAccess:
    return READ if path.is_dir() else FSAccess.READ_FILE


def _limit(which: int, amount: float) -> int:
    """Lower a limit for good, and return what it now is."""
    ceiling = resource.getrlimit(which)[1]
    amount = int(amount if ceiling == resource.RLIM_INFINITY else min(amount, ceiling))
    resource.setrlimit(which, (amount, amount))
    return amount


def _give_up_raising_limits() -> None:
    """Drop the capability with which root could raise a hard limit. See capset(2)."""
    header = (ctypes.c_uint32 * 2)(CAPABILITIES_VERSION, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable, for each 32 of them
    ctypes.pythonapi.capget(header, sets)
    for index in range(3):
        sets[index] &= ~(1 << CAP_SYS_RESOURCE)
    ctypes.pythonapi.capset(header, sets)  # the canary checks that this took effect


def _become_nobody(folder: str) -> None:
    user = give_to_worker(folder, os.getpid())
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
