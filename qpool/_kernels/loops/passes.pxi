# Many taps on long lines. Prefetchers follow only a few streams well, so each pass along a line takes a few taps and
# combines them with what the target holds. These loops are as lean as can be: they keep up with a plain read.
#
# The last vector of a line may overlap the one before it, and then starts from what it held before the pass.

cdef struct Pass:
    bint seeded       # A constant: the target holds the result of earlier taps.
    const Mean* mean  # NULL, as a constant, unless the pass ends a mean.
    Taps taps
    const char* source
    char* target
    Py_ssize_t length


cdef inline void fold_strip(
    Op op, Type type, int width, const char* source, const Taps* taps, vec* totals
) noexcept nogil:
    cdef Block block
    if doubles_width(op, type) and width > 2:
        block.width, block.columns[0], block.columns[1] = width, 0, width // 2 * lanes_in(lane_of(op, type))
        sum_split_block(type, &block, source, taps, totals)
    else:
        fold_vectors(op, type, width, source, taps, totals)


cdef inline void put_strip(Op op, Type lane, int width, bint seeded, const vec* totals, char* target) noexcept nogil:
    cdef int j
    for j in range(width):
        store(target, combine(op, lane, totals[j], load(target)) if seeded else totals[j])
        target += VECTOR_BYTES


cdef inline Py_ssize_t pass_strips(Op op, Type type, int width, const Pass* one, Py_ssize_t column) noexcept nogil:
    """Take strips of `width` vectors while they fit, and give the column after them."""
    cdef Type lane = lane_of(op, type)
    cdef vec totals[8]
    cdef char* target
    cdef int j
    while column <= one.length - width * lanes_in(lane):
        fold_strip(op, type, width, opaque(one.source + column * size_of(type)), &one.taps, totals)
        target = one.target + column * size_of(lane)
        if one.mean != NULL:
            for j in range(width):
                totals[j] = mean_of(lane, add(lane, totals[j], load(target + j * VECTOR_BYTES)), one.mean)
        put_strip(op, lane, width, one.seeded and one.mean == NULL, totals, target)
        column += width * lanes_in(lane)
    return column


cdef inline void take_pass(Op op, Type type, Pass one) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t last = one.length - lanes_in(lane), column = 0
    cdef vec seed = load(one.target + last * size_of(lane)) if one.seeded else identity(op, lane), total
    if is_widened(op, type):
        column = pass_strips(op, type, 8, &one, column)
    column = pass_strips(op, type, 4, &one, column)
    if pass_strips(op, type, 1, &one, column) < one.length:
        fold_vectors(op, type, 1, one.source + last * size_of(type), &one.taps, &total)
        total = combine(op, lane, total, seed)
        store(one.target + last * size_of(lane), total if one.mean == NULL else mean_of(lane, total, one.mean))


cdef inline void pass_lines(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """The first pass takes the taps that are left over. Each later one takes some that lie far apart in the list."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t offsets[WIDENING_PASS_TAPS]
    cdef Py_ssize_t widened_count = WIDENING_PASS_TAPS if type == F16 else fold.pass_taps
    cdef Py_ssize_t count = widened_count if is_widened(op, type) else PASS_TAPS
    cdef Py_ssize_t passes = (fold.tap_count - 1) // count, length = max(lines.length, lanes_in(lane))
    cdef Py_ssize_t plane, row, done, i
    cdef Taps first = Taps(fold.taps, fold.tap_count - passes * count), later = Taps(&offsets[0], count)
    cdef Mean mean = Mean(fold.scale, fold.divisor, fold.root)
    cdef bint averages = sums_floats(op, lane) and (mean.scale != 1 or mean.divisor or mean.root)
    cdef const char* source
    cdef char* target
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target = line_at(lines, SOURCE, plane, row), line_at(lines, TARGET, plane, row)
            take_pass(op, type, Pass(False, NULL, first, source, target, length))
            for done in range(passes):
                for i in range(count):
                    offsets[i] = first.offsets[first.count + i * passes + done]
                if averages and done == passes - 1:
                    take_pass(op, type, Pass(True, &mean, later, source, target, length))
                else:
                    take_pass(op, type, Pass(True, NULL, later, source, target, length))
