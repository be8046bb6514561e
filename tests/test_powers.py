"""Lp norms of any power, which for float32 and float16 come from a logarithm and an exponential of qpool's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp

import qpool
from tests import arrays, reference
from tests.arrays import FLOATS, check

POWERS = [0.01, 0.125, 0.3, 1, 1.5, 2.917, 3, 6.5]


@pytest.mark.parametrize("p", POWERS)
def test_the_norm_of_one_element_is_its_magnitude(target, rng, p):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    singles = np.append(rng.integers(0, 2**32, 50_000, np.uint32), np.uint32([0, 1, 0x7F7FFFFF])).view(np.float32)
    for x in (halves, singles):
        assert_array_equal(qpool.lp_pool(x, 1, p=p), abs(x), strict=True)


@pytest.mark.parametrize("p", [*POWERS[1:], 9, 40.5])
def test_float32_norms_are_within_a_bit(target, rng, p):
    x = arrays.random(rng, 9000)
    assert_array_max_ulp(qpool.lp_pool(x, 3, p=p), reference.lp_pool(x, 3, p=p), 1)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("p", [0.5, 2.5, 3])
def test_zeros_infinities_and_nans_in_lines_of_any_length(target, rng, dtype, p):
    for length in [*range(2, 40, 3), 1001]:
        x = rng.choice([0, -0.0, 0, 1, -2.5, np.inf, -np.inf, np.nan], length).astype(dtype)
        check("lp_pool", x, 2, 1, p=p)


def test_powers_beyond_float64_overflow_and_underflow(target):
    x = np.float32([3, 1, 0.3, 0.25, 1, 1, 1 + 2**-20, 1])
    assert_allclose(qpool.lp_pool(x, 2, p=1e5), [np.inf, 0, 2**1e-5, (1 + (1 + 2**-20) ** 1e5) ** 1e-5], rtol=1e-7)
    assert qpool.lp_pool(x, 2, p=1e300).tolist() == [np.inf, 0, 1, np.inf]


def test_a_sum_of_powers_that_is_subnormal_keeps_its_root(target):
    x = np.float32([2.0**-100, 0, 0, -(2.0**-101)])
    assert_allclose(qpool.lp_pool(x, 2, p=10.25), [2.0**-100, 2.0**-101], rtol=1e-6)
