"""Create, setup, run, call, copy and pickle, and the errors of each phase."""

import copy
import gc
import itertools
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qpool
from tests import arrays, reference
from tests.arrays import FUNCTIONS, assert_pooled, assert_same, operator_class, parts, refused

SHAPE = (2, 7, 9, 5)
DUPLICATES = [copy.copy, copy.deepcopy, pytest.param(lambda op: pickle.loads(pickle.dumps(op)), id="pickle")]
every_operator = pytest.mark.parametrize("name", FUNCTIONS)


def create(name):
    return operator_class(name)(**FUNCTIONS[name], layout="NHWC")


def assert_correct(actual, name, x):
    assert_pooled(actual, name, x, **FUNCTIONS[name], layout="NHWC")


@every_operator
def test_run_reads_the_current_input_into_the_same_result(target, rng, name):
    x, op = arrays.random(rng, SHAPE), create(name)
    assert op.setup(x) is op
    first = op.run()
    assert_correct(first, name, x)
    x[...] = arrays.random(rng, SHAPE)
    second = op.run()
    assert_correct(second, name, x)
    assert all(a is b for a, b in zip(parts(first), parts(second), strict=True))


@every_operator
def test_setup_again_with_any_batch_shape_or_dtype(target, rng, name):
    op, results = create(name), []
    for shape, dtype in [(SHAPE, "f4"), ((5, 7, 9, 5), "f4"), ((1, 12, 4, 70), "f2"), (SHAPE, "f8"), (SHAPE, "f8")]:
        x = arrays.random(rng, shape, dtype)
        results.append((op.setup(x).run(), x))
    for actual, x in results:
        assert_correct(actual, name, x)


@every_operator
def test_call_gives_a_fresh_result_and_leaves_the_binding_alone(target, rng, name):
    bound, first, second = (arrays.random(rng, SHAPE) for _ in range(3))
    op = create(name).setup(bound)
    results = [op(first), op(second), op.run()]
    for actual, x in zip(results, (first, second, bound), strict=True):
        assert all(type(part) is np.ndarray for part in parts(actual))
        assert_correct(actual, name, x)


@every_operator
def test_out_is_returned_and_setup_does_not_write_it(target, rng, name):
    x, op = arrays.random(rng, SHAPE), create(name)
    buffers = tuple(np.zeros_like(part) for part in parts(op(x)))
    out = buffers if len(buffers) == 2 else buffers[0]
    op.setup(x, out=out)
    assert not any(buffer.any() for buffer in buffers)
    function = getattr(qpool, name)
    for call in (op.run, lambda: op(x, out=out), lambda: function(x, **FUNCTIONS[name], layout="NHWC", out=out)):
        assert all(a is b for a, b in zip(parts(call()), buffers, strict=True))
        assert_correct(out, name, x)
        buffers[0][...] = 0


@every_operator
def test_run_before_setup_is_refused_even_after_a_call(name):
    op = create(name)
    op(np.zeros(SHAPE, np.float32))
    with refused(RuntimeError, operator_class(name).__name__, "setup"):
        op.run()


def test_unpool_run_before_setup_is_refused():
    with refused(RuntimeError, "MaxUnpool", "setup"):
        qpool.MaxUnpool(2).run()


@every_operator
def test_failed_setup_leaves_the_earlier_binding_usable(rng, name):
    x = arrays.random(rng, SHAPE)
    op = create(name).setup(x)
    for bad in (x[0], x.astype(np.complex64), x[:, :0]):
        with refused((TypeError, ValueError), operator_class(name).__name__):
            op.setup(bad)
    assert_correct(op.run(), name, x)


def test_binding_keeps_its_arrays_alive_until_the_next_setup():
    x, out = np.arange(4.0), np.empty(2)
    op, watched = qpool.MaxPool(2).setup(x, out=out), [weakref.ref(x), weakref.ref(out)]
    del x, out
    gc.collect()
    assert all(alive() is not None for alive in watched)
    assert op.run().tolist() == [1, 3]
    op.setup(np.zeros(4))
    gc.collect()
    assert all(alive() is None for alive in watched)


@every_operator
def test_output_shape_needs_no_array(name):
    for shape in (SHAPE, (0, 8, 8, 3), (1, 112, 113, 2)):
        expected = getattr(reference, name)(np.zeros(shape), **FUNCTIONS[name], layout="NHWC")
        assert create(name).output_shape(shape) == parts(expected)[0].shape
    with refused(ValueError, operator_class(name).__name__):
        create(name).output_shape((8, 8))


def test_keepdims_false_drops_the_pooled_axes():
    assert qpool.GlobalAvgPool(layout="NCHW", keepdims=False).output_shape(SHAPE) == (2, 7)
    whole = qpool.global_max_pool(np.eye(3), keepdims=False)
    assert (type(whole), whole.shape, whole.item()) == (np.ndarray, (), 1)


@every_operator
@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_duplicate_has_the_parameters_but_not_the_binding(rng, name, duplicate):
    x = arrays.random(rng, SHAPE)
    op = create(name).setup(x)
    twin = duplicate(op)
    assert (type(twin), repr(twin)) == (type(op), repr(op))
    with refused(RuntimeError):
        twin.run()
    assert_same(twin(x), op.run())


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_duplicate_keeps_every_option(rng, duplicate):
    options = {
        "kernel": (3, 2), "stride": (2, 1), "padding": ((1, 2), 1), "dilation": (1, 2), "ceil_mode": True,
        "input_quant": qpool.Quant(0.5, 3), "output_quant": qpool.Quant(0.4, 9), "rounding": "fixed_point",
        "clamp": (40, 200), "ignore": 7, "min_count": 2, "divisor": 5, "layout": "NHWC", "threads": 1,
    }  # fmt: skip
    x = arrays.sprinkle(rng, arrays.random(rng, SHAPE, "uint8"), 7, 0.3)
    assert_pooled(duplicate(qpool.AvgPool(**options))(x), "avg_pool", x, **options)
    unpool = duplicate(qpool.MaxUnpool(2, index="window"))
    assert unpool(np.array([5, 7]), np.array([1, 0], np.uint32), (4,)).tolist() == [0, 5, 7, 0]


def test_repr_shows_the_parameters():
    text = repr(qpool.AvgPool(13, stride=7, padding="same", layout="NHWC", rounding="floor", divisor=29))
    assert text.startswith("AvgPool(")
    assert all(fragment in text for fragment in ("13", "7", "same", "NHWC", "floor", "29"))


def test_later_changes_to_an_argument_do_not_reach_the_operator():
    kernel = [2, 2]
    op = qpool.MaxPool(kernel)
    kernel[0] = 4
    assert op(np.zeros((8, 8))).shape == copy.copy(op)(np.zeros((8, 8))).shape == (4, 4)


def test_numpy_integers_and_lists_are_accepted(rng):
    x = arrays.random(rng, (9, 9))
    assert_same(
        qpool.max_pool(x, np.int64(3), [2, np.int32(1)], [[1, 0], 1]), qpool.max_pool(x, 3, (2, 1), ((1, 0), 1))
    )


def test_earlier_call_does_not_excuse_an_equal_argument_of_the_wrong_type():
    x = np.zeros((4, 4))
    qpool.max_pool(x, 2)
    with refused(TypeError):
        qpool.max_pool(x, 2.0)


def test_one_operator_serves_many_threads(target, rng):
    inputs = [arrays.random(rng, (1, 40 + number % 2, 40, 32)) for number in range(8)]
    op = create("avg_pool").setup(inputs[0])
    expected = [op(x) for x in inputs]
    with ThreadPoolExecutor(4) as executor:
        runs = [executor.submit(op.run) for _ in range(8)]
        for actual, answer in zip(executor.map(op, inputs * 4), expected * 4, strict=True):
            assert_same(actual, answer)
    assert_same(runs[-1].result(), expected[0])
    assert all(run.result() is runs[0].result() for run in runs)


@pytest.mark.parametrize(
    ("operator", "argument", "value", "error"),
    [
        ("MaxPool", "kernel", 0, ValueError),
        ("MinPool", "kernel", -3, ValueError),
        ("MaxPool", "kernel", 2.5, TypeError),
        ("MaxPool", "kernel", None, TypeError),
        ("SumPool", "stride", 0, ValueError),
        ("AvgPool", "stride", 1.5, TypeError),
        ("MaxPool", "padding", -1, ValueError),
        ("MaxPool", "padding", 0.5, TypeError),
        ("MaxPool", "padding", "full", ValueError),
        ("RmsPool", "dilation", 0, ValueError),
        ("MaxPool", "layout", "NHWX", ValueError),
        ("MaxPool", "layout", "NHHC", ValueError),
        ("MaxPool", "layout", 4, TypeError),
        ("MaxPool", "threads", 0, ValueError),
        ("MaxPool", "threads", 1.5, TypeError),
        ("AvgPool", "rounding", "nearest", ValueError),
        ("AvgPool", "divisor", 0, ValueError),
        ("AvgPool", "input_quant", 0.5, TypeError),
        ("AvgPool", "clamp", (9, 3), ValueError),
        ("AvgPool", "ignore", "nan", TypeError),
        ("LpPool", "p", 0, ValueError),
        ("LpPool", "p", -2, ValueError),
        ("LpPool", "p", np.inf, ValueError),
        ("GlobalLpPool", "p", np.nan, ValueError),
        ("AdaptiveAvgPool", "output_size", 0, ValueError),
        ("AdaptiveMaxPool", "output_size", 1.5, TypeError),
    ],
)
def test_creation_names_the_operator_the_argument_and_the_value(operator, argument, value, error):
    required = {} if operator.startswith(("Global", "Adaptive")) else {"kernel": 2}
    with refused(error, operator, argument, value):
        getattr(qpool, operator)(**required | {argument: value})


@pytest.mark.parametrize(
    ("operator", "arguments", "options"),
    [
        ("MaxPool", (2, 2, 0, 1), {}),
        ("GlobalAvgPool", (True,), {}),
        ("AdaptiveMaxPool", (2, "HW"), {}),
        ("LpPool", (2,), {}),
        ("GlobalLpPool", (), {}),
        ("MaxPool", (2,), {"count_include_pad": True}),
        ("SumPool", (2,), {"rounding": "floor"}),
        ("ArgmaxPool", (2,), {"ignore": 0}),
    ],
)
def test_signature_is_enforced(operator, arguments, options):
    with refused(TypeError):
        getattr(qpool, operator)(*arguments, **options)


def test_average_dtype_must_be_float32_or_float64():
    with refused((TypeError, ValueError), "AvgPool", "dtype", "int32"):
        qpool.AvgPool(2, dtype=np.int32)


@pytest.mark.parametrize("dtype", ["complex64", "object", "<U3", "datetime64[s]"])
def test_unsupported_dtype_is_refused(dtype):
    with refused(TypeError, "MaxPool.setup", dtype):
        qpool.MaxPool(2).setup(np.zeros(4, dtype))


@pytest.mark.parametrize("name", ["rms_pool", "lp_pool", "global_rms_pool", "global_lp_pool"])
def test_norms_take_only_floats(name):
    with refused(TypeError, operator_class(name).__name__, "uint8"):
        create(name).setup(np.zeros(SHAPE, np.uint8))


def test_error_message_form():
    op = qpool.MaxPool(3, stride=2, padding=1, layout="NHWC")
    with pytest.raises(ValueError) as caught:
        op.setup(np.zeros((1, 112, 112, 64), np.uint8), out=np.zeros((1, 55, 55, 64), np.uint8))
    assert str(caught.value).startswith("MaxPool.setup: out must have shape (1, 56, 56, 64), got (1, 55, 55, 64)")


def test_repeated_tiny_calls_give_fresh_results_in_the_inputs_order(target, rng):
    op = qpool.MaxPool(2)
    inputs = [np.asarray(100 * rng.random((4, 6)), dtype, order) for dtype in ("f4", "i4") for order in "CCCFFF"]
    results = [op(x) for x in inputs]
    for x, result in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(result, x.reshape(2, 2, 3, 2).max((1, 3)), strict=True)
        assert result.flags.f_contiguous == x.flags.f_contiguous


@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "argmax_pool"])
def test_calls_in_a_row_follow_each_change_of_the_input(rng, name):
    kinds = [((6, 8), "f4"), ((6, 8), ">f4"), ((90, 80), "f4"), ((90, 80), "i4"), ((80, 90), "i4"), ((6, 8), "f4")]
    for (shape, dtype), order, _ in itertools.product(kinds, "CF", range(3)):
        arrays.check(name, np.asarray(100 * rng.random(shape), dtype, order), 2)


@pytest.mark.parametrize("size", [12, 9000])
def test_an_operator_that_is_initialised_again_forgets_its_plans(size):
    op, x = qpool.MaxPool(2), np.arange(float(size))
    for kernel in (2, 3):
        op.__init__(kernel)
        for _ in range(3):
            assert_same(op(x), x[kernel - 1 :: kernel])


@pytest.mark.parametrize(("kernel", "stride"), [(36, 3), (9, 4), (5, 1)])
def test_a_tiny_unaligned_input_gives_the_same_bits_whatever_came_before(target, rng, kernel, stride):
    x = rng.standard_normal((3, 129), np.float32)
    unaligned, op = arrays.arrange(x, "unaligned"), qpool.AvgPool(kernel, stride, layout="CW")
    first = op(unaligned)
    for earlier in [unaligned, unaligned, x, x]:
        for _ in range(3):
            op(earlier)
        np.testing.assert_array_equal(op(unaligned), first, strict=True)


@pytest.mark.parametrize("name", arrays.FUNCTIONS)
@pytest.mark.parametrize("shape", [(1, 6, 7, 1), (2, 5, 9, 3), (1, 8, 8, 40), (1, 40, 3, 2)], ids=str)
def test_a_brief_job_follows_each_refill_with_and_without_nan(target, rng, name, shape):
    x, options = np.zeros(shape, np.float32), {**arrays.FUNCTIONS[name], "layout": "NHWC"}
    operator = arrays.operator_class(name)(**options).setup(x)
    for share in (0, 0.05, 0):
        x[...] = arrays.sprinkle(rng, arrays.random(rng, shape), np.nan, share)
        arrays.assert_pooled(operator.run(), name, x, **options)


def test_a_job_with_more_borders_than_can_be_recorded(folding, target, rng):
    x = arrays.random(rng, (29, 27, 8))
    operator = qpool.AdaptiveAvgPool((24, 23), layout="HWC").setup(x)
    arrays.assert_pooled(operator.run(), "adaptive_avg_pool", x, (24, 23), layout="HWC")


@pytest.mark.parametrize("threads", [1, 2, None])
@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "global_max_pool", "global_avg_pool", "adaptive_max_pool"])
@pytest.mark.parametrize("shape", [(1, 200, 200, 8), (40, 61, 61, 1), (3, 20, 20, 300)], ids=str)
def test_a_job_of_many_tiles_follows_each_refill_with_and_without_nan(target, rng, name, shape, threads):
    x, options = np.zeros(shape, np.float32), {**arrays.FUNCTIONS[name], "layout": "NHWC"}
    operator = arrays.operator_class(name)(**options, threads=threads).setup(x)
    for position in (None, 0, x.size // 3, x.size - 1, None):
        x[...] = rng.random(shape, np.float32)
        if position is not None:
            x.flat[position] = np.nan
        arrays.assert_same(operator.run(), getattr(qpool, name)(x, **options, threads=1))


def test_setup_writes_nothing():
    out = np.full((2, 2), 7.0)
    qpool.MaxPool(2).setup(np.zeros((4, 4)), out=out)
    assert (out == 7).all()
