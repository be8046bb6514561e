# Specialises the loops: Cython makes a function for each task and element type, and inlining a body for each reduction.

cdef struct Folding:
    const Lines* lines
    const Fold* fold


cdef struct Passing:
    const Lines* lines
    const Fold* fold


cdef struct Thinning:
    const Lines* lines
    const Fold* fold


cdef struct Pairing:
    const Lines* lines
    const Fold* fold


cdef struct Gliding:
    const Lines* lines
    const Roll* roll


cdef struct Rolling:
    const Lines* lines
    const Roll* roll


cdef struct Sweeping:
    const Lines* lines
    const Spans* spans


cdef struct Dealing:
    const Lines* lines
    const Spans* spans


cdef struct Segmenting:
    const Lines* lines
    const Spans* spans


cdef struct Mapping:
    Kind kind
    Type source, target
    const Lines* lines
    const Numbers* numbers


ctypedef fused task_t:
    Folding
    Pairing
    Gliding
    Rolling
    Sweeping
    Segmenting
    Mapping
    Passing
    Dealing
    Thinning


cdef inline void reduce(Op op, Type type, const task_t* task) noexcept nogil:
    if task_t is Folding:
        fold_any_shape(op, type, task.lines, task.fold)
    elif task_t is Thinning:
        if type != I128:
            thin_any_shape(op, type, task.lines, task.fold)
    elif task_t is Passing:
        pass_lines(op, type, task.lines, task.fold)
    elif task_t is Dealing:
        deal_lines(op, type, task.lines, task.spans)
    elif task_t is Sweeping:
        sweep_lines(op, type, task.lines, task.spans)
    elif task_t is Segmenting:
        if type != I128:
            segment_lines(op, type, task.lines, task.spans)


cdef inline void reduce_tuned(Op op, Type type, const task_t* task) noexcept nogil:
    if task_t is Folding:
        fold_by_shape(op, type, task.lines, task.fold)
    elif task_t is Thinning:
        thin_by_shape(op, type, task.lines, task.fold)
    elif task_t is Gliding:
        if is_tuned(op, type) and (op != SUM or type != U16):
            glide_by_shape(op, type, task.lines, task.roll)
    elif task_t is Rolling:
        if is_tuned(op, type) and (op != SUM or type != U16):
            roll_by_shape(op, type, task.lines, task.roll)
    else:
        reduce(op, type, task)


cdef inline void reduce_codes(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    """Reduce 8- or 16-bit integers."""
    if task_t is Pairing:
        if HAS_BYTE_SHUFFLE and (op < SUM or doubles_width(op, type_of(tag))):
            pair_by_count(op, type_of(tag), task.lines, task.fold)
    elif element_t is int16_t:
        reduce(op, I16, task)
    else:
        reduce_tuned(op, type_of(tag), task)


cdef inline void reduce_floats(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    if element_t is double:
        reduce(op, F64, task)
    else:
        reduce_tuned(op, type_of(tag), task)


cdef void perform(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    # Cython drops the branches on types, which the C compiler would first inline, at twice the build time.
    if task_t is Mapping:
        if task.kind == CONVERT:
            convert(tag, task.target, task.lines)
        else:
            clamp_lines(tag, task.lines, task.numbers)
    elif element_t is half_t or element_t is float or element_t is double:
        if op == MAX:
            reduce_floats(MAX, tag, task)
        elif op == MIN:
            reduce_floats(MIN, tag, task)
        elif op == BARE_MAX:
            reduce_floats(BARE_MAX, tag, task)
        elif op == BARE_MIN:
            reduce_floats(BARE_MIN, tag, task)
        elif op == SUM:
            reduce_floats(SUM, tag, task)
        else:
            reduce_floats(SQUARES, tag, task)
    elif element_t is uint8_t or element_t is int8_t or element_t is uint16_t or element_t is int16_t:
        if op == MAX:
            reduce_codes(MAX, tag, task)
        elif op == MIN:
            reduce_codes(MIN, tag, task)
        elif op == SUM:
            reduce_codes(SUM, tag, task)
        else:
            reduce_codes(WIDE_SUM, tag, task)
    elif element_t is int128_t:
        reduce(SUM, I128, task)
    elif op == MAX:
        reduce(MAX, type_of(tag), task)
    elif op == MIN:
        reduce(MIN, type_of(tag), task)
    elif element_t is int32_t or element_t is int64_t:
        reduce(SUM, type_of(tag), task)


cdef void dispatch(Op op, Type type, const task_t* task) noexcept nogil:
    if type == U8:
        perform[uint8_t, task_t](op, NULL, task)
    elif type == I8:
        perform[int8_t, task_t](op, NULL, task)
    elif type == U16:
        perform[uint16_t, task_t](op, NULL, task)
    elif type == I16:
        perform[int16_t, task_t](op, NULL, task)
    elif type == U32:
        perform[uint32_t, task_t](op, NULL, task)
    elif type == I32:
        perform[int32_t, task_t](op, NULL, task)
    elif type == U64:
        perform[uint64_t, task_t](op, NULL, task)
    elif type == I64:
        perform[int64_t, task_t](op, NULL, task)
    elif type == I128:
        perform[int128_t, task_t](op, NULL, task)
    elif type == F16:
        perform[half_t, task_t](op, NULL, task)
    elif type == F32:
        perform[float, task_t](op, NULL, task)
    else:
        perform[double, task_t](op, NULL, task)


cdef void fold_entry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Folding task = Folding(lines, fold)
    cdef Passing passing = Passing(lines, fold)
    cdef Thinning thinning = Thinning(lines, fold)
    if fold.skip > 1 and fold.tap_count:
        dispatch[Thinning](op, type, &thinning)
    elif fold.pass_taps:
        dispatch[Passing](op, type, &passing)
    else:
        dispatch[Folding](op, type, &task)


cdef void pairs_entry(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    cdef Pairing task = Pairing(lines, fold)
    dispatch[Pairing](op, type, &task)


cdef void glide_entry(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    cdef Gliding task = Gliding(lines, roll)
    dispatch[Gliding](op, type, &task)


cdef void roll_entry(Op op, Type type, const Lines* lines, const Roll* roll) noexcept nogil:
    cdef Rolling task = Rolling(lines, roll)
    dispatch[Rolling](op, type, &task)


cdef void sweep_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Sweeping task = Sweeping(lines, spans)
    dispatch[Sweeping](op, type, &task)


cdef void deal_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Dealing task = Dealing(lines, spans)
    dispatch[Dealing](op, type, &task)


cdef void segments_entry(Op op, Type type, const Lines* lines, const Spans* spans) noexcept nogil:
    cdef Segmenting task = Segmenting(lines, spans)
    if lines.length > 1:
        reduce_runs(op, type, lines, spans)
    else:
        dispatch[Segmenting](op, type, &task)


cdef void map_bits(const bits_t* tag, const Mapping* task) noexcept nogil:
    """Run a step that needs only the size of its integer or opaque elements."""
    if task.kind == COPY:
        copy_lines(tag, False, task.lines)
    elif task.kind == SWAP:
        copy_lines(tag, True, task.lines)
    elif task.kind == MASK:
        mask_lines(tag, False, task.lines, task.numbers)
    elif task.kind == PRESENT:
        mask_lines(tag, True, task.lines, task.numbers)
    elif task.kind == REQUANTIZE_EXACTLY:
        requantize_exactly(tag, task.lines, task.numbers)
    elif task.kind == REQUANTIZE and task.source == F32:
        requantize(<const float*>NULL, tag, task.lines, task.numbers)
    elif task.kind == REQUANTIZE:
        requantize(<const double*>NULL, tag, task.lines, task.numbers)
    elif task.lines.step[EXTRA] == sizeof(float):
        restore_lines(<const float*>NULL, tag, task.lines, task.numbers)
    else:
        restore_lines(<const double*>NULL, tag, task.lines, task.numbers)


cdef void map_entry(Kind kind, Type source, Type target, const Lines* lines, const Numbers* numbers) noexcept nogil:
    cdef Mapping task = Mapping(kind, source, target, lines, numbers)
    cdef int size = size_of(source if kind == PRESENT else target)
    if kind == CONVERT or kind == CLAMP:
        dispatch[Mapping](SUM, source, &task)
    elif kind == DIVIDE:
        divide(source, target, lines, numbers)
    elif kind == POWER:
        power_lines(lines, numbers.power)
    elif kind == AVERAGE and source == F32:
        average(<const float*>NULL, lines, numbers)
    elif kind == AVERAGE:
        average(<const double*>NULL, lines, numbers)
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
