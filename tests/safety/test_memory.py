"""Nothing is freed early or kept for ever, and little is allocated."""

import contextlib
import ctypes
import gc
import sys
import weakref

import numpy as np
import pytest

import qpool
from tests.safety.cases import required_arguments
from tests.safety.isolation import isolated, linux_only, memory_cap, memory_status
from tests.tunings import forget_plans

pytestmark = linux_only

MEGABYTE = 2**20


@pytest.mark.parametrize("dtype", ["=f4", ">f4"], ids=["direct", "staged"])
@pytest.mark.parametrize("release", ["setup", "delete"])
@isolated()
def test_bound_arrays_live_exactly_as_long_as_the_binding(release, dtype):
    x, out = np.full((512, 512), 3, dtype), np.zeros((256, 256), np.float32)
    watched = [weakref.ref(x), weakref.ref(out)]
    operator = qpool.MaxPool(2).setup(x, out=out)
    del x, out
    gc.collect()
    assert all(array() is not None for array in watched)
    assert (operator.run() == 3).all()
    operator = operator.setup(np.ones((2, 2))) if release == "setup" else None
    gc.collect()
    assert all(array() is None for array in watched)


def test_a_one_shot_call_keeps_no_array():
    operator = qpool.MaxPool(2)
    x = np.ones((8, 8), np.float32)
    watched = [weakref.ref(array) for array in (x, operator(x), qpool.max_pool(x, 2))]
    del x
    gc.collect()
    assert all(array() is None for array in watched)


@pytest.mark.parametrize("calls", [16_000, pytest.param(80_000, marks=pytest.mark.slow)])
@isolated(fresh=True, timeout=600)
def test_ever_changing_shapes_leak_nothing(rng, calls):
    x = np.ones((5, 53, 53, 8), np.float32)
    average, argmax = qpool.AvgPool(3, 2, 1, layout="NHWC"), qpool.ArgmaxPool(2, layout="NHWC")

    def make_calls(numbers):
        for number in map(int, numbers):
            batch, height, width, channels = np.unravel_index(number, (5, 50, 50, 8))
            view = x[: batch + 1, : height + 4, : width + 4, : channels + 1]
            match number % 5:
                case 0:
                    average(view)
                case 1:
                    argmax.setup(view).run()
                case 2:
                    qpool.avg_pool(view, 2, divisor=number, layout="NHWC")  # the parameters never repeat either
                case 3:
                    qpool.global_max_pool(view, layout="NHWC")
                case 4:
                    with contextlib.suppress(ValueError):
                        average.setup(view, out=x)
        gc.collect()
        return np.array([memory_status("VmRSS"), sys.getallocatedblocks()])

    numbers = rng.permutation(100_000)
    with_caches_full = make_calls(numbers[: calls // 4])
    resident, objects = make_calls(numbers[-calls:]) - with_caches_full
    assert resident < 50 * calls
    assert objects < 0.15 * calls  # one object lost by each call of one kind would make 0.2


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
@isolated()
def test_a_memory_mapped_file_is_not_copied(tmp_path, mode):
    shape = (8192, 8192)
    np.memmap(tmp_path / "input", np.uint16, "w+", shape=shape)[-1, -1] = 7
    x = np.memmap(tmp_path / "input", np.uint16, mode, shape=shape)
    operator = qpool.MaxPool(16, threads=1)
    with memory_cap(x.nbytes // 4):
        for result in (operator(x), operator.setup(x).run()):
            assert result[-1, -1] == result.sum() == 7


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("name", "arguments", "layout", "shape", "dtype", "view"),
    [
        ("MaxPool", {"kernel": 3, "stride": 2, "padding": 1}, "NHWC", (1, 512, 512, 32), "f4", np.asarray),
        ("MaxPool", {"kernel": 63, "stride": 1, "padding": "same"}, "HW", (2048, 4096), "f4", np.asarray),
        ("MaxPool", {"kernel": 63, "stride": 1, "padding": "same"}, "DHW", (160, 160, 160), "f4", np.asarray),
        ("AvgPool", {"kernel": 301, "stride": 1, "ignore": 0}, "HW", (1024, 2048), "f4", np.asarray),
        ("MaxPool", {}, "NCHW", (2, 512, 512, 16), "f4", lambda x: x.transpose(0, 3, 1, 2)),
        ("MaxPool", {}, "NHWC", (1, 2048, 4096, 4), "u1", lambda x: x[..., :3]),
        ("AvgPool", {}, "DHW", (256, 256, 256), "u2", np.transpose),
        ("AvgPool", {"kernel": 3, "stride": 2}, "W", (2**25,), "u1", np.asarray),
        ("AvgPool", {"kernel": 3, "padding": 1, "ignore": np.nan}, "HW", (2048, 4096), "f4", np.asarray),
        ("AvgPool", {"kernel": 3, "stride": 1}, "DHW", (4, 2048, 2048), "f2", np.asarray),
        ("ArgmaxPool", {}, "NCHW", (2, 16, 512, 512), "f4", np.asarray),
        ("ArgmaxPool", {"kernel": 31, "stride": 2}, "NCDHW", (1, 64, 48, 48, 48), "f4", np.asarray),
        ("GlobalAvgPool", {}, "HW", (4096, 8192), "u1", np.asarray),
        ("GlobalAvgPool", {}, "NWC", (1, 4, 2**23), "u1", np.asarray),
        ("AdaptiveAvgPool", {"output_size": 7}, "NCHW", (1, 2, 2048, 2048), "f4", np.asarray),
    ],
)
def test_working_memory_is_small(name, arguments, layout, shape, dtype, view, threads):
    x = view(np.ones(shape, dtype))
    arguments = required_arguments(name) | arguments | {"layout": layout, "threads": threads}
    out = getattr(qpool, name)(**arguments)(x)  # makes the result, the code and the threads resident
    forget_plans()  # or that call's scratch memory would serve again
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # or freed memory could be used again unnoticed
    with open("/proc/self/clear_refs", "w") as control:
        control.write("5")  # restarts the high-water mark
    before = memory_status("VmRSS")
    operator = getattr(qpool, name)(**arguments).setup(x, out=out)
    operator.run()
    assert memory_status("VmHWM") - before <= max(0.05 * x.nbytes, 4 * MEGABYTE * threads)
