"""PyTorch: channels-last views for channels-last data, and the default engine for quantized tensors."""

from functools import partial

import torch
from torch.nn import functional

from . import Plan

QUANTIZED_DTYPES = ("uint8", "int8")


def version():
    return torch.__version__


def variants(case, threads):
    configure(threads)
    if case.dtype == "uint16":
        return
    if case.dtype in QUANTIZED_DTYPES:
        yield from quantized_variants(case)
    if not (case.is_integer and case.reduction == "avg"):
        for label, bind in _calls(case, quantized=False):
            yield label, partial(_plan, case, bind, False)


def configure(threads):
    torch.set_grad_enabled(False)

    torch.set_num_threads(threads)


def quantized_variants(case):
    for label, bind in _calls(case, quantized=True):
        yield f"quantized {label}", partial(_plan, case, bind, True)


def _calls(case, quantized):
    """Yield labelled functions that take an (N, C, *sizes) tensor and return the call to time."""
    kind = "max" if case.reduction == "argmax" else case.reduction
    if case.family == "global" and kind in ("avg", "max", "min"):
        reduce = {"avg": torch.mean, "max": torch.amax, "min": torch.amin}[kind]
        yield reduce.__name__, lambda x: partial(reduce, x, tuple(range(2, x.ndim)), True)
    if case.family != "window" and kind in ("avg", "max"):
        yield "adaptive", partial(_adaptive, case, kind)
    if case.window is None or kind == "min":
        return
    if kind == "rms":
        yield "sqrt of avg_pool", partial(_root_mean_square, case)
        return
    if case.reduction != "argmax":
        yield f"{kind}_pool", partial(_pool, case, kind)
    if not quantized:
        yield f"{kind}_pool into out", partial(_pool_into, case, kind)
    if case.rank == 1 and case.reduction == "max" and not case.channels_last:
        yield "max_pool1d", lambda x: partial(torch.max_pool1d, x.squeeze(2), *case.window)


def _geometry(case):
    """Kernel, stride and padding; 1-D data is pooled as an image of height 1, which keeps it channels-last."""
    kernel, stride, padding = case.window
    return ((1, *kernel), (1, *stride), (0, *padding)) if case.rank == 1 else case.window


def _adaptive(case, kind, x):
    sizes = (1, *case.output_sizes) if case.rank == 1 else case.output_sizes
    return partial(getattr(functional, f"adaptive_{kind}_pool{x.ndim - 2}d"), x, sizes)


def _pool(case, kind, x):
    if kind == "max":
        return partial(getattr(torch, f"max_pool{x.ndim - 2}d"), x, *_geometry(case))
    return partial(getattr(functional, f"avg_pool{x.ndim - 2}d"), x, *_geometry(case), False, False)


def _pool_into(case, kind, x):
    if kind == "avg":
        call = _pool(case, kind, x)
        return partial(call, out=call())
    # The only max pooling that takes an output always gives indices too.
    call = partial(getattr(torch._C._nn, f"max_pool{x.ndim - 2}d_with_indices"), x, *_geometry(case))
    return partial(call, out=call())


def _root_mean_square(case, x):
    squares = torch.empty_like(x)
    average = _pool_into(case, "avg", squares)

    def run():
        torch.mul(x, x, out=squares)
        return average().sqrt_()

    return run


def _plan(case, bind, quantized, x):
    tensor = torch.from_numpy(x)
    if case.rank == 1:
        tensor = tensor.unsqueeze(case.pooled_axes[0])
    if case.channels_last:
        tensor = tensor.movedim(-1, 1)
    if quantized:
        tensor = torch._make_per_tensor_quantized_tensor(tensor, 1.0, 0)

    def stored(result):
        result = result.int_repr() if result.is_quantized else result
        return (result.movedim(1, -1) if case.channels_last else result).numpy()

    def read(result):
        if case.reduction == "argmax":
            return tuple(map(stored, result))
        return stored(result[0] if isinstance(result, tuple) else result)

    return Plan(bind(tensor), read)
