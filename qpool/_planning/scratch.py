"""Lays a thread's scratch memory out: a place for each step to write, large enough for the largest tile."""

import array
import math

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Op
from qpool._planning.geometry import round_up
from qpool._planning.grid import C, D, Grid, H, P, W
from qpool._planning.plucks import pluck_table
from qpool._planning.sheets import sheet_table
from qpool._planning.slides import SLIDING
from qpool._planning.steps import SIZE, SLACK, Step
from qpool._planning.tallies import ledger_bytes

_TABLES = {Kind.SHEET: sheet_table, Kind.PLUCK: pluck_table}


class Scratch:
    def __init__(self, grid: Grid, vector_bytes: int) -> None:
        self._grid, self._vector_bytes = grid, vector_bytes
        self.tile = [axis.longest_tile for axis in grid.axes]
        self.reads = [axis.reads(axis.longest_tile) for axis in grid.axes]
        self.size = 0
        self.steps: list[Step] = []
        self.taps = array.array("l", [0])  # Those of all the steps, in bytes, since they may point into other buffers.

    def reserve(self, size: int) -> int:
        offset = self.size
        self.size += round_up(size + SLACK, engine.ALIGNMENT)
        return offset

    def reserve_input(self, itemsize: int) -> int:
        """Give a place for all that a tile reads. Loops may start a vector before it."""
        return self.reserve(engine.ALIGNMENT + math.prod(self.reads) * itemsize) + engine.ALIGNMENT

    def add_steps(self, steps: list[Step], extent: list[int]) -> int:
        """Give each step but the last a buffer, and return the bytes that the last one writes.

        Steps take turns with two buffers. Rungs of a ladder have their own, since the rows must outlast them. So do
        sifted totals, from which their stream starts again if it meets a NaN.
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
                buffers.append(-1 if step.kind == Kind.SIFTED else turn)
                size = self._bytes_written(step, extent)
            if step is not steps[-1]:
                sizes[buffers[-1]] = max(sizes.get(buffers[-1], 0), size)
        lead = round_up(max(step.gap for step in steps) + self._vector_bytes, engine.ALIGNMENT)
        offsets = {buffer: self.reserve(lead + size) + lead for buffer, size in sizes.items()}
        rungs = [0]
        for step, buffer in zip(steps, buffers, strict=True):
            step.offset = -1 if step is steps[-1] else offsets[buffer]
            step.first_tap, step.tap_count = len(self.taps), len(step.taps)
            pixel = self._grid.channels * SIZE[step.source]
            self.taps.extend(rungs[rung] - rungs[0] + position * pixel for rung, position in step.taps)
            if step.kind == Kind.TALLY:
                step.ledger = self.reserve(ledger_bytes(self._grid, self.tile[W]))
            if step.kind in _TABLES:
                table = _TABLES[step.kind](self._grid, step)
                self.taps.frombytes(table.ljust(round_up(len(table), self.taps.itemsize), b"\0"))
            rungs = [*rungs, step.offset] if step.kind == Kind.LADDER else [step.offset]
        self.steps += steps
        return size

    def _bytes_written(self, step: Step, extent: list[int]) -> int:
        """Advance `extent` past a step, as the engine does for the largest tile, and give the size of the result."""
        for number in (D, H, W):
            if step.axes >> number & 1:
                extent[number] = self.tile[number]
        if step.kind in SLIDING:
            extent[W] = (extent[W] - 1) * self._grid.axes[W].windows.stride // step.skip + 1
        row = extent[W] * extent[C] * SIZE[step.target]
        if step.gap:
            row = round_up(row + step.gap, self._vector_bytes)
        return extent[P] * extent[D] * extent[H] * row
