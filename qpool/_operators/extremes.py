"""The extremes of sliding windows, each with its one-call function."""

from typing import Any

from numpy.typing import NDArray

from qpool._operators.base import Reducing, Searching
from qpool._operators.binding import ArgmaxResult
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
