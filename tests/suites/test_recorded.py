"""Answers recorded from the real QNNPACK, XNNPACK, MegEngine and PaddlePaddle."""

import importlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qpool
from tests.arrays import assert_same, parts, refused

DATA = Path(__file__).parents[1] / "data"
every_system = pytest.mark.parametrize("system", ["qnnpack", "xnnpack", "megengine", "paddle"])


def to_array(record):
    return np.array(record["data"], record["dtype"]).reshape(record["shape"])


def recorded(system):
    """Yield (operator, input, outputs, description) for each recorded call."""
    lines = (DATA / f"{system}.jsonl").read_text().splitlines()
    assert len(lines) == 60
    for number, case in enumerate(map(json.loads, lines), 1):
        module, function = case["create"].split(".")
        arguments = case["args"]
        if arguments.get("quant") is not None:
            arguments["quant"] = qpool.Quant(*arguments["quant"])
        op = getattr(importlib.import_module(f"qpool.compat.{module}"), function)(**arguments)
        yield op, to_array(case["input"]), map(to_array, case["outputs"]), f"line {number}: {arguments}"


@every_system
def test_recorded_answers(target, system):
    for op, x, outputs, description in recorded(system):
        for actual, expected in zip(parts(op.setup(x).run()), outputs, strict=True):
            assert op.output_shape(x.shape) == expected.shape, description
            if expected.dtype.kind == "f":
                assert_allclose(actual, expected, rtol=0, atol=2e-6, err_msg=description, strict=True)
            else:
                assert_array_equal(actual, expected, err_msg=description, strict=True)


@every_system
def test_operators_pickle_without_their_binding(system):
    for op, x, _, description in recorded(system):
        twin = pickle.loads(pickle.dumps(op.setup(x)))
        with refused(RuntimeError):
            twin.run()
        assert_same(twin(x), op.run(), description)
