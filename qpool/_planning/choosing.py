"""Chooses between recipes for one reduction: without some loops, with narrower vectors, plucked and turned."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from qpool._kernels import engine, targets
from qpool._kernels.engine import Kind, Op, Type
from qpool._kernels.targets import Target
from qpool._planning import tiling
from qpool._planning.costing import compete, cost_of, is_streamed, least_plucked_cost, least_turned_cost
from qpool._planning.geometry import Windows
from qpool._planning.grid import TARGET, C, D, Grid, P, W, arrange
from qpool._planning.lowering import is_short
from qpool._planning.memory import Form
from qpool._planning.plucks import plucked_lanes
from qpool._planning.recipe import Recipe, make_recipe
from qpool._planning.reduction import Reduction
from qpool._planning.runs import most_channels
from qpool._planning.steps import SIZE
from qpool._planning.streams import streams_of

_PERMUTING = (Kind.COMB, Kind.SHEET)
_OVERREADING = (Kind.PAIRS, Kind.RAKE, Kind.GLIDE)  # These read past even a long row.
_FEWEST_PLANES = 16
_HUGE_PAGES = 1 << 22  # NumPy asks for them from this many bytes.


def best_recipe(reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form) -> Recipe:
    make = functools.partial(make_recipe, reduction, source, result)
    active, narrower, itemsize = targets.active, targets.narrower(), source.dtype.itemsize
    streams = streams_of(reduction, source.dtype.newbyteorder("="))
    grid = arrange(windows, [source, result], join_whole=True, run_channels=most_channels(streams, active))
    recipes = [make(grid, active)]
    if narrower and _only_reads(recipes[0]):
        return make(grid, narrower)
    if _has(recipes[0], *_PERMUTING):
        recipes.append(make(grid, active, without=_PERMUTING))
    narrow = None
    wasteful = grid.has_ragged_lines(itemsize) or _overruns(recipes[-1]) or _has(recipes[0], Kind.COMB)
    if narrower and wasteful and not _has(recipes[0], Kind.PAIRS):
        narrow = make(grid, narrower)
        if not _has(narrow, Kind.PAIRS):  # Without permutations, that takes two or three times what it is costed at.
            recipes.append(narrow)
    if recipes[0].stages_gaps and recipes[0].steps[1].kind in _OVERREADING:
        other = make(grid, active, without=_OVERREADING)
        if not other.stages_gaps:
            recipes.append(other)
    turner = _turning_target(grid, itemsize) if _can_turn(grid, source, result) else None
    costed = [(cost_of(recipe), recipe) for recipe in recipes]
    lanes = plucked_lanes(grid, streams, source, active)
    if lanes and min(cost for cost, _ in costed) > least_plucked_cost(grid, lanes, active):
        plucked = make(replace(grid, plucked=True), active)
        costed.append((cost_of(plucked), plucked))
    if turner and min(cost for cost, _ in costed) > least_turned_cost(grid, itemsize, turner):
        turned = make(grid.turn(), turner)
        costed.append((cost_of(turned), turned))
    cost, best = min(costed, key=lambda pair: pair[0])
    if narrower and _is_best_glided_narrower(best, source):
        narrow = narrow or make(grid, narrower)
        best = narrow if _has(narrow, Kind.GLIDE) else best
    # The tiles were cut by the cost of the passes alone. Finishing and turning may give work to more threads.
    best.effort = max(best.effort, tiling.useful_threads(cost, grid.elements * itemsize / min(active.vector_bytes, 32)))
    best.useful_threads = max(best.useful_threads, min(best.effort, best.grid.tiles))
    return best


def _has(recipe: Recipe, *kinds: Kind) -> bool:
    return any(step.kind in kinds for step in recipe.steps)


def _overruns(recipe: Recipe) -> bool:
    folds = (step for step in recipe.steps if step.kind == Kind.FOLD)
    short = any(is_short(recipe.grid, step, recipe.target.vector_bytes) for step in folds)
    return short or _has(recipe, Kind.GUARD) or any(step.gap for step in recipe.steps)


def _only_reads(recipe: Recipe) -> bool:
    """Whether contiguous windows only wait for their loads, and were measured to do so less with AVX2."""
    first, grid = recipe.steps[0], recipe.grid
    if first.kind != Kind.SEGMENTS or grid.channels > 1:
        return False
    window, uncached = grid.axes[W].piece * SIZE[first.source], grid.is_uncached(SIZE[first.source])
    if recipe.target.splits_vectors and (uncached or window <= engine.LONGEST_GROUPED):
        return True
    plain_extreme = first.op < Op.SUM and first.source != Type.F16
    if window < engine.LONGEST_GROUPED:  # These have aligned loads only if they are read singly.
        return (first.source == Type.F32 or plain_extreme) and not first.singly and window % 64 > 0
    summed = first.source if first.op == Op.SUM else None
    if recipe.target.on_intel:
        return summed == Type.F32
    if recipe.target.splits_vectors:
        return summed == Type.F16 or (plain_extreme and is_streamed(grid))
    return first.source == Type.F32 and is_streamed(grid, threads=3) and not uncached


def _is_best_glided_narrower(recipe: Recipe, source: Form) -> bool:
    """On Zen 4, AVX2 glides along sums of float16 in four fifths of the time, and along most others about as fast.

    It is also free of a stall. On huge pages, AVX-512 takes up to four times as long if the output starts 128 to 256
    bytes past a multiple of 32 KB from the input, as it does if arrays are allocated in turn and aligned.
    """
    first, *rest = (step for step in recipe.steps if step.kind != Kind.GUARD)
    columns = recipe.grid.axes[W].windows
    if not recipe.target.splits_vectors or first.kind != Kind.GLIDE or columns.stride > 1:
        return False
    keeps_distance = columns.outputs == columns.size and not rest and not first.descends
    return (first.source == Type.F16 and first.op >= Op.SUM) or (keeps_distance and source.nbytes >= _HUGE_PAGES)


def _turning_target(grid: Grid, itemsize: int) -> Target | None:
    """Give the widest target whose vectors the planes fill, or a narrower one if results then cease to compete."""
    planes = grid.axes[P].windows.size
    spared = compete(grid.axes[P], TARGET, 64 // itemsize) and not compete(grid.axes[P], TARGET, 32 // itemsize)
    target = ((planes * itemsize < 64 or spared) and targets.narrower()) or targets.active
    return target if planes >= max(_FEWEST_PLANES, target.vector_bytes // itemsize) else None


def _can_turn(grid: Grid, *forms: Form) -> bool:
    """Whole planes are left to SEGMENTS, which is faster."""
    plain = all(form.dtype.isnative and form.dense for form in forms)
    rows = all(grid.packed_pixels(operand, form.dtype.itemsize) for operand, form in enumerate(forms))
    return grid.channels == 1 and plain and rows and not all(axis.windows.whole for axis in grid.axes[D:C])
