"""Scales, zero points, the seven rounding rules, saturation and clamping."""

from itertools import cycle, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qpool
from qpool import Quant
from qpool._kernels.engine import Counts, Kind
from tests import arrays
from tests.arrays import (
    CODES,
    FUNCTIONS,
    PLAIN_ROUNDINGS,
    ROUNDINGS,
    assert_same,
    check,
    limits,
    refused,
    windows_with_sums,
)

QUANTIZED = [name for name in FUNCTIONS if arrays.reduction(name) in ("max", "min", "avg")]

QUARTERS = [-10, -7, -6, -2, -1, 1, 2, 6, 7, 10]  # Four times -2.5, -1.75, -1.5, -0.5, -0.25, ...
ROUNDED = {
    "half_even": [-2, -2, -2, 0, 0, 0, 0, 2, 2, 2],
    "half_away": [-3, -2, -2, -1, 0, 0, 1, 2, 2, 3],
    "half_up": [-2, -2, -1, 0, 0, 0, 1, 2, 2, 3],
    "floor": [-3, -2, -2, -1, -1, 0, 0, 1, 1, 2],
    "trunc": [-2, -1, -1, 0, 0, 0, 0, 1, 1, 2],
    "fp32": [-2, -2, -2, 0, 0, 0, 0, 2, 2, 2],
    "fixed_point": [-3, -2, -2, -1, 0, 0, 1, 2, 2, 3],
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounding_rule_on_known_means(target, rounding):
    for dtype in ("int8", "int16", "int32"):
        x = np.array([[total, 0, 0, 0] for total in QUARTERS], dtype).ravel()
        assert_same(qpool.avg_pool(x, 4, rounding=rounding), np.array(ROUNDED[rounding], dtype))


def test_default_rounding_is_half_even(target):
    assert qpool.avg_pool(np.array([0, 1, 1, 2, 2, 3], np.uint8), 2).tolist() == [0, 2, 2]


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [("half_even", 100), ("half_away", 101), ("trunc", 100), ("fp32", 101), ("fixed_point", 100)],
)
def test_plain_rules_round_the_code_and_mobile_rules_round_the_offset(target, rounding, expected):
    """The mean is code 100.5, which is half a step below the zero point."""
    x = np.array([100, 101], np.uint8)
    assert qpool.avg_pool(x, 2, input_quant=Quant(0.1, 101), rounding=rounding).tolist() == [expected]


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_every_sum_of_8_bit_codes_is_rounded_exactly(target, dtype, rounding):
    low, high = limits(dtype)
    for taps in (2, 3, 4, 6, 7, 9, 12, 25, 49):
        x = windows_with_sums(np.arange(low * taps, high * taps + 1), taps, dtype)
        options = {"input_quant": Quant(0.3, 101), "rounding": rounding}
        expected = check("avg_pool", x, taps, layout="WC", **options)
        assert_same(qpool.avg_pool(x.T.ravel(), taps, **options), expected[0])
        assert_same(qpool.global_avg_pool(x.T.copy(), layout="CW", **options), expected.T)


@pytest.mark.parametrize("rounding", PLAIN_ROUNDINGS)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_every_whole_and_half_mean_of_a_clipped_window_is_exact(unturned, target, recipes, dtype, rounding):
    low, high = limits(dtype)
    for count in [*range(1, 14), 25, 41, 47, 49, 82, 97, 110, 126, 127]:
        near = np.arange(2 * low, 2 * high + 1)[:, None] * count // 2 + [-1, 0, 1]
        clipped = windows_with_sums(near.ravel().clip(low * count, high * count), count, dtype).T
        x = np.ascontiguousarray(np.hstack([clipped, clipped, clipped[:, :1]]))
        check("avg_pool", x, count + 1, padding=((1, 0),), layout="CW", rounding=rounding)
    assert all((each.steps[-1].kind, each.steps[-1].counts) == (Kind.DIVIDE, Counts.TABULATED) for each in recipes)


@pytest.mark.parametrize("rounding", PLAIN_ROUNDINGS)
@pytest.mark.parametrize("dtype", CODES)
def test_sums_next_to_a_tie_are_rounded_exactly_in_any_window(target, dtype, rounding):
    low, high = limits(dtype)
    for taps in (2, 6, 49, 128, 255, 258, 1000, 4099, 10000):
        rests = [0, 1, taps // 2 - 1, taps // 2, (taps // 2 + 1) % taps, taps - 1]
        totals = np.array([mean * taps + rest for mean in (low, high - 2, high - 1) for rest in rests])
        x = windows_with_sums(totals, taps, dtype)
        expected = check("avg_pool", x, taps, layout="WC", rounding=rounding)
        assert_same(qpool.global_avg_pool(x.T.copy(), layout="CW", rounding=rounding), expected.T)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("dtype", CODES)
def test_requantizing_between_scales(target, rng, dtype, rounding):
    low, high = limits(dtype)
    middle = (low + high) // 2
    x = arrays.random(rng, (7, 7, 19), dtype)
    for name, ratio in product(QUANTIZED, (0.003, 0.5, 0.77, 1.01, 3)):
        quants = {"input_quant": Quant(0.05 * ratio, middle + 9), "output_quant": Quant(0.05, middle - 20)}
        check(name, x, **FUNCTIONS[name], **quants, layout="HWC" if ratio < 1 else "CHW", rounding=rounding)


@pytest.mark.parametrize("rounding", arrays.MOBILE_ROUNDINGS)
def test_mobile_rules_are_bit_exact_for_every_sum(target, rounding):
    for taps, scale_in, scale_out in [(3, 0.1, 0.2), (6, 0.3, 0.1), (10, 0.7, 0.7), (14, 1, 1), (49, 0.0235, 0.0188)]:
        x = windows_with_sums(np.arange(255 * taps + 1), taps, "uint8")
        quants = {"input_quant": Quant(scale_in, 121), "output_quant": Quant(scale_out, 133)}
        check("global_avg_pool", x, layout="WC", **quants, rounding=rounding)


@pytest.mark.parametrize("taps", [512, 1024, 2048])
def test_fixed_point_tells_a_tie_from_the_nearest_product(target, taps):
    """With a power of two for a window the multiplier is the scale's mantissa, so these products miss by one bit."""
    bits = 23 + taps.bit_length() - 1
    totals = [(total, side) for total in range(32767 * taps - 40001, 32767 * taps, 2) for side in (-1, 1)]
    solved = [(total, (2 ** (bits - 1) + side) * pow(total, -1, 2**bits) % 2**bits) for total, side in totals]
    near_ties = [(total, mantissa) for total, mantissa in solved if 2**22 <= mantissa < 2**23][:8]
    assert len(near_ties) >= 4
    for total, mantissa in [*near_ties, (30001 * taps, 2**22)]:
        x = windows_with_sums(np.array([total, -total]), taps, "int16")
        quants = {"input_quant": Quant(mantissa / 2**23), "output_quant": Quant(1)}
        code = (total * mantissa + 2 ** (bits - 1)) >> bits
        assert qpool.global_avg_pool(x, layout="WC", **quants, rounding="fixed_point").tolist() == [[code, -code]]


@pytest.mark.parametrize("dtype", CODES)
def test_rows_of_every_length_are_requantized_within_their_bounds(target, rng, dtype):
    quants = {"input_quant": Quant(0.3, 9), "output_quant": Quant(0.4, 20)}
    for length, rounding in zip([*range(1, 10), *range(14, 140, 17), 16, 32, 64], cycle(ROUNDINGS)):
        x = arrays.random(rng, (6, length), dtype)
        for options in ({**quants, "rounding": rounding}, {"input_quant": Quant(0.3, 9), "dtype": "float32"}):
            expected = check("avg_pool", x, (2, 1), **options)
            out = arrays.arrange(np.zeros_like(expected), "cropped")
            with arrays.only_view_written(out):
                assert_same(qpool.avg_pool(x, (2, 1), **options, out=out), expected)


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
def test_results_saturate_to_the_dtype(target, name, dtype):
    low, high = limits(dtype)
    middle = (low + high) // 2
    x = np.tile(np.array([low, middle, high], dtype), 23)
    for rounding, gain in product(ROUNDINGS, (4, 31, 500, 8000, 2e5, 1e6, 1e12)):
        quants = {"input_quant": Quant(gain, middle), "output_quant": Quant(1, middle)}
        assert_same(getattr(qpool, name)(x.repeat(2), 2, **quants, rounding=rounding), x, f"{rounding} {gain}")


@pytest.mark.parametrize("dtype", CODES)
def test_zero_points_at_opposite_ends_of_the_dtype(target, rng, dtype):
    x = arrays.random(rng, (6, 35), dtype)
    for zero_in, zero_out in product(limits(dtype), repeat=2):
        quants = {"input_quant": Quant(0.5, zero_in), "output_quant": Quant(0.5, zero_out)}
        check("max_pool", x, 2, **quants)
        check("avg_pool", x, 3, 1, 1, count_include_pad=True, **quants)


def test_small_divisor_saturates(target):
    assert qpool.avg_pool(np.array([100, 100, -100, -100], np.int8), 2, divisor=1).tolist() == [127, -128]


def test_divisor_applies_to_real_values(target):
    x = np.array([110, 120], np.uint8)
    assert qpool.avg_pool(x, 2, divisor=5, input_quant=Quant(0.5, 100)).tolist() == [106]


@pytest.mark.parametrize("name", ["max_pool", "min_pool", "avg_pool"])
def test_clamp_is_in_output_codes(target, name):
    x = np.array([0, 40, 100], np.uint8).repeat(2)
    quants = {"input_quant": Quant(1), "output_quant": Quant(0.5, 10)}
    assert getattr(qpool, name)(x, 2, **quants, clamp=(20, 200)).tolist() == [20, 90, 200]
    assert getattr(qpool, name)(x, 2, clamp=(20, 50)).tolist() == [20, 40, 50]


def test_missing_quantization_defaults(target):
    x = np.array([10, 30], np.uint8)
    assert qpool.avg_pool(x, 2, input_quant=Quant(0.1, 7)).tolist() == [20]
    assert qpool.avg_pool(x, 2, output_quant=Quant(2, 7)).tolist() == [17]


def test_scale_is_rounded_to_float32(target):
    assert Quant(0.1).scale == float(np.float32(0.1))
    assert Quant(0.1).zero_point == 0
    # These scales are equal in float32, so even the largest codes come through unchanged.
    x = np.array([2**31 - 9], np.int32)
    assert_array_equal(qpool.avg_pool(x, 1, input_quant=Quant(0.1), output_quant=Quant(0.1 + 2e-9)), x)


@pytest.mark.parametrize("result", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["avg_pool", "global_avg_pool", "adaptive_avg_pool"])
def test_float_dtype_gives_the_unrounded_mean(target, rng, name, result):
    for dtype, layout in product(arrays.INTEGERS, ("HWC", "CHW")):
        x = arrays.random(rng, (7, 9, 19), dtype)
        check(name, x, **FUNCTIONS[name], layout=layout, dtype=result)
        if dtype in CODES:
            check(name, x, **FUNCTIONS[name], layout=layout, dtype=result, input_quant=Quant(0.37, 100))


def test_float_dtype_dequantizes(target):
    actual = qpool.avg_pool(np.array([10, 13], np.uint8), 2, input_quant=Quant(0.5, 20), dtype=np.float32)
    assert_allclose(actual, np.array([-4.25], np.float32), rtol=1e-5, strict=True)


@pytest.mark.parametrize("scale", [0, -1.5, np.inf, np.nan, 1e-60, 1e60])
def test_scale_must_be_positive_and_finite_in_float32(scale):
    with refused(ValueError, "scale"):
        Quant(scale)


@pytest.mark.parametrize(("arguments", "name"), [((None,), "scale"), (("1",), "scale"), ((1, 0.5), "zero_point")])
def test_quant_refuses_wrong_types(arguments, name):
    with refused(TypeError, name):
        Quant(*arguments)


@pytest.mark.parametrize("argument", ["input_quant", "output_quant"])
@pytest.mark.parametrize(("dtype", "zero_point"), [("uint8", -1), ("uint8", 256), ("int8", 128), ("int16", -32769)])
def test_zero_point_outside_the_dtype_is_refused(argument, dtype, zero_point):
    with refused(ValueError, "AvgPool", zero_point):
        qpool.AvgPool(2, **{argument: Quant(1, zero_point)}).setup(np.zeros(4, dtype))


@pytest.mark.parametrize("argument", ["input_quant", "output_quant"])
@pytest.mark.parametrize("dtype", [*arrays.FLOATS, "int64", "uint64", "bool"])
def test_only_8_16_and_32_bit_codes_are_quantized(argument, dtype):
    for operator in (qpool.MaxPool, qpool.AvgPool):
        with refused((TypeError, ValueError), operator.__name__):
            operator(2, **{argument: Quant(0.5)}).setup(np.zeros(4, dtype))


def test_output_quant_with_a_float_result_is_refused():
    with refused((TypeError, ValueError), "AvgPool", "output_quant"):
        qpool.AvgPool(2, output_quant=Quant(0.5), dtype=np.float32).setup(np.zeros(4, np.uint8))
