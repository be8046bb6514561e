"""compat.qnnpack against the QNNPACK inside PyTorch.

PyTorch gives the output the input's quantization. The recorded answers in tests/data cover unequal ones.
"""

import pytest

from qpool.compat import qnnpack

from .cases import assert_same, draw_array

torch = pytest.importorskip("torch", reason="needs torch, from the peers extra")

pytestmark = pytest.mark.filterwarnings("ignore:.*quantized tensor creation functions.*:UserWarning")


@pytest.fixture(autouse=True)
def qnnpack_engine():
    previous = torch.backends.quantized.engine
    torch.backends.quantized.engine = "qnnpack"
    yield
    if previous != "none":  # The default on some platforms, which cannot be set.
        torch.backends.quantized.engine = previous


def run_qnnpack(x, scale, zero_point):
    """Average (N, W, C) codes. The mean over the last two of four axes is what PyTorch hands to QNNPACK."""
    real = (torch.from_numpy(x).float() - zero_point) * scale
    codes = torch.quantize_per_tensor(real, scale, zero_point, torch.quint8)
    assert_same(codes.int_repr().numpy(), x)
    return codes[:, None].permute(0, 3, 1, 2).mean((2, 3)).int_repr().numpy()


@pytest.mark.parametrize("width", [1, 2, 6, 7, 8, 14, 49, 300])
@pytest.mark.parametrize("channels", [1, 7, 8, 9, 67])
def test_global_average_bit_for_bit(target, rng, width, channels):
    for _ in range(8):
        x = draw_array(rng, (5, width, channels), "uint8")
        scale, zero_point = rng.uniform(0.01, 2), int(rng.integers(256))
        op = qnnpack.create_global_average_pooling_nwc_q8(zero_point, scale, zero_point, scale)
        assert_same(op(x), run_qnnpack(x, scale, zero_point), (scale, zero_point))
