"""PyTorch tensors, DLPack objects and buffers are pooled in place, as input and as `out`."""

import array
import contextlib
import ctypes
import gc
import mmap
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qpool

SIZE = 2**24  # four times the working memory that one thread may use


class OnlyDLPack:
    def __init__(self, source):
        self._source = source

    def __dlpack__(self, **options):
        return self._source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._source.__dlpack_device__()


def tensor(size):
    torch = pytest.importorskip("torch")
    container = torch.zeros(size, dtype=torch.uint8)
    return container, container.numpy()


def dlpack(size):
    memory = np.zeros(size, np.uint8)
    return OnlyDLPack(memory), memory


def buffer(create):
    def make(size):
        container = create(size)
        return container, np.frombuffer(container, np.uint8)

    return make


# Each makes a container of so many bytes, and an ndarray on the same memory.
CONTAINERS = {
    "tensor": tensor,
    "dlpack": dlpack,
    "bytearray": buffer(bytearray),
    "memoryview": buffer(lambda size: memoryview(bytearray(size))),
    "array": buffer(lambda size: array.array("B", bytes(size))),
    "ctypes": buffer(lambda size: (ctypes.c_uint8 * size)()),
    "mmap": buffer(lambda size: mmap.mmap(-1, size)),
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@contextlib.contextmanager
def nothing_copied():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < SIZE // 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("route", ["function", "call", "run"])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_container_is_read_and_written_in_place(rng, kind, route):
    (x, x_memory), (out, out_memory) = CONTAINERS[kind](SIZE), CONTAINERS[kind](SIZE - 1)
    operator = qpool.MaxPool(2, 1, threads=1)
    with nothing_copied():
        pool = {
            "function": lambda: qpool.max_pool(x, 2, 1, threads=1, out=out),
            "call": lambda: operator(x, out=out),
            "run": operator.setup(x, out=out).run,
        }[route]
    x_memory[...] = rng.integers(0, 256, SIZE, np.uint8)  # after setup(), so that a copy made there is stale
    with nothing_copied():
        assert pool() is out
    assert np.array_equal(out_memory, np.maximum(x_memory[:-1], x_memory[1:]))


@pytest.mark.parametrize("kind", CONTAINERS)
def test_binding_keeps_a_container_alive_and_a_fresh_result_is_an_ndarray(kind):
    x, memory = CONTAINERS[kind](SIZE)
    memory[-1] = 9
    operator = qpool.GlobalMaxPool().setup(x)
    assert type(operator(x)) is np.ndarray
    del x, memory
    gc.collect()
    assert type(operator.run()) is np.ndarray
    assert operator.run().item() == 9


@pytest.mark.parametrize("wrap", [memoryview, OnlyDLPack])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda x: x[1:, :4]], ids=["C", "Fortran", "sliced"])
def test_shape_dtype_and_strides_come_from_the_container(rng, wrap, view):
    x = view(rng.random((7, 10), np.float32))
    assert_array_equal(qpool.max_pool(wrap(x), 2), qpool.max_pool(x, 2), strict=True)


@pytest.mark.parametrize("wrap", [bytes, lambda data: memoryview(data).toreadonly()], ids=["bytes", "memoryview"])
def test_read_only_buffer_is_an_input_but_not_an_out(wrap):
    assert_array_equal(qpool.max_pool(wrap(bytearray([1, 5, 3, 2])), 2), np.uint8([5, 3]), strict=True)
    out = wrap(bytearray(2))
    with pytest.raises((TypeError, ValueError), match="out"):
        qpool.max_pool(np.ones(4, np.uint8), 2, out=out)
    assert not any(out)


@pytest.mark.parametrize("wrap", [memoryview, OnlyDLPack])
def test_overlap_is_found_across_containers(wrap):
    x = np.arange(8, dtype=np.uint8)
    with pytest.raises(ValueError, match="out"):
        qpool.max_pool(x, 2, out=wrap(x[:4]))


def test_bound_buffer_cannot_be_resized_or_closed():
    x, out = bytearray(8), mmap.mmap(-1, 4)
    operator = qpool.MaxPool(2).setup(x, out=out)
    for free in (x.clear, out.close):
        with pytest.raises(BufferError):
            free()
    assert operator.run() is out


def test_bound_tensor_cannot_be_reallocated(torch):
    x, out = torch.ones(8, 8), torch.zeros(4, 4)
    operator = qpool.MaxPool(2).setup(x, out=out)
    for bound in (x, out):
        with pytest.raises(RuntimeError, match="not resizable"):
            bound.untyped_storage().resize_(2**20)
    assert operator.run() is out


@pytest.mark.parametrize("memory_format", ["contiguous_format", "channels_last"])
def test_tensor_of_feature_maps_is_not_copied(rng, torch, memory_format):
    x = torch.from_numpy(rng.random((4, 16, 256, 256), np.float32))
    x = x.contiguous(memory_format=getattr(torch, memory_format))
    expected = torch.nn.functional.max_pool2d(x, 3, 1, 1)
    out = torch.zeros_like(x)
    with nothing_copied():
        qpool.max_pool(x, 3, 1, 1, layout="NCHW", threads=1, out=out)
    assert torch.equal(out, expected)


def test_tensors_carry_indices_both_ways(rng, torch):
    x = torch.from_numpy(rng.random((2, 3, 8, 8), np.float32))
    expected = torch.nn.functional.max_pool2d(x, 2, return_indices=True)
    values, indices = map(torch.zeros_like, expected)
    result = qpool.argmax_pool(x, 2, layout="NCHW", out=(values, indices))
    assert result[0] is values
    assert result[1] is indices
    restored = qpool.MaxUnpool(2, layout="NCHW")(values, indices, x.shape, out=torch.ones_like(x))
    assert torch.equal(restored, torch.nn.functional.max_unpool2d(*expected, 2))


@pytest.mark.parametrize("unviewable", ["bfloat16", "meta", "to_sparse"])
def test_tensor_that_numpy_cannot_view_is_a_type_error(torch, unviewable):
    x = torch.ones(4, 4)
    with pytest.raises(TypeError, match="MaxPool"):
        qpool.MaxPool(2)(x.to("meta") if unviewable == "meta" else getattr(x, unviewable)())
