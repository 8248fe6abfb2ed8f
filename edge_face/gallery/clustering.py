"""Grouping faces by person, in memory that grows only with the number of faces."""

from collections.abc import Iterable

import cv2
import numpy as np

from ..arrays import Array, l2_normalize
from ..errors import SettingsError
from ..vision.quality import MIN_USABLE_QUALITY
from .thresholds import HOUSEHOLD_SIZE, Impostors, compute_features

LINK_RATE = 0.05
"""How often a face may be near enough to join one of a different person."""
MAX_RIVAL_COUNT = 1000
"""The threshold stops rising at this many faces: the mean over a group then rejects impostors."""
_BLOCK_VALUES = 1 << 24


def _split_rows(rows: Array, column_count: int) -> list[Array]:
    return np.array_split(rows, len(rows) * column_count // _BLOCK_VALUES + 1)


def _find_nearest(means: Array, rows: Array) -> tuple[Array, Array]:
    """For these rows, the most similar other row and its similarity."""
    partners, scores = [], []
    for part in _split_rows(rows, len(means)):
        block, indices = means[part] @ means.T, np.arange(len(part))
        block[indices, part] = -np.inf
        partners.append(block.argmax(1))
        scores.append(block[indices, partners[-1]])
    return np.concatenate(partners), np.concatenate(scores)


def _link_average(vectors: Array, threshold: float) -> Array:
    """Join groups while their mean inner product is above `threshold`. Returns a label a row.

    That mean is the product of the groups' mean vectors, and all pairs that are each other's
    nearest can be joined at once, so no table of all pairs is needed.
    """
    # Exact duplicates tie, so only one pair of them would join in each round.
    keys = np.ascontiguousarray(vectors).view(f"V{vectors[0].nbytes}").ravel()
    _, unique_rows, inverse, counts = np.unique(keys, True, True, True)
    root = np.arange(len(unique_rows))
    ids, means, sizes = root.copy(), vectors[unique_rows], counts.astype(np.float32)
    partner, score = _find_nearest(means, root)
    while (score >= threshold).any():
        rows = np.arange(len(ids))
        first = np.flatnonzero((score >= threshold) & (partner[partner] == rows) & (rows < partner))
        if not len(first):  # Rounding can make a ring of near ties.
            first = np.array([score.argmax()])
        second = partner[first]
        total = sizes[first] + sizes[second]
        means[first] += (means[second] - means[first]) * (sizes[second] / total)[:, None]
        sizes[first], root[ids[second]] = total, ids[first]
        is_changed = np.zeros(len(ids), bool)
        is_changed[first] = is_changed[second] = True
        # A join never brings a group nearer to another, so one with no near partner is finished.
        is_kept = score >= threshold
        is_kept[second] = False
        is_stale = (is_changed | is_changed[partner] | ~is_kept[partner])[is_kept]
        partner = (np.cumsum(is_kept) - 1)[partner][is_kept]
        ids, means, sizes, score = ids[is_kept], means[is_kept], sizes[is_kept], score[is_kept]
        partner[is_stale], score[is_stale] = _find_nearest(means, np.flatnonzero(is_stale))
    while (root[root] != root).any():
        root = root[root]
    return np.asarray(root[inverse])


def run_k_means(vectors: Array, cluster_count: int, max_iterations: int = 30) -> Array:
    """A label for each float32 row. The result is repeatable."""
    cv2.setRNGSeed(0)
    criteria = (cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, max_iterations, 1e-4)
    attempts = 5 if len(vectors) * cluster_count < 1e6 else 1
    labels = np.zeros((len(vectors), 1), np.int32)
    if cluster_count > 1:
        cv2.kmeans(vectors, cluster_count, labels, criteria, attempts, cv2.KMEANS_PP_CENTERS)
    return labels.ravel()


def _link_faces(vectors: Array, qualities: Array, impostors: Impostors, one_camera: bool) -> Array:
    """Divide each vector by its share of the impostor scale, and link by the normalized scores."""
    parts = _split_rows(vectors, 1024)
    cohort_scores = np.concatenate([impostors.score_cohort(part) for part in parts])
    features = compute_features(qualities, cohort_scores, np.ones(len(vectors)))
    scales = impostors.compute_scale(features, features)
    rival_count = min(max(len(vectors), HOUSEHOLD_SIZE), MAX_RIVAL_COUNT)
    thresholds = scales * impostors.get_normalized_threshold(LINK_RATE, rival_count)
    thresholds += impostors.lighting * one_camera
    return _link_average(vectors / np.sqrt(thresholds)[:, None], 1)


def cluster(
    faces: Iterable[tuple[Array, float]],
    impostors: Impostors,
    people: int | None = None,
    *,
    one_camera: bool = False,
) -> list[int | None]:
    """The group of each vector and quality, numbered from the largest group.

    A face of unusable quality has None, and so has a lone face unless `people` is given. With
    `one_camera`, the faces are taken to share their lighting, so they must be nearer to join.
    """
    faces = list(faces)
    result: list[int | None] = [None] * len(faces)
    if not (usable := [i for i, (_, quality) in enumerate(faces) if quality >= MIN_USABLE_QUALITY]):
        return result
    vectors, qualities = map(np.array, zip(*(faces[i] for i in usable), strict=True))
    if people is None:
        labels = _link_faces(l2_normalize(vectors), qualities, impostors, one_camera)
    elif 1 <= people <= len(vectors):
        labels = run_k_means(l2_normalize(vectors), people)
    else:
        raise SettingsError(f"`people` must be from 1 to the number of faces, {len(vectors)}.")
    _, first_rows, groups, sizes = np.unique(labels, True, True, True)
    ranks = np.argsort(np.lexsort((first_rows, -sizes)))
    for index, group in zip(usable, groups, strict=True):
        if people or sizes[group] > 1:
            result[index] = int(ranks[group])
    return result
