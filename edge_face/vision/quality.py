"""How much of a person's identity a face shows, and what limits it."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from .detect import Detection
from .geometry import CROP, estimate_alignment, estimate_yaw, transform_points

MIN_USABLE_QUALITY = 0.2
"""A face below this score is never enrolled, and never named."""
GOOD_QUALITY = 0.5
"""From this score up, a face that matches nobody is a stranger, and is not merely unreadable."""
MAX_FLAW_GRADE = 0.8
"""A low score with no measured defect below this grade is attributed to an occlusion."""
_REASONS = {
    "too small": "too_small",
    "too dark": "too_dark",
    "blurred": "blurred",
    "turned away": "extreme_pose",
}


@dataclass(frozen=True)
class Quality:
    score: float
    """From 0 (no readable face) to 1 (a clear one)."""
    flaw: str
    """The likeliest cause of a low score."""

    @property
    def reason(self) -> str:
        """The code to report when this face gets no name because of its quality."""
        return _REASONS.get(self.flaw, "low_quality")


def predict_quality(predictor: dict[str, Any], vectors: Array, lengths: Array | float) -> Array:
    """The learnt score: linear in the raw output's length, and in the unit embedding.

    `predictor` is `ModelInfo.quality`. Its `weights` point away from the region in which the model
    puts what it cannot read.
    """
    linear = vectors @ predictor["weights"] + predictor["length"] * lengths + predictor["intercept"]
    return np.asarray(np.clip(linear, 0, 1))


def _grade(value: float | Array, worst: float, good: float) -> float:
    return min(1.0, max(0.0, float(value - worst) / (good - worst)))


def grade_defects(
    crop: Array, detection: Detection | None = None, image_shape: tuple[int, ...] = ()
) -> dict[str, float]:
    """For each measurable defect, a grade from 0 (severe) to 1 (absent)."""
    grey = cv2.cvtColor(crop[36:100, 24:88], cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA)
    brightness, contrast = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
    detail = float(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1][0, 0]) / max(contrast, 1)
    grades = {
        "too small": _grade(detection.box[2] if detection else CROP, 14, 48),
        "blurred": _grade(detail, 0.24, 0.56),
        "too dark" if brightness < 128 else "washed out": _grade(contrast, 2, 12),
    }
    if detection:
        points, width = detection.landmarks, detection.box[2]
        margin = min(points.min(), (image_shape[1::-1] - points).min()) / width
        aligned = transform_points(points, estimate_alignment(points))
        grades["turned away"] = _grade(estimate_yaw(aligned), 0.62, 0.18)
        grades["cut off"] = _grade(margin, 0.04, 0.18)
    return grades


def estimate_quality(
    predictor: dict[str, Any], vector: Array, length: float, grades: dict[str, float]
) -> Quality:
    """The score comes from the embedder; the `grades` of `grade_defects` only name the flaw."""
    flaw = min(grades, key=grades.__getitem__)
    if not predictor:  # A model of metadata format 1 has thresholds that were fitted on this score.
        return Quality(math.sqrt(grades[flaw] * math.prod(grades.values())), flaw)
    score = float(predict_quality(predictor, vector, length))
    return Quality(score, "obscured" if score < MAX_FLAW_GRADE < grades[flaw] else flaw)
