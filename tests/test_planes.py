"""Many planes pooled as channels, and the transposing copy that this rests on."""

import itertools

import numpy as np
import pytest

import qpool
from tests import arrays
from tests.arrays import check
from tests.tunings import tuned

PLANES = [64, 65, 127, 200]


def test_small_planes_are_turned_and_large_or_whole_ones_are_not(recipes, target):
    for shape, padding in [((259, 9, 9), 1), ((259, 500, 500), 1), ((259, 9, 4), 0), ((259, 4, 4), 0)]:
        with tuned("unplucked"):
            qpool.MaxPool(4, 2, padding, layout="CHW").setup(np.empty(shape, np.uint8))
    assert [recipe.grid.turned for recipe in recipes] == [True, False, True, False]


@pytest.mark.parametrize("name", [name for name in arrays.FUNCTIONS if "argmax" not in name])
def test_every_reduction(turning, target, rng, name):
    for dtype in arrays.dtypes_of(name):
        check(name, arrays.random(rng, (67, 6, 7), dtype, summable=True), layout="CHW", **arrays.FUNCTIONS[name])


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_planes_on_both_sides_of_each_size_of_square(turning, target, rng, dtype):
    for planes, width in zip(itertools.cycle(PLANES), [3, 4, 5, 7, 8, 9, 15, 16, 17, 18, 31, 33], strict=False):
        x = arrays.random(rng, (planes, width), dtype)
        check("max_pool", x, 2, 1, layout="CW")
        check("avg_pool", x, 3, 2, 1, layout="CW")


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("width", range(4, 17))
def test_planes_shorter_than_a_square(turning, target, rng, dtype, width):
    for planes in [18, 19, 34, 35, 66, 67, 68, 131]:  # On both sides of a vector of them, and the last three.
        x = arrays.random(rng, (planes, width), dtype)
        check("max_pool", x, 2, 1, layout="CW")
    for room in [0, 1]:
        out = np.zeros((planes + 1, width - 1 + room), dtype)[:planes, : width - 1]
        with arrays.only_view_written(out):
            qpool.max_pool(x, 2, 1, layout="CW", out=out)
        arrays.assert_pooled(out, "max_pool", x, 2, 1, layout="CW")


@pytest.mark.parametrize("dtype", arrays.TUNED)
@pytest.mark.parametrize(("kernel", "stride", "padding"), [(2, 2, 0), (3, 3, 0), (5, 3, 2), (9, 1, 4), (8, 2, 0)])
def test_windows_that_leave_rows_and_columns_over(turning, target, rng, dtype, kernel, stride, padding):
    for shape, layout in [((65, 11, 13), "CHW"), ((64, 9, 10, 11), "CDHW")]:
        x = arrays.random(rng, shape, dtype)
        check("min_pool", x, kernel, stride, padding, layout=layout)
        check(
            "avg_pool", x, kernel, stride, padding, layout=layout, count_include_pad=kernel == 5, ceil_mode=kernel > 2
        )


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_tiny_planes_that_are_read_past_their_last_window(turning, target, rng, dtype):
    for side, kernel, stride in [(3, 2, 2), (5, 3, 3), (4, 3, 2), (5, 2, 4), (2, 1, 2), (9, 1, 9)]:
        for name, layout in itertools.product(["max_pool", "avg_pool"], ["CHW", "CDHW"]):
            x = arrays.random(rng, (70, *[side] * (len(layout) - 1)), dtype)
            check(name, x, kernel, stride, layout=layout)


@pytest.mark.parametrize("layout", ["CW", "CHW", "CDHW"])
def test_an_axis_too_long_for_scratch_memory_and_mostly_unread(turning, target, rng, layout):
    x = arrays.random(rng, (70, 100_000, 2, 2)[: len(layout)], "uint8")
    strides = (100_000, 2, 2)[: len(layout) - 1]
    expected = x[:, :2].max(tuple(range(1, x.ndim)), keepdims=True)
    arrays.assert_same(qpool.max_pool(x, 2, strides, layout=layout), expected)


@pytest.mark.parametrize("dtype", arrays.TUNED)
@pytest.mark.parametrize("width", [2, 3, 5, 7])
def test_windows_as_wide_as_their_planes(turning, target, rng, dtype, width):
    for shape, layout in [((70, 13, width), "CHW"), ((65, 8, width, width), "CDHW")]:
        x = arrays.random(rng, shape, dtype)
        check("max_pool", x, width, 1, layout=layout)
        check("avg_pool", x, width, layout=layout)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_planes_that_are_prefetched(turning, uncached, target, rng, dtype):
    x = arrays.random(rng, (200, 9, 11), dtype)
    check("max_pool", x, 3, 1, 1, layout="CHW")
    check("avg_pool", x, 4, layout="CHW")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("shape", [(1500, 9, 9), (70, 90, 80), (64, 1, 9000), (64, 3, 40_000)], ids=str)
def test_tiles_of_some_planes_rows_or_columns(turning, target, rng, dtype, shape):
    x = rng.integers(0, 256, shape).astype(dtype)
    kernel = (min(shape[1], 3), 5)
    windows = np.lib.stride_tricks.sliding_window_view(x, kernel, (1, 2))[:, ::2, ::2]
    for threads in (1, 2):
        arrays.assert_same(qpool.max_pool(x, kernel, 2, layout="CHW", threads=threads), windows.max((3, 4)))
        sums = qpool.sum_pool(x, kernel, 2, layout="CHW", threads=threads)
        np.testing.assert_array_equal(sums, windows.sum((3, 4)))


def test_a_nan_stays_in_its_own_plane_and_windows(turning, target, rng):
    x = arrays.random(rng, (900, 7, 7))
    x[450, 3, 3] = x[899, 6, 0] = np.nan
    check("max_pool", x, 4, 1, 1, layout="CHW")


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64"])
def test_a_result_in_the_other_layout(target, rng, dtype):
    for channels, width in zip(PLANES, [5, 19, 32, 33], strict=True):
        x = arrays.random(rng, (2, 9, width, channels), dtype)
        out = arrays.arrange(np.zeros((2, 8, width - 1, channels), dtype), "last_axis_first")
        with arrays.only_view_written(out):
            qpool.max_pool(x, 2, 1, layout="NHWC", out=out)
        arrays.assert_pooled(out, "max_pool", x, 2, 1, layout="NHWC")


@pytest.mark.parametrize("dtype", arrays.TUNED)
@pytest.mark.parametrize("shape", [(70, 6, 5, 7), (3, 9, 40, 33), (2, 8, 3, 7, 19)], ids=str)
def test_an_axis_that_is_kept_between_pooled_ones(target, rng, dtype, shape):
    x, layout = arrays.random(rng, shape, dtype), "NDHWC"[: len(shape)]
    for kernel, stride, padding in [(2, 2, 0), (3, 1, 1), (3, 2, 1), (5, 3, 0), (6, 1, 2)]:
        for name in ["max_pool", "avg_pool"]:
            check(name, x, (kernel, 1, kernel), (stride, 1, stride), (padding, 0, padding), layout=layout)
    check("adaptive_avg_pool", x, (4, shape[2], 3), layout=layout)


@pytest.mark.parametrize(("dtype", "ignore"), [("int32", None), ("uint8", 3), ("float32", np.nan), ("int64", 3)])
@pytest.mark.parametrize("shape", [(20_000, 8, 8), (5000, 16, 16), (1000, 16, 16, 16)], ids=str)
def test_planes_that_are_mostly_skipped_stay_within_scratch_memory(target, rng, recipes, shape, dtype, ignore):
    """Reading such planes to their ends would multiply what a tile holds."""
    x, layout = rng.integers(0, 100, shape, np.uint8).astype(dtype), "C" + "DHW"[1 - len(shape) :]
    corners = x[(slice(None), *[slice(1)] * (len(shape) - 1))]
    for pool in (qpool.avg_pool, qpool.max_pool):
        np.testing.assert_array_equal(pool(x, 1, shape[1], layout=layout, ignore=ignore), corners)
    assert max(recipe.scratch_bytes for recipe in recipes) < 4_000_000
