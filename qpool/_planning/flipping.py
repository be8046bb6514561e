"""Pools reversed channels, as of a BGR image viewed as RGB, in memory order. Only the results are then turned round."""

from collections.abc import Sequence

from qpool._kernels import engine
from qpool._planning.geometry import Windows
from qpool._planning.memory import Form
from qpool._planning.reduction import Reduction
from qpool._planning.stages import plan_reduction


def plan_in_memory_order(reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form) -> engine.Plan:
    """The plan cannot be part of another, since only a binding heeds its `starts`."""
    axis = next((axis for axis in reversed(source.order) if source.shape[axis] > 1), None)
    if axis is None or not windows[axis].kept or not _is_best_flipped(source, result, axis):
        return plan_reduction(reduction, windows, source, result)
    (source, source_start), (result, result_start) = source.flip(axis), result.flip(axis)
    plan = plan_reduction(reduction, windows, source, result)
    plan.starts = source_start, result_start
    return plan


def _is_best_flipped(source: Form, result: Form, axis: int) -> bool:
    """It must spare the input a shuffle, and the result must be small, or reversed too."""
    spares = source.strides[axis] == -source.dtype.itemsize and source.aligned and source.dtype.isnative
    return spares and (2 * result.nbytes <= source.nbytes or result.strides[axis] < 0)
