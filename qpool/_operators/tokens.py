"""Tells when arguments are those of a recent call, so that what was made for that one can serve again."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from qpool._kernels import engine
from qpool._quantization import Quant

Created = TypeVar("Created")

_SCALARS = [np.dtype(code) for code in np.typecodes["AllInteger"] + "?efd"]
_IMMUTABLE = frozenset([bool, float, type, Quant, *map(type, _SCALARS), *(dtype.type for dtype in _SCALARS)])


class Token:
    """Stands for a function and its arguments, and is much quicker to compare."""

    operator: Any = None  # What one-call functions share.


@functools.lru_cache(256)
def _recent_token(_key: object) -> Token:
    return Token()


def token_for(function: object, arguments: tuple[Any, ...], options: dict[str, Any]) -> Token | None:
    """Give the same token as for recent, like arguments. Give None if they cannot be told apart by their values."""
    key = engine.key_of_arguments(function, arguments, options, _IMMUTABLE)
    return None if key is None else _recent_token(key)


def operator_for_call(kind: Callable[..., Created], arguments: tuple[Any, ...], options: dict[str, Any]) -> Created:
    token = token_for(kind, arguments, options) or Token()
    if token.operator is None:
        token.operator = kind(*arguments, **options)
    return token.operator  # type: ignore[no-any-return]
