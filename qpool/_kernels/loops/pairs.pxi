# Pairs of neighbouring pixels of two to four channels, as in an image pyramid. Each 16 bytes of a vector take as many
# whole pairs as fit, and a shuffle puts the two elements of each channel side by side.
#
# Reads up to two vectors and writes up to one past a row, in rising order, so the target must be scratch memory.

cdef inline void pair_lines(Op op, Type type, Py_ssize_t count, const Lines* given_lines, const Fold* fold) noexcept nogil:
    cdef Lines lines = given_lines[0]
    cdef Type lane = lane_of(op, type)
    cdef bint widens = doubles_width(op, type)
    cdef Py_ssize_t size = size_of(type), pixel = fold.channels * size, used = 16 - 16 % (2 * pixel)
    cdef Py_ssize_t advance = used * (VECTOR_BYTES // 16), plane, row, at, tap, within
    cdef Py_ssize_t total = lines.length * size_of(lane), first_tap = fold.taps[0]
    cdef const Py_ssize_t* taps = fold.taps
    cdef int32_t spreading[16]
    cdef int32_t packing[16]
    cdef uint8_t pairing[64]
    cdef uint8_t closing[64]
    cdef vec spread, pack, pair, close, value
    cdef vec halves[2]
    cdef const char* source
    cdef char* target
    cdef int i, half
    for i in range(16):
        spreading[i] = i if used == 16 else i // 4 * 3 + i % 4
        packing[i] = i if used == 16 else (i // 3 * 4 + i % 3) % (VECTOR_BYTES // 4)
        within = i // (2 * size) * size + i % size
        pairing[i] = (within + within // pixel * pixel + i // size % 2 * pixel) % 16
        closing[i] = i if used == 16 or i < 6 else (i + 2) % 16
    for i in range(16, VECTOR_BYTES):
        pairing[i], closing[i] = pairing[i - 16], closing[i - 16]
    spread, pack, pair, close = load(spreading), load(packing), load(pairing), load(closing)
    halves[0] = halves[1] = spread
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = line_at(&lines, SOURCE, plane, row)
            target = line_at(&lines, TARGET, plane, row)
            at = 0
            while at < total:
                for half in range(1 if widens else 2):
                    for tap in range(count):
                        value = load(source + (taps[tap] if tap else first_tap))
                        if widens:
                            value = pair_sums(type, shuffle_within(permute_words(value, spread), pair))
                        halves[half] = combine(op, lane, halves[half], value) if tap else value
                    if not widens:
                        halves[half] = shuffle_within(permute_words(halves[half], spread), pair)
                    source += advance
                value = halves[0] if widens else shuffle_within(halve(op, lane, True, halves[0], halves[1]), close)
                store(target + at, permute_words(value, pack))
                at += advance


cdef inline void pair_by_count(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.tap_count == 2:
        pair_lines(op, type, 2, lines, fold)
    else:
        pair_lines(op, type, fold.tap_count, lines, fold)
