"""Small planes whose taps are taken by a table of permutations. Only AVX-512 can, so these use the widest target."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import MEANS, check
from tests.tunings import first_pass, tuned

NAMES = ["max_pool", "min_pool", "avg_pool", "sum_pool", "rms_pool"]
UNCONVERTED = [
    (name, dtype)
    for name in NAMES
    for dtype in arrays.dtypes_of(name)
    if name in ("max_pool", "min_pool")
    or dtype in [*arrays.FLOATS, "uint8", "int8", "uint16", "int16"]
    or (name == "sum_pool" and dtype.endswith("int64"))
]


def plucks(recipe):
    return first_pass(recipe).kind == Kind.PLUCK


def can_pluck(name, dtype):
    of_bytes = np.dtype(dtype).itemsize == 1 and name in ("max_pool", "min_pool")
    return targets.active.permutes_bytes if of_bytes else targets.active.has_permute


@pytest.fixture
def plucked(recipes, plucking):
    yield
    assert any(map(plucks, recipes)) == targets.active.has_permute


@pytest.mark.parametrize(
    ("shape", "dtype", "window", "expected"),
    [
        ((1024, 7, 7), "float32", (3, 2, 1), True),
        ((1024, 4, 4), "float32", (3, 2, 1), True),
        ((512, 8, 8), "uint8", (3, 2), True),
        ((1024, 7, 7), "float32", (3, 1, 1), False),  # A SHEET needs one pass.
        ((64, 56, 56), "float32", (3, 2, 1), False),
    ],
)
def test_typical_shapes(recipes, shape, dtype, window, expected):
    qpool.MaxPool(*window, layout="CHW").setup(np.empty(shape, dtype))
    assert plucks(recipes[0]) == (expected and can_pluck("max_pool", dtype))


def test_bytes_are_plucked_only_on_a_cpu_that_permutes_them(recipes, monkeypatch, plucking):
    monkeypatch.setattr(targets, "active", targets.active._replace(permutes_bytes=False))
    for kind in (qpool.MaxPool, qpool.AvgPool):
        kind(3, 2, layout="CHW").setup(np.empty((512, 8, 8), np.uint8))
    assert list(map(plucks, recipes)) == [False, targets.active.has_permute]


@pytest.mark.parametrize(("name", "dtype"), UNCONVERTED)
def test_every_reduction(recipes, plucking, rng, name, dtype):
    for shape, window in [((53, 7, 7), (3, 2, 1)), ((150, 4, 5), (2, 2)), ((21, 9, 15), (4, 1, 2))]:
        check(name, arrays.random(rng, shape, dtype, summable=True), *window, layout="CHW")
        assert plucks(recipes[-1]) == can_pluck(name, dtype)


@pytest.mark.parametrize("dtype", ["float32", "uint16"])
def test_any_number_of_planes(plucked, rng, dtype):
    for planes in [*range(1, 36), 63, 64, 65, 127, 129]:
        check("avg_pool", arrays.random(rng, (planes, 5, 7), dtype), 3, 2, 1, layout="CHW")


@pytest.mark.parametrize("dtype", [*arrays.TUNED, "float64"])
def test_adaptive_windows(plucked, rng, dtype):
    for shape, size in [((7, 7), 3), ((13, 10), (5, 4)), ((4, 5), (7, 9)), ((29,), 11), ((5, 6, 7), (2, 4, 3))]:
        x, layout = arrays.random(rng, (41, *shape), dtype), "C" + "DHW"[-len(shape) :]
        for name in ["adaptive_avg_pool", "adaptive_max_pool"]:
            check(name, x, size, layout=layout)


@pytest.mark.parametrize("kernel", [3, 7])
@pytest.mark.parametrize("dtype", arrays.FLOATS)
def test_each_way_of_dividing(plucked, rng, dtype, kernel):
    x = arrays.sprinkle(rng, arrays.random(rng, (37, 10, 8), dtype), np.nan, 0.002)
    for options, ceil_mode in itertools.product([{}, *MEANS], (False, True)):
        check("avg_pool", x, kernel, 2, kernel // 2, layout="CHW", ceil_mode=ceil_mode, **options)
    assert (qpool.avg_pool(np.ones_like(x), kernel, 2, kernel // 2, layout="CHW") == 1).all()


@pytest.mark.parametrize("rounding", arrays.ROUNDINGS)
def test_requantized_codes(plucked, rng, rounding):
    quants = {"input_quant": qpool.Quant(0.5, 3), "output_quant": qpool.Quant(0.25, -9)}
    check("avg_pool", arrays.random(rng, (70, 7, 6), "int8"), 3, 2, 1, layout="CHW", rounding=rounding, **quants)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", arrays.FLOATS)
def test_a_special_value_reaches_only_its_own_windows(plucked, rng, special, dtype):
    x = arrays.random(rng, (40, 6, 7), dtype)
    x[1, 0, 0] = x[3, -1, -1] = x[5, 2, 0] = x[18, 3, -1] = x[-1, -1, -1] = special
    for name, window in itertools.product(NAMES, [(3, 2, 1), (2, 3), ((1, 2), 2), ((2, 1), 2)]):
        check(name, x, *window, layout="CHW")


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_many_tiles_give_the_same_bits_on_two_threads(recipes, plucked, sharing, rng, dtype):
    x = arrays.random(rng, (2, 2500, 7, 9), dtype)[:, 1:]
    serial = check("avg_pool", x, 4, 2, "same", layout="NCHW", threads=1)
    arrays.assert_same(qpool.avg_pool(x, 4, 2, "same", layout="NCHW", threads=2), serial)
    assert recipes[0].useful_threads > 1


@pytest.mark.parametrize("arrangement", arrays.WRITABLE)
def test_awkward_outputs(plucked, rng, arrangement):
    x = arrays.random(rng, (45, 7, 8))
    for name in ["max_pool", "avg_pool"]:
        out = arrays.arrange(np.full((45, 4, 4), 85, x.dtype), arrangement)
        with arrays.only_view_written(out):
            getattr(qpool, name)(x, 3, 2, 1, layout="CHW", out=out)
        arrays.assert_pooled(out, name, x, 3, 2, 1, layout="CHW")


@st.composite
def axes(draw, longest):
    """Draw a size, kernel, stride, padding and dilation."""
    kernel, dilation = draw(st.integers(1, longest)), draw(st.sampled_from([1, 1, 1, 2, 3]))
    extent = (kernel - 1) * dilation + 1
    padding = draw(st.integers(0, extent - 1)), draw(st.integers(0, extent - 1))
    return extent + draw(st.integers(0, 2 * longest)), kernel, draw(st.integers(1, 4)), padding, dilation


@given(data=st.data())
def test_agrees_with_reference(data):
    name, dtype = data.draw(st.sampled_from(UNCONVERTED))
    longest = data.draw(st.sampled_from([(4, 4), (2, 5), (9,), (2, 2, 2)]))
    sizes, *window = zip(*(data.draw(axes(each)) for each in longest), strict=True)
    options = dict(zip(["kernel", "stride", "padding", "dilation"], window, strict=True))
    options |= {"layout": f"N{'DHW'[-len(sizes) :]}C", "ceil_mode": data.draw(st.booleans())}
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    shape = data.draw(st.integers(4, 90)), *sizes, data.draw(st.sampled_from([1, 1, 2, 3]))
    x = arrays.random(rng, shape, dtype, summable=True)
    with tuned("plucking"):
        check(
            name, arrays.arrange(x, data.draw(st.sampled_from(["contiguous"] * 30 + [*arrays.ARRANGEMENTS]))), **options
        )
