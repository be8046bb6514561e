"""Peaks in a detector's heat maps, as CenterNet finds them: a cell is a peak if it is the maximum of its 3 x 3."""

import numpy as np

import qpool

CLASSES, SIZE, THRESHOLD = 80, 128, 0.3
objects = {(0, 30, 40), (17, 64, 64), (17, 70, 90), (56, 0, 127)}  # Class, row and column.

rows, columns = np.ogrid[:SIZE, :SIZE]
heat = np.random.default_rng(0).uniform(0, 0.02, (CLASSES, SIZE, SIZE)).astype(np.float32)
for label, row, column in objects:
    heat[label] += 0.9 * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 8)

neighbourhood = qpool.max_pool(heat, 3, stride=1, padding="same", layout="CHW")
peaks = np.argwhere((heat == neighbourhood) & (heat > THRESHOLD))

for label, row, column in peaks:
    print(f"class {label:2} at ({row}, {column}), score {heat[label, row, column]:.2f}")
assert set(map(tuple, peaks)) == objects
