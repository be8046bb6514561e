"""An overview of an elevation raster in which -9999 marks missing cells."""

import numpy as np

import qpool

NODATA, FACTOR = -9999, 8

rng = np.random.default_rng(0)
rows, columns = np.ogrid[:2000, :3000]
elevation = (800 + 300 * np.sin(rows / 170) * np.cos(columns / 230)).astype(np.int16)
elevation[rng.random(elevation.shape) < 0.05] = NODATA  # Dropouts.
elevation[(rows - 900) ** 2 + (columns - 1200) ** 2 < 200**2] = NODATA  # A lake.

# A cell of the overview needs at least half of its source cells, and is missing otherwise.
options = {"ignore": NODATA, "min_count": FACTOR**2 // 2}
mean = qpool.avg_pool(elevation, FACTOR, **options)
lowest = qpool.min_pool(elevation, FACTOR, **options)

known = mean != NODATA
print(f"{elevation.shape} -> {mean.shape}, {1 - known.mean():.1%} missing")
print(f"mean elevation {mean[known].min()} to {mean[known].max()} m; lowest point {lowest[known].min()} m")
assert lowest[known].min() == elevation[elevation != NODATA].min()
