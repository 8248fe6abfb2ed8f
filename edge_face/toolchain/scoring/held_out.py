"""Scores on the pack's held-out people, by which checkpoints and designs are chosen."""

import numpy as np

from ...arrays import Array, l2_normalize
from ...vision.embed import crop_model_input
from ..data.pack import FaceSet
from ..float_model import FloatModel
from ..inference import predict

MAX_FRONTAL_YAW, MIN_TURNED_YAW = 0.08, 0.22


def embed_tiles(model: FloatModel, tiles: Array) -> Array:
    """The raw outputs of one of our float networks."""
    return predict(model.network, np.stack([crop_model_input(model.info, tile) for tile in tiles]))


def compute_balanced_accuracy(genuine: Array, impostor: Array) -> float:
    """Verification accuracy at the best threshold, were both kinds of pair equally common."""
    genuine = np.sort(genuine)
    rejected = np.searchsorted(np.sort(impostor), genuine) / len(impostor)
    return float((rejected + 1 - np.arange(len(genuine)) / len(genuine)).max() / 2)


def score_held_out(
    vectors: Array, faces: FaceSet, indices: Array, is_distilled: bool = True
) -> dict[str, float]:
    person, yaw, in_profile = faces.person[indices], faces.yaw[indices], faces.in_profile[indices]
    cosines, is_same = vectors @ vectors.T, person[:, None] == person
    is_frontal = ((yaw < MAX_FRONTAL_YAW) & ~in_profile)[:, None]
    teacher = l2_normalize(faces.targets[indices, : vectors.shape[1]])
    scores = {}
    if is_distilled and teacher.shape == vectors.shape:
        scores["teacher_cosine"] = float((vectors * teacher).sum(1).mean())
    for name, is_scored in (
        ("accuracy", np.triu(np.ones_like(is_same), 1)),
        ("turned_accuracy", is_frontal & (yaw > MIN_TURNED_YAW)),
        ("profile_accuracy", is_frontal & in_profile),
    ):
        genuine, impostor = cosines[is_scored & is_same], cosines[is_scored & ~is_same]
        if len(genuine) and len(impostor):
            scores[name] = compute_balanced_accuracy(genuine, impostor)
    return scores
