"""Operators are safe to share between threads, and use the threads they are allowed, with the same result."""

import collections
import itertools
import os
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qpool
from qpool._kernels import engine
from tests.safety.cases import OPERATORS, as_out, parts, random_case, required_arguments
from tests.safety.isolation import isolated, linux_only

pytestmark = linux_only

needs_two_threads = pytest.mark.skipif(
    os.environ.get("QPOOL_OPENMP") == "0" or (sys.platform == "linux" and len(os.sched_getaffinity(0)) < 2),
    reason="needs OpenMP and two cores",
)


@pytest.fixture
def openmp(monkeypatch):
    """Give fresh interpreters OpenMP's default limits, and return a function that sets its variables."""
    for name in [name for name in os.environ if name.startswith(("OMP_", "GOMP_", "KMP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")  # a thread that spins while idle would look busy
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    return monkeypatch.setenv


def together(*jobs):
    """Start every job at once, each on its own thread, switching between them as often as Python can."""
    barrier = threading.Barrier(len(jobs))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            for future in [pool.submit(lambda job: (barrier.wait(), job()), job) for job in jobs]:
                future.result()
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("name", ["MaxPool", "AvgPool", "ArgmaxPool", "GlobalAvgPool", "AdaptiveAvgPool"])
@isolated()
def test_many_threads_call_one_operator(rng, name):
    operator = getattr(qpool, name)(**required_arguments(name), threads=2)

    def caller(x):
        expected = operator(x)
        return lambda: [np.testing.assert_equal(operator(x), expected) for _ in range(25)]

    # Callers with equal shapes may share a plan, but not its working memory. Reversed views are staged.
    inputs = [rng.random((2, 90 + number % 2, 80, 16), np.float32) for number in range(8)]
    together(*map(caller, inputs[:4] + [x[:, :, ::-1, ::-1] for x in inputs[4:]]))


@pytest.mark.parametrize("step", [1, -1], ids=["direct", "staged"])
@pytest.mark.parametrize(("name", "arguments"), [("MaxPool", {"kernel": 15, "stride": 1}), ("AvgPool", {"kernel": 3})])
@isolated()
def test_concurrent_runs_take_turns(rng, name, arguments, step):
    x = rng.random((1200, 1200), np.float32)[:, ::step]
    operator = getattr(qpool, name)(**arguments)
    expected = operator(x)
    operator.setup(x)
    for _ in range(10):  # the result is read only between rounds, when no run is writing it
        out = operator.run()
        out[...] = 0
        together(*[operator.run] * 4)
        assert_array_equal(out, expected)


@isolated()
def test_setup_racing_run_gives_the_result_of_one_binding():
    operator = qpool.MaxPool(3, stride=1).setup(np.full((3, 3), 3, np.uint8))
    finished = threading.Event()

    def rebind(sizes, dtype):
        try:
            for size in sizes * 60:
                operator.setup(np.full((size, size), size, dtype))  # only the binding keeps this array alive
        finally:
            finished.set()

    def run():
        while not finished.is_set():
            result = operator.run()
            assert (result == len(result) + 2).all()

    together(lambda: rebind([900, 4, 300], np.float32), lambda: rebind([5, 700, 64], np.uint16), run)


@pytest.mark.parametrize("route", ["run", "call"])
@pytest.mark.parametrize("name", ["MaxPool", "AvgPool", "ArgmaxPool", "GlobalAvgPool", "AdaptiveMaxPool"])
@isolated()
def test_python_runs_while_a_kernel_does(name, route):
    x = np.ones((4096, 4, 4, 64), np.float32)
    operator = getattr(qpool, name)(**required_arguments(name), threads=1)
    outs = parts(operator(x))
    operator.setup(x, out=as_out(outs))
    # Unlike NumPy, a memoryview never lets go of the GIL.
    probes = memoryview(outs[0].reshape(-1))[:: outs[0].size // 8]
    half_written = threading.Event()

    def pool_until_seen():
        for _ in range(1000):
            if half_written.is_set():
                return
            for position in range(len(probes)):
                probes[position] = 0
            operator.run() if route == "run" else operator(x, out=as_out(outs))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the GIL changes hands only when its holder releases it
    try:
        with ThreadPoolExecutor(1) as pool:
            pooling = pool.submit(pool_until_seen)
            while not pooling.done():
                if set(probes.tolist()) == {0, 1}:
                    half_written.set()
                time.sleep(1e-4)
            pooling.result()
    finally:
        sys.setswitchinterval(interval)
    assert half_written.is_set()


def thread_ids():
    return set(map(int, os.listdir("/proc/self/task")))


def busy_threads_of_one_run(operator):
    """Count the threads that spend a real share of its CPU time."""

    def times():
        """Linux makes the number of a thread's CPU clock from its id."""
        return collections.Counter({thread: time.clock_gettime_ns(~thread << 3 | 6) for thread in thread_ids()})

    before = times()
    operator.run()
    spent = times() - before
    return sum(each >= spent.total() / (4 * len(spent)) for each in spent.values())


def count_busy_threads(operator, expected):
    """Give the most threads that share a run.

    A busy machine keeps the workers rested for most of the time, so runs that should be shared are waited for.
    """
    counts, end = [], time.monotonic() + (30 if expected > 1 else 0.6)
    while time.monotonic() < end:
        counts.append(busy_threads_of_one_run(operator))
        if len(counts) - counts.count(1) == 10:
            return max(counts)
    assert max(counts) == 1, "only a few runs were shared"
    return 1


@isolated(fresh=True)
def busy_threads(expected, name="LpPool", shape=(32, 256, 256, 16), dtype="float32", **arguments):
    """The default job is long, so that waiting for a worker on a busy machine is a small part of it."""
    operator = getattr(qpool, name)(**required_arguments(name) | arguments)
    return count_busy_threads(operator.setup(np.ones(shape, dtype)), expected)


@needs_two_threads
def test_default_uses_several_cores(openmp):
    assert busy_threads(2) >= 2


@needs_two_threads
@pytest.mark.parametrize("limit", [1, 2])
def test_default_follows_omp_num_threads(openmp, limit):
    openmp("OMP_NUM_THREADS", str(limit))
    assert busy_threads(limit) == limit


def test_default_follows_cpu_affinity(openmp):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert busy_threads(1) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@isolated(fresh=True)
def busy_threads_after_a_call_on_one_core():
    operator, x = qpool.LpPool(2, p=3, threads=2), np.ones((2048, 4096), np.float32)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    operator(x)
    os.sched_setaffinity(0, allowed)
    return count_busy_threads(operator.setup(x), 2)


@needs_two_threads
def test_the_cores_of_an_earlier_call_do_not_limit_a_later_one(openmp):
    assert busy_threads_after_a_call_on_one_core() == 2


@isolated(fresh=True)
def busy_threads_under_limits(limits):
    from threadpoolctl import threadpool_limits

    operator = qpool.LpPool(2, p=3).setup(np.ones((2048, 4096), np.float32))
    counts = []
    for limit in limits:
        with threadpool_limits(limit, "openmp"):
            counts.append(count_busy_threads(operator, limit))
    return counts


@needs_two_threads
def test_each_run_follows_threadpoolctl(openmp):
    assert busy_threads_under_limits([1, 2, 1]) == [1, 2, 1]


@isolated(fresh=True)
def workers_started(name, side, threads, runs, pause):
    operator = getattr(qpool, name)(**required_arguments(name), threads=threads)
    operator.setup(np.ones((1, side, side, 32), np.float32))
    before = len(thread_ids())
    for _ in range(runs):
        operator.run()
        if pause:
            time.sleep(pause)
    return len(thread_ids()) > before


@needs_two_threads
@pytest.mark.parametrize("name", ["MaxPool", "ArgmaxPool", "GlobalAvgPool"])
@pytest.mark.parametrize(
    ("side", "threads", "runs", "pause", "expected"),
    [(100, None, 40, 0.003, False), (100, None, 2000, 0, True), (1000, None, 1, 0, True), (100, 2, 1, 0, True)],
    ids=["small and seldom", "small and often", "large", "asked for"],
)
def test_workers_are_woken_only_for_work_enough(openmp, name, side, threads, runs, pause, expected):
    assert workers_started(name, side, threads, runs, pause) == expected


@isolated(fresh=True)
def runs_alone_after_a_lost_trial():
    plans, make = [], engine.ReductionPlan
    engine.ReductionPlan = lambda *arguments: plans.append(make(*arguments)) or plans[-1]
    operator = qpool.MaxPool(2, threads=2).setup(np.ones((512, 512), np.float32))
    trial, threads = plans[0].trial, len(thread_ids())
    trial.note_alone(1000)
    while not trial.alone_for:
        trial.note_shared(2000)
    promised = trial.alone_for
    for runs in range(2 * promised):
        operator.run()
        if len(thread_ids()) > threads:
            return runs, promised
    return None, promised


@needs_two_threads
def test_a_small_job_takes_a_break_from_workers_that_lost(openmp):
    runs, promised = runs_alone_after_a_lost_trial()
    assert runs == promised > 10


@isolated(fresh=True)
def share_of_runs_that_wake_a_worker(threads):
    """Count runs after the caller and its worker are left with one core, on which each has to wait for the other."""
    operator = qpool.MaxPool(2, threads=threads).setup(np.ones((1024, 1024), np.float32))
    for _ in range(100):
        operator.run()
    (worker,) = thread_ids() - {os.getpid()}
    for thread in (os.getpid(), worker):
        os.sched_setaffinity(thread, {min(os.sched_getaffinity(0))})

    def turns():
        return sum(
            map(int, re.findall(r"ctxt_switches:\s*(\d+)", Path(f"/proc/self/task/{worker}/status").read_text()))
        )

    for _ in range(20):
        operator.run()
    time.sleep(0.6)  # Longer than any rest, and than the worker stays awake.
    before = turns()
    for _ in range(300):
        operator.run()
    return (turns() - before) / 300


@needs_two_threads
@pytest.mark.parametrize("threads", [None, 2])
def test_a_worker_that_keeps_runs_waiting_is_rested_and_tried_again(openmp, threads):
    openmp("OMP_NUM_THREADS", "2")
    openmp("OMP_WAIT_POLICY", "active")
    openmp("GOMP_SPINCOUNT", "3000000")  # A thread that waits then keeps the core, in GNU's runtime ...
    openmp("KMP_USE_YIELD", "0")  # ... and in LLVM's.
    openmp("KMP_BLOCKTIME", "30")
    assert 0 < share_of_runs_that_wake_a_worker(threads) < 0.25


def test_threads_is_an_upper_bound(openmp):
    assert busy_threads(1, threads=1) == 1


@needs_two_threads
@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("MaxPool", (3000, 3000), "float32"),
        ("AvgPool", (6000, 6000), "uint8"),
        ("GlobalAvgPool", (3000, 3000), "float32"),
        ("GlobalMaxPool", (6000, 6000), "uint8"),
    ],
)
def test_a_single_plane_uses_two_threads(openmp, name, shape, dtype):
    assert busy_threads(2, name, shape, dtype, layout="HW", threads=2) == 2


@needs_two_threads
def test_the_argmax_of_a_whole_plane_uses_two_threads(openmp):
    assert busy_threads(2, "ArgmaxPool", (3000, 3000), layout="HW", kernel=3000, threads=2) == 2


@isolated(fresh=True)
def compare_thread_counts(counts, *, target=None):
    rng = np.random.default_rng(0)
    shapes = {"W": (700_001,), "HW": (1021, 769), "NHWC": (3, 113, 127, 19), "NCHW": (1, 5, 401, 397)}
    for layout, shape in shapes.items():
        # Mixed signs and magnitudes make a float sum depend on its order; few distinct codes make many ties.
        floats = (rng.standard_normal(shape) * 10 ** rng.uniform(-2, 2, shape)).astype(np.float32)
        codes = rng.integers(0, 256, shape, np.uint8)
        for name in OPERATORS:
            arguments = required_arguments(name) | {"layout": layout}
            if "kernel" in arguments:
                arguments |= {"kernel": 5, "stride": 3, "padding": 2}
            for x in [floats] if "Rms" in name or "Lp" in name else [floats, codes]:
                results = [parts(getattr(qpool, name)(**arguments, threads=count)(x)) for count in counts]
                bits = {b"".join(part.tobytes() for part in result) for result in results}
                assert len(bits) == 1, f"{name} on {layout} {x.dtype}"


def test_same_bits_at_any_thread_count(openmp, target):
    openmp("OMP_NUM_THREADS", "7")
    compare_thread_counts([1, 2, 3, 7], target=target)


def test_same_bits_when_openmp_grants_fewer_threads_than_asked(openmp):
    openmp("OMP_NUM_THREADS", "4")
    openmp("OMP_THREAD_LIMIT", "1")
    compare_thread_counts([1, 4])


def test_threads_meet_at_no_barrier_but_that_of_their_region(openmp):
    """machine.h removes the one that Cython's prange would add, which costs GNU OpenMP a system call on each run."""
    assert b"GOMP_barrier" not in Path(engine.__file__).read_bytes()


@isolated()
def test_every_loop_fits_a_small_stack(target, rng):
    """musl gives a thread 128 KB."""
    cases = [(name, *random_case(rng, name)) for name in OPERATORS for _ in range(20)]
    for name, dtype in itertools.product(["AvgPool", "MaxPool"], ["float32", "float64", "int32", "uint8"]):
        cases.append((name, {"kernel": 101, "stride": 1}, np.ones((120, 1000), dtype)))
    threading.stack_size(128 * 1024)
    with ThreadPoolExecutor(1) as small:
        for name, arguments, x in cases:
            operator = getattr(qpool, name)(**arguments)
            for actual, expected in zip(parts(small.submit(operator, x).result()), parts(operator(x)), strict=True):
                assert_array_equal(actual, expected)
