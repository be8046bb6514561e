# The taps of an argmax's windows: how they are listed for the vector loops, and the scalar loop, which takes any dtype,
# byte order and window size.

cdef struct Search:
    Type type
    int order[3]            # The pooled axes, from the slowest to the fastest in the order that breaks ties.
    bint by_window          # Indices number the window's taps, not the input's positions.
    bint dense, is_bool
    bint swapped[3]
    bint lengthwise         # Vectors lie along the rows of a window, where those are long enough.
    bint streamed, scouted  # The input is worth prefetching: as it is turned, and as it is searched in place.
    bint near               # As in `Numbers`.
    Py_ssize_t most_taps    # That scratch memory can list: none, if the vector loops cannot take these arrays.


cdef inline uint64_t rank_of(const Search* search, uint64_t bits, int size) noexcept nogil:
    """Map an element to an unsigned number of the same order, with every NaN at the top and both zeros equal."""
    cdef uint64_t sign = <uint64_t>1 << (8 * size - 1), magnitude = bits & (sign - 1)
    cdef uint64_t infinity = 0x7c00 if size == 2 else 0x7f800000 if size == 4 else <uint64_t>0x7ff << 52
    cdef uint64_t negative = -(bits >> (8 * size - 1))
    if search.type >= F16:
        return sign + (magnitude ^ negative) - negative | -<uint64_t>(magnitude > infinity)
    return bits != 0 if search.is_bool else bits ^ sign if search.type & 1 else bits


cdef inline void put_bits(char* target, uint64_t bits, int size, bint swaps) noexcept nogil:
    write_bits(target, swap_bytes(bits, size) if swaps else bits, size)


cdef struct Taps:
    # The windows of one box, in tie-breaking order. Tap t on an axis adds t * label, and `late` too unless t is 0.
    Py_ssize_t count[3]
    Py_ssize_t step[3]
    Py_ssize_t label[3]
    Py_ssize_t late[3]


cdef inline Py_ssize_t label_of(const Taps* taps, int axis, Py_ssize_t tap) noexcept nogil:
    return tap * taps.label[axis] + (taps.late[axis] if tap else 0)


cdef inline const char* find_winner(
    const Search* search, int size, const Taps* taps, const char* window, Py_ssize_t* best_label
) noexcept nogil:
    """Choices are made with masks, since gcc would branch on a comparison that cannot be predicted."""
    cdef Py_ssize_t i, j, k, offset, outer_label, best_offset = 0, label = 0, wins
    cdef uint64_t bits, rank, best = 0
    for i in range(taps.count[0]):
        for j in range(taps.count[1]):
            offset, outer_label = i * taps.step[0] + j * taps.step[1], label_of(taps, 0, i) + label_of(taps, 1, j)
            for k in range(taps.count[2]):
                bits = read_bits(window + offset, size)
                rank = rank_of(search, swap_bytes(bits, size) if search.swapped[SOURCE] else bits, size)
                wins, best = -<Py_ssize_t>(rank > best), max(rank, best)
                label ^= (label ^ outer_label + label_of(taps, 2, k)) & wins
                best_offset ^= (best_offset ^ offset) & wins
                offset += taps.step[2]
    best_label[0] = label
    return window + best_offset


cdef inline void search_lines(
    const Search* given, int size, const Lines* lines, const Taps* taps, const Contest* contest
) noexcept nogil:
    """If the rows are bins, `taps` has those of the short ones, and then of the long."""
    cdef Search search = given[0]
    cdef Py_ssize_t plane, row, column, label
    cdef int64_t index
    cdef int operand, index_size = 4 if contest.narrow else 8
    cdef char* at[3]
    cdef const char* winner
    cdef const Taps* sized
    for plane in range(lines.planes):
        for row in range(lines.rows):
            sized = taps + (contest.bins != NULL and is_long_bin(contest.bins, row))
            for operand in range(3):
                at[operand] = lines.data[operand] + plane * lines.plane[operand] + row * lines.row[operand]
            at[SOURCE] = lines.data[SOURCE] + start_of_row(lines, contest, plane, row)
            for column in range(lines.length):
                winner = find_winner(&search, size, sized, at[SOURCE], &label)
                index = index_of_row(contest, plane, row) + column * contest.index_step
                index += label + earlier_label(contest, winner, size)
                put_bits(at[TARGET], read_bits(winner, size), size, search.swapped[SOURCE] != search.swapped[TARGET])
                put_bits(at[EXTRA], index, index_size, search.swapped[EXTRA])
                for operand in range(3):
                    at[operand] += lines.step[operand]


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
    cdef Py_ssize_t i, j, k, count = 0, offset, length = taps.count[2], step = taps.step[2]
    cdef int32_t label, late = taps.late[2], label_step = taps.label[2]
    for i in range(taps.count[0]):
        for j in range(taps.count[1]):
            offset, label = i * taps.step[0] + j * taps.step[1], label_of(taps, 0, i) + label_of(taps, 1, j)
            for k in range(length):
                offsets[count + k], labels[count + k] = offset + k * step, label + late + <int32_t>k * label_step
            labels[count] = label
            count += length
    return count


cdef void list_lateness(const Taps* taps, int binned, int32_t* lateness) noexcept nogil:
    """Mark the taps that are the last along one of the three axes."""
    cdef Py_ssize_t i, j, k
    for i in range(taps.count[0]):
        for j in range(taps.count[1]):
            for k in range(taps.count[2]):
                lateness[0] = (i if binned == 0 else j if binned == 1 else k) == taps.count[binned] - 1
                lateness += 1


cdef Py_ssize_t take_run(Taps* taps, Py_ssize_t least) noexcept nogil:
    """Keep one tap of each evenly spaced run, and give a run's length. If that is under `least`, just give zero."""
    cdef Py_ssize_t run = taps.count[2], step = taps.step[2]
    cdef int i = 1
    while i >= 0 and (taps.count[i] == 1 or taps.step[i] == run * step and taps.label[i] == run * taps.label[2]):
        run *= taps.count[i]
        i -= 1
    if run < least:
        return 0
    for i in range(i + 1, 3):
        taps.count[i] = 1
    return run
