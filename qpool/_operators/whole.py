"""Operators over all the pooled axes at once, each with its one-call function."""

from typing import Any

from numpy.typing import DTypeLike, NDArray

from qpool._operators.base import Reducing
from qpool._operators.parameters import Clamp, RoundingRule
from qpool._quantization import Quant


class GlobalMaxPool(Reducing):
    """The maximum over all the pooled axes, in the input's dtype.

    Parameters
    ----------
    keepdims : bool
        Keep the pooled axes, with length 1.
    input_quant, output_quant, rounding, clamp, ignore, min_count, layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.GlobalMaxPool(layout="CW")(np.array([[1, 3], [8, 2]]))
    array([[3],
           [8]])
    """

    _mode = "max"

    def __init__(
        self,
        *,
        keepdims: bool = True,
        input_quant: Quant | None = None,
        output_quant: Quant | None = None,
        rounding: RoundingRule = "half_even",
        clamp: Clamp = None,
        ignore: float | None = None,
        min_count: int = 1,
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def global_max_pool(
    x: Any,
    *,
    keepdims: bool = True,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    rounding: RoundingRule = "half_even",
    clamp: Clamp = None,
    ignore: float | None = None,
    min_count: int = 1,
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `GlobalMaxPool` to `x` once, writing to `out` if it is given."""
    return GlobalMaxPool._once(locals())


class GlobalAvgPool(Reducing):
    """The mean over all the pooled axes, in the dtype that `AvgPool` gives.

    Parameters
    ----------
    keepdims : bool
        Keep the pooled axes, with length 1.
    dtype : float32 or float64, optional
        Give the mean in this dtype, unrounded and dequantized.
    input_quant, output_quant, rounding, clamp, ignore, min_count, layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.GlobalAvgPool(layout="WC", keepdims=False)(np.array([[1, 3], [8, 2]]))
    array([4.5, 2.5])
    """

    _mode = "avg"

    def __init__(
        self,
        *,
        keepdims: bool = True,
        input_quant: Quant | None = None,
        output_quant: Quant | None = None,
        rounding: RoundingRule = "half_even",
        clamp: Clamp = None,
        ignore: float | None = None,
        min_count: int = 1,
        dtype: DTypeLike | None = None,
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def global_avg_pool(
    x: Any,
    *,
    keepdims: bool = True,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    rounding: RoundingRule = "half_even",
    clamp: Clamp = None,
    ignore: float | None = None,
    min_count: int = 1,
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `GlobalAvgPool` to `x` once, writing to `out` if it is given."""
    return GlobalAvgPool._once(locals())


class GlobalRmsPool(Reducing):
    """The root mean square of floats over all the pooled axes.

    Parameters
    ----------
    keepdims : bool
        Keep the pooled axes, with length 1.
    layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.GlobalRmsPool()(np.array([1.0, 7.0]))
    array([5.])
    """

    _mode = "rms"

    def __init__(self, *, keepdims: bool = True, layout: str | None = None, threads: int | None = None) -> None:
        self._create(locals())


def global_rms_pool(
    x: Any, *, keepdims: bool = True, layout: str | None = None, threads: int | None = None, out: Any = None
) -> NDArray[Any]:
    """Apply `GlobalRmsPool` to `x` once, writing to `out` if it is given."""
    return GlobalRmsPool._once(locals())


class GlobalLpPool(Reducing):
    """``sum(abs(x) ** p) ** (1 / p)`` of floats over all the pooled axes.

    Parameters
    ----------
    keepdims : bool
        Keep the pooled axes, with length 1.
    p : float
        The power: finite and positive.
    layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.GlobalLpPool(p=1)(np.array([3.0, -4.0]))
    array([7.])
    """

    _mode = "lp"

    def __init__(
        self, *, keepdims: bool = True, p: float, layout: str | None = None, threads: int | None = None
    ) -> None:
        self._create(locals())


def global_lp_pool(
    x: Any, *, keepdims: bool = True, p: float, layout: str | None = None, threads: int | None = None, out: Any = None
) -> NDArray[Any]:
    """Apply `GlobalLpPool` to `x` once, writing to `out` if it is given."""
    return GlobalLpPool._once(locals())
