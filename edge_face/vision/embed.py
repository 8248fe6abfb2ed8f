"""From an aligned crop to an embedding."""

import cv2
import numpy as np

from ..arrays import Array, l2_normalize
from .geometry import CROP, estimate_alignment, warp_image
from .metadata import Model, ModelInfo

DARK = 86
"""A crop is brightened to this mean level. Only one training face in twenty is darker."""


def crop_face(image: Array, landmarks: Array) -> Array:
    """The 112x112 ArcFace crop."""
    return warp_image(image, estimate_alignment(landmarks), CROP)


def crop_model_input(info: ModelInfo, crop: Array) -> Array:
    """The model's window on a crop, at the model's size."""
    x, y, width, height = info.window
    method = cv2.INTER_AREA if info.size[0] * 1.5 < height else cv2.INTER_LINEAR
    return cv2.resize(crop[y : y + height, x : x + width], info.size[::-1], interpolation=method)


def _correct_exposure(crop: Array) -> Array:
    """Undo underexposure, which makes different people look alike."""
    brightness = sum(cv2.mean(crop[40:100, 28:84])[:3]) / 3
    if brightness >= DARK:
        return crop
    return cv2.convertScaleAbs(crop, alpha=DARK / max(brightness, DARK / 4))


def run_embedder(model: Model, crop: Array, mirror: bool | None = None) -> tuple[Array, float]:
    """The unit embedding, and the length of the raw output.

    By default both are averaged over the crop and its mirror image, which is more accurate. A
    boolean `mirror` selects one of the two, at half the cost.
    """
    image = crop_model_input(model.info, _correct_exposure(crop))
    outputs = np.array(
        [
            model(cv2.flip(image, 1) if is_mirrored else image)[0].ravel()
            for is_mirrored in ((False, True) if mirror is None else (mirror,))
        ]
    )
    return l2_normalize(outputs.sum(0)), float(np.linalg.norm(outputs)) / len(outputs) ** 0.5
