"""Random data, awkward arrangements of it in memory, and comparison with the reference within qpool's tolerances."""

import itertools
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qpool
from tests import reference

FLOATS = ["float32", "float16", "float64"]
CODES = ["uint8", "int8", "uint16", "int16", "int32", "uint32"]
INTEGERS = [*CODES, "int64", "uint64"]
TUNED = ["float32", "float16", "uint8", "int8", "uint16"]
REDUCTIONS = [
    *itertools.product(["max_pool", "min_pool", "avg_pool", "sum_pool"], TUNED),
    *itertools.product(["rms_pool"], ["float32", "float16"]),
]
MEANS = [{"count_include_pad": True}, {"divisor": 7}, {"divisor": 50}, {"clamp": (-1, 1)}, {"ignore": np.nan}]
DTYPES = [*FLOATS, *INTEGERS, "bool"]

PLAIN_ROUNDINGS = ["half_even", "half_away", "half_up", "floor", "trunc"]
MOBILE_ROUNDINGS = ["fp32", "fixed_point"]
ROUNDINGS = PLAIN_ROUNDINGS + MOBILE_ROUNDINGS

# Every function of one input, with arguments that suit two pooled axes.
WINDOW = {"kernel": 3, "stride": 2, "padding": 1}
FUNCTIONS = {
    "max_pool": WINDOW,
    "min_pool": WINDOW,
    "avg_pool": WINDOW,
    "sum_pool": WINDOW,
    "rms_pool": WINDOW,
    "lp_pool": {**WINDOW, "p": 3},
    "argmax_pool": WINDOW,
    "global_max_pool": {},
    "global_avg_pool": {},
    "global_rms_pool": {},
    "global_lp_pool": {"p": 3},
    "adaptive_max_pool": {"output_size": (5, 7)},
    "adaptive_avg_pool": {"output_size": (5, 7)},
    "adaptive_argmax_pool": {"output_size": (5, 7)},
}


def reduction(name):
    """Return "avg" for "global_avg_pool", and so on."""
    return name.split("_")[-2]


def dtypes_of(name, among=DTYPES):
    return [dtype for dtype in among if dtype in FLOATS or reduction(name) not in ("rms", "lp")]


def operator_class(name):
    return getattr(qpool, name.title().replace("_", ""))


def parts(result):
    """Return the arrays of a result: one, or values and indices."""
    return tuple(result) if isinstance(result, tuple) else (result,)


def limits(dtype):
    info = np.finfo(dtype) if np.dtype(dtype).kind == "f" else np.iinfo(dtype)
    return info.min, info.max


def random(rng, shape, dtype="float32", *, summable=False):
    """Return integers over their whole range, or floats of both signs over four decades.

    With `summable`, 64-bit integers are kept small enough for their sums to fit 64 bits.
    """
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < rng.choice([0.1, 0.5, 0.9])
    if dtype.kind == "f":
        return (rng.standard_normal(shape) * 10 ** rng.uniform(-2, 2, shape)).astype(dtype)
    x = rng.integers(*limits(dtype), shape, dtype, endpoint=True)
    return x >> 20 if summable and dtype.itemsize == 8 else x


def with_ties(rng, x):
    """Return an array like x that holds only three of its values."""
    return rng.choice(rng.choice(x.ravel(), 3), x.shape)


def sprinkle(rng, x, value, share):
    return np.where(rng.random(x.shape) < share, x.dtype.type(value), x)


def windows_with_sums(totals, taps, dtype):
    """Return a (taps, len(totals)) array whose columns add up to the totals."""
    return ((totals + np.arange(taps)[:, None]) // taps).astype(dtype)


def to_layout(x, source, layout):
    """Return a C-ordered copy of x with its axes moved from the order `source` to the order `layout`."""
    return np.ascontiguousarray(x.transpose([source.index(letter) for letter in layout]))


def _within(x, buffer_shape, view):
    """Place x in a larger buffer whose other elements would spoil any window that read them."""
    poison = {"f": [np.nan], "b": [True, False]}.get(x.dtype.kind) or limits(x.dtype)
    buffer = np.empty(buffer_shape, x.dtype)
    buffer.flat = np.array(poison, x.dtype)
    buffer[view] = x
    return buffer[view]


def _permuted(x, order):
    return x.transpose(order).copy().transpose(np.argsort(order))


def _unaligned(x):
    view = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    view[...] = x
    return view


def _odd_strides(x):
    records = np.zeros(x.shape, [("value", x.dtype), ("flag", np.uint8)])
    records["value"] = x
    return records["value"]


def _read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


WRITABLE = {
    "contiguous": lambda x: x.copy(),
    "fortran": lambda x: x.copy("F"),
    "second_axis_last": lambda x: _permuted(x, sorted(range(x.ndim), key=lambda axis: axis == 1)),
    "last_axis_first": lambda x: _permuted(x, np.roll(range(x.ndim), 1)),
    "pixel_strided": lambda x: _within(x, (*x.shape[:-1], x.shape[-1] + 3), np.s_[..., :-3]),
    "cropped": lambda x: _within(x, np.add(x.shape, 2), (np.s_[1:-1],) * x.ndim),
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "first_axis_reversed": lambda x: x[::-1].copy()[::-1],
    "stepped": lambda x: _within(x, (*x.shape[:-1], 2 * x.shape[-1]), np.s_[..., ::2]),
    "first_axis_stepped": lambda x: _within(x, (2 * len(x), *x.shape[1:]), np.s_[1::2]),
    "unaligned": _unaligned,
    "odd_strides": _odd_strides,
}
ARRANGEMENTS = {
    **WRITABLE,
    "byte_swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "read_only": _read_only,
    "first_axis_broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "last_axis_broadcast": lambda x: np.broadcast_to(x[..., :1], x.shape),
}


def arrange(x, arrangement):
    """Return x laid out in memory as named. The broadcast arrangements also repeat values."""
    return ARRANGEMENTS[arrangement](x) if x.ndim else x.copy()


@contextmanager
def only_view_written(*views):
    """Fail if the block changes a byte of the views' buffers that lies outside the views."""
    buffers = [view if view.base is None else view.base for view in views]
    snapshots, contents = [buffer.tobytes() for buffer in buffers], [view.copy() for view in views]
    yield
    written = [view.copy() for view in views]
    for view, content in zip(views, contents, strict=True):
        view[...] = content
    assert [buffer.tobytes() for buffer in buffers] == snapshots, "bytes outside the view were written"
    for view, content in zip(views, written, strict=True):
        view[...] = content


@contextmanager
def refused(error, *fragments):
    """Expect an error whose message holds every fragment."""
    with pytest.raises(error) as caught:
        yield
    for fragment in fragments:
        assert str(fragment) in str(caught.value)


def assert_same(actual, expected, context=""):
    for actual_part, expected_part in zip(parts(actual), parts(expected), strict=True):
        assert_array_equal(actual_part, expected_part, err_msg=context, strict=True)


def _tolerance(name, dtype, options):
    """Return the reference's `error` for a result of this dtype; zero where the answer is exact."""
    if dtype.kind == "f":
        return 0 if reduction(name) in ("max", "min", "argmax") else 1e-13 if dtype == np.float64 else 1e-5
    source = options.get("input_quant") or reference.Quant()
    destination = options.get("output_quant") or source
    rescaled = np.float32(source.scale) != np.float32(destination.scale)
    return 0.001 if rescaled and options.get("rounding") not in MOBILE_ROUNDINGS else 0


def assert_pooled(actual, name, x, *arguments, **options):
    """Assert that `actual` is an answer that the function `name` may give for x."""
    context = f"{name} of {x.dtype} {x.shape}, strides {x.strides}, with {arguments} {options}"
    twin, error = getattr(reference, name), _tolerance(name, parts(actual)[0].dtype, options)
    if not error:
        assert_same(actual, twin(x, *arguments, **options), context)
        return
    if actual.dtype.kind == "f":  # Both at once, since the reference's sums are a large part of the suite's time.
        low, high = twin(x, *arguments, **options, error=np.reshape([-error, error], [2] + [1] * x.ndim))
    else:
        low, high = (twin(x, *arguments, **options, error=sign * error) for sign in (-1, 1))
    assert (actual.shape, actual.dtype) == (low.shape, low.dtype), context
    wrong = ~np.where(np.isnan(low), np.isnan(actual), (low <= actual) & (actual <= high))
    if wrong.any():
        first = tuple(np.argwhere(wrong)[0].tolist())
        raise AssertionError(
            f"{context}: {wrong.sum()} of {wrong.size} wrong; "
            f"at {first} got {actual[first]!r}, allowed {low[first]!r} to {high[first]!r}"
        )


def check(name, x, *arguments, **options):
    """Call the qpool function `name`, compare its answer with the reference's, and return it.

    An operator that is set up plays back recorded calls, so it is compared too.
    """
    actual = getattr(qpool, name)(x, *arguments, **options)
    assert_pooled(actual, name, x, *arguments, **options)
    if type(x) is np.ndarray:
        assert_same(operator_class(name)(*arguments, **options).setup(x).run(), actual, "after setup()")
    return actual


def embeddings(line):
    """Yield (x, layout, axis): a 1-D array repeated along kept axes and unit pooled axes in many layouts.

    `axis` is where the line runs. The channel counts cover narrow pixels, whole vectors and tails.
    """
    sizes = [("W", 1), ("NCW", 3), ("NWC", 3), ("NWC", 67), ("NCHW", 19), ("NHWC", 1), ("NHWC", 16), ("NDHWC", 35)]
    for layout, channels in sizes:
        for axis in (axis for axis, letter in enumerate(layout) if letter in "DHW"):
            shape = [{"N": 2, "C": channels}.get(letter, 1) for letter in layout]
            shape[axis] = len(line)
            yield spread(line, axis, shape), layout, axis


def spread(line, axis, shape):
    """Return an array of this shape, but for the line's own length, that holds the line all along `axis`."""
    shape = [len(line) if other == axis else size for other, size in enumerate(shape)]
    return np.broadcast_to(line.reshape([-1 if other == axis else 1 for other in range(len(shape))]), shape).copy()
