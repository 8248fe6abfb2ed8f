"""Bounds the number of a person's samples."""

import numpy as np

from ..arrays import l2_normalize
from ..gallery.sample_vectors import read_sample_vectors
from ..gallery.samples import delete_samples
from ..gallery.store import Gallery
from ..vision.model_file import ModelFile
from .sample_selection import MAX_SAMPLES, select_diverse_vectors

MAX_STORED_SAMPLES = 2 * MAX_SAMPLES


def prune_samples(gallery: Gallery, person_id: int, model: ModelFile) -> int:
    """Keep the newest samples, then the most diverse of the older ones.

    Returns how many were removed. A sample without a vector stays, since it cannot be compared.
    """
    with gallery.write_transaction():
        newest_first = [sample.id for sample in reversed(gallery.list_samples(person_id))]
        if len(newest_first) <= MAX_STORED_SAMPLES:
            return 0
        samples = read_sample_vectors(gallery, [person_id], model)
        if len(samples.sample_ids) <= MAX_STORED_SAMPLES:
            return 0
        newest_rows = np.flatnonzero(np.isin(samples.sample_ids, newest_first[:MAX_SAMPLES]))
        kept_rows = select_diverse_vectors(
            l2_normalize(samples.vectors),
            samples.qualities,
            MAX_STORED_SAMPLES,
            newest_rows.tolist(),
        )
        return delete_samples(gallery, np.delete(samples.sample_ids, kept_rows).tolist())
