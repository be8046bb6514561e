# A LIST of narrow pixels would use a lane or a few of each vector. So as many rows as there are lanes are transposed,
# a stretch at a time, into one row of wide pixels. That is listed, and the results are transposed back.
#
# Requires packed pixels, of a type that is not widened, and windows of at most TURNED_VECTORS elements. Touches
# nothing outside the windows and their results.

cdef inline void turn_rows(
    Type type, int operand, char* rows, Py_ssize_t pitch, Py_ssize_t elements, vec* buffer
) noexcept nogil:
    """Copy some elements of each row to a buffer, if the rows are the SOURCE, or else from it."""
    cdef int other = TARGET if operand == SOURCE else SOURCE
    cdef Lines lines
    cdef Numbers numbers
    memset(&lines, 0, sizeof(Lines))
    lines.planes, lines.rows, lines.length, numbers.streamed = 1, elements, lanes_in(type), False
    lines.data[operand], lines.row[operand], lines.step[operand] = rows, size_of(type), pitch
    lines.data[other], lines.row[other], lines.step[other] = <char*>buffer, VECTOR_BYTES, size_of(type)
    map_entry(COPY, type, type, &lines, &numbers)


cdef inline Py_ssize_t windows_that_fit(const Spans* spans, Py_ssize_t left, Py_ssize_t pixels) noexcept nogil:
    """Give how many of the windows that are left have their input, and their results, within so many pixels."""
    cdef Py_ssize_t count = min(left, pixels), taken
    while (taken := spans.end[count - 1] - spans.first[0]) > pixels:
        count = max(count * pixels // taken, 1)
    return count


cdef void list_turned(Op op, Type type, const Lines* lines, const Spans* given) noexcept nogil:
    cdef vec inputs[TURNED_VECTORS]
    cdef vec results[TURNED_VECTORS]
    cdef Py_ssize_t channels = lines.length, lanes = lanes_in(type), plane, row, done, start, read
    cdef Spans spans = given[0]
    cdef Lines wide
    cdef Listing task = Listing(&wide, &spans)
    cdef char* source
    cdef char* target
    memset(&wide, 0, sizeof(Lines))
    wide.planes, wide.rows, wide.length, wide.data[TARGET] = 1, 1, channels * lanes, <char*>results
    spans.source_step = spans.target_step = channels * VECTOR_BYTES
    for plane in range(lines.planes):
        row = 0
        while row >= 0:
            done = 0
            while done < given.count:
                spans.first, spans.end, start = given.first + done, given.end + done, given.first[done]
                spans.count = windows_that_fit(&spans, given.count - done, TURNED_VECTORS // channels)
                source = line_at(lines, SOURCE, plane, row) + start * given.source_step
                target = line_at(lines, TARGET, plane, row) + done * given.target_step
                read = spans.end[spans.count - 1] - start
                turn_rows(type, SOURCE, source, lines.row[SOURCE], read * channels, inputs)
                wide.data[SOURCE] = <char*>(<size_t>inputs - start * spans.source_step)
                dispatch[Listing](op, type, &task)
                turn_rows(type, TARGET, target, lines.row[TARGET], spans.count * channels, results)
                done += spans.count
            row = next_block(row, lanes, lines.rows - lanes)
