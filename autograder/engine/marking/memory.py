"""What judges have already said about given replies, shared by all the graders of one run."""

import pickle
from pathlib import Path
from typing import Any

MAX_BYTES = 32 << 20
MAX_ENTRY = 1 << 19


class Memory:
    """A key holds every reply that its outcome depends on. With no `file`, none is kept."""

    def __init__(self, file: Path | None) -> None:
        self.file, self.read = file, 0
        self.known: dict[tuple[object, ...], Any] = {}

    def add(self, key: tuple[object, ...], outcome: object) -> None:
        entry = pickle.dumps((key, outcome)) if self.file and self.read < MAX_BYTES else b""
        if self.file and 0 < len(entry) < MAX_ENTRY:
            self.known[key] = outcome
            with self.file.open("ab", buffering=0) as file:  # one write, so entries never mix
                file.write(len(entry).to_bytes(4) + entry)

    def catch_up(self) -> None:
        """Learns what the other graders have added."""
        if not (self.file and self.file.exists()):
            return
        with self.file.open("rb") as file:
            file.seek(self.read)
            while (size := int.from_bytes(file.read(4))) and len(entry := file.read(size)) == size:
                key, outcome = pickle.loads(entry)
                self.known[key], self.read = outcome, self.read + 4 + size
