"""The benchmark cases, and the one form in which every contestant sees them.

Whatever a case's layout and memory order, its bytes are a C-contiguous (N, C, *sizes) or (N, *sizes, C) array.
Inputs and answers travel in that *stored* form, so no contestant pays for a copy.
"""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Window(NamedTuple):
    """A window with one entry a pooled axis; the padding applies to both sides."""

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]


@dataclass(frozen=True)
class Case:
    """One row of a case table."""

    name: str
    operator: str
    dtype: str
    layout: str
    shape: tuple[int, ...]
    size: int | None = None  # the kernel, or an adaptive operator's output size
    stride: int | None = None
    padding: int | None = None
    fortran: bool = False
    ignore_nan: bool = False

    @property
    def family(self):
        """One of "window", "global" and "adaptive"."""
        return self.operator.rpartition("_")[0] or "window"

    @property
    def reduction(self):
        """One of "max", "min", "avg", "rms" and "argmax"."""
        return self.operator.rpartition("_")[2]

    @property
    def is_integer(self):
        return np.dtype(self.dtype).kind in "iu"

    @property
    def _axes(self):
        """The length of each named axis, outermost in memory first."""
        pairs = list(zip(self.layout, self.shape, strict=True))
        return dict(reversed(pairs) if self.fortran else pairs)

    @property
    def batch(self):
        return self._axes.get("N", 1)

    @property
    def channels(self):
        return self._axes.get("C", 1)

    @property
    def channels_last(self):
        return self.channels > 1 and list(self._axes)[-1] == "C"

    @property
    def sizes(self):
        return tuple(length for letter, length in self._axes.items() if letter in "DHW")

    @property
    def rank(self):
        return len(self.sizes)

    @property
    def pooled_axes(self):
        """The positions of the pooled axes in the stored form."""
        first = 1 if self.channels_last else 2
        return tuple(range(first, first + self.rank))

    @property
    def output_sizes(self):
        if self.family == "window":
            return tuple((length + 2 * self.padding - self.size) // self.stride + 1 for length in self.sizes)
        return (self.size or 1,) * self.rank

    @property
    def window(self):
        """The window that gives this case's answer, or None for adaptive bins of unequal size."""
        if self.family == "window":
            return Window((self.size,) * self.rank, (self.stride,) * self.rank, (self.padding,) * self.rank)
        if any(length % (self.size or 1) for length in self.sizes):
            return None
        kernel = tuple(length // (self.size or 1) for length in self.sizes)
        return Window(kernel, kernel, (0,) * self.rank)

    @property
    def is_tiled(self):
        """Whether the windows cover the input exactly once."""
        window = self.window
        if window is None or window.kernel != window.stride or any(window.padding):
            return False
        return all(length % kernel == 0 for length, kernel in zip(self.sizes, window.kernel, strict=True))

    def stored_shape(self, sizes):
        """The stored shape of an array with this case's batch and channels, and the given pooled sizes."""
        return (self.batch, *sizes, self.channels) if self.channels_last else (self.batch, self.channels, *sizes)

    def in_layout(self, stored):
        """View a stored input or result in the case's own layout and memory order."""
        sizes = (stored.shape[axis] for axis in self.pooled_axes)
        view = stored.reshape([next(sizes) if letter in "DHW" else length for letter, length in self._axes.items()])
        return view.T if self.fortran else view


def load(table):
    """Read the cases of a table in this directory."""
    with Path(__file__).with_name(table).open(newline="") as file:
        return [_parse(row) for row in csv.DictReader(file)]


def _parse(row):
    shape = tuple(int(length) for length in row["shape"].split("x"))
    geometry = [int(row[column]) if row[column] else None for column in ("kernel_or_output_size", "stride", "padding")]
    options = {"fortran": row.get("order") == "F", "ignore_nan": row.get("ignore") == "nan"}
    return Case(row["case"], row["operator"], row["dtype"], row["layout"], shape, *geometry, **options)
