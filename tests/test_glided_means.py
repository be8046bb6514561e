"""Small blurs of unsigned codes, which a GLIDE divides as it goes."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import PLAIN_ROUNDINGS, check
from tests.tunings import tuned

SQUARES = [
    *[("uint8", kernel, channels) for kernel, most in [(3, 8), (5, 4), (7, 1)] for channels in range(1, most + 1)],
    *[("uint16", kernel, channels) for kernel, most in [(3, 4), (5, 2), (7, 1)] for channels in range(1, most + 1)],
]


def divides(recipe):
    return any(step.kind == Kind.GLIDE and step.scaled for step in recipe.steps)


@pytest.fixture
def dividing(target):
    with tuned("dividing_glides"):
        yield


@pytest.mark.parametrize(("dtype", "kernel", "channels"), SQUARES)
def test_rows_that_end_anywhere_in_a_vector(dividing, rng, recipes, dtype, kernel, channels):
    half, lanes = kernel // 2, targets.active.vector_bytes // (2 if dtype == "uint8" else 4)
    paddings = itertools.cycle([half, 0, half, ((half, 0), (0, half)), ((0, 1), (1, 0))])
    widths = {kernel, *(lanes * vectors // channels + more for vectors in (1, 2, 3, 8) for more in (0, 1, 2))}
    for width, padding in zip(sorted(width for width in widths if width >= kernel), paddings, strict=False):
        check("avg_pool", arrays.random(rng, (2, 8, width, channels), dtype), kernel, 1, padding, layout="NHWC")
    assert any(map(divides, recipes)) == (targets.active.has_byte_shuffle and channels < lanes)


@pytest.mark.parametrize("rounding", PLAIN_ROUNDINGS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("kernel", [3, 5, 7])
def test_ties_of_clipped_windows_at_both_ends_of_the_range(dividing, rng, recipes, dtype, kernel, rounding):
    for least in (0, arrays.limits(dtype)[1] - 1):
        x = (least + rng.integers(0, 2, (30, 8, 101))).astype(dtype)
        check("avg_pool", x, kernel, 1, kernel // 2, layout="CHW", rounding=rounding)
    assert divides(recipes[-1]) == targets.active.has_byte_shuffle


@pytest.mark.parametrize(
    ("options", "divided"),
    [
        ({"count_include_pad": True}, True),
        ({"clamp": (100, 140)}, True),
        ({"input_quant": qpool.Quant(0.5, 9)}, True),
        ({"input_quant": qpool.Quant(0.5, 9), "count_include_pad": True}, False),
        ({"divisor": 24}, False),
        ({"divisor": 26}, False),
        ({"ignore": 7}, False),
        ({"padding": (3, 2)}, False),
    ],
)
def test_it_divides_only_plain_means_itself(dividing, rng, recipes, options, divided):
    check("avg_pool", arrays.random(rng, (12, 200), "uint8"), 5, 1, **{"padding": 2, **options})
    assert divides(recipes[-1]) == (divided and targets.active.has_byte_shuffle)


def test_short_rows_of_planes_are_divided_afterwards(target, unturned, recipes):
    for width, channels, padding in [(40, 1, 1), (400, 1, 0), (40, 3, 1), (400, 1, 1)]:
        qpool.AvgPool(3, 1, padding, layout="HWC").setup(np.empty((300, width, channels), np.uint8))
    assert list(map(divides, recipes)) == [False, False] + [targets.active.has_byte_shuffle] * 2
