"""QNNPACK's global average pooling: uint8, (N, W, C) to (N, C)."""

import math
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qpool
from qpool.compat import qnnpack
from tests import arrays
from tests.arrays import refused

DEFAULTS = {"input_zero_point": 121, "input_scale": 1.0, "output_zero_point": 133, "output_scale": 1.0}
SIZES = [*product(range(8, 25), range(1, 29)), *product(range(1, 8), range(1, 17))]
SCALES = [0.01 * math.pi**power for power in range(9)]
VARIATIONS = {
    "input_scale": SCALES,
    "output_scale": SCALES,
    "input_zero_point": range(0, 256, 51),
    "output_zero_point": range(0, 256, 51),
    "output_min": [128],
    "output_max": [128],
}


def create(**changes):
    return qnnpack.create_global_average_pooling_nwc_q8(**DEFAULTS | changes)


def run_all_sizes(rng, batch, input_stride=None, output_stride=None, **changes):
    op, settings = create(**changes), {**DEFAULTS, "output_min": 0, "output_max": 255, **changes}
    results, sums, widths = [], [], []
    for channels, width in SIZES:
        x = rng.integers(0, 256, (batch, width, input_stride or channels), np.uint8)[..., :channels]
        buffer = np.full((batch, output_stride or channels), 0xA5, np.uint8)
        results.append(op.setup(x, out=buffer[:, :channels]).run().ravel())
        assert (buffer[:, channels:] == 0xA5).all()
        sums.append(x.sum(axis=1, dtype=np.int64).ravel() - width * settings["input_zero_point"])
        widths.append(np.full(batch * channels, width))
    actual, total, width = map(np.concatenate, (results, sums, widths))

    def to_code(steps):
        return np.clip(steps + settings["output_zero_point"], settings["output_min"], settings["output_max"])

    scale_in, scale_out = np.float32(settings["input_scale"]), np.float32(settings["output_scale"])
    assert abs(actual - to_code(total / width * float(scale_in) / float(scale_out))).max() <= 0.501, changes
    multiplier = scale_in / (scale_out * width.astype(np.float32))
    assert_array_equal(actual, to_code(np.rint(total.astype(np.float32) * multiplier)), err_msg=str(changes))


@pytest.mark.parametrize(
    ("batch", "input_stride", "output_stride"),
    [(1, None, None), (1, 40, None), (3, None, None), (3, 40, None), (3, None, 40)],
)
def test_batches_and_strides(target, rng, batch, input_stride, output_stride):
    run_all_sizes(rng, batch, input_stride, output_stride)


@pytest.mark.parametrize("argument", VARIATIONS)
def test_quantization_parameters(target, rng, argument):
    for value in VARIATIONS[argument]:
        run_all_sizes(rng, 1, **{argument: value})


@pytest.mark.parametrize("width", [1, 0])
def test_empty_batch_succeeds(target, width):
    x, empty = np.zeros((0, width, 8), np.uint8), np.zeros((0, 8), np.uint8)
    assert_array_equal(create().setup(x).run(), empty, strict=True)
    assert_array_equal(create()(x), empty, strict=True)


def test_positional_order(target):
    op = qnnpack.create_global_average_pooling_nwc_q8(10, 0.5, 100, 0.25, 95, 150)
    assert op(np.array([[[0, 20, 200]]], np.uint8)).tolist() == [[95, 120, 150]]


def test_zero_width_is_refused():
    op = create()
    with refused(ValueError):
        op.setup(np.zeros((1, 0, 8), np.uint8))


@pytest.mark.parametrize("scale", [0.0, -1.0, 1e-40, math.inf, math.nan])
def test_scale_must_be_positive_normal_and_finite(scale):
    for changes in ({"input_scale": scale}, {"output_scale": scale}, {"input_scale": scale, "output_scale": scale}):
        with refused(ValueError, "scale"):
            create(**changes)


@pytest.mark.parametrize(("inside", "outside"), [(2.0**-8, 0.999 * 2.0**-8), (255.99, 256.0)])
def test_scale_ratio_limit_belongs_to_this_module_alone(rng, inside, outside):
    x = arrays.random(rng, (2, 5, 9), "uint8")
    options = {"layout": "NWC", "keepdims": False, "rounding": "fp32", "output_quant": qpool.Quant(1, 133)}
    arrays.assert_pooled(
        create(input_scale=inside)(x), "global_avg_pool", x, input_quant=qpool.Quant(inside, 121), **options
    )
    with refused(ValueError, "scale"):
        create(input_scale=outside)
    arrays.check("global_avg_pool", x, input_quant=qpool.Quant(outside, 121), **options)


@pytest.mark.parametrize(
    "changes", [{"input_zero_point": 256}, {"output_zero_point": -1}, {"output_min": 200, "output_max": 100}]
)
def test_codes_out_of_range_or_order_are_refused(changes):
    with refused(ValueError):
        create(**changes).setup(np.zeros((1, 2, 3), np.uint8))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float32"])
def test_other_dtypes_are_refused(dtype):
    op = create(output_zero_point=0)
    with refused(TypeError, dtype):
        op.setup(np.zeros((1, 2, 3), dtype))
