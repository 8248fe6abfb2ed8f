"""A descriptor of a crop's lighting: its brightness, colour and coarse shapes, whoever is in it.

Two different people score higher when their lighting matches, as it does at one camera on one day,
so the threshold rises with the similarity of the two descriptors.
"""

import cv2
import numpy as np

from ..arrays import Array, l2_normalize

LIGHTING_SIZE = 66
# The training faces' mean, in log brightness: the left half, then blue and red against green.
_LEFT_HALF = np.array(
    [
        [4.53, 4.80, 4.97, 5.04],
        [4.61, 4.74, 4.77, 4.98],
        [4.70, 4.62, 4.61, 4.91],
        [4.85, 5.00, 5.01, 5.05],
        [4.82, 5.05, 5.03, 5.01],
        [4.73, 4.91, 4.94, 4.89],
        [4.65, 4.85, 4.81, 4.84],
        [4.52, 4.71, 4.89, 4.91],
    ]
)
_MEAN, _MEAN_BLUE, _MEAN_RED = np.hstack([_LEFT_HALF, _LEFT_HALF[:, ::-1]]), -0.177, 0.268
_WEIGHTS = 1 + np.hypot(*np.mgrid[:8, :8])
"""Finer detail is fainter, and is made to count as much."""


def compute_lighting(crop: Array) -> Array:
    """A unit vector. Galleries store it, so a change here needs a migration."""
    cells = np.log(cv2.resize(crop[28:108, 16:96], (8, 8), interpolation=cv2.INTER_AREA) + 12.0)
    blue, green, red, _ = cv2.mean(cells)
    shapes = cv2.dct(cells.sum(2) / 3 - _MEAN) * _WEIGHTS
    return l2_normalize(
        np.append(shapes, [8 * (blue - green - _MEAN_BLUE), 8 * (red - green - _MEAN_RED)])
    )


def lighting_similarity(lightings: Array, others: Array) -> Array:
    """From 0, for unrelated lightings, to 1; for each of `lightings` with each of `others`."""
    return np.square(np.maximum(lightings @ others.T, 0))
