"""PyTorch's pooling modules."""

import math
import re
from collections.abc import Mapping
from typing import Any

from qpool._checks import flag, integer, integers, is_sequence, real
from qpool._planning import jobs
from qpool._planning.geometry import Shape
from qpool._planning.memory import Array, DType
from qpool.compat._translation import (
    FLOATS,
    Call,
    Job,
    Translated,
    TranslatedUnpool,
    Translation,
    channels_first,
    check_dtype,
    placement,
    pool,
)

__all__ = ["from_module"]

_CLASS = re.compile(r"(MaxPool|AvgPool|LPPool|AdaptiveMaxPool|AdaptiveAvgPool|MaxUnpool)([123])d")
_SETTINGS = (
    "norm_type",
    "kernel_size",
    "output_size",
    "stride",
    "padding",
    "dilation",
    "ceil_mode",
    "count_include_pad",
    "divisor_override",
    "return_indices",
)


def from_module(module: Any) -> Any:
    """Give the operator that does what a pooling module of `torch.nn` does, batched or not.

    That is a MaxPool, AvgPool, LPPool, AdaptiveMaxPool, AdaptiveAvgPool or MaxUnpool module in 1-D to 3-D. An unpooling
    operator is called as `op(values, indices, output_size=None)`. The operator keeps the module's settings, not the
    module, so its pickle opens without PyTorch.

    Examples
    --------
    >>> import torch
    >>> qpool.compat.torch.from_module(torch.nn.AvgPool1d(2, padding=1))(np.float32([[2, 4]]))
    array([[1., 2.]], dtype=float32)
    """
    for kind in type(module).__mro__:
        if kind.__module__ == "torch.nn.modules.pooling" and _CLASS.fullmatch(kind.__name__):
            return _from_settings(
                kind.__name__, **{name: getattr(module, name) for name in _SETTINGS if hasattr(module, name)}
            )
        if "forward" in vars(kind):
            break
    raise TypeError(
        "torch.from_module: the module must be a max, average, Lp, adaptive or unpooling module of torch.nn with its "
        f"own forward, got {type(module).__name__}"
    )


def _from_settings(module: str, **settings: Any) -> Any:
    """Translate a module, given by its class name and attributes. Pickles refer to this function, so it must last."""
    call = Call("torch.from_module", _from_settings, {"module": module, **settings})
    family, rank = module[:-2], int(module[-2])
    with call.checking():
        if family == "MaxUnpool":
            return _unpool(call, rank, _window(rank, settings))
        if family.startswith("Adaptive"):
            options = {"output_size": settings["output_size"]}
        else:
            options = _window(rank, settings) | {"ceil_mode": settings["ceil_mode"]}
            if any(2 * pad > taps for pad, taps in zip(options["padding"], options["kernel"], strict=True)):
                raise ValueError(f"padding must be at most half of kernel_size, got {options['padding']}")
        mode = "max" if "Max" in family else "avg"
        if family == "AvgPool":
            options |= {"count_include_pad": settings["count_include_pad"], "divisor": settings.get("divisor_override")}
        elif family == "LPPool":
            power = real("norm_type", settings["norm_type"])
            # PyTorch takes no absolute value: odd and fractional powers of negative input give NaN.
            if power != 1 and not (0 < power < math.inf and power % 2 == 0):
                raise ValueError(f"norm_type must be 1 or a positive even number, got {power}")
            mode, options = ("sum", options) if power == 1 else ("lp", options | {"p": power})
        return Translated(
            call, _pooling(mode, rank, flag("return_indices", settings.get("return_indices", False)), options)
        )


def _window(rank: int, settings: Mapping[str, Any]) -> dict[str, Any]:
    def each_axis(name: str, value: Any, low: int = 1) -> Shape:
        values = integers(name, value, sorted({1, rank}), low) if is_sequence(value) else (integer(name, value, low),)
        return values * (rank // len(values))

    kernel, stride = each_axis("kernel_size", settings["kernel_size"]), settings["stride"]
    return {
        "kernel": kernel,
        "stride": kernel
        if stride is None or (is_sequence(stride) and len(stride) == 0)
        else each_axis("stride", stride),
        "padding": each_axis("padding", settings.get("padding", 0), 0),
        "dilation": each_axis("dilation", settings.get("dilation", 1)),
    }


def _check_rank(rank: int, shape: Shape) -> None:
    if len(shape) - rank not in (1, 2):
        raise ValueError(f"the input must have {rank + 1} or {rank + 2} axes, got shape {shape}")


def _pooling(mode: str, rank: int, indices: bool, options: Mapping[str, Any]) -> Translation:
    unbatched, batched = (pool(mode, layout=channels_first(rank, batch), **options) for batch in (False, True))

    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, (*FLOATS, "uint8", "int8", "int16", "int32", "int64") if mode == "max" else FLOATS)
        _check_rank(rank, shape)
        job = batched if len(shape) == rank + 2 else unbatched
        if mode in ("sum", "lp") and any(windows.overrun for windows in job.placement.windows(shape)):
            raise ValueError(f"ceil_mode leaves a partial window for shape {shape}, whose Lp norm PyTorch scales up")
        where: Any = job.placement
        return jobs.Argmax(where, "plane") if indices else job

    return translate


def _unpool(call: Call, rank: int, window: Mapping[str, Any]) -> TranslatedUnpool:
    unbatched, batched = (placement(layout=channels_first(rank, batch), **window) for batch in (False, True))

    def translate(values: Array, output_size: Any) -> jobs.Unpool:
        _check_rank(rank, values.shape)
        geometry = zip(values.shape[-rank:], window["kernel"], window["stride"], window["padding"], strict=True)
        sizes = default = tuple((size - 1) * stride + taps - 2 * pad for size, taps, stride, pad in geometry)
        if output_size is not None:
            sizes = integers("output_size", output_size, [rank, rank + 2], 0)[-rank:]
        if min(sizes) < 1 or any(
            abs(a - b) >= step for a, b, step in zip(sizes, default, window["stride"], strict=True)
        ):
            raise ValueError(f"output_size must be positive and less than a stride from {default}, got {sizes}")
        return jobs.Unpool(batched if values.ndim == rank + 2 else unbatched, "plane", values.shape[:-rank] + sizes)

    return TranslatedUnpool(call, translate)
