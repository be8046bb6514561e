"""Means of codes in windows of few columns, which a direct TALLY adds up from its column sums."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import PLAIN_ROUNDINGS, check
from tests.test_tallies import DTYPES, kinds
from tests.tunings import pretend, tuned


def is_direct(recipe):
    return any(step.direct for step in recipe.steps)


def assert_direct(recipe, *steps):
    """Targets with no byte shuffle have no TALLY."""
    assert is_direct(recipe) == targets.active.has_byte_shuffle
    assert kinds(recipe) == [Kind.TALLY, *steps] or not is_direct(recipe)


@pytest.fixture
def direct(target):
    with tuned("direct"):
        yield


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_pixel_under_a_vector_on_short_and_long_rows(rng, recipes, direct, dtype):
    widest = targets.active.vector_bytes // np.dtype(dtype).itemsize - 1
    for channels, width in itertools.product({1, 2, 3, 5, widest // 2 + 1, widest}, (4, 16, 23, 70, 131)):
        x = arrays.random(rng, (6, width, channels), dtype)
        for padding in (0, (1, (2, 1)), (2, (0, 3))):
            check("avg_pool", x, (3, 4), 1, padding, layout="HWC")
            assert is_direct(recipes[-1]) == (targets.active.has_byte_shuffle and (width > 4 or padding != 0))


@pytest.mark.parametrize("rounding", PLAIN_ROUNDINGS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_ties_of_every_count_at_both_ends_of_the_range(rng, recipes, direct, dtype, rounding):
    """With two neighbouring codes, even counts often tie. Full padding gives every count of rows and columns."""
    low, high = arrays.limits(dtype)
    for least, kernel in itertools.product({low, max(low, -1), high - 1}, [(2, 2), (5, 3), (16, 8), (11, 11)]):
        x = (least + rng.integers(0, 2, (20, 200))).astype(dtype)
        check("avg_pool", x, kernel, 1, [side - 1 for side in kernel], rounding=rounding)
        assert_direct(recipes[-1])


@pytest.mark.parametrize("rounding", PLAIN_ROUNDINGS)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("kernel", [(2, 3), (7, 5), (21, 6), (16, 8)], ids=str)
def test_sums_of_bytes_beside_each_tie_and_whole_code(recipes, direct, dtype, kernel, rounding):
    """Each window is a plane, with one more row and column so that windows overlap."""
    count, (low, high) = math.prod(kernel), arrays.limits(dtype)
    sums = np.arange(low, high)[:, None] * count + [0, count // 2 - 1, count // 2, count // 2 + 1, count - 1, count]
    windows = arrays.windows_with_sums(sums.ravel(), count, dtype).reshape(-1, *kernel)
    check("avg_pool", np.pad(windows, [(0, 0), (0, 1), (0, 1)], "wrap"), kernel, 1, layout="CHW", rounding=rounding)
    assert_direct(recipes[-1])


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"count_include_pad": True}, []),
        ({"input_quant": qpool.Quant(0.5, 9)}, []),
        ({"stride": (3, 1)}, []),
        ({"stride": (3, 1), "count_include_pad": True, "ceil_mode": True}, [Kind.DIVIDE]),
    ],
)
def test_means_that_it_takes(rng, recipes, direct, options, steps):
    check("avg_pool", arrays.random(rng, (30, 50, 3), "int8"), 5, **{"stride": 1, **options}, padding=2, layout="HWC")
    assert_direct(recipes[-1], *steps)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": (43, 3)},
        {"stride": (1, 2)},
        {"divisor": 1000},
        {"ignore": 255},
        {"input_quant": qpool.Quant(0.5, 9), "count_include_pad": True},
        {"input_quant": qpool.Quant(0.5), "output_quant": qpool.Quant(0.7)},
    ],
    ids=str,
)
def test_means_that_it_leaves(rng, recipes, direct, options):
    x = 255 - rng.integers(0, 2, (50, 50, 3), np.uint8)
    check("avg_pool", x, **{"kernel": 5, "stride": 1, **options}, padding=1, layout="HWC")
    assert not any(map(is_direct, recipes))


@st.composite
def problems(draw):
    axes = []
    for longest, strides in ((20, [1, 1, 2, 3]), (90, [1])):
        kernel = draw(st.integers(2, 11))
        padding = draw(st.tuples(*[st.integers(0, kernel - 1)] * 2))
        size = max(kernel - sum(padding), 1) + draw(st.integers(0, longest))
        axes.append((size, kernel, draw(st.sampled_from(strides)), padding))
    sizes, *window = zip(*axes, strict=True)
    options = dict(zip(["kernel", "stride", "padding"], window, strict=True))
    options |= {name: draw(st.booleans()) for name in ("ceil_mode", "count_include_pad")}
    shape = (draw(st.integers(1, 2)), *sizes, draw(st.sampled_from([1, 1, 2, 3, 4, 7, 12, 31, 63])))
    return shape, options | {"layout": "NHWC", "rounding": draw(st.sampled_from(PLAIN_ROUNDINGS))}


@settings(max_examples=80)
@given(
    problems(),
    st.sampled_from(DTYPES),
    st.sampled_from(["contiguous", *arrays.ARRANGEMENTS]),
    st.sampled_from(["direct", "direct_in_small_tiles"]),
)
def test_any_window_and_arrangement(target, problem, dtype, arrangement, tuning):
    shape, options = problem
    with tuned(tuning):
        x = arrays.arrange(arrays.random(np.random.default_rng(0), shape, dtype), arrangement)
        check("avg_pool", x, **options)


@pytest.mark.parametrize("vector_bytes", [32, 64])
@pytest.mark.parametrize(("shape", "kernel"), [((600, 800, 3), (9, 3)), ((400, 500, 12), 3), ((700, 900, 1), (3, 5))])
def test_small_blurs_that_no_glide_takes_are_direct(recipes, monkeypatch, vector_bytes, shape, kernel):
    pretend(monkeypatch, vector_bytes)
    qpool.AvgPool(kernel, 1, "same", layout="HWC").setup(np.empty(shape, np.uint8))
    (recipe,) = recipes
    assert kinds(recipe) == [Kind.TALLY]
    assert is_direct(recipe)
