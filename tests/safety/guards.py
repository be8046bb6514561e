"""Arrays fenced by inaccessible pages: touching a byte just outside the view kills the process."""

import ctypes
import math
import mmap

import numpy as np

PAGE = mmap.PAGESIZE
PROT_NONE = 0


class Guarded:
    """An `array` whose memory is cut into blocks, each with an inaccessible page before and after it.

    `order` lists the axes from the outermost in memory to the innermost. The first `split` of them step from
    block to block: 0 makes the array one block, and all but one make a block of each pixel or row. Inside a
    block, `gap` unused elements follow each innermost run. A block touches the guard after it if `at_end`, and
    otherwise the one before it. Every accessible byte starts as `filler`.
    """

    def __init__(self, shape, dtype, *, order=None, split=0, gap=0, at_end=True, filler=0xA5):
        order = list(range(len(shape)) if order is None else order)
        outer, inner = order[:split], order[split:]
        itemsize = np.dtype(dtype).itemsize
        strides = [0] * len(shape)

        step = extent = itemsize
        for axis in reversed(inner):
            strides[axis] = step
            extent += (shape[axis] - 1) * step
            step *= shape[axis] + (gap if axis == inner[-1] else 0)
        room = math.ceil(extent / PAGE) * PAGE
        blocks = 1
        for axis in reversed(outer):
            strides[axis] = blocks * (room + PAGE)
            blocks *= shape[axis]

        memory = np.frombuffer(mmap.mmap(-1, PAGE + blocks * (room + PAGE), mmap.MAP_PRIVATE), np.uint8)
        mprotect = ctypes.CDLL(None, use_errno=True).mprotect
        mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
        for address in range(memory.ctypes.data, memory.ctypes.data + memory.size, room + PAGE):
            if mprotect(address, PAGE, PROT_NONE):
                raise OSError(ctypes.get_errno(), "mprotect failed")

        self._filler = filler
        self._accessible = memory[PAGE:].reshape(blocks, room + PAGE)[:, :room]
        self._accessible[...] = filler
        self.array = np.ndarray(shape, dtype, memory, PAGE + (room - extent if at_end else 0), strides)

    def is_blank(self):
        """Tell whether nothing was written, inside the view or around it."""
        return bool((self._accessible == self._filler).all())

    def erase(self):
        """Put the filler back in the view, and nowhere else."""
        self.array[...] = np.full(self.array.itemsize, self._filler, np.uint8).view(self.array.dtype)
