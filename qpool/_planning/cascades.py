"""Decides when a CASCADE takes windows that overlap at a stride, and how it is cut into tiles.

It often has more loads than other passes, but they come from the first-level cache. Costs are those of passes.py. The
figures were fitted on Zen 5, with AVX-512 and with AVX2.
"""

from qpool._kernels import engine
from qpool._planning.geometry import Windows, ceil_div
from qpool._planning.grid import D, Grid, H, P, W
from qpool._planning.machine import Machine
from qpool._planning.steps import SIZE
from qpool._planning.tiling import FEW_THREADS

_WIDTHS = (1, 2, 3, 4, 6, 8)  # The vectors that `cascade_by_width` has a loop for.
_RESULT, _ROW = 3, 6  # Updating a vector of results, and starting a window's part of one row.

# How many of its loads take the time of one in other passes, by where the input comes from.
_FROM_CACHE, _FROM_NEAR_MEMORY, _FROM_MEMORY = 1.35, 2.0, 2.6
_HALF_WIDTH = 0.83  # With AVX2. Zen 4, whose loads are no wider, is given the same.
_CACHED_BAND, _EVICTED = 32768, 0.75  # A window's part of a band must stay cached until the next window reads it.
_PAGE = 4096  # Pixels so wide are read in blocks that lie too far apart.

_LONGEST_CHAIN = 140  # Additions. A longer sum might have to be cut into pieces.
_LEAD = 12288  # The bytes that are prefetched ahead, in all the rows of a band.
_TILE_OVERLAPS = 8  # Tiles repeat the work on the rows that they share, so they are this many times as high ...
_HALVED_EFFORT, _QUARTERED_EFFORT = 3, 32  # ... unless a job with work for so many threads would have too few.


def _step(windows: Windows) -> int:
    """Bound the distance from the start of one window to that of the next."""
    return ceil_div(windows.size, windows.outputs) if windows.adaptive else windows.stride


def band_rows(grid: Grid) -> int:
    return _step(grid.axes[H].windows)


def _bands(grid: Grid) -> int:
    """Give the bands that a window usually lies in."""
    return 2 if grid.axes[H].windows.adaptive else ceil_div(grid.axes[H].piece, band_rows(grid))


def longest_chain(grid: Grid) -> int:
    """Bound the additions in a row. At the borders, a band may be as short as one row."""
    return band_rows(grid) * grid.axes[W].piece + grid.axes[H].piece + 1


def can_cascade(grid: Grid, machine: Machine) -> bool:
    rows, columns = grid.axes[H], grid.axes[W]
    if grid.outer_axes != (H,) or grid.turned or not machine.poured_vectors or machine.vector_bytes < 32:
        return False
    if any(axis.in_pieces or axis.windows.dilation > 1 or axis.windows.outputs == 1 for axis in (rows, columns)):
        return False
    if columns.piece < columns.windows.stride:  # It would prefetch the gaps.
        return False
    fits = machine.lanes <= grid.channels < _PAGE // SIZE[machine.source]
    return fits and rows.overlapping and band_rows(grid) > 1 and longest_chain(grid) <= _LONGEST_CHAIN


def cascade_cost(grid: Grid, machine: Machine) -> float:
    """Give the cost of a row of the output, in loads as slow as those of other passes."""
    rows, columns, itemsize = grid.axes[H], grid.axes[W].windows, SIZE[machine.source]
    vectors = ceil_div(grid.channels, machine.lanes)
    blocks = ceil_div(vectors, engine.BLOCK_VECTORS)
    width = next(width for width in _WIDTHS if width * blocks >= vectors)
    taps = columns.mean_bin if columns.adaptive else grid.axes[W].piece
    cost = columns.outputs * blocks * (rows.shrinkage * (width * taps + _ROW) + _RESULT * width * _bands(grid))
    far = _FROM_MEMORY if grid.is_uncached(itemsize) else _FROM_NEAR_MEMORY
    speed = far if grid.is_partly_uncached(itemsize) else _FROM_CACHE
    evicted = band_rows(grid) * taps * grid.channels * itemsize > _CACHED_BAND
    halved = machine.vector_bytes < 64 or machine.splits_vectors
    return cost / (speed * _EVICTED**evicted * _HALF_WIDTH**halved)


def lead(grid: Grid, itemsize: int) -> int:
    """Give the bytes by which to prefetch along each row: at least as far as the next window."""
    return max(_LEAD // band_rows(grid), _step(grid.axes[W].windows) * grid.channels * itemsize)


def shortest_tile(grid: Grid, effort: int) -> int:
    """Give the fewest rows of results that a tile should have."""
    tiles = FEW_THREADS if effort >= _QUARTERED_EFFORT else 1 + (effort >= _HALVED_EFFORT)
    parts = ceil_div(tiles, grid.entries * grid.axes[P].windows.outputs * grid.axes[D].windows.outputs)
    return min(_TILE_OVERLAPS * (_bands(grid) - 1), ceil_div(grid.axes[H].windows.outputs, parts))
