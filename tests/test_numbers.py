"""NaN and infinity, the accuracy of float sums, integer sums that never wrap, and result dtypes."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qpool
from tests import arrays, reference
from tests.arrays import FLOATS, FUNCTIONS, INTEGERS, assert_same, check, limits, parts, reduction

WINDOWED = ["max_pool", "min_pool", "avg_pool", "sum_pool", "rms_pool", "argmax_pool"]


def test_first_call_that_anyone_types(target):
    assert_same(qpool.max_pool(np.arange(16).reshape(4, 4), 2), np.array([[5, 7], [13, 15]]))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_dtype_gives_the_promised_dtype_and_values(target, rng, name):
    for dtype in arrays.dtypes_of(name):
        x = arrays.random(rng, (2, 7, 9, 5), dtype, summable=name == "sum_pool")
        expected = dtype
        if reduction(name) == "sum":
            expected = np.zeros(1, dtype).sum().dtype
        elif reduction(name) == "avg" and dtype in ("bool", "int64", "uint64"):
            expected = "float64"
        for layout in ("NHWC", "NCHW"):
            assert parts(check(name, x, **FUNCTIONS[name], layout=layout))[0].dtype == expected


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", WINDOWED)
def test_nan_in_any_lane_reaches_only_its_windows(target, rng, name, dtype):
    length = 67
    for kernel, stride, padding in [(2, 2, 0), (3, 2, 1), (3, 1, 1), (13, 1, 6)]:
        # Row r holds its NaN at position r; read as channels-last, every channel has one at another tap.
        x = arrays.random(rng, (length, length), dtype)
        np.fill_diagonal(x, np.nan)
        for layout in ("CW", "WC", "HW"):
            check(name, x, kernel, stride, padding, layout=layout)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name.startswith("global")])
def test_nan_at_any_position_reaches_a_global_result(target, rng, name, dtype):
    for length in (1, 3, 7, 8, 9, 15, 17, 31, 33, 49, 64, 65, 131):
        x = arrays.random(rng, (2 * length, length), dtype)
        np.fill_diagonal(x[::2], np.nan)
        for array, layout in [(x, "CW"), (x.T.copy(), "WC")]:
            actual = getattr(qpool, name)(array, **FUNCTIONS[name], layout=layout, keepdims=False)
            assert_array_equal(np.isnan(actual), np.arange(2 * length) % 2 == 0, err_msg=f"{layout} {length}")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["max_pool", "min_pool", "argmax_pool"])
def test_extremes_order_every_kind_of_float(target, rng, name, dtype):
    """Random bits give subnormals, huge values and NaNs of either sign, quiet or signalling."""
    x = np.frombuffer(rng.bytes(12 * 35 * 37 * np.dtype(dtype).itemsize), dtype).reshape(12, 35, 37)
    tiny = np.finfo(dtype).smallest_subnormal
    edges = np.array([np.nan, -np.nan, np.inf, -np.inf, tiny, -tiny, 2 * tiny, 0, *limits(dtype)], dtype)
    for data in (x, rng.choice(edges, x.shape)):
        for layout in ("HWC", "CHW"):
            check(name, data, 2, layout=layout)
            check(name, data, (1, 3), 1, layout=layout)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("value", [-np.inf, np.inf])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_window_of_infinities_stays_infinite(target, name, value, dtype):
    expected = np.inf if reduction(name) in ("rms", "lp") else value
    for layout in ("HWC", "CHW"):
        actual = getattr(qpool, name)(np.full((5, 6, 35), value, dtype), **FUNCTIONS[name], layout=layout)
        assert_array_equal(parts(actual)[0], expected)


@pytest.mark.parametrize("outlier", [np.nan, np.inf, -np.inf, 1e18])
@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "sum_pool", "rms_pool"])
def test_one_outlier_affects_only_the_windows_that_hold_it(target, rng, name, outlier):
    for dtype, kernel in [("float32", 3), ("float32", 31), ("float64", 13)]:
        x = arrays.random(rng, (45, 70), dtype)
        x[2, 5] = outlier
        for layout in ("HW", "WC"):
            check(name, x, kernel, 1, "same", layout=layout)


@pytest.mark.parametrize("dtype", FLOATS)
def test_opposite_infinities_average_to_nan(target, dtype):
    x = np.array([np.inf, -np.inf, 1, 3], dtype)
    assert_same(qpool.avg_pool(x, 2), np.array([np.nan, 2], dtype))


@pytest.mark.parametrize("name", ["max_pool", "min_pool", "avg_pool"])
def test_clamp_keeps_nan_and_bounds_the_rest(target, name):
    for dtype in FLOATS:
        x = np.tile(np.array([np.nan, -np.inf, np.inf, 2.5, -1, 7], dtype), 23)
        expected = np.tile(np.array([np.nan, 0, 6, 2.5, 0, 6], dtype), 23)
        assert_same(getattr(qpool, name)(x.repeat(2), 2, clamp=(0, 6)), expected)


# One large window along each direction that a kernel may sum in.
LONG_SUMS = [
    ("W", (1_000_003,)),
    ("WC", (200_003, 3)),
    ("WC", (50_021, 19)),
    ("HW", (200_003, 2)),
    ("HW", (20_011, 37)),
    ("HWC", (301, 303, 9)),
    ("DHW", (101, 102, 103)),
    ("DHW", (100_003, 2, 2)),
]


@pytest.mark.parametrize(("dtype", "bound"), [("float32", 1e-5), ("float64", 1e-13), ("float16", 0)])
@pytest.mark.parametrize(("layout", "shape"), LONG_SUMS, ids=str)
def test_float_sums_are_accurate_at_any_window_size(target, layout, shape, dtype, bound):
    """A constant is the worst case for a running sum, since its rounding errors all lean one way."""
    x = np.full(shape, 0.1, dtype)
    kernel = tuple(size for size, letter in zip(shape, layout, strict=True) if letter != "C")
    results = [
        qpool.global_avg_pool(x, layout=layout),
        qpool.global_rms_pool(x, layout=layout),
        qpool.avg_pool(x, tuple(size - 1 for size in kernel), 1, layout=layout),
        qpool.avg_pool(x, kernel, layout=layout, ignore=np.nan),
        qpool.adaptive_avg_pool(x, 2, layout=layout),
        qpool.adaptive_avg_pool(x, tuple(7 if size > 7 else 1 for size in kernel), layout=layout),
    ]
    for actual in results:
        assert_allclose(actual.astype(np.float64), float(x.flat[0]), rtol=bound)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [200, 1000, 5000])
def test_small_terms_after_a_large_one_are_not_lost(target, dtype, length):
    """Each small term is just under half a unit in the last place of the first, so a running sum drops them all."""
    for channels in (1, 3, 17):
        x = np.full((length, channels), 0.49 * np.finfo(dtype).eps, dtype)
        x[0] = 1
        check("sum_pool", x, length, layout="WC")
        check("global_avg_pool", x, layout="WC")


def test_float16_is_summed_in_float32(target):
    for layout in ("HWC", "CHW"):
        x = np.full((18, 18, 18), 60000, np.float16)
        assert_array_equal(qpool.avg_pool(x, 3, layout=layout), x[0, 0, 0])
        assert_array_equal(qpool.rms_pool(x, 3, layout=layout), x[0, 0, 0])
        assert_array_equal(qpool.sum_pool(x, 3, layout=layout), np.inf)


def test_every_float16_survives_the_trip_through_float32(target):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_same(qpool.avg_pool(x.repeat(2), 2), x)
    assert_same(qpool.avg_pool(np.stack([x, x]), 2, layout="WC"), x[None])


@pytest.mark.parametrize(("pool", "pick"), [(qpool.max_pool, np.maximum), (qpool.min_pool, np.minimum)])
def test_every_float16_is_ranked_in_order(target, rng, pool, pick):
    """Each meets itself, its neighbour, its negative, both infinities and a stranger. NaNs of either sign win."""
    bits = np.arange(2**16, dtype=np.uint16)
    x = bits.view(np.float16)
    assert_same(pool(x.repeat(2), 2).view(np.uint16), bits)
    for rivals in (np.roll(x, 1), -x, np.full_like(x, np.inf), np.full_like(x, -np.inf), rng.permutation(x)):
        expected = pick(x.astype(np.float32), rivals.astype(np.float32)).astype(np.float16)
        assert_same(pool(np.stack([x, rivals], axis=1).ravel(), 2), expected)
        assert_same(pool(np.stack([rivals, x]), 2, layout="WC"), expected[None])
        assert_same(pool(np.stack([rivals, x]), 2, layout="WC", clamp=(-0.3, 700)), expected[None].clip(-0.3, 700))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_sums_never_wrap_on_the_way_to_an_average(target, dtype):
    """The window sizes lie on both sides of where 8- and 16-bit codes fill a 16- or 32-bit sum."""
    for value in limits(dtype):
        for taps in (2, 128, 129, 256, 257, 258, 32768, 32769, 65537, 65538):
            for layout, shape in [("W", (taps,)), ("WC", (taps, 17 if taps < 1000 else 3)), ("HW", (taps, 1))]:
                x = np.full(shape, value, dtype)
                kernel = shape[: len(layout.rstrip("C"))]
                for actual in (qpool.avg_pool(x, kernel, layout=layout), qpool.global_avg_pool(x, layout=layout)):
                    assert_allclose(actual, float(value), rtol=1e-13, err_msg=f"{layout} {shape}")


def test_uint8_sum_passes_32_bits(target):
    x = np.full((4200, 4200), 255, np.uint8)
    assert qpool.global_avg_pool(x).item() == 255
    assert qpool.sum_pool(x, 4200).item() == 255 * 4200**2


@pytest.mark.parametrize("dtype", arrays.CODES)
def test_sums_of_extreme_codes_are_exact(target, dtype):
    for value in limits(dtype):
        for kernel in (2, 11, 12, 16, 17, 182, 257):
            actual = qpool.sum_pool(np.full((kernel, 2 * kernel + 1), value, dtype), kernel)
            assert actual.tolist() == [[value * kernel**2] * 2]


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_64_bit_integers_do_not_pass_through_floats(target, dtype):
    top = limits(dtype)[1]
    x = np.array([top - 2, top - 1, top - 3, 1], dtype)
    assert qpool.max_pool(x, 2).tolist() == [top - 1, top - 3]
    assert qpool.min_pool(x, 2).tolist() == [top - 2, 1]
    assert qpool.argmax_pool(x, 2).indices.tolist() == [1, 2]
    assert qpool.sum_pool(x[2:], 2).tolist() == [top - 2]


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_64_bit_means_carry_into_the_upper_half_of_their_sums(target, rng, dtype):
    low, high = limits(dtype)
    x = rng.choice(np.array([low, low + 1, high - 1, high, 0, 1, high // 2 + 1], dtype), (6, 301))
    assert qpool.avg_pool(x, (4, 1))[0].tolist() == [sum(column[:4]) / 4 for column in x.T.tolist()]


def test_bool_pools_as_any_all_count_and_share(target):
    x = np.array([False, False, False, True, True, True])
    assert_same(qpool.max_pool(x, 2), np.array([False, True, True]))
    assert_same(qpool.min_pool(x, 2), np.array([False, False, True]))
    assert_same(qpool.sum_pool(x, 2), np.array([0, 1, 2]))
    assert_same(qpool.avg_pool(x, 2), np.array([0, 0.5, 1]))


def test_root_mean_square_divides_and_lp_does_not(target):
    x = np.array([3, -4], np.float32)
    assert_allclose(qpool.rms_pool(x, 2), [12.5**0.5], rtol=1e-5)
    assert_allclose(qpool.rms_pool(x, 4, padding=1, count_include_pad=True), [2.5], rtol=1e-5)
    assert_allclose(qpool.lp_pool(x, 2, p=2), [5], rtol=1e-5)
    assert_allclose(qpool.global_lp_pool(x, p=1), [7], rtol=1e-5)


@pytest.mark.parametrize("channels", [1, 2, 3, 16, 100, 300])
def test_addends_that_each_round_away_stay_within_the_bound(target, channels):
    """After a 1, each addition in a row loses a whole addend: the worst case for a long chain of them."""
    for length in [151, 157, 256, 906, 1009, 4096, 40_009]:
        x = np.full((length, channels), 0.999 * 2.0**-24, np.float32)
        x[0] = 1
        exact = x.sum(0, np.float64, keepdims=True)
        assert_allclose(qpool.sum_pool(x, length, layout="WC"), exact, rtol=1e-5)


@pytest.mark.parametrize("divisor", [None, 3, 2**24, 2**24 + 1, 2**40 - 1])
@pytest.mark.parametrize("channels", [1, 3, 9, 70, 300])
def test_a_float64_mean_of_whole_numbers_is_their_rounded_quotient(target, rng, channels, divisor):
    """Most of these loops divide their own sums, and hold the divisor as a float32."""
    x = rng.integers(-1000, 1000, (23, 37, channels)).astype(np.float64)
    for window in [(2,), (3,), (3, 1, 1), (3, 2, 1), (4, 2, 0), (5, 3, 2), (7, 7, 3)]:
        sums, counts = (reference.sum_pool(each, *window, layout="HWC") for each in (x, np.ones_like(x)))
        assert_same(qpool.avg_pool(x, *window, layout="HWC", divisor=divisor), sums / (divisor or counts))


@pytest.mark.parametrize("channels", [1, 3, 9, 70, 300])
def test_an_adaptive_float64_mean_of_whole_numbers_is_their_rounded_quotient(target, rng, channels):
    x = rng.integers(-1000, 1000, (23, 37, channels)).astype(np.float64)
    for rows, columns in [(23, 14), (5, 5), (9, 50)]:
        result = qpool.adaptive_avg_pool(x, (rows, columns), layout="HWC")
        for row, column in np.ndindex(rows, columns):
            band = x[23 * row // rows : math.ceil(23 * (row + 1) / rows)]
            window = band[:, 37 * column // columns : math.ceil(37 * (column + 1) / columns)]
            assert_same(result[row, column], window.sum((0, 1)) / window[..., 0].size)
