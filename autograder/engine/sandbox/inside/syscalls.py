"""The seccomp filter: a worker may make these system calls and no others."""

import ctypes
import errno
import fcntl
import mmap
import os
import signal
import sys
import tempfile
import termios

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg, Attr

PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
CLONE_THREAD = 0x10000
OWN_PID = 0x7EADBEEF  # a placeholder, so that the filter is built once for all workers

# Landlock or the file modes decide which files these may touch.
HARMLESS = """
    futex read write brk munmap mremap mprotect madvise mbind close lseek readv writev pread64
    pwrite64 fstat newfstatat stat lstat statx access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir unlink unlinkat rename renameat renameat2 mkdir mkdirat rmdir
    fsync fdatasync
    ftruncate dup dup2 dup3 poll ppoll select pselect6 nanosleep clock_nanosleep pause
    clock_gettime clock_getres gettimeofday time times getrusage getrandom uname sysinfo getcpu
    getpid getppid gettid getuid geteuid getgid getegid getrlimit sched_getaffinity sched_yield
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer getitimer
    set_robust_list rseq restart_syscall exit exit_group
"""


def prctl(*arguments: int) -> None:
    padded = map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])
    if ctypes.pythonapi.prctl(*padded):
        raise OSError(f"the kernel refused prctl({arguments[0]})")


def build_filter(scratch: str) -> bytes:
    rules = pyseccomp.SyscallFilter(ERRNO(errno.EPERM))
    rules.set_attr(Attr.CTL_OPTIMIZE, 2)  # a binary search, which the kernel installs sooner

    def allow(name: str, *conditions: object) -> None:
        rules.add_rule(ALLOW, name, *conditions)

    for name in HARMLESS.split():
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Landlock before Linux 6.2 lets O_RDONLY | O_TRUNC empty a file that is only readable.
        allow(name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR))
    for name in ("sendto", "recvfrom"):  # its one socket is connected, and to the grader
        allow(name, Arg(4, EQ, 0))
    allow("mmap", Arg(3, MASKED_EQ, mmap.MAP_SHARED, 0))  # a shared map writes files uncounted
    allow("prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))  # only to read its own limits
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        allow("fcntl", Arg(1, EQ, command))
    for command in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX):
        allow("ioctl", Arg(1, EQ, command))
    # No other signal, so that a worker that dies of another was surely killed by the machine.
    for number in (signal.SIGABRT, signal.SIGSEGV):
        allow("kill", Arg(0, EQ, OWN_PID), Arg(1, EQ, number))
        allow("tgkill", Arg(0, EQ, OWN_PID), Arg(2, EQ, number))
    allow("clone", Arg(0, MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")  # its flags are unseen; libc then uses clone
    with tempfile.TemporaryFile(dir=scratch) as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


class Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def apply_filter(template: bytes) -> None:
    placeholder, pid = (number.to_bytes(4, sys.byteorder) for number in (OWN_PID, os.getpid()))
    program = Program(len(template) // 8, template.replace(placeholder, pid))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))
