"""Says which windows a COMB can take, and what a row of them costs, in the units of passes.py."""

from qpool._kernels import engine
from qpool._planning.geometry import ceil_div
from qpool._planning.grid import D, Grid, H, W

_LOAD, _PERMUTE, _STRIP, _ROW = 1.4, 1.05, 1.8, 2.2  # Fitted to the times of 2,000 random shapes on Zen 4.
_VOLUME = 150


def can_comb(grid: Grid, lanes: int) -> bool:
    windows, pixels = grid.axes[W].windows, lanes // grid.channels
    return not windows.adaptive and pixels > 1 and windows.extent <= pixels + 1 and windows.stride <= pixels


def comb_cost(grid: Grid, lanes: int) -> float:
    """Count a row's strips as `plan_strips` in strips.pxi cuts them.

    This is an upper estimate: it leaves out what the loop saves by shared taps, blocks of taps and packed rows.
    """
    windows, channels, outer_taps = grid.axes[W].windows, grid.channels, grid.axes[D].piece * grid.axes[H].piece
    most = min(lanes // channels, (2 * lanes // channels - windows.extent) // windows.stride + 1)
    strips = ceil_div(windows.outputs, most)
    last = (strips - 1) * most * windows.stride - windows.before
    real = min((windows.outputs - 1) * windows.stride - windows.before + windows.extent, windows.size) - max(last, 0)
    loads = 2 * strips - (real * channels <= lanes)
    cost = _LOAD * loads * outer_taps + (_PERMUTE * windows.kernel + _STRIP) * strips + _ROW
    depth, rows = (grid.axes[number].windows.outputs for number in (D, H))
    if depth > 1 and rows > 1:  # A call then takes one volume, whose lines may be too few to take abreast.
        return cost * (engine.ABREAST if max(depth, rows) < engine.ABREAST else 1) + _VOLUME / (depth * rows)
    return cost
