"""The three kinds of argmax index, and their ties."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qpool
from tests import arrays
from tests.arrays import assert_same, check, refused

KINDS = ["plane", "tensor", "window"]
IMAGE = np.array([[1, 9, 2, 3], [4, 5, 8, 6]], np.float32)


@pytest.mark.parametrize(
    ("index", "dtype", "expected"),
    [("plane", "int64", [1, 6, 1, 6]), ("tensor", "int64", [1, 6, 9, 14]), ("window", "uint32", [2, 1, 2, 1])],
)
def test_meaning_of_each_kind(target, index, dtype, expected):
    result = qpool.argmax_pool(np.stack([IMAGE, IMAGE]), 2, layout="CHW", index=index)
    assert result._fields == ("values", "indices")
    assert_same(result.values, np.array([[[9, 8]], [[9, 8]]], np.float32))
    assert_same(result.indices, np.array(expected, dtype).reshape(2, 1, 2))


def test_plane_is_the_default_and_spans_every_axis_without_a_layout(target):
    x = np.stack([IMAGE, IMAGE], axis=-1)
    assert qpool.argmax_pool(x, 2, layout="HWC").indices.tolist() == [[[1, 1], [6, 6]]]
    assert qpool.argmax_pool(x, (2, 2, 1)).indices.tolist() == [[[2, 3], [12, 13]]]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("winner", [7, np.nan])
def test_ties_follow_axis_order_whatever_the_memory_order(target, winner, order):
    x = np.array([[0, winner], [winner, 0]], np.float32, order=order)
    # Row-major order meets the top right first; column-major taps meet the bottom left, tap 1, first.
    for index in KINDS:
        assert_same(qpool.argmax_pool(x, 2, index=index).values, np.array([[winner]], np.float32))
        assert qpool.argmax_pool(x, 2, index=index).indices.item() == 1


def test_first_nan_beats_infinity_and_later_nans(target):
    x = np.array([np.inf, 1, np.nan, np.nan, np.inf], np.float32)
    assert [qpool.argmax_pool(x, 5, index=index).indices.item() for index in KINDS] == [2, 2, 2]


@pytest.mark.parametrize("dtype", arrays.FLOATS)
def test_zeros_of_either_sign_tie(target, dtype):
    x = np.tile(np.array([-0.0, 0.0, 0.0, -0.0], dtype), 35)
    assert_array_equal(qpool.argmax_pool(x, 2, index="window").indices, 0)


def test_padded_tap_can_win_only_a_window_index(target):
    x = np.array([[9, 1]], np.float32)
    window = {"kernel": (1, 3), "padding": (0, (1, 0))}
    assert qpool.argmax_pool(x, **window, index="window").indices.item() == 0
    assert qpool.argmax_pool(x[:, ::-1], **window, index="window").indices.item() == 2
    assert qpool.argmax_pool(x[:, ::-1], **window, index="plane").indices.item() == 1


@pytest.mark.parametrize("index", KINDS)
@pytest.mark.parametrize("dtype", arrays.DTYPES)
def test_many_ties_in_every_layout_and_memory_order(target, rng, dtype, index):
    shapes = {"NHWC": (2, 5, 6, 19), "NCHW": (2, 2, 5, 37), "HCW": (5, 3, 6), "DHWC": (4, 5, 6, 3)}
    for (layout, shape), order in product(shapes.items(), "CF"):
        x = arrays.with_ties(rng, arrays.random(rng, shape, dtype)).copy(order)
        check("argmax_pool", x, 3, 2, 1, layout=layout, index=index, ceil_mode=True)
        for size in (3, 8) * (index != "window"):
            check("adaptive_argmax_pool", x, size, layout=layout, index=index)


@pytest.mark.parametrize("dtype", [*arrays.TUNED, "int16", "int32"])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 3), (5, 3), (2, 4), (4, 4)])
def test_every_third_or_fourth_element_of_rows_around_a_vector_of_windows(target, rng, dtype, kernel, stride):
    for windows in (4, 5, 8, 9, 16, 17, 70):
        x = arrays.random(rng, (2, 5, (windows - 1) * stride + kernel), dtype)
        check("argmax_pool", x, kernel, stride, layout="CHW")
        check("argmax_pool", arrays.with_ties(rng, x), kernel, stride, layout="CHW", index="window")


@pytest.mark.parametrize("index", KINDS)
@pytest.mark.parametrize("dtype", arrays.TUNED)
def test_indices_are_wider_than_the_elements(target, dtype, index):
    for side, channels in [(17, 1), (17, 35), (260, 1), (260, 2)]:
        x = np.zeros((side, side, channels), dtype)
        x[-1, -2] = 1
        check("argmax_pool", x, side, layout="HWC", index=index)


def test_out_is_a_pair(target):
    out = (np.empty((1, 2), np.float32), np.empty((1, 2), np.int64))
    for result in (qpool.argmax_pool(IMAGE, 2, out=out), qpool.ArgmaxPool(2).setup(IMAGE, out=out).run()):
        assert result.values is out[0]
        assert result.indices is out[1]
    assert (out[0].tolist(), out[1].tolist()) == ([[9, 8]], [[1, 6]])


def test_bad_out_pair_is_refused_with_nothing_written():
    op, values = qpool.ArgmaxPool(2), np.zeros((1, 2), np.int64)
    x = IMAGE.astype(np.int64)
    for error, out in [
        ((TypeError, ValueError), values),
        (TypeError, (values, np.zeros((1, 2), np.int32))),
        (ValueError, (values, np.zeros((2, 1), np.int64))),
        (ValueError, (values, values)),
        (ValueError, (values, x[:1, :2])),
    ]:
        with refused(error, "ArgmaxPool", "out"):
            op(x, out=out)
    assert not values.any()


@pytest.mark.parametrize(
    ("operator", "options"),
    [
        ("ArgmaxPool", {"index": "flat"}),
        ("ArgmaxPool", {"index": "window", "dilation": 2}),
        ("MaxUnpool", {"index": "flat"}),
        ("MaxUnpool", {"index": "window", "dilation": 2}),
        ("AdaptiveArgmaxPool", {"index": "window"}),
    ],
)
def test_index_kind_is_checked_at_creation(operator, options):
    with refused(ValueError, operator, options["index"]):
        getattr(qpool, operator)(2, **options)
