"""Cases drawn at random, which nothing has been tuned for."""

import math
import random

from .cases import Case

OPERATORS = {"max": 8, "avg": 8, "min": 1, "argmax": 1, "rms": 1, "global_avg": 3, "global_max": 2, "adaptive_avg": 1}
DTYPES = {"float32": 8, "uint8": 4, "int8": 2, "float16": 1, "uint16": 1}
LAYOUTS = {"NHWC": 6, "NCHW": 6, "NWC": 1, "NCW": 1, "NDHWC": 1, "NCDHW": 1}
CHANNELS = (1, 2, 3, 4, 5, 7, 12, 16, 17, 24, 32, 33, 40, 48, 64, 72, 96, 100, 128, 192, 256, 320, 512, 1000, 2048)
KERNELS = (2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9, 11, 13)
LONGEST_SIDE = {1: 100_000, 2: 1500, 3: 128}  # For each number of pooled axes.
ELEMENTS = range(30_000, 3_000_000)
MOST_TAPS = 100_000_000  # In all, so that the slow reference ends soon.


def draw(seed, count):
    rng, cases = random.Random(seed), {}
    while len(cases) < count:
        if case := _attempt(rng):
            cases[case.name] = case
    return list(cases.values())


def _attempt(rng):
    operator, dtype, layout = (rng.choices(list(each), each.values())[0] for each in (OPERATORS, DTYPES, LAYOUTS))
    rank = len(layout) - 2
    side = 4 * (LONGEST_SIDE[rank] / 4) ** rng.random()
    lengths = {"N": rng.choice((1, 1, 1, 2, 4, 8, 32)), "C": rng.choice(CHANNELS)}
    lengths |= {letter: round(side * rng.choice((1, 1, 1, 0.75, 1.3))) for letter in "DHW" if letter in layout}
    shape = tuple(lengths[letter] for letter in layout)
    size, stride, padding, suffix = rng.choice(KERNELS), None, None, ""
    if operator.startswith("global"):
        size = None
    elif operator.startswith("adaptive"):
        suffix = f"_to{size}"
    else:
        stride = rng.choice((1, 2, 2, min(size, 3), min(size, 4), size))
        padding = rng.choice((0, (size - 1) // 2)) if stride < size else 0
        suffix = f"_k{size}s{stride}p{padding}"
    name = f"{operator}_{dtype}_{layout}_{'x'.join(map(str, shape))}{suffix}"
    case = Case(name, operator, dtype, layout, shape, size, stride, padding)
    taps = math.prod(shape) * (size / stride if stride else 1) ** rank
    fits = math.prod(shape) in ELEMENTS and min(case.sizes) >= (size or 1) and taps <= MOST_TAPS
    return case if fits and not (operator == "rms" and case.is_integer) else None
