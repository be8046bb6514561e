"""Small pixels that are rearranged as they are copied: mirrored, with their channels reversed, or into planes."""

import itertools

import numpy as np
import pytest

import qpool
from tests import arrays
from tests.arrays import check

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
@pytest.mark.parametrize("arrangement", ["contiguous", "cropped", "first_axis_reversed"])
def test_pixels_are_written_to_planes(target, rng, dtype, arrangement):
    for channels, width in zip([*range(2, 19), 2, 3, 3, 3, 4], itertools.cycle(WIDTHS), strict=False):
        x = arrays.random(rng, (4, 2 * width, channels), dtype)
        planes = arrays.arrange(np.zeros((channels, 2, width), dtype), arrangement)
        out = planes.transpose(1, 2, 0)
        with arrays.only_view_written(planes):
            qpool.MaxPool(2, layout="HWC").setup(x, out=out).run()
        arrays.assert_pooled(out, "max_pool", x, 2, layout="HWC")
