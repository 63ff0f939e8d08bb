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
IGNORE = "CourseDirectory.ignore"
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
            case ast.Assign([target], value) if name := _setting(target):
                config[name] = _value(name, value, path)
            case ast.Expr(ast.Call(ast.Attribute(target, "extend"), [value])) if _is_ignore(target):
                config[IGNORE] = config[IGNORE] + _value(IGNORE, value, path)
            case ast.Expr(ast.Call(ast.Attribute(target, "append"), [item])) if _is_ignore(target):
                value = ast.copy_location(ast.List([item], ast.Load()), item)
                config[IGNORE] = config[IGNORE] + _value(IGNORE, value, path)
            case _:
                # A setting that went unread could put a file of solutions beside a student's code.
                for node in ast.walk(statement):
                    if name := _setting(node):
                        raise _not_plain(name, statement.lineno, path)
    return config


def _setting(node: ast.AST) -> str:
    """Return the name of the setting that this is, as in `c.Execute.timeout`, or ""."""
    match node:
        case ast.Attribute(ast.Attribute(_, owner), setting):
            name = OTHER_NAMES.get(f"{owner}.{setting}", f"{owner}.{setting}")
            return name if name in DEFAULTS else ""
    return ""


def _is_ignore(node: ast.AST) -> bool:
    return _setting(node) == IGNORE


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
    raise _not_plain(name, node.lineno, path)


def _not_plain(name: str, line: int, path: Path) -> UsageError:
    return UsageError(
        f"{path}, line {line}: the grader does not run this file, "
        f"so set {name} at the top level, as a plain value such as {DEFAULTS[name]!r}"
    )
