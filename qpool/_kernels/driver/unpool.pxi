# Plans for unpooling, in three phases: check every index, zero the output, scatter the values.

cdef enum:
    CHECKING, ZEROING, SCATTERING
    MOST_LOOPS = MAX_RANK + 2


cdef struct Nest:
    Extent extents[MOST_LOOPS]
    int rank
    int split  # Threads share out this axis.


cdef class UnpoolPlan(Plan):
    """Runs a `Scatter` from the planner. The extra operand holds the indices."""

    cdef Scatter scatter
    cdef Nest nests[3]
    cdef Digit digits[MAX_RANK]
    cdef int digit_count
    cdef const Py_ssize_t[::1] offsets  # Of a window's taps, or None.

    def __init__(self, scatter):
        cdef int i, phase
        super().__init__(scatter)
        self.scatter, self.offsets = vars(scatter), scatter.offsets
        for phase, nest in enumerate(scatter.nests):
            self.nests[phase].rank, self.nests[phase].split = len(nest.extents), nest.split
            for i, extent in enumerate(nest.extents):
                self.nests[phase].extents[i] = extent._asdict()
        for i, digit in enumerate(scatter.digits):
            self.digits[i] = digit._asdict()
        self.digit_count = len(scatter.digits)
        self.phases = 3

    cdef int threads_for(self, int phase, int threads) noexcept nogil:
        return threads if self.nests[phase].split >= 0 or self.scatter.by_range else 1

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        cdef const Nest* nest = &self.nests[share.phase]
        cdef Py_ssize_t start[MOST_LOOPS]
        cdef Py_ssize_t end[MOST_LOOPS]
        cdef Py_ssize_t position[MOST_LOOPS]
        cdef Py_ssize_t at[3]
        cdef Lines lines
        cdef int axis, operand, last = nest.rank - 1
        for axis in range(nest.rank):
            start[axis], end[axis] = 0, nest.extents[axis].size
            if axis == nest.split:
                start[axis] = share_start(share, end[axis], share.number)
                end[axis] = share_start(share, end[axis], share.number + 1)
            if start[axis] == end[axis]:
                return True
            position[axis] = start[axis]
        lines.planes, lines.length = 1, end[last] - start[last]
        lines.rows = end[last - 1] - start[last - 1] if share.phase == SCATTERING and self.scatter.direct else 1
        for operand in range(3):
            lines.row[operand] = nest.extents[last - 1].strides[operand]
            lines.step[operand] = nest.extents[last].strides[operand]
        while True:
            for operand in range(3):
                at[operand] = share.origin[operand]
                for axis in range(nest.rank):
                    at[operand] += position[axis] * nest.extents[axis].strides[operand]
            lines.data[SOURCE], lines.data[TARGET] = <char*>&source[at[SOURCE]], <char*>&target[at[TARGET]]
            lines.data[EXTRA] = <char*>&extra[at[EXTRA]]
            if share.phase == SCATTERING:
                self.place(share, &lines, position, last)
            elif share.phase == ZEROING:
                zero_line(self.scatter.value_size, lines.data[TARGET], lines.step[TARGET], lines.length)
            elif not check_line(self.scatter, lines.data[EXTRA], lines.step[EXTRA], lines.length):
                return False
            axis = last - 1 - (lines.rows > 1)
            while axis >= 0 and position[axis] + 1 == end[axis]:
                position[axis] = start[axis]
                axis -= 1
            if axis < 0:
                return True
            position[axis] += 1

    cdef void place(self, const Share* share, const Lines* lines, const Py_ssize_t* position, int last) noexcept nogil:
        cdef Placing placing = Placing(0, self.scatter.limit, self.digits[0].target_stride, NULL)
        if self.offsets is not None:
            placing.offsets = &self.offsets[0]
        if self.scatter.by_range:
            placing.first = share_start(share, self.scatter.limit, share.number)
            placing.count = share_start(share, self.scatter.limit, share.number + 1) - placing.first
        if not self.scatter.direct:
            place_by_digits(self.scatter, lines[0], self.digits, self.digit_count, position, last)
        elif self.scatter.index_size == 4:
            place_by_size(<const uint32_t*>NULL, self.scatter.value_size, lines, &placing)
        else:
            place_by_size(<const uint64_t*>NULL, self.scatter.value_size, lines, &placing)
