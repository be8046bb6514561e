"""What adaptive windows, or bins, cost. They differ in length, so each is started by itself. Fitted on Zen 3."""

import math
from collections.abc import Sequence

from qpool._kernels import engine
from qpool._kernels.engine import Kind
from qpool._planning import tiling
from qpool._planning.geometry import Windows, ceil_div
from qpool._planning.grid import Axis, D, Grid, H, P, W
from qpool._planning.machine import Pass

# Costs are those of passes.py.
_START = {Kind.FOLD: 100, Kind.SEGMENTS: 50, Kind.LIST: 4}  # Of each bin along a row ...
_ROW_START = 300  # ... and of each row of them.
_LISTED_ROW, _LISTED_TAP = 12, 1.5  # On Zen 5: what a listed row of them adds, and each tap, for four vectors.
_UNEVEN = 9  # Of a bin of one channel, if SEGMENTS has so few rows that it goes along each by the list.
_FEW, _RECORDED = 128, 0.3  # So few bins in a plane are usually recorded, which leaves this much of those costs.
_RECORDED_ROWS = 200  # But not if the tiles have more rows of them than this in all.
_LISTED = 0.9  # A load or a store of a LIST.
_JUMPS = 0.1  # On Zen 5: how that grows as a pixel doubles, since a LIST takes four vectors of it through a whole bin.
_LONGEST_LISTED = 128
_TRANSPOSED, _TURNED_WINDOW = 5, 8  # In such loads: transposing a vector of rows, and starting a window of them.
_LANES_FOR_A_CHANNEL = 5  # With fewer, transposing gains nothing.
_BUFFERED_VECTORS, _TILE_VECTORS = 1024, 4096  # The rows of a tile that has several passes, and of one that has one.


def are_few(windows: Sequence[Windows]) -> bool:
    return math.prod(each.outputs for each in windows) <= _FEW


def can_list(axis: Axis) -> bool:
    return axis.windows.adaptive and axis.piece <= _LONGEST_LISTED and not axis.in_pieces


def turns_rows(grid: Grid, lanes: int) -> bool:
    """Whether a LIST that does not widen should transpose its rows.

    Each tile then has a vector of them. Large windows in too few tiles are cut into pieces, which rules out a LIST.
    """
    rows, channels = math.prod(axis.windows.outputs for axis in grid.axes[:W]), grid.channels
    tiles = 2 * tiling.FEW_THREADS if grid.taps((D, H, W)) >= tiling.SHARED_TAPS else 1
    narrow = _LANES_FOR_A_CHANNEL * channels <= lanes and grid.axes[W].piece * channels <= engine.TURNED_VECTORS
    return narrow and rows >= tiles * lanes and not grid.turned


def list_cost(grid: Grid, lanes: int, widens: bool, store: float) -> float:
    """Give the cost of a row."""
    windows = grid.axes[W].windows
    if widens or not turns_rows(grid, lanes):
        vectors = ceil_div(grid.channels, lanes)
        return listed_vector(grid, W, vectors, store) * windows.outputs * vectors
    turning = _TRANSPOSED * (windows.size + windows.outputs) + _TURNED_WINDOW * windows.outputs
    return (listed_vector(grid, W, 1, store) * windows.outputs + _LISTED * turning) * grid.channels / lanes


def listed_vector(grid: Grid, number: int, vectors: int, store: float) -> float:
    """Give the cost of a result vector, for an axis across which lines of so many vectors lie."""
    windows = grid.axes[number].windows
    jumps = 0 if grid.turned else _JUMPS * max(math.log2(vectors / engine.ABREAST), 0)
    return _LISTED * (windows.size / windows.outputs + 1 + store) * (1 + jumps)


def starts_cost(grid: Grid, passes: Sequence[Pass], row_vectors: int) -> float:
    """Give a row's share of starting the bins, which the planes or rows of a tile do together."""
    planes, depth, rows, columns = (grid.axes[number].windows for number in (P, D, H, W))
    if not (rows.adaptive or columns.adaptive):
        return 0
    plane_rows, (last, last_axes, *_) = depth.outputs * rows.outputs, passes[-1]
    whole = len(passes) == 1 and W in last_axes
    tile_rows = min(planes.size * plane_rows, (_TILE_VECTORS if whole else _BUFFERED_VECTORS) / row_vectors)
    tile_planes = max(tile_rows / plane_rows, 1)
    listed = Pass(Kind.LIST, (H,)) in passes
    cost = _ROW_START / tile_planes * (rows.adaptive and not listed)
    if columns.adaptive and W in last_axes:
        start = _START[last] / (tile_planes if len(last_axes) > 1 else max(tile_rows, 1))
        cost += columns.outputs * (min(start, _UNEVEN) if last == Kind.SEGMENTS and grid.channels == 1 else start)
    few_calls = not rows.adaptive or grid.entries * planes.size / tile_planes * plane_rows <= _RECORDED_ROWS
    cost *= _RECORDED if are_few([depth, rows, columns]) and few_calls else 1
    return cost + listed * (_LISTED_ROW + _LISTED_TAP * grid.axes[H].piece) * ceil_div(row_vectors, engine.ABREAST)
