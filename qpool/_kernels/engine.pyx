"""The driver: walks tiles and windows on several threads, and calls the loops of one instruction-set target."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.dict cimport PyDict_Next
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cython.parallel cimport prange
from libc.limits cimport INT_MAX
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcmp, memcpy, memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec


cdef extern from "<pthread.h>" nogil:
    int pthread_atfork(void (*prepare)() noexcept, void (*parent)() noexcept, void (*child)() noexcept)


cdef extern from "driver/machine.h" nogil:
    bint HAS_OPENMP
    int omp_get_max_threads()
    int omp_get_num_procs()
    Py_ssize_t count_atomically(Py_ssize_t* counter)
    void prefetch "__builtin_prefetch"(const void* address, bint to_write)
    bint likely(bint condition)
    void touch(const char* address)
    ctypedef struct Spell:
        int64_t effort, stalls, cost, alone, credit, noted, rested
    Spell spell
    int cpu_level()
    bint take_nan_flag()
    bint nan_flag_works()


cpdef enum Counts:
    # Where a step finds the number of elements in each window.
    UNIFORM, BY_RUNS, TABULATED, COUNTED


cpdef enum:
    MAX_TAPS = 512
    MAX_SPANS = 512
    ALIGNMENT = 64
    POOLED = 0b01110


cnp.import_array()
cdef bint NAN_FLAG_WORKS = nan_flag_works()
OPENMP = HAS_OPENMP
CPU_LEVEL = cpu_level()


def type_size(Type type):
    return size_of(type)


def has_tuned_loops(Op op, Type source):
    return is_tuned(op, source)


def argmax_lane_size(Type type):
    return size_of(search_lane(type))


def most_spread(Type lane):
    return widest_spread(lane)


def lane_type(Op op, Type source):
    return lane_of(op, source)


include "driver/threads.pxi"
include "driver/waking.pxi"
include "driver/trial.pxi"
include "driver/calls.pxi"
include "driver/tape.pxi"
include "driver/shares.pxi"
include "driver/grid.pxi"
include "driver/plan.pxi"
include "driver/arrays.pxi"
include "driver/keys.pxi"
include "driver/workspace.pxi"
include "driver/spares.pxi"
include "driver/binding.pxi"
include "driver/views.pxi"
include "driver/program.pxi"
include "driver/fetch.pxi"
include "driver/counts.pxi"
include "driver/reducing.pxi"
include "driver/permuting.pxi"
include "driver/spans.pxi"
include "driver/steps.pxi"
include "driver/reduction.pxi"
include "driver/stages.pxi"
include "driver/rims.pxi"
include "driver/taps.pxi"
include "driver/scouting.pxi"
include "driver/boxes.pxi"
include "driver/contests.pxi"
include "driver/argmax.pxi"
include "driver/bands.pxi"
include "driver/scatter.pxi"
include "driver/unpool.pxi"
include "driver/inlays.pxi"
