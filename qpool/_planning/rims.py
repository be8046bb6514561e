"""Pools the windows at the edges apart from the core, which can then take loops that know no borders.

A pyramid of odd sizes is the usual case: one short last column would otherwise cost every row a second pass. The
other is a crop, whose gaps may not be read: its rims leave room for the loops that read past a row.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qpool._kernels import engine, targets
from qpool._planning.choosing import best_recipe
from qpool._planning.costing import cost_of
from qpool._planning.geometry import Windows, ceil_div
from qpool._planning.lowering import reach
from qpool._planning.memory import Form
from qpool._planning.recipe import Recipe
from qpool._planning.reduction import Reduction

# Fitted to the times of 4,400 random shapes on Zen 3, in the units of passes.py.
_RIM, _RUN = 2000, 12  # Starting a rim, and each of its contiguous runs.
_SLOWNESS = 3  # A window of a rim, against an average one of the whole.
_SPLITTING = 1.1  # It must be clearly better.
_WIDE_PIXEL = 64  # Bytes. Such pixels fill vectors in any box of windows, so borders cost them little.


class Part(NamedTuple):
    """A box of the windows, with the slices of the arrays that it takes, and where those start in bytes."""

    windows: Sequence[Windows]
    source: Form
    result: Form
    offsets: tuple[int, int] = (0, 0)

    def cut(self, axis: int, first: int, end: int, padding_counts: bool) -> "Part":
        start, along = self.windows[axis].part(first, end)
        if along.outputs == along.dilation == 1 and not padding_counts:  # One clipped window is a shorter, whole one.
            along = Windows(along.size, 1, along.size)
        return Part(
            [*self.windows[:axis], along, *self.windows[axis + 1 :]],
            self.source.cut(axis, along.size),
            self.result.cut(axis, along.outputs),
            (self.offsets[0] + start * self.source.strides[axis], self.offsets[1] + first * self.result.strides[axis]),
        )

    def plan(self, reduction: Reduction) -> Recipe:
        return best_recipe(reduction, self.windows, self.source, self.result)


def plan_rimmed(reduction: Reduction, whole: Part, unsplit: Recipe) -> engine.Plan | None:
    """Give a plan with rims, if it would be faster than the unsplit recipe."""
    narrow = unsplit.grid.turned or unsplit.grid.channels * whole.source.dtype.itemsize < _WIDE_PIXEL
    if not (narrow and (cores := list(_cores(whole)))):
        return None
    best, cost = None, cost_of(unsplit)
    least = cost / _SPLITTING
    for windows, margins in cores:
        core, rims, runs = _split(whole, windows, reduction.count_include_pad)
        core = core._replace(source=core.source._replace(margins=margins))
        share = 1 - math.prod(core.result.shape) / math.prod(whole.result.shape)
        extra = _RIM * len(rims) + _RUN * runs + _SLOWNESS * share * cost
        if extra < least and (total := extra + cost_of(recipe := core.plan(reduction))) < least:
            best, least = (recipe, core, rims), total
    if best is None:
        return None
    recipe, core, rims = best
    recipes = [recipe, *(rim.plan(reduction) for rim in rims)]
    if any(each.parts > 1 for each in recipes):
        return None
    return engine.RimmedPlan([(each.plan(), part.offsets) for each, part in zip(recipes, [core, *rims], strict=True)])


def _cores(whole: Part) -> Iterator[tuple[list[range], tuple[int, int]]]:
    """Offer the windows of a core along each axis, with the margins that they leave in each row."""
    inner, source = [each.inner for each in whole.windows], whole.source
    if not all(inner):
        return
    if any(each.clipped for each in whole.windows):
        yield inner, (0, 0)
    pixel = source.dtype.itemsize
    for axis in reversed(source.order):
        along = whole.windows[axis]
        if source.unbroken or (along.size > 1 and source.strides[axis] != pixel):
            return
        if not along.kept:
            margins = reach(along.extent > along.stride, targets.active.vector_bytes)
            before, after = (ceil_div(margin, pixel) for margin in margins)
            if within := along._replace(size=along.size - before - after, before=along.before + before).inner:
                yield [*inner[:axis], within, *inner[axis + 1 :]], margins
            return
        pixel *= along.size


def _split(core: Part, windows: Sequence[range], padding_counts: bool) -> tuple[Part, list[Part], int]:
    """Give the core, its rims and their contiguous runs. Corners go with the outer axis, whose runs are the longer."""
    rims: list[Part] = []
    runs, outside = 0, 1
    for axis in core.source.order:
        inner, outputs = windows[axis], core.windows[axis].outputs
        ends = [(first, end) for first, end in ((0, inner.start), (inner.stop, outputs)) if first < end]
        if ends:
            rims += [core.cut(axis, first, end, padding_counts) for first, end in ends]
            core = core.cut(axis, inner.start, inner.stop, padding_counts)
        runs, outside = runs + outside * len(ends), outside * core.source.shape[axis]
    return core, rims, runs
