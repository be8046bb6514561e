"""Chooses how a window is reduced: at once, or an axis at a time, and by which loop.

Costs count vector loads, with a store worth two. They rank the choices and are not times.
"""

import math
from collections.abc import Iterator

from qpool._kernels import engine
from qpool._kernels.engine import Kind
from qpool._planning import bins, cascades, sifting
from qpool._planning.brushes import brush_cost
from qpool._planning.combs import can_comb, comb_cost
from qpool._planning.geometry import Windows, ceil_div
from qpool._planning.grid import Axis, D, Grid, H, W
from qpool._planning.machine import Machine, Pass
from qpool._planning.plucks import pluck_cost, plucking_passes
from qpool._planning.pouring import pours_in_order, pours_whole_windows, with_rows_poured
from qpool._planning.rakes import can_rake, rake_cost
from qpool._planning.sheets import can_sheet, sheet_cost
from qpool._planning.slides import BRUSH, RADIX, Slide, plan_slide
from qpool._planning.steps import SIZE
from qpool._planning.tallies import can_be_direct, direct_cost, tallied_axes, tally_cost
from qpool._planning.traffic import loop_for_whole_windows

_STORE = 2
_PIECE, _TAPS_IN_PIECE = 1000, 100  # What it costs to list many taps, and to cut them into pieces.
_CACHED_VECTORS, _UNCACHED = 1024, 1.2  # Rows longer than this in all are read again from a slower cache.
_UNSTACKED = 1.4  # On Zen 5: a FOLD of one vector at a time, where the tuned dtypes have a loop for four.
_NARROW_VOLUME = 1.2  # On Zen 5: a FOLD of large 3-D windows, with only a vector or two for each tap that it looks up.
_SWEEP_WINDOW = 6  # What a sweep spends on finding each window.
_SWEEP_DISCOUNT = 0.7  # Measured, across rows and in turned planes: a fold loses more there by reading again.
_SWEPT = 1.1  # On Zen 5: each sweep of wide pixels, against a CASCADE.
CALL = 100  # Finding a box of like windows, and calling a loop for it.
_ROW_STARTS, _CLIPPED = 8, 1.15  # Fitted: what other passes leave out of their costs, and COMB, RAKE and SHEET do not.
_SCALING = 2  # Dividing a vector in a pass of its own.
_SEGMENT = 3, 4  # Taking a window of SEGMENTS from a vector to its result, with wide lanes and with narrow ones.
_HEM = 6  # Finishing a clipped window that a SLIDE leaves to SEGMENTS.
_LISTED_TAPS = 2  # Starting a row of a SLIDE along the input, unless its loop is unrolled for the window.
_GLIDED_SIGNAL = 12  # The same for a GLIDE, where a SLIDE could take the only pooled axis with no borders.
_JOINED_PAIRS = 2  # Fitted: what a row of joined pairs must save, to be worth a pass of its own.
_STRADDLING = 1.5  # On Zen 4 and 5: the 64-byte loads of a SLIDE along several rows, at a stride of three ...
_NEAR = 2_000_000  # ... in an input of up to so many bytes. In a larger one, its prefetching makes up for them.
_LONG_RING = 14  # Moving on to a pixel in a ROLL of 5 x 5, whose pointers spill. Widened lanes gain enough to hide it.
_THIRDS = {1: 8, 2: 8, 4: 3, 8: 3}  # Gathering and combining the lanes that a stride of three would drop, by size.


Choice = tuple[float, list[Pass]]  # Passes, and their cost.


def _one_axis(grid: Grid, number: int, vectors: int, scaling: float = 0) -> tuple[float, Pass]:
    """Give the cost of a result vector, and the pass, for an axis across which lines of so many vectors lie."""
    axis = grid.axes[number]
    windows = axis.windows
    if axis.overlapping and windows.dilation == 1 and not windows.adaptive:
        together = 8 if vectors >= 24 or vectors % 8 == 0 else min(vectors, 2)
        sweep = 2 * windows.stride + 1 + 2 * _STORE + axis.piece / windows.outputs + _SWEEP_WINDOW / together
        if grid.turned:  # A tile has only as many planes as the cache holds, so long ones leave little for each call.
            sweep += CALL * windows.stride / axis.piece * min(windows.size / _CACHED_VECTORS, 1)
        elif number == W and windows.size * vectors > _CACHED_VECTORS:  # A call then takes the windows of one row only.
            sweep += CALL * windows.stride / axis.piece / vectors
        if number != W or grid.turned:
            sweep *= _SWEEP_DISCOUNT
        if sweep + scaling < axis.piece + _STORE:
            return sweep + scaling, Pass(Kind.SWEEP, (number,))
    return axis.piece + _STORE, Pass(Kind.FOLD, (number,))


def _across_rows(grid: Grid, axes: tuple[int, ...], vectors: int) -> Choice:
    """Give the cost of a result vector, and the passes, for the pooled axes outside the rows."""
    if not axes:
        return 0, []
    lasts = [_one_axis(grid, axes[-1], vectors)]
    if bins.can_list(rows := grid.axes[H]) and H in axes:
        lasts.append((bins.listed_vector(grid, H, vectors, _STORE), Pass(Kind.LIST, (H,))))
    choices: list[Choice]
    if len(axes) == 1:
        choices = [(cost, [last]) for cost, last in lasts]
    else:
        first_cost, first = _one_axis(grid, D, vectors)
        choices = [(grid.taps((D, H)) + _STORE, [Pass(Kind.FOLD, axes)])]
        choices += [(first_cost * rows.shrinkage + cost, [first, last]) for cost, last in lasts]
    return min(choices, key=lambda choice: choice[0] * vectors + _calls_cost(grid, choice[1], vectors))


def choose_passes(grid: Grid, machine: Machine) -> Choice:
    """Give the cheapest passes, and their cost for one row of the output."""
    if grid.plucked:
        return pluck_cost(grid, machine.lanes), plucking_passes(grid, machine.lanes)
    windows = grid.axes[W].windows
    row_vectors = ceil_div(grid.axes[W].reads(windows.outputs) * grid.channels, machine.lanes)
    choices = _plain_choices(grid, machine, row_vectors)
    choices = [(cost + _calls_cost(grid, passes, row_vectors), passes) for cost, passes in choices]
    cost, passes = min(choices, key=lambda choice: choice[0] - sifting.saving(grid, machine, choice[1][0]))
    saved = sifting.saving(grid, machine, passes[0])
    permuting = min(_permuting_choices(grid, machine), default=None)
    starts: float = 0 if passes[-1].kind == Kind.SEGMENTS else _ROW_STARTS * len(passes)
    if passes[-1].kind == Kind.SLIDE and len(passes) > 1:
        starts -= _ROW_STARTS * joins_folded_rows(grid, _slide(grid, machine, machine.lane_size).skip, machine.lanes)
    if passes[-1].kind == Kind.GLIDE and windows.before and windows.stride == 2:
        starts /= 2  # Measured: it then loads nothing before a row, and takes the clipped rows in the same call.
    uncounted_borders = windows.clipped and passes[0].kind != Kind.SLIDE  # Hems are in the cost.
    if permuting and permuting[0] + saved < (cost + starts) * (_CLIPPED if uncounted_borders else 1):
        return permuting
    if saved or passes[-1].kind == Kind.TALLY:
        return cost, passes
    rival = cost * _SWEPT ** sum(each.kind == Kind.SWEEP for each in passes)
    if cascades.can_cascade(grid, machine) and (cascaded := cascades.cascade_cost(grid, machine)) < rival:
        return cascaded, [Pass(Kind.CASCADE, (H, W))]
    whole = Kind.POUR if pours_in_order(grid, machine) else loop_for_whole_windows(grid, machine)
    if whole is None and pours_whole_windows(grid, machine, passes, cost):
        whole = Kind.POUR
    return cost, with_rows_poured(grid, machine, passes) if whole is None else [Pass(whole, (*grid.outer_axes, W))]


def _plain_choices(grid: Grid, machine: Machine, row_vectors: int) -> list[Choice]:
    """Give those without COMB, RAKE and SHEET."""
    columns, channels, lanes = grid.axes[W], grid.channels, machine.lanes
    windows, outer = columns.windows, grid.outer_axes
    outer_taps = grid.taps((D, H))
    outer_cost, outer_passes = _across_rows(grid, outer, row_vectors)
    outer_cost *= row_vectors

    pixel_vectors = windows.outputs * ceil_div(channels, lanes)
    scaling = _SCALING * machine.scales
    cost, last = _one_axis(grid, W, ceil_div(channels, lanes), scaling * (not grid.turned))
    if channels * min(machine.lane_sizes) < lanes * machine.lane_size:  # A sweep would overwrite the next pixel.
        cost, last = columns.piece + _STORE + (channels < lanes), Pass(Kind.FOLD, (W,))
    taps = outer_taps * columns.piece
    loads = taps - outer_taps * machine.carries
    direct: float = (loads + _STORE + (channels < lanes)) * pixel_vectors + _PIECE * (taps // _TAPS_IN_PIECE)
    rereads = columns.piece > windows.stride and grid.axes[H].piece > grid.axes[H].windows.stride
    large = taps > engine.MOST_UNROLLED_TAPS and channels >= 4 * lanes and row_vectors * outer_taps > _CACHED_VECTORS
    if rereads and large and not grid.turned:
        direct *= _UNCACHED
    if channels < lanes and not machine.tuned and last.kind == Kind.FOLD:
        direct, cost = direct * _UNSTACKED, cost * _UNSTACKED
    if len(outer) > 1 and channels <= 2 * lanes and taps > engine.MOST_UNROLLED_TAPS and not grid.turned:
        direct *= _NARROW_VOLUME
    listing = _PIECE * (columns.piece // _TAPS_IN_PIECE)
    choices = [
        (direct, [Pass(Kind.FOLD, (*outer, W))]),
        (outer_cost + cost * pixel_vectors + listing * (last.kind == Kind.FOLD), [*outer_passes, last]),
    ]
    if machine.tuned and _is_small(columns) and not grid.turned:
        choices += _small_window_choices(grid, machine, outer, row_vectors)
    if machine.can_pair and windows[2:5] == (2, 2, 1) and not windows.clipped and not columns.in_pieces:
        choices.append(((outer_taps + _STORE) * row_vectors, [Pass(Kind.PAIRS, (*outer, W))]))
    if windows.dilation == 1 and machine.lane_size <= 8 and (cost := _segments_cost(grid, machine)):
        choices.append((outer_cost + cost, [*outer_passes, Pass(Kind.SEGMENTS, (W,))]))
    narrow = channels < (2 * lanes if windows.stride == 1 and machine.packed else lanes) and channels != lanes
    if narrow and not windows.adaptive and not columns.in_pieces and windows.fits_margins:
        copy = (1 + _STORE) * row_vectors, [Pass(Kind.FOLD, ())]  # One tap, to where rows can have margins.
        choices += _slide_choices(grid, machine, outer, (outer_cost, outer_passes) if outer else copy)
    if axes := tallied_axes(grid, machine):
        cost, passes = _across_rows(grid, tuple(number for number in outer if number not in axes), row_vectors)
        cost *= row_vectors * (grid.axes[H].shrinkage if H in axes else 1)
        cost += tally_cost(grid, machine, axes) + _pick_cost(windows, BRUSH, channels, machine._replace(lane_size=4))
        choices.append((cost, [*passes, Pass(Kind.TALLY, axes)]))
    if can_be_direct(grid, machine):
        choices.append((direct_cost(grid, machine), [Pass(Kind.TALLY, (H, W), direct=True)]))
    if bins.can_list(columns):
        cost = bins.list_cost(grid, lanes, machine.widens and not outer, _STORE)
        cost += scaling * windows.outputs * channels / lanes * (channels < lanes)  # It divides wider pixels itself.
        choices.append((outer_cost + cost, [*outer_passes, Pass(Kind.LIST, (W,))]))
    return choices


def _calls_cost(grid: Grid, passes: list[Pass], row_vectors: int) -> float:
    """Give a row's share of the calls for each box of like windows, where those are many: in small planes, or bins."""
    if not grid.turned:
        return bins.starts_cost(grid, passes, row_vectors)
    folds = [step.axes for step in passes if step.kind == Kind.FOLD]
    calls = sum(math.prod(grid.axes[number].runs for number in axes) for axes in folds)
    return CALL * calls * row_vectors * grid.axes[D].shrinkage * grid.axes[H].shrinkage / _CACHED_VECTORS


def _segments_cost(grid: Grid, machine: Machine) -> float:
    """Give the cost of a row, or 0 if SEGMENTS cannot take it."""
    columns, channels = grid.axes[W], grid.channels
    if channels == 1:
        return columns.windows.outputs * (ceil_div(columns.piece, machine.lanes) + _SEGMENT[machine.lane_size < 4])
    return columns.windows.outputs * machine.run_cost


def _permuting_choices(grid: Grid, machine: Machine) -> Iterator[Choice]:
    lanes = machine.vector_bytes // max(machine.lane_sizes)
    if machine.rakes and can_rake(grid, lanes, machine.lane_sizes):
        yield rake_cost(grid, lanes), [Pass(Kind.RAKE, (*grid.outer_axes, W))]
    if machine.combs and can_comb(grid, lanes):
        yield comb_cost(grid, lanes), [Pass(Kind.COMB, (*grid.outer_axes, W))]
    if machine.has_sheets and can_sheet(grid):
        yield sheet_cost(grid), [Pass(Kind.SHEET, (*grid.outer_axes, W))]


def _slide(grid: Grid, machine: Machine, lane_size: int) -> Slide:
    windows, channels = grid.axes[W].windows, grid.channels
    return plan_slide(windows, channels, lane_size, machine.idempotent, machine.widest_spread, machine.has_byte_shuffle)


def _slide_choices(grid: Grid, machine: Machine, outer: tuple[int, ...], before: Choice) -> Iterator[Choice]:
    windows, channels, lanes = grid.axes[W].windows, grid.channels, machine.lanes
    slide = _slide(grid, machine, machine.lane_size)
    vectors = ceil_div(((windows.outputs - 1) * windows.stride // slide.skip + 1) * channels, lanes)
    loads = len(slide.taps) * slide.skip * vectors
    thinning = slide.skip - 1 + (_THIRDS[machine.lane_size] if slide.skip == 3 and slide.paired else 0)
    rest = vectors * (_STORE + thinning) + _pick_cost(windows, slide, channels, machine)
    rest += len(slide.rungs) * (RADIX + _STORE) * ceil_div((windows.size + windows.extent) * channels, lanes)
    if channels < lanes and _slides_at_once(grid, machine, outer):
        hems = windows.borders * (ceil_div(windows.kernel, lanes) + _HEM)
        rows = grid.taps((D, H))
        unrolled = slide.skip == 2 and slide.paired and not slide.partial and rows * len(slide.taps) in (1, 2, 4)
        straddles = machine.straddles and slide.skip == 3 and outer and grid.elements * SIZE[machine.source] < _NEAR
        joined = not outer and windows.outputs * windows.stride == windows.size
        start = 0 if unrolled or joined else _LISTED_TAPS
        cost = rows * loads * (_STRADDLING if straddles else 1) + rest + hems + start
        yield cost, [Pass(Kind.SLIDE, (*outer, W))]
    cost = loads + rest
    if joins_folded_rows(grid, slide.skip, lanes):
        cost = cost * windows.outputs / (vectors * lanes) + _JOINED_PAIRS * (slide.skip == 2)
    yield before[0] + cost, [*before[1], Pass(Kind.SLIDE, (W,))]
    if machine.brushed_pixels and not machine.tallies:
        cost = brush_cost(windows, machine.brushed_pixels, machine.vector_bytes)
        cost += _pick_cost(windows, BRUSH, channels, machine)
        yield before[0] + cost, [*before[1], Pass(Kind.SLIDE, (W,), brushes=True)]


def joins_folded_rows(grid: Grid, skip: int, lanes: int) -> bool:
    """Whether a SLIDE takes all the rows that an earlier pass leaves as one. Short ones have gaps if it is clipped."""
    windows = grid.axes[W].windows
    gaps = windows.outputs * skip < lanes and any(grid.axes[number].windows.clipped for number in grid.outer_axes)
    return bool(grid.outer_axes) and skip == windows.stride == windows.extent > 1 and not (windows.clipped or gaps)


def _slides_at_once(grid: Grid, machine: Machine, outer: tuple[int, ...]) -> bool:
    """Whether every stream can slide along the input itself, taking the outer axes as further taps.

    Clipped windows are then hems: SEGMENTS takes them, so they must be contiguous and go straight to their places.
    """
    windows = grid.axes[W].windows
    if windows.clipped and (outer or max(grid.channels, windows.dilation) > 1 or machine.lane_size > 8):
        return False
    slides = [_slide(grid, machine, size) for size in machine.lane_sizes]
    if windows.clipped and any(each.skip != windows.stride for each in slides):
        return False
    return not any(each.rungs or each.spread > 1 or (each.partial and outer) for each in slides)


def _is_small(axis: Axis) -> bool:
    """Whether the windows are among those that GLIDE is compiled for. ROLL has some of them."""
    windows = axis.windows
    shape = windows.kernel, windows.stride, windows.dilation
    regular = axis.overlapping and not (windows.adaptive or axis.in_pieces)
    return regular and shape in ((3, 1, 1), (5, 1, 1), (7, 1, 1), (3, 2, 1))


def _small_window_choices(grid: Grid, machine: Machine, outer: tuple[int, ...], row_vectors: int) -> Iterator[Choice]:
    rows, windows, channels = grid.axes[H], grid.axes[W].windows, grid.channels
    kernel, stride, half = windows.kernel, windows.stride, windows.kernel // 2
    glides = channels < machine.lanes and half * channels <= machine.glided_reach
    glides = glides and max(windows.before, windows.overrun) <= half
    vectors = ceil_div(windows.outputs * channels, machine.lanes)
    if glides and channels == 1 and (machine.stays_tuned or not outer):
        cost, passes = _across_rows(grid, outer, row_vectors)
        start = _GLIDED_SIGNAL * (not outer and not windows.clipped)
        yield cost * row_vectors + (stride + half + _STORE) * vectors + start, [*passes, Pass(Kind.GLIDE, (W,))]
    square = _is_small(rows) and (rows.windows.kernel, rows.windows.stride) == (kernel, stride)
    if not square or not (machine.stays_tuned or outer == (H,)):
        return
    cost, passes = _across_rows(grid, outer[:-1], row_vectors)
    cost *= row_vectors * rows.shrinkage
    interleaved = stride == 1 and kernel <= 5
    if glides and (channels == 1 or (interleaved and machine.has_byte_shuffle)):
        yield cost + (kernel * stride + half + _STORE) * vectors, [*passes, Pass(Kind.GLIDE, (H, W))]
    if interleaved and channels >= machine.rolled_channels:
        vectors = windows.outputs * ceil_div(channels, machine.lanes)
        starts = _LONG_RING * windows.outputs * (kernel > 3 and not machine.widens)
        yield cost + (kernel + 2 * _STORE) * vectors + starts, [*passes, Pass(Kind.ROLL, (H, W))]


def _pick_cost(windows: Windows, slide: Slide, channels: int, machine: Machine) -> float:
    stride, pixel = windows.stride // slide.skip, channels * machine.lane_size
    if stride == 1:
        return 0
    group = min(16 // pixel, (32 - pixel) // (pixel * stride) + 1) if machine.has_byte_shuffle else 1
    return 3 * ceil_div(windows.outputs, max(group, 1)) * ceil_div(pixel, 16)
