"""The scout of an argmax. While it prefetches, taps go through loops of their own, which must find the same winners."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import engine
from tests import arrays
from tests.test_routes import DTYPES, check_routes, tied
from tests.tunings import forget_plans, tuned


@pytest.fixture(params=["scouting_near", "scouting_far"])
def scouting(request):
    with tuned(request.param):
        yield


@pytest.fixture
def searches(monkeypatch):
    """What the planner gives the engine for each argmax."""
    made, plan = [], engine.ArgmaxPlan
    monkeypatch.setattr(engine, "ArgmaxPlan", lambda search, *loops: made.append(search) or plan(search, *loops))
    forget_plans()
    return made


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_way_of_loading_taps(target, scouting, rng, dtype):
    shapes = [("HWC", (9, 14, 17)), ("HWC", (9, 14, 64)), ("HWC", (8, 8, 201)), ("CHW", (2, 20, 150))]
    for (layout, shape), window in itertools.product(shapes, [(2, 2, 0), (3, 1, 1), (3, 3, 0), (5, 4, 2), (1, 2, 0)]):
        check_routes("argmax_pool", tied(rng, shape, dtype), *window, layout=layout)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("index", ["tensor", "window"])
def test_the_winner_may_be_any_tap_of_a_whole_pixel(target, scouting, rng, dtype, index):
    """The scout stops after a few taps of windows that overlap, and goes on past the last where they have gaps."""
    for channels, stride in itertools.product([8, 12, 24, 40, 48, 96, 128], [1, 2, 3, 4]):
        x = rng.integers(0, 9, (7, 11, channels)).astype(dtype)  # With no NaN, which would take a careful loop.
        check_routes("argmax_pool", x, 3, stride, layout="HWC", index=index)


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_tiles_in_slabs_and_runs_of_awkward_arrays(scouting, rng, arrangement):
    for layout, shape in [("DHWC", (7, 8, 30, 40)), ("HWC", (6, 12, 700))]:
        x = arrays.arrange(tied(rng, shape, "float32"), arrangement)
        check_routes("argmax_pool", x, 3, 2, 1, layout=layout)
        check_routes("adaptive_argmax_pool", x, 4, layout=layout)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_tile_too_large_for_the_cache_has_a_nan(scouting, rng, threads):
    x = arrays.with_ties(rng, arrays.random(rng, (2, 45, 45, 80)))
    x[1, -3, 5, 70] = x[1, -2, 4, 70] = np.nan
    check_routes("argmax_pool", x, 45, layout="NHWC", threads=threads)


@pytest.mark.parametrize(
    ("dtype", "shape", "window", "scouted"),
    [
        ("float32", (8, 56, 56, 128), (3, 2, 1), True),
        ("float32", (1, 56, 56, 128), (3, 2, 1), False),
        ("float32", (8, 56, 56, 128), (3, 9), False),
        ("float32", (8, 56, 56, 128), (2,), False),
        ("float32", (32, 56, 56, 128), (2,), True),
        ("uint8", (128, 56, 56, 128), (2,), False),
        ("float32", (100, 40, 40, 64), (40,), True),
        ("float32", (22, 40, 40, 64), (40,), False),
        ("float32", (400, 40, 40, 16), (40,), False),
    ],
)
def test_large_arrays_have_one_unless_it_was_measured_to_lose(searches, dtype, shape, window, scouted):
    qpool.ArgmaxPool(*window, layout="NHWC").setup(np.empty(shape, dtype))
    assert [search.scouted for search in searches] == [scouted]


@pytest.mark.parametrize(
    ("layout", "dtype", "shape", "kernel", "stride", "dilation"),
    [
        ("WC", "uint8", (1_875_000, 16), 3, 1, 937_490),
        ("WC", "uint8", (1_875_000, 16), 3, 100, 1),
        ("CW", "uint8", (1, 30_000_000), 13, 1000, 1),
        ("CW", "float32", (1, 7_500_000), 4, 10_000, 1),
        ("HWC", "float32", (250, 300, 100), 2, 1, (245, 295)),
        ("HWC", "float32", (250, 300, 100), 3, 1, 100),
        ("HWC", "float32", (250, 300, 100), 3, 2, 2),
    ],
)
def test_sparse_windows_have_none(searches, layout, dtype, shape, kernel, stride, dilation):
    qpool.ArgmaxPool(kernel, stride, dilation=dilation, layout=layout).setup(np.empty(shape, dtype))
    assert [search.scouted for search in searches] == [False]
