"""Finds and erases what the gallery holds on a visitor who is known only by a photo."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..arrays import l2_normalize
from ..errors import PersonError
from ..gallery.backfill import fill_vectors
from ..gallery.codec import decode_vectors
from ..gallery.face_search import (
    FALSE_POSITIVE_RATE,
    StoredFace,
    list_correction_vectors,
    match_stored_faces,
)
from ..gallery.index_cache import IndexCache
from ..gallery.records import OUT_OF_REACH
from ..gallery.samples import delete_samples
from ..gallery.store import Gallery
from ..gallery.template import Template
from ..gallery.visit_records import Visit, VisitReference
from ..gallery.visits import VisitLog
from .corrections import Corrections

MAX_FALSE_POSITIVES = 0.3
"""The expected number of other people's visits in one search, which lowers a long log's rate."""


@dataclass(frozen=True)
class FaceSearch:
    visits: list[Visit]
    """Newest first, named or not."""
    similarities: dict[int, float]
    """The cosine between the photo and each visit, by the visit's id."""
    correction_ids: list[int]
    """The corrections that show the face. They do not expire with their visits."""
    unsearched_count: int
    """The visits that could not be compared, because they have no image."""


@dataclass(frozen=True)
class VisitErasure:
    visit_count: int
    correction_count: int
    out_of_reach: tuple[str, ...] = OUT_OF_REACH


def search_face(cache: IndexCache, probe: Template) -> FaceSearch:
    gallery, model, corrections = cache.gallery, cache.embedder.file, Corrections(cache)
    visits = corrections.log.list_visits()
    descriptions = corrections.describe_visits(visits)
    rate = min(FALSE_POSITIVE_RATE, MAX_FALSE_POSITIVES / max(len(descriptions), 1))
    visit_faces = [StoredFace(key, *values, rate) for key, values in descriptions.items()]
    similarities = match_stored_faces(probe, visit_faces, cache.impostors, corrections.log.get_crop)
    fill_vectors(cache)
    correction_faces = [
        StoredFace(key, l2_normalize(decode_vectors([vector], len(vector)))[0], quality, rate)
        for key, vector, quality in list_correction_vectors(gallery, model.digest)
        if len(vector) == model.info.dimensions
    ]
    return FaceSearch(
        [visit for visit in visits if visit.id in similarities],
        similarities,
        list(match_stored_faces(probe, correction_faces, cache.impostors, gallery.get_sample_crop)),
        len(visits) - len(descriptions),
    )


def erase_visits(
    gallery: Gallery, visits: Iterable[VisitReference], corrections: Iterable[int | str] = ()
) -> VisitErasure:
    """Atomically delete visits and corrections, and leave none of their bytes in the file."""
    log = VisitLog(gallery)
    with gallery.write_transaction():
        samples = list(map(gallery.get_sample, corrections))
        if sample := next((sample for sample in samples if sample.is_them), None):
            raise PersonError(f"{sample.uid} is a sample, not a correction.")
        # A visit that has expired since it was selected is already erased.
        visit_ids = [key if isinstance(key, int) else log.get_visit(key).id for key in visits]
        erasure = VisitErasure(
            log.delete_visits(visit_ids), delete_samples(gallery, [item.id for item in samples])
        )
        if samples:
            gallery.request_vacuum()
    gallery.vacuum_if_requested()
    return erasure
