"""autograder publish: return a run's feedback to the students, by git or through Canvas."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from autograder.model.errors import UsageError
from autograder.platforms.canvas import publish as to_canvas
from autograder.platforms.git import publish as to_git
from autograder.platforms.outcome import Outcome
from autograder.platforms.rosters import read_repos
from autograder.report import terminal
from autograder.report.earlier import read_results
from autograder.report.names import page_names


def run(options: Namespace) -> int:
    if not (options.roster or options.canvas):
        raise UsageError("say where to: --roster FILE for git, or --canvas URL")
    results = read_results(options.results)
    if results.shard:
        raise UsageError(f"{options.results} is one shard of a run. Merge the shards first")
    ids = [student.id for student in results.students]
    repos = read_repos(options.roster, results.homework, ids) if options.roster else {}
    if not (repos or options.canvas):
        raise UsageError(f"{options.roster}: nobody has an id and a git URL in a `repo` column")
    failed = False
    if options.canvas:
        names = page_names(ids)
        pages = {id_: _read_page(options.results / name) for id_, name in names.items()}
        outcomes = to_canvas.publish(results, pages, options.canvas, send=options.yes)
        failed |= _report("Canvas", outcomes, sending=options.yes)
    if repos:
        outcomes = to_git.publish(
            results, repos, send=options.yes, assume_private=options.assume_private
        )
        failed |= _report("Git", outcomes, sending=options.yes)
    if not options.yes:
        print("Nothing was sent. Add --yes to send it.")
    elif failed:
        print("Run it again to finish: it sends only what is still to send.")
    return int(failed)


def _report(place: str, outcomes: Iterator[Outcome], *, sending: bool) -> bool:
    """Print each outcome as it comes, and return whether any failed."""
    words = {"sent": "sent" if sending else "to send"}
    counts: Counter[str] = Counter()
    for id_, state, detail in outcomes:
        word = words.get(state, state)
        counts[word] += 1
        if detail:
            terminal.show([" ".join(f"{id_} ({word}): {detail}".split())])
    print(f"{place}: {', '.join(f'{count} {word}' for word, count in counts.most_common())}.")
    return "failed" in counts


def _read_page(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Grade again to restore it") from error
