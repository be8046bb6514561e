# How many elements each window holds, for the steps that divide.

cdef inline Py_ssize_t real_count(const Run* runs) noexcept nogil:
    return runs[D].real * runs[H].real * runs[W].real


cdef inline Py_ssize_t divisor_of(const Program* program, const Run* runs) noexcept nogil:
    return runs[D].padded * runs[H].padded * runs[W].padded if program.padding_counts else real_count(runs)


cdef void fill_counts(char* row, Type type, double value, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t i
    if type == F32:
        for i in range(start, end):
            (<float*>row)[i] = <float>value
    else:
        for i in range(start, end):
            (<double*>row)[i] = value


cdef void tabulate_counts(Worker* worker, bint reciprocal, View* table) noexcept nogil:
    """Give the count of each window in the tile. Rows that an earlier tile left right are not written again."""
    cdef const Program* program = worker.program
    cdef const Tile* tile = &worker.tile
    cdef const Axis* columns = &worker.grid.axes[W]
    cdef Py_ssize_t* keys = <Py_ssize_t*>(worker.scratch + program.keys_offset)
    cdef Py_ssize_t start[AXES]
    cdef Py_ssize_t depth, height, row, key, at, channels = tile.extent[C]
    cdef Run runs[AXES]
    cdef Run run
    cdef double count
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
    first_runs(worker.grid, tile, 1 << D | 1 << H, tile.extent, runs)
    while True:
        key = divisor_of(program, runs)
        for depth in range(runs[D].at, runs[D].at + runs[D].length):
            for height in range(runs[H].at, runs[H].at + runs[H].length):
                row = depth * tile.extent[H] + height
                if row < worker.table_rows and keys[row] == key:
                    continue
                keys[row] = key
                at = 0
                while at < tile.extent[W]:
                    find_run(worker.grid, tile, W, at, &run)
                    count = <double>key * (run.padded if program.padding_counts else run.real)
                    fill_counts(
                        table.data + row * table.stride[H], program.count_type,
                        <float>1 / <float>count if reciprocal else count, at * channels, (at + run.length) * channels,
                    )
                    at += run.length
        if not next_runs(worker.grid, tile, 1 << D | 1 << H, runs):
            break
    for at in range(1, program.table_planes):
        memcpy(table.data + at * table.stride[P], table.data, table.stride[P])
    worker.table_start = start
    copy_axes(worker.table_extent, tile.extent)
    worker.table_rows = tile.extent[D] * tile.extent[H]
