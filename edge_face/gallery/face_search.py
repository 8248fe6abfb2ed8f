"""Finds a face in the visit log and in corrections, from stored vectors."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, l2_normalize
from ..errors import GalleryError
from ..vision.lighting import LIGHTING_SIZE, compute_lighting
from .codec import decode_crop, decode_vectors
from .database import GalleryFile
from .template import Template, pool_embeddings
from .thresholds import Impostors, read_impostors

FALSE_POSITIVE_RATE = 0.003
"""The fraction of other people's faces that may be found too."""
UNREADABLE_FALSE_POSITIVE_RATE = 0.03
"""The same for a visit that was too poor to name, and whose nearest person was this one."""
MIN_CANDIDATE_SCORE = 0.15
"""The crop of a face with a lower cosine is not decoded."""
_FORMAT_1_IMPOSTORS = Impostors((-0.108, 0.118), (-0.062, 0.134), {"agreement": -0.25}, 0.206)
"""Format 1 stored no statistics. These are its default model's."""

_SELECT_CORRECTIONS = """
    select id, vector, vectors.quality, false
    from samples indexed by samples_summary join vectors on sample_id = id
    where not is_them and person_id != ?1 and model_id = ?2"""
_SELECT_UNNAMED_VISITS = """
    select id, vector, quality, nearest_person_id = ?1 and reason not in ('no_match', 'corrected')
    from visit_images cross join visits on id = visit_id
    where person_id is null and model_id = ?2"""
_SELECT_VISIT_CROP = "select cast(crop as blob) from visit_images where visit_id = ?"
_SELECT_SAMPLE_CROP = "select cast(crop as blob) from samples where id = ?"


class StoredFace(NamedTuple):
    id: int
    vector: Array
    quality: float
    false_positive_rate: float


@lru_cache(4)
def parse_impostors(text: str | None) -> Impostors:
    """From the column `models.impostors`."""
    return read_impostors(json.loads(text)) if text else _FORMAT_1_IMPOSTORS


def match_stored_faces(
    probe: Template,
    faces: Iterable[StoredFace],
    impostors: Impostors,
    read_crop: Callable[[int], bytes],
) -> dict[int, float]:
    """The cosine, by id, of each of `faces` that matches `probe`."""
    scores = {}
    for face in faces:
        if (score := float(face.vector @ probe.vector)) < MIN_CANDIDATE_SCORE:
            continue
        try:
            # Strangers at the camera that took the probe score much higher than others.
            lighting = compute_lighting(decode_crop(read_crop(face.id)))
        except GalleryError:
            lighting = np.zeros(LIGHTING_SIZE, np.float32)
        template = Template(face.vector, lighting, face.quality)
        if score >= impostors.compute_threshold(face.false_positive_rate, 1, template, probe):
            scores[face.id] = score
    return scores


def _pool_person(gallery: GalleryFile, person_id: int, model_id: int) -> Template | None:
    rows = gallery.fetch_rows(
        """select vector, setting, vectors.quality from samples join vectors on sample_id = id
           where person_id = ? and is_them and model_id = ? and length(vector)""",
        person_id,
        model_id,
    )
    if not rows:
        return None
    dimensions = len(rows[0][0])
    vectors, lightings, qualities = zip(
        *(row for row in rows if len(row[0]) == dimensions), strict=True
    )
    return pool_embeddings(
        l2_normalize(decode_vectors(list(vectors), dimensions)),
        l2_normalize(decode_vectors(list(lightings), LIGHTING_SIZE)),
        np.array(qualities),
    )


def _find_faces(
    gallery: GalleryFile,
    person_id: int,
    vector_query: str,
    crop_query: str,
    strict_rate: float | None = None,
) -> Iterator[int]:
    """The ids from `vector_query` that match the person under any stored model."""
    for model_id, impostors_text in gallery.fetch_rows("select id, impostors from models"):
        if not (person := _pool_person(gallery, person_id, model_id)):
            continue
        dimensions = len(person.vector)
        rows = gallery.fetch_rows(vector_query, person_id, model_id)
        rows = [row for row in rows if len(row[1]) == dimensions]
        vectors = l2_normalize(decode_vectors([row[1] for row in rows], dimensions))
        faces = []
        for (row_id, _, quality, is_unreadable), vector in zip(rows, vectors, strict=True):
            if strict_rate:
                faces.append(StoredFace(row_id, vector, quality, strict_rate))
            else:  # An erasure must not miss a poor face, so low quality raises no threshold.
                rate = UNREADABLE_FALSE_POSITIVE_RATE if is_unreadable else FALSE_POSITIVE_RATE
                faces.append(StoredFace(row_id, vector, 1.0, rate))
        read_crop = partial(gallery.fetch_value, crop_query)
        yield from match_stored_faces(person, faces, parse_impostors(impostors_text), read_crop)


def find_unnamed_visits_of_face(
    gallery: GalleryFile, person_id: int, strict_rate: float | None = None
) -> set[int]:
    """By default the search is loose, for erasure. `strict_rate` is a false positive rate."""
    queries = _SELECT_UNNAMED_VISITS, _SELECT_VISIT_CROP
    return set(_find_faces(gallery, person_id, *queries, strict_rate))


def find_corrections_of_face(gallery: GalleryFile, person_id: int) -> set[int]:
    """Other people's corrections."""
    return set(_find_faces(gallery, person_id, _SELECT_CORRECTIONS, _SELECT_SAMPLE_CROP))


def list_correction_vectors(
    gallery: GalleryFile, model_digest: str
) -> list[tuple[int, bytes, float]]:
    """The id, vector and quality of every correction that the model has embedded."""
    model_id = gallery.fetch_value("select id from models where digest = ?", model_digest)
    return [row[:3] for row in gallery.fetch_rows(_SELECT_CORRECTIONS, 0, model_id)]
