# Plans for argmax. Each box of like windows goes to the vector loop along whichever axis is long enough, or else to
# the scalar loop here, which takes any dtype, byte order and window size.

cdef struct Search:
    Type type
    int order[3]            # The pooled axes, from the slowest to the fastest in the order that breaks ties.
    bint by_window          # Indices number the window's taps, not the input's positions.
    bint vectorised, dense, is_bool
    bint swapped[3]


cdef inline uint64_t rank_of(const Search* search, uint64_t bits, int size) noexcept nogil:
    """Map an element to an unsigned number of the same order, with every NaN at the top and both zeros equal."""
    cdef uint64_t sign = <uint64_t>1 << (8 * size - 1), magnitude = bits & (sign - 1)
    cdef uint64_t infinity = 0x7c00 if size == 2 else 0x7f800000 if size == 4 else <uint64_t>0x7ff << 52
    if search.type >= F16:
        return UINT64_MAX if magnitude > infinity else sign - magnitude if bits & sign else sign + magnitude
    return bits != 0 if search.is_bool else bits ^ sign if search.type & 1 else bits


cdef struct Taps:
    # The windows of one box, in tie-breaking order. Tap t on an axis adds t * label, and `late` too unless t is 0.
    Py_ssize_t count[3]
    Py_ssize_t step[3]
    Py_ssize_t label[3]
    Py_ssize_t late[3]


cdef inline Py_ssize_t label_of(const Taps* taps, int axis, Py_ssize_t tap) noexcept nogil:
    return tap * taps.label[axis] + (taps.late[axis] if tap else 0)


cdef inline void search_lines(
    const Search* given, int size, const Lines* lines, const Taps* taps, const Contest* contest
) noexcept nogil:
    cdef Search search = given[0]
    cdef Py_ssize_t plane, row, column, i, j, k, label, outer_label, best_label
    cdef uint64_t bits, rank, best, best_bits
    cdef int operand, index_size = 4 if search.by_window else 8
    cdef char* at[3]
    cdef const char* line
    for plane in range(lines.planes):
        for row in range(lines.rows):
            for column in range(lines.length):
                for operand in range(3):
                    at[operand] = lines.data[operand] + plane * lines.plane[operand] + row * lines.row[operand]
                    at[operand] += column * lines.step[operand]
                best = best_label = 0
                best_bits = read_bits(at[SOURCE], size)
                for i in range(taps.count[0]):
                    for j in range(taps.count[1]):
                        line = at[SOURCE] + i * taps.step[0] + j * taps.step[1]
                        outer_label = label_of(taps, 0, i) + label_of(taps, 1, j)
                        for k in range(taps.count[2]):
                            bits = read_bits(line + k * taps.step[2], size)
                            rank = rank_of(&search, swap_bytes(bits, size) if search.swapped[SOURCE] else bits, size)
                            label = outer_label + label_of(taps, 2, k)
                            best_label = label if rank > best else best_label
                            best_bits = bits if rank > best else best_bits
                            best = rank if rank > best else best
                if search.swapped[SOURCE] != search.swapped[TARGET]:
                    best_bits = swap_bytes(best_bits, size)
                write_bits(at[TARGET], best_bits, size)
                bits = best_label + contest.index + plane * contest.index_plane + row * contest.index_row
                bits += column * contest.index_step
                write_bits(at[EXTRA], swap_bytes(bits, index_size) if search.swapped[EXTRA] else bits, index_size)


cdef void search_by_size(
    const Search* search, const Lines* lines, const Taps* taps, const Contest* contest
) noexcept nogil:
    if size_of(search.type) == 1:
        search_lines(search, 1, lines, taps, contest)
    elif size_of(search.type) == 2:
        search_lines(search, 2, lines, taps, contest)
    elif size_of(search.type) == 4:
        search_lines(search, 4, lines, taps, contest)
    else:
        search_lines(search, 8, lines, taps, contest)


cdef Py_ssize_t list_taps(const Taps* taps, Py_ssize_t* offsets, int32_t* labels) noexcept nogil:
    cdef Py_ssize_t i, j, k, count = 0
    for i in range(taps.count[0]):
        for j in range(taps.count[1]):
            for k in range(taps.count[2]):
                offsets[count] = i * taps.step[0] + j * taps.step[1] + k * taps.step[2]
                labels[count] = <int32_t>(label_of(taps, 0, i) + label_of(taps, 1, j) + label_of(taps, 2, k))
                count += 1
    return count


cdef class ArgmaxPlan(Plan):
    """Runs a `Search` from the planner."""

    cdef Grid grid
    cdef Search search
    cdef const Loops* loops
    cdef Py_ssize_t tiles, most_taps

    def __init__(self, search, loops):
        super().__init__(search)
        read_grid(&self.grid, search.grid)
        self.search = {**vars(search), "dense": search.grid.dense}
        self.loops = loops_in(loops)
        self.tiles, self.most_taps = search.grid.tiles, search.most_taps

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        cdef char* data[3]
        cdef Py_ssize_t number
        cdef bint watching = NAN_FLAG_WORKS and self.search.vectorised and self.search.type >= F16
        cdef Tile tile
        data[SOURCE] = <char*>&source[share.origin[SOURCE]]
        data[TARGET] = <char*>&target[share.origin[TARGET]]
        data[EXTRA] = <char*>&extra[share.origin[EXTRA]]
        take_nan_flag()
        while (number := claim(share, self.tiles)) >= 0:
            find_tile(&self.grid, number, &tile)
            if watching:
                self.search_tile(BARE_MAX, data, &tile, share.scratch)
                watching = not take_nan_flag()
            if not watching:
                self.search_tile(MAX, data, &tile, share.scratch)
        return True

    cdef void search_tile(self, Op op, char** data, const Tile* tile, char* scratch) noexcept nogil:
        cdef Run runs[AXES]
        first_runs(&self.grid, tile, POOLED, tile.extent, runs)
        while True:
            self.search_box(op, data, tile, runs, scratch)
            if not next_runs(&self.grid, tile, POOLED, runs):
                return

    cdef void search_box(self, Op op, char** data, const Tile* tile, const Run* runs, char* scratch) noexcept nogil:
        cdef const Axis* axis
        cdef Py_ssize_t offset[4]
        cdef Py_ssize_t stride[AXES][4]
        cdef Py_ssize_t output, first, outer, inner, lanes = self.loops.vector_bytes // 4
        cdef int order[AXES]
        cdef int a, i, operand
        cdef bint vectorised = False
        cdef Taps taps
        cdef Lines lines
        cdef Contest contest
        memcpy(offset, tile.offset, sizeof(offset))
        for a in range(AXES):
            axis = &self.grid.axes[a]
            output = tile.start[a] + runs[a].at
            first = runs[a].first if POOLED >> a & 1 else output
            for operand in range(4):
                stride[a][operand] = axis.strides[operand]
                if operand == INDEX and self.search.by_window:
                    stride[a][operand] = 0
                elif operand == SOURCE or operand == INDEX:
                    stride[a][operand] *= axis.stride
                    offset[operand] += first * axis.strides[operand]
                else:
                    offset[operand] += output * axis.strides[operand]
        for i in range(3):
            a = self.search.order[i]
            axis = &self.grid.axes[a]
            taps.count[i] = runs[a].count
            taps.step[i] = axis.dilation * axis.strides[SOURCE]
            taps.label[i] = axis.dilation * axis.strides[INDEX]
            # A padded tap repeats the edge, so the first real tap wins under the padding's lowest number.
            taps.late[i] = runs[a].clipped * axis.strides[INDEX] if self.search.by_window else 0
        order_axes(runs, lanes, order)
        if self.search.vectorised and runs[order[4]].length >= lanes:
            vectorised = True
            contest.taps = <Py_ssize_t*>scratch
            contest.labels = <int32_t*>(contest.taps + self.most_taps)
            contest.tap_count = list_taps(&taps, <Py_ssize_t*>contest.taps, <int32_t*>contest.labels)
        lines.planes, lines.rows, lines.length = runs[order[2]].length, runs[order[3]].length, runs[order[4]].length
        contest.index_plane, contest.index_row = stride[order[2]][INDEX], stride[order[3]][INDEX]
        contest.index_step = stride[order[4]][INDEX]
        contest.narrow, contest.dense = self.search.by_window, self.search.dense
        for operand in range(3):
            lines.plane[operand], lines.row[operand] = stride[order[2]][operand], stride[order[3]][operand]
            lines.step[operand] = stride[order[4]][operand]
        for outer in range(runs[order[0]].length):
            for inner in range(runs[order[1]].length):
                for operand in range(3):
                    lines.data[operand] = data[operand] + offset[operand]
                    lines.data[operand] += outer * stride[order[0]][operand] + inner * stride[order[1]][operand]
                contest.index = offset[INDEX] + outer * stride[order[0]][INDEX] + inner * stride[order[1]][INDEX]
                if vectorised:
                    self.loops.argmax(op, self.search.type, &lines, &contest)
                else:
                    search_by_size(&self.search, &lines, &taps, &contest)


cdef void order_axes(const Run* runs, Py_ssize_t lanes, int* order) noexcept nogil:
    """Put last the innermost axis that fills a vector, and first the axes of one window."""
    cdef int a, along = C, count = 0
    for a in range(AXES):
        if runs[a].length >= lanes or runs[along].length < min(runs[a].length, lanes):
            along = a
    for a in range(AXES):
        if a != along and runs[a].length == 1:
            order[count] = a
            count += 1
    for a in range(AXES):
        if a != along and runs[a].length > 1:
            order[count] = a
            count += 1
    order[count] = along
