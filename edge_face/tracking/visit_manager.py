"""The life cycle of a camera's visits: when each one is announced, as what, and when it ends."""

from collections.abc import Callable

from ..arrays import Array
from ..capture.frame import Frame
from ..vision.detect import Detection
from ..vision.faces import FacePipeline
from ..vision.metadata import Model
from .config import PipelineConfig
from .events import EventName
from .face_motion import normalize_box
from .identification import is_name_taken, remove_name
from .identifier import Identifier
from .liveness import LivenessEvidence
from .spoof_filter import SpoofFilter
from .track import MIN_CLEAR_WIDTH, Track
from .tracker import Tracker
from .visit import Visit, get_decision_delay, is_first_observation_due

REPLACED_TIMEOUT = 0.45
"""Seconds after which a visit ends if another face has taken its position."""


class VisitManager:
    def __init__(
        self,
        face_pipeline: FacePipeline,
        identifier: Identifier,
        config: PipelineConfig,
        liveness_model: Model | None,
        emit_event: Callable[[EventName, Visit], None],
    ) -> None:
        """`liveness_model` is None if liveness is off."""
        self.visits: dict[Track, Visit] = {}
        self.tracker = Tracker(
            face_pipeline, identifier.associator, config, self._should_observe, self._is_ignored
        )
        self._identifier, self._emit_event = identifier, emit_event
        self._liveness_model, self._is_strict = liveness_model, config.liveness == "strict"
        self._spoof_filter = SpoofFilter()
        self.is_sparse = self._is_snapshot = False

    def _should_observe(self, track: Track, now: float) -> bool:
        visit = self.visits.get(track)
        return visit.is_observation_due(now) if visit else is_first_observation_due(track, now)

    def _is_ignored(self, image: Array, face: Detection) -> bool:
        return self._spoof_filter.memory.is_static_face(image, face)

    def update_visits(self, frame: Frame, is_sparse: bool) -> None:
        """If `is_sparse`, a person may be in only one frame."""
        now, self.is_sparse, self._is_snapshot = frame.timestamp, is_sparse, frame.is_snapshot
        if self._liveness_model is not None and not is_sparse:
            self._spoof_filter.screen_detector.update_screens(frame.image, now)
        self.tracker.update_tracks(frame, is_sparse)
        for track in [track for track in self.visits if track not in self.tracker.tracks]:
            self._close_visit(self.visits[track])
        is_gallery_changed = bool(self.tracker.tracks) and self._identifier.reload_index()
        for track in list(self.tracker.tracks):
            if track in self.tracker.tracks:
                self._update_visit(self._get_visit(track, frame), frame, is_gallery_changed)

    def _get_visit(self, track: Track, frame: Frame) -> Visit:
        box = normalize_box(track.face.box, frame.image)
        if track not in self.visits:
            model = self._liveness_model
            evidence = LivenessEvidence(model, frame, track.face.box) if model else None
            self.visits[track] = Visit(track, track.number, box, box, evidence)
        self.visits[track].box = box
        return self.visits[track]

    def _update_visit(self, visit: Visit, frame: Frame, is_gallery_changed: bool) -> None:
        track, now, identifier = visit.track, frame.timestamp, self._identifier
        is_observed = track.last_observation is not visit.matched_observation
        if is_observed and track.last_observation is not None:
            visit.matched_observation = track.last_observation
            visit.update_peak_quality(track.last_observation)
        if visit.status != "recognized":
            if is_observed or is_gallery_changed:
                identifier.update_match(visit, self.is_sparse, self._is_snapshot)
        elif (is_gallery_changed and not identifier.follow_gallery_change(visit)) or (
            is_observed and not identifier.verify_name(visit, self.is_sparse)
        ):
            self._close_visit(visit)
            if track.is_visible:
                new_track = self.tracker.restart_track(track, frame)
                self._update_visit(self._get_visit(new_track, frame), frame, False)
            else:
                self.tracker.remove_track(track)
            return
        is_waiting = visit.status is None and self._get_outcome(visit, now, False) is not None
        self._spoof_filter.collect_evidence(visit, frame, is_observed, is_waiting)
        if visit.evidence and visit.evidence.is_static(is_final=False):
            self._end_visit(visit, now)
        elif track.is_visible and track.unverified_since is None:
            self._decide_visit(visit, now, is_final=False)

    def _get_outcome(self, visit: Visit, now: float, is_final: bool) -> EventName | None:
        """The event that the visit deserves if it is live."""
        if visit.match.person is not None:
            others = [
                other.match
                for track, other in self.visits.items()
                if track.is_visible and other.status == "recognized" and other is not visit
            ]
            if not is_name_taken(visit.match, others):
                return "recognized"
            visit.match = remove_name(visit.match, "ambiguous")
        if visit.is_unknown(now, is_final, self.is_sparse):
            return "unknown"
        return "inconclusive" if is_final and visit.is_significant(self.is_sparse) else None

    def _decide_visit(self, visit: Visit, now: float, is_final: bool) -> None:
        if visit.status == "recognized":
            return
        outcome = self._get_outcome(visit, now, is_final)
        if (evidence := visit.evidence) is not None:
            is_live = self._spoof_filter.classify_visit(visit, evidence, now, is_final)
            if is_live is False:
                self._decide_spoof(visit, now, is_final)
                return
            if not is_final and not (evidence.has_moved and evidence.is_complete):
                return
            if outcome == "recognized" and self._is_strict and not is_live:
                outcome = "inconclusive" if is_final else None
            if visit.status != "spoof" or outcome in ("recognized", "unknown"):
                visit.is_live = is_live
        if outcome in (None, visit.status) or (outcome == "inconclusive" and visit.status):
            return
        visit.status = outcome
        if outcome == "recognized":
            visit.naming_template = visit.track.template
            if self._continue_earlier_visit(visit):
                return
        self._report_status(visit)

    def _decide_spoof(self, visit: Visit, now: float, is_final: bool) -> None:
        """The verdict waits while the face approaches, because a nearer view may reverse it."""
        is_stable = (
            now - visit.track.approach_time >= get_decision_delay(visit.track) or self._is_snapshot
        )
        # A distant person who sits still, or is blurred, must not raise an alert.
        is_near = any(item.width >= MIN_CLEAR_WIDTH for item in visit.track.best)
        is_significant = is_near and visit.is_significant(self.is_sparse)
        if visit.status != "spoof" and is_significant and (is_final or is_stable):
            visit.status, visit.is_live = "spoof", False
            if self._spoof_filter.register_spoof(visit, now) or visit.is_reported:
                self._report_status(visit)

    def _report_status(self, visit: Visit) -> None:
        if visit.status is not None:
            visit.is_reported = True
            self._emit_event(visit.status, visit)

    def _continue_earlier_visit(self, visit: Visit) -> bool:
        """Take over the open visit of the same person, whose track could not be reassociated."""
        for track, earlier in self.visits.items():
            if (
                not visit.is_reported
                and not track.is_visible
                and earlier is not visit
                and earlier.status == "recognized"
                and earlier.match.person == visit.match.person
            ):
                visit.number, visit.is_reported = earlier.number, True
                del self.visits[track]
                self.tracker.remove_track(track)
                return True
        return False

    def end_visits(self, now: float, timeout: float) -> None:
        """End the visits whose faces have not been seen for `timeout` seconds."""
        for track in list(self.visits):
            limit = min(timeout, REPLACED_TIMEOUT) if track.is_replaced else timeout
            if track in self.visits and now - track.last_seen_time >= limit:
                self._end_visit(self.visits[track], now)

    def _end_visit(self, visit: Visit, now: float) -> None:
        evidence = visit.evidence
        is_static = evidence is not None and evidence.is_static(is_final=True)
        if visit.status is None or not is_static:
            self._decide_visit(visit, now, is_final=True)
        if is_static and evidence:
            self._spoof_filter.memory.add_static_face(evidence.motion.reference)
        self._close_visit(visit)
        self.tracker.remove_track(visit.track)

    def _close_visit(self, visit: Visit) -> None:
        del self.visits[visit.track]
        if visit.is_reported:
            self._emit_event("left", visit)
