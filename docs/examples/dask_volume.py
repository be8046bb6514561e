"""Halves a 2 GiB volume chunk by chunk, never holding it whole. Needs the `dask` extra.

A real volume would come from `dask.array.from_zarr`, and the result would go to `to_zarr`.
"""

import dask
import dask.array as da
import numpy as np

import qpool

SIDE = 1024
z, y, x = (da.arange(SIDE, chunks=200, dtype=np.uint16) for _ in range(3))
volume = z[:, None, None] + y[:, None] + x

half = qpool.avg_pool(volume, 2, layout="DHW")  # Lazy.
brightest = qpool.global_max_pool(half, layout="DHW", keepdims=False)
corner, peak = dask.compute(half[0, 0, :4], brightest)

print(f"{volume.shape} ({volume.nbytes / 2**30:.0f} GiB) -> {half.shape} in {half.npartitions} chunks")
print(f"first voxels {corner}, brightest {peak}")
assert peak == round(3 * (SIDE - 1.5))
