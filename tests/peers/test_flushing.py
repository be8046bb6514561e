"""A program may have the CPU take subnormal floats for zero. PyTorch has the switch for that."""

import contextlib

import numpy as np
import pytest

import qpool
from tests.tunings import every_route, tuned

torch = pytest.importorskip("torch", reason="needs torch, from the peers extra")

pytestmark = [
    pytest.mark.parametrize("dtype", ["float16", "float32", "float64"]),
    pytest.mark.parametrize("sign", [1, -1]),
    pytest.mark.parametrize("channels", [1, 3, 16]),
]


@contextlib.contextmanager
def flushing():
    assert torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def check_subnormal_wins(kernel, channels, sign, dtype):
    x = np.full((24, 24, channels), -1, dtype)
    x[13, 17] = sign * 5 * np.finfo(dtype).smallest_subnormal
    with flushing():  # On one thread, since a worker started now would keep the mode.
        values, places = qpool.argmax_pool(x, kernel, layout="HWC", threads=1)
    window = 13 // kernel, 17 // kernel
    np.testing.assert_array_equal(places[window], 13 * 24 + 17)
    np.testing.assert_array_less(abs(values[window]), np.finfo(dtype).smallest_normal)


def test_subnormal_maximum_is_found_in_its_band(target, recipes, channels, sign, dtype):
    with tuned("banding"):
        check_subnormal_wins(24, channels, sign, dtype)
    assert recipes


@pytest.mark.parametrize("kernel", [2, 24])
def test_subnormal_maximum_is_found_by_every_route(target, kernel, channels, sign, dtype):
    every_route(lambda: check_subnormal_wins(kernel, channels, sign, dtype))
