"""Single-frame liveness: whether a face is a person, or a print or screen that shows one."""

import math
import os

import numpy as np

from ..arrays import Array
from .geometry import warp_image
from .metadata import Model
from .model_file import read_model
from .tflite import TfliteModel

CONTEXT_SCALE = 2.7
"""The side of the network's input, in face sizes. It includes hands, bezels and paper edges."""
LIVE_LOGIT = 0.5
"""A visit whose mean logit is above this is classified as live."""
SPOOF_LOGIT = -1.2
"""A visit whose mean logit is below this is classified as a spoof."""


def load_liveness_model(name_or_path: str | os.PathLike[str] = "liveness") -> TfliteModel:
    return TfliteModel(read_model(name_or_path, "liveness"))


def compute_context_transform(
    box: Array, image_shape: tuple[int, ...], size: int, context_scale: float = CONTEXT_SCALE
) -> Array:
    """The 2x3 transform from the image to a square of `size` pixels around `box`.

    The square is shrunk and shifted to lie inside the image, because padding would resemble the
    edge of a print.
    """
    x, y, width, height = box.tolist()
    side = max(1, min(context_scale * math.sqrt(width * height), *image_shape[:2]))
    left = min(max(0, x + (width - side) / 2), image_shape[1] - side)
    top = min(max(0, y + (height - side) / 2), image_shape[0] - side)
    scale = size / side
    return np.array([[scale, 0, (0.5 - left) * scale - 0.5], [0, scale, (0.5 - top) * scale - 0.5]])


def crop_context(image: Array, box: Array, size: int) -> Array:
    """The face at `box` (`[x, y, width, height]`) with its surroundings."""
    return warp_image(image, compute_context_transform(box, image.shape, size), size)


def estimate_liveness(model: Model, image: Array, box: Array) -> float:
    """The logit that the face at `box` in the full BGR frame is live: positive for a person."""
    return float(model(crop_context(image, box, model.info.size[0]))[0].mean())
