"""Run one ONNX node in ONNX Runtime. Importing this skips the importer if either package is missing."""

import pytest

onnx = pytest.importorskip("onnx", reason="needs onnx, from the peers extra")
onnxruntime = pytest.importorskip("onnxruntime", reason="needs onnxruntime, from the peers extra")

OPSET = 19  # The first with dilated averages. ONNX Runtime has no GlobalLpPool for opset 22.
IR_VERSION = 9


def run_onnxruntime(op_type, *arrays, indices=False, domain="", **attributes):
    """Return the node's output, or with `indices` the pair of its outputs."""
    helper = onnx.helper
    feeds = {f"input_{position}": array for position, array in enumerate(arrays)}
    outputs = ["values", "indices"] if indices else ["values"]
    graph = helper.make_graph(
        [helper.make_node(op_type, list(feeds), outputs, domain=domain, **attributes)],
        op_type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim)
            for name, array in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    results = runtime.run(None, feeds)
    return tuple(results) if indices else results[0]
