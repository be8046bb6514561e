"""QNNPACK's global average pooling, bit for bit."""

from typing import Any

import numpy as np

from qpool._checks import integer
from qpool._operators.base import Operator
from qpool._planning.geometry import Shape
from qpool._planning.memory import DType
from qpool._quantization import Quant
from qpool.compat._translation import Job, Translated, call_of, check_dtype, pool

__all__ = ["create_global_average_pooling_nwc_q8"]


def create_global_average_pooling_nwc_q8(
    input_zero_point: int,
    input_scale: float,
    output_zero_point: int,
    output_scale: float,
    output_min: int = 0,
    output_max: int = 255,
) -> Operator[Any]:
    """Average uint8 codes of shape (N, W, C) over W, giving (N, C).

    The ratio of the input's scale to the output's must lie in [2**-8, 2**8).

    Examples
    --------
    >>> op = qpool.compat.qnnpack.create_global_average_pooling_nwc_q8(0, 1.0, 10, 0.5)
    >>> op(np.uint8([[[1], [2]]]))
    array([[13]], dtype=uint8)
    """
    call = call_of(create_global_average_pooling_nwc_q8, locals())
    with call.checking():
        source = Quant(input_scale, integer("input_zero_point", input_zero_point, 0, 255))
        target = Quant(output_scale, integer("output_zero_point", output_zero_point, 0, 255))
        ratio = source.scale / target.scale
        if not 2**-8 <= np.float32(min(ratio, 2**8)) < 2**8:
            raise ValueError(f"the ratio of input_scale to output_scale must lie in [2**-8, 2**8), got {ratio}")
        low = integer("output_min", output_min, 0, 255)
        clamp = low, integer("output_max", output_max, low, 255)
        job = pool(
            "avg", layout="NWC", keepdims=False, input_quant=source, output_quant=target, rounding="fp32", clamp=clamp
        )

    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, ["uint8"])
        return job

    return Translated(call, translate)
