"""tinybrain's downsampling, given the Fortran-ordered (x, y, z, channel) view that it is written for."""

import importlib.metadata
from functools import partial

import tinybrain

from . import Plan

FUNCTIONS = {"avg": tinybrain.downsample_with_averaging, "max": tinybrain.downsample_with_max_pooling}


def version():
    return importlib.metadata.version("tinybrain")


def variants(case, threads):
    if case.is_tiled and case.family == "window" and case.reduction in FUNCTIONS and not case.channels_last:
        yield "downsample", partial(_downsample, case)


def _downsample(case, x):
    planes = x.reshape(-1, *case.sizes).T
    volume = planes.reshape(planes.shape + (1,) * (4 - planes.ndim), order="F")
    factor = case.window.kernel[::-1] + (1,) * (3 - case.rank)
    return Plan(partial(FUNCTIONS[case.reduction], volume, factor), lambda levels: levels[0].T)
