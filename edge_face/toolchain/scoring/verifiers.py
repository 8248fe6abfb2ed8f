"""Joint Bayesian beside the cosine, for any embedder."""

from typing import Any

import numpy as np

from ...arrays import Array, l2_normalize
from ...errors import DataError
from ...gallery.thresholds import FALSE_NAME_RATE
from ...progress import track_progress
from ...vision.embed import run_embedder
from ...vision.metadata import Model
from ..data.pack import FaceSet, tile_to_crop
from .held_out import score_held_out
from .joint_bayesian import JointBayesian
from .naming import ENROLLED_PHOTO_COUNT, LARGE_GALLERY_SIZE
from .pairs import group_by_person


def check_person_count(person: Array) -> None:
    if (np.unique(person, return_counts=True)[1] > 1).sum() < 2:
        raise DataError(
            "--held-out needs more people. It takes those kept from training, and at least two of "
            "them must have several photos."
        )


def _compute_named_fraction(scores: Array, enrolled: Array, person: Array) -> float:
    """Of the enrolled people's faces, at the threshold that gives the default false-name rate."""
    best, is_enrolled = scores.max(0), np.isin(person, enrolled)
    threshold = np.quantile(best[~is_enrolled], 1 - FALSE_NAME_RATE)
    return float(((enrolled[scores.argmax(0)] == person) & (best > threshold))[is_enrolled].mean())


def compare_naming(
    vectors: Array, person: Array, verifier: JointBayesian
) -> list[tuple[float, float]]:
    """For each gallery of up to 100 of these people: the fraction named by each method."""
    people = [photos for photos in group_by_person(person) if len(photos) > ENROLLED_PHOTO_COUNT]
    size, fractions = min(LARGE_GALLERY_SIZE, len(people) // 2), []
    for start in range(0, len(people) - size + 1, size) if size else ():
        samples = np.array(
            [photos[:ENROLLED_PHOTO_COUNT] for photos in people[start : start + size]]
        )
        means, probes = vectors[samples].mean(1), np.setdiff1d(np.arange(len(person)), samples)
        ratios = verifier.compute_log_ratio(means[:, None], vectors[probes], ENROLLED_PHOTO_COUNT)
        by_cosine, by_ratio = (
            _compute_named_fraction(scores, person[samples[:, 0]], person[probes])
            for scores in (l2_normalize(means) @ vectors[probes].T, ratios)
        )
        fractions.append((by_cosine, by_ratio))
    return fractions


def fit_verifier(model: Model, faces: FaceSet) -> tuple[JointBayesian, dict[str, Any]]:
    """Joint Bayesian from the held-out people, and their scores.

    For naming, each half of them is scored with a verifier fitted on the other.
    """
    check_person_count(person := faces.person[faces.held_out])
    crops = (tile_to_crop(faces.tiles[index]) for index in track_progress(faces.held_out, "Faces"))
    vectors = np.array([run_embedder(model, crop)[0] for crop in crops])
    is_even = np.unique(person, return_inverse=True)[1] % 2 == 0
    fractions = [
        fraction
        for is_scored in (is_even, ~is_even)
        for fraction in compare_naming(
            vectors[is_scored],
            person[is_scored],
            JointBayesian.fit(vectors[~is_scored], person[~is_scored]),
        )
    ]
    scores = score_held_out(vectors, faces, faces.held_out, is_distilled=False)
    if fractions:
        scores["named_by_cosine"], scores["named_by_joint_bayesian"] = np.mean(
            fractions, 0
        ).tolist()
    return JointBayesian.fit(vectors, person), {f"held_out_{k}": v for k, v in scores.items()}
