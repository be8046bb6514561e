# Unpooling with no scattering, where windows do not overlap and each index lies in its own. Every tap of a window
# is then written once, with the value if the index names it and otherwise with zero.
#
# The extra operand holds the indices. Requires lines that fill a vector, both as values and as 32-bit lanes.

cdef enum:
    SQUARE_TAPS = 4
    LONGEST_TOGETHER = 256  # Measured: longer rows of the output, in bytes, go to memory faster one after another.


cdef struct Inlaid:
    # A line of windows, and the taps to write.
    const char* values
    const char* indices
    char* targets[SQUARE_TAPS]
    Py_ssize_t length
    int32_t index, index_step
    vec growth
    vec labels[SQUARE_TAPS]


cdef inline vec load_labels(int index_size, const char* indices, vec growth, int32_t index) noexcept nogil:
    """Give how far each index is past that of its window's first tap, which is `index` plus the lane's `growth`."""
    cdef vec low = load(indices)
    if index_size == 8:
        low = in_order(alternate(0, 4, low, load(indices + VECTOR_BYTES)))
    return subtract(I32, low, add(I32, growth, splat_i32(index)))


cdef inline vec growth_along(const Inlay* inlay) noexcept nogil:
    cdef int32_t growth[16]
    cdef int lane
    for lane in range(lanes_in(I32)):
        growth[lane] = lane * inlay.index_step
    return load(growth)


cdef inline bint lie_in_windows(int index_size, int tap_count, Lines lines, Inlay inlay) noexcept nogil:
    cdef vec growth = growth_along(&inlay), none = splat_i32(0), worst = none, labels, miss
    cdef Py_ssize_t lanes = lanes_in(I32), plane, row, at, tap
    cdef const char* indices
    cdef int32_t index
    for plane in range(lines.planes):
        for row in range(lines.rows):
            index, at = inlay.index + plane * inlay.index_plane + row * inlay.index_row, 0
            while at >= 0:
                indices = line_at(&lines, EXTRA, plane, row) + at * index_size
                miss = labels = load_labels(index_size, indices, growth, index + at * inlay.index_step)
                for tap in range(1, tap_count):  # The first has the label zero.
                    miss = combine(MIN, U32, miss, exclusive_or(labels, splat_i32(inlay.labels[tap])))
                if index_size == 8:
                    miss = combine(MAX, U32, miss, alternate(1, 4, load(indices), load(indices + VECTOR_BYTES)))
                worst = combine(MAX, U32, worst, miss)
                at = next_block(at, lanes, lines.length - lanes)
    miss = worst
    return memcmp(&miss, &none, VECTOR_BYTES) == 0


cdef inline void keep_named(int size, const vec* labels, vec label, const char* values, vec* kept) noexcept nogil:
    """Give a vector of the values that have this label, with zero for the others. Those of 8 bytes take two."""
    cdef vec named[4]
    cdef int j
    for j in range(max(4 // size, 1)):
        named[j] = equal_i32(labels[j], label)
    if size == 1:
        named[0] = twice_in_order(saturate(1, saturate(2, named[0], named[1]), saturate(2, named[2], named[3])))
    elif size == 2:
        named[0] = in_order(saturate(2, named[0], named[1]))
    elif size == 8:
        kept[1] = both(interleave(1, 4, named[0], named[0]), load(values + VECTOR_BYTES))
        named[0] = interleave(0, 4, named[0], named[0])
    kept[0] = both(named[0], load(values))


cdef inline void inlay_line(int size, int index_size, int width, int together, Inlaid line) noexcept nogil:
    """Write so many taps of each window `together`, of which each `width` adjoin."""
    cdef Py_ssize_t lanes = lanes_in(I32), block = max(VECTOR_BYTES // size, lanes), at = 0, first
    cdef vec labels[4]
    cdef vec kept[2][2]
    cdef int group, tap, j
    while at >= 0:
        for j in range(block // lanes):
            first = at + j * lanes
            labels[j] = load_labels(
                index_size, line.indices + first * index_size, line.growth, line.index + first * line.index_step
            )
        for group in range(together // width):
            for tap in range(width):
                keep_named(size, labels, line.labels[group * width + tap], line.values + at * size, kept[tap])
            for j in range(block * size // VECTOR_BYTES):
                for tap in range(width):
                    store(
                        line.targets[group * width] + (at * size + j * VECTOR_BYTES) * width + tap * VECTOR_BYTES,
                        kept[0][j] if width == 1 else interleave(tap, size, kept[0][j], kept[1][j]),
                    )
        at = next_block(at, block, line.length - block)


cdef inline void inlay_lines(
    int size, int index_size, int width, int together, Lines lines, Inlay inlay
) noexcept nogil:
    cdef Py_ssize_t plane, row, first
    cdef Inlaid line
    cdef int j
    line.length, line.index_step, line.growth = lines.length, inlay.index_step, growth_along(&inlay)
    for plane in range(lines.planes):
        for row in range(lines.rows):
            line.values, line.indices = line_at(&lines, SOURCE, plane, row), line_at(&lines, EXTRA, plane, row)
            line.index, first = inlay.index + plane * inlay.index_plane + row * inlay.index_row, 0
            while first < (SQUARE_TAPS if together == SQUARE_TAPS else inlay.tap_count):
                for j in range(together):
                    line.labels[j] = splat_i32(inlay.labels[first + j])
                    line.targets[j] = line_at(&lines, TARGET, plane, row) + inlay.offsets[first + j]
                inlay_line(size, index_size, width, together, line)
                first += together


cdef inline void inlay_by_order(
    int size, int index_size, int width, const Lines* lines, const Inlay* inlay
) noexcept nogil:
    if inlay.tap_count == SQUARE_TAPS and (width == 1 or lines.length * size * width <= LONGEST_TOGETHER):
        inlay_lines(size, index_size, width, SQUARE_TAPS, lines[0], inlay[0])
    else:
        inlay_lines(size, index_size, width, width, lines[0], inlay[0])


cdef inline void inlay_by_size(int index_size, int width, const Lines* lines, const Inlay* inlay) noexcept nogil:
    if inlay.value_size == 1:
        inlay_by_order(1, index_size, width, lines, inlay)
    elif inlay.value_size == 2:
        inlay_by_order(2, index_size, width, lines, inlay)
    elif inlay.value_size == 4:
        inlay_by_order(4, index_size, width, lines, inlay)
    else:
        inlay_by_order(8, index_size, width, lines, inlay)


cdef inline bint inlay_by_window(bint writes, int index_size, const Lines* lines, const Inlay* inlay) noexcept nogil:
    if not writes and inlay.tap_count == SQUARE_TAPS:
        return lie_in_windows(index_size, SQUARE_TAPS, lines[0], inlay[0])
    if not writes:
        return lie_in_windows(index_size, inlay.tap_count, lines[0], inlay[0])
    if inlay.width == 1:
        inlay_by_size(index_size, 1, lines, inlay)
    else:
        inlay_by_size(index_size, 2, lines, inlay)
    return True


cdef bint inlay_entry(bint writes, const Lines* lines, const Inlay* inlay) noexcept nogil:
    """Unless it `writes`, it only tests whether each index lies in its window."""
    if inlay.index_size == 4:
        return inlay_by_window(writes, 4, lines, inlay)
    return inlay_by_window(writes, 8, lines, inlay)
