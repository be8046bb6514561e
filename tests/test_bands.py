"""An argmax of large whole windows searches only the best band of each, and must still find the first winner."""

import numpy as np
import pytest

import qpool
from tests import arrays, reference
from tests.arrays import assert_same, check
from tests.test_routes import DTYPES, tied
from tests.tunings import tuned

SHAPES = [("W", (301,)), ("CHW", (3, 37, 41)), ("HWC", (23, 9, 3)), ("NHWC", (2, 8, 11, 17)), ("DHW", (5, 6, 33))]


@pytest.fixture
def banding(recipes):
    """Band every argmax of whole windows. Only such an argmax makes a recipe, so one shows that this worked."""
    with tuned("banding"):
        yield
    assert recipes


def whole(layout, shape):
    return tuple(size for letter, size in zip(layout, shape, strict=True) if letter in "DHW")


@pytest.mark.parametrize("index", ["plane", "tensor", "window"])
@pytest.mark.parametrize("dtype", [*DTYPES, "bool"])
def test_ties_between_bands(target, rng, banding, dtype, index):
    for layout, shape in SHAPES:
        check("argmax_pool", tied(rng, shape, dtype), whole(layout, shape), layout=layout, index=index)


@pytest.mark.parametrize(("ground", "winners"), [(-np.inf, (1, 1)), (np.inf, (-np.nan, np.nan)), (-1, (-0.0, 0.0))])
@pytest.mark.parametrize("index", ["plane", "window"])
def test_the_first_of_two_winners_at_any_places(target, rng, banding, index, ground, winners):
    x = np.zeros((19, 17), np.float32)
    operator = qpool.ArgmaxPool(x.shape, layout="HW", index=index).setup(x)
    for place in range(x.size):
        x[...] = ground
        x.flat[[place, rng.integers(x.size)]] = winners
        actual, expected = operator.run(), reference.argmax_pool(x, x.shape, layout="HW", index=index)
        assert_same(actual, expected)
        assert np.signbit(actual[0]) == np.signbit(expected[0])


@pytest.mark.parametrize("index", ["plane", "tensor", "window"])
@pytest.mark.parametrize("kernel", [(7, 1, 9), (1, 8, 1), (1, 8, 9), (7, 8, 1)], ids=str)
def test_axes_that_are_kept(target, rng, banding, kernel, index):
    check("argmax_pool", tied(rng, (2, 7, 8, 9, 2), "float32"), kernel, layout="NDHWC", index=index)


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_awkward_inputs(target, rng, banding, arrangement):
    for layout in ["NHWC", "NCHW"]:
        x = arrays.arrange(tied(rng, (3, 12, 21, 13), "float32"), arrangement)
        check("adaptive_argmax_pool", x, 1, layout=layout)


@pytest.mark.parametrize("arrangement", [*arrays.WRITABLE, "byte_swapped"])
def test_awkward_outputs(target, rng, banding, arrangement):
    x = tied(rng, (3, 20, 21, 2), "float32")
    expected = reference.adaptive_argmax_pool(x, 1, layout="NHWC")
    outs = tuple(arrays.arrange(np.zeros_like(each), arrangement) for each in expected)
    with arrays.only_view_written(*outs):
        qpool.adaptive_argmax_pool(x, 1, layout="NHWC", out=outs)
    for actual, wanted in zip(outs, expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("shape", [(1001, 703, 1), (301, 203, 3), (67, 65, 301)], ids=str)
def test_large_windows_are_banded(target, rng, recipes, shape, threads):
    x = rng.integers(0, 3000, shape).astype(np.float32)
    values, places = qpool.adaptive_argmax_pool(x, 1, layout="HWC", threads=threads)
    np.testing.assert_array_equal(values.ravel(), x.max((0, 1)))
    np.testing.assert_array_equal(places.ravel(), x.reshape(-1, shape[-1]).argmax(0))
    assert recipes[0].useful_threads > 1
