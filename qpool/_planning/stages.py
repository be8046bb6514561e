"""Plans a reduction as one stage or, where tiles would mostly repeat each other's work, as two."""

import math
from collections.abc import Sequence

from qpool._kernels import engine, targets
from qpool._planning.choosing import best_recipe
from qpool._planning.geometry import Windows, kept_axis
from qpool._planning.grid import Grid, W, arrange
from qpool._planning.memory import Form
from qpool._planning.recipe import make_recipe
from qpool._planning.reduction import Reduction

_MOST_READINGS = 7  # Measured: reading the input more often than this costs more than a second trip over the output.


def plan_reduction(reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form) -> engine.Plan:
    recipe = best_recipe(reduction, windows, source, result)
    separable = reduction.mode in ("max", "min") and reduction.ignore is None
    if separable and _readings(recipe.grid) > _MOST_READINGS:
        return _in_two_stages(reduction, windows, source, result) or recipe.plan()
    return recipe.plan()


def _readings(grid: Grid) -> float:
    """Bound how many times tiles read an element of the input."""
    return math.prod(axis.tiles * axis.pieces * axis.reads(axis.longest_tile) / axis.windows.size for axis in grid.axes)


def _in_two_stages(reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form) -> engine.Plan | None:
    """Leave an axis that keeps its length until last, and pool it within the output.

    Clamping and requantizing keep the order of values, so they may come before that.
    """
    pooled = [axis for axis in result.order if not windows[axis].kept]
    last = next((axis for axis in pooled if windows[axis].outputs == windows[axis].size > 1), None)
    if last is None or len(pooled) == 1:
        return None
    others = [kept_axis(along.size) if axis == last else along for axis, along in enumerate(windows)]
    alone = [along if axis == last else kept_axis(along.outputs) for axis, along in enumerate(windows)]
    grid = arrange(alone, [result, result], join_whole=True)
    second = make_recipe(Reduction(reduction.mode), result, result, grid, targets.active, in_place=True)
    if second.grid.axes[W].tiles > 1:  # One tile would overwrite what the next has to read.
        return None
    return engine.TwoStages(best_recipe(reduction, others, source, result).plan(), second.plan())
