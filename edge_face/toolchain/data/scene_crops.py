"""Geometric transforms of labelled scenes."""

import math

import cv2
import numpy as np

from ...arrays import Array
from ...vision.detect import MIN_SAMPLING_SCALE
from ...vision.geometry import MIRRORED, get_scale, transform_points
from .scenes import Scene, get_box_centres, get_box_sizes


def create_similarity(
    source: Array, target: Array, scale: float, roll: float = 0, mirror: bool = False
) -> Array:
    """The 2x3 transform that maps the point `source` to `target`. `roll` is in radians."""
    cos, sin, sign = scale * math.cos(roll), scale * math.sin(roll), -1 if mirror else 1
    (x, y), (target_x, target_y) = source.tolist(), target.tolist()
    return np.array(
        [
            [sign * cos, -sin, target_x - sign * cos * x + sin * y],
            [sign * sin, cos, target_y - sign * sin * x - cos * y],
        ]
    )


def _select_level(scene: Scene, matrix: Array) -> tuple[Array, Array]:
    """The pyramid level to sample, and `matrix` for that level's coordinates."""
    level = math.ceil(math.log2(MIN_SAMPLING_SCALE / get_scale(matrix)))
    if level <= 0:
        return scene.image, matrix
    level = min(level, len(scene.pyramid) - 1)
    factor = 1 << level
    offset = (factor - 1) / 2
    return scene.pyramid[level], matrix @ [[factor, 0, offset], [0, factor, offset], [0, 0, 1]]


def _transform_labels(scene: Scene, matrix: Array, image: Array) -> Scene:
    (a, b, _), (c, d, _) = matrix.tolist()
    sides = scene.boxes[:, 2:] * (math.hypot(a, c), math.hypot(b, d))
    corners = transform_points(get_box_centres(scene.boxes), matrix) - sides / 2
    landmarks = transform_points(scene.landmarks, matrix)
    if a * d < b * c:
        landmarks = landmarks[:, MIRRORED]
    return Scene(image, np.concatenate([corners, sides], 1), landmarks, scene.is_certain)


def crop_scene(scene: Scene, matrix: Array, side: int) -> Scene:
    """A square crop, black outside the scene. Boxes keep their sides under rotation."""
    source, source_matrix = _select_level(scene, matrix)
    return _transform_labels(scene, matrix, cv2.warpAffine(source, source_matrix, (side, side)))


def paste_scene(crop: Scene, scene: Scene, matrix: Array) -> Scene:
    """Draw `scene` over `crop` in place, and drop the labels of the faces that it covers."""
    source, source_matrix = _select_level(scene, matrix)
    size = crop.image.shape[1::-1]
    cv2.warpAffine(source, source_matrix, size, crop.image, borderMode=cv2.BORDER_TRANSPARENT)
    top = _transform_labels(scene, matrix, crop.image)
    centres = transform_points(get_box_centres(crop.boxes), cv2.invertAffineTransform(matrix))
    is_visible = ((centres < 0) | (centres > scene.image.shape[1::-1])).any(1)
    return Scene(
        crop.image,
        np.concatenate([crop.boxes[is_visible], top.boxes]),
        np.concatenate([crop.landmarks[is_visible], top.landmarks]),
        np.concatenate([crop.is_certain[is_visible], top.is_certain]),
    )


def select_face(scene: Scene, index: int) -> Scene:
    """The same image, with the labels of one face."""
    rows = slice(index, index + 1)
    selected = Scene(scene.image, scene.boxes[rows], scene.landmarks[rows], scene.is_certain[rows])
    if "pyramid" in vars(scene):
        selected.pyramid = scene.pyramid
    return selected


def crop_close_up(scene: Scene, index: int, rng: np.random.Generator) -> Scene:
    """One face with little or no margin, as when it fills the frame or is cut by its edge."""
    box = scene.boxes[index]
    margins = (rng.uniform(-0.1, 0.2) + rng.uniform(-0.1, 0.15, 4)) * get_box_sizes(box)
    left, top = np.maximum(box[:2] - margins[:2], 0).astype(int).tolist()
    right, bottom = (box[:2] + box[2:] + margins[2:]).astype(int).tolist()
    image = scene.image[top : max(bottom, 0), left : max(right, 0)]
    if min(image.shape[:2]) < 8:
        return select_face(scene, index)
    shift = np.array([[1, 0, -left], [0, 1, -top]])
    return _transform_labels(select_face(scene, index), shift, image)
