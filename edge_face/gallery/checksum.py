"""The checksum of an export. Crops are not part of it: each has its own digest."""

import hashlib
import sqlite3

# Released exports hold a checksum of exactly these rows, so an entry can never change.
_QUERIES_BY_FORMAT = {
    1: (
        "select id, name from people order by id",
        "select id, person_id, added, quality, is_them, hex(setting), digest from samples "
        "order by id",
        "select id, digest from models order by id",
        "select sample_id, model_id, hex(vector) from vectors order by 1, 2",
    ),
    2: (
        "select id, uid, name, name_version, consent_note, consent_expiry, consent_version "
        "from people order by id",
        "select id, uid, person_id, added, quality, is_them, hex(setting), digest from samples "
        "order by id",
        "select id, digest from models order by id",
        "select sample_id, model_id, quality, hex(vector) from vectors order by 1, 2",
        "select uid, kind, person_uid from tombstones order by id",
        "select first_uid, second_uid from links order by id",
    ),
}


def compute_checksum(connection: sqlite3.Connection, format_version: int = 2) -> str:
    digest = hashlib.sha256()
    for query in _QUERIES_BY_FORMAT[format_version]:
        for row in connection.execute(query):
            digest.update("\t".join(map(str, row)).encode() + b"\n")
    return digest.hexdigest()


def read_checksum(connection: sqlite3.Connection) -> str | None:
    """The checksum that an export states, or None for a gallery that is not an export."""
    if not connection.execute("select 1 from sqlite_master where name = 'export'").fetchall():
        return None
    return str(connection.execute("select max(checksum) from export").fetchall()[0][0])
