"""Plans an argmax of large whole windows as a plain maximum of bands, and a search of the best band."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qpool._kernels import engine
from qpool._kernels.engine import Type
from qpool._planning import tiling
from qpool._planning.choosing import best_recipe
from qpool._planning.geometry import Shape, Windows, ceil_div, kept_axis, round_up
from qpool._planning.memory import Form, fresh_form
from qpool._planning.reduction import Reduction
from qpool._planning.steps import type_of

_MOST_RESULTS, _MOST_MAXIMA = 1024, 32768  # So that the maxima of all the bands take little memory.
_LEAST_TAPS, _LEAST_SHARED_TAPS, _FEW_PLANES = 4096, 131072, 4  # Measured.
_BAND = 2  # Measured: the taps of a band, against the square root of the window's.
_GRANULE = 64  # Elements, so that a band along one axis is whole vectors.
_SEARCHED = 4  # What it costs to rank an element, in vector loads.


class Banding(NamedTuple):
    """What `engine.BandedArgmaxPlan` reads."""

    maximum: engine.Plan
    bands: dict[str, object]
    places: NDArray[np.intp]  # For each result: its offsets in the three arrays, its index, and its first maximum.
    type: Type
    is_bool: bool
    by_window: bool
    swapped: list[bool]
    scratch_bytes: int
    shared_bytes: int
    effort: int
    useful_threads: int


def is_best_banded(by_window: bool, windows: Sequence[Windows], source: Form) -> bool:
    taps, results = math.prod(each.kernel for each in windows), math.prod(each.outputs for each in windows)
    if taps < _LEAST_TAPS or results > _MOST_RESULTS or not all(each.kept or each.whole for each in windows):
        return False
    # The lengthwise loop keeps up with a reduction of float32, but gives each window to one thread.
    lengthwise = source.dtype == np.float32 and not by_window and not windows[source.order[-1]].kept
    return not lengthwise or (results < _FEW_PLANES and taps >= _LEAST_SHARED_TAPS)


def _continues(source: Form, weights: Shape, outer: int, inner: int) -> bool:
    return all(each[outer] == each[inner] * source.shape[inner] for each in (source.strides, weights))


def plan_banded(by_window: bool, windows: Sequence[Windows], forms: Sequence[Form], weights: Shape) -> engine.Plan:
    source, values, _ = forms
    axes = sorted((axis for axis, each in enumerate(windows) if not each.kept), reverse=by_window)
    while len(axes) > 1 and _continues(source, weights, *axes[:2]):  # Bands then need not be whole rows.
        outer = axes.pop(0)
        source = source.cut(axes[0], source.shape[outer] * source.shape[axes[0]]).cut(outer, 1)
    size, results = source.shape[axes[0]], math.prod(values.shape)
    row = math.prod(source.shape[axis] for axis in axes[1:])
    height = max(round(_BAND * math.sqrt(size / row)), ceil_div(size, _MOST_MAXIMA // results))
    height = min(round_up(height, _GRANULE if row == 1 else 1), size)
    count = ceil_div(size, height)
    banded = [Windows(each, 1, each) if axis in axes else kept_axis(each) for axis, each in enumerate(source.shape)]
    banded[axes[0]] = Windows(size, count, height, height)
    dtype = source.dtype.newbyteorder("=")
    maxima = fresh_form(tuple(each.outputs for each in banded), dtype, source.order)
    recipe = best_recipe(Reduction("max"), banded, source, maxima)
    maxima_at = round_up(recipe.shared_bytes, engine.ALIGNMENT)

    def per_axis(numbers: Shape, filler: int) -> list[int]:
        return [numbers[axes[0]], *[filler] * (3 - len(axes)), *(numbers[axis] for axis in axes[1:])]

    taps = {"count": per_axis(source.shape, 1), "step": per_axis(source.strides, 0), "label": per_axis(weights, 0)}
    searchers = min(tiling.useful_threads(_SEARCHED * results * (count + height * row / 2), 0), results)
    strides = np.array([*(form.strides for form in forms), weights, maxima.strides], np.intp)
    banding = Banding(
        recipe.plan(),
        {
            "count": count,
            "height": height,
            "step": maxima.strides[axes[0]],
            "maxima_at": maxima_at,
            "shared_out": searchers > 1,
            "taps": {**taps, "late": [0] * 3, "shared": [0] * 3},
        },
        np.argwhere(np.ones(values.shape)) @ strides.T,
        type_of(dtype),
        dtype.kind == "b",
        by_window,
        [not form.dtype.isnative for form in forms],
        recipe.scratch_bytes,
        maxima_at + round_up(results * count * dtype.itemsize, engine.ALIGNMENT),
        recipe.effort + searchers - 1,
        max(recipe.useful_threads, searchers),
    )
    return engine.BandedArgmaxPlan(banding)
