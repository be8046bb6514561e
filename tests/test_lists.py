"""Many short adaptive windows, as in resizing by area, which a LIST takes. And the tables of counts that they need."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from qpool._planning.grid import H, P, W
from qpool._planning.steps import SIZE
from tests import arrays
from tests.arrays import check
from tests.tunings import tuned

DTYPES = [*arrays.TUNED, "int16", "int32", "uint64", "float64"]
NAMES = ["adaptive_max_pool", "adaptive_avg_pool"]


def is_listed(recipe):
    return any(step.kind == Kind.LIST for step in recipe.steps)


@pytest.fixture
def listing(recipes):
    with tuned("listing"):
        yield
    assert any(map(is_listed, recipes))


def test_short_windows_are_listed_and_long_ones_are_not(recipes, target):
    for layout, shape, size in [("HW", (300, 300), 224), ("HWC", (300, 300, 3), 224), ("HW", (1004, 1004), 7)]:
        qpool.AdaptiveAvgPool(size, layout=layout).setup(np.empty(shape, np.float32))
    assert list(map(is_listed, recipes)) == [True, True, False]


def test_bins_of_a_size_within_one_of_a_multiple_are_ordinary_windows(rng, recipes):
    for size in range(12, 18):
        check("adaptive_avg_pool", arrays.random(rng, size), 7)
    assert [recipe.grid.axes[W].windows.adaptive for recipe in recipes] == [True, False, False, False, True, True]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_width_of_pixel_and_number_of_rows(target, rng, listing, dtype):
    sizes = itertools.cycle([(1, 7), (3, 13), (4, 29), (5, 7), (7, 40)])
    for channels, size in zip([1, 1, 1, 1, 1, 2, 3, 4, 7, 8, 9, 16, 17, 33, 64, 70, 129, 257], sizes, strict=False):
        x = arrays.random(rng, (2, 9, 31, channels), dtype, summable=True)
        for name in NAMES:
            check(name, x, size, layout="NHWC")


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("layout", "shape", "size"),
    [
        ("NWC", (2, 301, 17), 111),
        ("NWC", (2, 1000, 70), 17),  # Too long for a reciprocal.
        ("NWC", (67, 700, 1), 513),
        ("NHWC", (2, 10, 31, 16), (5, 13)),
        ("NDHWC", (2, 9, 10, 31, 33), (5, 13, 40)),
    ],
)
def test_a_list_of_floats_divides_its_own_sums(target, rng, listing, recipes, layout, shape, size, dtype):
    x = arrays.random(rng, shape, dtype, summable=True)
    with tuned("unturned"):
        check("adaptive_avg_pool", x, size, layout=layout)
    divides = [step.scaled for step in recipes[0].steps if step.kind == Kind.LIST and step.axes >> W]
    assert divides == [shape[-1] > 1 or (dtype == "float32" and targets.active.vector_bytes > 16)]


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("channels", [1, 3])
def test_rows_longer_than_one_list_or_one_tile(target, rng, listing, dtype, channels):
    x = arrays.random(rng, (2, 70_001 // channels, channels), dtype, summable=True)
    for name, size in itertools.product(NAMES, [513, 20_011]):
        check(name, x, size, layout="NWC")


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_few_signals_in_bins_of_any_length(target, rng, recipes, dtype):
    """Bins lie on both sides of a vector and of the longest that SEGMENTS takes from a list."""
    for rows, bins, length in [(1, 530, 12.3), (3, 21, 31.5), (7, 9, 64.4), (1, 19, 255.5), (2, 11, 2047.6)]:
        x = arrays.random(rng, (rows, int(bins * length)), dtype, summable=True)
        for name in NAMES:
            check(name, arrays.sprinkle(rng, x, np.nan, 0.001) if x.dtype.kind == "f" else x, bins, layout="CW")
    assert any(step.kind == Kind.SEGMENTS for recipe in recipes for step in recipe.steps)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_long_bins_of_a_stereo_signal_are_listed(target, rng, recipes, dtype):
    for name in NAMES:
        check(name, arrays.random(rng, (45_678, 2), dtype), 1000, layout="WC")
    assert all(map(is_listed, recipes))


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (1, 3), (5, 2)], ids=str)
def test_more_windows_than_elements(target, rng, listing, shape):
    for name, planes in itertools.product(NAMES, [1, 6, 70]):
        check(name, arrays.random(rng, (planes, *shape)), (7, 9), layout="CHW")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("ignore", [None, 0])
def test_counts_change_from_row_to_row_and_tile_to_tile(target, rng, listing, dtype, ignore):
    for layout, shape, size in [("HW", (403, 701), (250, 300)), ("DHWC", (23, 31, 50, 5), (9, 20, 31))]:
        check("adaptive_avg_pool", rng.integers(0, 9, shape).astype(dtype), size, layout=layout, ignore=ignore)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_turned_planes(target, rng, recipes, listing, turning, dtype):
    for name, planes in itertools.product(NAMES, [33, 100, 700]):
        check(name, arrays.random(rng, (planes, 12, 17), dtype), (7, 10), layout="CHW")
    assert any(recipe.grid.turned and is_listed(recipe) for recipe in recipes)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rows_that_are_transposed(target, rng, recipes, listing, unturned, dtype):
    """The rows lie on both sides of a whole vector of them, and the longest fill several buffers."""
    shapes = [((70, 31, 1), 16, 13), ((67, 700, 1), 65, 333), ((40, 90, 1), 33, 301), ((131, 290, 3), 127, 41)]
    for name, (shape, *size) in itertools.product(NAMES, shapes):
        x = arrays.random(rng, shape, dtype, summable=True)
        check(name, arrays.sprinkle(rng, x, np.nan, 0.001) if x.dtype.kind == "f" else x, size, layout="HWC")
    lists = [(each.target.vector_bytes, step) for each in recipes for step in each.steps if step.kind == Kind.LIST]
    assert any(step.turns for _, step in lists) == any(width > 4 * SIZE[step.target] for width, step in lists)


@pytest.mark.parametrize("arrangement", arrays.WRITABLE)
def test_rows_that_are_transposed_straight_from_the_input_to_the_output(target, rng, listing, unturned, arrangement):
    x = arrays.random(rng, (19, 600))
    out = arrays.arrange(np.zeros((19, 271), np.float32), arrangement)
    with arrays.only_view_written(out):
        qpool.adaptive_max_pool(arrays.arrange(x, arrangement), 271, layout="CW", out=out)
    arrays.assert_pooled(out, "adaptive_max_pool", x, 271, layout="CW")


@pytest.mark.parametrize("arrangement", arrays.WRITABLE)
@pytest.mark.parametrize("channels", [1, 3, 20])
def test_only_the_view_is_written(target, rng, listing, arrangement, channels):
    x = arrays.sprinkle(rng, arrays.random(rng, (10, 30, channels)), np.nan, 0.02)
    for name in NAMES:
        out = arrays.arrange(np.zeros((6, 19, channels), np.float32), arrangement)
        with arrays.only_view_written(out):
            getattr(qpool, name)(arrays.arrange(x, arrangement), (6, 19), layout="HWC", out=out)
        arrays.assert_pooled(out, name, x, (6, 19), layout="HWC")


def lists_rows(recipe):
    return any(step.kind == Kind.LIST and step.axes == 1 << H for step in recipe.steps)


def test_many_bins_across_short_rows_are_listed_and_those_across_long_ones_are_not(recipes):
    for shape in [(7, 181, 40), (7, 181, 4000)]:
        qpool.AdaptiveMaxPool((135, 1), layout="CHW").setup(np.empty(shape, np.int32))  # It has no POUR.
    assert list(map(lists_rows, recipes)) == [True, False]


def test_long_bins_of_very_wide_pixels_are_not_listed(recipes):
    for channels in (64, 2048):
        qpool.AdaptiveAvgPool(300, layout="WC").setup(np.empty((2000, channels), np.int32))  # It has no POUR.
    assert list(map(is_listed, recipes)) == [True, False]


@pytest.mark.parametrize("dtype", DTYPES)
def test_bins_across_rows_of_every_length(target, rng, recipes, dtype):
    """Any pass may follow: for a whole row, for bins, and for even windows with or without borders."""
    shapes = [(1, 31, 2, 1), (3, 31, 7, 1), (4, 17, 16, 1), (5, 9, 33, 1), (2, 43, 13, 3), (2, 9, 9, 13)]
    with tuned("listing_rows"):
        for shape, rows in [*((shape, 13) for shape in shapes), ((1, 700, 65, 1), 530)]:
            x = arrays.random(rng, shape, dtype, summable=True)
            for name, columns in itertools.product(NAMES, (1, 5, (shape[2] + 1) // 2)):
                check(name, x, (rows, columns), layout="NHWC")
    assert all(map(lists_rows, recipes))


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_bins_across_the_rows_of_a_volume(target, rng, recipes, arrangement):
    x = arrays.arrange(arrays.sprinkle(rng, arrays.random(rng, (7, 23, 19)), np.nan, 0.01), arrangement)
    with tuned("listing_rows"):
        for name, ignore in itertools.product(NAMES, (None, np.nan)):
            check(name, x, (5, 9, 7), layout="DHW", ignore=ignore)
    assert all(map(lists_rows, recipes))


def test_a_few_long_signals_share_each_tile(target, rng, recipes):
    check("adaptive_avg_pool", arrays.random(rng, (5, 70_001)), 30_011, layout="CW")
    assert recipes[0].grid.axes[P].tiles == 1 < recipes[0].grid.axes[W].tiles
