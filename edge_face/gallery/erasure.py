"""Erasing a person, and every stored face that shows them. It needs no model."""

import json
from collections.abc import Iterable

from .database import GalleryFile
from .face_search import find_corrections_of_face, find_unnamed_visits_of_face
from .identity import IN_JSON_LIST, insert_tombstone, list_linked_uids, read_person_record
from .records import Erasure, Tombstone
from .samples import delete_samples


def delete_visits(gallery: GalleryFile, visit_ids: Iterable[int]) -> tuple[int, int]:
    """Replace the visits with tombstones. Returns the numbers of visits and of images."""
    id_list = json.dumps(list(visit_ids))
    with gallery.write_transaction():
        gallery.execute(
            f"""insert into tombstones (uid, kind) select uid, 'visit' from visits
                where id {IN_JSON_LIST} on conflict do nothing""",
            id_list,
        )
        images = gallery.execute(f"delete from visit_images where visit_id {IN_JSON_LIST}", id_list)
        visits = gallery.execute(f"delete from visits where id {IN_JSON_LIST}", id_list)
        return visits.rowcount, images.rowcount


def erase_person(gallery: GalleryFile, person_id: int) -> Erasure:
    with gallery.write_transaction():
        record = read_person_record(gallery, person_id)
        # These precede the samples' tombstones in the change log, so that a replica still has
        # the samples when it searches for the person's face.
        for uid in list_linked_uids(gallery, record.uid):
            insert_tombstone(gallery, Tombstone(uid, "person"))
        unnamed_visit_ids = find_unnamed_visits_of_face(gallery, person_id)
        correction_ids = find_corrections_of_face(gallery, person_id)
        visit_ids = gallery.fetch_column("select id from visits where person_id = ?", person_id)
        query = "select id from samples where person_id = ? and is_them = ?"
        correction_ids.update(gallery.fetch_column(query, person_id, False))
        erasure = Erasure(
            record.name,
            record.uid,
            sample_count=delete_samples(gallery, gallery.fetch_column(query, person_id, True)),
            correction_count=delete_samples(gallery, correction_ids),
            visit_count=len(visit_ids),
            unnamed_visit_count=len(unnamed_visit_ids),
            image_count=delete_visits(gallery, [*visit_ids, *unnamed_visit_ids])[1],
        )
        gallery.execute("delete from people where id = ?", person_id)
        gallery.request_vacuum()
        return erasure
