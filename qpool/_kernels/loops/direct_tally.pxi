# A direct TALLY, for windows of few columns. It adds up each window's column sums, and so needs no running totals.
#
# Bytes are summed in 16-bit lanes, so their windows have at most MOST_DIRECT_TAPS, and no larger divisor.

cdef inline vec direct_sums(const Ledger* ledger, Py_ssize_t at) noexcept nogil:
    """They are int32."""
    cdef Py_ssize_t end = at + ledger.reach
    cdef vec sums = splat_i32(0)
    while at < end and ledger.lane == I16:
        sums, at = add(I32, sums, load_widened(I16, I32, ledger.totals + 2 * at)), at + ledger.channels
    while at < end:
        sums, at = add(I32, sums, load(ledger.totals + 4 * at)), at + ledger.channels
    return sums


cdef void put_direct_sums(const Ledger* ledger, Py_ssize_t at, Py_ssize_t end, char* target) noexcept nogil:
    while at < end:
        store_leading(target + 4 * at, direct_sums(ledger, at), 4 * min(end - at, <Py_ssize_t>WORDS))
        at += WORDS


cdef inline vec whole_means(
    Type bits, Ties ties, const char* column, Py_ssize_t pixel, Py_ssize_t extent, const Division* division
) noexcept nogil:
    """Give a vector of codes. The last column of a window is `extent` bytes past its first."""
    cdef Type lane = lane_for(bits)
    cdef const char* last = column + extent
    cdef vec first = load(last), second = load(last + VECTOR_BYTES)
    while column < last:
        first, second = add(lane, first, load(column)), add(lane, second, load(column + VECTOR_BYTES))
        column += pixel
    first = divide_vector(lane, ties, MULTIPLY_AND_SHIFT, first, division)
    second = divide_vector(lane, ties, MULTIPLY_AND_SHIFT, second, division)
    return exclusive_or(in_order(narrow(size_of(bits), first, second)), splat(bits, division.sign))


cdef inline void put_whole_means_of(
    Type bits, Ties ties, const Ledger* ledger, Division division, const char* ahead, char* target
) noexcept nogil:
    cdef Py_ssize_t size = size_of(bits), pixel = 2 * size * ledger.channels, extent = 2 * size * ledger.reach - pixel
    cdef Py_ssize_t length = size * ledger.results, last = max(length - VECTOR_BYTES, 0), at = 0
    cdef const char* columns = ledger.totals
    while at < last:
        prefetch_far(ahead + at)
        store_in_stream(target + at, whole_means(bits, ties, columns + 2 * at, pixel, extent, &division))
        at += VECTOR_BYTES
    store_leading(target + last, whole_means(bits, ties, columns + 2 * last, pixel, extent, &division), length - last)


cdef inline void put_whole_means(
    Type bits, const Ledger* ledger, const Division* division, const char* ahead, char* target
) noexcept nogil:
    """`bits` is the unsigned type of the codes."""
    if division.ties == SAME_BIAS:
        put_whole_means_of(bits, SAME_BIAS, ledger, division[0], ahead, target)
    elif division.ties == BY_PARITY:
        put_whole_means_of(bits, BY_PARITY, ledger, division[0], ahead, target)
    else:
        put_whole_means_of(bits, BY_SIGN, ledger, division[0], ahead, target)


cdef void put_clipped_means(
    Type code, Rounding rule, const Ledger* ledger, int32_t height, Py_ssize_t at, Py_ssize_t end, char* target
) noexcept nogil:
    cdef Py_ssize_t size = 1 if code <= I8 else 2
    cdef vec sign = splat(U16, 0x8080 if code == I8 else 0x8000 if code == I16 else 0), codes
    while at < end:
        codes = clipped_means(code, rule, direct_sums(ledger, at), load(ledger.widths + 4 * at), height)
        codes = low_parts(1, codes) if size == 1 else low_parts(2, codes)
        store_leading(target + size * at, exclusive_or(codes, sign), size * min(end - at, <Py_ssize_t>WORDS))
        at += WORDS


cdef void put_direct_means(
    Type code, const Numbers* numbers, const Ledger* ledger, int32_t count, int32_t height, const char* ahead,
    char* target,
) noexcept nogil:
    """As `put_means`, but all windows are divided as if whole, and the clipped ones again. Prefetches a row `ahead`."""
    cdef Division division
    plan_division(&division, 16 if code <= I8 else 32, MULTIPLY_AND_SHIFT, code, numbers, count)
    if code <= I8:
        put_whole_means(U8, ledger, &division, ahead, target)
    else:
        put_whole_means(U16, ledger, &division, ahead, target)
    put_clipped_means(code, numbers.rounding, ledger, height, 0, ledger.inner_start, target)
    put_clipped_means(code, numbers.rounding, ledger, height, ledger.inner_end, ledger.results, target)
