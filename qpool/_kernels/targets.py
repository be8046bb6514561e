"""Chooses the instruction-set target, without importing one that the CPU cannot run."""

import contextlib
import functools
import importlib.util
import os
from collections.abc import Iterator
from typing import NamedTuple

from qpool._kernels import engine

_LEVELS = ("baseline", "x86_64_v3", "x86_64_v4")


class Target(NamedTuple):
    """The loops compiled for one instruction set."""

    name: str
    loops: object
    vector_bytes: int
    has_byte_shuffle: bool
    has_permute: bool  # One instruction takes any lanes of two vectors ...
    permutes_bytes: bool  # ... even if they are single bytes.
    run_vectors: int  # The registers that a loop may fill with totals.
    splits_vectors: bool  # The CPU does an operation on 64 bytes as two halves.
    needs_two_streams: bool  # It fetches faster from two far-apart addresses than from one.
    on_intel: bool

    @property
    def vector_cost(self) -> float:
        """Measured: what a load or store costs, against one of 32 bytes."""
        return 1.5 if self.vector_bytes == 64 else 1

    @property
    def straddles(self) -> bool:
        """Whether it is AVX-512 on AMD, where loads that straddle cache lines were measured to lose to AVX2's."""
        return self.vector_bytes == 64 and not self.on_intel


def _highest_allowed() -> int:
    name = os.environ.get("QPOOL_MAX_ISA") or _LEVELS[-1]
    if name not in _LEVELS:
        raise ValueError(f"QPOOL_MAX_ISA must be one of {', '.join(_LEVELS)}, got {name!r}")
    return _LEVELS.index(name)


@functools.cache
def _load(name: str) -> Target:
    module = importlib.import_module(f"qpool._kernels.{name}")
    return Target(name, *(getattr(module, field) for field in Target._fields[1:]))


BUILT = tuple(name for name in _LEVELS if importlib.util.find_spec(f"qpool._kernels.{name}"))
RUNNABLE = tuple(name for name in _LEVELS[: min(engine.CPU_LEVEL, _highest_allowed()) + 1] if name in BUILT)
active = _load(RUNNABLE[-1])


def narrower() -> Target | None:
    """Give AVX2 if the active target is AVX-512, since some jobs are better off with it."""
    return _load("x86_64_v3") if active.vector_bytes == 64 and "x86_64_v3" in BUILT else None


def filled_by(size: int, widest: Target) -> Target | None:
    """Give the widest target, up to `widest`, whose vector has at most `size` bytes."""
    allowed = (_load(name) for name in reversed(RUNNABLE[: RUNNABLE.index(widest.name) + 1]))
    return next((target for target in allowed if target.vector_bytes <= size), None)


@contextlib.contextmanager
def use(name: str) -> Iterator[None]:
    """Plan for another runnable target inside a block. For tests: the choice holds for all threads."""
    global active
    previous, active = active, _load(RUNNABLE[RUNNABLE.index(name)])
    engine.forget_spares()
    try:
        yield
    finally:
        active = previous
        engine.forget_spares()
