"""Seeded windows and arrays, and the comparisons that the differential tests share."""

from typing import NamedTuple

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

# Relative and absolute, for inputs of magnitude about 1. Both sides round, and may add in different orders.
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


class Axis(NamedTuple):
    """One pooled axis. `zip(*axes)` gives the per-axis tuples that the runtimes take."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def extent(self):
        return (self.kernel - 1) * self.dilation + 1

    @property
    def same_padding(self):
        """The total padding that gives ceil(size / stride) windows; negative if the last one ends early."""
        return (self.size - 1) // self.stride * self.stride + self.extent - self.size

    def is_poolable(self, ceil_mode):
        """Whether there is a window, and every window holds an input element."""
        last_start = self.size + self.after - self.extent
        if ceil_mode:
            last_start = min(last_start + self.stride - 1, self.size - 1)
        starts = range(-self.before, last_start + 1, self.stride)
        windows = [range(start, start + self.extent, self.dilation) for start in starts]
        return bool(windows) and all(any(0 <= tap < self.size for tap in window) for window in windows)


def draw_axes(rng, rank, *, ceil_mode=False, dilated=False, padding="none", accept=lambda axis: True):
    """Draw `rank` poolable axes that `accept` allows.

    `padding` is "none", "half" (equal on both sides, at most half the kernel), "any" (each side under the kernel),
    "same" or "same_lower".
    """
    axes = []
    while len(axes) < rank:
        size, kernel, stride, dilation = rng.integers(1, [{1: 70, 2: 22, 3: 10}[rank], 6, 5, 4]).tolist()
        axis = Axis(size, kernel, stride, dilation if dilated else 1, 0, 0)
        total = max(axis.same_padding, 0)
        before, after = {
            "none": (0, 0),
            "half": (int(rng.integers(kernel // 2 + 1)),) * 2,
            "any": rng.integers(kernel, size=2).tolist(),
            "same": (total // 2, total - total // 2),
            "same_lower": (total - total // 2, total // 2),
        }[padding]
        axis = axis._replace(before=before, after=after)
        if axis.is_poolable(ceil_mode) and accept(axis):
            axes.append(axis)
    return axes


def draw_channels(rng):
    return int(rng.choice([1, 2, 3, 8, 17, 35]))


def draw_array(rng, shape, dtype="float32"):
    """Draw standard normal floats, or integers over the dtype's whole range."""
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype=dtype, endpoint=True)


def draw_ties(rng, shape, dtype="float32"):
    """Draw so few distinct values that most windows hold their maximum more than once."""
    return rng.choice(draw_array(rng, 4, dtype), shape)


def assert_same(actual, expected, case=""):
    """Require equal shapes, dtypes and elements, of one array or of a (values, indices) pair."""
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple), case
        for actual_part, expected_part in zip(actual, expected, strict=True):
            assert_same(actual_part, expected_part, case)
    else:
        assert_array_equal(actual, expected, err_msg=str(case), strict=True)


def assert_close(actual, expected, case=""):
    """Require equal shapes and dtypes, and elements that differ only by rounding."""
    tolerance = TOLERANCES[expected.dtype.name]
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=str(case), strict=True)
