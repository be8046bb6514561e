"""XNNPACK's argmax pooling: float32, NHWC, with window indices."""

from itertools import product

import numpy as np
import pytest

from qpool.compat.xnnpack import create_argmax_pooling2d_nhwc_f32 as create
from tests.arrays import assert_pooled, refused

CHANNELS = range(1, 92, 15)
WINDOWS = range(2, 18)
both_axes = pytest.mark.parametrize("vertical", [False, True], ids=["1xk", "kx1"])


def assert_argmax(actual, x, kernel, padding=0):
    assert_pooled(actual, "argmax_pool", x, kernel, padding=padding, layout="NHWC", index="window")


def line_case(vertical, window, length=None):
    """Return the kernel and the input's (height, width) for a window along one axis."""
    return ((window, 1), (length or window + 1, 3)) if vertical else ((1, window), (2, length or window + 2))


@both_axes
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(("before", "after"), list(product((0, 1), repeat=2)))
def test_padding(target, rng, vertical, batch, before, after):
    sides = (before, 0, after, 0) if vertical else (0, after, 0, before)
    padding = ((before, after), 0) if vertical else (0, (before, after))
    for channels, window in product(CHANNELS, WINDOWS):
        kernel, size = line_case(vertical, window)
        x = rng.random((batch, *size, channels), np.float32)
        assert_argmax(create(*kernel, sides).setup(x).run(), x, kernel, padding)


@both_axes
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(("input_spread", "output_spread"), [(5, 1), (1, 5)])
def test_pixel_strides(target, rng, vertical, batch, input_spread, output_spread):
    for channels, window in product(CHANNELS, WINDOWS):
        kernel, size = line_case(vertical, window)
        x = rng.random((batch, *size, input_spread * channels), np.float32)[..., :channels]
        op = create(*kernel)
        shape = op.output_shape(x.shape)
        buffer = np.full((*shape[:-1], output_spread * channels), -1, np.float32)
        out = (buffer[..., :channels], np.empty(shape, np.uint32))
        op.setup(x, out=out).run()
        assert_argmax(out, x, kernel)
        assert (buffer[..., channels:] == -1).all()


@both_axes
@pytest.mark.parametrize("batch", [1, 3])
def test_tf_same_padding(target, rng, vertical, batch):
    for window in WINDOWS:
        op = create(*line_case(vertical, window)[0], tf_same_padding=True)
        for length in range(window + 1, 2 * window + 1):
            kernel, size = line_case(vertical, window, length)
            # Channels are independent, so one reference call checks every channel count.
            inputs = [rng.random((batch, *size, channels), np.float32) for channels in CHANNELS]
            results = [op.setup(x).run() for x in inputs]
            joined = tuple(np.concatenate(part, axis=-1) for part in zip(*results, strict=True))
            assert_argmax(joined, np.concatenate(inputs, axis=-1), kernel, "same")


@pytest.mark.parametrize(
    "shapes",
    [
        [(3, 8, 8), (5, 8, 8)],
        [(5, 8, 8), (3, 8, 8)],
        [(3, 8, 8), (3, 9, 8)],
        [(3, 8, 8), (3, 7, 8)],
        [(3, 8, 8), (3, 8, 9)],
        [(3, 8, 8), (3, 8, 7)],
        [(3, 9, 8), (3, 8, 9)],
    ],
    ids=str,
)
def test_one_operator_set_up_twice(target, rng, shapes):
    op = create(5, 3)
    for shape in shapes:
        x = rng.random((*shape, 24), np.float32)
        assert_argmax(op.setup(x).run(), x, (5, 3))


def test_padded_tap_wins_a_tie_with_the_edge(target):
    values, indices = create(1, 3, (0, 0, 0, 1))(np.array([9, 1], np.float32).reshape(1, 1, 2, 1))
    assert (values.item(), indices.item()) == (9, 0)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((2, 2, (0, 1, 0, 0)), {"tf_same_padding": True}),
        ((0, 2), {}),
        ((2, 0), {}),
        ((2, 2, (0, -1, 0, 0)), {}),
        ((2, 2, (1, 1, 1)), {}),
    ],
)
def test_bad_parameters_are_refused(arguments, options):
    with refused(ValueError):
        create(*arguments, **options)


@pytest.mark.parametrize("dtype", ["float64", "uint8"])
def test_other_dtypes_are_refused(dtype):
    op = create(2, 2)
    with refused(TypeError, dtype):
        op.setup(np.zeros((1, 4, 4, 1), dtype))
