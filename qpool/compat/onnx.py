"""ONNX's pooling and unpooling operators, as the specification defines them."""

from collections.abc import Mapping
from typing import Any

from qpool._checks import choice, flag, integer, integers, shape_of
from qpool._planning import jobs
from qpool._planning.geometry import Shape, ceil_div
from qpool._planning.layouts import Sliding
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
    pool,
)

__all__ = ["create"]

_WINDOW = ("kernel_shape", "strides", "pads", "auto_pad", "dilations", "ceil_mode")
_OPERATORS = {
    "MaxPool": ("max", (*_WINDOW, "storage_order")),
    "AveragePool": ("avg", (*_WINDOW, "count_include_pad")),
    "LpPool": ("lp", (*_WINDOW, "p")),
    "GlobalMaxPool": ("max", ()),
    "GlobalAveragePool": ("avg", ()),
    "GlobalLpPool": ("lp", ("p",)),
    "MaxUnpool": ("", _WINDOW[:3]),
}
_AUTO_PADS = {"NOTSET": None, "VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


def create(op_type: str, *, indices: bool = False, **attributes: Any) -> Any:
    """Give MaxPool, AveragePool, LpPool, one of their Global forms, or MaxUnpool, from a node's attributes.

    With `indices`, MaxPool gives `(values, indices)`. MaxUnpool is called as `op(values, indices, output_shape=None)`.

    Examples
    --------
    >>> op = qpool.compat.onnx.create("MaxPool", kernel_shape=[2], indices=True)
    >>> op(np.float32([[[1, 3, 2]]])).indices
    array([[[1, 1]]])
    """
    call = Call("onnx.create", create, {"op_type": op_type, "indices": indices, **attributes})
    with call.checking():
        mode, names = _OPERATORS[choice("op_type", op_type, _OPERATORS)]
        for name in attributes:
            if name not in names:
                raise TypeError(f"{op_type} has no attribute {name!r}")
        if "kernel_shape" in names and "kernel_shape" not in attributes:
            raise TypeError(f"{op_type} needs the attribute kernel_shape")
        if flag("indices", indices) and op_type != "MaxPool":
            raise ValueError(f"only MaxPool gives indices, got {op_type}")
        if op_type == "MaxUnpool":
            return _unpool(call, attributes)
        options = {"p": attributes.get("p", 2)} if mode == "lp" else {}
        if op_type.startswith("Global"):
            return Translated(call, _global(pool(mode, **options)))
        return Translated(call, _windowed(mode, indices, attributes, options))


def _global(job: jobs.Pool) -> Translation:
    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, FLOATS)
        if not 3 <= len(shape) <= 5:
            raise ValueError(f"the input must have three to five axes, got shape {shape}")
        return job._replace(placement=pool("max", layout=channels_first(len(shape) - 2)).placement)

    return translate


def _geometry(attributes: Mapping[str, Any]) -> tuple[Shape, Shape, tuple[tuple[int, int], ...]]:
    kernel = integers("kernel_shape", attributes["kernel_shape"], range(1, 63))
    rank = len(kernel)
    pads = integers("pads", attributes.get("pads", (0, 0) * rank), [2 * rank], 0)
    strides = integers("strides", attributes.get("strides", (1,) * rank), [rank])
    return kernel, strides, tuple(zip(pads[:rank], pads[rank:], strict=True))


def _windowed(mode: str, indices: bool, attributes: Mapping[str, Any], options: Mapping[str, Any]) -> Translation:
    kernel, strides, pads = _geometry(attributes)
    dilations = integers("dilations", attributes.get("dilations", (1,) * len(kernel)), [len(kernel)])
    auto_pad = attributes.get("auto_pad", "NOTSET")
    named = _AUTO_PADS[choice("auto_pad", auto_pad.decode() if isinstance(auto_pad, bytes) else auto_pad, _AUTO_PADS)]
    if named and any(map(any, pads)):
        raise ValueError(f"pads must be zero with auto_pad, got {attributes['pads']}")
    by_columns = integer("storage_order", attributes.get("storage_order", 0), 0, 1)
    pooling = pool(
        mode,
        kernel=kernel,
        stride=strides,
        padding=named or pads,
        dilation=dilations,
        ceil_mode=attributes.get("ceil_mode", False),
        count_include_pad=attributes.get("count_include_pad", False),
        layout=channels_first(len(kernel)),
        **options,
    )
    sliding: Any = pooling.placement
    job = jobs.Argmax(sliding, "tensor_by_columns" if by_columns else "tensor") if indices else pooling

    def translate(shape: Shape, dtype: DType | None) -> Job:
        check_dtype(dtype, (*FLOATS, "int8", "uint8") if mode == "max" else FLOATS)
        if named in ("same", "same_lower"):
            for size, taps, stride, dilation in zip(shape[2:], kernel, strides, dilations, strict=False):
                total = (ceil_div(size, stride) - 1) * stride + (taps - 1) * dilation + 1 - size
                if total < -1:
                    raise ValueError(
                        f"auto_pad gives the negative padding {total} on an axis of size {size}, which runtimes "
                        "disagree about: give explicit pads"
                    )
        return job

    return translate


def _unpool(call: Call, attributes: Mapping[str, Any]) -> TranslatedUnpool:
    kernel, strides, pads = _geometry(attributes)
    sliding = Sliding(kernel, layout="NC" + "W" * len(kernel))

    def translate(values: Array, output_shape: Any) -> jobs.Unpool:
        check_dtype(values.dtype, FLOATS)
        if values.ndim != len(kernel) + 2:
            raise ValueError(f"values must have {len(kernel) + 2} axes, got shape {values.shape}")
        if output_shape is None:
            geometry = zip(values.shape[2:], kernel, strides, pads, strict=True)
            output_shape = (*values.shape[:2], *((n - 1) * step + taps - sum(pad) for n, taps, step, pad in geometry))
        return jobs.Unpool(sliding, "tensor", shape_of("output_shape", output_shape))

    return TranslatedUnpool(call, translate)
