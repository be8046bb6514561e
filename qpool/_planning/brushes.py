"""Decides when a SLIDE can be a BRUSH, and what that costs. Costs are those of passes.py, fitted on Zen 5."""

from qpool._kernels import engine
from qpool._kernels.engine import Type
from qpool._kernels.targets import Target
from qpool._planning.geometry import Windows, ceil_div
from qpool._planning.grid import Grid, W
from qpool._planning.steps import SIZE

_ROUND, _VECTOR = 3.2, 6  # Each round of running totals in both directions, and the rest of what a vector takes.
_ROW = 4
_WIDE = 0.6  # With AVX-512, whose arithmetic is as fast as that of AVX2, though its loads are not.
_LONGEST_SUM = 80  # Vectors of float32, which are added in turn. That leaves half of the bound on a sum's error.


def rounds_of(pixels: int) -> int:
    """Give the rounds in which running totals go through a vector of so many pixels."""
    return max((pixels - 1).bit_length(), 1)


def brushed_pixels(grid: Grid, lane: Type, idempotent: bool, target: Target) -> int:
    """Give the pixels in a vector, or 0 if a BRUSH cannot take the rows."""
    windows, pixels = grid.axes[W].windows, target.vector_bytes // (grid.channels * SIZE[lane])
    if lane not in (Type.F32, Type.F64, Type.I32) or not target.has_byte_shuffle or windows.dilation > 1:
        return 0
    longest = _LONGEST_SUM if lane == Type.F32 and not idempotent else engine.MOST_BRUSHED
    return pixels if 1 < windows.kernel <= longest * pixels and pixels > 1 else 0


def longest_chain(windows: Windows, pixels: int) -> int:
    """Bound the additions in a row."""
    return ceil_div(windows.kernel, pixels) + rounds_of(pixels) + 2


def brush_cost(windows: Windows, pixels: int, vector_bytes: int) -> float:
    """Give the cost of a row. A last group that is short still goes backwards through a whole window."""
    groups, rest = divmod(windows.positions, windows.kernel - 1)
    vectors = ceil_div(windows.kernel - 1, pixels)
    last = (vectors + ceil_div(rest, pixels)) / 2 * (rest > 0)
    return ((groups * vectors + last) * (_VECTOR + _ROUND * rounds_of(pixels)) + _ROW) * _WIDE ** (vector_bytes == 64)
