"""Local git repositories for the tests."""

import subprocess

from tests.read.downloads import write

IDENTITY = ["-c", "user.name=Sample", "-c", "user.email=sample@example.org"]


def git(folder, *arguments, input=None):
    command = ["git", *IDENTITY, "-c", "commit.gpgsign=false", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=input, capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit(folder, files, *options):
    """Commits these files, making the repository if need be, and returns the commit."""
    folder.mkdir(parents=True, exist_ok=True)
    git(write(folder, files), "init", "--quiet")
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Work", *options)
    return git(folder, "rev-parse", "HEAD")
