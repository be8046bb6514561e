"""A bad argument gets a clear error within a second, under a memory cap, with nothing written."""

import contextlib
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose

import qpool
from tests.safety.cases import ADAPTIVE, GLOBAL, OPERATORS, as_out, parts, required_arguments
from tests.safety.isolation import isolated, linux_only, memory_cap

pytestmark = linux_only

LIMIT = 2**40
EITHER = (TypeError, ValueError)
SHAPE = (2, 6, 6, 3)
SIZES = ["kernel", "stride", "padding", "dilation", "divisor", "min_count", "output_size"]


@contextlib.contextmanager
def promptly():
    start = time.thread_time()
    with memory_cap(2**30):
        yield
    assert time.thread_time() - start < 1


@contextlib.contextmanager
def refused(errors, *words):
    with promptly(), pytest.raises(errors) as caught:
        yield
    assert all(word in str(caught.value) for word in words), f"{caught.value!r} should mention {words}"


def create(name, **arguments):
    return getattr(qpool, name)(**required_arguments(name) | arguments)


def each(argument, errors, *values):
    return [pytest.param(argument, value, errors, id=f"{argument}={value!r:.30}") for value in values]


BAD_PARAMETERS = [
    *(case for size in SIZES for case in each(size, ValueError, -1, LIMIT + 1, 2**63, 2**64 + 2, 10**400)),
    *(case for size in SIZES if size != "padding" for case in each(size, ValueError, 0)),
    *(case for size in SIZES for case in each(size, EITHER, 2.5, np.nan, np.inf, "2", 2j)),
    *each("kernel", EITHER, None, (), (2, None), (2, 2, 2), ((2, 2), (2, 2))),
    *each("kernel", ValueError, (2, 0), (2, LIMIT + 1), np.uint64(2**64 - 1)),
    *each("padding", EITHER, "full", ((1, 1, 1), (1, 1)), ((0, -1), (0, 0)), ((0, 0), (0, LIMIT + 1))),
    *each("layout", EITHER, "", "NHWX", "NHHC", 4),
    *each("threads", EITHER, 0, -1, 1.5, "2"),
    *each("p", EITHER, 0, -1, np.nan, np.inf, 10**400, None, "2"),
    *each("index", EITHER, "row", None),
    *each("rounding", EITHER, "nearest", 0),
    *each("clamp", EITHER, (5, 1), (np.nan, 1), (1, 2, 3), 6, ("a", "b")),
    *each("input_quant", TypeError, 0.5, "int8"),
    *each("ignore", EITHER, "nan", 1j, (1, 2)),
    *each("dtype", EITHER, np.complex64, object, "no such dtype"),
]


@pytest.mark.parametrize(("argument", "value", "errors"), BAD_PARAMETERS)
@isolated()
def test_bad_parameter_is_refused_at_creation(argument, value, errors):
    name = {"output_size": "AdaptiveAvgPool", "p": "LpPool", "index": "ArgmaxPool"}.get(argument, "AvgPool")
    with refused(errors, name, argument):
        create(name, **{argument: value})


@pytest.mark.parametrize(
    ("argument", "value", "errors"),
    [
        *each("scale", ValueError, 0, -1, np.nan, np.inf, 1e39, 1e-50, 10**400),
        *each("scale", TypeError, None, "1", 1j),
        *each("zero_point", EITHER, 0.5, np.nan, None, "0"),
    ],
)
@isolated()
def test_bad_quantization_is_refused(argument, value, errors):
    with refused(errors, "Quant", argument):
        qpool.Quant(**{"scale": 1, argument: value})


def read_only(array):
    array.flags.writeable = False
    return array


# Each spoils a valid pair, a float32 x of SHAPE and its out.
BAD_ARRAYS = {
    "no input": (TypeError, lambda x, out: (None, out)),
    "object input": (TypeError, lambda x, out: (x.astype(object), out)),
    "complex input": (TypeError, lambda x, out: (x.astype(np.complex64), out)),
    "text input": (TypeError, lambda x, out: (x.astype("U1"), out)),
    "time input": (TypeError, lambda x, out: (np.zeros(SHAPE, "m8[s]"), out)),
    "record input": (TypeError, lambda x, out: (x.view([("field", "f4")]), out)),
    "masked input": (TypeError, lambda x, out: (np.ma.masked_less(x, 0), out)),
    "ragged input": (EITHER, lambda x, out: ([[1, 2], [3]], out)),
    "too few axes": (ValueError, lambda x, out: (x[0], out)),
    "no pixels": (ValueError, lambda x, out: (x[:, :0], out)),
    "out too small": (ValueError, lambda x, out: (x, out[:1])),
    "out of another dtype": (TypeError, lambda x, out: (x, out.view(np.int32))),
    "out is a list": (TypeError, lambda x, out: (x, out.tolist())),
    "out is read-only": (ValueError, lambda x, out: (x, read_only(out))),
    "out overlaps the input": (ValueError, lambda x, out: (x, x[:, -out.shape[1] :, -out.shape[2] :])),
    "out repeats an element": (ValueError, lambda x, out: (x, as_strided(out, strides=(0, *out.strides[1:])))),
    "out overlaps itself": (ValueError, lambda x, out: (x, as_strided(out, strides=(4, 4, 4, 4)))),
    "out overlaps itself by bytes": (ValueError, lambda x, out: (x, as_strided(out, strides=(*out.strides[:3], 2)))),
}


@pytest.mark.parametrize("fault", BAD_ARRAYS)
@pytest.mark.parametrize("name", ["MaxPool", "GlobalAvgPool", "AdaptiveAvgPool"])
@isolated()
def test_bad_array_is_refused_and_nothing_changes(rng, name, fault):
    errors, spoil = BAD_ARRAYS[fault]
    x = rng.random(SHAPE, np.float32)
    operator = create(name).setup(x.copy())
    expected, original = operator(x), x.copy()
    out = np.full_like(expected, -1)
    bad_x, bad_out = spoil(x, out)
    for method in (operator, operator.setup):
        with refused(errors, name):
            method(bad_x, out=bad_out)
    assert (out == -1).all()
    assert (x == original).all()
    assert (operator.run() == expected).all()


@pytest.mark.parametrize(
    "attempt",
    [
        "adaptive_avg_pool(x, 2**40)",
        "adaptive_max_pool(x, (2**40, 1))",
        "adaptive_argmax_pool(x, 2**32)",  # the number of elements wraps to 0 in 64 bits
        "adaptive_avg_pool(x, 2**15)",
        "max_pool(x, 2**31, 1, 2**31 - 1)",
        "avg_pool(x, (1, 2**40), 1, (0, 2**40 - 1))",
        "max_pool(np.broadcast_to(x[0, 0], (2**25, 2**25)), 2)",
        "MaxUnpool(2**30)(x[:1, :1], np.zeros((1, 1), np.int64), (2**30, 2**30))",
    ],
)
@isolated()
def test_unallocatable_result_is_refused(attempt):
    names = {**vars(qpool), "np": np, "x": np.ones((4, 4), np.float32)}
    with refused((MemoryError, ValueError)):
        eval(attempt, names)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("MaxPool", {"kernel": LIMIT, "stride": 1, "padding": "same"}, np.full((2, 2, 2), 8)),
        ("AvgPool", {"kernel": LIMIT, "padding": "same"}, [[[4.5]]]),
        ("AvgPool", {"kernel": 2**32, "padding": "same", "count_include_pad": True}, [[[36 / 2**96]]]),
        ("AvgPool", {"divisor": LIMIT}, [[[36 / LIMIT]]]),
        ("AvgPool", {"ignore": -1, "min_count": 2**32 + 1}, [[[-1]]]),
        ("MaxPool", {"kernel": 1, "stride": LIMIT, "ceil_mode": True}, [[[1]]]),
        (
            "MaxPool",
            {"kernel": 2**32 + 1, "dilation": 2**32, "stride": 1, "padding": "same"},
            [[[1, 2], [3, 4]], [[5, 6], [7, 8]]],
        ),
        ("MaxPool", {"threads": 2**31}, [[[8]]]),
    ],
)
@isolated()
def test_extreme_parameter_gives_the_right_answer_or_an_error(target, name, arguments, expected):
    x = np.arange(1, 9, dtype=np.float32).reshape(2, 2, 2)
    with promptly(), contextlib.suppress(ValueError, MemoryError):
        assert_allclose(create(name, layout="DHW", **arguments)(x), np.float32(expected), rtol=1e-5, strict=True)


@isolated()
def test_window_index_that_would_not_fit_its_dtype_is_refused():
    with refused(ValueError, "ArgmaxPool"):
        qpool.argmax_pool(np.eye(2), 2**17, padding=((2**17 - 2, 0),) * 2, index="window")


# Integers are tiny or astronomical: one in between could ask, legitimately, for a minute of work.
integers = st.integers(-2, 7) | st.sampled_from(
    [2**31, 2**32 + 1, LIMIT, LIMIT + 1, 2**63 - 1, 2**63, -(2**63), 10**30]
)
words = st.sampled_from(["same", "same_lower", "valid", "window", "tensor", "floor", "fixed_point", "NCHW", "nnhw", ""])
oddities = st.sampled_from([None, True, 1j, b"2", {}, np.float32, np.int8(3), np.array([2, 2]), np.array(2), np.eye(2)])
quants = st.builds(qpool.Quant, st.sampled_from([1e-30, 0.5, 1.0, 1e30]), st.sampled_from([-128, 0, 3, 255, 2**31 - 1]))
scalars = integers | st.floats() | words | oddities | quants
junk = st.one_of(
    integers, scalars, st.tuples(integers, integers), st.lists(scalars | st.tuples(integers, integers), max_size=4)
)
dtypes = st.sampled_from(["f4", "f4", "f4", "u1", "u1", "i1", "f2", ">f8", "i4", "u8", "?", "c8", "O", "S2", "M8[s]"])
shapes = st.just(SHAPE) | st.tuples(*[st.integers(0, 7)] * 4) | st.lists(st.integers(0, 4), max_size=6).map(tuple)


def parameters_of(name):
    names = ["layout", "threads"]
    if name in GLOBAL or name in ADAPTIVE:
        names += ["keepdims" if name in GLOBAL else "output_size"]
    else:
        names += ["kernel", "stride", "padding", "dilation", "ceil_mode"]
    if "Argmax" in name or name == "MaxUnpool":
        return [*names, "index"]
    if "Lp" in name or "Rms" in name:
        return [*names, "p"] if "Lp" in name else names
    names += ["ignore", "min_count"]
    if name != "SumPool":
        names += ["input_quant", "output_quant", "rounding", "clamp"]
    return names + ["dtype"] * ("Avg" in name) + ["count_include_pad", "divisor"] * (name == "AvgPool")


@contextlib.contextmanager
def works_or_is_refused(name):
    with promptly():
        try:
            yield
        except EITHER as error:
            assert name in str(error), f"{error!r} does not name the operator"
        except MemoryError:
            pass


@pytest.mark.parametrize("name", OPERATORS)
@isolated()
@given(data=st.data(), shape=shapes, dtype=dtypes)
def test_fuzzed_parameters_and_arrays(name, data, shape, dtype):
    arguments = data.draw(st.dictionaries(st.sampled_from(parameters_of(name)), junk, max_size=3))
    out = data.draw(st.none() | st.builds(np.zeros, shapes, dtypes) | junk) if not arguments else None
    x = np.ones(shape, dtype)
    with works_or_is_refused(name):
        operator = create(name, **arguments).setup(x, out=out)
        result = parts(operator.run())
        assert result[0].shape == operator.output_shape(shape)
        operator(x, out=as_out(result))


@isolated()
@given(
    arguments=st.dictionaries(st.sampled_from(parameters_of("MaxUnpool")), junk, max_size=2),
    index=integers,
    index_dtype=st.just("i8") | dtypes,
    output_shape=st.just(SHAPE) | st.tuples(st.just(2), integers, integers, st.just(3)) | junk,
)
def test_fuzzed_unpooling(arguments, index, index_dtype, output_shape):
    values = np.ones((2, 3, 3, 3), np.float32)
    indices = np.full(values.shape, index % 2**64, np.uint64).view(np.int64)
    with np.errstate(over="ignore"):
        indices = indices.astype(index_dtype)
    with works_or_is_refused("MaxUnpool"):
        assert create("MaxUnpool", **arguments).setup(values, indices, output_shape).run().shape == tuple(output_shape)
