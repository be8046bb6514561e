"""QNNPACK, as PyTorch's other quantized engine."""

from functools import partial

import torch

from .torch import configure, quantized_variants


def version():
    return f"in torch {torch.__version__}"


def variants(case, threads):
    configure(threads)
    torch.backends.quantized.engine = "qnnpack"
    if case.dtype == "uint8":
        for label, build in quantized_variants(case):
            if case.reduction == "avg" and case.padding:  # QNNPACK takes no notice of count_include_pad=False
                yield f"{label}, counting padding", partial(_counting_padding, build)
            else:
                yield label, build


def _counting_padding(build, x):
    return build(x)._replace(counts_padding=True)
