"""Halving float pixels of two to four channels, for which AVX2 alone has a PAIRS."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind, Type
from tests import arrays
from tests.arrays import MEANS, check
from tests.tunings import on_target

pytestmark = pytest.mark.parametrize("channels", [2, 3, 4])


@pytest.fixture(autouse=True)
def paired(recipes):
    """Plan for AVX2 if it can run, and then require a PAIRS in at least half of a test's plans.

    Other targets may pair only the ranks of float16.
    """
    has_avx2 = "x86_64_v3" in targets.RUNNABLE
    with on_target("x86_64_v3" if has_avx2 else targets.active.name):
        yield
    lanes = [step.target for each in recipes for step in each.steps if step.kind == Kind.PAIRS]
    assert 2 * len(lanes) >= len(recipes) > 0 if has_avx2 else Type.F32 not in lanes


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", ["max_pool", "min_pool", "avg_pool", "sum_pool", "rms_pool"])
def test_rows_that_end_anywhere_in_a_vector(rng, channels, name, dtype):
    for width in [*range(6, 20), 101]:
        check(name, arrays.random(rng, (2, 4 + width % 3, width, channels), dtype), 2, layout="NHWC")


@pytest.mark.parametrize("kernel", [(1, 1, 2), (1, 3, 2), (2, 2, 2), (5, 5, 2)], ids=str)
def test_any_number_of_outer_taps(rng, channels, kernel):
    x = arrays.random(rng, (5, 11, 27, channels))
    for name, padding in itertools.product(["max_pool", "avg_pool", "rms_pool"], [0, (0, kernel[1] // 2, 0)]):
        check(name, x, kernel, padding=padding, layout="DHWC")


def test_each_way_of_dividing(rng, channels):
    x = arrays.sprinkle(rng, arrays.random(rng, (9, 38, channels)), np.nan, 0.02)
    for options, padding in itertools.product([{}, *MEANS], [0, (1, 0)]):
        check("avg_pool", x, 2, padding=padding, layout="HWC", **options)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_a_special_value_reaches_no_other_channel_or_pixel(channels, special):
    x = np.ones((11 * channels, 2, 11, channels), np.float32)
    x[:, 1].reshape(len(x), -1)[np.diag_indices(len(x))] = special
    assert not np.isfinite(x).all()
    for name in ["max_pool", "min_pool", "avg_pool"]:
        check(name, x, 2, layout="NHWC")


def test_only_the_view_is_written(rng, channels):
    for width, arrangement in itertools.product([8, 10, 12, 14], arrays.WRITABLE):
        x = arrays.random(rng, (6, width, channels))
        out = arrays.arrange(np.zeros((3, width // 2, channels), np.float32), arrangement)
        with arrays.only_view_written(out):
            qpool.avg_pool(x, 2, layout="HWC", out=out)
        arrays.assert_pooled(out, "avg_pool", x, 2, layout="HWC")
