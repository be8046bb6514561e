"""ONNX Runtime with input and outputs bound, and its com.microsoft operators for 8-bit data."""

import math
from functools import partial

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from ..arrays import empty_result
from . import Plan

MICROSOFT = "com.microsoft"
QUANTIZATION = ["scale", "zero_point", "scale", "zero_point"]

# Full optimization moves float pooling to a blocked layout. Whether that repays its reordering depends on the case.
LEVELS = {
    "optimized": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
    "plain": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
}


def version():
    return onnxruntime.__version__


def variants(case, threads):
    if case.window is None or case.reduction == "min" or case.dtype == "uint16":
        return
    for name, level in LEVELS.items():
        for label, nodes in _graphs(case, *case.window):
            yield f"{label}, {name}", partial(_plan, case, threads, nodes, level)
        if case.rank == 1 and not case.channels_last:  # the vectorised kernels start at two dimensions
            kernel, stride, padding = case.window
            for label, nodes in _graphs(case, (1, *kernel), (1, *stride), (0, *padding)):
                yield f"{label} of height 1, {name}", partial(_plan, case, threads, nodes, level, new_axes=(2,))


def _graphs(case, kernel, stride, padding):
    """Yield labelled node lists that take "x" to "y", and to "indices" for argmax."""
    window = {"kernel_shape": kernel, "strides": stride, "pads": padding * 2}
    is_global = case.family == "global"

    if case.is_integer and case.reduction == "avg":
        name, attributes = ("QLinearGlobalAveragePool", {}) if is_global else ("QLinearAveragePool", window)
        last = int(case.channels_last)
        yield (
            name,
            [helper.make_node(name, ["x", *QUANTIZATION], ["y"], domain=MICROSOFT, channels_last=last, **attributes)],
        )
        return

    if is_global and case.reduction in ("avg", "max"):
        name = "ReduceMean" if case.reduction == "avg" else "ReduceMax"
        yield name, [helper.make_node(name, ["x"], ["y"], axes=case.pooled_axes)]
    if case.is_integer and case.reduction == "max" and case.channels_last:
        yield "NhwcMaxPool", [helper.make_node("NhwcMaxPool", ["x"], ["y"], domain=MICROSOFT, **window)]
    elif case.reduction == "rms":
        yield "LpPool", _channels_first(case, "LpPool", scaled=True, p=2, **window)
    else:
        name = "AveragePool" if case.reduction == "avg" else "MaxPool"
        name, attributes = (f"Global{name}", {}) if is_global and not case.is_integer else (name, window)
        yield name, _channels_first(case, name, **attributes)


def _channels_first(case, name, scaled=False, **attributes):
    """A standard pooling operator; channels-last data gets the transposes that the optimizer folds where it can."""
    outputs = ["y", "indices"] if case.reduction == "argmax" else ["y"]
    source, results = ("planar_x", [f"planar_{output}" for output in outputs]) if case.channels_last else ("x", outputs)
    nodes = [helper.make_node(name, [source], ["norm"] if scaled else results, **attributes)]
    if scaled:
        nodes.append(helper.make_node("Mul", ["norm", "norm_to_rms"], results))
    if case.channels_last:
        nodes.insert(0, helper.make_node("Transpose", ["x"], [source], perm=[0, case.rank + 1, *case.pooled_axes]))
        for result, output in zip(results, outputs, strict=True):
            nodes.append(helper.make_node("Transpose", [result], [output], perm=[0, *range(2, case.rank + 2), 1]))
    return nodes


def _model(case, nodes, x, outputs):
    def describe(name, array):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)

    constants = {
        "scale": np.array(1, np.float32),
        "zero_point": np.array(0, x.dtype),
        "norm_to_rms": np.array(math.prod(case.window.kernel) ** -0.5, x.dtype),
    }
    used = {name for node in nodes for name in node.input}
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used]
    results = [describe(name, array) for name, array in outputs.items()]
    graph = helper.make_graph(nodes, case.name, [describe("x", x)], results, initializers)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def _plan(case, threads, nodes, level, x, new_axes=()):
    outputs = {"y": empty_result(case)}
    if case.reduction == "argmax":
        outputs["indices"] = empty_result(case, np.int64)
    x = np.expand_dims(x, new_axes)
    outputs = {name: np.expand_dims(array, new_axes) for name, array in outputs.items()}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.graph_optimization_level = level
    runtime = onnxruntime.InferenceSession(_model(case, nodes, x, outputs), options, ["CPUExecutionProvider"])

    binding = runtime.io_binding()
    binding.bind_cpu_input("x", x)
    for name, array in outputs.items():
        binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def read(_):
        if case.reduction == "argmax":  # ONNX counts through the whole tensor, qpool within a plane
            return outputs["y"], outputs["indices"] % math.prod(case.sizes)
        return outputs["y"]

    run = partial(runtime.run_with_iobinding, binding)
    run.buffers = x, outputs  # the binding holds bare pointers
    return Plan(run, read)
