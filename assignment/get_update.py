"""Given code: brings the course's latest release into your repository, and keeps your answers.

The first time, give the address of the course's repository: python get_update.py ADDRESS
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
RELEASE = "FETCH_HEAD"
# Merging as if every file had Unix line ends means that Windows' are no change.
MERGE = ["-c", "core.autocrlf=input", "merge", "-Xrenormalize", "--no-ff", "--no-commit", RELEASE]


def run_git(*arguments: str, may_fail: bool = False) -> list[str]:
    """Return the lines that git prints. If it fails, return none, or stop with its complaint."""
    command = ["git", "-c", "core.quotePath=false", "-c", "core.safecrlf=false", *arguments]
    try:
        done = subprocess.run(command, cwd=HERE, capture_output=True)
    except OSError as error:
        sys.exit(f"git could not be started. Is it installed? ({error})")
    if done.returncode and not may_fail:
        sys.exit((done.stdout + done.stderr).decode(errors="replace").strip())
    return [] if done.returncode else done.stdout.decode(errors="replace").splitlines()


def files_in(commit: str) -> set[str]:
    return set(run_git("ls-tree", "-r", "--name-only", commit))


def stop_if_files_are_in_the_way() -> None:
    """Stop before the update would write over a file that git has no copy of."""
    tracked = {*run_git("ls-files"), *files_in("HEAD")}
    in_the_way = set()
    for name in files_in(RELEASE) - tracked:
        folders = [folder for folder in Path(name).parents if not (HERE / folder).is_dir()]
        in_the_way |= {path for path in [Path(name), *folders] if os.path.lexists(HERE / path)}
    if in_the_way:
        names = "".join(f"\n  {path.as_posix()}" for path in sorted(in_the_way))
        sys.exit(
            f"The update needs these names, and you have files of your own there:{names}\n"
            "Nothing has changed. Rename yours, then run this again."
        )


def save_work() -> None:
    """Commit your changes. A file of the course's that has gone is put back first."""
    deleted = run_git("diff", "--name-only", "--no-renames", "--diff-filter=D", "HEAD")
    for name in sorted(files_in(RELEASE).intersection(deleted)):
        if os.path.lexists(HERE / name):  # git was only told to forget it
            run_git("add", "--force", "--", name)
        else:
            run_git("checkout", "HEAD", "--", name)
            print(f"{name} had been deleted. It is back, as you last committed it.")
    if run_git("diff", "--name-only", "HEAD"):
        run_git("commit", "--all", "-m", "Save my work before the update")


def connect_histories() -> None:
    """Tell git which release a copy was made from, since a template's copy shares no commit."""
    start = run_git("rev-list", "--first-parent", "--max-parents=0", "HEAD")[0]

    def distance(release: str) -> int:
        return len(run_git("diff", "--ignore-cr-at-eol", "--unified=0", start, release))

    origin = min(run_git("rev-list", "--reverse", RELEASE), key=distance)
    message = "Connect this copy to the course"
    run_git("merge", "--strategy=ours", "--allow-unrelated-histories", "-m", message, origin)


def merge_release() -> list[str]:
    """Merge the release, and return a note on each file where it clashed with your changes."""
    (before,) = run_git("rev-parse", "--short", "HEAD")
    (release,) = run_git("rev-parse", "--short", RELEASE)
    yours, released = files_in("HEAD"), files_in(RELEASE)
    run_git(*MERGE, may_fail=True)
    clashes = run_git("diff", "--name-only", "--diff-filter=U")
    run_git("merge", "--abort", may_fail=True)
    run_git(*MERGE, "--strategy-option=ours", may_fail=bool(clashes))
    notes = []
    for name in clashes:
        if name not in released:
            notes.append(f"The course has removed {name}. You had changed it, so yours stays.")
        elif name not in yours:
            notes.append(f"You had deleted {name}, and the course has changed it. It is back.")
        elif name.endswith((".ipynb", "conftest.py")) or name.startswith("tests/"):
            # Half of each notebook is no use, and the public tests must be whole.
            run_git("checkout", RELEASE, "--", name)
            notes.append(f"{name} is now the course's. Yours is in commit {before}.")
        else:
            notes.append(
                f"You and the course changed the same lines of {name}, and yours were kept.\n"
                f"  To see the course's change: git diff {before}...{release} -- {name}"
            )
    run_git("commit", "--all", "-m", "Get the course's update")
    return ["\n  ".join(["Updated:", *run_git("diff", "--name-only", before, "HEAD")]), *notes]


def get_update(addresses: list[str]) -> None:
    address = addresses or run_git("config", "course.address", may_fail=True)
    if not address:
        sys.exit(__doc__)
    if run_git("ls-files", "--unmerged"):
        sys.exit("A merge is unfinished. Finish it, or run `git merge --abort`, then try again.")
    run_git("fetch", "--", address[0], "HEAD")
    run_git("config", "course.address", address[0])
    stop_if_files_are_in_the_way()
    save_work()
    if not run_git("merge-base", "HEAD", RELEASE, may_fail=True):
        connect_histories()
    is_behind = run_git("rev-list", f"HEAD..{RELEASE}")
    print(*merge_release() if is_behind else ["You have the latest release."], sep="\n")
    (release,) = run_git("rev-parse", "--short", RELEASE)
    for name in sorted(files_in(RELEASE) - files_in("HEAD")):
        print(f"Your copy has no {name}. To get the course's: git checkout {release} -- {name}")


if __name__ == "__main__":
    get_update(sys.argv[1:])
