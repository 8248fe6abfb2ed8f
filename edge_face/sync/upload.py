"""Storing a device's records on the server, in a write transaction.

The server holds one row for each person, joined by the gallery's `join_person_records`. The other
records are only ever inserted, or deleted by a tombstone.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, TypeAlias

from ..gallery.changes import ChangeSet
from ..gallery.identity import join_person_records
from ..gallery.records import PersonRecord, SampleRecord
from .download import PERSON_COLUMNS
from .driver import Connection

OwnerMap: TypeAlias = dict[str, str | None]
"""For each uid of a person, the uid of their row on the server, or None if they are forgotten."""

_SELECT_LINKED_PEOPLE = f"""
    with recursive members (root_uid, uid) as (
        select uid collate "C", uid collate "C" from unnest(%b::text[]) as uid
        union
        select root_uid, case when first_uid = uid then second_uid else first_uid end
        from members join links on first_uid = uid or second_uid = uid
    )
    select root_uid, exists (select from tombstones where uid = members.uid), uid, {PERSON_COLUMNS}
    from members left join people using (uid)"""
_UPSERT_PERSON = """
    insert into people values (%s, %s, %s, %s, %s, %s) on conflict (uid) do update
    set (name, name_version, consent_note, consent_expiry, consent_version, sequence) = (
        excluded.name, excluded.name_version, excluded.consent_note, excluded.consent_expiry,
        excluded.consent_version, excluded.sequence
    )"""


@dataclass
class _LinkedPerson:
    uids: set[str] = field(default_factory=set)
    stored_records: list[PersonRecord] = field(default_factory=list)
    is_forgotten: bool = False


def _insert_new_rows(connection: Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    """The rows hold text, for the table's first columns."""
    if rows:
        columns = [list(column) for column in zip(*rows, strict=True)]
        arrays = ", ".join(["%b::text[]"] * len(columns))
        statement = f"insert into {table} select * from unnest({arrays}) on conflict do nothing"
        connection.execute(statement, columns)


def _read_linked_people(connection: Connection, uids: list[str]) -> Iterable[_LinkedPerson]:
    people: dict[str, _LinkedPerson] = defaultdict(_LinkedPerson)
    rows = connection.execute(_SELECT_LINKED_PEOPLE, [list(dict.fromkeys(uids))])
    for root_uid, has_tombstone, uid, name, *values in rows:
        person = people[root_uid]
        person.uids.add(uid)
        person.is_forgotten |= has_tombstone
        if name is not None:
            person.stored_records.append(PersonRecord(uid, name, *values))
    return {min(person.uids): person for person in people.values()}.values()


def _write_people(connection: Connection, changes: ChangeSet) -> OwnerMap:
    incoming = {record.uid: record for record in changes.people}
    uids = [*incoming, *(link.first_uid for link in changes.links)]
    uids += [tombstone.uid for tombstone in changes.tombstones if tombstone.kind == "person"]
    owners: OwnerMap = {}
    changed_rows, replaced_uids = [], []
    for person in _read_linked_people(connection, uids) if uids else ():
        records = person.stored_records + [incoming[uid] for uid in person.uids & incoming.keys()]
        joined = join_person_records(*records) if records and not person.is_forgotten else None
        owners |= dict.fromkeys(person.uids, joined.uid if joined else None)
        if joined and joined not in person.stored_records:
            changed_rows.append(astuple(joined))
        replaced_uids += [old.uid for old in person.stored_records if old.uid != owners[old.uid]]
    if changed_rows:
        connection.cursor().executemany(_UPSERT_PERSON, changed_rows)
    for uid in replaced_uids:
        for table in ("samples", "visits") if owners[uid] else ():
            statement = f"update {table} set person_uid = %s where person_uid = %s"
            connection.execute(statement, [owners[uid], uid])
        connection.execute("delete from people where uid = %s", [uid])
    return owners


def _copy_rows(
    connection: Connection, table: str, types: dict[str, str], rows: Iterable[Sequence[Any]]
) -> None:
    statement = f"copy {table} ({', '.join(types)}) from stdin (format binary)"
    with connection.cursor().copy(statement) as copy:
        copy.set_types(list(types.values()))
        for row in rows:
            copy.write_row(row)


def _write_samples(connection: Connection, records: list[SampleRecord], owners: OwnerMap) -> int:
    """A crop is sent only if the server lacks it, and its owner is not forgotten."""
    known_rows = connection.execute(
        """select uid from samples where uid = any(%(uids)b)
           union all select uid from tombstones where uid = any(%(uids)b)""",
        {"uids": [record.sample.uid for record in records]},
    )
    known_uids = {uid for (uid,) in known_rows}
    new_samples = [
        (owners[person_uid], sample)
        for person_uid, sample in records
        if owners[person_uid] and sample.uid not in known_uids
    ]
    sample_types = {"uid": "text", "added": "text", "quality": "float8", "is_them": "bool"}
    sample_types |= {"lighting": "bytea", "digest": "text", "crop": "bytea"}
    sample_rows = (
        (owner_uid, *(getattr(sample, name) for name in sample_types))
        for owner_uid, sample in new_samples
    )
    _copy_rows(connection, "samples", {"person_uid": "text"} | sample_types, sample_rows)
    vector_types = {"sample_uid": "text", "model_digest": "text", "vector": "bytea"}
    vector_types |= {"quality": "float8", "model_name": "text"}
    vector_rows = (
        (sample.uid, model_digest, *embedding)
        for _, sample in new_samples
        for model_digest, embedding in sample.embeddings.items()
    )
    _copy_rows(connection, "vectors", vector_types, vector_rows)
    return len(new_samples)


def upload_changes(connection: Connection, changes: ChangeSet) -> tuple[OwnerMap, int]:
    """Store everything but visits. Returns the owners of the batch, and the new sample count."""
    _insert_new_rows(connection, "links", changes.links)
    # People go first: a device needs their samples to find their face in its unnamed visits.
    tombstones = sorted(changes.tombstones, key=lambda tombstone: tombstone.kind)
    _insert_new_rows(connection, "tombstones", [row for row in tombstones if row.kind != "visit"])
    _insert_new_rows(
        connection, "visit_tombstones", [[row.uid] for row in tombstones if row.kind == "visit"]
    )
    for kind in "sample", "visit":
        if uids := [tombstone.uid for tombstone in tombstones if tombstone.kind == kind]:
            connection.execute(f"delete from {kind}s where uid = any(%b)", [uids])
    owners = _write_people(connection, changes)
    return owners, _write_samples(connection, changes.samples, owners) if changes.samples else 0


def find_person_uid(connection: Connection, uid: str) -> str | None:
    """The uid of a person's row, also from the uid of someone who was merged into them."""
    (person,) = _read_linked_people(connection, [uid])
    return next((record.uid for record in person.stored_records), None)
