"""Operators over a given number of bins, each with its one-call function."""

from typing import Any, Literal

from numpy.typing import DTypeLike, NDArray

from qpool._operators.base import Reducing, Searching
from qpool._operators.binding import ArgmaxResult
from qpool._operators.parameters import Clamp, OutputSize, RoundingRule
from qpool._quantization import Quant


class AdaptiveMaxPool(Reducing):
    """The maximum of each of a given number of bins, in the input's dtype.

    Parameters
    ----------
    output_size : int, or one int or None for each pooled axis
        The number of bins. Bin o of O covers ``[floor(o * I / O), ceil((o + 1) * I / O))``; None keeps the axis.
    input_quant, output_quant, rounding, clamp, ignore, min_count, layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.AdaptiveMaxPool(3)(np.array([1, 2, 3, 4, 5]))
    array([2, 4, 5])
    """

    _mode = "max"

    def __init__(
        self,
        output_size: OutputSize,
        *,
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


def adaptive_max_pool(
    x: Any,
    output_size: OutputSize,
    *,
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
    """Apply `AdaptiveMaxPool` to `x` once, writing to `out` if it is given."""
    return AdaptiveMaxPool._once(locals())


class AdaptiveAvgPool(Reducing):
    """The mean of each of a given number of bins, in the dtype that `AvgPool` gives.

    Parameters
    ----------
    output_size : int, or one int or None for each pooled axis
        The number of bins. Bin o of O covers ``[floor(o * I / O), ceil((o + 1) * I / O))``; None keeps the axis.
    dtype : float32 or float64, optional
        Give the mean in this dtype, unrounded and dequantized.
    input_quant, output_quant, rounding, clamp, ignore, min_count, layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.AdaptiveAvgPool(3)(np.array([1, 2, 3, 4, 5]))
    array([1.5, 3. , 4.5])
    """

    _mode = "avg"

    def __init__(
        self,
        output_size: OutputSize,
        *,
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


def adaptive_avg_pool(
    x: Any,
    output_size: OutputSize,
    *,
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
    """Apply `AdaptiveAvgPool` to `x` once, writing to `out` if it is given."""
    return AdaptiveAvgPool._once(locals())


class AdaptiveArgmaxPool(Searching):
    """The maximum of each of a given number of bins and its index, as `(values, indices)`.

    Parameters
    ----------
    output_size : int, or one int or None for each pooled axis
        The number of bins. Bin o of O covers ``[floor(o * I / O), ceil((o + 1) * I / O))``; None keeps the axis.
    index : {"plane", "tensor"}
        What an index counts: row-major positions in the pooled axes, or in the whole array.
    layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.AdaptiveArgmaxPool(2)(np.array([1, 9, 4, 4]))
    ArgmaxResult(values=array([9, 4]), indices=array([1, 2]))
    """

    def __init__(
        self,
        output_size: OutputSize,
        *,
        index: Literal["plane", "tensor"] = "plane",
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def adaptive_argmax_pool(
    x: Any,
    output_size: OutputSize,
    *,
    index: Literal["plane", "tensor"] = "plane",
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> ArgmaxResult:
    """Apply `AdaptiveArgmaxPool` to `x` once, writing to `out` if it is given."""
    return AdaptiveArgmaxPool._once(locals())
