"""A machine-learning course's tests pass right answers in any form, and no wrong one."""

import pytest

from tests.helpers import linux_only
from tests.proxy.test_refusals import graded

pytestmark = linux_only

SOLUTION = """
import collections, dataclasses, datetime, types, warnings
import numpy as np, pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
class Center(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None): self.mean_ = X.mean(0); return self
    def transform(self, X): return X - self.mean_
@dataclasses.dataclass
class Settings:
    rate: float = 0.1
def defaults(): return Settings()
def evens(): return [0, 2]
def counts(): return {"a": 1}
def labels(): return {"a"}
def weights(): return np.ones(2)
def table(): return pd.DataFrame({"a": [1]}, ["x"])
def half(): return 0.5
def noon(): return datetime.datetime(2027, 1, 1, 12, tzinfo=datetime.UTC)
def tree(depth): return {"left": tree(depth - 1)} if depth else {}
def double(x: int) -> int: return 2 * x
def apply(function): return function(1)
def total(X, axis): raise ValueError("out of bounds")
def quiet(): return 1
def names(): return 1
def turned(X): return X.T.copy()
def noise(): return np.random.default_rng(0).random()
"""
TESTS = """
import dataclasses, datetime, inspect, warnings
from unittest import mock
import numpy as np, pandas as pd
from hypothesis import given, strategies as st
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
def test_pipeline():
    assert not make_pipeline(hw.Center(), hw.Center()).fit_transform(np.ones((2, 2))).any()
def test_subclass(): assert issubclass(hw.Center, BaseEstimator)
def test_fields(): assert dataclasses.asdict(hw.defaults()) == dataclasses.asdict(hw.Settings())
def test_list(): assert hw.evens() == [0, 2]
def test_mapping(): assert hw.counts() == {"a": 1}
def test_set(): assert hw.labels() == {"a"}
def test_array():
    np.testing.assert_allclose(hw.weights(), [1, 1])
    assert (hw.weights() == [1, 1]).all() and abs(hw.weights() - np.ones(2)).max() == 0
def test_table(): assert hw.table().to_dict() == {"a": {"x": 1}}
def test_number(): assert hw.half() == 0.5
def test_zone(): assert hw.noon() == datetime.datetime(2027, 1, 1, 12, tzinfo=datetime.UTC)
def test_deep(): assert hw.tree(600)["left"]
def test_signature(): assert inspect.signature(hw.double).return_annotation is int
@given(st.integers())
def test_property(x): assert hw.double(x) == x + x
def test_magic_mock(): assert hw.apply(mock.MagicMock(return_value=3)) == 3
def test_error():
    with pytest.raises(ValueError, match="out of bounds"): hw.total(np.ones(2), 3)
def test_warning():
    with warnings.catch_warnings(action="error"): hw.quiet()
def test_own_work(): assert hw.names.__module__ != "statistics"
def test_copy(): X = np.ones((2, 3)).T; assert not np.shares_memory(hw.turned(X), X)
def test_seed():
    before = np.random.get_state()[1]
    assert hw.noise() and (np.random.get_state()[1] == before).all()
def test_globals(): assert "cheat" not in vars(hw)
"""
OTHER_FORMS = """
class Weights(np.ndarray): pass
class Table(pd.DataFrame): pass
def evens(): return collections.UserList([0, 2])
def counts(): return types.MappingProxyType({"a": 1})
def labels(): return collections.OrderedDict(a=1).keys()
def weights(): return np.ones(2).view(Weights)
def table(): return Table({"a": [1]}, ["x"])
def noon(): return __import__("dateutil.parser").parser.parse("2027-01-01 13:00 +01:00")
def total(X, axis): return X.sum(axis)
"""
WRONG = """
def names(): raise NotImplementedError
from statistics import mean as names
cheat = 1
class Number(float): pass
def defaults(): return Settings(1)
def evens(): loop = []; loop.append(loop); return loop
def counts(): return collections.ChainMap({"a": 2})
def table(): return pd.DataFrame({"a": [1]}, ["y"])
def half(): return Number(0.7)
def double(x: int) -> str: return abs(2 * x)
def quiet(): warnings.warn("slow")
def turned(X): return X.T
def noise(): return np.random.seed(5) or np.random.rand()
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return graded(tmp_path_factory.mktemp("hw"), TESTS, OTHER_FORMS, WRONG, solution=SOLUTION)


def lost(result):
    return {name[5:]: each.messages for name, each in result.questions.items() if not each.score}


def test_right_answers_in_other_forms_lose_nothing(results):
    assert lost(results[0]) == {}


def test_wrong_answers_lose_their_own_tests(results):
    names = "fields list mapping table number signature property warning own_work globals copy seed"
    assert set(lost(results[1])) == set(names.split())


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("table", "returned pd.DataFrame({'a': [1]}, index=['y'])"),
        ("number", "returned 0.7"),
        ("warning", "quiet()\n  raised UserWarning: slow"),
    ],
)
def test_the_feedback_shows_the_answer(results, test, words):
    assert words in lost(results[1])[test][0]


def test_an_answer_that_holds_itself_is_not_said_to_raise(results):
    assert "RecursionError" not in repr(lost(results[1])["list"])
