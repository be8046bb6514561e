# An argmax of large whole windows. A plain maximum is taken of each band of a window, at the speed of a reduction and
# on every thread. Only the first of the best bands is then searched.

cdef struct Bands:
    Py_ssize_t count, height  # The last may have fewer than `height` positions of the first axis of `taps`.
    Py_ssize_t step           # Bytes from the maximum of one band to that of the next.
    Py_ssize_t maxima_at      # In shared memory.
    bint shared_out           # The searches are work enough for several threads.
    Taps taps                 # Of a whole window.


cdef inline const char* find_rank(
    const Search* search, int size, const Taps* taps, const char* window, uint64_t rank, Py_ssize_t* label
) noexcept nogil:
    """Give the first element of that rank, and its label. If a maximum was flushed to zero, none may have it."""
    cdef Py_ssize_t i, j, k
    cdef const char* at
    cdef uint64_t bits
    for i in range(taps.count[0]):
        for j in range(taps.count[1]):
            at = window + i * taps.step[0] + j * taps.step[1]
            for k in range(taps.count[2]):
                bits = read_bits(at, size)
                if rank_of(search, swap_bytes(bits, size) if search.swapped[SOURCE] else bits, size) == rank:
                    label[0] = label_of(taps, 0, i) + label_of(taps, 1, j) + label_of(taps, 2, k)
                    return at
                at += taps.step[2]
    return find_winner(search, size, taps, window, label)


cdef inline void search_bands(
    Search search, int size, const Bands* bands, const char* maxima, char** at, Py_ssize_t index
) noexcept nogil:
    """Find one result. `at` has the window and the places of the value and the index."""
    cdef Taps taps = bands.taps
    cdef Py_ssize_t band, label, skipped = 0
    cdef uint64_t rank, best = 0
    for band in range(bands.count):
        rank = rank_of(&search, read_bits(maxima + band * bands.step, size), size)
        if rank > best:
            skipped, best = band * bands.height, rank
    taps.count[0] = min(bands.height, taps.count[0] - skipped)
    cdef const char* winner = find_rank(&search, size, &taps, at[SOURCE] + skipped * taps.step[0], best, &label)
    index += skipped * taps.label[0] + label
    put_bits(at[TARGET], read_bits(winner, size), size, search.swapped[SOURCE] != search.swapped[TARGET])
    put_bits(at[EXTRA], index, 4 if search.by_window else 8, search.swapped[EXTRA])


cdef class BandedArgmaxPlan(Plan):
    """Runs a `Banding` from the planner."""

    cdef Plan maximum
    cdef Search search
    cdef Bands bands
    cdef const Py_ssize_t[:, ::1] places

    def __init__(self, banding):
        super().__init__(banding)
        self.maximum, self.places, self.bands = banding.maximum, banding.places, banding.bands
        self.search.type, self.search.is_bool = banding.type, banding.is_bool
        self.search.by_window, self.search.swapped = banding.by_window, banding.swapped
        self.phases = self.maximum.phases + 1

    cdef int threads_for(self, int phase, int threads) noexcept nogil:
        if phase < self.maximum.phases:
            return self.maximum.threads_for(phase, threads)
        return threads if self.bands.shared_out else 1

    cdef bint work(
        self, const uint8_t[::1] source, const uint8_t[::1] target, const uint8_t[::1] extra, Share* share
    ) noexcept nogil:
        cdef const char* maxima = share.shared + self.bands.maxima_at
        cdef Py_ssize_t results = self.places.shape[0], size = size_of(self.search.type), result
        cdef const Py_ssize_t* place
        cdef char* at[3]
        if share.phase < self.maximum.phases:
            share.origin[TARGET] = <size_t>maxima - <size_t>&target[0]  # It writes there, and not to the target.
            return self.maximum.work(source, target, extra, share)
        for result in range(share_start(share, results, share.number), share_start(share, results, share.number + 1)):
            place = &self.places[result, 0]
            at[SOURCE] = <char*>&source[share.origin[SOURCE] + place[SOURCE]]
            at[TARGET] = <char*>&target[share.origin[TARGET] + place[TARGET]]
            at[EXTRA] = <char*>&extra[share.origin[EXTRA] + place[EXTRA]]
            if size == 1:
                search_bands(self.search, 1, &self.bands, maxima + place[INDEX + 1], at, place[INDEX])
            elif size == 2:
                search_bands(self.search, 2, &self.bands, maxima + place[INDEX + 1], at, place[INDEX])
            elif size == 4:
                search_bands(self.search, 4, &self.bands, maxima + place[INDEX + 1], at, place[INDEX])
            else:
                search_bands(self.search, 8, &self.bands, maxima + place[INDEX + 1], at, place[INDEX])
        return True
