"""The liveness training set: faces cropped with their surroundings, stored as JPEG in shards."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array
from ...capture.file_discovery import list_files
from ...errors import DataError
from ...progress import track_progress
from ...vision.detect import FaceDetector
from ...vision.faces import load_face_detector
from ...vision.geometry import get_scale, transform_points, warp_image
from ...vision.liveness import compute_context_transform, crop_context

STORED_SIZE = 192
STORED_CONTEXT_SCALE = 3.4
"""In face sizes. It exceeds the network's context, which leaves room for augmentation."""
JPEG_QUALITY = 90
SHARD_LENGTH = 1500
DETECTION_SIDE = 384
"""Images are downscaled to this longer side, in pixels, for detection."""
MIN_FACE_WIDTH = 28
MAX_FACES_PER_PHOTO = 2


class Category(IntEnum):
    """The name in lower case is the subdirectory that holds the images."""

    LIVE = 0
    """A camera frame of a person."""
    SPOOF = 1
    """A camera frame of a print or a screen."""
    PHOTO = 2
    """A web photo of a person: usually live, but retouched or from a better camera."""
    BACKGROUND = 3
    """A room without a face."""


@dataclass(frozen=True)
class ContextSet:
    images: Array
    """(n, STORED_SIZE, STORED_SIZE, 3), RGB."""
    faces: Array
    """(n, 3): the face's centre x, y and its size, where the image spans -1 to 1."""
    categories: Array

    def get_indices(self, category: Category) -> Array:
        return np.flatnonzero(self.categories == category)


def _find_boxes(detector: FaceDetector, image: Array, category: Category) -> list[Array]:
    if category == Category.BACKGROUND:
        return [np.array([0, 0, *image.shape[1::-1]])]
    scale = min(1, DETECTION_SIDE / max(image.shape))
    boxes = [face.box for face in detector.detect_faces(image, scale, MIN_FACE_WIDTH)]
    boxes.sort(key=lambda box: -box[2])
    # A frame's label describes its largest face only.
    return boxes[: MAX_FACES_PER_PHOTO if category == Category.PHOTO else 1]


def _crop_samples(directory: Path) -> Iterator[tuple[Array, Array, Category]]:
    detector = load_face_detector()
    for category in Category:
        for path in track_progress(list_files([directory / category.name.lower()]), category.name):
            if (image := cv2.imread(path)) is None:
                raise DataError(f"Cannot decode the image {path}.")
            for box in _find_boxes(detector, image, category):
                matrix = compute_context_transform(
                    box, image.shape, STORED_SIZE, STORED_CONTEXT_SCALE
                )
                crop = warp_image(image, matrix, STORED_SIZE)
                jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
                centre = transform_points(box[:2] + box[2:] / 2, matrix) - STORED_SIZE / 2
                size = math.sqrt(box[2] * box[3]) * get_scale(matrix)
                yield jpeg.ravel(), np.append(centre, size) * 2 / STORED_SIZE, category


def build_context_set(directory: Path, output_directory: Path) -> int:
    """Crop the images under `directory`/<category>/, and return the number of samples."""
    names = [category.name.lower() for category in Category]
    if missing := [name for name in names if not (directory / name).is_dir()]:
        raise DataError(f"{directory} lacks the subdirectories: {', '.join(missing)}.")
    output_directory.mkdir(parents=True, exist_ok=True)
    for stale_shard in output_directory.glob("contexts_*.npz"):
        stale_shard.unlink()
    samples, sample_count = _crop_samples(directory), 0
    while shard := list(islice(samples, SHARD_LENGTH)):
        jpegs, faces, categories = zip(*shard, strict=True)
        np.savez(
            output_directory / f"contexts_{sample_count // SHARD_LENGTH:03}.npz",
            jpegs=np.concatenate(jpegs),
            offsets=np.cumsum([len(jpeg) for jpeg in jpegs[:-1]], dtype=np.int64),
            faces=np.array(faces, np.float32),
            categories=np.array(categories, np.int8),
        )
        sample_count += len(shard)
    return sample_count


def load_context_set(directory: Path, max_count: int | None = None) -> ContextSet:
    """All samples, or a seeded random selection of `max_count`."""
    shards = [dict(np.load(path)) for path in sorted(directory.glob("contexts_*.npz"))]
    if not shards:
        raise DataError(f"{directory} was not written by `edge-face label liveness`.")
    jpegs = [jpeg for shard in shards for jpeg in np.split(shard["jpegs"], shard["offsets"])]
    indices = np.sort(np.random.default_rng(0).permutation(len(jpegs))[:max_count])
    images = np.empty((len(indices), STORED_SIZE, STORED_SIZE, 3), np.uint8)
    for image, index in zip(images, indices, strict=True):
        if (decoded := cv2.imdecode(jpegs[index], cv2.IMREAD_COLOR)) is None:
            raise DataError(f"Sample {index} in {directory} is not a valid JPEG image.")
        cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB, image)
    faces, categories = (
        np.concatenate([shard[key] for shard in shards])[indices] for key in ("faces", "categories")
    )
    return ContextSet(images, faces, categories)


def sample_network_inputs(directory: Path, size: int, count: int) -> Array:
    """`count` BGR inputs of `size` pixels, at varied exposures, to calibrate quantization."""
    samples, rng = load_context_set(directory, count), np.random.default_rng(0)
    inputs = []
    for index in np.resize(rng.permutation(len(samples.images)), count):
        x, y, side = (samples.faces[index] + [1, 1, 0]) * STORED_SIZE / 2
        box = np.array([x - side / 2, y - side / 2, side, side])
        crop = crop_context(cv2.cvtColor(samples.images[index], cv2.COLOR_RGB2BGR), box, size)
        inputs.append(cv2.convertScaleAbs(crop, alpha=rng.uniform(0.5, 1.2)))
    return np.stack(inputs)
