"""Extremes that need no counts for `ignore`, because the value is demoted below every other."""

from itertools import product

import numpy as np
import pytest

from qpool._kernels import engine
from qpool._kernels.engine import Kind
from tests import arrays
from tests.arrays import FLOATS, INTEGERS, check, limits
from tests.tunings import tuned

NAMES = ["max_pool", "min_pool"]


def demotes(recipe):
    return [step.kind for step in recipe.steps].count(Kind.ROTATE) == 2 and len(recipe.streams) == 1


def pairs_of(values):
    return np.stack(np.meshgrid(values, values)).reshape(2, -1)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("name", NAMES)
def test_every_pair_of_bytes(target, recipes, name, dtype):
    x, low = pairs_of(np.arange(256).astype(dtype)), limits(dtype)[0]
    for ignore in [low + step for step in (1, 128, 254)]:
        check(name, x, (2, 1), ignore=ignore)
    assert all(map(demotes, recipes))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", NAMES)
def test_integers_next_to_the_value_and_to_the_ends_of_the_range(target, name, dtype):
    low, high = limits(dtype)
    middle = (low + high) // 2
    values = [low, low + 1, low + 2, middle - 1, middle, middle + 1, middle + 2, high - 2, high - 1, high]
    for ignore in values:
        check(name, pairs_of(np.array(values, dtype)), (2, 1), ignore=ignore)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", NAMES)
def test_floats_next_to_the_value_and_of_every_class(target, name, dtype):
    info = np.finfo(dtype)
    holes = np.array([9999, 0.1, info.max, info.tiny, info.smallest_subnormal], dtype)
    with np.errstate(over="ignore"):
        values = np.concatenate([holes, np.nextafter(holes, 0), np.nextafter(holes, np.inf), [np.nan]], dtype=dtype)
    for ignore, sign in product([*holes.tolist(), 0.1, 1e-320, 1e300], (-1, 1)):
        check(name, pairs_of(np.concatenate([values, -values])), (2, 1), ignore=sign * ignore)


def test_floats_are_counted_if_the_values_to_move_have_both_signs(recipes):
    for name, ignore in product(NAMES, (-9999, 9999, 0, np.nan)):
        check(name, np.float32([1, ignore, -3e4, 3e4]), 2, ignore=ignore)
    assert list(map(demotes, recipes)) == [True, False, False, False, False, True, False, False]


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_windows_in_pieces_and_in_stages(target, rng, monkeypatch, dtype):
    stages, two_stages = [], engine.TwoStages
    monkeypatch.setattr(engine, "TwoStages", lambda *plans, **how: stages.append(plans) or two_stages(*plans, **how))
    x = arrays.sprinkle(rng, np.full((300, 700), -20000, dtype), -9999, 0.9999)
    x[:150] = -9999
    check("global_max_pool", x, ignore=-9999)
    check("global_max_pool", x[:150], ignore=-9999)
    with tuned("staging"):
        check("max_pool", x[140:200], 13, 1, 5, ignore=-9999)
    assert stages
