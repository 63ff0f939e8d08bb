"""autograder merge: the shards' results, as one run."""

from argparse import Namespace

from autograder.gradebook.marks import check_shards_marks
from autograder.gradebook.shards import merge
from autograder.platforms.rosters import upload_files
from autograder.report import terminal
from autograder.report.earlier import check_replaceable, read_graded_files, read_results
from autograder.report.folder import locked
from autograder.report.output import write_results


def run(options: Namespace) -> int:
    pieces = [(folder, read_results(folder, "a shard's results")) for folder in options.shards]
    results = merge(pieces)
    work = {id_: files for piece in pieces for id_, files in read_graded_files(*piece).items()}
    with locked(options.out):
        earlier = check_replaceable(options.out, results, list(work), [])
        check_shards_marks([each for _, each in pieces], earlier)
        results = write_results(results, options.out, work, earlier, upload_files)
    terminal.show(terminal.closing_lines(results, options.out, earlier))
    return results.exit_status
