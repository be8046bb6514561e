# Specialises the loops: Cython makes a function for each task and element type, and inlining a body for each reduction.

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
    elif task_t is Pouring:
        if type == F64:
            pour_lines(op, F64, task.lines, task.spans)
    elif task_t is Sweeping:
        sweep_lines(op, type, task.lines, task.spans)
    elif task_t is Listing:
        list_lines(op, type, task.lines, task.spans)
    elif task_t is Grouping:
        if type != I128:
            reduce_groups(op, type, task.segments[0])
    elif task_t is SegmentingInTurn:
        if type != I128:
            reduce_segments_in_turn(op, type, task.segments[0])
    elif task_t is SegmentingUnevenly:
        if type != I128:
            reduce_uneven_segments(op, type, task.segments[0], task.spans[0])
    elif task_t is Scanning:
        if op < SUM and type != F16:
            scan_segments(op, type, task.segments[0])
    elif task_t is Running:
        if type != I128:
            reduce_runs(op, type, task.segments[0])


cdef inline bint takes_windows(Op op, Type type) noexcept nogil:
    """Whether the loops that take their own borders are compiled. Must cover `Machine.tuned` in a first pass."""
    return is_tuned(op, type) and (op != SUM or type != U16)


cdef inline void reduce_tuned(Op op, Type type, const task_t* task) noexcept nogil:
    if task_t is Folding:
        fold_by_shape(op, type, task.lines, task.fold)
    elif task_t is Thinning:
        thin_by_shape(op, type, task.lines, task.fold)
    elif task_t is FoldingShort:
        if is_tuned(op, type):
            fold_short_by_width(op, type, task.lines, task.fold)
    elif task_t is Stacking:
        if is_tuned(op, type):
            stack_by_width(op, type, task.lines, task.fold)
    elif task_t is Carrying:
        if is_tuned(op, type):
            carry_by_width(op, type, task.lines, task.fold)
    elif task_t is Pouring:
        if takes_windows(op, type):
            pour_lines(op, type, task.lines, task.spans)
    elif task_t is Combing:
        if HAS_PERMUTE and takes_windows(op, type):
            comb_lines(op, type, task.lines, task.schedule)
    elif task_t is Raking:
        if not HAS_PERMUTE and takes_windows(op, type):
            rake_by_stride(op, type, task.lines, task.comb)
    elif task_t is Sheeting:
        if HAS_PERMUTE and lane_of(op, type) == F32:
            sheet_by_shape(op, type, task.lines, task.sheet)
    elif task_t is Gliding:
        if takes_windows(op, type):
            glide_by_shape(op, type, task.lines, task.roll)
    elif task_t is Descending:
        if takes_windows(op, type):
            descend_by_kernel(op, type, task.lines, task.roll)
    elif task_t is Rolling:
        if takes_windows(op, type):
            roll_by_shape(op, type, task.lines, task.roll)
    else:
        reduce(op, type, task)


cdef inline void reduce_codes(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    """Reduce 8- or 16-bit integers, or the ranks of float16."""
    if task_t is Pairing:
        if HAS_BYTE_SHUFFLE and (op < SUM or doubles_width(op, type_of(tag))):
            pair_by_count(op, type_of(tag), task.lines, task.fold)
    elif element_t is int16_t:
        reduce(op, I16, task)
    else:
        reduce_tuned(op, type_of(tag), task)


cdef inline void reduce_floats(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    if task_t is Walking or task_t is WalkingInPasses:
        if element_t is float:
            walk_by_height(op, task_t is WalkingInPasses, task.lines, task.fold)
    elif task_t is Sifting:
        if op != SQUARES:
            sift(op, type_of(tag), task.lines, task.fold)
    elif element_t is double:
        reduce(op, F64, task)
    elif task_t is Pairing:
        if VECTOR_BYTES == 32:
            pair_floats(op, type_of(tag), task.lines, task.fold)
    else:
        reduce_tuned(op, type_of(tag), task)


cdef void perform(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    # Cython drops the branches on types, which the C compiler would first inline, at twice the build time.
    if task_t is Mapping:
        if task.kind == CONVERT:
            convert(tag, task.target, task.lines)
        else:
            clamp_lines(tag, task.lines, task.numbers)
    elif element_t is half_t:
        if op == MAX:
            reduce_codes(MAX, tag, task)
        elif op == MIN:
            reduce_codes(MIN, tag, task)
        elif op == SUM:
            reduce_floats(SUM, tag, task)
        else:
            reduce_floats(SQUARES, tag, task)
    elif element_t is float or element_t is double:
        if HAS_BARE_EXTREMES and op == BARE_MAX:
            reduce_floats(BARE_MAX, tag, task)
        elif HAS_BARE_EXTREMES and op == BARE_MIN:
            reduce_floats(BARE_MIN, tag, task)
        elif op == MAX or op == BARE_MAX:
            reduce_floats(MAX, tag, task)
        elif op == MIN or op == BARE_MIN:
            reduce_floats(MIN, tag, task)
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
