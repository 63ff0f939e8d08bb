"""A value that both sides hold stays alike on both, and is let go when one side drops it."""

from collections import OrderedDict, defaultdict, deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.engine.proxy.sharing import BATCH_EVERY
from autograder.engine.proxy.trusted_side import Sandboxed
from tests.proxy.test_values import sides, there_and_back


def test_a_list_may_hold_itself():
    loop = []
    loop.append(loop)
    copy = there_and_back(loop)
    assert copy[0] is copy is not loop


def keeper():
    class Keeper:
        def keep(self, rows):
            self.rows = rows

        def grow(self, index):
            self.rows[index % len(self.rows)].append(index)

        def look(self):
            return repr(self.rows)

    return Keeper()


@given(st.lists(st.tuples(st.sampled_from(["grow", "append", "pop"]), st.integers(0, 9))))
def test_a_list_that_both_sides_hold_behaves_as_one(moves):
    def play(holder):
        holder.keep(rows := [[0], [1]])
        for move, number in moves:
            if move == "grow":
                holder.grow(number)
            elif move == "append":
                rows.append(rows[number % len(rows)] if number % 2 else [number])
            elif len(rows) > 1:
                rows.pop(0)
            yield repr(rows), holder.look()

    assert list(play(sides()[0].ask("call", Sandboxed(keeper)))) == list(play(keeper()))


def test_what_neither_side_needs_is_let_go():
    trusted, student = sides()
    for _ in range(50):
        trusted.ask("call", Sandboxed(keeper)).keep([[1], np.ones(3)])
    trusted.ask("repr", 0)
    classes = [each for each in student.objects.values() if isinstance(each, type)]
    assert len(student.objects) - len(classes) < 5 and len(trusted.watched) < 5


def crowd():
    """Enough values of every kind for batches to form."""

    import numpy as np

    def some(number):
        return [
            *([number, 1], {"a": 1, "b": 1}, {number}, deque([1, 1.0]), np.arange(4.0)),
            *(OrderedDict(a=1, b=1), defaultdict(list, a=1)),
        ]

    long = [[1] * 200, dict.fromkeys(range(200), 1)]
    return long + [value for number in range(20) for value in some(number)]


def disturb(values, place):
    """Changes a value as little as possible: to one that is equal, or has the same items."""
    value = values[place]
    kind = type(value).__name__
    if kind == "list" and place % 2:
        values[place + 7 if place < 100 else place - 7].extend(value[-1:])
        del value[-1:]
    elif kind == "list":
        value[-1] = 1.0 if type(value[-1]) is int else 1
    elif kind == "dict":
        value[f"new {list(value)[-1]}"] = value.popitem()[1]
    elif kind == "set":
        value.add(value.pop() + 1)
    elif kind == "deque":
        value.rotate()
    elif kind == "OrderedDict":
        value.move_to_end(next(iter(value)))
    elif kind == "defaultdict":
        value.default_factory = set if value.default_factory is list else list
    elif place % 2:
        value.resize((2, 2) if value.ndim == 1 else 4, refcheck=False)
    else:
        value *= -1


def holding(make, change):
    values = make()
    return values, lambda place: change(values, place), lambda: repr(values)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 141)), min_size=1, max_size=6))
def test_no_change_is_missed_among_many_shared_values(moves):
    trusted, student = sides()
    shipped = map(Sandboxed, (holding, crowd, disturb))
    values, disturb_there, look_there = trusted.ask("call", *shipped)
    expected = crowd()
    for is_there, place in moves:
        for _ in range(BATCH_EVERY):
            trusted.ask("repr", 0)
        assert len(trusted.watched) < 16 and len(student.watched) < 16
        disturb_there(place) if is_there else disturb(values, place)
        disturb(expected, place)
        assert repr(values) == look_there() == repr(expected)


def test_values_in_batches_are_let_go_too():
    trusted, student = sides()
    values, *functions = trusted.ask("call", *map(Sandboxed, (holding, crowd, disturb)))
    for _ in range(BATCH_EVERY):
        trusted.ask("repr", 0)
    assert trusted.batches.all and student.batches.all
    del values
    for _ in range(2):
        trusted.ask("repr", 0)
    for side in (trusted, student):
        assert not side.watched and not side.batches.all
    assert functions[1]() == repr(crowd())


@pytest.mark.parametrize(
    "answer", ["[[1] for _ in range(9)]", "np.ones(4).reshape(2, 2)", "[object(), {1: {2}}]"]
)
def test_an_answer_that_the_student_does_not_keep_is_not_watched(answer):
    trusted, student = sides()
    kept = trusted.ask("call", eval, answer, {"np": np})
    trusted.ask("repr", 0)
    assert len(kept) and not trusted.watched and not student.watched


def test_a_write_to_a_view_reaches_the_array_that_the_student_keeps():
    source = "(whole := np.zeros(4))[:2], lambda: whole.sum()"
    view, total = sides()[0].ask("call", eval, source, {"np": np})
    view[0] = 3
    assert total() == 3
