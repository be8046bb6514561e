"""Plans SEGMENTS on pixels of several channels: how many of them make a row, which has to fit in the registers."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from qpool._kernels import engine
from qpool._kernels.engine import Op, Type
from qpool._kernels.targets import Target
from qpool._planning.geometry import ceil_div
from qpool._planning.steps import SIZE
from qpool._planning.streams import Stream

# Costs are those of passes.py.
_UNALIGNED, _SPLIT = 1.25, 1.5  # A load that straddles cache lines, and one that is summed into two vectors.
_ROW, _SHORTEST_ROW = 1, 4  # Each row waits for the one before.
_GROUP = 24  # Starting and ending a group of rows.
_LONGEST_FLOAT_ROW = 48  # Pixels. They are added in turn, which counts towards the error of a sum.


class Run(NamedTuple):
    cost: float  # Of one window.
    row_pixels: int
    chain: int  # The most additions in a row that an element goes through.


def _held_size(op: Op, source: Type, first: bool = True) -> int:
    """Bound the lanes in which rows are combined. Unless this pass is the first, bytes may be widened already."""
    widened = Op.SUM if first and source <= Type.I8 else Op.WIDE_SUM
    return SIZE[engine.lane_type(widened if op >= Op.SUM and source <= Type.I16 else op, source)]


def _most_vectors(source: Type, target: Target) -> int:
    """Must match `most_loads` in runs.pxi."""
    return target.run_vectors - 2 * (source == Type.F16)


def most_channels(streams: Sequence[Stream], target: Target, first: bool = True) -> int:
    size = max(_held_size(stream.op, stream.type, first) for stream in streams)
    return _most_vectors(streams[-1].type, target) * target.vector_bytes // size if size <= 8 else 0


@functools.lru_cache(256)
def plan_run(op: Op, source: Type, pixels: int, channels: int, target: Target) -> Run:
    held, rounded = _held_size(op, source), op >= Op.SUM and source >= Type.F16
    lanes = target.vector_bytes // held
    load = lanes if source == Type.F16 else target.vector_bytes // SIZE[source]
    fewest, most = ceil_div(load, channels), _most_vectors(source, target) * lanes // channels
    assert most >= fewest, "a row must fit in the registers; see most_channels"
    most = max(min(most, pixels, _LONGEST_FLOAT_ROW if rounded else most), fewest)
    most_rows = pixels if op < Op.SUM else engine.RUN_FLOAT_ROWS if rounded else engine.RUN_CODE_ROWS

    def group_cost(rows: int, width: int) -> float:
        loads, aligned = ceil_div(width * channels, load), width * channels % load == 0
        row = max(loads * (_SPLIT if load > lanes else 1 if aligned else _UNALIGNED), _SHORTEST_ROW) + _ROW
        return _GROUP + rows * row + 2 * loads * load / lanes + 2 * width * ceil_div(channels, lanes)

    def run(width: int) -> Run:
        rows, left = divmod(pixels, width)
        groups = ceil_div(rows, most_rows)
        cost = groups * group_cost(ceil_div(rows, max(groups, 1)), width) + (group_cost(1, left) if left else 0)
        return Run(cost, width, min(rows, most_rows) + width // 2 + groups + 2)

    widths = {min(max(loads * load // channels, fewest), most) for loads in range(1, target.run_vectors + 1)}
    return min(map(run, widths))
