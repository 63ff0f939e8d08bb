import statistics

import numpy as np
import pytest
from streams import Neighbours, RunningStats, Window


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 20)) * np.arange(1, 21)
    return X, (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize("count", [2, 10, 100])
def test_mean_and_variance(count):
    values, stats = [(n * 37) % 11 / 3 for n in range(count)], RunningStats()
    for value in values:
        stats.add(value)
    assert stats.mean == pytest.approx(statistics.mean(values))
    assert stats.variance() == pytest.approx(statistics.variance(values))


def test_the_count_keeps_up():
    stats = RunningStats()
    for number in range(1, 51):
        stats.add(number)
        assert stats.count == number


def test_one_value_has_no_variance():
    stats = RunningStats()
    stats.add(1)
    with pytest.raises(ValueError, match="two"):
        stats.variance()


@pytest.mark.parametrize("size", [1, 3, 8])
def test_the_largest_in_a_window(size):
    window, values = Window(size), [(n * 53) % 17 for n in range(60)]
    for end, value in enumerate(values, 1):
        assert window.push(value) == max(values[max(0, end - size) : end])
    assert len(window) == size


def test_standardising(data):
    scaled = Neighbours().fit(*data).transform(data[0])
    assert scaled.shape == data[0].shape
    np.testing.assert_allclose(scaled.std(0), 1)


def test_the_input_is_unchanged(data):
    X, y = (each[:500].copy() for each in data)
    Neighbours().fit(X, y).predict(X[:5])
    np.testing.assert_array_equal(X, data[0][:500])


def test_a_row_is_its_own_neighbour(data):
    X, y = data
    np.testing.assert_array_equal(Neighbours().fit(X, y).predict(X[:20]), y[:20])
