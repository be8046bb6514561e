"""NumPy's reshape with nanmean or nanmax, for the cases with missing data."""

from functools import partial

import numpy as np

from . import Plan

FUNCTIONS = {"avg": np.nanmean, "max": np.nanmax, "min": np.nanmin}


def version():
    return np.__version__


def variants(case, threads):
    if case.ignore_nan and case.is_tiled and case.reduction in FUNCTIONS:
        yield "reshape", partial(_reshape, case)


def _reshape(case, x):
    split = [length for pair in zip(case.output_sizes, case.window.kernel, strict=True) for length in pair]
    axes = tuple(case.pooled_axes[0] + 2 * index + 1 for index in range(case.rank))
    return Plan(partial(FUNCTIONS[case.reduction], x.reshape(case.stored_shape(split)), axes), np.asarray)
