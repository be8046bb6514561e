"""Windows that overlap at a stride, whose rows are read once and fall into every row of results that holds them."""

import copy
import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import engine, targets
from qpool._kernels.engine import Kind
from qpool._planning.grid import H, W
from tests import arrays
from tests.arrays import check
from tests.tunings import first_pass, pretend, tuned

REDUCTIONS = [*arrays.REDUCTIONS, *itertools.product(["max_pool", "min_pool", "avg_pool", "rms_pool"], ["float64"])]


def cascades(recipe):
    return first_pass(recipe).kind == Kind.CASCADE


def as_expected(recipe):
    """Vectors of 16 bytes have no CASCADE."""
    return cascades(recipe) == (targets.active.vector_bytes > 16)


@pytest.fixture
def cascading(target, recipes):
    with tuned("cascading"):
        yield
    assert any(map(as_expected, recipes))


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_pixels_at_both_ends_of_every_block(rng, recipes, cascading, name, dtype):
    widens = np.dtype(dtype).itemsize <= 2 and name not in ("max_pool", "min_pool")
    lanes = targets.active.vector_bytes // np.dtype(dtype).itemsize // (1 + widens)
    windows = itertools.cycle([(4, 2, 1), (3, 2), ((5, 2), (3, 2), (2, 0))])
    for (vectors, more), tuning in zip(
        itertools.product([1, 2, 3, 4, 6, 8, 9, 12, 16, 18, 27, 28], [0, 1]),
        itertools.cycle(["cascading", "cascading_ahead", "cascading_ahead", "cascading"]),
    ):
        with tuned(tuning):
            check(name, arrays.random(rng, (7, 5, vectors * lanes + more), dtype), *next(windows), layout="HWC")
        assert as_expected(recipes[-1]), (vectors, more)


@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (4, 2), (7, 2), (4, 3), (8, 3), (9, 4), (9, 8)])
def test_every_way_that_rows_of_windows_begin_and_end(rng, recipes, cascading, kernel, stride):
    """Padding makes several begin or end at once, or end within one band."""
    for height, padding in itertools.product(
        range(1, kernel + 2 * stride), itertools.product([0, 1, kernel - 1], repeat=2)
    ):
        if height + sum(padding) >= kernel + stride:
            x = arrays.random(rng, (height, 5, 33))
            check("avg_pool", x, (kernel, 3), (stride, 2), (padding, 1), ceil_mode=True, layout="HWC")
    assert sum(map(as_expected, recipes)) > len(recipes) / 2


@pytest.mark.parametrize("dtype", [*arrays.TUNED, "float64"])
def test_bins(rng, recipes, cascading, dtype):
    x = arrays.random(rng, (2, 17, 14, 70), dtype)
    for name, size in itertools.product(
        ["adaptive_max_pool", "adaptive_avg_pool"], [(5, 9), (13, 4), (7, 33), (3, 13)]
    ):
        check(name, x, size, layout="NHWC")
        assert as_expected(recipes[-1]), size


@pytest.mark.parametrize("options", arrays.MEANS[:-1], ids=str)
@pytest.mark.parametrize("dtype", arrays.FLOATS)
def test_divisors(rng, cascading, dtype, options):
    for channels, ceil_mode in itertools.product([40, 300], [False, True]):
        x = arrays.random(rng, (10, 8, channels), dtype)
        check("avg_pool", x, 5, 2, 2, ceil_mode=ceil_mode, layout="HWC", **options)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16"])
def test_the_largest_sums_of_codes(recipes, cascading, dtype):
    for value in arrays.limits(dtype):
        check("avg_pool", np.full((28, 28, 128), value, dtype), 16, 4, layout="HWC")
    assert all(map(as_expected, recipes))


def test_sums_that_outgrow_twice_their_codes_are_not_cascaded(target, recipes):
    with tuned("cascading"):
        check("avg_pool", np.full((28, 28, 128), 255, np.uint8), (17, 16), 4, layout="HWC")
    assert not cascades(recipes[0])


@pytest.mark.parametrize(("kernel", "stride"), [((40, 24), (4, 8)), ((40, 60), (20, 8))])
def test_a_long_sum_keeps_its_accuracy(target, kernel, stride):
    """In one chain of additions, the ones would all be lost beside the first element."""
    x = np.ones((kernel[0] + stride[0], kernel[1] + stride[1], 16), np.float32)
    x[0, 0] = x[stride] = 2**24
    with tuned("cascading"):
        check("avg_pool", x, kernel, stride, layout="HWC")


@pytest.mark.parametrize("shape", [(2 * engine.MAX_SPANS + 90, 5, 16), (5, 2 * engine.MAX_SPANS + 90, 16)])
def test_more_windows_than_one_call_takes(rng, recipes, cascading, monkeypatch, shape):
    monkeypatch.setattr("qpool._planning.sizing.shortest_tile", lambda grid, _: grid.axes[H].windows.outputs)
    x = arrays.random(rng, shape)
    check("avg_pool", x, 4, 2, 1, layout="HWC")
    check("max_pool", arrays.sprinkle(rng, x, np.nan, 0.01), 3, 2, layout="HWC")
    assert targets.active.vector_bytes == 16 or recipes[0].grid.tiles == 1


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_awkward_arrays(rng, cascading, arrangement):
    x = arrays.random(rng, (2, 3, 11, 9, 50))
    for each in (x, arrays.arrange(x, arrangement)):
        check("avg_pool", each, (1, 5, 4), (1, 2, 3), (0, 2, 1), layout="NDHWC")
        check("adaptive_max_pool", each, (None, 4, 6), layout="NDHWC")


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
def test_threads_change_no_bit(rng, recipes, cascading, sharing, name):
    """Their number decides whether to prefetch."""
    x = rng.choice(np.float32([0, -0.0, -0.1, -3]), (80, 80, 96))
    results = {getattr(qpool, name)(x, 5, 2, layout="HWC", threads=threads).tobytes() for threads in (1, 2)}
    assert len(results) == 1
    assert recipes[0].useful_threads > 1


@pytest.mark.parametrize(
    ("operator", "shape", "expected"),
    [
        (qpool.AvgPool(4, 2, 1, layout="NHWC"), (8, 10, 10, 256), True),
        (qpool.AvgPool(13, 4, layout="NHWC"), (1, 37, 50, 64), True),
        (qpool.AdaptiveAvgPool(17, layout="NHWC"), (2, 60, 60, 200), True),
        (qpool.AvgPool(6, 3, 2, layout="NHWC"), (1, 75, 75, 512), True),  # Though a band outgrows the nearest cache.
        (qpool.AvgPool(9, 3, 4, layout="NHWC"), (1, 128, 128, 320), True),
        (qpool.MaxPool(3, 2, 1, layout="NHWC"), (1, 112, 112, 64), False),  # A fold carries a column.
        (qpool.MaxPool(13, 2, layout="NHWC"), (1, 50, 50, 64), False),  # Sweeps have far fewer loads ...
        (qpool.MaxPool(13, 2, layout="NHWC"), (50, 50, 50, 64), True),  # ... but wait longer for memory.
        (qpool.MaxPool(4, 2, layout="NHWC"), (1, 20, 20, 2048), False),
        (qpool.MaxPool(4, 4, layout="NHWC"), (1, 40, 40, 128), False),
    ],
)
def test_what_is_cascaded(recipes, monkeypatch, operator, shape, expected):
    pretend(monkeypatch, 64, run_vectors=28)
    copy.copy(operator).setup(np.empty(shape, np.float32))
    assert cascades(recipes[0]) == expected


@pytest.mark.parametrize(
    ("shape", "tiles"), [((1, 20, 20, 64), 1), ((1, 37, 50, 128), 2), ((4, 37, 50, 128), 1), ((1, 60, 400, 128), 4)]
)
def test_rows_are_whole_and_planes_are_cut_only_for_threads(recipes, monkeypatch, shape, tiles):
    pretend(monkeypatch, 64, run_vectors=28)
    qpool.AvgPool(13, 4, layout="NHWC").setup(np.empty(shape, np.float32))
    assert cascades(recipes[0])
    assert (recipes[0].grid.axes[H].tiles, recipes[0].grid.axes[W].tiles) == (tiles, 1)
