"""Tests as people write them, with no thought for a sandbox."""

import copy
import dataclasses
import datetime
import inspect
import io
import random
import unittest
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from unittest import mock

import kit
import numpy as np
import pandas as pd
import pytest
from kit import LIMIT, Colour, KitError, Model, Stack
from scipy import sparse

from autograder.testing import sandboxed

SEEN = []


def test_nothing_is_left_from_the_student_before():
    SEEN.append(kit.helper())
    assert SEEN == [1]


def test_a_constant():
    assert LIMIT == 3


def test_a_fixture_that_calls_the_student(fitted):
    assert fitted.predict(np.ones((3, 2))).shape == (3,)
    assert fitted.w == pytest.approx([2, 3])
    assert vars(fitted)["history"] == [2]


def test_a_chain_of_calls():
    model = Model(2)
    assert model.fit(np.eye(2), np.ones(2)) is model
    assert isinstance(model, Model) and type(model) is Model and not isinstance(model, Stack)


def test_setting_an_attribute():
    model = Model()
    model.w = np.array([1.0, 1.0])
    model.w[0] = 5
    np.testing.assert_allclose(model.predict(np.eye(2)), [5, 1])


def test_a_callback():
    steps = []
    Model().fit(np.eye(2), np.ones(2), on_step=lambda n, w: steps.append((n, w.tolist())))
    assert steps == [(1, [1, 1])]


def test_a_mock_and_a_library_function():
    function = mock.Mock(return_value=0)
    kit.apply_all(function, iter([4]))
    function.assert_called_once_with(4)
    assert kit.apply_all(np.sqrt, [4]) == [2]


def test_an_error_in_a_callback():
    class Enough(Exception):
        pass

    def stop(_):
        raise Enough

    with pytest.raises(Enough):
        kit.apply_all(stop, [1])


def test_the_students_own_exception():
    with pytest.raises(KitError, match="code 7") as caught:
        Model().fit(np.eye(2), np.ones(3))
    assert caught.value.code == 7 and isinstance(caught.value, ValueError)


def test_exiting():
    with pytest.raises(SystemExit) as caught:
        kit.leave()
    assert caught.value.code == 3


@pytest.mark.parametrize("pair", [(1, 2), ("a", None)])
def test_a_tuple(pair):
    assert kit.swap(pair) == pair[::-1]


def test_the_input_is_unchanged():
    items = [2, 1]
    assert kit.ordered(items) == [1, 2] and items == [2, 1]


def test_the_input_is_changed():
    array = np.ones((2, 2))
    kit.double_in_place(array[0])
    assert array.tolist() == [[2, 2], [1, 1]]


def test_a_copy_and_not_a_view():
    X = np.ones((2, 2))
    assert not np.shares_memory(kit.first_column(X), X)


def test_a_constructor_copies():
    items = [1]
    stack = Stack(items)
    items.append(2)
    assert stack.items() == [1]


def test_a_getter_copies():
    stack = Stack([1])
    stack.items().append(2)
    assert stack.items() == [1]


def test_special_methods():
    stack = Stack([1, 2])
    assert len(stack) == 2 and list(stack) == [2, 1] and 2 in stack
    assert stack * 2 == Stack([1, 2, 1, 2]) and stack != Stack()
    assert not callable(stack) and not hasattr(stack, "pop")


def test_deep_copies():
    twin = copy.deepcopy(stack := Stack([1]))
    twin.push(2)
    assert stack.items() == [1]


def test_a_context_manager():
    with kit.pushed(stack := Stack(), 1):
        assert stack.items() == [1]
    assert stack.items() == []


def test_abstract_classes():
    assert isinstance(kit.Squares(), Mapping) and dict(kit.Squares()) == {0: 0, 1: 1, 2: 4}


def test_a_generator():
    evens = kit.evens(5)
    assert isinstance(evens, Iterator) and inspect.isgenerator(evens)
    assert next(evens) == 0 and list(evens) == [2, 4]


def test_subclasses_of_built_in_types():
    row = kit.Row([1, 2])
    row.append(3)
    assert row == [1, 2, 3] and row.total() == 6
    assert kit.origin() == (0, 0) and kit.origin().x == 0


def test_an_enum_and_a_dataclass():
    assert [each.value for each in Colour] == [1, 2] and Colour["RED"] is Colour.RED
    assert kit.Box(1) == kit.Box(1) and dataclasses.is_dataclass(kit.Box)


def test_printing(capsys):
    kit.greet("you")
    assert capsys.readouterr() == ("Hello, you\n", "")


def test_typing(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "4")
    assert kit.ask() == 4


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("5\n"))
    assert kit.ask() == 5


def test_a_warning():
    with pytest.warns(RuntimeWarning, match="zero"):
        kit.careful_log(0)


def test_no_warning():
    with warnings.catch_warnings(action="error"):
        assert kit.careful_log(1) == 0


def test_no_overflow():
    with np.errstate(over="raise"):
        assert kit.softmax(np.array([1000.0, 1000.0])).tolist() == [0.5, 0.5]


def test_data_frames():
    table = pd.DataFrame({"kind": ["a", "a", "b"], "value": [1, 3, 5]})
    expected = pd.Series([2.0, 5.0], pd.Index(["a", "b"], name="kind"), name="value")
    pd.testing.assert_series_equal(kit.means(table), expected)
    kit.add_column(table)
    assert table["twice"].tolist() == [2, 6, 10]


def test_sparse_matrices():
    assert sparse.issparse(matrix := kit.identity(3)) and matrix.nnz == 3


def test_a_temporary_folder(tmp_path):
    kit.save(tmp_path / "new" / "file", "text")
    assert (tmp_path / "new" / "file").read_text() == "text"


def test_a_relative_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lines").write_text("a\nb\n")
    assert kit.count_lines("lines") == 2


def test_the_data_folder():
    assert kit.count_lines(Path(__file__).parents[1] / "data" / "points.csv") == 3
    assert kit.own_data()


def test_a_generator_advances():
    rng = np.random.default_rng(0)
    assert [*kit.draw(rng), rng.normal()] == np.random.default_rng(0).normal(size=3).tolist()


def test_global_seeds():
    np.random.seed(1)
    random.seed(1)
    assert kit.noise() == np.random.RandomState(1).rand() + random.Random(1).random()


def test_types_are_kept():
    assert type(kit.half(1)) is Fraction
    assert kit.tomorrow(datetime.date(2027, 1, 31)) == datetime.date(2027, 2, 1)
    assert isinstance(kit.letters("aab"), Counter) and kit.by_length(["a"])[9] == []
    assert kit.factorial(30) == 265252859812191058636308480000000


def test_patching_the_students_module(monkeypatch):
    monkeypatch.setattr(kit, "helper", lambda: 10)
    assert kit.uses_helper() == 11
    monkeypatch.undo()
    with mock.patch.object(Model, "predict", return_value=1):
        assert Model().predict(None) == 1
    assert kit.uses_helper() == 2 and hasattr(Model, "predict")


def test_looking_at_a_function():
    assert list(inspect.signature(kit.swap).parameters) == ["pair"]
    assert "while" not in inspect.getsource(kit.ordered) and kit.swap.__name__ == "swap"


def count_up(stack, times):
    for number in range(times):
        stack.push(number)


@sandboxed
def longest_stack(module, times):
    class Counted(module.Stack):
        pass

    count_up(stack := Counted(), times)
    return len(stack)


def test_code_beside_the_students():
    assert longest_stack(kit, 1000) == 1000


class StackTest(unittest.TestCase):
    def setUp(self):
        self.stack = Stack([1, 2])

    def test_in_a_unittest_class(self):
        self.assertEqual(len(self.stack), 2)
        with self.assertRaises(TypeError):
            self.stack.push()

    def test_sub_tests(self):
        for pair in ((1, 2), (3, 4)):
            with self.subTest(pair):
                self.assertIsInstance(kit.swap(pair), tuple)

    @unittest.skip("a skipped test is no question")
    def test_skipped(self):
        self.fail()
