# Windows that overlap at a stride, on wide pixels. The input is read once, in bands: the rows from the start of one row
# of windows to that of the next. Each window's part of a band is folded in registers, and falls into every row of
# results that is open. So only the first-level cache is asked for what windows share.
#
# Requires lines of at least a vector, and windows that start and end in order. `leads` is as in `Span`.

cdef struct Band:
    const char* source  # Its first row.
    char* target        # The first row of results that is open.
    # Unless `height` is zero, the early rows end a row of windows that is so high, which earlier bands may have seeded.
    Py_ssize_t early_rows, late_rows, height
    bint seeded
    Py_ssize_t started, opened  # The other open rows: those that hold results, and then those that do not.


cdef struct Progress:
    # How far down a plane the bands have come: in rows of the input, and in rows of windows.
    Py_ssize_t row, closed, begun


cdef inline void fall_into(
    Op op, Type lane, bint seeded, const Block* block, const vec* totals, char* target
) noexcept nogil:
    """The halves of a block may overlap, so the second is read before the first is written."""
    cdef char* second = <char*>opaque(target + block.columns[1] * size_of(lane))
    cdef int half = (block.width + 1) // 2, j
    cdef vec late[BLOCK_VECTORS]
    for j in range(half, block.width):
        late[j] = combine(op, lane, totals[j], load(second + (j - half) * VECTOR_BYTES)) if seeded else totals[j]
    put_strip(op, lane, half, seeded, totals, target)
    put_strip(op, lane, block.width - half, False, &late[half], second)


cdef inline void take_spans(
    Op op, Type type, const Block* block, Span* span, Py_ssize_t rows, Py_ssize_t pitch, Partials* partials
) noexcept nogil:
    for _ in range(rows):
        take_span(op, type, block, span[0], partials)
        span.source = opaque(span.source + pitch)


cdef inline void cascade_block(
    Op op, Type type, const Block* block, const Band* band, const Spans* spans, Span span, char* target
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec totals[BLOCK_VECTORS]
    cdef Partials partials
    begin_partials(op, type, block, &partials)
    if band.height:
        take_spans(op, type, block, &span, band.early_rows, spans.source_pitch, &partials)
        settle_partials(op, type, block, &partials, band.early_rows * span.count, totals)
        put_block(op, lane, block, spans, band.seeded, spans.divisor != 0, band.height * span.count, totals, target)
        target += spans.target_pitch
    take_spans(op, type, block, &span, band.late_rows, spans.source_pitch, &partials)
    settle_partials(op, type, block, &partials, (band.early_rows + band.late_rows) * span.count, totals)
    for _ in range(band.started):
        fall_into(op, lane, True, block, totals, target)
        target = <char*>opaque(target + spans.target_pitch)
    for _ in range(band.opened):
        fall_into(op, lane, False, block, totals, target)
        target = <char*>opaque(target + spans.target_pitch)


cdef inline void cascade_band(
    Op op, Type type, bint leads, int width, Py_ssize_t length, const Band* band, const Spans* spans
) noexcept nogil:
    """A wide pixel is cut into blocks that do not overlap. The first is halved if the last would be under a half."""
    cdef Type lane = lane_of(op, type)
    cdef Py_ssize_t lanes = lanes_in(lane), full = width * lanes, window, left, taken
    cdef Py_ssize_t first = length if length <= full else full >> (0 < length % full < full // 2)
    # What follows a row, for prefetching, is the same row of the next band.
    cdef const char* turn = band.source + spans.end[spans.count - 1] * spans.source_step - spans.ahead
    cdef Py_ssize_t row_size = (spans.end[spans.count - 1] - spans.first[0]) * spans.source_step
    cdef Py_ssize_t leap = spans.ahead + (band.early_rows + band.late_rows) * spans.source_pitch - row_size
    cdef char* pixel = band.target
    cdef char* target
    cdef Block block
    cdef Span span
    block.width, block.columns[0] = width, 0
    for window in range(spans.count):
        span = span_of(spans, window, band.source, leads, spans.ahead)
        if span.source >= turn:
            span.lead = leap
        left, taken, target = length, first, pixel
        while True:
            block.columns[1] = taken - width // 2 * lanes
            cascade_block(op, type, &block, band, spans, span, target)
            left -= taken
            if width <= BLOCK_VECTORS // 2 or not left:
                break
            span.source, target = span.source + taken * size_of(type), target + taken * size_of(lane)
            taken = min(left, full)
        pixel = <char*>opaque(pixel + spans.target_step)


cdef Band next_band(Progress* progress, const Spans* spans, const char* source, char* target) noexcept nogil:
    """A band ends early where a second row of windows ends. That is left to the next, which may have no rows."""
    cdef Py_ssize_t closed = progress.closed, seeded = progress.begun, begun = seeded, end = spans.row_end[closed]
    cdef Py_ssize_t top = max(progress.row, spans.row_first[closed]), bottom = top + spans.band_rows
    while begun < spans.row_count and spans.row_first[begun] == top:
        begun += 1
    if begun < spans.row_count:
        bottom = min(bottom, spans.row_first[begun])
    bottom = min(bottom, spans.row_end[min(closed + 1, begun - 1)])
    cdef bint closes = end <= bottom
    cdef Band band
    band.source, band.target = source + top * spans.source_pitch, target + closed * spans.target_pitch
    band.height, band.early_rows = (end - spans.row_first[closed]) * closes, (end - top) * closes
    band.late_rows, band.seeded = bottom - top - band.early_rows, closed < seeded
    band.started = max(seeded - closed - closes, 0)
    band.opened = begun - closed - closes - band.started
    progress[0] = Progress(bottom, closed + closes, begun)
    return band


cdef inline void cascade_lines(
    Op op, Type type, bint leads, int width, const Lines* lines, const Spans* given
) noexcept nogil:
    cdef Spans spans = given[0]
    cdef Py_ssize_t plane, layer
    cdef Progress progress
    cdef const char* source
    cdef char* target
    cdef Band band
    for plane in range(lines.planes):
        for layer in range(lines.rows):
            source, target = line_at(lines, SOURCE, plane, layer), line_at(lines, TARGET, plane, layer)
            progress = Progress(0, 0, 0)
            while progress.closed < spans.row_count:
                band = next_band(&progress, given, source, target)
                cascade_band(op, type, leads, width, lines.length, &band, &spans)


cdef inline void cascade_by_width(Op op, Type type, bint leads, const Lines* lines, const Spans* spans) noexcept nogil:
    """A pixel takes as few blocks as it can, and those the narrowest that cover it."""
    cdef Py_ssize_t vectors = (lines.length - 1) // lanes_in(lane_of(op, type)) + 1
    cdef Py_ssize_t width = (vectors - 1) // ((vectors - 1) // BLOCK_VECTORS + 1) + 1
    if width > 6:
        cascade_lines(op, type, leads, BLOCK_VECTORS, lines, spans)
    elif width > 4:
        cascade_lines(op, type, leads, 6, lines, spans)
    elif width == 4:
        cascade_lines(op, type, leads, 4, lines, spans)
    elif width == 3:
        cascade_lines(op, type, leads, 3, lines, spans)
    elif width == 2:
        cascade_lines(op, type, leads, 2, lines, spans)
    else:
        cascade_lines(op, type, leads, 1, lines, spans)
