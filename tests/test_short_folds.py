"""Folds of lines shorter than a vector. Each overruns the next, so they are written in order or with gaps."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import check
from tests.tunings import first_pass, tuned

# A kernel, stride and padding for two axes. The rows are clipped, the columns, both or neither.
WINDOWS = [(3, 3, 0), (4, 4, 0), ((3, 2), 2, (1, 0)), ((2, 3), 2, (0, 1)), ((4, 1), (1, 1), 0), (5, 3, 2)]


@pytest.mark.parametrize(
    ("operator", "arguments", "has_gaps"),
    [(qpool.MaxPool, (5, 5), False), (qpool.MaxPool, (5, 5, (2, 0)), True), (qpool.AdaptiveMaxPool, ((3, 2),), True)],
)
def test_only_borders_and_bins_need_gaps(recipes, unturned, target, operator, arguments, has_gaps):
    operator(*arguments, layout="CHW").setup(np.empty((40, 20, 10), "uint8"))
    first = first_pass(recipes[0])
    assert first.kind in (Kind.FOLD, Kind.LIST)
    assert bool(first.gap) == has_gaps


@pytest.mark.parametrize(("name", "dtype"), arrays.REDUCTIONS)
def test_short_rows_and_narrow_pixels(unturned, target, rng, name, dtype):
    shapes = itertools.cycle([(5, 12, 6, 1), (3, 9, 12, 1), (2, 8, 5, 3), (4, 7, 9, 7), (9, 6, 4, 1)])
    for window in WINDOWS:
        check(name, arrays.random(rng, next(shapes), dtype), *window, layout="NHWC")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("options", [{}, {"ignore": 3}, {"clamp": (2, 7)}], ids=str)
def test_volumes_in_many_tiles_write_nothing_but_their_view(target, rng, dtype, options):
    x = rng.integers(0, 12, (23, 9, 6, 6)).astype(dtype)
    out = np.zeros((24, 3, 2, 3), dtype)[:23, ..., :2]
    with tuned("small_tiles"), arrays.only_view_written(out):
        qpool.avg_pool(x, 3, layout="CDHW", out=out, **options)
    arrays.assert_pooled(out, "avg_pool", x, 3, layout="CDHW", **options)
