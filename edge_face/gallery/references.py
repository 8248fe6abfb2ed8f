"""The templates by which one person can match, and how they divide the false-name rate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .template import Template, pool_embeddings

POOLED_RATE_FRACTION = 0.8
"""Of the false-name rate, for a person's pooled samples and their newest appearance together."""
NEWEST_RATE_FRACTION, FULL_APPEARANCE_SIZE = 0.55, 3
"""The newest appearance's part of that, from this many samples up. Fewer get a proportion."""
EARLIER_RATE_FRACTION = 0.12
"""For all earlier appearances together. Single samples get what remains."""
MAX_BATCH_GAP_SECONDS = 0.02
"""Samples whose times are closer than this were enrolled together."""
SAME_APPEARANCE_RATIO = 0.8
"""A batch joins an appearance if their mean cosine is this fraction of the higher internal one."""
MIN_INTERNAL_COSINE = 0.5
"""The lower bound on that internal mean cosine, which a single sample does not have."""


class Reference(NamedTuple):
    template: Template
    rate_fraction: float


@dataclass(frozen=True)
class PersonReferences:
    pooled: list[Reference]
    samples: list[Reference]
    vectors: Array
    """The unit vectors of `samples`."""

    def select_references(self, probe: Template) -> list[Reference]:
        """Every pooled reference, and the nearest sample."""
        return [*self.pooled, self.samples[int((self.vectors @ probe.vector).argmax())]]


def _compute_internal_cosine(cosines: Array, rows: Array) -> float:
    count = len(rows)
    mean = (cosines[np.ix_(rows, rows)].sum() - count) / max(count * (count - 1), 1)
    return max(float(mean), MIN_INTERNAL_COSINE)


def group_appearances(vectors: Array, times: Array) -> list[Array]:
    """The rows of each appearance, newest last. An appearance is a set of similar batches.

    A batch that differs from the earlier ones, through new glasses, age or another camera, would be
    outweighed in the pool of all samples.
    """
    order = np.argsort(times, kind="stable")
    first, *others = np.split(
        order, np.flatnonzero(np.diff(times[order]) > MAX_BATCH_GAP_SECONDS) + 1
    )
    appearances, cosines = [first], vectors @ vectors.T
    for batch in others:
        internal_cosine = _compute_internal_cosine(cosines, batch)
        ratios = [
            cosines[np.ix_(batch, rows)].mean()
            / max(internal_cosine, _compute_internal_cosine(cosines, rows))
            for rows in appearances
        ]
        is_known = max(ratios) >= SAME_APPEARANCE_RATIO
        earlier_rows = appearances.pop(int(np.argmax(ratios))) if is_known else batch[:0]
        appearances.append(np.concatenate([earlier_rows, batch]))
    return appearances


def build_references(
    vectors: Array, lightings: Array, qualities: Array, times: Array
) -> PersonReferences:
    """From one person's unit vectors. The rate fractions of all references sum to 1."""
    *earlier, newest = group_appearances(vectors, times)
    pools: list[tuple[Array | slice, float]] = [(slice(None), POOLED_RATE_FRACTION)]
    if earlier:
        fraction = NEWEST_RATE_FRACTION * min(len(newest) / FULL_APPEARANCE_SIZE, 1)
        pools = [(slice(None), POOLED_RATE_FRACTION - fraction), (newest, fraction)]
        earlier = [rows for rows in earlier if len(rows) > 1]
        pools += [(rows, EARLIER_RATE_FRACTION / len(earlier)) for rows in earlier]
    pooled = [
        Reference(pool_embeddings(vectors[rows], lightings[rows], qualities[rows]), fraction)
        for rows, fraction in pools
    ]
    sample_fraction = (1 - sum(fraction for _, fraction in pools)) / len(vectors)
    samples = [
        Reference(template, sample_fraction)
        for template in map(Template, vectors, lightings, qualities)
    ]
    return PersonReferences(pooled, samples, vectors)
