"""Wide pixels that are dealt to their windows for the sake of reading them in order."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import check
from tests.tunings import first_pass, tuned

NAMES = ["max_pool", "min_pool", "avg_pool", "sum_pool"]
DTYPES = [*arrays.FLOATS, *arrays.INTEGERS]


@pytest.fixture
def dealing(recipes):
    with tuned("dealing"):
        yield
    assert Kind.DEAL in [first_pass(recipe).kind for recipe in recipes]


def channels_of(size, dtype):
    return size // np.dtype(dtype).itemsize


@pytest.mark.parametrize("dtype", DTYPES)
def test_pixels_of_whole_strips_and_of_every_remainder(target, rng, dealing, dtype):
    windows = itertools.cycle([((3, 2), (1, 2)), (2, 2), ((2, 7), (1, 4)), ((4, 3), 3), ((2, 32), (2, 32))])
    for size, name in zip([520, 576, 640, 712, 768, 1000, 1024, 1096], itertools.cycle(NAMES), strict=False):
        x = arrays.random(rng, (5, 35, channels_of(size, dtype)), dtype, summable=True)
        check(name, x, *next(windows), layout="HWC")
        check("adaptive_avg_pool", x, (2, 8), layout="HWC")


@pytest.mark.parametrize("dtype", ["float64", "float16", "int16", "uint8"])
def test_borders_and_bins(target, rng, dealing, dtype):
    x = arrays.random(rng, (2, 9, 14, channels_of(600, dtype)), dtype, summable=True)
    for name in ["max_pool", "avg_pool"]:
        check(name, x, 3, 3, ((2, 1), (1, 2)), ceil_mode=True, layout="NHWC")
        for size in [(4, 9), (9, 4), (12, 17), (2, 1)]:
            check(f"adaptive_{name}", x, size, layout="NHWC")
    check("avg_pool", x, 2, 2, 1, count_include_pad=True, layout="NHWC")


def test_more_windows_than_one_call_takes(target, rng, dealing):
    x = arrays.random(rng, (4, 1700, 65), "float64", summable=True)
    check("avg_pool", x, (2, 3), 2, (0, 1), layout="HWC")
    check("adaptive_max_pool", arrays.sprinkle(rng, x, np.nan, 0.01), (2, 700), layout="HWC")


@pytest.mark.parametrize(
    ("shape", "dtype", "kernel", "kind"),
    [
        ((90, 90, 96), "float64", 2, Kind.DEAL),
        ((30, 30, 96), "float64", 2, Kind.FOLD),  # It is cached.
        ((200, 200, 32), "float64", 2, Kind.FOLD),  # Its pixels are read whole.
        ((90, 90, 192), "float32", 2, Kind.FOLD),  # float32 has rules of its own.
        ((1, 20_000, 24), "float64", (1, 200), Kind.SEGMENTS),
    ],
)
def test_only_large_inputs_are_read_in_order(recipes, shape, dtype, kernel, kind):
    with tuned("unled"):
        qpool.MaxPool(kernel, layout="HWC").setup(np.empty(shape, dtype))
    assert first_pass(recipes[0]).kind == kind


@pytest.mark.parametrize(
    ("zen4", "batch", "kind"), [(True, 1, Kind.DEAL), (True, 20, Kind.FOLD), (False, 1, Kind.FOLD)]
)
def test_zen4_deals_cached_windows_that_overlap_less(recipes, monkeypatch, zen4, batch, kind):
    monkeypatch.setattr(targets, "active", targets.active._replace(vector_bytes=64, splits_vectors=zen4))
    monkeypatch.setattr(targets, "narrower", lambda: None)
    with tuned("uncascaded"):
        qpool.AvgPool(5, 3, layout="NHWC").setup(np.empty((batch, 17, 17, 768), "float32"))
    assert first_pass(recipes[0]).kind == kind
