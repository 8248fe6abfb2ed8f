"""From a false-name rate to a cosine threshold for one pair of templates.

Each embedder's metadata describes its impostor scores. A pair's cosine is divided by a scale that
grows where impostors score high: for low quality, and in crowded regions of the embedding space.
The normalized score has a normal tail, `centre + spread * z`, fitted on the worst group of people
under the worst condition.
"""

import base64
import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..arrays import Array
from ..vision.lighting import lighting_similarity
from .template import Template

FALSE_NAME_RATE = 0.003
HOUSEHOLD_SIZE = 5
"""A smaller gallery gets the threshold of this many people."""
ALIKE_FRACTION = 0.1
"""A stranger is taken to resemble a household, or this fraction of a larger gallery."""
MIN_THRESHOLD = 0.2
COHORT_NEIGHBOURS = 3
"""A face's cohort score is its mean inner product with this many of the nearest centroids."""
MIN_COHORT_SCORE = 1.0
"""A face that is far from the whole cohort is of an unknown kind, so it gets no discount."""
MIN_FEATURE = 0.1
"""The floor of each feature, whose logarithm is used."""
FEATURE_NAMES = ("quality", "cohort", "agreement", "joint_quality")
Tail = tuple[float, float]


def score_centroids(vectors: Array, centroids: Array) -> Array:
    count = min(COHORT_NEIGHBOURS, len(centroids))
    return np.asarray(np.partition(vectors @ centroids.T, -count)[..., -count:].sum(-1) / count)


def compute_features(quality: Any, cohort_score: Any, agreement: Any) -> Array:
    """One template's logarithmic features, or a row for each of many. Each rises with the risk."""
    columns = np.array([quality, cohort_score, agreement], np.float32).T
    return np.asarray(np.log(np.maximum(columns, MIN_FEATURE)) * np.array([-1, 1, -1], "f4"))


def combine_features(first: Array, second: Array) -> Array:
    """A pair's features, in the order of `FEATURE_NAMES`."""
    return np.concatenate([first + second, (first * second)[..., :1]], -1)


@dataclass(frozen=True, eq=False)
class Impostors:
    random: Tail
    """Pairs of any two people."""
    alike: Tail
    """Pairs within the worst group, since a stranger at the door often resembles the household."""
    weights: dict[str, float] = field(default_factory=dict)
    """The logarithm of a pair's scale is the sum of these times its features."""
    lighting: float = 0
    """What identical lighting adds to an impostor's cosine."""
    cohort: str = ""
    """Centroids of many faces each, as rows of float16 in base64. They are scaled so that a
    typical face has a cohort score of 1."""
    face_count: int = 0

    @cached_property
    def _cohort_values(self) -> Array:
        return np.frombuffer(base64.b64decode(self.cohort), "<f2").astype(np.float32)

    @cached_property
    def _weight_vector(self) -> Array:
        return np.array([self.weights.get(name, 0) for name in FEATURE_NAMES], np.float32)

    def score_cohort(self, vectors: Array) -> Array:
        """How crowded the embedding space is around one unit vector, or around each row."""
        if not self.cohort:
            return np.ones(vectors.shape[:-1], np.float32)
        centroids = self._cohort_values.reshape(-1, vectors.shape[-1])
        return np.asarray(np.maximum(score_centroids(vectors, centroids), MIN_COHORT_SCORE))

    def get_features(self, template: Template) -> Array:
        if self not in template.feature_cache:
            cohort_score = self.score_cohort(template.vector)
            features = compute_features(template.quality, cohort_score, template.agreement)
            template.feature_cache[self] = features
        return template.feature_cache[self]

    def compute_scale(self, first: Array, second: Array) -> Array:
        """The scale of impostor cosines, from the features of both sides."""
        return np.asarray(np.exp(combine_features(first, second) @ self._weight_vector))

    def compute_rate(self, normalized_score: float, person_count: int) -> float:
        """How often an impostor exceeds this score against any of `person_count` people."""
        random, alike = (
            math.erfc((normalized_score - centre) / spread / math.sqrt(2)) / 2
            for centre, spread in (self.random, self.alike)
        )
        alike_count = max(min(person_count, HOUSEHOLD_SIZE), person_count * ALIKE_FRACTION)
        return alike_count * max(alike, random) + (person_count - alike_count) * random

    def get_normalized_threshold(self, rate: float, person_count: int) -> float:
        return _solve_threshold(self, rate, person_count)

    def compute_threshold(
        self, rate: float, person_count: int, first: Template, second: Template
    ) -> float:
        """The cosine that an impostor exceeds at `rate`, against any of `person_count` people."""
        features = self.get_features(first), self.get_features(second)
        similarity = lighting_similarity(first.lighting, second.lighting)
        return float(self.compute_thresholds(rate, person_count, *features, similarity))

    def compute_thresholds(
        self, rate: float, person_count: int, first: Array, second: Array, similarity: Array
    ) -> Array:
        """The same for arrays of features and of lighting similarities, which are broadcast."""
        scaled = self.compute_scale(first, second) * self.get_normalized_threshold(
            rate, person_count
        )
        return np.asarray(np.maximum(scaled + self.lighting * similarity, MIN_THRESHOLD))


@lru_cache(256)
def _solve_threshold(impostors: Impostors, rate: float, person_count: int) -> float:
    low, high = (
        0.0,
        max(centre + 10 * spread for centre, spread in (impostors.random, impostors.alike)),
    )
    for _ in range(24):
        middle = (low + high) / 2
        is_too_low = impostors.compute_rate(middle, person_count) > rate
        low, high = (middle, high) if is_too_low else (low, middle)
    return high


def read_impostors(fields: dict[str, Any]) -> Impostors:
    """From `ModelInfo.impostors`."""
    if "poor" in fields:  # Metadata format 1 has no cohort, and an additive quality term.
        weights = {"quality": 0.7 * fields["poor"], "agreement": fields["pooling"]}
        tails = fields["random"], fields["alike"]
        return Impostors(*tails, weights, fields["setting"], face_count=fields["faces"])
    return Impostors(**fields)
