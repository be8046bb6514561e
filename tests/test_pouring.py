"""Windows that are read strictly in memory order, a row of the input at a time."""

import copy
import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from qpool._planning.grid import H, W
from qpool._planning.tiling import MOST_THREADS
from tests import arrays
from tests.arrays import check
from tests.tunings import first_pass, forget_plans, pretend, tuned

REDUCTIONS = [*arrays.REDUCTIONS, *itertools.product(["max_pool", "min_pool", "avg_pool", "rms_pool"], ["float64"])]
DTYPES = [*arrays.TUNED, "float64"]


def pours_along(recipe, axis):
    return first_pass(recipe).kind == Kind.POUR and first_pass(recipe).axes >> axis == 1


@pytest.fixture(params=["pouring_unled", "pouring_ahead"])
def pouring(request, recipes):
    with tuned(request.param):
        yield
    assert any(pours_along(recipe, W) for recipe in recipes)


@pytest.fixture(params=["pouring_rows_unled", "pouring_rows_ahead"])
def pouring_rows(request, recipes):
    with tuned(request.param):
        yield
    assert any(pours_along(recipe, H) for recipe in recipes)


def lengths(name, dtype):
    """Give those at both ends of each block of registers, and just beyond the last."""
    widens = np.dtype(dtype).itemsize <= 2 and name not in ("max_pool", "min_pool")
    lanes = targets.active.vector_bytes // np.dtype(dtype).itemsize // (1 + widens)
    return [vectors * lanes + more for vectors in (1, 2, 3, 4, 6, 8, 12, 16) for more in (0, 1)]


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_pixels_of_every_width(target, rng, recipes, pouring, name, dtype):
    even = itertools.cycle([((1, 4), (1, 4)), ((3, 3), (3, 2), (1, 0)), ((2, 2), (2, 5))])
    listed = itertools.cycle([(3, 3, 1), ((2, 5), (3, 4), (1, 2)), ((1, 4), (1, 4), (0, 1))])
    for channels, *windows in zip([*lengths(name, dtype), *[1100] * 3], even, listed, strict=False):
        x = arrays.random(rng, (5, 14, channels), dtype)
        for window in windows:
            check(name, x, *window, layout="HWC")
            assert pours_along(recipes[-1], W), channels
    assert any(first_pass(recipe).even for recipe in recipes) == (targets.active.vector_bytes > 16)


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_wide_pixels_in_windows_of_one_row(target, rng, pouring, name, dtype):
    for channels, window in itertools.product([1025, 1536], [(5, 4, 2), (1, 2)]):
        check(name, arrays.random(rng, (2, 23, channels), dtype), *window, layout="NWC")


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
@pytest.mark.parametrize("channels", [96, 320])
def test_the_sign_of_a_zero_does_not_depend_on_the_threads(rng, recipes, name, channels):
    """It depends on whether a wide pixel is prefetched."""
    x = rng.choice(np.float32([0, -0.0]), (200_000 // channels, channels), p=[0.2, 0.8])
    with tuned("pouring"):
        results = {getattr(qpool, name)(x, 7, layout="WC", threads=threads).tobytes() for threads in (1, 2)}
    assert pours_along(recipes[0], W)
    assert len(results) == 1


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_rows_of_every_length(target, rng, pouring_rows, name, dtype):
    for width in lengths(name, dtype):
        x = arrays.random(rng, (2, 23, width), dtype)
        for padding in (0, 3):
            check(name, x, (7, min(width, 9)), (6, 9), (padding, 0), layout="CHW")
        if name in ("max_pool", "avg_pool"):
            check(f"adaptive_{name}", x, (4, 3), layout="CHW")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("channels", [70, 1030])
def test_bins_of_one_element_and_of_many(target, rng, pouring, dtype, channels):
    x = arrays.random(rng, (2, 9, 14, channels), dtype)
    for name, size in itertools.product(["adaptive_max_pool", "adaptive_avg_pool"], [(4, 9), (9, 4), (9, 33), (2, 3)]):
        check(name, x, size, layout="NHWC")


@pytest.mark.parametrize("options", arrays.MEANS[:-1], ids=str)
@pytest.mark.parametrize("dtype", arrays.FLOATS)
def test_divisors(target, rng, pouring, dtype, options):
    for channels, kernel in itertools.product([40, 300], [(1, 3), (3, 3)]):
        x = arrays.random(rng, (7, 10, channels), dtype)
        check("avg_pool", x, kernel, 3, (kernel[0] // 2, 2), ceil_mode=True, layout="HWC", **options)
        check("avg_pool", x, kernel, 3, (kernel[0] // 2, 0), layout="HWC", **options)


@pytest.mark.parametrize("channels", [48, 300])
def test_pieces_that_miss_a_clipped_window(target, rng, recipes, pouring, channels):
    x = arrays.random(rng, (330, 7, channels))
    for name, padding in itertools.product(["max_pool", "avg_pool"], [0, 2]):
        check(name, x, (300, 3), (290, 3), (299, padding), layout="HWC")
        assert pours_along(recipes[-1], W)
        assert recipes[-1].grid.pieces > 1


def test_a_long_sum_keeps_its_accuracy(target, pouring):
    """In one chain of additions, the ones would all be lost beside the first element."""
    for channels, count in [(16, 4), (300, 1)]:  # Fewer windows might be cut into pieces for the threads.
        window = np.zeros((250, 100, channels), np.float32)
        window[0] = window[:, 0] = 1
        window[0, 0] = 2**24
        check("avg_pool", np.tile(window, (count, 2, 1)), (250, 100), layout="HWC")


def test_rows_that_padding_makes_shorter_than_a_vector_are_folded(target, rng, recipes):
    width = targets.active.vector_bytes // 2
    x = arrays.random(rng, (2, 23, width))
    for padding, kind in [(0, Kind.POUR), (width - 2, Kind.FOLD)]:
        with tuned("pouring_rows"):
            check("max_pool", x, (7, width - 1), (6, 2 * width), (0, padding), layout="CHW")
        assert first_pass(recipes[-1]).kind == kind


def test_more_windows_than_one_call_takes(target, rng, pouring):
    x = arrays.random(rng, (2, 1700, 17), "float64")
    check("avg_pool", x, 3, 2, 1, layout="NWC")
    check("adaptive_max_pool", arrays.sprinkle(rng, x, np.nan, 0.01), 700, layout="NWC")


def test_sums_that_outgrow_twice_their_codes_are_not_poured(target, recipes, pouring):
    x = np.full((40, 40, 64), 255, np.uint8)
    for kernel, pours in [((16, 16), True), ((17, 16), False)]:
        check("avg_pool", x, kernel, 12, layout="HWC")
        assert pours_along(recipes[-1], W) == pours


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_awkward_arrays(target, rng, pouring, arrangement):
    x = arrays.random(rng, (2, 9, 14, 50))
    for each in (x, arrays.arrange(x, arrangement)):
        check("adaptive_avg_pool", each, (4, 3), layout="NHWC")
        check("max_pool", each, (2, 4), dilation=(3, 1), layout="NHWC")


@pytest.mark.parametrize(
    ("operator", "shape", "pours"),
    [
        (qpool.AdaptiveAvgPool(9, layout="NWC"), (32, 286, 48), True),
        (qpool.AdaptiveAvgPool(2, layout="HWC"), (71, 95, 48), True),
        (qpool.AdaptiveAvgPool(7, layout="CHW"), (64, 40, 40), True),  # Across rows.
        (qpool.AvgPool(7, layout="WC"), (2100, 512), True),
        (qpool.AvgPool(7, layout="WC"), (210, 512), False),  # It is cached, and too wide for the registers.
        (qpool.AvgPool(7, layout="WC"), (70_000, 16), False),  # A fold reads such pixels in order.
        (qpool.AvgPool((20, 2), (2, 1), layout="HWC"), (200, 200, 32), False),  # Rows would be read ten times.
    ],
)
def test_what_is_poured(recipes, target, operator, shape, pours):
    with tuned("unled"):
        copy.copy(operator).setup(np.empty(shape, np.float32))
    assert (first_pass(recipes[-1]).kind == Kind.POUR) == pours


@pytest.mark.parametrize(
    ("window", "image", "dtype", "cpus"),
    [
        ((2,), (30, 12, 32), "float32", ["Zen 3", "Zen 4", "other"]),
        ((2,), (30, 40, 32), "float32", ["Zen 4", "other"]),
        ((2,), (30, 100, 32), "float32", ["Zen 4"]),
        ((2,), (30, 200, 32), "float32", []),
        ((11,), (33, 200, 32), "float32", ["Zen 4", "other"]),
        ((11,), (33, 22, 32), "float32", ["Zen 3", "Zen 4", "other"]),
        ((11,), (33, 550, 24), "float16", ["Zen 3", "Zen 4", "other"]),
        ((3, 2), (31, 41, 32), "float32", ["Zen 4"]),
        ((2,), (30, 12, 64), "uint8", []),
        ((4,), (32, 12, 64), "uint8", ["Zen 3", "Zen 4", "other"]),
    ],
)
def test_what_is_poured_from_memory(recipes, monkeypatch, window, image, dtype, cpus):
    x = np.empty((50_000_000 // np.empty(image, dtype).nbytes, *image), dtype)
    monkeypatch.setattr(targets, "narrower", lambda: None)
    for cpu in ["Zen 3", "Zen 4", "other"]:
        traits = {"needs_two_streams": cpu == "Zen 3", "splits_vectors": cpu == "Zen 4"}
        monkeypatch.setattr(targets, "active", targets.active._replace(**traits))
        with tuned("unturned"), tuned("unled"):
            qpool.AvgPool(*window, layout="NHWC").setup(x)
        assert pours_along(recipes[-1], W) == (cpu in cpus), cpu


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_windows_that_leave_gaps_are_poured_from_memory(target, rng, recipes, arrangement):
    x = arrays.random(rng, (3, 14, 11, 20))
    with tuned("pouring_from_memory"):
        for each, window in itertools.product([x, arrays.arrange(x, arrangement)], [(4,), (3, 2, 1), (2, 3)]):
            check("avg_pool", each, *window, layout="NHWC")
            check("max_pool", each, *window, layout="NHWC")
    assert pours_along(recipes[0], W)
    assert first_pass(recipes[0]).longest_gap


@pytest.mark.parametrize(
    ("window", "shape", "dtype", "manner"),
    [
        ((7,), (1, 77, 77, 96), "float32", "even"),
        ((7,), (1, 91, 91, 256), "uint8", "even"),
        ((7,), (1, 49, 49, 32), "float32", "even"),
        ((7,), (1, 49, 49, 96), "float32", "even"),
        ((7,), (9, 77, 77, 96), "float32", "even"),
        (((1, 7),), (1, 1, 7000, 96), "float32", "even"),
        (((1, 7),), (1, 1, 21000, 32), "float32", "even"),
        (((1, 7),), (1, 1, 2100, 320), "float32", "listed"),  # It goes in strips.
        ((7, 7, 1), (1, 91, 91, 96), "float32", "listed"),
        (((1, 7), (1, 7), (0, 1)), (1, 1, 21000, 32), "float32", None),  # Its windows are too many to list.
        ((7, 7, 1), (1, 49, 49, 96), "float32", None),  # It is cached.
        ((7, 7, 1), (1, 210, 210, 96), "float32", None),  # From memory, a fold is as fast as a list.
        ((2,), (1, 150, 150, 32), "float32", None),  # Nearly as many results are updated as pixels are read.
        ((7,), (1, 14, 14, 96), "float32", None),  # The first-level cache holds much of it.
        ((7,), (9, 20, 20, 32), "float32", None),  # The windows leave too much of each row out.
        (((1, 7), (1, 9)), (1, 1, 7000, 96), "float32", None),  # They leave gaps.
        ((7,), (1, 91, 91, 96), "float32", None),  # A fold follows such long rows ...
        ((2,), (1, 92, 92, 96), "float32", None),
        ((7,), (1, 210, 210, 96), "float32", None),  # ... from memory too.
        ((7,), (1, 49, 49, 320), "float32", None),  # A pixel does not fit in the registers.
    ],
)
def test_zen5_pours_what_it_can_prefetch_in_order(recipes, monkeypatch, window, shape, dtype, manner):
    for traits in [{}, {"splits_vectors": True}]:
        pretend(monkeypatch, 64, run_vectors=28, **traits)
        forget_plans()
        qpool.MaxPool(*window, layout="NHWC").setup(np.empty(shape, dtype))
    zen5, zen4 = map(first_pass, recipes)
    assert (("even" if zen5.even else "listed") if zen5.kind == Kind.POUR else None) == manner
    assert manner is None or zen5.prefetching_threads == MOST_THREADS
    assert not zen4.prefetching_threads


@pytest.mark.parametrize(
    ("images", "zen5", "zen4"),
    [(3, (True, False), (True, False)), (30, (True, False), (False, False)), (900, (True, True), (False, False))],
)
def test_short_rows_with_a_gap_are_prefetched_or_bridged_from_afar(recipes, monkeypatch, images, zen5, zen4):
    for traits in [{}, {"splits_vectors": True}]:
        pretend(monkeypatch, 64, run_vectors=28, **traits)
        with tuned("pouring"):
            qpool.MaxPool(7, layout="NHWC").setup(np.empty((images, 14, 20, 64), "float32"))
    assert [(first.even, first.prefetching_threads > 0) for first in map(first_pass, recipes)] == [zen5, zen4]


@pytest.mark.parametrize("kernel", [2, 5])
def test_signals_that_lie_one_pixel_apart_in_both_arrays(target, rng, pouring, kernel):
    """Their pixels could be joined into a line that is too long for the registers."""
    signal = arrays.random(rng, (60, 32))
    overlapping = np.lib.stride_tricks.sliding_window_view(signal, 6, axis=0).transpose(0, 2, 1)
    for x in (overlapping, np.broadcast_to(signal[:55, None], overlapping.shape)):
        out = np.full((6 // kernel, 55, 32), np.nan, np.float32).transpose(1, 0, 2)
        arrays.assert_pooled(qpool.avg_pool(x, kernel, layout="NWC", out=out), "avg_pool", x, kernel, layout="NWC")


def test_planes_that_lie_one_row_apart(target, rng, pouring_rows):
    x = np.lib.stride_tricks.sliding_window_view(arrays.random(rng, (60, 40)), 15, axis=0).transpose(0, 2, 1)
    for kernel in (7, 14):
        check("avg_pool", x, (kernel, 9), layout="CHW")
