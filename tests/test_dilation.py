"""Widely dilated windows. They touch little of what they span, and many clipped ones in a row have the same taps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpool
from tests import arrays
from tests.arrays import MEANS, REDUCTIONS, check
from tests.test_routes import DTYPES, check_routes, tied
from tests.tunings import tuned

TUNINGS = ["free_starts", "turning", "unturned", "combing_near", "small_tiles", "rimming"]


@st.composite
def problems(draw):
    """Draw a shape and options with which every window holds an element."""
    axes = []
    for longest in draw(st.sampled_from([(200,), (20, 40), (5, 6, 20)])):
        kernel, dilation = draw(st.integers(2, 4)), draw(st.integers(2, longest))
        span = (kernel - 1) * dilation
        padding = draw(st.tuples(*[st.integers(0, span) | st.just(span // 2)] * 2))
        size = max(dilation, span + 1 - sum(padding)) + draw(st.integers(0, longest))
        axes.append((size, kernel, draw(st.sampled_from([1, 1, 2, 3, 5])), padding, dilation))
    sizes, *window = zip(*axes, strict=True)
    options = dict(zip(["kernel", "stride", "padding", "dilation"], window, strict=True))
    channels, pooled = draw(st.sampled_from([1, 3, 17, 70][: 5 - len(sizes)])), "DHW"[-len(sizes) :]
    shape, layout = ((*sizes, channels), f"{pooled}C") if draw(st.booleans()) else ((channels, *sizes), f"C{pooled}")
    return shape, options | {"layout": layout, "ceil_mode": draw(st.booleans())}


@settings(max_examples=60)
@given(problems(), st.sampled_from(REDUCTIONS), st.sampled_from(TUNINGS))
def test_reductions(target, problem, reduction, tuning):
    (shape, options), (name, dtype) = problem, reduction
    with tuned(tuning):
        check(name, arrays.random(np.random.default_rng(0), shape, dtype), **options)


@settings(max_examples=60)
@given(problems(), st.sampled_from(MEANS), st.sampled_from(TUNINGS))
def test_each_way_of_dividing(problem, mean, tuning):
    shape, options = problem
    with tuned(tuning):
        check("avg_pool", arrays.random(np.random.default_rng(0), shape), **options, **mean)


@settings(max_examples=30)
@given(problems(), st.sampled_from(DTYPES))
def test_every_route_of_an_argmax(target, problem, dtype):
    shape, options = problem
    check_routes("argmax_pool", tied(np.random.default_rng(0), shape, dtype), **options)


def test_a_last_window_that_leaves_the_padding_has_a_divisor_of_its_own():
    options = {"dilation": 10, "layout": "WC", "ceil_mode": True, "count_include_pad": True}
    result = qpool.avg_pool(np.ones((20, 64), np.float32), 2, 2, [(0, 6)], **options)
    assert result[:, 0].tolist() == [1] * 5 + [0.5] * 3 + [1]


@pytest.mark.parametrize(("shape", "dilation"), [((4, 100, 100, 64), 24), ((1, 250, 300, 100), 100)])
def test_an_argmax_takes_one_pass_where_two_would_search_the_gaps(target, routes, shape, dilation):
    qpool.ArgmaxPool(3, 1, dilation=dilation, layout="NHWC").setup(np.empty(shape, np.float32))
    assert [len(route.groups) for route in routes] == [1]
