"""Small square windows at a stride of one, on planes so narrow that a GLIDE goes down them."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._planning.grid import H
from tests import arrays
from tests.arrays import TUNED, check

pytestmark = pytest.mark.usefixtures("unturned", "target")
KERNELS = [3, 5, 7]


@pytest.mark.parametrize("dtype", TUNED)
@pytest.mark.parametrize("kernel", KERNELS)
def test_rows_of_every_kind_of_length(recipes, rng, dtype, kernel):
    widths = np.array([12, 16, 20, 28, 32, 36, 64, 68, 80, 100, 156, 160]) // np.dtype(dtype).itemsize
    for width, name in itertools.product(widths.tolist(), ["max_pool", "avg_pool"]):
        check(name, arrays.random(rng, (3, kernel + width % 4, width), dtype), kernel, 1, kernel // 2, layout="CHW")
    assert any(step.descends for recipe in recipes for step in recipe.steps)


@pytest.mark.parametrize("name", ["min_pool", "avg_pool", "rms_pool", "sum_pool"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_any_padding_above_and_below(rng, name, kernel):
    sides = itertools.cycle(itertools.product(range(kernel // 2 + 1), repeat=2))
    for above, below in itertools.product(range(kernel), repeat=2):
        x = arrays.random(rng, (2, kernel + (above + below) % 3, 13))
        check(name, x, kernel, 1, ((above, below), next(sides)), layout="CHW")


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_each_way_of_dividing(rng, dtype):
    x = arrays.random(rng, (4, 9, 14), dtype)
    for options in [{"count_include_pad": True}, {"divisor": 7}, {"clamp": (0, 9)}, {"ignore": x[0, 0, 0]}]:
        check("avg_pool", x, 3, 1, 1, layout="CHW", **options)
        check("avg_pool", x, 7, 1, 3, layout="CHW", **options)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_tiles_that_cut_a_tall_plane(recipes, rng, dtype):
    for size, name in itertools.product([12, 16], ["max_pool", "min_pool"]):
        check(name, arrays.random(rng, (40_000, size // np.dtype(dtype).itemsize), dtype), 3, 1, 1, layout="HW")
    assert all(any(step.descends for step in each.steps) and each.grid.axes[H].tiles > 1 for each in recipes)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_many_tiny_planes_and_small_volumes(rng, dtype):
    for shape, layout in [((700, 3, 3), "CHW"), ((2, 6, 8, 11), "CDHW")]:
        for name in ["max_pool", "avg_pool"]:
            check(name, arrays.random(rng, shape, dtype), 3, 1, 1, layout=layout)


@pytest.mark.parametrize("kernel", KERNELS)
def test_planes_with_fewer_rows_than_a_window(rng, kernel):
    for rows, above, below in itertools.product(range(1, kernel), range(kernel), range(kernel)):
        if above + rows + below >= kernel:
            x = arrays.random(rng, (2, rows, 9 + rows))
            check("avg_pool" if above % 2 else "max_pool", x, kernel, 1, ((above, below), (1, 1)), layout="CHW")


@pytest.mark.parametrize("shape", [(7, 7), (30, 3), (13, 13), (35, 20)], ids=str)
def test_like_planes_give_the_same_bits_anywhere_in_a_batch(rng, shape):
    x = np.tile(arrays.random(rng, shape), (300, 1, 1))
    means = qpool.avg_pool(x, 3, 1, 1, layout="CHW")
    arrays.assert_same(means, np.broadcast_to(means[0], x.shape))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_lone_value_reaches_its_own_windows_alone(kernel, value):
    x = np.zeros((8 * 11, 8, 11), np.float32)
    np.fill_diagonal(x.reshape(len(x), -1), value)
    for name in ["max_pool", "avg_pool"]:
        check(name, x, kernel, 1, kernel // 2, layout="CHW")


@pytest.mark.parametrize("arrangement", ["contiguous", "pixel_strided", "cropped", "reversed", "first_axis_stepped"])
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_the_gaps_of_an_output_are_left_alone(rng, arrangement, dtype):
    for width in (3, 7, 19, 37):
        x = arrays.arrange(arrays.random(rng, (5, 6, width), dtype), arrangement)
        out = arrays.arrange(np.zeros(x.shape, dtype), arrangement)
        with arrays.only_view_written(out):
            qpool.max_pool(x, 3, 1, 1, layout="CHW", out=out)
        arrays.assert_pooled(out, "max_pool", x, 3, 1, 1, layout="CHW")
