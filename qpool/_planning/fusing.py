"""Moves a mean's division into the last reducing step, where a loop exists for that. It saves a pass over the sums."""

import math

from qpool._kernels.engine import Counts, Kind, Op, Rounding, Type
from qpool._planning.finishing import Finish
from qpool._planning.glides import is_best_divided
from qpool._planning.grid import C, D, Grid, H, W
from qpool._planning.lowering import gap_for_order
from qpool._planning.steps import SIZE, Shift, Step


def fuse(grid: Grid, last: Step, finish: Finish, vector_bytes: int) -> bool:
    """Let `last` do the first finishing step if it can, and say whether it does."""
    if not finish.steps or grid.pieces > 1:
        return False
    first = finish.steps[0]
    if last.kind == Kind.LIST and not _is_best_fused(grid, last, vector_bytes // SIZE[last.target]):
        return False
    if _is_float_mean(grid, first, last, finish) and (counts := _counts_for_scaling(grid, last, finish)) is not None:
        last.scaled, last.numbers, last.counts = True, first.numbers, counts
    elif _divides_codes(grid, first, last, finish):
        last.scaled, last.numbers, last.target = True, first.numbers, first.target
        last.counts = Counts.UNIFORM if first.counts == Counts.UNIFORM else Counts.BY_RUNS  # They need no table.
    elif first.kind == Kind.DIVIDE and (shift := _shift(grid, last, finish)) is not None:
        last.shift, last.target = shift, first.target
        last.gap = gap_for_order(grid, last, vector_bytes)
    else:
        return False
    # The loops that divide codes do not clamp them, but a pass over codes is shorter than one over their sums.
    finish.steps[:1] = finish.clamping(first.target) if first.kind != Kind.AVERAGE else []
    return True


def absorb_conversion(steps: list[Step]) -> None:
    """Let an AVERAGE write float16 itself, in place of the conversion that follows it."""
    if [step.kind for step in steps[:2]] == [Kind.AVERAGE, Kind.CONVERT] and steps[1].target == Type.F16:
        steps[0].target = steps.pop(1).target


def _is_float_mean(grid: Grid, step: Step, last: Step, finish: Finish) -> bool:
    """The loops hold a divisor as a float32, which for float64 sums must be exact."""
    if step.kind != Kind.AVERAGE or finish.dtype.kind != "f":
        return False
    largest = max(math.prod(axis.windows.kernel for axis in grid.axes), step.numbers.divisor)
    return step.source == Type.F32 or (last.kind != Kind.SEGMENTS and not last.hemmed and largest <= 2**24)


def _is_best_fused(grid: Grid, last: Step, lanes: int) -> bool:
    """A LIST that divides takes uneven rows one by one. Measured: that pays from two vectors a pixel."""
    channels, even_rows = grid.axes[C].shortest_tile, not any(axis.windows.clipped for axis in grid.axes[:W])
    return last.turns or channels >= lanes if even_rows else channels >= 2 * lanes


def _sees_counts(grid: Grid, last: Step, finish: Finish) -> bool:
    """Whether each divisor is the number of elements that the step itself takes."""
    return all(last.axes >> number & 1 for number in grid.outer_axes) and not finish.padding_counts


def _counts_for_scaling(grid: Grid, last: Step, finish: Finish) -> Counts | None:
    counts, numbers = finish.steps[0].counts, finish.steps[0].numbers
    takes_borders = last.kind in (Kind.GLIDE, Kind.ROLL)
    if last.kind == Kind.SHEET:  # Its table holds the divisors.
        return Counts.UNIFORM
    if last.kind == Kind.PLUCK:
        return Counts.UNIFORM if last.target == Type.F32 and not finish.padding_counts else None
    if last.kind == Kind.SEGMENTS:
        return counts if counts == Counts.UNIFORM and not numbers.root else None
    if last.kind == Kind.LIST:
        by_runs = counts != Counts.COUNTED and not finish.padding_counts
        return counts if counts == Counts.UNIFORM else Counts.BY_RUNS if by_runs else None
    if last.hemmed:  # SEGMENTS takes no root, and no table.
        counts = Counts.BY_RUNS if counts == Counts.TABULATED else counts
        return None if numbers.root or counts == Counts.COUNTED else counts
    only_multiplies = takes_borders or last.kind == Kind.PAIRS
    if only_multiplies and (not numbers.reciprocal or (numbers.root and last.op != Op.SQUARES)):
        return None
    counts_borders = takes_borders or last.kind in (Kind.COMB, Kind.RAKE, Kind.DEAL, Kind.POUR, Kind.CASCADE)
    if counts == Counts.UNIFORM:
        return counts if counts_borders or last.kind in (Kind.FOLD, Kind.SLIDE, Kind.PAIRS) else None
    counts_itself = counts_borders and _sees_counts(grid, last, finish)
    if counts != Counts.COUNTED and (last.kind == Kind.FOLD or counts_itself):
        return Counts.BY_RUNS
    takes_table = last.kind == Kind.SLIDE and (numbers.reciprocal or last.brushed)
    return counts if takes_table and counts == Counts.TABULATED else None


def _is_plain_mean(grid: Grid, step: Step, last: Step, finish: Finish) -> bool:
    """Whether codes keep their scale, and are divided by one number or by the elements that `last` itself takes."""
    if step.kind not in (Kind.DIVIDE, Kind.REQUANTIZE):
        return False
    (source, target), divisor = finish.reduction.quants, step.numbers.divisor
    if step.counts == Counts.UNIFORM:
        whole = not any(axis.windows.clipped for axis in grid.axes) and divisor == finish.taps
        counts = (whole or not source.zero_point) and finish.taps <= divisor <= 2**31 >> 8 * SIZE[step.target]
    else:
        counts = _sees_counts(grid, last, finish) and step.counts != Counts.COUNTED and not divisor
    return counts and source == target and step.numbers.rounding < Rounding.FP32


def _divides_codes(grid: Grid, step: Step, last: Step, finish: Finish) -> bool:
    """Whether `last` has a loop that does what `step` would."""
    if last.kind == Kind.ROLL:
        plain = step.kind == Kind.DIVIDE and step.numbers.divisor <= finish.taps
        return plain and last.source <= Type.I8 and not finish.padding_counts
    if last.kind == Kind.GLIDE:
        suits = last.axes == 1 << H | 1 << W and is_best_divided(grid, last.source)
        return suits and step.numbers.divisor <= finish.taps and _is_plain_mean(grid, step, last, finish)
    return last.kind == Kind.TALLY and _is_plain_mean(grid, step, last, finish)


def _shift(grid: Grid, last: Step, finish: Finish) -> Shift | None:
    """Describe the division of whole windows of 2, 4 or 8 codes that are summed in pairs."""
    division = finish.steps[0]
    numbers, rule, taps = division.numbers, division.numbers.rounding, grid.taps((D, H)) * len(last.taps)
    in_pairs = last.kind == Kind.SLIDE and last.paired and not last.partial and last.skip == 2 and taps in (1, 2, 4)
    if (
        not (in_pairs or (last.kind == Kind.PAIRS and taps == 2))
        or last.source != division.target
        or last.source == Type.I16
    ):
        return None
    whole = numbers.divisor == 2 * taps and not any(axis.windows.clipped for axis in grid.axes)
    signed = last.source == Type.I8
    if not whole or (signed and rule in (Rounding.HALF_AWAY, Rounding.TRUNC)):
        return None
    parity = rule == Rounding.HALF_EVEN
    bias = 0 if rule in (Rounding.FLOOR, Rounding.TRUNC) else taps - parity
    return Shift(True, bias + signed * (taps << 8 * SIZE[last.source]), parity)
