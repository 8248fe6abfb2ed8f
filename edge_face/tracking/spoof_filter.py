"""Classifies visits as live or spoof, from their own evidence and from the camera's history."""

from ..capture.frame import Frame
from .liveness import LivenessEvidence
from .screens import ScreenDetector
from .spoof_memory import SpoofMemory
from .visit import Visit


class SpoofFilter:
    def __init__(self) -> None:
        self.memory, self.screen_detector = SpoofMemory(), ScreenDetector()

    def _is_on_screen(self, visit: Visit) -> bool:
        return self.screen_detector.find_screen(visit.first_box, visit.box) is not None

    def collect_evidence(
        self, visit: Visit, frame: Frame, is_observed: bool, is_waiting: bool
    ) -> None:
        """Run the network with each embedding, and on each frame while an event waits for it."""
        evidence, track = visit.evidence, visit.track
        # An unverified face may be someone else's, passing in front of a portrait.
        if (
            evidence is None
            or track.last_seen_time != frame.timestamp
            or track.unverified_since is not None
        ):
            return
        is_decided = visit.status == "recognized" or evidence.classify() is True
        is_due = is_observed or (is_waiting and not evidence.is_complete)
        is_due = is_due and bool(track.best) and not is_decided and not self._is_on_screen(visit)
        evidence.update_evidence(frame, track.face.box, should_run_network=is_due)

    def classify_visit(
        self, visit: Visit, evidence: LivenessEvidence, now: float, is_final: bool
    ) -> bool | None:
        """Whether the visit is live; None if the evidence is insufficient."""
        if evidence.is_static(is_final) or self._is_on_screen(visit):
            return False
        if is_final and not evidence.has_moved and self.memory.find_static_face(visit.box):
            return False  # A known portrait, which was partly covered.
        if (is_live := evidence.classify(is_final)) is not None:
            return is_live
        # The burden of proof is reversed for a face that was, or is where others were, a spoof.
        is_suspect = visit.status == "spoof" or (
            (is_final or evidence.is_complete)
            and self.memory.has_repeated_spoofs(visit.first_box, now)
            and self.memory.has_repeated_spoofs(visit.box, now)
        )
        return False if is_suspect else None

    def register_spoof(self, visit: Visit, now: float) -> bool:
        """Remember a spoof. Returns whether it is new, and so deserves an event."""
        if self.memory.find_static_face(visit.box):
            return False
        if screen := self.screen_detector.find_screen(visit.first_box, visit.box):
            was_reported, screen.is_reported = screen.is_reported, True
            return not was_reported
        is_repeated = self.memory.has_repeated_spoofs(visit.box, now)
        self.memory.add_spoof(visit.box, now)
        return not is_repeated
