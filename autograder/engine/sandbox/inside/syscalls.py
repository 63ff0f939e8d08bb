"""The seccomp filter: a worker may make these system calls and no others."""

import ctypes
import errno
import fcntl
import mmap
import os
import resource
import signal
import socket
import stat
import sys
import tempfile
import termios

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg, Attr

PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
CLONE_THREAD = 0x10000
SOCKET_TYPE = 0xF  # the rest of that argument is flags
OWN_PID = 0x7EADBEEF  # a placeholder, so that the filter is built once for all workers

# Landlock or the file modes decide which files these may touch.
HARMLESS = """
    futex read write brk munmap mremap mprotect madvise msync mbind close lseek readv writev pread64
    pwrite64 fstat newfstatat stat lstat statx access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir unlink unlinkat rename renameat renameat2 rmdir
    fsync fdatasync statfs fstatfs
    ftruncate dup dup2 dup3 poll ppoll select pselect6 nanosleep clock_nanosleep pause
    clock_gettime clock_getres gettimeofday time times getrusage getrandom uname sysinfo getcpu
    getpid getppid gettid getuid geteuid getgid getegid getrlimit sched_getaffinity sched_yield
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer getitimer
    set_robust_list rseq restart_syscall exit exit_group
"""
# What asyncio wakes itself with. Both ends are in the one process.
EVENT_LOOP = """
    pipe pipe2 eventfd2 epoll_create1 epoll_ctl epoll_wait epoll_pwait getsockname getpeername
"""
FILE_FLAGS = (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC)


class BpfProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class Filter:
    def __init__(self, scratch: str) -> None:
        with tempfile.TemporaryFile(dir=scratch) as file:
            _rules().export_bpf(file)
            file.seek(0)
            self.template = file.read()

    def apply(self) -> None:
        placeholder = OWN_PID.to_bytes(4, sys.byteorder)
        instructions = self.template.replace(placeholder, os.getpid().to_bytes(4, sys.byteorder))
        program = BpfProgram(len(instructions) // 8, instructions)
        _prctl(PR_SET_NO_NEW_PRIVS, 1)
        _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def _rules() -> pyseccomp.SyscallFilter:
    rules = pyseccomp.SyscallFilter(ERRNO(errno.EPERM))
    rules.set_attr(Attr.CTL_OPTIMIZE, 2)  # a binary search, which the kernel installs sooner

    def allow(name: str, *conditions: object) -> None:
        rules.add_rule(ALLOW, name, *conditions)

    for name in (HARMLESS + EVENT_LOOP).split():
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Landlock before Linux 6.2 lets O_RDONLY | O_TRUNC empty a file that is only readable.
        allow(name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR))
    # Its owner may always enter a new folder, so that the grader can measure it and remove it.
    for name, mode in (("mkdir", 1), ("mkdirat", 2)):
        allow(name, Arg(mode, MASKED_EQ, stat.S_IRWXU, stat.S_IRWXU))
    allow("umask", Arg(0, MASKED_EQ, stat.S_IRWXU, 0))
    # Each of its sockets is connected for good: to the grader, or to another of its own.
    is_stream = Arg(1, MASKED_EQ, SOCKET_TYPE, socket.SOCK_STREAM)
    allow("socketpair", Arg(0, EQ, socket.AF_UNIX), is_stream)
    for name in ("sendto", "recvfrom"):
        allow(name, Arg(4, EQ, 0))
    # Memory that is both shared and anonymous outlives its map, and so escapes the limit.
    allow("mmap", Arg(3, MASKED_EQ, mmap.MAP_SHARED, 0))
    allow("mmap", Arg(3, MASKED_EQ, mmap.MAP_ANONYMOUS, 0))
    # It may read its own limits, and move the one on memory up to its ceiling.
    allow("prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))
    allow("prlimit64", Arg(0, EQ, 0), Arg(1, EQ, resource.RLIMIT_AS))
    for command in FILE_FLAGS:
        allow("fcntl", Arg(1, EQ, command))
    allow("fcntl", Arg(1, EQ, fcntl.F_SETFL), Arg(2, MASKED_EQ, os.O_ASYNC, 0))
    for command in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        allow("ioctl", Arg(1, EQ, command))
    # A lock seems to succeed, as SQLite needs. A real one could block others, or signal to them.
    rules.add_rule(ERRNO(0), "flock")
    for command in (fcntl.F_SETLK, fcntl.F_SETLKW):
        rules.add_rule(ERRNO(0), "fcntl", Arg(1, EQ, command))
    # No other signal, so that a worker that dies of another was surely killed by the machine.
    for number in (signal.SIGABRT, signal.SIGSEGV, signal.SIGALRM):
        allow("kill", Arg(0, EQ, OWN_PID), Arg(1, EQ, number))
        allow("tgkill", Arg(0, EQ, OWN_PID), Arg(2, EQ, number))
    allow("clone", Arg(0, MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")  # its flags are unseen; libc then uses clone
    return rules


def _prctl(*arguments: int) -> None:
    padded = map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])
    if ctypes.pythonapi.prctl(*padded):
        raise OSError(f"the kernel refused prctl({arguments[0]})")
