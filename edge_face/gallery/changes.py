"""Reading a gallery's replicated state incrementally, for an export or a synchronization."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .database import GalleryFile
from .identity import read_person_record
from .records import Link, PersonRecord, SampleRecord, Tombstone
from .samples import read_sample_record

BATCH_SIZE = 500
"""Records per batch: about 3 MB of crops."""


@dataclass
class ChangeSet:
    """The current state of some records. Applying it again, or in any order, is harmless."""

    people: list[PersonRecord] = field(default_factory=list)
    """Includes the owner of each of `samples`."""
    samples: list[SampleRecord] = field(default_factory=list)
    tombstones: list[Tombstone] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    visit_ids: list[int] = field(default_factory=list)
    """New and modified visits, for `VisitLog.get_visits`. The merge ignores visits."""
    damaged_sample_ids: list[int] = field(default_factory=list)
    """Samples that were left out because their crops do not match their digests."""
    sequence: int = 0
    """Pass this as `since` to read the next batch."""


def get_last_sequence(gallery: GalleryFile) -> int:
    return int(gallery.fetch_value("select coalesce(max(sequence), 0) from changes"))


def read_changes(
    gallery: GalleryFile,
    since: int = 0,
    *,
    exclude_origin: str | None = None,
    limit: int = BATCH_SIZE,
) -> ChangeSet | None:
    """The next records that changed after the sequence number `since`; None if there are none.

    `exclude_origin` omits the records that `apply_changes` stored unmodified from that origin.
    """
    query = """select sequence, table_name, row_id, origin from changes
               where sequence > ? order by sequence limit ?"""
    with gallery.read_transaction():
        if not (rows := gallery.fetch_rows(query, since, limit)):
            return None
        changes, person_ids = ChangeSet(sequence=rows[-1][0]), []
        for _, table, row_id, origin in rows:
            if origin is not None and origin == exclude_origin:
                continue
            if table == "people":
                person_ids.append(row_id)
            elif table == "visits":
                changes.visit_ids.append(row_id)
            elif table == "links":
                query = "select first_uid, second_uid from links where id = ?"
                changes.links += map(Link._make, gallery.fetch_rows(query, row_id))
            elif table == "tombstones":
                query = "select uid, kind, person_uid from tombstones where id = ?"
                changes.tombstones += map(Tombstone._make, gallery.fetch_rows(query, row_id))
            elif record := read_sample_record(gallery, row_id):
                changes.samples.append(record)
                person_ids += gallery.fetch_column(
                    "select person_id from samples where id = ?", row_id
                )
            else:
                changes.damaged_sample_ids.append(row_id)
        changes.people = [read_person_record(gallery, key) for key in dict.fromkeys(person_ids)]
        return changes


def iterate_changes(
    gallery: GalleryFile, since: int = 0, *, exclude_origin: str | None = None
) -> Iterator[ChangeSet]:
    while changes := read_changes(gallery, since, exclude_origin=exclude_origin):
        yield changes
        since = changes.sequence
