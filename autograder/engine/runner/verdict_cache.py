"""What testers have already said about given replies, shared by all the graders of one run."""

import pickle
from pathlib import Path
from typing import Any

MAX_BYTES = 32 << 20
MAX_ENTRY = 1 << 19

Key = tuple[object, ...]


class VerdictCache:
    """A key holds every reply that its outcome depends on."""

    def __init__(self, file: Path) -> None:
        self.file, self.bytes_read = file, 0
        self.known: dict[Key, Any] = {}

    def get(self, key: Key) -> Any:
        """Return the outcome that any grader has stored, or None."""
        if key not in self.known:
            self._catch_up()
        return self.known.get(key)

    def add(self, key: Key, outcome: object) -> None:
        if self.bytes_read > MAX_BYTES:
            return
        entry = pickle.dumps((key, outcome))
        if len(entry) < MAX_ENTRY:
            self.known[key] = outcome
            with self.file.open("ab", buffering=0) as file:  # one write, so entries never mix
                file.write(len(entry).to_bytes(4) + entry)

    def _catch_up(self) -> None:
        if not self.file.exists():
            return
        with self.file.open("rb") as file:
            file.seek(self.bytes_read)
            while size := int.from_bytes(file.read(4)):
                entry = file.read(size)
                if len(entry) < size:  # another grader is still writing it
                    return
                key, outcome = pickle.loads(entry)
                self.known[key] = outcome
                self.bytes_read += 4 + size
