# How many elements each window holds, for the steps that divide.

cdef enum:
    MANY_BORDERS = 16  # Finding the clipped windows of a longer kernel takes longer than dividing a row.


cdef inline Py_ssize_t real_count(const Run* runs) noexcept nogil:
    return runs[D].real * runs[H].real * runs[W].real


cdef inline Py_ssize_t divisor_of(const Program* program, const Run* runs) noexcept nogil:
    return runs[D].padded * runs[H].padded * runs[W].padded if program.padding_counts else real_count(runs)


cdef inline void fill_counts(char* row, Type type, double value, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t i
    if type == F32:
        for i in range(start, end):
            (<float*>row)[i] = <float>value
    else:
        for i in range(start, end):
            (<double*>row)[i] = value


cdef void count_row(const Worker* worker, Py_ssize_t outer, bint reciprocal, char* row) noexcept nogil:
    """Write the counts for a row of the tile, whose windows have `outer` elements in each column."""
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef const Tile* tile = &worker.tile
    cdef Py_ssize_t at = 0, length = 1, channels = tile.extent[C], width = tile.extent[W]
    cdef bint adaptive = columns.adaptive, padded = worker.program.padding_counts
    cdef Type type = worker.program.count_type
    cdef Bins bins = bins_from(columns, tile.start[W])
    cdef double count
    cdef Run run
    while at < width:
        if adaptive:
            count = <double>outer * pass_bin(&bins)
        else:
            find_run(worker.grid, tile, W, at, &run)
            count, length = <double>outer * (run.padded if padded else run.real), run.length
        count = <float>1 / <float>count if reciprocal else count
        if channels == length == 1:  # The same, but compiled to one store.
            fill_counts(row, type, count, at, at + 1)
        else:
            fill_counts(row, type, count, at * channels, (at + length) * channels)
        at += length


cdef void rescale_row(Type type, char* row, const char* other, Py_ssize_t size, double key, double old) noexcept nogil:
    """The counts are multiples of the `old` key, so this is exact."""
    cdef Py_ssize_t i
    if type == F32:
        for i in range(size // 4):
            (<float*>row)[i] = (<const float*>other)[i] / <float>old * <float>key
    else:
        for i in range(size // 8):
            (<double*>row)[i] = (<const double*>other)[i] / old * key


cdef void set_row(
    const Worker* worker, const View* table, Py_ssize_t* keys, Py_ssize_t row, Py_ssize_t key, bint reciprocal
) noexcept nogil:
    """Copy the counts from a row that has the same key, if there is one. Long windows rescale those of the last row."""
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef Py_ssize_t size = table.stride[H], other
    cdef char* counts = table.data + row * size
    for other in range(table.extent[D] * table.extent[H]):
        if keys[other] == key:
            memcpy(counts, table.data + other * size, size)
            break
    else:
        if row and columns.kernel > MANY_BORDERS and not (reciprocal or columns.adaptive):
            rescale_row(worker.program.count_type, counts, counts - size, size, key, keys[row - 1])
        else:
            count_row(worker, key, reciprocal, counts)
    keys[row] = key


cdef void tabulate_counts(Worker* worker, bint reciprocal, View* table) noexcept nogil:
    """Give the count of each window in the tile. Rows that an earlier tile left right are not written again."""
    cdef const Program* program = worker.program
    cdef const Tile* tile = &worker.tile
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef Py_ssize_t* keys = <Py_ssize_t*>(worker.scratch + program.keys_offset)
    cdef Py_ssize_t start[AXES]
    cdef Py_ssize_t depth, height, row, key, at
    cdef Run runs[AXES]
    copy_axes(table.extent, tile.extent)
    pack_view(table, worker.scratch + program.counts_offset, size_of(program.count_type), 0, 1)
    table.stride[P] *= program.table_planes > 1
    copy_axes(start, tile.start)
    if columns.inner_start <= start[W] and start[W] + tile.extent[W] <= columns.inner_end:
        start[W] = columns.inner_start
    if start[W] != worker.table_start[W] or memcmp(&tile.extent[W], &worker.table_extent[W], 2 * sizeof(Py_ssize_t)):
        worker.table_rows = 0
    elif not (
        memcmp(&start[D], &worker.table_start[D], 2 * sizeof(Py_ssize_t))
        or memcmp(&tile.extent[D], &worker.table_extent[D], 2 * sizeof(Py_ssize_t))
    ):
        return
    for row in range(worker.table_rows, tile.extent[D] * tile.extent[H]):
        keys[row] = -1
    first_runs(worker.grid, tile, 1 << D | 1 << H, tile.extent, runs)
    while True:
        key = divisor_of(program, runs)
        for depth in range(runs[D].at, runs[D].at + runs[D].length):
            for height in range(runs[H].at, runs[H].at + runs[H].length):
                row = depth * tile.extent[H] + height
                if keys[row] != key:
                    set_row(worker, table, keys, row, key, reciprocal)
        if not next_runs(worker.grid, tile, 1 << D | 1 << H, runs):
            break
    for at in range(1, program.table_planes):
        memcpy(table.data + at * table.stride[P], table.data, table.stride[P])
    worker.table_start = start
    copy_axes(worker.table_extent, tile.extent)
    worker.table_rows = tile.extent[D] * tile.extent[H]
