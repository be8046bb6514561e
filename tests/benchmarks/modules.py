"""PyTorch's pooling modules, drawn at random with the options that other peers lack, against their translations."""

import math
import os
import random
import statistics
from functools import partial

import numpy as np
import torch

from qpool.compat.torch import from_module

from . import drawn, report, timing
from .report import format_ratio, format_time

FAMILIES = ("MaxPool", "AvgPool", "LPPool", "AdaptiveMaxPool", "AdaptiveAvgPool", "MaxUnpool")
DTYPES = {"float32": 6, "float16": 1, "float64": 2}
KERNELS = (1, 2, 2, 3, 3, 4, 5, 7, 10, 16, 31)
SAMPLE_SECONDS = 0.002


def print_all(seed, count, rounds, cold):
    """Both sides allocate their results, and have one core."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    rng, ratios, losses = random.Random(seed), {}, []
    for _ in range(count):
        module, inputs, *extra = _draw(rng)
        tensors = list(map(torch.from_numpy, inputs))
        calls = [partial(from_module(module), *inputs, *extra), partial(module, *tensors, *extra)]
        _check(module, calls[0](), module(*map(_widened, tensors), *extra))
        ours, theirs = timing.interleave(calls, rounds, SAMPLE_SECONDS, cold)
        x, family = inputs[0], type(module).__name__[:-2] + " with indices" * getattr(module, "return_indices", False)
        ratios.setdefault(family, []).append(theirs / ours)
        if theirs < ours:
            described = f"{x.dtype} {x.shape}" + " channels last" * (not x.flags.c_contiguous)
            losses.append((theirs / ours, [f"{family}({module.extra_repr()})", described, format_time(ours)]))
    everything = [ratio for each in ratios.values() for ratio in each]
    rows = [
        [family, str(len(each)), format_ratio(statistics.geometric_mean(each)), format_ratio(min(each))]
        for family, each in [*sorted(ratios.items()), ("all", everything)]
    ]
    print(report.table(["module", "cases", "geometric mean", "lowest"], rows), end="\n\n")
    rows = [[*row, format_ratio(ratio)] for ratio, row in sorted(losses)]
    print(report.table(["loss", "input", "qpool µs", "ratio"], rows, text_columns=(0, 1)))


def _widened(tensor):
    """PyTorch may sum in float16, and then is wrong for large windows."""
    return tensor.float() if tensor.dtype == torch.float16 else tensor


def _check(module, ours, theirs):
    """Compare the values. PyTorch breaks some ties in another way."""
    ours, theirs = (result[0] if isinstance(result, tuple) else result for result in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, err_msg=repr(module))


def _draw(rng):
    """Give a module and the arguments of its call, of which the first is a list of arrays."""
    while True:
        family, rank = rng.choice(FAMILIES), rng.choice((1, 2, 2, 2, 3))
        side = 4 * (drawn.LONGEST_SIDE[rank] / 4) ** rng.random()
        sizes = [round(side * rng.choice((1, 1, 0.75, 1.3))) for _ in range(rank)]
        shape = (rng.choice((1, 1, 1, 2, 8, 32)), rng.choice(drawn.CHANNELS), *sizes)
        kernel = [rng.choice(KERNELS) for _ in sizes] if rng.random() < 0.4 else [rng.choice(KERNELS[1:])] * rank
        stride = rng.choice((kernel, kernel, [1] * rank, [2] * rank, [taps + 1 for taps in kernel]))
        taps = math.prod(shape) * math.prod(kernel) / math.prod(stride)
        if math.prod(shape) in drawn.ELEMENTS and taps <= drawn.MOST_TAPS / 4 and min(sizes) >= 3 * max(kernel):
            break
    dtype = rng.choices(list(DTYPES), DTYPES.values())[0]
    x = (np.random.default_rng(0).random(shape, np.float32) + 0.5).astype(dtype)
    x = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1) if rng.random() < 0.5 else x
    kind = getattr(torch.nn, f"{family}{rank}d")
    if family == "MaxUnpool":
        return (
            kind(kernel),
            list(from_module(getattr(torch.nn, f"MaxPool{rank}d")(kernel, return_indices=True))(x)),
            sizes,
        )
    if dtype == "float16" and rank == 3 and family in ("AvgPool", "LPPool"):  # PyTorch has none.
        x = x.astype(np.float32)
    if family == "LPPool":
        return kind(rng.choice((1, 2, 4)), kernel[0], stride[0]), [x]
    options = {"return_indices": rng.random() < 0.5} if "Max" in family else {}
    if family.startswith("Adaptive"):
        return kind([max(round(size ** rng.random()), 1) for size in sizes], **options), [x]
    options |= {"dilation": rng.choice((1, 1, 2, 3))} if options else {"count_include_pad": rng.random() < 0.5}
    padding = rng.choice(([0] * rank, [taps // 2 for taps in kernel]))
    return kind(kernel, stride, padding, ceil_mode=rng.random() < 0.3, **options), [x]
