"""The per-face pipeline: crop, embedding and quality."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..capture.photos import Photo, as_photo
from .detect import Detection, FaceDetector
from .embed import crop_face, run_embedder
from .lighting import compute_lighting
from .metadata import Model
from .model_file import read_model
from .photo_search import detect_in_photo
from .quality import Quality, estimate_quality, grade_defects
from .tflite import TfliteModel


@dataclass(frozen=True, eq=False)
class Face:
    box: Array
    landmarks: Array
    confidence: float
    crop: Array
    """The 112x112 ArcFace crop, BGR."""
    embedding: Array
    quality: Quality

    @property
    def lighting(self) -> Array:
        return compute_lighting(self.crop)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    def __hash__(self) -> int:
        return hash(tuple(self.box.tolist()))

    def to_json(self, *, embedding: bool = False) -> dict[str, Any]:
        """The object that `embed --json` prints for a face, by default without its embedding."""
        landmarks = self.landmarks.astype(float).round(1).tolist()
        record = {"box": round_box(self.box), "landmarks": landmarks}
        if embedding:
            record["embedding"] = self.embedding.astype(float).round(5).tolist()
        return record


def round_box(box: Array) -> list[int]:
    return [round(value) for value in box.tolist()]


def describe_crop(
    embedder: Model,
    crop: Array,
    mirror: bool | None = None,
    detection: Detection | None = None,
    image_shape: tuple[int, ...] = (),
) -> tuple[Array, Quality]:
    """A crop's embedding and quality. The crop's `detection` lets more flaws be named."""
    vector, length = run_embedder(embedder, crop, mirror)
    grades = grade_defects(crop, detection, image_shape)
    return vector, estimate_quality(embedder.info.quality, vector, length, grades)


def load_face_detector(
    threads: int = 1,
    detector: str | os.PathLike[str] = "detector",
    refiner: str | os.PathLike[str] = "refiner",
) -> FaceDetector:
    """`detector` and `refiner` are each a bundled model's name or a path."""
    return FaceDetector(
        TfliteModel(read_model(detector, "detector"), threads),
        TfliteModel(read_model(refiner, "refiner")),
    )


@dataclass(frozen=True)
class FacePipeline:
    """Thread-safe if its models are."""

    detector: FaceDetector
    embedder: Model

    def describe(
        self, image: Array, detection: Detection, scale: float = 1, mirror: bool | None = None
    ) -> Face:
        """Crop, embed and score a detection in `image`, which is the original at `scale`.

        The result is in the original's pixels. `mirror` is as for `run_embedder`.
        """
        crop, original = crop_face(image, detection.landmarks), detection.scale_by(1 / scale)
        vector, quality = describe_crop(self.embedder, crop, mirror, detection, image.shape)
        return Face(original.box, original.landmarks, detection.confidence, crop, vector, quality)

    def read(self, source: Array | Photo | str | os.PathLike[str]) -> list[Face]:
        """The faces in a photo or a BGR array, largest first."""
        image, scale, detections = detect_in_photo(self.detector, as_photo(source))
        faces = [self.describe(image, detection, scale) for detection in detections]
        return sorted(faces, key=lambda face: -float(np.prod(face.box[2:])))
