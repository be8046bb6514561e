"""PaddlePaddle's pool2d."""

from collections.abc import Sequence
from typing import Any

from qpool._checks import choice, flag, integers
from qpool._operators.base import Operator
from qpool._planning.geometry import Shape
from qpool._planning.layouts import Fixed, spatial_axes
from qpool._planning.memory import DType
from qpool.compat._translation import (
    FLOATS,
    Job,
    Translated,
    call_of,
    check_dtype,
    placement,
    pool,
    refuse_dropped_window,
)

__all__ = ["create_pool2d"]


def create_pool2d(
    pooling_type: str,
    ksize: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    *,
    global_pooling: bool = False,
    ceil_mode: bool = False,
    exclusive: bool = True,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Operator[Any]:
    """Pool floats by "max" or "avg".

    `paddings` is (h, w) or (top, bottom, left, right). With `adaptive`, `ksize` is the output size. A shape for which
    Paddle's ceil mode gives a window with no input in it is refused.

    Examples
    --------
    >>> op = qpool.compat.paddle.create_pool2d("avg", (1, 2), (1, 2), ceil_mode=True)
    >>> op(np.float32([[[[1, 3, 8]]]]))
    array([[[[2., 8.]]]], dtype=float32)
    """
    call = call_of(create_pool2d, locals())
    with call.checking():
        mode = choice("pooling_type", pooling_type, ("max", "avg"))
        layout = choice("data_format", data_format, ("NCHW", "NHWC"))
        algorithm = choice("padding_algorithm", padding_algorithm, ("EXPLICIT", "SAME", "VALID"))
        ceil, count_padding = flag("ceil_mode", ceil_mode), not flag("exclusive", exclusive)
        is_global, is_adaptive = flag("global_pooling", global_pooling), flag("adaptive", adaptive)
        if is_global and is_adaptive:
            raise ValueError("global_pooling and adaptive contradict each other: set only one")
        if is_global:
            job = pool(mode, layout=layout)
        elif is_adaptive:
            job = pool(mode, output_size=integers("ksize", ksize, [2]), layout=layout)
        else:
            kernel, steps = integers("ksize", ksize, [2]), integers("strides", strides, [2])
            sides = integers("paddings", paddings, [2, 4], 0)
            explicit = sides if len(sides) == 2 else (sides[:2], sides[2:])
            padding = explicit if algorithm == "EXPLICIT" else algorithm.lower()
            job = pool(
                mode, kernel=kernel, stride=steps, padding=padding, layout=layout, count_include_pad=count_padding
            )

    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, FLOATS)
        if is_global or is_adaptive:
            return job
        axes, pads = spatial_axes(layout, len(shape)), 0 if algorithm == "VALID" else padding
        if algorithm == "SAME":  # Unlike qpool, Paddle applies ceil mode on top of named padding.
            same = job.placement.windows(shape)
            pads = tuple((same[axis].before, same[axis].after) for axis in axes)  # type: ignore[assignment]
        windows = placement(kernel=kernel, stride=steps, padding=pads, ceil_mode=ceil, layout=layout).windows(shape)
        for axis, stride in zip(axes, steps, strict=True):
            if ceil:
                refuse_dropped_window(windows[axis], stride)
            # Paddle's divisor takes the trailing padding to be as long as the leading.
            windows[axis] = windows[axis]._replace(after=windows[axis].before)
        return job._replace(placement=Fixed(tuple(windows)))

    return Translated(call, translate)
