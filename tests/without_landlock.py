"""Command prefixes under which the kernel seems to lack some calls, as under gVisor."""

import sys

PROGRAM = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for call in {calls}:
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), call)
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""
WITHOUT_LANDLOCK = [sys.executable, "-c", PROGRAM.format(calls=[444, 445, 446])]
