"""XNNPACK's argmax pooling, with its window indices."""

from collections.abc import Sequence

from qpool._checks import flag, integer, integers
from qpool._operators.base import Operator
from qpool._operators.binding import ArgmaxResult
from qpool._planning import jobs
from qpool._planning.geometry import Shape
from qpool._planning.memory import DType
from qpool.compat._translation import Job, Translated, call_of, check_dtype, placement

__all__ = ["create_argmax_pooling2d_nhwc_f32"]


def create_argmax_pooling2d_nhwc_f32(
    pooling_height: int, pooling_width: int, padding: Sequence[int] = (0, 0, 0, 0), tf_same_padding: bool = False
) -> Operator[ArgmaxResult]:
    """Give the maxima of float32 (N, H, W, C) in windows that do not overlap, and their uint32 window indices.

    `padding` is (top, right, bottom, left), and must be zero with `tf_same_padding`.

    Examples
    --------
    >>> op = qpool.compat.xnnpack.create_argmax_pooling2d_nhwc_f32(2, 2)
    >>> op(np.float32([[1, 9], [2, 3]]).reshape(1, 2, 2, 1)).indices.item()
    2
    """
    call = call_of(create_argmax_pooling2d_nhwc_f32, locals())
    with call.checking():
        kernel = integer("pooling_height", pooling_height), integer("pooling_width", pooling_width)
        top, right, bottom, left = sides = integers("padding", padding, [4], 0)
        if flag("tf_same_padding", tf_same_padding) and any(sides):
            raise ValueError(f"padding must be zero with tf_same_padding, got {sides}")
        pads = "same" if tf_same_padding else ((top, bottom), (left, right))
        job = jobs.Argmax(placement(kernel=kernel, padding=pads, layout="NHWC"), "window")

    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, ["float32"])
        return job

    return Translated(call, translate)
