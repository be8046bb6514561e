"""Fits a reduction to the machine: passes that it has loops for, and pieces of windows short enough to stay exact."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from qpool._kernels import engine, targets
from qpool._kernels.engine import Kind, Op, Type
from qpool._kernels.targets import Target
from qpool._planning import brushes, cascades, sifting, tiling
from qpool._planning.columns import carries, walks
from qpool._planning.fetching import followed_rows, pours_ahead
from qpool._planning.grid import SOURCE, Axis, D, Grid, H, P, W
from qpool._planning.machine import Machine, Pass
from qpool._planning.passes import choose_passes
from qpool._planning.pouring import most_poured
from qpool._planning.runs import Run, most_channels, plan_run
from qpool._planning.sizing import Setting, Tiler
from qpool._planning.slides import widest_spread
from qpool._planning.steps import SIZE
from qpool._planning.streams import Stream
from qpool._planning.traffic import pass_taps

_MOST_FOLD_TAPS = 256  # Bytes can be summed this far in 16-bit lanes.
_LONG_SEGMENT, _STAGED_SEGMENT = 131072, 65536  # Elements: in general, and of one channel that is staged.
_UNCUT_PLANE = 384 * 1024  # Measured: a few planes of this many bytes are shared out faster whole than in pieces.
_SHORTEST_RUN, _SHORTEST_HALVED = 8, 16  # Pixels.
_FEW_POSITIONS = 4  # Windows that start within such a part of their length read mostly the same.
_BY_COLUMNS = (Kind.DEAL, Kind.COMB, Kind.RAKE, Kind.SHEET)
_WHOLE = (Kind.CASCADE, Kind.TALLY)  # These list no taps, and take no pieces.
_NO_RUN = Run(0, 0, 0)
_IN_ORDER = 0.5  # Measured: SEGMENTS against a fold, which jumps about in a window, when both wait for memory ...
_SMALL_WINDOW = 256  # ... and the window has more than this many elements.
_MANY_PIXELS, _WIDE_PIXEL = 48, 192  # On Zen 4, a fold of so many pixels of so many bytes waits ...
_FAR_RUNS = 2_000_000  # ... even for the shared cache, which holds an input of this size.

# Additions in a row. Each may err by half an ulp of the sum of magnitudes: 160 * 2**-24 < 1e-5, 850 * 2**-53 < 1e-13.
_LONGEST_CHAIN = {Type.F32: 160, Type.F64: 850}


class Fit(NamedTuple):
    passes: list[Pass]
    sifts: bool  # The first of them is meant to be a SIFT.
    work: float  # Their cost for the whole grid.
    effort: int
    useful_threads: int
    brief: bool


def fit(grid: Grid, setting: Setting) -> Fit:
    """Choose the passes, cut windows into pieces and the grid into tiles."""
    streams, itemsize, staged, target = setting.streams, setting.itemsize, setting.staged, setting.target
    input_vectors = grid.elements * itemsize / min(target.vector_bytes, 32)
    while True:
        machine = _machine(grid, setting)
        cost, passes = choose_passes(grid, machine)
        axis = _too_long(grid, setting, passes, machine)
        if axis is None:
            rows = grid.entries * grid.pieces * math.prod(grid.axes[number].windows.outputs for number in (P, D, H))
            work = cost * rows * target.vector_cost
            load = work * (1 + staged + (streams[-1].type == Type.F16) / 2)  # Costs leave out copies and conversions.
            threads = tiling.useful_threads(load, input_vectors)
            sifts = sifting.saving(grid, machine, passes[0]) > 0
            fits = Tiler(grid, setting, passes, threads, sifts).cut()
            units = grid.tiles * grid.pieces
            axes = _cheapest_to_cut(grid, passes) if fits else grid.axes
            if fits and (units >= min(threads, tiling.FEW_THREADS) or not axes):
                brief = load <= tiling.BRIEF_WORK and grid.tiles == threads == 1
                return Fit(passes, sifts, work, threads, min(threads, units), brief)
            # Either the smallest tile is too large, or threads have too few long windows to share.
            axis = max(axes, key=lambda axis: axis.reads(1) if axis.in_pieces else axis.windows.extent)
        axis.halve_piece()


def _cheapest_to_cut(grid: Grid, passes: Sequence[Pass]) -> list[Axis]:
    """Give the axes whose windows are worth cutting for threads, if any are."""
    if grid.taps((D, H, W)) < tiling.SHARED_TAPS or passes[-1].kind in _WHOLE:
        return []
    # A pass across rows reads all that lies between the pieces of a tile's windows, so prefer long axes with one.
    long = [axis for axis in grid.axes if axis.piece >= _SHORTEST_HALVED]
    single = [axis for axis in long if axis.longest_tile == 1]
    if single and (W not in passes[0].axes or passes[0].kind == Kind.POUR):
        return single
    if any(step.kind in (Kind.SWEEP, Kind.SLIDE) for step in passes):  # A piece takes them as long as the whole ...
        return [axis for axis in long if _FEW_POSITIONS * axis.windows.positions <= axis.piece]  # ... but for these.
    return grid.axes


def _machine(grid: Grid, setting: Setting) -> Machine:
    streams, itemsize, staged, target = setting.streams, setting.itemsize, setting.staged, setting.target
    stream, packed = streams[-1], not grid.turned and (staged or grid.packed_pixels(SOURCE, itemsize))
    taps, size = grid.taps((D, H, W)), SIZE[stream.type]
    lane_size = SIZE[stream.total(taps)]
    if size == 1 and not stream.idempotent and not any(axis.overlapping for axis in grid.axes):
        lane_size = 2  # Such windows are cut until they fit.
    in_one_go = packed and taps <= _MOST_FOLD_TAPS and grid.pieces == 1  # A piece may miss a window altogether.
    lanes = target.vector_bytes // lane_size
    summed_codes = [each for each in streams if each.type <= Type.I16 and not each.idempotent]
    sums_bytes = any(each.type <= Type.I8 for each in summed_codes)
    op = Op.WIDE_SUM if stream in summed_codes and size == 2 else stream.op
    tuned = engine.has_tuned_loops(op, stream.type)
    run = _run(grid, streams, target) if packed else _NO_RUN
    only_avx2 = target.vector_bytes == targets.active.vector_bytes == 32  # AVX-512 leaves float pixels to COMB.
    pairs_floats = tuned and only_avx2 and grid.axes[W].windows.outputs * grid.channels >= lanes
    pairable = target.has_byte_shuffle if stream.type <= Type.I16 or lane_size == 2 else pairs_floats
    has_pour = stream.type == Type.F64 or (tuned and SIZE[stream.total(taps)] <= 2 * size)
    without = setting.without
    permutes = in_one_go and tuned and (target.has_permute if lane_size > 1 else target.permutes_bytes)
    planar = len(streams) == 1 and (staged or grid.packed_planes(SOURCE, itemsize))
    return Machine(
        source=stream.type,
        lanes=lanes,
        lane_size=lane_size,
        widens=lane_size > size,
        lane_sizes=frozenset([lane_size, *(SIZE[each.total(taps)] for each in streams)]),
        idempotent=all(each.idempotent for each in streams),
        scales=stream.total(1) == Type.F32 and not stream.idempotent,
        has_byte_shuffle=target.has_byte_shuffle,
        splits_vectors=target.splits_vectors,
        straddles=target.straddles,
        needs_two_streams=target.needs_two_streams,
        staged=staged,
        packed=packed,
        tuned=tuned,
        stays_tuned=not summed_codes,
        glided_reach=16 // max(lane_size, 2 * sums_bytes) if packed and Kind.GLIDE not in without else 0,
        widest_spread=widest_spread(stream.op, stream.type),
        rolled_channels=target.vector_bytes if sums_bytes else lanes,
        poured_vectors=most_poured(target) * (has_pour and not staged),
        pours_ahead=pours_ahead(target),
        followed_rows=followed_rows(target),
        combs=permutes and Kind.COMB not in without,
        rakes=in_one_go and tuned and not targets.active.has_permute and Kind.RAKE not in without,
        has_sheets=permutes and planar and stream.total(1) == Type.F32 and Kind.SHEET not in without,
        sifts=sifting.suits(streams),
        tallies=packed and target.has_byte_shuffle and len(summed_codes) == len(streams) and lane_size <= 4,
        divides_by_taps=setting.divides_by_taps,
        brushed_pixels=brushes.brushed_pixels(grid, stream.total(taps), stream.idempotent, target),
        can_pair=in_one_go and pairable and 2 <= grid.channels <= 4 and Kind.PAIRS not in without,
        carries=carries(grid, op, stream.type),
        run_cost=run.cost,
        run_chain=run.chain,
    )


def _run(grid: Grid, streams: Sequence[Stream], target: Target) -> Run:
    stream, pixels = streams[-1], grid.axes[W].piece
    first = not grid.outer_axes
    if pixels < _SHORTEST_RUN or not 1 < grid.channels <= most_channels(streams, target, first):
        return _NO_RUN
    run = plan_run(stream.op, stream.type, pixels, grid.channels, target)
    waits = first and not streams[0].preparation and _waits_for_input(grid, SIZE[stream.type])
    return run._replace(cost=run.cost * _IN_ORDER) if waits and pixels * grid.channels > _SMALL_WINDOW else run


def _waits_for_input(grid: Grid, itemsize: int) -> bool:
    """Whether a fold along the only pooled axis would wait for its loads. Wide, long windows make it jump farthest."""
    columns = grid.axes[W]
    wide = grid.channels * itemsize >= _WIDE_PIXEL and not columns.windows.whole
    long = columns.piece >= _MANY_PIXELS and grid.elements * itemsize >= _FAR_RUNS
    return grid.is_uncached(itemsize) or (wide and long)


def _longest_segment(grid: Grid, setting: Setting) -> int:
    """Give the most pixels in a piece. Each piece interrupts the reading, so only caches and threads ask for more."""
    long = _STAGED_SEGMENT if setting.staged and grid.channels == 1 else _LONG_SEGMENT
    if setting.staged:
        return long // grid.channels
    if grid.channels == 1:
        long = max(long, min(_UNCUT_PLANE // setting.itemsize, grid.elements // tiling.FEW_THREADS + 1))
    return max(long, grid.elements // tiling.MOST_PARTS + grid.channels) // grid.channels


def _too_long(grid: Grid, setting: Setting, passes: Sequence[Pass], machine: Machine) -> Axis | None:
    """Give an axis whose pieces must be shorter, if there is one."""
    guilty: tuple[int, ...] = ()
    streams, vector_bytes = setting.streams, setting.target.vector_bytes
    longest_segment = _longest_segment(grid, setting)
    for step in passes:
        fused = step.kind == Kind.FOLD or (len(step.axes) > 1 and step.kind not in _WHOLE)
        limit = _MOST_FOLD_TAPS if fused else longest_segment if step.kind == Kind.SEGMENTS else math.inf
        listed = step.axes[:-1] if step.kind == Kind.POUR else step.axes  # It takes its last axis by spans.
        if grid.taps(listed) > limit:
            guilty = step.axes
    chains = [_longest_chain(grid, step, machine, SIZE[streams[-1].type], vector_bytes) for step in passes]
    joining = grid.pieces.bit_length() + min(grid.pieces, tiling.MOST_PARTS)  # Pairwise, and then the parts in turn.
    for stream in streams:
        if not stream.idempotent and sum(chains) + joining > _LONGEST_CHAIN.get(stream.total(1), math.inf):
            guilty = passes[chains.index(max(chains))].axes
        if grid.taps((D, H, W)) > stream.capacity:
            guilty = (D, H, W)
    return next((grid.axes[number] for number in guilty if grid.axes[number].piece > 1), None)


def _longest_chain(grid: Grid, step: Pass, machine: Machine, itemsize: int, vector_bytes: int) -> int:
    """Bound the number of additions in a row that one element of a sum goes through in a pass."""
    taps = grid.taps(step.axes)
    if step.kind == Kind.SEGMENTS and grid.channels > 1:
        return machine.run_chain
    if step.kind == Kind.SEGMENTS:
        return taps // (8 * engine.SEGMENT_ROUNDS * machine.lanes) + 2 * engine.SEGMENT_ROUNDS + 12
    if step.brushes:
        return brushes.longest_chain(grid.axes[W].windows, machine.brushed_pixels)
    if step.kind == Kind.SLIDE and step.axes == (W,):
        return min(taps, 4 * taps.bit_length())
    if step.kind == Kind.SWEEP:
        return min(taps, engine.SWEPT_RUN + taps // engine.SWEPT_RUN + 3)
    if step.kind == Kind.CASCADE:
        return cascades.longest_chain(grid)
    if sifting.saving(grid, machine, step):
        return taps
    by_rows = step.kind == Kind.POUR and W in step.axes and grid.channels <= machine.poured_vectors * machine.lanes
    whole = step == Pass(Kind.FOLD, (*grid.outer_axes, W))
    if step.kind in _BY_COLUMNS or by_rows or (whole and walks(grid, machine.source, vector_bytes)):
        return taps // grid.axes[W].piece + grid.axes[W].piece
    each = pass_taps(grid, step, itemsize, vector_bytes)
    return min(taps, taps // each + engine.MOST_UNROLLED_TAPS) if each else taps
