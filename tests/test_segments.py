"""Windows that are contiguous in memory: global and adaptive pools of planes, and runs of pixels."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import TUNED, check
from tests.tunings import first_pass, tuned


@pytest.fixture
def running():
    """Take windows of several channels as runs wherever that is possible, and not only where it is faster."""
    with tuned("running"):
        yield


@pytest.fixture
def singly():
    """Take short windows one by one, and so with aligned loads if the target has them."""
    with tuned("singly"):
        yield


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "float64"])
def test_global_windows_in_planes_of_every_kind_of_length(target, rng, dtype):
    for planes, size in zip(itertools.cycle([19, 8, 3]), [9, 31, 32, 33, 64, 255, 257, 258, 1024, 1025, 4200, 70_001]):
        x = arrays.random(rng, (planes, size), dtype)
        if x.dtype.kind != "f":
            x[0], x[1] = arrays.limits(dtype)
        check("global_avg_pool", x, layout="CW")
        check("global_max_pool", x, layout="CW")


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64"])
@pytest.mark.parametrize("tuning", ["grouped", "singly"])
def test_short_windows_of_every_number_of_loads(target, rng, recipes, dtype, tuning):
    size = np.dtype(dtype).itemsize
    counts = list(zip([*range(1, 11), 16, 16, 32, 32], itertools.cycle([0, 1, -1, 0, 1]), strict=False))
    lane_sizes = {"global_avg_pool": 4 if dtype == "float16" else size, "global_max_pool": size}
    with tuned(tuning):
        for (name, lane_size), (loads, extra) in itertools.product(lane_sizes.items(), counts):
            x = arrays.random(rng, (19, loads * targets.active.vector_bytes // lane_size + extra), dtype, summable=True)
            if x.dtype.kind != "f":
                x[0], x[1] = arrays.limits(dtype)
            x[2, -1], x[3, 0] = x[4:].max(), x[4:].max()
            check(name, x, layout="CW")
    assert first_pass(recipes[-1]).kind == Kind.SEGMENTS
    assert recipes[-1].target.name == target


@pytest.mark.parametrize("dtype", [*TUNED, "int16"])
def test_a_few_planes_on_both_sides_of_the_size_that_is_cut_into_pieces(target, recipes, dtype):
    values = np.array([*arrays.limits(dtype), 1, 3] if np.dtype(dtype).kind != "f" else [-1000, 0.5, 1, 3], dtype)
    for extra in (0, 1):
        x = np.repeat(values[:, None], max(384 * 1024 // values.itemsize, 2**17) + extra, 1)
        arrays.assert_same(qpool.global_avg_pool(x, layout="CW"), values[:, None])
        arrays.assert_same(qpool.global_max_pool(x, layout="CW"), values[:, None])
        assert recipes[-1].grid.pieces == 1 + extra


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64"])
@pytest.mark.parametrize("size", [440, 448, 504, 512, 520, 1500, 3000, 4088, 4096, 6000, 12_000])
def test_a_window_of_some_bytes_gives_the_same_result_at_every_address(target, singly, rng, dtype, size):
    x = arrays.random(rng, (3, size // np.dtype(dtype).itemsize), dtype, summable=True)
    x[0, 0], x[1, 1], x[2, -1] = x.max(), x.max(), x.min()
    buffer = np.full(x.size + 64, arrays.limits(dtype)[1], dtype)
    for name in ["global_avg_pool", "global_max_pool"]:
        check(name, x, layout="CW")
        expected = getattr(qpool, name)(x, layout="CW")
        for start in range(64 // x.itemsize):
            moved = buffer[start : start + x.size].reshape(x.shape)
            moved[...] = x
            np.testing.assert_array_equal(getattr(qpool, name)(moved, layout="CW"), expected, strict=True)
            moved[...] = arrays.limits(dtype)[1]


@pytest.mark.parametrize("size", [111, 128, 143, 145, 1023, 1152, 2048, 2049, 4224, 9001])
def test_a_float_sum_of_several_vectors_has_the_same_bits_at_every_address(target, singly, rng, size):
    x = arrays.random(rng, (20, size))
    moved = np.empty((16, 20, size + 17), "float32")
    for name in ["avg_pool", "rms_pool"]:
        expected = check(name, x, size, layout="CW")
        for start, buffer in enumerate(moved):
            buffer[...] = np.nan
            window = buffer[:, start : start + size]
            window[...] = x
            np.testing.assert_array_equal(getattr(qpool, name)(window, size, layout="CW"), expected, strict=True)


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "float64"])
@pytest.mark.parametrize("size", [499, 9001])
def test_long_windows_that_are_prefetched(target, recipes, rng, dtype, size):
    x = arrays.random(rng, (5, size), dtype, summable=True)
    with tuned("prefetching"):
        check("global_avg_pool", x, layout="CW")
        check("global_max_pool", x, layout="CW")
        check("global_avg_pool", x.reshape(size, 5), layout="WC")
    assert all(recipe.steps[0].prefetching_threads for recipe in recipes)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "uint32", "int64", "float64"])
def test_a_lone_extreme_is_found_at_every_place_in_a_long_window(target, dtype):
    for size in np.array([832, 1080, 1544]) // np.dtype(dtype).itemsize + 1:  # Rows then start at every alignment.
        values = np.arange(size) % 50 + 1
        x = np.diag(values).astype(dtype)
        np.testing.assert_array_equal(qpool.global_max_pool(x, layout="CW")[:, 0], values)
        np.testing.assert_array_equal(qpool.min_pool(99 - x, size, layout="CW")[:, 0], 99 - values)
        if x.dtype.kind == "f":
            x[x > 25] = np.nan
            np.testing.assert_array_equal(qpool.global_max_pool(x, layout="CW")[:, 0], x.diagonal())


@pytest.mark.parametrize("dtype", TUNED)
def test_short_segments_of_an_uncached_input(target, rng, uncached, dtype):
    for size in [41, 49, 81, 161, 196, 500]:
        x = arrays.random(rng, (19, size), dtype)
        for name in ["global_max_pool", "global_avg_pool"]:
            check(name, x, layout="CW")


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64"])
def test_two_streams_give_the_same_bits_as_one(target, rng, uncached, singly, dtype):
    counts = itertools.cycle([1, 2, 3, 7, 8, 9, 16, 17, 21])
    for size, count in zip([5, 41, 196, 257, 1025, 2047, 2048, 4099, 4352, 8197, 9001] * 2, counts, strict=False):
        x = arrays.random(rng, (2, count * size + 3), dtype)
        if x.dtype.kind == "f":
            x[1, count // 2 * size] = np.nan
        for name in ["max_pool", "avg_pool"]:
            expected = check(name, x, size, layout="CW")
            out = arrays.arrange(np.zeros_like(expected), "pixel_strided")
            with tuned("two_streams"), arrays.only_view_written(out):
                np.testing.assert_array_equal(getattr(qpool, name)(x, size, layout="CW"), expected, strict=True)
                getattr(qpool, name)(x, size, layout="CW", out=out)
            arrays.assert_pooled(out, name, x, size, layout="CW")


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64"])
def test_groups_in_two_streams_give_the_same_bits_as_in_one(target, rng, dtype):
    for size, count in itertools.product([3, 16, 49], [8, 9, 15, 16, 17, 24, 25, 32, 39, 41]):
        x = arrays.random(rng, (count, size), dtype)
        for name in ["global_max_pool", "global_avg_pool"]:
            with tuned("grouped"):
                expected = check(name, x, layout="CW")
            out = arrays.arrange(np.zeros_like(expected), "pixel_strided")
            with tuned("groups_in_two_streams"), arrays.only_view_written(out):
                getattr(qpool, name)(x, layout="CW", out=out)
            np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64"])
def test_very_long_windows_are_read_from_both_halves(target, rng, two_streams, dtype):
    for count, extra in [(1, 0), (2, -1), (3, 1), (9, 77)]:
        x = arrays.random(rng, (count, 2**17 // np.dtype(dtype).itemsize + extra), dtype, summable=True)
        x[-1] = x[0]
        for name in ["global_max_pool", "global_avg_pool"]:
            results = check(name, x, layout="CW")
            assert results[0] == results[-1]


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_a_lone_extreme_is_found_where_the_halves_of_a_window_meet(target, two_streams, dtype):
    size, near = 2**17 // np.dtype(dtype).itemsize + 5, np.arange(-70, 70)
    x = np.zeros((near.size, size), dtype)
    x[np.arange(near.size), size // 2 + near] = near + 100
    np.testing.assert_array_equal(qpool.global_max_pool(x, layout="CW")[:, 0], near + 100)


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64"])
def test_runs_in_two_streams(target, rng, running, two_streams, dtype):
    for pixels, channels in itertools.product([8, 9, 65, 130, 131, 1030, 2051], [3, 8, 20]):
        x = arrays.random(rng, (3, pixels, channels), dtype, summable=True)
        check("global_max_pool", x, layout="NWC")
        check("global_avg_pool", x, layout="NWC")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("shape", [(49, 1100), (30, 2049), (3136, 24), (1024, 3), (1021, 5), (130, 70)], ids=str)
def test_long_global_windows_over_channels(target, rng, dtype, shape):
    x = arrays.random(rng, (2, *shape), dtype)
    check("global_avg_pool", x, layout="NWC")
    check("global_max_pool", x, layout="NWC")


@pytest.mark.parametrize("dtype", [*TUNED, "float64", "int32"])
@pytest.mark.parametrize("channels", [2, 3, 16, 19, 100])
def test_long_windows_of_short_pixels_with_no_divisor(target, rng, dtype, channels):
    for length, bins in [(1009, 1), (4098, 4), (137_007 // channels, 1)]:
        x = arrays.random(rng, (2, length, channels), dtype)
        for name in ["adaptive_avg_pool", "adaptive_max_pool"]:
            check(name, x, bins, layout="NWC")
    for padding in [(599, 0), (597, 598), (570, 500)]:  # Windows at the borders are shorter than a vector, or a row.
        check("avg_pool", x[:, :1803], 600, 600, (padding,), layout="NWC")
        check("min_pool", x[:, :1803], 600, 600, (padding,), layout="NWC")


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16"])
@pytest.mark.parametrize("length", [43_669, 43_690, 43_691, 65_521])
def test_longest_runs_of_extreme_codes_do_not_wrap(target, dtype, length):
    for code in arrays.limits(dtype):
        for channels in (2, 3):
            actual = qpool.global_avg_pool(np.full((length, channels), code, dtype), layout="WC")
            np.testing.assert_array_equal(actual, np.full((1, channels), code, dtype), strict=True)


@pytest.mark.parametrize("dtype", [*TUNED, "float64"])
def test_planes_of_every_number_of_loads(target, rng, dtype):
    load = 64 // np.dtype(dtype).itemsize
    for size in range(load // 2 - 1, 75 * load, load + 1):
        x = arrays.random(rng, (3, size), dtype)
        check("global_avg_pool", x, layout="CW")
        check("global_max_pool", x, layout="CW")


@pytest.mark.parametrize("dtype", [*TUNED, "int16", "int32", "float64", "bool"])
def test_runs_of_pixels_that_fill_every_number_of_registers(target, rng, running, dtype):
    vector = 16 // np.dtype(dtype).itemsize
    widths = {count * vector * scale + count % 3 - 1 for count in range(1, 30) for scale in (1, 2, 4)}
    for channels, pixels in zip(sorted(widths - {0, 1}), itertools.cycle([9, 31, 8, 50, 17])):
        x = arrays.random(rng, (2, pixels, channels), dtype)
        check("global_max_pool", x, layout="NWC")
        check("global_avg_pool", x, layout="NWC")


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("channels", [2, 3, 7, 17])
def test_runs_with_any_number_of_pixels_left_over(target, rng, running, dtype, channels):
    for pixels in [*range(8, 40), 67, 131, 1009]:
        x = arrays.random(rng, (pixels % 11 + 1, pixels, channels), dtype)
        out = arrays.arrange(check("global_max_pool", x, layout="NWC"), "pixel_strided")
        with arrays.only_view_written(out):
            qpool.global_avg_pool(x, layout="NWC", out=out)
        arrays.assert_pooled(out, "global_avg_pool", x, layout="NWC")


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
@pytest.mark.parametrize("channels", [3, 20])
def test_a_nan_in_a_run_reaches_its_own_result_alone(target, rng, running, dtype, channels):
    pixels = 37
    x = arrays.random(rng, (pixels, pixels, channels), dtype)
    x[range(pixels), range(pixels), np.arange(pixels) % channels] = np.nan
    for name in ["global_max_pool", "global_avg_pool"]:
        assert np.isnan(check(name, x, layout="NWC")).sum() == pixels
        check(name, x, layout="NWC", ignore=np.nan)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int16"])
@pytest.mark.parametrize("channels", [2, 5, 40])
def test_runs_that_overlap_differ_in_length_or_follow_another_pass(target, rng, running, dtype, channels):
    x = arrays.random(rng, (2, 5, 101, channels), dtype)
    for reduction in ["max", "avg"]:
        check(f"adaptive_{reduction}_pool", x, (5, 7), layout="NHWC")
        check(f"adaptive_{reduction}_pool", x, (2, 7), layout="NHWC")
    for name in ["max_pool", "min_pool", "avg_pool", *(["rms_pool"] if x.dtype.kind == "f" else [])]:
        check(name, x, (1, 20), (1, 7), (0, 19), layout="NHWC")


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("channels", [64, 200, 448])
def test_wide_runs_of_extreme_codes_do_not_wrap(target, running, dtype, channels):
    for code, pixels in itertools.product(arrays.limits(dtype), [255, 256, 257, 258, 600, 2048]):
        actual = qpool.global_avg_pool(np.full((pixels, channels), code, dtype), layout="WC")
        np.testing.assert_array_equal(actual, np.full((1, channels), code, dtype), strict=True)


@pytest.mark.parametrize("channels", [2, 17, 400])
def test_a_long_run_of_like_floats_stays_within_the_error_bound(target, running, channels):
    value = np.float32(0.1)
    actual = qpool.global_avg_pool(np.full((4_000_000 // channels, channels), value), layout="WC")
    np.testing.assert_allclose(actual, value, rtol=1e-5)


@pytest.mark.parametrize("size", [64, 257, 1000])
def test_extremes_of_float16_planes_with_every_mix_of_signs(target, rng, size):
    lone = np.array([0x0000, 0x0001, 0x3C00, 0x7BFF, 0x7C00, 0x7C01, 0x7FFF], np.uint16)
    lone = np.concatenate([lone, lone | 0x8000]).view(np.float16)  # Zero, tiny, one, huge, infinite, and two NaNs.
    for signs in [(1,), (-1,), (1, -1)]:
        x = (rng.uniform(0.5, 2, (5, len(lone), size)) * rng.choice(signs, size)).astype(np.float16)
        for plane, position in zip(x, [0, 9, size // 2, size - 9, size - 1], strict=True):
            plane[:, position] = lone
        check("global_max_pool", x, layout="NCW")
        check("min_pool", x, size, layout="NCW")


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("channels", [95, 121, 200, 464, 890])
def test_runs_of_bytes_that_an_outer_pass_of_one_tap_has_widened(target, running, dtype, channels):
    for kernel, stride in [(631, 71), (352, 70), (409, 54)]:
        sums = qpool.sum_pool(np.ones((3, 3 * kernel, channels), dtype), (1, kernel), (2, stride), layout="HWC")
        np.testing.assert_array_equal(sums, kernel)
