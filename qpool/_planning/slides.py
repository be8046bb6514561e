"""Plans a SLIDE: which taps it takes along a row, and the ladder of partial results that they may point into."""

from typing import NamedTuple

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Op, Type
from qpool._planning.geometry import Windows

SLIDING = (Kind.SLIDE, Kind.TALLY)  # These may give more than every stride-th position, and then a PICK follows.
RADIX = 4  # Taps in each rung of a ladder.
_LONGEST_PLAIN_SLIDE = 10
_LONGEST_UNSPREAD, _LONGEST_SPREAD_BY_FOUR = 7, 16


class Slide(NamedTuple):
    """A reduction at every position of a row, of which some are kept. Taps are (rung, pixel); rung 0 is the row."""

    skip: int
    paired: bool
    rungs: list[list[tuple[int, int]]]
    taps: list[tuple[int, int]]
    spread: int = 1  # Each tap stands for this many pixels.
    partial: int = 0  # If `paired`, each stands for `skip` pixels, but the last for this many, unless it is zero.


BRUSH = Slide(1, False, [], [(0, 0)])  # It has one result for each position, and finds their pixels itself.


def plan_slide(
    windows: Windows, channels: int, lane_size: int, idempotent: bool, widest_spread: int, has_byte_shuffle: bool
) -> Slide:
    kernel, stride, dilation = windows.kernel, windows.stride, windows.dilation
    skip = 1
    if channels == 1 and lane_size <= 8:
        thirds = lane_size >= 4 or has_byte_shuffle
        skip = next(each for each in (4, 2, 3, 1) if stride % each == 0 and (each != 3 or thirds))
    if skip > 1 and dilation == 1 and skip <= kernel <= skip * _LONGEST_PLAIN_SLIDE:
        if idempotent or kernel % skip == 0:
            return Slide(skip, True, [], [(0, pixel) for pixel in _cover(kernel, skip)])
        return Slide(skip, True, [], [(0, pixel) for pixel in range(0, kernel, skip)], partial=kernel % skip)
    spread = 1
    every_position = stride == 1 or skip == lane_size == 1  # Measured: at an odd stride, only bytes gain.
    if idempotent and channels == dilation == 1 and every_position and kernel > _LONGEST_UNSPREAD:
        spread = widest_spread if kernel > _LONGEST_SPREAD_BY_FOUR else min(widest_spread, 4)
    # Each position of rung r holds the reduction of RADIX**r taps, which are `spread` apart.
    rungs: list[list[tuple[int, int]]] = []
    block, most = spread, engine.MOST_SPREAD_TAPS if spread > 1 else _LONGEST_PLAIN_SLIDE
    while kernel > block * (RADIX + 1 if rungs else most):
        rungs.append([(len(rungs), tap * block * dilation) for tap in range(RADIX)])
        block *= RADIX
    if idempotent:
        return Slide(skip, False, rungs, [(len(rungs), tap * dilation) for tap in _cover(kernel, block)], spread)
    taps, covered = [], 0
    for rung in range(len(rungs), -1, -1):
        while covered + RADIX**rung <= kernel:
            taps.append((rung, covered * dilation))
            covered += RADIX**rung
    return Slide(skip, False, rungs, taps)


def widest_spread(op: Op, source: Type) -> int:
    return engine.most_spread(engine.lane_type(op, source)) if engine.has_tuned_loops(op, source) else 1


def _cover(length: int, block: int) -> list[int]:
    return [*range(0, length - block, block), length - block]
