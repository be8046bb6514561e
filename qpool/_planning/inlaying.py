"""Plans an unpooling of small windows that do not overlap, which is written in order instead of scattered."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from qpool._kernels import engine, targets
from qpool._planning import tiling
from qpool._planning.geometry import Shape
from qpool._planning.indices import numbered_axes
from qpool._planning.memory import Form, packed_strides
from qpool._planning.scattering import Extent, joined

_MOST_INDICES = 2**31  # The loops compare 32 bits.

# Measured: scattering is faster with narrower vectors, or if a window has more taps that do not adjoin.
_NARROWEST = 32
_MOST_STREAMS = engine.MOST_INLAID // 2


@dataclass
class Inlaying:
    """What `engine.InlayPlan` reads."""

    extents: list[Extent]  # Their fourth stride is in the index.
    taps: list[tuple[int, int]]  # The bytes from a window's start, and what the tap adds to the index.
    width: int
    value_size: int
    index_size: int
    covers: bool  # Every element of the output lies in a window.
    effort: int
    scratch_bytes: int = 0
    shared_bytes: int = 0

    @property
    def line_count(self) -> int:
        return math.prod(each.size for each in self.extents[:-1])

    @property
    def useful_threads(self) -> int:
        return min(self.effort, self.line_count)

    def fields(self) -> dict[str, object]:
        """Give the engine's `Inlay`."""
        offsets, labels = zip(*self.taps, *[(0, 0)] * (engine.MOST_INLAID - len(self.taps)), strict=True)
        plane, row, step = (each.strides[3] for each in self.extents[-3:])
        growth = {"index": 0, "index_plane": plane, "index_row": row, "index_step": step}
        return {**vars(self), **growth, "tap_count": len(self.taps), "offsets": offsets, "labels": labels}


def plan_inlay(
    index: str, spatial: Sequence[int], kernel: Shape, values: Form, indices: Form, result: Form, fallback: engine.Plan
) -> engine.Plan | None:
    """`kernel` has the size of a window along every axis, which is also its stride. Give None if no loop suits."""
    numbered, size = numbered_axes(index, len(kernel), spatial), values.dtype.itemsize
    counted = kernel if index == "window" else result.shape
    inner = [axis for axis, taps in enumerate(kernel) if taps == 2 and result.strides[axis] == size]
    width = 1 + len(inner)
    plain = all(form.dtype.isnative for form in (values, indices, result)) and indices.dtype.itemsize >= 4
    few = math.prod(kernel) <= _MOST_STREAMS * width and math.prod(counted[axis] for axis in numbered) <= _MOST_INDICES
    if not (plain and few):
        return None
    weights = packed_strides(counted, numbered)

    def extent(axis: int) -> Extent:
        steps = values.strides[axis], kernel[axis] * result.strides[axis], indices.strides[axis]
        return Extent(values.shape[axis], (*steps, 0 if index == "window" else kernel[axis] * weights[axis]))

    *_, line = extents = [Extent(1, (0, 0, 0, 0))] * 3 + joined(map(extent, values.order))
    contiguous = line.strides[:3] == (size, width * size, indices.dtype.itemsize)
    target = targets.filled_by(line.size * min(size, 4), targets.active)
    if not contiguous or target is None or target.vector_bytes < _NARROWEST:
        return None
    axes = [*(axis for axis in result.order if axis not in inner), *inner]
    taps = [
        (_offset(tap, axes, result.strides), _offset(tap, axes, weights))
        for tap in itertools.product(*(range(kernel[axis]) for axis in axes))
    ]
    covers = math.prod(values.shape) * len(taps) == math.prod(result.shape)
    vectors = (2 * indices.nbytes + values.nbytes + 2 * result.nbytes) / 32
    inlaying = Inlaying(extents, taps, width, size, indices.dtype.itemsize, covers, tiling.useful_threads(vectors, 0))
    return engine.InlayPlan(inlaying, fallback, target.loops)


def _offset(position: Sequence[int], axes: Sequence[int], strides: Shape) -> int:
    return sum(along * strides[axis] for along, axis in zip(position, axes, strict=True))
