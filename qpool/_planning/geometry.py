"""Where the windows lie along each axis."""

import math
from typing import NamedTuple

Shape = tuple[int, ...]


class Windows(NamedTuple):
    """The windows along one axis. Adaptive ones have no stride, and `kernel` is the longest."""

    size: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    adaptive: bool = False

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def positions(self) -> int:
        """Those from the start of the first window to that of the last."""
        return (self.outputs - 1) * self.stride + 1

    @property
    def fits_margins(self) -> bool:
        """Whether the padding is short enough to be written out beside each row."""
        return self.extent <= 4 * self.size + 64

    @property
    def kept(self) -> bool:
        return self.kernel == 1 and self.outputs == self.size and self.stride == 1 and not self.adaptive

    @property
    def whole(self) -> bool:
        """Whether there is one window, which is exactly the axis."""
        return self.outputs == 1 and self.kernel == self.size and self.dilation == 1 and self.before == 0

    @property
    def overrun(self) -> int:
        """How far the last window reaches past the input."""
        if self.adaptive:
            return 0
        return max((self.outputs - 1) * self.stride - self.before + self.extent - self.size, 0)

    @property
    def clipped(self) -> bool:
        """Whether the windows differ in their number of real elements, or may."""
        return self.adaptive or self.before > 0 or self.overrun > 0

    @property
    def borders(self) -> int:
        """A bound on the sliding windows that are clipped."""
        return ceil_div(self.before, self.stride) + ceil_div(self.overrun, self.stride)

    @property
    def most_taps(self) -> int:
        """A bound on the real elements in a window."""
        return min(self.kernel, ceil_div(self.size, self.dilation))

    @property
    def mean_bin(self) -> float:
        """The mean length of adaptive windows. Neighbours share an element wherever a boundary falls inside one."""
        return (self.size - math.gcd(self.size, self.outputs)) / self.outputs + 1

    @property
    def inner(self) -> range:
        """The sliding windows that are not clipped."""
        end = min((self.size + self.before - self.extent) // self.stride + 1, self.outputs)
        return range(ceil_div(self.before, self.stride), 0 if self.adaptive else end)

    def part(self, first: int, end: int) -> tuple[int, "Windows"]:
        """Give where some sliding windows start to read, and their geometry within what they read."""
        start = first * self.stride - self.before
        low, high = max(start, 0), min((end - 1) * self.stride - self.before + self.extent, self.size)
        after, stride = self.after * (high == self.size), self.stride if end - first > 1 else 1
        return low, self._replace(size=high - low, outputs=end - first, stride=stride, before=low - start, after=after)


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def kept_axis(size: int) -> Windows:
    return Windows(size, size)


def sliding_windows(
    size: int, kernel: int, stride: int, dilation: int, padding: str | tuple[int, int], ceil_mode: bool
) -> Windows:
    """Lay windows along an axis, and check that there are some and that each holds an element."""
    if size == 0 and kernel == stride == 1 and padding in ((0, 0), "valid", "same", "same_lower"):
        return kept_axis(0)
    extent = (kernel - 1) * dilation + 1
    if isinstance(padding, str):
        total = 0 if padding == "valid" else max((ceil_div(size, stride) - 1) * stride + extent - size, 0)
        before = ceil_div(total, 2) if padding == "same_lower" else total // 2
        after, ceil_mode = total - before, False
    else:
        before, after = padding
    room = size + before + after - extent
    outputs = (ceil_div(room, stride) if ceil_mode else room // stride) + 1
    if ceil_mode and (outputs - 1) * stride >= size + before:
        outputs -= 1
    windows = Windows(size, outputs, kernel, stride if outputs > 1 else 1, dilation if kernel > 1 else 1, before, after)
    if outputs < 1 or size == 0 or _has_empty_window(windows):
        fault = "no window fits" if outputs < 1 else "a window holds no input element"
        raise ValueError(
            f"{fault} on an axis of size {size}, with kernel {kernel}, stride {stride}, dilation {dilation} "
            f"and padding ({before}, {after})"
        )
    return windows


def adaptive_windows(size: int, outputs: int) -> Windows:
    """Cut an axis into `outputs` bins, as ordinary windows if its size is within one of a multiple of that."""
    if size == 0:
        raise ValueError("a window holds no input element on an axis of size 0")
    stride, excess = divmod(size, outputs)
    if stride and excess <= 1:
        return Windows(size, outputs, stride + excess, stride if outputs > 1 else 1)
    if excess == outputs - 1:
        return Windows(size, outputs, stride + 2, stride + 1, before=1, after=1)
    return Windows(size, outputs, min(stride + 2, size), adaptive=True)


def _has_empty_window(windows: Windows) -> bool:
    size, outputs, _, stride, dilation, before, _, _ = windows
    if before >= windows.extent or (outputs - 1) * stride - before >= size:
        return True
    if dilation <= size:
        return False
    # A window that starts at s < 0 steps over the input if s % dilation >= size. Count those without listing them.
    count, first = min(ceil_div(before, stride), outputs), -before % dilation
    return _floor_sum(count, stride, first + dilation - size, dilation) > _floor_sum(count, stride, first, dilation)


def _floor_sum(count: int, slope: int, offset: int, divisor: int) -> int:
    """Sum (slope * i + offset) // divisor for i in range(count), by Euclid's algorithm."""
    if count == 0:
        return 0
    whole = slope // divisor * count * (count - 1) // 2 + offset // divisor * count
    slope, offset = slope % divisor, offset % divisor
    rest, offset = divmod(slope * count + offset, divisor)
    return whole + _floor_sum(rest, divisor, offset, slope)
