# Windows of pixels that are contiguous in memory, read once and in order. A window is taken as rows of several pixels,
# which are combined in registers. The pixels of the one row that results are then combined with each other.
#
# Reads and writes nothing outside its windows and their results. Requires lanes of at most 8 bytes, and a row that is
# at least one load and at most `most_loads`.

cdef enum:
    QUEUED_GROUPS = 8  # Loading pixels from a row that has only just been stored would stall.
    BANKS = 5          # Of totals. A row takes each whole or not at all.


cdef enum Visit:
    CLEAR, PUT, TAKE, TAKE_LED


cdef struct Rows:
    Tour tour
    Py_ssize_t count, size


cdef struct Group:
    # Some rows of a window, once they are folded into one.
    const char* pixels
    Py_ssize_t count
    bint first
    char* target  # NULL unless they are its last.


cdef struct Registers:
    vec totals[RUN_VECTORS]
    int banks         # Bits for those that a row uses. Its last load has the first total.
    Py_ssize_t rows   # That the totals hold.
    Py_ssize_t lead   # How far ahead of each load TAKE_LED prefetches.


cdef inline Op row_op(Op op, Type type) noexcept nogil:
    """Give the reduction of the rows, which are few enough for bytes to be summed in 16-bit lanes."""
    return SUM if op == WIDE_SUM and type <= I8 else op


cdef inline int totals_per_load(Op op, Type type) noexcept nogil:
    return 2 if doubles_width(op, type) else 1


cdef inline int most_loads(Op op, Type type) noexcept nogil:
    """Give those in a row. float16 needs two registers for other things, or gcc spills a total."""
    return (RUN_VECTORS - 2 * (type == F16)) // totals_per_load(op, type)


cdef inline void visit_load(Op op, Type type, Visit visit, Registers* held, int number, char* place) noexcept nogil:
    cdef vec* totals = &held.totals[number * totals_per_load(op, type)]
    cdef vec sums[2]
    if visit == TAKE_LED:
        prefetch(place + held.lead)
    if visit == CLEAR:
        totals[0] = totals[totals_per_load(op, type) - 1] = identity(op, lane_of(op, type))
    elif not doubles_width(op, type):
        if visit >= TAKE:
            totals[0] = take_in(op, type, totals[0], place)
        else:
            store(place, totals[0])
    elif visit >= TAKE:
        add_split(type, &totals[0], &totals[1], place)
    else:
        join_split(type, totals[0], totals[1], held.rows, sums)
        store(place, sums[0])
        store(place + VECTOR_BYTES, sums[1])


cdef inline int loads_in_bank(int most, int bank) noexcept nogil:
    """Each bank has half of the totals that are left, so that some choice of banks fits a row of any length."""
    return ((most - 1 >> bank) + 1) // 2


cdef inline char* visit_bank(
    Op op, Type type, Visit visit, int most, Registers* held, int bank, char* place
) noexcept nogil:
    cdef int each = totals_per_load(op, type), step = load_size(op, type) if visit >= TAKE else each * VECTOR_BYTES
    cdef int count = loads_in_bank(most, bank), first = 1 + (most - 1 >> bank + 1), j
    if not count or visit != CLEAR and not held.banks >> bank & 1:
        return place
    for j in range(count):
        visit_load(op, type, visit, held, first + j, place + j * step)
    return place + count * step


cdef inline void visit_row(
    Op op, Type type, Visit visit, int most, Registers* held, char* row, Py_ssize_t last
) noexcept nogil:
    """Go along a row, whose last load may overlap the one before. The banks are laid out for `most` loads.

    gcc keeps the totals in memory if this is a loop, and spills the later ones if each load has a test of its own. Even
    one more test in each bank, whether to prefetch, makes sums of bytes take up to half as long again with AVX2.
    """
    cdef char* place = visit_bank(op, type, visit, most, held, 0, row)
    place = visit_bank(op, type, visit, most, held, 1, place)
    place = visit_bank(op, type, visit, most, held, 2, place)
    place = visit_bank(op, type, visit, most, held, 3, place)
    visit_bank(op, type, visit, most, held, 4, place)
    visit_load(op, type, visit, held, 0, row + last)


cdef inline int banks_for(int most, Py_ssize_t loads) noexcept nogil:
    cdef int banks = 0, bank
    for bank in range(BANKS):
        if loads >= loads_in_bank(most, bank):
            banks, loads = banks | 1 << bank, loads - loads_in_bank(most, bank)
    return banks


cdef inline void take_rows(Op op, Type type, Visit visit, Registers* held, Rows* rows) noexcept nogil:
    for _ in range(held.rows):
        visit_row(op, type, visit, most_loads(op, type), held, <char*>rows.tour.place, rows.size - load_size(op, type))
        go_on(&rows.tour)


cdef inline void fold_run(Op op, Type type, Rows* rows, Py_ssize_t lead, char* target) noexcept nogil:
    """Floats are summed a few rows at a time, to bound the error."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t last_put = (rows.size - load_size(op, type)) * (size_of(lane) // size_of(type)), done = 0
    cdef bint rounds = op >= SUM and lane >= F32
    cdef int most = most_loads(op, type)
    cdef Registers held
    held.banks, held.lead = banks_for(most, (rows.size - 1) // load_size(op, type)), lead
    while True:
        held.rows = min(rows.count - done, RUN_FLOAT_ROWS) if rounds else rows.count
        visit_row(op, type, CLEAR, most, &held, target, 0)
        if HAS_PERMUTE and lead:
            take_rows(op, type, TAKE_LED, &held, rows)
        else:
            take_rows(op, type, TAKE, &held, rows)
        if rounds and done:
            visit_row(SUM, lane, TAKE, most, &held, target, last_put)
        visit_row(op, type, PUT, most, &held, target, last_put)
        done += held.rows
        if not rounds or done == rows.count:
            return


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
    cdef Py_ssize_t pixels = segments.size // pixel, fewest = (load_size(op, type) - 1) // pixel + 1
    cdef Py_ssize_t all_rows = pixels // segments.row_pixels, rows_left = all_rows, done = 0, width, taken
    cdef Py_ssize_t most_rows = all_rows if op < SUM or held >= F32 else RUN_CODE_ROWS
    cdef vec folded[QUEUED_GROUPS][RUN_VECTORS + 1]
    cdef vec staged[RUN_VECTORS]
    cdef vec totals[2 * RUN_VECTORS]
    cdef Group groups[QUEUED_GROUPS]
    cdef char* row
    cdef Rows rows = Rows(tour_of(NULL, 0, 0), 0, 0)
    cdef int queued = 0, i
    if pixels < fewest:
        memset(staged, 0, fewest * pixel)
    while segments.count:
        if rows_left:
            width = taken = segments.row_pixels
            if not done:
                rows.tour = tour_of(segments.source, width * pixel, first_half(all_rows, segments.two_streams))
            rows.count, rows.size = min(rows_left, most_rows), width * pixel
            rows_left -= rows.count
        else:  # The pixels that are left over, as a row that may reach back to fill a load.
            width, taken = max(pixels - done, fewest), pixels - done
            rows = Rows(tour_of(<char*>staged, 0, 0), 1, width * pixel)
            if pixels < fewest:
                memcpy(<char*>staged + rows.size - segments.size, segments.source, segments.size)
            else:
                rows.tour.place = segments.source + segments.size - rows.size
        row = <char*>folded[queued]
        fold_run(row_op(op, type), type, &rows, segments.lead, row)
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
