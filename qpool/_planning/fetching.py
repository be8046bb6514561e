"""Decides how to read an input, by the cache that it fits. Memory is fast only if each page is read in order."""

import math

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Op, Type
from qpool._kernels.targets import Target
from qpool._planning.columns import carries
from qpool._planning.grid import SOURCE, Axis, C, D, Grid, H, P, W
from qpool._planning.steps import SIZE, Step
from qpool._planning.tiling import MOST_THREADS

# All measured, with sizes in bytes.
_NEAREST = 50_000  # So much stays in the first-level cache.
_NEAR = 1_000_000  # So much stays in the second-level cache.
_FAR_PLANES = 2_000_000
_FAR_ALIGNED = 1_400_000  # Up to this much for each thread, aligned loads are faster with no prefetching.
_FAR_CASCADED = 2_000_000  # The same for a CASCADE.
_FAR_SUMS = 3_000_000
_NARROW_PIXEL = 64  # Across rows of wider pixels, a SWEEP loses by prefetching an input that is cached.
_SURELY_UNCACHED = 40_000_000  # For loops so quick that fetching a cached array would double their time.
_FAR_GROUPED = 256  # From memory, Zen 3 needs to change streams more often than groups of longer windows do.
_CONFUSED_ROWS = range(500, 8192)  # Prefetchers follow a few closer rows as one stream, and farther ones as several.
_CONFUSED_PIXELS, _FEW_TAPS = range(1000, 4096), 16  # The same for the pixels of a small window.
_FOLLOWED_ROWS = 2048  # Zen 3 follows rows this far apart, or twice as far in the slower loops that widen.
_SHORT_STREAMS = range(1000, 11000)  # Streams of this length end before prefetchers follow them, except on Zen 3.
_SHORTEST_HALVED_RUN = 24_000  # The halves of a shorter window of pixels end before they are followed.
_FAR_GAP, _UNCACHED_GAP = 2048, 8192  # What could be read in the time that a gap costs, from each of those places.
_LARGEST_FETCH = 4_000_000
_LEAST_COVERED = 0.45  # The share of the input that windows must cover, since a fetch reads what they leave out too.
_LEAST_LED = 0.85  # The same of each row, for a POUR to prefetch a cached input.


def reads_singly(grid: Grid, first: Step, target: Target) -> bool:
    """Whether SEGMENTS, as the step that reads the input, should take even short windows as it does long ones.

    It then changes streams after each or, with masks, aligns its loads. Zen 4 loses by the masks.
    """
    itemsize = SIZE[first.source]
    window = grid.axes[W].piece * itemsize
    if target.needs_two_streams and grid.is_uncached(itemsize):
        return window > _FAR_GROUPED
    aligns = target.has_permute and not target.splits_vectors and first.source != Type.F16
    return aligns and window >= engine.SHORTEST_ALIGNED


def reads_two_streams(grid: Grid, first: Step, target: Target) -> bool:
    """Whether SEGMENTS should read at two places at once. Cached extremes are faster from one stream.

    The places are the halves of a tile or, if its pixels have several channels, of each window.
    """
    itemsize = SIZE[first.source]
    far = grid.is_partly_uncached(itemsize) if first.op < Op.SUM else grid.elements * itemsize >= _FAR_SUMS
    apart = grid.channels == 1 or grid.axes[W].piece * grid.channels * itemsize >= _SHORTEST_HALVED_RUN
    return target.needs_two_streams and apart and far


def may_relay(target: Target) -> bool:
    """Whether a GLIDE should avoid storing at addresses that the CPU confuses with those of its next loads."""
    return target.on_intel


def prefetches_planes(grid: Grid, itemsize: int, target: Target) -> bool:
    """Whether a tile that is turned should prefetch the next. In the second-level cache, that gains nothing.

    On Zen 5 it adds a tenth to the time of float32 from the shared cache, and only a few hundredths to that of bytes.
    """
    uncut = grid.turned and grid.cuts_only_channels
    loses = itemsize >= 4 and _is_like_zen5(target) and not grid.is_partly_uncached(itemsize)
    return uncut and grid.elements * itemsize >= _FAR_PLANES and not loses and _can_fetch(grid, itemsize)


def _is_like_zen5(target: Target) -> bool:
    return not (target.on_intel or target.splits_vectors or target.needs_two_streams)


def prefetches_near(grid: Grid, itemsize: int, target: Target) -> bool:
    """Whether to prefetch into the first-level cache. Other CPUs bring more from memory if they stop at the second."""
    return _is_like_zen5(target) and grid.elements * itemsize > _NEAREST


def pours_ahead(target: Target) -> bool:
    """Whether a POUR can prefetch, and was measured to gain by it."""
    return target.vector_bytes > 16 and _is_like_zen5(target)


def prefetching_threads(grid: Grid, first: Step, target: Target) -> int:
    """Give the most threads with which the loop that reads the input should prefetch as it goes, if it has a choice."""
    itemsize = SIZE[first.source]
    size = grid.elements * itemsize
    if first.kind == Kind.SWEEP:  # It reads half of its input backwards.
        narrow_rows = first.axes == 1 << H and grid.channels * itemsize < _NARROW_PIXEL
        return MOST_THREADS * ((narrow_rows or first.axes == 1 << W) and size > _NEAR)
    if first.kind == Kind.SLIDE:
        return MOST_THREADS * _prefetches_slid_rows(grid, first, target)
    if first.kind == Kind.CASCADE:
        return size // _FAR_CASCADED
    if first.kind == Kind.PLUCK:
        return MOST_THREADS * (size > _NEAR)
    if first.kind == Kind.POUR:  # Prefetching reorders a wide pixel's loads, so threads may not decide it.
        wasteful = grid.axes[W].covered < _LEAST_LED and not grid.is_partly_uncached(itemsize)
        return MOST_THREADS * (pours_ahead(target) and not wasteful)
    if first.kind != Kind.SEGMENTS or first.two_streams or target.on_intel or target.splits_vectors:
        return 0  # The hardware then does better alone.
    aligned = first.op < Op.SUM or first.source < Type.F16 or (first.source == Type.F32 and target.has_permute)
    if grid.is_partly_uncached(itemsize):  # Prefetching then takes up to half as long again.
        return 0
    return size // _FAR_ALIGNED if aligned or grid.channels > 1 else MOST_THREADS


def _prefetches_slid_rows(grid: Grid, first: Step, target: Target) -> bool:
    """On Zen 5, prefetching three rows or more adds up to a half to the time of a SLIDE whose input is cached."""
    itemsize, narrow_thirds = SIZE[first.source], first.skip == 3 and target.vector_bytes < 64
    if not _is_like_zen5(target):
        return grid.elements * itemsize > _NEAR and not narrow_thirds
    if narrow_thirds and grid.taps((D, H)) * len(first.taps) <= 2:  # That loop cannot, so its input is fetched.
        return False
    return grid.is_partly_uncached(itemsize) if first.skip == 3 or itemsize < 4 else grid.is_uncached(itemsize)


def followed_rows(target: Target) -> int:
    """Give the distance from which the rows of a window are best read side by side. Zen 4 needs the most."""
    return _FOLLOWED_ROWS if target.needs_two_streams else _CONFUSED_ROWS.stop * (1 + target.splits_vectors)


def longest_gap(grid: Grid, itemsize: int) -> int:
    """Give the most bytes between two rows that a POUR should prefetch, though it does not need them."""
    return _UNCACHED_GAP if grid.is_partly_uncached(itemsize) else _FAR_GAP * (grid.elements * itemsize > _NEAR)


def fetches_first(grid: Grid, first: Step, itemsize: int, target: Target) -> bool:
    """Whether a tile is faster for a plain read of its input beforehand, though that overlaps with no other work."""
    size, columns = grid.elements * itemsize, grid.axes[W].windows
    if not grid.is_uncached(itemsize) or not _can_fetch(grid, itemsize):
        return False
    if math.prod(axis.covered for axis in grid.axes) < _LEAST_COVERED:
        return False
    taps, pixel = grid.taps((D, H, W)), grid.channels * itemsize
    short_streams = range(0) if target.needs_two_streams else _SHORT_STREAMS
    if all(axis.windows.whole or axis.windows.kept for axis in grid.axes):
        stream = taps * pixel // max(first.pass_taps, engine.PASS_TAPS)
        return size >= _SURELY_UNCACHED and first.kind != Kind.SEGMENTS and stream in short_streams
    outer = [grid.axes[number] for number in (H, D) if first.axes >> number & 1]
    rows, height = (outer[0].strides[SOURCE], outer[0].piece) if outer else (0, 0)
    if target.needs_two_streams and _zen3_follows(grid, first, rows):
        return False
    close_layers = bool(first.axes >> D & 1) and grid.axes[D].strides[SOURCE] in _CONFUSED_ROWS
    if first.kind == Kind.SEGMENTS:  # It takes each of a few or unlike windows in all the rows before the next.
        jumps = columns.adaptive or 1 < columns.outputs < engine.LEAST_EVEN_SPANS
        short = columns.size * itemsize in _CONFUSED_ROWS or columns.kernel * itemsize in short_streams
        return grid.channels == 1 and jumps and short
    if first.kind == Kind.SLIDE:  # Its prefetching keeps up, but for volumes.
        return (first.skip == 3 and not first.prefetching_threads and rows in _CONFUSED_ROWS) or close_layers
    if first.kind == Kind.SWEEP:
        return not first.prefetching_threads
    if first.kind == Kind.POUR:  # It takes each unlike row of windows in all the planes before the next.
        jumps = bool(first.axes >> W) and grid.axes[H].windows.adaptive and grid.axes[P].longest_tile > 1
        return jumps and _is_close(grid.axes[H])
    if first.kind == Kind.PAIRS and height == grid.axes[H].windows.stride == 2:  # It prefetches those rows in order.
        return close_layers
    if first.kind not in (Kind.FOLD, Kind.PAIRS):
        return False
    wide = size >= _SURELY_UNCACHED and bool(first.axes >> W) and taps <= _FEW_TAPS and pixel in _CONFUSED_PIXELS
    in_order = first.by_columns or carries(grid, first.op, first.source)
    return any(map(_is_close, outer)) or (wide and not in_order)


def _zen3_follows(grid: Grid, first: Step, rows: int) -> bool:
    """Whether it keeps up with rows that are so many bytes apart, or with the layers of a window taken in one pass."""
    widens, volume = SIZE[first.target] > SIZE[first.source], first.axes.bit_count() == len((D, H, W))
    layers = grid.axes[D].strides[SOURCE] * volume
    return max(rows, layers) >= _FOLLOWED_ROWS * (1 + (first.source != first.target)) or (volume and not widens)


def _is_close(axis: Axis) -> bool:
    """Whether a window's rows along an axis are too close to be followed apart, and span too much to pass for one."""
    return axis.strides[SOURCE] < _CONFUSED_ROWS.stop and axis.strides[SOURCE] * axis.piece >= _CONFUSED_ROWS.start


def _can_fetch(grid: Grid, itemsize: int) -> bool:
    """Whether all that a tile would fetch is wanted, and still in a cache when it is."""
    channels = grid.axes[C]
    if not grid.dense or any(axis.strides[SOURCE] < 0 or axis.windows.stride > axis.piece for axis in grid.axes):
        return False
    pixel = channels.longest_tile if grid.turned else grid.channels
    size = itemsize * pixel * math.prod(axis.reads(axis.longest_tile) for axis in grid.axes[:C])
    return grid.pieces == 1 and size <= _LARGEST_FETCH and (channels.tiles == 1 or grid.order[0] == C)
