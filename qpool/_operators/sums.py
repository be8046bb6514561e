"""Sums over sliding windows, and the means and norms made from them, each with its one-call function."""

from typing import Any

from numpy.typing import DTypeLike, NDArray

from qpool._operators.base import Reducing
from qpool._operators.parameters import Clamp, PaddingLike, PerAxis, RoundingRule
from qpool._quantization import Quant


class AvgPool(Reducing):
    """The mean of each window, in the input's dtype; bool and 64-bit integers give float64.

    Parameters
    ----------
    kernel, stride, padding, dilation, ceil_mode
        The windows, as for `MaxPool`.
    count_include_pad : bool
        Count the padding, as real zeros, in the divisor.
    divisor : int, optional
        Divide every sum by this.
    dtype : float32 or float64, optional
        Give the mean in this dtype, unrounded and dequantized.
    input_quant, output_quant, rounding, clamp, ignore, min_count, layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.AvgPool(2)(np.uint8([1, 2, 2, 3]))
    array([2, 2], dtype=uint8)
    """

    _mode = "avg"

    def __init__(
        self,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: PaddingLike = 0,
        *,
        dilation: PerAxis = 1,
        ceil_mode: bool = False,
        input_quant: Quant | None = None,
        output_quant: Quant | None = None,
        rounding: RoundingRule = "half_even",
        clamp: Clamp = None,
        ignore: float | None = None,
        min_count: int = 1,
        count_include_pad: bool = False,
        divisor: int | None = None,
        dtype: DTypeLike | None = None,
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def avg_pool(
    x: Any,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: PaddingLike = 0,
    *,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    rounding: RoundingRule = "half_even",
    clamp: Clamp = None,
    ignore: float | None = None,
    min_count: int = 1,
    count_include_pad: bool = False,
    divisor: int | None = None,
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `AvgPool` to `x` once, writing to `out` if it is given."""
    return AvgPool._once(locals())


class SumPool(Reducing):
    """The sum of each window, in the dtype that `np.sum` gives.

    Parameters
    ----------
    kernel, stride, padding, dilation, ceil_mode, ignore, min_count, layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.SumPool(2)(np.uint8([200, 100, 1, 2]))
    array([300,   3], dtype=uint64)
    """

    _mode = "sum"

    def __init__(
        self,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: PaddingLike = 0,
        *,
        dilation: PerAxis = 1,
        ceil_mode: bool = False,
        ignore: float | None = None,
        min_count: int = 1,
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def sum_pool(
    x: Any,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: PaddingLike = 0,
    *,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    ignore: float | None = None,
    min_count: int = 1,
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `SumPool` to `x` once, writing to `out` if it is given."""
    return SumPool._once(locals())


class RmsPool(Reducing):
    """The root mean square of each window of floats: the "L2" pooling of TFLite and Arm Compute Library.

    Parameters
    ----------
    kernel, stride, padding, dilation, ceil_mode, layout, threads
        As for `MaxPool`.
    count_include_pad : bool
        Count the padding, as real zeros, in the divisor.

    Examples
    --------
    >>> qpool.RmsPool(2)(np.array([1.0, 7.0]))
    array([5.])
    """

    _mode = "rms"

    def __init__(
        self,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: PaddingLike = 0,
        *,
        dilation: PerAxis = 1,
        ceil_mode: bool = False,
        count_include_pad: bool = False,
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def rms_pool(
    x: Any,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: PaddingLike = 0,
    *,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `RmsPool` to `x` once, writing to `out` if it is given."""
    return RmsPool._once(locals())


class LpPool(Reducing):
    """``sum(abs(x) ** p) ** (1 / p)`` over each window of floats, as in ONNX.

    Parameters
    ----------
    kernel, stride, padding, dilation, ceil_mode, layout, threads
        As for `MaxPool`.
    p : float
        The power: finite and positive.

    Examples
    --------
    >>> qpool.LpPool(2, p=2)(np.array([3.0, -4.0]))
    array([5.])
    """

    _mode = "lp"

    def __init__(
        self,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: PaddingLike = 0,
        *,
        dilation: PerAxis = 1,
        ceil_mode: bool = False,
        p: float,
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def lp_pool(
    x: Any,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: PaddingLike = 0,
    *,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    p: float,
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `LpPool` to `x` once, writing to `out` if it is given."""
    return LpPool._once(locals())
