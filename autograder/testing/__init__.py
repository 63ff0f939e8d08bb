"""What a hidden suite may import. Its fixtures and markers are in plugin.py."""

from autograder.course.reference import reference_module
from autograder.testing.beside import next_call, sandboxed
from autograder.testing.cases import between, checks
from autograder.testing.compare import all_close, close, exactly, plain, relatively_close, within
from autograder.testing.results import metric, remark, score

__all__ = [
    "all_close",
    "between",
    "checks",
    "close",
    "exactly",
    "metric",
    "next_call",
    "plain",
    "reference_module",
    "relatively_close",
    "remark",
    "sandboxed",
    "score",
    "within",
]
