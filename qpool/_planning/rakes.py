"""Says which windows a RAKE can take, and what a row of them costs, in the units of passes.py."""

import math

from qpool._kernels import engine
from qpool._planning.geometry import ceil_div
from qpool._planning.grid import D, Grid, H, W

# Fitted to the times of 2,500 random shapes on Zen 3.
_LOAD, _SHUFFLE, _BLOCK, _ROW = 1.1, 3.2, 0.9, 12
_BORDER = 0.9  # What a clipped row adds, in rows. It is paired with another plane's, and so shares no taps.
_CALL, _VOLUME = 300, 150


def can_rake(grid: Grid, lanes: int, lane_sizes: frozenset[int]) -> bool:
    """`lanes` are those of the stream that has the fewest. With no outer axis, a SLIDE is as fast or faster."""
    windows = grid.axes[W].windows
    strides = (2, 3, 4) if lane_sizes == {4} else (2, 4)
    plain = grid.channels == windows.dilation == 1 and not windows.adaptive and windows.stride in strides
    later = (windows.kernel - 1) // windows.stride
    fits = 1 <= later <= min(engine.LONGEST_RAKE, lanes) and windows.before <= lanes
    return plain and fits and bool(grid.outer_axes)


def rake_cost(grid: Grid, lanes: int) -> float:
    """Count a row's steps as `plan_rake` in rake.pxi does."""
    depth, rows, columns = (grid.axes[number].windows for number in (D, H, W))
    stride = columns.stride
    end = min(columns.before + columns.size, (columns.outputs - 1) * stride + columns.kernel)
    steps = ceil_div(end, stride * lanes)
    shared = max(rows.kernel - rows.stride, 0) * (rows.dilation == 1 and rows.outputs > 1)
    cost = steps * (_LOAD * stride * (depth.kernel * rows.kernel - shared / 2) + _SHUFFLE * (stride - 0.5))
    cost += _BLOCK * ((columns.kernel - 1) // stride) * ceil_div(columns.outputs, lanes) + _ROW
    repeated = (rows.outputs - rows.borders) % 2 * (rows.outputs > 1)
    cost *= 1 + (_BORDER * rows.borders + repeated) / rows.outputs
    all_rows = grid.entries * math.prod(axis.windows.outputs for axis in grid.axes[:W])
    cost += _CALL * grid.axes[D].runs * grid.axes[H].runs / all_rows
    return cost + _VOLUME / (depth.outputs * rows.outputs) * (min(depth.outputs, rows.outputs) > 1)
