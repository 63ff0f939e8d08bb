import gc
import os
import subprocess
import sys
from contextlib import chdir

import pytest
from hypothesis import settings

from tests.checkout import copy_checkout, use_default_settings
from tests.helpers import (
    HAS_SANDBOX,
    NEEDS_TORCH,
    NO_SANDBOX_REASON,
    run_main,
    students_in,
    write_submissions,
)

ROOT = use_default_settings()
FAIL_ON_SKIP = bool(os.environ.get("FAIL_ON_SKIP"))
SLOWEST = [
    *("test_suites", "test_nbgrader", "test_gradescope", "test_broken_files", "test_marking"),
    *("test_same_marks", "test_catalogue", "test_refusals", "test_independence", "test_cache"),
    *("test_public_tests", "test_marking_page", "test_ordinary_tests", "test_samples"),
    *("test_limits", "test_browser", "test_command", "test_regrading", "test_right_forms"),
]

# As in the command. Idle BLAS threads and frequent collections are a real share of a run.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def in_the_tested_checkout():
    """`python -m autograder` looks in the current folder first."""
    with chdir(ROOT):
        yield


@pytest.fixture(scope="session", autouse=True)
def options_stay_in_this_run():
    """Some tests start a pytest of their own."""
    for name in ("FAIL_ON_SKIP", "PYTEST_ADDOPTS"):
        os.environ.pop(name, None)


@pytest.fixture
def checkout(tmp_path):
    """A scratch copy of the repository. The command, run in it, uses the copy."""
    return copy_checkout(ROOT, tmp_path / "staff")


@pytest.fixture(scope="session")
def autograder():
    """Runs the command: in this process, unless it is given an environment of its own."""
    from autograder.cli import main  # only now is it settled which checkout is tested

    def run(*arguments, cwd=".", env=None):
        if env is None:
            return run_main(main, arguments, cwd)
        command = [sys.executable, "-m", "autograder", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)

    return run


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no core is left to finish one of them alone."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and FAIL_ON_SKIP and NEEDS_TORCH not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"No skip is allowed: {report.longrepr}"
    return report


pytest_make_collect_report = pytest_runtest_makereport  # for a file that skips as a whole


@pytest.fixture(scope="session")
def grade(autograder, tmp_path_factory):
    """Grades a path, or a class of {id: {file name: text}}, by the command. Gives results by id.

    Where there is no sandbox it skips, unless the test holds `unconfined_too`.
    """

    def run(work, *arguments, course=None, unconfined_too=False, **options):
        if not HAS_SANDBOX:
            if not unconfined_too:
                pytest.skip(NO_SANDBOX_REASON)
            arguments += ("--no-sandbox",)
        folder = tmp_path_factory.mktemp("graded")
        if isinstance(work, dict):
            work = write_submissions(folder / "class", work)
        if course is not None:
            (folder / "course.toml").write_text(course)
            arguments += ("--course", folder / "course.toml")
        done = autograder("grade", work, "--out", folder / "out", *arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return students_in(folder / "out")

    return run
