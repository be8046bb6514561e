"""Small pixels that are rearranged as they are copied: mirrored, reversed, with gaps, or into planes."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import check
from tests.tunings import tuned

DTYPES = ["uint8", "int16", "float32", "float64"]
FLIPS = [(2,), (1,), (1, 2), (0, 1), (0, 2), (0, 1, 2)]
WIDTHS = [5, 16, 21, 22, 33, 64, 65, 97, 250]


def flipped(x, axes):
    """Give a view that equals x, and runs backwards in memory along these axes."""
    return np.flip(np.flip(x, axes).copy(), axes)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("axes", FLIPS, ids=str)
def test_flipped_images_of_every_size_of_pixel(target, rng, dtype, axes):
    for channels, width in zip([*range(1, 19), 2, 3, 3, 3, 4, 65, 130], itertools.cycle(WIDTHS), strict=False):
        x = arrays.random(rng, (3, width, channels), dtype)
        operator = qpool.MaxPool(1, layout="HWC").setup(flipped(x, axes))
        arrays.assert_same(operator.run(), x, f"{x.shape}")


@pytest.mark.parametrize("axes", FLIPS, ids=str)
def test_a_flipped_photo_of_many_tiles(target, rng, axes):
    check("avg_pool", flipped(arrays.random(rng, (201, 333, 3), "uint8"), axes), 2, layout="HWC")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("out_axes", [(), (2,), (1,), (1, 2)], ids=str)
def test_reversed_channels_are_turned_round_in_the_results(target, rng, dtype, out_axes):
    for channels, width in zip([*range(2, 19), 3, 3, 4, 65, 130], itertools.cycle(WIDTHS), strict=False):
        x = arrays.random(rng, (5, 2 * width, channels), dtype, summable=True)
        for name, padding in [("max_pool", 1), ("avg_pool", 0)]:
            out = flipped(np.zeros((2 + padding, width + padding, channels), dtype), out_axes)
            getattr(qpool, name)(flipped(x, (2,)), 2, 2, padding, layout="HWC", out=out)
            arrays.assert_pooled(out, name, x, 2, 2, padding, layout="HWC")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_reversed_channels_in_plans_of_several_parts(target, rng, rimming, dtype):
    x = flipped(arrays.random(rng, (301, 403, 3), dtype), (2,))
    check("avg_pool", x, 2, ceil_mode=True, layout="HWC")
    check("global_max_pool", x, layout="HWC")
    with tuned("staging"):
        check("max_pool", x[:60, :70], 9, (3, 1), 4, layout="HWC")


@pytest.mark.parametrize(("stride", "staged"), [(2, False), (1, True)])
def test_the_smaller_of_input_and_result_is_turned_round(recipes, stride, staged):
    qpool.MaxPool(2, stride, layout="HWC").setup(np.zeros((200, 300, 3), "uint8")[..., ::-1])
    assert (recipes[0].steps[0].kind == Kind.COPY) == staged


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("arrangement", ["contiguous", "cropped", "first_axis_reversed"])
def test_pixels_are_written_to_planes(target, rng, dtype, arrangement):
    for channels, width in zip([*range(2, 19), 2, 3, 3, 3, 4], itertools.cycle(WIDTHS), strict=False):
        x = arrays.random(rng, (4, 2 * width, channels), dtype)
        planes = arrays.arrange(np.zeros((channels, 2, width), dtype), arrangement)
        out = planes.transpose(1, 2, 0)
        with arrays.only_view_written(planes):
            qpool.MaxPool(2, layout="HWC").setup(x, out=out).run()
        arrays.assert_pooled(out, "max_pool", x, 2, layout="HWC")


def within_pixels(shape, dtype, pitch, step):
    """Give a view of some channels of wider pixels, from the last if `step` is negative."""
    buffer = np.full((*shape[:-1], pitch), 99, dtype)
    return buffer[..., : (shape[-1] - 1) * abs(step) + 1][..., ::step]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("step", [1, -1, 2])
def test_pixels_with_gaps_in_the_input_or_the_output(target, rng, dtype, step):
    sizes = [(1, 2), (1, 3), (1, 17), (2, 3), (2, 4), (3, 5), (3, 8), (4, 7), (5, 9), (8, 15), (12, 24), (17, 33)]
    for (channels, pitch), width in zip([*sizes, (3, 6), (31, 62)], itertools.cycle(WIDTHS), strict=False):
        x = arrays.random(rng, (27, width, channels), dtype)
        for mirror in (1, -1):
            view = within_pixels(x.shape, dtype, pitch, step)[:, ::mirror]
            with arrays.only_view_written(view):
                qpool.MaxPool(1, layout="HWC").setup(x, out=view).run()
            arrays.assert_same(view, x, f"{x.shape} of {pitch}")
            arrays.assert_same(qpool.max_pool(view, 1, layout="HWC"), x, f"{x.shape} of {pitch}")


@pytest.mark.parametrize("colours", [np.s_[:3], np.s_[2::-1], np.s_[1:], np.s_[3:]], ids=str)
def test_the_colours_of_a_photo_with_an_alpha_channel(target, rng, colours):
    check("avg_pool", arrays.random(rng, (201, 333, 4), "uint8")[..., colours], 2, layout="HWC")


@pytest.mark.parametrize("dtype", DTYPES)
def test_planes_are_written_to_pixels(target, rng, dtype):
    for channels, width in zip([2, 3, 3, 4, 5, 9], WIDTHS[1:], strict=False):
        x = arrays.random(rng, (channels, 18, 2 * width), dtype)
        out = np.zeros((9, width, channels), dtype).transpose(2, 0, 1)
        arrays.assert_pooled(qpool.max_pool(x, 2, layout="CHW", out=out), "max_pool", x, 2, layout="CHW")
