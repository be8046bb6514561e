"""Operators over sliding windows, each with its one-call function."""

from typing import Any

from numpy.typing import DTypeLike, NDArray

from qpool._operators.base import ArgmaxResult, Reducing, Searching
from qpool._operators.parameters import Clamp, Numbering, PaddingLike, PerAxis, RoundingRule
from qpool._quantization import Quant


class MaxPool(Reducing):
    """The maximum of each window, in the input's dtype. NaN propagates, and padding never wins.

    Parameters
    ----------
    kernel, stride, dilation : int or one int for each pooled axis
        The taps in a window, the step between windows (by default the kernel) and the step between taps.
    padding : int, one int or (before, after) pair for each pooled axis, "valid", "same" or "same_lower"
        Positions around the input that windows may cover. Nothing is read there.
    ceil_mode : bool
        Keep a last window that hangs over the end.
    input_quant, output_quant : Quant, optional
        What integer codes mean. The output's defaults to the input's.
    rounding : {"half_even", "half_away", "half_up", "floor", "trunc", "fp32", "fixed_point"}
        How an output code is rounded.
    clamp : (low, high), optional
        Limits for the result, in output codes or plain floats.
    ignore : number, optional
        Elements equal to this, which may be NaN, are left out.
    min_count : int
        A window with fewer elements left gives `ignore`.
    layout : str, optional
        A letter for each axis: N and C are kept, D, H and W are pooled. By default every axis is pooled.
    threads : int, optional
        The most threads to use. By default, OpenMP's limit.

    Examples
    --------
    >>> qpool.MaxPool(2)(np.arange(16).reshape(4, 4))
    array([[ 5,  7],
           [13, 15]])
    """

    _mode = "max"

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
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def max_pool(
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
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `MaxPool` to `x` once, writing to `out` if it is given."""
    return MaxPool._once(locals())


class MinPool(Reducing):
    """The minimum of each window, in the input's dtype. NaN propagates, and padding never wins.

    Parameters
    ----------
    kernel, stride, padding, dilation, ceil_mode
        The windows, as for `MaxPool`.
    input_quant, output_quant, rounding, clamp, ignore, min_count, layout, threads
        As for `MaxPool`.

    Examples
    --------
    >>> qpool.MinPool(3, 1, "same")(np.array([5, 1, 4, 6, 7]))
    array([1, 1, 1, 4, 6])
    """

    _mode = "min"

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
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def min_pool(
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
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]:
    """Apply `MinPool` to `x` once, writing to `out` if it is given."""
    return MinPool._once(locals())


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


class ArgmaxPool(Searching):
    """The maximum of each window and its index, as `(values, indices)`. The first of equals wins.

    Parameters
    ----------
    kernel, stride, padding, dilation, ceil_mode, layout, threads
        As for `MaxPool`.
    index : {"plane", "tensor", "window"}
        What an index counts: positions in the pooled axes or in the whole array (row-major, int64), or taps in the
        window (column-major, uint32).

    Examples
    --------
    >>> qpool.ArgmaxPool(2)(np.array([1, 9, 4, 4]))
    ArgmaxResult(values=array([9, 4]), indices=array([1, 2]))
    """

    def __init__(
        self,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: PaddingLike = 0,
        *,
        dilation: PerAxis = 1,
        ceil_mode: bool = False,
        index: Numbering = "plane",
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())


def argmax_pool(
    x: Any,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: PaddingLike = 0,
    *,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    index: Numbering = "plane",
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> ArgmaxResult:
    """Apply `ArgmaxPool` to `x` once, writing to `out` if it is given."""
    return ArgmaxPool._once(locals())
