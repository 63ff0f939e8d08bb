"""A little of everything that a test can meet. A comment `or:` gives a wrong form of its line."""

import enum
import math
import random
import sys
import warnings
from collections import Counter, defaultdict, namedtuple
from collections.abc import Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from pathlib import Path

import numpy as np
from scipy import sparse

LIMIT = 3  # or: 4
Point = namedtuple("Point", "x y")


class KitError(ValueError):  # or: class KitError(KeyError):
    def __init__(self, code):
        super().__init__(f"code {code}")
        self.code = code  # or: 0


class Colour(enum.Enum):
    RED = 1
    GREEN = 2  # or: 3


@dataclass
class Box:
    size: int


class Model:
    def __init__(self, rate=1.0):
        self.rate = rate
        self.history = []

    def fit(self, X, y, on_step=None):
        if len(X) != len(y):  # or: if False:
            raise KitError(7)
        self.w = np.linalg.lstsq(X, y)[0]
        self.history.append(len(X))
        if on_step:
            on_step(len(self.history), self.w)  # or: pass
        return self  # or: return Model().fit(X, y) if self.rate == 2 else self

    def predict(self, X):
        return X @ self.w  # or: return (X @ self.w)[:, None]


class Stack:
    def __init__(self, items=()):
        self._items = list(items)  # or: items or []

    def push(self, item):
        self._items.append(item)

    def items(self):
        return list(self._items)  # or: return self._items

    def __len__(self):
        return len(self._items)  # or: return 1

    def __iter__(self):
        return reversed(self._items)  # or: return iter(self._items)

    def __eq__(self, other):
        return self._items == other._items  # or: return True

    def __mul__(self, times):
        return Stack(self._items * times)  # or: return self


class Squares(Mapping):
    def __getitem__(self, key):
        return key * key  # or: return key

    def __iter__(self):
        return iter(range(3))

    def __len__(self):
        return 3


class Row(list):
    def total(self):
        return sum(self)  # or: return 0


def swap(pair):
    return pair[1], pair[0]  # or: return [pair[1], pair[0]]


def ordered(items):
    return sorted(items)  # or: return items.sort() or items


def double_in_place(array):
    array *= 2  # or: array = array * 2


def first_column(X):
    return X[:, 0].copy()  # or: return X[:, 0]


def greet(name):
    print(f"Hello, {name}")  # or: print(f"Hello, {name}", file=sys.stderr)


def ask():
    return int(input("How many? "))  # or: return input("How many? ")


def careful_log(x):
    if x == 0:
        warnings.warn("zero", RuntimeWarning, stacklevel=1)  # or: pass
        return -math.inf
    return math.log(x)  # or: return warnings.warn("always", stacklevel=1) or math.log(x)


def softmax(z):
    e = np.exp(z - z.max())  # or: np.minimum(np.exp(z), 1e300)
    return e / e.sum()


def means(table):
    return table.groupby("kind")["value"].mean()  # or: return table.groupby("kind")["value"].sum()


def add_column(table):
    table["twice"] = table["value"] * 2  # or: table = table.assign(twice=table["value"] * 2)


def save(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)  # or: path.write_text("")


def count_lines(path):
    return len(Path(path).read_text().splitlines())  # or: return 0


def own_data():
    return (Path(__file__).parents[1] / "data" / "points.csv").exists()  # or: return False


def evens(limit):
    yield from range(0, limit, 2)  # or: yield from range(limit)


def draw(rng):
    return rng.normal(size=2)  # or: return np.random.default_rng(0).normal(size=2)


def noise():
    return np.random.rand() + random.random()  # or: return np.random.rand()


def half(x):
    return Fraction(x) / 2  # or: return x / 2


def tomorrow(day):
    return day + timedelta(1)  # or: return day


def letters(text):
    return Counter(text)  # or: return dict(Counter(text))


def by_length(words):
    groups = defaultdict(list)  # or: defaultdict(set, {1: [], 2: []})
    for word in words:
        groups[len(word)].append(word)
    return groups


def identity(n):
    return sparse.eye_array(n, format="csr")  # or: return np.eye(n)


def origin():
    return Point(0, 0)  # or: return (0, 0)


def apply_all(function, items):
    return [function(item) for item in items]  # or: return list(items)


def leave():
    sys.exit(3)  # or: sys.exit(0)


def helper():
    return 1


def uses_helper():
    return helper() + 1  # or: return 2


def factorial(n):
    return math.factorial(n)  # or: return float(math.factorial(n))


@contextmanager
def pushed(stack, item):
    stack.push(item)
    yield stack
    stack._items.pop()  # or: pass
