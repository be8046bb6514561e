# What the driver calls. Each entry chooses the task for its lines.

cdef void fold_entry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Folding task = Folding(lines, fold)
    cdef FoldingShort short = FoldingShort(lines, fold)
    cdef Stacking stacking = Stacking(lines, fold)
    cdef Carrying carrying = Carrying(lines, fold)
    cdef Passing passing = Passing(lines, fold)
    cdef Thinning thinning = Thinning(lines, fold)
    cdef Walking walking = Walking(lines, fold)
    cdef WalkingInPasses walking_in_passes = WalkingInPasses(lines, fold)
    if fold.height and fold.pass_taps:
        perform[float, WalkingInPasses](op, NULL, &walking_in_passes)
    elif fold.height:
        perform[float, Walking](op, NULL, &walking)
    elif fold.skip > 1 and fold.tap_count:
        dispatch[Thinning](op, type, &thinning)
    elif fold.pass_taps:
        dispatch[Passing](op, type, &passing)
    elif can_carry(op, type, lines, fold):
        dispatch[Carrying](op, type, &carrying)
    elif is_best_stacked(op, type, lines, fold):
        dispatch[Stacking](op, type, &stacking)
    elif has_short_lines(op, type, lines, fold):
        dispatch[FoldingShort](op, type, &short)
    else:
        dispatch[Folding](op, type, &task)


cdef void brush_entry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef vec suffixes[MOST_BRUSHED]  # Here, since gcc would give each inlined copy of the loop stack of its own.
    cdef Brushing task = Brushing(lines, fold, &suffixes[0])
    dispatch[Brushing](op, type, &task)


cdef void sift_entry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Sifting task = Sifting(lines, fold)
    dispatch[Sifting](op, type, &task)


cdef void pairs_entry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Pairing task = Pairing(lines, fold)
    dispatch[Pairing](op, type, &task)


cdef void comb_entry(Op op, Type type, const Lines* lines, const Comb* comb) noexcept nogil:
    cdef Schedule schedule
    cdef Combing task = Combing(lines, &schedule)
    cdef CombingNear near = CombingNear(lines, &schedule)
    if not HAS_PERMUTE:
        return
    plan_comb(op, type, lines, comb, &schedule)
    if comb.near:
        dispatch[CombingNear](op, type, &near)
    else:
        dispatch[Combing](op, type, &task)


cdef void rake_entry(Op op, Type type, const Lines* lines, const Comb* comb) noexcept nogil:
    cdef Raking task = Raking(lines, comb)
    if not HAS_PERMUTE:
        dispatch[Raking](op, type, &task)


cdef void sheet_entry(Op op, Type type, const Lines* lines, const Sheet* sheet) noexcept nogil:
    cdef Sheeting task = Sheeting(lines, sheet)
    if HAS_PERMUTE:
        dispatch[Sheeting](op, type, &task)


cdef void pluck_entry(Op op, Type type, const Lines* lines, const Pluck* pluck) noexcept nogil:
    cdef Plucking task = Plucking(lines, pluck)
    if HAS_PERMUTE:
        dispatch[Plucking](op, type, &task)


cdef void glide_entry(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    cdef Gliding task = Gliding(lines, roll)
    cdef Descending descending = Descending(lines, roll)
    if roll.descends:
        dispatch[Descending](op, type, &descending)
    elif HAS_BYTE_SHUFFLE and roll.division != NULL and type == U8:
        glide_bytes_to_codes(lines, roll)
    elif HAS_BYTE_SHUFFLE and roll.division != NULL:
        glide_shorts_to_codes(lines, roll)
    elif roll.relays and stores_stall_loads(op, type, lines, roll):
        glide_by_relay(op, type, lines, roll)
    else:
        dispatch[Gliding](op, type, &task)


cdef void roll_entry(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    cdef Rolling task = Rolling(lines, roll)
    dispatch[Rolling](op, type, &task)


cdef void sweep_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Sweeping task = Sweeping(lines, spans)
    dispatch[Sweeping](op, type, &task)


cdef void list_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Listing task = Listing(lines, spans)
    if spans.turns and lines.rows >= lanes_in(type):
        list_turned(op, type, lines, spans)
    else:
        dispatch[Listing](op, type, &task)


cdef void deal_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Dealing task = Dealing(lines, spans)
    dispatch[Dealing](op, type, &task)


cdef void pour_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Pouring task = Pouring(lines, spans)
    cdef PouringEvenly evenly = PouringEvenly(lines, spans)
    if spans.stride and spans.count > 1:  # With one window across rows, planes may have joined into a long line.
        dispatch[PouringEvenly](op, type, &evenly)
    else:
        dispatch[Pouring](op, type, &task)


cdef void cascade_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Cascading task = Cascading(lines, spans)
    cdef CascadingWithLead leading = CascadingWithLead(lines, spans)
    if spans.ahead:
        dispatch[CascadingWithLead](op, type, &leading)
    else:
        dispatch[Cascading](op, type, &task)


cdef void reduce_segments(Op op, Type type, bint singly, const Segments* segments) noexcept nogil:
    cdef Grouping grouping = Grouping(segments)
    cdef SegmentingInTurn in_turn = SegmentingInTurn(segments)
    cdef Scanning scanning = Scanning(segments)
    cdef Running running = Running(segments)
    cdef Py_ssize_t longest = min(LONGEST_GROUPED, 2 * SEGMENT_ROUNDS * load_size(op, type))
    if segments.channels > 1:
        dispatch[Running](op, type, &running)
    elif not singly and segments.count >= MOST_TOGETHER and 0 < segments.size <= longest:
        dispatch[Grouping](op, type, &grouping)
    elif op < SUM and type != F16 and segments.size >= SHORTEST_SCAN * VECTOR_BYTES and not segments.two_streams:
        dispatch[Scanning](op, type, &scanning)
    else:
        dispatch[SegmentingInTurn](op, type, &in_turn)


cdef inline bint suits_uneven_segments(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    """Whether rows are too few to share the cost of starting each window."""
    cdef Py_ssize_t window, size
    if spans.stride or lines.length > 1 or lines.rows >= min(spans.count, MOST_TOGETHER):
        return False
    for window in range(spans.count):
        size = (spans.end[window] - spans.first[window]) * size_of(type)
        if size == 0 or is_long_segment(op, type, size):
            return False
    return True


cdef void segments_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    """Take the windows of each row in turn or, if they are unlike and rows are many, each window in all the rows."""
    cdef bint uneven = suits_uneven_segments(op, type, lines, spans), by_rows = uneven or spans.stride != 0
    cdef Segments segments = Segments(
        NULL, NULL, lines.rows, 0, lines.row[SOURCE], lines.row[TARGET], spans.divisor, spans.two_streams, spans.ahead,
        lines.length, spans.row_pixels,
    )
    cdef SegmentingUnevenly unevenly = SegmentingUnevenly(&segments, spans)
    cdef Py_ssize_t plane, turn, row, window, pixel = lines.length * size_of(type)
    if by_rows:
        segments.count, segments.target_step = spans.count, spans.target_step
        segments.source_step = spans.stride * pixel
    for plane in range(lines.planes):
        for turn in range(lines.rows if by_rows else spans.count):
            row, window = turn * by_rows, turn * (not by_rows)
            segments.source = line_at(lines, SOURCE, plane, row) + spans.first[window] * pixel
            segments.target = line_at(lines, TARGET, plane, row) + window * spans.target_step
            segments.size = (spans.end[window] - spans.first[window]) * pixel
            if uneven:
                dispatch[SegmentingUnevenly](op, type, &unevenly)
            else:
                reduce_segments(op, type, spans.singly, &segments)


cdef void argmax_entry(Op op, Type type, const Lines* lines, const Contest* contest) noexcept nogil:
    cdef Searching searching = Searching(lines, contest)
    cdef SearchingAgain again = SearchingAgain(lines, contest)
    cdef SearchingBins binned = SearchingBins(lines, contest)
    cdef SearchingLengthwise lengthwise = SearchingLengthwise(lines, contest)
    cdef SearchingSundry sundry = SearchingSundry(lines, contest)
    if contest.run:
        dispatch_search(op, type, &lengthwise)
    elif is_sundry(type, lines, contest):
        dispatch_search(op, type, &sundry)
    elif contest.bins != NULL:
        dispatch_search(op, type, &binned)
    elif contest.earlier_labels != NULL:
        dispatch_search(op, type, &again)
    else:
        dispatch_search(op, type, &searching)


cdef void map_bits(const bits_t* tag, const Mapping* task) noexcept nogil:
    """Run a step that needs only the size of its integer or opaque elements."""
    if task.kind == COPY:
        if transpose(tag, task.lines, task.numbers.streamed):
            return
        if not (repack(sizeof(bits_t), task.lines) or shuffle(tag, task.lines)):
            copy_lines(tag, False, task.lines)
    elif task.kind == SWAP:
        copy_lines(tag, True, task.lines)
    elif task.kind == PRESENT or task.kind == ROTATE:
        mask_lines(tag, task.kind, task.lines, task.numbers)
    elif task.kind == REQUANTIZE_EXACTLY:
        requantize_exactly(tag, task.lines, task.numbers)
    elif task.numbers.count_type == U16:
        restore_lines(<const uint16_t*>NULL, tag, task.lines, task.numbers)
    elif task.numbers.count_type == I32:
        restore_lines(<const int32_t*>NULL, tag, task.lines, task.numbers)
    else:
        restore_lines(<const double*>NULL, tag, task.lines, task.numbers)


cdef void map_entry(Kind kind, Type source, Type target, const Lines* lines, const Numbers* numbers) noexcept nogil:
    cdef Mapping task = Mapping(kind, source, target, lines, numbers)
    cdef int size = size_of(source if kind == PRESENT else target)
    if kind == CONVERT or kind == CLAMP:
        dispatch[Mapping](SUM, source, &task)
    elif kind == UNRANK:
        convert_halves(MAX if numbers.op == MAX else MIN, U16, lines)
    elif kind == DIVIDE:
        divide(source, target, lines, numbers)
    elif kind == POWER and source == F32:
        power_lines(<const float*>NULL, lines, numbers.power, numbers.rough)
    elif kind == POWER:
        power_lines(<const double*>NULL, lines, numbers.power, numbers.rough)
    elif (kind == AVERAGE or kind == REQUANTIZE) and numbers.real == F32:
        scale(<const float*>NULL, &task)
    elif kind == AVERAGE or kind == REQUANTIZE:
        scale(<const double*>NULL, &task)
    elif size == 16:  # Sums that are being packed: always contiguous.
        copy_rows(lines, lines.length * size)
    elif size == 1:
        map_bits[uint8_t](NULL, &task)
    elif size == 2:
        map_bits[uint16_t](NULL, &task)
    elif size == 4:
        map_bits[uint32_t](NULL, &task)
    else:
        map_bits[uint64_t](NULL, &task)
