# Windows and tiles. Every problem has five axes, in memory order: planes, three pooled axes, and channels.
# Further kept axes are the batch. The output is cut into tiles, which are the units of work.

cdef enum:
    P, D, H, W, C, AXES
    INDEX = 3        # Argmax numbers its positions as if they were a fourth operand.
    MAX_RANK = 64    # NumPy's limit.


cdef struct Axis:
    Py_ssize_t size, outputs, kernel, stride, dilation, before, after
    bint adaptive, in_pieces, read_whole
    Py_ssize_t inner_start, inner_end   # These windows lie wholly in the input.
    Py_ssize_t tiles, granule, granules  # The granules are dealt out evenly, and the last tile takes what is left.
    Py_ssize_t piece, pieces            # A long window is reduced `piece` taps at a time.
    Py_ssize_t strides[4]


cdef struct Extent:
    Py_ssize_t size
    Py_ssize_t strides[4]


cdef struct Grid:
    Axis axes[AXES]
    int order[AXES]  # The axes, from that along which successive tiles lie.
    Extent batch[MAX_RANK]
    int batch_rank


cdef struct Tile:
    Py_ssize_t start[AXES]
    Py_ssize_t extent[AXES]
    Py_ssize_t offset[4]     # Where its batch entry starts, in each operand.
    Py_ssize_t skipped[AXES]  # The taps of each window that come before the current piece.
    Py_ssize_t origin[AXES]  # The first input position that the current piece reads.


cdef struct Run:
    # Successive windows of one shape.
    Py_ssize_t at, length
    Py_ssize_t first, count  # The first window's real taps in the current piece, counted from the tile's origin.
    Py_ssize_t real, padded  # All its real taps, and those with the declared padding.
    Py_ssize_t clipped       # Its taps before the input.


cdef inline void copy_axes(Py_ssize_t* target, const Py_ssize_t* source) noexcept nogil:
    memcpy(target, source, AXES * sizeof(Py_ssize_t))


cdef inline Py_ssize_t quotient(int128_t dividend, Py_ssize_t divisor) noexcept nogil:
    """Neither may be negative. A 128-bit division is a call, and several times as slow."""
    return <Py_ssize_t>(dividend // divisor) if dividend >> 32 else <uint32_t>dividend // <uint64_t>divisor


cdef inline Py_ssize_t window_start(const Axis* axis, Py_ssize_t output) noexcept nogil:
    if axis.adaptive:
        return quotient(<int128_t>output * axis.size, axis.outputs)
    return output * axis.stride - axis.before


cdef inline Py_ssize_t window_end(const Axis* axis, Py_ssize_t output) noexcept nogil:
    if axis.adaptive:
        return quotient(<int128_t>(output + 1) * axis.size + axis.outputs - 1, axis.outputs)
    return window_start(axis, output) + (axis.kernel - 1) * axis.dilation + 1


cdef struct Bins:
    # Successive adaptive windows, found without dividing. The next starts at `start + remainder / outputs`.
    Py_ssize_t start, remainder, outputs, whole, part


cdef inline Bins bins_from(const Axis* axis, Py_ssize_t output) noexcept nogil:
    cdef Py_ssize_t start = window_start(axis, output)
    cdef Py_ssize_t remainder = <Py_ssize_t>(<int128_t>output * axis.size - <int128_t>start * axis.outputs)
    return Bins(start, remainder, axis.outputs, axis.size // axis.outputs, axis.size % axis.outputs)


cdef inline Py_ssize_t pass_bin(Bins* bins) noexcept nogil:
    """Go on to the next window, and give the length of the one that was passed."""
    cdef bint carries = bins.remainder + bins.part >= bins.outputs
    bins.remainder += bins.part - (bins.outputs if carries else 0)
    bins.start += bins.whole + carries
    return bins.whole + carries + (bins.remainder != 0)


cdef inline Py_ssize_t taps_in(const Axis* axis, Py_ssize_t distance) noexcept nogil:
    return distance if axis.dilation == 1 else (distance + axis.dilation - 1) // axis.dilation


cdef Py_ssize_t like_windows(const Axis* axis, Py_ssize_t first, Py_ssize_t count, const Run* run) noexcept nogil:
    """Count the clipped windows, from one with these real taps, before any tap crosses an edge of input or padding."""
    cdef Py_ssize_t last = first + (count - 1) * axis.dilation
    cdef Py_ssize_t last_padded = first + (run.padded - run.clipped - 1) * axis.dilation
    cdef Py_ssize_t room = min(axis.size - last, axis.size + axis.after - last_padded)
    if run.clipped:
        room = min(room, axis.dilation - first)
    return (room - 1) // axis.stride + 1


cdef inline void find_run(const Grid* grid, const Tile* tile, int a, Py_ssize_t at, Run* run) noexcept nogil:
    """Describe the run that starts `at` windows into the tile."""
    cdef const Axis* axis = &grid.axes[a]
    cdef Py_ssize_t output = tile.start[a] + at, first = window_start(axis, output), end, count
    run.at = at
    run.clipped = 0
    if axis.inner_start <= output < axis.inner_end:
        run.length = min(axis.inner_end - output, tile.extent[a] - at)
        count = run.padded = axis.kernel
    else:
        run.length = 1
        end = window_end(axis, output)
        run.padded = taps_in(axis, min(end, axis.size + axis.after) - first)
        if first < 0:
            run.clipped = taps_in(axis, -first)
            first += run.clipped * axis.dilation
        count = taps_in(axis, min(end, axis.size) - first)
        if axis.dilation > axis.stride and count > 0:
            run.length = min(like_windows(axis, first, count, run), tile.extent[a] - at)
    run.real = count
    run.first = first + min(tile.skipped[a], count) * axis.dilation - tile.origin[a]
    run.count = max(min(count - tile.skipped[a], axis.piece), 0)


cdef inline void first_runs(
    const Grid* grid, const Tile* tile, int axes, const Py_ssize_t* extent, Run* runs
) noexcept nogil:
    """Start a walk over the boxes of like windows along `axes`, a bit mask. Other axes are one run of `extent`."""
    cdef int a
    for a in range(AXES):
        if axes >> a & 1:
            find_run(grid, tile, a, 0, &runs[a])
        else:
            runs[a] = Run(0, extent[a], 0, 1, 1, 1, 0)


cdef inline bint next_runs(const Grid* grid, const Tile* tile, int axes, Run* runs) noexcept nogil:
    cdef int a
    cdef Py_ssize_t at
    for a in range(W, P, -1):
        if axes >> a & 1:
            at = runs[a].at + runs[a].length
            if at < tile.extent[a]:
                find_run(grid, tile, a, at, &runs[a])
                return True
            if runs[a].at:
                find_run(grid, tile, a, 0, &runs[a])
    return False


cdef inline bint is_inner(const Grid* grid, const Tile* tile) noexcept nogil:
    """Whether all the tile's windows lie wholly in the input."""
    cdef int a
    for a in range(D, C):
        if tile.start[a] < grid.axes[a].inner_start or tile.start[a] + tile.extent[a] > grid.axes[a].inner_end:
            return False
    return True


cdef inline Py_ssize_t tile_start(const Axis* axis, Py_ssize_t index) noexcept nogil:
    return axis.granule * quotient(<int128_t>index * axis.granules, axis.tiles)


cdef void find_tile(const Grid* grid, Py_ssize_t number, Tile* tile) noexcept nogil:
    cdef const Axis* axis
    cdef Py_ssize_t index
    cdef int i, a, operand
    for i in range(AXES):
        a = grid.order[i]
        axis = &grid.axes[a]
        tile.start[a] = tile.skipped[a] = tile.origin[a] = 0
        tile.extent[a] = axis.outputs
        if axis.tiles > 1:
            index = number % axis.tiles
            number //= axis.tiles
            tile.start[a] = tile_start(axis, index)
            tile.extent[a] = (tile_start(axis, index + 1) if index + 1 < axis.tiles else axis.outputs) - tile.start[a]
    for operand in range(4):
        tile.offset[operand] = 0
    for i in range(grid.batch_rank - 1, -1, -1):
        index = number % grid.batch[i].size
        number //= grid.batch[i].size
        for operand in range(4):
            tile.offset[operand] += index * grid.batch[i].strides[operand]


cdef inline void keep_quarters(Tile* tile, const Py_ssize_t* quarters) noexcept nogil:
    """Shrink a tile to a range of the quarters of its planes."""
    cdef Py_ssize_t skipped = tile.extent[P] * quarters[0] // 4
    tile.start[P] += skipped
    tile.extent[P] = tile.extent[P] * quarters[1] // 4 - skipped


cdef void find_piece(const Grid* grid, Py_ssize_t number, Tile* tile, Py_ssize_t* extent) noexcept nogil:
    """Select a piece of the tile's windows, and give the extent of the input that it reads."""
    cdef const Axis* axis
    cdef Py_ssize_t first, last, final, end
    cdef Run run
    cdef int a
    for a in range(AXES - 1, -1, -1):
        axis = &grid.axes[a]
        final = tile.start[a] + tile.extent[a] - 1
        first = window_start(axis, tile.start[a])
        end = axis.size if axis.read_whole else min(window_end(axis, final), axis.size)
        if not axis.in_pieces:
            tile.origin[a] = max(first, 0)
        else:
            tile.skipped[a] = number % axis.pieces * axis.piece
            number //= axis.pieces
            if tile.extent[a] == 1:
                tile.origin[a] = 0
                find_run(grid, tile, a, 0, &run)
                first = last = run.first
            else:
                # A clipped window's first real tap is anywhere in the first `dilation` positions.
                last = max(window_start(axis, final), axis.dilation - 1 if first < 0 else 0)
                first = max(first, 0) + tile.skipped[a] * axis.dilation
                last += tile.skipped[a] * axis.dilation
            end = min(end, last + (axis.piece - 1) * axis.dilation + 1)
            tile.origin[a] = min(first, end)
        extent[a] = end - tile.origin[a]


cdef void read_grid(Grid* grid, layout) except *:
    cdef int i
    for i, axis in enumerate(layout.axes):
        grid.axes[i] = axis.fields()
    grid.order = layout.order
    grid.batch_rank = len(layout.batch)
    for i, axis in enumerate(layout.batch):
        grid.batch[i] = {"size": axis.windows.size, "strides": axis.strides}
