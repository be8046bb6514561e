# Small overlapping windows of planes and narrow pixels, a row at a time. The rows of a window are combined as they are
# loaded, and its columns by shifting the registers, so memory is read in order and at the rows' own alignment.
#
# Lanes that fall outside a row are loaded and then masked: up to one vector before it, and two after. Requires the
# middle column of every window to be real, and half a window to span at most 16 bytes of lanes.

cdef struct Course:
    # Constants of one copy of the loop ...
    int height, kernel, stride
    bint led, divides
    int pixel               # Bytes of lanes; a constant if there is one channel.
    # ... and what holds for every row. Positions count elements from the middle of the first window.
    Reach real
    Py_ssize_t vectors      # Of results.
    bint root
    vec before, closing, beyond  # Masks for the vectors at both ends.
    Division division


cdef inline vec fold_rows(Op op, Type type, int height, const char** rows, Py_ssize_t at) noexcept nogil:
    cdef vec total = load_lanes(op, type, rows[0] + at * size_of(type))
    cdef int i
    for i in range(1, height):
        total = combine(op, lane_of(op, type), total, load_lanes(op, type, rows[i] + at * size_of(type)))
    return total


cdef inline void prefetch_rows(
    Type type, const Course* course, const char** rows, Py_ssize_t at, int count
) noexcept nogil:
    """Prefetch for the rows that a stride of two reads for the first time."""
    cdef int i
    if course.led:
        lead_rows(rows[2] + at * size_of(type), at * size_of(type), count * size_of(type))
        return
    for i in range(course.height // 2, course.height):
        prefetch_block(rows[i] + at * size_of(type) + PREFETCH_BYTES // 2, count * size_of(type))


cdef inline vec glide_on(Op op, Type lane, const Course* course, vec* held, vec following) noexcept nogil:
    """Give the windows around held[1], and move on. held[0] has the pieces that come before those of held[1]."""
    cdef vec after = pieces_after(held[1], following), total = held[1], pair
    cdef int tap
    for tap in range(1, course.kernel // 2 + 1):
        pair = join_pieces(held[0], held[1], 16 - tap * course.pixel)
        total = combine(op, lane, total, combine(op, lane, pair, join_pieces(held[1], after, tap * course.pixel)))
    held[0], held[1] = pieces_before(held[1], following), following
    return total


cdef inline vec glide_by_two(Op op, Type lane, vec* held, vec first, vec second) noexcept nogil:
    """Give the windows of three around the even lanes of two vectors. held[0] ends with the element before them."""
    cdef vec odd = in_order(alternate(1, size_of(lane), first, second))
    cdef vec earlier = join_pieces(pieces_before(held[0], odd), odd, 16 - size_of(lane))
    held[0] = odd
    return combine(op, lane, halve(op, lane, True, first, second), earlier)


cdef inline vec finished(Op op, Type type, const Course* course, vec totals, const Weight* weight) noexcept nogil:
    if course.divides:
        return mean_codes(type, &course.division, weight.divisors, totals)
    return weighed(op, lane_of(op, type), totals, weight.factor, course.root)


cdef inline void put_glided(
    Op op, Type type, const Course* course, char* row, Py_ssize_t at, vec totals, const Weight* weight
) noexcept nogil:
    cdef int size = size_of(type if course.divides else lane_of(op, type))
    cdef vec results = finished(op, type, course, totals, weight)
    prefetch(row + at * size + STORE_LEAD)
    memcpy(row + at * size, &results, lanes_in(lane_of(op, type)) * size)


cdef inline vec glide_row(
    Op op, Type type, const Course* course, const char** rows, const Weight* weights, char* target
) noexcept nogil:
    """Write a row of results but for its last vector, which is returned."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), last = (course.vectors - 1) * lanes, at = 0
    cdef int height = course.height
    cdef vec held[2]
    cdef vec value
    cdef Weight weight = weights[FIRST]
    held[0] = identity(op, lane)
    if course.real.first < 0:
        held[0] = masked(op, lane, fold_rows(op, type, height, rows, -lanes), course.before)
    if course.stride == 2:
        while at < last:
            prefetch_rows(type, course, rows, 2 * at, 2 * lanes)
            value = fold_rows(op, type, height, rows, 2 * at)
            value = glide_by_two(op, lane, held, value, fold_rows(op, type, height, rows, 2 * at + lanes))
            put_glided(op, type, course, target, at, value, &weight)
            weight = weights[INNER]
            at += lanes
        prefetch_rows(type, course, rows, 2 * last, 2 * lanes)
        value = glide_by_two(
            op, lane, held, masked(op, lane, fold_rows(op, type, height, rows, 2 * last), course.closing),
            masked(op, lane, fold_rows(op, type, height, rows, 2 * last + lanes), course.beyond),
        )
        return finished(op, type, course, value, &weights[LAST])
    held[1] = fold_rows(op, type, height, rows, 0)
    if last:
        held[0] = pieces_before(held[0], held[1])
        while at < last - lanes:
            value = glide_on(op, lane, course, held, fold_rows(op, type, height, rows, at + lanes))
            put_glided(op, type, course, target, at, value, &weight)
            weight = weights[INNER]
            at += lanes
        value = masked(op, lane, fold_rows(op, type, height, rows, last), course.closing)
        value = glide_on(op, lane, course, held, value)
        put_glided(op, type, course, target, at, value, &weights[NEXT_TO_LAST])
    else:
        held[1] = masked(op, lane, held[1], course.closing)
        held[0] = pieces_before(held[0], held[1])
    value = identity(op, lane)
    if course.real.end > last + lanes:
        value = masked(op, lane, fold_rows(op, type, height, rows, last + lanes), course.beyond)
    return finished(op, type, course, glide_on(op, lane, course, held, value), &weights[LAST])


cdef inline Py_ssize_t glided_size(Op op, Type type, const Lines* lines, Py_ssize_t channels) noexcept nogil:
    return lines.length * channels * size_of(lane_of(op, type))


cdef inline void glide_lines(
    Op op, Type type, int height, int kernel, int stride, bint led, bint divides, Py_ssize_t channels,
    const Lines* given_lines, const Roll* given,
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Lines lines = given_lines[0]
    cdef Roll roll = given[0]
    cdef Py_ssize_t lanes = lanes_in(lane), size = glided_size(op, type, &lines, channels), pitch = lines.row[SOURCE]
    cdef int i, down = min(stride, height)
    cdef Py_ssize_t whole_tops = max(roll.rows - height + 1, 0), plane, row, last, top
    cdef Course course
    cdef Weight table[LONGEST_GLIDE * PLACES]
    cdef Divisors divisors[LONGEST_GLIDE * PLACES]
    cdef vec value
    cdef const Weight* whole = table + (height - 1) * PLACES
    cdef const Weight* weights
    cdef const char* rows[LONGEST_GLIDE]
    cdef const char* source
    cdef char* target
    cdef size_t limit
    course.height, course.kernel, course.stride, course.root = height, kernel, stride, roll.root
    course.led, course.divides, course.pixel = led, divides, channels * size_of(lane)
    course.real.first = (roll.left - kernel // 2) * channels
    course.real.end = course.real.first + roll.columns * channels
    course.vectors = (size - 1) // VECTOR_BYTES + 1
    last = (course.vectors - 1) * lanes * stride
    course.before = make_mask(op, lane, real_lanes(lane, &course.real, -lanes))
    course.closing = make_mask(op, lane, real_lanes(lane, &course.real, last))
    course.beyond = make_mask(op, lane, real_lanes(lane, &course.real, last + lanes))
    if op >= SUM and lane == F32:
        weigh_windows(course.real, course.vectors, given, table)
    if divides:
        course.division = count_windows(type, course.real, course.vectors, given, table, divisors)
    last = (course.vectors - 1) * VECTOR_BYTES
    for plane in range(lines.planes):
        source = line_at(&lines, SOURCE, plane, 0) - course.real.first * size_of(type)
        target = line_at(&lines, TARGET, plane, 0)
        limit = last_overrun_row(&lines, plane, size)
        for i in range(down, height):
            rows[i] = row_or_padding(op, source, pitch, i - down - roll.top, roll.rows)
        for row in range(lines.rows):
            top = row * down - roll.top
            for i in range(height - down):
                rows[i] = rows[i + down]
            weights = whole
            if unlikely(not is_real(top, whole_tops)):
                for i in range(height - down, height):
                    rows[i] = row_or_padding(op, source, pitch, top + i, roll.rows)
                if (divides or op >= SUM and lane == F32) and height > 1:
                    weights = table + (real_taps(top, height, roll.rows) - 1) * PLACES
            else:
                for i in range(height - down, height):
                    rows[i] = rows[i - 1] + pitch if i else source + top * pitch
            value = glide_row(op, type, &course, rows, weights, target)
            if divides:
                store_leading(target + last // 2, value, (size - last) // 2)
            elif <size_t>target <= limit:
                store_in_stream(target + last, value)
            else:
                store_leading(target + last, value, size - last)
            target += lines.row[TARGET]


cdef inline size_t last_overrun_row(const Lines* lines, Py_ssize_t plane, Py_ssize_t size) noexcept nogil:
    """Give the highest address of a row that may be written in whole vectors, as later rows replace its excess."""
    cdef Py_ssize_t packed = lines.rows * size
    if size % VECTOR_BYTES == 0:
        return SIZE_MAX
    if lines.rows > 1 and lines.row[TARGET] != size:
        return 0
    if lines.plane[TARGET] == packed:
        packed *= lines.planes - plane
    return <size_t>line_at(lines, TARGET, plane, 0) + packed - (size | VECTOR_BYTES - 1) - 1


cdef inline void glide_by_kernel(
    Op op, Type type, bint square, Py_ssize_t channels, const Lines* lines, const Roll* roll
) noexcept nogil:
    if roll.kernel == 3:
        glide_lines(op, type, 3 if square else 1, 3, 1, False, False, channels, lines, roll)
    elif roll.kernel == 5:
        glide_lines(op, type, 5 if square else 1, 5, 1, False, False, channels, lines, roll)
    else:
        glide_lines(op, type, 7 if square else 1, 7, 1, False, False, channels, lines, roll)


cdef inline void glide_by_shape(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    if roll.channels > 1:
        if HAS_BYTE_SHUFFLE and roll.kernel == 3:
            glide_lines(op, type, 3, 3, 1, False, False, roll.channels, lines, roll)
        elif HAS_BYTE_SHUFFLE:
            glide_lines(op, type, 5, 5, 1, False, False, roll.channels, lines, roll)
    elif roll.stride == 2 and roll.height == 1:
        glide_lines(op, type, 1, 3, 2, False, False, 1, lines, roll)
    elif roll.stride == 2 and suits_lead(lines.row[SOURCE], 2 * lines.row[SOURCE], roll.columns * size_of(type)):
        glide_lines(op, type, 3, 3, 2, True, False, 1, lines, roll)
    elif roll.stride == 2:
        glide_lines(op, type, 3, 3, 2, False, False, 1, lines, roll)
    elif roll.height == 1:
        glide_by_kernel(op, type, False, 1, lines, roll)
    else:
        glide_by_kernel(op, type, True, 1, lines, roll)


cdef inline void glide_to_codes_of(Op op, Type type, int kernel, const Lines* lines, const Roll* roll) noexcept nogil:
    """The usual images have loops of their own, since a shift by a constant is one instruction and not three."""
    cdef int widest = 16 // (kernel // 2 * size_of(lane_of(op, type)))
    if roll.channels == 1:
        glide_lines(op, type, kernel, kernel, 1, False, True, 1, lines, roll)
    elif roll.channels == 3 and widest >= 3:
        glide_lines(op, type, kernel, kernel, 1, False, True, 3, lines, roll)
    elif roll.channels == 4 and widest >= 4:
        glide_lines(op, type, kernel, kernel, 1, False, True, 4, lines, roll)
    else:
        glide_lines(op, type, kernel, kernel, 1, False, True, roll.channels, lines, roll)


cdef inline void glide_to_codes(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    """Average unsigned codes in squares at a stride of one. Requires that every middle row be real too."""
    if roll.kernel == 3:
        glide_to_codes_of(op, type, 3, lines, roll)
    elif roll.kernel == 5:
        glide_to_codes_of(op, type, 5, lines, roll)
    else:
        glide_lines(op, type, 7, 7, 1, False, True, 1, lines, roll)


cdef void glide_bytes_to_codes(const Lines* lines, const Roll* roll) noexcept nogil:
    glide_to_codes(SUM, U8, lines, roll)


cdef void glide_shorts_to_codes(const Lines* lines, const Roll* roll) noexcept nogil:
    glide_to_codes(WIDE_SUM, U16, lines, roll)
