"""What a reduction computes, whatever its windows, and which dtypes it takes and gives."""

import math
from typing import Literal, NamedTuple

import numpy as np

from qpool._planning.memory import DType
from qpool._quantization import Quant

Mode = Literal["max", "min", "avg", "sum", "rms", "lp"]

UNIT = Quant(1.0)


class Reduction(NamedTuple):
    mode: Mode
    input_quant: Quant | None = None
    output_quant: Quant | None = None
    rounding: str = "half_even"
    clamp: tuple[float, float] | None = None
    ignore: float | None = None
    min_count: int = 1
    count_include_pad: bool = False
    divisor: int | None = None
    dtype: str | None = None
    p: float = 2.0
    demoted: float | None = None  # A value that loses to every other, in an extreme. Only `simplified` sets it.

    @property
    def quants(self) -> tuple[Quant, Quant]:
        return self.input_quant or UNIT, self.output_quant or self.input_quant or UNIT

    def result_dtype(self, dtype: DType) -> DType:
        """Give the result's dtype for an input's, or say why the parameters do not suit it."""
        dtype = dtype.newbyteorder("=")
        if self.mode in ("rms", "lp") and dtype.kind != "f":
            raise TypeError(f"the input must be float16, float32 or float64, got {dtype}")
        result = dtype
        if self.dtype is not None:
            result = np.dtype(self.dtype)
        elif self.mode == "sum" and dtype.kind != "f":
            result = np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
        elif self.mode == "avg" and (dtype.kind == "b" or dtype.itemsize == 8):
            result = np.dtype(np.float64)
        for name, quant in (("input_quant", self.input_quant), ("output_quant", self.output_quant)):
            if quant is not None:
                _check_quant(name, quant, dtype)
        if self.ignore is not None and dtype.kind != "f" and not _holds(dtype, self.ignore):
            raise ValueError(f"ignore must be a value that {dtype} can hold, got {self.ignore}")
        if self.clamp is not None and result.kind != "f":
            low, high = integer_range(result)
            whole = all(math.isinf(bound) or bound == int(bound) for bound in self.clamp)
            if not whole or self.clamp[0] > high or self.clamp[1] < low:
                raise ValueError(f"clamp must be whole numbers that admit some {result} code, got {self.clamp}")
        return result

    def identity(self, dtype: DType) -> float:
        """Give the value that changes no result."""
        if self.mode not in ("max", "min"):
            return 0
        return ((-math.inf, math.inf) if dtype.kind == "f" else integer_range(dtype))[self.mode == "min"]

    def simplified(self, dtype: DType) -> "Reduction":
        """Drop a clamp that admits every code, and an `ignore` that needs no counts.

        That is the identity of an extreme or a sum, which a window of nothing else gives anyway, or a value that can be
        demoted to it (`streams.demotion`).
        """
        if self.clamp is not None:
            result = self.result_dtype(dtype)
            if result.kind in "iu" and self.code_range(result) == integer_range(result):
                return self._replace(clamp=None).simplified(dtype)
        plain = self.min_count == 1 and self.clamp is None and self.quants[0] == self.quants[1]
        if self.ignore is None or not plain or self.mode not in ("max", "min", "sum"):
            return self
        identity = self.identity(dtype)
        if self.ignore == identity:
            return self._replace(ignore=None)
        # No float may become subnormal, which a CPU can be set to take for zero.
        one_sign = dtype.kind == "f" and self.ignore * math.copysign(1, identity) >= float(np.finfo(dtype).tiny)
        demotes = self.mode != "sum" and (one_sign or dtype.kind in "iu")
        return self._replace(ignore=None, demoted=self.ignore) if demotes else self

    def divides_codes(self, dtype: DType) -> bool:
        """Whether each result is a code of the same scale as the input's, and the mean of its window."""
        plain = self.quants[0] == self.quants[1] and self.dtype is None and self.clamp is None
        return plain and self.mode == "avg" and dtype.kind in "iu"

    def divides_by_taps(self, dtype: DType) -> bool:
        """Whether it also takes only a sum, a count of the window's taps and a rule for ties to find that mean."""
        offset = self.count_include_pad and self.quants[0].zero_point
        counts = self.divisor is None and self.ignore is None and not offset
        return counts and self.rounding not in ("fp32", "fixed_point") and self.divides_codes(dtype)

    def code_range(self, dtype: DType) -> tuple[int, int]:
        low, high = integer_range(dtype)
        return (int(max(low, self.clamp[0])), int(min(high, self.clamp[1]))) if self.clamp else (low, high)


def integer_range(dtype: DType) -> tuple[int, int]:
    half = 1 << (8 * dtype.itemsize - 1)
    return (0, 1) if dtype.kind == "b" else (0, 2 * half - 1) if dtype.kind == "u" else (-half, half - 1)


def _holds(dtype: DType, value: float) -> bool:
    low, high = integer_range(dtype)
    return low <= value <= high and value == int(value)


def _check_quant(name: str, quant: Quant, dtype: DType) -> None:
    if dtype.kind not in "iu" or dtype.itemsize > 4:
        raise TypeError(f"{name} needs 8-, 16- or 32-bit integer codes, got {dtype}")
    if not _holds(dtype, quant.zero_point):
        raise ValueError(f"{name}'s zero point must be a {dtype} code, got {quant.zero_point}")
