"""Decides when a fold of pixels takes its windows column by column. All the thresholds are measured."""

from qpool._kernels import engine
from qpool._kernels.engine import Op, Type
from qpool._planning.geometry import round_up
from qpool._planning.grid import D, Grid, H, W
from qpool._planning.steps import SIZE

_FEWEST_CHANNELS, _MOST_COLUMNS = 16, 13
_WIDE, _WIDE_UNCACHED = 128, 64  # From this many channels, each column is a pass of its own.
_LONG_PASS = 38  # It is also if it has so many loads that the last window did not.
_FEW_TAPS = 4  # On wide pixels in a cache, the plain fold takes these faster.
_BLOCK = 256  # Bytes. The plain fold takes a pixel of up to this size faster, unless it waits for memory.
_MOST_OVERLAP = 2  # Windows that share more are best taken an axis at a time.
_MOST_WASTE = 2.3  # The same for large windows in a cache, if what a pixel's last vector repeats counts as overlap.
_MOST_AVX2_OVERLAP = 1.5  # The limit with AVX2, for wide pixels ...
_MANY_TAPS = 36  # ... and for those half as wide, in a window of this size.


def carries(grid: Grid, op: Op, source: Type) -> bool:
    """Whether to cost a fold as one that keeps each window's last column for the next.

    `can_carry` in carry.pxi decides, and also refuses a few rare folds, such as weighted ones.
    """
    columns, height = grid.axes[W], grid.taps((D, H))
    square = height == columns.piece == 3 and columns.windows.stride == 2 * columns.windows.dilation
    fits = grid.channels * SIZE[engine.lane_type(op, source)] <= engine.CARRIED_BYTES
    return square and fits and not grid.turned and engine.has_tuned_loops(op, source)


def can_walk(grid: Grid, source: Type, vector_bytes: int) -> bool:
    height, columns = grid.taps((D, H)), grid.axes[W].piece
    if source != Type.F32 or grid.turned or grid.channels < _FEWEST_CHANNELS:
        return False
    if height * columns <= _FEW_TAPS and grid.channels >= _WIDE and not grid.is_uncached(4):
        return False
    tallest = engine.TALLEST_WALK if walks_in_passes(grid, vector_bytes) else engine.MOST_UNROLLED_TAPS
    return 2 <= height <= tallest and columns <= _MOST_COLUMNS


def walks(grid: Grid, source: Type, vector_bytes: int) -> bool:
    """Whether a fold of whole windows is a walk. A pixel that is one block may be faster with the plain loops."""
    columns, height = grid.axes[W], grid.taps((D, H))
    block = grid.channels * 4 <= min(engine.BLOCK_VECTORS * vector_bytes, _BLOCK)
    plain = height * columns.piece <= _FEW_TAPS or (columns.overlapping and not grid.is_uncached(4))
    return can_walk(grid, source, vector_bytes) and not (block and plain)


def is_best_walked(grid: Grid, source: Type, vector_bytes: int) -> bool:
    """Whether to fold whole windows even if other passes have fewer loads."""
    plain = all(axis.windows.dilation == 1 and not (axis.windows.adaptive or axis.in_pieces) for axis in grid.axes)
    apart = all(axis.piece <= _MOST_OVERLAP * axis.windows.stride for axis in grid.axes)
    columns, taps = grid.axes[W], grid.taps((D, H, W))
    large = grid.channels >= (_WIDE // 2 if taps >= _MANY_TAPS else _WIDE) and taps > engine.MOST_UNROLLED_TAPS
    rereads = vector_bytes == 32 and columns.piece > _MOST_AVX2_OVERLAP * columns.windows.stride and large
    filled = grid.channels * 4 / round_up(grid.channels * 4, vector_bytes)
    wasteful = columns.piece > _MOST_WASTE * filled * columns.windows.stride and taps > engine.MOST_UNROLLED_TAPS
    rereads = rereads or (wasteful and not grid.is_partly_uncached(4))
    return plain and apart and not rereads and can_walk(grid, source, vector_bytes)


def walks_in_passes(grid: Grid, vector_bytes: int) -> bool:
    columns, height = grid.axes[W], grid.taps((D, H))
    fresh_loads = height * grid.channels * 4 / vector_bytes * min(columns.windows.stride / columns.piece, 1)
    wide = grid.channels >= (_WIDE_UNCACHED if grid.is_uncached(4) else _WIDE)
    return columns.piece > 1 and (wide or fresh_loads >= _LONG_PASS)
