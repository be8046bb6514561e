"""No byte outside the given views is touched."""

import contextlib
import functools
import itertools
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qpool
from qpool._kernels import targets
from tests.safety.cases import OPERATORS, TUNED, as_out, parts, pick, random_case
from tests.safety.guards import Guarded
from tests.safety.isolation import isolated, linux_only
from tests.tunings import every_route, tuned

pytestmark = linux_only

CASES = 40  # for each operator and target, each in three placements


def placements(rng, x):
    """Yield `Guarded` arguments: whole arrays against each guard, then guards between pixels, rows or planes."""
    order = pick(rng, [range(x.ndim)] * 4 + [range(x.ndim)[::-1], rng.permutation(x.ndim).tolist()])
    for at_end in (True, False):
        yield {"order": order, "at_end": at_end, "gap": pick(rng, [0, 0, 1, 5])}
    few_blocks = [split for split in range(x.ndim) if np.prod([x.shape[axis] for axis in order[:split]]) <= 200]
    yield {"order": order, "at_end": rng.random() < 0.7, "split": pick(rng, [*few_blocks, *few_blocks[-1:] * 3])}


def check_between_guards(operator, inputs, placement, *extra):
    expected = parts(operator(*inputs, *extra))
    # Bytes of 0xFF are NaN, or the largest unsigned value, so reading a gap tends to show in the result.
    sources = [Guarded(x.shape, x.dtype, **placement, filler=0xFF).array for x in inputs]
    for source, x in zip(sources, inputs, strict=True):
        source[...] = x
    if expected[0].ndim != inputs[0].ndim:
        placement = placement | {"order": None, "split": min(placement.get("split", 0), expected[0].ndim - 1)}
    outs = [Guarded(part.shape, part.dtype, **placement) for part in expected]
    check_guarded_outs(operator, [*sources, *extra], outs, expected)


def check_guarded_outs(operator, arguments, outs, expected):
    operator(*arguments, out=as_out([out.array for out in outs]))
    for out, part in zip(outs, expected, strict=True):
        if part.dtype.kind == "f":
            assert_allclose(out.array, part, rtol=2e-3, atol=1e-3)
        else:
            assert_array_equal(out.array, part)
        out.erase()
        assert out.is_blank(), "a byte outside the view was written"


@pytest.mark.parametrize("name", [*OPERATORS, "MaxUnpool"])
@isolated()
def test_no_byte_outside_the_views_is_touched(target, rng, name):
    for _ in range(CASES):
        arguments, x = random_case(rng, "ArgmaxPool" if name == "MaxUnpool" else name)
        operator = getattr(qpool, name)(**arguments)
        for placement in placements(rng, x):
            print(operator, x.shape, x.dtype, placement, flush=True)  # after a crash, the last line is the culprit
            if name == "MaxUnpool":
                check_between_guards(operator, qpool.ArgmaxPool(**arguments)(x), placement, x.shape)
            else:
                check_between_guards(operator, [x], placement)


@pytest.mark.parametrize("name", ["MaxPool", "AvgPool", "AdaptiveAvgPool", "GlobalAvgPool"])
@isolated()
def test_fetching_stays_inside_the_input(uncached, target, rng, name):
    for number in range(CASES):
        targets.active = targets.active._replace(needs_two_streams=number % 2 == 0)  # The fixture restores it.
        arguments, x = random_case(rng, name)
        for placement in placements(rng, x):
            check_between_guards(getattr(qpool, name)(**arguments), [x], placement)


def check_planes_between_guards(rng, windows):
    for dtype, (kernel, stride, padding) in itertools.product(TUNED, windows):
        shape = pick(rng, [8, 9, 31, 300]), kernel + pick(rng, [0, 1, 9]), kernel + pick(rng, [0, 2, 11, 30, 61])
        x = rng.integers(0, 100, shape).astype(dtype)
        for operator, placement in itertools.product((qpool.MaxPool, qpool.AvgPool), placements(rng, x)):
            check_between_guards(operator(kernel, stride, padding, layout="CHW"), [x], placement)


@isolated()
def test_combs_stay_inside_the_views(combing, rng):
    check_planes_between_guards(rng, [(2, 2, 0), (4, 2, 1), (5, 2, 2), (5, 3, 0), (7, 4, 3), (13, 2, 6)])


@isolated()
def test_rakes_stay_inside_the_views(raking, target, rng):
    check_planes_between_guards(rng, [(3, 2, 0), (4, 2, 1), (5, 2, 2), (5, 3, 4), (7, 4, 3), (9, 2, 8), (13, 4, 0)])


@pytest.mark.parametrize("tuning", ["tallying", "direct", "brushing", "dividing_glides"])
@isolated()
def test_blurs_stay_inside_the_views(target, rng, tuning):
    with tuned(tuning):
        for dtype, kernel, channels in itertools.product(("uint8", "uint16", "float32"), (3, 5, 18), (1, 3, 4)):
            x = rng.integers(0, 100, (kernel + 2, kernel + pick(rng, [1, 9, 46, 200]), channels)).astype(dtype)
            for height, placement in itertools.product((1, kernel), placements(rng, x)):
                operator = qpool.AvgPool((height, kernel), 1, pick(rng, ["valid", "same"]), layout="HWC")
                check_between_guards(operator, [x], placement)


@isolated()
def test_rows_that_share_a_strip_stay_inside_the_views(combing, rng):
    for dtype, width, window in itertools.product(TUNED, (3, 4, 7, 14, 29), [(2, 2, 0), (3, 2, 1), (3, 3, 0)]):
        x = rng.integers(0, 100, (pick(rng, [1, 3, 5]), pick(rng, [9, 40, 131]), width)).astype(dtype)
        for operator, placement in itertools.product((qpool.MaxPool, qpool.AvgPool), placements(rng, x)):
            check_between_guards(operator(*window, layout="CHW"), [x], placement)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float16"])
@isolated()
def test_halved_pixels_stay_inside_the_views(unturned, target, rng, dtype):
    for width, channels in itertools.product((2, 20, 41, 42, 130, 3000), (2, 3, 4)):
        x = rng.integers(0, 100, (6, width, channels)).astype(dtype)
        for operator, at_end in itertools.product((qpool.MaxPool, qpool.AvgPool), (True, False)):
            check_between_guards(operator(2, layout="HWC"), [x], {"at_end": at_end})


@isolated()
def test_cores_and_rims_stay_inside_the_views(rimming, target, rng):
    check_planes_between_guards(rng, [(2, 2, "same"), (3, 3, 1), (3, 2, 1), (3, 1, 1), (4, 4, "same"), (5, 2, 2)])
    for dtype, width, channels in itertools.product(TUNED, (3, 41, 3001), (1, 2, 3, 4)):
        x = rng.integers(0, 100, (21, width, channels)).astype(dtype)
        for padding, placement in itertools.product(("same", "same_lower"), placements(rng, x)):
            check_between_guards(qpool.AvgPool(2, 2, padding, layout="HWC"), [x], placement)


@pytest.mark.parametrize("dtype", TUNED)
@isolated()
def test_core_of_a_crop_stays_inside_its_rows(rimming, target, rng, dtype):
    windows = [(2, 2, 0), (3, 1, 0), (3, 2, 1), (3, 3, 0), (4, 4, 0), (5, 2, 0), (7, 1, 3), (7, 4, 0), (9, 3, 4)]
    for window, channels in itertools.product(windows, (1, 2, 3, 4)):
        x = rng.integers(0, 100, (11, rng.integers(400, 1200) // channels, channels)).astype(dtype)
        for operator, at_end in itertools.product((qpool.MaxPool, qpool.AvgPool), (True, False)):
            check_between_guards(operator(*window, layout="HWC"), [x], {"at_end": at_end, "split": 1})


@isolated()
def test_sheets_stay_inside_the_views(sheeting, rng):
    check_planes_between_guards(rng, [(2, 1, 0), (3, 1, 1), (4, 1, "same"), (5, 1, 2), (5, 1, 1), (13, 1, 6)])


@isolated()
def test_plucked_planes_stay_inside_the_views(plucking, rng):
    check_planes_between_guards(rng, [(2, 2, 0), (3, 2, 1), (3, 1, 1), (4, 3, 0), (5, 2, 4)])


@isolated()
def test_descents_stay_inside_the_views(unturned, target, rng):
    check_planes_between_guards(rng, [(3, 1, 1), (3, 1, 0), (5, 1, 2), (7, 1, 3), (7, 1, 1)])
    for dtype, width, at_end in itertools.product(TUNED, (16, 32, 64), (True, False)):  # Rows of whole vectors.
        x = rng.integers(0, 100, (3, 9, width)).astype(dtype)
        check_between_guards(qpool.MaxPool(5, 1, 2, layout="CHW"), [x], {"at_end": at_end})


@isolated()
def test_carried_columns_stay_inside_the_views(target, rng):
    for dtype, channels, long in itertools.product(TUNED, (5, 9, 17, 33, 41, 57, 65, 161), (False, True)):
        x = rng.integers(0, 100, (7, 10_000 // channels | 1 if long else 9, channels)).astype(dtype)
        for operator, placement in itertools.product((qpool.MaxPool, qpool.AvgPool), placements(rng, x)):
            check_between_guards(operator(3, 2, layout="HWC"), [x], placement)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@isolated()
def test_hems_stay_inside_the_views(hemming, target, rng, dtype):
    windows = [(4, 1, 1), (5, 2, 2), (7, 3, 3), (11, 4, 5), (6, 2, (0, 5)), (6, 2, (5, 0))]
    for shape, (kernel, stride, padding) in itertools.product([(1, 7), (9, 21), (3, 300), (70, 1001)], windows):
        x = rng.integers(0, 100, shape).astype(dtype)
        for operator, at_end in itertools.product((qpool.MaxPool, qpool.AvgPool), (True, False)):
            check_between_guards(operator(kernel, stride, (padding,), layout="CW"), [x], {"at_end": at_end})


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
@isolated()
def test_sifted_windows_stay_inside_the_views(target, rng, dtype):
    """test_sifting.py checks that such shapes are sifted."""
    for length, window in itertools.product((7, 8, 15, 16, 31, 32, 33, 65, 200), [(2, 2), (3, 2, 1)]):
        for shape in [(7, length, 1), (5, 6, length)]:
            x = rng.integers(0, 4, shape).astype(dtype)
            for placement in placements(rng, x):
                with tuned("sifting"):
                    check_between_guards(qpool.AvgPool(*window, layout="HWC", ignore=0), [x], placement)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "float64"])
@isolated()
def test_lists_stay_inside_the_views(target, rng, dtype):
    cases = [((1, 301, 1), (1, 200)), ((9, 50, 1), (5, 31)), ((1, 77, 3), (1, 30)), ((7, 20, 37), (4, 13))]
    for shape, size in [*cases, ((67, 300, 1), (67, 131)), ((67, 41, 2), (67, 3))]:
        x = rng.integers(0, 100, shape).astype(dtype)
        for name, placement in itertools.product(["AdaptiveMaxPool", "AdaptiveAvgPool"], placements(rng, x)):
            for tuning in ("listing", "listing_rows"):
                with tuned(tuning):
                    check_between_guards(getattr(qpool, name)(size, layout="HWC"), [x], placement)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "float64"])
@isolated()
def test_poured_and_cascaded_windows_stay_inside_the_views(target, rng, dtype):
    """test_pouring.py and test_cascading.py check that such shapes take those loops."""
    for length in (5, 9, 17, 33, 65, 81, 113, 129, 200, 257, 1100):
        shapes = {"pouring_unled": (7, 11, length), "pouring_ahead": (4, 11, length), "pouring_rows": (11, length, 1)}
        shapes["cascading_ahead"] = (14, 7, length)
        for tuning, shape in shapes.items():
            x = rng.integers(0, 100, shape).astype(dtype)
            operators = [qpool.AdaptiveAvgPool((4, 3), layout="HWC"), qpool.MaxPool(5, 4, 2, layout="HWC")]
            operators.append(qpool.AvgPool(3, 2, layout="HWC"))
            for operator, placement in itertools.product(operators, placements(rng, x)):
                with tuned(tuning):
                    check_between_guards(operator, [x], placement)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "float64"])
@isolated()
def test_bands_and_short_last_windows_stay_inside_the_views(target, rng, dtype):
    operators = [qpool.AdaptiveArgmaxPool(1, layout="NWC")]
    operators += [each(1024, layout="NWC", ceil_mode=True) for each in (qpool.MaxPool, qpool.AvgPool)]
    for shape in [(1, 147_457, 1), (3, 65_539, 1), (2, 8193, 3), (1, 4097, 17)]:
        x = rng.integers(0, 100, shape).astype(dtype)
        for operator, at_end in itertools.product(operators, (True, False)):
            check_between_guards(operator, [x], {"at_end": at_end})


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "uint32", "float64"])
@isolated()
def test_every_route_of_an_argmax_stays_inside_the_views(target, rng, dtype):
    cases = [((67, 7, 5, 1), 3, 1), ((17, 2, 3, 1), 2, 2), ((1, 70, 90, 1), 5, 5), ((2, 41, 50, 3), 4, 2)]
    cases += [((2, 20, 17, 1), 17, 1), ((1, 9, 9, 19), 5, 1), ((1, 13, 13, 201), 13, 1)]
    cases += [((1, 3, 7, channels), 3, 3) for channels in (33, 65, 97)]
    operators = [(shape, qpool.ArgmaxPool(kernel, stride, layout="NHWC")) for shape, kernel, stride in cases]
    bins = [((2, 5, 100, 1), (2, 37)), ((1, 3, 7, 2), (2, 18)), ((1, 9, 66, 17), (4, 4))]
    operators += [(shape, qpool.AdaptiveArgmaxPool(size, layout="NHWC")) for shape, size in bins]
    operators += [((1, 1, 900, 1), qpool.ArgmaxPool((1, 3), 1, (0, 40), dilation=40, layout="NHWC"))]
    for shape, operator in operators:
        x = rng.integers(0, 100, shape).astype(dtype)
        expected = operator(x)
        for placement in placements(rng, x):
            source, *outs = (Guarded(each.shape, each.dtype, **placement) for each in (x, *expected))
            source.array[...] = x
            every_route(functools.partial(check_guarded_outs, operator, [source.array], outs, expected))


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@isolated()
def test_two_streams_stay_inside_the_views(two_streams, target, rng, dtype):
    for shape in [(1, 9001), (2, 9001), (7, 8449), (9, 201), (16, 4099), (17, 1000), (5, 33001), (3, 701, 9)]:
        x, layout = rng.integers(0, 100, shape, np.uint8).astype(dtype), "NWC"[: len(shape)]
        for operator in (qpool.GlobalMaxPool(layout=layout), qpool.GlobalAvgPool(layout=layout)):
            for at_end in (True, False):
                check_between_guards(operator, [x], {"at_end": at_end})


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("tuning", ["grouped", "groups_in_two_streams", "singly"])
@isolated()
def test_short_windows_stay_inside_the_views(target, rng, dtype, tuning):
    for size, at_end, split in itertools.product([9, 33, 49, 65, 144, 255], (True, False), (0, 1)):
        x = rng.integers(0, 100, (11, size)).astype(dtype)
        with tuned(tuning):
            for operator in (qpool.GlobalMaxPool(layout="CW"), qpool.GlobalAvgPool(layout="CW")):
                check_between_guards(operator, [x], {"at_end": at_end, "split": split})


@isolated()
def test_aligned_sums_stay_inside_the_views(target, rng):
    for size, at_end in itertools.product([1152, 1153, 1167, 2048, 2049, 4096, 4111], (True, False)):
        x = rng.integers(0, 100, (3, size)).astype("float32")
        check_between_guards(qpool.GlobalAvgPool(layout="CW"), [x], {"at_end": at_end})


@pytest.mark.parametrize(
    ("layout", "shape"), [("NHWC", (2, 20, 21, 1000)), ("DHW", (40, 300, 310)), ("CHW", (900, 7, 6))]
)
@isolated()
def test_fetching_for_many_tiles_stays_inside_the_input(uncached, rng, layout, shape):
    x = rng.random(shape, np.float32)
    for operator in (qpool.MaxPool(13, 1, 6, layout=layout), qpool.AvgPool(3, 3, 1, layout=layout)):
        for at_end in (True, False):
            check_between_guards(operator, [x], {"at_end": at_end})
        assert not operator(Guarded(shape, x.dtype, filler=0).array[::-1, ::-1]).any()


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(("layout", "shape"), [("HW", (1021, 1023)), ("NHWC", (1, 241, 239, 19)), ("W", (999_983,))])
@isolated()
def test_threads_stay_inside_the_views(target, rng, layout, shape, dtype):
    x = rng.integers(0, 100, shape, np.uint8).astype(dtype)
    common = {"layout": layout, "threads": 2}
    for operator in (
        qpool.MaxPool(15, 1, "same", **common),
        qpool.AvgPool(3, 2, 1, **common),
        qpool.ArgmaxPool(2, ceil_mode=True, **common),
        qpool.GlobalAvgPool(**common),
    ):
        for at_end in (True, False):
            check_between_guards(operator, [x], {"at_end": at_end})


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("shape", [(90, 35, 35), (2, 301, 299), (1, 3000, 5), (700, 1, 131)], ids=str)
@isolated()
def test_the_ends_of_a_large_tile_stay_inside_the_views(target, rng, shape, dtype):
    x = rng.integers(0, 100, shape, np.uint8).astype(dtype)
    for kernel, stride, padding in [(3, 1, 1), (3, 1, (1, 0)), (3, 2, (1, 0)), (7, 1, 3), (3, 3, 1), (2, 2, (1, 0))]:
        for operator in (qpool.MaxPool, qpool.AvgPool):
            for at_end in (True, False):
                check_between_guards(operator(kernel, stride, padding, layout="CHW"), [x], {"at_end": at_end})


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@isolated()
def test_uneven_segments_stay_inside_their_rows(target, rng, dtype):
    for rows, length in itertools.product([1, 3], [250, 640, 1293]):
        x = rng.integers(0, 100, (rows, length)).astype(dtype)
        for name, placement in itertools.product(["AdaptiveMaxPool", "AdaptiveAvgPool"], placements(rng, x)):
            check_between_guards(getattr(qpool, name)(19, layout="CW"), [x], placement)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@isolated()
def test_shuffled_pixels_stay_inside_their_rows(target, rng, dtype):
    for channels, width, at_end in itertools.product([1, 2, 3, 4, 5, 16], [22, 67, 131], [True, False]):
        x = rng.integers(0, 100, (2, width, channels)).astype(dtype)
        for axes in [(), (1,), (2,), (1, 2)]:
            source = np.flip(Guarded(x.shape, dtype, split=1, at_end=at_end).array, axes)
            source[...] = x
            out = Guarded(x.shape, dtype, order=None if axes else (2, 0, 1), split=1, at_end=at_end)
            assert_array_equal(qpool.MaxPool(1, layout="HWC").setup(source, out=out.array).run(), x)
            out.erase()
            assert out.is_blank(), "a byte outside the view was written"


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@isolated()
def test_pixels_with_gaps_stay_inside_their_rows(target, rng, dtype):
    for (channels, gap), at_end, axes in itertools.product([(1, 2), (3, 1), (2, 5)], [True, False], [(), (1,), (2,)]):
        x = rng.integers(0, 100, (2, 131, channels)).astype(dtype)
        source, out = (Guarded(x.shape, dtype, split=1, gap=gap, at_end=at_end) for _ in range(2))
        np.flip(source.array, axes)[...] = x
        assert_array_equal(qpool.MaxPool(1, layout="HWC").setup(np.flip(source.array, axes), out=out.array).run(), x)
        out.erase()
        assert out.is_blank(), "a byte outside the view was written"


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint16", "uint8"])
@isolated()
def test_strided_windows_that_end_with_the_row_stay_inside_it(target, rng, dtype):
    for kernel, stride in [(5, 2), (13, 2), (3, 3), (7, 3), (8, 3), (5, 4), (11, 4)]:
        x = rng.integers(0, 100, (2, 150 * stride + kernel), np.uint8).astype(dtype)
        for operator in (qpool.MaxPool, qpool.AvgPool, qpool.ArgmaxPool):
            check_between_guards(operator(kernel, stride, layout="CW"), [x], {"at_end": True})


@pytest.mark.parametrize("dtype", ["float64", "float32", "uint16", "uint8"])
@isolated()
def test_transposed_planes_stay_inside_the_views(turning, target, rng, dtype):
    for shape in [(64, 3, 3), (67, 2, 2), (131, 3, 3), (65, 4, 4), (127, 5, 7), (700, 9, 11), (70, 90, 81)]:
        x = rng.integers(0, 100, shape, np.uint8).astype(dtype)
        for operator in (qpool.MaxPool(2, layout="CHW"), qpool.AvgPool(3, 1, 1, layout="CHW")):
            for at_end in (True, False):
                check_between_guards(operator, [x], {"at_end": at_end})


def bound_unpool(index, layout, shape):
    values, indices = qpool.argmax_pool(np.ones(shape, np.float32), 2, index=index, layout=layout)
    out = Guarded(shape, np.float32)
    return qpool.MaxUnpool(2, index=index, layout=layout).setup(values, indices, shape, out=out.array), indices, out


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(("index", "count"), [("plane", 6 * 6), ("tensor", 2 * 6 * 6 * 6), ("window", 4)])
@isolated()
def test_each_unpool_run_refuses_indices_out_of_range(target, index, count, layout):
    operator, indices, out = bound_unpool(index, layout, (2, 6, 6, 6))
    limits = np.iinfo(indices.dtype)
    candidates = [count, 2**31, 2**32, 2**32 + 1, 2**62, limits.max, -1, -(2**32), -(2**63)]
    for wild in [value for value in candidates if limits.min <= value <= limits.max]:
        for position in (0, 50, -1):
            indices.flat[position] = wild
            with pytest.raises(ValueError, match="MaxUnpool"):
                operator.run()
            assert out.is_blank()
            indices.flat[position] = count - 1
    operator.run()
    out.erase()
    assert out.is_blank()


@pytest.mark.parametrize("index", ["plane", "tensor", "window"])
@isolated()
def test_unpool_survives_indices_that_change_after_they_are_checked(index):
    operator, indices, out = bound_unpool(index, "NHWC", (1, 128, 128, 16))
    finished = threading.Event()

    def flip_last_index():
        while not finished.is_set():
            for value in (0, np.iinfo(indices.dtype).max // 16):
                indices[0, -1, -1, -1] = value
                finished.wait(1e-5)

    flipper = threading.Thread(target=flip_last_index)
    flipper.start()
    try:
        for _ in range(300):
            with contextlib.suppress(ValueError):
                operator.run()
    finally:
        finished.set()
        flipper.join()
    out.erase()
    assert out.is_blank()
