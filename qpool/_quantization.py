"""The meaning of integer codes."""

import struct
from dataclasses import dataclass
from typing import Any

from qpool._checks import integer, real, shown

_SMALLEST_SCALE = 2.0**-126
_LARGEST_SCALE = (2 - 2.0**-23) * 2.0**127


@dataclass(frozen=True)
class Quant:
    """Affine quantization: ``real = scale * (code - zero_point)``.

    Parameters
    ----------
    scale : float
        A positive normal number. It is rounded to float32, as the runtimes store it.
    zero_point : int
        The code of real zero. It must fit the dtype of the array that it describes.

    Examples
    --------
    >>> qpool.Quant(0.5, 128)
    Quant(scale=0.5, zero_point=128)
    """

    scale: float
    zero_point: int = 0

    def __post_init__(self) -> None:
        if not _SMALLEST_SCALE <= real("Quant: scale", self.scale) <= _LARGEST_SCALE:
            raise ValueError(f"Quant: scale must be a positive, normal, finite float32, got {shown(self.scale)}")
        object.__setattr__(self, "scale", struct.unpack("f", struct.pack("f", self.scale))[0])
        object.__setattr__(self, "zero_point", integer("Quant: zero_point", self.zero_point, -(2**31), 2**32 - 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scale, self.zero_point)
