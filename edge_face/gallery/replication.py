"""The gallery's side of a synchronization: its cursors, and its visits without their images."""

import json
import math
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

from . import clock
from .database import GalleryFile
from .identity import IN_JSON_LIST
from .retention import SECONDS_PER_DAY, SYNC_PROPERTY, get_keep_days
from .samples import read_sample_record
from .visits import EVENT_IS_NAMED, EVENT_REASON

_EVENT_KEYS = (
    *("number", "time", "event", "frame", "track", "is_named", "score", "box", "threshold"),
    *("is_live", "reason"),
)


@dataclass(frozen=True)
class SyncState:
    """Stored in the gallery, so that a clone or a restored copy has cursors that match its rows."""

    generation: int = 0
    """Incremented when the server has lost records."""
    commit_uid: str | None = None
    """A commit on the server that follows everything that was downloaded or uploaded."""
    download_sequence: int = 0
    upload_sequence: int = 0
    is_join_pending: bool = False
    has_namesakes: bool = False

    @property
    def origin(self) -> str:
        """Marks downloaded records. Those of an earlier generation are uploaded again."""
        return f"server {self.generation}"

    def restart(self) -> Self:
        return replace(
            self,
            generation=self.generation + 1,
            commit_uid=None,
            download_sequence=0,
            upload_sequence=0,
        )


class VisitRecord(NamedTuple):
    uid: str
    camera: str
    started: str
    ended: str
    outcome: str
    person_uid: str | None
    score: float | None
    threshold: float | None
    reason: str | None
    is_live: int | None
    is_edited: int
    version: int
    """The sequence number of its last change, which an unmodified copy in a clone keeps."""
    events: list[dict[str, Any]]
    keep_days: float
    remaining_seconds: float
    """The time until it expires. As a duration, it does not depend on the device's date."""


def read_sync_state(gallery: GalleryFile) -> SyncState:
    return SyncState(**gallery.get_property(SYNC_PROPERTY, {}))


def write_sync_state(gallery: GalleryFile, state: SyncState) -> None:
    gallery.set_property(SYNC_PROPERTY, asdict(state))


def list_needed_samples(gallery: GalleryFile, owners: dict[str, str]) -> list[str]:
    """The sample uids in `owners`, except those that are stored intact under that person uid."""
    query = f"select id from samples where uid {IN_JSON_LIST}"
    with gallery.read_transaction():
        sample_ids = gallery.fetch_column(query, json.dumps(list(owners)))
        records = filter(None, (read_sample_record(gallery, key) for key in sample_ids))
        stored_owners = {sample.uid: person_uid for person_uid, sample in records}
    return [uid for uid, owner_uid in owners.items() if stored_owners.get(uid) != owner_uid]


def _replace_infinities(values: list[Any]) -> list[Any]:
    """JSON has no infinity."""
    return [None if isinstance(value, float) and math.isinf(value) else value for value in values]


def _read_events(gallery: GalleryFile, visit_id: int) -> list[dict[str, Any]]:
    rows = gallery.fetch_rows(
        f"""select events.id, time, event, frame, track, {EVENT_IS_NAMED}, events.score, box,
                   events.threshold, events.is_live, {EVENT_REASON}
            from events join visits on visits.id = visit_id
            where visit_id = ? order by events.id""",
        visit_id,
    )
    events = [dict(zip(_EVENT_KEYS, _replace_infinities(row), strict=True)) for row in rows]
    return [event | {"box": json.loads(event["box"])} for event in events]


def read_visit_records(
    gallery: GalleryFile, visit_ids: list[int], server_time: datetime
) -> tuple[list[VisitRecord], set[int]]:
    """The visits, and the ids of their people. `server_time` can confirm the system clock."""
    reading, keep_days = clock.read_clock(gallery), get_keep_days(gallery)
    is_confirmed = abs(reading.system_time - server_time.timestamp()) <= clock.TOLERANCE_SECONDS
    now = reading.system_time if is_confirmed else reading.log_time
    start_column = "max(started, log_time)" if is_confirmed else "log_time"
    rows = gallery.fetch_rows(
        f"""select visits.id, person_id, {start_column}, visits.uid, camera, started, ended,
                   outcome, people.uid, score, threshold, reason, is_live, is_edited,
                   (select sequence from changes where table_name = 'visits' and row_id = visits.id)
            from visits left join people on people.id = person_id where visits.id {IN_JSON_LIST}""",
        json.dumps(visit_ids),
    )
    records = []
    for visit_id, _, start_time, *values in rows:
        age = max(0.0, now - datetime.fromisoformat(start_time).timestamp())
        values += _read_events(gallery, visit_id), keep_days, keep_days * SECONDS_PER_DAY - age
        records.append(VisitRecord._make(_replace_infinities(values)))
    return records, {row[1] for row in rows if row[1]}
