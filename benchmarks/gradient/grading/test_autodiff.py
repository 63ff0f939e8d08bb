import autodiff
import numpy as np
import pytest

STEP = 1e-4


def check_gradients(operation, seed):
    """Nudge each entry of each input in place, and hold the slopes against `backward`'s."""
    rng = np.random.default_rng(seed)
    inputs = [autodiff.Tensor(rng.normal(size=(4, 4))) for _ in range(2)]
    operation(*inputs).backward(np.ones((4, 4)))
    for tensor in inputs:
        slopes = np.zeros(16)
        for index in range(16):
            tensor.numpy().flat[index] += STEP
            above = operation(*inputs).numpy().sum()
            tensor.numpy().flat[index] -= 2 * STEP
            below = operation(*inputs).numpy().sum()
            tensor.numpy().flat[index] += STEP
            slopes[index] = (above - below) / (2 * STEP)
        np.testing.assert_allclose(tensor.grad.ravel(), slopes, atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_matmul(seed):
    check_gradients(autodiff.matmul, seed)


@pytest.mark.parametrize("seed", range(20))
def test_multiply(seed):
    check_gradients(autodiff.multiply, seed)
