"""compat.onnx, and the "fp32" rounding rule, against ONNX Runtime."""

import numpy as np
import pytest

import qpool
from qpool.compat import onnx as compat

from .cases import assert_close, assert_same, draw_array, draw_axes, draw_channels, draw_ties
from .onnx_model import run_onnxruntime

DRAWS = 12

ranks = pytest.mark.parametrize("rank", [1, 2, 3])
ceil_modes = pytest.mark.parametrize("ceil_mode", [0, 1])
windowed_operators = pytest.mark.parametrize(
    ("op_type", "options"),
    [
        ("MaxPool", {}),
        ("MaxPool", {"indices": True}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {}),
        ("LpPool", {"p": 1}),
        ("LpPool", {"p": 3}),
    ],
    ids=str,
)


def draw_input(rng, axes, dtype="float32", draw=draw_array):
    return draw(rng, (2, draw_channels(rng), *(axis.size for axis in axes)), dtype)


def window_of(axes):
    _, kernel, stride, dilation, _, _ = zip(*axes, strict=True)
    return {"kernel_shape": kernel, "strides": stride, "dilations": dilation}


def pads_of(axes):
    return [axis.before for axis in axes] + [axis.after for axis in axes]


def assert_agrees(op_type, x, attributes, runtime_attributes=None):
    expected = run_onnxruntime(op_type, x, **(runtime_attributes or attributes))
    compare = assert_same if "Max" in op_type else assert_close
    compare(compat.create(op_type, **attributes)(x), expected, (x.shape, attributes))


@windowed_operators
@ranks
@ceil_modes
def test_explicit_pads(target, rng, op_type, options, rank, ceil_mode):
    for draw in range(DRAWS):
        axes = draw_axes(rng, rank, ceil_mode=ceil_mode, dilated=draw % 2, padding="any")
        attributes = {**window_of(axes), **options, "pads": pads_of(axes), "ceil_mode": ceil_mode}
        assert_agrees(op_type, draw_input(rng, axes), attributes)


@windowed_operators
@ranks
def test_default_attributes(rng, op_type, options, rank):
    x = draw_array(rng, (2, 3, 7, 6, 5)[: rank + 2])
    assert_agrees(op_type, x, {"kernel_shape": [3, 2, 4][:rank], **options})


@windowed_operators
@ranks
@pytest.mark.parametrize(
    ("auto_pad", "padding"), [("VALID", "none"), ("SAME_UPPER", "same"), ("SAME_LOWER", "same_lower")]
)
class TestAutoPad:
    def test_as_the_runtime(self, rng, op_type, options, rank, auto_pad, padding):
        for _ in range(DRAWS // 2):
            axes = draw_axes(rng, rank, padding=padding, accept=lambda axis: axis.same_padding >= 0)
            assert_agrees(op_type, draw_input(rng, axes), {**window_of(axes), **options, "auto_pad": auto_pad})

    def test_as_the_specification(self, rng, op_type, options, rank, auto_pad, padding):
        """ONNX Runtime pads SAME as if undilated and lets ceil_mode grow VALID, so it gets the specified pads."""

        def runtime_accepts(axis):
            return axis.same_padding >= 0 and max(axis.before, axis.after) < axis.kernel

        for _ in range(DRAWS // 2):
            axes = draw_axes(rng, rank, dilated=True, padding=padding, accept=runtime_accepts)
            common = {**window_of(axes), **options}
            automatic = {**common, "auto_pad": auto_pad, "ceil_mode": 1}
            assert_agrees(op_type, draw_input(rng, axes), automatic, {**common, "pads": pads_of(axes)})


@pytest.mark.parametrize("op_type", ["AveragePool", "LpPool"])
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
def test_same_with_one_element_left_over(rng, op_type, auto_pad):
    attributes = {"kernel_shape": [1, 2], "strides": [2, 3], "auto_pad": auto_pad}
    assert_agrees(op_type, draw_array(rng, (2, 3, 8, 9)), attributes)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint8"])
@pytest.mark.parametrize("storage_order", [0, 1])
@ranks
def test_indices_of_tied_maxima(target, rng, dtype, storage_order, rank):
    for draw in range(DRAWS // 2):
        axes = draw_axes(rng, rank, dilated=draw % 2, padding="any")
        attributes = {**window_of(axes), "pads": pads_of(axes), "indices": True, "storage_order": storage_order}
        assert_agrees("MaxPool", draw_input(rng, axes, dtype, draw_ties), attributes)


@pytest.mark.parametrize("storage_order", [0, 1])
def test_every_run_refills_the_bound_outputs(rng, storage_order):
    attributes = {"kernel_shape": [2, 3], "indices": True, "storage_order": storage_order}
    x = np.empty((2, 3, 5, 7), np.float32)
    out = np.empty((2, 3, 4, 5), np.float32), np.empty((2, 3, 4, 5), np.int64)
    op = compat.create("MaxPool", **attributes).setup(x, out=out)
    for _ in range(2):
        x[...] = draw_array(rng, x.shape)
        op.run()
        assert_same(out, run_onnxruntime("MaxPool", x, **attributes))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("GlobalMaxPool", {}),
        ("GlobalAveragePool", {}),
        ("GlobalLpPool", {}),
        ("GlobalLpPool", {"p": 1}),
        ("GlobalLpPool", {"p": 3}),
    ],
    ids=str,
)
def test_one_global_operator_serves_every_rank(target, rng, op_type, attributes, dtype):
    op = compat.create(op_type, **attributes)
    compare = assert_same if "Max" in op_type else assert_close
    for rank in [1, 2, 3] * 3:
        x = draw_input(rng, draw_axes(rng, rank), dtype)
        compare(op.setup(x).run(), run_onnxruntime(op_type, x, **attributes), x.shape)


@ranks
@pytest.mark.parametrize("explicit_shape", [False, True])
def test_max_unpool(rng, rank, explicit_shape):
    def runtime_accepts(axis):
        # The default size falls short by what the windows left over, and must be positive even when it is not used.
        left_over = (axis.size + axis.before + axis.after - axis.kernel) % axis.stride
        return left_over < axis.size if explicit_shape else left_over == 0

    for _ in range(DRAWS):
        axes = draw_axes(rng, rank, padding="any", accept=runtime_accepts)
        x = draw_input(rng, axes)
        attributes = {**window_of(axes), "pads": pads_of(axes)}
        del attributes["dilations"]
        values, indices = run_onnxruntime("MaxPool", x, indices=True, **attributes)
        # Fresh values, so that it matters which of two equal indices wins.
        inputs = [draw_array(rng, values.shape), indices] + [np.array(x.shape, np.int64)] * explicit_shape
        expected = run_onnxruntime("MaxUnpool", *inputs, **attributes)
        assert_same(compat.create("MaxUnpool", **attributes)(*inputs), expected, (x.shape, attributes))


def test_max_unpool_strides_default_to_one(rng):
    inputs = run_onnxruntime("MaxPool", draw_array(rng, (2, 3, 5, 7)), indices=True, kernel_shape=[2, 3])
    op = compat.create("MaxUnpool", kernel_shape=[2, 3])
    assert_same(op.setup(*inputs).run(), run_onnxruntime("MaxUnpool", *inputs, kernel_shape=[2, 3]))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("ratio", [0.3, 1, 1.5, 2, 3, 7.3])
def test_quantized_global_average_bit_for_bit(target, rng, dtype, layout, ratio):
    """Simple scale ratios and small planes put many means on a tie, where only the same arithmetic agrees."""
    for _ in range(DRAWS):
        sizes = {"N": 4, "C": int(rng.integers(1, 100)), "H": int(rng.integers(1, 8)), "W": int(rng.integers(1, 8))}
        x = draw_array(rng, [sizes[axis] for axis in layout], dtype)
        output_scale = np.array(rng.uniform(0.01, 2), np.float32)
        input_scale = np.array(output_scale * ratio, np.float32)
        # Near the middle, or most results would saturate.
        input_zero, output_zero = (np.array(np.iinfo(dtype).min + rng.integers(108, 148), dtype) for _ in range(2))
        op = qpool.GlobalAvgPool(
            layout=layout,
            input_quant=qpool.Quant(input_scale.item(), input_zero.item()),
            output_quant=qpool.Quant(output_scale.item(), output_zero.item()),
            rounding="fp32",
        )
        expected = run_onnxruntime(
            "QLinearGlobalAveragePool",
            *(x, input_scale, input_zero, output_scale, output_zero),
            domain="com.microsoft",
            channels_last=int(layout == "NHWC"),
        )
        assert_same(op(x), expected, (x.shape, op))
