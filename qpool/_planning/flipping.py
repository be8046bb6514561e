"""Pools reversed channels, as of a BGR image viewed as RGB, in memory order. Only the results are then turned round."""

from collections.abc import Sequence

from qpool._kernels import engine
from qpool._planning.geometry import Windows
from qpool._planning.memory import Form
from qpool._planning.reduction import Reduction
from qpool._planning.stages import plan_reduction


def plan_in_memory_order(reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form) -> engine.Plan:
    """The plan can be bound, but cannot be part of another."""
    axis = next((axis for axis in reversed(source.order) if source.shape[axis] > 1), None)
    reversed_channels = axis is not None and windows[axis].kept and source.strides[axis] == -source.dtype.itemsize
    if axis is None or not reversed_channels or (result.strides[axis] > 0 and 2 * result.nbytes > source.nbytes):
        return plan_reduction(reduction, windows, source, result)
    (source, source_start), (result, result_start) = source.flip(axis), result.flip(axis)
    plan = plan_reduction(reduction, windows, source, result)
    plan.starts = source_start, result_start
    return plan
