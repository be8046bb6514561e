# A tile is computed by a list of steps, each of which reads the view that the one before it wrote.

cdef struct Step:
    Kind kind
    Op op
    Type source, target
    int axes               # The axes that it reduces, as a bit mask.
    Py_ssize_t offset      # Where in scratch memory it writes, or -1 for the destination of the whole list.
    Py_ssize_t gap         # Bytes between the rows that it writes.
    bint margins           # It fills those gaps with the identity, as the next step's padding.
    Py_ssize_t first_tap, tap_count  # Its offsets along a row, in the program's table (SLIDE and LADDER).
    Py_ssize_t reach       # Bytes that it reads past a row's last element (GUARD) or past each result (LADDER).
    Py_ssize_t reach_before
    Py_ssize_t group       # Taps in one pass along a line, or rows in a strip (ROLL).
    Shift shift
    int halvings
    bint paired, scaled
    Counts counts
    Numbers numbers


cdef struct Program:
    Grid grid
    const Loops* loops
    const Py_ssize_t* taps
    bint padding_counts    # Divisors include the declared padding.
    bint dense             # Every byte between the input's first and last belongs to it.
    Type count_type
    Py_ssize_t counts_offset, keys_offset


cdef struct Worker:
    const Program* program
    const Grid* grid
    const Loops* loops
    char* scratch
    const char* source_start
    const char* source_end
    bint careful           # A NaN has been seen, so the bare maximum will not do.
    Tile tile
    Py_ssize_t table_start[AXES]   # What the table of counts was last built for.
    Py_ssize_t table_extent[AXES]
    Py_ssize_t table_rows
