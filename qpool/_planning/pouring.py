"""Decides when a POUR reads the input. It often has more loads than other passes, but reads strictly in order.

Costs are those of passes.py. Unless they name another CPU, the figures were fitted on Zen 4, with inputs both cached
and flushed.
"""

import math

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Type
from qpool._kernels.targets import Target
from qpool._planning.fetching import pours_ahead
from qpool._planning.grid import SOURCE, Axis, D, Grid, H, W
from qpool._planning.machine import Machine, Pass
from qpool._planning.steps import SIZE, Step

_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16)  # The vectors that `pour_by_width` has a loop for.
_RESULT, _WINDOW, _ROW = 3, 4, 10  # Updating a vector of results, starting a window, and starting a row of input.
_LONGEST_WINDOW = 100  # A longer sum might have to be cut into pieces.

# How many times the cost of the best other passes a POUR may have, by where its input comes from ...
_FROM_NEAR, _FROM_SHARED_CACHE, _FROM_MEMORY = 0.95, 1.3, 1.8
_BINS, _ROW_OF_BINS = 1.25, 1.6  # ... and so many times more for adaptive windows, whose other loops jump the most.
_FAR = 1_000_000  # Bytes. A larger input does not stay in the second-level cache.

# A pixel that is too wide for the registers takes a twentieth longer from the shared cache, and 0.6 of the time from
# memory. It loses more from a nearer cache, and if it widens, overlaps or has several rows.
_FAR_PIXELS, _MOST_PIXELS = 2_000_000, 32
_MOST_OVERLAP = 1.4
_FEWEST_WIDENED = 16  # Taps. Smaller windows spend too long on the wide lanes of their results.
_TALL, _NARROW_PIXEL = 7, 256  # So many rows of a few cache lines each come slowly from memory, however far apart.
_CACHE_LINE = 64  # On Zen 3, that holds only for narrower pixels than this.
_SHORT_ROW = 128  # Bytes. A fold across such rows takes several at once, and is faster from a cache.

# On Zen 5, a POUR that prefetches is the fastest reader, if it costs so little for each vector of the input.
_MOST_LISTED_COST = 2.1  # From an input of _FAR_PIXELS.
_LED_SIGNAL = 256  # Bytes. With one pooled axis, a narrower pixel spends too long on the list of its windows.
_MOST_EVEN_COST = {64: (2.3, 2.7, 3.7), 32: (0, 2.5, 3.7)}  # By vector, for an input that is near, far, or in memory.
_WIDENED = 0.7  # Cached sums in wider lanes may cost only this share of that.
_WALKED_ROW = 32768  # Bytes. A fold by columns follows rows so long as well.
_NEAREST = 100_000  # Bytes. Much of a smaller input stays in the first-level cache, where order does not matter.
_LEAST_COVERED = 0.9  # Of a row that is near. Prefetchers run on into the rest.


def most_poured(target: Target) -> int:
    """Give the vectors of the widest pixel that stays in registers."""
    return min(engine.MOST_POURED, target.run_vectors & -4)


def _are_even(axis: Axis) -> bool:
    return not (axis.windows.clipped or axis.in_pieces)


def pours_evenly(grid: Grid, first: Step, target: Target) -> bool:
    """Whether a step takes the leaner loop for like windows. That bridges no gaps, which only Zen 5 can do without."""
    if first.kind != Kind.POUR or target.vector_bytes == 16 or (first.longest_gap and not pours_ahead(target)):
        return False
    fits = grid.channels * SIZE[first.target] <= most_poured(target) * target.vector_bytes
    return fits and _are_even(grid.axes[W if first.axes >> W else H])


def pours_in_order(grid: Grid, machine: Machine) -> bool:
    """Whether to pour whole windows for the order of the loads, whatever other passes cost."""
    return _pours_from_memory(grid, machine) or _pours_with_lead(grid, machine)


def _pours_with_lead(grid: Grid, machine: Machine) -> bool:
    rows, columns = grid.axes[H], grid.axes[W]
    if not machine.pours_ahead or columns.windows.outputs == 1 or grid.outer_axes not in ((), (H,)):
        return False
    if columns.piece < columns.windows.stride or grid.channels > machine.poured_vectors * machine.lanes:
        return False
    if not _can_pour(grid, machine, W, grid.channels):
        return False
    pixels = rows.shrinkage * columns.reads(columns.windows.outputs)
    limit = _most_even_cost(grid, machine) if _are_even(columns) else _most_listed_cost(grid, machine)
    return _whole_cost(grid, machine) < limit * pixels * grid.channels / machine.lanes


def _most_even_cost(grid: Grid, machine: Machine) -> float:
    near, far, from_memory = _MOST_EVEN_COST[machine.vector_bytes]
    size = grid.elements * SIZE[machine.source]
    if machine.source == Type.F32 and grid.outer_axes and abs(grid.axes[H].strides[SOURCE]) >= _WALKED_ROW:
        return 0
    if grid.is_partly_uncached(SIZE[machine.source]):
        return from_memory
    if size < _FAR_PIXELS and (size < _NEAREST or grid.axes[W].covered <= _LEAST_COVERED):
        return 0
    return (near if size < _FAR_PIXELS else far) * _WIDENED**machine.widens


def _most_listed_cost(grid: Grid, machine: Machine) -> float:
    itemsize = SIZE[machine.source]
    if machine.vector_bytes < 64 or grid.elements * itemsize < _FAR_PIXELS:
        return 0
    narrow = not grid.outer_axes and grid.channels * itemsize < _LED_SIGNAL
    folded = machine.source == Type.F32 and not grid.axes[W].windows.adaptive and grid.is_partly_uncached(itemsize)
    return _MOST_LISTED_COST * (not narrow and not folded)


def _pours_from_memory(grid: Grid, machine: Machine) -> bool:
    """Whether any other loop would wait for memory, since the prefetchers cannot follow the rows of its windows."""
    rows, columns = grid.axes[H], grid.axes[W]
    if grid.outer_axes != (H,) or not grid.is_uncached(SIZE[machine.source]) or columns.windows.whole:
        return False
    if rows.windows.adaptive or rows.piece == 1 or not _can_pour(grid, machine, W, grid.channels):
        return False
    pitch = abs(rows.strides[SOURCE])
    if rows.overlapping or columns.overlapping:
        small = all(2 * axis.piece <= 3 * axis.windows.stride for axis in (rows, columns))
        return small and not machine.widens and 2 * pitch < machine.followed_rows
    if machine.widens and grid.taps((H, W)) < _FEWEST_WIDENED:
        return False
    narrow = _CACHE_LINE if machine.needs_two_streams and pitch >= 2 * machine.followed_rows else _NARROW_PIXEL
    return pitch < machine.followed_rows or (rows.piece >= _TALL and grid.channels * SIZE[machine.source] < narrow)


def pours_whole_windows(grid: Grid, machine: Machine, others: list[Pass], others_cost: float) -> bool:
    """`others` are the cheapest passes without a POUR, and their cost is for one row of the output."""
    return _can_pour(grid, machine, W, grid.channels) and _is_best_whole(grid, machine, others, others_cost)


def _is_best_whole(grid: Grid, machine: Machine, others: list[Pass], others_cost: float) -> bool:
    columns, rows, itemsize = grid.axes[W], grid.taps((D, H)), SIZE[machine.source]
    windows, size = columns.windows, grid.elements * itemsize
    if windows.whole or len(grid.outer_axes) > 1:
        return False
    if grid.channels > machine.poured_vectors * machine.lanes:
        short = rows == 1 and 1 < columns.piece <= _MOST_PIXELS and _shares_little(grid, W)
        return short and size >= _FAR_PIXELS and not machine.widens
    plain_fold = len(others) == 1 and others[0].kind == Kind.FOLD and not windows.adaptive
    if plain_fold and _folds_as_one_block(machine, grid.channels):
        return False
    allowed = _FROM_MEMORY if grid.is_partly_uncached(itemsize) else _FROM_SHARED_CACHE if size > _FAR else _FROM_NEAR
    if windows.adaptive and others[0] != Pass(Kind.LIST, (H,)):  # Listed rows need no call each, as poured ones do.
        allowed *= _BINS if grid.outer_axes else _ROW_OF_BINS
    return _whole_cost(grid, machine) < allowed * others_cost


def with_rows_poured(grid: Grid, machine: Machine, passes: list[Pass]) -> list[Pass]:
    """Let a POUR take a first pass across rows, if a whole row fits in the registers."""
    columns, (kind, axes, *_) = grid.axes[W], passes[0]
    length = columns.reads(columns.windows.outputs) * grid.channels
    if kind not in (Kind.FOLD, Kind.LIST) or axes != (H,) or not _can_pour(grid, machine, H, length):
        return passes
    far = grid.elements * SIZE[machine.source] > _FAR and length * SIZE[machine.source] > _SHORT_ROW
    gains = far or grid.axes[H].windows.adaptive or not _folds_as_one_block(machine, length)
    suits = gains and length <= machine.poured_vectors * machine.lanes and _shares_little(grid, H)
    return [Pass(Kind.POUR, axes), *passes[1:]] if suits else passes


def _can_pour(grid: Grid, machine: Machine, number: int, length: int) -> bool:
    """Whether a POUR can go along an axis, across which lie lines of `length` elements."""
    windows = grid.axes[number].windows
    plain = windows.dilation == 1 and not windows.kept and windows.most_taps <= _LONGEST_WINDOW
    return plain and machine.poured_vectors > 0 and length >= machine.lanes and not grid.turned


def _folds_as_one_block(machine: Machine, length: int) -> bool:
    """Such a fold is leaner than its cost says, and does not go through a window in strips."""
    return length <= (engine.BLOCK_VECTORS if machine.tuned else 2) * machine.lanes


def _shares_little(grid: Grid, number: int) -> bool:
    windows = grid.axes[number].windows
    return windows.adaptive or windows.kernel <= _MOST_OVERLAP * windows.stride


def _whole_cost(grid: Grid, machine: Machine) -> float:
    columns = grid.axes[W]
    vectors = next(width for width in _WIDTHS if width * machine.lanes >= grid.channels)
    row = columns.windows.outputs * (vectors * (_mean_taps(grid, W) + _RESULT) + _WINDOW) + _ROW
    return math.prod(_mean_taps(grid, number) for number in (D, H)) * row - columns.windows.outputs * vectors


def _mean_taps(grid: Grid, number: int) -> float:
    axis = grid.axes[number]
    return axis.windows.mean_bin if axis.windows.adaptive and not axis.in_pieces else axis.piece
