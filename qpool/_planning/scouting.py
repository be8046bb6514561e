"""Decides whether an argmax of a large array has a scout, which prefetches its input in memory order.

The rules were measured on Zen 5, with AVX-512 and with AVX2.
"""

import math

from qpool._planning.grid import SOURCE, Axis, D, H, W
from qpool._planning.routes import UNTURNED, Route

_CACHE_LINE = 64
_NARROW_PIXEL = 256  # Bytes. It is read at once, or in so few strips that the hardware follows.
# The share of a tile's cache lines that its windows must touch, since a scout fetches them all.
_TOUCHED, _TOUCHED_IN_MEMORY = 0.7, 0.45


def gains_by_scout(route: Route) -> bool:
    grid, itemsize = route.grid, route.sizes.element
    least = _TOUCHED_IN_MEMORY if grid.is_uncached(itemsize) else _TOUCHED
    if route.turned != UNTURNED or route.lengthwise or math.prod(map(_touched, grid.axes)) < least:
        return False
    if grid.taps((D, H, W)) == 4:  # The loop that is unrolled for those takes no scout, and is otherwise faster.
        return itemsize >= 4 and grid.is_uncached(itemsize)
    pixel = grid.channels * itemsize
    in_order = (grid.axes[W].windows.whole or not grid.outer_axes) and pixel <= _NARROW_PIXEL
    if in_order and itemsize >= 4:  # The hardware may keep up, and is then slowed by help.
        return pixel > _CACHE_LINE and grid.is_partly_uncached(itemsize)
    return True


def _touched(axis: Axis) -> float:
    """Bound the share of a tile's span along an axis that lies in the cache lines of its windows."""
    step = max(abs(axis.strides[SOURCE]), 1)
    window = min(axis.piece * max(step, _CACHE_LINE), axis.reads(1) * step + _CACHE_LINE)
    lattice = max(step, _CACHE_LINE) / (step * math.gcd(axis.windows.stride, axis.windows.dilation))
    return min(axis.longest_tile * window / (axis.reads(axis.longest_tile) * step), lattice, 1)
