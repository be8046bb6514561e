# AVERAGE and REQUANTIZE: from totals to float means, or to codes of any scale and zero point (docs/quantization.md).
#
# Reads a whole block of totals and counts, even past the end of a line. Writes nothing outside its lines.

cdef struct Terms:
    # What follows from the number of elements in a window.
    vec offset, divisor
    vec addend      # The output's zero point times the divisor, so that one division is all that rounds ...
    vec multiplier  # ... or else a float32 that stands for both scales and the divisor.


cdef struct Scaling:
    Type totals, counts, results
    bint multiplies  # For the mobile rules, and for means by a reciprocal.
    bint in_singles  # Even in float64 lanes, the total and the product are rounded to float32.
    bint counted, fixed, root
    vec input_zero, output_zero, input_scale, output_scale, ratio, divisor, largest_multiplier
    # For FIXED_POINT, a factor that moves a tie away from zero, and no other product of 50 bits past one.
    vec nudge
    Terms terms      # Unless windows are counted.


cdef inline Terms terms_of(Type real, bint multiplies, const Scaling* scaling, vec counts) noexcept nogil:
    cdef Terms terms
    terms.offset, terms.divisor = multiply(real, counts, scaling.input_zero), counts
    if scaling.fixed:
        terms.divisor = scaling.divisor
    terms.addend = terms.multiplier = multiply(real, terms.divisor, scaling.output_zero)
    if multiplies:
        terms.multiplier = as_singles(real, multiply(real, terms.divisor, scaling.output_scale))
        terms.multiplier = as_singles(real, divided(real, scaling.input_scale, terms.multiplier))
        terms.multiplier = combine(BARE_MIN, real, terms.multiplier, scaling.largest_multiplier)
    if multiplies and real == F64:
        terms.multiplier = multiply(F64, terms.multiplier, scaling.nudge)
    return terms


cdef inline void plan_scaling(Type real, const Mapping* task, Scaling* scaling) noexcept nogil:
    cdef const Numbers* numbers = task.numbers
    cdef bint mobile = numbers.rounding >= FP32
    scaling.totals, scaling.counts, scaling.results = task.source, numbers.count_type, task.target
    scaling.multiplies, scaling.in_singles = mobile or numbers.reciprocal, numbers.rounding == FP32
    scaling.counted, scaling.fixed, scaling.root = task.lines.data[EXTRA] != NULL, numbers.divisor != 0, numbers.root
    scaling.input_zero = splat_real(real, numbers.input_zero)
    scaling.output_zero = splat_real(real, numbers.output_zero)
    scaling.input_scale = splat_real(real, numbers.input_scale)
    scaling.output_scale = splat_real(real, numbers.output_scale)
    scaling.ratio = splat_real(real, numbers.input_scale / numbers.output_scale)
    scaling.divisor = splat_real(real, numbers.divisor)
    scaling.largest_multiplier = splat_real(real, FLT_MAX if mobile else INFINITY)
    scaling.nudge = splat_f64(1 + 2 * DBL_EPSILON * (numbers.rounding == FIXED_POINT))
    scaling.terms = terms_of(real, scaling.multiplies, scaling, splat_real(real, numbers.count))


cdef inline void scale_reals(
    Type real, bint multiplies, const Scaling* scaling, const vec* counts, vec* block
) noexcept nogil:
    """`counts` is NULL, as a constant, if all windows are alike."""
    cdef Terms terms = scaling.terms
    cdef vec total
    cdef int j
    for j in range(REAL_VECTORS):
        if counts != NULL:
            terms = terms_of(real, multiplies, scaling, counts[j])
        total = subtract(real, block[j], terms.offset)
        if not multiplies:
            block[j] = divided(real, add(real, multiply(real, total, scaling.ratio), terms.addend), terms.divisor)
        elif real == F64 and scaling.in_singles:
            block[j] = round_to_f32(multiply(F64, round_to_f32(total), terms.multiplier))
        else:
            block[j] = multiply(real, total, terms.multiplier)


cdef inline void scale_block(
    Type real, bint counted, const Scaling* scaling, const char* totals, const char* counts, vec* block
) noexcept nogil:
    cdef vec loaded[REAL_VECTORS]
    load_reals(real, scaling.totals, totals, block)
    if counted:
        load_reals(real, scaling.counts, counts, loaded)
    if scaling.multiplies:
        scale_reals(real, True, scaling, &loaded[0] if counted else NULL, block)
    else:
        scale_reals(real, False, scaling, &loaded[0] if counted else NULL, block)


cdef inline void scale_lines(Type real, Kind kind, bint counted, const Mapping* task) noexcept nogil:
    cdef Lines lines = task.lines[0]
    cdef Py_ssize_t width = REAL_VECTORS * lanes_in(real), last = lines.length - width, plane, row, at
    cdef Py_ssize_t total_size = size_of(task.source), size = size_of(task.target)
    cdef Coding coding
    cdef Scaling scaling
    cdef vec block[REAL_VECTORS]
    cdef vec short[REAL_VECTORS]
    cdef const char* totals
    cdef const char* counts
    cdef char* target
    plan_scaling(real, task, &scaling)
    plan_coding(real, task.target, task.numbers, &coding)
    for plane in range(lines.planes):
        for row in range(lines.rows):
            totals, at = line_at(&lines, SOURCE, plane, row), 0
            counts = line_at(&lines, EXTRA, plane, row) if counted else <char*>short
            target = line_at(&lines, TARGET, plane, row) if last >= 0 else <char*>short
            while True:
                scale_block(real, counted, &scaling, totals + at * total_size, counts + at * lines.step[EXTRA], block)
                if kind == REQUANTIZE:
                    put_codes(real, &coding, block, target + at * size)
                else:
                    put_reals(real, scaling.results, scaling.root, block, target + at * size)
                if at >= last:
                    break
                at = min(at + width, last)
            if last < 0:
                memcpy(line_at(&lines, TARGET, plane, row), short, lines.length * size)


cdef inline void scale_by_counts(Type real, Kind kind, const Mapping* task) noexcept nogil:
    if task.lines.data[EXTRA] != NULL:
        scale_lines(real, kind, True, task)
    else:
        scale_lines(real, kind, False, task)


cdef void scale(const real_t* tag, const Mapping* task) noexcept nogil:
    """The planner picks lanes in which the rounding rule's promise holds."""
    if task.kind == REQUANTIZE:
        scale_by_counts(type_of(tag), REQUANTIZE, task)
    else:
        scale_by_counts(type_of(tag), AVERAGE, task)
