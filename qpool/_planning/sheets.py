"""Plans a SHEET: which windows it can take, what they cost, and the table of masks that it follows."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from qpool._kernels import engine
from qpool._planning.geometry import Shape, Windows, ceil_div, round_up
from qpool._planning.grid import Axis, C, D, Grid, H, P, W
from qpool._planning.memory import Array
from qpool._planning.steps import Step

_LANES = 16
_LARGEST_PLANE = 8192  # Elements. Larger ones gain little, and their tables would crowd the cache.
_LOAD, _PERMUTE, _VECTOR, _DROPPING = 1.3, 0.9, 0.9, 3.2  # Fitted to the times of 360 random shapes on Zen 4.


def can_sheet(grid: Grid) -> bool:
    columns, size = grid.axes[W].windows, math.prod(axis.windows.size for axis in grid.axes[D:])
    if size > _LARGEST_PLANE or grid.axes[P].windows.size < 2 * engine.ABREAST:
        return False
    return all(map(_slides_along, grid.axes[D:C])) and max(columns.before, _right(columns)) * grid.channels <= _LANES


def _slides_along(axis: Axis) -> bool:
    """Whether each result lies at the position of one of its taps, and a staged tile would hold the whole axis."""
    windows = axis.windows
    anchored = windows.stride == 1 and not windows.adaptive and windows.before % windows.dilation == 0
    spans = windows.outputs <= windows.size <= windows.outputs + _right(windows)
    return anchored and spans and windows.kernel == windows.most_taps


def _right(windows: Windows) -> int:
    return windows.extent - 1 - windows.before


def sheet_cost(grid: Grid) -> float:
    """Give the cost of a row of the output, in the units of passes.py."""
    depth, rows, columns = (axis.windows for axis in grid.axes[D:C])
    written = ((depth.outputs - 1) * rows.size + rows.outputs) * columns.size * grid.channels
    drops = any(windows.outputs < windows.size for windows in (depth, rows, columns))
    each = _LOAD * depth.kernel * rows.kernel + _PERMUTE * columns.kernel + _VECTOR + _DROPPING * drops
    return each * ceil_div(written, _LANES) / (depth.outputs * rows.outputs)


def _shifts(windows: Windows) -> range:
    return range(-windows.before, _right(windows) + 1, windows.dilation)


def _outer_shifts(grid: Grid) -> list[tuple[int, ...]]:
    shifts = itertools.product(*(_shifts(grid.axes[number].windows) for number in (D, H)))
    return [shift for shift in shifts if any(shift)]


def outer_taps(grid: Grid) -> list[int]:
    """Give the pixels from a position to its taps in other rows."""
    return [(depth * grid.axes[H].windows.size + row) * grid.axes[W].windows.size for depth, row in _outer_shifts(grid)]


def _in_vectors(values: Sequence[ArrayLike], shape: Shape, rest: np.generic) -> Array:
    """Spread each value over a plane, fill its last vector with `rest`, and give axes of vectors, values and lanes."""
    size = math.prod(shape)
    lines = np.full((len(values), round_up(size, _LANES)), rest)
    for line, value in zip(lines, values, strict=True):
        line[:size].reshape(shape)[...] = value
    return lines.reshape(len(values), -1, _LANES).swapaxes(0, 1)


def _masks(conditions: Sequence[Array], shape: Shape) -> Array:
    packed = np.packbits(_in_vectors(conditions, shape, np.False_), -1, bitorder="little")
    return np.ascontiguousarray(packed).view(np.uint16)[..., 0].astype(np.uint32)


def _is_real(positions: Array, windows: Windows) -> Array:
    return (positions >= 0) & (positions < windows.size)


def sheet_table(grid: Grid, step: Step) -> bytes:
    """Lay out 32-bit entries in the order in which `sheet_planes` in sheet.pxi reads them."""
    depth, rows, columns = (axis.windows for axis in grid.axes[D:C])
    shape = depth.size, rows.size, columns.size, grid.channels
    z, y, x, _ = np.indices(shape, sparse=True)
    down = [_is_real(z + dz, depth) & _is_real(y + dy, rows) for dz, dy in [(0, 0), *_outer_shifts(grid)]]
    across = [_is_real(x + dx, columns) for dx in sorted(_shifts(columns), key=lambda dx: (dx > 0, abs(dx)))]
    kept = (z < depth.outputs) & (y < rows.outputs) & (x < columns.outputs)
    sizes = _in_vectors([kept], shape, np.uint32(0)).sum(-1, np.uint32) * 4
    putting = [_masks([*across[1:], kept], shape), sizes]
    if step.scaled:  # None of these windows overhangs its padding, so a divisor is uniform or counts the real taps.
        divisors = _in_vectors([step.numbers.divisor or sum(down) * sum(across)], shape, np.float32(1))[:, 0]
        putting.append((1 / divisors if step.numbers.reciprocal else divisors).view(np.uint32))
    vectors = np.flatnonzero(sizes)[-1] + 2  # The last results may need the vector after theirs.
    folds, puts = _masks(down, shape)[:vectors], np.hstack(putting)[:vectors]
    head = np.array([len(folds), not kept.all()], np.uint32)
    return np.concatenate([head, folds[0], np.hstack([folds[1:], puts[:-1]]).ravel(), puts[-1]]).tobytes()
