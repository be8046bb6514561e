"""A pass over some axes, and what the loops offer for one reduction."""

from typing import NamedTuple

from qpool._kernels.engine import Kind, Type


class Pass(NamedTuple):
    kind: Kind
    axes: tuple[int, ...]
    brushes: bool = False  # A SLIDE is a BRUSH.
    direct: bool = False  # A TALLY adds up each window's columns.


class Machine(NamedTuple):
    """What the cost of a pass depends on, besides the geometry."""

    source: Type
    lanes: int
    lane_size: int
    widens: bool  # The lanes are wider than the elements.
    lane_sizes: frozenset[int]  # Of all the streams: counts of missing data may have other lanes than the values.
    idempotent: bool  # Every stream may take an element twice.
    scales: bool  # Sums become float32 means, which costs a further pass after a SWEEP or a LIST.
    has_byte_shuffle: bool
    splits_vectors: bool  # It is Zen 4, which takes 64 bytes in two halves.
    straddles: bool
    needs_two_streams: bool  # It is Zen 3.
    staged: bool  # The first pass reads a copy in scratch memory.
    packed: bool  # The pixels of a row are contiguous.
    tuned: bool  # Every stream has the loops for small windows ...
    stays_tuned: bool  # ... and still has after a pass, which widens sums of codes.
    glided_reach: int  # How many elements to each side a GLIDE can reach.
    widest_spread: int  # The most pixels that one tap of a slide can stand for.
    rolled_channels: int  # The fewest that a ROLL can take.
    poured_vectors: int  # The widest pixel that a POUR keeps in registers, or 0 if there is no POUR.
    pours_ahead: bool  # A POUR prefetches, though without AVX-512 only if its windows are even.
    followed_rows: int  # From this many bytes apart, several rows come from memory as fast as one.
    combs: bool  # There is a COMB for the values. There always is for the counts of missing data then.
    rakes: bool  # There is a RAKE instead. It is not fitted against COMB, so AVX-512 does not borrow that of AVX2.
    has_sheets: bool  # A SHEET also needs the only stream to be in float32 lanes, in contiguous planes.
    sifts: bool  # A first fold can leave out missing elements itself.
    tallies: bool  # Every stream sums codes, in a way that a TALLY can.
    divides_by_taps: bool  # It would also divide them.
    brushed_pixels: int  # In a vector of a BRUSH, or 0 if it cannot take the windows.
    can_pair: bool
    carries: bool
    run_cost: float  # What SEGMENTS would spend on a window of several channels, or 0 if it cannot take one.
    run_chain: int

    @property
    def vector_bytes(self) -> int:
        return self.lanes * self.lane_size
