"""Which uids are one person, and which were removed.

Links form an undirected graph that only grows. Each connected component is one person, and is
forgotten if any of its uids has a tombstone. Neither depends on the order of the changes.
"""

import json
from dataclasses import asdict, replace

from .database import GalleryFile
from .names import make_name_key, make_search_key
from .records import PersonRecord, Tombstone

_SELECT_LINKED_UIDS = """
    with recursive members (uid) as (
        select ?
        union
        select iif(first_uid = uid, second_uid, first_uid)
        from members join links on first_uid = uid or second_uid = uid
    )
    select uid from members"""
IN_JSON_LIST = "in (select value from json_each(?))"
"""Takes any number of values as one parameter, from `json.dumps`."""


def list_linked_uids(gallery: GalleryFile, uid: str) -> list[str]:
    """Every uid of the same person, `uid` included."""
    return gallery.fetch_column(_SELECT_LINKED_UIDS, uid)


def list_person_ids(gallery: GalleryFile, uids: list[str]) -> list[int]:
    return gallery.fetch_column(f"select id from people where uid {IN_JSON_LIST}", json.dumps(uids))


def find_person_by_uid(gallery: GalleryFile, uid: str) -> int | None:
    """Also finds a person by the uid of someone who was merged into them."""
    if person_id := gallery.fetch_value("select id from people where uid = ?", uid):
        return int(person_id)
    return next(iter(list_person_ids(gallery, list_linked_uids(gallery, uid))), None)


def find_person_by_id(gallery: GalleryFile, person_id: int) -> int | None:
    """Also finds a person by the id of someone who was merged into them."""
    query = """select id from people where id = ?1
               union all select person_id from merged_people where id = ?1"""
    current_id: int | None = (
        gallery.fetch_value(query, person_id) if 0 < person_id < 2**63 else None
    )
    return current_id


def has_tombstone(gallery: GalleryFile, uid: str) -> bool:
    return bool(gallery.fetch_value("select 1 from tombstones where uid = ?", uid))


def insert_tombstone(gallery: GalleryFile, tombstone: Tombstone) -> None:
    gallery.execute(
        "insert into tombstones (uid, kind, person_uid) values (?, ?, ?) on conflict do nothing",
        *tombstone,
    )


def read_person_record(gallery: GalleryFile, person_id: int) -> PersonRecord:
    query = """select uid, name, name_version, consent_note, consent_expiry, consent_version
               from people where id = ?"""
    return PersonRecord(*gallery.fetch_rows(query, person_id)[0])


def write_person_record(
    gallery: GalleryFile, record: PersonRecord, person_id: int | None = None
) -> int:
    """Update the row `person_id`, or else insert one. Returns its id."""
    keys = {"key": make_name_key(record.name), "search_key": make_search_key(record.name)}
    if person_id is None:
        return gallery.insert_row("people", **asdict(record), **keys, entity_key=record.uid)
    gallery.update_row("people", person_id, **asdict(record), **keys)
    return person_id


def join_person_records(*records: PersonRecord) -> PersonRecord:
    """The highest version of each register. The uid is that of the winning name.

    Ties are broken by value, not by device, so that cloned devices need no id of their own.
    """
    named = max(records, key=lambda record: (record.name_version, record.name, record.uid))
    consenting = max(
        records,
        key=lambda record: (
            record.consent_version,
            record.consent_expiry or "",
            record.consent_note or "",
        ),
    )
    return replace(
        named,
        consent_note=consenting.consent_note,
        consent_expiry=consenting.consent_expiry,
        consent_version=consenting.consent_version,
    )
