"""Every route that an argmax may take: turned, in passes, and lengthwise. Each must give the reference's answer."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpool
from qpool._kernels import engine, targets
from qpool._planning.grid import D, H, P, W
from qpool._planning.routes import UNTURNED
from tests import arrays, reference
from tests.arrays import assert_same
from tests.tunings import every_route, tuned

NARROW = [*arrays.TUNED, "int16", "int32", "uint32"]
DTYPES = [*NARROW, "int64", "uint64", "float64"]


def kind_of(route):
    return "lengthwise" if route.lengthwise else (route.turned, len(route.groups))


def checked_routes(name, x, *arguments, **options):
    """Compare every route with the reference, and give the routes."""
    expected = getattr(reference, name)(np.asarray(x), *arguments, **options)

    def run():
        for actual, wanted in zip(getattr(qpool, name)(x, *arguments, **options), expected, strict=True):
            assert_same(actual, wanted)

    return every_route(run)


def check_routes(name, x, *arguments, **options):
    return set(map(kind_of, checked_routes(name, x, *arguments, **options)))


def tied(rng, shape, dtype):
    """Give few different values, which for floats include both zeros and a rare NaN."""
    x = arrays.with_ties(rng, arrays.random(rng, shape, dtype))
    if x.dtype.kind == "f":
        x = arrays.sprinkle(rng, arrays.sprinkle(rng, -np.abs(x), 0.0, 0.05), -0.0, 0.05)
        x = arrays.sprinkle(rng, x, np.nan, rng.choice([0, 0.002]))
    return x


@pytest.mark.parametrize(
    ("layout", "shape", "window", "kind"),
    [
        ("NCHW", (1, 256, 9, 9), (3, 2, 1), (P, 1)),
        ("NCHW", (1, 256, 19, 19), (13, 1, 6), (P, 2)),
        ("NHWC", (1, 40, 40, 64), (9, 1, 4), (UNTURNED, 2)),
        ("NHWC", (1, 40, 40, 64), (2,), (UNTURNED, 1)),
        ("NHWC", (3, 90, 68, 2), (13, 2, 6), (UNTURNED, 2)),
        ("NHWC", (4, 90, 68, 2), (13, 2, 6), (UNTURNED, 2)),
        ("NCHW", (1, 17, 64, 64), (64,), "lengthwise"),
    ],
)
def test_typical_shapes_take_their_route(target, routes, layout, shape, window, kind):
    if shape[0] == 4 and targets.active.vector_bytes == 16:  # Four images fill such a vector.
        kind = (P, 2)
    qpool.ArgmaxPool(*window, layout=layout).setup(np.empty(shape, np.float32))
    assert [kind_of(route) for route in routes] == [kind]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("layout", "shape"), [("NCDHW", (1, 3, 9, 10, 11)), ("NDHWC", (2, 7, 10, 9, 3))])
def test_windows_whose_lines_fill_no_vector(target, rng, layout, shape, dtype):
    x = tied(rng, shape, dtype)
    for index in ["plane", "tensor", "window"]:
        check_routes("argmax_pool", x, 3, 3, 1, ceil_mode=True, index=index, layout=layout)
    check_routes("argmax_pool", x, 4, 2, 1, dilation=2, layout=layout)
    check_routes("adaptive_argmax_pool", x, (3, 4, 3), layout=layout)


@pytest.mark.parametrize("index", ["plane", "tensor", "window"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("layout", "shape", "window", "kinds"),
    [
        ("NCHW", (1, 67, 7, 5), (3, 1, 1), {(P, 1), (P, 2)}),
        ("NCHW", (2, 35, 2, 6), (2,), {(P, 1)}),
        ("NCDHW", (1, 65, 4, 5, 6), (4, 1, 2), {(P, 3), (UNTURNED, 3)}),
        ("NHWC", (1, 331, 17, 1), (5, 5, 2), {(H, 1)}),
        ("NHWC", (1, 17, 331, 1), (5, 5, 2), {(W, 1)}),
        ("NDHWC", (1, 135, 4, 5, 1), (3, 2, 1), {(D, 1)}),
        ("NHWC", (1, 9, 8, 81), (5, 1, 2), {(UNTURNED, 2)}),
    ],
)
def test_turning_and_passes(target, rng, layout, shape, window, kinds, dtype, index):
    assert kinds <= check_routes("argmax_pool", tied(rng, shape, dtype), *window, layout=layout, index=index)


@pytest.mark.parametrize("index", ["plane", "tensor", "window"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_pixels_that_fill_no_vector_are_turned(target, rng, dtype, index):
    kinds = check_routes("argmax_pool", tied(rng, (133, 135, 3), dtype), 4, 2, 1, layout="HWC", index=index)
    assert ({(H, 1), (W, 1)} <= kinds) == (dtype in NARROW or targets.active.vector_bytes > 16)


@pytest.mark.parametrize("index", ["plane", "tensor", "window"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    ("shape", "inner"), [((1, 5, 5, 40), W), ((1, 5, 40, 3), H), ((1, 40, 3, 3), D), ((17, 3, 3, 3), P)]
)
def test_later_passes_on_narrow_pixels_lie_along_any_long_axis(target, rng, shape, inner, dtype, index):
    x = tied(rng, (*shape, 2), dtype)
    routes = checked_routes("argmax_pool", x, 3, 2, 1, layout="NDHWC", index=index)
    assert any(inner in route.inner_axes() for route in routes if route.turned == UNTURNED)


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
@pytest.mark.parametrize("planes", [16, 17, 31, 33, 63])
def test_too_few_planes_for_a_vector_are_turned_by_a_narrower_target(target, rng, planes, dtype):
    kinds = check_routes("argmax_pool", tied(rng, (planes, 6, 7), dtype), 3, 2, 1, layout="CHW")
    assert (P, 1) in kinds or "baseline" not in targets.BUILT


@pytest.mark.parametrize("dtype", DTYPES)
def test_lengthwise_finds_the_first_of_two_winners_at_any_places(target, rng, dtype):
    for rows, columns in [(1, 16), (3, 17), (2, 63), (2, 64), (3, 131)]:
        x = np.full((rows * columns, rows, columns + 1), -np.inf if "float" in dtype else 0, dtype)
        first = np.arange(rows * columns)
        for place in (first, rng.integers(first, rows * columns)):
            x[first, place // columns, place % columns] = np.nan if "float" in dtype and rows == 3 else 1
        assert "lengthwise" in check_routes("argmax_pool", x, (rows, columns), layout="CHW")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("arrangement", ["contiguous", "fortran", "reversed", "stepped", "last_axis_broadcast"])
def test_lengthwise_gathers_rows_that_are_not_contiguous(target, rng, dtype, arrangement):
    x = arrays.arrange(tied(rng, (21, 70, 3), dtype), arrangement)
    assert "lengthwise" in check_routes("adaptive_argmax_pool", x, (4, 3), layout="HWC")
    assert "lengthwise" in check_routes("argmax_pool", x, (5, 19), (4, 17), (2, 1), layout="HWC", index="tensor")


@pytest.mark.parametrize("dtype", DTYPES)
def test_adaptive_windows(target, rng, dtype):
    for shape, size, kind in [((3, 9, 7), 1, "lengthwise"), ((2, 50, 94), 4, "lengthwise"), ((67, 10, 10), 4, (P, 1))]:
        assert kind in check_routes("adaptive_argmax_pool", tied(rng, shape, dtype), size, layout="CHW")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("index", ["plane", "tensor"])
def test_adaptive_windows_in_passes(target, rng, dtype, index):
    """Some axes are uneven and some even, some shrink and some grow."""
    for layout, shape, size in [
        ("CHW", (2, 50, 94), (21, 40)),
        ("HWC", (41, 18, 3), (21, 23)),
        ("HWC", (23, 60, 17), (9, 20)),
        ("DHW", (11, 37, 45), (7, 22, 19)),
    ]:
        kinds = check_routes("adaptive_argmax_pool", tied(rng, shape, dtype), size, layout=layout, index=index)
        assert (UNTURNED, len(size)) in kinds


@pytest.mark.parametrize("index", ["plane", "tensor", "window"])
@pytest.mark.parametrize("kernel", [(1, 1, 2), (1, 2, 3), (2, 1, 6), (3, 1, 1)], ids=str)
def test_a_short_axis_that_is_kept_does_not_take_the_place_of_the_planes(target, rng, kernel, index):
    routes = checked_routes("argmax_pool", tied(rng, (70, 3, 4, 6), "float32"), kernel, layout="CDHW", index=index)
    assert all(route.grid.axes[P].windows.size >= 70 for route in routes)


@pytest.mark.parametrize(("shape", "size"), [((300, 400, 3), 7), ((300, 400, 3), (47, 33)), ((500, 301, 1), (9, 200))])
def test_adaptive_windows_of_one_image_give_work_to_threads(target, rng, shape, size):
    routes = checked_routes("adaptive_argmax_pool", tied(rng, shape, "uint8"), size, layout="HWC")
    assert all(route.grid.tiles > 1 for route in routes)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("index", ["tensor", "window"])
def test_vectors_abreast_along_a_line_and_across_rows(target, rng, dtype, index):
    for layout, shape in [("HWC", (3, 6, 64)), ("HWC", (3, 6, 201)), ("HWC", (3, 9, 17)), ("CHW", (2, 13, 37))]:
        for stride in (1, 2):
            check_routes("argmax_pool", tied(rng, shape, dtype), 3, stride, 1, layout=layout, index=index)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_pixels_of_up_to_eight_vectors_are_searched_whole(target, rng, dtype):
    lanes = targets.active.vector_bytes // np.dtype(dtype).itemsize
    lengths = [vectors * lanes + more for vectors in range(1, 9) for more in (0, 1)]
    for channels, index in itertools.product(lengths, ["tensor", "window"]):
        x = rng.integers(0, 4, (7, 11, channels)).astype(dtype)  # With no NaN, which would take a careful loop.
        check_routes("argmax_pool", x, 3, 2, 1, layout="HWC", index=index)
        with tuned("streamed"):
            check_routes("adaptive_argmax_pool", x, (2, 4), layout="HWC", index="tensor")


@pytest.mark.parametrize("dtype", DTYPES)
def test_large_windows_of_wide_pixels_are_read_in_pieces(target, rng, dtype):
    """The widest pixels are just within, and just beyond, what the loop can hold."""
    most = engine.LONGEST_PIECED // max(np.dtype(dtype).itemsize, 4)
    for width, channels in [(1201, 65), (333, 250), (71, most - 1), (71, most), (71, most + 1)]:
        x = tied(rng, (width, channels), dtype)
        x[rng.integers(0, width, channels), np.arange(channels)] = x[np.isfinite(x)].max()
        x[: width // 3] = x[np.isfinite(x)].min()  # So that many winners are in a later piece.
        check_routes("argmax_pool", x, width // 2, layout="WC", index="window")
        check_routes("adaptive_argmax_pool", np.tile(x, (4, 1))[:-1], 7, layout="WC", index="tensor")
        with tuned("streamed"):
            check_routes("argmax_pool", x, width - 1, layout="WC")


@pytest.mark.parametrize(("layout", "shape"), [("CHW", (2, 300, 301)), ("HWC", (300, 301, 3)), ("HWC", (300, 301, 17))])
def test_a_window_with_more_taps_than_can_be_listed(target, rng, layout, shape):
    x = rng.integers(0, 60_000, shape).astype(np.uint16)
    assert (UNTURNED, 2) in check_routes("argmax_pool", x, 300, layout=layout)


@pytest.mark.parametrize("arrangement", arrays.ARRANGEMENTS)
def test_awkward_arrays(target, rng, arrangement):
    for layout, shape, window in [("CHW", (18, 9, 20), (5, 2, 2)), ("HWC", (40, 39, 2), ((3, 17), 2))]:
        check_routes("argmax_pool", arrays.arrange(tied(rng, shape, "float32"), arrangement), *window, layout=layout)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_many_tiles_and_a_nan_in_a_late_one(target, rng, threads):
    x = arrays.with_ties(rng, arrays.random(rng, (35, 61, 67)))
    x[-2, -9, 5] = x[-2, -8, 4] = np.nan
    with tuned("small_buffers"):
        check_routes("argmax_pool", x, (5, 17), 2, 2, layout="CHW", threads=threads)


@settings(max_examples=60)
@given(st.data(), st.sampled_from(DTYPES), st.sampled_from(["CHW", "HWC"]), st.booleans())
def test_any_windows(data, dtype, layout, ceil_mode):
    def pair(*choices):
        return data.draw(st.tuples(st.sampled_from(choices), st.sampled_from(choices)))

    kernel, stride, dilation = pair(1, 2, 3, 6, 17), pair(1, 2, 5), pair(1, 1, 2)
    padding = tuple(pair(0, size // 2, size - 1) for size in kernel)
    sizes = dict(zip("HW", pair(33, 40, 83), strict=True), C=data.draw(st.sampled_from([1, 3, 17])))
    x = tied(np.random.default_rng(0), [sizes[letter] for letter in layout], dtype)
    with tuned("small_buffers"):
        check_routes("argmax_pool", x, kernel, stride, padding, layout=layout, dilation=dilation, ceil_mode=ceil_mode)
