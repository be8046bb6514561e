"""Slides that prefetch their rows. At some lengths a halving has a loop of its own, which does so in order."""

import itertools

import numpy as np
import pytest

from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import check
from tests.tunings import first_pass, tuned

ROW_BYTES = [496, 500, 512, 580, 1024, 8192, 8196]  # The first and the last are just out of range.


@pytest.fixture
def sliding(recipes, unturned):
    yield
    assert all(any(step.kind == Kind.SLIDE and step.skip == 2 for step in recipe.steps) for recipe in recipes)


@pytest.mark.parametrize(("name", "dtype"), arrays.REDUCTIONS)
def test_planes_and_volumes(target, rng, sliding, name, dtype):
    for size, (layout, shape) in itertools.product(ROW_BYTES, [("CHW", (2, 5)), ("DHW", (4, 4))]):
        check(name, arrays.random(rng, (*shape, size // np.dtype(dtype).itemsize), dtype), 2, layout=layout)


@pytest.mark.parametrize(("name", "dtype"), arrays.REDUCTIONS)
def test_pixels(target, rng, unturned, name, dtype):
    for channels in (2, 3, 4, 8, 13, 16, 25, 32, 64, 128):
        x = arrays.random(rng, (2, 4, 2 * (600 // channels), channels), dtype)
        check(name, x, 2, layout="NHWC")


@pytest.mark.parametrize("dtype", arrays.TUNED)
def test_overlapping_windows_and_indices(target, rng, unturned, dtype):
    for size in ROW_BYTES:
        x = arrays.random(rng, (2, 6, size // np.dtype(dtype).itemsize), dtype)
        check("max_pool", x, 3, 2, 1, layout="CHW")
        check("avg_pool", x, 3, 2, layout="CHW")
        check("argmax_pool", x, 2, layout="CHW")


@pytest.mark.parametrize("dtype", arrays.TUNED)
def test_results_that_pass_the_cache_by(target, rng, sliding, dtype):
    x = arrays.random(rng, (3, 6, 1024), dtype)
    with tuned("bypassing"):
        for name in ["max_pool", "avg_pool"]:
            check(name, x, 2, layout="CHW")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32"])
def test_slides_that_prefetch(target, recipes, rng, unturned, dtype):
    with tuned("prefetching"):
        for name in ("max_pool", "avg_pool"):
            check(name, arrays.random(rng, (4, 6, 391), dtype), 2, layout="DHW")
            check(name, arrays.random(rng, (9, 391), dtype), 3)
            check(name, arrays.random(rng, (9, 391), dtype), 4)
            check(name, arrays.random(rng, (9, 391), dtype), (3, 2))
    assert any(first_pass(recipe).kind == Kind.SLIDE and first_pass(recipe).prefetching_threads for recipe in recipes)
