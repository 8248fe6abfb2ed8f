"""Calibration images for a detector or a refiner."""

from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import DataError
from ...vision.geometry import apply_window, estimate_alignment
from ...vision.metadata import ModelInfo
from ..data.augment import degrade_image
from ..data.photos import read_photo_faces
from ..data.scene_crops import create_similarity, crop_scene
from ..data.scenes import LABELS, Scene, SceneKind, get_box_centres, get_box_sizes, read_scenes
from .calibration_faces import MIN_FACE_COUNT, sample_photos


def sample_scene_inputs(info: ModelInfo, directory: Path, count: int) -> Array:
    """BGR images of faces at many sizes, with their surroundings."""
    if (directory / LABELS).is_file():
        scenes = [
            scene for kind, scene in read_scenes(directory, 600) if kind != SceneKind.HELD_OUT
        ]
    else:
        scenes = [
            face.scene() for face in read_photo_faces(directory, sample_photos(directory)[:count])
        ]
    scenes = [
        scene for scene in scenes if len(scene.boxes) and not np.isnan(scene.landmarks[0]).any()
    ]
    if len(scenes) < MIN_FACE_COUNT:
        raise DataError(
            f"{directory} has {len(scenes)} faces, and calibration needs at least {MIN_FACE_COUNT}."
        )
    rng, side = np.random.default_rng(0), info.size[0]

    def crop_input(scene: Scene) -> Array:
        scale = rng.uniform(16, 120) / get_box_sizes(scene.boxes)[0]
        matrix = create_similarity(
            get_box_centres(scene.boxes)[0], rng.uniform(0.2, 0.8, 2) * side, scale, 0, False
        )
        if info.kind == "refiner" and rng.random() < 0.7:
            noisy_landmarks = (
                scene.landmarks[0] + rng.normal(0, 0.06, 2) * get_box_sizes(scene.boxes)[0]
            )
            matrix = apply_window(estimate_alignment(noisy_landmarks), info.window, side)
        return degrade_image(crop_scene(scene, matrix, side).image, rng)[..., ::-1]

    return np.stack([crop_input(scenes[rng.integers(len(scenes))]) for _ in range(count)])
