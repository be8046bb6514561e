"""The steps that make an input ready for reducing, and the types in which its sums cannot wrap."""

import math
from typing import NamedTuple

from qpool._kernels import engine
from qpool._kernels.engine import Kind, Op, Type
from qpool._planning.memory import DType
from qpool._planning.reduction import Reduction
from qpool._planning.steps import SIZE, Hole, Numbers, Step, bits_of, type_of

# The most elements of each type whose sum fits lanes of each size.
_CAPACITY = {
    Type.U8: {2: 257, 4: 2**23, 8: 2**55},
    Type.I8: {2: 256, 4: 2**23, 8: 2**55},
    Type.U16: {4: 2**15, 8: 2**47},
    Type.I16: {4: 2**15, 8: 2**47},
    Type.U32: {8: 2**31},
    Type.I32: {8: 2**31},
}
_INTEGERS = {4: Type.I32, 8: Type.I64}
_LEAST_ROUGH_P = 1 / 8  # From here on, rough powers move a float32 norm by a small part of its last bit.


class Stream(NamedTuple):
    """One reduction of the input: `op` over what the `preparation` makes of it, which has type `type`."""

    preparation: list[Step]
    op: Op
    type: Type
    addend: Type  # The type whose range bounds each element.
    may_wrap: bool = False

    @property
    def idempotent(self) -> bool:
        return self.op < Op.SUM

    @property
    def capacity(self) -> float:
        """The most elements that one piece of a window may hold."""
        return math.inf if self.idempotent or SIZE[self.type] > 2 or self.type == Type.F16 else _CAPACITY[self.type][4]

    def total(self, count: int) -> Type:
        """Give the narrowest type that holds the reduction of `count` elements."""
        if self.type == Type.F16:
            return engine.lane_type(self.op, self.type)
        if self.idempotent or self.addend not in _CAPACITY:
            return self.type
        for size, capacity in _CAPACITY[self.addend].items():
            if count <= capacity:
                return _INTEGERS.get(size, Type.U16 if self.addend == Type.U8 else Type.I16)
        return Type.I64 if self.may_wrap else Type.I128


def convert(source: Type, target: Type) -> list[Step]:
    if source == target:
        return []
    if Type.F16 in (source, target) and Type.F32 not in (source, target):
        return convert(source, Type.F32) + convert(Type.F32, target)
    return [Step(Kind.CONVERT, source, target)]


def power_step(source: Type, power: float, p: float, dtype: DType) -> Step:
    """Give either power of an Lp norm of `dtype`. The root multiplies the error of the first by 1 / p."""
    return Step(Kind.POWER, source, Type.F64, Numbers(power=power, rough=dtype.itemsize <= 4 and p >= _LEAST_ROUGH_P))


def hole_of(value: float, dtype: DType) -> Hole:
    """Describe the bit patterns that equal `value`: one, or both zeros, or every NaN."""
    everything, bits = (1 << 8 * dtype.itemsize) - 1, bits_of(value, dtype)
    magnitude = everything >> 1
    if dtype.kind == "f" and math.isnan(value):
        first = bits_of(math.inf, dtype) + 1
        return Hole(magnitude, first, magnitude - first)
    if dtype.kind == "f" and bits & magnitude == 0:
        return Hole(magnitude)
    return Hole(everything, bits)


def demotion(reduction: Reduction, dtype: DType, undo: bool = False) -> list[Step]:
    """Give the step that makes the demoted value the identity, or with `undo` its inverse.

    The values that it would beat each move by one towards it, and so keep their order. They must be one range of bit
    patterns, so floats must all have one sign.
    """
    if reduction.demoted is None:
        return []
    ends = reduction.demoted, reduction.identity(dtype)
    leaving, entering = ends[::-1] if undo else ends
    rising = (dtype.kind != "f" and reduction.mode == "max") != undo
    numbers = Numbers(hole=hole_of(leaving, dtype), fill=bits_of(entering, dtype), rising=rising)
    return [Step(Kind.ROTATE, type_of(dtype), type_of(dtype), numbers)]


def _as_zero_or_one(dtype: DType) -> list[Step]:
    """NumPy takes any non-zero byte as True, and some image libraries hand it 255."""
    return [Step(Kind.PRESENT, Type.U8, Type.U8, Numbers(hole=hole_of(0, dtype)))] if dtype.kind == "b" else []


def streams_of(reduction: Reduction, dtype: DType) -> list[Stream]:
    """Give the stream that counts what is present, if any may be missing, and then that of the values."""
    counting = [] if reduction.ignore is None else [_presence_stream(reduction, reduction.ignore, dtype)]
    return [*counting, value_stream(reduction, dtype)]


def _presence_stream(reduction: Reduction, ignore: float, dtype: DType) -> Stream:
    holes = Numbers(hole=hole_of(ignore, dtype), fill=bits_of(reduction.identity(dtype), dtype))
    steps = [*_as_zero_or_one(dtype), Step(Kind.PRESENT, type_of(dtype), Type.U8, holes)]
    return Stream(steps, Op.SUM, Type.U8, Type.U8)


def value_stream(reduction: Reduction, dtype: DType) -> Stream:
    """If elements may be missing, it reads what the stream that counts them leaves: the input with its holes filled."""
    element, mode, is_float = type_of(dtype), reduction.mode, dtype.kind == "f"
    if mode in ("max", "min"):
        ops = (Op.BARE_MAX, Op.BARE_MIN) if element >= Type.F32 else (Op.MAX, Op.MIN)
        return Stream(demotion(reduction, dtype), ops[mode == "min"], element, element)
    steps = _as_zero_or_one(dtype) if reduction.ignore is None else []
    if mode == "rms" or (mode == "lp" and reduction.p == 2):
        return Stream(steps, Op.SQUARES, element, element)
    if mode == "lp":
        real = max(element, Type.F32)
        steps += [*convert(element, real), power_step(real, reduction.p, reduction.p, dtype)]
        return Stream(steps, Op.SUM, Type.F64, Type.F64)
    summed = element
    if is_float and reduction.dtype == "float64":
        summed = Type.F64
    elif not is_float and dtype.itemsize == 8 and mode == "sum":  # Wraps as np.sum does, whatever the sign.
        return Stream(steps, Op.SUM, Type.I64, element)
    elif not is_float and dtype.itemsize >= 4:
        summed = Type.I64 if dtype.itemsize == 4 else Type.I128
    return Stream(steps + convert(element, summed), Op.SUM, summed, element, may_wrap=mode == "sum")
