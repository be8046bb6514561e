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


cdef struct Height:
    # The real rows, and those of padding above and below that windows cover.
    int top
    Py_ssize_t rows
    int bottom


cdef struct Descent:
    const char* source
    char* target
    Py_ssize_t source_step, target_step
    const char* ahead[2]          # What to prefetch next, from the source and the target in turn.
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


cdef inline vec end_windows(Op op, Type lane, int kernel, Descent* descent, vec row, vec weight) noexcept nogil:
    return weighed(op, lane, descend_row(op, lane, kernel, descent, row), weight, descent.root)


cdef inline void put_row(Op op, Type lane, int kernel, Descent* descent, vec row, vec weight) noexcept nogil:
    store(descent.target, end_windows(op, lane, kernel, descent, row, weight))
    descent.target = <char*>opaque(descent.target + descent.target_step)


cdef inline void begin_ribbon(
    Op op, Type type, int kernel, const Ribbon* ribbon, Descent* descent, const char* source, char* target
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef int i
    descent.source, descent.target = source + ribbon.column * size_of(type), target + ribbon.column * size_of(lane)
    descent.previous = identity(op, lane)
    for i in range(kernel - 2):
        descent.pairs[i] = identity(op, lane)
    for i in range(pieces_of(lane, kernel)):
        descent.masks[i] = ribbon.masks[i]


cdef inline void descend_ribbon(
    Op op, Type type, int kernel, const Ribbon* ribbon, Descent* descent, Height height
) noexcept nogil:
    """Requires a window's worth of real rows, and results that may be written as whole vectors."""
    cdef Type lane = lane_of(op, type)
    cdef int clipped = height.top if op >= SUM and lane == F32 else 0, i
    cdef vec weight = ribbon.weights[kernel - 1]
    for i in range(kernel - 1):
        if i < kernel - 1 - height.top:
            descend_row(op, lane, kernel, descent, fold_across(op, type, kernel, descent))
        elif clipped:
            put_row(op, lane, kernel, descent, fold_across(op, type, kernel, descent), ribbon.weights[i])
    for _ in range(height.rows - kernel + 1 + height.top - clipped):
        put_row(op, lane, kernel, descent, fold_across(op, type, kernel, descent), weight)
    for i in range(kernel - 1):
        if i < height.bottom:
            put_row(op, lane, kernel, descent, identity(op, lane), ribbon.weights[kernel - 2 - i])


cdef inline void descend_any_ribbon(
    Op op, Type type, int kernel, const Ribbon* ribbon, Descent* descent, Height height, size_t limit, Py_ssize_t size
) noexcept nogil:
    """Give the same bits, more slowly. A row of results that starts after `limit` is cut to `size` bytes."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t row
    cdef vec value, weight
    for row in range(height.rows + height.bottom):
        value = fold_across(op, type, kernel, descent) if row < height.rows else identity(op, lane)
        weight = ribbon.weights[real_taps(row + 1 - kernel, kernel, height.rows) - 1]
        value = end_windows(op, lane, kernel, descent, value, weight)
        if row + height.top < kernel - 1:
            continue
        if <size_t>descent.target <= limit:
            store(descent.target, value)
        else:
            store_leading(descent.target, value, size)
        descent.target += descent.target_step


cdef void weigh_ribbon(const Reach* real, const Roll* roll, Ribbon* ribbon) noexcept nogil:
    cdef vec columns = real_columns(real, roll, ribbon.column)
    cdef int i
    for i in range(roll.kernel):
        ribbon.weights[i] = weigh_columns(columns, i + 1, True) if roll.counted else splat_f32(roll.scale)


cdef inline Py_ssize_t overrun_planes(const Lines* lines, Py_ssize_t size) noexcept nogil:
    """Give the number of planes, from the first, whose rows of `size` bytes may all be written as whole vectors."""
    cdef Py_ssize_t packed = lines.rows * size
    if size >= VECTOR_BYTES:
        return lines.planes
    if lines.row[TARGET] != size or lines.plane[TARGET] != packed:
        return 0
    return max(lines.planes - (VECTOR_BYTES - size + packed - 1) // packed, 0)


cdef inline const char* begin_plane(
    Type type, const Lines* lines, Py_ssize_t plane, Py_ssize_t left, Descent* descent
) noexcept nogil:
    """Give the address of its first window's first column."""
    descent.ahead[0] = line_at(lines, SOURCE, plane, 0) + max(lines.plane[SOURCE], PREFETCH_BYTES)
    descent.ahead[1] = line_at(lines, TARGET, plane, 0) + max(lines.plane[TARGET], PREFETCH_BYTES)
    return line_at(lines, SOURCE, plane, 0) - left * size_of(type)


cdef inline void descend_lines(
    Op op, Type type, int kernel, const Lines* given_lines, const Roll* given
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Lines lines = given_lines[0]
    cdef Roll roll = given[0]
    cdef Py_ssize_t lanes = lanes_in(lane), count = (lines.length - 1) // lanes + 1, plane, number, at
    cdef Py_ssize_t size = glided_size(op, type, &lines, 1)
    cdef Py_ssize_t plain = overrun_planes(&lines, size) if roll.rows >= kernel else 0
    cdef Height height = Height(roll.top, roll.rows, lines.rows + kernel - 1 - roll.top - roll.rows)
    cdef Ribbon ribbons[WIDEST_DESCENT]
    cdef Descent descent
    cdef Reach real = Reach(roll.left - kernel // 2, roll.left - kernel // 2 + roll.columns)
    cdef const char* source
    cdef char* target
    cdef size_t limit
    cdef int i
    for number in range(count):
        ribbons[number].column = max(min(number * lanes, lines.length - lanes), 0)
        for i in range(pieces_of(lane, kernel)):
            at = ribbons[number].column - kernel // 2 + i * 16 // size_of(lane)
            ribbons[number].masks[i] = make_mask(op, lane, real_lanes(lane, &real, at))
        if op >= SUM and lane == F32:
            weigh_ribbon(&real, given, &ribbons[number])
    descent.source_step, descent.target_step, descent.root = lines.row[SOURCE], lines.row[TARGET], roll.root
    for plane in range(plain):
        source, target = begin_plane(type, &lines, plane, roll.left, &descent), line_at(&lines, TARGET, plane, 0)
        for number in range(count):
            begin_ribbon(op, type, kernel, &ribbons[number], &descent, source, target)
            descend_ribbon(op, type, kernel, &ribbons[number], &descent, height)
    for plane in range(plain, lines.planes):
        source, target = begin_plane(type, &lines, plane, roll.left, &descent), line_at(&lines, TARGET, plane, 0)
        limit = last_overrun_row(&lines, plane, size) if size < VECTOR_BYTES else SIZE_MAX
        for number in range(count):
            begin_ribbon(op, type, kernel, &ribbons[number], &descent, source, target)
            descend_any_ribbon(op, type, kernel, &ribbons[number], &descent, height, limit, size)


cdef inline void descend_by_kernel(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    if roll.kernel == 3:
        descend_lines(op, type, 3, lines, roll)
    elif roll.kernel == 5:
        descend_lines(op, type, 5, lines, roll)
    else:
        descend_lines(op, type, 7, lines, roll)
