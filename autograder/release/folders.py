"""Reads and writes a folder as a dict of relative POSIX paths to contents."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from autograder.model.errors import UsageError
from autograder.model.submission import Files

CACHES = ["__pycache__", "*.py[co]", ".*_cache", ".hypothesis", ".ipynb_checkpoints", ".coverage"]
TOOLS = [".git", ".venv", "venv", ".idea", ".vscode", ".DS_Store", "._*", "Thumbs.db"]
BACKUPS = ["*~", "#*#", ".#*", "*.sw?", "*.bak", "*.orig", "*.rej", "*.old", "*.save", "*.tmp"]


def read_folder(folder: Path, passing_over: Iterable[str] = ()) -> Files:
    """Read a folder, with text the same whichever system saved it."""
    return {
        name: data if b"\0" in data else data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        for name, data in read_exactly(folder, passing_over).items()
    }


def read_exactly(folder: Path, passing_over: Iterable[str] = ()) -> Files:
    """Read a folder byte for byte, but for caches, tools' files and these patterns."""
    paths = _walk(folder, [*CACHES, *TOOLS, *passing_over])
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_folder(folder: Path, files: Files, remove: Iterable[str] = ()) -> None:
    """Write the files. First delete those in `remove`, and any folder that they leave empty."""
    for name in remove:
        (folder / name).unlink(missing_ok=True)
        for parent in (folder / above for above in Path(name).parents[:-1]):
            if parent.is_dir() and not any(parent.iterdir()):
                parent.rmdir()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _walk(folder: Path, passing_over: list[str]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if any(fnmatch(path.name.lower(), pattern.lower()) for pattern in passing_over):
            continue
        if path.is_symlink():
            raise UsageError(f"{path} is a symbolic link, which could lead to an answer")
        yield from _walk(path, passing_over) if path.is_dir() else [path]
