"""Plans a PLUCK: which planes it can take, what it costs, and the tables that its passes follow."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qpool._kernels import engine
from qpool._kernels.targets import Target
from qpool._planning.geometry import Windows, ceil_div
from qpool._planning.grid import SOURCE, D, Grid, H, P, W
from qpool._planning.memory import Array, Form
from qpool._planning.steps import SIZE, Step
from qpool._planning.streams import Stream
from qpool._planning.tiling import SHARED_TAPS

_VECTOR_BYTES = 64
_LARGEST_BUNDLE = 48  # Vectors. Other loops take larger planes about as fast.
_BUNDLED_RESULTS = 4  # Vectors. With fewer, the last wastes too much.

# Fitted to the times of 4,700 random shapes on Zen 5. Most loads and stores straddle cache lines.
_LOAD, _TAP, _VECTOR = 3.5, 0.25, 2.75
_OF_BYTES = 1.15


class Schedule(NamedTuple):
    """How one pass makes the results of a bundle."""

    taps: Array  # For each tap and result, its element in the bundle. A short window repeats its last.
    counts: Array  # The real taps of each result.
    bounds: list[int]  # The results that start each vector, and the end of the last.
    loads: int  # For each vector: one for all its taps, or one for each.
    planes: tuple[int, int]  # The elements in one, before and after the pass.

    @property
    def cost(self) -> float:
        return (len(self.bounds) - 1) * (_LOAD * self.loads + _TAP * len(self.taps) + _VECTOR)


def plucked_axes(grid: Grid) -> tuple[int, ...]:
    """Give the axis of each pass. The taps along a row can share their loads, so that goes first."""
    return W, *grid.outer_axes[::-1]


def bundled_planes(grid: Grid, lanes: int) -> int:
    """Give the planes in a bundle, such that the last four bundles repeat few of those before."""
    planes, inner = grid.axes[P].windows.size, [axis.windows for axis in grid.axes[D:]]
    size, results = math.prod(each.size for each in inner), math.prod(each.outputs for each in inner)
    wanted = min(max(_BUNDLED_RESULTS * lanes // results, 1), _LARGEST_BUNDLE * lanes // size)
    rounds = ceil_div(planes, engine.ABREAST * wanted)
    return min(ceil_div(planes, engine.ABREAST * rounds), planes // engine.ABREAST)


def plucked_lanes(grid: Grid, streams: Sequence[Stream], source: Form, target: Target) -> int:
    """Give the lanes of a vector, or 0 if a PLUCK cannot take the input as it lies, with its windows whole."""
    taps, itemsize = grid.taps((D, H, W)), source.dtype.itemsize
    plain = not streams[0].preparation and source.aligned and source.dtype.isnative
    if not (target.has_permute and plain and taps < SHARED_TAPS and grid.adjoining_planes(SOURCE, itemsize)):
        return 0
    lanes = _VECTOR_BYTES // SIZE[streams[0].total(taps)]
    small = math.prod(axis.windows.size for axis in grid.axes[D:]) <= _LARGEST_BUNDLE * lanes
    if not small or not bundled_planes(grid, lanes) or (lanes == _VECTOR_BYTES and not target.permutes_bytes):
        return 0
    return lanes * all(_schedule_of(grid, number, lanes) for number in plucked_axes(grid))


def pluck_cost(grid: Grid, lanes: int) -> float:
    """Give the cost of a row of the output, in the units of passes.py."""
    schedules = filter(None, (_schedule_of(grid, number, lanes) for number in plucked_axes(grid)))
    rows = bundled_planes(grid, lanes) * grid.axes[D].windows.outputs * grid.axes[H].windows.outputs
    return sum(schedule.cost for schedule in schedules) / rows * _OF_BYTES ** (lanes == _VECTOR_BYTES)


@functools.lru_cache(64)
def _real_taps(windows: Windows) -> tuple[Array, Array]:
    """Give the first real tap of each window, and the number of them."""
    numbers = np.arange(windows.outputs)
    if windows.adaptive:
        first = numbers * windows.size // windows.outputs
        return first, -(-(numbers + 1) * windows.size // windows.outputs) - first
    start = numbers * windows.stride - windows.before
    first = np.where(start < 0, start % windows.dilation, start)
    return first, (np.minimum(start + windows.extent, windows.size) - first - 1) // windows.dilation + 1


def _schedule_of(grid: Grid, number: int, lanes: int) -> Schedule | None:
    return _schedule(tuple(axis.windows for axis in grid.axes[D:]), number - D, bundled_planes(grid, lanes), lanes)


@functools.lru_cache(8)
def _schedule(axes: tuple[Windows, ...], number: int, bundle: int, lanes: int) -> Schedule | None:
    """The axes after `number` are reduced already. Past the last window along the others, a pass writes nothing."""
    windows, (first, counts) = axes[number], _real_taps(axes[number])
    needed = [_needed(each) for each in axes[: number + 1]]
    held = [each.size for each in axes[: number + 1]] if number == W - D else needed
    line = math.prod(each.outputs for each in axes[number + 1 :])
    plane = math.prod(held) * line
    if bundle * plane < 2 * lanes:
        return None
    elements = np.arange(bundle * plane).reshape(bundle, *held, line)[:, *map(slice, needed)]
    positions = first + np.minimum(np.arange(counts.max())[:, None], counts - 1) * windows.dilation
    taps = np.moveaxis(elements[..., positions, :], -3, 0)
    counts = np.broadcast_to(counts[:, None], taps.shape[1:]).ravel()
    taps = taps.reshape(len(taps), -1)
    choices = [(_vector_bounds(taps[:1], taps[-1:], lanes), 1), (_vector_bounds(taps, taps, lanes), len(taps))]
    planes = plane, len(counts) // bundle
    schedules = [Schedule(taps, counts, bounds, loads, planes) for bounds, loads in choices if bounds]
    return min(schedules, key=lambda schedule: schedule.cost, default=None)


def _needed(windows: Windows) -> int:
    first, counts = _real_taps(windows)
    return int((first + (counts - 1) * windows.dilation).max()) + 1


def _vector_bounds(lowest: Array, highest: Array, lanes: int) -> list[int]:
    """Fill each vector with as many results as its loads can reach. Gives none if they cannot even reach one.

    Each row of the arguments is for one load, and has the range of elements that each result needs from it.
    """
    floors = np.minimum.accumulate(lowest[:, ::-1], 1)[:, ::-1]
    ceilings = np.maximum.accumulate(highest, 1)
    ends = np.min([np.searchsorted(high, low + 2 * lanes) for low, high in zip(floors, ceilings, strict=True)], 0)
    if (ends <= np.arange(len(ends))).any():
        return []
    bounds = [0]
    while bounds[-1] < len(ends):
        bounds.append(min(int(ends[bounds[-1]]), bounds[-1] + lanes))
    return bounds


def _divisors(grid: Grid, step: Step, bundle: int) -> Array:
    """None of these windows overhangs its padding, so a divisor is uniform or counts the real taps."""
    counts = functools.reduce(np.multiply.outer, [_real_taps(axis.windows)[1] for axis in grid.axes[D:]])
    divisors = np.tile(counts.ravel(), bundle).astype(np.float32)
    divisors[:] = step.numbers.divisor or divisors
    return 1 / divisors if step.numbers.reciprocal else divisors


def pluck_table(grid: Grid, step: Step) -> bytes:
    """Lay out 32-bit entries: a head for `pluck_step` in permuting.pxi, and the rest as pluck.pxi reads them."""
    size = SIZE[step.target]
    lanes, halves = _VECTOR_BYTES // size, ceil_div(size, 4)  # Lanes of 8 bytes are permuted as two of 4.
    schedule, bundle = _schedule_of(grid, step.axes.bit_length() - 1, lanes), bundled_planes(grid, lanes)
    assert schedule, "see can_pluck"
    bounds, (source_plane, target_plane) = np.array(schedule.bounds), schedule.planes
    vectors, loads, taps = len(bounds) - 1, schedule.loads, len(schedule.taps)
    results = np.minimum(bounds[:-1, None] + np.arange(lanes), bounds[1:, None] - 1)
    elements = schedule.taps[:, results].swapaxes(0, 1).reshape(vectors, loads, -1, lanes)
    starts = np.minimum(elements.min((2, 3), keepdims=True), bundle * source_plane - 2 * lanes)
    orders = ((elements - starts)[..., None] * halves + np.arange(halves)).astype(f"u{size // halves}", order="C")
    real = (np.arange(taps)[:, None] < schedule.counts[results][:, None]).repeat(halves, -1)[..., :32]
    masks = real @ (1 << np.arange(real.shape[-1]))
    each_tap = np.dstack([masks, orders.reshape(vectors, taps, -1).view(np.uint32)])
    each_load = np.dstack([starts[..., 0, 0] * SIZE[step.source], each_tap.reshape(vectors, loads, -1)])
    columns = [np.diff(bounds)[:, None] * size, each_load.reshape(vectors, -1)]
    if step.scaled:
        columns.append(_divisors(grid, step, bundle)[results].view(np.uint32))
    head = [vectors, bundle, loads, taps // loads, source_plane * SIZE[step.source], target_plane * size]
    return np.concatenate([head, np.hstack(columns).ravel()]).astype(np.uint32).tobytes()
