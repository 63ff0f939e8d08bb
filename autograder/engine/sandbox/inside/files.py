"""The Landlock rules: read Python and data/, and write only in the worker's own folder."""

import ctypes
import os
import site
import sys
import sysconfig
from pathlib import Path

from landlock import FSAccess, Ruleset

READ = FSAccess.READ_FILE | FSAccess.READ_DIR
NULL = FSAccess.READ_FILE | FSAccess.WRITE_FILE
SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/etc/ld.so.cache")


class FileRules:
    """Two layers, and an access must pass both.

    Landlock can only allow, so hiding a folder in site-packages takes a rule for each of its
    neighbours. That layer is built once. The layer for each worker is then a handful of rules.
    """

    def __init__(self, scratch: str, private: list[str], data: str) -> None:
        ctypes.set_errno(0)  # the library takes any errno, however old, for its own failure
        self.everything = FSAccess.all()
        self.write = READ | FSAccess.WRITE_FILE | FSAccess.MAKE_REG | FSAccess.REMOVE_FILE
        self.write |= FSAccess.MAKE_DIR | FSAccess.REMOVE_DIR
        self.write |= self.everything & (FSAccess.TRUNCATE | FSAccess.REFER)
        python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *site.getsitepackages()]
        python += [entry for entry in sys.path if entry.endswith("-packages")]
        roots = {Path(name).resolve() for name in (*python, *SYSTEM, "/dev/urandom", data)}
        self.roots = {str(root): _reading(root) for root in roots if root.exists()}
        # Any installed copy of this package holds the solutions, not only the one now running.
        copies = ("autograder", "python3*/*-packages/autograder", "*-packages/autograder")
        hidden = {Path(name).resolve() for name in (*private, scratch)}
        hidden |= {path.resolve() for root in roots for name in copies for path in root.glob(name)}
        self.shared = self._ruleset(scratch)
        for root in map(Path, self.roots):
            self._allow_all_but(root, {path for path in hidden if root in path.parents})

    def _ruleset(self, writable: str) -> Ruleset:
        rules = Ruleset(self.everything)
        rules.allow(writable, rules=self.write)
        rules.allow(os.devnull, rules=NULL)
        return rules

    def _allow_all_but(self, path: Path, hidden: set[Path]) -> None:
        if not hidden:
            self.shared.allow(path, rules=_reading(path))
        elif path not in hidden:
            self.shared.allow(path, rules=FSAccess.READ_DIR)  # imports list the folder
            inside = {each: each.relative_to(path).parts[0] for each in hidden}
            for child in path.iterdir():
                if not child.is_symlink():  # its target has a rule of its own, or should have none
                    self._allow_all_but(
                        child, {p for p, top in inside.items() if top == child.name}
                    )

    def apply(self, folder: str) -> None:
        ctypes.set_errno(0)
        own = self._ruleset(folder)
        for root, access in self.roots.items():
            own.allow(root, rules=access)
        self.shared.apply()
        own.apply()


def _reading(path: Path) -> FSAccess:
    return READ if path.is_dir() else FSAccess.READ_FILE
