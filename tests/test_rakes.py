"""Overlapping windows of planes at a stride of 2 to 4, which a RAKE takes on the targets that have no COMB."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from qpool._planning.grid import H, W
from tests import arrays
from tests.arrays import MEANS, REDUCTIONS, check
from tests.tunings import on_target, tuned

TARGETS = [name for name in targets.RUNNABLE if name != "x86_64_v4"]
pytestmark = pytest.mark.parametrize("name_of_target", TARGETS)


@pytest.fixture
def rakes(name_of_target, raking, recipes):
    """Force a RAKE, and fail a test in which fewer than half of the plans had one."""
    with on_target(name_of_target):
        yield
    assert 2 * sum(map(has_rake, recipes)) >= len(recipes) > 0


def has_rake(recipe):
    return any(step.kind == Kind.RAKE for step in recipe.steps)


def test_a_typical_shape_takes_one(name_of_target, recipes):
    with on_target(name_of_target):
        qpool.AvgPool(5, 2, 2, layout="CHW").setup(np.empty((9, 120, 150), np.float32))
    assert has_rake(recipes[0])


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_rows_that_end_anywhere_in_a_step(rakes, rng, name, dtype):
    windows = itertools.cycle([(4, 2, 1), (5, 2, 2), (7, 4, 3), (4, 3, 0), (3, 2, 0), (6, 4, 0), (9, 2, 4)])
    for width in [*range(9, 36), 62, 63, 64, 65, 66, 97, 127, 128, 129, 130, 257, 300]:
        kernel, stride, padding = next(windows)
        x = arrays.random(rng, (3, 5 + width % 4, width), dtype)
        check(name, x, (3, kernel), (2, stride), (1, padding), layout="CHW", ceil_mode=width % 2 == 0)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "uint16"])
def test_any_number_of_blocks_and_any_head(rakes, rng, dtype):
    for stride in (2, 3, 4):
        for kernel in range(stride + 1, 7 * stride + 2):
            x = arrays.random(rng, (7, 150), dtype)
            check("avg_pool", x, (2, kernel), (1, stride), (0, kernel % 5 % kernel), layout="HW")
            check("max_pool", x, (2, kernel), (1, stride), (0, min(kernel // 2, 4)), layout="HW", ceil_mode=True)


def test_any_padding_on_either_side(rakes, rng):
    for stride, before, after in itertools.product([2, 3], [0, 1, 3, 4, 5, 8], [0, 2, 8]):
        for width in (9, 24, 33):
            x = arrays.random(rng, (4, width))
            check("avg_pool", x, (2, 9), (1, stride), ((0, 0), (before, after)), layout="HW")


def test_any_number_of_rows_that_share_any_number_of_taps(rakes, rng):
    for rows, kernel, stride, dilation in itertools.product([1, 2, 3, 6], [2, 3, 5], [1, 2, 5], [1, 2]):
        x = arrays.random(rng, (2, (rows - 1) * stride + (kernel - 1) * dilation + 1, 37), "int8")
        check("sum_pool", x, (kernel, 5), (stride, 2), dilation=(dilation, 1), layout="CHW")


@pytest.mark.parametrize("kernel", [4, 7])
def test_each_way_of_dividing(rakes, rng, kernel):
    x = arrays.sprinkle(rng, arrays.random(rng, (9, 10, 38)), np.nan, 0.002)
    for options, ceil_mode in itertools.product([{}, *MEANS], (False, True)):
        check("avg_pool", x, kernel, 2, kernel // 2, layout="CHW", ceil_mode=ceil_mode, **options)
    assert (qpool.avg_pool(np.ones_like(x), kernel, 2, kernel // 2, layout="CHW") == 1).all()


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16"])
def test_sums_of_the_most_taps_at_both_ends_of_the_range(rakes, dtype):
    for value, stride in itertools.product([np.iinfo(dtype).min, np.iinfo(dtype).max], [2, 4]):
        check("sum_pool", np.full((40, 90), value, dtype), (32, 8), (3, stride), layout="HW")


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_special_value_at_an_edge_reaches_no_other_row_or_plane(rakes, rng, special, dtype):
    x = arrays.random(rng, (9, 12, 11), dtype)
    x[1, 0, 0] = x[3, -1, -1] = x[5, 3, 0] = x[8, 4, -1] = special
    for name, stride in itertools.product(["max_pool", "min_pool", "avg_pool"], [2, 3, 4]):
        check(name, x, (2, 5), (2, stride), (0, 2), layout="CHW")


@pytest.mark.parametrize("steps", [(2, 1), (3, 2), (1, 1), (0, 1), (1, 0), (3, -1)], ids=str)
def test_volumes_whose_layers_overlap_in_memory(rakes, rng, steps):
    rows = arrays.random(rng, (200, 40), "uint8")[50:]
    x = np.lib.stride_tricks.as_strided(rows, (6, 19, 40), (*np.multiply(steps, 40), 1))
    for kernel, stride in itertools.product([(2, 2, 3), (2, 3, 3), (3, 2, 3)], [1, 2, 3]):
        check("sum_pool", x, kernel, (1, stride, 2), layout="DHW")


@pytest.mark.parametrize(("shape", "cut"), [((403, 21, 19), 0), ((1, 900, 90), H), ((1, 9, 40_000), W)], ids=str)
def test_many_tiles_give_the_same_bits_on_two_threads(rakes, recipes, sharing, rng, shape, cut):
    x = arrays.random(rng, shape)
    serial = check("avg_pool", x, 5, 2, "same", layout="CHW", threads=1)
    arrays.assert_same(qpool.avg_pool(x, 5, 2, "same", layout="CHW", threads=2), serial)
    assert recipes[0].useful_threads > 1
    assert recipes[0].grid.axes[cut].tiles > 1


@given(data=st.data())
def test_agrees_with_reference_for_any_arrangement(name_of_target, data):
    name, dtype = data.draw(st.sampled_from(REDUCTIONS))
    kernel = data.draw(st.tuples(st.integers(1, 2), st.integers(2, 5), st.integers(5, 10)))
    options = {
        "kernel": kernel,
        "stride": data.draw(st.tuples(st.integers(1, 2), st.integers(1, 4), st.integers(2, 4))),
        "padding": [data.draw(st.tuples(*[st.integers(0, min(size - 1, 4))] * 2)) for size in kernel],
        "ceil_mode": data.draw(st.booleans()),
        "layout": "CDHW",
    }
    shape = data.draw(st.tuples(st.integers(1, 3), st.integers(2, 3), st.integers(5, 11), st.integers(10, 140)))
    x = arrays.random(np.random.default_rng(data.draw(st.integers(0, 2**32))), shape, dtype)
    x = arrays.arrange(x, data.draw(st.sampled_from(["contiguous"] * 9 + list(arrays.ARRANGEMENTS))))
    with on_target(name_of_target), tuned("raking"):
        result = check(name, x, **options)
        out = arrays.arrange(np.full_like(result, 85), data.draw(st.sampled_from(list(arrays.WRITABLE))))
        with arrays.only_view_written(out):
            getattr(qpool, name)(x, **options, out=out)
    arrays.assert_pooled(out, name, x, **options)
