"""MegEngine's pooling, float and quantized."""

from typing import Any

from qpool._checks import choice, integer
from qpool._operators import parameters
from qpool._operators.base import Operator
from qpool._planning.geometry import Shape
from qpool._planning.memory import DType
from qpool._quantization import Quant
from qpool.compat._translation import FLOATS, Job, Translated, call_of, check_dtype, pool

__all__ = ["create_pooling"]


def create_pooling(
    mode: str,
    pad_h: int = 0,
    pad_w: int = 0,
    stride_h: int = 2,
    stride_w: int = 2,
    window_h: int = 2,
    window_w: int = 2,
    *,
    quant: Quant | None = None,
    format: str = "NCHW",
) -> Operator[Any]:
    """Pool in mode "MAX", "AVERAGE" or "AVERAGE_COUNT_EXCLUDE_PADDING".

    The input is float or int8, or with `quant` uint8, int8 or int32. An int32 average is exact, where MegEngine's
    passes through float32.

    Examples
    --------
    >>> op = qpool.compat.megengine.create_pooling("AVERAGE", quant=qpool.Quant(0.1, 128))
    >>> op(np.uint8([[[[1, 2], [3, 4]]]])).item()
    3
    """
    call = call_of(create_pooling, locals())
    with call.checking():
        choice("mode", mode, ("MAX", "AVERAGE", "AVERAGE_COUNT_EXCLUDE_PADDING"))
        job = pool(
            "max" if mode == "MAX" else "avg",
            kernel=(integer("window_h", window_h), integer("window_w", window_w)),
            stride=(integer("stride_h", stride_h), integer("stride_w", stride_w)),
            padding=(integer("pad_h", pad_h, 0), integer("pad_w", pad_w, 0)),
            layout=choice("format", format, ("NCHW", "NHWC")),
            count_include_pad=mode == "AVERAGE",
            input_quant=None if quant is None else parameters.quant("quant", quant),
            rounding="trunc" if mode == "AVERAGE" and quant is None else "half_away",
        )

    def translate(shape: Shape, dtype: DType | None) -> Job:
        if quant is None:
            check_dtype(dtype, [*FLOATS, "int8"], " without quant")
        else:
            check_dtype(dtype, ["uint8", "int8", "int32"], " with quant")
        return job

    return Translated(call, translate)
