# Lines are reduced four vectors at a time, which hides the latency of each and shares the work of finding a tap.
#
# The last block of a line overlaps the one before it, so there is no tail. A line shorter than one vector is read and
# written as a whole vector, in rising order: the planner allows that only where the excess is harmless.

cdef struct Blocks:
    Py_ssize_t row_jump, last_row, column_jump, last_column
    Py_ssize_t source[4]  # Byte offsets of the four vectors from the first.
    Py_ssize_t target[4]
    Py_ssize_t extra[4]


cdef inline void plan_blocks(Blocks* blocks, const Lines* lines, Py_ssize_t lanes) noexcept nogil:
    """Lay the four vectors along one row or across four rows, whichever repeats less work."""
    cdef Py_ssize_t length = max(lines.length, lanes), vectors = (length + lanes - 1) // lanes, row, column
    cdef bint across = (lines.rows + 3) // 4 * vectors < lines.rows * ((vectors + 3) // 4) and vectors < 24
    cdef int j
    blocks.row_jump = 4 if across else 1
    blocks.column_jump = lanes if across else 4 * lanes
    blocks.last_row = max(lines.rows - blocks.row_jump, 0)
    blocks.last_column = max(length - blocks.column_jump, 0)
    for j in range(4):
        row = min(j, lines.rows - 1) if across else 0
        column = 0 if across else min(j * lanes, length - lanes)
        blocks.source[j] = row * lines.row[SOURCE] + column * lines.step[SOURCE]
        blocks.target[j] = row * lines.row[TARGET] + column * lines.step[TARGET]
        blocks.extra[j] = row * lines.row[EXTRA] + column * lines.step[EXTRA]


cdef inline Py_ssize_t next_block(Py_ssize_t at, Py_ssize_t jump, Py_ssize_t last) noexcept nogil:
    """Give the start of the next block, or -1 after the last."""
    return -1 if at == last else min(at + jump, last)


cdef inline void load_block(
    Op op, Type type, const char* source, const Py_ssize_t* offsets, vec* block
) noexcept nogil:
    cdef int j
    for j in range(4):
        block[j] = load_lanes(op, type, source + offsets[j])


cdef inline void gather_block(
    Op op, Type type, const char* source, const Py_ssize_t* offsets, vec* block
) noexcept nogil:
    cdef int j
    for j in range(4):
        block[j] = combine(op, lane_of(op, type), block[j], load_lanes(op, type, source + offsets[j]))


cdef inline void clear_block(Op op, Type lane, vec* block) noexcept nogil:
    cdef int j
    for j in range(4):
        block[j] = identity(op, lane)


cdef inline void store_block(char* target, const Py_ssize_t* offsets, const vec* block) noexcept nogil:
    cdef int j
    for j in range(4):
        store(target + offsets[j], block[j])
