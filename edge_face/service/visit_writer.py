"""Writes events to the visit log on its own thread, so that a slow card delays no camera."""

import logging
import threading
from collections import deque
from dataclasses import dataclass, field

from ..errors import GalleryBusyError, GalleryError, OutputError
from ..gallery.store import Gallery
from ..gallery.visit_recorder import VisitFace, VisitRecorder
from ..text import format_count
from ..tracking.events import Event
from ..vision.model_file import ModelFile

MAX_PENDING_EVENTS = 1000
"""Each can hold a 37 kB crop. Beyond this count, new events are not logged."""
MAX_EVENTS_PER_COMMIT = 100
"""A commit costs far more than its events, above all on an SD card."""
CLOSE_TIMEOUT_SECONDS = 5.0
"""Half of the systemd unit's `TimeoutStopSec`."""
MAINTENANCE_INTERVAL_SECONDS = 1.0
"""Also the interval between retries of a failed write."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PendingWrite:
    event: Event
    is_settled: threading.Event = field(default_factory=threading.Event)
    """Set when the event is in the log, or when the log is known to be failing."""


class VisitWriter:
    """Writes in order, and retries a failed write until it succeeds or the writer closes."""

    def __init__(self, gallery: Gallery, model: ModelFile) -> None:
        self._gallery, self._recorder = gallery, VisitRecorder(gallery, model)
        self._pending: deque[PendingWrite] = deque()
        self._wake, self._is_closing = threading.Event(), False
        self._dropped_count, self._last_error = 0, ""
        self._thread = threading.Thread(target=self._run, name="visit writer", daemon=True)
        self._thread.start()

    def submit(self, event: Event) -> PendingWrite:
        write = PendingWrite(event)
        if len(self._pending) < MAX_PENDING_EVENTS:
            self._pending.append(write)
        else:
            self._dropped_count += 1
            write.is_settled.set()
        self._wake.set()
        return write

    def _record_event(self, event: Event) -> None:
        best = event.best_crop
        self._recorder.record_event(
            event.to_json(),
            person_id=event.person_id,
            nearest_id=event.nearest_person_id,
            face=VisitFace(best.crop, best.vector, best.quality) if best else None,
        )

    def _write_pending(self) -> None:
        while self._pending:
            # After a failure, single events isolate one that can never be written.
            count = 1 if self._last_error else min(len(self._pending), MAX_EVENTS_PER_COMMIT)
            try:
                with self._gallery.write_transaction():
                    for index in range(count):
                        self._record_event(self._pending[index].event)
            except Exception as error:
                if count == 1 and not isinstance(error, GalleryError):
                    self._pending.popleft().is_settled.set()
                    self._dropped_count += 1
                raise
            for _ in range(count):
                self._pending.popleft().is_settled.set()
            if self._last_error:
                log.warning("The visit log is being written again.")
                self._last_error = ""

    def _report_failure(self, error: Exception) -> None:
        if str(error) != self._last_error:
            log.warning("The visit log cannot be written, and will be retried: %s", error)
        self._last_error = str(error)
        if not isinstance(error, GalleryBusyError):  # A lock is worth waiting for.
            for write in self._pending.copy():
                write.is_settled.set()

    def _run(self) -> None:
        while True:
            self._wake.clear()
            is_last_attempt = self._is_closing
            # Maintenance detects a step of the clock, so it precedes the events dated after it.
            for task in self._recorder.run_maintenance, self._write_pending:
                try:
                    task()
                except Exception as error:  # One failure must not end months of logging.
                    self._report_failure(error)
            if is_last_attempt:
                return
            self._wake.wait(MAINTENANCE_INTERVAL_SECONDS)

    def close(self) -> None:
        """Raise `OutputError` if any event is still not in the log after a last attempt."""
        self._is_closing = True
        self._wake.set()
        self._thread.join(CLOSE_TIMEOUT_SECONDS)
        if lost_count := self._dropped_count + len(self._pending):
            message = f"{format_count(lost_count, 'event')} could not be logged."
            raise OutputError(f"{message} {self._last_error}".strip())
