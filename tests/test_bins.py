"""An adaptive argmax that lists its windows along one axis, as the rows of a loop or across its lanes."""

import numpy as np
import pytest

from qpool._kernels import engine
from qpool._planning.grid import H, W
from qpool._planning.routes import UNBINNED
from tests import arrays
from tests.test_routes import DTYPES, checked_routes, tied


def binned_axes(x, size, **options):
    return {axis for route in checked_routes("adaptive_argmax_pool", x, size, **options) for axis in route.binned}


@pytest.mark.parametrize("dtype", [*DTYPES, "bool"])
@pytest.mark.parametrize("channels", [1, 3, 16, 67])
def test_signals_that_shrink_and_grow(target, rng, dtype, channels):
    """With 66 elements in 4 bins none is of the longest kind, and with 3 in 40 nearly none."""
    for length, bins in [(100, 37), (37, 100), (66, 4), (3, 40), (1000, 17), (95, 21)]:
        x = tied(rng, (2, length, channels), dtype)
        assert W in binned_axes(x, bins, layout="NWC", index="tensor")


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("bins", [engine.MOST_BINS - 1, engine.MOST_BINS, engine.MOST_BINS + 1, 3 * engine.MOST_BINS])
def test_more_bins_than_a_tile_can_list(target, rng, dtype, bins):
    for layout, shape in [("CW", (2, 1900)), ("WC", (1900, 16))]:
        assert W in binned_axes(tied(rng, shape, dtype), bins, layout=layout)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_the_listed_axis_may_be_anywhere_in_the_order_of_ties(target, rng, dtype, arrangement):
    for layout, shape, size in [("HW", (50, 47), (18, 17)), ("DHW", (23, 24, 25), (17, 17, 17))]:
        x = arrays.arrange(tied(rng, shape, dtype), arrangement)
        assert binned_axes(x, size, layout=layout) != {UNBINNED}


@pytest.mark.parametrize("dtype", ["uint16", "float32", "int64"])
@pytest.mark.parametrize("stride", [2, 3, 5])
def test_uneven_rows_above_even_columns(target, rng, dtype, stride):
    x = tied(rng, (2, 50, 33 * stride), dtype)
    assert H in binned_axes(x, (14, 33), layout="CHW")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_an_element_past_a_short_bin_does_not_win_it(target, dtype):
    rising = np.arange(200).astype(dtype)
    for x in (rising, np.where(rising % 7 == 0, np.nan, rising).astype(dtype)):
        assert W in binned_axes(x, 37, layout="W")
