"""Unpooling by writing whole windows, and its return to scattering where an index lies outside its own."""

import itertools

import numpy as np
import pytest

import qpool
from qpool._kernels import engine, targets
from tests import arrays, reference
from tests.arrays import arrange, assert_same, refused
from tests.safety.guards import Guarded
from tests.safety.isolation import isolated, linux_only
from tests.tunings import forget_plans

KINDS = ["plane", "tensor", "window"]
SUITED = [
    ("NCHW", (2, 3, 6, 134), 2),
    ("NCHW", (1, 2, 5, 261), 2),  # A row and a column are left over.
    ("HW", (9, 128), (4, 2)),
    ("CDHW", (2, 4, 4, 130), 2),
    ("NCW", (2, 3, 140), 2),
    ("NHWC", (2, 4, 6, 67), 2),
    ("NHWC", (1, 5, 7, 130), 2),
    ("WC", (9, 64), 3),
    ("HW", (6, 70), (3, 1)),
]


@pytest.fixture
def inlaid(monkeypatch):
    """Whether the test planned to inlay, which only wide vectors do."""
    forget_plans()
    made, plan = [], engine.InlayPlan
    monkeypatch.setattr(engine, "InlayPlan", lambda *arguments: made.append(True) or plan(*arguments))
    return lambda: bool(made)


def has_wide_vectors():
    return targets.active.vector_bytes >= 32


def pooled(rng, shape, dtype, *window, **options):
    """Give values that are never zero, and the indices of an argmax."""
    _, indices = reference.argmax_pool(arrays.random(rng, shape), *window, **options)
    return rng.integers(1, 100, indices.shape).astype(dtype) * np.array(-1).astype(dtype), indices.copy("C")


def check(values, indices, shape, *window, threads=1, **options):
    out = np.full(shape, 111, values.dtype)
    qpool.max_unpool(values, indices, shape, *window, **options, threads=threads, out=out)
    assert_same(out, reference.max_unpool(values, indices, shape, *window, **options))


@pytest.mark.parametrize("index", KINDS)
@pytest.mark.parametrize(("layout", "shape", "kernel"), SUITED, ids=str)
def test_every_size_of_value_and_of_index(target, sharing, monkeypatch, rng, layout, shape, kernel, index):
    if has_wide_vectors():  # Scattering would give the same answers, so make it refuse every index.
        monkeypatch.setattr("qpool._planning.scattering.index_limit", lambda *_: 0)
    for dtype, index_dtype in itertools.product(["int8", "float16", "float32", "float64"], ["i4", "u4", "i8", "u8"]):
        values, indices = pooled(rng, shape, dtype, kernel, layout=layout, index=index)
        for threads in (1, 2):
            check(values, indices.astype(index_dtype), shape, kernel, layout=layout, index=index, threads=threads)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "int64"])
def test_every_length_of_line(target, rng, dtype):
    for length in [*range(1, 70), 127, 128, 129]:
        for layout, shape in [("CHW", (2, 4, 2 * length)), ("HWC", (4, 4, length))]:
            check(*pooled(rng, shape, dtype, 2, layout=layout), shape, 2, layout=layout)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("index", ["plane", "tensor"])
@pytest.mark.parametrize(("layout", "shape", "kernel"), SUITED, ids=str)
def test_one_index_outside_its_window_is_scattered(target, sharing, rng, layout, shape, kernel, index, threads):
    values, indices = pooled(rng, shape, "float32", kernel, layout=layout, index=index)
    for place, move in itertools.product([0, 1, indices.size // 2, indices.size - 1], [-2, -1, 1, 2, 1000]):
        moved = indices.copy()
        moved.flat[place] = np.clip(moved.flat[place] + move, 0, indices.max())
        check(values, moved, shape, kernel, layout=layout, index=index, threads=threads)
        check(values, indices, shape, kernel, layout=layout, index=index, threads=threads)


@pytest.mark.parametrize("index", KINDS)
@pytest.mark.parametrize("excess", [2**32, -(2**32), 2**31, -(2**63)])
def test_an_index_with_the_right_low_bits_is_refused(target, inlaid, rng, index, excess):
    shape, out = (4, 4, 40), np.ones((4, 4, 40), "float32")
    for place in (0, 5, 12, 159):
        values, indices = pooled(rng, shape, "float32", 2, layout="HWC", index=index)
        indices = indices.astype("int64")
        indices.flat[place] += excess
        with refused(ValueError, indices.flat[place]):
            qpool.max_unpool(values, indices, shape, 2, layout="HWC", index=index, out=out)
    assert (out == 1).all()
    assert inlaid() == has_wide_vectors()


@pytest.mark.parametrize("index", KINDS)
@pytest.mark.parametrize(
    ("size", "window", "inlays"),
    [
        (8, {"kernel": 2, "padding": "same"}, True),
        (7, {"kernel": 2, "padding": "valid"}, True),
        (7, {"kernel": 2, "padding": "same_lower"}, False),
        (7, {"kernel": 3, "padding": [(1, 0)]}, False),
        (7, {"kernel": 2, "ceil_mode": True}, False),
        (5, {"kernel": 2, "stride": 3}, False),
        (10, {"kernel": 5}, False),
    ],
    ids=str,
)
def test_only_whole_windows_side_by_side_are_inlaid(target, inlaid, rng, size, window, inlays, index):
    options = {**window, "layout": "WC", "index": index}
    check(*pooled(rng, (size, 20), "float32", **options), (size, 20), **options)
    assert inlaid() == (inlays and has_wide_vectors())


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
@pytest.mark.parametrize(("layout", "shape"), [("NCHW", (2, 3, 4, 40)), ("NHWC", (2, 4, 6, 20))])
def test_awkward_arrays(target, rng, layout, shape, arrangement):
    for index, awkward in itertools.product(KINDS, [{0}, {1}, {2}, {0, 1, 2}]):
        operands = [*pooled(rng, shape, "float32", 2, layout=layout, index=index), np.ones(shape, "float32")]
        for number in awkward - ({2} if arrangement not in arrays.WRITABLE else set()):
            operands[number] = arrange(operands[number], arrangement)
        values, indices, out = operands
        with arrays.only_view_written(out):
            qpool.max_unpool(values, indices, shape, 2, layout=layout, index=index, out=out)
        assert_same(out, reference.max_unpool(values, indices, shape, 2, layout=layout, index=index).astype("float32"))


@linux_only
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
@isolated()
def test_no_byte_outside_the_lines_is_touched(target, rng, dtype):
    for (layout, shape, kernel), at_end in itertools.product(SUITED, [True, False]):
        clean = pooled(rng, shape, dtype, kernel, layout=layout)
        values, indices, out = (
            Guarded(each.shape, each.dtype, split=len(shape) - 1, at_end=at_end).array
            for each in (*clean, np.empty(shape, dtype))
        )
        values[...], indices[...] = clean
        qpool.max_unpool(values, indices, shape, kernel, layout=layout, out=out)
        assert_same(out, reference.max_unpool(*clean, shape, kernel, layout=layout))
