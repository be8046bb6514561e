"""Views of whatever the caller passes, and the checks that make writing to one safe."""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from qpool._kernels import engine
from qpool._planning.memory import Array

# Views made by slicing are told apart in a few steps. Only hand-made strides come near this.
_OVERLAP_WORK = 100_000


def is_lazy(x: Any) -> bool:
    return hasattr(x, "__dask_graph__") and x.__dask_graph__() is not None


def _holds(x: object, kind: type, depth: int = 64) -> bool:
    """Whether `x` is of this kind, or is nested lists with such an array among them."""
    if isinstance(x, list | tuple) and x and depth and not isinstance(x[0], int | float):
        return any(_holds(item, kind, depth - 1) for item in x)
    return isinstance(x, kind)


def refuse_mask(x: object, name: str) -> None:
    masked = sys.modules.get("numpy.ma")
    if masked is not None and _holds(x, masked.MaskedArray):
        raise TypeError(
            f"{name} is a masked array, whose mask would be dropped: pass x.filled(np.nan) with ignore=np.nan, "
            "or x.filled(value) with ignore=value"
        )


def as_array(x: Any, name: str) -> Array:
    """View `x` if it can be viewed, and copy it if not."""
    if type(x) is np.ndarray:
        return x
    refuse_mask(x, name)
    if is_lazy(x):
        raise TypeError(f"{name} is a lazy Dask collection, which this call would have to compute whole")
    try:
        # np.asarray comes first, since it stops a PyTorch tensor from being resized under the view.
        if hasattr(x, "__dlpack__") and not (hasattr(x, "__array__") or hasattr(x, "__array_interface__")):
            return np.from_dlpack(x)
        return np.asarray(memoryview(x) if isinstance(x, bytes) else x)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be viewed as an array: {error}") from None


def as_view(x: Any, name: str) -> Array:
    """View `x`, and refuse it if NumPy can only copy it."""
    if type(x) is np.ndarray:
        return x
    if not isinstance(x, list | tuple | range):
        first, second = as_array(x, name), as_array(x, name)
        if first.dtype.kind in "biuf" and (first.size == 0 or engine.address_of(first) == engine.address_of(second)):
            return first
    raise TypeError(f"{name} must be an array of numbers that can be viewed without a copy, got {type(x).__name__}")


def check_writable(outs: Sequence[Array], inputs: Sequence[Array]) -> None:
    for out in outs:
        if not out.flags.writeable:
            raise ValueError("out must be writable, got a read-only array")
        if not out.flags.forc and _overlaps_itself(out):
            raise ValueError(f"out must not overlap itself, got shape {out.shape} with strides {out.strides}")
        if any(_overlap(out, other) for other in inputs):
            raise ValueError("out must not overlap the input")
    if any(itertools.starmap(_overlap, itertools.combinations(outs, 2))):
        raise ValueError("the two arrays of out must not overlap")


def _overlap(first: Array, second: Array) -> bool:
    try:
        return bool(np.shares_memory(first, second, max_work=_OVERLAP_WORK))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        raise ValueError(f"out may overlap: strides {first.strides} are too intricate to tell") from None


def _overlaps_itself(array: Array) -> bool:
    # Two elements first differ along some axis, and moving both leaves their distance the same.
    while array.ndim and array.size:
        if _overlap(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False
