# Sends the scout of an argmax (loops/scout.pxi) through the input of the next tile, while this one is searched.

cdef enum:
    # All measured, in bytes.
    LARGEST_SCOUTED = 500000  # The cache would not keep a larger tile, so the scout goes through the present one ...
    HEAD_START = 16384        # ... so far ahead of the pixels that a loop may take together.
    WIDEST_JOINED = 128       # The widest gap within a run.


cdef bint send_scout(
    Scout* scout, const Grid* grid, Tile tile, Py_ssize_t number, int axes, char* data, Py_ssize_t size
) noexcept nogil:
    """`axes` has those of the tile's first pass. False if there is nowhere to go."""
    cdef Py_ssize_t windows = 1, read = size, head_start = 0
    cdef View view
    cdef int a
    find_piece(grid, 0, &tile, view.extent)
    for a in range(AXES):
        read *= view.extent[a]
        windows *= tile.extent[a] if axes >> a & 1 else view.extent[a]
    if read > LARGEST_SCOUTED:
        head_start = HEAD_START + FEWEST_IN_PIECE * min(view.extent[C] * size, LONGEST_PIECED)
    else:
        find_tile(grid, number + 1, &tile)  # The last is followed by the first.
        find_piece(grid, 0, &tile, view.extent)
    view_operand(&view, grid, &tile, SOURCE, data, tile.origin)
    scout.pace = find_path(scout, &view, size, head_start) / <double>max(windows, 1)
    return scout.pace > 0


cdef Py_ssize_t find_path(Scout* scout, const View* view, Py_ssize_t size, Py_ssize_t skipped) noexcept nogil:
    """Place the scout so many bytes into the view. Give the bytes in all, or zero if they are no slabs of runs."""
    cdef Py_ssize_t counts[AXES]
    cdef Py_ssize_t strides[AXES]
    cdef Py_ssize_t length = size, runs = 1, stride
    cdef const char* start = view.data
    cdef int a, levels = 0
    counts[0], strides[0] = 1, 0
    for a in range(AXES - 1, -1, -1):
        stride = view.stride[a]
        if view.extent[a] <= 1 or stride == 0:
            continue
        if not levels and max(stride, -stride) <= length + WIDEST_JOINED:
            start += min(stride, 0) * (view.extent[a] - 1)
            length += max(stride, -stride) * (view.extent[a] - 1)
            continue
        runs *= view.extent[a]
        if levels and stride == strides[levels - 1] * counts[levels - 1]:
            counts[levels - 1] *= view.extent[a]
        else:
            counts[levels], strides[levels] = view.extent[a], stride
            levels += 1
    if levels > 2 or length < 64:
        return 0
    scout.length, scout.pitch, scout.runs = length, strides[0] or length, counts[0]
    scout.leap = strides[1] - strides[0] * counts[0] if levels == 2 else 0
    cdef Py_ssize_t run = skipped // length
    start += run * scout.pitch + run // scout.runs * scout.leap
    scout.at = scout.goal = <const char*>(<size_t>(start + skipped % length) & -64)
    scout.end, scout.left = start + length, scout.runs - run % scout.runs
    return runs * length
