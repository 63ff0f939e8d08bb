"""Proves that confinement holds on this machine, before any student's code runs."""

import os
import sys
from pathlib import Path
from types import ModuleType

from autograder.course.settings import Limits
from autograder.engine.proxy.sharing import Garbled
from autograder.engine.proxy.trusted_side import TrustedSide
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.host import Sandbox
from autograder.engine.sandbox.launch import refusal
from autograder.engine.sandbox.libraries import Libraries
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.protocol import Begin
from autograder.model.errors import GraderError

CANARY = Path(__file__).with_name("inside") / "canary.py"
# File systems that another system serves, on which Landlock denies what its rules allow.
FOREIGN = {"9p", "drvfs", "virtiofs", "fakeowner", "fuse.grpcfuse", "fuse.osxfs"}


def prove_confinement(sandbox: Sandbox) -> None:
    """Run the canary in a worker, and raise the refusal to grade if it can break out."""
    bait = sandbox.scratch / "bait"
    bait.touch(mode=0o600)
    secrets = [*sandbox.private, *(path for top in sandbox.secrets for path in top.glob("*.py"))]
    files = [str(path) for path in secrets if path.is_file()]
    data = [str(path) for path in sandbox.data_files.values()][:1]
    code, no_library = {"canary.py": CANARY.read_bytes()}, Libraries([], [], [])
    try:
        with Program(sandbox, code, ["canary"], Limits(), no_library) as canary:
            canary.begin(Begin())
            canary.allow(Limits())
            side = TrustedSide(canary.call, is_suite=lambda _: False)
            arguments = (files, data, str(bait), os.getpid(), lambda: None)
            breaches = side.ask("method", ModuleType("canary"), "breaches", *arguments)
    except (GraderError, Stopped, Garbled, OSError, AttributeError) as error:
        raise refusal(_foreign_mount(sandbox) or error) from error
    if breaches:
        raise refusal(f"it could {breaches[0]}")


def _foreign_mount(sandbox: Sandbox) -> str:
    """Name what lies on a file system that Landlock cannot serve, if anything does."""
    import psutil

    mounts = {Path(disk.mountpoint): disk.fstype for disk in psutil.disk_partitions(all=True)}
    needed: dict[str, str | Path] = {
        "Python": sys.base_prefix,
        "the virtual environment": sys.prefix,
        "the temporary folder": sandbox.scratch,
        "the assignment's data": sandbox.data,
    }
    for what, name in needed.items():
        path = Path(name).resolve()
        mount = next((folder for folder in (path, *path.parents) if folder in mounts), None)
        if mount and mounts[mount] in FOREIGN:
            return (
                f"{what} is on {mount}, a folder of Windows or of Docker Desktop's host, where "
                "Landlock cannot allow anything. Move it to Linux's own disk, such as under ~"
            )
    return ""
