# Sums of codes in long windows that overlap, on planes and narrow pixels, at a cost that does not grow with the window.
#
# A row of column sums gains each row that enters the windows, and loses each that leaves. A window's sum is then the
# difference of two running totals along it. Those may wrap, but the difference is exact.

cdef struct Ledger:
    # Lengths count elements.
    char* columns       # The sums down each real column, and zeros for the padding after them.
    char* totals        # Of the columns before each position, from the start of the first window.
    char* widths        # The real columns of each window.
    Py_ssize_t real, left, summed, reach, results
    Py_ssize_t inner_start, inner_end  # These results have no padding along the row.
    Doubling doubling


cdef inline vec load_codes(Type type, const char* source, Py_ssize_t at) noexcept nogil:
    return load_lanes(WIDE_SUM, type, source + at * size_of(type))


cdef inline vec changed_sums(
    Type type, const char* columns, const char* entering, const char* leaving, Py_ssize_t at
) noexcept nogil:
    cdef vec sums = load(columns + 4 * at)
    if entering != NULL:
        sums = add(I32, sums, load_codes(type, entering, at))
    return sums if leaving == NULL else subtract(I32, sums, load_codes(type, leaving, at))


cdef inline void change_columns_of(
    Type type, char* columns, Py_ssize_t length, const char* entering, const char* leaving
) noexcept nogil:
    cdef Py_ssize_t last = length - WORDS, at = 0
    cdef vec end = changed_sums(type, columns, entering, leaving, last)  # First, since it overlaps the one before.
    while at < last and entering != NULL and leaving != NULL:  # The same as the next, but compiled with no tests.
        store(columns + 4 * at, changed_sums(type, columns, entering, leaving, at))
        at += WORDS
    while at < last:
        store(columns + 4 * at, changed_sums(type, columns, entering, leaving, at))
        at += WORDS
    store(columns + 4 * last, end)


cdef void change_columns(Type type, const Ledger* ledger, const char* entering, const char* leaving) noexcept nogil:
    """Either row may be NULL."""
    cdef Py_ssize_t length = max(ledger.real, WORDS)
    cdef vec short[2]
    if ledger.real < WORDS:
        short[0] = short[1] = splat_i32(0)
        if entering != NULL:
            entering = <char*>memcpy(&short[0], entering, ledger.real * size_of(type))
        if leaving != NULL:
            leaving = <char*>memcpy(&short[1], leaving, ledger.real * size_of(type))
    if type == U8:
        change_columns_of(U8, ledger.columns, length, entering, leaving)
    elif type == I8:
        change_columns_of(I8, ledger.columns, length, entering, leaving)
    elif type == U16:
        change_columns_of(U16, ledger.columns, length, entering, leaving)
    elif type == I16:
        change_columns_of(I16, ledger.columns, length, entering, leaving)
    else:
        change_columns_of(I32, ledger.columns, length, entering, leaving)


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
    cdef Divisors inner = divisors_of(I32, code, rule, splat_i32(count)), clipped
    cdef Py_ssize_t length = lanes_in(bits), last = max(ledger.results - length, 0), at = 0
    cdef vec sign = splat(bits, (code & 1) << (8 * size_of(bits) - 1)), counts, codes
    cdef vec block[4]
    cdef int j
    while at >= 0:
        if ledger.inner_start <= at and at + length <= ledger.inner_end:
            for j in range(length // WORDS):
                block[j] = divide_by_lane(I32, ties, &inner, window_sums(&ledger, at + j * WORDS))
        else:
            for j in range(length // WORDS):
                counts = multiply_low(I32, load(ledger.widths + 4 * (at + j * WORDS)), splat_i32(height))
                clipped = divisors_of(I32, code, rule, counts)
                block[j] = divide_by_lane(I32, True, &clipped, window_sums(&ledger, at + j * WORDS))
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


cdef void open_ledger(Ledger* ledger, const Lines* lines, const Roll* roll) noexcept nogil:
    cdef Py_ssize_t channels = roll.channels, span = lines.length + roll.kernel - 1
    cdef Py_ssize_t real = min(roll.columns, span - roll.left), row = tally_row_bytes(span * channels), at
    ledger.real, ledger.summed, ledger.left = real * channels, (span - roll.left) * channels, (roll.left + 1) * channels
    ledger.reach, ledger.results = roll.kernel * channels, lines.length * channels
    ledger.columns, ledger.widths = roll.ledger, roll.ledger + row
    ledger.totals = roll.ledger + 2 * row + (-4 * ledger.left & 63)
    ledger.inner_start, ledger.inner_end = 0, PY_SSIZE_T_MAX
    ledger.doubling = plan_doubling(SUM, 4 * channels, False)
    memset(ledger.totals, 0, 4 * ledger.left)
    memset(ledger.columns + 4 * ledger.real, 0, 4 * (ledger.summed - ledger.real))
    if roll.counted and real < span:  # The widths are the sums of a row of ones.
        ledger.inner_start, ledger.inner_end = roll.left * channels, ledger.left + ledger.real - ledger.reach
        for at in range(ledger.real):
            (<int32_t*>ledger.columns)[at] = 1
        total_columns(ledger, ledger.columns, 0)
        put_sums(ledger, ledger.widths)


cdef void tally_lines(Type type, Type code, const Lines* lines, const Roll* roll) noexcept nogil:
    """Results are int32 sums, or else each a `code` if there is a division."""
    cdef Py_ssize_t plane, row, first, end, held_first, held_end, pitch = lines.row[SOURCE], count
    cdef const char* source
    cdef char* target
    cdef Ledger ledger
    open_ledger(&ledger, lines, roll)
    for plane in range(lines.planes):
        source, held_first, held_end = line_at(lines, SOURCE, plane, 0), 0, 0
        for row in range(lines.rows):
            first = max(row * roll.stride - roll.top, 0)
            end = min(row * roll.stride - roll.top + roll.height, roll.rows)
            if first >= held_end:
                memset(ledger.columns, 0, 4 * ledger.real)
                held_first = held_end = first
            while held_first < first or held_end < end:
                change_columns(
                    type, &ledger, source + held_end * pitch if held_end < end else NULL,
                    source + held_first * pitch if held_first < first else NULL,
                )
                held_first, held_end = min(held_first + 1, first), min(held_end + 1, end)
            total_columns(&ledger, source + end * pitch, size_of(type))
            target = line_at(lines, TARGET, plane, row)
            if roll.division == NULL:
                put_sums(&ledger, target)
            else:
                count = (end - first) * roll.kernel if roll.counted else roll.division.divisor
                put_means(code, roll.division.rounding, &ledger, count, end - first, target)
