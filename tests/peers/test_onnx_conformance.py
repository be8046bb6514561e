"""The pooling and unpooling conformance cases that the onnx package ships."""

import warnings

import pytest
from numpy.testing import assert_allclose

from qpool.compat import onnx as compat

from .cases import assert_close, assert_same
from .onnx_model import onnx, run_onnxruntime

# As of onnx 1.24. Later releases may add cases, and those run too.
CASE_COUNTS = {
    "AveragePool": 24,
    "GlobalAveragePool": 2,
    "GlobalLpPool": 3,
    "GlobalMaxPool": 3,
    "LpPool": 8,
    "MaxPool": 19,
    "MaxUnpool": 4,
}

# Its recorded answer counts the ceil-mode overhang as padding. ONNX Runtime does not, so that is the oracle for it.
DISPUTED_CASE = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


@pytest.fixture(scope="module")
def cases():
    """Every case by name. A fixture, not parameters, since generating them takes seconds."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Other operators' cases overflow on purpose.
        return {case.name: case for case in collect_testcases(None) if "pool" in case.name}


def node_of(case):
    (node,) = case.model.graph.node
    return node


def attributes_of(node):
    values = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


@pytest.mark.parametrize("op_type", CASE_COUNTS)
def test_conformance_cases(target, cases, op_type):
    selected = [case for case in cases.values() if node_of(case).op_type == op_type]
    assert len(selected) >= CASE_COUNTS[op_type]
    for case in selected:
        attributes = attributes_of(node_of(case))
        for inputs, outputs in case.data_sets:
            actual = compat.create(op_type, indices=len(outputs) == 2, **attributes)(*inputs)
            if case.name == DISPUTED_CASE:
                assert_close(actual, run_onnxruntime(op_type, *inputs, **attributes), case.name)
            elif "Max" in op_type:
                assert_same(actual, tuple(outputs) if len(outputs) == 2 else outputs[0], case.name)
            else:
                # The cases' own absolute tolerance, 1e-7, leaves no room for a float32 sum that cancels.
                assert_allclose(actual, outputs[0], rtol=case.rtol, atol=1e-6, err_msg=case.name, strict=True)
