"""What a whole recipe costs: its passes, and what passes.py leaves out because it differs little within one grid."""

import math

from qpool._kernels import engine
from qpool._kernels.engine import Counts, Kind, Op
from qpool._kernels.targets import Target
from qpool._planning.geometry import ceil_div, round_up
from qpool._planning.grid import SOURCE, Axis, C, D, Grid, H, P, W
from qpool._planning.passes import CALL, joins_folded_rows
from qpool._planning.plucks import pluck_cost
from qpool._planning.recipe import Recipe
from qpool._planning.steps import SIZE, Step

# Fitted to the times of thousands of random shapes on each of Zen 3, Zen 4 and Zen 5.
_ROW, _FOLDED_ROW, _SLID_ROW = 8, 4, 1  # Starting a row: in general, in a FOLD across rows, in a SLIDE along the input.
_GLIDED_ROW, _HALVED_ROW = 16, 10  # The same in a GLIDE, at strides of one and two.
_DESCENDED_ROW, _LEAD_IN = 2, 12  # A row of results in a GLIDE that descends, and a row of input that ends no window.
_MARGIN, _PACKED_ROW = 10, 4  # Filling the gap after a row, and copying a row without it.
_VOLUME = 60  # A step on several rows of several planes makes a call for each volume.
_MAPPED, _REQUANTIZED = 4, 12  # Converting, dividing or copying a vector, and requantizing it.
_STAGED = 3  # Copying a vector of a row that may not be overread.
_TABULATED, _TABULATED_ROW = 12, 16  # Dividing a vector by a table of counts, and starting a row of that.
_BRUSHED_TABLE = 3  # The same in a BRUSH, which is not waiting for its loads.
_DIRECT = 0.35  # The pass of a direct TALLY is costed against others that have yet to divide, and so at too little.
_TRANSPOSED = {1: 5, 2: 4.5, 4: 4, 8: 5}  # A vector, by the size of its elements.
_TURNED_BACK = 1.3  # Transposing results, against an input.
_SCATTERED = 2  # Copying an element by itself, where a line is too short to transpose.
_TURNING = 1.05  # Turning must be clearly better, the more so if planes are cut: it reads many of them at once.
_RAGGED = 1.1  # So must AVX-512 on AMD, for turned planes or a streamed array: its loads straddle cache lines.
_RAGGED_PIXELS = 1.2  # In a FOLD of pixels that are not whole lines, nearly all do.
_PLUCKED, _PLUCKING = 300, 1.05  # On Zen 5: starting a PLUCK, which must also be clearly better ...
_PLUCKED_FROM_MEMORY = 1.25  # ... the more so from memory, where it can take half as long again as a COMB.

# Fitted on Ice Lake. They matter mostly for jobs of about a microsecond or less.
_GUARDED, _COMBED = 150, 200  # Staging the ends of the input, and making a tile's permutations.

_STREAMED = 1 << 20  # Bytes. A longer array does not stay in the second-level cache.

_NO_ROW_COSTS = (Kind.GUARD, Kind.SIFTED, Kind.LADDER, Kind.SEGMENTS, Kind.COMB, Kind.RAKE, Kind.SHEET, Kind.PLUCK)


def is_streamed(grid: Grid, threads: int = 1) -> bool:
    return grid.elements * min(abs(axis.strides[SOURCE]) for axis in grid.axes[W:]) > _STREAMED * threads


def least_turned_cost(grid: Grid, itemsize: int, target: Target) -> float:
    """Bound from below the cost of a recipe for the turned grid, which then may not need to be made."""
    return (_TRANSPOSED[itemsize] + 1) * grid.elements * itemsize / target.vector_bytes * target.vector_cost * _TURNING


def least_plucked_cost(grid: Grid, lanes: int, target: Target) -> float:
    """The same for the plucked grid, whose tables are slow to make."""
    rows = grid.entries * math.prod(axis.windows.outputs for axis in grid.axes[:W])
    return (pluck_cost(grid, lanes) * rows * target.vector_cost + _PLUCKED) * _PLUCKING


def cost_of(recipe: Recipe) -> float:
    grid, columns = recipe.grid, recipe.grid.axes[W].windows
    cost, gaps = recipe.work * len(recipe.streams), False
    first = next(step for step in recipe.steps if step.kind != Kind.GUARD)
    stream_starts = [stream.first_step for stream in recipe.streams]
    for index, step in enumerate(recipe.steps):
        if index in stream_starts:
            extent = [axis.reads(axis.windows.outputs) for axis in grid.axes]
        for number in (D, H, W):
            if step.axes >> number & 1:
                extent[number] = grid.axes[number].windows.outputs
        rows, size = grid.entries * math.prod(extent[:W]), _widest_lane(step)
        vectors = ceil_div(rows * extent[W] * extent[C] * size, recipe.target.vector_bytes) * recipe.target.vector_cost
        if step.counts == Counts.BY_RUNS and step.kind not in (Kind.GLIDE, Kind.ROLL, Kind.TALLY, Kind.CASCADE):
            boxes = [axis.runs if axis.runs > 1 else axis.tiles for axis in grid.axes]
            boxes[W] = grid.axes[W].tiles if step.kind in (Kind.LIST, Kind.POUR) else boxes[W]
            cost += CALL * grid.entries * math.prod(boxes)
        if step.counts == Counts.TABULATED:
            cost += (_BRUSHED_TABLE if step.brushed else _TABULATED) * vectors
            cost += _TABULATED_ROW * rows * (step.kind < Kind.COPY)
        cost += _DIRECT * recipe.work * step.direct
        cost += _GUARDED * (step.kind == Kind.GUARD) + _COMBED * grid.tiles * (step.kind == Kind.COMB)
        cost += (_STAGED * vectors + _PACKED_ROW * rows) * (step.kind == Kind.GUARD and recipe.stages_gaps)
        if step.kind in _NO_ROW_COSTS:
            continue
        if step.kind < Kind.COPY:
            joined = step.axes == 1 << W and columns.outputs * columns.stride == columns.size and not columns.clipped
            row = extent[W] * extent[C] * size
            if joined and step is first and step.skip == columns.stride > 1:  # Short rows then share vectors.
                cost *= row / round_up(row, recipe.target.vector_bytes)
            elif step.shift.divides and step.kind == Kind.SLIDE:  # It makes two vectors of sums at a time.
                cost *= round_up(row, recipe.target.vector_bytes) / round_up(row, recipe.target.vector_bytes // 2)
            if step.kind == Kind.SLIDE and step is not first:
                joined = joined or joins_folded_rows(grid, step.skip, recipe.target.vector_bytes // size)
            cost += (_row_start(grid, step, step is first, joined) + _MARGIN * step.margins) * rows
            volumes = all(step.axes >> number & 1 and extent[number] > 1 for number in (D, H)) and not grid.turned
            cost += _VOLUME * grid.entries * extent[P] * volumes
        elif step.kind == Kind.REQUANTIZE:
            cost += _REQUANTIZED * vectors
        elif step.kind != Kind.COPY or not grid.turned:
            cost += _MAPPED * vectors + _PACKED_ROW * rows * gaps * (extent[W] if extent[C] > 1 else 1)
        else:
            cost += _turning(grid, size, rows * extent[W] * extent[C], vectors, reads=index == 0)
        gaps = step.gap > 0
    if recipe.target.straddles:
        cost *= _RAGGED ** (grid.turned or is_streamed(grid)) * _RAGGED_PIXELS ** _folds_ragged_pixels(grid, first)
    if grid.plucked:
        return (cost + _PLUCKED) * _PLUCKING * _PLUCKED_FROM_MEMORY ** grid.is_uncached(SIZE[first.source])
    return cost * _TURNING ** (1 if grid.cuts_only_channels else 2) if grid.turned else cost


def _folds_ragged_pixels(grid: Grid, first: Step) -> bool:
    """At a stride of one, a row of pixels is one line. Folds that widen or square do not wait for their loads."""
    apart = first.kind == Kind.FOLD and first.axes >> W > 0 and grid.axes[W].windows.stride > 1 and not grid.turned
    plain = first.source == first.target and first.op != Op.SQUARES
    return apart and plain and grid.channels > 1 and grid.channels * SIZE[first.source] % 64 > 0


def _widest_lane(step: Step) -> int:
    scales = step.kind in (Kind.AVERAGE, Kind.REQUANTIZE)
    return SIZE[step.numbers.real] if scales else max(SIZE[step.source], SIZE[step.target])


def _row_start(grid: Grid, step: Step, first: bool, joined: bool) -> float:
    rows = grid.axes[H].windows
    if step.descends:
        return _DESCENDED_ROW + _LEAD_IN * max(rows.size / rows.outputs - 1, 0)
    if step.kind == Kind.GLIDE:
        return _HALVED_ROW if grid.axes[W].windows.stride == 2 else _GLIDED_ROW
    if step.kind == Kind.FOLD and not step.axes >> W:
        return _FOLDED_ROW
    return 0 if joined else _SLID_ROW if step.kind == Kind.SLIDE and first else _ROW


def _turning(grid: Grid, size: int, elements: int, vectors: float, reads: bool) -> float:
    """Give the cost of transposing the input, or else the results. Lines end where a tile leaves part of an axis."""
    line, shortest, times = size, engine.FEWEST_TURNED * size, grid.pieces if reads else 1
    for axis in grid.axes[W:P:-1]:
        length = axis.reads(axis.longest_tile) if reads else axis.longest_tile
        line *= length
        if length < (axis.windows.size if reads else axis.windows.outputs):
            shortest = engine.SQUARE_BYTES  # Only whole planes may be overrun into the next.
            break
    if line < min(shortest, engine.SQUARE_BYTES):
        return _SCATTERED * elements * times
    waste = _repetition(grid.axes[C]) * round_up(line, engine.SQUARE_BYTES) / line
    return _TRANSPOSED[size] * vectors * waste * (times if reads else _TURNED_BACK)


def _repetition(planes: Axis) -> float:
    """How many times planes are transposed, in effect. The last vector of them overlaps the one before."""
    size = planes.windows.size
    return round_up(size, planes.granule) / size * (1 + compete(planes, SOURCE, planes.granule))


def compete(planes: Axis, operand: int, together: int) -> bool:
    """Whether so many planes, taken side by side, need more lines than one set of the cache has."""
    return together > 8 and planes.strides[operand] % 4096 == 0
