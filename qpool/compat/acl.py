"""Arm Compute Library's pooling layer."""

from collections.abc import Sequence
from typing import Any

from qpool._checks import choice, flag, integer, integers, is_sequence
from qpool._operators import parameters
from qpool._operators.base import Operator
from qpool._planning.geometry import Shape
from qpool._planning.layouts import spatial_axes
from qpool._planning.memory import DType
from qpool._quantization import Quant
from qpool.compat._translation import FLOATS, Job, Translated, call_of, check_dtype, pool, refuse_dropped_window

__all__ = ["create_pooling_layer"]

_MODES = {"MAX": "max", "AVG": "avg", "L2": "rms"}


def create_pooling_layer(
    pool_type: str,
    pool_size: int | Sequence[int] | None = None,
    stride: int | Sequence[int] = 1,
    padding: Sequence[int] = (0, 0, 0, 0),
    *,
    exclude_padding: bool = False,
    ceil_mode: bool = False,
    data_layout: str = "NCHW",
    quant: Quant | None = None,
) -> Operator[Any]:
    """Pool by "MAX", "AVG" or "L2" (the root mean square), globally if `pool_size` is None.

    `pool_size` and `stride` are (width, height) or one number, and `padding` is (left, right, top, bottom). The input
    is float or, with `quant`, uint8 or int8. The library's quantized rounding varies by kernel, so an average may
    differ from it by one code.

    Examples
    --------
    >>> qpool.compat.acl.create_pooling_layer("L2")(np.float32([[[[1, 7]]]])).item()
    5.0
    """
    call = call_of(create_pooling_layer, locals())
    with call.checking():
        mode = _MODES[choice("pool_type", pool_type, _MODES)]
        if mode == "rms" and quant is not None:
            raise ValueError("pool_type 'L2' takes only floats, so quant must be None")
        layout = choice("data_layout", data_layout, ("NCHW", "NHWC"))
        left, right, top, bottom = integers("padding", padding, [4], 0)
        steps, ceil = _height_and_width("stride", stride), flag("ceil_mode", ceil_mode)
        count_padding = not flag("exclude_padding", exclude_padding)
        window: dict[str, Any] = {}
        if pool_size is not None:
            window = {"kernel": _height_and_width("pool_size", pool_size), "stride": steps, "ceil_mode": ceil}
            window |= {"padding": ((top, bottom), (left, right))}
            window |= {"count_include_pad": count_padding}
        elif left or right or top or bottom:
            raise ValueError(f"global pooling takes no padding, got {padding}")
        codes = None if quant is None else parameters.quant("quant", quant)
        job = pool(mode, layout=layout, input_quant=codes, rounding="half_away", **window)

    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, *((FLOATS, " without quant") if quant is None else (("uint8", "int8"), " with quant")))
        if ceil and window:
            for axis, step in zip(spatial_axes(layout, len(shape)), steps, strict=True):
                refuse_dropped_window(job.placement.windows(shape)[axis], step)
        return job

    return Translated(call, translate)


def _height_and_width(name: str, value: Any) -> tuple[int, ...]:
    return integers(name, value, [2])[::-1] if is_sequence(value) else (integer(name, value),) * 2
