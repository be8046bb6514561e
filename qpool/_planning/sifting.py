"""Lets the first pass leave out missing elements and count the rest, which saves writing a masked copy of the input."""

import math
from collections.abc import Sequence

import numpy as np

from qpool._kernels.engine import Kind, Op, Type
from qpool._planning.geometry import ceil_div
from qpool._planning.grid import D, Grid, H, W
from qpool._planning.machine import Machine, Pass
from qpool._planning.memory import DType
from qpool._planning.steps import SIZE, Numbers, Step, dtype_of
from qpool._planning.streams import Stream, hole_of

# Fitted on Zen 4. Costs are those of passes.py.
_MASKED = 4  # Writing the masked copy of a vector, and its flags.
_TESTED = 1.5  # What the test adds to each tap.
_ROW = 40  # A masked copy joins short rows into one line, and a SIFT across rows cannot.
_MOST_TAPS, _MOST_UNCACHED_TAPS = 32, 16  # It reads them all side by side.


def suits(streams: Sequence[Stream]) -> bool:
    """Whether there are counts, and values in float lanes. Measured: integers gain little, or lose."""
    return len(streams) == 2 and not streams[1].preparation and streams[1].total(1) >= Type.F32


def saving(grid: Grid, machine: Machine, first: Pass) -> float:
    """Give what a row of the output saves if its first pass is a SIFT, or 0 if that had better not be one."""
    if not machine.sifts or first.kind != Kind.FOLD or grid.pieces > 1:
        return 0
    taps, columns = grid.taps(first.axes), grid.axes[W]
    if taps > (_MOST_UNCACHED_TAPS if grid.is_uncached(SIZE[machine.source]) else _MOST_TAPS):
        return 0
    reads = {number: grid.axes[number].reads(grid.axes[number].windows.outputs) for number in (D, H, W)}
    lines, length = (columns.windows.outputs, grid.channels) if W in first.axes else (1, reads[W] * grid.channels)
    if length * SIZE[Type.U16] < machine.vector_bytes:
        return 0
    rows = {number: reads[number] / grid.axes[number].windows.outputs for number in (D, H)}
    masked = math.prod(rows.values()) * reads[W] * grid.channels / machine.lanes
    written = math.prod(rows[number] for number in rows if number not in first.axes) * lines
    line = _TESTED * taps * ceil_div(length, machine.lanes) + _ROW * (W not in first.axes)
    return max(_MASKED * masked - written * line, 0)


def join(counts: Step, values: Step, ignore: float, dtype: DType) -> None:
    """Make the first folds of the two streams one SIFT. The caller still has to say where the values go."""
    with np.errstate(over="ignore"):
        hole = hole_of(np.array(ignore).astype(dtype).item(), dtype_of(values.target))
    # Only the stream of values is run again for a NaN, so it must not be dropped unless it is what is missing.
    op = values.op if math.isnan(ignore) else {Op.BARE_MAX: Op.MAX, Op.BARE_MIN: Op.MIN}.get(values.op, values.op)
    counts.kind, counts.source, counts.numbers = Kind.SIFT, values.source, Numbers(hole=hole, op=op)
    counts.pass_taps, counts.masked_gap = 0, values.gap
    values.kind, values.optional = Kind.SIFTED, False
