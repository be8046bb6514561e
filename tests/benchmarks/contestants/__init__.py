"""One module a contestant, each with two functions.

`version()` names what is being timed. `variants(case, threads)` yields a (label, build) pair for each way the library
has to do the case, or none to decline it. `build(x)` takes the stored input and returns a `Plan`; it may raise to
decline too. The fastest variant with the right answer is the one that races.
"""

import importlib
from collections.abc import Callable
from typing import NamedTuple

PEERS = ("litert", "onnxruntime", "torch", "qnnpack", "opencv", "tinybrain", "skimage", "numpy")
IGNORE_NAN = ("qpool", "floor", "numpy")  # the contestants that are offered the cases with missing data


class Plan(NamedTuple):
    """`run()` is what is timed. `read` turns what it returns into the stored answer, up to a reshape."""

    run: Callable
    read: Callable | None
    counts_padding: bool = False  # an average that does the same work, but can only divide by the whole kernel


class Entry(NamedTuple):
    """How a contestant met a case. With no `variant` it takes no part."""

    variant: str | None
    microseconds: float | None  # a rough time
    faults: list[str]  # wrong answers and crashes
    refusals: list[str]  # variants that the library would not run


def load(name):
    return importlib.import_module(f".{name}", __name__)
