"""Writes a running service's events to the visit log."""

import json
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ..arrays import Array
from ..vision.model_file import ModelFile
from . import clock
from .codec import encode_jpeg, encode_time, encode_vector
from .embedder import register_embedder
from .erasure import delete_visits
from .identity import find_person_by_id, has_tombstone
from .retention import evict_images, expire_visits, get_keep_days
from .store import Gallery

EXPIRY_INTERVAL_SECONDS = 60.0
MIN_CLOCK_STEP_SECONDS = 60.0
"""A smaller change of the system clock does not move stored visits."""
_RESULT_FIELDS = "score", "threshold", "reason", "is_live"


class VisitFace(NamedTuple):
    """A visit's best crop (112x112 BGR) and its quality, with the visit's pooled embedding."""

    crop: Array
    vector: Array
    quality: float


@dataclass
class _ClockSegment:
    """The visits that this process dated by one setting of the system clock."""

    is_synchronized: bool
    pending_shift: float = 0.0
    """The sum of the clock's steps that these visits have not followed."""
    is_used: bool = False
    id: int = field(default_factory=lambda: secrets.randbits(62))


class VisitRecorder:
    """Thread-safe. It holds no row ids between calls, so a failed call can be repeated."""

    def __init__(self, gallery: Gallery, model: ModelFile) -> None:
        self._gallery, self._model, self._lock = gallery, model, threading.Lock()
        self._segments = [_ClockSegment(clock.is_clock_synchronized())]
        self._steady_since = self._last_save_time = clock.get_uptime()
        self._clock_offset = clock.get_system_time() - self._steady_since
        self._last_step, self._last_expiry_time = 0.0, -float("inf")

    def record_event(
        self,
        event: Mapping[str, Any],
        *,
        person_id: int | None = None,
        nearest_id: int | None = None,
        face: VisitFace | None = None,
    ) -> None:
        """Store `event`, an `Event.to_json()` object, in one transaction."""
        gallery = self._gallery
        with self._lock:
            if not get_keep_days(gallery):
                return
            reading = self._follow_clock()
            event_time = self._correct_time(datetime.fromisoformat(event["time"]), reading)
            with gallery.write_transaction():
                if has_tombstone(gallery, event["visit_id"]):
                    return
                visit_id = self._get_or_create_visit(event, event_time, reading)
                if person_id and not (person_id := find_person_by_id(gallery, person_id)):
                    delete_visits(gallery, [visit_id])  # The person was forgotten a moment ago.
                    return
                stored_time = encode_time(clock.to_datetime(event_time))
                self._update_visit(visit_id, event, stored_time, person_id, nearest_id)
                gallery.insert_row(
                    "events",
                    visit_id=visit_id,
                    time=stored_time,
                    box=json.dumps(event["box"]),
                    **{key: event.get(key) for key in ("event", "frame", "track", *_RESULT_FIELDS)},
                )
                if face:
                    self._store_face(visit_id, face)
                clock.save_clock(gallery, reading)

    def _get_or_create_visit(
        self, event: Mapping[str, Any], event_time: float, reading: clock.ClockReading
    ) -> int:
        query = "select id from visits where uid = ?"
        if visit_id := self._gallery.fetch_value(query, event["visit_id"]):
            return int(visit_id)
        started = encode_time(clock.to_datetime(event_time))
        log_time = event_time + reading.log_time - reading.system_time
        self._segments[-1].is_used = True
        return self._gallery.insert_row(
            "visits",
            uid=event["visit_id"],
            camera=event["camera"],
            started=started,
            ended=started,
            log_time=encode_time(clock.to_datetime(log_time)),
            clock_segment=self._segments[-1].id,
            outcome="unknown",
        )

    def _update_visit(
        self,
        visit_id: int,
        event: Mapping[str, Any],
        stored_time: str,
        person_id: int | None,
        nearest_id: int | None,
    ) -> None:
        gallery = self._gallery
        columns: dict[str, Any] = {"ended": stored_time}
        ((is_edited, named_id),) = gallery.fetch_rows(
            "select is_edited, person_id from visits where id = ?", visit_id
        )
        # A user's edit outranks later events, and an event without a name never removes one.
        if not is_edited and (person_id or not named_id):
            columns |= {key: event.get(key) for key in _RESULT_FIELDS}
            columns["person_id"] = person_id
            if nearest_id:
                columns["nearest_person_id"] = find_person_by_id(gallery, nearest_id)
            if person_id or event["event"] != "left":
                columns["outcome"] = "recognized" if person_id else event["event"]
        gallery.update_row("visits", visit_id, **columns)

    def _store_face(self, visit_id: int, face: VisitFace) -> None:
        self._gallery.execute(
            "replace into visit_images values (?, ?, ?, ?, ?)",
            visit_id,
            float(face.quality),
            register_embedder(self._gallery, self._model),
            encode_vector(face.vector),
            encode_jpeg(face.crop),
        )
        evict_images(self._gallery)

    def _correct_time(self, event_time: datetime, reading: clock.ClockReading) -> float:
        """An event that was queued before a step of the clock follows that step."""
        seconds = event_time.timestamp()
        age = reading.system_time - seconds
        was_queued = abs(age - self._last_step) < min(abs(age), clock.TOLERANCE_SECONDS)
        return seconds + self._last_step if was_queued else seconds

    def _follow_clock(self) -> clock.ClockReading:
        """Move this process's visits when the system clock is set, as NTP does after a boot."""
        uptime, is_synchronized = clock.get_uptime(), clock.is_clock_synchronized()
        step = clock.get_system_time() - uptime - self._clock_offset
        self._clock_offset += step
        if abs(step) > MIN_CLOCK_STEP_SECONDS:
            self._last_step, self._steady_since = step, uptime
            self._segments = [segment for segment in self._segments if segment.is_used]
            for segment in self._segments:
                segment.pending_shift += step
            self._segments.append(_ClockSegment(is_synchronized))
        elif uptime - self._steady_since > clock.TOLERANCE_SECONDS:
            self._last_step = 0.0
        self._segments[-1].is_synchronized |= is_synchronized
        for segment in self._segments:
            # An unsynchronized clock does not overrule a synchronized one.
            if abs(segment.pending_shift) > MIN_CLOCK_STEP_SECONDS and (
                is_synchronized or not segment.is_synchronized
            ):
                self._shift_visits(segment)
        return clock.read_clock(self._gallery, uptime - self._steady_since)

    def _shift_visits(self, segment: _ClockSegment) -> None:
        shifted = "strftime('%Y-%m-%dT%H:%M:%f+00:00', {}, ?1)".format
        with self._gallery.write_transaction():
            for statement in (
                f"""update visits set started = {shifted("started")}, ended = {shifted("ended")}
                    where clock_segment = ?2""",
                f"""update events set time = {shifted("time")}
                    where visit_id in (select id from visits where clock_segment = ?2)""",
            ):
                self._gallery.execute(
                    statement, f"{segment.pending_shift:+.3f} seconds", segment.id
                )
        segment.pending_shift = 0.0

    def run_maintenance(self) -> None:
        """Follow the clock, and expire visits. Call it about once a second."""
        with self._lock:
            reading = self._follow_clock()
            if reading.uptime - self._last_expiry_time < EXPIRY_INTERVAL_SECONDS:
                return
            self._last_expiry_time = reading.uptime
            expire_visits(self._gallery, reading)
            # Without a trusted clock only the uptime counts, and a reboot would lose it.
            if (
                not reading.is_trusted
                and reading.uptime - self._last_save_time > clock.TOLERANCE_SECONDS
            ):
                self._last_save_time = reading.uptime
                clock.save_clock(self._gallery, reading)
