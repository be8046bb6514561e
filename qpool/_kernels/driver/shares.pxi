# Each thread has a share of the units of work, which are in memory order.

cdef enum:
    NEIGHBOURS = 3  # The other shares that a thread helps with. Asking each of many would take too long.


cdef struct Cursor:
    Py_ssize_t claimed  # The units of one share that threads have taken.
    char apart[120]     # Keeps the next out of this pair of cache lines.


cdef struct Share:
    int phase, number, count
    int helped            # The shares that this thread has found finished, counting its own.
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
    cdef Py_ssize_t unit
    cdef int owner
    if share.count == 1:
        share.cursors.claimed += 1
        return share.cursors.claimed - 1 if share.cursors.claimed <= units else -1
    while share.helped < min(share.count, 1 + NEIGHBOURS * (share.recorded == NULL)):
        owner = (share.number + share.helped) % share.count
        unit = share_start(share, units, owner) + count_atomically(&share.cursors[owner].claimed)
        if unit < share_start(share, units, owner + 1):
            return unit
        share.helped += 1
    return -1
