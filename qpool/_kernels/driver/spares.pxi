# Finding a plan, and making and rehearsing its workspace, take longer than a small job does. So a workspace that is no
# longer bound is kept for the next call of its kind. The GIL guards them.

cdef enum:
    MOST_SPARES = 64
    MOST_SPARE_BYTES = 8_000_000  # For them all. One may have half.


cdef dict spares = {}  # By key, from the least recently used.
cdef Py_ssize_t spare_bytes = 0
cdef long spare_generation = 0


cdef Workspace take_spare(key):
    """Give a workspace that no other thread can now find, or None."""
    global spare_bytes
    cdef Workspace workspace = spares.pop(key, None)
    if workspace is not None:
        spare_bytes -= workspace.size
    return workspace


cdef int keep_spare(Workspace workspace) except -1:
    global spare_bytes
    cdef Py_ssize_t position
    cdef PyObject* oldest = NULL
    workspace.source, workspace.target, workspace.extra = None, None, None
    if workspace.size > MOST_SPARE_BYTES // 2 or workspace.generation != spare_generation:
        return 0
    if spares.setdefault(workspace.key, workspace) is not workspace:
        return 0
    spare_bytes += workspace.size
    while len(spares) > MOST_SPARES or spare_bytes > MOST_SPARE_BYTES:
        position = 0
        PyDict_Next(spares, &position, &oldest, NULL)  # Making an iterator could collect a binding, which comes here.
        take_spare(<object>oldest)
    return 0


def forget_spares():
    """For tests that change how plans are made. Workspaces that are bound now will not be kept either."""
    global spare_generation
    spare_generation += 1
    for key in list(spares):
        take_spare(key)
