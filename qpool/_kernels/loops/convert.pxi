# Element-by-element steps before and after a reduction. These plain loops over contiguous lines vectorise well.

ctypedef fused total_t:
    int32_t
    int64_t
    int128_t
    float
    double


cdef inline void convert_lines(const element_t* tag, const total_t* target_tag, const Lines* lines) noexcept nogil:
    cdef Py_ssize_t plane, row, i, length = lines.length
    cdef const element_t* source
    cdef total_t* target
    if element_t is not half_t:
        for plane in range(lines.planes):
            for row in range(lines.rows):
                source = <const element_t*>line_at(lines, SOURCE, plane, row)
                target = <total_t*>line_at(lines, TARGET, plane, row)
                for i in range(length):
                    if element_t is int128_t and source[i] == <int64_t>source[i]:  # Any other is a call.
                        target[i] = <total_t><int64_t>source[i]
                    else:
                        target[i] = <total_t>source[i]


cdef inline void convert_half_vector(Op op, Type type, const char* source, char* target) noexcept nogil:
    if type == F16:
        store(target, load_widened(F16, F32, source))
    elif type == U16:
        store(target, unrank_halves(op, load(source)))
    else:
        store_halves(target, load(source))


cdef inline void convert_halves(Op op, Type type, const Lines* lines) noexcept nogil:
    """Convert float16 to float32, or to float16 from the lanes in which `op` holds it."""
    cdef Py_ssize_t plane, row, at, length = lines.length, lanes = lanes_in(lane_of(op, F16)), last = length - lanes
    cdef Py_ssize_t source_size = size_of(type), target_size = 4 if type == F16 else 2
    cdef vec short = splat_i32(0)
    cdef const char* source
    cdef char* target
    for plane in range(lines.planes):
        for row in range(lines.rows):
            source = line_at(lines, SOURCE, plane, row)
            target = line_at(lines, TARGET, plane, row)
            if length < lanes:
                memcpy(&short, source, length * source_size)
                convert_half_vector(op, type, <char*>&short, <char*>&short)
                memcpy(target, &short, length * target_size)
                continue
            at = 0
            while at < last:  # With `next_block`, each vector would wait three cycles for its address.
                convert_half_vector(op, type, source + at * source_size, target + at * target_size)
                at += lanes
            convert_half_vector(op, type, source + last * source_size, target + last * target_size)


cdef inline void convert(const element_t* tag, Type target, const Lines* lines) noexcept nogil:
    cdef Type source = type_of(tag)
    if source == F16 or source == F32 and target == F16:
        convert_halves(SUM, source, lines)
    elif target == I32 and source <= I16:
        convert_lines[element_t, int32_t](tag, NULL, lines)
    elif target == I64 and source <= I32:
        convert_lines[element_t, int64_t](tag, NULL, lines)
    elif target == I128 and source <= I64:
        convert_lines[element_t, int128_t](tag, NULL, lines)
    elif target == F32:
        convert_lines[element_t, float](tag, NULL, lines)
    elif target == F64:
        convert_lines[element_t, double](tag, NULL, lines)


cdef inline void clamp_lines(const element_t* tag, const Lines* lines, const Numbers* numbers) noexcept nogil:
    """Clamp, and leave NaN as it is."""
    cdef Py_ssize_t plane, row, i, length = lines.length
    cdef const element_t* source
    cdef element_t* target
    cdef element_t low, high, value
    if element_t is not half_t and element_t is not int128_t:
        write_bits(<char*>&low, numbers.floor, sizeof(element_t))
        write_bits(<char*>&high, numbers.ceiling, sizeof(element_t))
        for plane in range(lines.planes):
            for row in range(lines.rows):
                source = <const element_t*>line_at(lines, SOURCE, plane, row)
                target = <element_t*>line_at(lines, TARGET, plane, row)
                for i in range(length):
                    value = low if source[i] < low else source[i]
                    target[i] = high if value > high else value
