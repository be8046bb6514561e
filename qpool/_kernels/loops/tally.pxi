# Sums of codes in windows that overlap, on planes and narrow pixels, at a cost that does not grow with the window.
#
# A window's sum is the difference of two running totals along the row of column sums (ledger.pxi). Those may wrap, but
# the difference is exact.

cdef inline void total_columns_in(int rounds, const Ledger* ledger, const char* ahead, Py_ssize_t size) noexcept nogil:
    cdef Doubling doubling = ledger.doubling
    cdef const char* columns = ledger.columns
    cdef char* totals = ledger.totals + 4 * ledger.left
    cdef Py_ssize_t at = 0, end = 4 * ledger.summed, step = doubling.pitch // 4 * size
    cdef vec carry = splat_i32(0)
    while at < end:
        store(totals + at, run_on(SUM, I32, rounds, &doubling, load(columns + at), &carry))
        prefetch_far(ahead)
        at, ahead = at + doubling.pitch, ahead + step


cdef void total_columns(const Ledger* ledger, const char* ahead, Py_ssize_t size) noexcept nogil:
    """Prefetches the row at `ahead`, whose elements have `size` bytes."""
    if ledger.doubling.rounds <= 1:
        total_columns_in(1, ledger, ahead, size)
    elif ledger.doubling.rounds == 2:
        total_columns_in(2, ledger, ahead, size)
    elif ledger.doubling.rounds == 3:
        total_columns_in(3, ledger, ahead, size)
    else:
        total_columns_in(4, ledger, ahead, size)


cdef inline vec window_sums(const Ledger* ledger, Py_ssize_t at) noexcept nogil:
    return subtract(I32, load(ledger.totals + 4 * (at + ledger.reach)), load(ledger.totals + 4 * at))


cdef void put_sums(const Ledger* given, char* target) noexcept nogil:
    cdef Ledger ledger = given[0]
    cdef Py_ssize_t at = 0, last = max(ledger.results - WORDS, 0)
    while at < last:
        store(target + 4 * at, window_sums(&ledger, at))
        at += WORDS
    store_leading(target + 4 * last, window_sums(&ledger, last), 4 * (ledger.results - last))


cdef inline void put_means_of(
    Type bits, bint ties, Type code, Rounding rule, const Ledger* given, int32_t count, int32_t height, char* target
) noexcept nogil:
    """Windows hold `count` elements, or else `height` for each real column. `bits` is the unsigned `code`."""
    cdef Ledger ledger = given[0]
    cdef Divisors inner = divisors_of(I32, code, rule, splat_i32(count))
    cdef Py_ssize_t length = lanes_in(bits), last = max(ledger.results - length, 0), at = 0
    cdef vec sign = splat(bits, (code & 1) << (8 * size_of(bits) - 1)), widths, codes
    cdef vec block[4]
    cdef int j
    while at >= 0:
        if ledger.inner_start <= at and at + length <= ledger.inner_end:
            for j in range(length // WORDS):
                block[j] = divide_by_lane(I32, ties, &inner, window_sums(&ledger, at + j * WORDS))
        else:
            for j in range(length // WORDS):
                widths = load(ledger.widths + 4 * (at + j * WORDS))
                block[j] = clipped_means(code, rule, window_sums(&ledger, at + j * WORDS), widths, height)
        codes = exclusive_or(pack_codes(I32, bits, block), sign)
        if unlikely(ledger.results < length):
            store_leading(target, codes, ledger.results * size_of(bits))
        else:
            store_in_stream(target + at * size_of(bits), codes)
        at = next_block(at, length, last)


cdef void put_means(
    Type code, Rounding rule, const Ledger* ledger, int32_t count, int32_t height, char* target
) noexcept nogil:
    cdef bint ties = has_ties(code, rule, count)
    if code <= I8 and ties:
        put_means_of(U8, True, code, rule, ledger, count, height, target)
    elif code <= I8:
        put_means_of(U8, False, code, rule, ledger, count, height, target)
    elif ties:
        put_means_of(U16, True, code, rule, ledger, count, height, target)
    else:
        put_means_of(U16, False, code, rule, ledger, count, height, target)


cdef void open_ledger(Ledger* ledger, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    cdef Py_ssize_t channels = roll.channels, span = lines.length + roll.kernel - 1
    cdef Py_ssize_t real = min(roll.columns, span - roll.left), row = tally_row_bytes(span * channels), at
    ledger.lane = I16 if roll.direct and type <= I8 else I32
    cdef Py_ssize_t size = size_of(ledger.lane)
    ledger.channels, ledger.real, ledger.summed = channels, real * channels, (span - roll.left) * channels
    ledger.left = (roll.left + (not roll.direct)) * channels
    ledger.reach, ledger.results = roll.kernel * channels, lines.length * channels
    ledger.totals, ledger.widths = roll.ledger + 2 * row + (-size * ledger.left & 63), roll.ledger + row
    ledger.columns = ledger.totals + size * ledger.left if roll.direct else roll.ledger
    ledger.inner_start, ledger.inner_end = 0, PY_SSIZE_T_MAX
    if not roll.direct:
        ledger.doubling = plan_doubling(SUM, 4 * channels, False)
    memset(ledger.totals, 0, size * ledger.left)
    memset(ledger.columns + size * ledger.real, 0, size * (ledger.summed - ledger.real))
    if not (roll.counted and real < span):
        return
    ledger.inner_start = min(roll.left * channels, ledger.results)
    ledger.inner_end = max((roll.left + real + 1) * channels - ledger.reach, ledger.inner_start)
    if size == 2:  # The widths are the sums of a row of ones.
        for at in range(ledger.real):
            (<int16_t*>ledger.columns)[at] = 1
    else:
        for at in range(ledger.real):
            (<int32_t*>ledger.columns)[at] = 1
    if roll.direct:
        put_direct_sums(ledger, 0, ledger.inner_start, ledger.widths)
        put_direct_sums(ledger, ledger.inner_end, ledger.results, ledger.widths)
    else:
        total_columns(ledger, ledger.columns, 0)
        put_sums(ledger, ledger.widths)


cdef inline void put_line(
    Type type, Type code, const Ledger* ledger, const Roll* roll, int32_t height, const char* ahead, char* target
) noexcept nogil:
    cdef const Numbers* division = roll.division
    cdef int32_t count = height * roll.kernel if roll.counted or division == NULL else division.divisor
    if roll.direct and division == NULL:
        put_direct_sums(ledger, 0, ledger.results, target)
    elif roll.direct:
        put_direct_means(code, division, ledger, count, height, ahead, target)
    else:
        total_columns(ledger, ahead, size_of(type))
        if division == NULL:
            put_sums(ledger, target)
        else:
            put_means(code, division.rounding, ledger, count, height, target)


cdef void tally_lines(Type type, Type code, const Lines* lines, const Roll* roll) noexcept nogil:
    """Results are int32 sums, or else each a `code` if there is a division."""
    cdef Py_ssize_t plane, row, first, end, held_first, held_end, pitch = lines.row[SOURCE]
    cdef const char* source
    cdef Ledger ledger
    open_ledger(&ledger, type, lines, roll)
    for plane in range(lines.planes):
        source, held_first, held_end = line_at(lines, SOURCE, plane, 0), 0, 0
        for row in range(lines.rows):
            first = max(row * roll.stride - roll.top, 0)
            end = min(row * roll.stride - roll.top + roll.height, roll.rows)
            if first >= held_end:
                memset(ledger.columns, 0, size_of(ledger.lane) * ledger.real)
                held_first = held_end = first
            while held_first < first or held_end < end:
                change_columns(
                    type, &ledger, source + held_end * pitch if held_end < end else NULL,
                    source + held_first * pitch if held_first < first else NULL,
                )
                held_first, held_end = min(held_first + 1, first), min(held_end + 1, end)
            put_line(type, code, &ledger, roll, end - first, source + end * pitch, line_at(lines, TARGET, plane, row))
