"""COMB, SHEET and other loops that permute lanes. Only AVX-512 can, so these tests use the widest target alone."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import MEANS, REDUCTIONS, check
from tests.tunings import first_pass, forget_plans, pretend, tuned

OF_FLOATS = [(name, dtype) for name, dtype in REDUCTIONS if dtype in arrays.FLOATS]


@pytest.fixture(params=sorted({False, targets.active.permutes_bytes}))
def permutes_bytes(request, monkeypatch):
    """Plan for this CPU, and for one that has AVX-512 without its permutations of bytes."""
    monkeypatch.setattr(targets, "active", targets.active._replace(permutes_bytes=request.param))
    yield request.param
    forget_plans()


@pytest.mark.parametrize(
    ("kind", "layout", "shape", "window"),
    [
        (Kind.COMB, "CHW", (33, 71, 71), (5, 2, 2)),
        (Kind.COMB, "HWC", (200, 201, 3), (3, 2, 1)),
        (Kind.SHEET, "CHW", (301, 13, 13), (5, 1, 2)),
    ],
)
def test_typical_shapes_take_them_where_the_target_has_them(recipes, target, kind, layout, shape, window):
    qpool.MaxPool(*window, layout=layout).setup(np.empty(shape, np.float32))
    assert any(step.kind == kind for step in recipes[0].steps) == targets.active.has_permute


def test_bytes_are_combed_only_on_a_cpu_that_permutes_them(recipes, permutes_bytes):
    qpool.MaxPool(3, 3, layout="HWC").setup(np.empty((200, 201, 3), np.uint8))
    assert any(step.kind == Kind.COMB for step in recipes[0].steps) == permutes_bytes


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
def test_halving_three_channels_on_rows_that_end_anywhere(recipes, unturned, permutes_bytes, rng, dtype):
    for width, name in itertools.product([*range(40, 86, 3), 257], ["max_pool", "avg_pool"]):
        check(name, arrays.random(rng, (5, width, 3), dtype), 2, layout="HWC")
    halving = [step for recipe in recipes for step in recipe.steps if step.kind == Kind.PAIRS]
    assert {step.permutes_bytes for step in halving} == {permutes_bytes} or not targets.active.has_byte_shuffle


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
def test_combs_on_rows_that_end_anywhere_in_a_strip(combing, rng, name, dtype):
    windows = itertools.cycle([(4, 2, 1), (5, 2, 2), (3, 3, 0), (7, 4, 3), (13, 2, 6), (2, 2, 1), (5, 1, 4)])
    for width, (kernel, stride, padding) in zip(
        [*range(13, 36), 63, 64, 65, 97, 127, 128, 129, 300], windows, strict=False
    ):
        x = arrays.random(rng, (5, 3, width), dtype)
        check(name, x, (2, kernel), (1, stride), (1, padding), layout="CHW", ceil_mode=width % 2 == 0)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("channels", [2, 3, 4, 5, 7, 8])
def test_combs_on_narrow_pixels(combing, rng, dtype, channels):
    for width, (kernel, padding) in itertools.product([5, 8, 11, 50], [(2, 0), (3, 1), (3, 2), (5, 2)]):
        check("avg_pool", arrays.random(rng, (7, width, channels), dtype), kernel, 2, padding, layout="HWC")


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("channels", [2, 3, 5, 7, 12, 21, 31, 32])
def test_combs_on_extremes_of_narrow_pixels(combing, rng, dtype, channels):
    windows = [(2, 2, 1), (3, 2, 1), (3, 3, 0), (5, 2, 4), (9, 4, 3)]
    for width, window, name in itertools.product([9, 43, 150], windows, ["max_pool", "min_pool"]):
        check(name, arrays.random(rng, (9, width, channels), dtype), *window, layout="HWC")


@pytest.mark.parametrize("channels", [1, 3, 16, 17, 31])
def test_combs_leave_room_for_counts_that_are_wider_than_the_values(combing, rng, channels):
    x = rng.integers(0, 3, (5, 90, channels), np.uint8)
    for kernel in (2, 3, 12, 33, 40):
        check("min_pool", x, (2, kernel), 2, layout="HWC", ignore=0, min_count=3)


def test_combs_on_any_number_of_planes_rows_and_strips(combing, rng):
    for planes, rows, width in itertools.product([1, 3, 4, 5], [1, 3, 4, 6], [9, 90, 150]):
        check("max_pool", arrays.random(rng, (planes, 2 * rows, width)), (2, 5), 2, (0, 2), layout="CHW")


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_combs_on_both_sides_of_the_length_that_goes_a_row_at_a_time(combing, rng, dtype):
    for size, channels in itertools.product([2040, 2064, 4080, 4104], [1, 3]):
        x = arrays.random(rng, (5, 9, size // np.dtype(dtype).itemsize // channels, channels), dtype)
        for name in ["max_pool", "avg_pool"]:
            check(name, x, 3, 2, 1, layout="NHWC")
            check(name, x, (1, 4), (1, 3), layout="NHWC")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("channels", [1, 3])
def test_combs_on_windows_of_several_strides_and_any_remainder(combing, rng, dtype, channels):
    for stride, kernel in itertools.product([2, 3, 4], range(4, 15)):
        x = arrays.random(rng, (21, 47, channels), dtype)
        check("avg_pool", x, kernel, stride, kernel // 3, layout="HWC")
        check("max_pool", x, kernel, stride, kernel // 2, layout="HWC", ceil_mode=True)


@pytest.mark.parametrize(("name", "dtype"), [*itertools.product(["max_pool", "avg_pool"], arrays.TUNED)])
def test_combs_on_rows_that_share_a_strip(combing, rng, name, dtype):
    windows = itertools.cycle([(2, 2, 0), (3, 2, 1), (3, 3, 0), (2, 1, 1), (3, 2, 2), (5, 4, 2), (3, 1, 0)])
    planes = itertools.cycle([(5, 7), (1, 70), (4, 23)])
    for width in [*range(3, 18), 23, 30, 31, 32, 33, 61, 62, 63, 64, 65]:
        for channels in (1, 2):
            check(name, arrays.random(rng, (*next(planes), width, channels), dtype), *next(windows), layout="NHWC")


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_a_special_value_stays_in_its_row_of_a_shared_strip(combing, special):
    for width, name in itertools.product([3, 5, 6, 14], ["max_pool", "avg_pool"]):
        x = np.zeros((9 * width, 9, width), np.float32)
        x.reshape(len(x), -1)[np.diag_indices(len(x))] = special
        check(name, x, (1, 3), (1, 2), (0, 1), layout="CHW")
        check(name, x, 3, 2, 1, layout="CHW")


@pytest.mark.parametrize("steps", [(2, 1), (3, 2), (5, 1), (1, 1), (0, 1), (1, 0), (3, -1)], ids=str)
def test_combs_on_volumes_whose_layers_overlap_in_memory(combing, rng, steps):
    """Two windows then share rows of the input that neither has in the same place."""
    rows = arrays.random(rng, (200, 40), "uint8")[50:]
    x = np.lib.stride_tricks.as_strided(rows, (6, 19, 40), (*np.multiply(steps, 40), 1))
    for kernel, stride in itertools.product([(2, 2, 3), (2, 3, 3), (3, 2, 3)], [1, 2, 3, 4]):
        check("sum_pool", x, kernel, (1, stride, 2), layout="DHW")
        check("avg_pool", x, kernel, (1, stride, 2), layout="DHW")


@pytest.mark.parametrize("step", [-1, 0])
def test_combs_on_planes_that_go_backwards_or_repeat(combing, rng, step):
    x = arrays.random(rng, (12, 19, 19))
    check("max_pool", x[::step] if step else np.broadcast_to(x[0], x.shape), 4, 2, 1, layout="CHW")


@pytest.mark.parametrize(("name", "dtype"), OF_FLOATS)
def test_sheets_on_planes_that_end_anywhere_in_a_vector(sheeting, rng, name, dtype):
    windows = itertools.cycle([(3, 1), (5, 2), (2, "same"), (4, "same_lower"), (3, 0), (7, 3), (4, 1)])
    for width, (kernel, padding) in zip(range(7, 24), windows, strict=False):
        check(name, arrays.random(rng, (8 + width % 4, 7, width), dtype), kernel, 1, padding, layout="CHW")


def test_sheets_whose_taps_reach_a_whole_vector_or_more(sheeting, rng):
    x = arrays.random(rng, (9, 70))
    for reach in (15, 16, 17):
        for padding in ((reach, 0), (0, reach), (reach, reach)):
            check("max_pool", x, sum(padding) + 1, 1, (padding,), layout="CW")


@pytest.mark.parametrize("arrangement", ["contiguous", "cropped", "byte_swapped"])
def test_sheets_are_not_used_where_a_lone_window_leaves_part_of_an_axis_unread(sheeting, rng, arrangement):
    x = arrays.arrange(arrays.random(rng, (9, 7, 7)), arrangement)
    for kernel, stride in [((3, 4), (1, 4)), ((4, 3), (4, 1)), (4, 4)]:
        check("max_pool", x, kernel, stride, layout="CHW")


@pytest.mark.parametrize(("tuning", "stride"), [("combing_far", 2), ("combing_near", 2), ("sheeting", 1)])
class TestEach:
    @pytest.fixture(autouse=True)
    def forced(self, tuning):
        with tuned(tuning):
            yield

    @pytest.mark.parametrize("kernel", [3, 7])
    def test_each_way_of_dividing(self, rng, stride, kernel):
        x = arrays.sprinkle(rng, arrays.random(rng, (9, 10, 38)), np.nan, 0.002)
        for options, ceil_mode in itertools.product([{}, *MEANS], (False, True)):
            check("avg_pool", x, kernel, stride, kernel // 2, layout="CHW", ceil_mode=ceil_mode, **options)

    @pytest.mark.parametrize("kernel", [3, 5, 7])
    def test_the_mean_of_ones_is_exactly_one(self, stride, kernel):
        x = np.ones((8, 9, 37), np.float32)
        assert (qpool.avg_pool(x, kernel, stride, kernel // 2, layout="CHW") == 1).all()

    @pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
    @pytest.mark.parametrize("dtype", ["float32", "float16"])
    def test_a_special_value_at_an_edge_reaches_no_other_row_or_plane(self, rng, stride, special, dtype):
        x = arrays.random(rng, (9, 6, 11), dtype)
        x[1, 0, 0] = x[3, -1, -1] = x[5, 2, 0] = x[8, 3, -1] = special
        for name in ("max_pool", "min_pool", "avg_pool"):
            check(name, x, 5, stride, 2, layout="CHW")

    @pytest.mark.parametrize("shape", [(403, 21, 19), (9, 90, 90)], ids=str)
    def test_many_tiles_give_the_same_bits_on_two_threads(self, recipes, sharing, rng, stride, shape):
        x = arrays.random(rng, shape)
        serial = check("avg_pool", x, 4, stride, "same", layout="CHW", threads=1)
        arrays.assert_same(qpool.avg_pool(x, 4, stride, "same", layout="CHW", threads=2), serial)
        assert recipes[0].useful_threads > 1


@st.composite
def axes(draw, longest, strides):
    """Draw a size, kernel, stride, padding and dilation."""
    kernel, dilation = draw(st.integers(1, longest)), draw(st.sampled_from([1, 1, 1, 2, 3]))
    before = draw(st.integers(0, kernel - 1))
    after = draw(st.sampled_from([kernel - 1 - before, kernel - 1 - before, 0]))
    size = (kernel - 1) * dilation + draw(st.integers(1, 4 * longest))
    return size, kernel, draw(st.sampled_from(strides)), (before * dilation, after * dilation), dilation


@pytest.mark.parametrize(
    ("tuning", "reductions", "strides"),
    [
        ("combing_far", REDUCTIONS, [2, 1, 3, 4, 7]),
        ("combing_near", REDUCTIONS, [2, 1, 3, 4, 7]),
        ("sheeting", OF_FLOATS, [1]),
    ],
)
@given(data=st.data())
def test_agrees_with_reference(tuning, reductions, strides, data):
    name, dtype = data.draw(st.sampled_from(reductions))
    longest = data.draw(st.sampled_from([(3, 6), (9,), (2, 2, 3)]))
    sizes, *window = zip(*(data.draw(axes(each, strides)) for each in longest), strict=True)
    options = dict(zip(["kernel", "stride", "padding", "dilation"], window, strict=True))
    options |= {"layout": f"N{'DHW'[-len(sizes) :]}C", "ceil_mode": data.draw(st.booleans())}
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    x = arrays.random(rng, (data.draw(st.integers(8, 11)), *sizes, data.draw(st.sampled_from([1, 1, 2, 3]))), dtype)
    x = arrays.arrange(x, data.draw(st.sampled_from(["contiguous"] * 9 + list(arrays.ARRANGEMENTS))))
    with tuned(tuning):
        result = check(name, x, **options)
        out = arrays.arrange(np.full_like(result, 85), data.draw(st.sampled_from(list(arrays.WRITABLE))))
        with arrays.only_view_written(out):
            getattr(qpool, name)(x, **options, out=out)
    arrays.assert_pooled(out, name, x, **options)


@pytest.mark.parametrize(("name", "dtype"), REDUCTIONS)
@pytest.mark.parametrize("loop", ["combing", "plucking"])
def test_the_cache_that_is_prefetched_into_changes_no_bit(rng, loop, name, dtype):
    """A COMB that prefetches near is a loop of its own, and takes the top rows of its planes last."""
    for layout, shape in [
        ("CHW", (70, 13, 14)),
        ("CHW", (1, 9, 700)),
        ("NHWC", (5, 20, 41, 3)),
        ("CDHW", (6, 7, 8, 19)),
    ]:
        x = arrays.random(rng, shape, dtype)
        for window in [(3, 3, 0), (5, 2, 2)]:
            with tuned(f"{loop}_far"):
                far = check(name, x, *window, layout=layout)
            with tuned(f"{loop}_near"):
                arrays.assert_same(getattr(qpool, name)(x, *window, layout=layout), far)


@pytest.mark.parametrize(
    ("traits", "planes", "near"),
    [
        ({}, 64, True),
        ({}, 2, False),
        ({"on_intel": True}, 64, False),
        ({"splits_vectors": True}, 64, False),
    ],
)
def test_only_zen5_prefetches_near_and_only_what_is_not_there_yet(recipes, monkeypatch, traits, planes, near):
    pretend(monkeypatch, targets.active.vector_bytes, **traits)
    qpool.MaxPool(5, 2, 2, layout="CHW").setup(np.empty((planes, 71, 71), np.float32))
    assert first_pass(recipes[0]).numbers.near == near
