"""The steps that the engine runs on each tile, and the types that they work in."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qpool._kernels import engine
from qpool._kernels.engine import Counts, Kind, Op, Rounding, Type
from qpool._planning.memory import DType

SLACK = 512  # Bytes after every buffer, for the loops that run past the end by up to four vectors.
SIZE = {type: engine.type_size(type) for type in Type}
_TYPES = {"b1": Type.U8, **{f"{type.name[0].lower()}{SIZE[type]}": type for type in Type}}


def type_of(dtype: DType) -> Type:
    return _TYPES[dtype.str[1:]]


def dtype_of(type: Type) -> DType:
    return np.dtype(f"{type.name[0].lower()}{SIZE[type]}")


def bits_of(value: float, dtype: DType) -> int:
    """Give the bits of `value` once cast to a native dtype."""
    with np.errstate(over="ignore"):
        return int.from_bytes(np.array(value).astype(dtype).tobytes(), "little")


class Hole(NamedTuple):
    """The bit patterns of a missing element; engine.pxd says what each field means."""

    mask: int = 0
    first: int = 0
    spread: int = 0


@dataclass
class Numbers:
    """The constants of an element-by-element step; engine.pxd says what each means."""

    count: int = 1
    divisor: int = 0
    input_zero: int = 0
    output_zero: int = 0
    min_count: int = 1
    input_scale: float = 1.0
    output_scale: float = 1.0
    power: float = 1.0
    rounding: Rounding = Rounding.HALF_EVEN
    real: Type = Type.F32
    count_type: Type = Type.F32
    reciprocal: bool = False
    root: bool = False
    rough: bool = False
    streamed: bool = False
    near: bool = False
    low: int = 0
    high: int = 0
    hole: Hole = field(default_factory=Hole)
    fill: int = 0
    floor: int = 0
    ceiling: int = 0
    rising: bool = False
    op: Op = Op.MAX


class Shift(NamedTuple):
    """Division by a power of two within a fold; engine.pxd says what each field means."""

    divides: bool = False
    bias: int = 0
    parity: int = 0


@dataclass
class Step:
    """One step; driver/program.pxi says what each field means."""

    kind: Kind
    source: Type
    target: Type
    numbers: Numbers = field(default_factory=Numbers)
    counts: Counts = Counts.UNIFORM
    op: Op = Op.SUM
    axes: int = 0
    gap: int = 0
    margins: bool = False
    hemmed: bool = False
    even: bool = False
    optional: bool = False
    reach: int = 0
    reach_before: int = 0
    pass_taps: int = 0
    row_pixels: int = 0
    by_columns: bool = False
    shift: Shift = field(default_factory=Shift)
    skip: int = 1
    paired: bool = False
    partial: int = 0
    spread: int = 1
    brushed: int = 0
    scaled: bool = False
    bypasses: bool = False
    singly: bool = False
    two_streams: bool = False
    prefetching_threads: int = 0
    lead: int = 0
    band_rows: int = 0
    longest_gap: int = 0
    relays: bool = False
    descends: bool = False
    direct: bool = False
    permutes_bytes: bool = False
    turns: bool = False
    taps: list[tuple[int, int]] = field(default_factory=list)  # (rung of the ladder, pixel) along a row.
    offset: int = -1
    masked: int = -1
    masked_gap: int = 0
    ledger: int = 0
    first_tap: int = 0
    tap_count: int = 0
