"""Says which windows a COMB can take, and what a row of them costs, in the units of passes.py."""

from qpool._kernels import engine
from qpool._planning.geometry import ceil_div
from qpool._planning.grid import D, Grid, H, P, W

# Fitted to the times of 3,800 random shapes on Zen 5.
_LOAD, _PERMUTE, _STRIP, _ROW = 1.45, 0.8, 1.4, 5
_BORDER = 1.2  # A clipped row, against one with all its taps.
_LONG, _LONG_PADDED = 24, 1.4  # A padded row of over so many vectors, at a stride of one.
_CALL = 160  # More than for other loops, since each call plans its strips.
_VOLUME = 2  # The calls that each volume costs as much as.
_MOST_BOXES = 128  # Of like rows. Each tile makes a call for each, and would then have few planes to share it.


def can_comb(grid: Grid, lanes: int) -> bool:
    windows, pixels = grid.axes[W].windows, lanes // grid.channels
    fits = not windows.adaptive and pixels > 1 and windows.extent <= pixels + 1 and windows.stride <= pixels
    return fits and grid.axes[D].runs * grid.axes[H].runs <= _MOST_BOXES


def comb_cost(grid: Grid, lanes: int) -> float:
    """Count as strips.pxi plans. A clipped row is taken by itself, so it shares neither taps nor a strip."""
    planes, depth, rows = (grid.axes[number].windows for number in (P, D, H))
    taps, inner = grid.taps((D, H)), max(len(rows.inner), 1)
    shared = max(rows.kernel - rows.stride, 0) * (rows.dilation == 1 and inner >= engine.ABREAST)
    pitch = rows.stride if rows.outputs > 1 else rows.size
    joined = rows.outputs * pitch == rows.size and not rows.clipped  # The rows of all the planes are then one run.
    packed = min(_rows_in_a_strip(grid, lanes, pitch), inner * (planes.size if joined else 1))
    whole = _strips_cost(grid, lanes, taps - grid.axes[D].piece * shared / 2 * (packed == 1), packed > 1) / packed
    clipped = 1 - inner / rows.outputs
    cost = whole * (1 - clipped) + _BORDER * _strips_cost(grid, lanes, taps, False) * clipped
    columns = grid.axes[W].windows
    cost *= _LONG_PADDED ** (columns.stride == 1 and columns.clipped and columns.size * grid.channels > _LONG * lanes)
    all_rows = grid.entries * planes.size * depth.outputs * rows.outputs
    calls = grid.axes[D].runs * grid.axes[H].runs
    if depth.outputs > 1 and rows.outputs > 1:  # A call then takes one volume, whose lines may be too few.
        cost *= engine.ABREAST if max(depth.outputs, rows.outputs) < engine.ABREAST else 1
        calls += _VOLUME * planes.size
    return cost + _CALL * grid.entries * calls / all_rows


def _rows_in_a_strip(grid: Grid, lanes: int, pitch: int) -> int:
    """`pitch` counts the input's rows from one row of windows to the next."""
    windows, pixels = grid.axes[W].windows, lanes // grid.channels
    span = (windows.outputs - 1) * windows.stride + windows.extent
    each = (pixels - span) // (pitch * windows.size) + 1 if span <= pitch * windows.size else 1
    return min(2 * each, pixels // windows.outputs) if span <= pixels else 1


def _strips_cost(grid: Grid, lanes: int, taps: float, packed: bool) -> float:
    windows, pixels = grid.axes[W].windows, lanes // grid.channels
    most = min(pixels, (2 * lanes // grid.channels - windows.extent) // windows.stride + 1)
    strips = ceil_div(windows.outputs, most)
    last = (strips - 1) * most * windows.stride - windows.before
    real = min((windows.outputs - 1) * windows.stride - windows.before + windows.extent, windows.size) - max(last, 0)
    loads = 2 * strips - (real <= pixels and not packed)
    in_blocks = not packed and windows.dilation == 1 and 2 <= windows.stride <= windows.kernel // 2
    permutes = windows.stride - 1 + sum(divmod(windows.kernel, windows.stride)) if in_blocks else windows.kernel
    return _LOAD * loads * taps + (_PERMUTE * permutes + _STRIP) * strips + _ROW
