"""Frames on a socket: a length, one byte that says what kind it is, and the body."""

import socket
import sys
from collections.abc import Callable
from struct import Struct

MB = 1 << 20
MAX_MESSAGE = 64 * MB
HEADER = Struct("!IB")
CHUNK = 1 << 16
WAIT_FOR_ALL = socket.MSG_WAITALL if sys.platform == "linux" else 0

CALL = 0  # between a test and the student's code, in either direction; the grader only relays it
CONTROL = 1  # between the grader and a process that it started
STAND_IN = 2  # between the student's code and the reference, likewise relayed
BATCH = 3  # a list of calls that each stand alone, or of their replies


def reuse_freed_pages() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones for reuse (`man mallopt`).

    Otherwise each large message gets new pages, which cost more than copying it. It is not for a
    worker, where the kept blocks would count against the student's memory.
    """
    bytes(12 * MB)


class TooLong(Exception):
    pass


class Wire:
    def __init__(self, connection: socket.socket, limit: int = 1 << 32) -> None:
        self.socket, self.limit = connection, limit
        self.unread = self.unsent = b""
        # Called with True whenever the socket's own time limit passes with nothing sent or read.
        self.on_wait: Callable[[bool], None] = lambda _: None

    def send(self, kind: int, body: bytes, later: bool = False) -> None:
        """With `later`, it goes with the next message."""
        header, self.unsent = self.unsent + HEADER.pack(len(body), kind), b""
        if later:
            self.unsent = header + body
        elif len(body) < CHUNK:
            self._write(header + body)
        else:  # joining them would take as much memory again
            self._write(header)
            self._write(body)

    def _write(self, data: bytes | memoryview) -> None:
        while True:
            try:
                sent = self.socket.send(data)
            except (TimeoutError, BlockingIOError):
                self.on_wait(True)
                continue
            if sent == len(data):
                return
            data = memoryview(data)[sent:]

    def receive(self) -> tuple[int, bytes]:
        data = self.unread
        while len(data) < HEADER.size:
            data += self._read(CHUNK)
        size, kind = HEADER.unpack_from(data)
        if size > self.limit:
            raise TooLong
        end = HEADER.size + size
        body, self.unread = data[HEADER.size : end], data[end:]
        if missing := size - len(body):
            pieces = [body]
            while missing:
                pieces.append(self._read(min(missing, 8 * MB), WAIT_FOR_ALL))
                missing -= len(pieces[-1])
                self.on_wait(False)
            body = b"".join(pieces)
        return kind, body

    def _read(self, size: int, flags: int = 0) -> bytes:
        while True:
            try:
                if data := self.socket.recv(size, flags):
                    return data
                raise EOFError
            except (TimeoutError, BlockingIOError):
                self.on_wait(True)
