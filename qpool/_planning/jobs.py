"""An operator's checked parameters, as a hashable job, and the cache of plans made from jobs.

The planners are imported on first use, which halves the time that importing qpool takes.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qpool._kernels import engine
from qpool._planning.geometry import Shape, Windows
from qpool._planning.layouts import Adaptive, Fixed, Global, Sliding, spatial_axes
from qpool._planning.memory import DType, Form, fresh_form
from qpool._planning.reduction import Reduction

_CACHED_PLANS = 256

Plain = tuple[Shape, Shape, DType, bool]  # A Form, as the plain tuple that is quicker to build.


class Prepared(NamedTuple):
    plan: engine.Plan | None  # None if the result is empty.
    results: tuple[Form, ...]


class Pool(NamedTuple):
    """A reduction of each window."""

    placement: Sliding | Adaptive | Global | Fixed
    reduction: Reduction

    def dropped_axes(self, rank: int) -> list[int]:
        placement = self.placement
        return spatial_axes(placement.layout, rank) if isinstance(placement, Global) and not placement.keepdims else []

    def output_shape(self, shape: Shape) -> Shape:
        windows, dropped = self.placement.windows(shape), self.dropped_axes(len(shape))
        return tuple(along.outputs for axis, along in enumerate(windows) if axis not in dropped)

    def prepare(self, source: Form, outs: Sequence[Form] | None) -> Prepared:
        from qpool._planning.flipping import plan_in_memory_order
        from qpool._planning.rounding import with_fastest_rounding

        rank = len(source.shape)
        windows, dropped = self.placement.windows(source.shape), self.dropped_axes(rank)
        left = [axis for axis in range(rank) if axis not in dropped]
        order = [left.index(axis) for axis in source.order if axis in left]
        shape = tuple(windows[axis].outputs for axis in left)
        (result,) = results = _results(shape, [self.reduction.result_dtype(source.dtype)], order, outs)
        if 0 in shape:
            return Prepared(None, results)
        strides = tuple(result.strides[left.index(axis)] if axis in left else 0 for axis in range(rank))
        full = result._replace(shape=tuple(along.outputs for along in windows), strides=strides)
        reduction = with_fastest_rounding(self.reduction.simplified(source.dtype), source.dtype, windows)
        return Prepared(plan_in_memory_order(reduction, windows, source, full), results)


class Argmax(NamedTuple):
    """The maximum of each window, and where it is."""

    placement: Sliding | Adaptive
    numbering: str

    def output_shape(self, shape: Shape) -> Shape:
        return tuple(along.outputs for along in self.placement.windows(shape))

    def prepare(self, source: Form, outs: Sequence[Form] | None) -> Prepared:
        from qpool._planning import indices

        windows = self.placement.windows(source.shape)
        shape = tuple(along.outputs for along in windows)
        dtypes = [source.dtype.newbyteorder("="), np.dtype(np.uint32 if self.numbering == "window" else np.int64)]
        results = _results(shape, dtypes, source.order, outs)
        if 0 in shape:
            return Prepared(None, results)
        spatial = spatial_axes(self.placement.layout, len(shape))
        return Prepared(indices.plan_argmax(self.numbering, spatial, windows, [source, *results]), results)


class Unpool(NamedTuple):
    """Values put back where their indices say, in an output of `shape`."""

    placement: Sliding
    numbering: str
    shape: Shape

    def _geometry(self) -> tuple[list[int], list[Windows]]:
        spatial = self.placement.check_axes(self.shape)
        self.placement.each_axis(len(spatial))
        return spatial, self.placement.windows(self.shape) if self.numbering == "window" else []

    def index_limit(self) -> int:
        from qpool._planning import scattering

        return scattering.index_limit(self.numbering, *self._geometry(), self.shape)

    def prepare(self, values: Form, positions: Form, outs: Sequence[Form] | None) -> Prepared:
        from qpool._planning.inlaying import plan_inlay
        from qpool._planning.scattering import plan_unpool

        if positions.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, got {positions.dtype}")
        if positions.shape != values.shape:
            raise ValueError(f"indices must have the shape of values, {values.shape}, got {positions.shape}")
        if len(self.shape) != len(values.shape):
            raise ValueError(f"output_shape must have {len(values.shape)} axes, as values has, got {self.shape}")
        spatial, windows = self._geometry()
        pooled = tuple(
            windows[axis].outputs if windows else values.shape[axis] if axis in spatial else size
            for axis, size in enumerate(self.shape)
        )
        if values.shape != pooled:
            raise ValueError(f"values must have shape {pooled} for output_shape {self.shape}, got {values.shape}")
        results = _results(self.shape, [values.dtype.newbyteorder("=")], values.order, outs)
        if 0 in self.shape and 0 in values.shape:
            return Prepared(None, results)
        if 0 in self.shape:
            raise ValueError(f"output_shape {self.shape} has no room for values of shape {values.shape}")
        plan = plan_unpool(self.numbering, spatial, windows, values, positions, results[0])
        if (kernel := self._adjoining_windows(spatial, values.shape)) is not None:
            plan = plan_inlay(self.numbering, spatial, kernel, values, positions, results[0], plan) or plan
        return Prepared(plan, results)

    def _adjoining_windows(self, spatial: Sequence[int], counts: Shape) -> Shape | None:
        """Give the size of a window along every axis, if the output starts with so many, whole and side by side."""
        sizes, geometry = [1] * len(counts), self.placement.each_axis(len(spatial))
        for axis, (kernel, stride, dilation, padding) in zip(spatial, geometry, strict=True):
            whole, left_over = divmod(self.shape[axis], kernel)
            padded = padding not in ((0, 0), "valid") and (left_over or not isinstance(padding, str))
            if padded or (stride, dilation, whole) != (kernel, 1, counts[axis]):
                return None
            sizes[axis] = kernel
        return None if 0 in counts else tuple(sizes)


def check_dtype(dtype: DType) -> None:
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise TypeError(f"the input must be bool, an integer type, float16, float32 or float64, got dtype {dtype}")


def _results(
    shape: Shape, dtypes: Sequence[DType], order: Sequence[int], outs: Sequence[Form] | None
) -> tuple[Form, ...]:
    if outs is None:
        return tuple(fresh_form(shape, dtype, order) for dtype in dtypes)
    for out, dtype in zip(outs, dtypes, strict=True):
        if out.dtype.kind != dtype.kind or out.dtype.itemsize != dtype.itemsize:
            raise TypeError(f"out must have dtype {dtype}, got {out.dtype}")
        if out.shape != shape:
            raise ValueError(f"out must have shape {shape}, got {out.shape}")
    return tuple(outs)


@functools.lru_cache(_CACHED_PLANS)
def prepare(
    job: Pool | Argmax | Unpool, _placement: str, _target: str, outs: tuple[Plain, ...] | None, *inputs: Plain
) -> Prepared:
    """Plan a job for arrays of these forms.

    The names of the placement's class and of the target only key the cache: tuples of different classes can be equal.
    """
    check_dtype(inputs[0][2])
    forms, given = [Form(*form) for form in inputs], None if outs is None else [Form(*form) for form in outs]
    return job.prepare(forms[0], forms[1], given) if isinstance(job, Unpool) else job.prepare(forms[0], given)


def forget_plans() -> None:
    """Make the next call of every kind plan afresh. For tests and benchmarks."""
    prepare.cache_clear()
    engine.forget_spares()
