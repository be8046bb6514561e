"""Cuts the output into tiles that fit the caches and keep threads busy. The cut never depends on the thread count."""

from collections.abc import Callable, Sequence

from qpool._kernels import engine
from qpool._kernels.engine import Kind
from qpool._planning.geometry import ceil_div, round_up
from qpool._planning.grid import C, Grid, P, W
from qpool._planning.steps import SIZE, Step

# Measured: a second thread pays for itself from about this many vector loads and stores for each thread.
_WORK_PER_THREAD = 16000
_FETCH = 2  # What it adds to bring a vector of the input into the first-level cache.

MOST_THREADS = 1024
FEW_THREADS = 4  # Tiles are made smaller than is best for one thread only so that this many have work.

SHARED_TAPS = 128  # From this size, threads share out the pieces of a window sooner than its channels.

MOST_PARTS = 16  # Where tiles are fewer, threads share out about this many runs of their pieces.

# Measured: up to about this many, walking a tile and handing over the GIL are a large part of a run.
BRIEF_WORK = 8000

# Bytes. Each part of a tile costs about 70 ns, which a smaller one would not repay. A quarter of this must hold enough
# short windows for SEGMENTS to read them in groups, as it does in the whole tile.
_TAPERED_TILE = 128 * 1024

# Channels are cut at multiples of this, which is a whole number of vectors and cache lines for every dtype.
CHANNEL_GRANULE = 64

Load = Callable[[Sequence[int]], float]


def useful_threads(work: float, input_vectors: float) -> int:
    return max(min(int((work + _FETCH * min(input_vectors, work)) / _WORK_PER_THREAD), MOST_THREADS), 1)


def parts_of_a_tile(grid: Grid) -> int:
    return min(grid.pieces, 1 if grid.tiles >= MOST_PARTS else round_up(MOST_PARTS // grid.tiles, 2))


def tapers(grid: Grid, first: Step) -> bool:
    """Whether each thread should split its last tile, so that all end together. `first` reads the input.

    Only global pools of planes do: their tiles are few, and no bit of a result depends on how the planes are grouped.
    """
    planes, columns = grid.axes[P].shortest_tile, grid.axes[W].windows
    plain = first.kind == Kind.SEGMENTS and not first.two_streams and grid.channels == grid.pieces == 1
    return plain and columns.whole and planes >= 4 and planes * columns.size * SIZE[first.source] >= _TAPERED_TILE


def shrink(tile: list[int], floors: Sequence[tuple[int, int]], load: Load) -> bool:
    """Shorten the tile along each (axis, least length) in turn, until its load is at most 1. False if it never is."""
    high = load(tile)
    for axis, floor in floors:
        if high <= 1:
            break
        full = tile[axis]
        if full > floor:
            tile[axis] = floor
            low = load(tile)
            if low < 1:
                tile[axis] += int((full - floor) * (1 - low) / (high - low))
                while load(tile) > 1:  # The load is not quite linear.
                    tile[axis] = (tile[axis] + floor) // 2
            high = low
    return high <= 1


def cut(grid: Grid, tile: Sequence[int], threads: int) -> None:
    """Divide each axis evenly into tiles no longer than `tile`, and into an even number if there are few."""
    if tile[C] < grid.channels and not grid.turned:
        grid.axes[C].granule = CHANNEL_GRANULE
    for axis, length in zip(grid.axes, tile, strict=True):
        axis.tiles = ceil_div(axis.windows.outputs // axis.granule, max(length // axis.granule, 1))
    if threads > 1 and grid.tiles % 2 and grid.tiles < 16:
        for axis in grid.axes:
            if 1 < axis.tiles < axis.windows.outputs // axis.granule:
                axis.tiles = round_up(axis.tiles, 2)
                break


def join_lines(grid: Grid, least: int, fits: Callable[[], bool]) -> None:
    """Read rows to their ends, and then planes, until they join into lines of `least` elements.

    The tiles were sized without that, so it stops if it would add much, or if a tile no longer `fits` its buffers.
    The rows of turned planes are transposed as one at any length, and a few positions cost them no more than one.
    """
    line, few = (1, engine.SQUARE_BYTES) if grid.turned else (grid.channels, 0)
    for axis in grid.axes[W:P:-1]:
        needed, whole = axis.reads(axis.windows.outputs), axis.windows.size
        wanted = line * needed < least or (grid.turned and axis is grid.axes[W])
        if axis.tiles > 1 or axis.in_pieces or not wanted or whole > max(2 * needed, few):
            return
        axis.read_whole, line = True, line * whole
        if not fits():
            axis.read_whole = False
            return
