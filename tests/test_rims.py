"""Windows at the edges, which are pooled apart from the core: clipped ones, and those next to the gaps of a crop."""

from itertools import product

import numpy as np
import pytest

import qpool
from qpool import Quant
from tests import arrays
from tests.arrays import ARRANGEMENTS, MEANS, REDUCTIONS, ROUNDINGS, WRITABLE, assert_same, check

WINDOWS = [
    {"kernel": 2, "ceil_mode": True},
    {"kernel": 4, "padding": "same"},
    {"kernel": 3, "stride": 2, "padding": 1, "ceil_mode": True},
    {"kernel": 5, "stride": 1, "padding": 2},
    {"kernel": 3, "stride": 2, "padding": 2, "dilation": 2},
]


@pytest.mark.parametrize(("name", "dtype"), [*REDUCTIONS, ("avg_pool", "float64"), ("avg_pool", "int32")])
def test_rims_agree_with_reference(rimming, target, rng, recipes, name, dtype):
    shapes = {"HWC": (13, 71, 3), "CHW": (2, 15, 69), "DHW": (7, 9, 11), "CW": (5, 133)}
    for window, (layout, shape) in product(WINDOWS, shapes.items()):
        recipes.clear()
        check(name, arrays.random(rng, shape, dtype), **window, layout=layout)
        assert len(recipes) > 1


@pytest.mark.parametrize("options", MEANS, ids=str)
def test_rims_keep_the_divisor_of_the_whole(rimming, target, rng, options):
    for window, shape in product(WINDOWS, [(13, 37, 2), (14, 38, 1)]):
        x = arrays.sprinkle(rng, arrays.random(rng, shape), np.nan, 0.3 * ("ignore" in options))
        check("avg_pool", x, **window, **options, layout="HWC")


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_padding_of_a_rim_is_real_zero(rimming, target, rng, rounding):
    x = arrays.random(rng, (13, 38), "int8")
    for window, counted in product(WINDOWS, (False, True)):
        check("avg_pool", x, **window, count_include_pad=counted, input_quant=Quant(0.3, 9), rounding=rounding)


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_rims_of_any_arrangement(rimming, target, rng, arrangement):
    x = arrays.arrange(arrays.random(rng, (13, 71, 3), "uint16"), arrangement)
    for window in WINDOWS:
        expected = check("avg_pool", x, **window, layout="HWC")
        if arrangement in WRITABLE:
            out = arrays.arrange(np.zeros_like(expected, order="C"), arrangement)
            with arrays.only_view_written(out):
                assert_same(qpool.avg_pool(x, **window, layout="HWC", out=out), expected)


@pytest.mark.parametrize("shape", [(1, 301, 403), (700, 9, 131), (4, 3, 70001)], ids=str)
def test_threads_share_out_rims_and_find_each_nan(rimming, sharing, target, rng, shape):
    x = arrays.random(rng, shape)
    for name, window in product(("max_pool", "avg_pool"), WINDOWS[:3]):
        op = arrays.operator_class(name)(**window, layout="CHW", threads=2).setup(x)
        for corner in [(0, 0, 0), (-1, -1, -1), (-1, 1, -1), (0, 1, 50)]:
            kept, x[corner] = x[corner], np.nan
            assert_same(op.run(), getattr(qpool, name)(x, **window, layout="CHW", threads=1))
            x[corner] = kept
        arrays.assert_pooled(op.run(), name, x, **window, layout="CHW")


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_rims_of_a_crop_agree_with_reference(rimming, target, rng, name, dtype):
    for window, channels in product([{"kernel": 2}, {"kernel": 3, "stride": 2}, *WINDOWS], (1, 3, 4)):
        check(name, arrays.random(rng, (9, 500, channels), dtype)[:, 3:-2], **window, layout="HWC")
