"""The motion gate, which spares the detector on a still scene."""

import cv2
import numpy as np

from ..arrays import Array

GRID_SIZE = (48, 36)
NOISE_FACTOR, MAX_NOISE_LEVEL = 5, 12
"""A changed cell must exceed this multiple of the mean change, up to this many grey levels."""
MIN_CHANGE_LEVEL, MIN_CHANGE_FRACTION = 1.5, 0.05


def compute_thumbnail(image: Array, size: tuple[int, int], oversampling: int) -> Array:
    """A grey `float32` image of `size`, in which each cell averages `oversampling` squared pixels.

    This suppresses sensor noise at a cost that does not depend on the size of `image`.
    """
    sample_size = size[0] * oversampling, size[1] * oversampling
    samples = cv2.resize(image, sample_size, interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)


class MotionGate:
    """Compares with the last searched image, not the last frame, so slow change accumulates."""

    def __init__(self) -> None:
        self._reference: Array | None = None

    def should_search(self, image: Array, is_forced: bool = False) -> bool:
        """Whether to search `image`. If so, it becomes the reference."""
        cells = compute_thumbnail(image, GRID_SIZE, 4)
        if not is_forced and self._reference is not None:
            change = cv2.absdiff(cells, self._reference)
            noise = min(NOISE_FACTOR * cv2.mean(change)[0], MAX_NOISE_LEVEL)
            if not (change > noise + MIN_CHANGE_LEVEL + MIN_CHANGE_FRACTION * cells).any():
                return False
        self._reference = cells
        return True
