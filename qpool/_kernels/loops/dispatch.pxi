# Specialises the loops: Cython makes a function for each task and element type, and inlining a body for each reduction.
#
# Cython drops the branches on `task_t` and `element_t`. gcc would first inline them, and holds a copy of a loop for
# each function that it passes through, so a test of `type` or one more layer here costs build time and memory.

ctypedef fused tuned_t:
    # The types for which `is_tuned` can hold.
    uint8_t
    int8_t
    uint16_t
    half_t
    float


cdef inline bint takes_windows(Op op, Type type) noexcept nogil:
    """Whether the loops that take their own borders are compiled. Must cover `Machine.tuned` in a first pass."""
    return is_tuned(op, type) and (op != SUM or type != U16)


cdef inline void reduce(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    cdef Type type = type_of(tag)
    if task_t is Folding and element_t in tuned_t:
        fold_by_shape(op, type, task.lines, task.fold)
    elif task_t is Folding:
        fold_any_shape(op, type, task.lines, task.fold)
    elif task_t is Passing:
        pass_lines(op, type, task.lines, task.fold)
    elif task_t is Dealing:
        deal_lines(op, type, task.lines, task.spans)
    elif task_t is Sweeping:
        sweep_lines(op, type, task.lines, task.spans)
    elif task_t is Listing:
        list_lines(op, type, task.lines, task.spans)
    elif element_t is int128_t:
        pass
    elif task_t is Thinning and element_t in tuned_t:
        thin_by_shape(op, type, task.lines, task.fold)
    elif task_t is Thinning:
        thin_any_shape(op, type, task.lines, task.fold)
    elif task_t is Grouping and element_t in tuned_t:
        reduce_groups_by_size(op, type, task.segments[0])
    elif task_t is Grouping:
        reduce_groups(op, type, task.segments[0])
    elif task_t is SegmentingInTurn:
        reduce_segments_in_turn(op, type, task.segments[0])
    elif task_t is SegmentingUnevenly:
        reduce_uneven_segments(op, type, task.segments[0], task.spans[0])
    elif task_t is Plucking:
        if HAS_PERMUTE:
            pluck_lines(op, type, task.lines, task.pluck)
    elif task_t is Brushing and (element_t in real_t or element_t is int32_t):
        if HAS_BYTE_SHUFFLE and op != SQUARES:
            brush_lines(op, type, task.lines, task.fold, task.suffixes)
    elif task_t is Running:
        reduce_runs(op, type, task.segments[0])
    elif task_t is Scanning and element_t is not half_t:
        if op < SUM:
            scan_segments(op, type, task.segments[0])
    elif task_t is Sifting and (element_t in real_t or element_t is half_t):
        if op != SQUARES and lane_of(op, type) >= F32:
            sift(op, type, task.lines, task.fold)
    elif (task_t is Walking or task_t is WalkingInPasses) and element_t is float:
        walk_by_height(op, task_t is WalkingInPasses, task.lines, task.fold)
    elif task_t is Pouring and (element_t in tuned_t or element_t is double):
        if takes_windows(op, type) or type == F64:
            pour_by_width(op, type, False, task.lines, task.spans)
    elif task_t is PouringEvenly and (element_t in tuned_t or element_t is double):
        if VECTOR_BYTES > 16 and (takes_windows(op, type) or type == F64):
            pour_by_width(op, type, True, task.lines, task.spans)
    elif (task_t is Cascading or task_t is CascadingWithLead) and (element_t in tuned_t or element_t is double):
        if VECTOR_BYTES > 16 and (takes_windows(op, type) or type == F64):
            cascade_by_width(op, type, task_t is CascadingWithLead, task.lines, task.spans)
    elif task_t is Pairing and (element_t in tuned_t or element_t is int16_t):
        if lane_of(op, type) == F32:
            if VECTOR_BYTES == 32:
                pair_floats(op, type, task.lines, task.fold)
        elif HAS_BYTE_SHUFFLE and (op < SUM or doubles_width(op, type)):
            pair_by_count(op, type, task.lines, task.fold)
    elif element_t not in tuned_t:
        pass
    elif task_t is FoldingShort:
        if is_tuned(op, type):
            fold_short_by_width(op, type, task.lines, task.fold)
    elif task_t is Stacking:
        if is_tuned(op, type):
            stack_by_width(op, type, task.lines, task.fold)
    elif task_t is Carrying:
        if is_tuned(op, type):
            carry_by_width(op, type, task.lines, task.fold)
    elif task_t is Combing or task_t is CombingNear:
        if HAS_PERMUTE and takes_windows(op, type):
            comb_lines(op, type, task_t is CombingNear, task.lines, task.schedule)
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


cdef void perform(Op op, const element_t* tag, const task_t* task) noexcept nogil:
    if task_t is Mapping:
        if task.kind == CONVERT:
            convert(tag, task.target, task.lines)
        else:
            clamp_lines(tag, task.lines, task.numbers)
    elif element_t is half_t:
        if op == MAX:
            reduce(MAX, tag, task)
        elif op == MIN:
            reduce(MIN, tag, task)
        elif op == SUM:
            reduce(SUM, tag, task)
        else:
            reduce(SQUARES, tag, task)
    elif element_t in real_t:
        if HAS_BARE_EXTREMES and op == BARE_MAX:
            reduce(BARE_MAX, tag, task)
        elif HAS_BARE_EXTREMES and op == BARE_MIN:
            reduce(BARE_MIN, tag, task)
        elif op == MAX or op == BARE_MAX:
            reduce(MAX, tag, task)
        elif op == MIN or op == BARE_MIN:
            reduce(MIN, tag, task)
        elif op == SUM:
            reduce(SUM, tag, task)
        else:
            reduce(SQUARES, tag, task)
    elif element_t is uint8_t or element_t is int8_t or element_t is uint16_t or element_t is int16_t:
        if op == MAX:
            reduce(MAX, tag, task)
        elif op == MIN:
            reduce(MIN, tag, task)
        elif op == SUM:
            reduce(SUM, tag, task)
        else:
            reduce(WIDE_SUM, tag, task)
    elif element_t is int128_t:
        reduce(SUM, tag, task)
    elif op == MAX:
        reduce(MAX, tag, task)
    elif op == MIN:
        reduce(MIN, tag, task)
    elif element_t is int32_t or element_t is int64_t:
        reduce(SUM, tag, task)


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
