"""Turns passes into steps, with the padding, staging and packing that keep whole-vector loops inside their memory.

A loop given a line shorter than a vector reads and writes a whole vector all the same. Such a step may write only
scratch memory, in order or with gaps between its rows, and may read the input only behind a GUARD.
"""

from collections.abc import Sequence

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Op, Type
from qpool._kernels.targets import Target
from qpool._planning import cascades
from qpool._planning.bins import turns_rows
from qpool._planning.brushes import brushed_pixels
from qpool._planning.columns import carries, walks, walks_in_passes
from qpool._planning.glides import is_best_descended
from qpool._planning.grid import Axis, C, Grid, W
from qpool._planning.machine import Pass
from qpool._planning.runs import plan_run
from qpool._planning.sheets import outer_taps
from qpool._planning.slides import BRUSH, SLIDING, plan_slide, widest_spread
from qpool._planning.steps import SIZE, Step
from qpool._planning.streams import Stream
from qpool._planning.traffic import pass_taps

_ANY_VECTOR = 64
_EXACT = (Kind.PAIRS, Kind.COMB, Kind.RAKE, Kind.SHEET, Kind.PLUCK, Kind.GLIDE, Kind.TALLY)  # They write only results.
_UNORDERED = (Kind.SWEEP, Kind.ROLL, Kind.DEAL, Kind.CASCADE)  # These return to results, or go backwards.


def shortest_line(grid: Grid, step: Step, packed_pixels: bool) -> int:
    """Bound from below the elements in a line of a reducing step, in any tile and piece."""
    columns, channels = grid.axes[W], grid.axes[C].shortest_tile
    windows = columns.windows
    if step.kind == Kind.SEGMENTS:
        return _ANY_VECTOR if channels > 1 else _shortest_segment(columns)
    if step.kind in _EXACT:
        return _ANY_VECTOR if packed_pixels else 0
    if not packed_pixels or grid.axes[C].tiles > 1:
        return channels
    if step.kind == Kind.SLIDE:
        results = max(columns.shortest_tile - windows.borders * step.hemmed, 1)
        return ((results - 1) * windows.stride // step.skip + 1) * channels
    if step.axes >> W or columns.in_pieces:
        return channels
    if windows.adaptive:
        return max(columns.shortest_tile * windows.size // windows.outputs, 1) * channels
    pixels = (columns.shortest_tile - 1) * windows.stride + windows.extent - windows.before - windows.overrun
    return max(pixels, 1) * channels


def _shortest_segment(columns: Axis) -> int:
    windows = columns.windows
    if columns.in_pieces:
        return 1 if windows.clipped else (windows.kernel - 1) % columns.piece + 1
    if windows.adaptive:
        return max(windows.size // windows.outputs, 1)
    return min(windows.kernel - max(windows.before, windows.overrun), windows.size)


def is_short(grid: Grid, step: Step, vector_bytes: int, packed_pixels: bool = True) -> bool:
    loads_whole = step.kind == Kind.SEGMENTS and step.source != Type.F16
    return shortest_line(grid, step, packed_pixels) * SIZE[step.source if loads_whole else step.target] < vector_bytes


def overwrites(grid: Grid, step: Step, vector_bytes: int, packed_pixels: bool = True) -> bool:
    exact = step.kind == Kind.SEGMENTS or (step.kind == Kind.LIST and step.axes >> W and grid.channels == 1)
    return not exact and is_short(grid, step, vector_bytes, packed_pixels)


def overreads(grid: Grid, step: Step, vector_bytes: int) -> bool:
    if step.kind == Kind.GLIDE:
        windows = grid.axes[W].windows
        centred = windows.before == windows.kernel // 2 and windows.outputs * windows.stride == windows.size
        whole_vectors = windows.outputs * grid.channels * SIZE[step.target] % vector_bytes == 0
        return step.descends or not (centred and whole_vectors and grid.axes[W].tiles == 1)
    drops = step.skip > 1 and (step.partial > 0 or not step.paired)
    return step.kind in (Kind.PAIRS, Kind.RAKE) or is_short(grid, step, vector_bytes) or drops or step.hemmed


def reach(shifts: bool, vector_bytes: int) -> tuple[int, int]:
    """Bound the bytes that a loop overreads before and after a row. One that `shifts` registers may start early."""
    return vector_bytes * shifts, 4 * vector_bytes


def lower(grid: Grid, stream: Stream, passes: Sequence[Pass], target: Target) -> list[Step]:
    """Give the steps that reduce one piece of a tile."""
    steps: list[Step] = []
    source, op, reduced = stream.type, stream.op, 1
    windows, vector_bytes = grid.axes[W].windows, target.vector_bytes
    for kind, axes, brushes, direct in passes:
        reduced *= grid.taps(axes)
        # A ladder's rungs all have one type, so rows that are to slide are widened in advance.
        ahead = grid.axes[W].piece if W not in axes and passes[-1].kind == Kind.SLIDE else 1
        if source <= Type.I16 and not stream.idempotent:
            op = Op.WIDE_SUM if kind == Kind.TALLY or stream.total(reduced * ahead) == Type.I32 else Op.SUM
        step = Step(kind, source, engine.lane_type(op, source), op=op, axes=sum(1 << number for number in axes))
        if kind == Kind.SLIDE:
            if brushes and brushed_pixels(grid, source, stream.idempotent, target):  # Counts may need a ladder.
                step.brushed = windows.kernel
            _add_slide(steps, step, grid, stream, target)
        elif kind == Kind.PAIRS:
            step.skip, step.taps, step.permutes_bytes = 2, [(0, 0)], target.permutes_bytes
            steps.append(step)
        elif kind == Kind.CASCADE:
            step.band_rows, step.lead = cascades.band_rows(grid), cascades.lead(grid, SIZE[source])
            steps.append(step)
        elif kind == Kind.SHEET:
            step.taps = [(0, pixel) for pixel in outer_taps(grid)]
            steps.append(step)
        elif kind == Kind.SEGMENTS and grid.channels > 1:
            step.row_pixels = plan_run(op, source, grid.axes[W].piece, grid.channels, target).row_pixels
            steps.append(step)
        else:
            if kind == Kind.POUR and is_short(grid, step, vector_bytes):  # Pieces, padding or tiles shorten its rows.
                kind = step.kind = Kind.FOLD
            step.gap = vector_bytes * (overwrites(grid, step, vector_bytes) and not _folds_in_order(grid, step))
            assert not (step.gap and kind in _UNORDERED and W in axes), "it would overwrite the next pixel"
            widens = SIZE[step.target] > SIZE[source]
            step.pass_taps = pass_taps(grid, Pass(kind, axes), SIZE[source], vector_bytes, widens)
            step.descends = kind == Kind.GLIDE and is_best_descended(grid, axes, SIZE[step.target], vector_bytes)
            step.direct = direct
            listed_rows = kind == Kind.LIST and W in axes and not widens
            step.turns = listed_rows and turns_rows(grid, vector_bytes // SIZE[source])
            whole = kind == Kind.FOLD and W in axes and len(passes) == 1
            if whole and carries(grid, op, source):
                step.pass_taps = 0
            elif whole and walks(grid, source, vector_bytes):
                step.by_columns, step.pass_taps = True, grid.taps(axes[:-1]) * walks_in_passes(grid, vector_bytes)
            steps.append(step)
        source, op = step.target, min(op, Op.SUM)
    if passes[-1].kind in SLIDING and windows.stride > steps[-1].skip:
        steps.append(Step(Kind.PICK, source, source, axes=1 << W, skip=steps[-1].skip))
    return steps


def _add_slide(steps: list[Step], step: Step, grid: Grid, stream: Stream, target: Target) -> None:
    windows, pixel, vector_bytes = grid.axes[W].windows, grid.channels * SIZE[step.source], target.vector_bytes
    spread = widest_spread(step.op, step.source) if steps else 1  # It reads too far to work on the input.
    slide = plan_slide(windows, grid.channels, SIZE[step.target], stream.idempotent, spread, target.has_byte_shuffle)
    slide = BRUSH if step.brushed else slide
    step.skip, step.paired, step.taps, step.spread = slide.skip, slide.paired, slide.taps, slide.spread
    step.partial, step.hemmed = slide.partial, windows.clipped and not steps
    if steps and (windows.clipped or slide.rungs):
        steps[-1].margins = windows.clipped
        steps[-1].gap = max(max(windows.before, windows.overrun) * pixel, vector_bytes)
    if steps and _only_copies(steps[-1]) and not slide.rungs:
        steps[-1].optional, steps[-1].reach = True, 4 * vector_bytes
    reach = 0
    for taps in slide.rungs:
        reach += taps[-1][1] * pixel
        steps.append(Step(Kind.LADDER, step.source, step.source, op=step.op, taps=taps, reach=reach))
    step.gap = gap_for_order(grid, step, vector_bytes)
    steps.append(step)


def _only_copies(step: Step) -> bool:
    return not step.axes and step.source == step.target and step.op != Op.SQUARES


def _folds_in_order(grid: Grid, step: Step) -> bool:
    """As for `gap_for_order`. A fold along the rows may divide, and so takes the borders of every axis apart."""
    walked = [axis for number, axis in enumerate(grid.axes) if step.axes >> W or step.axes >> number & 1]
    return step.kind == Kind.FOLD and not any(axis.windows.clipped or axis.in_pieces for axis in walked)


def gap_for_order(grid: Grid, step: Step, vector_bytes: int) -> int:
    """Short rows need no gap if written in order, each over the excess of the last. Borders upset the order."""
    in_order = not any(step.axes >> number & 1 and axis.windows.clipped for number, axis in enumerate(grid.axes[:W]))
    return vector_bytes if is_short(grid, step, vector_bytes) and not in_order else 0
