# A GLIDE of small square windows at a stride of one, on planes whose rows are a few vectors long. Starting each row
# would cost as much as its vectors do, so it goes down a plane in ribbons one vector wide. Each row of a ribbon is
# reduced across as it is loaded, and waits in registers for the windows that hold it.
#
# Reads and requires what glide.pxi does, and a row of at most WIDEST_DESCENT vectors. The last ribbon overlaps the one
# before. A row shorter than a vector is overrun only where later rows replace the excess.

cdef enum:
    MOST_PIECES = 3  # Loads for a row of a window.


cdef struct Ribbon:
    Py_ssize_t column           # Of its first result.
    vec masks[MOST_PIECES]
    vec weights[LONGEST_GLIDE]  # For windows of one real row, then of two, and so on.


cdef struct Descent:
    const char* source
    char* target
    Py_ssize_t source_step, target_step
    const char* ahead[2]          # What to prefetch next, from the source and the target in turn.
    size_t limit                  # A row of results after this address is written exactly ...
    Py_ssize_t size               # ... and has this many bytes.
    bint root
    vec masks[MOST_PIECES]
    vec previous                  # The last row ...
    vec pairs[LONGEST_GLIDE - 2]  # ... and each row combined with the one before, from the last.


cdef inline int pieces_of(Type lane, int kernel) noexcept nogil:
    return ((kernel - 1) * size_of(lane) + 15) // 16 + 1


cdef inline vec fold_across(Op op, Type type, int kernel, Descent* descent) noexcept nogil:
    """Reduce the next row. Loads are 16 bytes of lanes apart, and the taps between come from shifting the registers."""
    cdef Type lane = lane_of(op, type)
    cdef int step = 16 // size_of(lane), i
    cdef vec pieces[MOST_PIECES]
    cdef vec total, tap
    for i in range(pieces_of(lane, kernel)):
        pieces[i] = load_lanes(op, type, descent.source + i * step * size_of(type))
        pieces[i] = masked(op, lane, pieces[i], descent.masks[i])
    descent.source = opaque(descent.source + descent.source_step)
    for i in range(0, VECTOR_BYTES, 32):
        prefetch(descent.ahead[0])
        descent.ahead[0], descent.ahead[1] = descent.ahead[1], descent.ahead[0] + min(2 * VECTOR_BYTES, 64)
    total = pieces[0]
    for i in range(1, kernel):
        tap = pieces[i // step]
        if i % step:
            tap = join_pieces(tap, pieces[i // step + 1], i % step * size_of(lane))
        total = combine(op, lane, total, tap)
    return total


cdef inline vec descend_row(Op op, Type lane, int kernel, Descent* descent, vec row) noexcept nogil:
    """Give the windows that end in a row."""
    cdef vec total = descent.pairs[0]
    cdef int i
    for i in range(2, kernel - 2, 2):
        total = combine(op, lane, total, descent.pairs[i])
    for i in range(kernel - 3, 0, -1):
        descent.pairs[i] = descent.pairs[i - 1]
    descent.pairs[0], descent.previous = combine(op, lane, descent.previous, row), row
    return combine(op, lane, total, row)


cdef inline void put_row(Op op, Type lane, int kernel, Descent* descent, vec row, vec weight) noexcept nogil:
    cdef vec results = weighed(op, lane, descend_row(op, lane, kernel, descent, row), weight, descent.root)
    if unlikely(<size_t>descent.target > descent.limit):
        store_leading(descent.target, results, descent.size)
    else:
        store(descent.target, results)
    descent.target = <char*>opaque(descent.target + descent.target_step)


cdef inline void descend_few_rows(
    Op op, Type type, int kernel, const Ribbon* ribbon, Descent* descent, int top, Py_ssize_t rows, int bottom
) noexcept nogil:
    """Take a ribbon whose windows may be clipped at both ends."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t row
    cdef vec value
    for row in range(rows + bottom):
        value = fold_across(op, type, kernel, descent) if row < rows else identity(op, lane)
        if row + top < kernel - 1:
            descend_row(op, lane, kernel, descent, value)
        else:
            put_row(op, lane, kernel, descent, value, ribbon.weights[real_taps(row + 1 - kernel, kernel, rows) - 1])


cdef inline void descend_ribbon(
    Op op, Type type, int kernel, const Ribbon* ribbon, Descent* descent, int top, Py_ssize_t rows, int bottom
) noexcept nogil:
    """Take real rows, between some of padding."""
    cdef Type lane = lane_of(op, type)
    cdef int clipped = top if op >= SUM and lane == F32 else 0, i
    cdef vec weight = ribbon.weights[kernel - 1]
    descent.previous = identity(op, lane)
    for i in range(kernel - 2):
        descent.pairs[i] = identity(op, lane)
    for i in range(pieces_of(lane, kernel)):
        descent.masks[i] = ribbon.masks[i]
    if unlikely(rows < kernel):
        descend_few_rows(op, type, kernel, ribbon, descent, top, rows, bottom)
        return
    for i in range(kernel - 1):
        if i < kernel - 1 - top:
            descend_row(op, lane, kernel, descent, fold_across(op, type, kernel, descent))
        elif clipped:
            put_row(op, lane, kernel, descent, fold_across(op, type, kernel, descent), ribbon.weights[i])
    for _ in range(rows - kernel + 1 + top - clipped):
        put_row(op, lane, kernel, descent, fold_across(op, type, kernel, descent), weight)
    for i in range(kernel - 1):
        if i < bottom:
            put_row(op, lane, kernel, descent, identity(op, lane), ribbon.weights[kernel - 2 - i])


cdef void weigh_ribbon(const Course* course, const Roll* roll, Ribbon* ribbon) noexcept nogil:
    cdef vec columns = splat_i32(0)
    cdef int i
    for i in range(roll.kernel):
        columns = add(F32, columns, both(real_lanes(F32, course, ribbon.column + i - roll.kernel // 2), splat_f32(1)))
    columns = combine(MAX, F32, columns, splat_f32(1))
    for i in range(roll.kernel):
        ribbon.weights[i] = splat_f32(roll.scale)
        if roll.counted:
            ribbon.weights[i] = divide_f32(splat_f32(1), multiply(F32, columns, splat_f32(i + 1)))


cdef inline void descend_lines(
    Op op, Type type, int kernel, const Lines* given_lines, const Roll* given
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Lines lines = given_lines[0]
    cdef Roll roll = given[0]
    cdef Py_ssize_t lanes = lanes_in(lane), count = (lines.length - 1) // lanes + 1, plane, number, at
    cdef int bottom = lines.rows + kernel - 1 - roll.top - roll.rows, i
    cdef Ribbon ribbons[WIDEST_DESCENT]
    cdef Descent descent
    cdef Course course
    cdef const char* source
    cdef char* target
    course.first = roll.left - kernel // 2
    course.end = course.first + roll.columns
    for number in range(count):
        ribbons[number].column = max(min(number * lanes, lines.length - lanes), 0)
        for i in range(pieces_of(lane, kernel)):
            at = ribbons[number].column - kernel // 2 + i * 16 // size_of(lane)
            ribbons[number].masks[i] = make_mask(op, lane, real_lanes(lane, &course, at))
        if op >= SUM and lane == F32:
            weigh_ribbon(&course, given, &ribbons[number])
    descent.source_step, descent.target_step, descent.root = lines.row[SOURCE], lines.row[TARGET], roll.root
    descent.size = glided_size(op, type, &lines, 1)
    for plane in range(lines.planes):
        descent.limit = last_overrun_row(&lines, plane, descent.size) if descent.size < VECTOR_BYTES else SIZE_MAX
        source = line_at(&lines, SOURCE, plane, 0) - roll.left * size_of(type)
        target = line_at(&lines, TARGET, plane, 0)
        descent.ahead[0] = source + max(lines.plane[SOURCE], PREFETCH_BYTES)
        descent.ahead[1] = target + max(lines.plane[TARGET], PREFETCH_BYTES)
        for number in range(count):
            descent.source = source + ribbons[number].column * size_of(type)
            descent.target = target + ribbons[number].column * size_of(lane)
            descend_ribbon(op, type, kernel, &ribbons[number], &descent, roll.top, roll.rows, bottom)


cdef inline void descend_by_kernel(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    if roll.kernel == 3:
        descend_lines(op, type, 3, lines, roll)
    elif roll.kernel == 5:
        descend_lines(op, type, 5, lines, roll)
    else:
        descend_lines(op, type, 7, lines, roll)
