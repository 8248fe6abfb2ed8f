"""One camera's pipeline: it selects the frames to process, and reports their visits as events."""

import math
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta

from ..capture.frame import Frame
from ..gallery.matching import Index, Match
from ..vision.faces import FacePipeline, round_box
from ..vision.liveness import load_liveness_model
from ..vision.metadata import Model
from .config import PipelineConfig
from .events import Event, EventName, FrameResult, TrackedFace
from .identification import get_quality_reason, remove_name
from .identifier import Identifier
from .rotation_hint import RotationChecker
from .search import TIMESTAMP_TOLERANCE, get_slot_index
from .visit import Visit
from .visit_manager import VisitManager

DEFAULT_MAX_FPS = 8.0
VISIT_TIMEOUT = 2.0
"""Seconds for which a face may be hidden without ending its visit."""
TIMEOUT_FRAME_COUNT = 2.5
"""The timeout in frame intervals, if that is longer."""
SPARSE_INTERVAL, MAX_FRAME_INTERVAL = 0.4, 6.0
"""Seconds between frames from which motion cannot be followed, and beyond which they are not a
sequence."""


def _get_reported_match(visit: Visit) -> Match:
    if visit.status == "recognized":
        return visit.match
    if visit.status == "spoof":
        return Match(None, None, reason="spoof")
    reason = get_quality_reason(visit.track) or visit.match.reason or "low_quality"
    return remove_name(visit.match, reason)


class CameraPipeline:
    """Turns the frames of one camera into visits. One thread at a time may call it."""

    def __init__(
        self,
        face_pipeline: FacePipeline,
        get_index: Callable[[], Index],
        false_name_rate: float,
        config: PipelineConfig,
        liveness_model: Model | None = None,
    ) -> None:
        """`get_index` must not block, and must return one object until the gallery changes."""
        self._config, self._run_id = config, uuid.uuid4().hex
        self._manager = VisitManager(
            face_pipeline,
            Identifier(get_index, false_name_rate),
            config,
            None if config.liveness == "off" else liveness_model or load_liveness_model(),
            self._emit_event,
        )
        self._rotation_checker = RotationChecker(face_pipeline.detector)
        self._events: list[Event] = []
        self._start_time = datetime.now().astimezone()
        max_fps = config.max_fps or (math.inf if config.every_frame else DEFAULT_MAX_FPS)
        self._min_interval = self._frame_interval = 1 / max_fps
        self._frame_index, self._now = 0, 0.0
        self._due_time = self._processed_time = -math.inf
        self.hint: str | None = None
        """Advice for the user, which is set at most once."""

    def get_delay_seconds(self) -> float:
        """How long the caller should wait before it takes a camera's next frame."""
        return max(0.0, self._due_time - time.monotonic()) if self._config.is_realtime else 0.0

    def process_frame(self, frame: Frame | None) -> FrameResult:
        """Pass None while a camera has no new frame, so that open visits time out."""
        is_processed = False
        if frame is not None:
            is_next_frame = frame.index == self._frame_index + 1
            self._now, self._frame_index = frame.timestamp, frame.index
            if is_processed := self._schedule_frame(frame):
                self._update_visits(frame, is_next_frame)
        elif self._config.is_realtime:
            self._now = time.monotonic()
        if is_processed or frame is None:
            self._end_expired_visits()
        return self._build_result(frame, is_processed)

    def finish(self) -> FrameResult:
        """End the open visits."""
        if self._config.is_realtime:
            self._now = time.monotonic()
        self._manager.end_visits(self._now, -math.inf)
        return self._build_result(None, False)

    def _end_expired_visits(self) -> None:
        timeout = max(VISIT_TIMEOUT, TIMEOUT_FRAME_COUNT * self._frame_interval)
        self._manager.end_visits(self._now, timeout)

    def _schedule_frame(self, frame: Frame) -> bool:
        """Whether to process `frame`."""
        now, tracker = frame.timestamp, self._manager.tracker
        if frame.is_snapshot:
            return True
        if self._min_interval:
            if now + TIMESTAMP_TOLERANCE < self._due_time:
                return False
            self._due_time = (get_slot_index(now, self._min_interval) + 1) * self._min_interval
        return self._config.every_frame or bool(tracker.tracks) or tracker.searcher.is_due(now)

    def _update_visits(self, frame: Frame, is_next_frame: bool) -> None:
        manager, now = self._manager, frame.timestamp
        gap, self._processed_time = now - self._processed_time, now
        # While the scene is idle the source skips frames, so a gap does not show its frame rate.
        is_regular = (is_next_frame or manager.visits) and gap <= MAX_FRAME_INTERVAL
        self._frame_interval = gap if is_regular else self._min_interval
        if gap > MAX_FRAME_INTERVAL:
            self._end_expired_visits()
        manager.update_visits(frame, frame.is_snapshot or self._frame_interval >= SPARSE_INTERVAL)
        if manager.tracker.searcher.search_time == now:
            has_face = any(track.is_visible for track in manager.visits)
            if rotation := self._rotation_checker.check_frame(frame, has_face):
                self.hint = (
                    f"The faces are {'upside down' if rotation == 180 else 'sideways'}, so they "
                    f"cannot be recognized. Add --rotate {rotation} (the setting `rotate`), in "
                    "addition to any current rotation."
                )

    def _build_result(self, frame: Frame | None, is_processed: bool) -> FrameResult:
        events, self._events = self._events, []
        # A single detection may be false, and is shown only where no second one can be expected.
        is_single_shown = self._config.every_frame or self._manager.is_sparse
        faces = [
            TrackedFace(
                visit.number,
                round_box(track.face.box),
                visit.match.name
                if visit.status == "recognized" and track.unverified_since is None
                else None,
                visit.is_live,
                visit.status,
            )
            for track, visit in self._manager.visits.items()
            if track.is_visible and (track.detection_count > 1 or is_single_shown)
        ]
        is_idle = not self._manager.tracker.tracks
        return FrameResult(frame, faces, events, is_processed, is_idle, self._config.camera)

    def _get_event_time(self) -> datetime:
        if self._config.is_realtime:
            return datetime.now().astimezone() - timedelta(seconds=time.monotonic() - self._now)
        return self._start_time + timedelta(seconds=self._now)

    def _emit_event(self, name: EventName, visit: Visit) -> None:
        match = _get_reported_match(visit)
        self._events.append(
            Event(
                event=name,
                time=self._get_event_time(),
                frame=self._frame_index,
                track=visit.number,
                name=match.name,
                score=match.score,
                box=round_box(visit.track.face.box),
                camera=self._config.camera,
                visit_id=f"{self._run_id}-{visit.number}",
                threshold=match.threshold,
                is_live=visit.is_live,
                reason=match.reason,
                person_id=match.person,
                nearest_person_id=match.nearest,
                best_crop=visit.track.get_best_crop(),
            )
        )
