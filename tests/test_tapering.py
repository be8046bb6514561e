"""Global pools of planes, whose threads split their last tiles."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import qpool
from tests import arrays
from tests.tunings import tuned

# Tiles of just four planes, of uneven quarters, and of planes that are read in groups, on both sides of that limit.
SHAPES = [(16, 70_001), (23, 40_000), (259, 3136), (4099, 109), (4099, 110), (4099, 256), (4099, 257), (20_001, 70)]


@pytest.fixture(autouse=True)
def one_stream():
    """Zen 3 would read these sizes in two streams, which are not split."""
    with tuned("one_stream"):
        yield


def runs(operator, x, out):
    """Yield the bits of a call, of recorded runs, and of runs on fewer threads than were recorded for."""
    operator.setup(x, out=out)
    for limit in [None, *[2] * 20, 1]:
        out[...] = 7
        with threadpool_limits(limit, "openmp"):
            yield (operator(x, out=out) if limit is None else operator.run()).tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("name", ["global_avg_pool", "global_max_pool"])
def test_every_plane_gets_the_bits_of_one_thread(recipes, target, rng, name, dtype):
    for shape in SHAPES:
        x = arrays.random(rng, shape, dtype)
        if x.dtype.kind == "f":
            x[-2::-5] = rng.choice([0.0, -0.0], x[-2::-5].shape)
            x[-1, -1] = np.nan
        expected = getattr(qpool, name)(x, layout="CW", threads=1)
        plain = x.max(1, keepdims=True) if "max" in name else x.mean(1, np.float64, keepdims=True)
        np.testing.assert_allclose(expected, plain, 1e-3, 1e-4 if x.dtype.kind == "f" else 0.5)
        for threads in [2, None]:
            operator = arrays.operator_class(name)(layout="CW", threads=threads)
            assert set(runs(operator, x, np.empty_like(expected))) == {expected.tobytes()}, (shape, threads)
    assert any(recipe.tapers for recipe in recipes)


def test_planes_whose_grouping_could_matter_are_not_split(recipes):
    for shape, order in [((256, 3136), "="), ((12, 99_999), "="), ((256, 3136), ">"), ((99_999, 3), "=")]:
        qpool.GlobalAvgPool(layout="CW").setup(np.empty(shape, f"{order}f4"))
    assert [recipe.tapers for recipe in recipes] == [True, False, False, False]


def test_planes_read_in_two_streams_are_not_split(recipes):
    for tuning in ["one_stream", "two_streams"]:
        with tuned(tuning):
            qpool.GlobalMaxPool(layout="CW").setup(np.empty((256, 3136), "float32"))
    assert [recipe.tapers for recipe in recipes] == [True, False]
