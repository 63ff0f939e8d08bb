"""autograder merge: the shards' results, as one run."""

from argparse import Namespace
from pathlib import Path

import msgspec

from autograder.records.errors import UsageError
from autograder.records.results import Results
from autograder.records.shards import merge
from autograder.write import terminal
from autograder.write.output import write_results


def run(options: Namespace) -> int:
    results = merge([(folder, _read(folder / "results.json")) for folder in options.shards])
    write_results(results, options.out)
    terminal.show(terminal.closing_lines(results, options.out))
    return results.exit_status


def _read(path: Path) -> Results:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Results)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise UsageError(f"{path} is not a shard's results: {error}") from error
