"""The lifecycle that all operators share: create, setup, run."""

import copyreg
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from numpy.typing import NDArray

from qpool._checks import in_context, shape_of, shown
from qpool._kernels.engine import Binding, Runner, recall
from qpool._operators import parameters
from qpool._operators.binding import ArgmaxResult, bind
from qpool._operators.tokens import operator_for_call, token_for
from qpool._planning import arrays, jobs
from qpool._planning.geometry import Shape
from qpool._planning.memory import Array, DType
from qpool._planning.reduction import Mode

Result = TypeVar("Result")
ERRORS = (TypeError, ValueError, MemoryError)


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
        self._token = token_for(type(self), (), self._parameters) or object()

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


class Operator(Configured, Runner, Generic[Result]):
    """The base class of the operators that pool one array. It is for annotations and `isinstance` only."""

    _job: jobs.Pool | jobs.Argmax

    def _job_for(self, shape: Shape, dtype: DType | None) -> jobs.Pool | jobs.Argmax:
        return self._job

    @classmethod
    def _once(cls, arguments: dict[str, Any]) -> Result:
        """Create an operator from a one-call function's local variables, and call it."""
        options = arguments.copy()  # A debugger may refill the original at any time.
        x, out = options.pop("x"), options.pop("out")
        return operator_for_call(cls, (), options)(x, out)

    def _bind(self, x: Array, out: Any) -> Binding:
        binding = recall(self._token, x, None, out)
        return binding or bind(self._token, self._job_for(x.shape, x.dtype), self._threads, x, None, out)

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
            self._binding = self._bind(arrays.as_view(x, "the input"), out).rehearse()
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
            binding = recall(self._token, x, None, out)
            if binding is None:
                if arrays.is_lazy(x):
                    from qpool._dask import pool_lazily

                    return pool_lazily(self._job_for, self._threads, x, out)  # type: ignore[no-any-return]
                binding = self._bind(arrays.as_array(x, "the input"), out)
        except ERRORS as error:
            raise in_context(self._name, error) from None
        binding.run()
        return binding.result  # type: ignore[no-any-return]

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
