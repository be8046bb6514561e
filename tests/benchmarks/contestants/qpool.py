"""qpool with default options, set up once."""

import contextlib
import io
from functools import partial

import numpy as np

import qpool

from ..arrays import empty_result
from . import Plan


def version():
    with contextlib.redirect_stdout(io.StringIO()) as text:
        qpool.show_config()
    # The thread count is left out: each table gives its own.
    lines = [" ".join(line.split()) for line in text.getvalue().splitlines() if "thread" not in line.lower()]
    return f"({', '.join(filter(None, lines))})"


def variants(case, threads):
    yield "run", partial(bind, case, threads)


def geometry(case):
    return {"window": (case.size, case.stride, case.padding), "adaptive": (case.size,), "global": ()}[case.family]


def create(case, threads):
    """The operator for a case."""
    options = {"ignore": np.nan} if case.ignore_nan else {}
    operator_class = getattr(qpool, case.operator.title().replace("_", "") + "Pool")
    return operator_class(*geometry(case), layout=case.layout, threads=threads, **options)


def empty_results(case):
    return [empty_result(case), empty_result(case, np.int64)] if case.reduction == "argmax" else [empty_result(case)]


def bind(case, threads, x, results=None):
    results = results or empty_results(case)
    views = tuple(case.in_layout(result) for result in results)
    out, answer = (views, results) if case.reduction == "argmax" else (views[0], results[0])
    operator = create(case, threads)
    operator.setup(case.in_layout(x), out=out)
    return Plan(operator.run, lambda _: answer)
