"""Windows of 3 x 3 of pixels, whose last column may be carried to the next window."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels.engine import CARRIED_BYTES
from tests import arrays
from tests.arrays import TUNED, check
from tests.tunings import tuned

pytestmark = pytest.mark.usefixtures("target")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("stride", [2, 3])
def test_pixels_of_every_number_of_vectors(rng, dtype, stride):
    for size, extra in itertools.product([16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256, 384, 512], [-1, 0, 1]):
        x = arrays.random(rng, (6, 9, size // np.dtype(dtype).itemsize + extra), dtype)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, 3, stride, 1, layout="HWC")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("size", [12, 16, 40, 64, 100, 128, 200, 256, 300, 1000, CARRIED_BYTES, CARRIED_BYTES + 4])
def test_rows_long_enough_to_go_in_pairs(rng, dtype, size):
    for rows, padding in [(5, 0), (8, 1), (11, 0)]:
        x = arrays.random(rng, (rows, 10_000 // size + 4, size // np.dtype(dtype).itemsize), dtype)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, 3, 2, padding, layout="HWC")


@pytest.mark.parametrize("channels", [16, 150])
def test_a_nan_in_a_shared_row_reaches_both_rows(rng, channels):
    x = arrays.random(rng, (9, 3000 // channels | 1, channels))
    x[2, 1, 0] = x[4, 2, -1] = x[6, -1, 5] = np.nan
    for name in ["max_pool", "avg_pool"]:
        assert np.isnan(check(name, x, 3, 2, layout="HWC")).sum() == 8


@pytest.mark.parametrize("name", ["min_pool", "avg_pool", "sum_pool", "rms_pool"])
@pytest.mark.parametrize("channels", [8, 21, 64, 150])
def test_other_windows_of_nine_taps(rng, name, channels):
    x = arrays.random(rng, (4, 11, 23, channels))
    for kernel, stride, dilation in [((1, 9), (1, 6), 1), ((9, 1), (6, 1), 1), (3, (1, 2), 1), (3, 4, 2), (3, 2, 2)]:
        check(name, x, kernel, stride, dilation=dilation, layout="NHWC")
    for kernel in [(3, 1, 3), (3, 3, 1), (1, 3, 3)]:
        check(name, x, kernel, 2, layout="DHWC")
    check(name, x[:, ::-1, ::-1], 3, 2, layout="NHWC")
    check(name, x[:, :, :4], 3, 2, layout="NHWC")  # One window in each row.


@pytest.mark.parametrize("channels", [8, 40])
def test_a_nan_in_a_shared_column_reaches_both_windows(rng, channels):
    x = arrays.random(rng, (21, 3, 7, channels))
    x.reshape(21, 21, channels)[range(21), range(21), np.arange(21) % channels] = np.nan
    for name in ["max_pool", "avg_pool"]:
        assert np.isnan(check(name, x, 3, 2, layout="NHWC")).sum() == 27


@pytest.mark.parametrize("channels", [16, 20, 48, 64, 192, 208])
def test_results_that_pass_the_cache_by(recipes, rng, channels):
    x = arrays.random(rng, (8, 13, channels))
    for name, start in itertools.product(["max_pool", "avg_pool"], range(0, 16, 4)):
        out = np.zeros(4 * 7 * channels + start, np.float32)[start:].reshape(4, 7, channels)
        with tuned("bypassing"):
            getattr(qpool, name)(x, 3, 2, 1, layout="HWC", out=out)
        arrays.assert_pooled(out, name, x, 3, 2, 1, layout="HWC")
    assert all(each.steps[-1].bypasses for each in recipes)
