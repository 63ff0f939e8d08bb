"""Frames on a socket: a length, one byte that says what kind it is, and the body."""

import socket
import sys
from struct import Struct
from typing import Protocol

MB = 1 << 20
MAX_MESSAGE = 64 * MB
HEADER = Struct("!IB")
CHUNK = 1 << 16
WAIT_FOR_ALL = socket.MSG_WAITALL if sys.platform == "linux" else 0

CALL = 0  # between a test and the student's code, in either direction; the grader only relays it
CONTROL = 1  # between the grader and a process that it started
STAND_IN = 2  # between the student's code and the reference, likewise relayed
BATCH = 3  # a list of calls that each stand alone, or of their replies


class TooLong(Exception):
    """A message, or a value for one, that is over the limit."""


class OnWait(Protocol):
    def __call__(self, waited: bool) -> None:
        """Check on a slow exchange. `waited` is true if the socket's time limit passed idly."""


class Wire:
    def __init__(self, connection: socket.socket, limit: int = 1 << 32) -> None:
        self.socket = connection
        self.limit = limit
        self.unread = b""
        self.unsent = b""
        self.on_wait: OnWait = lambda waited: None

    def send(self, kind: int, body: bytes, later: bool = False) -> None:
        """Send a frame. With `later`, it goes with the next one."""
        header = self.unsent + HEADER.pack(len(body), kind)
        self.unsent = b""
        if later:
            self.unsent = header + body
        elif len(body) < CHUNK:
            self._write(header + body)
        else:  # joining them would take as much memory again
            self._write(header)
            self._write(body)

    def receive(self) -> tuple[int, bytes]:
        """Wait for a frame, and return its kind and its body."""
        data = self.unread
        while len(data) < HEADER.size:
            data += self._read(CHUNK)
        size, kind = HEADER.unpack_from(data)
        if size > self.limit:
            raise TooLong
        end = HEADER.size + size
        body = data[HEADER.size : end]
        self.unread = data[end:]
        if len(body) < size:
            body = self._read_rest(body, size)
        return kind, body

    def _read_rest(self, start: bytes, size: int) -> bytes:
        pieces = [start]
        missing = size - len(start)
        while missing:
            pieces.append(self._read(min(missing, 8 * MB), WAIT_FOR_ALL))
            missing -= len(pieces[-1])
            self.on_wait(waited=False)
        return b"".join(pieces)

    def _read(self, size: int, flags: int = 0) -> bytes:
        while True:
            try:
                data = self.socket.recv(size, flags)
            except (TimeoutError, BlockingIOError) as error:
                self._timed_out(error)
                continue
            if not data:
                raise EOFError
            return data

    def _write(self, data: bytes | memoryview) -> None:
        while True:
            try:
                sent = self.socket.send(data)
            except (TimeoutError, BlockingIOError) as error:
                self._timed_out(error)
                continue
            if sent == len(data):
                return
            data = memoryview(data)[sent:]

    def _timed_out(self, error: OSError) -> None:
        """Report an idle wait. An error that is not the socket's, but an alarm's, is raised."""
        if isinstance(error, TimeoutError) and self.socket.gettimeout() is None:
            raise error
        self.on_wait(waited=True)
