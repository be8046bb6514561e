# PAIRS in float32 lanes, for 32-byte vectors. Reads up to two vectors past a row, and writes nothing outside it.

cdef inline vec pair_float_pixels(Op op, Type type, int channels, const char* source, const Taps* taps) noexcept nogil:
    """Give four results of two channels, or else one in each piece of the vector."""
    cdef Py_ssize_t apart = (6 if channels == 3 else 8) * size_of(type), tap
    cdef vec first = load_lanes(op, type, source + taps.offsets[0])
    cdef vec second = load_lanes(op, type, source + taps.offsets[0] + apart)
    for tap in range(1, taps.count):
        first = take_in(op, type, first, source + taps.offsets[tap])
        second = take_in(op, type, second, source + taps.offsets[tap] + apart)
    if channels == 2:
        return in_order(combine(op, F32, alternate(0, 8, first, second), alternate(1, 8, first, second)))
    cdef vec middle = pieces_before(first, second), low = blend(leading_bytes(16), first, middle)
    return combine(op, F32, low, join_pieces(low, blend(leading_bytes(16), middle, second), 4 * channels))


cdef inline void pair_float_lines(
    Op op, Type type, int count, int channels, const Lines* given, const Fold* fold
) noexcept nogil:
    """`count` is a constant number of taps, or zero for any number."""
    cdef Lines lines = given[0]
    cdef Py_ssize_t offsets[2]
    cdef Taps taps = Taps(&offsets[0], count) if count else Taps(fold.taps, fold.tap_count)
    cdef bint root = fold.root
    cdef Py_ssize_t used = 12 if channels == 3 else 16, ahead = prefetch_distance(&lines, False), plane, row, left, tap
    cdef const char* source
    cdef char* target
    cdef vec value, weight = splat_f32(fold.scale)
    cdef Py_ssize_t step = used * size_of(type), along
    for tap in range(count):
        offsets[tap] = fold.taps[tap]
    cdef bint led = count and suits_lead(offsets[1] - offsets[0], lines.row[SOURCE], 2 * lines.length * size_of(type))
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source, target = line_at(&lines, SOURCE, plane, row), line_at(&lines, TARGET, plane, row)
            left, along = 4 * lines.length, 0
            while left >= used + 16:
                if led:
                    lead_rows(source + offsets[1], along, step)
                    along += step
                else:
                    for tap in range(count):
                        prefetch(source + offsets[tap] + ahead)
                value = pair_float_pixels(op, type, channels, source, &taps)
                store_pieces(target, used, weighed(op, F32, value, weight, root))
                source, target, left = opaque(source + step), target + 2 * used, left - 2 * used
            if left:
                value = weighed(op, F32, pair_float_pixels(op, type, channels, source, &taps), weight, root)
                if channels == 3 and left > used:
                    store_leading(target, value, 16)
                    target, left, value = target + used, used, pieces_before(value, value)
                store_leading(target, value, left)


cdef inline void pair_floats_by_channels(
    Op op, Type type, int count, const Lines* lines, const Fold* fold
) noexcept nogil:
    if fold.channels == 2:
        pair_float_lines(op, type, count, 2, lines, fold)
    elif fold.channels == 3:
        pair_float_lines(op, type, count, 3, lines, fold)
    else:
        pair_float_lines(op, type, count, 4, lines, fold)


cdef inline void pair_floats(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.tap_count == 2:
        pair_floats_by_channels(op, type, 2, lines, fold)
    else:
        pair_floats_by_channels(op, type, 0, lines, fold)
