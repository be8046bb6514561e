"""Choices of the planner that give no wrong answer if they are mistaken, only a much slower one."""

import copy

import numpy as np
import pytest

import qpool
from qpool._kernels import targets
from qpool._kernels.engine import Kind
from qpool._planning.grid import C, H, W
from qpool._planning.tiling import MOST_THREADS
from tests import arrays
from tests.arrays import check
from tests.tunings import first_pass, forget_plans, on_target, pretend, tuned

SHARING = {Kind.SWEEP, Kind.ROLL, Kind.GLIDE}


def shares_taps(recipe):
    return any(step.kind in SHARING for step in recipe.steps)


@pytest.mark.parametrize("channels", [128, 256])
def test_whole_windows_are_not_swept(recipes, target, channels):
    x = np.zeros((1, 28, 28, channels), "float32")
    qpool.GlobalAvgPool(layout="NHWC").setup(x)
    qpool.AvgPool(13, 1, layout="NHWC").setup(x)
    assert [shares_taps(recipe) for recipe in recipes] == [False, True]


@pytest.mark.parametrize("kernel", [3, 5])
def test_one_small_window_is_not_rolled(recipes, target, kernel):
    for side, stride in [(kernel + 1, 3), (30, 1)]:
        qpool.MaxPool(kernel, stride, layout="NHWC").setup(np.zeros((4, side, side, 960), "float32"))
    assert [shares_taps(recipe) for recipe in recipes] == [False, True]


def test_a_sweep_across_rows_cuts_channels_short_only_in_small_planes(recipes, target):
    with tuned("uncascaded"):
        for side in (30, 100):
            qpool.AvgPool(9, 2, layout="HWC").setup(np.zeros((side, side, 256), "float32"))
    assert [[step.kind for step in recipe.steps] for recipe in recipes] == [[Kind.SWEEP, Kind.FOLD]] * 2
    assert [recipe.grid.axes[C].longest_tile == 64 for recipe in recipes] == [True, False]


def passes_of(recipe):
    return [step.kind for step in recipe.steps if step.kind < Kind.COPY]


@pytest.mark.parametrize(
    ("vector_bytes", "operator", "shape", "dtype", "expected"),
    [
        (32, qpool.MaxPool(4, layout="CHW"), (1280, 13, 10), "float32", [Kind.FOLD, Kind.SLIDE]),  # The rows join.
        (32, qpool.MaxPool(4, layout="CHW"), (4, 200, 200), "float32", [Kind.SLIDE]),
        (32, qpool.AvgPool(3, 2, 1, layout="HWC"), (300, 400, 7), "int8", [Kind.FOLD]),  # It carries a column.
        (32, qpool.MaxPool(8, 2, layout="HWC"), (30, 20, 2048), "float32", [Kind.SWEEP, Kind.FOLD]),
        (64, qpool.MaxPool(6, 3, layout="HWC"), (84, 84, 17), "float32", [Kind.FOLD, Kind.FOLD]),
        (64, qpool.MaxPool(6, 3, layout="HWC"), (84, 84, 32), "float32", [Kind.FOLD]),
        (64, qpool.MaxPool(3, 2, layout="CW"), (2048, 34), "float32", [Kind.SLIDE]),
        (64, qpool.MaxPool(3, 2, layout="CW"), (20, 3400), "float32", [Kind.GLIDE]),
    ],
)
def test_costs_tell_apart_shapes_that_are_measured_to_need_other_passes(
    recipes, monkeypatch, vector_bytes, operator, shape, dtype, expected
):
    pretend(monkeypatch, vector_bytes)
    with tuned("uncascaded"):
        copy.copy(operator).setup(np.empty(shape, dtype))
    assert (passes_of(recipes[0]), recipes[0].grid.turned) == (expected, False)


@pytest.mark.parametrize("vector_bytes", [32, 64])
def test_planes_are_not_turned_if_pieces_of_windows_cut_their_rows_short(recipes, monkeypatch, vector_bytes):
    pretend(monkeypatch, vector_bytes)
    qpool.AvgPool((7, 7, 9), (6, 6, 8), layout="CDHW").setup(np.empty((64, 13, 13, 17), "uint8"))
    assert not (recipes[0].grid.turned and recipes[0].grid.axes[W].in_pieces)


def test_avx2_deals_wide_pixels_sooner_than_it_reads_them_again(recipes, monkeypatch):
    pretend(monkeypatch, 32, needs_two_streams=True)
    expected = {
        Kind.FOLD: [(32, 6, 3), (96, 4, 2)],
        Kind.DEAL: [(96, 6, 3), (160, 4, 2), (160, 7, 2), (160, 11, 4)],
        Kind.SWEEP: [(96, 7, 2), (96, 11, 4)],
    }
    for kind, shapes in expected.items():
        for channels, kernel, stride in shapes:
            with tuned("uncascaded"):
                qpool.MaxPool(kernel, stride, layout="HWC").setup(np.empty((90, 90, channels), "float32"))
            assert recipes[-1].steps[0].kind == kind, (channels, kernel, stride)


@pytest.mark.parametrize(
    ("shape", "dtype", "window", "kind"),
    [
        ((16384, 1, 25), "uint8", ((1, 5), (1, 5)), Kind.COMB),  # Short rows share a strip.
        ((40, 209, 161), "float32", (8, 3), Kind.COMB),  # Rows share taps, and windows share blocks.
        ((512, 13, 17), "float32", (5, 1), Kind.GLIDE),  # It descends, which beats a SHEET.
        ((512, 7, 7), "float32", (3, 1, 1), Kind.SHEET),
    ],
)
def test_avx512_counts_what_its_permuting_loops_share(recipes, monkeypatch, shape, dtype, window, kind):
    wide = targets.active._replace(vector_bytes=64, has_permute=True, permutes_bytes=True, on_intel=False)
    monkeypatch.setattr(targets, "active", wide)
    monkeypatch.setattr(targets, "narrower", lambda: None)
    with tuned("unplucked"):
        qpool.MaxPool(*window, layout="CHW").setup(np.empty(shape, dtype))
    assert [step.kind for step in recipes[0].steps if step.kind != Kind.GUARD] == [kind]


@pytest.mark.parametrize("planes", [32, 64])
def test_one_vector_of_turned_planes_is_shared_by_threads(recipes, turning, target, planes):
    qpool.AvgPool(3, 1, 1, layout="CHW").setup(np.zeros((planes, 40, 70), "uint8"))
    assert recipes[0].grid.turned
    assert recipes[0].useful_threads > 1


@pytest.mark.parametrize(("shape", "dtype"), [((512, 6, 8), "float32"), ((2048, 6, 8), "uint8"), ((256, 5, 9), "f8")])
def test_turned_pixels_are_not_a_whole_number_of_kilobytes(rng, recipes, turning, target, shape, dtype):
    check("max_pool", arrays.random(rng, shape, dtype), 2, 1, layout="CHW")
    planes = recipes[0].grid.axes[C]
    assert recipes[0].grid.turned
    assert all(length * np.dtype(dtype).itemsize % 1024 for length in (planes.shortest_tile, planes.longest_tile))


@pytest.mark.parametrize(
    ("cpu", "expected"), [("Intel", [True, False, False, False, False]), ("Zen 4", [False, True, True, False, True])]
)
def test_the_cpu_decides_which_planes_are_read_with_narrower_vectors(recipes, monkeypatch, cpu, expected):
    wide = targets.active._replace(has_permute=True, on_intel=cpu == "Intel", splits_vectors=cpu == "Zen 4")
    monkeypatch.setattr(targets, "active", wide)
    monkeypatch.setattr(targets, "narrower", lambda: wide._replace(name="narrower"))
    for side in (57, 8, 13):
        qpool.GlobalAvgPool(layout="CHW").setup(np.zeros((64, side, side), "float32"))
    for planes in (64, 128):
        qpool.GlobalMaxPool(layout="CHW").setup(np.zeros((planes, 57, 57), "float32"))
    assert [recipe.target.name == "narrower" for recipe in recipes] == expected


@pytest.mark.parametrize("operator", [qpool.MaxPool, qpool.AvgPool])
def test_short_rows_of_pixels_are_halved_by_the_widest_target(recipes, operator):
    operator(2, layout="NHWC").setup(np.zeros((32, 56, 56, 3), "uint8"))
    assert recipes[0].target == targets.active


@pytest.mark.parametrize(("shape", "fetches"), [((40, 480, 32, 64), True), ((1, 2000, 400, 64), False)])
def test_uncached_images_are_fetched_first_if_their_rows_are_close(recipes, shape, fetches):
    with tuned("unled"):
        qpool.AvgPool(2, layout="NHWC").setup(np.empty(shape, "uint8"))
    assert bool(recipes[0].fetched_size) == fetches


@pytest.mark.parametrize(("side", "fetches"), [(8, True), (7, False)])
def test_an_uncached_input_is_not_fetched_if_the_windows_leave_most_of_it_out(recipes, monkeypatch, side, fetches):
    monkeypatch.setattr(targets, "active", targets.active._replace(needs_two_streams=False))
    qpool.AvgPool(4, layout="NDHWC").setup(np.empty((400, side, side, side, 128), "float32"))
    assert bool(recipes[0].fetched_size) == fetches


def test_an_uncached_input_is_not_fetched_for_pairs_of_rows(recipes, monkeypatch):
    monkeypatch.setattr(targets, "active", targets.active._replace(has_byte_shuffle=True))
    qpool.AvgPool(2, layout="NHWC").setup(np.empty((40, 480, 640, 3), "uint8"))
    assert Kind.PAIRS in [step.kind for step in recipes[0].steps]
    assert not recipes[0].fetched_size


@pytest.mark.parametrize(("planes", "gap"), [(30, 0), (300, 2048), (3000, 8192)])
def test_rows_that_are_poured_bridge_longer_gaps_the_farther_they_come(recipes, target, planes, gap):
    with tuned("pouring_rows"):
        qpool.AvgPool(10, layout="CHW").setup(np.empty((planes, 63, 22), "float64"))
    first = recipes[0].steps[0]
    assert (first.kind, first.longest_gap, recipes[0].fetched_size) == (Kind.POUR, gap, 0)


@pytest.mark.parametrize(
    ("operator", "shape", "fetches"),
    [
        (qpool.MaxPool(670, layout="CW"), (40_000, 1340), True),
        (qpool.MaxPool(3000, layout="CW"), (3000, 18_000), True),
        (qpool.MaxPool(670, layout="CW"), (8000, 6700), False),  # So many like windows are taken in order.
        (qpool.MaxPool(30_000, layout="CW"), (1000, 60_000), False),
    ],
)
def test_a_few_short_windows_in_each_uncached_row_are_fetched(recipes, target, monkeypatch, operator, shape, fetches):
    monkeypatch.setattr(targets, "active", targets.active._replace(needs_two_streams=False))
    copy.copy(operator).setup(np.empty(shape, "uint8"))
    assert (first_pass(recipes[0]).kind, bool(recipes[0].fetched_size)) == (Kind.SEGMENTS, fetches)


def test_uncached_volumes_of_tiny_layers_are_fetched(recipes, unturned, target):
    qpool.AvgPool(6, layout="CDHW").setup(np.empty((25_000, 18, 10, 14), "int8"))
    assert (first_pass(recipes[0]).kind, recipes[0].fetched_size) == (Kind.FOLD, 1)


@pytest.mark.parametrize(("two_streams", "expected"), [(False, [True, True]), (True, [True, False])])
def test_a_cpu_that_needs_two_streams_fetches_only_the_closest_rows(recipes, monkeypatch, two_streams, expected):
    monkeypatch.setattr("qpool._planning.passes.pours_in_order", lambda *_: False)
    monkeypatch.setattr(targets, "active", targets.active._replace(needs_two_streams=two_streams))
    for side in (6, 21):
        qpool.MaxPool(3, layout="NHWC").setup(np.empty((200_000 // side**2, side, side, 64), "float32"))
    assert [bool(recipe.fetched_size) for recipe in recipes] == expected


@pytest.mark.parametrize(
    ("operator", "shape", "dtype", "followed"),
    [
        (qpool.MaxPool(3000, layout="CW"), (3000, 18_000), "uint8", True),
        (qpool.MaxPool(670, layout="CW"), (40_000, 1340), "uint8", False),
        (qpool.GlobalAvgPool(layout="NWC"), (2400, 25, 1000), "uint8", True),
        (qpool.MaxPool(2, layout="CDHW"), (500, 30, 30, 30), "float32", True),
        (qpool.AvgPool(2, layout="NDHWC"), (15_000, 4, 4, 4, 64), "uint8", False),
    ],
)
def test_a_cpu_that_needs_two_streams_follows_shorter_ones(
    recipes, unturned, monkeypatch, operator, shape, dtype, followed
):
    monkeypatch.setattr(targets, "narrower", lambda: None)
    for two_streams in (False, True):
        monkeypatch.setattr(targets, "active", targets.active._replace(needs_two_streams=two_streams))
        forget_plans()
        copy.copy(operator).setup(np.empty(shape, dtype))
    assert [bool(recipe.fetched_size) for recipe in recipes] == [True, not followed]


@pytest.mark.parametrize(("pixels", "halved"), [(40, False), (4000, True)])
def test_only_long_windows_of_pixels_are_read_as_two_streams(recipes, monkeypatch, pixels, halved):
    monkeypatch.setattr(targets, "active", targets.active._replace(needs_two_streams=True))
    qpool.GlobalAvgPool(layout="NWC").setup(np.empty((800_000 // pixels, pixels, 12), "float32"))
    first = recipes[0].steps[0]
    assert (first.kind, first.two_streams) == (Kind.SEGMENTS, halved)


@pytest.mark.parametrize(
    ("shape", "prefetches", "fetches"),
    [
        ((1, 200, 200, 4), False, False),
        ((9, 200, 200, 4), True, False),
        ((90, 200, 200, 4), True, False),
        ((9, 50, 50, 64), False, False),
        ((90, 50, 50, 64), False, True),
    ],
)
def test_sweeps_prefetch_narrow_pixels_and_fetch_wide_ones(recipes, target, monkeypatch, shape, prefetches, fetches):
    monkeypatch.setattr(targets, "active", targets.active._replace(needs_two_streams=False))
    qpool.MaxPool(13, 1, layout="NHWC").setup(np.empty(shape, "float32"))
    first = recipes[0].steps[0]
    assert first.kind == Kind.SWEEP
    assert (bool(first.prefetching_threads), bool(recipes[0].fetched_size)) == (prefetches, fetches)


@pytest.mark.parametrize(("on_intel", "expected"), [(False, [0, 1, 3, 0, MOST_THREADS]), (True, [0] * 5)])
def test_planes_are_prefetched_from_the_shared_cache_or_if_unaligned(recipes, monkeypatch, on_intel, expected):
    plain = {"splits_vectors": False, "needs_two_streams": False}
    monkeypatch.setattr(targets, "active", targets.active._replace(on_intel=on_intel, **plain))
    monkeypatch.setattr(targets, "narrower", lambda: None)
    for planes, dtype in [(100, "uint8"), (400, "uint8"), (1000, "uint8"), (3000, "uint8"), (100, "float16")]:
        qpool.GlobalAvgPool(layout="CHW").setup(np.empty((planes, 70, 70), dtype))
    assert [recipe.steps[0].prefetching_threads for recipe in recipes] == expected


@pytest.mark.parametrize("kind", [qpool.GlobalMaxPool, qpool.GlobalAvgPool])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_runs_of_pixels_are_prefetched_from_the_shared_cache(recipes, monkeypatch, kind, dtype):
    pretend(monkeypatch, 64)
    for images in (4, 20, 60):
        kind(layout="NWC").setup(np.empty((images, 10_000 // np.dtype(dtype).itemsize, 24), dtype))
    assert [first_pass(recipe).kind for recipe in recipes] == [Kind.SEGMENTS] * 3
    assert [first_pass(recipe).prefetching_threads for recipe in recipes] == [0, 3, 0]


@pytest.mark.parametrize(
    ("needs_two_streams", "stride", "prefetches", "fetches"),
    [(False, 4, [0, 0, 0, 1], 0), (False, 3, [0, 0, 1, 1], 0), (True, 4, [0, 1, 1, 1], 0), (True, 3, [0, 0, 0, 0], 1)],
)
def test_slides_prefetch_their_rows_only_from_afar(
    recipes, unturned, monkeypatch, needs_two_streams, stride, prefetches, fetches
):
    pretend(monkeypatch, 32, needs_two_streams=needs_two_streams)
    for planes in (2, 20, 70, 200):
        qpool.MaxPool(stride, layout="CHW").setup(np.empty((planes, 240, 240), "float32"))
    assert [passes_of(recipe) for recipe in recipes] == [[Kind.SLIDE]] * 4
    assert [first_pass(recipe).prefetching_threads > 0 for recipe in recipes] == prefetches
    assert bool(recipes[-1].fetched_size) == fetches


@pytest.mark.parametrize(
    ("dtype", "on_intel", "expected"),
    [("float32", False, [0, 0, 1]), ("float32", True, [0, 1, 1]), ("uint8", False, [0, 1, 1])],
)
def test_turned_tiles_prefetch_the_next_only_from_afar(recipes, turning, monkeypatch, dtype, on_intel, expected):
    pretend(monkeypatch, 64, on_intel=on_intel)
    for planes in (10_000, 100_000, 400_000):
        qpool.MaxPool(3, 2, 1, layout="CHW").setup(np.empty((planes // np.dtype(dtype).itemsize, 7, 7), dtype))
    assert all(recipe.grid.turned for recipe in recipes)
    assert [recipe.steps[0].numbers.streamed for recipe in recipes] == expected


def test_two_uncached_rows_that_avx2_slides_in_thirds_are_fetched(recipes, unturned, monkeypatch):
    pretend(monkeypatch, 32)
    qpool.MaxPool((2, 3), layout="CHW").setup(np.empty((200, 240, 240), "float32"))
    assert (passes_of(recipes[0]), recipes[0].fetched_size) == ([Kind.SLIDE], 4)


@pytest.mark.parametrize("splits_vectors", [False, True])
@pytest.mark.parametrize(
    ("kind", "planes", "dtype", "padding", "narrowed"),
    [
        (qpool.MaxPool, 20, "float32", 1, True),
        (qpool.MaxPool, 4, "float32", 1, False),
        (qpool.MaxPool, 20, "float32", 0, False),
        (qpool.MaxPool, 4, "float16", 0, False),
        (qpool.AvgPool, 4, "float16", 0, True),
    ],
)
def test_zen_4_glides_with_avx2_over_sums_of_float16_and_huge_pages(
    recipes, monkeypatch, splits_vectors, kind, planes, dtype, padding, narrowed
):
    monkeypatch.setattr(targets, "active", targets.active._replace(splits_vectors=splits_vectors))
    kind(3, 1, padding, layout="CHW").setup(np.empty((planes, 256, 256), dtype))
    assert Kind.GLIDE in [step.kind for step in recipes[0].steps]
    assert recipes[0].target == ((narrowed and splits_vectors and targets.narrower()) or targets.active)


def test_an_uncached_input_is_not_fetched_for_a_comb(recipes, combing):
    qpool.MaxPool(5, 2, layout="CHW").setup(np.empty((400, 150, 150), "float32"))
    assert (recipes[0].steps[0].kind == Kind.COMB) == targets.active.has_permute
    assert not (targets.active.has_permute and recipes[0].fetched_size)


@pytest.mark.parametrize("side", [6, 8, 12])
def test_tiny_input_is_read_in_place(recipes, side):
    qpool.MaxPool(2, layout="HWC").setup(np.zeros((side, side, 8), "float32"))
    assert [step.kind for step in recipes[0].steps] == [Kind.FOLD]


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_odd_image_is_halved_in_one_pass_but_for_its_rims(rng, recipes, dtype):
    with on_target("baseline"):
        check("avg_pool", arrays.random(rng, (501, 751), dtype), 2, ceil_mode=True)
    assert [step.kind for step in recipes[0].steps] == [Kind.SLIDE]
    assert len(recipes) == 3


@pytest.mark.parametrize(("shape", "layout"), [((31, 31), None), ((75, 75, 64), "HWC")])
def test_small_planes_and_wide_pixels_have_no_rims(target, recipes, shape, layout):
    qpool.avg_pool(np.zeros(shape, np.float32), 2, ceil_mode=True, layout=layout)
    assert len(recipes) == 1


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_cropped_photo_is_halved_without_staging_its_core(target, rng, recipes, dtype):
    check("avg_pool", arrays.random(rng, (200, 4000, 3), dtype)[:, 40:-40], 2, layout="HWC")
    assert not recipes[0].stages_gaps


@pytest.mark.parametrize(("width", "last", "plans"), [(110, Kind.SLIDE, 1), (4000, Kind.RAKE, 3)])
def test_cropped_planes_have_rims_only_if_rows_are_long(rng, recipes, width, last, plans):
    with on_target("baseline"):
        check("max_pool", arrays.random(rng, (2, 100, width))[..., 5:-5], 5, 2, layout="CHW")
    assert not recipes[0].stages_gaps
    assert (recipes[0].steps[-1].kind, len(recipes)) == (last, plans)


def test_a_few_large_bins_are_cut_across_their_rows_for_threads(target, rng, recipes):
    check("adaptive_avg_pool", arrays.random(rng, (70, 94, 48)), 2, layout="HWC")
    rows, columns = recipes[0].grid.axes[H:C]
    assert rows.pieces > columns.pieces == 1
