"""The encoding of the detector's and the refiner's 15 outputs, for training and the runtime.

A row holds a face's logit, the logarithms of its box's sides, its box's centre and its five
landmarks. Positions are offsets from an origin (a detector cell, or the centre of the refiner's
input) in units of the face's size.
"""

import numpy as np

from ..arrays import Array

OUTPUT_COUNT = 15
GAIN = 8.0
"""Spreads the regression outputs over the logit's range, since all share one int8 scale."""


def encode(boxes: Array, landmarks: Array, origins: Array, anchor_side: float) -> Array:
    """The 14 outputs after the logit."""
    size = np.sqrt(boxes[:, 2:].prod(1))[:, None, None]
    points = np.concatenate([(boxes[:, :2] + boxes[:, 2:] / 2)[:, None], landmarks], 1)
    offsets = ((points - origins[:, None]) / size).reshape(-1, 12)
    return np.column_stack([np.log(boxes[:, 2:] / anchor_side), offsets]) * GAIN


def decode(outputs: Array, origins: Array, anchor_side: float) -> tuple[Array, Array]:
    """Boxes and landmarks from the 14 outputs after the logit."""
    outputs = outputs.astype(float)  # In 32 bits, exp differs between processors.
    sides = np.exp(outputs[:, :2] / GAIN) * anchor_side
    size = np.sqrt(sides[:, 0] * sides[:, 1])[:, None, None]
    points = outputs[:, 2:].reshape(-1, 6, 2) * (size / GAIN) + origins[:, None]
    return np.concatenate([points[:, 0] - sides / 2, sides], 1), points[:, 1:]


def get_cell_origins(rows: Array, columns: Array, stride: int) -> Array:
    """The pixel at the centre of each detector cell's receptive field."""
    return np.column_stack([columns, rows]) * stride + 1.5
