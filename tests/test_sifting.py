"""A first fold that leaves out missing floats and counts the rest."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import assert_same, check
from tests.tunings import first_pass, tuned

NAMES = ["max_pool", "min_pool", "avg_pool", "sum_pool"]
SIFTED = [*itertools.product(NAMES, ["float32", "float64"]), ("avg_pool", "float16"), ("sum_pool", "float16")]


@pytest.fixture
def sifting(recipes):
    """Sift wherever that is possible, and require it of at least half of a test's plans."""
    with tuned("sifting"):
        yield
    assert 2 * sum(map(is_sifted, recipes)) >= len(recipes) > 0


def is_sifted(recipe):
    return first_pass(recipe).kind == Kind.SIFT


def with_holes(rng, shape, dtype="float32", hole=np.nan, share=0.4):
    return arrays.sprinkle(rng, arrays.random(rng, shape, dtype, summable=True), hole, share)


@pytest.mark.parametrize(("name", "dtype"), SIFTED)
def test_lines_that_end_anywhere_in_a_block(target, rng, sifting, name, dtype):
    counts = targets.active.vector_bytes // 2
    lengths = [blocks * counts + more for blocks in (1, 2, 3, 4) for more in (-1, 0, 1, counts // 2)]
    others = zip(lengths, itertools.cycle([-9999, 0, np.inf]), strict=False)
    for length, hole in [*itertools.product(lengths, [np.nan]), *others]:
        options = {"ignore": hole, "min_count": 2}
        check(name, with_holes(rng, (7, length), dtype, hole), (3, 2), layout="HW", **options)
        check(name, with_holes(rng, (5, 7, length), dtype, hole), 2, layout="HWC", **options)


@pytest.mark.parametrize("channels", [1, 3, 40])
def test_borders_bins_and_every_later_pass(target, rng, sifting, channels):
    x = with_holes(rng, (2, 23, 131, channels))
    windows = [(3, 2, 1), (3, 1, 1), (4, 4, "same"), (5, 3, 2), ((2, 25), (2, 1), (0, 12)), ((3, 40), (3, 40))]
    for name, window in itertools.product(["avg_pool", "max_pool"], windows):
        check(name, x, *window, layout="NHWC", ignore=np.nan)
    check("min_pool", x, 3, 2, 2, dilation=2, layout="NHWC", ignore=np.nan)
    check("avg_pool", x, (2, 3, 2), padding=1, layout="DHWC", ignore=np.nan)
    check("avg_pool", x, 3, layout="NHWC", ignore=np.nan, divisor=7)
    check("adaptive_avg_pool", x, (5, 17), layout="NHWC", ignore=np.nan)
    check("global_avg_pool", x[:, :4, :5], layout="NHWC", ignore=np.nan)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_nan_that_is_not_the_hole_propagates(target, rng, sifting, dtype):
    for name, row in itertools.product(NAMES, range(4)):
        x = with_holes(rng, (4, 70), dtype, -9999)
        x[row, 11 * row] = np.nan
        assert np.isnan(check(name, x, (4, 2), layout="HW", ignore=-9999, min_count=2)).sum() == 1


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_the_totals_outlast_later_passes_that_are_run_again_for_a_nan(target, rng, sifting, channels):
    x = with_holes(rng, (20, 6, 512, channels), hole=-9999)
    x[0, 0, 0, 0] = x[12, 3, 300, 0] = np.nan
    windows = [((5, 3, 5), (5, 1, 5)), ((5, 4, 40), (5, 2, 2), "same"), ((4, 5, 7), (4, 1, 3), 2)]
    for name, window in itertools.product(["max_pool", "min_pool"], windows):
        check(name, x, *window, layout="DHWC", ignore=-9999, min_count=2)


def test_a_hole_is_cast_to_float16_before_it_is_compared(target, rng, sifting):
    for hole in (0.1, -9999, 1e-7, 1e10, -0.0):
        with np.errstate(over="ignore"):
            check("avg_pool", with_holes(rng, (6, 90), "float16", hole), 3, ignore=hole)


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_any_arrangement_of_the_input(target, rng, sifting, arrangement):
    for shape in [(41, 75, 1), (41, 75, 3), (36, 37, 35)]:
        check("avg_pool", arrays.arrange(with_holes(rng, shape), arrangement), 3, 2, 1, layout="HWC", ignore=np.nan)


def test_many_tiles_give_the_same_bits_on_two_threads(target, rng, sifting, sharing, recipes):
    x = with_holes(rng, (3, 150, 701))
    serial = check("avg_pool", x, 5, 4, 2, layout="CHW", ignore=np.nan, threads=1)
    assert_same(qpool.avg_pool(x, 5, 4, 2, layout="CHW", ignore=np.nan, threads=2), serial)
    assert recipes[0].useful_threads > 1


@pytest.mark.parametrize(
    ("shape", "dtype", "window", "expected"),
    [
        ((1000, 1000), "float32", (4, 4), True),
        ((1000, 1000), "float64", (10, 10), True),
        ((1000, 1000), "float32", (3, 1), False),  # Each element would be tested three times.
        ((1000, 1000), "int16", (4, 4), False),
        ((4000, 26), "float32", (2, 2), False),  # Short rows.
    ],
)
def test_which_inputs_are_sifted(target, recipes, shape, dtype, window, expected):
    qpool.AvgPool(*window, ignore=-9999).setup(np.zeros(shape, dtype))
    assert is_sifted(recipes[0]) == expected
