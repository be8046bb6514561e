"""scikit-image's block_reduce: what NumPy users have without qpool."""

from functools import partial

import numpy as np
import skimage
from skimage.measure import block_reduce

from . import Plan

FUNCTIONS = {"avg": np.mean, "max": np.max, "min": np.min}


def version():
    return skimage.__version__


def variants(case, threads):
    if case.is_tiled and case.reduction in FUNCTIONS:
        yield "block_reduce", partial(_block_reduce, case)


def _block_reduce(case, x):
    block = (1, *case.window.kernel, 1) if case.channels_last else (1, 1, *case.window.kernel)
    # An integer mean comes back as float64; the cast is not charged.
    return Plan(partial(block_reduce, x, block, FUNCTIONS[case.reduction]), lambda y: y.astype(case.dtype))
