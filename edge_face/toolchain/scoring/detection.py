"""A detector's recall of large faces, and its false positives."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...vision.detect import Detection
from ...vision.geometry import compute_iou

MIN_SCORED_WIDTH_PX = 40
MIN_MATCH_IOU, MAX_FALSE_POSITIVE_IOU = 0.4, 0.2
REFERENCE_FALSE_POSITIVES = 0.1
"""The false positives per photo at which detectors are compared."""


@dataclass(frozen=True)
class DetectionScores:
    face_confidences: Array
    """For each face of at least `MIN_SCORED_WIDTH_PX`, the confidence of its detection, or 0."""
    false_confidences: Array
    """The confidence of each detection that overlaps no face, in descending order."""
    photo_count: int

    def compute_recall(self, threshold: float = 0) -> float:
        return float((self.face_confidences > threshold).mean())

    def count_false_per_photo(self, threshold: float = 0) -> float:
        return int((self.false_confidences > threshold).sum()) / self.photo_count

    def find_threshold(self, false_per_photo: float) -> float:
        """The lowest threshold that admits at most `false_per_photo` false positives."""
        index = int(false_per_photo * self.photo_count)
        return float(self.false_confidences[index]) if index < len(self.false_confidences) else 0.0


def score_detections(photos: Iterable[tuple[Array, list[Detection]]]) -> DetectionScores:
    """Score each photo's detections against its true boxes."""
    face_confidences, false_confidences = [], []
    for true_boxes, detections in photos:
        confidences = np.array([detection.confidence for detection in detections])
        overlaps = compute_iou(
            true_boxes, np.reshape([detection.box for detection in detections], (-1, 4))
        )
        matched = ((overlaps > MIN_MATCH_IOU) * confidences).max(1, initial=0)
        face_confidences.append(matched[true_boxes[:, 2] >= MIN_SCORED_WIDTH_PX])
        false_confidences.append(confidences[overlaps.max(0, initial=0) <= MAX_FALSE_POSITIVE_IOU])
    descending = -np.sort(-np.concatenate(false_confidences))
    return DetectionScores(np.concatenate(face_confidences), descending, len(face_confidences))
