"""Copies the newest commit of a student's repository into a zip. Nothing is checked out."""

import os
import re
import subprocess
import tempfile
import time
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import psutil

from autograder.read.entries import MAX_INDEX, MB, Entry, folder_of, member_path, nest
from autograder.read.walk import CODE, DATA, MAX_FILE, MAX_READ, Listing
from autograder.records.errors import Refused

MAX_CLONE = 500 * MB
MAX_SECONDS = 180
TOKEN = "COLLECT_TOKEN"
# Git asks this only about the one host. An extra header would follow a redirect to any other.
CREDENTIAL_HELPER = f'!f() {{ echo username=x-access-token; echo "password=${TOKEN}"; }}; f'


def save_head(url: str, out: Path) -> str:
    """Writes `<commit>.zip` into `out` and returns the commit, or raises Refused."""
    if url.startswith("-") or not url.isprintable():
        raise Refused("The roster's `repo` is not a git URL.")
    if re.match(r"(?i)https?://[^/]*@|\w+://[^/]*:[^/]*@", url):
        raise Refused(f"The roster's `repo` holds a login. Remove it, and set {TOKEN}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        git = partial(_git, scratch, MAX_CLONE)
        clone = [
            "clone",
            "--quiet",
            "--bare",
            "--depth=1",
            "--no-local",
            "--no-tags",
            "--template=",
        ]
        git("cannot be reached", *clone, "--", url, str(scratch / "git"))
        inside = f"--git-dir={scratch / 'git'}"
        empty = "is empty, or has no commit on its default branch"
        commit = git(empty, inside, "rev-parse", "--quiet", "--verify", "HEAD^{commit}").strip()
        # A few small trees that repeat one another can list millions of files.
        room = _size(scratch) + MAX_INDEX
        tree = _git(scratch, room, "cannot be read", inside, "ls-tree", "-rtlz", commit)
        saved = out / f"{commit}.zip"
        with tempfile.NamedTemporaryFile(dir=out, prefix=".", delete=False) as partly:
            pass
        try:
            _write_zip(tree, inside, Path(partly.name))
            Path(partly.name).replace(saved)
        finally:
            Path(partly.name).unlink(missing_ok=True)
    return commit


def _write_zip(tree: str, inside: str, target: Path) -> None:
    pipe, command = subprocess.PIPE, ["git", inside, "cat-file", "--batch"]
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as blobs,
        zipfile.ZipFile(target, "w") as archive,
    ):

        def copy(blob: str, size: int, to: IO[bytes]) -> None:
            assert blobs.stdin and blobs.stdout
            blobs.stdin.write(f"{blob}\n".encode())
            blobs.stdin.flush()
            if blobs.stdout.readline().split()[1:2] != [b"blob"]:
                raise Refused("The repository is damaged.")
            to.write(blobs.stdout.read(size + 1)[:size])

        members = []
        for line in tree.split("\0")[:-1]:
            details, _, path = line.partition("\t")
            mode, kind, blob, size = details.split()
            if mode.startswith("100") and size.isdecimal():
                reader = partial(copy, blob, int(size))
                members.append(Entry(member_path(path), copy=reader, size=int(size)))
            elif kind != "tree":
                members.append(Entry(member_path(path)))
        total = 0
        for file in Listing(folder_of("", nest(members)), unzip=False).files:
            entry, info = file.entry, zipfile.ZipInfo(file.path)
            info.external_attr = (0o100644 if entry.copy else 0o120777) << 16
            wanted = entry.suffix in {*CODE, ".zip"} or (
                entry.suffix in DATA and entry.size <= MAX_FILE
            )
            if wanted and (total := total + entry.size) > MAX_READ:
                raise Refused(f"Its code and data are over the limit of {MAX_READ // MB} MB.")
            if wanted or entry.suffix not in DATA:  # a document is kept by name alone
                data = entry.read(MAX_READ) if wanted and entry.copy else b""
                archive.writestr(info, data, zipfile.ZIP_DEFLATED)


def _git(scratch: Path, room: int, failure: str, *arguments: str) -> str:
    """Runs git and returns its output, stopping it if it takes too long or fills `scratch`."""
    deadline = time.monotonic() + MAX_SECONDS
    output, errors = scratch / "output", scratch / "errors"
    with output.open("wb") as out, errors.open("wb") as err:
        process = subprocess.Popen(
            ["git", *_credentials(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            env=os.environ
            | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"},
        )
    try:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            if _size(scratch) > room:
                limits = f"{MAX_CLONE // MB} MB and about 100,000 files"
                raise Refused(f"The repository is larger than the limit of {limits}.")
            if time.monotonic() > deadline:
                raise Refused(f"The repository did not arrive within {MAX_SECONDS} seconds.")
    finally:
        if process.poll() is None:
            _kill(process.pid)
            process.wait()
    if process.returncode:
        said = errors.read_text(encoding="utf-8", errors="replace")
        if token := os.environ.get(TOKEN):
            said = said.replace(token, "***")
        fatal = re.search(r"(?m)^fatal: (.{1,200})", said)
        raise Refused(f"The repository {failure}{f' (git: {fatal[1]})' if fatal else ''}.")
    return output.read_bytes().decode(errors="surrogateescape")


def _credentials() -> list[str]:
    if not os.environ.get(TOKEN):
        return []
    helper = f"credential.{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}.helper"
    # The empty value turns off the user's own helpers, which would save the token.
    return ["-c", f"{helper}=", "-c", f"{helper}={CREDENTIAL_HELPER}"]


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # git renames its files as it goes
                total += Path(parent, name).stat().st_size
    return total


def _kill(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        git = psutil.Process(pid)
        for process in [*git.children(recursive=True), git]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
