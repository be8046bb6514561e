"""Checks the arrays of a call that is unlike any recent one, and binds a plan to them."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from qpool._kernels import engine, targets
from qpool._planning import arrays, jobs
from qpool._planning.memory import Array


class ArgmaxResult(NamedTuple):
    """The maximum of each window, and its index."""

    values: NDArray[Any]
    indices: NDArray[Any]


def _form_of(array: Array) -> jobs.Plain:
    return array.shape, array.strides, array.dtype, array.flags.aligned


def bind(
    token: object,
    job: jobs.Pool | jobs.Argmax | jobs.Unpool,
    threads: int,
    source: Array,
    indices: Array | None,
    out: Any,
) -> engine.Binding:
    """Plan a job for these arrays, allocating the result unless `out` is given.

    Afterwards `engine.recall` can bind like arrays by the `token`, which must determine the job and the threads, or be
    None.
    """
    inputs, outs = [source] if indices is None else [source, indices], []
    if out is not None and isinstance(job, jobs.Argmax):
        if not isinstance(out, tuple | list) or len(out) != 2:
            raise TypeError(f"out must be a pair of arrays (values, indices), got {type(out).__name__}")
        outs = [arrays.as_view(each, "out") for each in out]
        out = out if isinstance(out, ArgmaxResult) else ArgmaxResult(*out)
    elif out is not None:
        outs = [arrays.as_view(out, "out")]
    given = tuple(map(_form_of, outs)) or None
    plan, forms = jobs.prepare(job, type(job.placement).__name__, targets.active.name, given, *map(_form_of, inputs))
    arrays.check_writable(outs, inputs)
    binding = engine.bind(engine.Workspace(plan, threads, forms, ArgmaxResult), token, source, indices, *outs)
    if out is not None:
        binding.result = out
    return binding
