"""Camera degradations for single images, in OpenCV."""

import cv2
import numpy as np

from ...arrays import Array

# Slicing this is far faster than drawing noise for each image.
_NOISE = np.random.default_rng(0).standard_normal(1 << 20).astype(np.float32)


def reduce_resolution(image: Array, side: int) -> Array:
    """Downscale to `side` pixels square, and upscale to the original size."""
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, image.shape[1::-1])


def add_noise(image: Array, deviation: float, rng: np.random.Generator) -> Array:
    start = rng.integers(len(_NOISE) - image.size)
    noise = _NOISE[start : start + image.size].reshape(image.shape)
    return cv2.addWeighted(image, 1, noise, deviation, 0, dtype=cv2.CV_8U)


def degrade_image(image: Array, rng: np.random.Generator, frequency: float = 1.0) -> Array:
    """A square image under random light and optics. `frequency` scales all probabilities."""
    grey, blur, side_light, dark, glare, noise = (rng.random(6) / frequency).tolist()
    if grey < 0.08:
        image = cv2.transform(image, np.tile(rng.dirichlet([3, 3, 1]), (3, 1)))
    if blur < 0.06:
        image = cv2.blur(image, (int(rng.choice([3, 5])), int(rng.choice([1, 3]))))
    gain = rng.uniform(0.8, 1.2) * (1 + 0.04 * rng.standard_normal(3))
    offset = rng.uniform(-15, 15)
    if dark < 0.1:
        gain, offset = gain * rng.uniform(0.25, 0.7), abs(offset)
    elif glare < 0.06:
        gain, offset = gain * rng.uniform(0.35, 0.7), rng.uniform(30, 90)
    red, green, blue = gain.tolist()
    matrix = np.array([[red, 0, 0, offset], [0, green, 0, offset], [0, 0, blue, offset]])
    image = cv2.transform(image, matrix)
    if side_light < 0.1:
        light = cv2.resize(rng.uniform(0.5, 1.3, (3, 3)).astype(np.float32), image.shape[1::-1])
        image = cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    return add_noise(image, rng.uniform(1, 7) * red, rng) if noise < 0.1 else image
