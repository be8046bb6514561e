"""Plans for argmax, and the numbering of positions that unpooling shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from qpool._kernels import engine
from qpool._kernels.engine import Type
from qpool._planning import bands, fetching, tiling
from qpool._planning.geometry import Windows
from qpool._planning.grid import D, Grid, H, W, arrange
from qpool._planning.memory import Form, packed_strides
from qpool._planning.routes import MOST_LABELS, MOST_VECTOR_TAPS, UNBINNED, Sizes
from qpool._planning.routing import best_route
from qpool._planning.scouting import gains_by_scout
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
    scouted: bool
    near: bool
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
    vectorised = dtype.kind != "b" and not any(swapped) and largest_label < MOST_LABELS
    threads = tiling.useful_threads(
        math.prod(forms[1].shape) * (taps + 4) / (4 if vectorised else 1), grid.elements / 8
    )
    widths = Sizes(dtype.itemsize, forms[2].dtype.itemsize, engine.argmax_lane_size(type_of(dtype)))
    route = best_route(grid, order[::-1], widths, threads, vectorised)
    most_taps = min(taps, MOST_VECTOR_TAPS) * vectorised
    fields, scratch_bytes = route.fields(engine.tap_list_bytes(most_taps) * (1 + (max(route.binned) != UNBINNED)))
    streamed = sum(form.nbytes for form in forms) >= _STREAMED
    search = Search(
        route.grid,
        fields,
        type_of(dtype),
        order,
        by_window,
        dtype.kind == "b",
        swapped,
        route.lengthwise,
        streamed,
        streamed and vectorised and gains_by_scout(route),
        fetching.prefetches_near(grid, dtype.itemsize, route.target),
        most_taps,
        scratch_bytes,
        effort=threads,
        useful_threads=min(threads, route.grid.tiles),
    )
    return engine.ArgmaxPlan(search, route.target.loops, route.turner.loops)
