"""Assembles the plan for a reduction: the steps from the input to the output, for each stream."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from qpool._kernels import engine
from qpool._kernels.engine import Counts, Kind, Op, Type
from qpool._kernels.targets import Target
from qpool._planning import fetching, lowering, sifting, tiling
from qpool._planning.finishing import Finish
from qpool._planning.fitting import fit
from qpool._planning.fusing import absorb_conversion, fuse
from qpool._planning.geometry import ceil_div, round_up
from qpool._planning.grid import SOURCE, TARGET, C, D, Grid, H, P
from qpool._planning.memory import Form
from qpool._planning.pouring import pours_evenly
from qpool._planning.reduction import Reduction
from qpool._planning.scratch import Scratch
from qpool._planning.sizing import Setting
from qpool._planning.steps import SIZE, SLACK, Step, type_of
from qpool._planning.streams import Stream, convert, streams_of

_SHORT_PLANE = 256  # Counts for fewer results than this are repeated, so that planes are finished as one line.
_UNCACHED_RESULT = 24_000_000  # Bytes. With its input, such a result cannot stay in a cache, and so may pass it by.
_MOST_SCRATCH = 3_600_000  # Bytes for each thread, which with its stack and the plan stay under 4 MB.


@dataclass
class StreamLayout:
    """The engine's `Stream`."""

    first_step: int
    step_count: int
    op: Op
    type: Type
    input: int = -1
    offset: int = -1
    size: int = 0
    shared: int = 0
    first_finish: int = 0
    finish_count: int = 0


def make_recipe(
    reduction: Reduction,
    source: Form,
    result: Form,
    grid: Grid,
    target: Target,
    in_place: bool = False,
    without: Collection[Kind] = (),
) -> "Recipe":
    """If `in_place`, a tile writes nothing until it has read all that it needs, and spans the rows if it can.

    It goes `without` some of the loops that others can stand in for: PAIRS, COMB, RAKE, SHEET and GLIDE.
    """
    largest_buffer = _MOST_SCRATCH * 3 // 5
    while True:
        recipe = Recipe(reduction, grid.uncut(), source, result, target, largest_buffer, in_place, without)
        if recipe.scratch_bytes + recipe.shared_bytes / 2 <= _MOST_SCRATCH:  # Only threads need the shared memory.
            return recipe
        largest_buffer = largest_buffer * 5 // 6


def _copy(form: Form, kind: Kind = Kind.COPY) -> Step:
    return Step(kind if form.dtype.isnative else Kind.SWAP, type_of(form.dtype), type_of(form.dtype))


class Recipe:
    """What `engine.ReductionPlan` reads."""

    def __init__(
        self,
        reduction: Reduction,
        grid: Grid,
        source: Form,
        result: Form,
        target: Target,
        largest_buffer: int,
        in_place: bool,
        without: Collection[Kind],
    ) -> None:
        self.grid, self.target, self._source, self._result = grid, target, source, result
        self._vector_bytes = target.vector_bytes
        dtype = source.dtype.newbyteorder("=")
        streams = streams_of(reduction, dtype)
        self._readable = self._usable(source, SOURCE)
        divides, by_taps = reduction.divides_codes(dtype), reduction.divides_by_taps(dtype)
        setting = Setting(
            streams, dtype.itemsize, self._readable, divides, by_taps, in_place, target, largest_buffer, without
        )
        staged = setting.staged
        passes, sifts, self.work, self.effort, self.useful_threads, self.brief = fit(grid, setting)
        self.parts = tiling.parts_of_a_tile(grid) if self.useful_threads > 1 else 1
        self._waits = grid.pieces > 1 or in_place  # Nothing may go to the output before the tile's totals are known.

        taps = math.prod(axis.windows.most_taps for axis in grid.axes)
        chains = [lowering.lower(grid, stream, passes, target) for stream in streams]
        if sifts and reduction.ignore is not None and self._can_sift(chains[0][0]):
            sifting.join(chains[0][0], chains[1][0], reduction.ignore, dtype)
        totals = [
            stream.total(taps) if grid.pieces > 1 else chain[-1].target
            for stream, chain in zip(streams, chains, strict=True)
        ]
        finish = Finish(
            reduction,
            [axis.windows for axis in grid.axes[D:C]],
            grid.axes[C].longest_tile,
            taps,
            dtype,
            result.dtype.newbyteorder("="),
            totals[0],
            grid.axes[P].longest_tile,
        )
        finish.build(totals[-1])
        self.padding_counts, self.count_type = finish.padding_counts, finish.count_type
        if fuse(grid, chains[-1][-1], finish, target.vector_bytes):
            totals[-1] = chains[-1][-1].target
        absorb_conversion(finish.steps)

        first = chains[0][0]
        first.singly = not staged and fetching.reads_singly(grid, first, target)
        first.two_streams = not staged and fetching.reads_two_streams(grid, first, target)
        first.prefetching_threads = 0 if staged else fetching.prefetching_threads(grid, first, target)
        first.longest_gap = 0 if staged else fetching.longest_gap(grid, dtype.itemsize)
        first.even = pours_evenly(grid, first, target)
        first.relays = fetching.may_relay(target)
        fetches = not staged and fetching.fetches_first(grid, first, dtype.itemsize, target)
        self.fetched_size = dtype.itemsize * fetches

        self._scratch = scratch = Scratch(grid, target.vector_bytes)
        self.streams: list[StreamLayout] = []
        self.shared_bytes = self.counts_offset = self.keys_offset = 0
        self.table_planes = 1
        self._tabulates = any(step.counts == Counts.TABULATED for step in finish.steps + chains[-1])
        if self._tabulates:
            self._reserve_table(fused=chains[-1][-1].scaled)
        masked = self._add_counts(streams[0], chains[0], totals[0]) if len(streams) == 2 else -1
        reading = streams[-1].preparation if len(streams) == 2 else self._reading(streams[-1], chains[-1][0])
        self._add_stream(streams[-1], reading + chains[-1], totals[-1], self._writing(chains[-1][-1], finish.steps))
        self.streams[-1].input = masked
        if first.kind == Kind.SIFT:
            first.masked = chains[1][0].offset if chains[1][0].offset >= 0 else self.streams[1].offset
        self.steps, self.taps, self.scratch_bytes = scratch.steps, scratch.taps, scratch.size
        self.tapers = tiling.tapers(grid, self.steps[0])
        streamed = fetching.prefetches_planes(grid, dtype.itemsize, target)
        near = fetching.prefetches_near(grid, dtype.itemsize, target)
        for step in self.steps:
            step.numbers.streamed, step.numbers.near = streamed and step.kind == Kind.COPY, near

    @property
    def stages_gaps(self) -> bool:
        """Whether every tile is staged, only because a loop would read the gaps between the input's rows."""
        return self.steps[0].kind == Kind.GUARD and not self.grid.dense

    @property
    def peels(self) -> bool:
        """Whether the tiles at the ends of the input set their own ends apart, so that a GUARD has little to stage."""
        if self.steps[0].kind != Kind.GUARD or not self.grid.dense or self.grid.pieces > 1:
            return False
        # A LIST that turns needs a whole vector of rows, and a brief job gains more by being recorded.
        return not self.steps[1].turns and not (self.brief and self._tabulates)

    @property
    def recordable(self) -> bool:
        """A table of counts is written while a tile is walked, so the next tile would replace it."""
        return not self.fetched_size and not (self._tabulates and (self.grid.tiles > 1 or self.peels))

    def plan(self) -> engine.Plan:
        return engine.ReductionPlan(self, self.target.loops)

    def _usable(self, form: Form, operand: int) -> bool:
        """Whether the vector loops can work on an array where it is."""
        grid, itemsize = self.grid, form.dtype.itemsize
        if not (form.aligned and form.dtype.isnative and grid.axes[C].strides[operand] == itemsize):
            return False
        return grid.channels * itemsize >= self._vector_bytes or grid.packed_pixels(operand, itemsize)

    def _can_sift(self, counting: Step) -> bool:
        """Tiles may have left lines too short, and the rows of a long slide have wider counts."""
        packed = not self._readable or self.grid.packed_pixels(SOURCE, self._source.dtype.itemsize)
        return counting.target == Type.U16 and not lowering.is_short(self.grid, counting, self._vector_bytes, packed)

    def _reserve_table(self, fused: bool) -> None:
        tile = self._scratch.tile
        plane = math.prod(tile[D:])
        if plane < _SHORT_PLANE and not fused:
            self.table_planes = tile[P]
        self.counts_offset = self._scratch.reserve(self.table_planes * plane * SIZE[self.count_type])
        self.keys_offset = self._scratch.reserve(tile[D] * tile[H] * 8)

    def _reading(self, stream: Stream, first: Step) -> list[Step]:
        """Give the steps that come before the first to reduce."""
        # A preparation takes as many elements at once as a vector has bytes, and is slow on fewer.
        short = stream.preparation and self.grid.contiguous_input(self._source.dtype.itemsize) < self._vector_bytes
        if short or not self._readable:
            return [_copy(self._source), *stream.preparation]
        if stream.preparation or not lowering.overreads(self.grid, first, self._vector_bytes):
            return stream.preparation
        guard = _copy(self._source, Kind.GUARD)
        guard.reach_before, guard.reach = lowering.reach(first.kind in (Kind.GLIDE, Kind.RAKE), self._vector_bytes)
        before, after = self._source.margins
        return [guard] if guard.reach_before > before or guard.reach > after else []

    def _writing(self, last: Step, finishing: list[Step]) -> list[Step]:
        """Give the steps that take a tile's totals to the output: none if `last` can write there itself."""
        result, writable = self._result, self._usable(self._result, TARGET)
        if finishing and writable:
            return finishing
        packed = self._is_packed_for(last)
        exact = last.kind != Kind.PICK and not lowering.overwrites(self.grid, last, self._vector_bytes, packed)
        if finishing or self._waits or not (writable and exact):
            return [*finishing, _copy(result)]
        last.bypasses = result.nbytes >= _UNCACHED_RESULT
        return []

    def _is_packed_for(self, last: Step) -> bool:
        """Whether the output is contiguous over all that a step writes as one line."""
        itemsize = self._result.dtype.itemsize
        if last.kind == Kind.PLUCK:
            return self.grid.adjoining_planes(TARGET, itemsize)
        if last.kind == Kind.SHEET:
            return self.grid.packed_planes(TARGET, itemsize)
        return self.grid.packed_pixels(TARGET, itemsize)

    def _add_counts(self, stream: Stream, chain: list[Step], total: Type) -> int:
        """The counts stay where they are totalled, unless the steps that use them need another type.

        Give where this stream leaves the masked values, or -1 if it sifts them.
        """
        converting, present = convert(total, self.count_type), stream.preparation[-1]
        if chain[0].kind == Kind.SIFT:
            stream = stream._replace(preparation=[])
        else:
            present.masked = self._scratch.reserve_input(SIZE[present.source])
        self._add_stream(stream, self._reading(stream, chain[0]) + chain, total, converting, kept=True)
        self.counts_offset = self.streams[0].offset
        for step in converting:
            step.offset = self.counts_offset = self._scratch.reserve(math.prod(self._scratch.tile) * SIZE[step.target])
        return present.masked

    def _add_stream(
        self, stream: Stream, reducing: list[Step], total: Type, finishing: list[Step], kept: bool = False
    ) -> None:
        """The totals go to scratch memory if they are to be finished or `kept`, and otherwise to the output."""
        grid, scratch = self.grid, self._scratch
        steps = reducing + convert(reducing[-1].target, total)
        if steps[-1].gap and (self._waits or kept or finishing[0].kind not in (Kind.COPY, Kind.SWAP)):
            steps.append(Step(Kind.COPY, total, total))
        elif steps[-1].gap:  # One copy then both packs the rows and writes them out.
            steps, finishing = steps + finishing, []
        op = {Op.BARE_MAX: Op.MAX, Op.BARE_MIN: Op.MIN}.get(stream.op, min(stream.op, Op.SUM))
        layout = StreamLayout(len(scratch.steps), len(steps), op, total)
        size = scratch.add_steps(steps, list(scratch.reads))
        if finishing or kept:
            depth = 1 + (ceil_div(grid.pieces, self.parts) - 1).bit_length()
            layout.size = round_up(size + SLACK, engine.ALIGNMENT)
            layout.offset = scratch.reserve(layout.size * depth)
        if finishing:
            layout.first_finish, layout.finish_count = len(scratch.steps), len(finishing)
            scratch.add_steps(finishing, list(scratch.tile))
        if self.parts > 1:
            layout.shared = self.shared_bytes
            self.shared_bytes += grid.tiles * self.parts * layout.size
        self.streams.append(layout)
