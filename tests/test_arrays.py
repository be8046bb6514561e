"""Layouts, strides, containers, the rules for `out`, and copies."""

import array
import tracemalloc
from itertools import permutations, product

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import qpool
from tests import arrays
from tests.arrays import FUNCTIONS, arrange, assert_pooled, assert_same, check, operator_class, parts, refused

every_operator = pytest.mark.parametrize("name", FUNCTIONS)


@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "argmax_pool"])
def test_every_axis_order_in_every_memory_order(target, rng, name):
    x = arrays.random(rng, (4, 5, 6, 7))
    for layout in ("NHWC", "NCHW", "HNWC", "WCNH", "HWNC", "DHCW"):
        kernel = (3, 2, 4)[: sum(letter in "DHW" for letter in layout)]
        for order in permutations(range(4)):
            check(name, x.transpose(order).copy().transpose(np.argsort(order)), kernel, 2, 1, layout=layout)


def test_per_axis_arguments_follow_the_array_not_the_letters(target, rng):
    x = arrays.random(rng, (6, 6))
    for layout in ("HW", "WH", "hw", "Dw", None):
        assert_same(qpool.max_pool(x, (2, 3), layout=layout), x.reshape(3, 2, 2, 3).max(axis=(1, 3)))


def test_flat_padding_is_per_axis():
    assert qpool.MaxPool(3, 1, (1, 2)).output_shape((5, 5)) == (5, 7)
    assert qpool.MaxPool(3, 1, ((1, 2),)).output_shape((5,)) == (6,)
    with refused(ValueError, "MaxPool", "padding"):
        qpool.MaxPool(3, 1, (1, 2)).setup(np.zeros(5))


def test_many_kept_axes(target, rng):
    x = arrays.random(rng, (2, 3, 2, 6, 2, 7, 3))
    for arrangement in ("contiguous", "cropped", "fortran"):
        check("max_pool", arrange(x, arrangement), 2, layout="NNNHNWC")
        check("avg_pool", arrange(x, arrangement), (1, 2, 1, 3, 1, 2, 1))


def test_window_of_one_copies(target, rng):
    x = arrays.random(rng, (2, 3, 4, 5), "uint8")
    for pool in (qpool.max_pool, qpool.avg_pool):
        actual = pool(x, (1, 1, 1, 1))
        assert_same(actual, x)
        assert not np.shares_memory(actual, x)


@every_operator
def test_layout_is_never_guessed(name):
    options = FUNCTIONS[name] | ({"output_size": 2} if name.startswith("adaptive") else {})
    with refused(ValueError, operator_class(name).__name__, "layout="):
        operator_class(name)(**options).setup(np.zeros((6, 6, 3), np.float32))


@pytest.mark.parametrize(
    ("shape", "options", "fragments"),
    [
        ((4, 4, 4), {"kernel": (2, 2, 1), "stride": 2}, ["layout="]),
        ((4, 4, 4), {"kernel": 2, "layout": "NHWC"}, ["NHWC"]),
        ((4, 4, 4), {"kernel": (2, 2, 2), "layout": "HWC"}, ["kernel"]),
        ((4, 4, 4), {"kernel": (2, 2)}, ["kernel"]),
        ((4, 4, 4, 4), {"kernel": (2, 2, 2, 2)}, []),
        ((), {"kernel": 2}, []),
    ],
)
def test_axes_that_do_not_fit_are_refused(shape, options, fragments):
    with refused(ValueError, "MaxPool", *fragments):
        qpool.MaxPool(**options).setup(np.zeros(shape))


@every_operator
@pytest.mark.parametrize("shape", [(0, 6, 7, 3), (2, 6, 7, 0)])
def test_no_batch_or_no_channels_gives_an_empty_result(target, name, shape):
    x = np.zeros(shape, np.float32)
    check(name, x, **FUNCTIONS[name], layout="NHWC")
    op = operator_class(name)(**FUNCTIONS[name], layout="NHWC")
    assert_pooled(op.setup(x).run(), name, x, **FUNCTIONS[name], layout="NHWC")


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_awkward_input_gives_the_same_result_as_a_clean_copy(target, rng, arrangement):
    for name, layout in product(FUNCTIONS, ("NHWC", "NCHW")):
        for dtype in arrays.dtypes_of(name, ["float32", "uint16"]):
            x = arrange(arrays.random(rng, (2, 5, 6, 19), dtype), arrangement)
            check(name, x, **FUNCTIONS[name], layout=layout)


@pytest.mark.parametrize("arrangement", [*arrays.WRITABLE, "byte_swapped"])
def test_awkward_binding_is_read_and_written_at_each_run(target, rng, arrangement):
    x = arrange(arrays.random(rng, (2, 6, 8, 5)), arrangement)
    out = arrange(np.zeros((2, 3, 4, 5), np.float32), arrangement if arrangement in arrays.WRITABLE else "contiguous")
    op = qpool.MaxPool(2, layout="NHWC").setup(x, out=out)
    for _ in range(2):
        x[...] = arrays.random(rng, x.shape)
        assert op.run() is out
        assert_pooled(out, "max_pool", x, 2, layout="NHWC")


@pytest.mark.parametrize("arrangement", arrays.WRITABLE)
def test_awkward_out_is_filled_and_nothing_around_it(target, rng, arrangement):
    for name, layout in product(FUNCTIONS, ("NHWC", "NCHW")):
        dtype = arrays.dtypes_of(name, ["uint8", "float32"])[0]
        x, op = arrays.random(rng, (2, 5, 6, 19), dtype), operator_class(name)(**FUNCTIONS[name], layout=layout)
        out = tuple(arrange(np.zeros_like(part), arrangement) for part in parts(op(x)))
        with arrays.only_view_written(*out):
            result = op(x, out=out if len(out) == 2 else out[0])
        assert_pooled(result, name, x, **FUNCTIONS[name], layout=layout)


def test_one_operator_tells_apart_arrays_that_differ_only_in_memory(target, rng):
    op = qpool.MaxPool(2, layout="NHWC")
    for arrangement, dtype in product(arrays.ARRANGEMENTS, ("float32", "int32", "uint32")):
        x = arrange(arrays.random(rng, (2, 4, 6, 5), dtype), arrangement)
        assert_pooled(op(x), "max_pool", x, 2, layout="NHWC")


@every_operator
def test_fresh_result_follows_the_memory_order_of_the_input(name):
    for order in permutations(range(4)):
        x = np.zeros((7, 8, 9, 10), np.float32).transpose(order)
        for part in parts(getattr(qpool, name)(x, **FUNCTIONS[name], layout="NCHW")):
            assert part.transpose(np.argsort(order)).flags.c_contiguous, order
            assert part.flags.writeable


class WithArrayMethod:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return self.x


class WithDLPack:
    def __init__(self, x):
        self.x = x

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()


class WithBoth(WithArrayMethod, WithDLPack):
    def __dlpack__(self, **options):
        pytest.fail("DLPack must be tried last")


@pytest.mark.parametrize("wrap", [WithArrayMethod, WithDLPack, WithBoth, memoryview])
def test_containers_are_viewed_as_input_and_as_out(wrap):
    x, out = np.arange(4, dtype=np.float32), np.zeros(2, np.float32)
    fresh = qpool.max_pool(wrap(x), 2)
    assert type(fresh) is np.ndarray
    assert fresh.tolist() == [1, 3]
    wrapped_out = wrap(out)
    if wrap is WithDLPack and not np.from_dlpack(wrapped_out).flags.writeable:  # As NumPy 2.0 imports every capsule.
        with refused(ValueError, "writable"):
            qpool.max_pool(x, 2, out=wrapped_out)
        wrapped_out = out
    op = qpool.MaxPool(2).setup(wrap(x), out=wrapped_out)
    x[0] = 9
    assert op.run() is wrapped_out
    assert out.tolist() == [9, 3]


def test_sequences_and_buffers_are_pooled():
    assert_same(qpool.max_pool([[1, 2], [4, 3]], 2), np.array([[4]]))
    assert_same(qpool.MaxPool(2)((1.0, 2.0)), np.array([2.0]))
    assert_same(qpool.max_pool(array.array("h", [1, 2]), 2), np.array([2], np.int16))


def test_what_cannot_be_viewed_cannot_be_bound():
    with refused(TypeError, "MaxPool.setup", "list"):
        qpool.MaxPool(2).setup([1.0, 2.0])
    with refused(TypeError, "MaxPool", "out", "list"):
        qpool.MaxPool(2)(np.zeros(2), out=[0.0])


def test_memory_mapped_files(rng, tmp_path):
    x = arrays.random(rng, (8, 10), "uint16")
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert type(check("max_pool", mapped, 2)) is np.ndarray
    out = np.memmap(tmp_path / "out", np.uint16, "w+", shape=(4, 5))
    assert qpool.max_pool(mapped, 2, out=out) is out
    assert_pooled(np.asarray(out), "max_pool", x, 2)


BAD_OUTS = {
    "shape": (ValueError, lambda x: np.zeros((2, 3), np.float32)),
    "broadcastable shape": (ValueError, lambda x: np.zeros((1, 2, 2), np.float32)),
    "dtype": (TypeError, lambda x: np.zeros((2, 2), np.float64)),
    "read-only": (ValueError, lambda x: arrange(np.zeros((2, 2), np.float32), "read_only")),
    "inside the input": (ValueError, lambda x: x[:2, :2]),
    "reversed inside the input": (ValueError, lambda x: x[::-2, ::-2]),
    "one byte on the input": (ValueError, lambda x: np.ndarray((2, 2), np.float32, x.base, offset=x.nbytes - 1)),
    "zero stride": (ValueError, lambda x: as_strided(np.zeros(2, np.float32), (2, 2), (0, 4))),
    "overlapping rows": (ValueError, lambda x: as_strided(np.zeros(3, np.float32), (2, 2), (4, 4))),
    "overlapping elements": (ValueError, lambda x: as_strided(np.zeros(4, np.float32), (2, 2), (8, 2))),
}


@pytest.mark.parametrize("fault", BAD_OUTS)
def test_bad_out_is_refused_with_nothing_written(fault):
    error, make_out = BAD_OUTS[fault]
    x, op = np.arange(32, dtype=np.float32)[:16].reshape(4, 4), qpool.MaxPool(2)
    out = make_out(x)
    before = out.tobytes()
    op(x, out=np.empty((2, 2), np.float32))  # A plan kept from a good call must not excuse the next.
    for call in (op, op.setup):
        with refused(error, "MaxPool", "out"):
            call(x, out=out)
    assert out.tobytes() == before


@pytest.mark.parametrize("dtype", arrays.TUNED)
def test_out_may_interleave_with_the_input(target, rng, dtype):
    for name, channels in product(("max_pool", "avg_pool"), (1, 3, 16, 35)):
        buffer = arrays.random(rng, (2, 6, 7, 2 * channels), dtype)
        x = buffer[..., :channels].copy()
        getattr(qpool, name)(buffer[..., :channels], 3, 1, 1, layout="NHWC", out=buffer[..., channels:])
        assert_array_equal(buffer[..., :channels], x)
        assert_pooled(buffer[..., channels:], name, x, 3, 1, 1, layout="NHWC")


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


UNCOPIED = {
    "channels last": lambda: (np.zeros((2, 256, 256, 64), np.float32), "NHWC"),
    "channels first": lambda: (np.zeros((2, 64, 256, 256), np.float32), "NCHW"),
    "NCHW view of channels last": lambda: (np.zeros((2, 256, 256, 64), np.float32).transpose(0, 3, 1, 2), "NCHW"),
    "pixel strided": lambda: (np.zeros((2, 256, 256, 70), np.float32)[..., :64], "NHWC"),
    "RGB of RGBA": lambda: (np.zeros((2048, 2048, 4), np.uint8)[..., :3], "HWC"),
    "Fortran volume": lambda: (np.zeros((256, 256, 128), np.uint16, order="F"), "DHW"),
}


@pytest.mark.parametrize("kind", UNCOPIED)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("max_pool", {"kernel": 3, "stride": 8, "padding": 1}),
        ("avg_pool", {"kernel": 3, "stride": 8, "padding": 1, "ignore": 0}),
        ("argmax_pool", {"kernel": 2, "stride": 8}),
        ("global_avg_pool", {}),
    ],
)
def test_common_memory_orders_are_never_copied(kind, name, options):
    x, layout = UNCOPIED[kind]()
    op = operator_class(name)(**options, layout=layout, threads=1)
    out = op(x)
    assert peak_bytes(lambda: op.setup(x, out=out)) < 5 * 2**20 < x.nbytes / 2
    assert peak_bytes(op.run) < 4096


def test_pixel_strided_out_is_not_staged():
    x, out = np.zeros((512, 512, 64), np.uint8), np.zeros((512, 512, 70), np.uint8)[..., :64]
    assert peak_bytes(lambda: qpool.max_pool(x, 3, 1, 1, layout="HWC", threads=1, out=out)) < out.nbytes / 3
