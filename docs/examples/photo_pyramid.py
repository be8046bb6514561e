"""A pyramid of a photograph, drawn into the file named on the command line (by default pyramid.jpg).

The photograph is scikit-image's "chelsea", by Stefan van der Walt (CC0). Needs the `examples` extra.
"""

import sys

import numpy as np
import skimage

import qpool

# Ceil mode keeps an odd last row or column, and averages only the pixels that are there, so edges do not darken.
halve = qpool.AvgPool(2, ceil_mode=True, layout="HWC")

levels = [skimage.data.chelsea()]
while min(levels[-1].shape[:2]) > 16:
    levels.append(halve(levels[-1]))

height, width, _ = levels[0].shape
sheet = np.full((height + 16, width + levels[1].shape[1] + 4, 3), 255, np.uint8)
sheet[:height, :width] = levels[0]
top = 0
for level in levels[1:]:
    sheet[top : top + level.shape[0], width + 4 : width + 4 + level.shape[1]] = level
    top += level.shape[0] + 4
skimage.io.imsave(sys.argv[1] if len(sys.argv) > 1 else "pyramid.jpg", sheet)

for level in levels:
    print(f"{level.shape}: mean brightness {level.mean():.1f}")
