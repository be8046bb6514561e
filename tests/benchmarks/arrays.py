"""Aligned buffers and seeded inputs."""

import math

import numpy as np

ALIGNMENT = 64
HOLE_FRACTION = 0.1


def aligned_empty(shape, dtype):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + ALIGNMENT, np.uint8)
    start = -buffer.ctypes.data % ALIGNMENT
    return buffer[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array):
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def empty_result(case, dtype=None):
    """An aligned buffer for a case's result, in stored form."""
    return aligned_empty(case.stored_shape(case.output_sizes), dtype or case.dtype)


def random_input(case):
    """A case's input in stored form, the same on every call."""
    rng = np.random.default_rng(0)
    shape = case.stored_shape(case.sizes)
    if case.is_integer:
        limits = np.iinfo(case.dtype)
        x = rng.integers(limits.min, limits.max, shape, case.dtype, endpoint=True)
        if case.family == "global":
            # Otherwise every channel has the same answer, and a mix-up would pass the check.
            x >>= rng.integers(0, 4, case.stored_shape(case.output_sizes), case.dtype)
        return x
    x = rng.standard_normal(shape, np.float32).astype(case.dtype, copy=False)
    if case.ignore_nan:
        x[rng.random(shape) < HOLE_FRACTION] = np.nan
    return x
