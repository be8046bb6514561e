"""Results that lie a whole number of megabytes and a little after their input, which a GLIDE sends through a buffer."""

import math

import numpy as np
import pytest

from tests import arrays

MEGABYTE = 1 << 20


def check_at_distance(rng, name, shape, dtype, kernel, layout, distance):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(MEGABYTE + distance + size + 256, np.uint8)
    x, out = (np.ndarray(shape, dtype, buffer, 64 + start) for start in (0, MEGABYTE + distance))
    x[...] = arrays.random(rng, shape, dtype)
    if x.dtype.kind == "f":
        x.flat[x.size * 2 // 3] = np.nan
    with arrays.only_view_written(out):
        arrays.operator_class(name)(kernel, 1, kernel // 2, layout=layout).setup(x, out=out).run()
    arrays.assert_pooled(out, name, x, kernel, 1, kernel // 2, layout=layout)


@pytest.mark.parametrize(("name", "dtype"), [("max_pool", "float32"), ("avg_pool", "float32"), ("min_pool", "uint8")])
@pytest.mark.parametrize(
    ("shape", "layout"),
    [((3, 90, 203), "CHW"), ((70, 100, 3), "HWC"), ((9, 1500), "CW"), ((5, 4096), "HW"), ((4, 4100), "HW")],
    ids=str,
)
def test_rows_that_fill_the_buffer_several_times_or_do_not_fit(relaying, target, rng, name, dtype, shape, layout):
    pitch = math.prod(shape[layout.index("W") :]) * np.dtype(dtype).itemsize
    for kernel, distance in [(3, 128), (5, 80 + pitch), (7, 128 - pitch)]:
        check_at_distance(rng, name, shape, dtype, kernel, layout, distance)
