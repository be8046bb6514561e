"""Long windows that overlap, in wide lanes: a BRUSH or a ladder along the rows, and a SWEEP across them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from qpool._planning.grid import C, H, W
from tests import arrays
from tests.arrays import MEANS, check
from tests.test_tallies import problems
from tests.tunings import pretend, tuned

REDUCTIONS = [
    *itertools.product(["max_pool", "min_pool", "avg_pool", "rms_pool"], ["float32", "float64"]),
    *[("avg_pool", "float16"), ("max_pool", "int32"), ("min_pool", "int32")],
]


def brushes(recipe):
    return any(step.brushed for step in recipe.steps)


@pytest.fixture
def brushing(target, recipes):
    with tuned("brushing"):
        yield
    assert any(map(brushes, recipes)) == targets.active.has_byte_shuffle


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_windows_and_rows_that_end_anywhere_in_a_vector(rng, brushing, name, dtype):
    lengths = itertools.cycle([0, 1, 7, 15, 16, 17, 40, 100, 31])
    for channels, kernel in itertools.product((1, 2, 3, 4, 5, 8), (2, 3, 6, 16, 17, 18, 33)):
        x = arrays.random(rng, (2, kernel + next(lengths), channels), dtype)
        check(name, x, kernel, 1, kernel // 2 * (kernel % 3 == 0), layout="NWC")


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
@pytest.mark.parametrize("outlier", [np.nan, np.inf, 1e30])
def test_an_outlier_reaches_only_its_own_windows(brushing, name, outlier):
    for channels in (1, 3):
        x = np.ones((120 * channels, 120 * channels), np.float32)
        np.fill_diagonal(x, outlier)
        check(name, x.reshape(-1, 120, channels), 23, 1, layout="NWC")


@pytest.mark.parametrize("options", [{}, *MEANS])
@pytest.mark.parametrize("dtype", arrays.FLOATS)
def test_each_way_of_dividing(rng, brushing, dtype, options):
    for channels, (kernel, stride) in itertools.product((1, 2), [(5, 1), (20, 1), (20, 2)]):
        x = arrays.random(rng, (45, 70, channels), dtype)
        check("avg_pool", x, kernel, stride, kernel // 2, layout="HWC", **options)


@settings(max_examples=80)
@given(
    problems(),
    st.sampled_from([*REDUCTIONS, ("avg_pool", "uint8"), ("avg_pool", "int16")]),
    st.sampled_from(["contiguous", *arrays.ARRANGEMENTS]),
    st.sampled_from(["brushing", "brushing_in_small_tiles", "ladders"]),
)
def test_any_window_and_arrangement(target, problem, reduction, arrangement, tuning):
    (shape, options), (name, dtype) = problem, reduction
    with tuned(tuning):
        check(name, arrays.arrange(arrays.random(np.random.default_rng(0), shape, dtype), arrangement), **options)


@pytest.mark.parametrize(("channels", "kernel"), [(1, 300), (1, 1280), (1, 5000), (64, 300), (64, 3900), (64, 9000)])
def test_addends_that_each_round_away_stay_within_the_bound(target, channels, kernel):
    """A one lies in each window, and every other element would be lost if it were added to that by itself."""
    for small in (2.0**-24, 2.0**-28):
        x = np.full((2 * kernel, channels), small, np.float32)
        x[kernel - 1 :: kernel] = 1
        sums = qpool.sum_pool(x, kernel, 1, layout="WC")
        assert np.abs(sums.astype(np.float64) / (1 + (kernel - 1) * small) - 1).max() < 1e-5


def test_the_longest_brush_and_the_ladder_after_it(recipes, brushing):
    longest = 512 * targets.active.vector_bytes // 4
    x = np.arange(3 * longest, dtype=np.float32)
    for kernel in (longest, longest + 1):
        assert_array_equal(qpool.max_pool(x, kernel, 1), x[kernel - 1 :])
        assert_array_equal(qpool.min_pool(x, kernel, 1), x[: 1 - kernel])
    assert not brushes(recipes[-1])


@pytest.mark.parametrize("vector_bytes", [32, 64])
@pytest.mark.parametrize(
    ("shape", "kernel"), [((137, 137, 3), 101), ((1080, 1920, 1), 255), ((1080, 1920, 3), 151), ((20_000, 16), 3000)]
)
def test_long_sums_that_overlap_are_not_cut_into_pieces(recipes, monkeypatch, vector_bytes, shape, kernel):
    pretend(monkeypatch, vector_bytes)
    qpool.AvgPool(kernel, 1, layout="HWC"[-len(shape) :]).setup(np.empty(shape, np.float32))
    assert (recipes[0].steps[0].kind, recipes[0].grid.pieces) == (Kind.SWEEP, 1)


def test_windows_that_nearly_coincide_are_cut_into_pieces_for_threads(recipes, target):
    qpool.AvgPool(995, 1).setup(np.empty((1000, 1000), np.float32))
    assert recipes[0].grid.pieces > 1


def test_a_sweep_of_one_axis_takes_whole_lines(recipes, target):
    x = np.empty((1080, 4000), np.float32)
    qpool.MaxPool((15, 1), 1).setup(x)
    qpool.MaxPool(31, 1).setup(x)
    assert [recipes[0].grid.axes[C].tiles, recipes[1].grid.axes[W].tiles] == [1, 1]


@pytest.mark.parametrize(("shape", "kernel"), [((2000, 2000, 1), 511), ((1500, 1500, 3), 255), ((300, 300, 64), 63)])
def test_an_argmax_of_very_long_windows_still_shares_its_passes(target, routes, shape, kernel):
    qpool.ArgmaxPool(kernel, 1, layout="HWC").setup(np.empty(shape, np.float32))
    (route,) = routes
    assert len(route.groups) == 2
    assert route.grid.axes[H].longest_tile > kernel / 3


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8"])
@pytest.mark.parametrize("options", [{}, {"count_include_pad": True, "ceil_mode": True}])
def test_rows_of_counts_that_are_scaled_from_one_another(target, unturned, rng, dtype, options):
    check("avg_pool", arrays.random(rng, (60, 41), dtype), (21, 19), (2, 3), (10, 9), **options)
    x = arrays.random(rng, (7, 30, 44, 3), dtype)
    check("avg_pool", x, (3, 21, 19), (1, 2, 1), (1, 10, 9), layout="DHWC", **options)
