"""Plans a reduction as one stage or, where tiles would mostly repeat each other's work, as several."""

import math
from collections.abc import Sequence

from qpool._kernels import engine, targets
from qpool._planning.choosing import best_recipe
from qpool._planning.geometry import Windows, kept_axis
from qpool._planning.grid import Grid, W, arrange
from qpool._planning.memory import Form
from qpool._planning.recipe import make_recipe
from qpool._planning.reduction import Reduction
from qpool._planning.rims import Part, plan_rimmed

_MOST_READINGS = 5  # Measured: reading the input more often than this costs more than a second trip over the output.
_LEAST_SHARE = 0.5  # Of the results, which that trip has to finish.


def plan_reduction(reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form) -> engine.Plan:
    recipe = best_recipe(reduction, windows, source, result)
    pooled = [axis for axis in result.order if not windows[axis].kept]
    if reduction.mode in ("max", "min") and reduction.ignore is None and len(pooled) > 1:
        shares = {axis: _finished_in_place(windows[axis]) / windows[axis].outputs for axis in pooled}
        last = max(pooled, key=shares.__getitem__)
        if shares[last] > _LEAST_SHARE and _readings(recipe.grid) > _MOST_READINGS:
            return _in_stages(reduction, windows, source, result, last) or recipe.plan()
    return plan_rimmed(reduction, Part(windows, source, result), recipe) or recipe.plan()


def _readings(grid: Grid) -> float:
    """Bound how many times tiles read an element of the input."""
    return math.prod(axis.tiles * axis.pieces * axis.reads(axis.longest_tile) / axis.windows.size for axis in grid.axes)


def _finished_in_place(along: Windows) -> int:
    """Count the windows that need no more of an axis than the output has room for. 0 if they do not slide by one."""
    count = along.outputs if along.outputs >= along.size else along.outputs + along.before - along.extent + 1
    return count if count > 1 and along.stride == 1 and not along.adaptive else 0


def _in_stages(
    reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form, last: int
) -> engine.Plan | None:
    """Leave an axis until last, and pool it within the output. Windows that do not fit there are then pooled whole.

    Clamping and requantizing keep the order of values, so they may come before the last axis.
    """
    along = windows[last]
    held, finished = min(along.size, along.outputs), _finished_in_place(along)

    def plan_with(changed: Windows) -> engine.Plan:
        part = [changed if axis == last else each for axis, each in enumerate(windows)]
        return best_recipe(reduction, part, source.cut(last, changed.size), result.cut(last, changed.outputs)).plan()

    alone = [kept_axis(each.outputs) for each in windows]
    alone[last] = along._replace(size=held, outputs=finished)
    forms = result.cut(last, held), result.cut(last, finished)
    grid = arrange(alone, forms, join_whole=True)
    plain = Reduction(reduction.mode, demoted=reduction.demoted)
    second = make_recipe(plain, *forms, grid, targets.active, in_place=True)
    if second.grid.axes[W].tiles > 1:  # One tile would overwrite what the next has to read.
        return None
    plan = engine.TwoStages(plan_with(kept_axis(held)), second.plan(), in_place=True)
    if finished == along.outputs:
        return plan
    start, rest = along.part(finished, along.outputs)
    offsets = start * source.strides[last], finished * result.strides[last]
    return engine.TwoStages(plan, plan_with(rest), offsets=offsets)
