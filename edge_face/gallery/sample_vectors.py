"""People's stored vectors, in batches for vectorized checks. Reading them needs no model."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, l2_normalize
from ..vision.lighting import LIGHTING_SIZE
from ..vision.model_file import ModelFile
from .codec import decode_vectors
from .database import GalleryFile
from .face_search import parse_impostors
from .identity import IN_JSON_LIST
from .thresholds import Impostors, read_impostors

MAX_BATCH_SAMPLES = 4096
"""Bounds the float32 copy of the vectors."""


class PersonBatch(NamedTuple):
    """People with the same number of samples. The axes are person, sample and dimension."""

    person_ids: Array
    sample_ids: Array
    vectors: Array
    lightings: Array
    qualities: Array


@dataclass(frozen=True)
class SampleVectors:
    """One row for each sample, sorted by person. Vectors and lightings are signed bytes."""

    impostors: Impostors
    person_ids: Array
    sample_ids: Array
    vectors: Array
    lightings: Array
    qualities: Array

    def iterate_batches(self) -> Iterator[PersonBatch]:
        person_ids, starts, counts = np.unique(self.person_ids, True, False, True)
        for sample_count in np.unique(counts).tolist():
            people = np.flatnonzero(counts == sample_count)
            batch_size = max(1, MAX_BATCH_SAMPLES // sample_count)
            for part in np.split(people, range(batch_size, len(people), batch_size)):
                rows = starts[part, None] + np.arange(sample_count)
                yield PersonBatch(
                    person_ids[part],
                    self.sample_ids[rows],
                    l2_normalize(self.vectors[rows]),
                    l2_normalize(self.lightings[rows]),
                    self.qualities[rows],
                )


def read_sample_vectors(
    gallery: GalleryFile, person_ids: Sequence[int] | None = None, model: ModelFile | None = None
) -> SampleVectors:
    """From the model that has embedded the most of these samples; `model` wins a tie."""
    source = "samples indexed by samples_summary cross join vectors on sample_id = samples.id"
    condition, values = "is_them and length(vector)", []
    if person_ids is not None:
        condition += f" and person_id {IN_JSON_LIST}"
        values.append(json.dumps(list(person_ids)))
    with gallery.read_transaction():
        models = gallery.fetch_rows("select id, digest, impostors from models") or [(0, "", None)]
        count_query = f"select model_id, count(*) from {source} where {condition} group by 1"
        counts = dict(gallery.fetch_rows(count_query, *values)) if len(models) > 1 else {}
        preferred_digest = model and model.digest
        model_id, digest, impostors_text = max(
            models, key=lambda row: (counts.get(row[0], 0), row[1] == preferred_digest, row[0])
        )
        rows = gallery.fetch_rows(
            f"""select person_id, samples.id, vector, setting, vectors.quality from {source}
                where {condition} and model_id = ? order by person_id""",
            *values,
            model_id,
        )
    dimensions = int(np.median([len(row[2]) for row in rows[:99]])) if rows else 1
    rows = [row for row in rows if len(row[2]) == dimensions]
    owners, sample_ids, vectors, lightings, qualities = ([row[i] for row in rows] for i in range(5))
    return SampleVectors(
        read_impostors(model.info.impostors)
        if model and digest == preferred_digest
        else parse_impostors(impostors_text),
        np.array(owners, np.int64),
        np.array(sample_ids, np.int64),
        decode_vectors(vectors, dimensions),
        decode_vectors(lightings, LIGHTING_SIZE),
        np.array(qualities, np.float32),
    )
