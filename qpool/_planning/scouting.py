"""Decides whether an argmax of a large array has a scout, which prefetches its input in memory order.

The rules were measured on Zen 5, with AVX-512 and with AVX2.
"""

import math

from qpool._planning.grid import SOURCE, Axis, D, H, W
from qpool._planning.routes import UNTURNED, Route

_CACHE_LINE = 64
_WHOLE_PIXEL = 256  # Bytes. Every target reads a pixel that is no wider at once.
_LEAST_TOUCHED = 0.45  # The share of the cache lines that windows must touch, since a scout fetches them all.


def gains_by_scout(route: Route) -> bool:
    grid, itemsize = route.grid, route.sizes.element
    if route.turned != UNTURNED or route.lengthwise:
        return False
    if grid.taps((D, H, W)) == 4:  # The loop that is unrolled for those takes no scout, and is otherwise faster.
        return itemsize >= 4 and grid.is_uncached(itemsize)
    pixel = grid.channels * itemsize
    in_order = (grid.axes[W].windows.whole or not grid.outer_axes) and pixel <= _WHOLE_PIXEL
    if in_order and itemsize >= 4 and (pixel <= _CACHE_LINE or not grid.is_partly_uncached(itemsize)):
        return False  # The hardware keeps up, and is slowed by help.
    apart = (axis for axis in grid.axes if abs(axis.strides[SOURCE]) > _CACHE_LINE)
    return math.prod(map(_touched, apart)) >= _LEAST_TOUCHED


def _touched(axis: Axis) -> float:
    """Bound the share of an axis that windows touch, from the start of the first to the end of the last."""
    return min(axis.piece * axis.windows.outputs / axis.reads(axis.windows.outputs), 1)
