# Five-axis views, and how a box of them is handed to the loops as planes of rows.

cdef struct View:
    char* data
    Py_ssize_t stride[AXES]
    Py_ssize_t extent[AXES]


cdef struct Walk:
    # The axes of a box beyond the planes, rows and length that one call takes.
    Py_ssize_t count[4]
    Py_ssize_t stride[4][3]
    Py_ssize_t index[4]


cdef View NO_VIEW


cdef inline void view_operand(
    View* view, const Grid* grid, const Tile* tile, int operand, char* data, const Py_ssize_t* start
) noexcept nogil:
    cdef int a
    view.data = data + tile.offset[operand]
    for a in range(AXES):
        view.stride[a] = grid.axes[a].strides[operand]
        view.data += start[a] * view.stride[a]


cdef inline void pack_view(View* view, char* data, Py_ssize_t size, Py_ssize_t gap, int alignment) noexcept nogil:
    """Lay the view's extent out densely or, with a gap, in aligned rows at least that many bytes apart."""
    view.data = data
    view.stride[C] = size
    view.stride[W] = size * view.extent[C]
    view.stride[H] = view.stride[W] * view.extent[W]
    if gap:
        view.stride[H] = (view.stride[H] + gap + alignment - 1) & -alignment
    view.stride[D] = view.stride[H] * view.extent[H]
    view.stride[P] = view.stride[D] * view.extent[D]


cdef inline void view_runs(View* part, const View* whole, const Run* runs) noexcept nogil:
    cdef int a
    part.data = whole.data
    for a in range(AXES):
        part.extent[a], part.stride[a] = runs[a].length, whole.stride[a]
        if whole.data != NULL:
            part.data += runs[a].at * whole.stride[a]


cdef inline void keep_rows_apart(View* target) noexcept nogil:
    """Make each row one line, which is never joined to the next, for a loop that finds the pixels itself."""
    target.extent[W], target.stride[C] = 1, 0


cdef inline bint continues(const Py_ssize_t* inner, Py_ssize_t count, const Py_ssize_t* outer) noexcept nogil:
    return inner[0] * count == outer[0] and inner[1] * count == outer[1] and inner[2] * count == outer[2]


cdef bint first_lines(
    Walk* walk, Lines* lines, const View* source, const View* target, const View* extra, bint any_step
) noexcept nogil:
    """Start a walk over the target's extent, joining axes wherever all operands allow. False if it is empty.

    Lines run along the channels, unless there is only one and `any_step` lets them take another axis's strides.
    """
    cdef Py_ssize_t stride[3]
    cdef Py_ssize_t count
    cdef int a, operand, levels = 0
    for a in range(4):  # Not memset, which would be a slow string instruction.
        walk.count[a], walk.index[a] = 1, 0
        for operand in range(3):
            walk.stride[a][operand] = 0
    lines.data[SOURCE], lines.data[TARGET], lines.data[EXTRA] = source.data, target.data, extra.data
    lines.length = target.extent[C]
    lines.step[SOURCE], lines.step[TARGET], lines.step[EXTRA] = source.stride[C], target.stride[C], extra.stride[C]
    for a in range(W, -1, -1):
        count = target.extent[a]
        if count == 1:
            continue
        if count == 0:
            return False
        stride[SOURCE], stride[TARGET], stride[EXTRA] = source.stride[a], target.stride[a], extra.stride[a]
        if any_step and lines.length == 1:
            for operand in range(3):
                lines.step[operand] = stride[operand]
            lines.length = count
        elif levels == 0 and continues(lines.step, lines.length, stride):
            lines.length *= count
        elif levels and continues(walk.stride[levels - 1], walk.count[levels - 1], stride):
            walk.count[levels - 1] *= count
        else:
            walk.count[levels] = count
            for operand in range(3):
                walk.stride[levels][operand] = stride[operand]
            levels += 1
    lines.rows, lines.planes = walk.count[0], walk.count[1]
    for operand in range(3):
        lines.row[operand], lines.plane[operand] = walk.stride[0][operand], walk.stride[1][operand]
    return True


cdef inline bint next_lines(Walk* walk, Lines* lines) noexcept nogil:
    cdef int level, operand
    cdef Py_ssize_t move
    for level in range(2, 4):
        walk.index[level] += 1
        move = 1
        if walk.index[level] == walk.count[level]:
            walk.index[level] = 0
            move = 1 - walk.count[level]
        for operand in range(3):
            if lines.data[operand] != NULL:
                lines.data[operand] += move * walk.stride[level][operand]
        if move == 1:
            return True
    return False
