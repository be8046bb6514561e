"""What adaptive windows, or bins, cost. They differ in length, so each is started by itself. Fitted on Zen 3."""

import math
from collections.abc import Sequence

from qpool._kernels.engine import Kind
from qpool._planning.geometry import Windows
from qpool._planning.grid import Axis, D, Grid, H, P, W

# Costs are those of passes.py.
_START = {Kind.FOLD: 100, Kind.SEGMENTS: 50, Kind.LIST: 4}  # Of each bin along a row ...
_ROW_START = 300  # ... and of each row of them.
_FEW, _RECORDED = 128, 0.3  # So few bins in a plane are usually recorded, which leaves this much of those costs.
_LISTED = 0.9  # A load or a store of a LIST.
_LONGEST_LISTED = 32
_BUFFERED_VECTORS, _TILE_VECTORS = 1024, 4096  # The rows of a tile that has several passes, and of one that has one.


def are_few(windows: Sequence[Windows]) -> bool:
    return math.prod(each.outputs for each in windows) <= _FEW


def can_list(columns: Axis) -> bool:
    return columns.windows.adaptive and columns.piece <= _LONGEST_LISTED and not columns.in_pieces


def list_cost(windows: Windows, store: float) -> float:
    """Give the cost of a result vector."""
    return (windows.size / windows.outputs + 1 + store) * _LISTED


def starts_cost(grid: Grid, last: Kind, last_axes: Sequence[int], passes: int, row_vectors: int) -> float:
    """Give a row's share of starting the bins, which the planes or rows of a tile do together."""
    planes, depth, rows, columns = (grid.axes[number].windows for number in (P, D, H, W))
    plane_rows = depth.outputs * rows.outputs
    tile_rows = min(planes.size * plane_rows, (_BUFFERED_VECTORS if passes > 1 else _TILE_VECTORS) / row_vectors)
    tile_planes = max(tile_rows / plane_rows, 1)
    cost = _ROW_START / tile_planes * rows.adaptive
    if columns.adaptive:
        cost += _START[last] * columns.outputs / (tile_planes if len(last_axes) > 1 else max(tile_rows, 1))
    return cost * (_RECORDED if are_few([depth, rows, columns]) else 1)
