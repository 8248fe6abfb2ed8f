"""Calibration faces under the hard conditions, as one embedder sees them."""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ...arrays import Array
from ...gallery.clustering import run_k_means
from ...gallery.thresholds import score_centroids
from ...progress import track_progress
from ...vision.embed import crop_face, run_embedder
from ...vision.lighting import compute_lighting
from ...vision.metadata import Model
from ..data.augment import degrade_image
from ..data.conditions import CALIBRATED_CONDITIONS
from .calibration_faces import CalibrationFaces

LANDMARK_ERROR_PX = 1.0
MIN_CENTROID_FACES, MEAN_CENTROID_FACES = 25, 80
MIN_TYPICAL_COSINE = 0.02
RIDGE_PENALTY = 10
"""With few faces it keeps the quality score from depending on who they show."""


@dataclass(frozen=True)
class Observations:
    """One row for each face."""

    vectors: Array
    lengths: Array
    lightings: Array


def apply_conditions(faces: CalibrationFaces, names: Iterable[str]) -> Iterator[Array]:
    """Each face's crop under the condition with the next name, aligned again with some error."""
    rng = np.random.default_rng(0)
    for crop, landmarks, name in zip(faces.crops, faces.landmarks, names, strict=False):
        if name == "clean":
            yield crop
        else:
            image, points = CALIBRATED_CONDITIONS[name](crop, landmarks, rng)
            error = rng.normal(0, LANDMARK_ERROR_PX * image.shape[1] / crop.shape[1], (5, 2))
            yield crop_face(image, points + error)


def observe(model: Model, crops: Iterable[Array], label: str, count: int) -> Observations:
    rows = [
        (*run_embedder(model, crop, mirror=False), compute_lighting(crop))
        for crop in track_progress(crops, label, count)
    ]
    return Observations(*map(np.array, zip(*rows, strict=True)))


def observe_conditions(model: Model, faces: CalibrationFaces) -> dict[str, Observations]:
    return {
        name: observe(model, apply_conditions(faces, [name] * len(faces)), name, len(faces))
        for name in CALIBRATED_CONDITIONS
    }


def observe_unreadable(model: Model, faces: CalibrationFaces) -> Observations:
    """Crops that are rotated and zoomed until they are no aligned face."""
    rng = np.random.default_rng(0)

    def misalign(crop: Array) -> Array:
        centre, angle, zoom = rng.uniform(35, 77, 2), rng.uniform(70, 290), rng.uniform(0.9, 3)
        matrix = cv2.getRotationMatrix2D(centre.tolist(), angle, zoom)
        return cv2.warpAffine(crop, matrix, crop.shape[:2], borderMode=cv2.BORDER_REPLICATE)

    return observe(model, map(misalign, faces.crops), "unreadable", len(faces))


def observe_cohort(model: Model, faces: CalibrationFaces) -> Array:
    """Vectors of faces of which about a third are clean, and the rest under a random condition."""
    rng = np.random.default_rng(0)
    names = rng.choice([*CALIBRATED_CONDITIONS, "clean", "clean"], len(faces))
    crops = (degrade_image(crop, rng) for crop in apply_conditions(faces, names))
    return observe(model, crops, "cohort", len(faces)).vectors


def fit_cohort(vectors: Array, typical: Array) -> str:
    """The value of `Impostors.cohort`: k-means centroids, each the mean of many faces.

    They are scaled to give the `typical` vectors a median score of 1. Small clusters would put a
    floor of noise under every score, and could amount to one person's embedding.
    """
    labels = run_k_means(vectors, max(1, len(vectors) // MEAN_CENTROID_FACES), max_iterations=12)
    large_clusters = np.flatnonzero(np.bincount(labels) >= MIN_CENTROID_FACES)
    centroids = np.array([vectors[labels == label].mean(0) for label in large_clusters])
    centroids /= max(np.median(score_centroids(typical, centroids)), MIN_TYPICAL_COSINE)
    return base64.b64encode(centroids.astype("<f2").tobytes()).decode()


def fit_quality(conditions: dict[str, Observations], unreadable: Observations) -> dict[str, Any]:
    """A linear predictor of a face's cosine to its clean embedding; 0 for an unreadable crop.

    That cosine counts for less where the clean face's own output is short.
    """
    clean, parts = conditions["clean"], [*conditions.values(), unreadable]
    usual_length = np.median(clean.lengths)
    clean_quality = np.minimum(clean.lengths / usual_length, 1)
    targets = [(part.vectors * clean.vectors).sum(1) * clean_quality for part in parts[:-1]]
    target = np.concatenate([*targets, np.zeros(len(unreadable.lengths))])
    inputs = np.vstack([np.c_[part.vectors, part.lengths / usual_length] for part in parts])
    centred, penalties = inputs - inputs.mean(0), np.full(inputs.shape[1], float(RIDGE_PENALTY))
    penalties[-1] = 0.1
    weights = np.linalg.solve(centred.T @ centred + np.diag(penalties), centred.T @ target)
    return {
        "weights": weights[:-1].round(4).tolist(),
        "length": float(weights[-1] / usual_length),
        "intercept": float(target.mean() - inputs.mean(0) @ weights),
    }
