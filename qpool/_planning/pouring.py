"""Decides when a POUR reads the input. It often has more loads than other passes, but reads strictly in order.

Costs are those of passes.py. Unless they name another CPU, the figures were fitted on Zen 4, with inputs both cached
and flushed.
"""

import math

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Type
from qpool._planning.grid import SOURCE, D, Grid, H, W
from qpool._planning.machine import Machine, Pass
from qpool._planning.steps import SIZE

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

# On Zen 5, a POUR that prefetches is the fastest reader of an input of _FAR_PIXELS, if it costs so little for each
# vector. That saves about a tenth, except for float32 in like windows from memory.
_MOST_LED_COST = 2.1
_LED_SIGNAL = 256  # Bytes. With one pooled axis, a narrower pixel spends too long on the list of its windows.


def pours_in_order(grid: Grid, machine: Machine) -> bool:
    """Whether to pour whole windows for the order of the loads, whatever other passes cost."""
    return _pours_from_memory(grid, machine) or _pours_with_lead(grid, machine)


def _pours_with_lead(grid: Grid, machine: Machine) -> bool:
    rows, columns, itemsize = grid.axes[H].windows, grid.axes[W].windows, SIZE[machine.source]
    if not machine.pours_ahead or grid.elements * itemsize < _FAR_PIXELS or columns.outputs == 1:
        return False
    if grid.outer_axes != (H,) and (grid.outer_axes or grid.channels * itemsize < _LED_SIGNAL):
        return False
    if machine.source == Type.F32 and not columns.adaptive and grid.is_partly_uncached(itemsize):
        return False
    if not _can_pour(grid, machine, W, grid.channels) or grid.channels > machine.poured_vectors * machine.lanes:
        return False
    vectors = grid.axes[H].reads(rows.outputs) / rows.outputs * grid.axes[W].reads(columns.outputs) * grid.channels
    return _whole_cost(grid, machine) < _MOST_LED_COST * vectors / machine.lanes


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
    columns, (kind, axes) = grid.axes[W], passes[0]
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
