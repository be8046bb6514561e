"""Operators that translate a system's call into a job, once the input's shape and dtype are known."""

import contextlib
import copy
import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from qpool._checks import in_context
from qpool._operators import parameters
from qpool._operators.base import ERRORS, Operator
from qpool._operators.tokens import token_for
from qpool._operators.unpool import Unpooling
from qpool._planning import jobs
from qpool._planning.geometry import Shape, Windows
from qpool._planning.memory import Array, DType

FLOATS = ("float16", "float32", "float64")

Job = jobs.Pool | jobs.Argmax
Translation = Callable[[Shape, DType | None], Job]


class Call:
    """A public function and its arguments, as which an operator is shown and pickled."""

    def __init__(self, name: str, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        self.name, self.function, self.arguments = name, function, dict(arguments)

    @contextlib.contextmanager
    def checking(self) -> Iterator[None]:
        """Name the function in any error. Afterwards the caller may change the lists that it passed."""
        try:
            yield
        except ERRORS as error:
            raise in_context(self.name, error) from None
        self.arguments = copy.deepcopy(self.arguments)


def call_of(function: Callable[..., Any], variables: Mapping[str, Any]) -> Call:
    """Record a call from the function's local variables."""
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    return Call(name, function, {name: variables[name] for name in names})


class _FromCall:
    def __init__(self, call: Call) -> None:
        self._call, self._token = call, token_for(call.function, (), call.arguments) or object()

    @property
    def _name(self) -> str:
        return self._call.name

    def __repr__(self) -> str:
        return f"{self._name}({', '.join(f'{name}={value!r}' for name, value in self._call.arguments.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(self._call.function, **self._call.arguments), ()


class Translated(_FromCall, Operator[Any]):
    def __init__(self, call: Call, translate: Translation) -> None:
        super().__init__(call)
        self._translate = functools.lru_cache(16)(translate)

    def _job_for(self, shape: Shape, dtype: DType | None) -> Job:
        return self._translate(shape, dtype)


class TranslatedUnpool(_FromCall, Unpooling):
    def __init__(self, call: Call, translate: Callable[[Array, Any], jobs.Unpool]) -> None:
        super().__init__(call)
        self._translate = translate

    def _job_for(self, values: Array, output_shape: Any) -> jobs.Unpool:
        return self._translate(values, output_shape)


def pool(mode: str, **arguments: Any) -> jobs.Pool:
    """Give the job of the general operator that takes these arguments."""
    checked = parameters.checked(arguments)
    return jobs.Pool(parameters.placement_of(checked), parameters.reduction_of(mode, checked))


def placement(**arguments: Any) -> Any:
    return parameters.placement_of(parameters.checked(arguments))


def check_dtype(dtype: DType | None, allowed: Collection[str], condition: str = "") -> None:
    if dtype is not None and dtype.name not in allowed:
        raise TypeError(f"the input's dtype must be {' or '.join(allowed)}{condition}, got {dtype}")


def channels_first(rank: int, batched: bool = True) -> str:
    if not 1 <= rank <= 3:
        raise ValueError(f"one to three axes can be pooled, got {rank}")
    return ("NC" if batched else "C") + "DHW"[-rank:]


def refuse_dropped_window(windows: Windows, stride: int) -> None:
    """Refuse a ceil-mode shape for which a system keeps a last window with no input in it."""
    if (windows.outputs - 1) * stride + windows.extent < windows.before + windows.size + windows.after:
        raise ValueError(
            f"ceil_mode gives a last window with no input in it, whose value is undefined, on an axis of size "
            f"{windows.size} with window {windows.kernel} and stride {stride}"
        )
