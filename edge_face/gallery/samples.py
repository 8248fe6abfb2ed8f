"""Statements on samples and their embeddings."""

import json
from collections.abc import Iterable

from .database import GalleryFile
from .identity import IN_JSON_LIST
from .records import Embedding, Sample, SampleRecord


def register_model(gallery: GalleryFile, digest: str, name: str) -> int:
    """The id of the model in this gallery."""
    with gallery.write_transaction():
        model_id = gallery.fetch_value("select id from models where digest = ?", digest)
        return int(model_id or gallery.insert_row("models", digest=digest, name=name))


def insert_embeddings(gallery: GalleryFile, sample_id: int, sample: Sample) -> None:
    for digest, embedding in sample.embeddings.items():
        gallery.execute(
            "insert into vectors values (?, ?, ?, ?) on conflict do nothing",
            sample_id,
            register_model(gallery, digest, embedding.model_name),
            embedding.quality,
            embedding.vector,
        )


def insert_sample(gallery: GalleryFile, person_id: int, sample: Sample) -> int:
    sample_id = gallery.insert_row(
        "samples",
        uid=sample.uid,
        person_id=person_id,
        added=sample.added,
        quality=sample.quality,
        is_them=sample.is_them,
        setting=sample.lighting,
        digest=sample.digest,
        crop=sample.crop,
    )
    insert_embeddings(gallery, sample_id, sample)
    return sample_id


def read_sample_record(gallery: GalleryFile, sample_id: int) -> SampleRecord | None:
    """None if the sample is gone, or if its crop no longer matches its digest."""
    rows = gallery.fetch_rows(
        """select people.uid, cast(digest as blob), cast(crop as blob), quality, is_them, setting,
                  added, samples.uid
           from samples join people on people.id = person_id where samples.id = ?""",
        sample_id,
    )
    if not rows:
        return None
    person_uid, digest, crop, quality, is_them, lighting, added, uid = rows[0]
    embeddings = gallery.fetch_rows(
        """select digest, vector, quality, name from vectors join models on id = model_id
           where sample_id = ? and length(vector)""",
        sample_id,
    )
    by_model = {model_digest: Embedding(*values) for model_digest, *values in embeddings}
    sample = Sample(crop, quality, by_model, bool(is_them), lighting, added, uid)
    return SampleRecord(person_uid, sample) if sample.digest.encode() == digest else None


def delete_samples(gallery: GalleryFile, sample_ids: Iterable[int]) -> int:
    """Replace the samples with tombstones. Returns how many there were."""
    id_list = json.dumps(list(sample_ids))
    with gallery.write_transaction():
        gallery.execute(
            f"""insert into tombstones (uid, kind, person_uid)
                select samples.uid, 'sample', people.uid
                from samples join people on people.id = person_id
                where samples.id {IN_JSON_LIST} on conflict do nothing""",
            id_list,
        )
        return gallery.execute(f"delete from samples where id {IN_JSON_LIST}", id_list).rowcount


def delete_redundant_samples(gallery: GalleryFile, person_id: int) -> None:
    """After a merge, keep one sample per crop, and prefer a sample to a correction.

    Every device keeps the same one, so concurrent merges cannot remove both copies.
    """
    query = """select id from (
                   select id, row_number() over (partition by digest order by is_them desc, uid) n
                   from samples where person_id = ?
               ) where n > 1"""
    delete_samples(gallery, gallery.fetch_column(query, person_id))
