"""The command line. It imports a subcommand only to run it, so that --help is instant."""

import argparse
import errno
import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from autograder.model.errors import GraderError, UsageError


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError("must be K/N with K from 1 to N, such as 2/4")
    return int(index), int(count)


def course_file(text: str) -> Path:
    path = Path(text)
    return path / "course.toml" if path.is_dir() else path


def parse(argv: list[str]) -> argparse.Namespace:
    top = argparse.ArgumentParser(
        prog="autograder", description="Release and grade the assignment."
    )
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    grade = command("grade", "Grade one submission or a whole class.")
    option = grade.add_argument
    option("path", type=Path, metavar="PATH", help="a submission, a folder of them, or a download")
    option("--out", type=Path, metavar="DIR", help="where results go (for a class: results)")
    option("--roster", type=Path, metavar="FILE", help="a CSV of ids, or a platform's gradebook")
    option(
        "--marks",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a CSV of hand marks; repeat it for each marker",
    )
    option("--jobs", type=positive, metavar="N", help="students at a time (default: one a core)")
    option("--fresh", action="store_true", help="grade everyone again, whatever --out holds")
    some = grade.add_mutually_exclusive_group().add_argument
    some("--only", action="append", default=[], metavar="ID", help="run this student's code again")
    some("--shard", type=shard, metavar="K/N", help="grade the Kth of N shares of the class")
    option(
        "--no-sandbox", action="store_true", help="do not confine the code: only if you trust it"
    )

    option = command("merge", "Join the results of a sharded run.").add_argument
    option("shards", type=Path, nargs="+", metavar="DIR", help="each shard's --out")
    option("--out", type=Path, required=True, metavar="DIR", help="where the results go")

    collect = command("collect", "Fetch the students' work from git or from Canvas.")
    option = collect.add_argument
    option("--out", type=Path, required=True, metavar="DIR", help="where the work goes")
    option("--refresh", nargs="*", metavar="ID", help="collect these students, or all, afresh")

    publish = command("publish", "Return the feedback to git repositories or to Canvas.")
    option = publish.add_argument
    option("results", type=Path, metavar="RESULTS", help="the --out of a run")
    option("--yes", action="store_true", help="send it; without this, only say what would go")
    option(
        "--assume-private",
        action="store_true",
        help="send to a repository whose host could not be asked",
    )

    for spender in (grade, collect):
        spender.add_argument(
            "--after",
            type=Path,
            nargs="+",
            action="extend",
            default=[],
            metavar="RESULTS",
            help="earlier homeworks' results, whose slip days are already spent",
        )

    for each in (collect, publish):
        each.add_argument("--roster", type=Path, metavar="FILE", help="a CSV with id and repo")
        each.add_argument("--canvas", metavar="URL", help="the assignment; needs CANVAS_TOKEN")

    release = command("release", "Build what students receive from solutions/.")
    option = release.add_argument
    option("--check", action="store_true", help="change nothing; fail if the release is stale")
    option("--to", type=Path, metavar="DIR", help="where to publish it")
    option("--format", choices=["repo", "nbgrader", "gradescope"], default="repo")

    option = command("new", "Write a small assignment to start from.").add_argument
    option("folder", type=Path, metavar="DIR", help="where it goes")

    samples = command("samples", "Write a class of model-written sample submissions.")
    option = samples.add_argument
    option("folder", type=Path, metavar="DIR", help="where they go")
    option("count", type=positive, nargs="?", metavar="COUNT", help="default: a demo class")

    for each in (grade, collect, release, samples):
        each.add_argument(
            "--course", type=course_file, metavar="FILE", help="another course.toml, or its folder"
        )
        each.add_argument("--homework", metavar="NAME", help="a [homework.NAME] of course.toml")
    if argv[:1] == ["samples"]:  # otherwise Python 3.11 misses a COUNT that follows an option
        return samples.parse_intermixed_args(argv[1:], argparse.Namespace(command="samples"))
    return top.parse_args(argv)


def _refuse_link_loops(options: argparse.Namespace) -> None:
    """Refuse a path that cannot be resolved, which pathlib would report as a RuntimeError."""
    values = (value if isinstance(value, list) else [value] for value in vars(options).values())
    for path in (path for listed in values for path in listed if isinstance(path, Path)):
        try:
            path.stat()
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise UsageError(f"{path} is a symbolic link that leads back to itself") from None


def main(argv: list[str] | None = None) -> int:
    options = parse(sys.argv[1:] if argv is None else argv)
    try:
        _refuse_link_loops(options)
        status: int = import_module(f"autograder.cli.{options.command}").run(options)
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UsageError, GraderError, OSError) as error:
        from autograder.report.terminal import inert  # the error may quote a student's file name

        print(*map(inert, f"autograder: {error}".split("\n")), sep="\n", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("autograder: interrupted", file=sys.stderr)
        return 130
    return status


def run() -> NoReturn:
    """The console script: `main`, in a process that starts and ends quickly."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main()
    gc.freeze()
    sys.exit(status)
