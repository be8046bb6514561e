"""Plans for argmax and unpooling, and the numbering of positions that they share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qpool._kernels import engine
from qpool._kernels.engine import Type
from qpool._planning import bands, tiling
from qpool._planning.geometry import Shape, Windows, round_up
from qpool._planning.grid import D, Grid, H, W, arrange
from qpool._planning.memory import Form, packed_strides
from qpool._planning.routes import MOST_VECTOR_TAPS, Sizes
from qpool._planning.routing import best_route
from qpool._planning.steps import type_of

_STREAMED = 8_000_000  # Measured: while all the arrays have fewer bytes, prefetching costs more than it gains.


def numbered_axes(index: str, rank: int, spatial: Sequence[int]) -> list[int]:
    """Give the axes that an index counts, from the slowest to the fastest."""
    if index == "tensor":
        return list(range(rank))
    if index == "tensor_by_columns":
        return [axis for axis in range(rank) if axis not in spatial] + list(reversed(spatial))
    return list(reversed(spatial) if index == "window" else spatial)


@dataclass
class Search:
    """What `engine.ArgmaxPlan` reads."""

    grid: Grid
    route: dict[str, object]
    type: Type
    order: list[int]
    by_window: bool
    is_bool: bool
    swapped: list[bool]
    lengthwise: bool
    streamed: bool
    most_taps: int
    scratch_bytes: int
    effort: int
    useful_threads: int
    shared_bytes: int = 0


def plan_argmax(index: str, spatial: Sequence[int], windows: Sequence[Windows], forms: Sequence[Form]) -> engine.Plan:
    dtype, by_window = forms[0].dtype, index == "window"
    sizes = tuple(axis.kernel if by_window else axis.size for axis in windows)
    if by_window and math.prod(sizes) > 2**32:
        raise ValueError(f"index='window' can number at most 2**32 taps, got {math.prod(sizes)}")
    weights = packed_strides(sizes, numbered_axes(index, len(windows), spatial))
    if by_window:
        weights = tuple(0 if axis.kept else weight for axis, weight in zip(windows, weights, strict=True))
    if bands.is_best_banded(by_window, windows, forms[0]):
        return bands.plan_banded(by_window, windows, forms, weights)
    grid = arrange(windows, forms, weights)
    order = sorted((D, H, W), key=lambda number: grid.axes[number].number, reverse=by_window)
    order.sort(key=lambda number: grid.axes[number].number >= 0)

    taps = math.prod(axis.most_taps for axis in windows)
    swapped = [not form.dtype.isnative for form in forms]
    largest_label = sum((axis.extent - 1) * weight for axis, weight in zip(windows, weights, strict=True))
    vectorised = dtype.kind != "b" and not any(swapped) and largest_label < 2**31 - 1
    threads = tiling.useful_threads(
        math.prod(forms[1].shape) * (taps + 4) / (4 if vectorised else 1), grid.elements / 8
    )
    widths = Sizes(dtype.itemsize, forms[2].dtype.itemsize, engine.argmax_lane_size(type_of(dtype)))
    route = best_route(grid, order[::-1], widths, threads, vectorised)
    most_taps = min(taps, MOST_VECTOR_TAPS) * vectorised
    fields, scratch_bytes = route.fields(round_up(12 * most_taps, engine.ALIGNMENT))
    search = Search(
        route.grid,
        fields,
        type_of(dtype),
        order,
        by_window,
        dtype.kind == "b",
        swapped,
        route.lengthwise,
        sum(math.prod(form.shape) * form.dtype.itemsize for form in forms) >= _STREAMED,
        most_taps,
        scratch_bytes,
        effort=threads,
        useful_threads=min(threads, route.grid.tiles),
    )
    return engine.ArgmaxPlan(search, route.target.loops, route.turner.loops)


class Extent(NamedTuple):
    size: int
    strides: Shape  # In the values, the output and the indices, and a fourth that is not used.


class Nest(NamedTuple):
    """Loops from the outermost to the innermost, and the one that threads may share out, or -1."""

    extents: list[Extent]
    split: int


class Digit(NamedTuple):
    """One coordinate within an index; driver/unpool.pxi says what each field means."""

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
    value_size: int
    index_size: int
    index_signed: bool
    index_swapped: bool
    value_swapped: bool
    limit: int
    useful_threads: int
    scratch_bytes: int = 0
    shared_bytes: int = 0

    @property
    def effort(self) -> int:
        return self.useful_threads


def _any_order_nest(form: Form, operand: int) -> Nest:
    extents = [Extent(1, (0, 0, 0, 0))]
    for axis in form.order:
        size, stride = form.shape[axis], form.strides[axis]
        if size != 1:
            if extents[-1].size == 1 or extents[-1].strides[operand] == stride * size:
                size *= extents.pop().size
            extents.append(Extent(size, tuple(stride * (each == operand) for each in range(4))))
    return Nest(extents, max(range(len(extents)), key=lambda number: extents[number].size))


def index_limit(index: str, spatial: Sequence[int], windows: Sequence[Windows], shape: Shape) -> int:
    """Give the number of different indices for an output of `shape`. `windows` matter only to window indices."""
    if index == "window":
        return math.prod(axis.kernel for axis in windows)
    return math.prod(shape[axis] for axis in numbered_axes(index, len(shape), spatial))


def plan_unpool(
    index: str, spatial: Sequence[int], windows: Sequence[Windows], values: Form, indices: Form, result: Form
) -> engine.Plan:
    numbered = numbered_axes(index, len(values.shape), spatial)
    # Equal indices must be met in row-major order, so numbered axes keep that order. The rest follow the memory.
    row_major = iter(sorted(numbered))
    order = [next(row_major) if axis in numbered else axis for axis in values.order]
    extents = [
        Extent(
            values.shape[axis],
            (values.strides[axis], result.strides[axis] * (axis not in numbered), indices.strides[axis], 0),
        )
        for axis in order
    ]
    apart = [place for place, axis in enumerate(order) if axis not in numbered and values.shape[axis] > 1]
    digits: list[Digit] = []
    for axis in reversed(numbered):
        size, stride = result.shape[axis], result.strides[axis]
        if index == "window":
            along = windows[axis]
            digits.append(Digit(along.kernel, stride, along.stride, along.before, size, order.index(axis)))
        elif digits and digits[-1].radix * digits[-1].target_stride == stride:
            digits[-1] = digits[-1]._replace(radix=digits[-1].radix * size)
        else:
            digits.append(Digit(size, stride))
    # Sharing out the innermost axis would have threads write the same cache lines.
    split = apart[0] if apart and apart[0] < len(order) - 1 else -1
    scatter = Scatter(
        [_any_order_nest(indices, 2), _any_order_nest(result, 1), Nest(extents, split)],
        digits,
        values.dtype.itemsize,
        indices.dtype.itemsize,
        indices.dtype.kind == "i",
        not indices.dtype.isnative,
        values.dtype.isnative != result.dtype.isnative,
        index_limit(index, spatial, windows, result.shape),
        tiling.useful_threads(math.prod(values.shape) * 2 + math.prod(result.shape) / 8, 0),
    )
    return engine.UnpoolPlan(scatter)
