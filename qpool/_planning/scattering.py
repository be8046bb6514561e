"""Plans for unpooling: the loops over the indices and the output, and how an index becomes a place."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qpool._kernels import engine
from qpool._planning import tiling
from qpool._planning.geometry import Shape, Windows
from qpool._planning.indices import numbered_axes
from qpool._planning.memory import Array, Form
from qpool._planning.reduction import integer_range

_MOST_LISTED_TAPS = 4096


class Extent(NamedTuple):
    size: int
    strides: Shape  # In the values, the output and the indices, and a fourth that only inlaying.py uses.
    apart: bool = True  # Its positions write different elements, in any order.


class Nest(NamedTuple):
    """At least two loops, from the outermost to the innermost, and the one that threads may share out, or -1."""

    extents: list[Extent]
    split: int


class Digit(NamedTuple):
    """One coordinate within an index; driver/scatter.pxi says what each field means."""

    radix: int
    target_stride: int
    stride: int = 0
    before: int = 0
    size: int = 0
    axis: int = 0


@dataclass
class Scatter:
    """What `engine.UnpoolPlan` reads."""

    nests: list[Nest]
    digits: list[Digit]
    offsets: Array | None
    direct: bool
    by_range: bool
    value_size: int
    index_size: int
    index_swapped: bool
    value_swapped: bool
    limit: int
    useful_threads: int
    scratch_bytes: int = 0
    shared_bytes: int = 0

    @property
    def effort(self) -> int:
        return self.useful_threads


_OUTERMOST = [Extent(1, (0, 0, 0, 0), apart=False)] * 2  # So that every nest has two loops.


def joined(extents: Iterable[Extent]) -> list[Extent]:
    """Make one loop of any neighbours that act as one."""
    loops: list[Extent] = []
    for inner in (each for each in extents if each.size != 1):
        whole = tuple(stride * inner.size for stride in inner.strides)
        if loops and (loops[-1].strides, loops[-1].apart) == (whole, inner.apart):
            inner = inner._replace(size=inner.size * loops.pop().size)
        loops.append(inner)
    return loops


def _any_order_nest(form: Form, operand: int) -> Nest:
    only = [int(each == operand) for each in range(4)]
    axes = (Extent(form.shape[axis], tuple(form.strides[axis] * each for each in only)) for axis in form.order)
    extents = _OUTERMOST + joined(axes)
    return Nest(extents, max(range(len(extents)), key=lambda number: extents[number].size))


def _scattering_nest(extents: list[Extent]) -> Nest:
    """Share out the first loop that allows it, but not the innermost, where threads would write the same lines."""
    extents = _OUTERMOST + extents
    apart = [number for number, each in enumerate(extents) if each.apart and each.size > 1]
    innermost = apart[:1] == [len(extents) - 1] and any(each.size > 1 for each in extents[:-1])
    return Nest(extents, apart[0] if apart and not innermost else -1)


def index_limit(index: str, spatial: Sequence[int], windows: Sequence[Windows], shape: Shape) -> int:
    """Give the number of different indices for an output of `shape`. `windows` matter only to window indices."""
    if index == "window":
        return math.prod(axis.kernel for axis in windows)
    return math.prod(shape[axis] for axis in numbered_axes(index, len(shape), spatial))


def _position_digits(numbered: Sequence[int], result: Form) -> list[Digit]:
    digits: list[Digit] = []
    for size, stride in ((result.shape[axis], result.strides[axis]) for axis in reversed(numbered)):
        if digits and digits[-1].radix * digits[-1].target_stride == stride:
            digits[-1] = digits[-1]._replace(radix=digits[-1].radix * size)
        elif size != 1:
            digits.append(Digit(size, stride))
    return digits or [Digit(1, 0)]


def _tap_digits(numbered: Sequence[int], windows: Sequence[Windows], result: Form, order: list[int]) -> list[Digit]:
    digits = []
    for axis in reversed(numbered):
        along, loop = windows[axis], len(_OUTERMOST) + order.index(axis)
        digits.append(Digit(along.kernel, result.strides[axis], along.stride, along.before, along.size, loop))
    return digits


def _tap_offsets(digits: Sequence[Digit]) -> Array:
    offsets = np.zeros(1, np.intp)
    for digit in digits:
        offsets = np.add.outer(np.arange(digit.radix) * digit.target_stride, offsets).ravel()
    return offsets


def plan_unpool(
    index: str, spatial: Sequence[int], windows: Sequence[Windows], values: Form, indices: Form, result: Form
) -> engine.Plan:
    numbered = numbered_axes(index, len(values.shape), spatial)
    limit = index_limit(index, spatial, windows, result.shape)
    by_window, swapped = index == "window", values.dtype.isnative != result.dtype.isnative
    # Equal places must be met in row-major order, so axes that can repeat one keep that order.
    repeating = [axis for axis in numbered if not by_window or windows[axis].kernel > windows[axis].stride]
    row_major = iter(sorted(repeating))
    order = [next(row_major) if axis in repeating else axis for axis in values.order]

    direct, offsets = indices.dtype.isnative and indices.dtype.itemsize >= 4 and not swapped, None
    steps = [stride * (axis not in numbered) for axis, stride in enumerate(result.strides)]
    if by_window:
        digits = _tap_digits(numbered, windows, result, order)
        direct = direct and limit <= _MOST_LISTED_TAPS and not any(along.clipped for along in windows)
        if direct:
            offsets = _tap_offsets(digits)
            steps = [each.stride * (each.outputs > 1) * result.strides[axis] for axis, each in enumerate(windows)]
    else:
        digits = _position_digits(numbered, result)
        direct = direct and len(digits) == 1

    extents = [
        Extent(values.shape[axis], (values.strides[axis], steps[axis], indices.strides[axis], 0), axis not in repeating)
        for axis in order
    ]
    nest = _scattering_nest(extents if by_window and not direct else joined(extents))  # Clamping needs each position.
    scatter = Scatter(
        [_any_order_nest(indices, 2), _any_order_nest(result, 1), nest],
        digits,
        offsets,
        direct,
        direct and not by_window and nest.split < 0,
        values.dtype.itemsize,
        indices.dtype.itemsize,
        not indices.dtype.isnative,
        swapped,
        min(limit, integer_range(indices.dtype)[1] + 1),  # So a negative index, read as unsigned, is beyond it.
        tiling.useful_threads(math.prod(values.shape) * 2 + math.prod(result.shape) / 8, 0),
    )
    return engine.UnpoolPlan(scatter)
