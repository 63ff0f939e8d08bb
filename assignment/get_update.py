"""Given code: brings the course's latest release into your repository, and keeps your answers.

The first time, give the address of the course's repository: python get_update.py ADDRESS
"""

import subprocess
import sys
from pathlib import Path

# Half of each notebook is no use, and the checklist cannot start without the course's conftest.py.
TAKEN_WHOLE = (".ipynb", "conftest.py")


def run_git(*arguments: str, may_fail: bool = False) -> list[str]:
    """The lines that git prints. If it fails, they are none, or its complaint ends the program."""
    command = ["git", "-c", "core.quotePath=false", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True)
    if done.returncode and not may_fail:
        sys.exit((done.stdout + done.stderr).decode(errors="replace").strip())
    return [] if done.returncode else done.stdout.decode(errors="replace").splitlines()


def connect_histories() -> None:
    """A copy made from a template shares no commit with the course, so git is told its origin."""
    start = run_git("rev-list", "--first-parent", "--max-parents=0", "HEAD")[0]
    releases = run_git("rev-list", "--reverse", "FETCH_HEAD")
    origin = min(releases, key=lambda each: len(run_git("diff", "--name-only", start, each)))
    message = "Connect this copy to the course"
    run_git("merge", "--strategy=ours", "--allow-unrelated-histories", "-m", message, origin)


def merge_release() -> list[str]:
    """Returns the files in which both you and the course changed the same lines."""
    merge = ["merge", "--no-ff", "--no-commit", "FETCH_HEAD"]
    run_git(*merge, may_fail=True)
    both_changed = run_git("diff", "--name-only", "--diff-filter=U")
    run_git("merge", "--abort", may_fail=True)
    run_git(*merge, "--strategy-option=ours", may_fail=bool(both_changed))
    for name in both_changed:
        if name.endswith(TAKEN_WHOLE):
            run_git("checkout", "FETCH_HEAD", "--", name, may_fail=True)
    run_git("commit", "--all", "-m", "Get the course's update")
    return both_changed


def get_update(addresses: list[str]) -> None:
    address = addresses or run_git("config", "course.address", may_fail=True)
    if not address:
        sys.exit(__doc__)
    if run_git("ls-files", "--unmerged"):
        sys.exit("A merge is unfinished. Finish it, or run `git merge --abort`, then try again.")
    run_git("fetch", "--", address[0], "HEAD")
    run_git("config", "course.address", address[0])
    if run_git("diff", "--name-only", "HEAD"):
        run_git("commit", "--all", "-m", "Save my work before the update")
    if not run_git("merge-base", "HEAD", "FETCH_HEAD", may_fail=True):
        connect_histories()
    if not run_git("rev-list", "HEAD..FETCH_HEAD"):
        print("You have the latest release.")
        return
    (before,), (release,) = run_git("rev-parse", "HEAD"), run_git("rev-parse", "FETCH_HEAD")
    both_changed = merge_release()
    print("Updated:", *run_git("diff", "--name-only", before, "HEAD"), sep="\n  ")
    for name in both_changed:
        if name.endswith(TAKEN_WHOLE):
            print(f"{name} is now the course's. Yours is in commit {before[:9]}.")
        else:
            print(f"You and the course changed the same lines of {name}, and yours were kept.")
            print(f"  To see the course's change: git diff {before[:9]}...{release[:9]} -- {name}")


if __name__ == "__main__":
    get_update(sys.argv[1:])
