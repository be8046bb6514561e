"""What the driver hands to a target's loops."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "lanes/types.h" nogil:
    ctypedef long long int128_t "__int128"

    cpdef enum Type:
        U8, I8, U16, I16, U32, I32, U64, I64, I128, F16, F32, F64

    cpdef enum Op:
        MAX, MIN, BARE_MAX, BARE_MIN, SUM, WIDE_SUM, SQUARES

    int size_of(Type type)
    Type lane_of(Op op, Type source)
    bint is_tuned(Op op, Type source)
    Type search_lane(Type type)
    int widest_spread(Type lane)
    uint64_t swap_bytes(uint64_t bits, int size)
    uint64_t read_bits(const char* source, int size)
    void write_bits(char* target, uint64_t bits, int size)


cpdef enum Kind:
    # Steps that reduce axes.
    FOLD, SLIDE, SIFT, PAIRS, COMB, RAKE, SHEET, PLUCK, GLIDE, ROLL, TALLY, LADDER
    SWEEP, LIST, DEAL, POUR, CASCADE, SEGMENTS, PICK
    SIFTED  # Stands for the fold of values that a SIFT has done.
    # Steps that move elements.
    COPY, GUARD, SWAP
    # Steps that map elements.
    CONVERT, UNRANK, ROTATE, PRESENT, POWER, DIVIDE, REQUANTIZE, REQUANTIZE_EXACTLY, AVERAGE, CLAMP, RESTORE


cpdef enum Rounding:
    HALF_EVEN, HALF_AWAY, HALF_UP, FLOOR, TRUNC, FP32, FIXED_POINT


cpdef enum:
    # Limits of the loops, which the planner keeps to.
    MOST_UNROLLED_TAPS = 9      # FOLD takes no more than this in one go ...
    PASS_TAPS = 3               # ... if it is to make passes, and then takes this many in each ...
    WIDENING_PASS_TAPS = 7      # ... or this many, if its results are wider than its input. Both are measured.
    TALLEST_WALK = 13           # Rows in a FOLD by columns, if it makes passes.
    BLOCK_VECTORS = 8           # The most results that a FOLD makes together.
    MOST_POURED = 16            # The vectors of a pixel that a POUR keeps in registers, if there are so many.
    CARRIED_BYTES = 3584        # Measured: the widest pixel whose column it carries. Whole vectors of any target.
    MOST_SPREAD_TAPS = 8        # For a SLIDE that spreads.
    MOST_BRUSHED = 512          # The vectors that a window of a BRUSH may span.
    SWEPT_RUN = 32              # A SWEEP sums floats at this many positions before they join the rest.
    LONG_LINE = 512             # Measured: from this many bytes, a line is best taken in passes.
    RUN_FLOAT_ROWS = 64         # SEGMENTS sums this many rows of pixels before they join the rest ...
    RUN_CODE_ROWS = 256         # ... or this many of integers.
    LONGEST_GLIDE = 7           # Taps along an axis.
    MOST_DIRECT_TAPS = 128      # Of bytes, in a window of a direct TALLY, so that sums fit int16.
    WIDEST_DESCENT = 5          # Vectors in a row, for a GLIDE that descends.
    LONGEST_ROLL = 5
    LONGEST_RAKE = 6            # The strides that a window may reach beyond its first.
    LONGEST_BLANK = 65536       # Bytes in a row of a tile, for GLIDE.
    ABREAST = 4                 # COMB, SHEET, PLUCK and an argmax make this many vectors at once.
    SQUARE_BYTES = 16           # Of each plane, that are transposed at once.
    FEWEST_TURNED = 4           # Planes of fewer elements are transposed one element at a time.
    TURNED_VECTORS = 256        # A LIST transposes this many elements of each row at once, which must hold a window.
    LONGEST_PIECED = 8192       # Bytes of lanes in a line whose large windows an argmax reads in order.
    FEWEST_IN_PIECE = 16        # The taps that it then takes together.
    MOST_INLAID = 8             # Taps in a window that an unpooling writes whole.
    MOST_BINS = 512             # Adaptive windows along the axis that an argmax lists.
    LEAST_EVEN_SPANS = 8        # With fewer like windows in a row, SEGMENTS takes each in all the rows in turn.
    LONGEST_GROUPED = 1024      # Measured: it gains nothing by taking windows of more bytes in groups.
    SHORTEST_ALIGNED = 440      # Measured: from this many bytes, a window that is read by itself repays aligned loads.
    SEGMENT_ROUNDS = 16         # SEGMENTS sums this many rounds of eight loads before they join the rest.


cdef enum:
    SOURCE, TARGET, EXTRA  # The operands of a loop. The extra one holds weights, counts or indices.


cdef struct Lines:
    # Planes of rows of `length` elements. Strides are in bytes, one for each operand.
    char* data[3]
    Py_ssize_t planes, rows, length
    Py_ssize_t plane[3]
    Py_ssize_t row[3]
    Py_ssize_t step[3]


cdef struct Shift:
    # Turns the sums of 2, 4 or 8 codes into codes.
    bint divides
    int32_t bias, parity    # Added before the shift, the second only if the quotient is odd.


cdef struct Hole:
    # An element is missing if (bits & mask) - first <= spread, unsigned.
    uint64_t mask, first, spread


cdef struct Fold:
    const Py_ssize_t* taps  # Byte offsets of the elements that make one result.
    Py_ssize_t tap_count
    int skip                # Keep every result, or every second, third (see slides.py) or fourth ...
    bint paired             # ... having combined it with those that are dropped.
    int partial             # If not zero, the last tap of such a sum stands for only this many elements.
    int spread              # Or combine each extreme with those after it, this many in all.
    int brushed             # Or, if not zero, take this many pixels from each on, and no taps (brush.pxi).
    float scale             # Multiply float sums by this, and float32 ones by any extra operand ...
    float divisor           # ... or divide them by this, unless it is zero ...
    bint root               # ... and take the square root.
    int channels            # For pairs of pixels ...
    bint permutes_bytes     # ... which may be shuffled across a whole vector.
    int pass_taps           # Zero for no passes. Were the greater number a constant, gcc would unroll and spill.
    int height              # If not zero, float32 taps are evenly spaced columns of this many. A pass takes one.
    bint bypasses           # Whole cache lines of results may be written past the cache.
    bint prefetches         # A SLIDE along several rows should ask for them from afar.
    Shift shift
    Hole hole               # For a SIFT, in the bits of a lane.


cdef struct Spans:
    # Window i holds the elements first[i] <= position < end[i].
    const Py_ssize_t* first
    const Py_ssize_t* end
    Py_ssize_t count
    Py_ssize_t stride       # If not zero, only the first window is listed, and the others follow at this stride.
    Py_ssize_t source_step, target_step
    bint singly             # SEGMENTS takes even short windows one by one, and not in groups.
    bint two_streams        # It reads two far-apart parts of the windows at once.
    int row_pixels          # It takes a window of several channels as rows of this many pixels.
    bint turns              # LIST may transpose rows, so that a vector lies across them (turning.pxi).
    Py_ssize_t ahead        # If not zero, the offset at which to prefetch.
    float divisor           # Of float sums, or zero. SWEEP has none, and the next three are not for SEGMENTS.
    bint counted            # The divisor is for each position in the window.
    bint reciprocal, root
    const Py_ssize_t* taps  # For DEAL and POUR: byte offsets of the elements at one position.
    Py_ssize_t tap_count
    size_t longest_gap      # POUR prefetches what it leaves out between two rows, up to this many bytes.
    # A CASCADE has such a list for the rows too, and reads no more than `band_rows` of the input at once.
    const Py_ssize_t* row_first
    const Py_ssize_t* row_end
    Py_ssize_t row_count, band_rows, source_pitch, target_pitch


cdef struct Weighing:
    # Turns float32 sums into means, by a vector of divisors or of their reciprocals.
    bint divides, reciprocal, root


cdef struct Comb:
    # Windows along a row, borders and all. The source operand points at the first real pixel.
    const Py_ssize_t* taps      # Byte offsets of the elements at one position.
    Py_ssize_t tap_count
    Py_ssize_t kernel, stride, dilation, channels
    Py_ssize_t left, columns    # The columns of padding that the first window covers, and the real columns.
    Py_ssize_t results          # Pixels in a row of the target.
    Weighing weighing
    float divisor
    bint counted                # The divisor is for each real column of a window.
    bint near                   # As in `Numbers`.


cdef struct Sheet:
    # Whole planes, each of which is contiguous. Both pointers are into the plan.
    const Py_ssize_t* taps      # Byte offsets from a position to its taps in other rows.
    Py_ssize_t tap_count
    const uint32_t* table
    Py_ssize_t vectors          # Up to the last position that a result needs.
    bint drops                  # Some positions have no result.
    int left, right, step       # The taps on each side of a position in its row, and the lanes between two.
    Weighing weighing


cdef struct Pluck:
    # Bundles of planes, each of which is contiguous. The table is in the plan.
    const uint32_t* table
    Py_ssize_t vectors, bundle  # The vectors of results in one, some of them not full, and its planes.
    int loads, taps             # The pairs of vectors that a result's taps come from, and the taps from the first.
    Py_ssize_t prefetched       # Bytes of the next bundles, for each vector.
    Weighing weighing
    bint near                   # As in `Numbers`.


cdef struct Pick:
    # Of each row, keep this many pixels of `size` bytes that lie `step` bytes apart.
    Py_ssize_t pixels, size, step


cdef struct BinList:
    # The adaptive windows along one axis of a tile, counted from the first. Each is long, or else shorter by one.
    int32_t label[MOST_BINS]          # What it adds to the index. A load may run on into the next field.
    Py_ssize_t start[MOST_BINS]       # In bytes.
    Py_ssize_t late_start[MOST_BINS]  # Where a long one would start that ends with it.


cdef inline bint is_long_bin(const BinList* bins, Py_ssize_t number) noexcept nogil:
    """On a broadcast axis all seem long, which changes no result."""
    return bins.start[number] == bins.late_start[number]


cdef inline bint suits_rows_abreast(Py_ssize_t rows) noexcept nogil:
    """Whether an argmax that takes ABREAST rows at once would repeat few of them in its last group."""
    return rows == ABREAST or rows > ABREAST + 1


cdef struct Scout:
    # Prefetches in memory order, ahead of a search. The input lies in slabs, each of which has `runs` runs.
    const char* at
    const char* end            # Of this run.
    const char* goal           # Where it should be, if the run went on.
    double pace                # The bytes that each window adds to that.
    Py_ssize_t length, pitch   # Of a run.
    Py_ssize_t runs, left      # Those of a slab, and of this one.
    Py_ssize_t leap            # What the step to the next slab adds to the pitch.
    bint near                  # As in `Numbers`.


cdef struct Contest:
    # If the rows are bins, a loop is given two of these: for the short bins, and then for the long.
    const Py_ssize_t* taps  # Byte offsets, in the order in which they win ties.
    const int32_t* labels   # What each tap adds to the index.
    Py_ssize_t tap_count
    int64_t index, index_plane, index_row, index_step  # The first window's index, and how it grows.
    bint narrow             # Indices are 32 bits wide, not 64.
    bint dense              # The elements between those of neighbouring lanes may be read.
    Scout* scout            # NULL unless the source is worth prefetching.
    Py_ssize_t run          # If not zero, each tap stands for this many elements (lengthwise.pxi) ...
    Py_ssize_t run_step     # ... so many bytes apart ...
    Py_ssize_t run_label    # ... each of which adds this to the index.
    const char* earlier_values  # The start of the source, if it is the result of an earlier pass ...
    const char* earlier_labels  # ... and a label as wide as a lane for each of its elements, or else NULL.
    const BinList* bins     # If not NULL, gives the rows or, if there is a `lateness`, the windows along a line.
    const int32_t* lateness  # For each tap, whether only long bins have it.


cdef inline Py_ssize_t start_of_row(
    const Lines* lines, const Contest* contest, Py_ssize_t plane, Py_ssize_t row
) noexcept nogil:
    """Give the bytes from a contest's first window to the first of a row."""
    return plane * lines.plane[SOURCE] + (row * lines.row[SOURCE] if contest.bins == NULL else contest.bins.start[row])


cdef inline int64_t index_of_row(const Contest* contest, Py_ssize_t plane, Py_ssize_t row) noexcept nogil:
    cdef int64_t index = contest.index + plane * contest.index_plane
    return index + (row * contest.index_row if contest.bins == NULL else contest.bins.label[row])


cdef inline uint32_t earlier_label(const Contest* contest, const char* winner, int size) noexcept nogil:
    if contest.earlier_labels == NULL:
        return 0
    return read_bits(contest.earlier_labels + (winner - contest.earlier_values) // size * max(size, 4), 4)


cdef struct Numbers:
    int64_t count           # Real elements in each window, unless the extra operand gives them.
    int64_t divisor         # Zero divides by the count.
    int64_t input_zero, output_zero, min_count
    double input_scale, output_scale, power
    Rounding rounding
    Type real, count_type   # The lanes that AVERAGE and REQUANTIZE work in, and the type of the extra operand.
    bint reciprocal, root
    bint rough              # A POWER may err by a billionth.
    bint streamed           # A copy that transposes planes should prefetch those that follow.
    bint near               # Prefetch into the first-level cache, and not only into the second.
    int64_t low, high       # The range of integer output codes.
    Hole hole
    uint64_t fill, floor, ceiling  # The bits of one element each.
    bint rising             # ROTATE adds one to the bits from `fill` up to the hole's, and else takes one away.
    Op op                   # The extreme whose ranks UNRANK turns into float16, or how a SIFT combines values.


cdef struct Roll:
    # Windows, borders and all. Lines count pixels, and the source operand points at the first real one.
    int height, kernel          # They are small squares, or have one row. A TALLY takes any.
    int stride                  # A TALLY has it only from row to row, and takes every position along one.
    Py_ssize_t channels
    Py_ssize_t left, columns    # The columns of padding that the first window covers, and the real columns.
    Py_ssize_t top, rows        # The same for rows.
    bint counted                # Divide the sums of clipped windows by their real taps.
    float scale                 # Or else multiply float32 sums by this ...
    bint root                   # ... and take the square root.
    const Numbers* division     # If not NULL, turns sums into codes.
    bint relays                 # A GLIDE may go by way of a buffer (relay.pxi).
    bint descends               # It goes down its planes instead (descend.pxi).
    bint direct                 # A TALLY adds up each window's columns (direct_tally.pxi).
    char* ledger                # Three rows of scratch memory, for a TALLY.


cdef inline Py_ssize_t tally_row_bytes(Py_ssize_t span) noexcept nogil:
    """For windows that span so many elements in all, and the vectors that run past them."""
    return (4 * span + 512) & -64


cdef struct Inlay:
    # The windows of an unpooling. Lines of values and of indices are contiguous, and every index is under 2**31.
    int value_size, index_size
    int width                        # So many taps adjoin along a line of the output: one or two.
    int tap_count
    Py_ssize_t offsets[MOST_INLAID]  # Of each tap, in bytes.
    int32_t labels[MOST_INLAID]      # What it adds to the index.
    Py_ssize_t index, index_plane, index_row, index_step  # The first window's index, and how it grows.


cdef struct Loops:
    int vector_bytes
    void (*fold)(Op, Type, const Lines*, const Fold*) noexcept nogil
    void (*pairs)(Op, Type, const Lines*, const Fold*) noexcept nogil
    void (*comb)(Op, Type, const Lines*, const Comb*) noexcept nogil
    void (*rake)(Op, Type, const Lines*, const Comb*) noexcept nogil
    void (*sheet)(Op, Type, const Lines*, const Sheet*) noexcept nogil
    void (*pluck)(Op, Type, const Lines*, const Pluck*) noexcept nogil
    void (*glide)(Op, Type, const Lines*, const Roll*) noexcept nogil
    void (*roll)(Op, Type, const Lines*, const Roll*) noexcept nogil
    void (*sweep)(Op, Type, const Lines*, const Spans*) noexcept nogil
    void (*list)(Op, Type, const Lines*, const Spans*) noexcept nogil
    void (*deal)(Op, Type, const Lines*, const Spans*) noexcept nogil
    void (*pour)(Op, Type, const Lines*, const Spans*) noexcept nogil
    void (*cascade)(Op, Type, const Lines*, const Spans*) noexcept nogil
    void (*segments)(Op, Type, const Lines*, const Spans*) noexcept nogil
    void (*argmax)(Op, Type, const Lines*, const Contest*) noexcept nogil
    void (*pick)(const Lines*, const Pick*) noexcept nogil
    void (*map)(Kind, Type, Type, const Lines*, const Numbers*) noexcept nogil
    void (*sift)(Op, Type, const Lines*, const Fold*) noexcept nogil
    bint (*inlay)(bint, const Lines*, const Inlay*) noexcept nogil
    void (*tally)(Type, Type, const Lines*, const Roll*) noexcept nogil
    void (*brush)(Op, Type, const Lines*, const Fold*) noexcept nogil
