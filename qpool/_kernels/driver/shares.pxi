# Each thread has a share of the units of work, which are in memory order.
#
# A cache line that another core has written takes 0.1 to 0.3 microseconds to fetch, so a run touches few of them.

cdef enum:
    NEIGHBOURS = 3  # The other shares that a thread helps with. Asking each of many would take too long.
    TAPER_UNITS = 2  # What a share gains if its last tile is split into a half and two quarters.


cdef struct Cursor:
    Py_ssize_t claimed  # The units of one share that threads have taken, besides the first, which is its owner's.
    char apart[120]     # Keeps the next out of this pair of cache lines.


cdef struct Share:
    int phase, number, count
    bint fixed            # Each thread does its own units and no others.
    int helped            # The shares that this thread has found finished, counting its own.
    int owner             # The share of the unit that it took last.
    Py_ssize_t asked      # How often it has asked for a unit.
    Py_ssize_t units      # Those of all the shares, or zero if the work is split evenly and none are claimed.
    Cursor* cursors
    Py_ssize_t origin[3]  # Where each array's first element is in its memoryview.
    char* scratch         # For this share alone.
    char* shared
    const Tape* played    # The work as it was recorded, or NULL.
    Tape* recorded        # If not NULL, the work is recorded and not done.


cdef inline Py_ssize_t share_start(const Share* share, Py_ssize_t units, int number) noexcept nogil:
    return units // share.count * number + min(number, units % share.count)


cdef inline Py_ssize_t claim(Share* share, Py_ssize_t units) noexcept nogil:
    """Take a unit of this share or, once that is done, of a slower neighbour's. Gives -1 if none is left."""
    cdef Py_ssize_t first = share_start(share, units, share.number), others, taken
    share.asked, share.units, share.owner = share.asked + 1, units, share.number
    if share.fixed:
        return first + share.asked - 1 if first + share.asked <= share_start(share, units, share.number + 1) else -1
    if share.asked == 1 and share.number < units:
        prefetch(&share.cursors[share.number], True)
        return first
    while share.helped < min(share.count, 1 + NEIGHBOURS * (share.recorded == NULL)):
        share.owner = (share.number + share.helped) % share.count
        first = share_start(share, units, share.owner)
        others = share_start(share, units, share.owner + 1) - first - 1
        taken = count_atomically(&share.cursors[share.owner].claimed) if others > 0 else 0
        share.helped += taken >= others - 1
        if taken < others:
            return first + 1 + taken
    return -1


cdef inline Py_ssize_t tapered_tile(const Share* share, Py_ssize_t unit, Py_ssize_t* quarters) noexcept nogil:
    """Give the tile of the unit that was just claimed, and the range of its quarters that the unit stands for."""
    cdef Py_ssize_t left = share_start(share, share.units, share.owner + 1) - unit
    quarters[0], quarters[1] = 0 if left > 2 else 4 - left, 4 if left > 3 else 5 - left
    return unit - TAPER_UNITS * share.owner - max(3 - left, 0)


cdef inline double work_of_others(const Share* share) noexcept nogil:
    """Give the work that other threads have taken, as a multiple of what this finished share did."""
    return share.units / <double>max(share.asked - 1, 1) - 1 if share.units else share.count - 1
