"""Inputs that have broken other pooling libraries, each in every layout and dtype that can express it."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qpool
from tests import arrays, reference
from tests.arrays import FLOATS, INTEGERS, check, embeddings, refused, spread

NUMBERS = FLOATS + INTEGERS
SIGNED = [dtype for dtype in NUMBERS if not dtype.startswith("u")]
CEIL = {"ceil_mode": True}
NAN, INF = np.nan, np.inf

# kind: (function, dtypes, input, arguments, answer)
ANSWERS = {
    "ceil mode adds no window in the padding": (
        "max_pool", NUMBERS, [1, 2, 3, 4, 5], {"kernel": 3, "stride": 3, "padding": 1, **CEIL}, [2, 5],
    ),
    "ceil mode adds no window past the end": (
        "avg_pool", NUMBERS, [1, 2, 3, 4], {"kernel": 1, "stride": 2, **CEIL}, [1, 3],
    ),
    "valid ignores ceil mode": (
        "max_pool", NUMBERS, [1, 2, 3, 4, 5], {"kernel": 2, "stride": 2, "padding": "valid", **CEIL}, [2, 4],
    ),
    "overhang is not padding": (
        "avg_pool", NUMBERS, [3, 6, 9, 12],
        {"kernel": 3, "stride": 2, "padding": 1, "count_include_pad": True, **CEIL}, [3, 9, 6],
    ),
    "divisor is used": ("avg_pool", NUMBERS, [2, 4], {"kernel": 2, "divisor": 1}, [6]),
    "padding never wins a max": ("max_pool", SIGNED, [-5, -7], {"kernel": 2, "stride": 2, "padding": 1}, [-5, -7]),
    "padding never wins a min": ("min_pool", NUMBERS, [5, 7], {"kernel": 2, "stride": 2, "padding": 1}, [5, 7]),
    "same allows for dilation": (
        "max_pool", NUMBERS, [5, 1, 4, 2, 3],
        {"kernel": 3, "stride": 1, "dilation": 2, "padding": "same"}, [5, 2, 5, 2, 4],
    ),
    "same pads after": ("max_pool", NUMBERS, [1, 2, 3], {"kernel": 2, "padding": "same"}, [2, 3]),
    "same_lower pads before": ("max_pool", NUMBERS, [1, 2, 3], {"kernel": 2, "padding": "same_lower"}, [1, 3]),
    "stride may exceed the kernel": ("max_pool", NUMBERS, [1, 2, 3, 4, 5], {"kernel": 2, "stride": 3}, [2, 5]),
    "NaN is kept": ("max_pool", FLOATS, [NAN, 1, 2, 3], {"kernel": 4}, [NAN]),
    "a float16 sum does not overflow": ("global_avg_pool", FLOATS, [60000, 60000], {}, [60000]),
    "padding is real zero": (
        "avg_pool", ["uint8", "uint16", "int16", "int32", "uint32"], [130],
        {"kernel": 3, "stride": 1, "padding": 1, "count_include_pad": True, "input_quant": qpool.Quant(1, 100)}, [110],
    ),
    "rescaling comes before rounding": (
        "avg_pool", arrays.CODES, [0, 1],
        {"kernel": 2, "input_quant": qpool.Quant(1), "output_quant": qpool.Quant(0.5)}, [1],
    ),
    "adaptive bins end at the ceiling": (
        "adaptive_avg_pool", FLOATS, [1, 2, 3, 4, 5], {"output_size": 3}, [1.5, 3, 4.5],
    ),
    "adaptive bins may repeat": ("adaptive_max_pool", NUMBERS, [1, 2], {"output_size": 3}, [1, 2, 2]),
    "Lp takes the absolute value": ("lp_pool", FLOATS, [-2, 1], {"kernel": 2, "p": 3}, [9 ** (1 / 3)]),
}  # fmt: skip


def along(options, layout, axis):
    """Turn 1-D arguments into ones that pool only `axis`."""
    neutral = {"kernel": 1, "stride": 1, "padding": 0, "dilation": 1, "output_size": 1}
    pooled = [other for other, letter in enumerate(layout) if letter in "DHW"]
    per_axis = {
        key: tuple(value if other == axis else neutral[key] for other in pooled)
        for key, value in options.items()
        if key in neutral and not isinstance(value, str)
    }
    return {**options, **per_axis, "layout": layout}


@pytest.mark.parametrize("kind", ANSWERS)
def test_known_answer(target, kind):
    name, dtypes, line, options, answer = ANSWERS[kind]
    for dtype in dtypes:
        for x, layout, axis in embeddings(np.array(line, dtype)):
            actual = getattr(qpool, name)(x, **along(options, layout, axis))
            expected = spread(np.array(answer, actual.dtype), axis, x.shape)
            assert actual.shape == expected.shape
            assert_allclose(actual, expected, rtol=1e-5, err_msg=f"{dtype} {layout} axis {axis}")


@pytest.mark.parametrize("name", ["max_pool", "min_pool", "avg_pool", "sum_pool", "rms_pool", "argmax_pool"])
@pytest.mark.parametrize(
    ("line", "options"),
    [
        pytest.param([1, 2, 3, 4], {"kernel": 3, "stride": 2, "dilation": 2}, id="no window fits"),
        pytest.param([7], {"kernel": 2, "stride": 1, "padding": 1, "dilation": 2}, id="dilation skips every element"),
        pytest.param([1, 2], {"kernel": 2, "stride": 1, "padding": (2, 0)}, id="first window is all padding"),
        pytest.param([1, 2], {"kernel": 2, "stride": 1, "padding": (0, 2)}, id="last window is all padding"),
        pytest.param([], {"kernel": 2, "stride": 1, "padding": 1}, id="empty pooled axis"),
    ],
)
def test_window_without_an_element_is_refused(name, line, options):
    operator = arrays.operator_class(name)
    for dtype in arrays.dtypes_of(name, arrays.TUNED):
        for x, layout, axis in embeddings(np.array(line, dtype)):
            op = operator(**along(options, layout, axis))
            with refused(ValueError, operator.__name__):
                op.setup(x)


@pytest.mark.parametrize("padding", [0, 1, 2, (0, 1), (2, 0), (1, 3), "valid", "same", "same_lower"], ids=str)
def test_every_small_geometry_is_pooled_or_refused_as_the_reference_does(target, rng, padding):
    for size, kernel, stride, dilation, ceil_mode in product(range(1, 7), (1, 2, 3), (1, 2, 3), (1, 2), (False, True)):
        x = arrays.random(rng, size)
        window = {"kernel": kernel, "stride": stride, "dilation": dilation, "ceil_mode": ceil_mode}
        window["padding"] = padding if isinstance(padding, str) else (padding,)
        try:
            reference.max_pool(x, **window)
        except ValueError:
            with refused(ValueError):
                qpool.max_pool(x, **window)
        else:
            check("max_pool", x, **window)
            check("avg_pool", x, **window, count_include_pad=True)


@pytest.mark.parametrize("name", ["adaptive_avg_pool", "adaptive_argmax_pool"])
def test_every_small_adaptive_size(target, rng, name):
    for size, output_size in product(range(1, 13), repeat=2):
        check(name, arrays.random(rng, size), output_size)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_window_of_the_lowest_value_has_a_real_index(target, dtype):
    lowest = -INF if dtype in FLOATS else arrays.limits(dtype)[0]
    for x, layout, axis in embeddings(np.full(2, lowest, dtype)):
        values, indices = qpool.argmax_pool(x, **along({"kernel": 2}, layout, axis))
        assert_array_equal(values, spread(np.full(1, lowest, dtype), axis, x.shape), strict=True)
        assert_array_equal(indices, 0)


def test_average_recovers_after_a_huge_value(target):
    for x, layout, axis in embeddings(np.array([1, 1e17, 1, 1, 1, 1, 1])):
        actual = qpool.avg_pool(x, **along({"kernel": 3, "stride": 1, "padding": "same"}, layout, axis))
        assert_allclose(actual.take(range(3, 7), axis), 1, rtol=1e-13)


IMAGES = [("HW", 1), ("CHW", 3), ("HWC", 3), ("HWC", 67)]


def flat_image(layout, channels, side, value, dtype):
    return np.full([channels if letter == "C" else side for letter in layout], value, dtype)


@pytest.mark.parametrize(("layout", "channels"), IMAGES)
def test_sum_does_not_wrap_at_16_bits(target, layout, channels):
    assert_array_equal(qpool.avg_pool(flat_image(layout, channels, 17, 255, "uint8"), 17, layout=layout), 255)


@pytest.mark.parametrize(("layout", "channels"), IMAGES[:3])
def test_float32_sum_does_not_drift(target, layout, channels):
    x = flat_image(layout, channels, 1024, 0.1, "float32")
    assert_allclose(qpool.global_avg_pool(x, layout=layout), 0.1, rtol=1e-5)
    assert_allclose(qpool.avg_pool(x, 1024, layout=layout), 0.1, rtol=1e-5)


@pytest.mark.parametrize(("layout", "channels"), IMAGES)
def test_edges_do_not_darken(target, layout, channels):
    for dtype in NUMBERS:
        value = 100 if dtype == "int8" else 200
        actual = qpool.avg_pool(flat_image(layout, channels, 3, value, dtype), 2, ceil_mode=True, layout=layout)
        assert_array_equal(actual, flat_image(layout, channels, 2, value, actual.dtype), strict=True)


@pytest.mark.parametrize("name", arrays.FUNCTIONS)
def test_mask_is_not_dropped(name):
    x = np.ma.masked_equal(np.eye(6, dtype=np.float32), 1)
    with refused(TypeError, "ignore"):
        getattr(qpool, name)(x, **arrays.FUNCTIONS[name])
    with refused(TypeError, "ignore"):
        arrays.operator_class(name)(**arrays.FUNCTIONS[name]).setup(x)


def test_masked_rows_inside_lists_are_refused():
    row = np.ma.masked_equal([1.0, 2.0], 1)
    for nested in ([row, row], [[row, row]]):
        with pytest.raises(TypeError, match="ignore"):
            qpool.max_pool(nested, (1,) * np.ndim(nested))
