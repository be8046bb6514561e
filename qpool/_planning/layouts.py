"""From a layout and window parameters to the windows along every axis of an array."""

import math
from typing import NamedTuple, TypeVar

from qpool._checks import LARGEST
from qpool._planning.geometry import Shape, Windows, adaptive_windows, kept_axis, sliding_windows

Padding = int | str | tuple[int | tuple[int, int], ...]
Entry = TypeVar("Entry")


def spatial_axes(layout: str | None, rank: int) -> list[int]:
    """Give the axes that per-axis arguments and plane indices refer to."""
    if rank == 0:
        raise ValueError("the input must have at least one axis, got shape ()")
    if layout is None:
        return list(range(rank))
    if len(layout) != rank:
        raise ValueError(f"layout {layout!r} names {len(layout)} axes, but the input has {rank}")
    return [axis for axis, letter in enumerate(layout) if letter in "DHW"]


def refuse_to_guess(layout: str | None, shape: Shape, what: str) -> None:
    if layout is None and len(shape) >= 3:
        example = {3: "'HWC', 'CHW' or 'DHW'", 4: "'NHWC' or 'NCHW'"}.get(len(shape), "'NCDHW'")
        raise ValueError(f"{what} is ambiguous for shape {shape}: name the axes with layout=, such as {example}")


def per_axis(name: str, value: Entry | tuple[Entry, ...], count: int) -> tuple[Entry, ...]:
    if not isinstance(value, tuple):
        return (value,) * count
    if len(value) != count:
        raise ValueError(f"{name} must have one entry for each of the {count} pooled axes, got {value}")
    return value


def _check_pooled(windows: list[Windows]) -> list[Windows]:
    pooled = [axis for axis in windows if not axis.kept]
    if len(pooled) > 3:
        raise ValueError(f"at most three axes can be pooled, got {len(pooled)}")
    taps = math.prod(axis.kernel for axis in pooled)
    if taps > LARGEST << 16:
        raise ValueError(f"a window can have at most 2**56 taps, got {taps}")
    return windows


class Sliding(NamedTuple):
    """Windows of one size at a regular stride."""

    kernel: int | Shape
    stride: int | Shape | None = None
    padding: Padding = 0
    dilation: int | Shape = 1
    ceil_mode: bool = False
    layout: str | None = None

    def each_axis(self, count: int) -> list[tuple[int, int, int, str | tuple[int, int]]]:
        """Give the kernel, stride, dilation and padding of each of `count` spatial axes."""
        kernels: Shape = per_axis("kernel", self.kernel, count)
        strides: Shape = kernels if self.stride is None else per_axis("stride", self.stride, count)
        dilations: Shape = per_axis("dilation", self.dilation, count)
        paddings: tuple[int | str | tuple[int, int], ...] = per_axis("padding", self.padding, count)
        for kernel, dilation in zip(kernels, dilations, strict=True):
            if (kernel - 1) * dilation > LARGEST:
                raise ValueError(f"a window can span at most {LARGEST}, got kernel {kernel} with dilation {dilation}")
        pairs = [(padding, padding) if isinstance(padding, int) else padding for padding in paddings]
        return list(zip(kernels, strides, dilations, pairs, strict=True))

    def check_axes(self, shape: Shape) -> list[int]:
        for name, value in (("kernel", self.kernel), ("stride", self.stride)):
            if isinstance(value, int):
                refuse_to_guess(self.layout, shape, f"the scalar {name} {value}")
        return spatial_axes(self.layout, len(shape))

    def windows(self, shape: Shape) -> list[Windows]:
        windows, axes = [kept_axis(size) for size in shape], self.check_axes(shape)
        for axis, parameters in zip(axes, self.each_axis(len(axes)), strict=True):
            windows[axis] = sliding_windows(shape[axis], *parameters, self.ceil_mode)
        return _check_pooled(windows)


class Adaptive(NamedTuple):
    """A given number of bins along each axis."""

    output_size: int | tuple[int | None, ...] | None
    layout: str | None = None

    def windows(self, shape: Shape) -> list[Windows]:
        if isinstance(self.output_size, int):
            refuse_to_guess(self.layout, shape, f"the scalar output_size {self.output_size}")
        windows, axes = [kept_axis(size) for size in shape], spatial_axes(self.layout, len(shape))
        sizes: tuple[int | None, ...] = per_axis("output_size", self.output_size, len(axes))
        for axis, outputs in zip(axes, sizes, strict=True):
            if outputs is not None:
                windows[axis] = adaptive_windows(shape[axis], outputs)
        return _check_pooled(windows)


class Global(NamedTuple):
    """One window over all the spatial axes."""

    layout: str | None = None
    keepdims: bool = True

    def windows(self, shape: Shape) -> list[Windows]:
        refuse_to_guess(self.layout, shape, "global pooling")
        windows, axes = [kept_axis(size) for size in shape], spatial_axes(self.layout, len(shape))
        no_results = any(size == 0 for axis, size in enumerate(shape) if axis not in axes)
        for axis in axes:
            windows[axis] = adaptive_windows(max(shape[axis], no_results), 1)
        return _check_pooled(windows)


class Fixed(NamedTuple):
    """Windows that are already laid out, for one block of a larger array."""

    laid_out: tuple[Windows, ...]

    def windows(self, shape: Shape) -> list[Windows]:
        return list(self.laid_out)
