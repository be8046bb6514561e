# Plans for unpooling, in three phases: check every index, zero the output, scatter the values.

cdef enum:
    CHECKING, ZEROING, SCATTERING


cdef struct Nest:
    Extent extents[MAX_RANK]
    int rank
    int split  # Threads share out this axis.


cdef struct Digit:
    # One coordinate within an index, fastest first. It lands at position[axis] * stride - before + digit.
    Py_ssize_t radix, stride, before, size, target_stride
    int axis


cdef struct Scatter:
    int value_size, index_size
    bint index_signed, index_swapped, value_swapped
    uint64_t limit


cdef class UnpoolPlan(Plan):
    """Runs a `Scatter` from the planner. The extra operand holds the indices."""

    cdef Scatter scatter
    cdef Nest nests[3]
    cdef Digit digits[MAX_RANK]
    cdef int digit_count

    def __init__(self, scatter):
        cdef int i, phase
        super().__init__(scatter)
        self.scatter = vars(scatter)
        for phase, nest in enumerate(scatter.nests):
            self.nests[phase].rank, self.nests[phase].split = len(nest.extents), nest.split
            for i, extent in enumerate(nest.extents):
                self.nests[phase].extents[i] = extent._asdict()
        for i, digit in enumerate(scatter.digits):
            self.digits[i] = digit._asdict()
        self.digit_count = len(scatter.digits)
        self.phases = 3

    cdef int threads_for(self, int phase, int threads) noexcept nogil:
        return 1 if self.nests[phase].split < 0 else threads

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        cdef const Nest* nest = &self.nests[share.phase]
        cdef Py_ssize_t start[MAX_RANK]
        cdef Py_ssize_t end[MAX_RANK]
        cdef Py_ssize_t position[MAX_RANK]
        cdef Py_ssize_t at[3]
        cdef int axis, operand, last = nest.rank - 1
        for axis in range(nest.rank):
            start[axis], end[axis] = 0, nest.extents[axis].size
            if axis == nest.split:
                start[axis] = share_start(share, end[axis], share.number)
                end[axis] = share_start(share, end[axis], share.number + 1)
            if start[axis] == end[axis]:
                return True
            position[axis] = start[axis]
        while True:
            for operand in range(3):
                at[operand] = share.origin[operand]
                for axis in range(nest.rank):
                    at[operand] += position[axis] * nest.extents[axis].strides[operand]
            if share.phase == CHECKING:
                if not self.check(<const char*>&extra[at[EXTRA]], &nest.extents[last], end[last] - start[last]):
                    return False
            elif share.phase == ZEROING:
                self.zero(<char*>&target[at[TARGET]], &nest.extents[last], end[last] - start[last])
            else:
                self.place(
                    <const char*>&source[at[SOURCE]], <char*>&target[at[TARGET]], <const char*>&extra[at[EXTRA]],
                    &nest.extents[last], end[last] - start[last], position, last,
                )
            axis = last - 1
            while axis >= 0 and position[axis] + 1 == end[axis]:
                position[axis] = start[axis]
                axis -= 1
            if axis < 0:
                return True
            position[axis] += 1

    cdef bint check(self, const char* indices, const Extent* line, Py_ssize_t length) noexcept nogil:
        cdef Scatter scatter = self.scatter
        cdef Py_ssize_t i
        for i in range(length):
            if read_index(&scatter, indices + i * line.strides[EXTRA]) >= scatter.limit:
                return False
        return True

    cdef void zero(self, char* target, const Extent* line, Py_ssize_t length) noexcept nogil:
        cdef Py_ssize_t i
        if line.strides[TARGET] == self.scatter.value_size:
            memset(target, 0, length * self.scatter.value_size)
        else:
            for i in range(length):
                write_bits(target + i * line.strides[TARGET], 0, self.scatter.value_size)

    cdef void place(
        self, const char* values, char* target, const char* indices, const Extent* given, Py_ssize_t length,
        const Py_ssize_t* position, int last,
    ) noexcept nogil:
        cdef Scatter scatter = self.scatter
        cdef Extent line = given[0]
        cdef const Digit* digit
        cdef Py_ssize_t i, offset, coordinate
        cdef uint64_t index, rest, bits
        cdef int d, digits = self.digit_count
        for i in range(length):
            index = read_index(&scatter, indices + i * line.strides[EXTRA])
            if index >= scatter.limit:  # Another thread has changed it since it was checked.
                continue
            offset = i * line.strides[TARGET]
            for d in range(digits):
                digit = &self.digits[d]
                rest = index // <uint64_t>digit.radix if d + 1 < digits else 0
                coordinate = index - rest * digit.radix
                index = rest
                if digit.stride:
                    coordinate += (position[digit.axis] + (i if digit.axis == last else 0)) * digit.stride
                    coordinate = min(max(coordinate - digit.before, 0), digit.size - 1)
                offset += coordinate * digit.target_stride
            bits = read_bits(values + i * line.strides[SOURCE], scatter.value_size)
            if scatter.value_swapped:
                bits = swap_bytes(bits, scatter.value_size)
            write_bits(target + offset, bits, scatter.value_size)


cdef inline uint64_t read_index(const Scatter* scatter, const char* at) noexcept nogil:
    """Read an index of any integer dtype. A negative one comes out above every limit."""
    cdef uint64_t bits = read_bits(at, scatter.index_size)
    if scatter.index_swapped:
        bits = swap_bytes(bits, scatter.index_size)
    return UINT64_MAX if scatter.index_signed and bits >> (8 * scatter.index_size - 1) else bits
