"""A call like a recent one takes over its workspace, which must change no answer and excuse no bad argument."""

import collections
import gc
import sys
import traceback
import tracemalloc
import weakref

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import qpool
from qpool._planning import jobs
from tests import arrays
from tests.arrays import FUNCTIONS, assert_pooled, assert_same, operator_class, parts, refused
from tests.tunings import forget_plans

Size = collections.namedtuple("Size", "rows columns")  # PyTorch's sizes are tuples of their own class too.


@pytest.fixture
def planned(monkeypatch):
    """The job of each call that had to look for a plan."""
    forget_plans()
    found, prepare = [], jobs.prepare

    def watched(job, *forms):
        found.append(job)
        return prepare(job, *forms)

    watched.cache_clear = prepare.cache_clear
    monkeypatch.setattr(jobs, "prepare", watched)
    return found


def shifted(x, elements):
    """Give a copy of x that starts so far into its buffer."""
    view = np.empty(x.size + elements, x.dtype)[elements:].reshape(x.shape)
    view[...] = x
    return view


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(("shape", "layout"), [((2, 7, 9, 5), "NHWC"), ((3, 40, 33, 37), "NCHW")], ids=str)
def test_each_call_reads_and_writes_its_own_arrays(target, sharing, planned, rng, name, shape, layout, threads):
    options = {**FUNCTIONS[name], "layout": layout}
    shares = [0, 0, 0.02, 0, 0]
    inputs = [arrays.sprinkle(rng, arrays.random(rng, shape), np.nan, share) for share in shares]
    inputs = [shifted(x, number) for number, x in enumerate(inputs)]
    results = [getattr(qpool, name)(x, **options, threads=threads) for x in inputs]
    assert len(planned) == 1
    for x, result in zip(inputs, results, strict=True):
        assert_pooled(result, name, x, **options)
        assert all(type(part) is np.ndarray and part.flags.writeable for part in parts(result))


@pytest.mark.parametrize("arrangement", arrays.WRITABLE)
@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "argmax_pool"])
def test_each_call_fills_its_own_out(planned, rng, name, arrangement):
    operator = operator_class(name)(3, 2, 1, layout="NHWC")
    inputs = [arrays.arrange(arrays.random(rng, (2, 9, 11, 3)), arrangement) for _ in range(3)]
    expected = [operator(x) for x in inputs]
    for x, answer in zip(inputs, expected, strict=True):
        outs = [arrays.arrange(np.zeros_like(part), arrangement) for part in parts(answer)]
        with arrays.only_view_written(*outs):
            result = operator(x, out=tuple(outs) if len(outs) == 2 else outs[0])
        assert type(result) is type(answer)
        assert all(part is out for part, out in zip(parts(result), outs, strict=True))
        assert_pooled(result, name, x, 3, 2, 1, layout="NHWC")
    assert len(planned) == 2


@pytest.mark.parametrize("name", ["max_pool", "argmax_pool"])
def test_a_large_result_is_aligned_and_far_from_its_input_within_a_page(rng, name):
    data = arrays.random(rng, (100, 128))
    for elements in range(0, 1100, 37):
        x = shifted(data, elements)
        result = getattr(qpool, name)(x, 3, 1, 1)
        for part in parts(result):
            start, block = part.ctypes.data, part.base
            assert start % 64 == 0
            assert 2048 < (start - x.ctypes.data) % 4096 < 3072
            assert 0 <= start - block.ctypes.data <= block.nbytes - part.nbytes
    assert_pooled(result, name, x, 3, 1, 1)


def test_out_in_any_container_is_recognised(planned, rng):
    for _ in range(3):
        x, values, indices = arrays.random(rng, 8), memoryview(np.zeros(4, "f4")), memoryview(np.zeros(4, int))
        assert qpool.max_pool(x, 2, out=values) is values
        assert_pooled(np.asarray(values), "max_pool", x, 2)
        result = qpool.argmax_pool(-x, 2, out=[values, indices])
        assert result.values is values
        assert result.indices is indices
        assert_pooled((np.asarray(values), np.asarray(indices)), "argmax_pool", -x, 2)
    assert len(planned) == 2


def test_an_argmax_result_given_as_out_is_returned_each_time():
    x, operator = np.arange(8.0), qpool.ArgmaxPool(2)
    out = operator(x)
    assert all(operator(x, out=out) is out for _ in range(3))


@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "argmax_pool"])
def test_one_operator_tells_every_form_apart(planned, rng, name):
    operator, bytes_ = operator_class(name)(2), rng.integers(0, 60, (12, 40), np.uint8)
    inputs = [bytes_.view(dtype) for dtype in ("u1", "i1", "f2", "u2", "i2", "f4", "i4", ">f4", ">i4", "f8")]
    inputs += [arrays.arrange(inputs[5], each) for each in ("fortran", "unaligned", "reversed", "stepped")]
    inputs += [inputs[5][:6], inputs[5].reshape(10, 12), inputs[5].reshape(-1)]
    for x in inputs * 3:
        assert_pooled(operator(x), name, x, 2)
    assert len(planned) == len(inputs)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: qpool.MaxPool([2, 3], clamp=(0.5, np.float32(9)))(x),
        lambda x: qpool.avg_pool(x, np.int64(2), padding=[(1, 0), 1], dtype=np.float64),
        lambda x: qpool.adaptive_avg_pool(x, (None, 2), dtype=np.dtype("f4")),
        lambda x: qpool.avg_pool(x.astype("u1"), 2, input_quant=qpool.Quant(0.5, 3)),
        lambda x: qpool.max_unpool(x, np.zeros(x.shape, int), [8, 12], 2),
        lambda x: qpool.max_unpool(x, np.zeros(x.shape, int), Size(8, 12), 2),
        lambda x: qpool.compat.onnx.create("MaxPool", kernel_shape=[2])(x[None]),
        lambda x: qpool.max_pool(memoryview(x), 2),
    ],
)
def test_equal_arguments_are_recognised(planned, rng, make):
    inputs = [100 * rng.random((4, 6), "f4") for _ in range(3)]
    results = [make(x) for x in inputs]
    assert len(planned) == 1
    for x, result in zip(inputs, results, strict=True):
        forget_plans()
        assert_same(result, make(x))


def test_unequal_arguments_are_told_apart():
    x, values, indices = np.arange(12.0).reshape(1, 1, 12), np.array([5, 7]), np.array([1, 0])
    for kernel in [2, 3] * 3:
        for shape in ([kernel], np.array([kernel])):
            operator = qpool.compat.onnx.create("MaxPool", kernel_shape=shape, strides=shape)
            assert_same(operator(x), x[..., kernel - 1 :: kernel])
        assert qpool.max_unpool(values, indices, (5,), 2, kernel, index="window").tolist().index(7) == kernel


def test_a_function_works_under_a_debugger():
    def look_at_every_frame(frame, *_):
        seen.extend(name for each, _ in traceback.walk_stack(frame) for name in each.f_locals)
        return look_at_every_frame

    seen, earlier = [], sys.gettrace()
    sys.settrace(look_at_every_frame)
    try:
        result = qpool.max_pool(np.arange(4), np.array([2]))
    finally:
        sys.settrace(earlier)
    assert "ceil_mode" in seen
    assert result.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"kernel": 1}, {"kernel": True}),
        ({"kernel": (2, 2)}, {"kernel": (2, 2.0)}),
        ({"kernel": [2, 2]}, {"kernel": [2, np.float32(2)]}),
        ({"kernel": 2, "padding": [(1, 1), 0]}, {"kernel": 2, "padding": [(1, True), 0]}),
        ({"kernel": 2, "ceil_mode": 1}, {"kernel": 2, "ceil_mode": 1.0}),
    ],
)
def test_an_equal_argument_of_the_wrong_type_is_still_refused(good, bad):
    qpool.max_pool(np.zeros((4, 4)), **good)
    with refused(TypeError):
        qpool.max_pool(np.zeros((4, 4)), **bad)


@pytest.mark.parametrize("container", [list, np.array])
def test_an_argument_that_was_changed_in_place_is_read_again(container):
    x, kernel, shape = np.arange(12.0), container([2]), container([4])
    for size in (2, 3, 4):
        kernel[0], shape[0] = size, size + 3
        assert_same(qpool.max_pool(x, kernel), x[size - 1 :: size])
        assert qpool.max_unpool(np.ones(2), np.arange(2), shape, 2).shape == (size + 3,)


def test_out_is_checked_at_each_call(planned):
    buffer, operator = np.zeros(12), qpool.MaxPool(2)
    for _ in range(2):
        operator(buffer[:8], out=buffer[8:])
        operator(buffer[11:3:-1], out=buffer[:4])
    assert len(planned) == 2
    buffer[...] = np.arange(12)
    for x, out in [(buffer[:8], buffer[7:11]), (buffer[3:11], buffer[:4]), (buffer[11:3:-1], buffer[1:5])]:
        with refused(ValueError, "overlap"):
            operator(x, out=out)
    frozen = buffer[8:]
    frozen.flags.writeable = False
    with refused(ValueError, "writable"):
        operator(buffer[:8], out=frozen)
    with refused(TypeError, "masked"):
        operator(buffer[:8], out=np.ma.array(buffer[8:]))
    with refused(TypeError, "masked"):
        operator(np.ma.array(buffer[:8]), out=buffer[8:])
    assert buffer.tolist() == list(range(12))


def test_every_pair_of_arrays_is_checked_for_overlap_at_each_call(planned):
    buffer = np.zeros(40, np.int64)
    argmax, unpool = qpool.ArgmaxPool(2), qpool.MaxUnpool(2)
    for _ in range(2):
        argmax(buffer[:8], out=(buffer[10:14], buffer[20:24]))
        unpool(buffer[:4], buffer[30:34], (8,), out=buffer[20:28])
    assert len(planned) == 2
    for values, indices in [(7, 20), (10, 7), (10, 13)]:
        with refused(ValueError, "overlap"):
            argmax(buffer[:8], out=(buffer[values : values + 4], buffer[indices : indices + 4]))
    for start in (3, 23):
        with refused(ValueError, "overlap"):
            unpool(buffer[:4], buffer[30:34], (8,), out=buffer[start : start + 8])


def test_unpooling_checks_the_indices_of_each_call(planned):
    operator = qpool.MaxUnpool(2)
    assert operator(np.array([5, 7]), np.array([1, 2]), (4,)).tolist() == [0, 5, 7, 0]
    assert operator(np.array([6, 8]), np.array([0, 3]), (4,)).tolist() == [6, 0, 0, 8]
    with refused(ValueError, "[0, 4)", "got 4"):
        operator(np.array([5, 7]), np.array([1, 4]), (4,))
    assert len(planned) == 1
    assert operator(np.array([5, 7]), np.array([0, 2]), (4,)).tolist() == [5, 0, 7, 0]


def test_like_operators_that_are_set_up_share_no_workspace(planned, rng):
    first, second = (qpool.AvgPool(3, 2, 1) for _ in range(2))
    for _ in range(4):
        inputs = [arrays.random(rng, (20, 30)) for _ in range(3)]
        first.setup(inputs[0])
        second.setup(inputs[1])
        results = [first(inputs[2]), second.run(), first.run()]
        for result, x in zip(results, inputs[::-1], strict=True):
            assert_pooled(result, "avg_pool", x, 3, 2, 1)
    assert len(planned) == 3


def test_a_spare_keeps_no_array_even_if_it_came_from_a_cycle(planned):
    x = np.arange(8.0)
    operator = qpool.ArgmaxPool(2).setup(x)
    operator.itself = operator
    watched = [weakref.ref(array) for array in (x, *operator.run())]
    del x, operator
    gc.collect()
    assert all(array() is None for array in watched)
    assert qpool.ArgmaxPool(2)(np.arange(8.0)[::-1].copy()).indices.tolist() == [0, 2, 4, 6]
    assert len(planned) == 1


def test_only_the_most_recent_kinds_of_call_are_kept(planned):
    x, operator = np.zeros(200), qpool.MaxPool(2)
    for size in range(2, 102):
        operator(x)
        operator(x[:size])
    planned.clear()
    operator(x)
    operator(x[:101])
    assert not planned
    operator(x[:2])
    assert planned


def test_calls_that_cannot_be_recognised_displace_no_spare(planned):
    qpool.max_pool(np.zeros(8), 2)
    for _ in range(100):
        qpool.max_unpool(np.ones(2), np.arange(2), np.array([4]), 2)
    planned.clear()
    qpool.max_pool(np.zeros(8), 2)
    assert not planned


def test_spares_hold_at_most_eight_megabytes(recipes):
    x = np.zeros((600, 1500), np.float32)
    tracemalloc.start()
    try:
        for rows in range(540, 600):
            qpool.max_pool(x[:rows], 151, 1, threads=1)
        held = tracemalloc.get_traced_memory()[0]
        forget_plans()
        held -= tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert sum(recipe.scratch_bytes for recipe in recipes) > 12e6
    assert 4e6 < held < 8.5e6  # The plans themselves take a little.


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
@pytest.mark.parametrize("ignore", [None, 3])
def test_one_thread_plays_the_calls_that_were_recorded_for_two(target, sharing, rng, name, ignore):
    for dtype, kernel, padding in [("uint8", 4, 1), ("float16", 2, 0), ("float32", 9, 4), ("float32", (41, 37), 0)]:
        x = arrays.random(rng, (2, 41, 37, 5), dtype)
        options = {"stride": 2, "padding": padding, "ignore": ignore, "layout": "NHWC"}
        operator = operator_class(name)(kernel, **options).setup(x)
        for late_nan in (False, True):
            x[...] = arrays.random(rng, x.shape, dtype)
            x[-1, -2, -2] = np.nan if late_nan and x.dtype.kind == "f" else 3
            with threadpool_limits(1, "openmp"):
                assert_pooled(operator.run(), name, x, kernel, **options)
