# Everything that is compiled once for each instruction-set target. `loops` hands it to the engine.

from cpython.pycapsule cimport PyCapsule_New
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.float cimport DBL_EPSILON, DBL_MIN, FLT_MAX
from libc.math cimport INFINITY, M_LN2, fabs, floor, fmax, fmin, fminf, frexp, ldexp, pow
from libc.stdint cimport INT32_MAX, SIZE_MAX, UINT32_MAX
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from qpool._kernels.engine cimport *

include "lanes.pxi"
include "blocks.pxi"
include "leads.pxi"
include "fold.pxi"
include "short.pxi"
include "stack.pxi"
include "carry.pxi"
include "passes.pxi"
include "columns.pxi"
include "deal.pxi"
include "partials.pxi"
include "pour.pxi"
include "cascade.pxi"
include "thin.pxi"
include "pairs.pxi"
include "float_pairs.pxi"
include "spread.pxi"
include "divide.pxi"
include "quotients.pxi"
include "padding.pxi"
include "weighing.pxi"
include "abreast.pxi"
include "strips.pxi"
include "comb.pxi"
include "sheet.pxi"
include "pluck.pxi"
include "glided_means.pxi"
include "glide.pxi"
include "descend.pxi"
include "rake.pxi"
include "roll.pxi"
include "sweep.pxi"
include "prefixes.pxi"
include "ledger.pxi"
include "direct_tally.pxi"
include "tally.pxi"
include "brush.pxi"
include "list.pxi"
include "stretches.pxi"
include "segments.pxi"
include "groups.pxi"
include "scan.pxi"
include "scout.pxi"
include "entrants.pxi"
include "contests.pxi"
include "argmax.pxi"
include "lengthwise.pxi"
include "sundry.pxi"
include "searches.pxi"
include "inlay.pxi"
include "move.pxi"
include "transpose.pxi"
include "repack.pxi"
include "shuffle.pxi"
include "convert.pxi"
include "power.pxi"
include "missing.pxi"
include "sift.pxi"
include "runs.pxi"
include "tasks.pxi"
include "reals.pxi"
include "codes.pxi"
include "scale.pxi"
include "exact_codes.pxi"
include "dispatch.pxi"
include "relay.pxi"
include "turning.pxi"
include "entries.pxi"

cdef Loops table = Loops(
    VECTOR_BYTES, fold_entry, pairs_entry, comb_entry, rake_entry, sheet_entry, pluck_entry, glide_entry, roll_entry,
    sweep_entry, list_entry, deal_entry, pour_entry, cascade_entry, segments_entry, argmax_entry, pick_pixels,
    map_entry, sift_entry, inlay_entry, tally_lines, brush_entry,
)
loops = PyCapsule_New(&table, "qpool.loops", NULL)
vector_bytes = VECTOR_BYTES
run_vectors = RUN_VECTORS
splits_vectors = is_zen4()
needs_two_streams = is_zen3()
on_intel = is_intel() != 0
has_byte_shuffle = HAS_BYTE_SHUFFLE != 0
has_permute = HAS_PERMUTE != 0
permutes_bytes = can_permute_bytes() != 0
