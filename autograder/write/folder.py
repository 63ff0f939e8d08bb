"""Replaces the grader's files in a folder, and touches no other.

A manifest holds a digest of each file written, so a file that the staff made or edited is never
mistaken for the grader's. Everything is staged before anything is renamed into place.
"""

import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import msgspec

from autograder.records.errors import UsageError

MANIFEST = "autograder-files.json"
STAGING = ".autograder-staging"

Digests = dict[str, list[str]]  # a file has two only while it is being replaced


def check(out: Path, names: Iterable[str]) -> dict[str, str]:
    """Refuses unless these files can be written. Returns the digests of the grader's own."""
    try:
        for folder in (out, out / "feedback"):
            nearest = next(each for each in (folder, *folder.parents) if each.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        manifest = out / MANIFEST
        listed = (
            msgspec.json.decode(manifest.read_bytes(), type=Digests) if manifest.exists() else {}
        )
        own = {}
        for name, digests in listed.items():
            inside = name.removeprefix("feedback/") == Path(name).name
            if inside and (out / name).is_file():
                digest = _digest((out / name).read_bytes())
                own.update({name: digest} if digest in digests else {})
    except OSError as error:
        raise UsageError(f"cannot write results to {out}: {error.strerror}") from error
    except msgspec.MsgspecError as error:
        raise UsageError(f"{out / MANIFEST} is damaged; choose another --out") from error
    other_case = {name.casefold(): out / name for name in own}
    for name in names:
        if name not in own and (path := out / name).exists():
            twin = other_case.get(name.casefold())  # one file, where the system ignores case
            if not (twin and twin.samefile(path)):
                raise UsageError(
                    f"{path} is not as the grader wrote it, so it will not be overwritten; "
                    "move it, or choose another --out"
                )
    return own


def replace(out: Path, files: dict[str, bytes]) -> None:
    """Files go into place in order. Those of an earlier run that are not among them are removed."""
    own = check(out, files)
    new = {name: _digest(data) for name, data in files.items()}
    changed = [name for name in files if own.get(name) != new[name]]
    both = {name: [d[name] for d in (own, new) if name in d] for name in own | new}
    staging = out / STAGING
    shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
    try:
        (staging / "feedback").mkdir(parents=True)
        (out / "feedback").mkdir(exist_ok=True)
        for name in changed:
            (staging / name).write_bytes(files[name])
        (staging / "during").write_bytes(msgspec.json.encode(both))
        (staging / "after").write_bytes(msgspec.json.encode({n: [d] for n, d in new.items()}))
        with _uninterrupted():
            (staging / "during").replace(out / MANIFEST)
            for name in own.keys() - new.keys():
                (out / name).unlink()
            for name in changed:
                (staging / name).replace(out / name)
            (staging / "after").replace(out / MANIFEST)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and a polite kill until the renames are done."""
    caught: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
        for number in caught:
            signal.raise_signal(number)
