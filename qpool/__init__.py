"""Fast, exact pooling operators for NumPy arrays, float and quantized."""

import importlib
from typing import TYPE_CHECKING

from qpool._config import show_config
from qpool._operators.adaptive import (
    AdaptiveArgmaxPool,
    AdaptiveAvgPool,
    AdaptiveMaxPool,
    adaptive_argmax_pool,
    adaptive_avg_pool,
    adaptive_max_pool,
)
from qpool._operators.base import Operator
from qpool._operators.binding import ArgmaxResult
from qpool._operators.extremes import ArgmaxPool, MaxPool, MinPool, argmax_pool, max_pool, min_pool
from qpool._operators.sums import AvgPool, LpPool, RmsPool, SumPool, avg_pool, lp_pool, rms_pool, sum_pool
from qpool._operators.unpool import MaxUnpool, max_unpool
from qpool._operators.whole import (
    GlobalAvgPool,
    GlobalLpPool,
    GlobalMaxPool,
    GlobalRmsPool,
    global_avg_pool,
    global_lp_pool,
    global_max_pool,
    global_rms_pool,
)
from qpool._quantization import Quant
from qpool._version import __version__

__all__ = [
    "AdaptiveArgmaxPool",
    "AdaptiveAvgPool",
    "AdaptiveMaxPool",
    "ArgmaxPool",
    "ArgmaxResult",
    "AvgPool",
    "GlobalAvgPool",
    "GlobalLpPool",
    "GlobalMaxPool",
    "GlobalRmsPool",
    "LpPool",
    "MaxPool",
    "MaxUnpool",
    "MinPool",
    "Operator",
    "Quant",
    "RmsPool",
    "SumPool",
    "__version__",
    "adaptive_argmax_pool",
    "adaptive_avg_pool",
    "adaptive_max_pool",
    "argmax_pool",
    "avg_pool",
    "global_avg_pool",
    "global_lp_pool",
    "global_max_pool",
    "global_rms_pool",
    "lp_pool",
    "max_pool",
    "max_unpool",
    "min_pool",
    "rms_pool",
    "show_config",
    "sum_pool",
]

if TYPE_CHECKING:
    from qpool import compat as compat
else:

    def __getattr__(name: str) -> object:
        """Import `compat` on first use, which keeps it out of the time that importing qpool takes."""
        if name == "compat":
            return importlib.import_module("qpool.compat")
        raise AttributeError(f"module 'qpool' has no attribute {name!r}")


# Pickles name a class by its module, and only this one is promised to last.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
