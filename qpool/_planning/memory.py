"""How an array lies in memory: all that a plan may depend on, besides the operator."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qpool._planning.geometry import Shape

Array = NDArray[Any]
DType = np.dtype[Any]


class Form(NamedTuple):
    """An array without its data."""

    shape: Shape
    strides: Shape
    dtype: DType
    aligned: bool
    # For a slice of the array that a plan is bound to:
    cut_from_dense: bool | None = None
    margins: tuple[int, int] = (0, 0)  # The bytes before and after each of its rows that belong to that array.

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def dense(self) -> bool:
        """Whether every byte between the lowest and the highest belongs to an element."""
        covered = self.dtype.itemsize
        for stride, size in sorted((abs(s), n) for s, n in zip(self.strides, self.shape, strict=True) if n > 1):
            if stride > covered:
                return False
            covered += stride * (size - 1)
        return True

    @property
    def unbroken(self) -> bool:
        """Whether any byte between the bound array's lowest and highest may be read."""
        return self.dense if self.cut_from_dense is None else self.cut_from_dense

    @property
    def order(self) -> list[int]:
        """The axes from the outermost to the innermost. Those whose stride means nothing keep their place."""
        moving = [axis for axis, size in enumerate(self.shape) if size > 1 and self.strides[axis]]
        order = list(range(len(self.shape)))
        for place, axis in zip(moving, sorted(moving, key=lambda axis: -abs(self.strides[axis])), strict=True):
            order[place] = axis
        return order

    def cut(self, axis: int, size: int) -> "Form":
        """Give the form of a slice of `size` positions along an axis."""
        return self._replace(shape=(*self.shape[:axis], size, *self.shape[axis + 1 :]), cut_from_dense=self.unbroken)

    def flip(self, axis: int) -> tuple["Form", int]:
        """Give the form with an axis reversed, and the bytes from this one's first element to its first."""
        stride = self.strides[axis]
        flipped = self._replace(strides=(*self.strides[:axis], -stride, *self.strides[axis + 1 :]))
        return flipped, (self.shape[axis] - 1) * stride


def packed_strides(shape: Shape, order: Sequence[int], itemsize: int = 1) -> Shape:
    """Give the strides of a dense array whose axes lie in `order`, from the outermost."""
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = itemsize
        itemsize *= max(shape[axis], 1)
    return tuple(strides)


def fresh_form(shape: Shape, dtype: DType, order: Sequence[int]) -> Form:
    if math.prod(max(size, 1) for size in shape) * dtype.itemsize >= 2**62:
        raise MemoryError(f"a result of shape {shape} is too large for any memory")
    return Form(shape, packed_strides(shape, order, dtype.itemsize), dtype, True)
