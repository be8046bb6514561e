# A scout prefetches the input of an argmax strictly in memory order, a few cache lines beside each tap.

cdef struct Leg:
    # The fields of a `Scout` that stay in registers during one block of windows.
    const char* at
    const char* goal


cdef inline Py_ssize_t pace_of(const Scout* scout, Py_ssize_t length, Py_ssize_t block) noexcept nogil:
    """Give the bytes to prefetch for each block of a line."""
    return 0 if scout == NULL else <Py_ssize_t>(scout.pace * length / groups_of(block, length)) + 1


cdef inline Leg begin_leg(Scout* scout, Py_ssize_t pace) noexcept nogil:
    scout.goal += pace
    return Leg(scout.at, scout.goal)


cdef inline bint scouts_on(Scout* scout, Leg* leg, Py_ssize_t size) noexcept nogil:
    """Prefetch about `size` bytes, unless the goal is reached. The caller stores `leg.at` when it stops."""
    if leg.at >= leg.goal:
        return False
    size = max((size + 63) & -64, 128)
    prefetch_block_to(scout.near, leg.at, size)
    leg.at += size
    if unlikely(leg.at >= scout.end):
        next_run(scout)
        leg[0] = Leg(<const char*>(<size_t>(scout.end - scout.length) & -64), scout.goal)
    return True


cdef inline void next_run(Scout* scout) noexcept nogil:
    cdef Py_ssize_t step = scout.pitch
    scout.left -= 1
    if not scout.left:
        scout.left, step = scout.runs, step + scout.leap
    scout.end += step
    scout.goal += step - scout.length
