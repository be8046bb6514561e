"""qpool's other speed targets: call overhead, large windows, large arrays, views, memory and threading."""

import multiprocessing
import re
import timeit
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import qpool
from qpool._planning.jobs import forget_plans

from . import arrays, report, timing
from .cases import Case, load
from .contestants.qpool import bind, create, empty_results, geometry, version
from .report import format_ratio, format_time

MEGABYTE = 1e6

# Each input is about 100 MB, which is past the last-level cache of most CPUs.
LARGE_CASES = (
    Case("max 3/2", "max", "float32", "NHWC", (32, 112, 112, 64), 3, 2, 1),
    Case("avg 2/2", "avg", "float32", "NCHW", (32, 64, 112, 112), 2, 2, 0),
    Case("avg 2/2", "avg", "uint8", "HWC", (4000, 8000, 3), 2, 2, 0),
    Case("max 31/1", "max", "uint8", "HW", (10000, 10000), 31, 1, 15),
    Case("avg 2/2", "avg", "uint16", "DHW", (192, 512, 512), 2, 2, 0),
    Case("avg 4/4 ignoring NaN", "avg", "float32", "HW", (5000, 5000), 4, 4, 0, ignore_nan=True),
    Case("max 4/4", "max", "float32", "W", (25_000_000,), 4, 4, 0),
    Case("global avg", "global_avg", "uint8", "NHWC", (1000, 7, 7, 2048)),
)


def window_cost(thread_counts, rounds):
    """Stride-1 max and min, one thread: window 63 should cost at most 3x window 7."""
    rows = []
    padded = (
        ("max", "uint8", "HW", (1024, 1024)),
        ("min", "uint8", "HWC", (512, 512, 3)),
        ("max", "int8", "NHWC", (1, 128, 128, 64)),
        ("min", "uint16", "HW", (1024, 1024)),
        ("max", "float16", "NCHW", (1, 8, 256, 256)),
        ("max", "float32", "HW", (1024, 1024)),
        ("min", "float32", "NCHW", (1, 16, 128, 128)),
        ("max", "float32", "NHWC", (1, 128, 128, 32)),
        ("max", "float32", "NCW", (4, 16, 16000)),
        ("max", "uint8", "DHW", (128, 128, 128)),
        ("max", "float32", "DHW", (128, 128, 128)),
        ("max", "float32", "DHW", (256, 256, 256)),
    )
    unpadded = (padded[0], padded[-1], ("max", "float32", "DHW", (256, 512, 512)))
    for pads, shapes in ((True, padded), (False, unpadded)):
        for operator, dtype, layout, shape in shapes:
            name = operator if pads else f"unpadded {operator}"
            pair = [Case(name, operator, dtype, layout, shape, size, 1, pads * (size // 2)) for size in (7, 63)]
            x = _input(pair[0])
            small, large = timing.interleave([bind(case, 1, x).run for case in pair], rounds)
            rows.append([_describe(pair[0]), format_time(small), format_time(large), format_ratio(large / small)])
    return ["case", "window 7 µs", "window 63 µs", "ratio"], rows


def size_cost(thread_counts, rounds):
    """Out of cache, one thread: the cost of an element should stay level with the first axis ten times as long."""
    rows = []
    for case in LARGE_CASES:
        pair = [case, replace(case, shape=(10 * case.shape[0], *case.shape[1:]))]
        times = timing.interleave([bind(each, 1, _input(each)).run for each in pair], min(rounds, 3))
        small, large = (1e3 * time / np.prod(each.shape) for time, each in zip(times, pair, strict=True))
        rows.append([_describe(case), f"{small:.3f}", f"{large:.3f}", format_ratio(large / small)])
    return ["case", "ns an element", "at 10x", "ratio"], rows


def awkward_input(thread_counts, rounds):
    """A 2 x 2 pool of a 600 x 800 image, one thread: a view, or missing data, against a clean copy with none."""
    rows = []
    for dtype in ("uint8", "float32"):
        rgba = _input(Case("", "max", dtype, "HWC", (600, 800, 4)))[0]
        rgb = arrays.aligned_copy(rgba[..., :3])
        inputs = [
            ("rgba[..., :3]", rgba[..., :3], None),
            ("bgra[..., 2::-1]", rgba[..., 2::-1], None),
            ("bgr[..., ::-1]", rgb[..., ::-1], None),
            ("rgb[:, ::-1]", rgb[:, ::-1], None),
            ("ignore", rgb, 7 if dtype == "uint8" else np.nan),
        ]
        for kind in (qpool.MaxPool, qpool.AvgPool):
            runs = [kind(2, layout="HWC", ignore=ignore, threads=1).setup(x).run for _, x, ignore in inputs]
            clean, *times = timing.interleave([kind(2, layout="HWC", threads=1).setup(rgb).run, *runs], rounds)
            rows.append([f"{kind.__name__} {dtype}", format_time(clean), *(f"{time / clean:.1f}" for time in times)])
    return ["case", "clean µs", *(name for name, *_ in inputs)], rows


def memory(thread_counts, rounds):
    """Peak memory of setup and run beyond the result: at most 5% of the input or 4 MB a thread, whichever is more."""
    threads = max(thread_counts)
    rows = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh_process:
        for case in LARGE_CASES:
            size, extra = fresh_process.submit(_extra_memory, case, threads).result()
            allowed = max(0.05 * size, 4 * MEGABYTE * threads)
            amounts = [f"{amount / MEGABYTE:.1f}" for amount in (size, extra, allowed)]
            rows.append([_describe(case), *amounts, format_ratio(extra / allowed)])
    return ["case", "input MB", "extra MB", f"allowed MB, {report.threads_label(threads)}", "ratio"], rows


def threading(thread_counts, rounds):
    """Automatic threading: the speed-up of threads=None over threads=1 should never be under 1x."""
    rows = []
    for side in (8, 16, 32, 64, 128, 256):
        for case in (
            Case("max 3/2", "max", "float32", "NHWC", (1, side, side, 32), 3, 2, 1),
            Case("avg 3/1", "avg", "float32", "NCHW", (1, 16, side, side), 3, 1, 1),
            Case("max 2/2", "max", "uint8", "HW", (8 * side, 8 * side), 2, 2, 0),
            Case("global avg", "global_avg", "uint8", "NHWC", (1, side, side, 128)),
        ):
            x, results = _input(case), empty_results(case)
            one, automatic = timing.interleave([bind(case, threads, x, results).run for threads in (1, None)], rounds)
            rows.append([_describe(case), format_time(one), format_time(automatic), format_ratio(one / automatic)])
    return ["case", "threads=1 µs", "threads=None µs", "speed-up"], sorted(rows, key=lambda row: row[0].split(",")[0])


def seldom_threading(thread_counts, rounds):
    """The same for a run every 30 ms, which finds OpenMP's workers asleep and the caches cold."""
    rows = []
    for channels in (32, 128, 512, 2048):
        case = Case("max 3/2", "max", "float32", "NHWC", (1, 56, 56, channels), 3, 2, 1)
        x, results = _input(case), empty_results(case)
        runs = [bind(case, threads, x, results).run for threads in (1, 2, None)]
        one, two, automatic = timing.after_pauses(runs, 5 * rounds, 0.03)
        rows.append([_describe(case), *map(format_time, (one, two, automatic)), format_ratio(one / automatic)])
    return ["case", "threads=1 µs", "threads=2 µs", "threads=None µs", "speed-up"], rows


def one_shot_calls(thread_counts, rounds):
    """The table's cases of under 4 MB, one thread: what a call adds to run(), on a recent shape and on a new one."""
    rows = []
    for case in load("cases.csv"):
        x = case.in_layout(_input(case))
        if x.nbytes < 4 * MEGABYTE:
            operator, function = create(case, 1).setup(x), getattr(qpool, f"{case.operator}_pool")
            once = partial(function, x, *geometry(case), layout=case.layout, threads=1)
            calls = [operator.run, partial(operator, x), once]
            run, *others = timing.interleave(calls, rounds)
            first = min(timeit.repeat(calls[1], forget_plans, number=1, repeat=rounds)) * 1e6
            rows.append([case.name, format_time(run), *(f"{time - run:+.1f}" for time in (*others, first))])
    return ["case", "run() µs", "op(x)", "function", "new shape"], rows


def call_overhead(thread_counts, rounds):
    """Tiny input, one thread: op(x) should be no slower than PyTorch, and a one-call function under 15 µs."""
    import torch

    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    rows = []
    for operator in ("max", "avg"):
        for layout in ("NHWC", "NCHW"):
            case = Case(f"{operator} 2/2", operator, "float32", layout, (1, 8, 8, 8), 2, 2, 0)
            x = _input(case)
            tensor = torch.from_numpy(x).movedim(layout.index("C"), 1)
            calls = [
                bind(case, None, x).run,
                partial(create(case, None), x),
                partial(getattr(qpool, f"{operator}_pool"), x, 2, layout=layout),
                partial(getattr(torch.nn.functional, f"{operator}_pool2d"), tensor, 2),
            ]
            times = timing.interleave(calls, rounds)
            rows.append([_describe(case), *map(format_time, times), format_ratio(times[3] / times[1])])
    return ["case", "run() µs", "op(x) µs", "function µs", "PyTorch µs", "PyTorch / op(x)"], rows


def print_all(pattern, thread_counts, rounds):
    """Print the sections whose function names match a regular expression."""
    # call_overhead comes last, because it lowers OpenMP's thread limit for the whole process.
    sections = (window_cost, size_cost, awkward_input, memory, threading, seldom_threading)
    sections += (one_shot_calls, call_overhead)
    selected = [section for section in sections if re.search(pattern, section.__name__)]
    if not selected:
        raise SystemExit(f"{pattern!r} matches none of {', '.join(section.__name__ for section in sections)}")
    for section in selected:
        title = section.__name__.replace("_", " ").capitalize()
        print(f"### {title}\n\n{section.__doc__}\n\n{report.table(*section(thread_counts, rounds))}\n", flush=True)
    print(f"{report.machine()}. qpool {version()}; numpy {np.__version__}.")


def _describe(case):
    return f"{case.name} {case.dtype} {case.layout}, {'x'.join(map(str, case.shape))}"


def _input(case):
    """Repeat a short random block: quick for a gigabyte, and with no temporary to raise the peak memory."""
    block = arrays.random_input(replace(case, operator="max", layout="W", shape=(65521,))).reshape(-1)
    x = arrays.aligned_empty(case.stored_shape(case.sizes), case.dtype)
    flat = x.reshape(-1)
    for start in range(0, flat.size, block.size):
        flat[start : start + block.size] = block[: flat.size - start]
    return x


def _extra_memory(case, threads):
    """The input's bytes, and the growth in peak resident bytes. Needs a fresh process."""
    x, results = _input(case), empty_results(case)
    for result in results:
        result.fill(1)
    before = _status_bytes("VmRSS")
    bind(case, threads, x, results).run()
    return x.nbytes, _status_bytes("VmHWM") - before


def _status_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])
