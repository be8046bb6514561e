# Plans for every reduction but argmax. Each tile's windows are reduced in pieces, which are combined pairwise.

cdef enum:
    LEAST_PEELED_BYTES = 16384  # Measured: less than this is staged in the time that one more tile takes.


cdef struct Stream:
    # One reduction of the input: of its values, or of whether they are present.
    int first_step, step_count
    Op op                  # Combines the results of two pieces, which have this type.
    Type type
    Py_ssize_t input       # Where in scratch memory the stream before has left its input, or -1.
    Py_ssize_t offset      # A stack of such results in scratch memory, or -1 if the only stream writes the output.
    Py_ssize_t size        # Bytes from each result to the next.
    Py_ssize_t shared      # Where the results of the parts start in shared memory.
    int first_finish, finish_count


cdef inline bint may_drop_nan(const Stream* stream) noexcept nogil:
    return stream.op < SUM and stream.type >= F16


cdef dict numbers_of(step):
    return {**vars(step.numbers), "hole": step.numbers.hole._asdict()}


cdef class ReductionPlan(Plan):
    """Runs a `Recipe` from the planner.

    Threads share out tiles. If there are few, they first share out a fixed number of parts of each, so that the order
    of every sum is the same for any number of threads.
    """

    cdef Program program
    cdef Step* steps
    cdef Stream streams[2]
    cdef int stream_count
    cdef bint peels, tapers
    cdef Py_ssize_t tiles, pieces, parts
    cdef const Py_ssize_t[::1] taps

    def __init__(self, recipe, loops):
        cdef int i
        super().__init__(recipe)
        read_grid(&self.program.grid, recipe.grid)
        self.taps = recipe.taps
        self.program.taps = &self.taps[0]
        self.program.loops = loops_in(loops)
        self.program.padding_counts = recipe.padding_counts
        self.program.dense = recipe.grid.dense
        self.program.fetched_size, self.program.fetches_halves = recipe.fetched_size, recipe.target.needs_two_streams
        self.program.count_type = recipe.count_type
        self.program.counts_offset = recipe.counts_offset
        self.program.keys_offset = recipe.keys_offset
        self.program.table_planes = recipe.table_planes
        self.steps = <Step*>PyMem_RawCalloc(len(recipe.steps), sizeof(Step))
        if self.steps == NULL:
            raise MemoryError("no memory for a pooling operator's plan")
        for i, step in enumerate(recipe.steps):
            self.steps[i] = {**vars(step), "numbers": numbers_of(step), "shift": step.shift._asdict()}
        for i, stream in enumerate(recipe.streams):
            self.streams[i] = vars(stream)
        self.stream_count = len(recipe.streams)
        self.tiles, self.pieces, self.parts = recipe.grid.tiles, recipe.grid.pieces, recipe.parts
        self.brief, self.tapers, self.peels = recipe.brief, recipe.tapers, recipe.peels
        self.recordable = recipe.recordable and self.tiles * self.pieces <= MOST_CALLS
        self.phases = 1 + (self.parts > 1)

    def __dealloc__(self):
        PyMem_RawFree(self.steps)

    cdef int threads_for(self, int phase, int threads) noexcept nogil:
        return 1 if phase else threads

    cdef bint is_tapered(self, const Share* share) noexcept nogil:
        """Each share needs a tile to split, and a stage may be given more threads than it has tiles."""
        return self.tapers and 1 < share.count <= self.tiles

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        cdef Py_ssize_t units = self.tiles * (1 if share.phase else self.parts), unit
        cdef const Track* track
        cdef Worker worker
        if self.tapers:
            units += TAPER_UNITS * share.count * self.is_tapered(share)
            if share.played != NULL and share.played.track_count != units:  # It is for another number of threads.
                share.played = NULL
        worker.program, worker.grid, worker.loops = &self.program, &self.program.grid, self.program.loops
        worker.scratch, worker.tape, worker.threads = share.scratch, share.recorded, share.count
        worker.source_start = <const char*>&source[0]
        worker.source_end = worker.source_start + source.shape[0]
        worker.careful = not NAN_FLAG_WORKS
        worker.table_start[W] = -1
        if worker.tape != NULL:
            worker.tape.loops = worker.loops
            worker.tape.watching = not worker.careful and may_drop_nan(&self.streams[self.stream_count - 1])
        elif share.played != NULL and share.played.watching:
            take_nan_flag()
        while (unit := claim(share, units)) >= 0:
            if worker.tape != NULL:
                begin_track(worker.tape, share.number)
            elif share.played != NULL and not (worker.careful and share.played.watching):
                track = share.played.tracks + share.phase * self.tiles * self.parts + unit
                if track.owner == share.number or share.count == 1 or not self.scratch_bytes:
                    if play(share.played, track[0].first_call, track[1].first_call, &source[0], &target[0]):
                        continue
                    worker.careful = True
            self.walk(
                &worker, share, unit, <char*>&source[share.origin[SOURCE]], <char*>&target[share.origin[TARGET]]
            )
        return True

    cdef void walk(
        self, Worker* worker, const Share* share, Py_ssize_t unit, char* source, char* target
    ) noexcept nogil:
        cdef bint in_parts = self.parts > 1 and share.phase == 0, last = unit == self.tiles - 1
        cdef Py_ssize_t quarters[2]
        if self.is_tapered(share):
            find_tile(worker.grid, tapered_tile(share, unit, quarters), &worker.tile)
            keep_quarters(&worker.tile, quarters)
        else:
            find_tile(worker.grid, unit // self.parts if in_parts else unit, &worker.tile)
        if self.peels and (unit == 0 or last):
            self.peel(worker, P, unit == 0 and self.steps[0].reach_before, last, source, target)
        elif in_parts:
            self.reduce_part(worker, source, share.shared, unit)
        else:
            self.complete(worker, source, target, share.shared, unit)

    cdef void peel(self, Worker* worker, int a, bint head, bint tail, char* source, char* target) noexcept nogil:
        """Complete a tile with its ends apart, from axis `a` inwards, so that its GUARD has little to stage."""
        cdef const Axis* axis = &worker.grid.axes[a]
        cdef Py_ssize_t start = worker.tile.start[a], extent = worker.tile.extent[a], step = axis.strides[SOURCE]
        cdef Py_ssize_t ends[4]
        cdef int part
        cdef bint innermost = a == (C if self.steps[1].kind == SEGMENTS else W)  # Other loops need long rows.
        if innermost or not (head or tail) or extent > 1 and extent * axis.stride * step < LEAST_PEELED_BYTES:
            self.complete(worker, source, target, NULL, 0)
            return
        ends[1] = min((self.steps[0].reach // max(step, 1) + axis.kernel - 1) // axis.stride + 1, extent)
        ends[0], ends[1], ends[2], ends[3] = 0, ends[1] * head, max(extent - ends[1] * tail, ends[1] * head), extent
        for part in range(3):
            if ends[part] < ends[part + 1]:
                worker.tile.start[a], worker.tile.extent[a] = start + ends[part], ends[part + 1] - ends[part]
                self.peel(worker, a + 1, head and part == 0, tail and ends[part + 1] == extent, source, target)
        worker.tile.start[a], worker.tile.extent[a] = start, extent

    cdef void reduce_piece(
        self, Worker* worker, const Stream* stream, char* source, Py_ssize_t piece, const View* result
    ) noexcept nogil:
        cdef bint watching = not worker.careful and may_drop_nan(stream) and worker.tape == NULL
        cdef View view
        find_piece(worker.grid, piece, &worker.tile, view.extent)
        view_operand(&view, worker.grid, &worker.tile, SOURCE, source, worker.tile.origin)
        if stream.input >= 0:
            pack_view(&view, worker.scratch + stream.input, size_of(self.steps[stream.first_step].source), 0, 1)
        if self.program.fetched_size:
            fetch_tile(worker, view)
        if watching:
            take_nan_flag()
        run_steps(worker, &self.steps[stream.first_step], stream.step_count, &view, result)
        if watching and take_nan_flag():
            worker.careful = True
            run_steps(worker, &self.steps[stream.first_step], stream.step_count, &view, result)

    cdef void reduce_pieces(
        self, Worker* worker, char* source, Py_ssize_t low, Py_ssize_t high, int depth
    ) noexcept nogil:
        """Reduce a range of pieces into each stream's stack at `depth`, using the entries that follow."""
        cdef Py_ssize_t middle = (low + high + 1) // 2
        cdef View result
        cdef int i
        if high - low > 1:
            self.reduce_pieces(worker, source, low, middle, depth)
            self.reduce_pieces(worker, source, middle, high, depth + 1)
        for i in range(self.stream_count):
            view_result(&result, worker, &self.streams[i], depth)
            if high - low > 1:
                combine_results(worker, &self.streams[i], result.data, 2, &result)
            else:
                self.reduce_piece(worker, &self.streams[i], source, low, &result)

    cdef void reduce_part(self, Worker* worker, char* source, char* shared, Py_ssize_t unit) noexcept nogil:
        cdef Py_ssize_t part = unit % self.parts
        cdef const Stream* stream
        cdef View result, kept
        cdef int i
        self.reduce_pieces(worker, source, self.pieces * part // self.parts, self.pieces * (part + 1) // self.parts, 0)
        for i in range(self.stream_count):
            stream = &self.streams[i]
            view_result(&result, worker, stream, 0)
            kept = result
            kept.data = shared + stream.shared + unit * stream.size
            combine_results(worker, stream, result.data, 1, &kept)

    cdef void complete(self, Worker* worker, char* source, char* target, char* shared, Py_ssize_t tile) noexcept nogil:
        cdef const Stream* stream = &self.streams[0]
        cdef View output, result
        cdef int i
        output.extent = worker.tile.extent
        view_operand(&output, worker.grid, &worker.tile, TARGET, target, worker.tile.start)
        if stream.offset < 0:
            self.reduce_piece(worker, stream, source, 0, &output)
            return
        if self.parts == 1:
            self.reduce_pieces(worker, source, 0, self.pieces, 0)
        for i in range(self.stream_count):
            stream = &self.streams[i]
            view_result(&result, worker, stream, 0)
            if self.parts > 1:
                combine_results(
                    worker, stream, shared + stream.shared + tile * self.parts * stream.size, self.parts, &result
                )
            run_steps(worker, &self.steps[stream.first_finish], stream.finish_count, &result, &output)


cdef inline void view_result(View* result, const Worker* worker, const Stream* stream, int depth) noexcept nogil:
    copy_axes(result.extent, worker.tile.extent)
    pack_view(result, worker.scratch + stream.offset + depth * stream.size, size_of(stream.type), 0, 1)


cdef void combine_results(
    const Worker* worker, const Stream* stream, char* first, Py_ssize_t count, const View* result
) noexcept nogil:
    """Combine successive results, in place if need be: the length is rounded up so that no block overlaps another."""
    cdef Py_ssize_t taps[MAX_TAPS]
    cdef Py_ssize_t block = 4 * worker.loops.vector_bytes
    cdef Py_ssize_t size = (result.extent[P] * result.stride[P] + block - 1) & -block
    cdef Call call
    call.op, call.source = stream.op, stream.type
    flat_fold(&call, first, result.data, size)
    taps[0] = 0
    plain_fold(&call.details.fold, taps, repeat_taps(taps, 1, count, stream.size))
    issue(worker, &call)


def map_elements(loops, step, const uint8_t[::1] source, uint8_t[::1] target, const uint8_t[::1] counts):
    """Run one element-by-element step over whole arrays, given as bytes. `counts` may be None."""
    cdef Numbers numbers = numbers_of(step)
    cdef Lines lines
    memset(&lines, 0, sizeof(Lines))
    lines.planes = lines.rows = 1
    lines.length = target.shape[0] // size_of(step.target)
    lines.data[SOURCE], lines.data[TARGET] = <char*>&source[0], <char*>&target[0]
    if counts is not None:
        lines.data[EXTRA], lines.step[EXTRA] = <char*>&counts[0], size_of(numbers.count_type)
    loops_in(loops).map(step.kind, step.source, step.target, &lines, &numbers)
