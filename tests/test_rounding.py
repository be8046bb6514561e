"""A rounding rule or a clamp may be planned as a faster one, but only where no code changes."""

import itertools

import numpy as np
import pytest

import qpool
from qpool import Quant
from qpool._kernels.engine import Kind, Rounding, Type
from tests import arrays
from tests.arrays import MOBILE_ROUNDINGS, assert_same, check, limits, windows_with_sums

# With the first, 1 / 6 is rounded up as a multiplier, and with the second down. The last two leave float32's range.
SCALES = [1.0, 0.05, 0.3, 0.0235, 2.0**-126, 1.5e37]
GEOMETRIES = [
    {"kernel": 2},
    {"kernel": 3, "stride": 2},
    {"kernel": 3, "stride": 1, "padding": 1},
    {"kernel": 3, "stride": 1, "padding": 1, "count_include_pad": True},
    {"kernel": 3, "stride": 3, "padding": 1, "count_include_pad": True, "ceil_mode": True},
    {"kernel": (1, 3), "stride": 2, "ceil_mode": True},
    {"kernel": (1, 3), "stride": 1, "padding": (0, (1, 0))},
    {"kernel": (1, 7), "stride": 1, "padding": (0, 1), "count_include_pad": True},
    {"kernel": (1, 3), "stride": 9, "dilation": (1, 5), "padding": (0, 5)},
    {"kernel": (1, 3), "stride": 2, "dilation": 2, "padding": (0, 2)},
    {"kernel": (1, 7), "padding": (0, 1), "stride": 1},
    {"kernel": (1, 9), "padding": (0, 2), "stride": 1},
    {"kernel": (1, 3), "divisor": 2},
    {"kernel": (1, 3), "ignore": 7},
]


def every_sum(taps):
    return windows_with_sums(np.arange(255 * taps + 1), taps, "uint8").T.ravel()


@pytest.mark.parametrize("rounding", MOBILE_ROUNDINGS)
@pytest.mark.parametrize("geometry", GEOMETRIES, ids=lambda geometry: "-".join(map(str, geometry.values())))
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_mobile_rules_give_their_own_codes(rng, dtype, geometry, rounding):
    x = arrays.sprinkle(rng, arrays.random(rng, (6, 6, 40), dtype), 7, 0.1)
    for scale, zero in itertools.product(SCALES, [int(limits(dtype)[0]), 100, 101]):
        check("avg_pool", x, **geometry, layout="HWC", input_quant=Quant(scale, zero), rounding=rounding)


@pytest.mark.parametrize("rounding", MOBILE_ROUNDINGS)
def test_adaptive_bins_of_even_lengths_keep_their_ties(rng, rounding):
    x = arrays.random(rng, (7, 200), "uint8")
    check("adaptive_avg_pool", x, 5, layout="WC", input_quant=Quant(0.5, 101), rounding=rounding)


@pytest.mark.parametrize("zero", [0, 3, 255])
@pytest.mark.parametrize("rounding", MOBILE_ROUNDINGS)
def test_one_scale_is_exact_for_every_sum(rounding, zero):
    for scale, taps in itertools.product(SCALES, (6, 10, 12, 14)):
        check("avg_pool", every_sum(taps), taps, input_quant=Quant(scale, zero), rounding=rounding)


@pytest.mark.parametrize("ratio", [0.5, 0.25, 1.5, 0.7, 3 / 7, 2.0**-40, 2.0**40])
def test_fixed_point_between_two_scales_is_exact_for_every_sum(ratio):
    options = {"input_quant": Quant(0.3 * ratio, 90), "output_quant": Quant(0.3, 131), "rounding": "fixed_point"}
    check("max_pool", np.arange(256, dtype="uint8").repeat(2), 2, **options)
    for taps in (2, 3, 6, 9):
        check("avg_pool", every_sum(taps), taps, **options)


@pytest.mark.parametrize(
    ("rounding", "kernel", "zero", "output_scale", "planned"),
    [
        ("fp32", 3, 101, 0.05, Rounding.HALF_UP),
        ("fp32", 2, 100, 0.05, Rounding.HALF_EVEN),
        ("fp32", 2, 101, 0.05, Rounding.FP32),
        ("fixed_point", 2, -128, 0.05, Rounding.HALF_UP),
        ("fixed_point", 2, 0, 0.05, Rounding.HALF_AWAY),
        ("fixed_point", 2, 100, 0.05, Rounding.FIXED_POINT),
        ("fixed_point", 3, 100, 0.0371, Rounding.FP32),
    ],
)
def test_the_fastest_rule_that_agrees_is_planned(rng, recipes, rounding, kernel, zero, output_scale, planned):
    quants = {"input_quant": Quant(0.05, zero), "output_quant": Quant(output_scale, zero)}
    check("avg_pool", arrays.random(rng, (6, 6, 70), "int8"), kernel, layout="HWC", rounding=rounding, **quants)
    assert recipes[0].steps[-1].numbers.rounding == planned


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
@pytest.mark.parametrize(("clamp", "clamped"), [((0, 255), 0), ((-np.inf, 300), 0), ((1, 255), 1), ((0, 254), 1)])
def test_only_a_clamp_that_admits_every_code_is_dropped(target, rng, recipes, name, clamp, clamped):
    x = rng.choice(np.uint8([0, 255]), (1, 64, 256))
    actual = getattr(qpool, name)(x, 2, layout="CHW", clamp=clamp)
    assert_same(actual, check(name, x, 2, layout="CHW").astype(float).clip(*clamp).astype("uint8"))
    assert [step.kind for step in recipes[0].steps].count(Kind.CLAMP) == clamped


@pytest.mark.parametrize("rounding", ["half_even", "half_up", "floor"])
@pytest.mark.parametrize(
    ("shape", "window", "dtype"),
    [
        ((9, 11, 70), (3, 1, 1), "uint8"),
        ((9, 11, 130), (5, 1, 2), "int8"),
        ((20, 300, 1), (2,), "uint8"),
        ((20, 300, 1), (2,), "int8"),
        ((20, 300, 1), (2,), "uint16"),
    ],
)
def test_a_clamp_follows_a_division_within_the_loop(target, unturned, rng, recipes, shape, window, dtype, rounding):
    low, high = limits(dtype)
    clamp = 0.55 * low + 0.45 * high, 0.4 * low + 0.6 * high
    x = arrays.random(rng, shape, dtype)
    check("avg_pool", x, *window, layout="HWC", rounding=rounding, clamp=tuple(map(int, clamp)))
    *_, divided, clamped = recipes[0].steps
    assert divided.kind < Kind.COPY
    assert (clamped.kind, clamped.source) == (Kind.CLAMP, Type[f"{dtype[0].upper()}{8 * x.itemsize}"])
