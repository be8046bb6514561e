"""Checks of single values. Each gives the value in plain Python types, or raises an error that names it."""

import math
import numbers
import operator
import reprlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

# The largest kernel, stride, padding or other size. It keeps every position far from overflowing 64 bits.
LARGEST = 2**40
_MOST_AXES = 64


def shown(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    return reprlib.repr(value)


def in_context(context: str, error: Exception) -> Exception:
    """Give the same kind of error, with the operator's name in front."""
    kind = next(kind for kind in (MemoryError, TypeError, ValueError) if isinstance(error, kind))
    return kind(f"{context}: {error}")


def integer(name: str, value: Any, low: int = 1, high: int = LARGEST) -> int:
    if type(value) is not int:
        axes = getattr(value, "ndim", 0)
        if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__") or axes:
            raise TypeError(f"{name} must be an integer, got {shown(value)}")
    whole = operator.index(value)
    if not low <= whole <= high:
        raise ValueError(f"{name} must be at {f'least {low}' if whole < low else f'most {high}'}, got {shown(whole)}")
    return whole


def real(name: str, value: Any) -> float:
    """Give a float, or an int where that is exact and a float might not be."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, got {shown(value)}")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} must be within the range of a float, got {shown(value)}") from None
    if isinstance(value, numbers.Integral):
        return int(value)
    return math.nan if math.isnan(number) else number  # One NaN object, so that equal parameters hash alike.


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer):
        raise TypeError(f"{name} must be True or False, got {shown(value)}")
    if value not in (0, 1):
        raise ValueError(f"{name} must be True or False, got {shown(value)}")
    return bool(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    kind = ValueError if isinstance(value, str) else TypeError
    raise kind(f"{name} must be one of {', '.join(map(repr, choices))}, got {shown(value)}")


def is_sequence(value: object) -> bool:
    if isinstance(value, tuple | list | range):
        return True
    return isinstance(value, np.ndarray) and value.ndim > 0


def entries(name: str, value: Any, lengths: Collection[int] = range(1, _MOST_AXES + 1)) -> Sequence[Any]:
    if not is_sequence(value):
        raise TypeError(f"{name} must be a sequence, got {shown(value)}")
    items: Sequence[Any] = value[: _MOST_AXES + 1]
    if len(items) not in lengths:
        allowed = f"{min(lengths)} to {max(lengths)}" if isinstance(lengths, range) else " or ".join(map(str, lengths))
        raise ValueError(f"{name} must have {allowed} entries, got {shown(value)}")
    return items


def integers(name: str, value: Any, lengths: Collection[int], low: int = 1, high: int = LARGEST) -> tuple[int, ...]:
    return tuple([integer(name, item, low, high) for item in entries(name, value, lengths)])


def shape_of(name: str, value: Any) -> tuple[int, ...]:
    return integers(name, value, range(1, _MOST_AXES + 1), 0, 2**63 - 1)
