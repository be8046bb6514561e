"""Sums of codes in windows that overlap, which a TALLY takes as differences of running totals."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from qpool._planning.grid import H, W
from tests import arrays
from tests.arrays import PLAIN_ROUNDINGS, check
from tests.tunings import pretend, tuned

DTYPES = ["uint8", "int8", "uint16", "int16"]


def kinds(recipe):
    return [step.kind for step in recipe.steps]


def assert_tallied(recipe, *steps):
    """Targets with no byte shuffle have no TALLY."""
    if targets.active.has_byte_shuffle:
        assert kinds(recipe) == [Kind.TALLY, *steps]
    else:
        assert Kind.TALLY not in kinds(recipe)


@pytest.fixture
def tallying(target):
    with tuned("tallying"):
        yield


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_number_of_channels_on_short_and_long_rows(rng, recipes, tallying, dtype):
    for channels, width in itertools.product(range(1, targets.active.vector_bytes // 4 + 1), (4, 16, 23, 70)):
        x = arrays.random(rng, (6, width, channels), dtype)
        check("avg_pool", x, (3, 4), 1, (1, (2, 1)), layout="HWC")
        assert_tallied(recipes[-1])
        check("sum_pool", x, (4, 3), 1, layout="HWC")
        assert_tallied(recipes[-1], Kind.CONVERT)


@pytest.mark.parametrize("rounding", PLAIN_ROUNDINGS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_ties_of_every_count_at_both_ends_of_the_range(rng, recipes, tallying, dtype, rounding):
    """With two neighbouring codes, even counts often tie. Full padding gives every count of rows and columns."""
    low, high = arrays.limits(dtype)
    for least, kernel in itertools.product({low, max(low, -1), high - 1}, (8, 9)):
        x = (least + rng.integers(0, 2, (20, 200))).astype(dtype)
        check("avg_pool", x, kernel, 1, kernel - 1, rounding=rounding)
        assert_tallied(recipes[-1])


@pytest.mark.parametrize("rounding", PLAIN_ROUNDINGS)
@pytest.mark.parametrize(("dtype", "kernel"), [("uint16", (128, 256)), ("int16", (128, 256)), ("int16", (181, 181))])
def test_the_largest_sums_round_exactly_beside_a_tie_and_a_whole_code(recipes, tallying, dtype, kernel, rounding):
    """Each step along the first row takes one from the sum, which float32 could not tell."""
    count = math.prod(kernel)
    for code, remainder in itertools.product(np.array(arrays.limits(dtype)) + np.array([1, -1]), (0, count // 2)):
        window = arrays.windows_with_sums(np.array([code * count + remainder + 2]), count, dtype).reshape(kernel)
        x = np.pad(window, [(0, 1), (0, 4)], "wrap")
        x[0, -4:] -= 1
        check("avg_pool", x, kernel, 1, rounding=rounding)
        assert_tallied(recipes[-1])


def test_running_totals_may_wrap(recipes, tallying):
    x = np.full((101, 3000), 65535, np.uint16)
    assert_array_equal(qpool.sum_pool(x, 100, 1), np.full((2, 2901), 65535 * 100**2))
    assert_tallied(recipes[-1], Kind.CONVERT)
    assert recipes[-1].grid.axes[W].longest_tile * 100 * 65535 > 2**32 or not targets.active.has_byte_shuffle


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"count_include_pad": True}, []),
        ({"divisor": 1000}, []),
        ({"divisor": 7}, [Kind.REQUANTIZE]),
        ({"clamp": (100, 140)}, [Kind.CLAMP]),
        ({"input_quant": qpool.Quant(0.5, 9)}, []),
        ({"input_quant": qpool.Quant(0.5, 9), "count_include_pad": True}, [Kind.REQUANTIZE]),
        ({"input_quant": qpool.Quant(0.5), "output_quant": qpool.Quant(0.7)}, [Kind.REQUANTIZE]),
        ({"rounding": "fp32"}, [Kind.REQUANTIZE]),
        ({"dtype": "float32"}, [Kind.AVERAGE]),
        ({"stride": (3, 1)}, []),
        ({"stride": 2}, [Kind.PICK, Kind.REQUANTIZE]),
    ],
)
def test_it_divides_only_plain_means_itself(rng, recipes, tallying, options, steps):
    check("avg_pool", arrays.random(rng, (30, 50, 3), "uint8"), 20, **{"stride": 1, **options}, padding=9, layout="HWC")
    assert_tallied(recipes[-1], *steps)


@st.composite
def problems(draw):
    axes = []
    for longest in draw(st.sampled_from([(400,), (30, 90), (5, 9, 40)])):
        kernel = draw(st.integers(1, longest // 2))
        padding = draw(st.tuples(*[st.integers(0, kernel - 1)] * 2))
        size = max(kernel - sum(padding), 1) + draw(st.integers(0, longest // 2))
        axes.append((size, kernel, draw(st.sampled_from([1, 1, 1, 2, 5])), padding))
    sizes, *window = zip(*axes, strict=True)
    options = dict(zip(["kernel", "stride", "padding"], window, strict=True))
    shape = (draw(st.integers(1, 2)), *sizes, draw(st.sampled_from([1, 1, 2, 3, 4, 7])))
    return shape, options | {"layout": f"N{'DHW'[-len(sizes) :]}C", "ceil_mode": draw(st.booleans())}


@settings(max_examples=80)
@given(
    problems(),
    st.sampled_from([*DTYPES, "bool"]),
    st.sampled_from([{}, {}, {"count_include_pad": True}, {"ignore": 1}, {"ignore": 0, "min_count": 3}]),
    st.sampled_from(["contiguous", *arrays.ARRANGEMENTS]),
    st.sampled_from(["tallying", "tallying_in_small_tiles"]),
)
def test_any_window_and_arrangement(target, problem, dtype, mean, arrangement, tuning):
    shape, options = problem
    with tuned(tuning):
        x = arrays.arrange(arrays.random(np.random.default_rng(0), shape, dtype), arrangement)
        check("avg_pool", x, **options, **mean)


@pytest.mark.parametrize("vector_bytes", [32, 64])
@pytest.mark.parametrize(("shape", "kernel"), [((600, 800, 3), 31), ((1080, 1920, 4), 511), ((100_000, 1), 1000)])
def test_long_blurs_are_tallied_in_tiles_that_repeat_little(recipes, monkeypatch, vector_bytes, shape, kernel):
    pretend(monkeypatch, vector_bytes)
    qpool.AvgPool(kernel, 1, "same", layout="HWC"[-len(shape) :]).setup(np.empty(shape, np.uint8))
    (recipe,) = recipes
    assert kinds(recipe) == [Kind.TALLY]
    assert all(axis.reads(axis.longest_tile) < 3 * axis.longest_tile for axis in recipe.grid.axes[H : W + 1])
    assert recipe.useful_threads > 1 or len(shape) == 2
