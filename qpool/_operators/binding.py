"""Checks the arrays of a call that the engine does not recognise at once, and binds a plan to them."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from qpool._kernels import engine, targets
from qpool._planning import arrays, jobs
from qpool._planning.memory import Array

_Job = jobs.Pool | jobs.Argmax | jobs.Unpool


class ArgmaxResult(NamedTuple):
    """The maximum of each window, and its index."""

    values: NDArray[Any]
    indices: NDArray[Any]


def _form_of(array: Array) -> jobs.Plain:
    return array.shape, array.strides, array.dtype, array.flags.aligned


def bind(token: object, job: _Job, threads: int, source: Array, indices: Array | None, out: Any) -> engine.Binding:
    """Plan a job for these arrays, allocating the result unless `out` is given.

    Afterwards `engine.recall` can bind like arrays by the `token`, which must determine the job and the threads, or be
    None.
    """
    if out is None:
        return _bind_afresh(token, job, threads, source, indices, ())
    if isinstance(job, jobs.Argmax):
        if not isinstance(out, tuple | list) or len(out) != 2:
            raise TypeError(f"out must be a pair of arrays (values, indices), got {type(out).__name__}")
        views = tuple(arrays.as_view(each, "out") for each in out)
        out = out if isinstance(out, ArgmaxResult) else ArgmaxResult(*out)
    else:
        views = (arrays.as_view(out, "out"),)
    binding = engine.recall(token, source, indices, views if len(views) == 2 else views[0])
    binding = binding or _bind_afresh(token, job, threads, source, indices, views)
    binding.result = out
    return binding


def _bind_afresh(
    token: object, job: _Job, threads: int, source: Array, indices: Array | None, outs: tuple[Array, ...]
) -> engine.Binding:
    inputs, given = [source] if indices is None else [source, indices], tuple(map(_form_of, outs)) or None
    plan, forms = jobs.prepare(job, type(job.placement).__name__, targets.active.name, given, *map(_form_of, inputs))
    arrays.check_writable(outs, inputs)
    return engine.bind(engine.Workspace(plan, threads, forms, ArgmaxResult), token, source, indices, *outs)
