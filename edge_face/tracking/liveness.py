"""One visit's liveness: the network's logits, pooled over time and combined with motion."""

from collections import deque

from ..arrays import Array
from ..capture.frame import Frame
from ..vision.liveness import LIVE_LOGIT, SPOOF_LOGIT, estimate_liveness
from ..vision.metadata import Model
from .temporal import MotionEvidence

MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT = 2, 6
"""The logits that a decision requires, and the length of the sliding window that pools them."""
EARLY_DECISION_MARGIN = 1.0
"""The extra logit that a decision requires at `MIN_SAMPLE_COUNT`. It falls to 0 as samples grow."""
UNRELIABLE_WIDTH, RELIABLE_WIDTH = 24, 64
"""Face widths in pixels, between which the weight of a negative logit rises from 0 to 1."""
PLANAR_LOGIT = -1.0
"""Added to the pooled logit if the face moves as a plane."""
STATIC_TIMEOUT, FINAL_STATIC_TIMEOUT = 4.0, 2.0
"""Seconds after which a face that has never moved is static: in view, and as its track ends."""
MOTIONLESS_TIMEOUT, MOTIONLESS_CHECK_INTERVAL = 120.0, 5.0
"""Seconds after which a face that once moved is static, and seconds between those checks."""


class LivenessEvidence:
    def __init__(self, model: Model, frame: Frame, box: Array) -> None:
        self._model, self._is_snapshot = model, frame.is_snapshot
        self._logits: deque[float] = deque(maxlen=MAX_SAMPLE_COUNT)
        self.motion = MotionEvidence(frame.image, box, frame.timestamp)

    @property
    def has_moved(self) -> bool:
        """True for snapshots too, which must be decided without temporal evidence."""
        if self._is_snapshot or self.motion.has_moved:
            return True
        return self.motion.has_moved_slightly and self.classify() is True

    @property
    def is_complete(self) -> bool:
        """Whether the visit need not wait for more samples."""
        count = 1 if self._is_snapshot else MAX_SAMPLE_COUNT
        return len(self._logits) >= count or self.classify() is not None

    def is_static(self, is_final: bool) -> bool:
        timeout = FINAL_STATIC_TIMEOUT if is_final else STATIC_TIMEOUT
        return self.motion.still_seconds >= (MOTIONLESS_TIMEOUT if self.has_moved else timeout)

    def update_evidence(self, frame: Frame, box: Array, should_run_network: bool) -> None:
        """Optical flow runs until the face has moved and is classified, and rarely after that."""
        if should_run_network:
            logit = estimate_liveness(self._model, frame.image, box)
            # A distant face has too few pixels to show a print's texture, and must not be rejected.
            weight = float(box[2] - UNRELIABLE_WIDTH) / (RELIABLE_WIDTH - UNRELIABLE_WIDTH)
            self._logits.append(logit if logit > 0 else logit * min(1.0, max(0.0, weight)))
        elapsed = frame.timestamp - self.motion.update_time
        is_open = not self.has_moved or (should_run_network and not self.is_complete)
        if elapsed > 0 and (is_open or elapsed >= MOTIONLESS_CHECK_INTERVAL):
            self.motion.update_motion(frame.image, box, frame.timestamp)

    def classify(self, is_final: bool = False) -> bool | None:
        """Whether the face is live, by the samples so far; None if they are inconclusive."""
        count, is_final = len(self._logits), is_final or self._is_snapshot
        if count < (1 if is_final else MIN_SAMPLE_COUNT):
            return None
        logit = sum(self._logits) / count
        if self.motion.is_planar and not self._is_snapshot:
            logit += PLANAR_LOGIT
        missing_fraction = (MAX_SAMPLE_COUNT - count) / (MAX_SAMPLE_COUNT - MIN_SAMPLE_COUNT)
        margin = 0 if is_final else EARLY_DECISION_MARGIN * missing_fraction
        if logit > LIVE_LOGIT + margin:
            return True
        return False if logit < SPOOF_LOGIT - margin else None
