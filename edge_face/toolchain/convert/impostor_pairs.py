"""The pairs of different people among the calibration faces, with their features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array
from ...gallery.template import Template, pool_embeddings
from ...gallery.thresholds import Impostors, compute_features
from ...vision.lighting import lighting_similarity
from ...vision.quality import MIN_USABLE_QUALITY, predict_quality
from .calibration_faces import CalibrationFaces
from .observations import Observations

SAME_PERSON_COSINE = 0.55
"""Above this teacher's cosine two faces do not count as impostors, whatever their labels."""
POOLED_FACE_COUNT = 3


@dataclass(frozen=True)
class Side:
    """Templates, with the row of the calibration face that each stands for."""

    rows: Array
    vectors: Array
    lightings: Array
    features: Array

    def select(self, rows: Array) -> "Side":
        is_selected = np.isin(self.rows, rows)
        return Side(*(column[is_selected] for column in vars(self).values()))


@dataclass(frozen=True)
class ImpostorPairs:
    """The impostor pairs of two sides."""

    first: Side
    second: Side
    is_impostor: Array

    def get_cosines(self, lighting_effect: float) -> Array:
        cosines = self.first.vectors @ self.second.vectors.T
        return np.asarray(cosines[self.is_impostor] - lighting_effect * self.get_lighting())

    def get_lighting(self) -> Array:
        return lighting_similarity(self.first.lightings, self.second.lightings)[self.is_impostor]

    def get_scores(self, impostors: Impostors) -> Array:
        scales = impostors.compute_scale(self.first.features[:, None], self.second.features)
        return self.get_cosines(impostors.lighting) / scales[self.is_impostor]


def _build_side(rows: Array, templates: list[Template], impostors: Impostors) -> Side:
    vectors, lightings, qualities, agreements = (
        np.array([getattr(template, name) for template in templates])
        for name in ("vector", "lighting", "quality", "agreement")
    )
    features = compute_features(qualities, impostors.score_cohort(vectors), agreements)
    side = Side(rows, vectors, lightings, features)
    return side.select(rows[qualities >= min(MIN_USABLE_QUALITY, np.median(qualities))])


class PairSource:
    def __init__(
        self,
        faces: CalibrationFaces,
        conditions: dict[str, Observations],
        predictor: dict[str, Any],
        impostors: Impostors,
    ) -> None:
        self.is_impostor = (faces.person[:, None] != faces.person) | (faces.person < 0)
        np.fill_diagonal(self.is_impostor, False)
        if faces.teacher is not None:
            self.is_impostor &= faces.teacher @ faces.teacher.T < SAME_PERSON_COSINE
        people = (np.flatnonzero(faces.person == person) for person in set(faces.person) - {-1})
        runs = [rows[:POOLED_FACE_COUNT] for rows in people if len(rows) >= POOLED_FACE_COUNT]
        self.singles: dict[str, Side] = {}
        self.pooled: dict[str, Side] = {}
        for name, part in conditions.items():
            qualities = predict_quality(predictor, part.vectors, part.lengths)
            columns = part.vectors, part.lightings, qualities
            templates = list(map(Template, *columns))
            self.singles[name] = _build_side(np.arange(len(faces)), templates, impostors)
            if runs:
                templates = [pool_embeddings(*(values[run] for values in columns)) for run in runs]
                self.pooled[name] = _build_side(np.array(runs)[:, 0], templates, impostors)

    def get_pairs(self, references: Side, probes: Side) -> ImpostorPairs:
        return ImpostorPairs(
            references, probes, self.is_impostor[np.ix_(references.rows, probes.rows)]
        )

    def iterate_pairs(self, references: dict[str, Side], rows: Array) -> Iterator[ImpostorPairs]:
        """Probes under each condition, against clean references and those of that condition."""
        for name, probes in self.singles.items():
            for key in {"clean", name} & set(references):
                yield self.get_pairs(references[key].select(rows), probes.select(rows))
