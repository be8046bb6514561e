"""compat.torch against the modules that it translates."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

from qpool.compat.torch import from_module

from .cases import assert_close, assert_same, draw_array, draw_axes, draw_channels, draw_ties

torch = pytest.importorskip("torch", reason="needs torch, from the peers extra")
nn = torch.nn

DRAWS = 10

ranks = pytest.mark.parametrize("rank", [1, 2, 3])
ceil_modes = pytest.mark.parametrize("ceil_mode", [False, True])
with_and_without_indices = pytest.mark.parametrize("return_indices", [False, True])


def module_of(family, rank, *arguments, **options):
    return getattr(nn, f"{family}{rank}d")(*arguments, **options)


def run_torch(module, *arrays, **options):
    result = module(*map(torch.from_numpy, arrays), **options)
    return tuple(part.numpy() for part in result) if isinstance(result, tuple) else result.numpy()


def draw_inputs(rng, sizes, dtype="float32", draw=draw_array):
    """Draw an unbatched, a batched and a channels-last input."""
    channels = draw_channels(rng)
    return [
        draw(rng, (channels, *sizes), dtype),
        draw(rng, (2, channels, *sizes), dtype),
        np.moveaxis(draw(rng, (2, *sizes, channels), dtype), -1, 1),
    ]


def assert_agrees(module, inputs):
    op = from_module(module)
    compare = assert_same if "Max" in type(module).__name__ else assert_close
    for x in inputs:
        compare(op(x), run_torch(module, x), (module, x.shape))


@ranks
@ceil_modes
@with_and_without_indices
def test_max_pool(target, rng, rank, ceil_mode, return_indices):
    for draw in range(DRAWS):
        axes = draw_axes(rng, rank, ceil_mode=ceil_mode, dilated=draw % 2, padding="half")
        sizes, kernel, stride, dilation, padding, _ = zip(*axes, strict=True)
        module = module_of("MaxPool", rank, kernel, stride, padding, dilation, return_indices, ceil_mode)
        assert_agrees(module, draw_inputs(rng, sizes, draw=draw_ties if return_indices else draw_array))


@ceil_modes
@pytest.mark.parametrize("count_include_pad", [False, True])
@pytest.mark.parametrize(
    ("rank", "options"),
    [(1, {}), (2, {}), (3, {}), (2, {"divisor_override": 7}), (3, {"divisor_override": 1})],
    ids=str,
)
def test_average_pool(target, rng, rank, options, ceil_mode, count_include_pad):
    def torch_accepts(axis):
        return rank < 3 or axis.size >= axis.kernel

    for _ in range(DRAWS):
        axes = draw_axes(rng, rank, ceil_mode=ceil_mode, padding="half", accept=torch_accepts)
        sizes, kernel, stride, _, padding, _ = zip(*axes, strict=True)
        module = module_of("AvgPool", rank, kernel, stride, padding, ceil_mode, count_include_pad, **options)
        assert_agrees(module, draw_inputs(rng, sizes))


@ranks
@ceil_modes
@pytest.mark.parametrize("p", [1, 2, 4.0])
def test_lp_pool_of_whole_windows(rng, rank, ceil_mode, p):
    """PyTorch takes no absolute value, so p = 1 is the signed sum."""

    def windows_are_whole(axis):
        return axis.size >= axis.kernel and not (ceil_mode and (axis.size - axis.kernel) % axis.stride)

    for _ in range(DRAWS):
        sizes, kernel, stride, *_ = zip(*draw_axes(rng, rank, accept=windows_are_whole), strict=True)
        module = module_of("LPPool", rank, p, kernel[0] if rank == 1 else kernel, stride, ceil_mode)
        assert_agrees(module, draw_inputs(rng, sizes))


@ranks
@pytest.mark.parametrize(
    ("family", "options"),
    [("AdaptiveAvgPool", {}), ("AdaptiveMaxPool", {}), ("AdaptiveMaxPool", {"return_indices": True})],
    ids=str,
)
def test_adaptive_pool(target, rng, rank, family, options):
    for _ in range(DRAWS):
        sizes = [axis.size for axis in draw_axes(rng, rank)]
        output_size = [None if rank > 1 and rng.random() < 0.2 else int(rng.integers(1, size + 3)) for size in sizes]
        module = module_of(family, rank, tuple(output_size), **options)
        assert_agrees(module, draw_inputs(rng, sizes, draw=draw_ties if options else draw_array))


@ranks
@pytest.mark.parametrize("output_size", ["default", "spatial", "full"])
def test_max_unpool(rng, rank, output_size):
    def size_is_recoverable(axis):
        return output_size != "default" or (axis.size + 2 * axis.before - axis.kernel) % axis.stride == 0

    for _ in range(DRAWS):
        axes = draw_axes(rng, rank, padding="half", accept=size_is_recoverable)
        sizes, kernel, stride, _, padding, _ = zip(*axes, strict=True)
        pool = module_of("MaxPool", rank, kernel, stride, padding, return_indices=True)
        unpool = module_of("MaxUnpool", rank, kernel, stride, padding)
        op = from_module(unpool)
        for x in draw_inputs(rng, sizes):
            values, indices = run_torch(pool, x)
            # An unbatched input's whole shape is no valid output_size.
            size = {"default": None, "spatial": sizes, "full": x.shape if x.ndim == rank + 2 else sizes}[output_size]
            actual = op(values, indices) if size is None else op(values, indices, size)
            assert_same(actual, run_torch(unpool, values, indices, output_size=size), (unpool, x.shape))


@pytest.mark.parametrize("output_size", [(5, 5), (7, 7), (5, 7)])
def test_max_unpool_takes_any_size_within_a_stride_of_the_default(rng, output_size):
    values, indices = run_torch(nn.MaxPool2d(2, ceil_mode=True, return_indices=True), draw_array(rng, (2, 3, 5, 5)))
    expected = run_torch(nn.MaxUnpool2d(2), values, indices, output_size=output_size)
    assert_same(from_module(nn.MaxUnpool2d(2)).setup(values, indices, output_size).run(), expected)


@pytest.mark.parametrize(
    "module",
    [
        nn.MaxPool2d(3),
        nn.MaxPool2d([3, 2], [2, 1], 1),
        nn.MaxPool2d((3,), (2,), (1,)),
        nn.MaxPool2d(3, ()),
        nn.MaxPool2d(1),
        nn.MaxPool2d((1, 2), return_indices=True),
        nn.MaxPool3d(3, 2, 1, 2),
        nn.AvgPool2d(3, padding=1),
        nn.LPPool2d(2, 3),
        nn.AdaptiveAvgPool2d(1),
        nn.AdaptiveAvgPool2d((None, None)),
        nn.AdaptiveMaxPool3d(2),
    ],
    ids=str,
)
def test_defaults_and_short_spellings(rng, module):
    assert_agrees(module, [draw_array(rng, (4, 7, 8, 9))])


@pytest.mark.parametrize(
    ("module", "dtype"),
    [
        (module, dtype)
        for module, dtypes in [
            (nn.MaxPool2d(3, 2, 1), "uint8 int8 int16 int32 int64 float16 float64"),
            (nn.MaxPool2d(3, 2, 1, return_indices=True), "uint8 int8 int16 int32 int64 float16 float64"),
            (nn.AvgPool2d(3, 2, 1), "float16 float64"),
            (nn.LPPool2d(2, 3), "float16 float64"),
            (nn.AdaptiveAvgPool2d(4), "float16 float64"),
            (nn.AdaptiveMaxPool2d(4, return_indices=True), "float16 float64"),
        ]
        for dtype in dtypes.split()
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_other_dtypes(target, rng, module, dtype):
    assert_agrees(module, draw_inputs(rng, (7, 11), dtype))


def test_one_operator_is_set_up_batched_unbatched_and_empty(rng):
    module = nn.MaxPool2d(3, 2, 1, return_indices=True)
    op = from_module(module)
    for shape in [(2, 3, 8, 9), (3, 7, 6), (0, 3, 8, 9), (1, 5, 4, 4)]:
        x = draw_array(rng, shape)
        expected = run_torch(module, x)
        assert op.output_shape(shape) == expected[0].shape
        assert_same(op.setup(x).run(), expected)


def test_a_subclass_that_keeps_forward_is_translated(rng):
    class Halve(nn.MaxPool2d):
        def __init__(self):
            super().__init__(2)

    x = draw_array(rng, (2, 3, 6, 6))
    assert_same(from_module(Halve())(x), run_torch(Halve(), x))


@pytest.mark.parametrize(
    "module",
    [
        nn.MaxPool1d(3, 2, 1, 2, return_indices=True, ceil_mode=True),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.AvgPool3d(2, divisor_override=3),
        nn.LPPool2d(4, 2),
        nn.AdaptiveAvgPool2d((None, 3)),
        nn.AdaptiveMaxPool3d(2, return_indices=True),
        nn.MaxUnpool2d(3, 2, 1),
    ],
    ids=lambda module: type(module).__name__,
)
def test_pickle_round_trip(rng, module):
    x = draw_array(rng, (3, 6, 8) if isinstance(module, nn.MaxPool1d) else (2, 3, 6, 8))
    inputs = [x]
    if isinstance(module, nn.MaxUnpool2d):
        inputs = [*run_torch(nn.MaxPool2d(3, 2, 1, return_indices=True), x), x.shape]
    op = from_module(module)
    restored = pickle.loads(pickle.dumps(op))
    assert repr(restored) == repr(op)
    assert_same(restored(*inputs), op(*inputs))


def test_a_pickle_opens_without_importing_torch():
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([[1., 5., 3., 2.]]), 'torch' in sys.modules)"
    data = pickle.dumps(from_module(nn.MaxPool1d(2)))
    result = subprocess.run([sys.executable, "-c", program], input=data, stdout=subprocess.PIPE, check=True, timeout=60)
    assert result.stdout.decode().strip() == "[[5. 3.]] False"


class PaddedMaxPool(nn.MaxPool2d):
    """Changes the answer while keeping the attributes, as the "same" pooling layers of model zoos do."""

    def forward(self, x):
        return super().forward(nn.functional.pad(x, (0, 1, 0, 1)))


@pytest.mark.parametrize(
    "module",
    [nn.ReLU(), nn.FractionalMaxPool2d(2, output_size=2), PaddedMaxPool(2), None],
    ids=lambda m: type(m).__name__,
)
def test_refuses_other_modules(module):
    with pytest.raises(TypeError, match=type(module).__name__):
        from_module(module)


@pytest.mark.parametrize(
    ("module", "x", "error", "reason"),
    [
        (nn.MaxPool1d(3, padding=2), np.ones((1, 8)), ValueError, "padding"),
        (nn.MaxPool2d(3, padding=2, dilation=2), np.ones((1, 8, 8)), ValueError, "padding"),
        (nn.AvgPool2d((5, 3), padding=2), np.ones((1, 8, 8)), ValueError, "padding"),
        (nn.AvgPool2d(2, divisor_override=0), np.ones((1, 4, 4)), ValueError, "divisor"),
        (nn.MaxPool1d(3), np.ones((1, 2)), ValueError, "window|kernel"),
        (nn.MaxPool2d(2), np.ones((4, 4)), ValueError, "axes|dimension"),
        (nn.MaxPool2d(2), np.ones((1, 1, 4, 4, 4)), ValueError, "axes|dimension"),
        (nn.AvgPool2d(2), np.ones((1, 4, 4), np.uint8), TypeError, "uint8"),
        (nn.AdaptiveAvgPool2d(2), np.ones((1, 4, 4), np.int32), TypeError, "int32"),
    ],
)
def test_refuses_what_torch_refuses(module, x, error, reason):
    with pytest.raises(RuntimeError):
        run_torch(module, x)
    with pytest.raises(error, match=reason):
        from_module(module)(x)


@pytest.mark.parametrize(
    ("module", "x", "torch_answer", "error", "reason"),
    [
        pytest.param(
            nn.LPPool1d(2, 4, ceil_mode=True), [0.0, 0, 0, 1, 3], [1, 6], ValueError, "ceil_mode", id="partial"
        ),
        pytest.param(nn.LPPool1d(3, 3), [2.0, 1, -1], [2], ValueError, "norm_type", id="odd p"),
        pytest.param(nn.LPPool1d(1.5, 2), [2.0, -1], [np.nan], ValueError, "norm_type", id="fractional p"),
        pytest.param(nn.LPPool1d(-2, 4), [2.0, 2, 2, 2], [1], ValueError, "norm_type", id="negative p"),
        pytest.param(nn.LPPool1d(math.inf, 2), [1.0, -2], [2], ValueError, "norm_type", id="infinite p"),
        pytest.param(nn.LPPool1d(2, 2), [3, 4], [5], TypeError, "int64", id="Lp of integers"),
        pytest.param(nn.AvgPool1d(2), [-1, -2], [-1], TypeError, "int64", id="truncated average"),
        pytest.param(nn.MaxPool1d(2, 1, 1, 2), [7.0], [-np.inf], ValueError, "window", id="window of padding"),
        pytest.param(
            nn.AvgPool2d((1, 2), divisor_override=-2), [[1.0, 3]], [[-2]], ValueError, "divisor", id="negative divisor"
        ),
    ],
)
def test_refuses_answers_that_it_cannot_give(module, x, torch_answer, error, reason):
    x = np.array([x])
    np.testing.assert_allclose(run_torch(module, x), [torch_answer])
    with pytest.raises(error, match=reason):
        from_module(module)(x)


@pytest.mark.parametrize(
    ("indices", "output_size", "reason"),
    [
        ([0, 1], (2,), "output_size"),
        ([0, 1], (6,), "output_size"),
        ([0, 1], (1, 4), "output_size"),
        ([0, 4], None, "ind(ex|ices)"),
        ([0, -1], None, "ind(ex|ices)"),
    ],
)
def test_max_unpool_refuses_what_torch_refuses(indices, output_size, reason):
    module, values, indices = nn.MaxUnpool1d(2), np.ones((1, 2)), np.array([indices])
    with pytest.raises((RuntimeError, ValueError)):
        run_torch(module, values, indices, output_size=output_size)
    with pytest.raises(ValueError, match=reason):
        from_module(module)(values, indices, output_size)
