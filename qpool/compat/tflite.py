"""TFLite's (LiteRT's) pooling operators, as its built-in kernels compute them."""

import math
from typing import Any

import numpy as np

from qpool._checks import choice, integer
from qpool._operators import parameters
from qpool._operators.base import Operator
from qpool._planning.geometry import Shape
from qpool._planning.memory import DType
from qpool._quantization import Quant
from qpool.compat._translation import Job, Translated, call_of, check_dtype, pool

__all__ = ["create"]

_MODES = {"MAX_POOL_2D": "max", "AVERAGE_POOL_2D": "avg", "L2_POOL_2D": "rms"}
_ACTIVATIONS = {"NONE": None, "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
_CODES = ("int8", "uint8", "int16")


def create(
    op: str,
    filter_height: int,
    filter_width: int,
    stride_h: int,
    stride_w: int,
    padding: str = "VALID",
    *,
    activation: str = "NONE",
    quant: Quant | None = None,
) -> Operator[Any]:
    """Give "MAX_POOL_2D", "AVERAGE_POOL_2D" or "L2_POOL_2D" for NHWC arrays of float32, int8, uint8 or int16.

    `padding` is "VALID" or "SAME". `activation` is "NONE", "RELU", "RELU6" or "RELU_N1_TO_1"; on integers it needs
    `quant`, which input and output share.

    Examples
    --------
    >>> op = qpool.compat.tflite.create("AVERAGE_POOL_2D", 1, 2, 1, 2)
    >>> op(np.int8([-1, -2, 1, 2]).reshape(1, 1, 4, 1)).ravel()
    array([-2,  2], dtype=int8)
    """
    call = call_of(create, locals())
    with call.checking():
        mode, clamp = _MODES[choice("op", op, _MODES)], _ACTIVATIONS[choice("activation", activation, _ACTIVATIONS)]
        if quant is not None:
            parameters.quant("quant", quant)
            if mode == "rms":
                raise ValueError("L2_POOL_2D takes only floats, so quant must be None")
        job = pool(
            mode,
            kernel=(integer("filter_height", filter_height), integer("filter_width", filter_width)),
            stride=(integer("stride_h", stride_h), integer("stride_w", stride_w)),
            padding=choice("padding", padding, ("VALID", "SAME")).lower(),
            layout="NHWC",
            input_quant=quant,
            rounding="half_away",
            clamp=clamp if clamp is None or quant is None else [_code_of(bound, quant) for bound in clamp],
        )

    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, ("float32",) if mode == "rms" else ("float32", *_CODES))
        if clamp is not None and quant is None:
            check_dtype(dtype, ("float32",), " for an activation without quant")
        return job

    return Translated(call, translate)


def _code_of(bound: float, quant: Quant) -> float:
    """Quantize an activation's bound as TFLite does: divide in float32, and round half away from zero."""
    steps = float(np.float32(min(abs(bound) / quant.scale, 2**32)))
    return quant.zero_point + math.copysign(math.floor(steps + 0.5), bound)
