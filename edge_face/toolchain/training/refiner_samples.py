"""The refiner's training crops."""

import math

import numpy as np

from ...arrays import Array
from ...vision.geometry import ARCFACE, apply_window, estimate_alignment, estimate_yaw
from ...vision.metadata import ModelInfo
from ..data.scene_augmentation import augment_crop
from ..data.scene_crops import create_similarity, crop_close_up, crop_scene, select_face
from ..data.scene_set import SceneSet
from ..data.scenes import Scene, get_box_centres, get_box_sizes
from .detector_samples import draw_aspect_matrix, draw_single_face
from .hard_negatives import HardNegatives, is_negative

TEMPLATE_BOX = np.array([17.0, 4.0, 78.0, 108.0])
"""A typical face's box in the ArcFace crop."""
SHIFT_ERROR, SCALE_ERROR, ROLL_ERROR = 0.055, 0.11, 0.15
"""The deviations of a poor proposal: a fraction of the window, a logarithm, and radians."""
CROWD_FRACTION, CLOSE_UP_PROBABILITY = 0.58, 0.07
MIN_PROFILE_YAW = 0.2


def _place_template(centre: Array, size: float) -> Array:
    """Frontal landmarks for a face of `size` at `centre`."""
    return (ARCFACE - get_box_centres(TEMPLATE_BOX)) * (size / get_box_sizes(TEMPLATE_BOX)) + centre


class RefinerSampler:
    def __init__(self, info: ModelInfo, scenes: SceneSet, negatives: HardNegatives) -> None:
        self._window, self._side = info.window, info.size[0]
        self._scenes, self._negatives = scenes, negatives
        self._centre = np.full(2, (self._side - 1) / 2)
        x, y, width, _ = info.window
        self._typical_box = (TEMPLATE_BOX - [x, y, 0, 0]) * self._side / width

    def _crop(
        self,
        scene: Scene,
        landmarks: Array,
        error: float,
        rng: np.random.Generator,
        roll: float = 0,
    ) -> Scene:
        """The input for `landmarks`, misaligned by `error` times a poor proposal's deviation."""
        noise = rng.standard_normal(4) * error
        jitter = create_similarity(
            self._centre,
            self._centre + SHIFT_ERROR * self._side * noise[:2],
            math.exp(SCALE_ERROR * noise[2]),
            roll + ROLL_ERROR * noise[3],
            rng.random() < 0.5,
        )
        stretch, exact = np.eye(3), np.eye(3)
        stretch[:2] = draw_aspect_matrix(rng, self._side / 2)
        exact[:2] = apply_window(estimate_alignment(landmarks), self._window, self._side)
        return crop_scene(scene, jitter @ stretch @ exact, self._side)

    def _draw_face(self, rng: np.random.Generator) -> tuple[Scene, int]:
        if rng.random() < CROWD_FRACTION:
            return self._scenes.draw_crowd_face(rng)
        return draw_single_face(self._scenes, rng)

    def draw_positive(self, rng: np.random.Generator) -> Scene:
        """A crop with the labels of exactly one face."""
        scene, index = self._draw_face(rng)
        is_close_up = rng.random() < CLOSE_UP_PROBABILITY
        scene = crop_close_up(scene, index, rng) if is_close_up else select_face(scene, index)
        box, landmarks, error = scene.boxes[0], scene.landmarks[0], rng.uniform(0.15, 1.2) ** 1.5
        if np.isnan(landmarks[0, 0]):
            landmarks, error = _place_template(get_box_centres(box), float(get_box_sizes(box))), 0.7
        crop = self._crop(scene, landmarks, error, rng)
        crop.image = augment_crop(crop, rng)
        return crop

    def _draw_region(self, rng: np.random.Generator) -> tuple[Scene, Array, float]:
        """A scene, a centre and a size: mostly an ear, hair or a neck, or else any background."""
        choice = rng.random()
        if choice < 0.25:
            scene, centre = self._scenes.draw_background(rng)
            return scene, centre, math.exp(rng.uniform(math.log(20), math.log(130)))
        is_crowd = rng.random() < 0.6
        scene, index = (
            self._scenes.draw_crowd_face(rng) if is_crowd else self._scenes.draw_portrait_face(rng)
        )
        box, landmarks = scene.boxes[index], scene.landmarks[index]
        face_size, centre = float(get_box_sizes(box)), get_box_centres(box)
        size = max(12, face_size * rng.uniform(0.2, 1.1))
        if choice < 0.7 and estimate_yaw(landmarks) > MIN_PROFILE_YAW:
            # The ear and the back of the head are on the side opposite the nose.
            direction = math.copysign(1, centre[0] - landmarks[2, 0])
            offset = [
                direction * (box[2] / 2 + size * rng.uniform(0, 0.45)),
                rng.normal(0, size / 7),
            ]
            return scene, centre + offset, size
        return scene, centre + rng.uniform(-0.6, 0.6, 2) * (face_size + size), size

    def _crop_negative(self, rng: np.random.Generator) -> Scene:
        choice = rng.random()
        if choice < 0.1:  # A sideways or inverted face must not pass for an upright one.
            scene, index = self._draw_face(rng)
            if not np.isnan(scene.landmarks[index, 0, 0]):
                roll = math.pi / 2 * int(rng.choice([1, 2, 2, 3]))
                return self._crop(select_face(scene, index), scene.landmarks[index], 0.8, rng, roll)
        if choice < 0.74 and self._negatives:
            negative = self._negatives.draw(rng)
            return self._crop(select_face(negative.scene, 0), negative.proposal.landmarks, 0.7, rng)
        while True:
            scene, centre, size = self._draw_region(rng)
            if is_negative(scene, np.array([[*centre - size / 2, size, size]]))[0]:
                return self._crop(select_face(scene, 0), _place_template(centre, size), 0.4, rng)

    def draw_negative(self, rng: np.random.Generator) -> Array:
        return augment_crop(self._crop_negative(rng), rng, self._typical_box)
