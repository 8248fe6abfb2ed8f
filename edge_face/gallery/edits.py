"""A user's edits to visits, each of which can be undone."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..errors import PersonError
from ..vision.lighting import compute_lighting
from .codec import decode_crop, encode_vector
from .erasure import erase_person
from .identity import IN_JSON_LIST, find_person_by_id
from .records import Embedding, Sample
from .samples import delete_samples
from .store import Gallery
from .visits import VisitLog

MAX_EDITS = 100
"""How many of the latest edits can be undone."""
_EDITABLE_COLUMNS = "person_id", "outcome", "reason", "is_edited", "is_dismissed", "group_id"


@dataclass
class Edit:
    id: int
    """For `undo_edit`."""
    visit_ids: list[int]


def update_visits(gallery: Gallery, visit_ids: list[int], **columns: Any) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    statement = f"update visits set {assignments} where id {IN_JSON_LIST}"
    gallery.execute(statement, *columns.values(), json.dumps(visit_ids))


def _list_visit_samples(gallery: Gallery, visit_id: int) -> list[Any]:
    """The samples and corrections that were made from a visit's image."""
    if crop := gallery.fetch_value("select crop from visit_images where visit_id = ?", visit_id):
        return gallery.fetch_rows(
            """select person_id, is_them from samples
               where person_id = (select person_id from visits where id = ?) and digest = ?""",
            visit_id,
            Sample(crop, 0).digest,
        )
    return []


@contextmanager
def record_edit(gallery: Gallery, visit_ids: list[int]) -> Iterator[Edit]:
    """A transaction that changes the visits, and may add people and samples.

    The undo record holds only row ids, so it retains nothing of a forgotten person.
    """
    with gallery.write_transaction():
        last_ids = dict(gallery.fetch_rows("select name, seq from sqlite_sequence"))
        query = f"select id, {', '.join(_EDITABLE_COLUMNS)} from visits where id {IN_JSON_LIST}"
        undo = {
            "visits": gallery.fetch_rows(query, json.dumps(visit_ids)),
            "visit_samples": [
                (visit_id, *row)
                for visit_id in visit_ids
                for row in _list_visit_samples(gallery, visit_id)
            ],
        }
        edit = Edit(gallery.insert_row("edits", undo="{}"), visit_ids)
        yield edit
        for table in "people", "samples":
            query = f"select id from {table} where id > ?"
            undo[f"new_{table}"] = gallery.fetch_column(query, last_ids.get(table, 0))
        gallery.update_row("edits", edit.id, undo=json.dumps(undo))
        gallery.execute("delete from edits where id <= ?", edit.id - MAX_EDITS)


def _restore_sample(gallery: Gallery, visit_id: int, person_id: int, is_them: bool) -> None:
    log = VisitLog(gallery)
    if any(visit.quality is not None for visit in log.get_visits([visit_id])):
        image = log.get_image(visit_id)
        sample = Sample(
            image.crop,
            image.quality,
            {image.model_digest: Embedding(image.vector, image.quality)},
            is_them,
            encode_vector(compute_lighting(decode_crop(image.crop))),
        )
        gallery.add_samples(person_id, [sample])


def undo_edit(gallery: Gallery, edit_id: int) -> None:
    """Restore the visits, and remove the samples, corrections and people that the edit added."""
    with gallery.write_transaction():
        if not (text := gallery.fetch_value("select undo from edits where id = ?", str(edit_id))):
            raise PersonError(f"Edit {edit_id} is already undone, or is too old to undo.")
        undo = json.loads(text)
        gallery.execute("delete from edits where id = ?", edit_id)
        delete_samples(gallery, undo["new_samples"])
        for visit_id, *values in undo["visits"]:
            columns = dict(zip(_EDITABLE_COLUMNS, values, strict=True))
            if columns["person_id"]:
                columns["person_id"] = find_person_by_id(gallery, columns["person_id"])
                columns["outcome"] = "recognized" if columns["person_id"] else "unknown"
            gallery.update_row("visits", visit_id, **columns)
        for visit_id, owner_id, is_them in undo["visit_samples"]:
            if person_id := find_person_by_id(gallery, owner_id):
                _restore_sample(gallery, visit_id, person_id, bool(is_them))
        query = """select 1 from people where id = ?1
                   and not exists (select 1 from samples where person_id = ?1)
                   and not exists (select 1 from visits where person_id = ?1)"""
        for person_id in undo["new_people"]:
            if gallery.fetch_value(query, person_id):
                erase_person(gallery, person_id)


def remove_correction(gallery: Gallery, correction: int | str) -> None:
    """Remove a correction, by id or uid. The visit that it came from gets its name back."""
    with gallery.write_transaction():
        info = gallery.get_sample(correction)
        if info.is_them:
            raise PersonError(f"{correction} is a sample, not a correction.")
        visit_ids = gallery.fetch_column(
            """select id from visits cross join visit_images on visit_id = id
               where person_id is null and is_edited and crop = ?""",
            gallery.get_sample_crop(info.id),
        )
        update_visits(
            gallery, visit_ids, person_id=info.person_id, outcome="recognized", reason=None
        )
        delete_samples(gallery, [info.id])
