# The main loop: each result combines the elements at a fixed list of offsets, many results to a vector.
#
# The last vector of a line overlaps the one before it, so there is no scalar tail. A line shorter than one vector is
# read and written as a whole vector, in rising order: the planner allows that only where the excess is harmless.

cdef struct Shape:
    # The constants that a copy of the loop is specialised for.
    int taps      # Zero for any number.
    int halvings
    bint paired
    int width     # The most vectors in a block.
    Py_ssize_t ahead  # Not a constant: how far to prefetch.


cdef inline void fold_block(
    Op op, Type type, int width, const char* source, const Py_ssize_t* taps, Py_ssize_t count, vec* block
) noexcept nogil:
    cdef Py_ssize_t tap, step = lanes_in(lane_of(op, type)) * size_of(type)
    cdef int j
    for j in range(width):
        block[j] = load_lanes(op, type, source + taps[0] + j * step)
    for tap in range(1, count):
        for j in range(width):
            block[j] = combine(op, lane_of(op, type), block[j], load_lanes(op, type, source + taps[tap] + j * step))


cdef inline void sum_split_block(
    Type type, int width, const char* source, const Py_ssize_t* taps, Py_ssize_t count, vec* block
) noexcept nogil:
    """Sum integers into lanes twice their size without widening each one, which takes a shuffle.

    Pairs of elements are summed as wide numbers, and so are their upper halves; the lower sums follow from the two.
    """
    cdef Type lane = U16 if type <= I8 else I32
    cdef int j, bits = 8 * size_of(type)
    cdef int32_t sign = (type & 1) << (bits - 1)
    cdef vec whole[4]
    cdef vec upper[4]
    cdef vec pairs, lower
    cdef Py_ssize_t tap
    for j in range(width // 2):
        whole[j] = upper[j] = splat_i32(0)
    for tap in range(count):
        for j in range(width // 2):
            pairs = load(source + taps[tap] + j * VECTOR_BYTES)
            whole[j] = add(lane, whole[j], exclusive_or(pairs, splat(lane, sign)))
            upper[j] = add(lane, upper[j], shift_right(lane, type & 1, pairs, bits))
    for j in range(width // 2):
        lower = subtract(lane, whole[j], add(lane, shift_left(lane, upper[j], bits), splat(lane, sign * count)))
        block[2 * j] = interleave(0, size_of(lane), lower, upper[j])
        block[2 * j + 1] = interleave(1, size_of(lane), lower, upper[j])


cdef inline vec fold_halved(
    Op op, Type type, bint paired, const char* source, const Py_ssize_t* taps, Py_ssize_t count
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec block[2]
    cdef Py_ssize_t tap
    if paired and doubles_width(op, type):
        block[0] = pair_sums(type, load(source + taps[0]))
        for tap in range(1, count):
            block[0] = add(lane, block[0], pair_sums(type, load(source + taps[tap])))
        return block[0]
    fold_block(op, type, 2, source, taps, count, block)
    return halve(op, lane, paired, block[0], block[1])


cdef inline void fold_columns(
    Op op, Type type, Shape shape, int width, const Fold* fold, const char* source, char* target, const char* weights,
    Py_ssize_t column, bint seeded, const char* seed,
) noexcept nogil:
    """Write `width` vectors of results, having combined them with those at `seed` if `seeded`."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t count = shape.taps or fold.tap_count
    cdef vec block[8]
    cdef int j
    source += column * (size_of(type) << shape.halvings)
    if shape.halvings and width == 1:
        for j in range(shape.taps):
            prefetch_block(source + fold.taps[j] + shape.ahead, lanes_in(lane) * size_of(type) << shape.halvings)
        block[0] = fold_halved(op, type, shape.paired, source, fold.taps, count)
        if shape.halvings == 2:
            source += 2 * lanes_in(lane) * size_of(type)
            block[1] = fold_halved(op, type, shape.paired, source, fold.taps, count)
            block[0] = halve(op, lane, shape.paired, block[0], block[1])
    elif doubles_width(op, type) and width > 1 and shape.taps != 2 and shape.taps != 3:
        sum_split_block(type, width, source, fold.taps, count, block)
    else:
        fold_block(op, type, width, source, fold.taps, count, block)
    if seeded:
        for j in range(width):
            block[j] = combine(op, lane, block[j], load(seed + j * VECTOR_BYTES))
    if op >= SUM and lane == F32:
        for j in range(width):
            block[j] = multiply(F32, block[j], splat_f32(fold.scale))
        if weights != NULL:
            for j in range(width):
                block[j] = multiply(F32, block[j], load(weights + 4 * column + j * VECTOR_BYTES))
        if fold.root:
            for j in range(width):
                block[j] = root_f32(block[j])
    for j in range(width):
        store(target + column * size_of(lane) + j * VECTOR_BYTES, block[j])


cdef inline Py_ssize_t fold_blocks(
    Op op, Type type, Shape shape, int width, const Fold* fold, const char* source, char* target, const char* weights,
    Py_ssize_t column, Py_ssize_t length, bint seeded,
) noexcept nogil:
    """Write as many blocks of `width` vectors as fit, and give the column after them."""
    cdef Type lane = lane_of(op, type)
    cdef const char* seed
    while column + width * lanes_in(lane) <= length:
        seed = target + column * size_of(lane)
        fold_columns(op, type, shape, width, fold, source, target, weights, column, seeded, seed)
        column += width * lanes_in(lane)
    return column


cdef inline void fold_line(
    Op op, Type type, Shape shape, const Fold* fold, const char* source, char* target, const char* weights,
    Py_ssize_t length, bint seeded,
) noexcept nogil:
    """Write one line of results or, if `seeded`, combine them with those that are there."""
    cdef Py_ssize_t size = size_of(lane_of(op, type)), lanes = VECTOR_BYTES // size, last = length - lanes, column = 0
    cdef vec last_seed = load(target + last * size) if seeded else splat_i32(0)
    cdef const char* seed
    if shape.width == 8:
        column = fold_blocks(op, type, shape, 8, fold, source, target, weights, column, length, seeded)
        column = fold_blocks(op, type, shape, 4, fold, source, target, weights, column, length, seeded)
    if shape.width >= 2:
        column = fold_blocks(op, type, shape, 2, fold, source, target, weights, column, length, seeded)
    while True:
        if column >= last:
            if column >= length:
                return
            column = last
        seed = target + column * size if column < last else <char*>&last_seed
        fold_columns(op, type, shape, 1, fold, source, target, weights, column, seeded, seed)
        column += lanes


cdef inline void fold_lines(Op op, Type type, Shape shape, const Lines* given_lines, const Fold* given) noexcept nogil:
    cdef Lines lines = given_lines[0]  # Copies, which stores to the target cannot alias.
    cdef Fold fold = given[0]
    cdef Py_ssize_t taps[9]
    cdef Py_ssize_t length = max(lines.length, lanes_in(lane_of(op, type))), plane, row, done
    cdef bint grouped = not (shape.taps or shape.halvings), final = True
    cdef const char* source
    cdef const char* weights = NULL
    cdef char* target
    shape.ahead = prefetch_distance(&lines)
    if shape.taps:
        for done in range(shape.taps):
            taps[done] = given.taps[done]
        fold.taps = taps
    for plane in range(lines.planes):
        source = line_at(&lines, SOURCE, plane, 0)
        target = line_at(&lines, TARGET, plane, 0)
        for row in range(lines.rows):
            if lines.data[EXTRA] != NULL:
                weights = line_at(&lines, EXTRA, plane, row)
            done = 0
            while True:
                if grouped:
                    fold.taps, fold.tap_count = given.taps + done, min(fold.group, given.tap_count - done)
                    final = done + fold.group >= given.tap_count
                    fold.scale, fold.root = given.scale if final else 1, given.root and final
                fold_line(op, type, shape, &fold, source, target, weights if final else NULL, length, done > 0)
                if final:
                    break
                done += fold.group
            source += lines.row[SOURCE]
            target += lines.row[TARGET]


cdef inline void fill_lines(Op op, Type lane, const Lines* given) noexcept nogil:
    cdef Lines lines = given[0]
    cdef Py_ssize_t plane, row, at, last = max(lines.length * size_of(lane) - VECTOR_BYTES, 0)
    for plane in range(lines.planes):
        for row in range(lines.rows):
            at = 0
            while at >= 0:
                store(line_at(&lines, TARGET, plane, row) + at, identity(op, lane))
                at = next_block(at, VECTOR_BYTES, last)


cdef inline void fold_any_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.tap_count == 0:
        fill_lines(op, lane_of(op, type), lines)
    elif fold.halvings == 0 or type == I128:
        fold_lines(op, type, Shape(0, 0, False, 8 if is_tuned(op, type) else 2, 0), lines, fold)
    elif fold.halvings == 1:
        fold_lines(op, type, Shape(0, 1, fold.paired, 1, 0), lines, fold)
    else:
        fold_lines(op, type, Shape(0, 2, fold.paired, 1, 0), lines, fold)


cdef inline void fold_by_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """Take a loop that is unrolled for the window, if there is one."""
    cdef Py_ssize_t count = fold.tap_count
    cdef bint whole = fold.halvings == 0 and is_tuned(op, type), paired = fold.paired and is_tuned(op, type)
    if doubles_width(op, type) and fold.shift.bits:
        average_pairs_by_count(op, type, lines, fold)
    elif whole and count == 2:
        fold_lines(op, type, Shape(2, 0, False, 2, 0), lines, fold)
    elif whole and count == 3:
        fold_lines(op, type, Shape(3, 0, False, 2, 0), lines, fold)
    elif whole and count == 4:
        fold_lines(op, type, Shape(4, 0, False, 2, 0), lines, fold)
    elif whole and count == 9:
        fold_lines(op, type, Shape(9, 0, False, 2, 0), lines, fold)
    elif paired and fold.halvings == 1 and count == 1:
        fold_lines(op, type, Shape(1, 1, True, 1, 0), lines, fold)
    elif paired and fold.halvings == 1 and count == 2:
        fold_lines(op, type, Shape(2, 1, True, 1, 0), lines, fold)
    elif paired and fold.halvings == 1 and count == 4:
        fold_lines(op, type, Shape(4, 1, True, 1, 0), lines, fold)
    elif paired and fold.halvings == 2 and count == 1:
        fold_lines(op, type, Shape(1, 2, True, 1, 0), lines, fold)
    else:
        fold_any_shape(op, type, lines, fold)
