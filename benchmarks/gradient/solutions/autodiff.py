"""A small automatic differentiation homework, model-written. `# or:` gives a wrong line."""

import numpy as np


class Tensor:
    def __init__(self, values, inputs=(), gradients=None):
        self.values = np.array(values, dtype=float)
        self.inputs = inputs
        self.gradients = gradients
        self.grad = None

    def numpy(self):
        return self.values

    def backward(self, upstream):
        self.grad = upstream if self.grad is None else self.grad + upstream
        for tensor, gradient in zip(self.inputs, self._gradients(upstream), strict=True):
            tensor.backward(gradient)

    def _gradients(self, upstream):
        return self.gradients(upstream) if self.inputs else ()


def matmul(a, b):
    def gradients(upstream):
        return upstream @ b.values.T, a.values.T @ upstream  # or: return b.values, a.values

    return Tensor(a.values @ b.values, (a, b), gradients)


def multiply(a, b):
    def gradients(upstream):
        return upstream * b.values, upstream * a.values  # or: return upstream, upstream

    return Tensor(a.values * b.values, (a, b), gradients)
