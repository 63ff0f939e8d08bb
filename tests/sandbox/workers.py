"""Calls on one module, `work.py`, in a real worker and with no test suite around it."""

from types import ModuleType

from autograder.course.settings import Limits
from autograder.engine.proxy.trusted_side import TrustedSide
from autograder.engine.sandbox.libraries import libraries
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.protocol import Begin


def program_in(sandbox, files, limits=None, **options):
    files = {name: text.encode() for name, text in files.items()}
    used = libraries(files, ["work"])
    return Program(sandbox, files, ["work"], limits or Limits(), used, **options)


def call(program, name, *arguments):
    program.begin(Begin())
    program.allow(program.limits)
    side = TrustedSide(program.call, is_suite=lambda _: False)
    return side.ask("method", ModuleType("work"), name, *arguments)
