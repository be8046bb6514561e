"""Shapes that select each specialised loop, on both sides of where its blocks, strips and tiles end."""

import functools
import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import check
from tests.tunings import tuned

TUNED = ["float32", "float16", "uint8", "int8", "uint16"]
RULES = ["half_even", "half_away", "half_up", "floor", "trunc"]
WIDTHS = [3, 8, 9, 16, 17, 33, 47, 64, 70, 131, 270]
SMALL_WINDOWS = [(3, 1), (5, 1), (7, 1), (3, 2)]


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize(("kernel", "stride"), SMALL_WINDOWS)
def test_small_overlapping_squares(target, rng, dtype, kernel, stride):
    paddings = itertools.cycle([kernel // 2, ((0, kernel - 1), (kernel // 2, 0)), ((kernel - 1, 0), (0, kernel // 2))])
    for width, channels in zip(WIDTHS, itertools.cycle([1, 3, 1, 16, 1, 21, 2, 1, 67])):
        shape = (2, int(rng.integers(kernel, 30)), max(width, kernel), channels if stride == 1 else 1)
        x = arrays.random(rng, shape, dtype)
        for name in ["max_pool", "min_pool", "avg_pool"]:
            check(name, x, kernel, stride, next(paddings), ceil_mode=width % 2 == 0, layout="NHWC")
        next(paddings)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(("kernel", "stride"), SMALL_WINDOWS)
def test_small_windows_on_rows_of_every_length_and_padding(target, rng, dtype, kernel, stride):
    paddings = itertools.cycle(itertools.product(range(kernel // 2 + 1), repeat=2))
    for width in range(kernel, 5 * 64 // np.dtype(dtype).itemsize, 1 if dtype == "float32" else 7):
        x, padding = arrays.random(rng, (2, kernel + 1, width), dtype), next(paddings)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, kernel, stride, (padding, padding), layout="CHW")
            check(name, x, kernel, stride, (padding,), layout="NCW")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("kernel", [3, 5])
def test_rolled_averages_of_bytes_for_every_count(target, rng, kernel, dtype, rule):
    x = arrays.random(rng, (kernel + 2, kernel + 1, 100), dtype)
    x[..., :2] = arrays.limits(dtype)
    for options in [{}, {"count_include_pad": True, "input_quant": qpool.Quant(1, 77)}, {"clamp": (3, 90)}]:
        check("avg_pool", x, kernel, 1, kernel - 1, layout="HWC", rounding=rule, **options)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("shape", [(1, 6, 2100), (2, 5, 5000), (5, 4, 1025)], ids=str)
def test_pixels_wider_than_the_ring(target, rng, dtype, shape):
    x = arrays.random(rng, shape, dtype)
    for name, kernel in itertools.product(["max_pool", "avg_pool"], [3, 5]):
        check(name, x, kernel, 1, kernel // 2, layout="HWC")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("name", ["max_pool", "min_pool"])
def test_long_extremes_hold_exactly_their_own_elements(target, name, dtype):
    x = np.ones((2, 700), dtype)
    x[0, [0, 333, 699]] = x[1, [31, 520]] = 2 if name == "max_pool" else 0
    for kernel in [*range(8, 52), 63, 72, 73, 96, 97, 161, 300]:
        check(name, x, kernel, 1, kernel // 2 * (kernel % 3 > 0), layout="CW")


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("stride", [5, 7])
def test_long_extremes_of_bytes_at_an_odd_stride(target, recipes, rng, dtype, stride):
    for kernel, width in zip([8, 9, 13, 16, 17, 33], itertools.cycle([700, 131, 2001]), strict=False):
        x = arrays.random(rng, (3, width), dtype)
        for name, padding in [("max_pool", 0), ("min_pool", kernel // 2)]:
            check(name, x, kernel, stride, padding, layout="CW")
            check(name, x, (2, kernel), (1, stride), (0, padding), layout="HW")
    assert any(step.spread > 1 for recipe in recipes for step in recipe.steps)


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("kernel", [2, 3, 4, 7, 9, 12])
def test_pixels_that_are_one_block_of_any_width(target, rng, dtype, kernel):
    for size in [*range(16, 257, 16), *range(320, 513, 64)]:
        x = arrays.random(rng, (2, 3 * kernel, size // np.dtype(dtype).itemsize - size // 16 % 2), dtype)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, kernel, kernel - 1, kernel // 2, layout="NWC")


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "uint32", "int64", "float64"])
@pytest.mark.parametrize(("kernel", "stride"), [(2, 3), (3, 3), (5, 3), (13, 3), (17, 3), (33, 3), (7, 9)])
def test_strides_of_three(target, rng, dtype, kernel, stride):
    for width in WIDTHS:
        x = arrays.random(rng, (2, kernel + 4, width + kernel), dtype)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, kernel, stride, width % 2, layout="CHW")


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64"])
@pytest.mark.parametrize("stride", [2, 3, 4, 6])
def test_windows_that_end_part_of_the_way_through_a_stride(target, rng, dtype, stride):
    for kernel, width in zip(range(2, 15), itertools.cycle([20, 131, 600, 67]), strict=False):
        x = arrays.random(rng, (3, width), dtype, summable=True)
        if x.dtype.kind == "f":
            x[0, kernel], x[1, -1] = np.nan, np.inf  # Just outside some windows.
        for padding in [0, kernel // 2]:
            for name in ["max_pool", "avg_pool", *(["rms_pool"] if x.dtype.kind == "f" else [])]:
                check(name, x, kernel, stride, padding, layout="CW")
            check("avg_pool", x, (2, kernel), (1, stride), (0, padding), layout="HW")
        check("avg_pool", x, kernel, stride, layout="CW", divisor=kernel + 1)


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize(("kernel", "stride"), [(4, 4), ((1, 7), 3), ((6, 1), 1), (4, 1)], ids=str)
def test_many_taps_on_short_lines_in_every_number(target, rng, dtype, kernel, stride):
    for width, channels in zip(range(12, 40), itertools.cycle([1, 5, 8, 1, 16, 17, 32, 64, 100])):
        x = arrays.random(rng, (2, 7 + width % 6, width, channels), dtype, summable=True)
        padding = 1 if kernel == 4 and width % 2 else 0
        for name in ["max_pool", "avg_pool", *(["rms_pool"] if x.dtype.kind == "f" else [])]:
            check(name, x, kernel, stride, padding, layout="NHWC")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("kernel", [(1, 1, 2), (1, 2, 2), (2, 2, 2), (1, 1, 4), (1, 4, 4)], ids=str)
def test_halved_and_quartered_rows_of_one_two_and_more_vectors(target, rng, dtype, kernel):
    for outputs in [4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129]:
        x = arrays.random(rng, (2, 3, 9, outputs * kernel[2] + 1), dtype, summable=True)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, kernel, layout="CDHW")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("channels", [1, 3, 40])
@pytest.mark.parametrize(("kernel", "stride"), [(21, 21), (130, 130), (256, 300)])
def test_long_windows_that_do_not_overlap(target, rng, dtype, channels, kernel, stride):
    x = arrays.random(rng, (2, 2900, channels), dtype)
    for name in ["max_pool", "avg_pool"]:
        check(name, x, kernel, stride, layout="NWC")


@pytest.mark.parametrize("dtype", [*TUNED, "float64"])
@pytest.mark.parametrize("kernel", [100, 1024, 20_000])
def test_long_windows_with_a_short_last_one(target, rng, recipes, dtype, kernel):
    for rows, extra in [(1, 1), (1, 7), (3, 2)]:
        x = arrays.random(rng, (rows, 250_000 // rows // kernel * kernel + extra), dtype, summable=True)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, kernel, layout="CW", ceil_mode=True)
    assert kernel > 1024 or all(recipe.grid.pieces == 1 for recipe in recipes)


@pytest.mark.parametrize("channels", [1, 32, 200])
@pytest.mark.parametrize("kernel", [2, 3])
def test_argmax_finds_a_nan_after_tiles_without_one(target, rng, kernel, channels):
    x = arrays.with_ties(rng, arrays.random(rng, (300_000 // 40 // channels, 40, channels)))
    x[-3, 7, 0] = x[-3, 6, 0] = x[len(x) // 2, 21, -1] = np.nan
    for index in ["plane", "window"]:
        check("argmax_pool", x, kernel, 2, layout="HWC", index=index)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pyramid_steps_under_every_rule(target, rng, dtype, channels):
    kernels = itertools.cycle([(1, 2, 2), (1, 1, 2), (2, 2, 2), (1, 2, 2)])
    for width, rule, kernel in zip(WIDTHS, itertools.cycle(RULES), kernels, strict=False):
        x = arrays.random(rng, (2, 5, width, channels), dtype)
        check("avg_pool", x, kernel, layout="DHWC", rounding=rule)
        check("max_pool", x, kernel, layout="DHWC")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16"])
def test_division_is_exact_around_every_multiple_and_tie(target, dtype, rule):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for count in [1, 2, 3, 6, 9, 16, 17, 49, 127, 128, 129, 258, 1000]:
        bases = np.array([low, low + 1, (low + high) // 2, (low + high) // 2 + 1, high - 2, high - 1])
        extras = np.array([0, 1, (count - 1) // 2, count // 2, count // 2 + 1, count - 1])
        x = bases[:, None] + (np.arange(count)[:, None, None] < extras)
        check("global_avg_pool", x.astype(dtype).reshape(count, -1), layout="WC", rounding=rule)


@pytest.mark.parametrize(("dtype", "rule"), [("uint8", "floor"), ("uint8", "half_even"), ("int8", "half_away")])
def test_division_of_bytes_is_exact_for_each_count_that_fills_16_bits(target, dtype, rule):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for count in range(129, 258):
        bases = np.array([low, (low + high) // 2, high - 2, high - 1])
        extras = np.array([0, count // 2 - 1, count // 2, count // 2 + 1, count - 1, count])
        x = (bases[:, None] + (np.arange(count)[:, None, None] < extras)).astype(dtype).reshape(count, -1)
        options = {"layout": "WC", "rounding": rule}
        arrays.assert_pooled(qpool.global_avg_pool(x, **options), "global_avg_pool", x, **options)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_128_bit_sums_survive_short_rows(target, dtype):
    extreme = np.iinfo(dtype).min or np.iinfo(dtype).max
    for width in (2, 4, 9):
        actual = qpool.avg_pool(np.full((3, width), extreme, dtype), 2)
        np.testing.assert_array_equal(actual, np.full((1, width // 2), float(extreme)), strict=True)


@pytest.mark.parametrize(
    ("shape", "kernel", "stride"),
    [
        ((14, 3000, 24), 3, 1),
        ((6, 90_000, 1), 3, 2),
        ((9, 70_000, 3), 2, 2),
        ((24, 24, 700), 9, 1),
        ((3, 3, 90_000), 2, 1),
    ],
    ids=str,
)
def test_rows_and_pixels_that_span_several_tiles(target, rng, shape, kernel, stride):
    x = arrays.random(rng, shape, "uint8")
    padding = (kernel - 1) // 2
    expected = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(padding,), (padding,), (0,)]), (kernel, kernel), (0, 1)
    )
    expected = expected[::stride, ::stride]
    actual = qpool.max_pool(x, kernel, stride, padding, layout="HWC")
    np.testing.assert_array_equal(actual, expected.max((3, 4)), strict=True)
    actual = qpool.avg_pool(x.astype("float32"), kernel, stride, padding, count_include_pad=True, layout="HWC")
    np.testing.assert_allclose(actual, expected.mean((3, 4)), rtol=1e-6)


@pytest.mark.parametrize("dtype", [*TUNED, "float64", "int64"])
@pytest.mark.parametrize(("kernel", "stride"), [(12, 1), (11, 2), (14, 4), (3, 1), (2, 2)])
def test_counts_of_missing_data_in_lanes_of_another_width(target, rng, dtype, kernel, stride):
    for channels in [1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 64]:
        x = rng.integers(0, 4, (70, channels)).astype(dtype)
        for name in ["avg_pool", "max_pool"]:
            check(name, x, kernel, stride, layout="WC", ignore=0, min_count=kernel * 3 // 4)


@pytest.mark.parametrize("dtype", [*TUNED, "int32", "float64", "int64"])
@pytest.mark.parametrize("stride", [2, 3, 4, 9])
def test_values_and_counts_that_slide_in_different_ways(target, rng, dtype, stride):
    x = rng.integers(0, 4, (3, 240)).astype(dtype)
    for rows, columns in itertools.product([1, 2], [3, 5, 11, 12, 23, 30]):
        for name in ["avg_pool", "max_pool"]:
            check(name, x, (rows, columns), (rows, stride), layout="HW", ignore=0, min_count=rows * columns * 3 // 4)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "uint16"])
@pytest.mark.parametrize("kernel", [(2, 3, 3), (3, 5, 5), (1, 3, 3)], ids=str)
def test_small_squares_in_a_volume(target, rng, dtype, kernel):
    for width in [5, 7, 12, 20, 40]:
        x = arrays.random(rng, (2, 5, 16, width), dtype)
        for name in ["max_pool", "avg_pool", *(["rms_pool"] if x.dtype.kind == "f" else [])]:
            check(name, x, kernel, 1, (0, 1, 1), layout="CDHW")


@pytest.mark.parametrize("size", [10_000, 70_000])
def test_dilation_as_long_as_the_axis_leaves_one_real_tap(target, rng, size):
    x = arrays.random(rng, (size,))
    np.testing.assert_array_equal(qpool.max_pool(x, 3, 1, size, dilation=size), x, strict=True)


@pytest.mark.parametrize("channels", [130, 258, 321])
def test_channel_tiles_leave_no_sliver_shorter_than_a_vector(target, rng, channels):
    x = rng.integers(0, 100, (30, 30, channels)).astype("float32")
    expected = np.lib.stride_tricks.sliding_window_view(x, (9, 9), (0, 1)).sum((3, 4))
    np.testing.assert_array_equal(qpool.sum_pool(x, 9, 1, layout="HWC"), expected, strict=True)


@pytest.mark.parametrize("channels", [1, 3, 40])
def test_border_windows_that_miss_whole_pieces(target, rng, channels):
    x = arrays.random(rng, (900, 20, channels), "uint8")
    for name in ["max_pool", "avg_pool"]:
        check(name, x, (400, 2), (400, 2), ((390, 0), 0), layout="HWC")


@pytest.mark.parametrize("shape", [(2560, 2560, 1), (640, 640, 16), (230, 230, 128), (340, 340, 56)], ids=str)
@pytest.mark.parametrize("offset", [0, 1])
def test_results_too_large_for_a_cache(target, rng, shape, offset):
    rows, columns, channels = shape
    x = rng.random((2 * rows, 2 * columns, channels), np.float32)
    buffer = np.zeros(np.prod(shape) + 32, np.float32)
    out = buffer[-buffer.ctypes.data % 64 // 4 + offset :][: np.prod(shape)].reshape(shape)
    qpool.max_pool(x, 2, layout="HWC", out=out)
    expected = np.maximum.reduce([x[::2, ::2], x[::2, 1::2], x[1::2, ::2], x[1::2, 1::2]])
    np.testing.assert_array_equal(out, expected, strict=True)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("shape", [(12_000, 12, 11, 4), (50, 20, 21, 300), (70_000, 10, 9, 1)], ids=str)
def test_inputs_too_large_for_a_cache(target, rng, shape, threads):
    x = rng.random(shape, np.float32)
    for kernel in [2, 9]:
        expected = _separable_maximum(x, kernel, [(0, 0)] * 2, first_axis=1)
        np.testing.assert_array_equal(qpool.max_pool(x, kernel, 1, layout="NHWC", threads=threads), expected)


@pytest.mark.parametrize("dtype", [*TUNED, "float64", "int64"])
@pytest.mark.parametrize(("kernel", "stride"), [(4, 1), (5, 3), (7, 2), (9, 3), (4, 4), ((2, 9), (1, 4))], ids=str)
def test_windows_that_share_columns_of_wide_pixels(folding, target, rng, dtype, kernel, stride):
    pixel = 1024 // np.dtype(dtype).itemsize
    for channels, padding in [(pixel, 0), (pixel + 1, 1), (pixel + 45, ((1, 0), (3, 2)))]:
        x = arrays.random(rng, (9, 14, channels), dtype, summable=True)
        options = {"ceil_mode": channels > pixel, "layout": "HWC"}
        for name in ["max_pool", "avg_pool", *(["rms_pool"] if x.dtype.kind == "f" else [])]:
            check(name, x, kernel, stride, padding, **options)
    check("avg_pool", x, kernel, stride, padding, count_include_pad=True, **options)
    check("adaptive_avg_pool", x, (6, 4), layout="HWC")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize(("shape", "layout"), [((3, 40, 200, 3), "NHWC"), ((2, 90, 512), "NWC")])
def test_sweeps_that_prefetch(target, recipes, rng, dtype, shape, layout):
    with tuned("prefetching"):
        check("max_pool", arrays.random(rng, shape, dtype), 13, 1, 6, layout=layout)
    assert any(step.kind == Kind.SWEEP and step.prefetching_threads for step in recipes[0].steps)


def _separable_maximum(x, kernel, paddings, first_axis=0):
    for axis, padding in enumerate(paddings, first_axis):
        padded = np.pad(np.moveaxis(x, axis, 0), [padding] + [(0, 0)] * (x.ndim - 1), "edge")
        shifts = (padded[tap : len(padded) - kernel + tap + 1] for tap in range(kernel))
        x = np.moveaxis(functools.reduce(np.maximum, shifts), 0, axis)
    return x


@pytest.mark.parametrize("arrangement", ["contiguous", "fortran", "cropped", "reversed", "odd_strides"])
@pytest.mark.parametrize(
    "paddings",
    [
        [(9, 11), (9, 11), (9, 11)],
        [(3, 0), (9, 11), (3, 0)],
        [(3, 0), (3, 0), (9, 11)],
        [(15, 20), (0, 0), (0, 0)],
        [(0, 0), (0, 0), (0, 0)],
        [(20, 0), (0, 0), (0, 0)],
        [(17, 2), (0, 0), (0, 0)],
        [(0, 0), (4, 12), (0, 0)],
    ],
    ids=str,
)
def test_long_windows_on_a_volume_are_finished_within_the_output(target, rng, arrangement, paddings):
    x = arrays.random(rng, (40, 50, 70))
    out = arrays.arrange(_separable_maximum(x, 21, paddings), arrangement)
    with tuned("staging"):  # Or the volume would have to be huge.
        operator = qpool.MaxPool(21, 1, paddings, layout="DHW", clamp=(-1, 150)).setup(x, out=out)
    for position in [(0, 0, 0), (30, 7, 60)]:
        x[position] = np.nan if any(position) else np.inf
        out[...] = 0
        with arrays.only_view_written(out):
            operator.run()
        np.testing.assert_array_equal(out, np.minimum(_separable_maximum(x, 21, paddings), 150), strict=True)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("padding", [31, 5, 0])
def test_long_windows_on_a_volume_larger_than_scratch_memory(rng, padding, threads):
    x = arrays.random(rng, (72, 200, 300))
    actual = qpool.min_pool(x, 63, 1, padding, layout="DHW", threads=threads)
    np.testing.assert_array_equal(actual, -_separable_maximum(-x, 63, [(padding, padding)] * 3), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float64"])
def test_border_counts_of_many_small_planes(target, rng, dtype):
    for shape in [(700, 7, 7), (1301, 1, 23), (90, 13, 10)]:
        check("avg_pool", arrays.random(rng, shape, dtype), (1 + 2 * (shape[1] > 1), 4), 2, "same", layout="CHW")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("kernel", [3, 6, 13])
def test_sliding_along_pixels_just_over_a_vector(target, rng, dtype, kernel):
    for channels in [5, 9, 15, 17, 33, 63]:
        x = arrays.random(rng, (14, 21, channels), dtype)
        for name in ["max_pool", "avg_pool"]:
            out = arrays.arrange(check(name, x, kernel, 1, kernel // 2, layout="HWC"), "pixel_strided")
            out[...] = 0
            with arrays.only_view_written(out):
                getattr(qpool, name)(x, kernel, 1, kernel // 2, layout="HWC", out=out)
            arrays.assert_pooled(out, name, x, kernel, 1, kernel // 2, layout="HWC")


@pytest.mark.parametrize("dtype", ["float32", "uint8", "float64"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("kernel", "stride"), [(4, 2), (5, 3), (6, 1)])
def test_long_padded_rows_whose_inner_tiles_have_no_border(target, rng, dtype, channels, kernel, stride):
    x = rng.integers(1, 100, (2, 150_001 // channels, channels)).astype(dtype)
    padded = np.pad(x.astype(float), [(0, 0), (2, 2), (0, 0)], constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel, 1)[:, ::stride]
    for arrangement in ["contiguous", "cropped"]:
        given = arrays.arrange(x, arrangement)
        np.testing.assert_array_equal(qpool.min_pool(given, kernel, stride, 2, layout="NWC"), np.nanmin(windows, 3))
        means = qpool.AvgPool(kernel, stride, 2, layout="NWC").setup(given).run()
        expected = np.nanmean(windows, 3)
        np.testing.assert_allclose(means, np.rint(expected) if dtype == "uint8" else expected, rtol=1e-6)
