"""Loops that gain by sharing taps between windows are kept from windows that share none."""

import numpy as np
import pytest

import qpool
from qpool._kernels.engine import Kind

SHARING = {Kind.SWEEP, Kind.ROLL, Kind.GLIDE}


def shares_taps(recipe):
    return any(step.kind in SHARING for step in recipe.steps)


@pytest.mark.parametrize("channels", [128, 256])
def test_whole_windows_are_not_swept(recipes, target, channels):
    x = np.zeros((1, 28, 28, channels), "float32")
    qpool.GlobalAvgPool(layout="NHWC").setup(x)
    qpool.AvgPool(13, 1, layout="NHWC").setup(x)
    assert [shares_taps(recipe) for recipe in recipes] == [False, True]
