"""Format 2: ids that are unique across devices, tombstones, and a change log.

Every uid is derived from the row's content, so that two copies of a format 1 gallery get the
same uids when they are migrated separately.
"""

import hashlib
import re
import sqlite3
import unicodedata
import uuid
from pathlib import Path

from ..checksum import compute_checksum, read_checksum
from ..names import make_search_key

_NAMESPACE = uuid.UUID("8d0a54c1-6c43-4f0b-9f0e-0b6c1f6f2e52")
_REBUILT_TABLES = "events", "visits", "vectors", "samples", "people"
"""Children before parents."""
_REPLICATED_TABLES = "links", "tombstones", "people", "samples", "visits"
_REVISIONS_KEPT = 5000

_COPY_ROWS = """
insert into vectors
select sample_id, model_id, quality, vector from old_vectors join samples on id = sample_id;

insert into visits (id, uid, camera, started, ended, log_time, outcome, person_id, score, is_edited)
select id, derive_uid('visit', camera, started, id), camera, started,
       coalesce((select max(time) from old_events where visit_id = v.id), started), started,
       iif(person_id is null, 'unknown', 'recognized'), person_id,
       (select score from old_events where visit_id = v.id order by id desc),
       (person_id is not null)
       != exists (select 1 from old_events where visit_id = v.id and event = 'recognized')
from old_visits v;

insert into visit_images
select id, quality, model_id, vector, crop from old_visits where crop is not null;

insert into events (id, visit_id, time, event, frame, track, score, box) select * from old_events;

insert into properties
select 'keep_days', round(julianday(expires) - julianday(started), 6) from old_visits
order by 2 desc limit 1
"""


def _derive_uid(*parts: object) -> str:
    return str(uuid.uuid5(_NAMESPACE, "\t".join(map(str, parts))))


def _derive_entity_key(key: str) -> str:
    """The Home Assistant id that format 1 derived from a person's name."""
    ascii_key = unicodedata.normalize("NFKD", key).encode("ascii", "ignore").decode().lower()
    slug = "_".join(re.findall(r"[a-z0-9]+", ascii_key))[:24]
    return f"{slug}_{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:8]}".lstrip("_")


def _copy_people(connection: sqlite3.Connection) -> None:
    used_uids: set[str] = set()

    def claim_uid(key: str, *parts: object) -> str:
        # Format 1's import duplicated a renamed person, samples and timestamps included.
        uid = _derive_uid(*parts)
        uid = _derive_uid(*parts, key) if uid in used_uids else uid
        used_uids.add(uid)
        return uid

    people = connection.execute("select id, name, key from old_people order by id").fetchall()
    for person_id, name, key in people:
        samples = connection.execute(
            "select added, digest, id from old_samples where person_id = ? order by 1, 2",
            [person_id],
        ).fetchall()
        # The oldest sample identifies a person even if one copy has renamed them.
        uid = claim_uid(key, "person", *(samples[0][:2] if samples else [key]))
        connection.execute(
            """insert into people (id, uid, name, key, search_key, name_version, entity_key)
               values (?, ?, ?, ?, ?, 0, ?)""",
            [person_id, uid, name, key, make_search_key(name), _derive_entity_key(key)],
        )
        connection.executemany(
            """insert into samples
               select id, ?, person_id, added, quality, is_them, setting, digest, crop
               from old_samples where id = ?""",
            [(claim_uid(key, "sample", *sample[:2]), sample[2]) for sample in samples],
        )


def _create_triggers(connection: sqlite3.Connection) -> None:
    """Triggers, so that a change by any program reaches running loops and other devices."""
    owners = {
        "people": "{row}.id",
        "samples": "{row}.person_id",
        "vectors": "(select person_id from samples where id = {row}.sample_id)",
    }
    rows = {"insert": ["new"], "update": ["old", "new"], "delete": ["old"]}
    for table in *_REPLICATED_TABLES, "vectors":
        for operation in rows:
            body = ""
            if table in _REPLICATED_TABLES and operation != "insert":
                body += f"delete from changes where table_name = '{table}' and row_id = old.id;"
            if table in _REPLICATED_TABLES and operation != "delete":
                body += f"insert into changes (table_name, row_id) values ('{table}', new.id);"
            for row in rows[operation] if table in owners else []:
                owner = owners[table].format(row=row)
                body += f"insert into revisions (person_id) values ({owner});"
            connection.execute(
                f"create trigger {table}_{operation} after {operation} on {table} begin {body} end"
            )
    connection.execute(
        f"""create trigger revisions_insert after insert on revisions when new.number % 256 = 0
            begin delete from revisions where number < new.number - {_REVISIONS_KEPT}; end"""
    )


def migrate(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database  # Slow to import, and most processes migrate nothing.

    db = Database(connection, execute_plugins=False, recursive_triggers=False)
    stated_checksum = read_checksum(connection)
    is_intact_export = stated_checksum and stated_checksum == compute_checksum(connection, 1)
    connection.create_function("derive_uid", -1, _derive_uid)
    for table in "people", "samples":
        for trigger in db.table(table).triggers:
            connection.execute(f"drop trigger {trigger.name}")
    for table in _REBUILT_TABLES:
        db.rename_table(table, f"old_{table}")
    for index in "samples_summary", "visits_person", "events_visit":
        connection.execute(f"drop index {index}")
    db.table("old_events").create_index(["visit_id"])
    for statement in Path(__file__).with_suffix(".sql").read_text().split(";"):
        connection.execute(statement)
    # The ids of deleted rows stay unused: API clients may still hold them.
    connection.execute("update sqlite_sequence set name = substr(name, 5) where name glob 'old_*'")
    _copy_people(connection)
    for statement in _COPY_ROWS.split(";"):
        connection.execute(statement)
    for table in _REBUILT_TABLES:
        db.table(f"old_{table}").drop()
    db.table("revision").drop()
    for table in _REPLICATED_TABLES:
        connection.execute(
            f"insert into changes (table_name, row_id) select '{table}', id from {table}"
        )
    _create_triggers(connection)
    if is_intact_export:
        connection.execute("update export set checksum = ?", [compute_checksum(connection, 2)])
