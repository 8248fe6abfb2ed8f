"""The detector's training crops."""

import math

import numpy as np

from ...arrays import Array
from ..data.scene_augmentation import augment_crop
from ..data.scene_crops import create_similarity, crop_close_up, crop_scene, paste_scene
from ..data.scene_set import SceneSet
from ..data.scenes import Scene, get_box_centres, get_box_sizes
from .hard_negatives import HardNegatives

SIDE = 128
MIN_FACE_SIZE_PX, MAX_FACE_SIZE_PX = 13, 134
MAX_MAGNIFICATION = 2
CLOSE_UP_PROBABILITY = 0.25
"""Among the crops at a mosaic's top left corner, where the network pads as it does in a photo."""


def draw_aspect_matrix(rng: np.random.Generator, centre: float) -> Array:
    """A 2x3 transform that stretches an image about `centre`, usually by very little."""
    factor = math.exp(rng.normal(0, 0.12 if rng.random() < 0.15 else 0.025))
    return np.array(
        [[factor, 0, centre * (1 - factor)], [0, 1 / factor, centre * (1 - 1 / factor)]]
    )


def _draw_placement(point: Array, scale: float, rng: np.random.Generator, roll: float = 0) -> Array:
    roll += rng.uniform(-0.7, 0.7) if rng.random() < 0.15 else rng.normal(0, 0.07)
    matrix = create_similarity(
        point, rng.uniform(0.2, 0.8, 2) * SIDE, scale, roll, rng.random() < 0.5
    )
    stretch = draw_aspect_matrix(rng, SIDE / 2)
    matrix = stretch[:, :2] @ matrix
    matrix[:, 2] += stretch[:, 2]
    return matrix


def _draw_face_placement(
    scene: Scene, index: int, rng: np.random.Generator, roll: float = 0
) -> Array:
    box = scene.boxes[index]
    size = float(get_box_sizes(box))
    max_size = min(MAX_FACE_SIZE_PX, size * MAX_MAGNIFICATION)
    target_size = MIN_FACE_SIZE_PX * (max_size / MIN_FACE_SIZE_PX) ** (rng.random() ** 0.8)
    return _draw_placement(get_box_centres(box), target_size / size, rng, roll)


def draw_single_face(scenes: SceneSet, rng: np.random.Generator) -> tuple[Scene, int]:
    """A face from the pack, a portrait or a photo of a mask."""
    choice = rng.random()
    if choice < 0.2:
        return scenes.draw_masked_face(rng)
    return scenes.draw_pack_face(rng) if choice < 0.55 else scenes.draw_portrait_face(rng)


def _crop_close_up(scenes: SceneSet, rng: np.random.Generator) -> Scene:
    scene = crop_close_up(*draw_single_face(scenes, rng), rng)
    size = float(get_box_sizes(scene.boxes[0]))
    scale = math.exp(rng.uniform(math.log(24), math.log(125))) / size
    matrix = create_similarity(np.zeros(2), np.zeros(2), scale)
    matrix[0, 0] *= math.exp(rng.uniform(-0.1, 0.25))
    return crop_scene(scene, matrix, SIDE)


def _crop_rotated(scenes: SceneSet, rng: np.random.Generator) -> Scene:
    """Inverted faces are negatives, so that the upright search does not hide the right rotation."""
    scene, index = scenes.draw_crowd_face(rng)
    crop = crop_scene(scene, _draw_face_placement(scene, index, rng, math.pi), SIDE)
    unknown = np.isnan(crop.landmarks[:, 0, 0])
    return Scene(crop.image, crop.boxes[unknown], crop.landmarks[unknown], ~unknown[unknown])


def _crop_background(scenes: SceneSet, rng: np.random.Generator) -> Scene:
    scene, point = scenes.draw_background(rng)
    return crop_scene(scene, _draw_placement(point, math.exp(rng.uniform(-0.9, 0.6)), rng), SIDE)


def _crop_randomly(scenes: SceneSet, negatives: HardNegatives, rng: np.random.Generator) -> Scene:
    choice = rng.random()
    if choice < 0.53:
        scene, index = scenes.draw_crowd_face(rng)
        return crop_scene(scene, _draw_face_placement(scene, index, rng), SIDE)
    if choice < 0.55:
        return _crop_rotated(scenes, rng)
    if choice > 0.79 and negatives:
        negative = negatives.draw(rng)
        scale = negative.scale * math.exp(rng.uniform(-0.3, 0.3))
        matrix = _draw_placement(get_box_centres(negative.proposal.box), scale, rng)
        return crop_scene(negative.scene, matrix, SIDE)
    crop = _crop_background(scenes, rng)
    if choice < 0.58:  # Otherwise a pasted edge would imply a face.
        scene, point = scenes.draw_background(rng)
        return paste_scene(crop, scene, _draw_placement(point, 0.3, rng))
    if choice < 0.75:
        scene, index = draw_single_face(scenes, rng)
        return paste_scene(crop, scene, _draw_face_placement(scene, index, rng))
    return crop


def draw_detector_crop(
    scenes: SceneSet, negatives: HardNegatives, rng: np.random.Generator, is_corner: bool
) -> Scene:
    if is_corner and rng.random() < CLOSE_UP_PROBABILITY:
        crop = _crop_close_up(scenes, rng)
    else:
        crop = _crop_randomly(scenes, negatives, rng)
    crop.image = augment_crop(crop, rng)
    return crop
