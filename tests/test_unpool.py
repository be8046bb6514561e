"""Unpooling: where each value goes, which of two wins, and the indices that are refused."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qpool
from tests import arrays, reference
from tests.arrays import arrange, assert_same, refused

KINDS = ["plane", "tensor", "window"]
IMAGE = np.array([[1, 9, 2, 3], [4, 5, 8, 6]], np.float32)


@pytest.mark.parametrize("index", KINDS)
def test_unpool_puts_maxima_back_and_zeroes_the_rest(index):
    values, indices = qpool.argmax_pool(IMAGE, 2, index=index)
    expected = np.array([[0, 9, 0, 0], [0, 0, 8, 0]], np.float32)
    assert_same(qpool.max_unpool(values, indices, output_shape=(2, 4), kernel=2, index=index), expected)
    out = np.ones((2, 4), np.float32)
    assert qpool.MaxUnpool(2, index=index)(values, indices, (2, 4), out=out) is out
    assert_same(out, expected)


@pytest.mark.parametrize("index", KINDS)
@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_unpool_of_awkward_arrays(rng, arrangement, padding, index):
    shape, options = (2, 7, 8, 5), {"kernel": 3, "stride": 2, "padding": padding, "layout": "NHWC", "index": index}
    maxima, indices = reference.argmax_pool(arrays.random(rng, shape), **options)
    values, indices = arrange(arrays.random(rng, maxima.shape), arrangement), arrange(indices, arrangement)
    expected = reference.max_unpool(values, indices, shape, **options)
    assert_same(qpool.MaxUnpool(**options)(values, indices, shape), expected)
    if arrangement in arrays.WRITABLE:
        out = arrange(np.ones(shape, np.float32), arrangement)
        with arrays.only_view_written(out):
            qpool.MaxUnpool(**options)(values, indices, shape, out=out)
        assert_same(out, expected)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("index", ["plane", "tensor"])
def test_last_of_equal_indices_wins(index, order):
    values = np.array([[1, 2], [3, 4]], np.float32, order=order)
    indices = np.array([[0, 5], [5, 15]], order=order)
    assert qpool.MaxUnpool(2, index=index)(values, indices, (4, 4)).flat[5] == 3


def test_last_of_equal_indices_wins_on_any_thread_count(rng):
    values = arrays.random(rng, (4, 128, 128))
    indices = rng.integers(0, 1000, values.shape)
    for index in ("plane", "tensor"):
        expected = reference.max_unpool(values, indices, (4, 256, 256), 2, layout="CHW", index=index)
        for threads in (1, 2, 3):
            op = qpool.MaxUnpool(2, layout="CHW", index=index, threads=threads)
            assert_same(op(values, indices, (4, 256, 256)), expected)


@pytest.mark.parametrize("index", KINDS)
@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 0), (3, 3, 1), ((2, 3), (3, 2), 0)], ids=str)
def test_threads_share_out_one_image(rng, sharing, window, index):
    """The indices are drawn at random, so equal ones lie far apart."""
    images = [("HW", (40, 31), "C"), ("HWC", (21, 20, 3), "C"), ("HWC", (21, 20, 3), "F"), ("CHW", (1, 3, 200), "C")]
    for layout, shape, order in images:
        options = {"layout": layout, "index": index}
        maxima, best = reference.argmax_pool(arrays.random(rng, shape), *window, **options)
        values, indices = (np.asarray(each, order=order) for each in (maxima, rng.choice(best.ravel(), best.shape)))
        expected = reference.max_unpool(values, indices, shape, *window, **options)
        for threads in (1, 2):
            assert_same(qpool.MaxUnpool(*window, **options, threads=threads)(values, indices, shape), expected)


@pytest.mark.parametrize("index", KINDS)
def test_every_size_of_value_and_of_index(rng, index):
    for dtype, index_dtype in itertools.product(["bool", "float16", "float32", "int64"], arrays.INTEGERS):
        values, indices = reference.argmax_pool(arrays.random(rng, (2, 6, 9), dtype), 3, layout="CHW", index=index)
        expected = reference.max_unpool(values, indices, (2, 6, 9), 3, layout="CHW", index=index)
        assert_same(
            qpool.max_unpool(values, indices.astype(index_dtype), (2, 6, 9), 3, layout="CHW", index=index), expected
        )


@pytest.mark.parametrize("dtype", ["int8", "int16", ">i2", "int32"])
def test_a_negative_index_is_refused_even_if_its_bits_would_fit_the_output(dtype):
    lowest = arrays.limits(dtype)[0]
    with refused(ValueError, "MaxUnpool", lowest):
        qpool.MaxUnpool(2)(np.ones(2, np.uint8), np.array([0, lowest], dtype), (1 - int(lowest),))


def test_unpool_clamps_a_padded_tap_to_the_edge():
    op = qpool.MaxUnpool(3, padding=1, index="window")
    assert op(np.array([5, 7], np.float32), np.array([0, 2], np.uint32), (4,)).tolist() == [5, 0, 0, 7]


def test_unpool_by_position_has_no_limit_on_pooled_axes():
    actual = qpool.MaxUnpool((2, 2, 2, 2))(np.full((1, 1, 1, 1), 5), np.full((1, 1, 1, 1), 11), (2, 2, 2, 2))
    assert_same(actual, np.where(np.arange(16) == 11, 5, 0).reshape(2, 2, 2, 2))


def test_unpool_run_reads_current_arrays_and_clears_the_last_result():
    values, indices = np.array([5, 7], np.int8), np.array([0, 2])
    op = qpool.MaxUnpool(2).setup(values, indices, (4,))
    assert op.run().tolist() == [5, 0, 7, 0]
    values[:], indices[:] = [1, 2], [1, 3]
    assert op.run().tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize(
    ("index", "bad"),
    [("plane", -1), ("plane", 8), ("plane", 2**32), ("tensor", -(2**63)), ("tensor", 16), ("window", 4),
     ("window", 2**32 - 1)],
)  # fmt: skip
def test_each_run_checks_the_indices_before_writing(index, bad):
    values, indices = qpool.argmax_pool(np.stack([IMAGE, IMAGE]), 2, layout="CHW", index=index)
    out = np.empty((2, 2, 4), np.float32)
    op = qpool.MaxUnpool(2, layout="CHW", index=index).setup(values, indices, out.shape, out=out)
    op.run()
    out[...], indices[-1, -1, -1] = 3, bad
    with refused(ValueError, "MaxUnpool", bad):
        op.run()
    assert_array_equal(out, 3)


@pytest.mark.parametrize(
    ("error", "indices", "shape"),
    [
        (TypeError, np.zeros((3, 2), np.float32), (3, 4)),
        (ValueError, np.zeros((3, 1), np.int64), (3, 4)),
        (ValueError, np.zeros((3, 2), np.int64), (4,)),
        (ValueError, np.zeros((3, 2), np.int64), (2, 4)),
        (ValueError, np.zeros((3, 2), np.int64), (3, -4)),
    ],
)
def test_unpool_refuses_mismatched_arguments(error, indices, shape):
    with refused(error, "MaxUnpool"):
        qpool.MaxUnpool(2, layout="CW").setup(np.ones((3, 2), np.float32), indices, shape)


def test_a_call_is_planned_for_its_own_arguments_whatever_came_before():
    op, values, indices = qpool.MaxUnpool(2), np.int8([5, 7]), np.array([1, 2])
    shape = [4]
    for _ in range(2):
        assert_same(op(values, indices, shape), np.int8([0, 5, 7, 0]))
    shape[0] = 5
    assert_same(op(values, indices, shape), np.int8([0, 5, 7, 0, 0]))
    assert_same(op(values[::-1], indices, shape), np.int8([0, 7, 5, 0, 0]))
    assert_same(op(values[::-1], np.uint8([4, 0]), shape), np.int8([5, 0, 0, 0, 7]))
    with refused(ValueError, "MaxUnpool", "[0, 5)", 5):
        op(values[::-1], np.uint8([5, 0]), shape)
    with refused(TypeError, "MaxUnpool", "output_shape", 5.0):
        op(values[::-1], np.uint8([4, 0]), [5.0])


def test_an_unpooling_that_is_initialised_again_forgets_its_plan():
    op = qpool.MaxUnpool(2)
    for index, expected in [("plane", [0, 7, 0, 0]), ("window", [0, 5, 0, 7])]:
        op.__init__(2, index=index)
        assert op([5, 7], [1, 1], (4,)).tolist() == expected
