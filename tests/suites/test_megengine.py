"""MegEngine's quantized pooling."""

import numpy as np
import pytest

from qpool import Quant
from qpool.compat.megengine import create_pooling
from tests import arrays
from tests.arrays import assert_pooled, assert_same, refused, to_layout

EXCLUDE = "AVERAGE_COUNT_EXCLUDE_PADDING"
BYTES = np.array([[90, 136, 85], [48, 9, 226], [118, 109, 87]], np.uint8)
WORDS = np.array([[12315, 10086, 10010], [12306, 23333, 19191], [9987, 12450, 12345]], np.int32)
MODES = {
    "MAX": ("max_pool", {}),
    "AVERAGE": ("avg_pool", {"count_include_pad": True}),
    EXCLUDE: ("avg_pool", {}),
}
both_formats = pytest.mark.parametrize("layout", ["NCHW", "NHWC"])


@both_formats
@pytest.mark.parametrize(
    ("image", "quant", "mode", "expected"),
    [
        (BYTES, Quant(0.1, 128), "MAX", [[90, 136], [118, 226]]),
        (BYTES, Quant(0.1, 128), "AVERAGE", [[119, 119], [106, 108]]),
        (BYTES, Quant(0.1, 128), EXCLUDE, [[90, 111], [83, 108]]),
        (WORDS, Quant(0.233), "MAX", [[12315, 10086], [12306, 23333]]),
    ],
)
def test_suite(target, layout, image, quant, mode, expected):
    op = create_pooling(mode, 1, 1, 2, 2, 2, 2, quant=quant, format=layout)
    actual = op.setup(to_layout(image[None, None], "NCHW", layout)).run()
    assert_same(actual, to_layout(np.array([[expected]], image.dtype), "NCHW", layout))


@both_formats
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("dtype", "quant"), [("uint8", Quant(0.1, 77)), ("int8", Quant(2)), ("int32", Quant(0.2)), ("float32", None)]
)
def test_modes_with_unequal_axes(target, rng, layout, mode, dtype, quant):
    x = arrays.random(rng, (2, 9, 11, 19), dtype)
    name, options = MODES[mode]
    actual = create_pooling(mode, 1, 2, 2, 3, 3, 4, quant=quant, format=layout)(x)
    assert_pooled(
        actual, name, x, (3, 4), (2, 3), (1, 2), layout=layout, input_quant=quant, rounding="half_away", **options
    )


@pytest.mark.parametrize(
    ("mode", "quant", "expected"),
    [("AVERAGE", None, [2, -2]), (EXCLUDE, None, [3, -3]), ("AVERAGE", Quant(1), [3, -3])],
)
def test_only_the_plain_int8_average_truncates(target, mode, quant, expected):
    x = np.array([[[[2, 3, -2, -3], [2, 3, -2, -3]]]], np.int8)
    assert_same(create_pooling(mode, quant=quant)(x), np.array([[[expected]]], np.int8))


def test_one_operator_rounds_by_the_dtype_of_each_setup(target):
    x, op = np.array([[[[2, 3], [3, 3]]]]), create_pooling("AVERAGE")
    assert [op.setup(x.astype(dtype)).run().item() for dtype in ("float32", "int8", "float32")] == [2.75, 2, 2.75]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64"])
def test_other_integers_need_quant(mode, dtype):
    op = create_pooling(mode)
    with refused((TypeError, ValueError), "quant", dtype):
        op.setup(np.zeros((1, 1, 4, 4), dtype))


def test_unknown_names_are_refused():
    with refused(ValueError, "mode", "MEDIAN"):
        create_pooling("MEDIAN")
    with refused(ValueError, "format", "NCHW4"):
        create_pooling("MAX", format="NCHW4")
