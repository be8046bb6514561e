# Windows of pixels that are contiguous in memory, read once and in order. A window is taken as rows of several pixels,
# which are combined in registers. The pixels of the one row that results are then combined with each other.
#
# Reads and writes nothing outside its windows and their results. Requires lanes of at most 8 bytes, and a row that is
# at least one load and at most RUN_VECTORS vectors of lanes.

cdef enum:
    QUEUED_GROUPS = 8  # Loading pixels from a row that has only just been stored would stall.


cdef enum Visit:
    CLEAR, TAKE, PUT


cdef struct Rows:
    const char* source
    Py_ssize_t count, size


cdef struct Group:
    # Some rows of a window, once they are folded into one.
    const char* pixels
    Py_ssize_t count
    bint first
    char* target  # NULL unless they are its last.


cdef struct Registers:
    vec totals[RUN_VECTORS]
    Py_ssize_t used, rows  # How many loads of a row have totals, besides its last, and the rows that they hold.


cdef inline Op row_op(Op op, Type type) noexcept nogil:
    """Give the reduction of the rows, which are few enough for bytes to be summed in 16-bit lanes."""
    return SUM if op == WIDE_SUM and type <= I8 else op


cdef inline int totals_per_load(Op op, Type type) noexcept nogil:
    return 2 if doubles_width(op, type) else 1


cdef inline void visit_load(Op op, Type type, Visit visit, Registers* held, int number, char* place) noexcept nogil:
    cdef vec* totals = &held.totals[number * totals_per_load(op, type)]
    cdef vec sums[2]
    if visit == CLEAR:
        totals[0] = totals[totals_per_load(op, type) - 1] = identity(op, lane_of(op, type))
    elif not doubles_width(op, type):
        if visit == TAKE:
            totals[0] = take_in(op, type, totals[0], place)
        else:
            store(place, totals[0])
    elif visit == TAKE:
        add_split(type, &totals[0], &totals[1], place)
    else:
        join_split(type, totals[0], totals[1], held.rows, sums)
        store(place, sums[0])
        store(place + VECTOR_BYTES, sums[1])


cdef inline bint visit_one(Op op, Type type, Visit visit, Registers* held, int number, char* row) noexcept nogil:
    cdef int each = totals_per_load(op, type), step = load_size(type) if visit == TAKE else each * VECTOR_BYTES
    if number >= RUN_VECTORS // each - 1 or visit != CLEAR and number == held.used:
        return False
    visit_load(op, type, visit, held, number + 1, row + number * step)
    return True


cdef inline bint visit_three(Op op, Type type, Visit visit, Registers* held, int first, char* row) noexcept nogil:
    return (
        visit_one(op, type, visit, held, first, row) and visit_one(op, type, visit, held, first + 1, row)
        and visit_one(op, type, visit, held, first + 2, row)
    )


cdef inline bint visit_nine(Op op, Type type, Visit visit, Registers* held, int first, char* row) noexcept nogil:
    return (
        visit_three(op, type, visit, held, first, row) and visit_three(op, type, visit, held, first + 3, row)
        and visit_three(op, type, visit, held, first + 6, row)
    )


cdef inline void visit_row(Op op, Type type, Visit visit, Registers* held, char* row, Py_ssize_t last) noexcept nogil:
    """Go along a row, whose last load may overlap the one before. With a loop, gcc keeps the totals in memory."""
    if visit_nine(op, type, visit, held, 0, row) and visit_nine(op, type, visit, held, 9, row):
        visit_nine(op, type, visit, held, 18, row)
    visit_load(op, type, visit, held, 0, row + last)


cdef inline void fold_run(Op op, Type type, Rows rows, char* target) noexcept nogil:
    cdef Py_ssize_t last = rows.size - load_size(type)
    cdef Registers held
    held.used, held.rows = (rows.size - 1) // load_size(type), rows.count
    visit_row(op, type, CLEAR, &held, target, 0)
    for _ in range(rows.count):
        visit_row(op, type, TAKE, &held, <char*>rows.source, last)
        rows.source = opaque(rows.source + rows.size)
    visit_row(op, type, PUT, &held, target, last * (size_of(lane_of(op, type)) // size_of(type)))


cdef inline vec fold_pixels(Op op, Type type, const char* source, Py_ssize_t count, Py_ssize_t pixel) noexcept nogil:
    cdef vec even = identity(op, lane_of(op, type)), odd = even
    if count & 1:
        even = load_lanes(op, type, source + (count - 1) * pixel)
    for _ in range(count >> 1):
        even, odd = take_in(op, type, even, source), take_in(op, type, odd, source + pixel)
        source += 2 * pixel
    return combine(op, lane_of(op, type), even, odd)


cdef inline void finish_group(
    Op op, Type type, const Group* group, const Segments* segments, vec* totals
) noexcept nogil:
    """Combine the pixels of a group's row, and add them to the totals of its window, which the last group writes."""
    cdef Type held = lane_of(row_op(op, type), type), lane = lane_of(op, type)
    cdef Py_ssize_t channels = segments.channels, column = 0
    cdef vec total
    while column >= 0:
        total = fold_pixels(
            op if lane != held else min(op, SUM), held, group.pixels + column * size_of(held), group.count,
            channels * size_of(held),
        )
        if not group.first:
            total = combine(op, lane, total, totals[0])
        if group.target == NULL:
            totals[0] = total
        else:
            if op >= SUM and lane == F32 and segments.divisor:
                total = divide_f32(total, splat_f32(segments.divisor))
            if channels < lanes_in(lane):
                store_leading(group.target, total, channels * size_of(lane))
            else:
                store(group.target + column * size_of(lane), total)
        column = next_block(column, lanes_in(lane), max(channels - lanes_in(lane), 0))
        totals += 1


cdef inline void reduce_runs(Op op, Type type, Segments segments) noexcept nogil:
    cdef Type held = lane_of(row_op(op, type), type)
    cdef Py_ssize_t pixel = segments.channels * size_of(type), held_pixel = segments.channels * size_of(held)
    cdef Py_ssize_t pixels = segments.size // pixel, fewest = (load_size(type) - 1) // pixel + 1
    cdef Py_ssize_t all_rows = pixels // segments.row_pixels, rows_left = all_rows, done = 0, width, taken
    cdef Py_ssize_t most_rows = all_rows if op < SUM else RUN_FLOAT_ROWS if held >= F32 else RUN_CODE_ROWS
    cdef vec folded[QUEUED_GROUPS][RUN_VECTORS + 1]
    cdef vec staged[RUN_VECTORS]
    cdef vec totals[2 * RUN_VECTORS]
    cdef Group groups[QUEUED_GROUPS]
    cdef char* row
    cdef Rows rows
    cdef int queued = 0, i
    if pixels < fewest:
        memset(staged, 0, fewest * pixel)
    while segments.count:
        if rows_left:
            width = taken = segments.row_pixels
            rows = Rows(segments.source + done * pixel, min(rows_left, most_rows), width * pixel)
            rows_left -= rows.count
        else:  # The pixels that are left over, as a row that may reach back to fill a load.
            width, taken = max(pixels - done, fewest), pixels - done
            rows = Rows(<char*>staged, 1, width * pixel)
            if pixels < fewest:
                memcpy(<char*>staged + rows.size - segments.size, segments.source, segments.size)
            else:
                rows.source = segments.source + segments.size - rows.size
        row = <char*>folded[queued]
        fold_run(row_op(op, type), type, rows, row)
        if held_pixel < VECTOR_BYTES:  # What the last pixel's vector runs over.
            store(row + width * held_pixel, splat_i32(0))
        groups[queued] = Group(row + (width - taken) * held_pixel, taken, done == 0, NULL)
        done += rows.count * taken
        if done == pixels:
            groups[queued].target = segments.target
            segments.source += segments.source_step
            segments.target += segments.target_step
            segments.count, rows_left, done = segments.count - 1, all_rows, 0
        queued += 1
        if queued == QUEUED_GROUPS or not segments.count:
            for i in range(queued):
                finish_group(op, type, &groups[i], &segments, totals)
            queued = 0
