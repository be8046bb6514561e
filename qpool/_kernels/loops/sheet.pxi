# Windows at a stride of one on small planes of floats. A plane is taken as one line, so short rows fill vectors all the
# same, and a table from the planner (sheets.py) masks the taps that would wrap into another row or leave the plane.
#
# Four planes are made at once, to pay for reading the table. Nothing outside them is touched.

cdef inline const uint32_t* fold_sheets(
    Op op, Type type, const Sheet* sheet, const uint32_t* table, const char* source, Py_ssize_t apart, vec* totals
) noexcept nogil:
    """Combine a vector of each plane with its outer taps. This and the next give the entry after those they read."""
    cdef const char* start
    cdef Py_ssize_t tap
    cdef int i
    for i in range(ABREAST):
        totals[i] = load_some(op, type, source + i * apart, table[0])
    for tap in range(sheet.tap_count):
        start = opaque(source + sheet.taps[tap])
        for i in range(ABREAST):
            totals[i] = take_in_some(op, type, totals[i], start + i * apart, table[1 + tap])
    return table + 1 + sheet.tap_count


cdef inline const uint32_t* shift_sheets(
    Op op, int count, int step, const uint32_t* table, const vec* own, const vec* others, vec* totals
) noexcept nogil:
    """Take in the taps on one side of a row, which run from a vector into its neighbour."""
    cdef vec order = lane_numbers()
    cdef int tap, i
    for tap in range(count):
        order = add(I32, order, splat_i32(step))
        for i in range(ABREAST):
            totals[i] = combine_some(op, totals[i], shift_lanes(own[i], others[i], (tap + 1) * step, order), table[tap])
    return table + count


cdef inline const uint32_t* put_sheets(
    Op op, const Sheet* sheet, const uint32_t* table, bint whole, const vec* before, const vec* own, const vec* after,
    char** target, Py_ssize_t apart,
) noexcept nogil:
    cdef vec totals[ABREAST]
    cdef int i
    for i in range(ABREAST):
        totals[i] = own[i]
    table = shift_sheets(op, sheet.left, -sheet.step, table, own, before, totals)
    table = shift_sheets(op, sheet.right, sheet.step, table, own, after, totals)
    cdef uint32_t kept = table[0]
    cdef Py_ssize_t size = VECTOR_BYTES if whole else table[1]
    table += 2
    if op >= SUM and sheet.weighing.divides:
        weigh_vectors(&sheet.weighing, load(table), ABREAST, totals)
        table += lanes_in(F32)
    if sheet.drops:
        for i in range(ABREAST):
            totals[i] = keep_some(totals[i], kept)
    store_abreast(target[0], apart, totals, size)
    target[0] += size
    return table


cdef inline void sheet_planes(
    Op op, Type type, bint whole, const Sheet* sheet, const char* source, char* target, Apart apart
) noexcept nogil:
    """If `whole`, a constant, every vector but the last is full of results."""
    cdef vec before[ABREAST]
    cdef vec own[ABREAST]
    cdef vec after[ABREAST]
    cdef const uint32_t* table = fold_sheets(op, type, sheet, sheet.table, source, apart.source, own)
    cdef int i
    cdef const char* next_source = source + ABREAST * apart.source
    cdef const char* next_target = target + ABREAST * apart.target
    for i in range(ABREAST):
        before[i] = own[i]
    for _ in range(sheet.vectors - 1):
        source = opaque(source + lanes_in(F32) * size_of(type))
        next_source = prefetch_on(next_source, ABREAST * lanes_in(F32) * size_of(type))
        next_target = prefetch_on(next_target, ABREAST * VECTOR_BYTES)
        table = fold_sheets(op, type, sheet, table, source, apart.source, after)
        table = put_sheets(op, sheet, table, whole, before, own, after, &target, apart.target)
        for i in range(ABREAST):
            before[i], own[i] = own[i], after[i]
    put_sheets(op, sheet, table, False, before, own, own, &target, apart.target)


cdef inline void sheet_lines(Op op, Type type, int half, const Lines* lines, const Sheet* given) noexcept nogil:
    """If `half` is not zero, windows are squares that reach so far to each side. Requires at least four planes."""
    cdef Sheet sheet = given[0]
    cdef Apart apart = Apart(lines.plane[SOURCE], lines.plane[TARGET])
    cdef Py_ssize_t plane = 0
    if half:
        sheet.left, sheet.right, sheet.step, sheet.tap_count, sheet.drops = half, half, 1, 2 * half, False
    while plane >= 0:
        sheet_planes(
            op, type, half > 0, &sheet, line_at(lines, SOURCE, plane, 0), line_at(lines, TARGET, plane, 0), apart
        )
        plane = next_block(plane, ABREAST, lines.planes - ABREAST)


cdef inline void sheet_by_shape(Op op, Type type, const Lines* lines, const Sheet* sheet) noexcept nogil:
    cdef bint square = sheet.tap_count == 2 * sheet.left == 2 * sheet.right and sheet.step == 1 and not sheet.drops
    if type == F32 and op > MIN and square and sheet.left == 1:
        sheet_lines(op, type, 1, lines, sheet)
    elif type == F32 and op > MIN and square and sheet.left == 2:
        sheet_lines(op, type, 2, lines, sheet)
    else:
        sheet_lines(op, type, 0, lines, sheet)
