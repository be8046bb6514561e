"""PaddlePaddle's pool2d."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qpool.compat.paddle import create_pool2d
from tests import arrays
from tests.arrays import assert_pooled, refused, to_layout

both_formats = pytest.mark.parametrize("layout", ["NCHW", "NHWC"])


@both_formats
@pytest.mark.parametrize(
    ("pooling_type", "options", "window", "size"),
    [
        ("max", {}, (2, 2), (3, 3)),
        ("max", {"global_pooling": True}, (6, 7), (1, 1)),
        ("max", {"ceil_mode": True}, (2, 2), (3, 4)),
        ("avg", {"ceil_mode": True}, (2, 2), (3, 4)),
    ],
)
def test_suite(target, rng, layout, pooling_type, options, window, size):
    x = rng.uniform(-1, 1, (3, 3, 6, 7)).astype(np.float32)
    reduce, (height, width) = np.max if pooling_type == "max" else np.mean, window
    expected = np.empty((3, 3, *size), np.float32)
    for row, column in np.ndindex(size):
        block = x[..., row * height : (row + 1) * height, column * width : (column + 1) * width]
        expected[..., row, column] = reduce(block, axis=(2, 3))
    op = create_pool2d(pooling_type, (2, 2), (2, 2), **options, data_format=layout)
    actual = op.setup(to_layout(x, "NCHW", layout)).run()
    assert_allclose(actual, to_layout(expected, "NCHW", layout), rtol=0, atol=2e-5, strict=True)


@both_formats
@pytest.mark.parametrize("pooling_type", ["max", "avg"])
@pytest.mark.parametrize(
    ("options", "name", "equivalent"),
    [
        ({}, "{}_pool", {"kernel": (3, 4), "stride": 1}),
        ({"paddings": (1, 2)}, "{}_pool", {"kernel": (3, 4), "stride": 1, "padding": (1, 2)}),
        ({"paddings": (0, 1, 2, 3)}, "{}_pool", {"kernel": (3, 4), "stride": 1, "padding": ((0, 1), (2, 3))}),
        ({"padding_algorithm": "SAME"}, "{}_pool", {"kernel": (3, 4), "stride": 1, "padding": "same"}),
        ({"padding_algorithm": "VALID", "paddings": (1, 1)}, "{}_pool", {"kernel": (3, 4), "stride": 1}),
        ({"adaptive": True}, "adaptive_{}_pool", {"output_size": (3, 4)}),
        ({"global_pooling": True, "paddings": (1, 1)}, "global_{}_pool", {}),
    ],
)
def test_options(target, rng, layout, pooling_type, options, name, equivalent):
    x = arrays.random(rng, (2, 7, 9, 10))
    actual = create_pool2d(pooling_type, (3, 4), **options, data_format=layout)(x)
    assert_pooled(actual, name.format(pooling_type), x, **equivalent, layout=layout)


@pytest.mark.parametrize("pooling_type", ["max", "avg"])
def test_ceil_mode_window_that_paddle_fills_with_junk_is_refused(pooling_type):
    op = create_pool2d(pooling_type, (2, 2), (2, 2), (1, 1), ceil_mode=True)
    assert op.setup(np.zeros((1, 1, 4, 4), np.float32)).run().shape == (1, 1, 3, 3)
    for size in [(5, 4), (4, 5)]:
        with refused(ValueError, "ceil"):
            op.setup(np.zeros((1, 1, *size), np.float32))


def test_global_and_adaptive_together_are_refused():
    with refused(ValueError, "global_pooling", "adaptive"):
        create_pool2d("avg", (2, 2), global_pooling=True, adaptive=True)


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_inclusive_average_counts_trailing_padding_as_paddle_does_or_refuses(target, rng, ceil_mode):
    kernel, stride = 4, 2
    for size, before, after in product((6, 7), range(3), range(3)):
        x = rng.random((1, 1, 1, size), np.float32)
        try:
            paddings = (0, 0, before, after)
            actual = create_pool2d("avg", (1, kernel), (1, stride), paddings, exclusive=False, ceil_mode=ceil_mode)(x)
        except ValueError:
            assert before != after
            continue
        starts = range(-before, size + after - kernel + (stride if ceil_mode else 1), stride)
        expected = [x[..., max(at, 0) : at + kernel].sum() / (min(at + kernel, size + before) - at) for at in starts]
        assert_allclose(actual.ravel(), expected, rtol=2e-5, err_msg=f"size {size}, paddings {paddings}")


@pytest.mark.parametrize(
    ("argument", "value"),
    [("pooling_type", "min"), ("padding_algorithm", "FULL"), ("data_format", "CHWN"), ("paddings", (1, 1, 1))],
)
def test_unknown_values_are_refused(argument, value):
    with refused(ValueError, argument, value):
        create_pool2d(**{"pooling_type": "max", "ksize": (2, 2), argument: value})
