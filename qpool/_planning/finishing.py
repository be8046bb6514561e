"""The steps from a tile's sums or extremes to its results: dividing, requantizing, clamping, marking as missing."""

import math
from dataclasses import dataclass, field

import numpy as np

from qpool._kernels import engine, targets
from qpool._kernels.engine import Counts, Kind, Op, Rounding, Type
from qpool._planning import bins
from qpool._planning.geometry import Windows
from qpool._planning.memory import Array, DType
from qpool._planning.reduction import Reduction
from qpool._planning.steps import SIZE, SLACK, Numbers, Step, bits_of, dtype_of, type_of
from qpool._planning.streams import convert, demotion, power_step, streams_of

# Up to this divisor a float32 mean multiplies by the reciprocal, which is several times faster than dividing.
# n * (1 / n) is exactly 1 for all of them; the first exception is 41. Any float mean does so for a power of two.
_LARGEST_RECIPROCAL = 40

# Measured: finishing the borders apart costs more than a table of counts if a row has fewer elements than this, in
# all or for each clipped window, unless a pixel has so many channels.
_SHORT_ROW, _BORDER, _WIDE_PIXEL = 96, 32, 16
_WIDE_BIN = 128  # The same for the elements of one adaptive window, in all the planes of a tile.

_LOADED = (Type.U8, Type.I8, Type.U16, Type.I16, Type.I32)  # AVERAGE and REQUANTIZE convert these as they load them.


@dataclass
class Finish:
    """Builds the steps for one reduction. The last of `windows` lie along a row, and `taps` bounds a count."""

    reduction: Reduction
    windows: list[Windows]
    channels: int
    taps: int
    dtype: DType
    result: DType
    counted: Type  # The total of the first stream, which counts the present elements if any may be missing.
    planes: int = 1  # In a tile.
    steps: list[Step] = field(default_factory=list)
    padding_counts: bool = False
    count_type: Type = Type.F32

    def build(self, total: Type) -> None:
        reduction, result = self.reduction, self.result
        if reduction.ignore is not None:
            self.count_type = self.counted if self.counted <= Type.I32 else Type.F64
        extreme = reduction.mode in ("max", "min")
        if extreme and result == np.float16:
            self._finish_halves(total)
        elif result.kind == "f":
            if reduction.mode == "lp" and reduction.p != 2:
                self.steps += [power_step(total, 1 / reduction.p, reduction.p, self.dtype)]
            elif not extreme and reduction.mode != "sum":
                total = self._average(total)
            self.steps += self.clamping(total)
            self.steps += convert(total, type_of(result))
        elif reduction.mode == "sum":
            self.steps += convert(total, Type.I64)
        elif not extreme:
            self._requantize(total, *self._counting())
        elif reduction.quants[0] != reduction.quants[1]:
            self._requantize(total, Numbers(divisor=1), Counts.UNIFORM, 1)
        else:
            self.steps += self.clamping(total)
        self.steps += demotion(reduction, result, undo=True)
        if reduction.ignore is not None:
            self._restore(reduction.ignore)
        for step in self.steps:
            step.numbers.count_type = self.count_type

    def _finish_halves(self, total: Type) -> None:
        """Finish extremes of float16, which are ranks unless they were gathered elsewhere."""
        if total == Type.U16:
            self.steps.append(Step(Kind.UNRANK, total, Type.F16, Numbers(op=Op[self.reduction.mode.upper()])))
        if clamping := self.clamping(Type.F32):
            self.steps += [*convert(Type.F16, Type.F32), *clamping, *convert(Type.F32, Type.F16)]

    def _restore(self, ignore: float) -> None:
        reduction, result = self.reduction, type_of(self.result)
        if math.isnan(ignore) and (reduction.mode, reduction.min_count, reduction.divisor) == ("avg", 1, None):
            return  # The mean of nothing is 0 / 0 already.
        with np.errstate(over="ignore"):
            fill = bits_of(np.array(ignore).astype(self.dtype).item(), self.result)
        numbers = Numbers(min_count=min(reduction.min_count, self.taps + 1), fill=fill)
        self.steps.append(Step(Kind.RESTORE, result, result, numbers, Counts.COUNTED))

    def _counting(self) -> tuple[Numbers, Counts, int]:
        """Say how each window's count and divisor are found, and bound them both."""
        reduction, axes = self.reduction, self.windows
        divisor = 1 if reduction.mode == "lp" else reduction.divisor or 0
        largest = max(self.taps, divisor)
        if reduction.count_include_pad and not divisor:
            largest = math.prod(windows.kernel for windows in axes)
            self.padding_counts = any(windows.overrun > windows.after for windows in axes)
            divisor = 0 if self.padding_counts else largest
        has_zero = reduction.quants[0].zero_point != 0
        if reduction.ignore is not None:
            counts = Counts.COUNTED if has_zero or not divisor else Counts.UNIFORM
        elif not any(windows.clipped for windows in axes) or (divisor and not has_zero):
            counts = Counts.UNIFORM
        elif self.padding_counts and has_zero:
            counts = Counts.BY_RUNS
        else:
            counts = Counts.TABULATED if self._is_best_tabulated() else Counts.BY_RUNS
        return (
            Numbers(count=self.taps, divisor=divisor or (self.taps if counts == Counts.UNIFORM else 0)),
            counts,
            largest,
        )

    def _is_best_tabulated(self) -> bool:
        """Whether a table of counts costs less than a call for each box of like windows."""
        columns = self.windows[-1]
        if columns.adaptive:
            small = self.channels * self.planes < _WIDE_BIN
            return self.channels < _WIDE_PIXEL or (small and not bins.are_few(self.windows))
        short = columns.outputs * self.channels < max(_SHORT_ROW, _BORDER * columns.borders)
        return self.channels < _WIDE_PIXEL and (short or self.result.kind == "f")

    def _average(self, total: Type) -> Type:
        numbers, counts, largest = self._counting()
        quant = self.reduction.quants[0]
        numbers.input_zero, numbers.input_scale = quant.zero_point, quant.scale
        numbers.root = self.reduction.mode != "avg"
        real = total
        if self.dtype.kind != "f":
            exact = largest << 8 * self.dtype.itemsize <= 2**24 and self.reduction.input_quant is None
            real = Type.F32 if exact and self.result.itemsize == 4 else Type.F64
        elif counts != Counts.UNIFORM and (largest >= 2**24 or self.count_type == Type.F64):
            real = Type.F64
        else:
            short = real == Type.F32 and (numbers.divisor or largest) <= _LARGEST_RECIPROCAL
            numbers.reciprocal = short or numbers.divisor.bit_count() == 1
        source = total if total in _LOADED else real
        self._scale(total, Step(Kind.AVERAGE, source, real, numbers, counts), real)
        return real

    def _scale(self, total: Type, step: Step, real: Type) -> None:
        step.numbers.real = real
        if step.counts == Counts.TABULATED:
            self.count_type = real
        self.steps += [*convert(total, step.source), step]

    def _requantize(self, total: Type, numbers: Numbers, counts: Counts, largest: int) -> None:
        source, target = self.reduction.quants
        code, bits = type_of(self.result), 8 * self.result.itemsize
        numbers.input_zero, numbers.input_scale = source.zero_point, source.scale
        numbers.output_zero, numbers.output_scale = target.zero_point, target.scale
        numbers.rounding = rule = Rounding[self.reduction.rounding.upper()]
        numbers.low, numbers.high = self.reduction.code_range(self.result)
        plain = source == target and rule < Rounding.FP32 and numbers.divisor in (0, largest)
        signed_sums = bits == 8 and SIZE[total] == 2 and largest <= 128  # Even those of uint8 then fit int16.
        by_table = counts == Counts.TABULATED and signed_sums and not numbers.divisor
        if plain and bits <= 16 and largest << bits <= 2**30 and (by_table or counts < Counts.TABULATED):
            sums = total if largest <= 256 else Type.I32  # With its offset and bias, a sum of bytes then fits uint16.
            self.steps += [*convert(total, sums), Step(Kind.DIVIDE, sums, code, numbers, counts)]
            return
        # No numerator passes `bound`. While a type holds it with a bit to spare, rounding a quotient is exact.
        bound = 2 * largest << bits
        ratio = source.scale / target.scale
        if bound > (2**27 if rule == Rounding.FIXED_POINT else 2**52):
            self.count_type = Type.F64
            self._scale(total, Step(Kind.REQUANTIZE_EXACTLY, Type.I128, code, numbers, counts), Type.F64)
            return
        tame = ratio == 1 or (bits == 8 and 2**-30 < ratio < 2**30)
        real = Type.F32 if bound <= 2**23 and rule != Rounding.FIXED_POINT and tame else Type.F64
        self._scale(total, Step(Kind.REQUANTIZE, total if total in _LOADED else Type.I64, code, numbers, counts), real)

    def clamping(self, type: Type) -> list[Step]:
        clamp, dtype = self.reduction.clamp, self.result
        if clamp is None:
            return []
        if dtype.kind == "f":
            dtype, clamp = np.dtype(f"f{SIZE[type]}"), (float(clamp[0]), float(clamp[1]))
        else:
            clamp = self.reduction.code_range(dtype)
        return [Step(Kind.CLAMP, type, type, Numbers(floor=bits_of(clamp[0], dtype), ceiling=bits_of(clamp[1], dtype)))]


def finish_totals(
    reduction: Reduction, taps: int, dtype: DType, type: Type, totals: Array, counts: Array | None = None
) -> Array:
    """Finish a global reduction of `taps` elements whose totals were gathered elsewhere, as a tile is finished."""
    counted = streams_of(reduction, dtype)[0].total(taps)
    finish = Finish(reduction, [Windows(taps, 1, taps)], 1, taps, dtype, reduction.result_dtype(dtype), counted)
    finish.build(type)
    data = _bytes_as(type, totals)
    present = None if counts is None else np.append(_bytes_as(finish.count_type, counts), np.zeros(SLACK, np.uint8))
    for step in finish.steps:
        source, data = np.append(data, np.zeros(SLACK, np.uint8)), np.empty(totals.size * SIZE[step.target], np.uint8)
        extra = present if step.counts == Counts.COUNTED else None
        engine.map_elements(targets.active.loops, step, source, data, extra)
    return data.view(finish.result).reshape(totals.shape)


def _bytes_as(type: Type, values: Array) -> Array:
    if type == Type.I128:
        return np.frombuffer(b"".join(int(each).to_bytes(16, "little", signed=True) for each in values.flat), np.uint8)
    return values.astype(dtype_of(type)).ravel().view(np.uint8)
