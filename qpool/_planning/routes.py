"""A route by which an argmax may search its tiles: how they are cut for it, and the buffers that it needs."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from qpool._kernels import engine, targets
from qpool._kernels.targets import Target
from qpool._planning import tiling
from qpool._planning.geometry import ceil_div, round_up
from qpool._planning.grid import INDEX, Axis, C, D, Grid, H, P, W

Groups = Sequence[Sequence[int]]  # The pooled axes of each pass, from the fastest in the order that breaks ties.

UNTURNED = UNBINNED = -1
MOST_VECTOR_TAPS = 65536  # Scratch memory lists no more.
MOST_LABELS = 2**31 - 1
_TILE_INPUT = 256 * 1024
_TILE_ACROSS_PLANES = 64 * 1024  # Measured: vectors that are gathered from several planes want them in cache.
_BUFFERS, _MOST_BUFFERS = 256 * 1024, 2 << 20  # The bytes of buffers to aim for, and to allow.
_ADAPTIVE_VECTORS = 8  # The least input of a tile along an adaptive axis.
_LONG_LINE = 128  # Windows. Tiles are cut no shorter than this along the vectors, unless those lie across planes.


class Sizes(NamedTuple):
    """In bytes."""

    element: int
    position: int  # An index.
    lane: int


def has_short_labels(grid: Grid) -> bool:
    """Whether labels fit in 32 bits even if they count from the start of the pooled axes."""
    return sum((axis.windows.size - 1) * axis.strides[INDEX] for axis in grid.axes[D:C]) < MOST_LABELS


def _skipping_reads(axis: Axis, tile: int) -> int:
    return min(axis.reads(tile), tile * axis.piece) if axis.windows.dilation > 1 else axis.reads(tile)


class Route:
    """`turned` is the axis to lay side by side."""

    def __init__(
        self,
        grid: Grid,
        sizes: Sizes,
        target: Target,
        groups: Groups,
        turned: int = UNTURNED,
        lengthwise: bool = False,
    ) -> None:
        self.grid, self.sizes, self.target, self.groups = grid.uncut(), sizes, target, groups
        self.turned, self.lengthwise = turned, lengthwise
        self.lanes = target.vector_bytes // sizes.lane
        self.binned = [self._binned_axis(group) for group in groups]
        self.turner = target  # Transposes the values, which may fill only a narrower vector.

    def cut(self, threads: int) -> bool:
        """Cut the grid into tiles, and say whether the route can take them."""
        grid, size = self.grid, self.sizes.element
        tile = [axis.windows.outputs for axis in grid.axes]
        for number in set(self.binned) - {UNBINNED}:
            tile[number] = min(tile[number], engine.MOST_BINS)
        share = grid.elements * size / min(threads, tiling.FEW_THREADS)
        if self.turned == UNTURNED and len(self.groups) == 1:
            self._shrink_in_place(tile, share)
        else:
            self._shrink_to_buffers(tile, share)
        tiling.cut(grid, tile, threads)
        # Bins need two lists of taps, which is no fewer than two boxes do.
        self.binned = [number if grid.axes[number].longest_tile > 2 else UNBINNED for number in self.binned]
        if self.turned != UNTURNED:
            whole = grid.axes[self.turned].shortest_tile - grid.axes[self.turned].windows.borders
            turner = targets.filled_by(whole * size, self.target)
            if turner is None or whole < self.lanes:
                return False
            self.turner = turner
        return sum(self._buffers([axis.longest_tile for axis in grid.axes])) <= _MOST_BUFFERS

    def fields(self, start: int) -> tuple[dict[str, object], int]:
        """Give the engine's `Route`, with its buffers in scratch memory from `start` on, and where they end."""
        sizes = (round_up(size, engine.ALIGNMENT) for size in self._buffers([a.longest_tile for a in self.grid.axes]))
        *places, end = itertools.accumulate(sizes, initial=start)
        unused = [0] * (3 - len(self.groups))
        return {
            "pass_count": len(self.groups),
            "passes": [sum(1 << number for number in group) for group in self.groups] + unused,
            "inner": [*self.inner_axes(), C, *unused],
            "binned": self.binned + unused,
            "turned": self.turned,
            "fewest": max(self.lanes, self.turner.vector_bytes // self.sizes.element),
            "input_at": places[0],
            "values_at": places[1::2] + unused,
            "labels_at": places[2::2] + unused,
        }, end

    def inner_axes(self) -> list[int]:
        """Give the axis that vectors lie along in each pass but the first. The pass before leaves it contiguous."""
        extents = self.grid.extents([axis.shortest_tile for axis in self.grid.axes], self.groups)
        return [
            next((number for number in (C, W, H, D, P) if number not in group and extent[number] >= self.lanes), C)
            for group, extent in zip(self.groups[1:], extents[2:], strict=True)
        ]

    def lane_extents(self, tile: Sequence[int]) -> list[list[int]]:
        """Give `Grid.extents` for one lane of a turned tile."""
        extents = self.grid.extents(tile, self.groups)
        for extent in extents:
            extent[self.turned] = 1
        extents[0][self.turned] = self.grid.axes[self.turned].windows.extent
        return extents

    def input_bytes(self, tile: Sequence[int]) -> int:
        """Only one pass in place skips what lies between dilated taps."""
        skips = self.turned == UNTURNED and len(self.groups) == 1
        return math.prod(map(_skipping_reads if skips else Axis.reads, self.grid.axes, tile)) * self.sizes.element

    def _binned_axis(self, group: Sequence[int]) -> int:
        """Give the adaptive axis whose windows a pass lists, so that they are not each a box.

        Its loop is the innermost but one, so in an array at most one axis may lie inside it.
        """
        axes = self.grid.axes
        number = max((each for each in group if axes[each].windows.adaptive and axes[each].piece > 1), default=UNBINNED)
        inside = sum(axis.windows.outputs > 1 for axis in axes[number + 1 :])
        return number if has_short_labels(self.grid) and (inside <= 1 or self.turned != UNTURNED) else UNBINNED

    def _buffers(self, tile: Sequence[int]) -> list[int]:
        """Give the bytes of the turned input, and then of the values and the labels from each pass."""
        if self.turned == UNTURNED:
            counts = [0, *map(math.prod, self.grid.extents(tile, self.groups)[1:-1]), 0]
        else:
            lanes = engine.padded_lanes(tile[self.turned])
            counts = [math.prod(extent) * lanes for extent in self.lane_extents(tile)]
        size, index_size, lane = self.sizes
        between = [count * each for count in counts[1:-1] for each in (size, lane)]
        return [counts[0] * size, *between, counts[-1] * size, counts[-1] * index_size]

    def _shrink_in_place(self, tile: list[int], share: float) -> None:
        # Where rows are too short for a vector, or have borders, vectors lie across planes or rows instead.
        lanes = 1 if self.lengthwise else self.lanes
        planes = lanes if max(tile[H], tile[W], tile[C]) < 2 * lanes else 1
        limit = min(_TILE_INPUT if planes == 1 else _TILE_ACROSS_PLANES, share)
        narrow = tile[C] < lanes
        # Whole pixels are read in order, but windows that overlap much need their shared input to stay in cache.
        sliding = [axis for axis in self.grid.axes if axis.overlapping and not axis.windows.adaptive]
        shared = any(axis.piece >= 2 * axis.windows.stride for axis in sliding)
        line = _LONG_LINE if shared else engine.LONGEST_PIECED // self.sizes.lane
        floors = [(P, planes), (D, 1), (H, lanes if narrow else 1), (W, 64 if narrow else 1), (C, line)]
        tiling.shrink(tile, floors, lambda tile: self.input_bytes(tile) / limit)
        boxed = [number for number in (H, W) if self.grid.axes[number].windows.adaptive and number not in self.binned]
        spare = [number for number in (H, W) if tile[number] < lanes or number in boxed]
        # No vector lies along these, so threads may cut them shorter.
        floors = [*((number, 1) for number in spare), (C, _LONG_LINE)]
        tiling.shrink(tile, floors, lambda tile: self.input_bytes(tile) / share)

    def _shrink_to_buffers(self, tile: list[int], share: float) -> None:
        axes, turned = self.grid.axes, self.turned
        if turned == P:
            axes[P].granule = min(max(engine.padded_lanes(1), self.target.vector_bytes // self.sizes.element), tile[P])
        elif turned != UNTURNED:
            tile[P] = 1
        floors = [(P, axes[P].granule), (C, tiling.CHANNEL_GRANULE)]
        along = W if turned == UNTURNED and tile[C] < self.lanes else turned
        for number in (D, H, W):  # Tiles repeat the input that they share, so they stay longer than that if they can.
            windows = axes[number].windows
            floor = 2 * (ceil_div(windows.extent, windows.stride) - 1)
            if windows.adaptive:  # These share little, but an earlier pass may need vectors along their input.
                floor = ceil_div(_ADAPTIVE_VECTORS * self.lanes * windows.outputs, windows.size)
            floors.append((number, _LONG_LINE if number == along else max(floor, 1)))

        def load(tile: Sequence[int]) -> float:
            return sum(self._buffers(tile)) / _BUFFERS

        tiling.shrink(tile, floors, lambda tile: max(load(tile), self.input_bytes(tile) / share))
        # Short tiles repeat no work along the axes of the first pass. Along the others, only necessity makes them so.
        first = [(number, 1) for number in (D, H, W) if number != along and number in self.groups[0]]
        later = [(number, floor) for number, floor in floors[2:] if number != along and number not in self.groups[0]]
        tiling.shrink(tile, first + [(number, max(floor // 4, 1)) for number, floor in later], lambda t: load(t) / 2)
        tiling.shrink(tile, [(number, 1) for number, _ in later], lambda t: sum(self._buffers(t)) / _MOST_BUFFERS)
