"""Reads the settings in a course's nbgrader_config.py that decide a mark or what is secret."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Any

from autograder.model.errors import UsageError

# nbgrader 0.9.6's defaults, in its own spelling.
DEFAULTS: dict[str, Any] = {
    "ClearSolutions.begin_solution_delimeter": "BEGIN SOLUTION",
    "ClearSolutions.end_solution_delimeter": "END SOLUTION",
    "ClearSolutions.code_stub": {"python": "# YOUR CODE HERE\nraise NotImplementedError()"},
    "ClearSolutions.text_stub": "YOUR ANSWER HERE",
    "ClearHiddenTests.begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "ClearHiddenTests.end_test_delimeter": "END HIDDEN TESTS",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "ClearMarkScheme.end_mark_scheme_delimeter": "END MARK SCHEME",
    "CourseDirectory.ignore": [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"],
    "Autograde.exclude_overwriting": {},
    "Execute.timeout": 30,
    "IgnorePattern.enabled": False,
    "IgnorePattern.pattern": "",
    "IncludeHeaderFooter.header": "",
    "IncludeHeaderFooter.footer": "",
}
OTHER_NAMES = {"ExecutePreprocessor.timeout": "Execute.timeout"}


def read_config(course_folder: Path) -> dict[str, Any]:
    """Return the defaults, with the file's plain assignments over them. The file is never run."""
    path, config = course_folder / "nbgrader_config.py", dict(DEFAULTS)
    try:
        tree = ast.parse(path.read_bytes() if path.is_file() else "")
    except (OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from error
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Attribute(ast.Attribute(_, owner), setting)], value):
                name = OTHER_NAMES.get(f"{owner}.{setting}", f"{owner}.{setting}")
                if name in DEFAULTS:
                    config[name] = _value(name, value, path)
    return config


def _value(name: str, node: ast.expr, path: Path) -> Any:
    with suppress(ValueError, TypeError):
        match node:
            case ast.Call(ast.Name("dict"), [], keywords):
                value: Any = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
            case _:
                value = ast.literal_eval(node)
        if name == "ClearSolutions.code_stub" and isinstance(value, str):
            return {"python": value}
        if name == "Execute.timeout" and value is None:
            return 0
        if isinstance(value, type(DEFAULTS[name])):
            return value
    raise UsageError(
        f"{path}, line {node.lineno}: the grader does not run this file, "
        f"so write {name} as a plain value, such as {DEFAULTS[name]!r}"
    )
