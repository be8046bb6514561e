"""Plans a PLUCK: which planes it can take, in which passes and at what cost, and the tables that those follow."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qpool._kernels import engine
from qpool._kernels.engine import Kind
from qpool._kernels.targets import Target
from qpool._planning.geometry import Windows, ceil_div, kept_axis
from qpool._planning.grid import SOURCE, C, D, Grid, H, P, W
from qpool._planning.machine import Pass
from qpool._planning.memory import Array, Form
from qpool._planning.steps import SIZE, Step
from qpool._planning.streams import Stream
from qpool._planning.tiling import SHARED_TAPS

_VECTOR_BYTES = 64
_LARGEST_BUNDLE = 48  # Vectors. Other loops take larger planes about as fast.
_BUNDLED_RESULTS = 4  # Vectors. With fewer, the last wastes too much.

# Fitted to the times of 5,500 random shapes on Zen 5. Most loads and stores straddle cache lines.
_LOAD, _TAP, _VECTOR = 3, 0.5, 2.25


class Schedule(NamedTuple):
    """How one pass makes the results of a bundle."""

    axes: tuple[int, ...]
    taps: Array  # For each tap and result, its element in the bundle. A short window repeats some ...
    real: Array  # ... and is false here for those.
    bounds: list[int]  # The results that start each vector, and the end of the last.
    loads: int  # For each vector: one for all its taps, or one for each.
    plane: int  # The elements in one that it reads.

    @property
    def cost(self) -> float:
        return (len(self.bounds) - 1) * (_LOAD * self.loads + _TAP * len(self.taps) + _VECTOR)


def plucked_lanes(grid: Grid, streams: Sequence[Stream], source: Form, target: Target) -> int:
    """Give the lanes of a vector, or 0 if a PLUCK cannot take the input as it lies, with its windows whole."""
    taps, itemsize = grid.taps((D, H, W)), source.dtype.itemsize
    plain = not streams[0].preparation and source.aligned and source.dtype.isnative
    if not (target.has_permute and plain and taps < SHARED_TAPS and grid.adjoining_planes(SOURCE, itemsize)):
        return 0
    lanes = _VECTOR_BYTES // SIZE[streams[0].total(taps)]
    permutable = lanes < _VECTOR_BYTES or target.permutes_bytes
    return lanes if permutable and bundled_planes(grid, lanes) and _schedules_of(grid, lanes) else 0


def bundled_planes(grid: Grid, lanes: int) -> int:
    """Give the planes in a bundle, such that the last four bundles repeat few before them. 0 if there can be none."""
    planes, inner = grid.axes[P].windows.size, [axis.windows for axis in grid.axes[D:]]
    size, results = math.prod(each.size for each in inner), math.prod(each.outputs for each in inner)
    wanted = min(max(_BUNDLED_RESULTS * lanes // results, 1), _LARGEST_BUNDLE * lanes // size)
    if not wanted:
        return 0
    rounds = ceil_div(planes, engine.ABREAST * wanted)
    return min(ceil_div(planes, engine.ABREAST * rounds), planes // engine.ABREAST)


def plucking_passes(grid: Grid, lanes: int) -> list[Pass]:
    return [Pass(Kind.PLUCK, schedule.axes) for schedule in _schedules_of(grid, lanes)]


def pluck_cost(grid: Grid, lanes: int) -> float:
    """Give the cost of a row of the output, in the units of passes.py."""
    rows = bundled_planes(grid, lanes) * grid.axes[D].windows.outputs * grid.axes[H].windows.outputs
    return _cost(_schedules_of(grid, lanes)) / rows


def _cost(schedules: Sequence[Schedule]) -> float:
    return sum(schedule.cost for schedule in schedules)


def _schedules_of(grid: Grid, lanes: int) -> list[Schedule]:
    windows = tuple(axis.windows for axis in grid.axes)
    return _best_schedules(windows, (*grid.outer_axes, W), bundled_planes(grid, lanes), lanes)


@functools.lru_cache(4)
def _best_schedules(windows: tuple[Windows, ...], axes: tuple[int, ...], bundle: int, lanes: int) -> list[Schedule]:
    """The first pass takes the rows, whose taps can share their loads, and perhaps axes outside them too."""
    best: list[Schedule] = []
    later: list[Schedule] = []
    for count, number in enumerate(axes):
        first = _schedule(windows, axes[count:], bundle, lanes)
        if first and (not best or _cost([first, *later]) < _cost(best)):
            best = [first, *later]
        if number == W or not (outer := _schedule(windows, (number,), bundle, lanes)):
            break
        later = [outer, *later]
    return best


@functools.lru_cache(16)
def _positions(windows: Windows) -> tuple[Array, Array]:
    """Give the position of each tap in each window, and whether it is real. The real ones come first."""
    numbers = np.arange(windows.outputs)
    if windows.adaptive:
        first = numbers * windows.size // windows.outputs
        counts = -(-(numbers + 1) * windows.size // windows.outputs) - first
    else:
        start = numbers * windows.stride - windows.before
        first = np.where(start < 0, start % windows.dilation, start)
        counts = (np.minimum(start + windows.extent, windows.size) - first - 1) // windows.dilation + 1
    taps = np.arange(counts.max())[:, None]
    return first + np.minimum(taps, counts - 1) * windows.dilation, taps < counts


def _schedule(windows: tuple[Windows, ...], axes: tuple[int, ...], bundle: int, lanes: int) -> Schedule | None:
    """The axes inside `axes` are reduced already. Past the last window along those outside, a pass writes nothing."""
    needed = [int(_positions(each)[0].max()) + 1 for each in windows[D : axes[-1] + 1]]
    held = [each.size for each in windows[D:C]] if W in axes else needed
    line = math.prod(each.outputs for each in windows[axes[-1] + 1 :])
    plane = math.prod(held) * line
    if bundle * plane < 2 * lanes:
        return None
    taps, real = np.arange(bundle)[None], np.ones((1, bundle), bool)
    for number, size, length in zip((*range(D, axes[-1] + 1), C), (*held, line), (*needed, line), strict=True):
        positions, are_real = _positions(windows[number] if number in axes else kept_axis(length))
        shape = len(taps) * len(positions), -1
        taps = (taps[:, None, :, None] * size + positions[:, None]).reshape(shape)
        real = (real[:, None, :, None] & are_real[:, None]).reshape(shape)
    choices = [(_vector_bounds(taps[:1], taps[-1:], lanes), 1)]
    if len(axes) == 1:
        choices.append((_vector_bounds(taps, taps, lanes), len(taps)))
    schedules = [Schedule(axes, taps, real, bounds, loads, plane) for bounds, loads in choices if bounds]
    return min(schedules, key=lambda schedule: schedule.cost, default=None)


def _vector_bounds(lowest: Array, highest: Array, lanes: int) -> list[int]:
    """Fill each vector with as many results as its loads can reach. Gives none if they cannot even reach one.

    Each row of the arguments is for one load, and has the range of elements that each result needs from it.
    """
    floors = np.minimum.accumulate(lowest[:, ::-1], 1)[:, ::-1]
    ceilings = np.maximum.accumulate(highest, 1)
    if (ceilings - floors >= 2 * lanes).any():
        return []
    ends = np.min([np.searchsorted(high, low + 2 * lanes) for low, high in zip(floors, ceilings, strict=True)], 0)
    bounds = [0]
    while bounds[-1] < len(ends):
        bounds.append(min(int(ends[bounds[-1]]), bounds[-1] + lanes))
    return bounds


def _divisors(grid: Grid, step: Step, bundle: int) -> Array:
    """None of these windows overhangs its padding, so a divisor is uniform or counts the real taps."""
    counts = functools.reduce(np.multiply.outer, [_positions(axis.windows)[1].sum(0) for axis in grid.axes[D:]])
    divisors = np.tile(counts.ravel(), bundle).astype(np.float32)
    divisors[:] = step.numbers.divisor or divisors
    return 1 / divisors if step.numbers.reciprocal else divisors


def pluck_table(grid: Grid, step: Step) -> bytes:
    """Lay out 32-bit entries: a head for `pluck_step` in permuting.pxi, and the rest as pluck.pxi reads them."""
    size = SIZE[step.target]
    lanes, halves = _VECTOR_BYTES // size, ceil_div(size, 4)  # Lanes of 8 bytes are permuted as two of 4.
    schedule = next(each for each in _schedules_of(grid, lanes) if step.axes >> each.axes[0] & 1)
    bounds, bundle = np.array(schedule.bounds), bundled_planes(grid, lanes)
    vectors, loads, taps = len(bounds) - 1, schedule.loads, len(schedule.taps)
    results = np.minimum(bounds[:-1, None] + np.arange(lanes), bounds[1:, None] - 1)
    elements = schedule.taps[:, results].swapaxes(0, 1).reshape(vectors, loads, -1, lanes)
    starts = np.minimum(elements.min((2, 3), keepdims=True), bundle * schedule.plane - 2 * lanes)
    orders = ((elements - starts)[..., None] * halves + np.arange(halves)).astype(f"u{size // halves}", order="C")
    real = schedule.real[:, results[:, :32]].swapaxes(0, 1).repeat(halves, -1)  # Only extremes have more lanes.
    each_tap = np.dstack([real @ (1 << np.arange(real.shape[-1])), orders.reshape(vectors, taps, -1).view(np.uint32)])
    each_load = np.dstack([starts[..., 0, 0] * SIZE[step.source], each_tap.reshape(vectors, loads, -1)])
    columns = [np.diff(bounds)[:, None] * size, each_load.reshape(vectors, -1)]
    if step.scaled:
        columns.append(_divisors(grid, step, bundle)[results].view(np.uint32))
    head = [vectors, bundle, loads, taps // loads, schedule.plane * SIZE[step.source], bounds[-1] // bundle * size]
    return np.concatenate([head, np.hstack(columns).ravel()]).astype(np.uint32).tobytes()
