"""Not a pooling: the time to read the input's bytes once, on one thread."""

from functools import partial

import numpy as np

from . import Plan


def version():
    return ""


def variants(case, threads):
    yield "memchr", _search
    yield "numpy max", lambda x: Plan(partial(np.maximum.reduce, x.reshape(-1).view(np.uint8)), None)


def _search(x):
    """Search as many bytes for one that is absent, which the C library does with its widest loads."""
    return Plan(partial((bytearray(b"\1") * x.nbytes).find, 0), None)
