"""Finds two faces under one name, and one face under two, from stored vectors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, l2_normalize
from ..gallery.sample_vectors import PersonBatch, SampleVectors
from ..gallery.template import MIN_AGREEMENT, QUALITY_WEIGHT_OFFSET
from ..gallery.thresholds import HOUSEHOLD_SIZE, Impostors, compute_features
from ..vision.lighting import lighting_similarity
from ..vision.quality import GOOD_QUALITY
from .enroll import DUPLICATE_PERSON_RATE

MIXED_FACES_RATE = 0.02
"""Two groups of samples are two people if this fraction of impostors would score higher."""
LONE_SAMPLE_RATE = 0.05
"""The same if one group is a single sample, which may only be an unusual photo."""
LOOK_ALIKE_RATE = 0.01
"""Two people are look-alikes if their pooled samples match at this false positive rate."""
SPLIT_ITERATIONS = 3
PAIR_BLOCK_ROWS = 256


class SimilarPair(NamedTuple):
    first_id: int
    second_id: int
    score: float
    is_duplicate: bool


class _Pools(NamedTuple):
    """One pooled template in each row."""

    vectors: Array
    lightings: Array
    qualities: Array
    features: Array


def _pool_batch(batch: PersonBatch, is_member: Array | bool, impostors: Impostors) -> _Pools:
    """`pool_embeddings` of the selected samples of every person."""
    weights = (batch.qualities + QUALITY_WEIGHT_OFFSET) * is_member
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-9)
    means, lightings = (
        (weights[:, None] @ rows)[:, 0] for rows in (batch.vectors, batch.lightings)
    )
    vectors, qualities = l2_normalize(means), (weights * batch.qualities).sum(1)
    agreements = np.maximum(np.linalg.norm(means, axis=1), MIN_AGREEMENT)
    features = compute_features(qualities, impostors.score_cohort(vectors), agreements)
    return _Pools(vectors, l2_normalize(lightings), qualities, features)


def _split_samples(batch: PersonBatch) -> Array:
    """Whether each sample is in the second of two clusters, seeded by the least similar pair."""
    cosines = batch.vectors @ batch.vectors.transpose(0, 2, 1)
    person_count, sample_count = batch.qualities.shape
    # A low-quality sample is far from all others, and would hide a second person if it were a seed.
    is_poor = batch.qualities < GOOD_QUALITY
    seed_costs = (cosines + is_poor[:, None] + is_poor[:, :, None]).reshape(person_count, -1)
    seeds = np.stack(np.divmod(seed_costs.argmin(1), sample_count), 1)
    members = np.eye(sample_count, dtype=np.float32)[seeds]
    for _ in range(SPLIT_ITERATIONS):
        sums = members @ cosines
        scores = sums / np.sqrt(np.maximum((sums * members).sum(2, keepdims=True), 1e-9))
        is_second = scores[:, 1] > scores[:, 0]
        members = np.stack([~is_second, is_second], 1).astype(np.float32)
    return np.asarray(is_second)


def find_mixed_faces(samples: SampleVectors) -> Iterator[tuple[int, list[int]]]:
    """Each person who has two faces, with the sample ids of the rarer face, or else the later."""
    impostors = samples.impostors
    for batch in samples.iterate_batches():
        if batch.qualities.shape[1] < 2:
            continue
        is_second = _split_samples(batch)
        first, second = (_pool_batch(batch, mask, impostors) for mask in (~is_second, is_second))
        similarities = np.maximum((first.lightings * second.lightings).sum(1), 0) ** 2
        # Not `compute_thresholds`: its lower bound would report unusual photos of the right person.
        thresholds = np.where(
            np.minimum(is_second.sum(1), (~is_second).sum(1)) > 1,
            impostors.get_normalized_threshold(MIXED_FACES_RATE, 1),
            impostors.get_normalized_threshold(LONE_SAMPLE_RATE, 1),
        )
        thresholds *= impostors.compute_scale(first.features, second.features)
        thresholds += impostors.lighting * similarities
        is_mixed = (first.vectors * second.vectors).sum(1) < thresholds
        is_mixed &= np.minimum(first.qualities, second.qualities) >= GOOD_QUALITY
        for row in np.flatnonzero(is_mixed):
            groups = [batch.sample_ids[row, mask] for mask in (is_second[row], ~is_second[row])]
            sample_ids = min(groups, key=lambda ids: (len(ids), -ids.min()))
            yield int(batch.person_ids[row]), sorted(sample_ids.tolist())


def find_similar_pairs(samples: SampleVectors, max_count: int) -> list[SimilarPair]:
    """Up to `max_count` pairs of people whose pooled samples match, most similar first."""
    impostors, id_parts, pool_parts = samples.impostors, [], []
    for batch in samples.iterate_batches():
        id_parts.append(batch.person_ids)
        pool_parts.append(_pool_batch(batch, True, impostors))
    if not id_parts:
        return []
    person_ids = np.concatenate(id_parts).tolist()
    pools = _Pools(*map(np.concatenate, zip(*pool_parts, strict=True)))
    # A rate is for each person, so a large gallery gets a stricter one, to expect few false pairs.
    person_count = max(len(person_ids), HOUSEHOLD_SIZE)
    look_alike_rate = min(LOOK_ALIKE_RATE, 1 / person_count)
    duplicate_rate = look_alike_rate * DUPLICATE_PERSON_RATE / LOOK_ALIKE_RATE
    # The geometric mean of two people's own thresholds approximates their pair's, and lets one
    # matrix product compare everyone. The exact threshold is computed only for the best partners.
    scales = impostors.compute_scale(pools.features, pools.features)
    scaled_vectors = pools.vectors / np.sqrt(scales)[:, None]
    min_score = 0.8 * impostors.get_normalized_threshold(look_alike_rate, person_count)
    candidates = []
    for start in range(0, len(person_ids), PAIR_BLOCK_ROWS):
        block = scaled_vectors[start : start + PAIR_BLOCK_ROWS] @ scaled_vectors[start:].T
        block[np.tril_indices(len(block))] = 0
        indices = np.flatnonzero(block >= min_score)
        if len(indices) > max_count:
            indices = indices[np.argpartition(block.flat[indices], -max_count)[-max_count:]]
        candidates += (np.stack(np.divmod(indices, block.shape[1]), 1) + start).tolist()
    first, second = np.array(candidates, int).reshape(-1, 2).T
    scores = (pools.vectors[first] * pools.vectors[second]).sum(1)
    similarities = np.array(
        [lighting_similarity(pools.lightings[i], pools.lightings[j]) for i, j in candidates]
    )
    features = pools.features[first], pools.features[second]
    is_look_alike, is_duplicate = (
        scores >= impostors.compute_thresholds(rate, person_count, *features, similarities)
        for rate in (look_alike_rate, duplicate_rate)
    )
    pairs = [
        SimilarPair(
            min(person_ids[first[i]], person_ids[second[i]]),
            max(person_ids[first[i]], person_ids[second[i]]),
            float(scores[i]),
            bool(is_duplicate[i]),
        )
        for i in np.flatnonzero(is_look_alike)
    ]
    return sorted(pairs, key=lambda pair: (not pair.is_duplicate, -pair.score))[:max_count]
