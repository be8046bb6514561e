# Specialises the loops of an argmax, as dispatch.pxi does those of a reduction.

cdef struct Searching:
    const Lines* lines
    const Contest* contest


cdef struct SearchingAgain:
    const Lines* lines
    const Contest* contest


cdef struct SearchingBins:
    const Lines* lines
    const Contest* contest


cdef struct SearchingLengthwise:
    const Lines* lines
    const Contest* contest


cdef struct SearchingSundry:
    const Lines* lines
    const Contest* contest


ctypedef fused search_t:
    Searching
    SearchingAgain
    SearchingBins
    SearchingLengthwise
    SearchingSundry

ctypedef fused searched_t:
    uint8_t
    int8_t
    uint16_t
    int16_t
    uint32_t
    int32_t
    uint64_t
    int64_t
    half_t
    float
    double


cdef inline bint has_packed_results(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    return lines.step[TARGET] == size_of(type) and lines.step[EXTRA] == (4 if contest.narrow else 8)


cdef inline bint suits_pieces(Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    """Blocks stay whole if the first-level cache holds what they read."""
    cdef Py_ssize_t length = lines.length
    cdef bint large = contest.tap_count > 2 * FEWEST_IN_PIECE and contest.tap_count * length * size_of(type) > 32768
    return large and length > block_of(type, IN_PIECES) and length * size_of(search_lane(type)) <= LONGEST_PIECED


cdef inline void argmax_by_gait(
    Op op, Type type, Access access, bint binned, const Lines* lines, const Contest* contest
) noexcept nogil:
    cdef bint packed = has_packed_results(type, lines, contest)
    cdef bint whole = packed and access == CONTIGUOUS and type >= F32 and op == BARE_MAX  # Keeps the build short.
    cdef Py_ssize_t vectors = (lines.length - 1) // search_lanes(type) + 1
    if whole and vectors == 2:
        argmax_lines(op, type, access, WHOLE_2, binned, contest.narrow, lines, contest)
    elif whole and vectors == 3:
        argmax_lines(op, type, access, WHOLE_3, binned, contest.narrow, lines, contest)
    elif whole and 5 <= vectors <= 6:
        argmax_lines(op, type, access, WHOLE_6, binned, contest.narrow, lines, contest)
    elif whole and 7 <= vectors <= 8 and VECTOR_BYTES == 64:
        argmax_lines(op, type, access, WHOLE_8, binned, contest.narrow, lines, contest)
    elif packed and access == CONTIGUOUS and suits_pieces(type, lines, contest):
        argmax_lines(op, type, CONTIGUOUS, IN_PIECES, binned, contest.narrow, lines, contest)
    elif packed and access <= CONTIGUOUS and suits(lines.length, ABREAST * search_lanes(type)):
        argmax_lines(op, type, access, IN_BLOCKS, binned, contest.narrow, lines, contest)
    elif packed and not binned and (access <= CONTIGUOUS or access == EVERY_OTHER) and suits_rows_abreast(lines.rows):
        argmax_lines(op, type, access, ACROSS_ROWS, False, contest.narrow, lines, contest)
    else:
        argmax_lines(op, type, access, SINGLY, binned, contest.narrow, lines, contest)


cdef inline void argmax_by_stride(
    Op op, Type type, bint binned, const Lines* lines, const Contest* contest
) noexcept nogil:
    cdef Py_ssize_t size = size_of(type), step = lines.step[SOURCE]
    if step == size:
        argmax_by_gait(op, type, CONTIGUOUS, binned, lines, contest)
    elif contest.dense and step == 2 * size:
        argmax_by_gait(op, type, EVERY_OTHER, binned, lines, contest)
    elif contest.dense and step == 3 * size and size < 8 and not binned:
        argmax_by_gait(op, type, EVERY_THIRD, False, lines, contest)
    elif contest.dense and step == 4 * size and size < 8 and not binned:
        argmax_by_gait(op, type, EVERY_FOURTH, False, lines, contest)
    else:
        argmax_by_gait(op, type, SCATTERED, binned, lines, contest)


cdef inline void argmax_by_access(Op op, Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    cdef const Py_ssize_t* taps = contest.taps
    cdef Py_ssize_t size = size_of(type), step = lines.step[SOURCE]
    cdef bint narrow = contest.narrow
    cdef bint plain = has_packed_results(type, lines, contest) and contest.tap_count == 4
    cdef bint halves = plain and step == 2 * size
    cdef bint unrolls = plain and step == size and contest.scout == NULL
    if unrolls and narrow:
        argmax_lines(op, type, CONTIGUOUS, FOUR_TAPS, False, True, lines, contest)
    elif unrolls:
        argmax_lines(op, type, CONTIGUOUS, FOUR_TAPS, False, False, lines, contest)
    elif halves and not narrow and taps[1] - taps[0] == size and taps[3] - taps[2] == size:
        argmax_lines(op, type, SQUARE_BY_ROWS, FOUR_TAPS, False, False, lines, contest)
    elif halves and taps[2] - taps[0] == size and taps[3] - taps[1] == size:
        argmax_lines(op, type, SQUARE_BY_COLUMNS, FOUR_TAPS, False, narrow, lines, contest)
    else:
        argmax_by_stride(op, type, False, lines, contest)


cdef inline void argmax_bins(Op op, Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    if contest.lateness != NULL:
        argmax_lines(op, type, BINNED, SINGLY, False, contest.narrow, lines, contest)
    elif contest.earlier_labels != NULL:
        argmax_by_gait(op, type, EARLIER, True, lines, contest)
    else:
        argmax_by_stride(op, type, True, lines, contest)


cdef inline void search(Op op, Type type, const search_t* task) noexcept nogil:
    if search_t is Searching:
        argmax_by_access(op, type, task.lines, task.contest)
    elif search_t is SearchingAgain:
        argmax_by_gait(op, type, EARLIER, False, task.lines, task.contest)
    elif search_t is SearchingBins:
        argmax_bins(op, type, task.lines, task.contest)
    elif search_t is SearchingSundry:
        argmax_sundry(op, type, task.lines, task.contest)
    elif task.contest.run_step != size_of(type):
        argmax_lengthwise(op, type, 1, True, task.lines, task.contest)
    elif task.contest.run >= 4 * search_lanes(type):
        argmax_lengthwise(op, type, 4, False, task.lines, task.contest)
    else:
        argmax_lengthwise(op, type, 1, False, task.lines, task.contest)


cdef void perform_search(Op op, const searched_t* tag, const search_t* task) noexcept nogil:
    if searched_t is half_t or searched_t is float or searched_t is double:
        if HAS_BARE_EXTREMES and op == BARE_MAX:
            search(BARE_MAX, type_of(tag), task)
            return
    search(MAX, type_of(tag), task)


cdef void dispatch_search(Op op, Type type, const search_t* task) noexcept nogil:
    if type == U8:
        perform_search[uint8_t, search_t](op, NULL, task)
    elif type == I8:
        perform_search[int8_t, search_t](op, NULL, task)
    elif type == U16:
        perform_search[uint16_t, search_t](op, NULL, task)
    elif type == I16:
        perform_search[int16_t, search_t](op, NULL, task)
    elif type == I32:
        perform_search[int32_t, search_t](op, NULL, task)
    elif type == U32:
        perform_search[uint32_t, search_t](op, NULL, task)
    elif type == I64:
        perform_search[int64_t, search_t](op, NULL, task)
    elif type == U64:
        perform_search[uint64_t, search_t](op, NULL, task)
    elif type == F64:
        perform_search[double, search_t](op, NULL, task)
    elif type == F16:
        perform_search[half_t, search_t](op, NULL, task)
    else:
        perform_search[float, search_t](op, NULL, task)
