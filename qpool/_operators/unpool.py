"""The inverse of argmax pooling, with its one-call function."""

from collections.abc import Mapping
from typing import Any, Self, overload

from numpy.typing import NDArray

from qpool._checks import in_context, shape_of
from qpool._kernels.engine import Binding, recall
from qpool._operators import parameters
from qpool._operators.base import ERRORS, Configured
from qpool._operators.binding import bind
from qpool._operators.parameters import Numbering, PaddingLike, PerAxis
from qpool._operators.tokens import operator_for_call, token_for
from qpool._planning import arrays, jobs
from qpool._planning.memory import Array


def _out_of_range(context: str, job: jobs.Unpool, indices: Array) -> ValueError:
    lowest = indices.min()
    worst = lowest if lowest < 0 else indices.max()
    return ValueError(f"{context}: indices must lie in [0, {job.index_limit()}), got {worst}")


class Unpooling(Configured):
    """The lifecycle of an operator that takes values, indices and a shape."""

    _bound: tuple[Binding, jobs.Unpool, Array] | None = None

    def _job_for(self, values: Array, output_shape: Any) -> jobs.Unpool:
        raise NotImplementedError

    def _bind(self, values: Array, indices: Array, output_shape: Any, out: Any) -> Binding:
        token = token_for(self._token, (output_shape,), {})
        binding = recall(token, values, indices, out)
        return binding or bind(token, self._job_for(values, output_shape), self._threads, values, indices, out)

    def setup(self, values: Any, indices: Any, output_shape: PerAxis | None = None, out: Any = None) -> Self:
        """Check the arrays, plan the work and bind them, in place of any earlier binding.

        Parameters
        ----------
        values, indices : array
            What argmax pooling gave, of one shape. Both may be refilled between runs.
        output_shape : sequence of int
            The full shape of the result. Only the operators of `qpool.compat` have a default.
        out : array, optional
            Where each run writes. It is allocated if not given.

        Returns
        -------
        self
        """
        try:
            values, indices = arrays.as_view(values, "values"), arrays.as_view(indices, "indices")
            self._bound = self._bind(values, indices, output_shape, out), self._job_for(values, output_shape), indices
        except ERRORS as error:
            raise in_context(f"{self._name}.setup", error) from None
        return self

    def run(self) -> NDArray[Any]:
        """Check the bound indices, unpool the bound values and return the bound output."""
        bound = self._bound
        if bound is None:
            raise self._not_set_up()
        binding, job, indices = bound
        if not binding.run():
            raise _out_of_range(f"{self._name}.run", job, indices)
        return binding.result  # type: ignore[no-any-return]

    def __call__(self, values: Any, indices: Any, output_shape: PerAxis | None = None, out: Any = None) -> NDArray[Any]:
        """Unpool once, into a fresh result or into `out`, and leave the binding alone."""
        try:
            values, indices = arrays.as_array(values, "values"), arrays.as_array(indices, "indices")
            binding = self._bind(values, indices, output_shape, out)
        except ERRORS as error:
            raise in_context(self._name, error) from None
        if not binding.run():
            raise _out_of_range(self._name, self._job_for(values, output_shape), indices)
        return binding.result  # type: ignore[no-any-return]


class MaxUnpool(Unpooling):
    """Put each value where its index says, and zero elsewhere. Of equal indices the last in row-major order wins.

    Parameters
    ----------
    kernel, stride, padding, dilation, ceil_mode, index, layout, threads
        As for the `ArgmaxPool` that made the indices.

    Examples
    --------
    >>> qpool.MaxUnpool(2)(np.array([9, 4]), np.array([1, 2]), (4,))
    array([0, 9, 4, 0])
    """

    def __init__(
        self,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: PaddingLike = 0,
        *,
        dilation: PerAxis = 1,
        ceil_mode: bool = False,
        index: Numbering = "plane",
        layout: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._create(locals())

    def _configure(self, checked: Mapping[str, Any]) -> None:
        self._placement: Any = parameters.placement_of(checked)
        self._numbering = parameters.numbering_of(checked)

    def _job_for(self, values: Array, output_shape: Any) -> jobs.Unpool:
        return jobs.Unpool(self._placement, self._numbering, shape_of("output_shape", output_shape))


@overload
def max_unpool(
    values: Any,
    indices: Any,
    output_shape: PerAxis,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: PaddingLike = 0,
    *,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    index: Numbering = "plane",
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]: ...
@overload
def max_unpool(
    values: Any,
    indices: Any,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: PaddingLike = 0,
    *,
    output_shape: PerAxis,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    index: Numbering = "plane",
    layout: str | None = None,
    threads: int | None = None,
    out: Any = None,
) -> NDArray[Any]: ...
def max_unpool(
    values: Any, indices: Any, *window: Any, output_shape: Any = None, out: Any = None, **options: Any
) -> NDArray[Any]:
    """Apply `MaxUnpool` once. `output_shape` comes after the indices or by name; the operator's arguments follow."""
    if output_shape is None and window:
        output_shape, window = window[0], window[1:]
    if output_shape is None or not (window or "kernel" in options):
        raise TypeError("MaxUnpool: max_unpool(values, indices, output_shape, kernel) needs output_shape and kernel")
    return operator_for_call(MaxUnpool, window, options)(values, indices, output_shape, out)
