"""Masks, occluders, light and optics for the detector's and the refiner's crops."""

import math

import cv2
import numpy as np

from ...arrays import Array
from .augment import add_noise, degrade_image, reduce_resolution
from .scenes import Scene, get_box_centres, get_box_sizes

MASK_PROBABILITY = 0.1
OCCLUDER_PROBABILITY = 0.16
_SUBPIXEL_BITS = 3
_LEVELS = np.linspace(0, 1, 256)


def _fill_polygon(image: Array, points: Array, texture: Array) -> None:
    mask = np.zeros(image.shape[:2], np.uint8)
    vertices = (points * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    cv2.fillPoly(mask, [vertices], (1,), shift=_SUBPIXEL_BITS)
    cv2.copyTo(texture, mask, image)


def _create_fabric(side: int, colour: Array, rng: np.random.Generator) -> Array:
    """A shaded surface of `colour`. Having more rows than columns of noise suggests pleats."""
    shape = (*rng.integers([4, 3], [side // 2, 12]).tolist(), 3 if rng.random() < 0.12 else 1)
    shading = 1 + rng.standard_normal(shape) * rng.uniform(0.1, 0.45) ** 2
    return cv2.resize(np.clip(colour * shading, 0, 255).astype(np.uint8), (side, side))


def draw_mask(image: Array, box: Array, landmarks: Array, rng: np.random.Generator) -> None:
    """Cover the nose, mouth and chin in place. The labels stay those of the bare face."""
    left_eye, right_eye, nose, left_mouth, right_mouth = (
        complex(*point) for point in landmarks.tolist()
    )
    eyes, mouth = (left_eye + right_eye) / 2, (left_mouth + right_mouth) / 2
    down = mouth - eyes
    if abs(down) < 3:
        return
    # Face coordinates: the origin is between the eyes, and the mouth is at (0, 1).
    across = down * -1j
    centre = ((complex(*get_box_centres(box).tolist()) - eyes) / across).real
    nose_x = ((nose - eyes) / across).real
    half_width = box[2] / 2 / abs(down) * rng.uniform(0.92, 1.08)
    left, right = min(centre - half_width, nose_x - 0.15), max(centre + half_width, nose_x + 0.15)
    top = rng.uniform(0.1, 0.42) + 0.4 * (rng.random() < 0.08)
    cheek, chin = top + rng.uniform(0.03, 0.25), rng.uniform(1.55, 1.95)
    x = [nose_x * 0.6, right, right, right * 0.75, right * 0.3, left * 0.3, left * 0.75, left, left]
    y = [top, cheek, 0.95, chin - 0.35, chin, chin, chin - 0.35, 0.95, cheek]
    outline = eyes + (np.array(x) + 1j * np.array(y)) * across
    surgical, white, black = [0.62, 0.8, 0.92], [0.92, 0.92, 0.94], [0.1, 0.1, 0.11]
    colours = surgical, surgical, white, white, black, black, rng.random(3)
    colour = np.array(colours[rng.integers(len(colours))]) * rng.uniform(0.92, 1.08, 3)
    exposure = min(255, max(cv2.mean(image)) * rng.uniform(1.2, 2.4))
    fabric = _create_fabric(len(image), colour * exposure, rng)
    _fill_polygon(image, outline.view(float).reshape(-1, 2), fabric)


def draw_occluder(image: Array, box: Array, rng: np.random.Generator) -> None:
    """Cover one side of a face in place, as a hand, a cap or another head does."""
    side, size, angle = len(image), float(get_box_sizes(box)), rng.uniform(0, 2 * math.pi)
    direction = np.array([math.cos(angle), math.sin(angle)])
    centre = get_box_centres(box) + direction * size * rng.uniform(0.3, 0.65)
    axes = size * rng.uniform(0.2, 0.85), size * rng.uniform(0.7, 1.6)
    mask = np.zeros((side, side), np.uint8)
    cv2.ellipse(mask, (centre.tolist(), axes, math.degrees(angle)), (1,), cv2.FILLED)
    # The texture is a patch of the image, magnified so much that it shows no face.
    patch_side = int(rng.integers(6, 17))
    x, y = rng.integers(side - patch_side, size=2)
    patch = image[y : y + patch_side, x : x + patch_side]
    cv2.copyTo(cv2.resize(patch, (side, side)), mask, image)


def _backlight(image: Array, box: Array, rng: np.random.Generator) -> Array:
    """Darken a head and shoulders, and brighten what surrounds them."""
    grid_side = 16
    x, y, width, height = (box * grid_side / len(image)).tolist()
    gain = np.full((grid_side, grid_side, 3), rng.uniform(64, 130), np.uint8)
    ellipse = (x + width / 2, y + height * 0.7), (width * 1.6, height * 2.1), 0
    cv2.ellipse(gain, ellipse, (rng.uniform(12, 40),) * 3, cv2.FILLED)
    return cv2.multiply(image, cv2.resize(gain, image.shape[1::-1]), scale=1 / 64)


def _underexpose(image: Array, rng: np.random.Generator) -> Array:
    curve = _LEVELS ** rng.uniform(0.9, 1.5) * math.exp(rng.uniform(3.6, 5)) + rng.uniform(0, 10)
    return add_noise(cv2.LUT(image, curve.astype(np.uint8)), rng.uniform(0, 3), rng)


def _degrade_optics(image: Array, rng: np.random.Generator) -> Array:
    side, choice = len(image), rng.random()
    if choice < 0.13:
        return reduce_resolution(image, int(side * rng.uniform(0.28, 0.8)))
    if choice < 0.17:
        return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 2.2), None, rng.uniform(0.4, 1.6))
    if choice < 0.21:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))]
        return np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return image


def augment_crop(crop: Scene, rng: np.random.Generator, box: Array | None = None) -> Array:
    """The crop's image under random conditions. One of its faces may be partly covered.

    `box` stands in for a face in a negative sample, so that no augmentation implies a face.
    """
    image, side, landmarks = crop.image, len(crop.image), np.full((5, 2), np.nan)
    if box is None and len(crop.boxes):
        index = np.abs(get_box_centres(crop.boxes) - side / 2).max(1).argmin()
        box, landmarks = crop.boxes[index], crop.landmarks[index]
    occlusion, light = rng.random(2).tolist()
    if box is not None:
        if occlusion < OCCLUDER_PROBABILITY:
            draw_occluder(image, box, rng)
        elif occlusion > 1 - MASK_PROBABILITY and np.isfinite(landmarks).all():
            draw_mask(image, box, landmarks, rng)
        if light < 0.03:
            image = _backlight(image, box, rng)
    image = _degrade_optics(image, rng)
    if light > 0.93:
        return _underexpose(image, rng)
    if light > 0.87:
        image = cv2.transform(image, np.diag(np.exp(rng.uniform(-0.7, 0.45, 3))))
    return degrade_image(image, rng, frequency=0.8)
