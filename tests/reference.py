"""A slow, obvious twin of every qpool function. It imports no qpool and assumes valid arguments.

A window is a box, so it is reduced one axis at a time. Floats are summed in long double and integers exactly.

Functions whose answer has a tolerance take one extra argument, `error`, that moves the value before its final
rounding: by that share of the sum of magnitudes for a float result, by that many codes for an integer one.
Calling with `-tolerance` and `+tolerance` brackets the answers that are allowed. For a float result, `error` may have
a leading axis of its own, which the result then gets too.
"""

from bisect import bisect_left
from fractions import Fraction
from typing import NamedTuple

import numpy as np


class Quant(NamedTuple):
    scale: float = 1.0
    zero_point: int = 0


class Axis(NamedTuple):
    """The windows along one pooled axis. Position 0 is the first real element."""

    windows: list[range]
    padded: range


def _inside(taps, bounds):
    if bounds.start <= taps.start and taps.stop <= bounds.stop:
        return taps
    return taps[bisect_left(taps, bounds.start) : bisect_left(taps, bounds.stop)]


def _pooled_axes(x, layout):
    return [axis for axis in range(x.ndim) if layout is None or layout[axis].upper() in "DHW"]


def _per_axis(value, axes):
    return value if isinstance(value, tuple | list) else [value] * len(axes)


def _slide(size, kernel, stride, padding, dilation, ceil_mode):
    extent = (kernel - 1) * dilation + 1
    if padding == "valid":
        before, after, ceil_mode = 0, 0, False
    elif padding in ("same", "same_lower"):
        total = max((-(-size // stride) - 1) * stride + extent - size, 0)
        before = total // 2 if padding == "same" else total - total // 2
        after, ceil_mode = total - before, False
    else:
        before, after = padding if isinstance(padding, tuple | list) else (padding, padding)
    room = size + before + after - extent
    count = (-(-room // stride) if ceil_mode else room // stride) + 1
    if ceil_mode and (count - 1) * stride >= size + before:
        count -= 1
    starts = [output * stride - before for output in range(count)]
    windows = [range(start, start + extent, dilation) for start in starts]
    if not windows or not all(_inside(taps, range(size)) for taps in windows):
        raise ValueError("no window fits, or a window holds no input element")
    return Axis(windows, range(-before, size + after))


def _sliding(x, layout, kernel, stride=None, padding=0, *, dilation=1, ceil_mode=False):
    axes = _pooled_axes(x, layout)
    settings = [_per_axis(value, axes) for value in (kernel, kernel if stride is None else stride, padding, dilation)]
    return {axis: _slide(x.shape[axis], *each, ceil_mode) for axis, *each in zip(axes, *settings, strict=True)}


def _adaptive(x, layout, output_size):
    axes, grid = _pooled_axes(x, layout), {}
    for axis, count in zip(axes, _per_axis(output_size, axes), strict=True):
        size = x.shape[axis]
        count = count or size
        grid[axis] = Axis([range(o * size // count, -(-(o + 1) * size // count)) for o in range(count)], range(size))
    return grid


def _along(values, axis, ndim):
    return np.reshape(values, [-1 if other == axis else 1 for other in range(ndim)])


def _reduce(ufunc, x, grid):
    for axis, (windows, _) in grid.items():
        lines = np.moveaxis(x, axis, 0)
        real = [_inside(taps, range(len(lines))) for taps in windows]
        parts = [ufunc.reduce(lines[taps.start : taps.stop : taps.step], axis=0, keepdims=True) for taps in real]
        x = np.moveaxis(np.concatenate(parts), 0, axis)
    return x


def _present(x, ignore):
    if ignore is None:
        return np.ones(x.shape, bool)
    return ~np.isnan(x) if np.isnan(ignore) else x != x.dtype.type(ignore)


def _count(present, grid, count_include_pad=False):
    if not (count_include_pad or present.all()):
        return _reduce(np.add, present.astype(np.int64), grid)
    count = np.ones([1 if axis in grid else size for axis, size in enumerate(present.shape)], np.int64)
    for axis, (windows, padded) in grid.items():
        counted = padded if count_include_pad else range(present.shape[axis])
        count = count * _along([len(_inside(taps, counted)) for taps in windows], axis, present.ndim)
    return count


def _mark_missing(result, x, grid, ignore, min_count):
    if ignore is not None:
        result[..., _count(_present(x, ignore), grid) < min_count] = x.dtype.type(ignore)
    return result


def _float_sum(terms, grid, error):
    total, magnitude = _reduce(np.add, terms, grid), _reduce(np.add, abs(terms), grid)
    return total + error * np.where(np.isfinite(magnitude), magnitude, 0)


def _narrow(values, dtype):
    # NumPy would take long double to float16 by way of float32, rounding twice.
    return values.astype(np.float64).astype(dtype)


def _clamp(values, clamp):
    return values if clamp is None else np.clip(values, *np.array(clamp, values.dtype))


def _round(numerator, denominator, rounding):
    """Round a ratio of integers whose denominator is positive."""
    floor, twice_rest = numerator // denominator, numerator % denominator * 2
    above, tie = twice_rest > denominator, twice_rest == denominator
    goes_up = {
        "floor": lambda: np.zeros(floor.shape, bool),
        "trunc": lambda: (twice_rest > 0) & (numerator < 0),
        "half_up": lambda: above | tie,
        "half_away": lambda: above | (tie & (numerator > 0)),
        "half_even": lambda: above | (tie & (floor % 2 == 1)),
    }[rounding]()
    return floor + goes_up


def _requantize(total, count, dtype, source, destination, rounding, error):
    """Turn a sum of (code - input zero point) and its divisor into a saturated output code."""
    scale_in, scale_out, zero = np.float32(source.scale), np.float32(destination.scale), int(destination.zero_point)
    multiplier = scale_in / (scale_out * count.astype(np.float32))
    if rounding == "fp32":
        codes = np.rint(total.astype(np.float32) * multiplier).astype(np.float64) + zero
    elif rounding == "fixed_point":
        numerator, denominator = np.frompyfunc(float.as_integer_ratio, 1, 2)(multiplier.astype(object))
        codes = _round(total.astype(object) * numerator, denominator, "half_away") + zero
    else:
        ratio, offset = Fraction(float(scale_in)) / Fraction(float(scale_out)), zero + Fraction(error)
        denominator = count.astype(object) * ratio.denominator
        numerator = total.astype(object) * (ratio.numerator * offset.denominator) + denominator * offset.numerator
        codes = _round(numerator, denominator * offset.denominator, rounding)
    return np.clip(codes, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def _extreme(
    ufunc, x, grid, *, input_quant=None, output_quant=None, rounding="half_even", clamp=None,
    ignore=None, min_count=1, error=0,
):  # fmt: skip
    candidates = x
    if ignore is not None:
        low, high = (-np.inf, np.inf) if x.dtype.kind == "f" else (x.min(initial=0), x.max(initial=0))
        candidates = np.where(_present(x, ignore), x, x.dtype.type(low if ufunc is np.maximum else high))
    result = _reduce(ufunc, candidates, grid)
    source = input_quant or Quant()
    if output_quant is not None and (output_quant.scale, output_quant.zero_point) != (source.scale, source.zero_point):
        total = result.astype(np.int64) - source.zero_point
        result = _requantize(total, np.ones_like(total), x.dtype, source, output_quant, rounding, error)
    return _mark_missing(_clamp(result, clamp), x, grid, ignore, min_count)


def _maximum(x, grid, **options):
    return _extreme(np.maximum, x, grid, **options)


def _minimum(x, grid, **options):
    return _extreme(np.minimum, x, grid, **options)


def _average(
    x, grid, *, input_quant=None, output_quant=None, rounding="half_even", clamp=None,
    ignore=None, min_count=1, count_include_pad=False, divisor=None, dtype=None, error=0,
):  # fmt: skip
    source, present = input_quant or Quant(), _present(x, ignore)
    count = np.maximum(_count(present, grid, count_include_pad), 1)
    if divisor is not None:
        count[...] = divisor
    if dtype is None:
        dtype = np.float64 if x.dtype == bool or x.dtype.itemsize == 8 else x.dtype
    if np.dtype(dtype).kind == "f":
        real = (x.astype(np.longdouble) - source.zero_point) * np.float32(source.scale)
        result = _narrow(_float_sum(np.where(present, real, 0), grid, error) / count, dtype)
    else:
        total = _reduce(np.add, np.where(present, x.astype(np.int64) - source.zero_point, 0), grid)
        result = _requantize(total, count, dtype, source, output_quant or source, rounding, error)
    return _mark_missing(_clamp(result, clamp), x, grid, ignore, min_count)


def _sum(x, grid, *, ignore=None, min_count=1, error=0):
    terms = np.where(_present(x, ignore), x, x.dtype.type(0))
    if x.dtype.kind == "f":
        result = _narrow(_float_sum(terms.astype(np.longdouble), grid, error), x.dtype)
    else:
        result = _reduce(np.add, terms.astype(terms.sum().dtype), grid)
    return _mark_missing(result, x, grid, ignore, min_count)


def _root_mean_square(x, grid, *, count_include_pad=False, error=0):
    count = _count(np.ones(x.shape, bool), grid, count_include_pad)
    return _narrow(np.sqrt(_float_sum(x.astype(np.longdouble) ** 2, grid, error) / count), x.dtype)


def _lp_norm(x, grid, *, p, error=0):
    powers = abs(x.astype(np.float64)) ** p
    return (_float_sum(powers.astype(np.longdouble), grid, error).astype(np.float64) ** (1 / p)).astype(x.dtype)


def _positions(shape, axes):
    """Number the elements of an array in row-major order, counting along `axes` only."""
    numbers = np.arange(np.prod([shape[axis] for axis in axes], dtype=np.int64))
    return np.broadcast_to(numbers.reshape([n if axis in axes else 1 for axis, n in enumerate(shape)]), shape)


def _argmax(x, grid, *, index="plane"):
    # np.argmax takes the first maximum or the first NaN, so the axis that is reduced last decides a tie first.
    by_tap = index == "window"
    labels = np.zeros(x.shape, np.int64) if by_tap else _positions(x.shape, grid if index == "plane" else range(x.ndim))
    taps_so_far = 1
    for axis in sorted(grid, reverse=not by_tap):
        size, values, indices = x.shape[axis], [], []
        lines, line_labels = np.moveaxis(x, axis, 0), np.moveaxis(labels, axis, 0)
        for taps in grid[axis].windows:
            taps = np.clip(taps, 0, size - 1) if by_tap else list(_inside(taps, range(size)))
            winner = lines[taps].argmax(axis=0, keepdims=True)
            values.append(np.take_along_axis(lines[taps], winner, 0))
            indices.append(np.take_along_axis(line_labels[taps], winner, 0) + (winner * taps_so_far if by_tap else 0))
        x, labels = (np.moveaxis(np.concatenate(parts), 0, axis) for parts in (values, indices))
        taps_so_far *= len(taps)
    return x, labels.astype(np.uint32 if by_tap else np.int64)


def _pool(reduction, x, grid, options):
    with np.errstate(all="ignore"):
        return reduction(x.astype(x.dtype.newbyteorder("=")), grid, **options)


def _windowed(reduction):
    def pool(x, kernel, stride=None, padding=0, *, dilation=1, ceil_mode=False, layout=None, threads=None, **options):
        grid = _sliding(x, layout, kernel, stride, padding, dilation=dilation, ceil_mode=ceil_mode)
        return _pool(reduction, x, grid, options)

    return pool


def _binned(reduction):
    def pool(x, output_size, *, layout=None, threads=None, **options):
        return _pool(reduction, x, _adaptive(x, layout, output_size), options)

    return pool


def _global(reduction):
    def pool(x, *, keepdims=True, layout=None, threads=None, **options):
        result = _pool(reduction, x, _adaptive(x, layout, 1), options)
        return result if keepdims else result.squeeze(tuple(axis - x.ndim for axis in _pooled_axes(x, layout)))

    return pool


max_pool = _windowed(_maximum)
min_pool = _windowed(_minimum)
avg_pool = _windowed(_average)
sum_pool = _windowed(_sum)
rms_pool = _windowed(_root_mean_square)
lp_pool = _windowed(_lp_norm)
argmax_pool = _windowed(_argmax)
global_max_pool = _global(_maximum)
global_avg_pool = _global(_average)
global_rms_pool = _global(_root_mean_square)
global_lp_pool = _global(_lp_norm)
adaptive_max_pool = _binned(_maximum)
adaptive_avg_pool = _binned(_average)
adaptive_argmax_pool = _binned(_argmax)


def _unravel(indices, shape, order="C"):
    """NumPy 2.4 unravels a large array wrongly if its last axis has size 1, so it gets a flat one."""
    return [each.reshape(indices.shape) for each in np.unravel_index(indices.ravel(), shape, order)]


def max_unpool(values, indices, output_shape, kernel, stride=None, padding=0, *, index="plane", layout=None, **window):
    result = np.zeros(output_shape, values.dtype.newbyteorder("="))
    where = list(np.indices(values.shape))
    axes = range(result.ndim) if index == "tensor" else _pooled_axes(result, layout)
    if index == "window":
        grid = _sliding(result, layout, kernel, stride, padding, **window)
        taps = _unravel(indices, [len(grid[axis].windows[0]) for axis in axes], order="F")
        found = [
            np.clip(np.array(grid[axis].windows)[where[axis], tap], 0, output_shape[axis] - 1)
            for axis, tap in zip(axes, taps, strict=True)
        ]
    else:
        found = _unravel(indices, [output_shape[axis] for axis in axes])
    for axis, positions in zip(axes, found, strict=True):
        where[axis] = positions
    for position, value in zip(np.ravel_multi_index(where, output_shape).flat, values.flat, strict=True):
        result.flat[position] = value
    return result
