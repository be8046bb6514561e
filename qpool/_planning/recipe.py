"""Assembles the plan for a reduction: its steps, and where in scratch memory each of them writes."""

import array
import math
from collections.abc import Sequence
from dataclasses import dataclass

from qpool._kernels import engine, targets
from qpool._kernels.engine import Counts, Kind, Op, Type
from qpool._planning import lowering, tiling
from qpool._planning.finishing import Finish
from qpool._planning.fitting import fit
from qpool._planning.fusing import fuse
from qpool._planning.geometry import Windows, ceil_div, round_up
from qpool._planning.grid import SOURCE, TARGET, C, D, Grid, H, P, W, arrange
from qpool._planning.memory import Form
from qpool._planning.reduction import Reduction
from qpool._planning.sizing import Setting
from qpool._planning.steps import SIZE, SLACK, Step, type_of
from qpool._planning.streams import Stream, convert, presence_stream, value_stream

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
    offset: int = -1
    size: int = 0
    shared: int = 0
    first_finish: int = 0
    finish_count: int = 0


def make_recipe(
    reduction: Reduction, windows: Sequence[Windows], source: Form, result: Form, in_place: bool = False
) -> "Recipe":
    """If `in_place`, a tile writes nothing until it has read all that it needs, and spans the rows if it can."""
    largest_buffer = _MOST_SCRATCH // 2
    while True:
        grid = arrange(windows, [source, result], join_whole=True)
        recipe = Recipe(reduction, grid, source, result, largest_buffer, in_place)
        if recipe.scratch_bytes + recipe.shared_bytes / 2 <= _MOST_SCRATCH:  # Only threads need the shared memory.
            return recipe
        largest_buffer = largest_buffer * 2 // 3


def _copy(form: Form, kind: Kind = Kind.COPY) -> Step:
    return Step(kind if form.dtype.isnative else Kind.SWAP, type_of(form.dtype), type_of(form.dtype))


class Recipe:
    """What `engine.ReductionPlan` reads."""

    def __init__(
        self, reduction: Reduction, grid: Grid, source: Form, result: Form, largest_buffer: int, in_place: bool
    ) -> None:
        target = targets.for_lines(grid.line_bytes(source.dtype.itemsize))
        self.grid, self._source, self._result, self._in_place = grid, source, result, in_place
        self._loops, self._vector_bytes = target.loops, target.vector_bytes
        dtype = source.dtype.newbyteorder("=")
        streams = [] if reduction.ignore is None else [presence_stream(reduction.ignore, dtype)]
        streams.append(value_stream(reduction, dtype))
        self._readable = self._usable(source, SOURCE)
        staged = not self._readable or bool(streams[-1].preparation)
        divides = reduction.divides_codes(dtype)
        setting = Setting(streams, dtype.itemsize, staged, divides, in_place, target, largest_buffer)
        passes, self.useful_threads, self.brief = fit(grid, setting)
        self.parts = tiling.parts_of_a_tile(grid) if self.useful_threads > 1 else 1

        taps = math.prod(axis.windows.most_taps for axis in grid.axes)
        chains = [lowering.lower(grid, stream, passes, target.vector_bytes) for stream in streams]
        totals = [
            stream.total(taps) if grid.pieces > 1 else chain[-1].target
            for stream, chain in zip(streams, chains, strict=True)
        ]
        finish = Finish(
            reduction,
            [axis.windows for axis in grid.axes[D:C]],
            grid.channels,
            taps,
            dtype,
            result.dtype.newbyteorder("="),
        )
        finish.build(totals[-1])
        self.padding_counts, self.count_type = finish.padding_counts, finish.count_type
        if fuse(grid, chains[-1][-1], finish, target.vector_bytes):
            totals[-1] = chains[-1][-1].target

        self.steps: list[Step] = []
        self.streams: list[StreamLayout] = []
        self.taps = array.array("l", [0])
        self.scratch_bytes = self.shared_bytes = self.counts_offset = self.keys_offset = 0
        self._tile = [axis.longest_tile for axis in grid.axes]
        self.table_planes = 1
        if any(step.counts >= Counts.TABULATED for step in finish.steps + chains[-1]):
            plane = math.prod(self._tile[D:])
            if reduction.ignore is not None or (plane < _SHORT_PLANE and not chains[-1][-1].scaled):
                self.table_planes = self._tile[P]
            self.counts_offset = self._reserve(self.table_planes * plane * SIZE[self.count_type])
            self.keys_offset = self._reserve(self._tile[D] * self._tile[H] * 8)
        if len(streams) == 2:
            counting = convert(totals[0], self.count_type)
            self._add_stream(streams[0], chains[0], totals[0], counting, is_output=False)
            counting[0].offset = self.counts_offset
        self._add_stream(streams[-1], chains[-1], totals[-1], finish.steps, is_output=True)

    def plan(self) -> engine.Plan:
        return engine.ReductionPlan(self, self._loops)

    def _usable(self, form: Form, operand: int) -> bool:
        """Whether the vector loops can work on an array where it is."""
        grid, itemsize = self.grid, form.dtype.itemsize
        if not (form.aligned and form.dtype.isnative and grid.axes[C].strides[operand] == itemsize):
            return False
        return grid.channels * itemsize >= self._vector_bytes or grid.packed_pixels(operand, itemsize)

    def _add_stream(
        self, stream: Stream, chain: list[Step], total: Type, finishing: list[Step], is_output: bool
    ) -> None:
        grid, last = self.grid, chain[-1]
        staging = [] if self._readable else [_copy(self._source)]
        if not (staging or stream.preparation) and lowering.overreads(grid, chain[0], self._vector_bytes):
            staging = [_copy(self._source, Kind.GUARD)]
            staging[0].reach = 4 * self._vector_bytes
            staging[0].reach_before = self._vector_bytes if chain[0].kind == Kind.GLIDE else 0
        steps = staging + stream.preparation + chain + convert(last.target, total)
        direct, waits = False, grid.pieces > 1 or self._in_place
        if is_output:
            writable = self._usable(self._result, TARGET)
            packed = grid.packed_pixels(TARGET, self._result.dtype.itemsize)
            direct = writable and not finishing and not waits and last.kind != Kind.PICK
            direct = direct and not lowering.overwrites(grid, last, self._vector_bytes, packed)
            if not direct and not (finishing and writable):
                finishing = [*finishing, _copy(self._result)]
            last.bypasses = direct and math.prod(self._result.shape) * SIZE[total] >= _UNCACHED_RESULT
        if steps[-1].gap and (waits or finishing[0].kind not in (Kind.COPY, Kind.SWAP)):
            steps.append(Step(Kind.COPY, total, total))

        op = {Op.BARE_MAX: Op.MAX, Op.BARE_MIN: Op.MIN}.get(stream.op, min(stream.op, Op.SUM))
        extent = [axis.reads(length) for axis, length in zip(grid.axes, self._tile, strict=True)]
        if steps[-1].gap:  # One copy then both packs the rows and writes them out.
            steps, finishing, direct = steps + finishing, [], True
        layout = StreamLayout(len(self.steps), len(steps), op, total)
        size = self._add_steps(steps, extent)
        if not direct:
            layout.size = round_up(size + SLACK, engine.ALIGNMENT)
            layout.offset = self._reserve(layout.size * (1 + (ceil_div(grid.pieces, self.parts) - 1).bit_length()))
            layout.first_finish, layout.finish_count = len(self.steps), len(finishing)
            self._add_steps(finishing, list(self._tile))
        if self.parts > 1:
            layout.shared = self.shared_bytes
            self.shared_bytes += grid.tiles * self.parts * layout.size
        self.streams.append(layout)

    def _reserve(self, size: int) -> int:
        offset = self.scratch_bytes
        self.scratch_bytes += round_up(size + SLACK, engine.ALIGNMENT)
        return offset

    def _add_steps(self, steps: list[Step], extent: list[int]) -> int:
        """Give each step but the last a buffer, and return the bytes that the last one writes.

        Steps take turns with two buffers. Rungs of a ladder have their own, since the rows must outlast them.
        """
        buffers: list[int] = []
        sizes: dict[int, int] = {}
        size = turn = rung = 0
        for step in steps:
            if step.kind == Kind.LADDER:
                rung += 1
                buffers.append(2 + (rung % 2 if step.op < Op.SUM else rung))
            else:
                turn = 1 - turn
                buffers.append(turn)
                size = self._bytes_written(step, extent)
            if step is not steps[-1]:
                sizes[buffers[-1]] = max(sizes.get(buffers[-1], 0), size)
        lead = round_up(max(step.gap for step in steps) + self._vector_bytes, engine.ALIGNMENT)
        offsets = {buffer: self._reserve(lead + size) + lead for buffer, size in sizes.items()}
        rungs = [0]
        for step, buffer in zip(steps, buffers, strict=True):
            step.offset = -1 if step is steps[-1] else offsets[buffer]
            step.first_tap, step.tap_count = len(self.taps), len(step.taps)
            pixel = self.grid.channels * SIZE[step.source]
            self.taps.extend(rungs[rung] - rungs[0] + position * pixel for rung, position in step.taps)
            rungs = [*rungs, step.offset] if step.kind == Kind.LADDER else [step.offset]
        self.steps += steps
        return size

    def _bytes_written(self, step: Step, extent: list[int]) -> int:
        """Advance `extent` past a step, as the engine does for the largest tile, and give the size of the result."""
        for number in (D, H, W):
            if step.axes >> number & 1:
                extent[number] = self._tile[number]
        if step.kind == Kind.SLIDE:
            extent[W] = (extent[W] - 1) * self.grid.axes[W].windows.stride // step.skip + 1
        row = extent[W] * extent[C] * SIZE[step.target]
        if step.gap:
            row = round_up(row + step.gap, self._vector_bytes)
        return extent[P] * extent[D] * extent[H] * row
