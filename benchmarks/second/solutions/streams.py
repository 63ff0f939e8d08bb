"""Statistics of a stream, and neighbours in it. A comment `or:` gives a wrong form of its line."""

from collections import deque


class RunningStats:
    def __init__(self):
        self.count, self.mean, self.squares = 0, 0.0, 0.0

    def add(self, value):
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count  # or: self.mean += step / (self.count + 1)
        self.squares += step * (value - self.mean)  # or: self.squares += step * step

    def variance(self):
        if self.count < 2:  # or: if self.count < 1:
            raise ValueError("two values are needed")
        return self.squares / (self.count - 1)  # or: return self.squares / self.count


class Window:
    def __init__(self, size):
        self.values = deque(maxlen=size)  # or: self.values = deque(maxlen=size + 1)

    def push(self, value):
        self.values.append(value)
        return max(self.values)  # or: return value

    def __len__(self):
        return len(self.values)


class Neighbours:
    def fit(self, X, y):
        self.centre, self.scale = X.mean(0), X.std(0)
        self.X, self.y = self.transform(X), y.copy()
        return self

    def transform(self, X):
        return (X - self.centre) / self.scale  # or: return X - self.centre

    def predict(self, X):
        distances = (self.X**2).sum(1) - 2 * self.transform(X) @ self.X.T
        return self.y[distances.argmin(1)]  # or: return self.y[distances.argmax(1)]
