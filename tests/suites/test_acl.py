"""Arm Compute Library's pooling layer."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qpool import Quant
from qpool.compat.acl import create_pooling_layer
from tests import arrays, reference
from tests.arrays import assert_pooled, refused

NAMES = {"MAX": "max_pool", "AVG": "avg_pool", "L2": "rms_pool"}
every_type = pytest.mark.parametrize("pool_type", NAMES)
both_layouts = pytest.mark.parametrize("layout", ["NCHW", "NHWC"])


@every_type
def test_global_pooling_suite(target, rng, pool_type):
    op = create_pooling_layer(pool_type)
    for shape in [(1, 1, 9, 9), (1, 2, 13, 13), (3, 1, 27, 27), (4, 3, 31, 31), (4, 2, 34, 34)]:
        x = rng.uniform(-1, 1, shape).astype(np.float32)
        assert_pooled(op.setup(x).run(), f"global_{NAMES[pool_type]}", x, layout="NCHW")


@every_type
@both_layouts
@pytest.mark.parametrize("exclude_padding", [False, True])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_size_is_width_first_and_padding_is_left_right_top_bottom(
    target, rng, pool_type, layout, exclude_padding, ceil_mode
):
    x = arrays.random(rng, (2, 9, 11, 13))
    op = create_pooling_layer(
        pool_type, (5, 3), 2, (2, 1, 1, 0), exclude_padding=exclude_padding, ceil_mode=ceil_mode, data_layout=layout
    )
    options = {"layout": layout, "ceil_mode": ceil_mode}
    if pool_type != "MAX":
        options["count_include_pad"] = not exclude_padding
    for each in (op, pickle.loads(pickle.dumps(op))):
        assert_pooled(each(x), NAMES[pool_type], x, (3, 5), 2, ((1, 0), (2, 1)), **options)


def test_stride_defaults_to_one_and_padding_counts(target):
    actual = create_pooling_layer("AVG", (2, 1), padding=(1, 0, 0, 0))(np.array([[[[2, 4, 8]]]], np.float32))
    assert actual.tolist() == [[[[1, 3, 6]]]]


@both_layouts
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_quantized_average_is_within_one_step(target, rng, layout, dtype):
    x, quant = arrays.random(rng, (2, 9, 11, 13), dtype), Quant(0.1, 10)
    op = create_pooling_layer("AVG", (3, 3), 2, (1, 1, 1, 1), exclude_padding=True, data_layout=layout, quant=quant)
    expected = reference.avg_pool(x, 3, 2, 1, layout=layout, input_quant=quant)
    assert op(x).dtype == dtype
    assert_allclose(op(x).astype(int), expected.astype(int), rtol=0, atol=1, strict=True)


def test_quantized_l2_is_refused():
    with refused((TypeError, ValueError), "L2"):
        create_pooling_layer("L2", (2, 2), quant=Quant(0.1, 10)).setup(np.zeros((1, 1, 4, 4), np.uint8))


def test_unknown_names_are_refused():
    with refused(ValueError, "pool_type", "MIN"):
        create_pooling_layer("MIN")
    with refused(ValueError, "data_layout", "CHWN"):
        create_pooling_layer("MAX", data_layout="CHWN")
