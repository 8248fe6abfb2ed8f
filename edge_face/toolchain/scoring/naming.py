"""Open-set identification and clustering, by the rules that `identify` and `cluster` use."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, l2_normalize
from ...gallery.clustering import cluster
from ...gallery.codec import quantize_vectors
from ...gallery.matching import Index
from ...gallery.template import pool_embeddings
from ...gallery.thresholds import FALSE_NAME_RATE, Impostors, compute_features
from ...vision.quality import MIN_USABLE_QUALITY
from .pairs import group_by_person
from .subjects import Subjects

LARGE_GALLERY_SIZE, ENROLLED_PHOTO_COUNT = 100, 3
MAX_PROBE_COUNT = 10
"""For each person, so that a few much-photographed people do not decide the score."""


@dataclass(frozen=True)
class NamingScores:
    named_right: float
    named_wrong: float
    strangers_named: float


def select_people(person: Array, min_photo_count: int, max_count: int) -> list[list[int]]:
    """The rows of random people who have enough photos."""
    people = [rows for rows in group_by_person(person) if len(rows) >= min_photo_count]
    return [people[i] for i in np.random.default_rng(0).permutation(len(people))[:max_count]]


class _Matcher:
    """Applies `Index.match` to each probe that a bound on its threshold does not rule out."""

    def __init__(self, probes: Subjects, impostors: Impostors) -> None:
        self._probes, self._impostors = probes, impostors
        self._vectors = np.nan_to_num(probes.vectors)
        cohort_scores = impostors.score_cohort(self._vectors)
        self._features = compute_features(
            probes.qualities, cohort_scores, np.ones(len(cohort_scores))
        )

    def identify(self, references: Subjects, enrolled: Array, person: Array, rows: Array) -> Array:
        """For each of `rows`, the person named, or -1."""
        enrolled, impostors = enrolled[np.argsort(person[enrolled], kind="stable")], self._impostors
        vectors, lightings, qualities = (
            column[enrolled]
            for column in (references.vectors, references.lightings, references.qualities)
        )
        owners = person[enrolled]
        names = {owner: str(owner) for owner in owners.tolist()}
        stored = quantize_vectors(vectors), quantize_vectors(lightings), qualities
        index = Index(impostors, names, owners, *stored, times=np.zeros(len(owners)))
        templates = [references.get_template(row) for row in enrolled] + [
            pool_embeddings(vectors[own], lightings[own], qualities[own])
            for own in (owners == owner for owner in names)
        ]
        features = np.array([impostors.get_features(template) for template in templates])
        scales = impostors.compute_scale(self._features[rows, None], features)
        cosines = self._vectors[rows] @ l2_normalize(np.array([t.vector for t in templates])).T
        # The lighting term and each template's share of the rate only raise this threshold.
        bound = 0.97 * impostors.get_normalized_threshold(FALSE_NAME_RATE, len(names))
        named = np.full(len(rows), -1)
        for i in np.flatnonzero((cosines > scales * bound).any(1)):
            match = index.match(self._probes.get_template(rows[i]), FALSE_NAME_RATE)
            named[i] = -1 if match.person is None else match.person
        return named


def score_naming(
    references: Subjects,
    probes: Subjects,
    person: Array,
    galleries: list[list[list[int]]],
    impostors: Impostors,
    probe_rows: Array,
) -> NamingScores:
    """Each gallery lists its people's rows: the first three are enrolled, and the next are probes.

    Everyone else in `probe_rows` is a stranger to it. A missed face counts as not named.
    """
    matcher, counts = _Matcher(probes, impostors), Counter[str]()
    for people in galleries:
        enrolled = np.concatenate([rows[:ENROLLED_PHOTO_COUNT] for rows in people])
        own = [row for rows in people for row in rows[ENROLLED_PHOTO_COUNT:][:MAX_PROBE_COUNT]]
        strangers = probe_rows[~np.isin(person[probe_rows], person[enrolled])]
        counts.update(own=len(own), strangers=len(strangers))
        if len(enrolled := enrolled[references.qualities[enrolled] >= MIN_USABLE_QUALITY]):
            rows = np.concatenate([own, strangers]).astype(int)
            named, given = np.split(
                matcher.identify(references, enrolled, person, rows), [len(own)]
            )
            right = int((named == person[own]).sum())
            counts.update(right=right, wrong=int((named >= 0).sum()) - right)
            counts.update(false=int((given >= 0).sum()))
    own_count, stranger_count = max(counts["own"], 1), max(counts["strangers"], 1)
    return NamingScores(
        counts["right"] / own_count, counts["wrong"] / own_count, counts["false"] / stranger_count
    )


def score_large_gallery(
    subjects: Subjects, person: Array, impostors: Impostors
) -> dict[str, float]:
    """Up to 100 people enrolled at once."""
    size = min(LARGE_GALLERY_SIZE, len(set(person)) // 2)
    if not (people := select_people(person, ENROLLED_PHOTO_COUNT + 1, size)):
        return {}
    scores = score_naming(subjects, subjects, person, [people], impostors, np.arange(len(person)))
    return {"enrolled_people": len(people), **vars(scores)}


def score_clustering(subjects: Subjects, person: Array, impostors: Impostors) -> dict[str, float]:
    """Pairwise F1 on up to 100 people with six to eight photos each."""
    if not (rows := [i for own in select_people(person, 6, LARGE_GALLERY_SIZE) for i in own[:8]]):
        return {}
    faces = zip(subjects.vectors[rows], subjects.qualities[rows], strict=True)
    groups = np.array(cluster(faces, impostors), float)
    is_together = np.triu(groups[:, None] == groups, 1)
    is_same = np.triu(person[rows][:, None] == person[rows], 1)
    f1 = 2 * (is_together & is_same).sum() / (is_together.sum() + is_same.sum())
    return {"clustering_f1": float(f1)}
