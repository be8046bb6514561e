"""Windows of float32 pixels that are taken column by column."""

import itertools

import numpy as np
import pytest

import qpool
from tests import arrays
from tests.arrays import check

pytestmark = pytest.mark.usefixtures("folding")

NAMES = ["max_pool", "min_pool", "avg_pool", "sum_pool", "rms_pool"]
CHANNELS = [16, 17, 24, 31, 32, 33, 48, 63, 127, 128, 129, 136, 144, 159]


@pytest.mark.parametrize("height", range(2, 15))
def test_every_height_on_narrow_and_wide_pixels(target, rng, height):
    shapes = zip(CHANNELS, itertools.cycle([2, 3, 13, 5, 1]), itertools.cycle(NAMES[::2] + NAMES[1:2]), strict=False)
    for channels, width, name in shapes:
        x = arrays.random(rng, (2, 2 * height + 1, 3 * width + 1, channels))
        check(name, x, (height, width), ((height + 1) // 2, (width + 1) // 2 + channels % 2), layout="NHWC")


@pytest.mark.parametrize("kernel", range(10, 14))
@pytest.mark.parametrize("channels", [67, 96])
def test_tall_windows_take_a_pass_for_each_column_though_pixels_are_narrow(recipes, target, rng, kernel, channels):
    x = arrays.random(rng, (3 * kernel, 3 * kernel + 1, channels))
    for name, padding in itertools.product(NAMES, [0, ((1, 3), (kernel - 1, 2))]):
        check(name, x, kernel, kernel, padding, ceil_mode=bool(padding), layout="HWC")
    assert all(recipe.steps[0].by_columns and recipe.steps[0].pass_taps for recipe in recipes)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("channels", [19, 32, 131, 256])
def test_borders_that_leave_any_number_of_rows_and_columns(target, rng, name, channels):
    x = arrays.random(rng, (11, 12, channels))
    for padding in [1, 3, ((2, 0), (0, 3))]:
        check(name, x, 4, 2, padding, ceil_mode=True, layout="HWC")
    check(name, x, 3, 3, 1, dilation=2, layout="HWC")
    check(name, x.reshape(11, 3, 4, channels), (3, 2, 2), 2, 1, layout="DHWC")


@pytest.mark.parametrize("channels", [511, 512, 515])
def test_overlapping_windows_on_both_sides_of_the_size_that_stays_cached(target, rng, channels):
    x = arrays.random(rng, (7, 9, channels))
    for name in NAMES:
        check(name, x, 4, 2, 1, layout="HWC")


@pytest.mark.parametrize("channels", [19, 131])
def test_each_way_of_dividing(target, rng, channels):
    x = arrays.random(rng, (10, 11, channels))
    for options in [{"count_include_pad": True}, {"divisor": 7}, {"clamp": (-1, 1)}, {"ignore": x[0, 0, 0]}]:
        check("avg_pool", x, 3, 2, 1, layout="HWC", **options)
    check("adaptive_avg_pool", x, (4, 7), layout="HWC")


@pytest.mark.parametrize("channels", [19, 131])
def test_a_nan_at_any_tap_reaches_its_own_result_alone(target, rng, channels):
    x = arrays.random(rng, (9, 3, 3, channels))
    x.reshape(9, 9, channels)[range(9), range(9), channels - 1 - 2 * np.arange(9)] = np.nan
    for name in NAMES:
        assert np.isnan(check(name, x.repeat(2, 0).reshape(9, 6, 3, channels), 3, (3, 2), layout="NHWC")).sum() == 18


@pytest.mark.parametrize("arrangement", ["pixel_strided", "cropped", "reversed", "first_axis_reversed"])
@pytest.mark.parametrize("channels", [17, 70, 131])
def test_passes_leave_the_gaps_of_an_output_alone_and_ignore_its_contents(target, rng, uncached, arrangement, channels):
    x = arrays.arrange(arrays.random(rng, (9, 10, channels)), arrangement)
    for name, kernel in itertools.product(["max_pool", "avg_pool"], [2, 3]):
        out = arrays.arrange(np.full((4, 7 - kernel, channels), np.nan, np.float32), arrangement)
        with arrays.only_view_written(out):
            getattr(qpool, name)(x, kernel, 2, layout="HWC", out=out)
        arrays.assert_pooled(out, name, x, kernel, 2, layout="HWC")
