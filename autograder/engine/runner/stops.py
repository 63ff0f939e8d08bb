"""The words for each way in which a worker is stopped."""

from autograder.course.settings import Limits

# The setting that each cause is a limit of, if there is one.
SETTINGS = {
    "call": "call_seconds",
    "question": "question_seconds",
    "tests": "question_seconds",
    "import": "import_seconds",
    "sleep": "wall_seconds",
    "student": "student_seconds",
    "memory": "memory_mb",
    "output": "output_mb",
    "scratch": "scratch_mb",
}


def stoppage(cause: str, limits: Limits) -> str:
    """Say what the code did, as the end of a sentence about it."""
    return {
        "call": f"ran out of time ({limits.call_seconds:g} s of processor time). "
        "Look for a loop that never ends, or a list of cases that a formula could count.",
        "question": f"ran out of time ({limits.question_seconds:g} s of processor time in all).",
        "import": f"took over {limits.import_seconds:g} s to import its libraries.",
        "sleep": f"ran out of time: it slept or waited for over {limits.wall_seconds:g} s.",
        "student": f"had used up its {limits.student_seconds:g} s for the whole assignment.",
        "memory": f"ran out of memory (the limit is {limits.memory_mb:g} MB). "
        "Look for a huge list or array that the answer does not need.",
        "output": f"printed over {limits.output_mb:g} MB of output. Look for a print in a loop.",
        "scratch": f"wrote over {limits.scratch_mb:g} MB of files.",
        "threads": "started too many threads.",
        "value": "returned a value over 64 MB, or too deeply nested, which cannot reach the test.",
        "tests": "gave an answer that the test could not finish looking at.",
        "exit": "made Python exit, as os._exit() does, without returning.",
        "crash": "crashed Python itself, with a segmentation fault or an abort.",
        "garbled": "interfered with its connection to the grader.",
        "load": "could not be imported: the code outside its functions kept hanging or crashing.",
    }[cause]
