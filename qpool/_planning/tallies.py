"""Decides when a TALLY takes sums of codes in windows that overlap.

Costs are those of passes.py. The figures were fitted on Zen 5, with AVX-512 and with AVX2.
"""

import math

from qpool._kernels import engine
from qpool._planning.brushes import rounds_of
from qpool._planning.geometry import ceil_div
from qpool._planning.grid import Axis, Grid, H, W
from qpool._planning.machine import Machine
from qpool._planning.steps import SIZE
from qpool._planning.tiling import FEW_THREADS

_CHANGE = 2  # A vector of column sums gains a row and loses one.
_ROUND, _TOTAL = 1, 2.2  # Each round of a vector of running totals, and the rest of what it takes.
_RESULT, _CLIPPED = 3.7, 3.5  # Dividing a vector, and what it adds if its counts differ.
_ROW = 60
_ONE_AXIS = 1.35  # Each row is then summed from nothing.
_UNTUNED = 0.8  # Other loops are slower than their costs for int16.
_WIDE = 0.8  # With AVX-512, whose arithmetic is as fast as that of AVX2, though its loads are not.
_LONGEST_STRIDE = 4  # Beyond it, other passes skip what a TALLY would not keep.

# The same for a direct TALLY, for each vector of codes, or at the borders for each vector of int32.
_DIRECT_CHANGE, _COLUMN, _BORDER_COLUMN = 3.4, 1.35, 2.2
_MEANS = {1: 3.2, 2: 4.5}  # Dividing codes of each size.
_BORDER = 16, 5  # Dividing at a border, without and with the masked stores of AVX-512.
_NARROW = 1.1  # Without AVX-512.
_FEW_TAPS = 1.5  # Other loops take a window of 2 x 2 in one pass, faster than their costs say.

# A tile sums its first windows from nothing, so it should be so many windows wide and high. If its results are
# buffered, they should also stay in a cache.
_TILE_WINDOWS, _BUFFERED_WINDOWS = 8, 2
_LONG_ROW, _SHORT_ROW = 8192, 2048  # Elements. The second is for a tile that is buffered, or of one row.


def _slides(axis: Axis) -> bool:
    windows = axis.windows
    plain = windows.dilation == 1 and not (windows.adaptive or axis.in_pieces)
    return plain and axis.overlapping and windows.stride <= _LONGEST_STRIDE and windows.fits_margins


def tallied_axes(grid: Grid, machine: Machine) -> tuple[int, ...]:
    """Give those that a TALLY can take, if any."""
    if not (machine.tallies and _slides(grid.axes[W]) and grid.channels <= machine.vector_bytes // 4):
        return ()
    return (H, W) if _slides(grid.axes[H]) else (W,)


def tally_cost(grid: Grid, machine: Machine, axes: tuple[int, ...]) -> float:
    """Give the cost of a row of the output, at every position along it."""
    windows, channels, lanes = grid.axes[W].windows, grid.channels, machine.vector_bytes // 4
    pixels, changes = lanes // channels, grid.axes[H].shrinkage if H in axes else 1
    cost = _CHANGE * changes * ceil_div(windows.size * channels, lanes)
    cost += (_TOTAL + _ROUND * rounds_of(pixels)) * ceil_div(windows.size + windows.overrun, pixels)
    cost += _RESULT * ceil_div(windows.positions * channels, lanes) + _ROW
    cost += _CLIPPED * sum(ceil_div(each * channels, lanes) for each in (windows.before, windows.overrun))
    return cost * _WIDE ** (lanes == 16) * _ONE_AXIS ** (H not in axes) * _UNTUNED ** (not machine.tuned)


def can_be_direct(grid: Grid, machine: Machine) -> bool:
    """Whether a direct TALLY can take all the axes. A pixel of a vector or more might have gaps in the output."""
    rows, columns, size = grid.axes[H], grid.axes[W], SIZE[machine.source]
    slides = grid.outer_axes == (H,) and _slides(rows) and _slides(columns) and columns.windows.stride == 1
    fits = size > 1 or rows.windows.kernel * columns.windows.kernel <= engine.MOST_DIRECT_TAPS
    narrow = grid.channels * size < machine.vector_bytes
    return machine.tallies and machine.divides_by_taps and slides and fits and narrow


def direct_cost(grid: Grid, machine: Machine) -> float:
    """Give the cost of a row of the output."""
    windows, size = grid.axes[W].windows, SIZE[machine.source]
    pixel, lanes = grid.channels * size, machine.vector_bytes // 4
    cost = _DIRECT_CHANGE * grid.axes[H].shrinkage * ceil_div(windows.size * pixel, machine.vector_bytes) + _ROW
    cost += (_MEANS[size] + _COLUMN * windows.kernel) * ceil_div(windows.outputs * pixel, machine.vector_bytes)
    borders = sum(ceil_div(each * grid.channels, lanes) for each in (windows.before, windows.overrun))
    cost += (_BORDER[lanes == 16] + _BORDER_COLUMN * windows.kernel) * borders
    return cost * _NARROW ** (lanes < 16) * _FEW_TAPS ** (grid.taps((H, W)) <= 4)


def ledger_bytes(grid: Grid, length: int) -> int:
    """Give the scratch memory for a tile with so many results in a row."""
    windows = grid.axes[W].windows
    return engine.tally_bytes(((length - 1) * windows.stride + windows.kernel) * grid.channels)


def shortest_tile(grid: Grid, number: int, effort: int, buffered: bool) -> int:
    """Give the fewest results that a tile should have along an axis, so long as that leaves tiles for a few threads."""
    windows = grid.axes[number].windows
    if number == W:
        row = _LONG_ROW if _slides(grid.axes[H]) and not buffered else _SHORT_ROW
        length = max(_TILE_WINDOWS * windows.kernel, row // grid.channels)
    else:
        length = (_BUFFERED_WINDOWS if buffered else _TILE_WINDOWS) * windows.kernel
    outside = grid.entries * math.prod(axis.windows.outputs for axis in grid.axes[:number])
    parts = ceil_div(min(effort, FEW_THREADS), outside)
    shared = max(ceil_div(windows.outputs, parts) * windows.stride, windows.kernel // (1 if buffered else 2))
    return ceil_div(min(length, shared), windows.stride)
