"""The merge: applies another replica's records. Import, export and synchronization all use it.

It is commutative, associative and idempotent, so replicas that have seen the same records hold
the same people. Samples are a two-phase set; `identity` has the rules for people.
"""

from dataclasses import dataclass, field

from ..errors import GalleryError
from .changes import ChangeSet, get_last_sequence
from .database import GalleryFile
from .erasure import erase_person
from .identity import (
    find_person_by_uid,
    has_tombstone,
    insert_tombstone,
    join_person_records,
    list_linked_uids,
    list_person_ids,
    read_person_record,
    write_person_record,
)
from .names import normalize_name
from .records import Erasure, Link, PersonRecord, SampleRecord, Tombstone
from .samples import delete_samples, insert_embeddings, insert_sample, read_sample_record


@dataclass
class MergeReport:
    added_person_count: int = 0
    added_sample_count: int = 0
    added_correction_count: int = 0
    removed_sample_count: int = 0
    repaired_sample_count: int = 0
    skipped_sample_count: int = 0
    """Incoming samples that were removed here earlier, from people who are still enrolled."""
    renamed: list[tuple[str, str]] = field(default_factory=list)
    """Old and new names."""
    merged: list[tuple[str, str]] = field(default_factory=list)
    """The names of each source and target."""
    forgotten: list[Erasure] = field(default_factory=list)
    """People erased here because the other replica had forgotten them."""
    still_forgotten: dict[str, str] = field(default_factory=dict)
    """By uid, the names of incoming people who were forgotten here earlier."""


def _reconcile_person(gallery: GalleryFile, uid: str, report: MergeReport) -> None:
    """Restore the invariant: linked uids have one row between them, or a tombstone each."""
    uids = list_linked_uids(gallery, uid)
    person_ids = list_person_ids(gallery, uids)
    if any(has_tombstone(gallery, linked_uid) for linked_uid in uids):
        report.forgotten += [erase_person(gallery, person_id) for person_id in person_ids]
        for linked_uid in uids:
            insert_tombstone(gallery, Tombstone(linked_uid, "person"))
    elif len(person_ids) > 1:
        records = {person_id: read_person_record(gallery, person_id) for person_id in person_ids}
        joined = join_person_records(*records.values())
        target_id = next(key for key, record in records.items() if record.uid == joined.uid)
        for source_id in records.keys() - {target_id}:
            for table, column in (
                ("samples", "person_id"),
                ("visits", "person_id"),
                ("visits", "nearest_person_id"),
                ("merged_people", "person_id"),
            ):
                statement = f"update {table} set {column} = ? where {column} = ?"
                gallery.execute(statement, target_id, source_id)
            gallery.insert_row("merged_people", id=source_id, person_id=target_id)
            gallery.execute("delete from people where id = ?", source_id)
            report.merged.append((records[source_id].name, joined.name))
        write_person_record(gallery, joined, target_id)


def apply_link(gallery: GalleryFile, link: Link, report: MergeReport) -> None:
    statement = "insert into links (first_uid, second_uid) values (?, ?) on conflict do nothing"
    if gallery.execute(statement, *sorted(link)).rowcount:
        _reconcile_person(gallery, link.first_uid, report)


def _link_owners(
    gallery: GalleryFile, sample_uid: str, owner_uid: str, report: MergeReport
) -> None:
    """Two owners of one sample are one person, whose format 1 copies were migrated apart."""
    local_owner_uid = gallery.fetch_value(
        """select people.uid from samples join people on people.id = person_id
           where samples.uid = ?1 union all select person_uid from tombstones where uid = ?1""",
        sample_uid,
    )
    if local_owner_uid not in (None, owner_uid) and local_owner_uid not in list_linked_uids(
        gallery, owner_uid
    ):
        apply_link(gallery, Link(local_owner_uid, owner_uid), report)


def _apply_tombstone(gallery: GalleryFile, tombstone: Tombstone, report: MergeReport) -> None:
    if tombstone.kind == "person":
        insert_tombstone(gallery, tombstone)
        _reconcile_person(gallery, tombstone.uid, report)
    elif tombstone.kind == "sample" and tombstone.person_uid:
        _link_owners(gallery, tombstone.uid, tombstone.person_uid, report)
        sample_ids = gallery.fetch_column("select id from samples where uid = ?", tombstone.uid)
        report.removed_sample_count += delete_samples(gallery, sample_ids)
        insert_tombstone(gallery, tombstone)


def _apply_person(gallery: GalleryFile, record: PersonRecord, report: MergeReport) -> None:
    normalize_name(record.name)
    if has_tombstone(gallery, record.uid):
        report.still_forgotten[record.uid] = record.name
    elif (person_id := find_person_by_uid(gallery, record.uid)) is None:
        write_person_record(gallery, record)
        report.added_person_count += 1
    else:
        local = read_person_record(gallery, person_id)
        if (joined := join_person_records(local, record)) != local:
            write_person_record(gallery, joined, person_id)
        if joined.name != local.name:
            report.renamed.append((local.name, joined.name))


def _apply_sample(gallery: GalleryFile, record: SampleRecord, report: MergeReport) -> None:
    person_uid, sample = record
    if (person_id := find_person_by_uid(gallery, person_uid)) is None:
        if not has_tombstone(gallery, person_uid):
            raise GalleryError(f"Sample {sample.uid} belongs to the unknown person {person_uid}.")
        insert_tombstone(gallery, Tombstone(sample.uid, "sample", person_uid))
    elif has_tombstone(gallery, sample.uid):
        report.skipped_sample_count += 1
    elif sample_id := gallery.fetch_value("select id from samples where uid = ?", sample.uid):
        if read_sample_record(gallery, sample_id) is None:
            gallery.update_row("samples", sample_id, crop=sample.crop, digest=sample.digest)
            gallery.execute("delete from vectors where sample_id = ? and vector = x''", sample_id)
            report.repaired_sample_count += 1
        insert_embeddings(gallery, sample_id, sample)
    else:
        insert_sample(gallery, person_id, sample)
        report.added_sample_count += sample.is_them
        report.added_correction_count += not sample.is_them


def _mark_origin(gallery: GalleryFile, changes: ChangeSet, since: int, origin: str) -> None:
    """Mark the rows that now equal the incoming records, so that they are not sent back."""

    def mark(table: str, condition: str, *values: object) -> None:
        gallery.execute(
            f"""update changes set origin = ? where sequence > ? and table_name = '{table}'
                and row_id = (select id from {table} where {condition})""",
            origin,
            since,
            *values,
        )

    for link in changes.links:
        mark("links", "first_uid = ? and second_uid = ?", *sorted(link))
    for tombstone in changes.tombstones:
        mark("tombstones", "uid = ?", tombstone.uid)
    for _, sample in changes.samples:
        mark("samples", "uid = ?", sample.uid)
    for record in changes.people:
        person_id = find_person_by_uid(gallery, record.uid)
        if person_id and read_person_record(gallery, person_id) == record:
            mark("people", "id = ?", person_id)


def apply_changes(
    gallery: GalleryFile,
    changes: ChangeSet,
    report: MergeReport | None = None,
    *,
    origin: str | None = None,
) -> MergeReport:
    """Merge one batch atomically, adding to `report`. Afterwards, call `vacuum_if_requested`."""
    report = report or MergeReport()
    with gallery.write_transaction():
        since = get_last_sequence(gallery)
        # A merge raises its target's version, by which the link selects the row that remains.
        for person_record in changes.people if changes.links else ():
            if list_person_ids(gallery, [person_record.uid]):
                _apply_person(gallery, person_record, report)
        for link in changes.links:
            apply_link(gallery, link, report)
        # People go first: the erasure needs their samples to find their face elsewhere.
        for tombstone in sorted(changes.tombstones, key=lambda record: record.kind):
            _apply_tombstone(gallery, tombstone, report)
        for person_uid, sample in changes.samples:
            _link_owners(gallery, sample.uid, person_uid, report)
        for person_record in changes.people:
            _apply_person(gallery, person_record, report)
        for sample_record in changes.samples:
            _apply_sample(gallery, sample_record, report)
        if origin is not None:
            _mark_origin(gallery, changes, since, origin)
    return report
