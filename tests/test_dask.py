"""A Dask array gives a lazy Dask array, equal to the in-memory result however it is chunked."""

import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import qpool
from tests.safety.cases import CODES, FLOATS, GLOBAL, WINDOWED, random_options, random_window
from tests.safety.isolation import isolated, linux_only

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

LAYOUTS = ["HW", "W", "NHWC", "NCHW", "HWC", "NWC", "DHW", "WCH"]


def nothing_computed():
    return dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("a Dask array was computed"))


@st.composite
def chunkings(draw, shape):
    """Cut each axis anywhere, down to single elements, but into few enough chunks to stay quick."""
    most = {1: 12, 2: 5, 3: 2, 4: 2}[len(shape)]
    cuts = [draw(st.sets(st.integers(1, size), max_size=most)) for size in shape]
    return tuple(tuple(np.diff(sorted({0, size} | cut)).tolist()) for size, cut in zip(shape, cuts, strict=True))


def random_values(rng, shape, dtype):
    """Return values over the dtype's range, with some that `random_options` may ignore."""
    if dtype == "bool":
        return rng.random(shape) < 0.3
    if dtype in FLOATS:
        x, special = (rng.standard_normal(shape) * 10).astype(dtype), [0, np.nan, np.inf, -np.inf]
    else:
        limits = np.iinfo(dtype)
        x, special = rng.integers(max(limits.min, -(2**40)), min(limits.max, 2**40), shape, dtype, endpoint=True), [3]
    for value in special:
        x[rng.random(shape) < rng.choice([0, 0, 0, 0.05, 0.7])] = value
    return x


def assert_same_result(operator, x, chunks, *, exact):
    with nothing_computed():
        lazy = operator(da.from_array(x, chunks))
    expected = operator(x)
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    actual = np.asarray(lazy.compute(scheduler="synchronous"))
    if exact or expected.dtype.kind != "f":
        assert_array_equal(actual, expected, strict=True)
        return
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    # Each side may err by a fraction of the sum of magnitudes, and then by its final rounding.
    magnitude = operator(np.abs(x)) if x.dtype.kind == "f" else np.abs(x.astype(float)).max()
    bound = 2 * (1e-13 if expected.dtype == np.float64 else 1e-5) * np.nan_to_num(magnitude).astype(float)
    close = np.isclose(actual, expected, rtol=np.finfo(expected.dtype).eps, atol=bound, equal_nan=True)
    assert close.all(), f"{actual[~close]} should be {expected[~close]}"


@pytest.mark.parametrize("name", [name for name in WINDOWED + GLOBAL if name != "ArgmaxPool"])
@settings(max_examples=settings.default.max_examples // 2)
@given(data=st.data(), layout=st.sampled_from(LAYOUTS), seed=st.integers(0, 2**32))
def test_any_chunking_gives_the_in_memory_result(name, data, layout, seed):
    rng = np.random.default_rng(seed)
    dtype = rng.choice(FLOATS if "Rms" in name or "Lp" in name else [*FLOATS, *CODES, "bool", "int64"]).item()
    shape = [int(rng.integers(1, 15 if letter in "DHW" else 4)) for letter in layout]
    pooled = [axis for axis, letter in enumerate(layout) if letter in "DHW"]
    arguments = {"layout": layout, **random_options(rng, name, dtype)}
    if name in GLOBAL:
        arguments["keepdims"] = data.draw(st.booleans())
    else:
        window, sizes = random_window(rng, [shape[axis] for axis in pooled], dilated=rng.random() < 0.3)
        arguments |= window
        for axis, size in zip(pooled, sizes, strict=True):
            shape[axis] = size
    operator = getattr(qpool, name)(**arguments)
    note(f"{operator} on {dtype} {shape}")
    x = random_values(rng, shape, dtype)
    assert_same_result(operator, x, data.draw(chunkings(shape)), exact="Max" in name or "Min" in name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("row", "expected"), [([np.inf, -np.inf], np.nan), ([1.5e308, 1.5e308], np.inf)], ids=["opposed", "overflowing"]
)
def test_global_sums_that_are_not_finite_raise_no_warning(row, expected):
    lazy = qpool.global_avg_pool(da.from_array(np.array([row]), chunks=1))
    assert_array_equal(lazy.compute(), qpool.global_avg_pool(np.array([row])))
    assert_array_equal(lazy.compute(), [[expected]])


@pytest.mark.parametrize(
    "chunks",
    [1, (5, 4), ((0, 4, 0, 7), (9, 0)), -1],
    ids=["smaller than the window", "uneven", "some empty", "one chunk"],
)
@pytest.mark.parametrize(
    "operator",
    [
        qpool.MaxPool(5, 1, "same"),
        qpool.MinPool(2, 5, ceil_mode=True),
        qpool.AvgPool(4, 3, 2, ceil_mode=True, count_include_pad=True, input_quant=qpool.Quant(0.5, 100)),
        qpool.SumPool(3, 2, "same_lower", dilation=3),
        qpool.GlobalAvgPool(rounding="half_up"),
    ],
    ids=lambda operator: type(operator).__name__,
)
def test_chunk_borders_are_not_padded_or_rounded(rng, operator, chunks):
    assert_same_result(operator, rng.integers(0, 256, (11, 9), np.uint8), chunks, exact=True)


def test_empty_batch_gives_an_empty_result():
    assert_same_result(qpool.MaxPool(2, layout="NHW"), np.ones((0, 6, 6)), 3, exact=True)


def test_functions_are_lazy_and_their_results_share_a_graph(rng):
    x = rng.integers(0, 256, (12, 12), np.uint8)
    calls = [
        lambda x: qpool.max_pool(x, 2),
        lambda x: qpool.min_pool(x, 2),
        lambda x: qpool.avg_pool(x, 2),
        lambda x: qpool.avg_pool(x, 2, divisor=9),
        lambda x: qpool.max_pool(x[::-1], 2),
        lambda x: qpool.max_pool(qpool.max_pool(x, 2), 2),
        lambda x: qpool.global_avg_pool(x),
        lambda x: qpool.global_avg_pool(x, clamp=(0, 9)),
    ]
    with nothing_computed():
        lazy = [call(da.from_array(x, 5)) for call in calls]
    for call, actual in zip(calls, dask.compute(*lazy, scheduler="threads"), strict=True):
        assert_array_equal(actual, call(x), strict=True)


@pytest.mark.parametrize("operator", [qpool.MaxPool(3, 2, 1), qpool.AvgPool(2)], ids=["overlapping", "tiling"])
def test_a_corner_of_the_result_reads_only_nearby_chunks(operator):
    read = []

    def load(block_id=None):
        read.append(block_id)
        return np.ones((10, 10))

    x = da.map_blocks(load, chunks=((10,) * 8,) * 2, meta=np.empty((0, 0)))
    operator(x)[:2, :2].compute(scheduler="synchronous")
    assert set(read) <= {(0, 0), (0, 1), (1, 0), (1, 1)}


REFUSALS = {
    "argmax": lambda x: qpool.argmax_pool(x, 2),
    "unpool values": lambda x: qpool.MaxUnpool(2)(x, np.zeros(x.shape, np.int64), (16, 16)),
    "unpool indices": lambda x: qpool.MaxUnpool(2)(np.ones(x.shape), x.astype(np.int64), (16, 16)),
    "adaptive max": lambda x: qpool.adaptive_max_pool(x, 3),
    "adaptive average": lambda x: qpool.adaptive_avg_pool(x, 3),
    "adaptive argmax": lambda x: qpool.adaptive_argmax_pool(x, 3),
    "lazy input with out": lambda x: qpool.max_pool(x, 2, out=np.empty((4, 4))),
    "lazy out": lambda x: qpool.max_pool(np.ones((16, 16)), 2, out=x),
    "setup": lambda x: qpool.MaxPool(2).setup(x),
    "setup with lazy out": lambda x: qpool.MaxPool(2).setup(np.ones((16, 16)), out=x),
    "unknown chunk sizes": lambda x: qpool.max_pool(x[x[:, 0] > 0], 2),
    "global over unknown chunk sizes": lambda x: qpool.global_avg_pool(x[x[:, 0] > 0]),
    "window too large": lambda x: qpool.max_pool(x, 9),
    "wrong dtype": lambda x: qpool.max_pool(x.astype(complex), 2),
    "masked chunks": lambda x: qpool.avg_pool(da.ma.masked_less(x, 0), 2),
}


@pytest.mark.parametrize("call", REFUSALS)
def test_refusal_computes_nothing(call):
    with nothing_computed(), pytest.raises((TypeError, ValueError), match=r"[Pp]ool"):
        REFUSALS[call](da.ones((8, 8), chunks=4))


@isolated(fresh=True, timeout=300)
def pool_on_cluster(directory):
    from distributed import Client, LocalCluster

    workers, memory_limit, shape, chunks = 2, 320 * 2**20, (8192, 512, 512), (128, 256, 256)
    # Each voxel is a sum of one term per axis, so its maxima and its mean follow from three short vectors.
    terms = [np.random.default_rng(axis).integers(0, 86, size, np.uint8) for axis, size in enumerate(shape)]

    def outer_sum(z, y, x):
        return z[:, None, None] + (y[:, None] + x)

    def load(block_info=None):
        spans = block_info[None]["array-location"]
        return outer_sum(*(term[slice(*span)] for term, span in zip(terms, spans, strict=True)))

    volume = da.map_blocks(load, chunks=da.core.normalize_chunks(chunks, shape), meta=np.empty((0, 0, 0), np.uint8))
    assert volume.nbytes > 3 * workers * memory_limit
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0, "temporary-directory": str(directory)}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # for the health routes, served even so
        ) as cluster,
        Client(cluster),
    ):
        maxima = qpool.max_pool(volume, 9, 8, 4, layout="DHW").compute()
        mean = qpool.global_avg_pool(volume, layout="DHW", dtype=np.float64).compute()
    assert_array_equal(maxima, outer_sum(*(sliding_window_view(np.pad(term, 4), 9)[::8].max(1) for term in terms)))
    assert mean.item() == pytest.approx(sum(term.mean() for term in terms), rel=1e-12)


@linux_only
def test_volume_larger_than_the_workers_memory(tmp_path):
    pytest.importorskip("distributed")
    pool_on_cluster(tmp_path)
