# The arguments of each family of loops, as a type of its own for dispatch.pxi to specialise on.
# gcc allocates registers worse in a larger function, so loops that differ much are different tasks.

cdef struct Folding:
    const Lines* lines
    const Fold* fold


cdef struct FoldingShort:
    const Lines* lines
    const Fold* fold


cdef struct Stacking:
    const Lines* lines
    const Fold* fold


cdef struct Brushing:
    const Lines* lines
    const Fold* fold
    vec* suffixes


cdef struct Carrying:
    const Lines* lines
    const Fold* fold


cdef struct Sifting:
    const Lines* lines
    const Fold* fold


cdef struct Passing:
    const Lines* lines
    const Fold* fold


cdef struct Walking:
    const Lines* lines
    const Fold* fold


cdef struct WalkingInPasses:
    const Lines* lines
    const Fold* fold


cdef struct Thinning:
    const Lines* lines
    const Fold* fold


cdef struct Pairing:
    const Lines* lines
    const Fold* fold


cdef struct Combing:
    const Lines* lines
    Schedule* schedule


cdef struct CombingNear:
    const Lines* lines
    Schedule* schedule


cdef struct Raking:
    const Lines* lines
    const Comb* comb


cdef struct Sheeting:
    const Lines* lines
    const Sheet* sheet


cdef struct Plucking:
    const Lines* lines
    const Pluck* pluck


cdef struct Gliding:
    const Lines* lines
    const Roll* roll


cdef struct Descending:
    const Lines* lines
    const Roll* roll


cdef struct Rolling:
    const Lines* lines
    const Roll* roll


cdef struct Sweeping:
    const Lines* lines
    const Spans* spans


cdef struct Listing:
    const Lines* lines
    const Spans* spans


cdef struct Dealing:
    const Lines* lines
    const Spans* spans


cdef struct Pouring:
    const Lines* lines
    const Spans* spans


cdef struct PouringEvenly:
    const Lines* lines
    const Spans* spans


cdef struct Cascading:
    const Lines* lines
    const Spans* spans


cdef struct CascadingWithLead:
    const Lines* lines
    const Spans* spans


cdef struct Grouping:
    const Segments* segments


cdef struct SegmentingInTurn:
    const Segments* segments


cdef struct SegmentingUnevenly:
    const Segments* segments
    const Spans* spans


cdef struct Scanning:
    const Segments* segments


cdef struct Running:
    const Segments* segments


cdef struct Mapping:
    Kind kind
    Type source, target
    const Lines* lines
    const Numbers* numbers


ctypedef fused task_t:
    Folding
    Pairing
    Gliding
    Rolling
    Sweeping
    Grouping
    Mapping
    Passing
    Dealing
    Pouring
    Thinning
    SegmentingInTurn
    Stacking
    Running
    Walking
    WalkingInPasses
    Scanning
    Combing
    Raking
    Sheeting
    Listing
    Carrying
    Descending
    FoldingShort
    SegmentingUnevenly
    Sifting
    PouringEvenly
    Plucking
    Cascading
    CascadingWithLead
    CombingNear
    Brushing
