# Plans for argmax. A tile is searched in one pass, or in a pass for each group of axes, and may first be turned so that
# the windows along one axis lie side by side.

cdef struct Route:
    int pass_count
    int passes[3]           # The axes of each, as a bit mask. They follow the order that breaks ties, fastest first.
    int inner[3]            # Unturned, the axis that is contiguous in the results of each pass but the last.
    int binned[3]           # For each pass, the adaptive axis whose windows it lists, or -1.
    int turned              # An axis, or -1.
    Py_ssize_t fewest       # The windows along it that are worth turning.
    Py_ssize_t input_at     # Places in scratch memory: for the turned input, and for the results of each pass.
    Py_ssize_t values_at[3]
    Py_ssize_t labels_at[3]


cpdef Py_ssize_t padded_lanes(Py_ssize_t count) noexcept nogil:
    """Pad a turned axis to whole vectors of any target, and to no power of two above 128, which crowds the cache."""
    return (count + 15) & -16 if count <= 128 else (count + 63) & -64 | 64


cdef void pack_side_by_side(View* view, char* data, Py_ssize_t size, int inner, Py_ssize_t lanes) noexcept nogil:
    """Lay a view out densely, with `lanes` elements at each position. The inner axis steps along them."""
    cdef Py_ssize_t extent = view.extent[inner]
    view.extent[inner] = 1
    pack_view(view, data, size * lanes, 0, 1)
    view.extent[inner], view.stride[inner] = extent, size


cdef inline void lanes_as_channels(View* view, Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    """Requires a view of one plane."""
    cdef int a
    for a in range(C):
        view.extent[a], view.stride[a] = view.extent[a + 1], view.stride[a + 1]
    view.extent[C], view.stride[C] = count, step


cdef void copy_view(const Loops* loops, Type type, View* source, View* target, bint streamed) noexcept nogil:
    cdef Walk walk
    cdef Lines lines
    cdef Numbers numbers
    cdef bint more = first_lines(&walk, &lines, source, target, &NO_VIEW, False)
    numbers.streamed = streamed and lines.planes == 1
    numbers.streamed &= max(lines.step[SOURCE], lines.step[TARGET]) <= lines.rows * size_of(type)
    while more:
        loops.map(COPY, type, type, &lines, &numbers)
        more = next_lines(&walk, &lines)


cdef class ArgmaxPlan(Plan):
    """Runs a `Search` from the planner."""

    cdef Grid grid
    cdef Search search
    cdef Route route
    cdef const Loops* loops
    cdef const Loops* turning_loops  # For the values, which may fill only a narrower vector.
    cdef Py_ssize_t tiles

    def __init__(self, search, loops, turning_loops):
        super().__init__(search)
        read_grid(&self.grid, search.grid)
        self.search = {**vars(search), "dense": search.grid.dense}
        self.route = search.route
        self.loops, self.turning_loops = loops_in(loops), loops_in(turning_loops)
        self.tiles = search.grid.tiles

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        cdef char* data[3]
        cdef Py_ssize_t number, size = size_of(self.search.type)
        cdef bint may_drop = self.search.most_taps > 0 and self.search.type >= F16  # The scalar loop keeps a NaN.
        cdef bint watching = NAN_FLAG_WORKS and may_drop
        cdef int first_axes = self.route.passes[0]
        cdef Tile tile
        cdef Scout scout
        cdef Scout* sent
        data[SOURCE] = <char*>&source[share.origin[SOURCE]]
        data[TARGET] = <char*>&target[share.origin[TARGET]]
        data[EXTRA] = <char*>&extra[share.origin[EXTRA]]
        scout.near = self.search.near
        take_nan_flag()
        while (number := claim(share, self.tiles)) >= 0:
            find_tile(&self.grid, number, &tile)
            sent = NULL
            if self.search.scouted and send_scout(&scout, &self.grid, tile, number, first_axes, data[SOURCE], size):
                sent = &scout
            if watching:
                self.search_tile(BARE_MAX, data, &tile, share.scratch, sent)
                watching = not take_nan_flag()
            if not watching:
                self.search_tile(MAX, data, &tile, share.scratch, sent)
        return True

    cdef void search_tile(self, Op op, char** data, const Tile* tile, char* scratch, Scout* scout) noexcept nogil:
        """Runs along the turned axis that are clipped, or too short to turn, are searched in place."""
        cdef Tile part = tile[0]
        cdef int turned = self.route.turned
        cdef Run run
        cdef bint turns
        if turned < 0:
            self.search_part(op, data, &part, -1, scratch, scout)
            return
        run.at = run.length = 0
        while run.at + run.length < tile.extent[turned]:
            find_run(&self.grid, tile, turned, run.at + run.length, &run)
            part.start[turned], part.extent[turned] = tile.start[turned] + run.at, run.length
            turns = run.length >= self.route.fewest and run.real == self.grid.axes[turned].kernel
            self.search_part(op, data, &part, turned if turns else -1, scratch, NULL)

    cdef void search_part(self, Op op, char** data, Tile* tile, int turned, char* scratch, Scout* scout) noexcept nogil:
        cdef Py_ssize_t size = size_of(self.search.type), index_size = 4 if self.search.by_window else 8, label_size
        cdef Py_ssize_t lanes = 0 if turned < 0 else padded_lanes(tile.extent[turned])
        cdef Pass now
        cdef View* views = now.views
        cdef Run runs[AXES]
        cdef BinList bins
        cdef int number, a, inner = turned
        now.grid, now.search, now.loops, now.scratch = &self.grid, &self.search, self.loops, scratch
        now.op, now.turned, now.earlier_labels, now.scout = op, turned, NULL, scout
        find_piece(&self.grid, 0, tile, views[SOURCE].extent)
        view_operand(&views[SOURCE], &self.grid, tile, SOURCE, data[SOURCE], tile.origin)
        if turned >= 0:
            self.turn_input(tile, &views[SOURCE], scratch + self.route.input_at, lanes)
        for number in range(self.route.pass_count):
            now.axes, now.last, now.along = self.route.passes[number], number + 1 == self.route.pass_count, inner
            if now.last and turned < 0:
                view_operand(&views[TARGET], &self.grid, tile, TARGET, data[TARGET], tile.start)
                view_operand(&views[EXTRA], &self.grid, tile, EXTRA, data[EXTRA], tile.start)
            else:
                for a in range(AXES):
                    views[TARGET].extent[a] = tile.extent[a] if now.axes >> a & 1 else views[SOURCE].extent[a]
                if turned >= 0:
                    views[TARGET].extent[turned] = 1
                else:
                    inner = self.route.inner[number]
                    lanes = views[TARGET].extent[inner]
                views[EXTRA] = views[TARGET]
                pack_side_by_side(&views[TARGET], scratch + self.route.values_at[number], size, inner, lanes)
                label_size = index_size if now.last else max(size, 4)
                pack_side_by_side(&views[EXTRA], scratch + self.route.labels_at[number], label_size, inner, lanes)
            first_runs(&self.grid, tile, now.axes, views[SOURCE].extent, runs)
            if turned >= 0:
                runs[turned].length = tile.extent[turned]
            now.binned, now.bins = self.route.binned[number], NULL
            if now.binned >= 0:
                gather_bins(&now, tile, &runs[now.binned], &bins)
                now.bins = &bins
            search_box(&now, tile, runs)
            while next_runs(&self.grid, tile, now.axes, runs):
                search_box(&now, tile, runs)
            views[SOURCE], now.earlier_labels, now.scout = views[TARGET], views[EXTRA].data, NULL
        if turned >= 0:
            self.turn_back(tile, &views[TARGET], TARGET, data[TARGET], self.search.type)
            self.turn_back(tile, &views[EXTRA], EXTRA, data[EXTRA], U32 if self.search.by_window else I64)

    cdef void turn_input(self, const Tile* tile, View* view, char* buffer, Py_ssize_t lanes) noexcept nogil:
        """Copy the input that each position of the turned axis needs into a lane of its own, and view that instead."""
        cdef int turned = self.route.turned
        cdef const Axis* axis = &self.grid.axes[turned]
        cdef Py_ssize_t size = size_of(self.search.type)
        cdef View source, target
        view.extent[turned] = (axis.kernel - 1) * axis.dilation + 1
        source = view[0]
        pack_view(view, buffer, size * lanes, 0, 1)
        target = view[0]
        lanes_as_channels(&source, tile.extent[turned], axis.stride * axis.strides[SOURCE])
        lanes_as_channels(&target, tile.extent[turned], size)
        copy_view(self.turning_loops, self.search.type, &source, &target, self.search.streamed)

    cdef void turn_back(self, const Tile* tile, View* source, int operand, char* data, Type type) noexcept nogil:
        cdef int turned = self.route.turned
        cdef View target = source[0]
        view_operand(&target, &self.grid, tile, operand, data, tile.start)
        lanes_as_channels(source, tile.extent[turned], size_of(type))
        lanes_as_channels(&target, tile.extent[turned], self.grid.axes[turned].strides[operand])
        copy_view(self.turning_loops if operand == TARGET else self.loops, type, source, &target, self.search.streamed)
