"""What compat.onnx and compat.tflite refuse, and how they pickle. Needs no runtime."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import qpool
from qpool.compat import onnx, tflite

from .cases import assert_same, draw_array

QUANT = qpool.Quant(0.05, 3)


@pytest.mark.parametrize(
    ("op_type", "attributes", "reason"),
    [
        ("MaxRoiPool", {}, "MaxRoiPool"),
        ("MaxPool", {"kernel_shape": [2], "auto_pad": "SAME"}, "auto_pad"),
        ("MaxPool", {"kernel_shape": [3], "auto_pad": "SAME_UPPER", "pads": [1, 1]}, "auto_pad"),
        ("MaxPool", {"kernel_shape": [2, 2], "pads": [1, 1]}, "pads"),
        ("MaxPool", {"kernel_shape": [2], "pads": [-1, 0]}, "pad"),
        ("MaxPool", {"kernel_shape": [2, 2], "strides": [2]}, "stride"),
        ("MaxPool", {"kernel_shape": [2, 2], "dilations": [1, 1, 1]}, "dilation"),
        ("MaxPool", {"kernel_shape": [0]}, "kernel"),
        ("MaxPool", {"kernel_shape": [2, 2, 2, 2]}, "three|3"),
        ("MaxPool", {"kernel_shape": [2], "indices": True, "storage_order": 2}, "storage_order"),
        ("AveragePool", {"kernel_shape": [2], "indices": True}, "indices"),
        ("LpPool", {"kernel_shape": [2], "p": 0}, r"\bp\b"),
        ("GlobalLpPool", {"p": -1}, r"\bp\b"),
    ],
)
def test_onnx_refuses_a_wrong_value(op_type, attributes, reason):
    with pytest.raises(ValueError, match=reason):
        onnx.create(op_type, **attributes)


@pytest.mark.parametrize(
    ("op_type", "attributes", "reason"),
    [
        ("MaxPool", {}, "kernel_shape"),
        ("MaxUnpool", {"strides": [2]}, "kernel_shape"),
        ("MaxPool", {"kernel_shape": [2], "count_include_pad": 1}, "count_include_pad"),
        ("AveragePool", {"kernel_shape": [2], "stride": [2]}, "stride"),
        ("MaxUnpool", {"kernel_shape": [2], "dilations": [2]}, "dilations"),
        ("GlobalMaxPool", {"kernel_shape": [2]}, "kernel_shape"),
    ],
)
def test_onnx_refuses_a_missing_or_foreign_attribute(op_type, attributes, reason):
    with pytest.raises(TypeError, match=reason):
        onnx.create(op_type, **attributes)


@pytest.mark.parametrize(
    ("op_type", "attributes", "dtype"),
    [
        ("MaxPool", {"kernel_shape": [2]}, "int32"),
        ("AveragePool", {"kernel_shape": [2]}, "uint8"),
        ("LpPool", {"kernel_shape": [2]}, "int8"),
        ("GlobalAveragePool", {}, "int64"),
        ("GlobalMaxPool", {}, "uint8"),
    ],
)
def test_onnx_refuses_a_dtype_outside_the_specification(op_type, attributes, dtype):
    op = onnx.create(op_type, **attributes)
    with pytest.raises(TypeError, match=dtype):
        op.setup(np.ones((1, 1, 4), dtype))


@pytest.mark.parametrize(
    ("op_type", "attributes", "shape", "reason"),
    [
        ("MaxPool", {"kernel_shape": [2, 2]}, (1, 4, 4), "axes|dimension"),
        ("GlobalMaxPool", {}, (2, 3), "axes|dimension"),
        ("MaxPool", {"kernel_shape": [3], "strides": [3]}, (1, 1, 2), "window|kernel"),
        ("AveragePool", {"kernel_shape": [2], "dilations": [2], "pads": [1, 1]}, (1, 1, 1), "window"),
        # The specified padding is negative here, and ONNX Runtime starts its first window inside the input.
        ("AveragePool", {"kernel_shape": [3], "strides": [5], "auto_pad": "SAME_UPPER"}, (1, 1, 5), "negative"),
        ("LpPool", {"kernel_shape": [1], "strides": [4], "auto_pad": "SAME_LOWER"}, (1, 1, 8), "negative"),
    ],
)
def test_onnx_refuses_a_shape(op_type, attributes, shape, reason):
    op = onnx.create(op_type, **attributes)
    with pytest.raises(ValueError, match=reason):
        op.setup(np.ones(shape, np.float32))


@pytest.mark.parametrize(
    ("indices", "output_shape", "reason"),
    [
        ([0, 4], None, "ind(ex|ices)"),
        ([0, -1], None, "ind(ex|ices)"),
        ([0, 1, 2], None, "shape"),
        ([0, 2], (1, 4), "shape"),
        ([0, 2], (1, 2, 4), "shape"),
    ],
)
def test_onnx_max_unpool_refuses(indices, output_shape, reason):
    op = onnx.create("MaxUnpool", kernel_shape=[2], strides=[2])
    with pytest.raises(ValueError, match=reason):
        op(np.ones((1, 1, 2), np.float32), np.array([[indices]]), output_shape)


@pytest.mark.parametrize(
    ("arguments", "options", "reason"),
    [
        (("MEAN", 2, 2, 1, 1), {}, "MEAN"),
        (("MAX_POOL_2D", 0, 2, 1, 1), {}, "filter|kernel"),
        (("MAX_POOL_2D", 2, 2, 1, 0), {}, "stride"),
        (("MAX_POOL_2D", 2, 2, 1, 1, "SAME_LOWER"), {}, "padding"),
        (("MAX_POOL_2D", 2, 2, 1, 1), {"activation": "TANH"}, "activation"),
        (("L2_POOL_2D", 2, 2, 1, 1), {"quant": QUANT}, "float"),
    ],
)
def test_tflite_refuses_a_wrong_value(arguments, options, reason):
    with pytest.raises(ValueError, match=reason):
        tflite.create(*arguments, **options)


@pytest.mark.parametrize(
    ("op", "options", "shape", "dtype", "error", "reason"),
    [
        ("L2_POOL_2D", {}, (1, 4, 4, 1), "int8", TypeError, "int8"),
        ("MAX_POOL_2D", {}, (1, 4, 4, 1), "float64", TypeError, "float64"),
        ("AVERAGE_POOL_2D", {"quant": QUANT}, (1, 4, 4, 1), "int32", TypeError, "int32"),
        ("AVERAGE_POOL_2D", {"quant": QUANT}, (1, 4, 4, 1), "float32", (TypeError, ValueError), "(?i)quant"),
        # With no scale LiteRT divides the activation's bounds by zero.
        ("MAX_POOL_2D", {"activation": "RELU6"}, (1, 4, 4, 1), "int8", (TypeError, ValueError), "(?i)quant"),
        ("MAX_POOL_2D", {"quant": qpool.Quant(1, 200)}, (1, 4, 4, 1), "int8", ValueError, "zero.point"),
        ("MAX_POOL_2D", {}, (4, 4, 1), "float32", ValueError, "axes|dimension"),
        ("MAX_POOL_2D", {}, (1, 1, 4, 1), "float32", ValueError, "window|kernel"),
    ],
)
def test_tflite_refuses_an_input(op, options, shape, dtype, error, reason):
    operator = tflite.create(op, 2, 2, 1, 1, **options)
    with pytest.raises(error, match=reason):
        operator.setup(np.ones(shape, dtype))


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda op: pickle.loads(pickle.dumps(op))], ids=["copy", "pickle"]
)
@pytest.mark.parametrize(
    ("create", "arguments", "options", "dtypes"),
    [
        (onnx.create, ["MaxPool"], {"kernel_shape": [2, 3], "indices": True, "storage_order": 1}, ["float32"]),
        (onnx.create, ["AveragePool"], {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}, ["float32"]),
        (onnx.create, ["GlobalLpPool"], {"p": 3}, ["float32"]),
        (onnx.create, ["MaxUnpool"], {"kernel_shape": [2, 2], "strides": [2, 2]}, ["float32", "int64"]),
        (tflite.create, ["AVERAGE_POOL_2D", 3, 2, 2, 1, "SAME"], {"activation": "RELU6", "quant": QUANT}, ["int8"]),
        (tflite.create, ["L2_POOL_2D", 2, 2, 2, 2], {"activation": "RELU_N1_TO_1"}, ["float32"]),
    ],
)
def test_a_duplicate_has_the_parameters_but_not_the_binding(rng, duplicate, create, arguments, options, dtypes):
    shape = (2, 5, 6, 7)
    inputs = [rng.integers(100, size=shape) if dtype == "int64" else draw_array(rng, shape, dtype) for dtype in dtypes]
    op = create(*arguments, **options).setup(*inputs)
    restored = duplicate(op)
    assert repr(restored) == repr(op)
    assert_same(restored(*inputs), op.run())
    with pytest.raises(RuntimeError, match="setup"):
        restored.run()


def test_no_compat_module_imports_its_runtime():
    program = "import sys; from qpool.compat import onnx, tflite, torch; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).split()
    assert not {"onnx", "onnxruntime", "ai_edge_litert", "tensorflow", "torch"}.intersection(modules)
