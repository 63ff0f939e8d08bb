"""Proves that confinement holds on this machine, before any student's code runs."""

import os

from autograder.records.assignment import PACKAGE
from autograder.records.errors import GraderError
from autograder.sandbox import plain
from autograder.sandbox.channel import Stopped
from autograder.sandbox.host import Sandbox
from autograder.sandbox.launch import refusal
from autograder.sandbox.program import Program
from autograder.sandbox.protocol import Call, Raised


def prove_confinement(sandbox: Sandbox) -> None:
    bait = sandbox.scratch / "bait"
    bait.touch(mode=0o600)
    secrets = [
        *sandbox.private,
        *(path for each in sandbox.private[:3] for path in each.glob("*.py")),
    ]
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
