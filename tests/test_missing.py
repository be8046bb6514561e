"""`ignore` and `min_count`."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qpool
from qpool._kernels.engine import Kind
from qpool._planning.grid import W
from tests import arrays, reference
from tests.arrays import FLOATS, FUNCTIONS, INTEGERS, assert_same, check, limits, refused
from tests.tunings import tuned

NAMES = [name for name in FUNCTIONS if arrays.reduction(name) in ("max", "min", "avg", "sum")]
HOLE = -9999


@pytest.mark.parametrize(
    ("name", "min_count", "expected"),
    [
        ("max_pool", 1, [6, -4, HOLE, 9]),
        ("min_pool", 1, [2, -4, HOLE, 3]),
        ("avg_pool", 1, [4, -4, HOLE, 6]),
        ("sum_pool", 1, [8, -4, HOLE, 18]),
        ("max_pool", 2, [6, HOLE, HOLE, 9]),
        ("avg_pool", 3, [HOLE, HOLE, HOLE, 6]),
        ("sum_pool", 4, [HOLE, HOLE, HOLE, HOLE]),
    ],
)
def test_known_answers(target, name, min_count, expected):
    x = np.array([2, HOLE, 6, HOLE, HOLE, -4, HOLE, HOLE, HOLE, 3, 6, 9])
    pool = getattr(qpool, name)
    for dtype in ("int16", "int32", "int64", "float32", "float64"):
        assert_allclose(pool(x.astype(dtype), 3, ignore=HOLE, min_count=min_count), expected, rtol=1e-5)
    for dtype in FLOATS:
        actual = pool(np.where(x == HOLE, np.nan, x).astype(dtype), 3, ignore=np.nan, min_count=min_count)
        assert_allclose(actual, np.where(np.equal(expected, HOLE), np.nan, expected), rtol=1e-5)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
@pytest.mark.parametrize("name", NAMES)
def test_holes_agree_with_reference(target, rng, name, dtype):
    holes = [np.nan, HOLE, -np.inf, np.inf] if dtype in FLOATS else [7, *limits(dtype)]
    for ignore, (layout, share, min_count) in product(holes, [("HWC", 0.9, 1), ("CHW", 0.6, 3)]):
        x = arrays.random(rng, (4, 5, 35), dtype, summable=name == "sum_pool")
        x = arrays.sprinkle(rng, x, ignore, share)
        check(name, x, **FUNCTIONS[name], layout=layout, ignore=ignore, min_count=min_count)


def test_average_agrees_with_nanmean(target, rng):
    x = arrays.sprinkle(rng, rng.random((40, 136)), np.nan, 0.2)
    expected = np.nanmean(x.reshape(10, 4, 34, 4), axis=(1, 3))
    assert_allclose(qpool.avg_pool(x, 4, ignore=np.nan), expected, rtol=1e-13, strict=True)


@pytest.mark.parametrize("name", ["max_pool", "min_pool", "avg_pool", "sum_pool"])
def test_nan_still_propagates_when_another_value_is_ignored(target, name):
    x = np.tile(np.array([np.nan, HOLE, 1, np.nan, 5, HOLE], np.float32), 13)
    assert_array_equal(getattr(qpool, name)(x, 2, ignore=HOLE), [np.nan, np.nan, 5] * 13)


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_nan_and_both_zeros_match(target, dtype):
    assert qpool.avg_pool(np.array([np.nan, -np.nan, 4], dtype), 3, ignore=np.nan).tolist() == [4]
    assert qpool.avg_pool(np.array([0.0, -0.0, 4], dtype), 3, ignore=0).tolist() == [4]


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "int8", "int64"])
def test_real_extreme_value_is_not_taken_for_an_empty_window(target, dtype):
    low, high = (-np.inf, np.inf) if dtype in FLOATS else limits(dtype)
    assert qpool.max_pool(np.array([low, 7, 7, 7], dtype), 2, ignore=7).tolist() == [low, 7]
    assert qpool.min_pool(np.array([high, 7, 7, 7], dtype), 2, ignore=7).tolist() == [high, 7]


def test_padding_does_not_count_towards_min_count(target):
    x = np.array([1, 2, 3, 4], np.float32)
    assert_array_equal(qpool.max_pool(x, 3, 1, 1, ignore=np.nan, min_count=3), [np.nan, 3, 4, np.nan])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32"])
def test_count_of_a_large_window_does_not_wrap(target, dtype):
    for count, channels in product((256, 2049, 65536), (1, 3)):
        x = np.full((count + 1, channels), 100, dtype)
        x[count // 2] = 7
        for name in ("global_max_pool", "global_avg_pool"):
            assert_allclose(getattr(qpool, name)(x, layout="WC", ignore=7, min_count=count), 100, rtol=1e-5)
            assert_array_equal(getattr(qpool, name)(x, layout="WC", ignore=7, min_count=count + 1), 7)


@pytest.mark.parametrize("name", ["max_pool", "min_pool", "avg_pool"])
def test_ignore_is_a_raw_code_and_is_neither_requantized_nor_clamped(target, name):
    x = np.array([255, 255, 255, 30, 200, 200], np.uint8)
    quants = {"input_quant": qpool.Quant(1, 10), "output_quant": qpool.Quant(2, 5)}
    assert getattr(qpool, name)(x, 2, ignore=255, **quants, clamp=(0, 50)).tolist() == [255, 15, 50]
    assert getattr(qpool, name)(x.astype(np.float32), 2, ignore=255, clamp=(0, 50)).tolist() == [255, 30, 50]


def test_ignore_is_not_dequantized(target):
    x = np.array([255, 255, 255, 30], np.uint8)
    actual = qpool.avg_pool(x, 2, ignore=255, input_quant=qpool.Quant(0.5, 10), dtype=np.float32)
    assert_same(actual, np.array([255, 10], np.float32))


@pytest.mark.parametrize(("dtype", "ignore"), [("float32", 0.1), ("float16", HOLE), ("float32", -3.4028235e38)])
def test_ignore_is_cast_to_the_input_dtype(target, dtype, ignore):
    x = np.array([ignore, 4, ignore, ignore], dtype)
    assert_same(qpool.avg_pool(x, 2, ignore=ignore), x[1:3])


def test_64_bit_ignore_is_compared_exactly(target):
    x = np.array([2**62 + 1, 2**62], np.int64)
    assert qpool.max_pool(x, 2, ignore=2**62 + 1).tolist() == [2**62]


@pytest.mark.parametrize(
    ("dtype", "ignore"),
    [("uint8", -1), ("uint8", 256), ("int8", HOLE), ("int32", 0.5), ("int16", np.nan), ("int64", 2**63)],
)
def test_ignore_that_the_dtype_cannot_hold_is_refused(dtype, ignore):
    op = qpool.MaxPool(2, ignore=ignore)
    with refused(ValueError, "MaxPool", "ignore", ignore):
        op.setup(np.zeros(4, dtype))


def test_ignore_with_count_include_pad_is_refused():
    with refused(ValueError, "AvgPool", "ignore", "count_include_pad"):
        qpool.AvgPool(2, ignore=np.nan, count_include_pad=True)


@pytest.mark.parametrize("min_count", [0, -3])
def test_min_count_is_at_least_one(min_count):
    with refused(ValueError, "SumPool", "min_count", min_count):
        qpool.SumPool(2, ignore=np.nan, min_count=min_count)


@pytest.mark.parametrize("name", ["max_pool", "min_pool"])
@pytest.mark.parametrize("ignore", [False, True])
def test_extremes_of_bools_are_those_of_zeros_and_ones(target, rng, name, ignore):
    x, options = rng.random((9, 70)) < 0.5, {"kernel": 2, "min_count": 2}
    expected = getattr(reference, name)(x.astype(np.uint8), ignore=int(ignore), **options)
    arrays.assert_same(arrays.check(name, x, ignore=ignore, **options), expected.astype(bool))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "float64"])
def test_holes_in_lines_of_every_length(target, rng, dtype):
    """Cropped rows are lines of their own, and the elements between them would spoil any window that took them."""
    ignore = np.nan if dtype in FLOATS else 7
    for length, name in product([*range(1, 10), *range(14, 140, 17), 16, 32, 64], ("max_pool", "avg_pool")):
        x = arrays.arrange(arrays.sprinkle(rng, arrays.random(rng, (6, length), dtype), ignore, 0.6), "cropped")
        check(name, x, (2, 1), ignore=ignore)


@pytest.mark.parametrize("min_count", [5, 2**16 + 1, 2**32 + 1])
@pytest.mark.parametrize("taps", [4, 300])
def test_min_count_beyond_the_lanes_that_count_empties_every_window(target, taps, min_count):
    x = np.ones((taps, 70), np.uint8)
    expected = np.full((1, 70), 7 if min_count > taps else 1, np.uint8)
    assert_same(qpool.global_avg_pool(x, layout="WC", ignore=7, min_count=min_count), expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("options", [{}, {"divisor": 3}, {"clamp": (1, 2)}, {"dtype": "float64"}])
def test_mean_of_nothing_but_nan_is_nan(target, dtype, options):
    for taps in (2, 50):
        assert np.isnan(qpool.avg_pool(np.full(70 * taps, np.nan, dtype), taps, ignore=np.nan, **options)).all()


@pytest.mark.parametrize(
    ("name", "dtype", "ignore"),
    [
        ("max_pool", "uint8", 0),
        ("min_pool", "uint8", 255),
        ("max_pool", "int16", -32768),
        ("max_pool", "float32", -np.inf),
        ("min_pool", "bool", True),
        ("sum_pool", "int8", 0),
    ],
)
def test_hole_that_changes_no_result_is_not_looked_for(target, rng, recipes, name, dtype, ignore):
    x = arrays.sprinkle(rng, arrays.random(rng, (9, 70), dtype), ignore, 0.8)
    check(name, x, 2, ignore=ignore)
    check(name, x, 2, ignore=ignore, min_count=2)
    assert [len(recipe.streams) for recipe in recipes] == [1, 2]


@pytest.mark.parametrize("options", [{"clamp": (5, 9)}, {"output_quant": qpool.Quant(1, 5)}])
def test_lowest_code_is_still_a_hole_where_results_are_changed(target, options):
    assert qpool.max_pool(np.uint8([0, 0, 0, 1]), 2, ignore=0, **options)[0] == 0


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "float64"])
@pytest.mark.parametrize("tuning", ["turning", "masking"])
def test_small_planes_whose_last_rows_and_columns_are_in_no_window(target, rng, recipes, tuning, dtype):
    """Those are read all the same, so that the planes are searched for holes as one line."""
    ignore, windows = np.nan if dtype in FLOATS else 7, [(2, 2, 0), (3, 2, 0), (3, 2, 1), (4, 3, 1), (5, 5, 0)]
    for shape, window in zip([(67, 9, 7), (70, 6, 8), (64, 8, 20), (130, 7, 13), (65, 14, 9)], windows, strict=True):
        x = arrays.sprinkle(rng, arrays.random(rng, shape, dtype), ignore, 0.7)
        with tuned(tuning):
            for name, min_count in [("max_pool", 1), ("min_pool", 2), ("avg_pool", 1)]:
                check(name, x, *window, layout="CHW", ignore=ignore, min_count=min_count)
    assert {recipe.grid.turned for recipe in recipes} == {tuning == "turning"}
    assert all(recipe.grid.axes[W].read_whole for recipe in recipes)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "int32", "float32", "float64"])
@pytest.mark.parametrize(("planes", "window"), [(70, (11, 3, 5)), (100, (8, 1, 0)), (136, (13, 2, 6))])
def test_tiles_of_turned_planes_fill_a_vector_of_counts(turning, target, rng, recipes, dtype, planes, window):
    """The counts have 16 bits, so a vector holds more of them than of wider elements."""
    ignore = np.nan if dtype in FLOATS else 7
    x = arrays.sprinkle(rng, arrays.random(rng, (planes, 39, 41), dtype), ignore, 0.3)
    for name, min_count in [("avg_pool", 1), ("max_pool", 30)]:
        check(name, x, *window, layout="CHW", ignore=ignore, min_count=min_count)
    assert all(recipe.grid.turned for recipe in recipes)


@pytest.mark.parametrize(("width", "first"), [(9, Kind.COPY), (99, Kind.PRESENT)])
def test_short_rows_of_a_crop_are_packed_before_their_holes_are_found(target, rng, recipes, width, first):
    x = arrays.sprinkle(rng, arrays.random(rng, (40, width)), np.nan, 0.5)
    with tuned("masking"):
        check("avg_pool", arrays.arrange(x, "cropped"), 3, ignore=np.nan)
    assert recipes[0].steps[0].kind == first
