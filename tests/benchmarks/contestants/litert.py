"""LiteRT, whose default delegate is XNNPACK. The input is copied into its arena once."""

import importlib.metadata
from functools import partial

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from ..litert_model import pooling_model, reduction_model
from . import Plan

POOLINGS = {"max": "MAX_POOL_2D", "avg": "AVERAGE_POOL_2D", "rms": "L2_POOL_2D"}
REDUCTIONS = {"max": "REDUCE_MAX", "min": "REDUCE_MIN", "avg": "MEAN"}


def version():
    return importlib.metadata.version("ai-edge-litert")


def variants(case, threads):
    if case.dtype == "uint16":
        return
    if case.family == "global" and case.reduction in REDUCTIONS:
        yield REDUCTIONS[case.reduction], partial(_reduce, case, threads)
    if case.window and case.rank <= 2 and case.reduction in POOLINGS:
        yield POOLINGS[case.reduction], partial(_pool, case, threads)


def _reduce(case, threads, x):
    return _plan(reduction_model(REDUCTIONS[case.reduction], x.shape, x.dtype, case.pooled_axes), threads, x)


def _pool(case, threads, x):
    """Pooling is 2-D NHWC only: a row is an image of height 1, and planes are a batch of one-channel images."""
    height = (1,) * (2 - case.rank)
    x = x.reshape(-1, *height, *case.sizes, case.channels if case.channels_last else 1)
    kernel, stride, padding = case.window
    mode, mirrored = ("SAME", _mirrored_axes(case)) if any(padding) else ("VALID", ())
    model = pooling_model(POOLINGS[case.reduction], x.shape, x.dtype, height + kernel, height + stride, mode)
    return _plan(model, threads, x, mirrored)


def _mirrored_axes(case):
    """The NHWC axes on which the case has its odd unit of padding first, where "SAME" puts it last.

    Pooling the mirror image is the same work and gives the mirrored answer, so LiteRT needs no padding operator.
    """
    axes = []
    for axis, length, count in zip(range(3 - case.rank, 3), case.sizes, case.output_sizes, strict=True):
        total = (count - 1) * case.stride + case.size - length
        if count != -(-length // case.stride) or case.padding not in (total // 2, total - total // 2):
            raise ValueError("the padding is neither SAME nor VALID")
        if case.padding != total // 2:
            axes.append(axis)
    return tuple(axes)


def _plan(model, threads, x, mirrored=()):
    interpreter = Interpreter(model_content=model, num_threads=threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.ascontiguousarray(np.flip(x, mirrored)))
    output = interpreter.get_output_details()[0]["index"]
    return Plan(interpreter.invoke, lambda _: np.flip(interpreter.get_tensor(output), mirrored))
