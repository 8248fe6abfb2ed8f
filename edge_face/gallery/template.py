"""The unit of matching: one observation of a face, or several pooled."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, l2_normalize

MIN_AGREEMENT = 0.3
QUALITY_WEIGHT_OFFSET = 1e-3
"""Added to each weight, so that observations of quality 0 can still be pooled."""


@dataclass(frozen=True)
class Template:
    vector: Array
    lighting: Array
    quality: float = 1.0
    agreement: float = 1.0
    """The length of the mean of the pooled unit vectors; 1 for a single observation."""
    feature_cache: dict[object, Array] = field(default_factory=dict, init=False, repr=False)
    """`Impostors.get_features` keeps its result here, since the cohort score is costly."""


def pool_embeddings(vectors: Array, lightings: Array, qualities: Array) -> Template:
    """Average the observations of one person, weighted by quality."""
    weights = qualities + QUALITY_WEIGHT_OFFSET
    mean = weights @ vectors / weights.sum()
    return Template(
        l2_normalize(mean),
        l2_normalize(weights @ lightings),
        float(weights @ qualities / weights.sum()),
        max(float(np.linalg.norm(mean)), MIN_AGREEMENT),
    )
