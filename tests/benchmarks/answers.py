"""The right answer to a case, in plain NumPy, and the check of a contestant's answer against it."""

from typing import NamedTuple

import numpy as np

FLOAT_BOUND = 1e-5  # qpool's promise, as a share of the mean magnitude
PEER_FLOAT_BOUNDS = {"float32": 1e-4, "float16": 1e-2}


class Expected(NamedTuple):
    """The answer in stored form; averages are unrounded float64."""

    values: np.ndarray
    indices: np.ndarray | None = None
    magnitudes: np.ndarray | None = None


def expect(case, x):
    if case.reduction == "argmax":
        return _argmax(case, x)
    if case.reduction in ("max", "min"):
        choose = np.fmax if case.reduction == "max" else np.fmin
        for axis, taps, _ in _taps(case):
            x = choose.reduce(x.take(taps, axis), axis)
        return Expected(x)

    present = ~np.isnan(x)
    x = np.where(present, x, 0).astype(np.float64)
    counts = _sum(case, present)
    counts[counts == 0] = np.nan
    if case.reduction == "rms":
        values = np.sqrt(_sum(case, x * x) / counts)
        return Expected(values, magnitudes=values)
    return Expected(_sum(case, x) / counts, magnitudes=None if case.is_integer else _sum(case, abs(x)) / counts)


def counting_padding(case, expected):
    """Turn a windowed average into one that counts padding as zeros."""
    counts = _sum(case, np.ones(case.stored_shape(case.sizes), bool))
    return expected._replace(values=expected.values * counts / case.size**case.rank)


def find_fault(case, answer, expected, *, strict):
    """Say what is wrong with an answer, or return None.

    `strict` holds it to qpool's promises. Otherwise an integer average may be off by one, and a float by a wider bound.
    """
    values, indices = answer if case.reduction == "argmax" else (answer, None)
    target = expected.values
    if values.size != target.size or values.dtype != case.dtype:
        return f"gave {values.dtype} {values.shape} for {case.dtype} {target.shape}"
    values = values.reshape(target.shape)

    if case.reduction not in ("avg", "rms"):
        right = values == target
    elif case.is_integer:
        right = abs(values - np.rint(target)) <= (0 if strict else 1)
    else:
        bound = FLOAT_BOUND if strict else PEER_FLOAT_BOUNDS[case.dtype]
        right = abs(values - target) <= bound * expected.magnitudes + np.spacing(abs(values)).astype(np.float64) / 2
    if case.ignore_nan:
        right |= np.isnan(values) & np.isnan(target)
    if indices is not None:
        right &= indices.reshape(target.shape) == expected.indices
    return None if right.all() else f"{np.count_nonzero(~right)} of {right.size} results are wrong"


def _taps(case):
    """For each pooled axis, yield it, the (tap, output) input positions, and which of those are real.

    A tap that is not real repeats the last real one, which changes no maximum.
    """
    for axis, length, count in zip(case.pooled_axes, case.sizes, case.output_sizes, strict=True):
        outputs = np.arange(count)
        if case.family == "window":
            starts = outputs * case.stride - case.padding
            starts, stops = np.maximum(starts, 0), np.minimum(starts + case.size, length)
        else:
            starts, stops = outputs * length // count, -(-(outputs + 1) * length // count)
        taps = starts + np.arange((stops - starts).max())[:, None]
        yield axis, np.minimum(taps, stops - 1), taps < stops


def _sum(case, x):
    for axis, taps, real in _taps(case):
        real = real.reshape(real.shape + (1,) * (x.ndim - axis - 1))
        x = (x.take(taps, axis) * real).sum(axis, np.float64)
    return x


def _argmax(case, x):
    positions = np.arange(np.prod(case.sizes)).reshape(case.sizes)
    positions = np.broadcast_to(positions[..., None] if case.channels_last else positions, x.shape)
    # Innermost axis first, so that a tie goes to the first element in row-major order.
    for axis, taps, _ in reversed(list(_taps(case))):
        x, positions = x.take(taps, axis), positions.take(taps, axis)
        winners = x.argmax(axis, keepdims=True)
        x, positions = (np.take_along_axis(array, winners, axis).squeeze(axis) for array in (x, positions))
    return Expected(x, positions)
