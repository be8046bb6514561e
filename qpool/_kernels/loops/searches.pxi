# Specialises the loops of an argmax, as dispatch.pxi does those of a reduction.

cdef struct Searching:
    const Lines* lines
    const Contest* contest


cdef struct SearchingAgain:
    const Lines* lines
    const Contest* contest


cdef struct SearchingLengthwise:
    const Lines* lines
    const Contest* contest


ctypedef fused search_t:
    Searching
    SearchingAgain
    SearchingLengthwise

ctypedef fused searched_t:
    uint8_t
    int8_t
    uint16_t
    int16_t
    int32_t
    half_t
    float


cdef inline void search(Op op, Type type, const search_t* task) noexcept nogil:
    if search_t is Searching:
        argmax_by_access(op, type, task.lines, task.contest)
    elif search_t is SearchingAgain:
        argmax_again(op, type, task.lines, task.contest)
    elif task.contest.run_step != size_of(type):
        argmax_lengthwise(op, type, 1, True, task.lines, task.contest)
    elif task.contest.run >= 4 * lanes_in(I32):
        argmax_lengthwise(op, type, 4, False, task.lines, task.contest)
    else:
        argmax_lengthwise(op, type, 1, False, task.lines, task.contest)


cdef void perform_search(Op op, const searched_t* tag, const search_t* task) noexcept nogil:
    if searched_t is half_t or searched_t is float:
        if op == BARE_MAX:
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
    elif type == F16:
        perform_search[half_t, search_t](op, NULL, task)
    else:
        perform_search[float, search_t](op, NULL, task)
