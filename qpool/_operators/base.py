"""The lifecycle that all operators share: create, setup, run."""

import copyreg
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from qpool._checks import in_context, shape_of, shown
from qpool._kernels import engine, targets
from qpool._operators import parameters
from qpool._planning import arrays, jobs
from qpool._planning.geometry import Shape
from qpool._planning.memory import Array, DType, allocate
from qpool._planning.reduction import Mode

Result = TypeVar("Result")
Created = TypeVar("Created")
_TINY_BYTES = 16384
ERRORS = (TypeError, ValueError, MemoryError)


class ArgmaxResult(NamedTuple):
    """The maximum of each window, and its index."""

    values: NDArray[Any]
    indices: NDArray[Any]


def form_of(array: Array) -> jobs.Plain:
    return array.shape, array.strides, array.dtype, array.flags.aligned


def prepare(job: jobs.Pool | jobs.Argmax | jobs.Unpool, inputs: list[Array], outs: list[Array] | None) -> jobs.Prepared:
    given = None if outs is None else tuple(map(form_of, outs))
    return jobs.prepare(job, type(job.placement).__name__, targets.active.name, given, *map(form_of, inputs))


def bind_to_new(prepared: jobs.Prepared, threads: int, source: Array, indices: Array | None = None) -> engine.Binding:
    plan, forms = prepared
    values = allocate(forms[0])
    if len(forms) == 1:
        return engine.Binding(plan, threads, values, source, values, indices)
    found = allocate(forms[1])
    return engine.Binding(plan, threads, ArgmaxResult(values, found), source, values, found)


def bind(
    job: jobs.Pool | jobs.Argmax | jobs.Unpool, threads: int, out: Any, source: Array, indices: Array | None = None
) -> engine.Binding:
    """Plan a job for these arrays, allocating the result unless `out` is given."""
    inputs = [source] if indices is None else [source, indices]
    if out is None:
        return bind_to_new(prepare(job, inputs, None), threads, source, indices)
    if isinstance(job, jobs.Argmax):
        if not isinstance(out, tuple | list) or len(out) != 2:
            raise TypeError(f"out must be a pair of arrays (values, indices), got {type(out).__name__}")
        outs = [arrays.as_view(each, "out") for each in out]
        out = out if isinstance(out, ArgmaxResult) else ArgmaxResult(*out)
    else:
        outs = [arrays.as_view(out, "out")]
    plan = prepare(job, inputs, outs).plan
    arrays.check_writable(outs, inputs)
    return engine.Binding(plan, threads, out, source, outs[0], outs[1] if len(outs) == 2 else indices)


@functools.lru_cache(64, typed=True)
def _recent_operator(kind: Any, /, *arguments: Any, **options: Any) -> Any:
    return kind(*arguments, **options)


def operator_for_call(kind: type[Created], arguments: Sequence[Any], options: Mapping[str, Any]) -> Created:
    """Give a one-call function its operator: a recent one, if the arguments can be told apart by their values."""
    if parameters.are_plain([*arguments, *options.values()]):
        return _recent_operator(kind, *arguments, **options)  # type: ignore[no-any-return,arg-type]
    return kind(*arguments, **options)


class Configured:
    """Checked parameters, which are all that is shown, copied and pickled."""

    _threads = 0

    def _create(self, arguments: Mapping[str, Any]) -> None:
        """Take the parameters from a constructor's local variables."""
        try:
            self._parameters = parameters.checked(arguments)
            self._configure(self._parameters)
        except ERRORS as error:
            raise in_context(self._name, error) from None
        self._threads = self._parameters.get("threads", 0)
        for plan in ("_last", "_spare"):  # Calls keep these, and `__init__` may be called again.
            self.__dict__.pop(plan, None)

    def _configure(self, checked: Mapping[str, Any]) -> None:
        raise NotImplementedError

    @property
    def _name(self) -> str:
        return type(self).__name__

    def _not_set_up(self) -> RuntimeError:
        return RuntimeError(f"{self._name}.run: call setup() first")

    def __repr__(self) -> str:
        return f"{self._name}({', '.join(f'{name}={value!r}' for name, value in self._parameters.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        # The default for pickle protocols 0 and 1 would also store the compiled base class.
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        return {"format": 1, "parameters": self._parameters}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        if state["format"] != 1:
            raise ValueError(f"{self._name}: this pickle has format {shown(state['format'])}, and needs a newer qpool")
        self._create(state["parameters"])


class Operator(Configured, engine.Runner, Generic[Result]):
    """The base class of the operators that pool one array. It is for annotations and `isinstance` only."""

    _job: jobs.Pool | jobs.Argmax
    _last: tuple[object, jobs.Prepared] = (None, jobs.Prepared(None, ()))  # Of the last call without `out`.

    def _job_for(self, shape: Shape, dtype: DType | None) -> jobs.Pool | jobs.Argmax:
        return self._job

    @classmethod
    def _once(cls, arguments: Mapping[str, Any]) -> Result:
        """Create an operator from a one-call function's local variables, and call it."""
        return operator_for_call(cls, (), parameters.given(arguments))(arguments["x"], arguments["out"])

    def setup(self, x: Any, out: Any = None) -> Self:
        """Check the arrays, plan the work and bind them, in place of any earlier binding.

        Parameters
        ----------
        x : array
            The input: anything that NumPy can view without a copy. It may be refilled between runs.
        out : array, optional
            Where each run writes (a pair of arrays for argmax). It is allocated if not given.

        Returns
        -------
        self
        """
        try:
            source = arrays.as_view(x, "the input")
            self._binding = bind(self._job_for(source.shape, source.dtype), self._threads, out, source).rehearse()
        except ERRORS as error:
            raise in_context(f"{self._name}.setup", error) from None
        return self

    if TYPE_CHECKING:

        def run(self) -> Result:
            """Pool what the bound input holds now, and return the bound output."""

    def __call__(self, x: Any, out: Any = None) -> Result:
        """Pool `x` once, into a fresh result or into `out`, and leave the binding alone.

        A Dask array gives a lazy Dask array.
        """
        try:
            if type(x) is not np.ndarray:
                if arrays.is_lazy(x):
                    from qpool._dask import pool_lazily

                    return pool_lazily(self._job_for, self._threads, x, out)  # type: ignore[no-any-return]
                x = arrays.as_array(x, "the input")
            if out is not None:
                binding = bind(self._job_for(x.shape, x.dtype), self._threads, out, x)
            else:
                key = x.shape, x.strides, x.dtype, x.flags.aligned, targets.active
                # Taking the spare out of the operator keeps other threads from using it meanwhile.
                spare = self.__dict__.pop("_spare", None)
                if spare is not None and spare[0] == key:
                    _, private, binding = spare
                    private[...] = x
                    binding.run()
                    result: Result = binding.result.copy("K")
                    self._spare = spare
                    return result
                binding = bind_to_new(self._prepare_call(key, x), self._threads, x)
        except ERRORS as error:
            raise in_context(self._name, error) from None
        binding.run()
        return binding.result  # type: ignore[no-any-return]

    def _prepare_call(self, key: object, x: Array) -> jobs.Prepared:
        """A tiny input like the last one also gets a spare binding, since copying it is quicker than binding it."""
        last, prepared = self._last
        if key != last:
            prepared = prepare(self._job_for(x.shape, x.dtype), [x], None)
            self._last = key, prepared
        elif x.nbytes <= _TINY_BYTES and len(prepared.results) == 1 and x.flags.aligned:
            private = np.empty_like(x)
            if private.strides == x.strides and x.nbytes + prepared.results[0].nbytes <= _TINY_BYTES:
                self._spare = key, private, bind_to_new(prepared, 1, private).rehearse()
        return prepared

    def output_shape(self, shape: parameters.PerAxis) -> tuple[int, ...]:
        """Give the shape of the result for an input of `shape`."""
        try:
            checked = shape_of("shape", shape)
            return self._job_for(checked, None).output_shape(checked)
        except ERRORS as error:
            raise in_context(f"{self._name}.output_shape", error) from None


class Reducing(Operator[NDArray[Any]]):
    _mode: ClassVar[Mode]

    def _configure(self, checked: Mapping[str, Any]) -> None:
        self._job = jobs.Pool(parameters.placement_of(checked), parameters.reduction_of(self._mode, checked))


class Searching(Operator[ArgmaxResult]):
    def _configure(self, checked: Mapping[str, Any]) -> None:
        placement: Any = parameters.placement_of(checked)
        self._job = jobs.Argmax(placement, parameters.numbering_of(checked))
