"""A forked child pools correctly, though it inherits OpenMP's state and any held lock without their threads.

qpool is imported inside the functions, because when it is first imported is part of what is tested.
"""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.safety.isolation import isolated, linux_only

pytestmark = linux_only

HANG_SECONDS = 30


def large_problem():
    """Return an array large enough to be shared between threads, and its 2x2 maxima."""
    x = np.random.default_rng(0).random((2048, 2048), np.float32)
    return x, np.maximum.reduce([x[::2, ::2], x[::2, 1::2], x[1::2, ::2], x[1::2, 1::2]])


def run_qpool():
    import qpool

    x, expected = large_problem()
    for threads in (2, None):
        assert_array_equal(qpool.max_pool(x, 2, threads=threads), expected)
        assert qpool.global_max_pool(x, threads=threads).item() == expected.max()


def run_torch():
    import torch

    torch.set_num_threads(2)
    torch.nn.functional.max_pool2d(torch.ones(4, 16, 256, 256), 2)


def in_os_fork(work):
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(HANG_SECONDS)
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status != -signal.SIGALRM, "the child hung"
    assert status == 0


def in_grandchild(work):
    in_os_fork(lambda: (work(), in_os_fork(work)))


def in_multiprocessing(work):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply_async(work).get(HANG_SECONDS)


def in_data_loader(work):
    from torch.utils.data import DataLoader

    options = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": HANG_SECONDS}
    assert list(DataLoader([0], collate_fn=lambda _: work(), **options)) == [None]


@pytest.mark.parametrize("in_child", [in_os_fork, in_grandchild, in_multiprocessing])
@isolated(fresh=True)
def test_child_and_parent_both_pool_after_threaded_qpool(in_child):
    run_qpool()
    in_child(run_qpool)
    run_qpool()


@isolated(fresh=True)
def fork_in_every_way(imports, warm_ups):
    for module in imports:
        importlib.import_module(module)
    for in_child in (in_os_fork, in_multiprocessing, in_data_loader):
        for warm_up in warm_ups:  # before each fork, since a fork handler may have dismissed the threads
            warm_up()
        assert ("qpool" in sys.modules) == ("qpool" in imports)
        in_child(run_qpool)


@pytest.mark.parametrize(
    ("imports", "warm_ups"),
    [
        # PyTorch bundles an OpenMP runtime. The order of the imports decides whose copy the process uses.
        pytest.param(["qpool", "torch"], [run_qpool, run_torch], id="both ran"),
        pytest.param(["torch", "qpool"], [run_torch], id="only torch ran"),
        pytest.param(["torch"], [run_torch], id="qpool first imported in the child"),
    ],
)
def test_child_pools_after_threaded_torch(imports, warm_ups):
    pytest.importorskip("torch")
    fork_in_every_way(imports, warm_ups)


@pytest.mark.parametrize("threads", [1, 2])
@isolated(fresh=True)
def test_child_uses_an_operator_that_another_thread_was_running(threads):
    import qpool

    x, expected = large_problem()
    out = np.empty_like(expected)
    operator = qpool.MaxPool(2, threads=threads).setup(x, out=out)
    finished = threading.Event()

    def keep_running():
        while not finished.is_set():
            operator.run()

    def use_inherited_operator():
        out[...] = 0
        assert_array_equal(operator.run(), expected)
        assert_array_equal(operator(x), expected)
        assert_array_equal(operator.setup(x[:64]).run(), expected[:32])

    # With no forced switches, this thread gets the GIL, and so forks, only while the other is inside run().
    sys.setswitchinterval(HANG_SECONDS)
    runner = threading.Thread(target=keep_running, daemon=True)
    runner.start()
    for _ in range(5):
        in_os_fork(use_inherited_operator)
    finished.set()
    runner.join()
    assert_array_equal(out, expected)
