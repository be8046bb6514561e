"""Brings any problem to the engine's five axes: planes, three pooled axes, and channels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from qpool._planning.geometry import Shape, Windows, ceil_div, kept_axis
from qpool._planning.memory import Form

P, D, H, W, C = range(5)
SOURCE, TARGET, EXTRA, INDEX = range(4)

# Measured: the pixels from which a whole axis is worth cutting into rows, and the bytes that such a row should have.
_LONG_AXIS = 128
_SHORT_ROW, _FAIR_ROW, _RECUT_ROW = 256, 512, 4096
_UNCACHED = 24_000_000  # Measured: from this many bytes, most of an array comes from memory ...
_PARTLY_UNCACHED = 12_000_000  # ... and from this many, some of it does, or all if other programs share the cache.
_TINY_PIXEL = 16  # Bytes. In a small window, SEGMENTS spends too long on combining such pixels with each other.


@dataclass
class Axis:
    """One axis, with its strides in each operand, and how it is cut into tiles and its windows into pieces."""

    windows: Windows
    strides: Shape = (0, 0, 0, 0)
    number: int = -1  # Its place in the array.
    piece: int = field(init=False)
    pieces: int = field(init=False)
    in_pieces: bool = False  # A tile reads only the span of its piece's real taps, even if that is the only piece.
    read_whole: bool = False  # A tile reads to the end, even past the last window. It must span the axis.
    tiles: int = 1
    granule: int = 1

    def __post_init__(self) -> None:
        self.piece, self.pieces = self.windows.most_taps, 1

    @property
    def overlapping(self) -> bool:
        return self.windows.outputs > 1 and self.piece > self.windows.stride

    @property
    def shrinkage(self) -> float:
        """The input positions that are read for each result."""
        return self.reads(self.windows.outputs) / self.windows.outputs

    @property
    def covered(self) -> float:
        """The share of the axis from the start of the first window to the end of the last."""
        return self.reads(self.windows.outputs) / self.windows.size

    @property
    def runs(self) -> int:
        """Bound the runs of successive windows that have one shape."""
        windows = self.windows
        return windows.outputs if windows.adaptive else min(1 + windows.borders, windows.outputs)

    @property
    def longest_tile(self) -> int:
        """A bound on a tile's length. Tiles are whole granules, and the last also takes what is left over."""
        granules, left_over = divmod(self.windows.outputs, self.granule)
        return ceil_div(granules, self.tiles) * self.granule + left_over

    @property
    def shortest_tile(self) -> int:
        return (
            self.windows.outputs
            if self.tiles == 1
            else self.windows.outputs // self.granule // self.tiles * self.granule
        )

    def halve_piece(self) -> None:
        assert self.piece > 1 or not self.in_pieces, "a window in pieces of one element must fit"
        self.piece, self.in_pieces, self.read_whole = ceil_div(self.piece, 2), True, False
        self.pieces = ceil_div(self.windows.most_taps, self.piece)

    def reads(self, tile: int) -> int:
        """Bound the input positions that one piece of `tile` successive windows spans."""
        size, outputs, kernel, stride, dilation, before, _, adaptive = self.windows
        if self.read_whole:
            return size
        if adaptive:
            span = ceil_div((tile - 1) * size, outputs) + self.piece
        elif self.in_pieces:
            span = (tile - 1) * stride + self.piece * dilation - (0 if tile > 1 and before else dilation - 1)
        else:
            span = (tile - 1) * stride + (kernel - 1) * dilation + 1
        return span if span < size else size

    def fields(self) -> dict[str, object]:
        """Give the engine's `Axis`."""
        windows, inner = self.windows, self.windows.inner
        return {
            **windows._asdict(),
            **vars(self),
            "inner_start": inner.start,
            "inner_end": inner.stop,
            "granules": windows.outputs // self.granule,
        }


@dataclass
class Grid:
    axes: list[Axis]
    batch: list[Axis]
    dense: bool  # Of the whole array that the plan is bound to.
    order: tuple[int, ...] = (C, W, H, D, P)
    turned: bool = False  # The channels are planes, which tiles transpose on the way in and out.
    plucked: bool = False  # Every pass is a PLUCK.

    def __post_init__(self) -> None:
        planes, layers, rows, columns, channels = [axis.windows for axis in self.axes]
        self.channels = channels.size
        self.entries = math.prod([axis.windows.size for axis in self.batch])
        self.elements = self.entries * planes.size * layers.size * rows.size * columns.size * channels.size
        # The axes outside a row that a pass must reduce. That includes windows of one tap, at a stride.
        self.outer_axes: tuple[int, ...] = (D,) * (not layers.kept) + (H,) * (not rows.kept)

    @property
    def tiles(self) -> int:
        planes, layers, rows, columns, channels = self.axes
        return self.entries * planes.tiles * layers.tiles * rows.tiles * columns.tiles * channels.tiles

    @property
    def cuts_only_channels(self) -> bool:
        return all(axis.tiles == 1 for axis in self.axes[:C])

    @property
    def pieces(self) -> int:
        return self.axes[D].pieces * self.axes[H].pieces * self.axes[W].pieces

    def taps(self, axes: Iterable[int]) -> int:
        """Give the most elements in a piece of a window, along these axes."""
        taps = 1
        for number in axes:
            taps *= self.axes[number].piece
        return taps

    def is_uncached(self, itemsize: int) -> bool:
        return self.elements * itemsize >= _UNCACHED

    def is_partly_uncached(self, itemsize: int) -> bool:
        return self.elements * itemsize >= _PARTLY_UNCACHED

    def packed_pixels(self, operand: int, itemsize: int) -> bool:
        """Whether a whole row of pixels is contiguous in an operand."""
        columns = self.axes[W]
        length = columns.windows.size if operand == SOURCE else columns.windows.outputs
        return self.axes[C].strides[operand] == itemsize and (
            length == 1 or columns.strides[operand] == self.channels * itemsize
        )

    def packed_planes(self, operand: int, itemsize: int) -> bool:
        """Whether all the rows of a plane are contiguous in an operand."""
        for axis in self.axes[:P:-1]:
            length = axis.windows.size if operand == SOURCE else axis.windows.outputs
            if length > 1 and axis.strides[operand] != itemsize:
                return False
            itemsize *= length
        return True

    def adjoining_planes(self, operand: int, itemsize: int) -> bool:
        """Whether all the planes are contiguous in an operand."""
        plane = math.prod(axis.windows.size if operand == SOURCE else axis.windows.outputs for axis in self.axes[D:])
        return self.packed_planes(operand, itemsize) and self.axes[P].strides[operand] == plane * itemsize

    def contiguous_input(self, itemsize: int) -> int:
        """Estimate the elements that a tile reads at a stretch."""
        length = 1
        for axis in self.axes[::-1]:
            if axis.windows.size > 1 and axis.strides[SOURCE] != length * itemsize:
                break
            length *= axis.reads(axis.shortest_tile)
        return length

    def extents(self, tile: Sequence[int], groups: Iterable[Sequence[int]]) -> list[list[int]]:
        """Give the extent that a tile reads, and then the extent after a pass over each group of axes."""
        extents = [list(map(Axis.reads, self.axes, tile))]
        for group in groups:
            extents.append(extent := extents[-1].copy())
            for number in group:
                extent[number] = tile[number]
        return extents

    def uncut(self) -> "Grid":
        """Give a copy to cut into tiles and pieces."""
        axes = [Axis(axis.windows, axis.strides, axis.number) for axis in self.axes]
        return Grid(axes, self.batch, self.dense, self.order, self.turned, self.plucked)

    def turn(self) -> "Grid":
        """Give a grid of one channel as one whose channels are the planes."""
        return replace(self, axes=[Axis(kept_axis(1)), *self.axes[D:C], self.axes[P]], turned=True)

    def has_ragged_lines(self, itemsize: int) -> bool:
        """Whether 64-byte vectors would be largely empty or repeated, in the lines that they would lie along."""
        pixel = self.channels * itemsize
        line = pixel if pixel >= 32 else pixel * self.axes[W].windows.size
        return line < 256 and line % 64 > 0


def _continues(outer: Axis, inner: Axis, operands: Sequence[int]) -> bool:
    return all(outer.strides[operand] == inner.strides[operand] * inner.windows.size for operand in operands)


def arrange(
    windows: Sequence[Windows],
    forms: Sequence[Form],
    weights: Shape | None = None,
    join_whole: bool = False,
    run_channels: int = 0,
) -> Grid:
    """Sort the axes into memory order, and join neighbours that act as one.

    `forms` are the input and the outputs, all of one rank, and `weights` the worth of each axis in an index.
    SEGMENTS can take long windows of up to `run_channels` as they are.
    """
    none = (0,) * len(windows)
    strides = [form.strides for form in forms] + [none] * (INDEX - len(forms)) + [weights or none]
    axes: list[Axis] = []
    degenerate: list[Axis] = []
    for number in forms[SOURCE].order:
        axis = Axis(windows[number], tuple(operand[number] for operand in strides), number)
        size = axis.windows.size
        if size == 1:
            degenerate += [] if axis.windows.kept else [axis]
        elif axes and axes[-1].windows.kept and axis.windows.kept and _continues(axes[-1], axis, range(4)):
            axes[-1] = Axis(kept_axis(axes[-1].windows.size * size), axis.strides)
        else:
            axes.append(axis)
    channels = Axis(kept_axis(1), (*(form.dtype.itemsize for form in forms), 0, 0)[:4])
    if axes and axes[-1].windows.kept:
        channels = axes.pop()
    pooled = degenerate + [axis for axis in axes if not axis.windows.kept]
    kept = [axis for axis in axes if axis.windows.kept]
    if join_whole and len(pooled) == 2 and [axis.windows.kept for axis in axes[-3:]] == [False, True, False]:
        pooled.insert(1, kept.pop())  # An axis between the pooled ones stays there, and the planes are those outside.
    if weights and len(pooled) < 3 and len(kept) > 1 and kept[-1].windows.size < kept[-2].windows.size:
        # An axis that an index counts joins no other, and as the planes a short one would make tiles tiny. With no
        # number, it is the slowest in ties.
        pooled.insert(0, replace(kept.pop(), number=-1))
    if join_whole:
        pooled = _join_whole(pooled)
        pooled = _recut(pooled[0], kept, channels, run_channels) if len(pooled) == 1 else pooled
    planes = kept.pop() if kept else Axis(kept_axis(1))
    filler = [Axis(kept_axis(1)) for _ in range(3 - len(pooled))]
    return Grid([planes, *filler, *pooled, channels], kept, forms[SOURCE].unbroken)


def _join_whole(pooled: list[Axis]) -> list[Axis]:
    joined: list[Axis] = []
    for axis in pooled:
        if joined and joined[-1].windows.whole and axis.windows.whole and _continues(joined[-1], axis, [SOURCE]):
            size = joined.pop().windows.size * axis.windows.size
            axis = Axis(Windows(size, 1, size), axis.strides)
        joined.append(axis)
    return joined


def _recut(axis: Axis, kept: list[Axis], channels: Axis, run_channels: int) -> list[Axis]:
    """Give the windows of the only pooled axis a shape that fills vectors better. May add or take a kept axis."""
    windows, strides, size = axis.windows, axis.strides, axis.windows.kernel
    pixel = channels.windows.size * channels.strides[SOURCE]
    if strides[SOURCE] != pixel or pixel <= 0:
        return [axis]
    if channels.windows.size == 1:
        # Tiny planes that follow each other are windows along one row.
        if windows.whole and size * pixel < 32 and kept and _continues(kept[-1], axis, [SOURCE]):
            planes = kept.pop()
            count = planes.windows.size
            return [Axis(Windows(count * size, count, size, size), (pixel, *planes.strides[1:]))]
        return [axis]
    apart = windows.stride >= size and windows.dilation == 1 and not windows.clipped
    tiny = pixel <= _TINY_PIXEL and size * pixel <= _RECUT_ROW
    worthwhile = size >= _LONG_AXIS // 2 if tiny else size >= _LONG_AXIS and channels.windows.size > run_channels
    if not (worthwhile and (windows.whole or apart)):
        return [axis]
    if windows.outputs > 1:  # Each window is then a whole axis of its own.
        kept.append(Axis(kept_axis(windows.outputs), (windows.stride * pixel, *strides[1:])))
    # The pixels are summed as rows of several, and then along the one row that is left.
    widths = [width for width in range(2, min(2 * _RECUT_ROW // pixel, size // 8) + 1) if size % width == 0]
    width = min(widths, key=lambda width: _row_demerits(width * pixel), default=1)
    if pixel > _RECUT_ROW // 4 or width == 1:
        return [Axis(Windows(size, 1, size), strides)]
    rows = size // width
    return [Axis(Windows(rows, 1, rows), (width * pixel, 0, 0, 0)), Axis(Windows(width, 1, width), strides)]


def _row_demerits(size: int) -> tuple[bool, bool, bool, int]:
    """Rank a row's size in bytes: not too short, then whole vectors, then near the ideal."""
    return size < _SHORT_ROW, size < _FAIR_ROW, size % 32 != 0, abs(size - _RECUT_ROW)
