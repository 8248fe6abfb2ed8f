"""Galleries of synthetic vectors, whose similarities a test chooses."""

import numpy as np

from edge_face.arrays import l2_normalize
from edge_face.gallery.codec import encode_vector
from edge_face.gallery.records import Embedding, Sample


class SyntheticFaces:
    def __init__(self, model, seed=0):
        self.model, self._rng = model, np.random.default_rng(seed)

    def draw_identity(self, relative=0, cosine=0.0):
        """A unit vector, optionally at about `cosine` to the unit vector `relative`."""
        noise = l2_normalize(self._rng.normal(size=self.model.info.dimensions))
        return l2_normalize(cosine * relative + (1 - cosine**2) ** 0.5 * noise)

    def draw_samples(self, identity, count, quality=0.9, cosine=0.85):
        vectors = (self.draw_identity(identity, cosine) for _ in range(count))
        return [
            Sample(
                self._rng.bytes(50),
                quality,
                {self.model.digest: Embedding(encode_vector(vector), quality)},
            )
            for vector in vectors
        ]
