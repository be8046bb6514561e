"""Measured rules for folds of long lines. They save trips to the second-level cache, which costs do not count."""

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Type
from qpool._planning.columns import is_best_walked
from qpool._planning.grid import D, Grid, H, W
from qpool._planning.machine import Machine, Pass
from qpool._planning.steps import SIZE

_CACHED_WINDOW = 32768  # Bytes. A larger window has left the first-level cache before the next one reads it.
_WALKED_OVERLAP = 1.7  # On Zen 5: 64-byte vectors walk windows of so many strides sooner than deal them.
_CACHED_OVERLAP = 1.4  # The same on Zen 4, unless the input comes from memory.

# On Zen 4, in bytes. A fold reads a wide pixel in strips, and so takes half as long again as a DEAL from memory.
_STRIPPED_PIXEL, _PAGE = 512, 4096
_FAR_ROWS = 2_000_000  # From this size of input, a DEAL of several rows is as fast from a cache.
_MOST_STREAMS, _MOST_DEALT = 8, 128  # The rows, and the taps.
_SWEPT_ROWS = 7  # On Zen 4 and 5, a SWEEP of so many cached rows is faster, if the windows are over three strides long.


def loop_for_whole_windows(grid: Grid, machine: Machine) -> Kind | None:
    """Give FOLD or DEAL if one pass of it beats even passes that have fewer loads."""
    columns, vector_bytes = grid.axes[W], machine.vector_bytes
    dealt = _is_best_dealt(grid, machine) and not machine.carries
    deals_sooner = machine.splits_vectors and not grid.is_partly_uncached(SIZE[machine.source])
    most_overlap = 1 if vector_bytes < 64 else _CACHED_OVERLAP if deals_sooner else _WALKED_OVERLAP
    overlaps = columns.overlapping and columns.piece > most_overlap * columns.windows.stride
    if is_best_walked(grid, machine.source, vector_bytes) and (_is_cached(grid, machine) or not (dealt and overlaps)):
        return Kind.FOLD
    if _is_best_in_order(grid, machine):
        return Kind.DEAL
    if not dealt:
        return None
    return Kind.FOLD if _is_best_reread(grid, machine) and not (deals_sooner and overlaps) else Kind.DEAL


def _dealt_overlap(grid: Grid) -> float:
    """Estimate the windows that hold a column. 0 if a DEAL cannot take them, or would read columns that none holds."""
    columns, windows = grid.axes[W], grid.axes[W].windows
    if grid.turned or any(axis.in_pieces for axis in grid.axes) or windows.dilation > 1:
        return 0
    return 1.25 if windows.adaptive else columns.piece / windows.stride * (columns.piece >= windows.stride)


def _is_best_in_order(grid: Grid, machine: Machine) -> bool:
    """Whether to deal wide pixels for the sake of reading each row in order, even if their windows share nothing."""
    columns, streams, itemsize = grid.axes[W], grid.taps((D, H)), SIZE[machine.source]
    pixel, size = grid.channels * itemsize, grid.elements * itemsize
    if machine.staged or machine.carries or pixel <= _STRIPPED_PIXEL:
        return False
    if columns.piece == 1 or streams == 1 or not 0 < _dealt_overlap(grid) < 2:
        return False
    far = size >= _FAR_ROWS and pixel < _PAGE and machine.source != Type.F32  # columns.py has rules for that.
    wanted = far or columns.windows.adaptive  # At any size, small bins gain by taking one pass for a LIST's two.
    return wanted and streams <= _MOST_STREAMS and streams * columns.piece <= _MOST_DEALT


def _is_best_dealt(grid: Grid, machine: Machine) -> bool:
    columns, streams, overlap = grid.axes[W], grid.taps((D, H)), _dealt_overlap(grid)
    windows = columns.windows
    sweeps = streams >= _SWEPT_ROWS and not (machine.needs_two_streams or grid.is_partly_uncached(SIZE[machine.source]))
    if not 0 < overlap <= (3 if sweeps else 4):
        return False
    taps, vectors = streams * columns.piece, grid.channels // machine.lanes // (1 + machine.widens)
    plain_avx2 = machine.vector_bytes == 32 and not machine.widens
    most_streams = 11 if plain_avx2 and vectors >= 16 and windows.stride > 1 and 2 < overlap <= 3 else _MOST_STREAMS
    if not (2 <= streams <= most_streams and taps <= _MOST_DEALT):
        return False
    if taps <= engine.MOST_UNROLLED_TAPS:
        return vectors >= 32 and overlap == 1.5 and not machine.widens
    fewest = 16 if overlap < 1.5 or (plain_avx2 and overlap > 2) else 8
    return vectors >= fewest and not (machine.widens and overlap == 1)


def _is_cached(grid: Grid, machine: Machine) -> bool:
    """Whether a window is still in the first-level cache when the next one reads part of it again."""
    return grid.taps((D, H, W)) * grid.channels * machine.lane_size < _CACHED_WINDOW


def _is_best_reread(grid: Grid, machine: Machine) -> bool:
    """64-byte vectors read a window from the first-level cache sooner than they deal it out."""
    columns, wide = grid.axes[W], machine.vector_bytes == 64 and not machine.widens
    overlap = columns.piece / columns.windows.stride
    return wide and not columns.windows.adaptive and (overlap == 1 or (overlap <= 2 and _is_cached(grid, machine)))


def pass_taps(grid: Grid, step: Pass, itemsize: int, vector_bytes: int, widens: bool = False) -> int:
    """Give the taps that a fold takes in one pass along a line, or 0 for all. Tiles do not change it."""
    if step.kind != Kind.FOLD or grid.turned:
        return 0
    columns, of_pixels, wide = grid.axes[W], W in step.axes, vector_bytes == 64
    line = (1 if of_pixels else columns.reads(columns.windows.outputs)) * grid.channels * itemsize
    if line * grid.taps(step.axes) > _CACHED_WINDOW:
        long = line > engine.LONG_LINE * (1 + widens) if wide and of_pixels else line > engine.LONG_LINE // 2
    elif wide and of_pixels:
        long = line >= 4 * engine.LONG_LINE and not columns.overlapping
    elif of_pixels and columns.overlapping:
        long = line > 2 * engine.LONG_LINE
    else:
        long = line >= engine.LONG_LINE
    return long * (engine.WIDENING_PASS_TAPS if widens else engine.PASS_TAPS)
