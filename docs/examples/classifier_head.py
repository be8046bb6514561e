"""A streaming int8 classifier head: one operator, set up once, pools batch after batch of quantized feature maps."""

import time

import numpy as np

import qpool

BATCHES, SHAPE, CLASSES = 200, (8, 7, 7, 1280), 10
features_quant, pooled_quant = qpool.Quant(0.05, -20), qpool.Quant(0.0125, 3)

rng = np.random.default_rng(0)
weights = rng.integers(-127, 128, (SHAPE[-1], CLASSES), dtype=np.int32)
features = np.empty(SHAPE, np.int8)

pool = qpool.GlobalAvgPool(layout="NHWC", keepdims=False, input_quant=features_quant, output_quant=pooled_quant)
pool.setup(features)

seconds = worst = 0.0
for _ in range(BATCHES):
    features[...] = rng.integers(-128, 88, SHAPE, dtype=np.int8)  # The network refills the bound buffer.
    start = time.perf_counter()
    pooled = pool.run()
    seconds += time.perf_counter() - start
    labels = ((pooled.astype(np.int32) - pooled_quant.zero_point) @ weights).argmax(axis=1)

    mean = (features.mean(axis=(1, 2)) - features_quant.zero_point) * features_quant.scale
    unrounded = np.clip(mean / pooled_quant.scale + pooled_quant.zero_point, -128, 127)
    worst = max(worst, np.abs(pooled - unrounded).max())

print(f"{BATCHES} batches of {SHAPE}; the last has labels {labels}")
print(
    f"{BATCHES * SHAPE[0] / seconds:,.0f} feature maps a second, {BATCHES * features.nbytes / seconds / 1e9:.1f} GB/s"
)
if worst > 0.501:
    raise SystemExit(f"a code is {worst:.3f} from NumPy's mean")
print(f"agrees with NumPy: every code is within {worst:.3f} of the unrounded mean")
