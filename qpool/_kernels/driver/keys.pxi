# Keys that tell whether a call is like an earlier one.

cdef enum:
    FORM_WORDS = 1 + 2 * MAX_RANK
    DEEPEST_ARGUMENT = 2  # The pairs in a sequence of paddings.


cdef int list_form(Py_ssize_t* words, cnp.ndarray array) noexcept:
    """Write all of an array that a plan may depend on, and give the number of words."""
    if array is None:
        words[0] = 0
        return 1
    cdef int axis, rank = cnp.PyArray_NDIM(array)
    words[0] = (<Py_ssize_t>cnp.PyArray_TYPE(array) << 16) | rank << 8 | 1
    words[0] |= cnp.PyArray_ISALIGNED(array) << 1 | cnp.PyArray_ISBYTESWAPPED(array) << 2
    for axis in range(rank):
        words[1 + 2 * axis], words[2 + 2 * axis] = cnp.PyArray_DIM(array, axis), cnp.PyArray_STRIDE(array, axis)
    return 1 + 2 * rank


cdef tuple key_of_arrays(token, cnp.ndarray source, cnp.ndarray indices, cnp.ndarray values, cnp.ndarray found):
    cdef Py_ssize_t words[4 * FORM_WORDS]
    cdef int count = list_form(words, source)
    count += list_form(words + count, indices)
    count += list_form(words + count, values)
    count += list_form(words + count, found)
    return token, (<char*>words)[:count * sizeof(Py_ssize_t)]


cdef int list_argument(list key, value, frozenset kinds, int depth) except -1:
    """Add a value, with its type: 2.0 equals 2, but may be an error. False if it could change, or is too deep."""
    cdef type kind = type(value)
    if value is None or kind is int or kind is str:
        key.append(value)
    elif (isinstance(value, tuple) or kind is list) and depth < DEEPEST_ARGUMENT and len(value) <= MAX_RANK:
        key.append(kind)
        key.append(len(value))
        for item in value:
            if not list_argument(key, item, kinds, depth + 1):
                return False
    elif kind in kinds:
        key.append(kind)
        key.append(value)
    else:
        return False
    return True


def key_of_arguments(function, tuple arguments not None, dict options not None, frozenset kinds not None):
    """Give a tuple that is equal only for like arguments, or None unless each is made of these immutable `kinds`."""
    cdef list key = [function, len(arguments)]
    for value in arguments:
        if not list_argument(key, value, kinds, 0):
            return None
    for name, value in options.items():
        key.append(name)
        if not list_argument(key, value, kinds, 0):
            return None
    return tuple(key)
