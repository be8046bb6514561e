"""Padded rows that a SLIDE takes where they are, leaving their clipped windows to SEGMENTS."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpool
from tests import arrays
from tests.arrays import check
from tests.tunings import tuned

WINDOWS = [(4, 1, 1), (5, 2, 2), (13, 2, 6), (7, 3, 3), (11, 4, 5), (8, 4, 7), (2, 4, 1), (6, 1, 5)]
QUANTS = {"input_quant": qpool.Quant(0.5, 100), "output_quant": qpool.Quant(0.7, 3)}


def test_long_rows_are_hemmed_and_short_or_dilated_ones_are_not(recipes, target):
    for shape, dilation in [((33, 9001), 1), ((3301, 15), 1), ((33, 9001), 2)]:
        qpool.AvgPool(11, 4, 5, dilation=dilation, layout="CW").setup(np.empty(shape, np.float32))
    assert [any(step.hemmed for step in recipe.steps) for recipe in recipes] == [True, False, False]


@pytest.mark.parametrize("name", ["max_pool", "min_pool", "avg_pool", "sum_pool", "rms_pool"])
def test_every_dtype_on_rows_with_few_or_no_whole_windows(hemming, target, rng, name):
    shapes = itertools.cycle([(9, 5), (1, 14), (17, 37), (3, 150), (8, 70)])
    for dtype, window in itertools.product(arrays.dtypes_of(name), WINDOWS):
        check(name, arrays.random(rng, next(shapes), dtype, summable=True), *window, layout="CW")


@pytest.mark.parametrize(
    "options",
    [{"count_include_pad": True}, {"divisor": 7}, {"divisor": 50}, {"clamp": (1, 9)}, {"ignore": 3}],
    ids=str,
)
def test_each_way_to_finish_a_mean(hemming, target, rng, options):
    for dtype, window, ceil_mode in itertools.product(["float32", "uint8"], WINDOWS[:5], [False, True]):
        x = rng.integers(0, 12, (9, 132)).astype(dtype)
        check("avg_pool", x, *window, layout="CW", ceil_mode=ceil_mode, **options)
        if dtype == "uint8":
            check("avg_pool", x, *window, layout="CW", ceil_mode=ceil_mode, **options, **QUANTS)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("shape", [(700, 301), (2, 300_003)], ids=str)
def test_tiles_of_many_rows_or_part_of_one(recipes, hemming, sharing, target, rng, dtype, shape):
    x = rng.integers(1, 256, shape).astype(dtype)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (5, 5)]), 11, 1)[:, ::4]
    for threads in (1, 2):
        arrays.assert_same(qpool.MaxPool(11, 4, 5, layout="CW", threads=threads).setup(x).run(), windows.max(2))
        np.testing.assert_array_equal(qpool.sum_pool(x, 11, 4, 5, layout="CW", threads=threads), windows.sum(2))
    assert min(recipe.useful_threads for recipe in recipes) > 1


def test_a_nan_or_infinity_stays_in_its_own_row(hemming, target, rng):
    x = arrays.random(rng, (11, 90))
    x[1, 0], x[3, -1], x[5, 0], x[7, -1] = np.nan, np.nan, np.inf, -np.inf
    for name, window in itertools.product(["max_pool", "avg_pool"], WINDOWS):
        check(name, x, *window, layout="CW")


@given(st.data(), st.integers(2, 13), st.integers(1, 4), st.integers(13, 200), st.booleans())
def test_any_padding(data, kernel, stride, width, ceil_mode):
    name, dtype = data.draw(st.sampled_from(list(itertools.product(["max_pool", "avg_pool"], arrays.TUNED))))
    padding = data.draw(st.tuples(st.integers(0, kernel - 1), st.integers(0, kernel - 1)))
    x = arrays.random(np.random.default_rng(width), (2, 5, width), dtype)
    with tuned("hemming"):
        check(name, x, kernel, stride, (padding,), layout="NCW", ceil_mode=ceil_mode)
