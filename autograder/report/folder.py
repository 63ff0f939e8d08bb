"""Replaces the grader's files in a folder, and touches no other.

A manifest holds a digest of each file written, so a file that the staff made or edited is never
mistaken for the grader's. Everything is staged before anything is renamed into place. There are
several files for each student, so paths here are strings: pathlib would double the time.
"""

import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from autograder.model.errors import UsageError

MANIFEST = "autograder-files.json"
STAGING = ".autograder-staging"
# Where the grader writes. A manifest that names any other path cannot make it remove that.
INSIDE = re.compile(r"((feedback|work(/(?!\.\./)[^/\\:]+)+)/)?[^/\\:]+")

Digests = dict[str, list[str]]  # a file has two only while it is being replaced


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def read(out: Path, name: str) -> bytes | None:
    try:
        with open(f"{out}/{name}", "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


def read_own(out: Path, name: str) -> bytes | None:
    """Read a file if it is still as the grader wrote it."""
    data = read(out, name)
    return data if data and digest(data) in _manifest(out).get(name, []) else None


def _manifest(out: Path) -> Digests:
    try:
        return msgspec.json.decode(read(out, MANIFEST) or b"{}", type=Digests)
    except msgspec.MsgspecError as error:
        raise UsageError(f"{out / MANIFEST} is damaged; choose another --out") from error


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system releases the lock, however this one ends."""
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    with ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, _lock(out))
        except OSError as error:
            raise UsageError(f"cannot write results to {out}: {error.strerror}") from error
        try:
            yield
        finally:
            with suppress(OSError):  # a folder that holds results stays
                for folder in made:
                    folder.rmdir()


def _lock(out: Path) -> int:
    busy = UsageError(f"another run is writing to {out}; wait for it, or choose another --out")
    if sys.platform == "win32":
        try:
            return os.open(out / ".autograder-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            raise busy from None
    import fcntl

    descriptor = os.open(out, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise busy from None
    except OSError:
        pass  # Some network file systems cannot lock a folder, and results may still go there.
    return descriptor


def check(out: Path, names: Iterable[str]) -> dict[str, str]:
    """Refuse unless these files can be written. Return the digests of the grader's own."""
    try:
        for folder in (out, out / "feedback", out / "work"):
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        own = {}
        for name, digests in _manifest(out).items():
            data = read(out, name) if INSIDE.fullmatch(name) else None
            if data is not None and (found := digest(data)) in digests:
                own[name] = found
    except OSError as error:
        raise UsageError(f"cannot write results to {out}: {error.strerror}") from error
    present = {name.casefold() for name in os.listdir(out)} if out.is_dir() else set()
    for name in names:
        may_exist = name not in own and name.partition("/")[0] in present
        if may_exist and os.path.lexists(f"{out}/{name}") and not _is_own(out, name, own):
            raise UsageError(
                f"{out}/{name} is not as the grader wrote it, so it will not be overwritten; "
                "move it, or choose another --out"
            )
    return own


def _is_own(out: Path, name: str, own: dict[str, str]) -> bool:
    """Say whether it is a folder of the grader's files, or one such file where case is ignored."""
    path = out / name
    if inside := {file.relative_to(out).as_posix() for file in path.rglob("*") if file.is_file()}:
        return inside <= own.keys()
    return any(twin.casefold() == name.casefold() and path.samefile(out / twin) for twin in own)


def replace(out: Path, files: dict[str, bytes]) -> None:
    """Put the files in place, in order, and remove the other files of an earlier run."""
    own = check(out, files)
    new = {name: digest(data) for name, data in files.items()}
    changed = [name for name in files if own.get(name) != new[name]]
    either = {name: [known[name] for known in (own, new) if name in known] for name in own | new}
    staging = out / STAGING
    shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
    try:
        staging.mkdir(parents=True)
        (out / "feedback").mkdir(exist_ok=True)
        for folder in dict.fromkeys(name.rpartition("/")[0] for name in changed):
            os.makedirs(f"{staging}/{folder}", exist_ok=True)
        for name in changed:
            with open(f"{staging}/{name}", "wb") as file:
                file.write(files[name])
        (staging / "during").write_bytes(msgspec.json.encode(either))
        (staging / "after").write_bytes(msgspec.json.encode({n: [d] for n, d in new.items()}))
        with _uninterrupted():
            (staging / "during").replace(out / MANIFEST)
            for name in own.keys() - new.keys():
                _remove(out, name)
            for name in dict.fromkeys(name.partition("/")[0] for name in changed):
                _move(f"{staging}/{name}", f"{out}/{name}")
            (staging / "after").replace(out / MANIFEST)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _remove(out: Path, name: str) -> None:
    (out / name).unlink()
    with suppress(OSError):  # it stops at the first folder that still holds something
        for folder in Path(name).parents[:-1] if name.startswith("work/") else []:
            (out / folder).rmdir()


def _move(source: str, target: str) -> None:
    """Move a file or a new folder whole, or move the files into a folder that exists."""
    if os.path.isdir(target):
        for name in os.listdir(source):
            _move(f"{source}/{name}", f"{target}/{name}")
    else:
        os.replace(source, target)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a polite kill until the renames are done."""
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
