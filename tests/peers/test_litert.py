"""compat.tflite against LiteRT."""

import numpy as np
import pytest

import qpool
from qpool.compat import tflite

from .cases import assert_close, assert_same, draw_array, draw_axes, draw_channels

litert = pytest.importorskip("ai_edge_litert.interpreter", reason="needs ai-edge-litert, from the peers extra")

from ..benchmarks.litert_model import pooling_model  # noqa: E402

DRAWS = 6

# LiteRT's own kernels, and its default of handing what it can to XNNPACK.
BUILTIN = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
DELEGATED = litert.OpResolverType.AUTO

paddings = pytest.mark.parametrize("padding", ["VALID", "SAME"])
activations = pytest.mark.parametrize("activation", ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"])
integer_operators = pytest.mark.parametrize("op", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
integer_dtypes = pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])


def assert_agrees(op, x, kernel, stride, padding, activation, quantization=None, resolvers=(BUILTIN, DELEGATED)):
    quant = qpool.Quant(*quantization) if quantization else None
    actual = tflite.create(op, *kernel, *stride, padding, activation=activation, quant=quant)(x)
    model = pooling_model(
        op, x.shape, x.dtype, kernel, stride, padding, activation=activation, quantization=quantization
    )
    compare = assert_close if x.dtype.kind == "f" and op != "MAX_POOL_2D" else assert_same
    for resolver in resolvers:
        interpreter = litert.Interpreter(model_content=model, num_threads=1, experimental_op_resolver_type=resolver)
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
        interpreter.invoke()
        expected = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        compare(actual, expected, (x.shape, kernel, stride, quantization, resolver))


def draw_case(rng, padding, dtype):
    axes = draw_axes(rng, 2, padding={"VALID": "none", "SAME": "same"}[padding])
    sizes, kernel, stride, *_ = zip(*axes, strict=True)
    return draw_array(rng, (2, *sizes, draw_channels(rng)), dtype), kernel, stride


@pytest.mark.parametrize("op", ["MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"])
@paddings
@activations
def test_float(target, rng, op, padding, activation):
    for _ in range(DRAWS):
        x, kernel, stride = draw_case(rng, padding, "float32")
        assert_agrees(op, 4 * x, kernel, stride, padding, activation)  # Wide enough to pass 6.


@integer_operators
@integer_dtypes
@paddings
@activations
def test_quantized_bit_for_bit(target, rng, op, dtype, padding, activation):
    codes = np.iinfo(dtype)
    for _ in range(DRAWS):
        x, kernel, stride = draw_case(rng, padding, dtype)
        scale = rng.uniform(2, 40) / (codes.max - codes.min)
        zero_point = 0 if dtype == "int16" else draw_array(rng, (), dtype).item()
        assert_agrees(op, x, kernel, stride, padding, activation, (scale, zero_point))


@integer_operators
@pytest.mark.parametrize(("activation", "bound"), [("RELU6", 6), ("RELU_N1_TO_1", 1)])
def test_activation_bounds_halfway_between_codes(op, activation, bound):
    """LiteRT divides the bound by the scale in float32 and rounds half away. XNNPACK can differ by one code."""
    x = np.arange(-128, 128, dtype=np.int8).reshape(1, 1, 256, 1)
    for steps in range(60):
        assert_agrees(op, x, (1, 1), (1, 1), "VALID", activation, (bound / (steps + 0.5), -7), [BUILTIN])


@integer_dtypes
def test_average_of_a_large_window(target, rng, dtype):
    x = np.maximum(draw_array(rng, (1, 24, 24, 19), dtype), np.iinfo(dtype).max // 2)  # Its sums pass 16 bits.
    assert_agrees("AVERAGE_POOL_2D", x, (20, 20), (2, 2), "SAME", "NONE", (0.1, 0))


@integer_operators
def test_integers_without_activation_need_no_quantization(rng, op):
    assert_agrees(op, draw_array(rng, (2, 6, 7, 5), "int8"), (2, 2), (1, 2), "SAME", "NONE")
