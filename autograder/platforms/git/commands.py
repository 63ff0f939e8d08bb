"""Runs git on a scratch copy of a student's repository, within limits. Nothing is checked out."""

import os
import posixpath
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import psutil

from autograder.model.errors import Refused, UsageError

MAX_CLONE = 500 * 2**20
MAX_SECONDS = 180
AT_ONCE = 8
STAFF = {"user.name": "Course staff", "user.email": "staff@course.invalid"}
FEEDBACK_TRAILER = "Published-by: autograder"  # on each commit of a feedback branch
# Set when git runs this command, as in a hook, and would send every call to the staff's repository.
ELSEWHERE = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}

Item = TypeVar("Item")
Result = TypeVar("Result")


class OverLimit(Refused):
    """The repository is too large or too slow."""


@dataclass(frozen=True)
class Git:
    url: str
    token_name: str  # the environment variable that may hold a token for GitHub
    scratch: Path

    @property
    def command(self) -> list[str]:
        return ["git", *self._credentials(), f"--git-dir={self.scratch / 'git'}"]

    def clone(self, *options: str) -> None:
        shutil.rmtree(self.scratch / "git", ignore_errors=True)
        plain = ["--quiet", "--bare", "--no-local", "--no-tags", "--template="]
        target = str(self.scratch / "git")
        self.run("clone", *plain, *options, "--", self.url, target, failure="cannot be reached")

    def run(
        self, *arguments: str, failure: str = "cannot be read", text: str = "", room: int = 0
    ) -> str:
        """Run git on `text`, and return its output. `room` is how many more bytes it may write."""
        deadline = time.monotonic() + MAX_SECONDS
        given, output, errors = (self.scratch / name for name in ("input", "output", "errors"))
        given.write_bytes(text.encode())
        output.write_bytes(b"")
        limit = _size(self.scratch) + room if room else MAX_CLONE
        with given.open("rb") as stdin, output.open("wb") as out, errors.open("wb") as err:
            process = subprocess.Popen(
                [*self.command, *arguments], stdin=stdin, stdout=out, stderr=err, env=environment()
            )
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
                if _size(self.scratch) > limit:
                    limits = f"{MAX_CLONE // 2**20} MB and about 100,000 files"
                    raise OverLimit(f"The repository is larger than the limit of {limits}.")
                if time.monotonic() > deadline:
                    raise OverLimit(f"The repository did not arrive within {MAX_SECONDS} seconds.")
        finally:
            if process.poll() is None:
                _kill(process.pid)
                process.wait()
        if process.returncode:
            raise Refused(f"The repository {failure}{self._cause(errors)}.")
        return output.read_bytes().decode(errors="surrogateescape")

    def _cause(self, errors: Path) -> str:
        said = errors.read_text(encoding="utf-8", errors="replace")
        if token := os.environ.get(self.token_name):
            said = said.replace(token, "***")
        cause = re.search(r"(?m)^(?:fatal:| !) (.{1,200})", said)
        return f" (git: {cause[1]})" if cause else ""

    def _credentials(self) -> list[str]:
        """Return options that offer the token to GitHub alone. A header would follow a redirect."""
        if not os.environ.get(self.token_name):
            return []
        key = f"credential.{github_server()}.helper"
        helper = f'!f() {{ echo username=x-access-token; echo "password=${self.token_name}"; }}; f'
        # The empty value turns off the user's own helpers, which would save the token.
        return ["-c", f"{key}=", "-c", f"{key}={helper}"]


@contextmanager
def scratch_copy(url: str, token_name: str) -> Iterator[Git]:
    if url.startswith("-") or not url.isprintable():
        raise Refused("The roster's `repo` is not a git URL.")
    if re.match(r"(?i)https?://[^/]*@|\w+://[^/]*:[^/]*@", url):
        raise Refused(f"The roster's `repo` holds a login. Remove it, and set {token_name}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Git(url, token_name, Path(folder))


def in_parallel(visit: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Visit several repositories at once, and yield the results in order."""
    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield from pool.map(visit, items)  # if interrupted, it starts no more


def require_git() -> None:
    if not shutil.which("git"):
        raise UsageError("this needs git, which is not on the PATH")


def github_server() -> str:
    return os.environ.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")


def environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in ELSEWHERE}
    return kept | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}


def origin_of(url: str) -> str:
    """Return a digest of a repository's address: the same by HTTPS or SSH, and without `.git`."""
    place = re.sub(r"^(\w+://)?([^/]*@)?(www\.)?", "", url.strip().casefold()).replace(":", "/")
    place = posixpath.normpath(place).removesuffix(".git").rstrip("/")
    return sha256(place.encode()).hexdigest()[:16]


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
