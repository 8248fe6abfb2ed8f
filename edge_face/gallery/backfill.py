"""Computes the vectors that a model lacks, from the stored crops."""

import hashlib
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from ..errors import GalleryError
from ..progress import track_progress
from ..vision.faces import describe_crop
from .codec import decode_crop, encode_vector
from .embedder import DescribeCrop, register_embedder
from .identity import IN_JSON_LIST
from .index_cache import IndexCache

BATCH_SIZE = 64
"""Crops per transaction."""


class MissingSamples(NamedTuple):
    urgent_ids: list[int]
    """Every correction, and the best sample of each person who has no vector."""
    other_ids: list[int]


def get_describer(cache: IndexCache, describe: DescribeCrop | None = None) -> DescribeCrop:
    return describe or partial(describe_crop, cache.embedder)


def list_missing_samples(cache: IndexCache) -> MissingSamples:
    missing = MissingSamples([], [])
    if not (person_ids := cache.list_incomplete_people()):
        return missing
    rows = cache.gallery.fetch_rows(
        f"""select id, person_id, is_them from samples left join vectors
              on sample_id = id and model_id = (select id from models where digest = ?)
            where coalesce(length(vector), -1) not in (0, ?) and person_id {IN_JSON_LIST}
            order by samples.quality desc""",
        cache.embedder.file.digest,
        cache.embedder.info.dimensions,
        json.dumps(person_ids),
    )
    indexed_ids = set(cache.get_index().owners.tolist())
    for sample_id, person_id, is_them in rows:
        is_urgent = not is_them or person_id not in indexed_ids
        (missing.urgent_ids if is_urgent else missing.other_ids).append(sample_id)
        if is_them:
            indexed_ids.add(person_id)
    return missing


def _fill_batch(
    cache: IndexCache,
    describe: DescribeCrop,
    sample_ids: Iterable[int],
    should_stop: Callable[[], bool],
) -> None:
    """Stores all of the vectors, or none."""
    gallery, model, results = cache.gallery, cache.embedder.file, []
    query = "select uid, cast(digest as blob), cast(crop as blob) from samples where id = ?"
    for sample_id in sample_ids:
        if should_stop():
            return
        for uid, digest, content in gallery.fetch_rows(query, sample_id):
            try:
                is_intact = hashlib.sha256(content).hexdigest().encode() == digest
                crop = decode_crop(content if is_intact else b"")
            except GalleryError:
                results.append((0.0, b"", uid))
            else:
                vector, quality = describe(crop)
                results.append((float(quality.score), encode_vector(vector), uid))
    with gallery.write_transaction():
        model_id = register_embedder(gallery, model)
        statement = "replace into vectors select id, ?, ?, ? from samples where uid = ?"
        for result in results:
            gallery.execute(statement, model_id, *result)


def fill_vectors(
    cache: IndexCache,
    describe: DescribeCrop | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> None:
    """Embed every sample that lacks a vector. If none does, this costs one small query.

    `should_stop` is called before each crop. The urgent vectors are committed together: a person
    who entered the index before their look-alike would be given the look-alike's visits.
    """
    if not cache.list_incomplete_people():
        return
    describe, label = get_describer(cache, describe), f"Preparing {cache.embedder.info.name}"
    with cache.backfill_lock:
        urgent_ids, other_ids = list_missing_samples(cache)
        if urgent_ids:
            _fill_batch(cache, describe, track_progress(urgent_ids, label), should_stop)
        for start in track_progress(range(0, len(other_ids), BATCH_SIZE), label):
            if should_stop():
                break
            _fill_batch(cache, describe, other_ids[start : start + BATCH_SIZE], should_stop)
    cache.get_index()


def fill_visit_vectors(
    cache: IndexCache,
    describe: DescribeCrop | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> None:
    """Replace other models' vectors and qualities in the visit log, newest first."""
    gallery, model, describe = cache.gallery, cache.embedder.file, get_describer(cache, describe)
    visit_ids = gallery.fetch_column(
        """select visit_id from visit_images
           where model_id in (select id from models where digest != ?) order by visit_id desc""",
        model.digest,
    )
    query = "select cast(crop as blob) from visit_images where visit_id = ?"
    for start in track_progress(range(0, len(visit_ids), BATCH_SIZE), "Preparing visits"):
        results = []
        for visit_id in visit_ids[start : start + BATCH_SIZE]:
            if should_stop():
                return
            content = gallery.fetch_value(query, visit_id)
            try:
                crop = decode_crop(content)
            except GalleryError:  # The image is damaged, or has expired meanwhile.
                continue
            results.append((visit_id, content, *describe(crop)))
        with gallery.write_transaction():
            for visit_id, content, vector, quality in results:
                gallery.execute(
                    """update visit_images set model_id = ?, vector = ?, quality = ?
                       where visit_id = ? and crop = ?""",
                    register_embedder(gallery, model),
                    encode_vector(vector),
                    float(quality.score),
                    visit_id,
                    content,
                )
