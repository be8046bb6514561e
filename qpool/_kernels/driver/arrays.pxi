# NumPy arrays, by way of its C interface: their Python attributes take longer to read than a small job takes to run.

cdef enum:
    ALIGNED_FROM_BYTES = 32768  # From this size, stores that straddle cache lines cost more than aligning a result.
    # A load waits for an earlier store whose address agrees with its own in the low bits. So a loop of stride 1 takes
    # up to three times as long if its target lies a few vectors later in a page than a row that it reads, as a new
    # array often would. Measured: this distance suits short rows, and those of a multiple of 1 KB.
    PAGE_BYTES = 4096
    RESULT_DISTANCE = 3008


cdef struct Bounds:
    char* start  # The lowest byte of an array ...
    char* end    # ... and the one after its highest.


cdef Bounds bounds_of(cnp.ndarray array) noexcept:
    cdef char* first = cnp.PyArray_BYTES(array)
    cdef Bounds bounds = Bounds(first, first + cnp.PyArray_ITEMSIZE(array))
    cdef Py_ssize_t reach
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(array)):
        reach = max(cnp.PyArray_DIM(array, axis) - 1, 0) * cnp.PyArray_STRIDE(array, axis)
        bounds.start += min(reach, 0)
        bounds.end += max(reach, 0)
    return bounds


cdef inline bint lie_apart(cnp.ndarray first, cnp.ndarray second) noexcept:
    cdef Bounds one = bounds_of(first), other = bounds_of(second)
    return one.end <= other.start or other.end <= one.start


cdef bint is_free(out, cnp.ndarray first, cnp.ndarray second):
    """Whether `out` is a plain, writable array that lies wholly outside the others. The second may be None."""
    if not cnp.PyArray_CheckExact(out) or not cnp.PyArray_ISWRITEABLE(out):
        return False
    return lie_apart(out, first) and (second is None or lie_apart(out, second))


@cython.final
cdef class Span:
    """Exports a range of bytes for a memoryview, and keeps alive the array that has them."""

    cdef object array
    cdef Bounds bounds

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.bounds.start, self.bounds.end - self.bounds.start, False, flags)


cdef Span span_of(cnp.ndarray array, Py_ssize_t* origin):
    """Also give the bytes from the array's lowest to its first element."""
    cdef Span span = Span.__new__(Span)
    span.array, span.bounds = array, bounds_of(array)
    origin[0] = cnp.PyArray_BYTES(array) - span.bounds.start
    return span


cdef Span stand_in(int operand, Py_ssize_t size):
    """Give addresses at which a tape can record an operand. Nothing is there."""
    cdef Span span = Span.__new__(Span)
    span.bounds = Bounds(recorded_address(operand), recorded_address(operand) + size)
    return span


cdef cnp.ndarray allocate(form, cnp.ndarray source):
    """Give a new array of a dense `Form`, for results from this source."""
    cdef tuple sizes = (<tuple>form)[0], steps = (<tuple>form)[1]
    cdef cnp.dtype dtype = (<tuple>form)[2]
    cdef cnp.npy_intp shape[MAX_RANK]
    cdef cnp.npy_intp strides[MAX_RANK]
    cdef cnp.npy_intp size = dtype.itemsize
    cdef int axis, rank = len(sizes)
    for axis in range(rank):
        shape[axis], strides[axis] = sizes[axis], steps[axis]
        size *= shape[axis]
    if size < ALIGNED_FROM_BYTES:
        return new_array(dtype, rank, shape, strides if size else NULL, NULL)
    size += PAGE_BYTES
    cdef cnp.ndarray block = cnp.PyArray_EMPTY(1, &size, cnp.NPY_UINT8, False)
    cdef size_t wanted = (<size_t>cnp.PyArray_BYTES(source) + RESULT_DISTANCE) & -ALIGNMENT
    cdef char* start = cnp.PyArray_BYTES(block)
    cdef cnp.ndarray array = new_array(dtype, rank, shape, strides, start + (wanted - <size_t>start) % PAGE_BYTES)
    cnp.set_array_base(array, block)
    return array


cdef inline object new_array(cnp.dtype dtype, int rank, cnp.npy_intp* shape, cnp.npy_intp* strides, char* data):
    cdef int flags = 0 if data == NULL else cnp.NPY_ARRAY_WRITEABLE
    return cnp.PyArray_New(cnp.ndarray, rank, shape, dtype.type_num, strides, data, 0, flags, None)


def address_of(cnp.ndarray array not None):
    """Give the address of an array's first element, several times faster than `array.ctypes.data`."""
    return <size_t>cnp.PyArray_BYTES(array)
