"""Decides when a GLIDE goes down its planes, and when it divides codes. All the thresholds are measured."""

from qpool._kernels import engine, targets
from qpool._kernels.engine import Type
from qpool._planning.grid import Grid, H, W
from qpool._planning.steps import SIZE

_WIDEST = 160  # Bytes in a row.
_LARGEST = 8192  # Bytes in a plane that is read again for each vector of a row.
_SHORTEST_CLIPPED, _SHORTEST_WHOLE = 96, 1024  # Shorter rows of a plane of bytes are best divided afterwards.


def is_best_descended(grid: Grid, axes: tuple[int, ...], lane_size: int, vector_bytes: int) -> bool:
    rows, columns = grid.axes[H].windows, grid.axes[W].windows
    if axes != (H, W) or grid.channels > 1 or columns.stride > 1:
        return False
    row = columns.outputs * lane_size
    cached = row <= vector_bytes or row * rows.outputs <= _LARGEST
    return cached and row <= min(engine.WIDEST_DESCENT * vector_bytes, _WIDEST)


def is_best_divided(grid: Grid, source: Type) -> bool:
    """Whether a GLIDE that averages such codes has a loop that divides them too, and gains by it."""
    rows, columns = grid.axes[H].windows, grid.axes[W].windows
    square = grid.outer_axes == (H,) and grid.taps((H, W)) == columns.kernel**2 and columns.stride == 1
    centred = max(rows.before, rows.overrun) <= rows.kernel // 2
    shortest = (_SHORTEST_CLIPPED if columns.clipped else _SHORTEST_WHOLE) * SIZE[source] * (grid.channels == 1)
    has_loop = square and centred and source in (Type.U8, Type.U16) and targets.active.has_byte_shuffle
    return has_loop and columns.outputs >= shortest
