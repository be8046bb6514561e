"""OpenCV: resize for tiled averages, filters for stride 1, and reduce for global pooling."""

from functools import partial

import cv2
import numpy as np

from ..arrays import aligned_empty, empty_result
from . import Plan

REDUCTIONS = {"avg": cv2.REDUCE_AVG, "max": cv2.REDUCE_MAX, "min": cv2.REDUCE_MIN}


def version():
    return cv2.__version__


def variants(case, threads):
    cv2.setNumThreads(threads)
    if case.reduction not in REDUCTIONS:
        return
    if case.family == "global":
        yield "reduce", partial(_reduce, case)
    elif case.rank == 2 and case.is_tiled and case.reduction == "avg":
        yield "resize", partial(_resize, case)
    elif case.rank == 2 and case.stride == 1:
        yield "filter", partial(_filter, case)


def _images(case, stored):
    """View a stored array as a stack of (height, width, channel) images."""
    return stored if case.channels_last else stored.reshape(-1, *stored.shape[2:], 1)


def _in_turn(calls):
    return calls[0] if len(calls) == 1 else lambda: [call() for call in calls]


def _reduce(case, x):
    y = empty_result(case)
    if case.channels_last:
        axis, pairs = 0, zip(x.reshape(case.batch, -1, case.channels), y.reshape(case.batch, 1, -1), strict=True)
    else:
        axis, pairs = 1, [(x.reshape(y.size, -1), y.reshape(-1, 1))]
    calls = [partial(cv2.reduce, source, axis, REDUCTIONS[case.reduction], target) for source, target in pairs]
    return Plan(_in_turn(calls), lambda _: y)


def _resize(case, x):
    """No tile straddles two images, so the whole stack is resized as one tall image."""
    y = empty_result(case)
    source, target = (images.reshape(-1, *images.shape[2:]) for images in (_images(case, x), _images(case, y)))
    return Plan(partial(cv2.resize, source, target.shape[1::-1], target, 0, 0, cv2.INTER_AREA), lambda _: y)


def _filter(case, x):
    """A filter keeps the image's size; cropping it to the result is not charged."""
    sources = _images(case, x)
    targets = aligned_empty(sources.shape, x.dtype)
    blur = partial(cv2.blur, borderType=cv2.BORDER_CONSTANT)
    function = {"avg": blur, "max": cv2.dilate, "min": cv2.erode}[case.reduction]
    kernel = case.window.kernel if case.reduction == "avg" else np.ones(case.window.kernel, np.uint8)
    calls = [partial(function, source, kernel, target) for source, target in zip(sources, targets, strict=True)]
    start = case.size // 2 - case.padding
    height, width = case.output_sizes
    cropped = targets[:, start : start + height, start : start + width]
    return Plan(_in_turn(calls), lambda _: cropped, counts_padding=case.reduction == "avg")
