"""Chooses between recipes for one reduction: with narrower vectors, with loops that need no staging, and turned.

Costs are those of passes.py, plus what that leaves out because it differs little between the passes of one grid.
"""

import functools
import math
from collections.abc import Sequence

from qpool._kernels import engine, targets
from qpool._kernels.engine import Counts, Kind, Op, Type
from qpool._kernels.targets import Target
from qpool._planning import tiling
from qpool._planning.geometry import Windows, ceil_div, round_up
from qpool._planning.grid import SOURCE, TARGET, Axis, C, D, Grid, H, P, W, arrange
from qpool._planning.memory import Form
from qpool._planning.passes import CALL
from qpool._planning.recipe import Recipe, make_recipe
from qpool._planning.reduction import Reduction
from qpool._planning.runs import most_channels
from qpool._planning.steps import SIZE, Step
from qpool._planning.streams import streams_of

# Fitted to the times of about 6,000 random shapes on each of Zen 3 and Zen 4.
_ROW, _SLID_ROW, _GLIDED_ROW = 8, 2, 16  # Starting a row: in general, in a SLIDE along the input, and in a GLIDE.
_HALVED_ROW = 10  # The same in a GLIDE at a stride of two.
_DESCENDED_ROW, _LEAD_IN = 2, 12  # A row of results in a GLIDE that descends, and a row of input that ends no window.
_MARGIN, _PACKED_ROW = 10, 4  # Filling the gap after a row, and copying a row without it.
_VOLUME = 60  # A step on several rows of several planes makes a call for each volume.
_MAPPED, _REQUANTIZED = 4, 12  # Converting, dividing or copying a vector, and requantizing it.
_STAGED = 3  # Copying a vector of a row that may not be overread.
_TABULATED, _TABULATED_ROW = 12, 16  # Dividing a vector by a table of counts, and starting a row of that.
_TRANSPOSED = {1: 5, 2: 4.5, 4: 4, 8: 5}  # A vector, by the size of its elements.
_SCATTERED = 2  # Copying an element by itself, where a plane is too small to transpose.
_TURNING = 1.05  # Turning must be clearly better, the more so if planes are cut: it reads many of them at once.
_RAGGED = 1.1  # So must AVX-512 on AMD, for turned planes or a streamed array: its loads straddle cache lines.

# Fitted on Ice Lake. They matter mostly for jobs of about a microsecond or less.
_GUARDED, _COMBED = 150, 200  # Staging the ends of the input, and making a tile's permutations.

_PERMUTING = (Kind.COMB, Kind.SHEET)
_OVERREADING = (Kind.PAIRS, Kind.RAKE, Kind.GLIDE)  # These read past even a long row.
_FEWEST_PLANES = 16
_LONG_WINDOW = 1024  # Bytes.
_STREAMED = 1 << 20  # Bytes. A longer array does not stay in the second-level cache.


def best_recipe(reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form) -> Recipe:
    make = functools.partial(make_recipe, reduction, source, result)
    active, narrower, itemsize = targets.active, targets.narrower(), source.dtype.itemsize
    run_channels = most_channels(streams_of(reduction, source.dtype.newbyteorder("=")), active)
    grid = arrange(windows, [source, result], join_whole=True, run_channels=run_channels)
    recipes = [make(grid, active)]
    if narrower and _only_reads(recipes[0]):
        return make(grid, narrower)
    if _has(recipes[0], *_PERMUTING):
        recipes.append(make(grid, active, without=_PERMUTING))
    if narrower and (grid.has_ragged_lines(itemsize) or _overruns(recipes[-1]) or _has(recipes[0], Kind.COMB)):
        other = make(grid, narrower)
        if not _has(other, Kind.PAIRS):  # Without permutations, that takes two or three times what it is costed at.
            recipes.append(other)
    if recipes[0].stages_gaps and recipes[0].steps[1].kind in _OVERREADING:
        other = make(grid, active, without=_OVERREADING)
        if not other.stages_gaps:
            recipes.append(other)
    turner = _turning_target(grid, itemsize) if reduction.ignore is None and _can_turn(grid, source, result) else None
    if turner:
        least = (_TRANSPOSED[itemsize] + 1) * grid.elements * itemsize / turner.vector_bytes * turner.vector_cost
        if min(map(cost_of, recipes)) > least * _TURNING:
            recipes.append(make(grid.turn(), turner))
    cost, best = min(((cost_of(recipe), recipe) for recipe in recipes), key=lambda pair: pair[0])
    # The tiles were cut by the cost of the passes alone. Finishing and turning may give work to more threads.
    best.effort = max(best.effort, tiling.useful_threads(cost, grid.elements * itemsize / min(active.vector_bytes, 32)))
    best.useful_threads = max(best.useful_threads, min(best.effort, best.grid.tiles))
    return best


def _has(recipe: Recipe, *kinds: Kind) -> bool:
    return any(step.kind in kinds for step in recipe.steps)


def _overruns(recipe: Recipe) -> bool:
    return _has(recipe, Kind.GUARD) or any(step.gap for step in recipe.steps)


def _is_streamed(grid: Grid, threads: int = 1) -> bool:
    return grid.elements * min(abs(axis.strides[SOURCE]) for axis in grid.axes[W:]) > _STREAMED * threads


def _only_reads(recipe: Recipe) -> bool:
    """Whether contiguous windows only wait for their loads, and were measured to do so less with AVX2."""
    first, grid = recipe.steps[0], recipe.grid
    if first.kind != Kind.SEGMENTS or grid.channels > 1:
        return False
    window = grid.axes[W].piece * SIZE[first.source]
    if window < _LONG_WINDOW:  # Those that are read abreast have no aligned loads.
        light = first.source == Type.F32 or (first.op < Op.SUM and first.source != Type.F16)
        return light and not first.singly and window % 64 > 0
    summed, uncached = first.source if first.op == Op.SUM else None, grid.is_uncached(SIZE[first.source])
    if recipe.target.on_intel:
        return summed == Type.F32
    if recipe.target.splits_vectors:
        return summed == Type.F16 or uncached
    return summed == Type.F32 and _is_streamed(grid, threads=3) and not uncached


def _turning_target(grid: Grid, itemsize: int) -> Target | None:
    """Give the widest target whose vectors the planes fill, or a narrower one if results then cease to compete."""
    planes = grid.axes[P].windows.size
    spared = _compete(grid.axes[P], TARGET, 64 // itemsize) and not _compete(grid.axes[P], TARGET, 32 // itemsize)
    target = ((planes * itemsize < 64 or spared) and targets.narrower()) or targets.active
    return target if planes >= max(_FEWEST_PLANES, target.vector_bytes // itemsize) else None


def _can_turn(grid: Grid, *forms: Form) -> bool:
    """Whole planes are left to SEGMENTS, which is faster."""
    plain = all(form.dtype.isnative and form.dense for form in forms)
    rows = all(grid.packed_pixels(operand, form.dtype.itemsize) for operand, form in enumerate(forms))
    return grid.channels == 1 and plain and rows and not all(axis.windows.whole for axis in grid.axes[D:C])


def cost_of(recipe: Recipe) -> float:
    grid, columns = recipe.grid, recipe.grid.axes[W].windows
    extent = [axis.reads(axis.windows.outputs) for axis in grid.axes]
    cost, gaps = recipe.work, False
    first = next(step for step in recipe.steps if step.kind != Kind.GUARD)
    for step in recipe.steps:
        for number in (D, H, W):
            if step.axes >> number & 1:
                extent[number] = grid.axes[number].windows.outputs
        rows, size = grid.entries * math.prod(extent[:W]), _widest_lane(step)
        vectors = ceil_div(rows * extent[W] * extent[C] * size, recipe.target.vector_bytes) * recipe.target.vector_cost
        if step.counts == Counts.BY_RUNS and step.kind not in (Kind.GLIDE, Kind.ROLL):
            boxes = [axis.runs if axis.runs > 1 else axis.tiles for axis in grid.axes]
            boxes[W] = grid.axes[W].tiles if step.kind == Kind.LIST else boxes[W]
            cost += CALL * grid.entries * math.prod(boxes)
        if step.counts == Counts.TABULATED:
            cost += _TABULATED * vectors + _TABULATED_ROW * rows * (step.kind < Kind.COPY)
        cost += _GUARDED * (step.kind == Kind.GUARD) + _COMBED * grid.tiles * (step.kind == Kind.COMB)
        cost += (_STAGED * vectors + _PACKED_ROW * rows) * (step.kind == Kind.GUARD and recipe.stages_gaps)
        if step.kind in (Kind.GUARD, Kind.LADDER, Kind.SEGMENTS, Kind.COMB, Kind.RAKE, Kind.SHEET):
            continue
        if step.kind < Kind.COPY:
            joined = step.axes == 1 << W and columns.outputs * columns.stride == columns.size and not columns.clipped
            row = extent[W] * extent[C] * size
            if joined and step is first and step.skip == columns.stride > 1:  # Short rows then share vectors.
                cost *= row / round_up(row, recipe.target.vector_bytes)
            elif step.shift.divides and step.kind == Kind.SLIDE:  # It makes two vectors of sums at a time.
                cost *= round_up(row, recipe.target.vector_bytes) / round_up(row, recipe.target.vector_bytes // 2)
            start: float = _SLID_ROW if step.kind == Kind.SLIDE and step is first else _ROW
            start = _glided_row(grid, step) if step.kind == Kind.GLIDE else start * (not joined)
            cost += (start + _MARGIN * step.margins) * rows
            volumes = all(step.axes >> number & 1 and extent[number] > 1 for number in (D, H)) and not grid.turned
            cost += _VOLUME * grid.entries * extent[P] * volumes
        elif step.kind == Kind.REQUANTIZE:
            cost += _REQUANTIZED * vectors
        elif step.kind != Kind.COPY or not grid.turned:
            cost += _MAPPED * vectors + _PACKED_ROW * rows * gaps * (extent[W] if extent[C] > 1 else 1)
        elif (plane := math.prod(extent[D:C]) * size) < min(engine.FEWEST_TURNED * size, engine.SQUARE_BYTES):
            cost += _SCATTERED * rows * extent[W] * extent[C]
        else:
            cost += (
                _TRANSPOSED[size] * vectors * _repetition(grid.axes[C]) * round_up(plane, engine.SQUARE_BYTES) / plane
            )
        gaps = step.gap > 0
    if recipe.target.vector_bytes == 64 and not recipe.target.on_intel and (grid.turned or _is_streamed(grid)):
        cost *= _RAGGED
    return cost * _TURNING ** (1 if grid.cuts_only_channels else 2) if grid.turned else cost


def _widest_lane(step: Step) -> int:
    scales = step.kind in (Kind.AVERAGE, Kind.REQUANTIZE)
    return SIZE[step.numbers.real] if scales else max(SIZE[step.source], SIZE[step.target])


def _glided_row(grid: Grid, step: Step) -> float:
    rows = grid.axes[H].windows
    if step.descends:
        return _DESCENDED_ROW + _LEAD_IN * max(rows.size / rows.outputs - 1, 0)
    return _HALVED_ROW if grid.axes[W].windows.stride == 2 else _GLIDED_ROW


def _repetition(planes: Axis) -> float:
    """How many times planes are transposed, in effect. The last vector of them overlaps the one before."""
    size = planes.windows.size
    return round_up(size, planes.granule) / size * (1 + _compete(planes, SOURCE, planes.granule))


def _compete(planes: Axis, operand: int, together: int) -> bool:
    """Whether so many planes, taken side by side, need more lines than one set of the cache has."""
    return together > 8 and planes.strides[operand] % 4096 == 0
