# Plans for an unpooling whose indices probably each lie in their own window, as those of an argmax do.

cdef class InlayPlan(Plan):
    """Runs an `Inlaying` from the planner: tests the indices, and writes the windows. Failing that, it scatters."""

    cdef UnpoolPlan scattering
    cdef const Loops* loops
    cdef Inlay inlay
    cdef Extent extents[MOST_LOOPS]  # From the outermost. The last three are planes, rows and the line.
    cdef int rank
    cdef Py_ssize_t line_count

    def __init__(self, inlaying, UnpoolPlan scattering not None, loops):
        cdef int i
        super().__init__(inlaying)
        self.scattering, self.loops, self.inlay = scattering, loops_in(loops), inlaying.fields()
        for i, extent in enumerate(inlaying.extents):
            self.extents[i] = extent._asdict()
        self.rank, self.line_count = len(inlaying.extents), inlaying.line_count
        self.phases, self.fallback_phases = 2 if inlaying.covers else 3, scattering.phases

    cdef int threads_for(self, int phase, int threads) noexcept nogil:
        return threads if phase < self.phases else self.scattering.threads_for(phase - self.phases, threads)

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        if share.phase not in (0, self.phases - 1):
            share.phase = ZEROING if share.phase < self.phases else share.phase - self.phases
            return self.scattering.work(source, target, extra, share)
        cdef Py_ssize_t line = share_start(share, self.line_count, share.number)
        cdef Py_ssize_t end = share_start(share, self.line_count, share.number + 1)
        cdef Py_ssize_t at[4]
        cdef Inlay inlay = self.inlay
        cdef Lines lines
        while line < end:
            self.find_lines(line, end, &lines, at)
            lines.data[SOURCE] = <char*>&source[share.origin[SOURCE] + at[SOURCE]]
            lines.data[TARGET] = <char*>&target[share.origin[TARGET] + at[TARGET]]
            lines.data[EXTRA], inlay.index = <char*>&extra[share.origin[EXTRA] + at[EXTRA]], at[INDEX]
            if not self.loops.inlay(share.phase > 0, &lines, &inlay):
                return False
            line += lines.planes * lines.rows
        return True

    cdef void find_lines(self, Py_ssize_t first, Py_ssize_t end, Lines* lines, Py_ssize_t* at) noexcept nogil:
        """Give the most lines of a range that one call can take, and where they start in each operand."""
        cdef const Extent* planes = &self.extents[self.rank - 3]
        cdef const Extent* rows = planes + 1
        cdef Py_ssize_t rest = first
        cdef int axis, operand
        memset(at, 0, 4 * sizeof(Py_ssize_t))
        for axis in range(self.rank - 2, -1, -1):
            for operand in range(4):
                at[operand] += rest % self.extents[axis].size * self.extents[axis].strides[operand]
            rest //= self.extents[axis].size
        lines.planes, lines.rows, lines.length = 1, min(rows.size - first % rows.size, end - first), rows[1].size
        if lines.rows == rows.size:
            lines.planes = min(planes.size - first // rows.size % planes.size, (end - first) // rows.size)
        for operand in range(3):
            lines.plane[operand], lines.row[operand] = planes.strides[operand], rows.strides[operand]
