"""Labelled photos for the detector and the refiner, and the file that stores their labels."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ...arrays import Array
from ...errors import DataError
from ...vision.geometry import downscale_image

LABELS = "scenes.jsonl"
HELD_OUT_INTERVAL = 10
MAX_MEDIAN_FACE_SIZE_PX = 96
MAX_FACELESS_SIDE_PX = 512
PYRAMID_LEVEL_COUNT = 3


class SceneKind(StrEnum):
    CROWD = "crowd"
    """From WIDER FACE, whose authors labelled every box."""
    HELD_OUT = "held out"
    """Every tenth crowd."""
    CANDID = "candid"
    PORTRAIT = "portrait"
    MASKED = "masked"
    EMPTY = "empty"
    """Without a certain face."""


@dataclass
class Scene:
    image: Array
    """RGB."""
    boxes: Array
    landmarks: Array
    """NaN where the teachers did not agree."""
    is_certain: Array
    """False for a box that may not be a face. Training ignores those."""

    def to_bgr(self) -> Array:
        return cv2.cvtColor(self.image, cv2.COLOR_RGB2BGR)

    @cached_property
    def pyramid(self) -> list[Array]:
        """The image at scales 1, 1/2 and 1/4."""
        levels = [self.image]
        while len(levels) < PYRAMID_LEVEL_COUNT and min(levels[-1].shape[:2]) > 1:
            even = levels[-1][: levels[-1].shape[0] & ~1, : levels[-1].shape[1] & ~1]
            levels.append(downscale_image(even, 0.5))
        return levels


def get_box_sizes(boxes: Array) -> Array:
    return np.sqrt(boxes[..., 2] * boxes[..., 3])


def get_box_centres(boxes: Array) -> Array:
    return boxes[..., :2] + boxes[..., 2:] / 2


def read_image(path: Path) -> Array:
    if (image := cv2.imread(str(path))) is None:
        raise DataError(f"Cannot read {path}.")
    return image


def read_wider(directory: Path, remainders: tuple[int, ...]) -> dict[Path, Array]:
    """Boxes from `directory/label.txt`, for the photos whose number modulo 4 is in `remainders`."""
    if not (directory / "label.txt").is_file():
        raise DataError(f"{directory} needs WIDER FACE's images/ and label.txt.")
    photos = {}
    for entry in (directory / "label.txt").read_text().split("# ")[1:]:
        name, *rows = entry.strip().splitlines()
        path = directory / "images" / name
        if int(path.stem.rsplit("_", 1)[1]) % 4 in remainders:
            boxes = np.array([row.split()[:4] for row in rows], np.float32).reshape(-1, 4)
            photos[path] = boxes[boxes[:, 2:].min(1) > 0]
    return photos


def _load_scene(line_index: int, line: str) -> tuple[SceneKind, Scene]:
    record = json.loads(line)
    faces = np.array(record["faces"], np.float32).reshape(-1, 15)
    image, is_certain, kind = read_image(record["path"]), faces[:, 0] > 0, SceneKind(record["kind"])
    scale = MAX_FACELESS_SIDE_PX / max(image.shape)
    if is_certain.any():
        scale = MAX_MEDIAN_FACE_SIZE_PX / np.median(get_box_sizes(faces[is_certain, 1:5]))
    if kind == SceneKind.CROWD and line_index % HELD_OUT_INTERVAL == 0:
        kind, scale = SceneKind.HELD_OUT, 1
    scale = min(1, float(scale))
    image = cv2.cvtColor(downscale_image(image, scale), cv2.COLOR_BGR2RGB)
    landmarks = (faces[:, 5:].reshape(-1, 5, 2) + 0.5) * scale - 0.5
    scene = Scene(image, faces[:, 1:5] * scale, landmarks, is_certain)
    _ = scene.pyramid  # Computed before the fork, so that the data loader's workers share it.
    return kind, scene


def read_scenes(directory: Path, max_count: int | None = None) -> Iterator[tuple[SceneKind, Scene]]:
    """Each labelled photo and its kind, downscaled to the size that training needs."""
    if not (directory / LABELS).is_file():
        raise DataError(f"{directory} has no {LABELS}. Write it with `edge-face label scenes`.")
    lines = (directory / LABELS).read_text().splitlines()
    indices = range(0, len(lines), len(lines) // (max_count or len(lines) + 1) + 1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        scenes = pool.map(lambda index: _load_scene(index, lines[index]), indices)
        yield from tqdm(scenes, "Reading", len(indices), disable=None)
