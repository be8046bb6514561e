"""Checks an operator's arguments, alone and together, and sorts them into a job."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from qpool._checks import choice, entries, flag, integer, is_sequence, real, shown
from qpool._planning.layouts import Adaptive, Global, Padding, Sliding, per_axis
from qpool._planning.memory import DType
from qpool._planning.reduction import Reduction
from qpool._quantization import Quant

PerAxis = SupportsIndex | Sequence[SupportsIndex] | NDArray[np.integer[Any]]
PaddingLike = PerAxis | Sequence[SupportsIndex | Sequence[SupportsIndex]] | Literal["valid", "same", "same_lower"]
OutputSize = PerAxis | Sequence[SupportsIndex | None] | None
RoundingRule = Literal["half_even", "half_away", "half_up", "floor", "trunc", "fp32", "fixed_point"]
Numbering = Literal["plane", "tensor", "window"]
Clamp = tuple[float, float] | None

_ROUNDINGS = ("half_even", "half_away", "half_up", "floor", "trunc", "fp32", "fixed_point")


def _sizes(name: str, value: Any) -> int | tuple[int, ...]:
    if type(value) is int or not is_sequence(value):
        return integer(name, value)
    return tuple([integer(name, item) for item in entries(name, value)])


def _output_size(name: str, value: Any) -> int | tuple[int | None, ...] | None:
    if is_sequence(value):
        return tuple(None if item is None else integer(name, item) for item in entries(name, value))
    return None if value is None else integer(name, value)


def _padding(name: str, value: Any) -> Padding:
    if isinstance(value, str):
        return choice(name, value, ("valid", "same", "same_lower"))
    if type(value) is int or not is_sequence(value):
        return integer(name, value, 0)
    return tuple([_pair(name, item) if is_sequence(item) else integer(name, item, 0) for item in entries(name, value)])


def _pair(name: str, value: Any) -> tuple[int, int]:
    before, after = entries(f"a (before, after) pair of {name}", value, [2])
    return integer(name, before, 0), integer(name, after, 0)


def _layout(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string such as 'NHWC', got {shown(value)}")
    return _layout_letters(value)


@functools.lru_cache(64)
def _layout_letters(layout: str) -> str:
    letters = layout.upper()
    named = letters.replace("N", "")
    if len(set(named)) < len(named) or not set(named) <= set("CDHW") or named in ("", "C") or len(letters) > 64:
        raise ValueError(
            f"layout must have one to three of D, H and W, at most one C, and any number of N, got {shown(layout)}"
        )
    return letters


def quant(name: str, value: Any) -> Quant:
    if not isinstance(value, Quant):
        raise TypeError(f"{name} must be a qpool.Quant, got {shown(value)}")
    return value


def _clamp(name: str, value: Any) -> tuple[float, float]:
    low, high = (real(name, bound) for bound in entries(name, value, [2]))
    if not low <= high:
        raise ValueError(f"{name} must be (low, high) with low <= high, got {(low, high)}")
    return low, high


def _float_dtype(name: str, value: Any) -> str:
    try:
        dtype: DType = np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        dtype = np.dtype(object)
    if dtype not in (np.float32, np.float64):
        raise TypeError(f"{name} must be float32 or float64, got {shown(value)}")
    return dtype.name


def _power(name: str, value: Any) -> float:
    power = real(name, value)
    if not 0 < power < math.inf:
        raise ValueError(f"{name} must be finite and positive, got {power}")
    return power


_REQUIRED = object()

# Each parameter's default, and its check.
_PARAMETERS: dict[str, tuple[object, Callable[[str, Any], object]]] = {
    "kernel": (_REQUIRED, _sizes),
    "stride": (None, _sizes),
    "padding": (0, _padding),
    "dilation": (1, _sizes),
    "ceil_mode": (False, flag),
    "output_size": (_REQUIRED, _output_size),
    "keepdims": (True, flag),
    "input_quant": (None, quant),
    "output_quant": (None, quant),
    "rounding": ("half_even", functools.partial(choice, choices=_ROUNDINGS)),
    "clamp": (None, _clamp),
    "ignore": (None, real),
    "min_count": (1, integer),
    "count_include_pad": (False, flag),
    "divisor": (None, integer),
    "dtype": (None, _float_dtype),
    "p": (_REQUIRED, _power),
    "index": ("plane", functools.partial(choice, choices=("plane", "tensor", "window"))),
    "layout": (None, _layout),
    "threads": (None, integer),
}
_DEFAULTS = {name: default for name, (default, _) in _PARAMETERS.items()}
_NUMERIC = frozenset(Reduction._fields)


def checked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Check the parameters among `arguments`, and drop those that were left at their defaults."""
    return {
        name: _PARAMETERS[name][1](name, value)
        for name, value in arguments.items()
        if value is not _DEFAULTS.get(name, value)
    }


def placement_of(parameters: Mapping[str, Any]) -> Sliding | Adaptive | Global:
    get = parameters.get
    layout = get("layout")
    if "kernel" in parameters:
        sliding = Sliding(
            parameters["kernel"], get("stride"), get("padding", 0), get("dilation", 1), get("ceil_mode", False), layout
        )
        if tuple in map(type, sliding) or "dilation" in parameters:
            _check_lengths(sliding)
        return sliding
    if "output_size" in parameters:
        adaptive = Adaptive(parameters["output_size"], layout)
        _check_lengths(adaptive)
        return adaptive
    return Global(layout, get("keepdims", True))


@functools.lru_cache(256)
def _check_lengths(placement: Sliding | Adaptive) -> None:
    """Check now what does not depend on the input: that per-axis arguments agree with the layout and each other."""
    counts = [len(value) for value in placement if isinstance(value, tuple)]
    count = sum(letter in "DHW" for letter in placement.layout) if placement.layout else counts[0] if counts else 1
    if isinstance(placement, Sliding):
        placement.each_axis(count)
    else:
        per_axis("output_size", placement.output_size, count)


def reduction_of(mode: Any, parameters: Mapping[str, Any]) -> Reduction:
    reduction = Reduction(mode, **{name: parameters[name] for name in _NUMERIC.intersection(parameters)})
    if reduction.ignore is not None and reduction.count_include_pad:
        raise ValueError("ignore leaves elements out of the divisor, so it cannot go with count_include_pad=True")
    if reduction.ignore is None and reduction.min_count > 1:
        raise ValueError(f"min_count needs an ignore value to give, got min_count={reduction.min_count} alone")
    if reduction.output_quant is not None and reduction.dtype is not None:
        raise ValueError(f"output_quant needs an integer result, got dtype={reduction.dtype}")
    return reduction


def numbering_of(parameters: Mapping[str, Any]) -> str:
    numbering: str = parameters.get("index", "plane")
    if numbering == "window":
        if "output_size" in parameters:
            raise ValueError("index must be 'plane' or 'tensor' for adaptive windows, got 'window'")
        if np.max(parameters.get("dilation", 1)) > 1:
            raise ValueError(f"index='window' allows no dilation, got {parameters['dilation']}")
    return numbering
