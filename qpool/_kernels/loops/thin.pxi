# Rows of one channel at a stride: every position is folded, and every second, third or fourth result is kept.
#
# Lines that are not whole vectors are handled as in fold.pxi. Rows are often a few vectors long, so the loop decides
# nothing between them: that made it a fifth faster.

cdef struct Sieve:
    # The constants that a copy of the loop is specialised for ...
    int count      # Of taps, or zero for any number.
    int skip
    bint paired, divides
    bint led       # Its caller prefetches.
    # ... and what holds for every line.
    Taps taps
    Shift shift
    Mean mean
    Py_ssize_t ahead  # How far to prefetch one row or two.
    bint prefetches   # Whether to prefetch more rows than that.
    bint elaborate    # Sums need more than scaling.
    bint bypasses
    Py_ssize_t partial_tap  # One more tap, of which only some elements count ...
    const vec* kept         # ... those within these masks, one for each vector in turn. NULL if there is none.


cdef inline void mask_phases(int size, int skip, int phases, vec* masks) noexcept nogil:
    """Give three masks for elements of `size` bytes, that keep the first `phases` of every `skip`."""
    cdef int i
    for i in range(3 * VECTOR_BYTES):
        (<int8_t*>masks)[i] = -(<uint8_t>i % (skip * size) < phases * size)


cdef inline void fold_phases(
    Op op, Type type, int count, const Sieve* sieve, const char* source, vec* totals
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec more
    cdef int j
    fold_vectors(op, type, count, source, &sieve.taps, totals)
    if op >= SUM and sieve.kept != NULL:
        for j in range(count):
            more = load_lanes(op, type, source + sieve.partial_tap + j * lanes_in(lane) * size_of(type))
            totals[j] = add(lane, totals[j], both(more, sieve.kept[j]))


cdef inline vec fold_halved(Op op, Type type, const Sieve* sieve, const char* source) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec totals[2]
    cdef vec total
    cdef Py_ssize_t tap
    if sieve.paired and doubles_width(op, type):
        total = pair_sums(type, load(source + sieve.taps.offsets[0]))
        for tap in range(1, sieve.taps.count):
            total = add(lane, total, pair_sums(type, load(source + sieve.taps.offsets[tap])))
        if sieve.kept != NULL:
            total = add(lane, total, pair_sums(type, both(load(source + sieve.partial_tap), sieve.kept[0])))
        return total
    fold_phases(op, type, 2, sieve, source, totals)
    return halve(op, lane, sieve.paired, totals[0], totals[1])


cdef inline void thin_words(Op op, Type lane, const vec* v, vec* firsts) noexcept nogil:
    """Give every third lane of 32 or 64 bits, then that combined with the next, and then with the next two."""
    firsts[0] = every_third(size_of(lane), 0, v[0], v[1], v[2])
    firsts[1] = combine(op, lane, firsts[0], every_third(size_of(lane), 1, v[0], v[1], v[2]))
    firsts[2] = combine(op, lane, firsts[1], every_third(size_of(lane), 2, v[0], v[1], v[2]))


cdef inline vec thin_narrow_lanes(Op op, Type lane, bint paired, const vec* v) noexcept nogil:
    """Give every third lane of 8 or 16 bits, combined with the next two if `paired`.

    Such lanes are shuffled within 16 bytes, so three successive pieces are first lined up.
    """
    cdef int size = size_of(lane)
    cdef vec a = every_third(16, 0, v[0], v[1], v[2]), b = every_third(16, 1, v[0], v[1], v[2])
    cdef vec c = every_third(16, 2, v[0], v[1], v[2])
    cdef vec total = mix_thirds(size, 0, a, b, c), second, third
    if paired:
        second, third = mix_thirds(size, 1, a, b, c), mix_thirds(size, 2, a, b, c)
        total = combine(op, lane, total, join_pieces(second, second, size))
        total = combine(op, lane, total, join_pieces(third, third, 2 * size))
    return sort_thirds(size, total)


cdef inline void prefetch_taps(
    const Sieve* sieve, Py_ssize_t count, const char* source, Py_ssize_t size
) noexcept nogil:
    """Measured: one row or two gain more from being brought near."""
    cdef Py_ssize_t tap
    if count > 2 and unlikely(sieve.prefetches):
        for tap in range(count):
            prefetch_far_block(source + sieve.taps.offsets[tap] + FAR_LEAD, size)
    for tap in range(0 if count > 2 else count):
        prefetch_block(source + sieve.taps.offsets[tap] + sieve.ahead, size)


cdef inline vec fold_thirds(Op op, Type type, const Sieve* sieve, const char* source) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec totals[3]
    cdef vec firsts[3]
    if VECTOR_BYTES == 64 or sieve.taps.count > 2:  # Fewer rows are always prefetched, which narrower vectors lose by.
        prefetch_taps(sieve, sieve.taps.count, source, 3 * lanes_in(lane) * size_of(type))
    fold_phases(op, type, 3, sieve, source, totals)
    if size_of(lane) < 4:
        return thin_narrow_lanes(op, lane, sieve.paired, totals)
    thin_words(op, lane, totals, firsts)
    return firsts[2] if sieve.paired else firsts[0]


cdef inline vec shift_to_codes(Type type, int rows, const Shift* shift, vec* sums) noexcept nogil:
    """Divide two vectors of sums, giving codes in `narrow`'s order. The bias offsets signed ones, which ends here."""
    cdef Type lane = U16 if type <= I8 else I32
    cdef vec value
    cdef int j, bits = 3 if rows == 4 else rows
    for j in range(2):
        value = add(lane, sums[j], splat(lane, shift.bias))
        value = add(lane, value, both(shift_right(lane, False, value, bits), splat(lane, shift.parity)))
        sums[j] = shift_right(lane, False, value, bits)
    value = narrow(size_of(type), sums[0], sums[1])
    return exclusive_or(value, splat(U16, 0x8080 if type == I8 else 0))


cdef inline vec fold_thinly(Op op, Type type, const Sieve* sieve, const char* source) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t pair = 2 * lanes_in(lane) * size_of(type)
    cdef vec halves[2]
    cdef int count = 2 if sieve.skip == 4 or sieve.divides else 1
    if sieve.skip == 3:
        return fold_thirds(op, type, sieve, source)
    if not sieve.led and (sieve.count or sieve.taps.count > 2):
        prefetch_taps(sieve, sieve.taps.count, source, count * pair)
    halves[0] = fold_halved(op, type, sieve, source)
    if count == 1:
        return halves[0]
    halves[1] = fold_halved(op, type, sieve, source + pair)
    if sieve.divides:
        return in_order(shift_to_codes(type, sieve.count, &sieve.shift, halves))
    return halve(op, lane, sieve.paired, halves[0], halves[1])


cdef inline void thin_vector(
    Op op, Type type, const Sieve* sieve, const char* source, const char* weights, char* target, Py_ssize_t at
) noexcept nogil:
    cdef Type lane = type if sieve.divides else lane_of(op, type)
    cdef vec total = fold_thinly(op, type, sieve, opaque(source + at * sieve.skip * size_of(type)))
    target += at * size_of(lane)
    if sums_floats(op, lane):
        if unlikely(sieve.elaborate):
            total = total if weights == NULL else multiply(F32, total, load(weights + 4 * at))
            total = mean_of(lane, total, &sieve.mean)
        else:
            total = multiply(lane, total, splat_real(lane, sieve.mean.scale))
    if unlikely(sieve.bypasses):
        store_past_cache(target, total)
    else:
        store(target, total)


cdef inline void thin_plain_lines(
    Op op, Type type, const Sieve* given, int vectors, Py_ssize_t lanes, const Lines* lines
) noexcept nogil:
    """Write lines that need no more than scaling. `vectors` is a constant: one, two, or zero for more."""
    cdef Sieve sieve = given[0]
    cdef Py_ssize_t last = 0 if vectors == 1 else lines.length - lanes, plane, at
    cdef const char* source
    cdef char* target
    sieve.elaborate = sieve.bypasses = False
    for plane in range(lines.planes):
        source, target = line_at(lines, SOURCE, plane, 0), line_at(lines, TARGET, plane, 0)
        for _ in range(lines.rows):
            at = 0
            while vectors != 1:
                thin_vector(op, type, &sieve, source, NULL, target, at)
                at += lanes
                if vectors == 2 or at >= last:
                    break
            thin_vector(op, type, &sieve, source, NULL, target, last)
            source += lines.row[SOURCE]
            target += lines.row[TARGET]


cdef inline void thin_led_lines(
    Op op, Type type, const Sieve* given, Py_ssize_t lanes, const Lines* lines
) noexcept nogil:
    """Halve lines that suit a lead, in each of one or two layers. The later half of the taps are the second rows."""
    cdef Sieve sieve = given[0]
    cdef Py_ssize_t step = 2 * size_of(type), plane, at, tap
    cdef const char* source
    cdef char* target
    sieve.elaborate, sieve.led = False, True
    for plane in range(lines.planes):
        source, target = line_at(lines, SOURCE, plane, 0), line_at(lines, TARGET, plane, 0)
        for _ in range(lines.rows):
            at = 0
            while at >= 0:
                for tap in range(sieve.count // 2, sieve.count):
                    lead_rows(source + sieve.taps.offsets[tap] + at * step, at * step, lanes * step)
                thin_vector(op, type, &sieve, source, NULL, target, at)
                at = next_block(at, lanes, lines.length - lanes)
            source += lines.row[SOURCE]
            target += lines.row[TARGET]
    if sieve.bypasses:
        finish_stores()


cdef inline void thin_lines(
    Op op, Type type, int count, int skip, bint paired, bint divides, const Lines* given, const Fold* fold
) noexcept nogil:
    cdef Lines lines = given[0]
    cdef Py_ssize_t size = size_of(type if divides else lane_of(op, type)), plane, row, at, tap
    cdef Py_ssize_t lanes = VECTOR_BYTES // size, last = max(lines.length - lanes, 0)
    cdef Py_ssize_t offsets[4]
    cdef Sieve sieve = Sieve(
        count, skip, paired, divides, False, Taps(&offsets[0], count) if count else Taps(fold.taps, fold.tap_count),
        fold.shift, Mean(fold.scale, fold.divisor, fold.root), prefetch_distance(&lines, type == F32 and count <= 2),
        fold.prefetches, finish_of(&lines, fold) == ELABORATE, fold.bypasses and are_cache_lines(&lines, size), 0, NULL,
    )
    cdef vec kept[3]
    cdef const char* source
    cdef const char* weights = NULL
    cdef char* target
    for tap in range(count):
        offsets[tap] = fold.taps[tap]
    if op >= SUM and not count and fold.partial:
        mask_phases(size_of(type) if doubles_width(op, type) and skip != 3 else size, skip, fold.partial, kept)
        sieve.taps.count -= 1
        sieve.partial_tap, sieve.kept = fold.taps[sieve.taps.count], kept
    if count > 1 and skip == 2 and not sieve.elaborate:
        if suits_lead(offsets[count // 2] - offsets[0], lines.row[SOURCE], 2 * lines.length * size_of(type)):
            thin_led_lines(op, type, &sieve, lanes, &lines)
            return
    if count and not sieve.elaborate and not sieve.bypasses:
        if last > lanes:
            thin_plain_lines(op, type, &sieve, 0, lanes, &lines)
        elif last:
            thin_plain_lines(op, type, &sieve, 2, lanes, &lines)
        else:
            thin_plain_lines(op, type, &sieve, 1, lanes, &lines)
        return
    for plane in range(lines.planes):
        source, target = line_at(&lines, SOURCE, plane, 0), line_at(&lines, TARGET, plane, 0)
        for row in range(lines.rows):
            if op >= SUM and unlikely(lines.data[EXTRA] != NULL):
                weights = line_at(given, EXTRA, plane, row)
            at = 0
            while at < last:
                thin_vector(op, type, &sieve, source, weights, target, at)
                at += lanes
            thin_vector(op, type, &sieve, source, weights, target, last)
            source += lines.row[SOURCE]
            target += lines.row[TARGET]
    if sieve.bypasses:
        finish_stores()


cdef inline void thin_any_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef int size = size_of(lane_of(op, type))
    if fold.skip == 2:
        thin_lines(op, type, 0, 2, fold.paired, False, lines, fold)
    elif fold.skip == 3 and (size >= 4 or HAS_BYTE_SHUFFLE):
        thin_lines(op, type, 0, 3, fold.paired, False, lines, fold)
    else:
        thin_lines(op, type, 0, 4, fold.paired, False, lines, fold)


cdef inline void halve_by_count(Op op, Type type, bint divides, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.tap_count == 1:
        thin_lines(op, type, 1, 2, True, divides, lines, fold)
    elif fold.tap_count == 2:
        thin_lines(op, type, 2, 2, True, divides, lines, fold)
    else:
        thin_lines(op, type, 4, 2, True, divides, lines, fold)


cdef inline void thin_by_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    """Take a loop that is unrolled for the window, if there is one: those of pyramids."""
    cdef Py_ssize_t count = fold.tap_count
    cdef bint paired = fold.paired and not fold.partial and is_tuned(op, type)
    if doubles_width(op, type) and fold.shift.divides:
        halve_by_count(op, type, True, lines, fold)
    elif paired and fold.skip == 2 and (count == 1 or count == 2 or count == 4):
        halve_by_count(op, type, False, lines, fold)
    elif paired and fold.skip == 4 and count == 1:
        thin_lines(op, type, 1, 4, True, False, lines, fold)
    elif paired and fold.skip == 4 and count == 4:
        thin_lines(op, type, 4, 4, True, False, lines, fold)
    else:
        thin_any_shape(op, type, lines, fold)
