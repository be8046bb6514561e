"""Replaces a mobile rounding rule by a faster one, if that gives the same code for every sum that a window can have.

The mobile rules need float lanes, and "fixed_point" needs float64. On small windows of bytes that takes three to six
times as long as a plain average, from which they seldom differ.
"""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qpool._planning.geometry import Windows
from qpool._planning.memory import DType
from qpool._planning.reduction import Reduction, integer_range

_Reals = NDArray[np.float64]

_PLAIN = ("half_up", "half_even", "half_away")  # From the fastest.
_MOST_TAPS = 64  # Beyond this, rounding is a small part of the work ...
_MOST_TRIED = 400  # ... and so many taps, times their divisors, take about a millisecond to try.


def with_fastest_rounding(reduction: Reduction, dtype: DType, windows: Sequence[Windows]) -> Reduction:
    makes_bytes = dtype.kind in "iu" and dtype.itemsize == 1 and reduction.dtype is None
    if reduction.rounding not in ("fp32", "fixed_point") or not makes_bytes:
        return reduction
    if reduction.mode != "avg":
        return _fastest(reduction, dtype, 1, (1,))
    taps = math.prod(each.kernel for each in windows)
    if taps > _MOST_TAPS:
        return reduction
    divisors = _divisors(reduction, windows, taps)
    few = divisors[-1] <= _MOST_TAPS and taps * len(divisors) <= _MOST_TRIED
    return _fastest(reduction, dtype, taps, divisors) if few else reduction


def _divisors(reduction: Reduction, windows: Sequence[Windows], taps: int) -> tuple[int, ...]:
    """Give every divisor that a window may have, and perhaps more, from the least."""
    if reduction.divisor is not None:
        return (reduction.divisor,)
    if reduction.ignore is not None:
        return tuple(range(1, taps + 1))
    counts = [range(_fewest_counted(each, reduction.count_include_pad), each.kernel + 1) for each in windows]
    return tuple(sorted(set(map(math.prod, itertools.product(*counts)))))


def _fewest_counted(windows: Windows, count_include_pad: bool) -> int:
    if count_include_pad and not windows.adaptive:
        return max(windows.kernel - max(windows.overrun - windows.after, 0), 1)
    if windows.adaptive or windows.extent > windows.size:
        return 1
    return max(windows.kernel - max(windows.before, windows.overrun), 1)


@functools.lru_cache(64)
def _fastest(reduction: Reduction, dtype: DType, taps: int, divisors: tuple[int, ...]) -> Reduction:
    source, target = reduction.quants
    low, high = ((code - source.zero_point) * taps for code in integer_range(dtype))
    sums, counts = np.arange(low, high + 1.0), np.array(divisors, float)[:, None]

    def codes(rule: str) -> _Reals:
        return _rounded(reduction._replace(rounding=rule), sums, counts).clip(*reduction.code_range(dtype))

    wanted, rules = codes(reduction.rounding), [*(_PLAIN if source == target else ()), "fp32"]
    rule = next((rule for rule in rules if np.array_equal(codes(rule), wanted)), reduction.rounding)
    return reduction._replace(rounding=rule)


def _rounded(reduction: Reduction, sums: _Reals, divisors: _Reals) -> _Reals:
    """Apply a rule of docs/quantization.md in float64, which is exact for such sums. A plain rule has one scale."""
    (source, target), rule = reduction.quants, reduction.rounding
    if rule in _PLAIN:
        return _nearest(rule, sums / divisors + target.zero_point)
    with np.errstate(all="ignore"):
        multipliers = np.float32(source.scale) / (target.scale * divisors).astype(np.float32)
        products = sums * np.minimum(multipliers, np.finfo(np.float32).max)
        nearest = np.rint(products.astype(np.float32)) if rule == "fp32" else _nearest("half_away", products)
    return np.add(nearest, target.zero_point, dtype=float)


def _nearest(rule: str, values: _Reals) -> _Reals:
    if rule == "half_away":
        return np.copysign(_nearest("half_up", np.abs(values)), values)
    return np.floor(values + 0.5) if rule == "half_up" else np.rint(values)
