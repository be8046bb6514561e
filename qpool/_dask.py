"""Pooling of Dask arrays, as a graph of ordinary calls on blocks. Imported only when such an array is given."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array
import numpy as np

from qpool._kernels.engine import Type
from qpool._operators.binding import bind
from qpool._planning import arrays, jobs
from qpool._planning.finishing import finish_totals
from qpool._planning.geometry import Shape, Windows, ceil_div
from qpool._planning.layouts import Adaptive, Fixed, Global, spatial_axes
from qpool._planning.memory import Array, DType
from qpool._planning.reduction import Reduction
from qpool._planning.steps import type_of
from qpool._planning.streams import value_stream

da: Any = dask.array  # Dask's functions are not annotated.


def pool_lazily(job_for: Callable[[Shape, DType], jobs.Pool | jobs.Argmax], threads: int, x: Any, out: Any) -> Any:
    if not isinstance(x, da.Array):
        raise TypeError(f"the only lazy input is a Dask array, got {type(x).__name__}: pass the array that it holds")
    if out is not None:
        raise TypeError("a Dask array gives a lazy result, so out must be None")
    if any(map(math.isnan, x.shape)):
        raise ValueError(f"a Dask array's chunk sizes must be known, got shape {x.shape}: call compute_chunk_sizes()")
    arrays.refuse_mask(da.utils.meta_from_array(x), "each chunk of the input")
    jobs.check_dtype(x.dtype)
    job = job_for(x.shape, x.dtype)
    if not isinstance(job, jobs.Pool) or isinstance(job.placement, Adaptive):
        raise TypeError("only windowed and global reductions take a Dask array; for the rest, use map_blocks")
    shape, dtype = job.output_shape(x.shape), job.reduction.result_dtype(x.dtype)
    if 0 in shape:
        return da.empty(shape, dtype=dtype, chunks=-1)
    x = x.rechunk(tuple(tuple(filter(None, sizes)) for sizes in x.chunks))
    threads = threads or 1  # Dask's workers already use the cores.
    if isinstance(job.placement, Global):
        return _pool_whole(job, spatial_axes(job.placement.layout, x.ndim), threads, x, dtype)
    return _pool_windows(job, threads, x, dtype)


def _pool(job: jobs.Pool, threads: int, block: Any) -> Array:
    binding = bind(None, job, threads, arrays.as_array(block, "each chunk of the input"), None, None)
    binding.run()
    return binding.result  # type: ignore[no-any-return]


def _cut(windows: Windows, chunks: Sequence[int]) -> list[tuple[slice, Windows]]:
    """Give each chunk the windows that start in it: the input that they read, and their geometry within that."""
    ends = (ceil_div(end + windows.before, windows.stride) for end in itertools.accumulate(chunks))
    edges = sorted({0, *(min(end, windows.outputs) for end in ends)})
    parts = itertools.starmap(windows.part, itertools.pairwise(edges))
    return [(slice(start, start + local.size), local) for start, local in parts]


def _pool_block(
    reduction: Reduction, threads: int, geometry: Sequence[Sequence[Windows]], block: Any, block_id: Any = None
) -> Array:
    windows = tuple(along[number] for along, number in zip(geometry, block_id, strict=True))
    return _pool(jobs.Pool(Fixed(windows), reduction), threads, block)


def _pool_windows(job: jobs.Pool, threads: int, x: Any, dtype: DType) -> Any:
    geometry = []
    for axis, windows in enumerate(job.placement.windows(x.shape)):
        spans, local = zip(*_cut(windows, x.chunks[axis]), strict=True)
        geometry.append(local)
        edges = itertools.pairwise(itertools.accumulate(x.chunks[axis], initial=0))
        if list(spans) != list(itertools.starmap(slice, edges)):
            x = da.concatenate([x[(slice(None),) * axis + (span,)].rechunk({axis: -1}) for span in spans], axis)
    chunks = tuple(tuple(windows.outputs for windows in along) for along in geometry)
    pool = functools.partial(_pool_block, job.reduction, threads, geometry)
    return x.map_blocks(pool, chunks=chunks, meta=np.empty((0,) * x.ndim, dtype), token="qpool")


def _count_block(ignore: float, axes: Shape, block: Array) -> Array:
    with np.errstate(over="ignore"):
        missing = np.isnan(block) if math.isnan(ignore) else block == np.array(ignore).astype(block.dtype)
    return np.asarray(np.count_nonzero(~missing, axis=axes, keepdims=True))


def _total_block(job: jobs.Pool, axes: Shape, threads: int, dtype: DType, block: Array) -> Array:
    """Give a block's extreme, or its sum of elements or of their powers, in a dtype in which blocks combine."""
    mode, ignore = job.reduction.mode, job.reduction.ignore
    if mode in ("max", "min"):
        partial = Reduction(mode, ignore=ignore)
    elif mode in ("rms", "lp"):
        partial = Reduction("lp", dtype="float64", p=job.reduction.p)
    else:
        partial = (
            Reduction("avg", ignore=ignore, divisor=1, dtype="float64")
            if dtype.kind == "f"
            else Reduction("sum", ignore=ignore)
        )
    total = _pool(jobs.Pool(Global(job.placement.layout), partial), threads, block)  # type: ignore[union-attr]
    if ignore is not None:
        total[_count_block(ignore, axes, block) == 0] = job.reduction.identity(dtype)
    return total**partial.p if partial.mode == "lp" else total.astype(dtype)


@np.errstate(over="ignore", invalid="ignore")  # Pooling in memory warns of neither.
def _combine(method: str, totals: Array, axis: Shape, keepdims: bool) -> Any:
    return getattr(totals, method)(axis, keepdims=keepdims)


def _pool_whole(job: jobs.Pool, spatial: Sequence[int], threads: int, x: Any, dtype: DType) -> Any:
    reduction, axes, source = job.reduction, tuple(spatial), x.dtype.newbyteorder("=")
    taps = math.prod(x.shape[axis] for axis in axes)
    chunks = tuple((1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(x.chunks))
    type = value_stream(reduction, source).total(taps)
    if reduction.mode in ("max", "min"):
        wide, type = source, type_of(source)
    elif source.kind == "f" or source.itemsize == 8:
        wide, type = np.dtype(np.float64), Type.F64
    else:
        wide = np.dtype(object if type == Type.I128 else np.int64)

    def reduce(function: Callable[[Array], Array], dtype: DType, method: str) -> Any:
        blocks = x.map_blocks(function, chunks=chunks, meta=np.empty((0,) * x.ndim, dtype), token="qpool")
        combine = functools.partial(_combine, method)
        return da.reduction(blocks, combine, combine, axes, keepdims=True, dtype=dtype)

    method = reduction.mode if reduction.mode in ("max", "min") else "sum"
    operands = [reduce(functools.partial(_total_block, job, axes, threads, wide), wide, method)]
    if reduction.ignore is not None:
        operands.append(reduce(functools.partial(_count_block, reduction.ignore, axes), np.dtype(np.int64), "sum"))
    finish = functools.partial(finish_totals, reduction, taps, source, type)
    result = da.map_blocks(finish, *operands, meta=np.empty((0,) * x.ndim, dtype), token="qpool")
    return result.squeeze(axes) if job.dropped_axes(x.ndim) else result
