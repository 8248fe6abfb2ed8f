"""Detection with a client's limits, and ranked predictions, for the CompreFace API."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..capture.photos import Photo
from ..gallery.codec import decode_crop
from ..gallery.matching import MARGIN
from ..gallery.records import SampleInfo
from ..gallery.template import Template
from ..vision.faces import Face, FacePipeline
from ..vision.lighting import compute_lighting
from ..vision.photo_search import detect_in_photo
from ..vision.quality import MIN_USABLE_QUALITY
from .engine import Engine, get_template

CROPPED_FACE_SIDE_PX = 160
CROPPED_FACE_BORDER_PX = 64
"""The detector needs some context around a face, which a tight crop lacks."""


@dataclass(frozen=True)
class DetectedFaces:
    faces: list[Face]
    """Largest first."""
    image_size: tuple[int, int]
    """The width and height of the upright image."""
    detection_seconds: float
    embedding_seconds: float


class Prediction(NamedTuple):
    name: str
    score: float
    is_match: bool


def detect_faces(
    pipeline: FacePipeline,
    photo: Photo,
    *,
    max_count: int | None = None,
    min_confidence: float = 0.0,
    is_cropped: bool = False,
) -> DetectedFaces:
    """Only the selected faces are embedded. `is_cropped` states that one face fills the image."""
    start_time = time.perf_counter()
    if is_cropped:
        image, scale = photo.decode(CROPPED_FACE_SIDE_PX / max(photo.size))
        factor, border = CROPPED_FACE_SIDE_PX / max(image.shape), CROPPED_FACE_BORDER_PX
        size = [max(round(side * factor), 1) for side in image.shape[1::-1]]
        resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        padded = np.pad(resized, ((border, border), (border, border), (0, 0)), "edge")
        detections = [
            detection.translate_by(complex(-border, -border)).scale_by(1 / factor)
            for detection in pipeline.detector.detect_faces(padded)
        ]
        max_count = 1
    else:
        image, scale, detections = detect_in_photo(pipeline.detector, photo)
    detections = [detection for detection in detections if detection.confidence >= min_confidence]
    detections.sort(key=lambda detection: -detection.box[2:].prod())
    detection_time = time.perf_counter()
    faces = [pipeline.describe(image, detection, scale) for detection in detections[:max_count]]
    return DetectedFaces(
        faces,
        (round(image.shape[1] / scale), round(image.shape[0] / scale)),
        detection_time - start_time,
        time.perf_counter() - detection_time,
    )


def predict_people(engine: Engine, face: Face, count: int = 1) -> list[Prediction]:
    """The nearest people. The first is a match exactly when `identify` gives that name."""
    index, template, rate = engine.get_index(), get_template(face), engine.false_name_rate
    match = index.match(template, rate)
    if match.nearest is None or match.score is None:
        return []
    predictions = [Prediction(index.names[match.nearest], match.score, match.name is not None)]
    if count > 1:
        predictions += [
            Prediction(index.names[candidate.person], candidate.score, False)
            for candidate in index.rank_candidates(template, rate, count)
            if candidate.person != match.nearest
        ]
    return sorted(predictions, key=lambda item: (not item.is_match, -item.score))[:count]


def verify_sample(engine: Engine, face: Face, sample: SampleInfo) -> Prediction:
    """Decides as `verify` does, but a correction or an expired consent prevents a match."""
    index, probe = engine.get_index(), get_template(face)
    crop = decode_crop(engine.gallery.get_sample_crop(sample.id))
    vector, quality = engine.models.describe_crop(crop)
    verdict = engine.compare_templates(
        probe, Template(vector, compute_lighting(crop), quality.score)
    )
    is_match = (
        verdict.same
        and min(probe.quality, quality.score) >= MIN_USABLE_QUALITY
        and sample.person_id in index.names
        and index.score_negative_samples(sample.person_id, probe) <= verdict.score - MARGIN
    )
    return Prediction(engine.gallery.get_person(sample.person_id).name, verdict.score, is_match)
