"""Global pools of planes, whose loops and prefetching differ by the size of a plane and the number of threads."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import qpool
from tests import arrays

# A few long planes, and many that are read abreast, on both sides of that limit.
SHAPES = [(16, 70_001), (23, 40_000), (259, 3136), (4099, 110), (4099, 111), (4099, 200), (4099, 201), (20_001, 70)]


def runs(operator, x, out):
    """Yield the bits of a call, of recorded runs, and of runs on fewer threads than were recorded for."""
    operator.setup(x, out=out)
    for limit in [None, *[2] * 20, 1]:
        out[...] = 7
        with threadpool_limits(limit, "openmp"):
            yield (operator(x, out=out) if limit is None else operator.run()).tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("name", ["global_avg_pool", "global_max_pool"])
def test_every_plane_gets_the_bits_of_one_thread(target, rng, name, dtype):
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
