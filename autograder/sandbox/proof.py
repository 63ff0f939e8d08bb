"""Proves that confinement holds on this machine, before any student's code runs."""

import os

from autograder.course.errors import GraderError
from autograder.course.paths import PACKAGE, SOLUTIONS, SUITE
from autograder.sandbox import plain
from autograder.sandbox.channel import Stopped
from autograder.sandbox.host import Sandbox
from autograder.sandbox.launch import refusal
from autograder.sandbox.program import Program
from autograder.sandbox.protocol import Call, Raised


def prove_confinement(sandbox: Sandbox) -> None:
    bait = sandbox.scratch / "bait"
    bait.touch(mode=0o600)
    secrets = [*SOLUTIONS.glob("*.py"), *SUITE.glob("*.py"), *sandbox.private]
    arguments = ([str(path) for path in secrets if path.is_file()], str(bait), os.getpid())
    files = {"canary.py": (PACKAGE / "sandbox" / "inside" / "canary.py").read_bytes()}
    call = Call("canary", "breaches", plain.encode((arguments, {})))
    try:
        with Program(sandbox, files, ["canary"]) as canary:
            (answer,) = canary.run([call], sandbox.limits)
    except (GraderError, Stopped) as error:
        raise refusal(error) from error
    if isinstance(answer, Raised):
        raise refusal(f"the test of it raised {answer.kind}: {answer.text}")
    if breaches := plain.decode(answer.value):
        raise refusal(f"it could {breaches[0]}")
