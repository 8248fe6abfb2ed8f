"""Batches of a few faces each of many people."""

import numpy as np

from ...arrays import Array
from ...errors import DataError
from ..data.face_bank import FaceBank
from ..data.pack import draw_weighted
from .losses import FACES_PER_PERSON

NEIGHBOUR_COUNT = 4


class IdentitySampler:
    def __init__(self, bank: FaceBank) -> None:
        # Only the primary pack's labels are used: another pack may hold the same people.
        faces = bank.primary
        labelled = np.flatnonzero((faces.person >= 0) & (bank.weights[: len(faces.person)] > 0))
        labelled = labelled[np.argsort(faces.person[labelled], kind="stable")]
        groups = np.split(labelled, np.flatnonzero(np.diff(faces.person[labelled])) + 1)
        self.groups = [group for group in groups if len(group) > 1]
        if len(self.groups) < 2:
            raise DataError("Training by identity needs at least 2 people with 2 photos each.")
        # Profiles are rare and the weak point, so they are drawn up to ten times as often.
        self._weights = np.interp(faces.eye_distance, [0.55, 0.65, 0.8], [10, 6, 1])
        self._cumulative_weights = np.cumsum([self._weights[group].mean() for group in self.groups])
        self.person_vectors: Array | None = None
        """For offline mining. When set, batches hold people who are near each other."""

    def _draw_people(self, rng: np.random.Generator, count: int) -> Array:
        people = draw_weighted(self._cumulative_weights, rng, count)
        if self.person_vectors is None:
            return people
        seeds = self.person_vectors[people[: -(-count // NEIGHBOUR_COUNT)]]
        neighbours = np.argsort(-seeds @ self.person_vectors.T, axis=1)[:, :NEIGHBOUR_COUNT]
        return np.resize(neighbours, count)

    def draw(self, rng: np.random.Generator, person_count: int) -> tuple[Array, Array]:
        """Face indices in runs of `FACES_PER_PERSON`, and the index in `groups` of each."""
        people, runs = self._draw_people(rng, person_count), []
        for person in people:
            group = self.groups[person]
            order = np.argsort(rng.exponential(size=len(group)) / self._weights[group])
            runs.append(group[order[np.arange(FACES_PER_PERSON) % len(group)]])
        return np.concatenate(runs), np.repeat(people, FACES_PER_PERSON)
