# Windows two pixels wide at a stride of two, as in an image pyramid.

cdef inline vec words_of_pieces(int first, int step, int words) noexcept nogil:
    """Give an order for `permute` that takes pieces of so many 32-bit words, which lie `step` words apart."""
    cdef int32_t order[16]
    cdef int i
    for i in range(VECTOR_BYTES // 4):
        order[i] = first + i // words * step + i % words
    return load(order)


cdef inline void load_pixels(const char* source, int inputs, int used, const vec* orders, vec* values) noexcept nogil:
    """Deal pieces of `used` bytes out to one or two vectors in turn."""
    cdef vec low, high
    cdef int half
    if used > 16:
        for half in range(inputs):
            values[half] = load(source + half * used)
    elif HAS_PERMUTE and inputs * used != 16:
        low = load_once(source)
        high = load_once(source + VECTOR_BYTES) if inputs == 2 else low
        for half in range(inputs):
            values[half] = permute(4, low, high, orders[half])
    else:
        for half in range(inputs):
            values[half] = load_pieces(source + half * used, inputs * used)


cdef inline void store_pixels(char* target, int used, vec value, vec order) noexcept nogil:
    """Write the first `used` bytes of each piece, and at most a vector in all."""
    if used > 16:
        store(target, value)
    elif HAS_PERMUTE and used != 16:
        store(target, permute(4, value, value, order))
    else:
        store_pieces(target, used, value)


cdef inline vec shuffle_pieces(int used, vec v, vec order) noexcept nogil:
    return permute_bytes(v, order) if used > 16 else shuffle_within(v, order)


cdef inline void pair_lines(
    Op op, Type type, Py_ssize_t count, bint divides, bint led, Py_ssize_t used, const Lines* given_lines,
    const Fold* fold,
) noexcept nogil:
    """Combine pixels of two to four channels in pairs.

    Each piece of a vector, which is 16 bytes or all of it, takes the whole pairs that fit, `used` bytes. A shuffle puts
    the two elements of each channel side by side. Reads up to two vectors past a row.
    """
    cdef Shift shift = fold.shift
    cdef Lines lines = given_lines[0]
    cdef Type lane = lane_of(op, type)
    cdef bint widens = doubles_width(op, type)
    cdef Py_ssize_t size = size_of(type), pixel = (fold.channels if used == 16 else 3) * size
    cdef Py_ssize_t piece = VECTOR_BYTES if used > 16 else 16
    cdef Py_ssize_t advance = used * (VECTOR_BYTES // piece), plane, row, at, tap, within, offset
    cdef Py_ssize_t total = lines.length * size_of(type if divides else lane), ahead = prefetch_distance(&lines, False)
    cdef Py_ssize_t first_tap = fold.taps[0], second_tap = fold.taps[count > 1]
    cdef const Py_ssize_t* taps = fold.taps
    cdef uint8_t pairing[VECTOR_BYTES]
    cdef uint8_t closing[VECTOR_BYTES]
    cdef vec pair, close, value, last, packing = words_of_pieces(0, 4, used // 4)
    cdef vec spreading[2]
    cdef vec values[2]
    cdef vec halves[2]
    cdef const char* source
    cdef char* target
    cdef int i, half, inputs = 1 if widens and not divides else 2  # Vectors, which take pieces in turn.
    for i in range(piece):
        within = i // (2 * size) * size + i % size
        pairing[i] = (within + within // pixel * pixel + i // size % 2 * pixel) % piece
        within = i % (used // 2)  # Two vectors are narrowed to one, which takes 8 bytes of each in turn.
        closing[i] = (within // 8 * 16 + within % 8 + i // (used // 2) * 8) % piece
    for i in range(piece, VECTOR_BYTES):
        pairing[i], closing[i] = pairing[i - piece], closing[i - piece]
    pair, close = load(pairing), load(closing)
    for half in range(inputs):
        spreading[half] = words_of_pieces(half * used // 4, inputs * used // 4, 4)
    halves[0] = halves[1] = last = pair
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = line_at(&lines, SOURCE, plane, row)
            target = line_at(&lines, TARGET, plane, row)
            at = 0
            while at < total:
                if led:
                    lead_rows(source + second_tap, inputs * at, inputs * advance)
                else:
                    prefetch_block(source + first_tap + ahead, 2 * VECTOR_BYTES)
                    prefetch_block(source + second_tap + ahead, 2 * VECTOR_BYTES)
                for tap in range(count):
                    offset = taps[tap] if tap > 1 else second_tap if tap else first_tap
                    load_pixels(source + offset, inputs, used, spreading, values)
                    for half in range(inputs):
                        value = values[half]
                        if widens:
                            value = pair_sums(type, shuffle_pieces(used, value, pair))
                        elif type == F16:
                            value = rank_halves(op, value)
                        halves[half] = combine(op, lane, halves[half], value) if tap else value
                for half in range(0 if widens else inputs):
                    halves[half] = shuffle_pieces(used, halves[half], pair)
                source += inputs * advance
                if divides:
                    value = shuffle_pieces(used, shift_to_codes(type, 2, &shift, halves), close)
                elif widens:
                    value = halves[0]
                else:
                    value = alternate(0, size, halves[0], halves[1])
                    value = combine(op, lane, value, alternate(1, size, halves[0], halves[1]))
                    value = shuffle_pieces(used, value, close)
                if at + VECTOR_BYTES <= total:
                    store_pixels(target + at, used, value, packing)
                else:
                    store_pixels(<char*>&last, used, value, packing)
                    store_leading(target + at, last, min(total - at, advance))
                at += advance


cdef inline void pair_two_rows(
    Op op, Type type, bint divides, Py_ssize_t used, const Lines* lines, const Fold* fold
) noexcept nogil:
    if suits_lead(fold.taps[1] - fold.taps[0], lines.row[SOURCE], 2 * lines.length * size_of(type)):
        pair_lines(op, type, 2, divides, True, used, lines, fold)
    else:
        pair_lines(op, type, 2, divides, False, used, lines, fold)


cdef inline void pair_by_channels(Op op, Type type, bint divides, const Lines* lines, const Fold* fold) noexcept nogil:
    if HAS_PERMUTE and fold.channels == 3 and fold.permutes_bytes:
        pair_two_rows(op, type, divides, 60, lines, fold)
    elif fold.channels == 3:
        pair_two_rows(op, type, divides, 12, lines, fold)
    else:
        pair_two_rows(op, type, divides, 16, lines, fold)


cdef inline void pair_by_count(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if doubles_width(op, type) and fold.shift.divides:
        pair_by_channels(op, type, True, lines, fold)
    elif not doubles_width(op, type) and fold.tap_count == 2:
        pair_by_channels(op, type, False, lines, fold)
    else:
        pair_lines(op, type, fold.tap_count, False, False, 12 if fold.channels == 3 else 16, lines, fold)
