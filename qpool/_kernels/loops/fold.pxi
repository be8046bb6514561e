# The main loop: each result combines the elements at a fixed list of offsets, many results to a vector.

cdef inline void fold_block(
    Op op, Type type, const char* source, const Py_ssize_t* offsets, const Py_ssize_t* taps, Py_ssize_t count,
    vec* block,
) noexcept nogil:
    cdef Py_ssize_t tap
    load_block(op, type, source + taps[0], offsets, block)
    for tap in range(1, count):
        gather_block(op, type, source + taps[tap], offsets, block)


cdef inline void fold_halved_block(
    Op op, Type type, const char* source, const Py_ssize_t* offsets, const Py_ssize_t* taps, Py_ssize_t count,
    bint paired, vec* block,
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef vec second[4]
    cdef int j
    fold_block(op, type, source, offsets, taps, count, block)
    fold_block(op, type, source + lanes_in(lane) * size_of(type), offsets, taps, count, second)
    for j in range(4):
        block[j] = halve(op, lane, paired, block[j], second[j])


cdef inline void scale_block(const Fold* fold, const char* weights, const Py_ssize_t* offsets, vec* block) noexcept nogil:
    cdef int j
    if weights == NULL:
        for j in range(4):
            block[j] = multiply(F32, block[j], splat_f32(fold.scale))
    else:
        for j in range(4):
            block[j] = multiply(F32, block[j], load(weights + offsets[j]))
    if fold.root:
        for j in range(4):
            block[j] = root_f32(block[j])


cdef inline void fold_lines(
    Op op, Type type, int halvings, Py_ssize_t count, const Lines* lines, const Fold* given
) noexcept nogil:
    cdef Type lane = lane_of(op, type)
    cdef Fold fold = given[0]  # A copy, which stores to the target cannot alias.
    cdef Blocks blocks
    cdef vec block[4]
    cdef vec second[4]
    cdef const char* source
    cdef const char* weights
    cdef char* target
    cdef const char* at
    cdef Py_ssize_t plane, row, column
    cdef int j
    plan_blocks(&blocks, lines, lanes_in(lane))
    for plane in range(lines.planes):
        row = 0
        while row >= 0:
            source = line_at(lines, SOURCE, plane, row)
            target = line_at(lines, TARGET, plane, row)
            weights = NULL if lines.data[EXTRA] == NULL else line_at(lines, EXTRA, plane, row)
            column = 0
            while column >= 0:
                at = source + column * (size_of(type) << halvings)
                if count == 0:
                    clear_block(op, lane, block)
                elif halvings == 0:
                    fold_block(op, type, at, blocks.source, fold.taps, count, block)
                else:
                    fold_halved_block(op, type, at, blocks.source, fold.taps, count, fold.paired, block)
                    if halvings == 2:
                        at += 2 * lanes_in(lane) * size_of(type)
                        fold_halved_block(op, type, at, blocks.source, fold.taps, count, fold.paired, second)
                        for j in range(4):
                            block[j] = halve(op, lane, fold.paired, block[j], second[j])
                if op >= SUM and lane == F32 and fold.scaled:
                    scale_block(&fold, weights if weights == NULL else weights + 4 * column, blocks.extra, block)
                store_block(target + column * size_of(lane), blocks.target, block)
                column = next_block(column, blocks.column_jump, blocks.last_column)
            row = next_block(row, blocks.row_jump, blocks.last_row)


cdef inline void fold_by_shape(Op op, Type type, const Lines* lines, const Fold* fold) noexcept nogil:
    if fold.tap_count == 0:
        fold_lines(op, type, 0, 0, lines, fold)
    elif fold.halvings == 0:
        fold_lines(op, type, 0, fold.tap_count, lines, fold)
    elif fold.halvings == 1 and type != I128:
        fold_lines(op, type, 1, fold.tap_count, lines, fold)
    elif type != I128:
        fold_lines(op, type, 2, fold.tap_count, lines, fold)
