"""Build one-operator LiteRT models in memory, for ``Interpreter(model_content=...)``.

An integer model's input and output share one `quantization`, a (scale, zero point) pair; a float model ignores it.
"""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SCHEMA_VERSION = 3


def pooling_model(operator, shape, dtype, kernel, stride, padding="VALID", *, activation="NONE", quantization=(1.0, 0)):
    """A "MAX_POOL_2D", "AVERAGE_POOL_2D" or "L2_POOL_2D" model over NHWC; kernel and stride are (height, width)."""
    options = schema.Pool2DOptionsT()
    options.filterHeight, options.filterWidth = kernel
    options.strideH, options.strideW = stride
    options.padding = getattr(schema.Padding, padding)
    options.fusedActivationFunction = getattr(schema.ActivationFunctionType, activation)
    sizes = [
        (length - (1 if padding == "SAME" else taps)) // step + 1
        for length, taps, step in zip(shape[1:3], kernel, stride, strict=True)
    ]
    tensors = [_tensor(shape, dtype, quantization), _tensor((shape[0], *sizes, shape[3]), dtype, quantization)]
    return _model(operator, schema.BuiltinOptions.Pool2DOptions, options, tensors)


def reduction_model(operator, shape, dtype, axes, *, quantization=(1.0, 0)):
    """A "MEAN", "REDUCE_MAX" or "REDUCE_MIN" model that keeps the reduced axes."""
    options = schema.ReducerOptionsT()
    options.keepDims = True
    axes_tensor = _tensor((len(axes),), np.int32)
    axes_tensor.buffer = 1
    output_shape = [1 if axis in axes else length for axis, length in enumerate(shape)]
    tensors = [_tensor(shape, dtype, quantization), axes_tensor, _tensor(output_shape, dtype, quantization)]
    return _model(operator, schema.BuiltinOptions.ReducerOptions, options, tensors, [np.array(axes, "<i4")])


def _tensor(shape, dtype, quantization=None):
    tensor = schema.TensorT()
    tensor.shape = list(shape)
    tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
    if quantization and np.dtype(dtype).kind in "iu":
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale, tensor.quantization.zeroPoint = [quantization[0]], [quantization[1]]
    return tensor


def _model(name, options_type, options, tensors, constants=()):
    """Serialize an operator that reads every tensor but the last, and writes that one. Constants fill buffers 1 on."""
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)

    last = len(tensors) - 1
    operator = schema.OperatorT()
    operator.inputs, operator.outputs = list(range(last)), [last]
    operator.builtinOptionsType, operator.builtinOptions = options_type, options

    graph = schema.SubGraphT()
    graph.tensors, graph.operators, graph.inputs, graph.outputs = tensors, [operator], [0], [last]

    model = schema.ModelT()
    model.version, model.operatorCodes, model.subgraphs = SCHEMA_VERSION, [code], [graph]
    model.buffers = [schema.BufferT() for _ in range(1 + len(constants))]
    for buffer, constant in zip(model.buffers[1:], constants, strict=True):
        buffer.data = constant.view(np.uint8)

    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
