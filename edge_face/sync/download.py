"""Reading the server's records, in the order of their commits."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

from ..gallery.changes import ChangeSet
from ..gallery.records import Embedding, Link, PersonRecord, Sample, SampleRecord, Tombstone
from .driver import Connection

BATCH_SIZE = 1000
"""Records per batch: about 6 MB of crops."""
PERSON_COLUMNS = "name, name_version, consent_note, consent_expiry::text, consent_version"

SampleFilter: TypeAlias = Callable[[dict[str, str]], list[str]]
"""Given the owner of each sample by uid, returns the uids that the device needs."""

_SELECT_CHANGES = " union all ".join(
    f"""(select sequence, '{table}', {columns} from {table}
         where sequence > %(since)s order by sequence limit %(limit)s)"""
    for table, columns in {
        "people": "uid, null, null",
        "samples": "uid, person_uid, null",
        "tombstones": "uid, person_uid, kind",
        "links": "first_uid, second_uid, null",
    }.items()
)


def _read_samples(
    connection: Connection, uids: list[str], damaged_uids: list[str]
) -> list[SampleRecord]:
    embeddings: dict[str, dict[str, Embedding]] = defaultdict(dict)
    for uid, model_digest, *values in connection.execute(
        """select sample_uid, model_digest, vector, quality, model_name from vectors
           where sample_uid = any(%b)""",
        [uids],
        binary=True,
    ).fetchall():
        embeddings[uid][model_digest] = Embedding(*values)
    records = []
    for uid, person_uid, digest, crop, quality, *values in connection.execute(
        """select uid, person_uid, digest, crop, quality, is_them, lighting, added, uid
           from samples where uid = any(%b) order by sequence""",
        [uids],
        binary=True,
    ).fetchall():
        if (sample := Sample(crop, quality, embeddings[uid], *values)).digest == digest:
            records.append(SampleRecord(person_uid, sample))
        else:
            damaged_uids.append(uid)
    return records


def download_changes(
    connection: Connection, since: int, select_samples: SampleFilter, damaged_uids: list[str]
) -> ChangeSet:
    """The next batch after the sequence number `since`. Call it in a read transaction.

    Samples whose crops do not match their digests are appended to `damaged_uids` instead.
    """
    changes, person_uids, owners = ChangeSet(sequence=since), [], {}
    rows = connection.execute(
        f"{_SELECT_CHANGES} order by sequence limit %(limit)s",
        {"since": since, "limit": BATCH_SIZE},
    )
    for sequence, table, uid, other_uid, kind in rows.fetchall():
        changes.sequence = sequence
        if table == "people":
            person_uids.append(uid)
        elif table == "samples":
            owners[uid] = other_uid
        elif table == "tombstones":
            changes.tombstones.append(Tombstone(uid, kind, other_uid))
        else:
            changes.links.append(Link(uid, other_uid))
    if sample_uids := select_samples(owners):
        changes.samples = _read_samples(connection, sample_uids, damaged_uids)
    if person_uids := person_uids + [owners[uid] for uid in sample_uids]:
        query = f"select uid, {PERSON_COLUMNS} from people where uid = any(%b) order by sequence"
        changes.people = [PersonRecord(*row) for row in connection.execute(query, [person_uids])]
    return changes
