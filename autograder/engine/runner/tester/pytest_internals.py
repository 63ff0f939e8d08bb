"""Every use of pytest's private API. requirements.txt pins the version that this agrees with."""

import ast
import builtins
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import _pytest.config
import pytest
from _pytest.assertion import rewrite
from _pytest.fixtures import FixtureFunctionDefinition, FixtureManager
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from autograder.source import names_read

NOTE = "@compared"  # a built-in's name that no test can have


def prepare(arguments: list[str]) -> None:
    """Do now what the next `pytest.main` would do before it looks at any folder.

    `arguments` must turn off the same plugins as that call will.
    """
    for name in ("pdb", "unittest", "difflib", "_pytest._argcomplete"):
        import_module(name)
    config = _pytest.config.get_config(arguments)

    def prepared_config(args: Any, plugins: Any, **_: object) -> pytest.Config:
        config.invocation_params = config.InvocationParams(
            args=args, plugins=plugins, dir=Path.cwd()
        )
        vars(_pytest.config)["get_config"] = get_config
        return config

    get_config = _pytest.config.get_config
    vars(_pytest.config)["get_config"] = prepared_config

    # A session looks for fixtures in each attribute of each plugin, and most of its own have none.
    without_fixtures = {
        module
        for module in config.pluginmanager.get_plugins()
        if isinstance(module, ModuleType)
        if FixtureFunctionDefinition not in map(type, vars(module).values())
    }
    find_fixtures = FixtureManager.pytest_plugin_registered

    def pytest_plugin_registered(self: FixtureManager, plugin: object, plugin_name: str) -> None:
        if not (isinstance(plugin, ModuleType) and plugin in without_fixtures):
            find_fixtures(self, plugin, plugin_name)

    FixtureManager.pytest_plugin_registered = pytest_plugin_registered  # type: ignore[method-assign]


def is_skipped(item: pytest.Item) -> bool:
    """Say whether a marker skips the test, or expects it to fail."""
    return bool(evaluate_skip_marks(item) or evaluate_xfail_marks(item))


def lasting_fixtures(item: pytest.Item) -> set[str]:
    """Return the names of the test's fixtures that outlive it."""
    definitions = vars(item)["_fixtureinfo"].name2fixturedefs
    return {name for name, found in definitions.items() if found[-1].scope != "function"}


def skip_tracebacks(item: pytest.Item) -> None:
    """Keep pytest from formatting the test's traceback, which is slow and is never shown."""
    vars(item).update(repr_failure=_no_text, _repr_failure_py=_no_text)


def _no_text(*_: object, **__: object) -> str:
    return ""


def set_temporary_folder(config: pytest.Config, folder: Path) -> None:
    """Make `tmp_path` lie in this folder."""
    vars(config)["_tmp_path_factory"]._basetemp = folder


def tear_down(item: pytest.Item, following: pytest.Item | None) -> None:
    """Finish a test's fixtures after an exception that pytest takes for the end of the run."""
    with suppress(BaseException):
        item.session._setupstate.teardown_exact(following)


def patched_by(monkeypatch: pytest.MonkeyPatch) -> Iterator[tuple[Any, str]]:
    """Yield each object and attribute that the fixture has replaced."""
    for target, name, _ in monkeypatch._setattr:
        yield target, name


def wrap_explanations(wrap: Callable[[Callable[..., str]], Callable[..., str]]) -> None:
    """Wrap the functions with which pytest describes the values in a failed assertion."""
    for name in ("_saferepr", "_call_reprcompare"):
        setattr(rewrite, name, wrap(getattr(rewrite, name)))


def note_comparisons(note: Callable[[object, object, object], None]) -> None:
    """Have each `==` and `in` of an assertion pass its operands and its result to `note`.

    pytest's public hooks see a comparison only when it fails.
    """
    vars(builtins)[NOTE] = note
    vars(rewrite)["PYC_TAIL"] = f".autograder{rewrite.PYC_TAIL}"  # apart from plain pytest's
    rewrite_asserts = rewrite.rewrite_asserts

    def rewrite_and_note(tree: ast.Module, *arguments: Any) -> None:
        # A sandboxed function is copied to a worker, where there is no pytest to call.
        kept = {ast.Pass(): node for node in _sandboxed_definitions(tree)}
        placeholders = {node: ast.copy_location(blank, node) for blank, node in kept.items()}
        tree.body = [placeholders.get(node, node) for node in tree.body]
        rewrite_asserts(tree, *arguments)
        _NoteComparisons().visit(tree)
        tree.body = [kept.get(node, node) for node in tree.body]  # type: ignore[call-overload]

    vars(rewrite)["rewrite_asserts"] = rewrite_and_note


def _sandboxed_definitions(tree: ast.Module) -> list[ast.stmt]:
    """Find the definitions that use `sandboxed`, and those that they name."""
    definitions = {
        node.name: node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)
    }
    imported = (node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom))
    if not any("autograder" in ast.unparse(node) for node in imported):
        return []
    names = [name for name, node in definitions.items() if _names_sandboxed(node)]
    for name in names:
        names += sorted(names_read(definitions[name]) & definitions.keys() - set(names))
    return [definitions[name] for name in names]


def _names_sandboxed(node: ast.AST) -> bool:
    return any(
        "sandboxed" in (getattr(inner, "id", ""), getattr(inner, "attr", ""))
        for inner in ast.walk(node)
    )


class _NoteComparisons(ast.NodeTransformer):
    """pytest rewrites `a == b` as `@py_assert1 = a == b`, where both operands are plain names."""

    def visit_Assign(self, node: ast.Assign) -> ast.stmt | list[ast.stmt]:
        match node:
            case ast.Assign([ast.Name(result)], ast.Compare(left, [ast.Eq() | ast.In()], [right])):
                if result.startswith("@"):
                    is_equality = isinstance(node.value.ops[0], ast.Eq)  # type: ignore[attr-defined]
                    other = right if is_equality else ast.Constant(...)
                    arguments = [left, other, ast.Name(result, ast.Load())]
                    note = ast.Expr(ast.Call(ast.Name(NOTE, ast.Load()), arguments, []))
                    return [node, ast.fix_missing_locations(ast.copy_location(note, node))]
        return node
