"""Every operator agrees with the reference over dtypes, layouts, strides, geometry, quantization and missing data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpool
from tests import arrays, reference
from tests.arrays import CODES, FLOATS, TUNED, arrange, assert_pooled, assert_same, check, parts, reduction
from tests.tunings import tuned

LAYOUTS = ["NHWC", "NCHW", "HWC", "CHW", "HW", "W", "NWC", "NCW", "NDHWC", "NCDHW", "DHW", "HCW", "WHCN", "NNHWC"]
VECTOR_BYTES = [16, 32, 64, 128, 256]
GROUPS = {
    "extreme": ["max_pool", "min_pool"],
    "average": ["avg_pool"],
    "sum": ["sum_pool", "rms_pool", "lp_pool"],
    "argmax": ["argmax_pool"],
    "global": ["global_avg_pool", "global_max_pool", "global_rms_pool", "global_lp_pool"],
    "adaptive": ["adaptive_avg_pool", "adaptive_max_pool", "adaptive_argmax_pool"],
}


def pick(draw, *choices):
    return draw(st.sampled_from(choices))


def near_vector_width(draw, dtype):
    return pick(draw, *VECTOR_BYTES) // np.dtype(dtype).itemsize + pick(draw, 0, -1, 1)


def small_axis(draw, outputs=4, kernels=(2, 3, 1, 4, 5)):
    kernel = pick(draw, *kernels)
    return kernel, pick(draw, kernel, 1, 2, 3, 4, 5), draw(st.integers(1, outputs))


# A family of shapes draws a layout, a channel count and, for each pooled axis, (kernel, stride, rough output size).
def any_layout(draw, dtype):
    layout = pick(draw, *LAYOUTS)
    return layout, draw(st.integers(1, 5)), [small_axis(draw) for letter in layout if letter in "DHW"]


def wide_pixels(draw, dtype):
    layout = pick(draw, "NHWC", "HWC", "NWC", "DHWC")
    axes = [small_axis(draw, 2 if "D" in layout else 3) for letter in layout if letter in "DHW"]
    return layout, near_vector_width(draw, dtype), axes


def long_rows(draw, dtype):
    layout = pick(draw, "HW", "HWC", "CHW", "NCW", "NWC", "DHW")
    kernel, stride, _ = small_axis(draw, kernels=(2, 3, 1, 4, 5, 7, 8))
    outputs = max(near_vector_width(draw, dtype) // pick(draw, 1, stride), 1)
    axes = [small_axis(draw, 2) for letter in layout if letter in "DH"]
    return layout, draw(st.integers(1, 4)), [*axes, (kernel, stride, outputs)]


def tiny_planes(draw, dtype):
    layout = pick(draw, "NCHW", "CHW", "NCW")
    axes = [small_axis(draw, 3, (2, 3, 1, 7)) for letter in layout if letter in "HW"]
    return layout, pick(draw, 15, 16, 17, 33, 65, 130), axes


def overlapping_windows(draw, dtype, layouts=("NHWC", "NCHW", "NWC", "DHW")):
    layout = pick(draw, *layouts)
    kernels = (3, 6) if "D" in layout else (8, 13, 3, 5)
    axes = [(pick(draw, *kernels), pick(draw, 1, 2, 3), pick(draw, 9, 2, 14)) for letter in layout if letter in "DHW"]
    return layout, pick(draw, 70, 17, 40, 136), axes


def strided_pixels(draw, dtype):
    strides = [pick(draw, 2, 3, 5), pick(draw, 2, 1, 3, 5)]
    axes = [(stride + pick(draw, 1, 2, 4, 7), stride, pick(draw, 4, 2, 9)) for stride in strides]
    return pick(draw, "NHWC", "HWC", "WHC"), near_vector_width(draw, dtype) + pick(draw, 64, 0, 130), axes


def overlapping_in_planes(draw, dtype):
    return overlapping_windows(draw, dtype, ("CHW", "NCW"))


def large_windows(draw, dtype):
    layout = pick(draw, "HW", "HWC", "CHW", "NWC", "W")
    kernel = pick(draw, 13, 31, 63, 130, 300)
    large = (kernel, 1, pick(draw, 2, 17, 40, 70)) if draw(st.booleans()) else (kernel, kernel, pick(draw, 1, 2, 3))
    if "H" not in layout:
        return layout, pick(draw, 1, 3, 17, 33), [large]
    other = large if kernel <= 31 and draw(st.booleans()) else small_axis(draw, 8, (1, 2, 3))
    return layout, pick(draw, 1, 2, 3, 4), [large, other] if draw(st.booleans()) else [other, large]


def draw_window(draw, axes, may_dilate):
    """Return the pooled sizes and window arguments, built so that every window holds an element."""
    form = pick(draw, "none", "pairs", "pairs", "even", "same", "same_lower", "valid")
    dilated = may_dilate and pick(draw, False, False, False, True)
    sizes, paddings, dilations = [], [], []
    for kernel, stride, outputs in axes:
        dilation = pick(draw, 1, 2, 3) if dilated and kernel < 13 else 1
        extent = (kernel - 1) * dilation + 1
        before = draw(st.integers(0, extent - 1)) if form in ("pairs", "even") else 0
        after = draw(st.integers(0, extent - 1)) if form == "pairs" else before
        size = (outputs - 1) * stride + extent - before - after + draw(st.integers(0, stride - 1))
        sizes.append(max(size - (extent - 1) * form.startswith("same"), dilation))
        paddings.append((before, after) if form == "pairs" else before)
        dilations.append(dilation)
    kernels, strides, _ = zip(*axes, strict=True)
    return sizes, {
        "kernel": kernels,
        "stride": strides,
        "padding": tuple(paddings) if form in ("none", "pairs", "even") else form,
        "dilation": tuple(dilations),
        "ceil_mode": draw(st.booleans()),
    }


def draw_quantization(draw, name, dtype):
    codes = st.integers(*arrays.limits(dtype))
    scales = st.sampled_from([1.0, 0.5, 0.1, 0.0235, 0.37, 3.0])
    source = qpool.Quant(draw(scales), draw(codes))
    if reduction(name) == "avg" and pick(draw, False, False, False, True):
        return {"input_quant": source, "dtype": pick(draw, np.float32, np.float64)}
    options = {"rounding": pick(draw, *arrays.ROUNDINGS)}
    if pick(draw, True, True, False):
        options["input_quant"] = source
    if draw(st.booleans()):
        options["output_quant"] = qpool.Quant(source.scale * pick(draw, 1, 1, 2, 0.5, 1.7, 0.83, 40), draw(codes))
    if pick(draw, False, False, True):
        options["clamp"] = tuple(sorted([draw(codes), draw(codes)]))
    return options


def draw_options(draw, name, dtype, holes):
    """Return the arguments that are not geometry."""
    options = {}
    if reduction(name) in ("max", "min", "avg"):
        if dtype in CODES and pick(draw, True, True, False):
            options |= draw_quantization(draw, name, dtype)
        elif dtype in FLOATS and pick(draw, False, False, False, True):
            options["clamp"] = pick(draw, (0.0, 6.0), (-1.0, 1.0), (0.0, np.inf))
    if reduction(name) in ("max", "min", "avg", "sum") and dtype != "bool" and pick(draw, *holes):
        options["ignore"] = pick(draw, np.nan, -9999, 0) if dtype in FLOATS else pick(draw, 0, 7, *arrays.limits(dtype))
        options["min_count"] = pick(draw, 1, 1, 2, 4)
    if name in ("avg_pool", "rms_pool") and "ignore" not in options:
        options["count_include_pad"] = draw(st.booleans())
    if name == "avg_pool" and pick(draw, False, False, False, False, True):
        options["divisor"] = pick(draw, 1, 2, 7, 64, 1000)
    if reduction(name) == "lp":
        options["p"] = pick(draw, 1, 2, 3, 0.5, 2.5)
    if reduction(name) == "argmax":
        options["index"] = pick(draw, "plane", "tensor", *["window"] * (name == "argmax_pool"))
    if name.startswith("global"):
        options["keepdims"] = draw(st.booleans())
    return options


def without_layout(options):
    """Spell the same pooling with layout=None and an entry for every axis."""
    layout = options["layout"]
    kept = {"kernel": 1, "stride": 1, "padding": 0, "dilation": 1, "output_size": None}
    spelled = {"layout": None}
    for key, neutral in kept.items():
        if isinstance(options.get(key), tuple):
            entries = iter(options[key])
            spelled[key] = tuple(next(entries) if letter in "DHW" else neutral for letter in layout)
    return options | spelled


def draw_data(draw, name, shape, dtype, options):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    x = arrays.random(rng, shape, dtype, summable=name == "sum_pool")
    if pick(draw, False, False, True):
        x = arrays.with_ties(rng, x)
    if dtype in FLOATS and pick(draw, False, False, False, True):
        for special in (np.nan, np.inf, -np.inf):
            x = arrays.sprinkle(rng, x, special, 2 / x.size)
    if "ignore" in options:
        x = arrays.sprinkle(rng, x, options["ignore"], pick(draw, 0.5, 0.05, 0.95))
    return x


@st.composite
def cases(draw, names, family, holes=(False, False, False, True)):
    name = pick(draw, *names)
    dtype = pick(draw, *arrays.dtypes_of(name, TUNED + arrays.DTYPES))
    options = draw_options(draw, name, dtype, holes)
    layout, channels, axes = family(draw, dtype)
    sizes, window = draw_window(draw, axes, may_dilate=options.get("index") != "window")
    if name.startswith("adaptive"):
        options["output_size"] = tuple(pick(draw, outputs, outputs + 2, outputs + 5, 1, None) for _, _, outputs in axes)
    elif not name.startswith("global"):
        options |= window
    options |= {"layout": layout, "threads": pick(draw, None, 1, 2, 3)}
    if not name.startswith("global") and pick(draw, False, False, False, True):
        options = without_layout(options)
    pooled = iter(sizes)
    shape = [next(pooled) if letter in "DHW" else channels if letter == "C" else pick(draw, 1, 2) for letter in layout]
    arrangement = pick(draw, *arrays.ARRANGEMENTS) if draw(st.booleans()) else "contiguous"
    return name, arrange(draw_data(draw, name, shape, dtype, options), arrangement), options


@pytest.mark.parametrize("family", [any_layout, wide_pixels, long_rows, tiny_planes, large_windows])
@pytest.mark.parametrize("group", GROUPS)
@given(data=st.data())
def test_agrees_with_reference(target, group, family, data):
    name, x, options = data.draw(cases(GROUPS[group], family))
    before = x.tobytes()
    result = check(name, x, **options)

    if data.draw(st.booleans()):
        arrangement = data.draw(st.sampled_from(list(arrays.WRITABLE)))
        out = tuple(arrange(np.full_like(part, 85), arrangement) for part in parts(result))
        with arrays.only_view_written(*out):
            result = getattr(qpool, name)(x, **options, out=out if len(out) == 2 else out[0])
        assert_pooled(result, name, x, **options)
    assert x.tobytes() == before


@pytest.mark.parametrize("family", [any_layout, long_rows])
@pytest.mark.parametrize("group", ["extreme", "average", "sum"])
@given(data=st.data())
def test_rims_agree_with_reference(target, group, family, data):
    name, x, options = data.draw(cases(GROUPS[group], family))
    with tuned("rimming"):
        check(name, x, **options)


@pytest.mark.parametrize(
    ("tuning", "family"),
    [("pouring", wide_pixels), ("pouring_ahead", wide_pixels), ("pouring", large_windows), ("pouring_rows", long_rows)],
)
@pytest.mark.parametrize("group", ["extreme", "average", "sum"])
@given(data=st.data())
def test_pouring_agrees_with_reference(target, group, tuning, family, data):
    name, x, options = data.draw(cases(GROUPS[group], family))
    with tuned(tuning):
        check(name, x, **options)


@pytest.mark.parametrize("tuning", ["cascading_ahead", "cascading_in_small_tiles"])
@pytest.mark.parametrize("group", ["extreme", "average", "sum"])
@given(data=st.data())
def test_cascades_agree_with_reference(target, group, tuning, data):
    name, x, options = data.draw(cases(GROUPS[group], strided_pixels, holes=[False]))
    with tuned(tuning):
        check(name, x, **options)


@pytest.mark.parametrize(
    ("tuning", "family"), [("small_tiles", overlapping_windows), ("small_turned_tiles", overlapping_in_planes)]
)
@pytest.mark.parametrize("group", ["extreme", "average", "adaptive"])
@given(data=st.data())
def test_small_tiles_agree_with_reference(target, group, tuning, family, data):
    name, x, options = data.draw(cases(GROUPS[group], family, holes=(True, False)))
    with tuned(tuning):
        check(name, x, **options)


@given(case=cases(["argmax_pool"], any_layout), arrangement=st.sampled_from(list(arrays.WRITABLE)))
def test_unpooling_agrees_with_reference(target, case, arrangement):
    _, x, options = case
    options = {key: value for key, value in options.items() if key != "threads"}
    maxima, indices = reference.argmax_pool(x, **options)
    # Fresh values tell apart the windows that share a winner.
    values = arrays.random(np.random.default_rng(0), maxima.shape, maxima.dtype)
    actual = qpool.MaxUnpool(**options)(arrange(values, arrangement), indices, x.shape)
    assert_same(actual, reference.max_unpool(values, indices, x.shape, **options))


def lengths_around_vector_widths(dtype):
    return sorted({width // np.dtype(dtype).itemsize + step for width in VECTOR_BYTES for step in (-1, 0, 1)})


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "argmax_pool"])
def test_common_windows_on_both_sides_of_each_vector_width(target, rng, name, dtype):
    for length in lengths_around_vector_widths(dtype):
        for kernel, stride, padding in [(2, 2, 0), (3, 2, 1), (3, 1, 1)]:
            for layout, shape in [("HWC", (4, 5, length)), ("HW", (4, length * stride))]:
                check(name, arrays.random(rng, shape, dtype), kernel, stride, padding, layout=layout)


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("name", ["global_max_pool", "global_avg_pool"])
def test_global_pooling_on_both_sides_of_each_vector_width(target, rng, name, dtype):
    for length in lengths_around_vector_widths(dtype):
        for other in (1, 2, 3, 4, 7, 49):
            for layout in ("NWC", "NCW"):
                check(name, arrays.random(rng, (2, other, length), dtype), layout=layout)


LARGE = [
    ("max_pool", "float32", "NHWC", (1, 56, 57, 67), {"kernel": 3, "stride": 2, "padding": 1}),
    ("max_pool", "uint8", "HWC", (481, 643, 3), {"kernel": 2, "ceil_mode": True}),
    ("max_pool", "float16", "NCHW", (3, 701, 7, 7), {"kernel": 3, "stride": 2}),
    ("max_pool", "float32", "HW", (301, 403), {"kernel": 63, "stride": 1, "padding": "same"}),
    ("min_pool", "uint16", "DHW", (41, 67, 131), {"kernel": 3, "stride": (1, 2, 1), "padding": 1}),
    ("min_pool", "int8", "HW", (19, 20011), {"kernel": (13, 31), "stride": (1, 5)}),
    ("avg_pool", "uint8", "NHWC", (2, 45, 47, 70), {"kernel": 3, "stride": 2, "padding": "same"}),
    ("avg_pool", "float32", "HW", (403, 517), {"kernel": 4, "ceil_mode": True, "ignore": np.nan}),
    ("avg_pool", "float32", "HWC", (5, 7, 4099), {"kernel": 3, "stride": 2, "padding": 1}),
    ("avg_pool", "uint16", "HW", (610, 910), {"kernel": 300, "ceil_mode": True}),
    ("avg_pool", "float16", "NCDHW", (1, 3, 17, 45, 67), {"kernel": 2}),
    ("sum_pool", "int8", "HW", (450, 470), {"kernel": 31, "stride": 1}),
    ("rms_pool", "float32", "NCW", (1, 2, 70001), {"kernel": 130, "stride": 65}),
    ("argmax_pool", "float32", "NHWC", (1, 61, 63, 33), {"kernel": 2, "padding": "same", "index": "window"}),
    ("argmax_pool", "uint8", "NCHW", (2, 2, 231, 257), {"kernel": 3, "stride": 2, "index": "tensor"}),
    ("global_avg_pool", "uint8", "NHWC", (9, 7, 7, 1283), {"rounding": "fp32"}),
    ("global_avg_pool", "float32", "NCHW", (2, 1031, 7, 7), {}),
    ("global_avg_pool", "float32", "HW", (509, 521), {}),
    ("global_avg_pool", "int8", "HWC", (401, 403, 3), {}),
    ("global_max_pool", "float32", "HW", (701, 709), {}),
    ("adaptive_avg_pool", "float32", "CHW", (3, 227, 229), {"output_size": (7, 50)}),
    ("adaptive_argmax_pool", "int16", "HWC", (227, 229, 5), {"output_size": (50, 7)}),
]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("name", "dtype", "layout", "shape", "options"), LARGE)
def test_large_arrays_give_the_same_bits_on_any_thread_count(target, rng, name, dtype, layout, shape, options, order):
    x = arrays.random(rng, shape, dtype)
    if "ignore" in options:
        x = arrays.sprinkle(rng, x, options["ignore"], 0.7)
    x = x.copy(order)
    serial = check(name, x, **options, layout=layout, threads=1)
    for threads in (2, 3, None):
        assert_same(getattr(qpool, name)(x, **options, layout=layout, threads=threads), serial)
