"""Random valid pooling problems, small and oddly sized."""

import numpy as np

import qpool

WINDOWED = ["MaxPool", "MinPool", "AvgPool", "SumPool", "RmsPool", "LpPool", "ArgmaxPool"]
GLOBAL = ["GlobalMaxPool", "GlobalAvgPool", "GlobalRmsPool", "GlobalLpPool"]
ADAPTIVE = ["AdaptiveMaxPool", "AdaptiveAvgPool", "AdaptiveArgmaxPool"]
OPERATORS = WINDOWED + GLOBAL + ADAPTIVE

FLOATS = ["float16", "float32", "float64"]
CODES = ["uint8", "int8", "uint16", "int16", "int32"]
TUNED = ["float32", "float16", "uint8", "int8", "uint16"]
DTYPES = [*FLOATS, *CODES, *TUNED, *TUNED, "bool", "uint32", "int64", "uint64"]
LAYOUTS = ["NHWC", "NCHW", "NHWC", "NCHW", "HW", "HWC", "W", "NWC", "NCW", "DHW", "NDHWC", "NCDHW"]
AROUND_VECTOR_WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def parts(result):
    """Return the arrays of a result: one, or values and indices."""
    return tuple(result) if isinstance(result, tuple) else (result,)


def as_out(arrays):
    return tuple(arrays) if len(arrays) > 1 else arrays[0]


def required_arguments(name):
    """Return arguments that make the named operator valid on an NHWC array of 2x2 pixels or more."""
    arguments = {"layout": "NHWC"}
    if name in ADAPTIVE:
        arguments["output_size"] = 2
    elif name not in GLOBAL:
        arguments["kernel"] = 2
    if "Lp" in name:
        arguments["p"] = 3
    return arguments


def random_window(rng, sizes, dilated):
    """Return window arguments, and `sizes` enlarged until every window holds an element."""
    rank = len(sizes)

    def per_axis(choices):
        return (pick(rng, choices),) * rank if rng.random() < 0.6 else tuple(pick(rng, choices) for _ in sizes)

    kernel = per_axis([1, 2, 2, 2, 3, 3, 3, 4, 5, 7, 9, 13] if rank < 3 else [1, 2, 2, 3])
    dilation = per_axis([1, 2]) if dilated else (1,) * rank
    pairs = tuple((int(rng.integers(k)), int(rng.integers(k))) for k in kernel)
    window = {
        "kernel": kernel,
        "stride": pick(rng, [None, per_axis([1, 1, 2, 2, 3, 4]), per_axis([1, 2])]),
        "padding": pick(rng, [0, 0, pairs, pairs, "same", "same_lower"]),
        "dilation": dilation,
        "ceil_mode": pick(rng, [False, True]),
    }
    if not dilated and isinstance(window["padding"], str):
        return window, sizes
    return window, [max(size, (k - 1) * d + 1) for size, k, d in zip(sizes, kernel, dilation, strict=True)]


def random_options(rng, name, dtype):
    """Return valid arguments, other than geometry, for the named operator on this dtype."""
    if "Argmax" in name:
        return {"index": pick(rng, ["plane", "tensor"] if name in ADAPTIVE else ["plane", "tensor", "window"])}
    if "Lp" in name:
        return {"p": pick(rng, [1, 1.5, 2, 3])}
    if "Rms" in name:
        return {"count_include_pad": pick(rng, [False, True])} if name in WINDOWED else {}
    options = {}
    if dtype != "bool" and rng.random() < 0.3:
        options = {"ignore": pick(rng, [np.nan, 0]) if dtype in FLOATS else 3, "min_count": pick(rng, [1, 1, 2, 5])}
    elif name == "AvgPool":
        options = pick(rng, [{}, {}, {"count_include_pad": True}, {"divisor": 7}])
    if name == "SumPool" or dtype not in CODES:
        return options
    if rng.random() < 0.4:
        options["input_quant"] = qpool.Quant(0.5, 9)
    if "Avg" in name and rng.random() < 0.15:
        options["dtype"] = pick(rng, [np.float32, np.float64])
    elif "input_quant" in options:
        options["output_quant"] = pick(rng, [None, qpool.Quant(0.37, 20)])
        options["clamp"] = pick(rng, [None, (5, 90)])
        options["rounding"] = pick(rng, ["half_even", "half_away", "half_up", "floor", "trunc", "fp32", "fixed_point"])
    return options


def random_case(rng, name):
    """Return arguments for the named operator, and an array that it accepts, whose last axis is the long one."""
    dtype = pick(rng, FLOATS if "Rms" in name or "Lp" in name else DTYPES)
    layout = pick(rng, LAYOUTS)
    shape = [int(rng.integers(1, 3 if letter == "N" else 4 if len(layout) > 4 else 7)) for letter in layout]
    shape[-1] = pick(rng, AROUND_VECTOR_WIDTHS)
    pooled = [axis for axis, letter in enumerate(layout) if letter in "DHW"]
    arguments = {"layout": layout, **random_options(rng, name, dtype)}
    if name in WINDOWED:
        dilated = arguments.get("index") != "window" and rng.random() < 0.2
        window, sizes = random_window(rng, [shape[axis] for axis in pooled], dilated)
        arguments |= window
        for axis, size in zip(pooled, sizes, strict=True):
            shape[axis] = size
    elif name in ADAPTIVE:
        arguments["output_size"] = tuple(int(rng.integers(1, shape[axis] + 3)) for axis in pooled)
    else:
        arguments["keepdims"] = len(pooled) == len(layout) or pick(rng, [False, True])
    x = rng.integers(0, 2 if dtype == "bool" else 100, shape).astype(dtype)
    if dtype in FLOATS and rng.random() < 0.3:
        x.flat[rng.integers(x.size)] = np.nan  # a NaN may send a kernel down a second, careful path
    return arguments, x
