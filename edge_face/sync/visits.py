"""Storing a device's visits on the server, and expiring them there."""

import json
import socket

from ..gallery.replication import VisitRecord
from .driver import Connection
from .upload import OwnerMap

_UPDATED_COLUMNS = (
    *("started", "ended", "outcome", "person_uid", "score", "threshold", "reason", "is_live"),
    *("is_edited", "events", "keep_days", "expires", "version"),
)
# A clone or a restored device can hold an older version of a visit that is on the server.
_UPSERT_VISITS = f"""
    insert into visits (uid, device, camera, {", ".join(_UPDATED_COLUMNS)})
    select uid, %(device)s, camera, started, ended, outcome, person_uid, score, threshold, reason,
           is_live, is_edited, events, keep_days,
           now() + make_interval(secs => (item->>'remaining_seconds')::float8), version
    from jsonb_array_elements(%(visits)s::jsonb) as item,
         jsonb_populate_record(null::visits, item) as v
    where not exists (select from visit_tombstones where uid = v.uid)
    on conflict (uid) do update
    set {", ".join(f"{column} = excluded.{column}" for column in _UPDATED_COLUMNS)}
    where excluded.version > visits.version"""


def upload_visits(connection: Connection, visits: list[VisitRecord], owners: OwnerMap) -> int:
    """Returns how many visits were new or changed. Call it in a write transaction."""
    rows, removed_uids = [], []
    for visit in visits:
        owner_uid = visit.person_uid and owners[visit.person_uid]
        if visit.remaining_seconds <= 0 or (visit.person_uid and not owner_uid):
            removed_uids.append(visit.uid)
        else:
            camera = visit.camera.replace("\0", "")  # PostgreSQL's text cannot hold NUL.
            rows.append(visit._replace(person_uid=owner_uid, camera=camera)._asdict())
    if removed_uids:
        connection.execute("delete from visits where uid = any(%b)", [removed_uids])
    if not rows:
        return 0
    parameters = {"device": socket.gethostname(), "visits": json.dumps(rows)}
    return connection.execute(_UPSERT_VISITS, parameters).rowcount


def expire_visits(connection: Connection) -> None:
    """By the server's clock. Call it in a write transaction."""
    connection.execute("delete from visits where expires <= now()")
