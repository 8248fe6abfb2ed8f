"""Identification: a name only when one person passes their threshold, and clearly leads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial

import numpy as np

from ..arrays import Array, l2_normalize
from ..vision.quality import MIN_USABLE_QUALITY
from .references import PersonReferences, build_references
from .template import Template
from .thresholds import HOUSEHOLD_SIZE, Impostors

SHORTLIST_SIZE = 4
MARGIN = 0.08
"""How far the best person must lead the second, in cosine."""
MAX_BACKGROUND_COSINE = 0.08
"""A mean cosine to the other people above this shows an artefact that all the faces share, such as
a grille in front of the camera. The best person must then lead their threshold by the excess."""
CACHED_PERSON_COUNT = 256


@dataclass(frozen=True)
class Match:
    name: str | None
    score: float | None
    """The cosine to the nearest person, named or not; None with nobody enrolled."""
    person: int | None = None
    """Their id, if named."""
    threshold: float | None = None
    """The cosine that the nearest person required."""
    nearest: int | None = None
    """The id of the nearest person, named or not."""
    reason: str | None = None
    """Why there is no name: `no_match`, `ambiguous`, `corrected`, `low_quality` or `not_ready`."""


@dataclass(frozen=True)
class Candidate:
    person: int
    score: float
    lead: float
    """How far the score is above its threshold."""


def _build_person_references(columns: tuple[Array, ...], person_id: int) -> PersonReferences:
    owners, vectors, lightings, qualities, times = columns
    rows = slice(*np.searchsorted(owners, [person_id, person_id + 1]))
    return build_references(
        l2_normalize(vectors[rows]), l2_normalize(lightings[rows]), qualities[rows], times[rows]
    )


@dataclass(frozen=True)
class Index:
    """One model's vectors in memory. The arrays have a row for each sample, sorted by person."""

    impostors: Impostors
    names: dict[int, str]
    owners: Array
    vectors: Array
    lightings: Array
    """Both as signed bytes."""
    qualities: Array
    times: Array
    """When each sample was enrolled, in seconds."""
    negative_samples: dict[int, Array] = field(default_factory=dict)
    """For some people, unit vectors of faces that are not them."""
    pending_ids: frozenset[int] = frozenset()
    """People who cannot be named yet: a correction, or every sample, lacks its vector."""

    @property
    def _columns(self) -> tuple[Array, ...]:
        return self.owners, self.vectors, self.lightings, self.qualities, self.times

    @cached_property
    def _spans(self) -> tuple[Array, Array]:
        person_ids, starts = np.unique(self.owners, return_index=True)
        return person_ids, np.append(starts, len(self.owners))

    @cached_property
    def _means(self) -> Array:
        """Each person's mean direction, for the shortlist."""
        bounds = self._spans[1].tolist()
        means = np.empty((len(bounds) - 1, self.vectors.shape[1]), np.float32)
        for row, mean in enumerate(means):
            self.vectors[bounds[row] : bounds[row + 1]].sum(0, np.float32, mean)
        return l2_normalize(means)

    @cached_property
    def _get_references(self) -> Callable[[int], PersonReferences]:
        # Not a bound method: its reference cycle would keep each replaced index in memory.
        return lru_cache(CACHED_PERSON_COUNT)(partial(_build_person_references, self._columns))

    def add_people(self, other: "Index") -> "Index":
        """A new index that also holds the people of `other`, none of whom is in this one."""
        positions = np.searchsorted(self.owners, other.owners, "right")
        owners, vectors, lightings, qualities, times = (
            np.insert(column, positions, rows, 0)
            for column, rows in zip(self._columns, other._columns, strict=True)
        )
        index = Index(
            self.impostors,
            self.names | other.names,
            *(owners, vectors, lightings, qualities, times),
            self.negative_samples | other.negative_samples,
            self.pending_ids | other.pending_ids,
        )
        if other.owners.min(initial=2**62) > self.owners.max(initial=0):
            vars(index)["_means"] = np.concatenate([self._means, other._means])
        return index

    def remove_people(self, person_ids: set[int]) -> "Index":
        """An index without these people."""
        if person_ids.isdisjoint(self.names):
            return self
        is_kept = ~np.isin(self.owners, list(person_ids))
        owners, vectors, lightings, qualities, times = (column[is_kept] for column in self._columns)
        return Index(
            self.impostors,
            {key: name for key, name in self.names.items() if key not in person_ids},
            *(owners, vectors, lightings, qualities, times),
            {key: rows for key, rows in self.negative_samples.items() if key not in person_ids},
            self.pending_ids - person_ids,
        )

    def __len__(self) -> int:
        return len(self._means)

    def score_person(
        self, person_id: int, probe: Template, false_name_rate: float, person_count: int = 0
    ) -> Candidate:
        """By the reference of that person whose threshold `probe` exceeds the most."""
        person_count, candidates = person_count or max(len(self), HOUSEHOLD_SIZE), []
        for reference, fraction in self._get_references(person_id).select_references(probe):
            threshold = self.impostors.compute_threshold(
                false_name_rate * fraction, person_count, probe, reference
            )
            score = float(reference.vector @ probe.vector)
            candidates.append(Candidate(person_id, score, score - threshold))
        return max(candidates, key=lambda candidate: candidate.lead)

    def rank_candidates(
        self, probe: Template, false_name_rate: float, count: int = SHORTLIST_SIZE
    ) -> list[Candidate]:
        """The nearest `count` people, best first."""
        person_ids = self._spans[0]
        if len(person_ids) > count:
            scores = self._means @ probe.vector
            person_ids = person_ids[np.argpartition(scores, -count)[-count:]]
        shortlist = [self.score_person(key, probe, false_name_rate) for key in person_ids.tolist()]
        return sorted(shortlist, key=lambda candidate: -candidate.lead)

    def score_negative_samples(self, person_id: int, probe: Template) -> float:
        """The highest cosine to a face that a user said is not this person; -1 without one."""
        vectors = self.negative_samples.get(person_id)
        return -1.0 if vectors is None else float((vectors @ probe.vector).max())

    @cached_property
    def _sum_of_means(self) -> Array:
        return np.asarray(self._means.sum(0))

    def _is_ambiguous(self, probe: Template, best: Candidate, second: Candidate) -> bool:
        own_mean = self._means[np.searchsorted(self._spans[0], best.person)]
        background = float((self._sum_of_means - own_mean) @ probe.vector) / (len(self) - 1)
        return best.lead < max(second.lead + MARGIN, background - MAX_BACKGROUND_COSINE)

    def match(self, probe: Template, false_name_rate: float) -> Match:
        # A face that matches nobody is no stranger while it may be one of the pending people.
        no_match = "not_ready" if self.pending_ids else "no_match"
        if not len(self):
            return Match(None, None, reason=no_match)
        best, *others = self.rank_candidates(probe, false_name_rate)
        threshold = best.score - best.lead
        if probe.quality < MIN_USABLE_QUALITY:
            reason = "low_quality"
        elif best.lead < 0:
            reason = no_match
        elif others and self._is_ambiguous(probe, best, others[0]):
            reason = "ambiguous"
        elif self.score_negative_samples(best.person, probe) > best.score - MARGIN:
            reason = "corrected"
        elif best.person in self.pending_ids:
            reason = "not_ready"
        else:
            return Match(self.names[best.person], best.score, best.person, threshold, best.person)
        return Match(None, best.score, None, threshold, best.person, reason)
