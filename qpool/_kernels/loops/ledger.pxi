# The row of column sums that a TALLY keeps. It gains each row that enters the windows, and loses each that leaves.

cdef struct Ledger:
    # Lengths count elements.
    Type lane           # Of the column sums: I32, or I16 for bytes in a direct TALLY.
    char* columns       # The sums down each real column, and zeros for the padding after them.
    char* totals        # From the start of the first window: running totals or, if direct, the columns themselves.
    char* widths        # The real columns of each window, as int32.
    Py_ssize_t channels, real, left, summed, reach, results
    Py_ssize_t inner_start, inner_end  # These results have no padding along the row.
    Doubling doubling


cdef inline vec load_codes(Type type, Type lane, const char* source, Py_ssize_t at) noexcept nogil:
    return load_lanes(SUM if lane == I16 else WIDE_SUM, type, source + at * size_of(type))


cdef inline vec changed_sums(
    Type type, Type lane, const char* columns, const char* entering, const char* leaving, Py_ssize_t at
) noexcept nogil:
    cdef vec sums = load(columns + size_of(lane) * at)
    if entering != NULL:
        sums = add(lane, sums, load_codes(type, lane, entering, at))
    return sums if leaving == NULL else subtract(lane, sums, load_codes(type, lane, leaving, at))


cdef inline void change_columns_of(
    Type type, Type lane, char* columns, Py_ssize_t length, const char* entering, const char* leaving
) noexcept nogil:
    cdef Py_ssize_t last = max(length - lanes_in(lane), 0), at = 0
    cdef vec end = changed_sums(type, lane, columns, entering, leaving, last)  # First: it overlaps the one before.
    while at < last and entering != NULL and leaving != NULL:  # The same as the next, but compiled with no tests.
        store(columns + size_of(lane) * at, changed_sums(type, lane, columns, entering, leaving, at))
        at += lanes_in(lane)
    while at < last:
        store(columns + size_of(lane) * at, changed_sums(type, lane, columns, entering, leaving, at))
        at += lanes_in(lane)
    store(columns + size_of(lane) * last, end)


cdef void change_columns(Type type, const Ledger* ledger, const char* entering, const char* leaving) noexcept nogil:
    """Either row may be NULL."""
    cdef vec short[2]
    if ledger.real * size_of(ledger.lane) < VECTOR_BYTES:
        short[0] = short[1] = splat_i32(0)
        if entering != NULL:
            entering = <char*>memcpy(&short[0], entering, ledger.real * size_of(type))
        if leaving != NULL:
            leaving = <char*>memcpy(&short[1], leaving, ledger.real * size_of(type))
    if type == U8 and ledger.lane == I16:
        change_columns_of(U8, I16, ledger.columns, ledger.real, entering, leaving)
    elif ledger.lane == I16:
        change_columns_of(I8, I16, ledger.columns, ledger.real, entering, leaving)
    elif type == U8:
        change_columns_of(U8, I32, ledger.columns, ledger.real, entering, leaving)
    elif type == I8:
        change_columns_of(I8, I32, ledger.columns, ledger.real, entering, leaving)
    elif type == U16:
        change_columns_of(U16, I32, ledger.columns, ledger.real, entering, leaving)
    elif type == I16:
        change_columns_of(I16, I32, ledger.columns, ledger.real, entering, leaving)
    else:
        change_columns_of(I32, I32, ledger.columns, ledger.real, entering, leaving)


cdef inline vec clipped_means(Type code, Rounding rule, vec sums, vec widths, int32_t height) noexcept nogil:
    """Divide int32 sums by the real elements of their windows."""
    cdef Divisors divisors = divisors_of(I32, code, rule, multiply_low(I32, widths, splat_i32(height)))
    return divide_by_lane(I32, True, &divisors, sums)
