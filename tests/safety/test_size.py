"""Arrays, windows and indices past 2**31 elements.

Most inputs are zeros with a few marks. Pages that are never written take no memory, so no test needs 5 GB.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qpool
from tests.safety.isolation import isolated, linux_only

pytestmark = [pytest.mark.slow, linux_only]

LONG = 2**31 + 2**16
SIDE = 46_400  # SIDE**2 is just past 2**31


def marked_at_end(shape, dtype=np.uint8):
    x = np.zeros(shape, dtype)
    x.reshape(-1)[-1] = 9
    return x


def assert_only_last_is_marked(result):
    assert result.reshape(-1)[-1] == 9
    assert np.count_nonzero(result) == 1


@pytest.mark.parametrize(
    ("layout", "shape"),
    [
        ("W", (2**32 + 2,)),
        ("HW", (2**16 + 2, 2**16 + 2)),
        ("NHWC", (5, 2**12 + 2, 2**12 + 2, 64)),
        ("NCHW", (3, 90, 2**12 + 2, 2**12 + 2)),
    ],
)
@isolated(timeout=600)
def test_offsets_and_indices_past_32_bits(target, layout, shape):
    x = marked_at_end(shape)
    window = {"kernel": 2, "stride": 2**12, "layout": layout}
    assert_only_last_is_marked(qpool.max_pool(x, **window))
    assert_only_last_is_marked(qpool.sum_pool(x, **window))
    plane = np.prod([size for size, letter in zip(shape, layout, strict=True) if letter in "HW"])
    for index, count in [("tensor", x.size), ("plane", plane)]:
        values, indices = qpool.argmax_pool(x, **window, index=index)
        assert_only_last_is_marked(values)
        assert indices.reshape(-1)[-1] == count - 1


@pytest.mark.parametrize(
    ("layout", "shape", "stride"),
    [("W", (LONG,), 1), ("HW", (SIDE, SIDE), 1), ("WC", (2, LONG), 2)],
    ids=["long row", "plane", "channels"],
)
@isolated(timeout=600)
def test_result_past_31_bits(layout, shape, stride):
    result = qpool.max_pool(marked_at_end(shape), 2, stride, layout=layout)
    assert result.size > 2**31
    assert_only_last_is_marked(result)


@pytest.mark.parametrize("shape", [(LONG,), (SIDE, SIDE)])
@isolated(timeout=600)
def test_sum_and_count_of_a_window_past_31_bits(shape):
    x = np.full(shape, 255, np.uint8)
    assert qpool.sum_pool(x, shape).item() == 255 * x.size
    assert qpool.global_avg_pool(x).item() == 255
    assert qpool.global_avg_pool(x, ignore=0, min_count=x.size).item() == 255


@isolated(timeout=600)
def test_float_average_of_a_window_past_31_bits():
    x = np.zeros((SIDE, SIDE), np.float16)
    x[-SIDE // 100 :] = 100
    assert_allclose(qpool.global_avg_pool(x), [[1]], rtol=1e-3)


@pytest.mark.parametrize("index", ["plane", "window"])
@isolated(timeout=600)
def test_argmax_of_a_window_past_31_bits(index):
    values, indices = qpool.argmax_pool(marked_at_end(LONG), LONG, index=index)
    assert (values.item(), indices.item()) == (9, LONG - 1)


@isolated(timeout=600)
def test_global_max_reaches_the_last_element(target):
    assert qpool.global_max_pool(marked_at_end(LONG)).item() == 9


@isolated(timeout=600)
def test_adaptive_bins_past_31_bits():
    x = np.zeros(LONG, np.uint8)
    bins = 100_003
    x[(bins - 1) * LONG // bins] = 9  # the one element that the last two bins share
    assert_array_equal(np.flatnonzero(qpool.adaptive_max_pool(x, bins)), [bins - 2, bins - 1])


@pytest.mark.parametrize("index", ["plane", "tensor"])
@isolated(timeout=600)
def test_unpool_to_an_index_past_31_bits(index):
    values, indices = np.array([[9]], np.uint8), np.array([[SIDE**2 - 1]])
    assert_only_last_is_marked(qpool.MaxUnpool(SIDE, index=index)(values, indices, (SIDE, SIDE)))
