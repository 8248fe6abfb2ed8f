"""Suppression of repeated notifications about one person."""

from collections.abc import Callable
from dataclasses import dataclass

from ..tracking.events import BestCrop, Event, FrameResult

DEFAULT_COOLDOWN_SECONDS = 60.0
MAX_VISITOR_COUNT = 500
"""Bounds memory under a long cooldown. An evicted visitor is notified again."""
FaceComparator = Callable[[BestCrop, BestCrop, int], bool]
"""Takes two faces, and the number of visitors with whom the second is being compared."""


@dataclass
class _Visitor:
    announcement: Event
    """The event that was notified. Later visits are compared with it alone, to prevent drift."""
    visit_ids: set[str]
    """The open visits, during which the cooldown does not run."""
    last_seen_seconds: float


class Cooldown:
    """Selects the events to notify, for one camera. Not thread-safe.

    A visit is a repeat if the same person, with the same kind of event, was in view during the
    last `seconds` of the source's clock. All of its events are then suppressed, `left` included.
    People without a name are compared by `is_same_face`.
    """

    def __init__(self, seconds: float, is_same_face: FaceComparator) -> None:
        self._seconds, self._is_same_face = seconds, is_same_face
        self._visitors: list[_Visitor] = []
        self._notified_visit_ids: set[str] = set()
        self._now = 0.0

    def select_events(self, result: FrameResult) -> list[Event]:
        if not self._seconds:
            return result.events
        if result.frame is not None:
            self._now = result.frame.timestamp
        return [event for event in result.events if self._register_event(event)]

    def _register_event(self, event: Event) -> bool:
        """Update the visitors, and return whether to notify `event`."""
        self._visitors = [
            visitor
            for visitor in self._visitors[-MAX_VISITOR_COUNT:]
            if visitor.visit_ids or self._now - visitor.last_seen_seconds < self._seconds
        ]
        if event.event == "left":
            return self._end_visit(event.visit_id)
        for visitor in self._visitors:
            if self._is_repeat(visitor.announcement, event):
                visitor.visit_ids.add(event.visit_id)
                return False
        self._visitors.append(_Visitor(event, {event.visit_id}, self._now))
        self._notified_visit_ids.add(event.visit_id)
        return True

    def _end_visit(self, visit_id: str) -> bool:
        for visitor in self._visitors:
            if visit_id in visitor.visit_ids:
                visitor.visit_ids.remove(visit_id)
                visitor.last_seen_seconds = self._now
        was_notified = visit_id in self._notified_visit_ids
        self._notified_visit_ids.discard(visit_id)
        return was_notified

    def _is_repeat(self, earlier: Event, event: Event) -> bool:
        if earlier.event != event.event:
            return False
        if event.event == "recognized":
            return earlier.person_id == event.person_id
        if earlier.best_crop is None or event.best_crop is None:
            return False
        return self._is_same_face(earlier.best_crop, event.best_crop, len(self._visitors))
