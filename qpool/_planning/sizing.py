"""Sizes the tiles of a reduction: within scratch memory of necessity, and within the caches where that costs little."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Type
from qpool._kernels.targets import Target
from qpool._planning import tallies, tiling
from qpool._planning.bins import are_few, turns_rows
from qpool._planning.cascades import shortest_tile
from qpool._planning.columns import carries
from qpool._planning.geometry import ceil_div
from qpool._planning.glides import is_best_divided
from qpool._planning.grid import C, D, Grid, H, P, W
from qpool._planning.machine import Pass
from qpool._planning.plucks import bundled_planes
from qpool._planning.slides import SLIDING
from qpool._planning.steps import SIZE
from qpool._planning.streams import Stream

# Measured sizes for a tile, in bytes: what it reads, and its largest buffer (to stay in the first-level cache).
_TILE_INPUT = 256 * 1024
_TILE_BUFFER = 24 * 1024
_TALL_BUFFER = 192 * 1024  # Where tiles must span many rows or wide pixels, so as not to repeat work.
_SWEPT_ROWS = 1024 * 1024  # Where one axis is swept: the lines across it come faster from memory if whole.
_TURNED_INPUT = 64 * 1024  # For planes as channels. They are cut only if one vector of them makes a tall buffer.
_TURNED_ROW = 128  # Rows that are cut are transposed one by one, which is slow for shorter ones.
_CACHE_WAY, _WAYS = 4096, 8  # The first-level cache holds so many lines that are a multiple of so many bytes apart.
_CROWDED_PIXEL = 512  # Turned pixels that are no multiple of this are spread over enough of its sets.
_WHOLE_ROW, _CUT_ROW = 128, 512  # What starting a row costs. Memory is fetched well only if rows follow each other.
_EVEN_TILES = 16  # Measured: with fewer, a thread on a slower core holds the other up.
_UNEVENNESS = 1.15  # A tile may be this much more than an even share, so that an odd length makes no third tile.
_LONG_LINE = 8192  # Channels are cut shorter than this only for the sake of threads.
_SWEPT_LINE = 256  # Or down to this, if windows are long.
_SEGMENTS_LINE = 65536  # A row of long windows is not cut shorter.
_STAGED_LINE = 512  # Elements. Shorter lines are slow to copy or mask one by one.
_LISTED_ROWS = 8  # Measured: a tile of so many rows repays finding each adaptive window.


class Setting(NamedTuple):
    """What fitting depends on, besides the grid."""

    streams: Sequence[Stream]
    itemsize: int
    readable: bool  # The loops can work on the input where it is.
    divides: bool  # Codes are averaged plainly, which some passes do without storing their sums.
    divides_by_taps: bool  # A TALLY is among those.
    in_place: bool  # The output is the input.
    target: Target
    largest_buffer: int  # Bytes.
    without: Collection[Kind]  # The loops that are not wanted.

    @property
    def staged(self) -> bool:
        """Whether the input is copied or prepared before it is reduced, unless a SIFT spares it that."""
        return not self.readable or bool(self.streams[0].preparation)


class Tiler:
    def __init__(self, grid: Grid, setting: Setting, passes: Sequence[Pass], threads: int, sifts: bool) -> None:
        self.grid, self.passes, self.threads, last = grid, passes, threads, passes[-1].kind
        self.streams, self.itemsize, readable, self.divides, _, self.in_place, target, self.largest_buffer, _ = setting
        self.vector_bytes, self.staged = target.vector_bytes, setting.staged
        # A SIFT needs no copy, but room is left for one, since its lines may prove too short.
        self.copies = self.staged and not (sifts and readable)
        self.staged_size = max([self.itemsize, *(SIZE[step.target] for step in self.streams[-1].preparation)])
        self.lane_size = max(SIZE[stream.total(grid.taps((D, H, W)))] for stream in self.streams)
        self.tallies = last == Kind.TALLY
        self.lane_size = max(self.lane_size, 4 * self.tallies)
        self.narrow = grid.channels * self.lane_size < self.vector_bytes or last in SLIDING
        self.swept = [step.axes[0] for step in self.passes if step.kind == Kind.SWEEP]
        self.rolls, self.glides = last == Kind.ROLL, last == Kind.GLIDE
        # These take each window in several rows at once.
        self.lists = grid.axes[W].windows.adaptive and last in (Kind.LIST, Kind.SEGMENTS) and self.narrow
        stream = self.streams[-1]
        plain = passes[0] == Pass(Kind.FOLD, (H, W)) and self.lane_size == SIZE[stream.type]
        carried = plain and carries(grid, stream.op, stream.type)  # A fold that widens makes one row at a time.
        self.pairs_rows = carried or last == Kind.RAKE
        lanes = self.vector_bytes // self.lane_size
        widened = len(passes) > 1 or self.lane_size == SIZE[self.streams[-1].type]  # Before the last pass, if at all.
        turns = last == Kind.LIST and widened and turns_rows(grid, lanes)
        self.granules = self._granules(lanes) if turns else [1, 1, 1 + (self.rolls or last == Kind.RAKE)]
        tall = self.swept or turns or last in (Kind.ROLL, Kind.TALLY, Kind.CASCADE)
        self.buffer_limit = _TALL_BUFFER if tall else _TILE_BUFFER
        shares_columns = last == Kind.FOLD and len(passes) > 1 and not self.narrow and self._shared(W)
        if shares_columns or (self.staged and grid.is_uncached(self.itemsize)):
            self.buffer_limit = max(self.buffer_limit, _TALL_BUFFER // 2)  # Measured: whole rows stream better.
        # Results that need no conversion usually go straight to the output.
        halves = grid.axes[W].windows[2:4] == (2, 2) and len(self.passes) == 1 and last in (Kind.SLIDE, Kind.PAIRS)
        tallied = self.tallies and grid.axes[W].windows.stride == 1
        fuses = halves or self.rolls or tallied or (self.glides and is_best_divided(grid, stream.type))
        widens = self.lane_size > self.itemsize and not (self.divides and fuses)
        converts = widens or stream.type == Type.F16
        self.buffers_result = self.staged or self.in_place or grid.pieces > 1 or converts
        self.input_limit = self._input_limit()

    def _granules(self, rows: int) -> list[int]:
        """Give the planes, layers and rows of the smallest tile that has so many rows in all."""
        outputs = [axis.windows.outputs for axis in self.grid.axes[:W]]
        return [min(ceil_div(rows, math.prod(outputs[number + 1 :])), outputs[number]) for number in (P, D, H)]

    def _input_limit(self) -> float:
        grid, last, columns = self.grid, self.passes[-1].kind, self.grid.axes[W].windows
        whole = grid.entries * self.itemsize * math.prod(axis.reads(axis.windows.outputs) for axis in grid.axes)
        limit: float = _TILE_INPUT
        if not any(axis.windows.clipped for axis in grid.axes):  # Without borders, no input is read twice.
            limit = min(max(_TILE_INPUT / 2, whole / _EVEN_TILES), 4 * _TILE_INPUT)
        if self.passes[0].kind == Kind.SEGMENTS:  # It keeps up with a plain read, which each new tile interrupts.
            limit = min(max(_TILE_INPUT, 2 * whole / _EVEN_TILES), 4 * _TILE_INPUT)
        if grid.pieces > 1 and columns.whole:  # A tile's pieces come in turn, so one window at a time reads in order.
            limit = _TILE_BUFFER
        line = (columns.kernel if last == Kind.SEGMENTS else columns.outputs * grid.channels) * self.itemsize
        guarded = self.narrow and (line < self.vector_bytes or last in (Kind.GLIDE, Kind.PAIRS, Kind.RAKE))
        rows = math.prod(axis.windows.outputs for axis in grid.axes[:W])
        if guarded and not (grid.dense and grid.pieces == 1 and rows >= 16):
            # With no rows to peel off, the tiles at the ends are staged whole, so they should be a small part of it.
            limit = min(limit, max(whole / 32, _TILE_BUFFER))
        return limit

    def _extents(self, tile: Sequence[int]) -> list[list[int]]:
        return self.grid.extents(tile, (step.axes for step in self.passes))

    def _sizes(self, tile: Sequence[int]) -> tuple[int, list[int]]:
        """Give the elements that a tile reads, and the bytes that each pass writes."""
        read, *written = self._extents(tile)
        sizes = []
        for step, extent in zip(self.passes, written, strict=True):
            row = extent[W] * extent[C] * self.lane_size
            if self.narrow and step.kind not in (Kind.SEGMENTS, Kind.PLUCK):
                row += self.vector_bytes
                if self.passes[-1].kind in SLIDING and step in self.passes[-2:]:
                    columns = self.grid.axes[W].windows
                    span = (tile[W] - 1) * columns.stride + (1 if W in step.axes else columns.extent)
                    row = span * extent[C] * self.lane_size + self.vector_bytes
            sizes.append(extent[P] * extent[D] * extent[H] * row)
        return math.prod(read), sizes

    def _comfort(self, tile: Sequence[int]) -> float:
        read, (*between, result) = self._sizes(tile)
        buffer = max(*between, result * self.buffers_result / 2, read * self.staged_size * self.copies / 2)
        return max(buffer / self.buffer_limit, read * self.itemsize / self.input_limit, self._share(tile))

    def _share(self, tile: Sequence[int]) -> float:
        """Give a tile's results, against those that leave work for a few threads."""
        if self.threads == 1 or self.grid.pieces > 1:
            return 0
        results = self.grid.entries * math.prod(axis.windows.outputs for axis in self.grid.axes)
        return math.prod(tile) / results * min(self.threads, tiling.FEW_THREADS) / _UNEVENNESS

    def _necessity(self, tile: Sequence[int]) -> float:
        read, sizes = self._sizes(tile)
        columns, first = self.grid.axes[W], self.passes[0]
        short = min(tile[W] * columns.windows.stride, columns.windows.size) * self.grid.channels < 2 * self.vector_bytes
        if self.tallies:
            sizes[-1] = max(sizes[-1] * self.buffers_result, tallies.ledger_bytes(self.grid, tile[W]))
        overreads = self.narrow and (short or columns.in_pieces or W in first.axes) and first.kind != Kind.TALLY
        if self.staged or overreads:
            sizes.append(read * self.staged_size)
        row = columns.reads(tile[W]) * self.grid.channels * max(self.staged_size, self.lane_size) * self.glides
        return max(max(sizes) / self.largest_buffer, row / engine.LONGEST_BLANK)

    def _shared(self, number: int) -> int:
        """How many windows on from one still share input with it."""
        axis = self.grid.axes[number]
        return (axis.piece - 1) * axis.windows.dilation // axis.windows.stride

    def _floor(self, number: int) -> int:
        """The shortest tile along a pooled axis that does not spend much on the input that it shares with the next."""
        axis, shared = self.grid.axes[number], self._shared(number)
        if self.in_place and number == W:
            return axis.windows.outputs
        if self.passes[-1].kind == Kind.CASCADE and number != D:
            return axis.windows.outputs if number == W else shortest_tile(self.grid, self.threads)
        if self.tallies and number in self.passes[-1].axes:
            return tallies.shortest_tile(self.grid, number, self.threads, self.buffers_result or len(self.passes) > 1)
        if number in self.swept:
            return shared + 1
        if number == W and self.swept == [H] and self.passes[-1].kind == Kind.SLIDE:
            rows = min(self._floor(H), self.grid.axes[H].windows.outputs)
            return max(4 * shared, _SWEPT_ROWS // (rows * self.grid.channels * self.lane_size * axis.windows.stride))
        repeated = self.staged or (number not in self.passes[0].axes and len(self.passes) > 1)
        if number == W and self.passes[-1].kind == Kind.POUR:
            return ceil_div(
                _SEGMENTS_LINE * axis.windows.outputs, axis.windows.size * self.grid.channels * self.itemsize
            )
        if number == W and self.passes[-1].kind == Kind.DEAL:
            return max(16 * shared, 1)
        if self.rolls and number != D:  # It makes two rows at once, and starts each with columns that give no result.
            return 16 * shared if number == W else 4 * shared if repeated else 2
        floor = 4 * shared if repeated and axis.windows.outputs > 1 else 1
        if number == H and self.pairs_rows:
            floor = max(floor, 2)
        if number == H and self.lists:
            floor = max(floor, min(_LISTED_ROWS, axis.windows.outputs // _EVEN_TILES))
        line = 16 * self.vector_bytes // self.grid.channels if number == W else 1
        if self.passes[-1].kind == Kind.SEGMENTS:  # Its vectors lie within windows, so a few long ones are enough.
            line = min(line, ceil_div(_SEGMENTS_LINE, axis.piece * self.grid.channels * self.itemsize))
        return max(floor, line, 1 if number == W else self.granules[number])

    def _fewest_planes(self) -> int:
        """A tile of long adaptive signals takes a part of several, so long as that leaves tiles for a few threads."""
        if not self.lists or self.grid.outer_axes or are_few([self.grid.axes[W].windows]):
            return self.granules[P]
        planes, columns = (self.grid.axes[number].windows.outputs for number in (P, W))
        parts = planes * max(columns // self._floor(W), 1)
        return max(self.granules[P], min(self._granules(_LISTED_ROWS)[P], parts // tiling.FEW_THREADS))

    def _work(self, tile: Sequence[int]) -> float:
        """Give the elements that the passes read for each result, with an allowance for starting each row."""
        start = (_WHOLE_ROW if tile[W] == self.grid.axes[W].windows.outputs else _CUT_ROW) // self.lane_size
        work = sum(math.prod(extent[:W]) * (extent[W] * extent[C] + start) for extent in self._extents(tile)[:-1])
        return work / math.prod(tile)

    def _even_lengths(self, number: int) -> list[int]:
        """Give the lengths of some even cuts of an axis, down to a fraction of a window."""
        outputs, counts = self.grid.axes[number].windows.outputs, [1]
        while outputs / counts[-1] > self._shared(number) / 3:
            counts.append(ceil_div(4 * counts[-1], 3))
        return [ceil_div(outputs, count) for count in counts]

    def _shrink_long_windows(self, tile: list[int]) -> None:
        """Fit long windows on several axes: try even cuts of the inner ones, with the outermost as long as fits."""
        long = [number for number in (D, H, W) if self._shared(number) > 6]
        if len(long) < 2 or self._necessity(tile) <= 1:
            return
        choices = []
        for inner in itertools.product(*map(self._even_lengths, long[1:])):
            choice = [1, *tile[D:]]
            for number, length in zip(long, (self.grid.axes[long[0]].windows.outputs, *inner), strict=True):
                choice[number] = length
            if tiling.shrink(choice, [(long[0], 1)], self._necessity):
                choices.append(choice)
        tile[:] = min(choices, key=self._work, default=tile)
        # Tiles share the most input along the outermost axis, so they follow each other there, while it is cached.
        self.grid.order = (long[0], *(number for number in self.grid.order if number != long[0]))

    def _cut_turned(self, tile: list[int]) -> bool:
        """Take fewer planes, down to one vector of them, before cutting the planes themselves."""
        planes = self.grid.axes[C]
        # The passes were chosen for all the planes. If those fill a vector of the counts of missing data, tiles must.
        narrowest = min(self.itemsize, SIZE[self.streams[0].total(1)])
        planes.granule = min(self.vector_bytes // narrowest, planes.windows.size)

        def read(tile: Sequence[int]) -> int:
            return self._sizes(tile)[0] * self.itemsize

        tiling.shrink(tile, [(C, planes.granule)], lambda tile: max(read(tile) / _TURNED_INPUT, self._share(tile)))
        if tile[C] < planes.windows.size:  # Pixels of an odd number of vectors do not compete for a few cache sets.
            tile[C] = (tile[C] // planes.granule - 1 | 1) * planes.granule
        floors = [(D, self._floor(D)), (H, self._floor(H)), (W, max(self._floor(W), _TURNED_ROW // self.itemsize))]
        limit: float = _TALL_BUFFER
        if self.threads >= tiling.FEW_THREADS and self.grid.entries * (planes.windows.size // planes.granule) == 1:
            limit = min(read(tile) * 3 / 4, limit)  # There would be one tile, and so one thread.
        tiling.shrink(tile, floors, lambda tile: read(tile) / limit)
        if not tiling.shrink(tile, [(D, 1), (H, 1), (W, 1)], self._necessity):
            return False
        tiling.cut(self.grid, tile, self.threads)
        tiling.join_lines(self.grid, engine.SQUARE_BYTES // self.itemsize, lambda: self._necessity(tile) <= 1)
        pixels = self._sizes(tile)[0] // tile[C]
        while planes.shortest_tile > planes.granule and self._crowds_cache_sets(pixels):
            tile[C] = planes.shortest_tile - planes.granule
            tiling.cut(self.grid, tile, self.threads)
        return True

    def _crowds_cache_sets(self, pixels: int) -> bool:
        """Whether so many pixels of a turned tile evict each other. On Zen 5 that can triple the time."""
        lengths = self.grid.axes[C].shortest_tile, self.grid.axes[C].longest_tile
        period = max(math.gcd(length * self.itemsize, _CACHE_WAY) for length in lengths)
        return period >= _CROWDED_PIXEL and pixels * period > _WAYS * _CACHE_WAY

    def _cut_between_planes(self, tile: list[int], together: int) -> bool:
        """Keep planes whole. They are small enough for any scratch memory."""
        planes = self.grid.axes[P]
        planes.granule = together
        tiling.shrink(tile, [(P, planes.granule)], self._comfort)
        tiling.cut(self.grid, tile, self.threads)
        return True

    def _keeps_long_lines(self) -> bool:
        """Measured: short windows that are swept only across rows gain by few channels only if a plane then fits."""
        positions = math.prod(axis.windows.size for axis in self.grid.axes[D:C])
        short = self.swept == [H] and self.grid.taps((D, H, W)) < tiling.SHARED_TAPS
        return short and positions * _SWEPT_LINE > _TILE_INPUT

    def cut(self) -> bool:
        tile = [axis.windows.outputs for axis in self.grid.axes]
        if self.grid.turned:
            return self._cut_turned(tile)
        if self.passes[-1].kind == Kind.SHEET:
            return self._cut_between_planes(tile, engine.ABREAST)
        if self.passes[-1].kind == Kind.PLUCK:
            bundle = bundled_planes(self.grid, self.vector_bytes // self.lane_size)
            return self._cut_between_planes(tile, engine.ABREAST * bundle)
        if self.tallies:  # Its rows of sums should stay in the first-level cache.
            tile[W] = min(tile[W], 3 * self._floor(W) // 2)
        floors = [(P, self._fewest_planes()), *((number, self._floor(number)) for number in (D, H, W))]
        channels, granule = self.grid.channels, tiling.CHANNEL_GRANULE
        if self.passes[-1].kind == Kind.SEGMENTS:  # It needs whole pixels.
            channels = 0
        cuttable_channels = [(C, 2 * granule)] if channels >= 4 * granule else []
        # Cutting the channels repeats no input, unlike cutting long windows, but short lines are slow to fetch.
        if self.swept and not (self.rolls or self._keeps_long_lines()) and channels >= 2 * granule:
            line = 0 if self.grid.outer_axes else _SWEPT_ROWS // (self._floor(W) * self.lane_size)
            floors.insert(1, (C, max(granule, _SWEPT_LINE // self.itemsize, line)))
        if cuttable_channels and self.passes[-1].kind != Kind.CASCADE:
            entries = self.grid.entries * math.prod(tile[:C])
            whole = self.grid.pieces * self.grid.taps((D, H, W)) >= tiling.SHARED_TAPS
            share = channels if whole else channels * entries // min(self.threads, tiling.FEW_THREADS)
            floors.append((C, max(2 * granule, min(_LONG_LINE // self.itemsize, share))))
        tiling.shrink(tile, floors, self._comfort)
        self._shrink_long_windows(tile)
        floors = [(P, 1), (D, 1), *([(H, 2), (W, 8), *cuttable_channels] if self.rolls else []), (H, 1), (W, 1)]
        if not tiling.shrink(tile, floors + cuttable_channels, self._necessity):
            return False
        for axis, length, granule in zip(self.grid.axes, tile, self.granules, strict=False):
            axis.granule = min(length, granule)
        tiling.cut(self.grid, tile, self.threads)
        if self.staged and self.grid.axes[C].tiles == 1:
            tiling.join_lines(self.grid, _STAGED_LINE, lambda: self._necessity(tile) <= 1)
        return True
