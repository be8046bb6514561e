"""Decides when a GLIDE goes down its planes, and not along their rows. All the thresholds are measured."""

from qpool._kernels import engine
from qpool._planning.grid import Grid, H, W

_WIDEST = 160  # Bytes in a row.
_LARGEST = 8192  # Bytes in a plane that is read again for each vector of a row.


def is_best_descended(grid: Grid, axes: tuple[int, ...], lane_size: int, vector_bytes: int) -> bool:
    rows, columns = grid.axes[H].windows, grid.axes[W].windows
    if axes != (H, W) or grid.channels > 1 or columns.stride > 1:
        return False
    row = columns.outputs * lane_size
    cached = row <= vector_bytes or row * rows.outputs <= _LARGEST
    return cached and row <= min(engine.WIDEST_DESCENT * vector_bytes, _WIDEST)
