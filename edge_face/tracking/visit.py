"""What is known and has been reported about one track's person, and when to act on it."""

import math
from dataclasses import dataclass, field

from ..arrays import Array
from ..gallery.matching import Match
from ..gallery.template import Template
from .events import EventName
from .identification import MIN_NAMING_COUNT, get_clear_times
from .liveness import LivenessEvidence
from .track import MIN_CLEAR_WIDTH, Observation, Track

NEAR_DELAY, DISTANT_DELAY = 0.6, 1.5
"""Seconds without improvement before `unknown` or `spoof` is emitted, for a face of `NEAR_WIDTH`
pixels and for a narrow one, whose approach is slower to show."""
NEAR_WIDTH = 100
NEAR_MATCH_DELAY = 3.0
"""The same, for a face that almost matches an enrolled person."""
MAX_UNKNOWN_DELAY = 8.0
"""Seconds of clear view after which a face is unknown even though it is still improving."""
QUALITY_STEP = 0.15
"""A smaller gain in quality does not count as an improvement."""
MIN_VISIT_SECONDS, MIN_UNUSABLE_VISIT_SECONDS = 0.5, 1.5
"""A shorter undecided track emits no event: with a usable observation, and without one."""
NEAR_MATCH_INTERVAL, CHECK_INTERVAL = 0.3, 1.25
"""Seconds between embeddings: of a near match, and of a face that only needs verification."""
DISTANT_APPROACH_TIMEOUT = 1.0
"""Seconds without growth after which a distant face is embedded all the same."""
UNDECIDED_TIMEOUT = 6.0
"""Seconds without improvement after which an undecided face is embedded at `CHECK_INTERVAL`."""
REOBSERVE_GROWTH = 1.3
"""An unnamed face that has become this many times wider is embedded again at once."""


@dataclass(eq=False)
class Visit:
    track: Track
    number: int
    first_box: Array
    """In fractions of the frame, as `box` is."""
    box: Array
    evidence: LivenessEvidence | None
    """None if liveness is off."""
    match: Match = field(default_factory=lambda: Match(None, None))
    matched_observation: Observation | None = None
    """The track's last observation when `match` was computed."""
    is_near_match: bool = False
    naming_template: Template | None = None
    """The track's template when it was named."""
    status: EventName | None = None
    is_reported: bool = False
    """Whether any event was emitted. A repeated spoof has a `status`, but emits none."""
    is_live: bool | None = None
    peak_quality: float = 0
    peak_quality_time: float = -math.inf

    def update_peak_quality(self, observation: Observation) -> None:
        if observation.quality.score >= self.peak_quality + QUALITY_STEP:
            self.peak_quality = observation.quality.score
            self.peak_quality_time = observation.timestamp

    def get_stable_seconds(self, now: float) -> float:
        """For how long the face has become neither larger nor clearer."""
        return now - max(self.track.approach_time, self.peak_quality_time)

    def is_observation_due(self, now: float) -> bool:
        track, last = self.track, self.track.last_observation
        if last is None:
            return is_first_observation_due(track, now)
        if self.status in ("recognized", "spoof"):
            # The discontinuity test can miss a cut between two dark, similar silhouettes.
            return now - last.timestamp >= min(CHECK_INTERVAL, get_decision_delay(track))
        width, interval = track.face.box[2], CHECK_INTERVAL
        is_open = self.is_near_match or len(get_clear_times(track)) < MIN_NAMING_COUNT
        if width >= last.width * REOBSERVE_GROWTH:
            return True
        if is_open and self.get_stable_seconds(now) < UNDECIDED_TIMEOUT:
            if self.is_near_match and last.is_usable and len(track.best) < MIN_NAMING_COUNT:
                return True
            if self.is_near_match and self.match.person is None:
                interval = NEAR_MATCH_INTERVAL
            elif width >= MIN_CLEAR_WIDTH:
                interval = get_decision_delay(track) / 2
        return now - last.timestamp >= interval

    def is_unknown(self, now: float, is_final: bool, is_sparse: bool) -> bool:
        """Whether the face was seen well and long enough to say that it is not enrolled."""
        clear_times = get_clear_times(self.track)
        is_rejected = self.match.reason in ("no_match", "corrected")
        if not is_rejected or len(clear_times) < (1 if is_sparse else MIN_NAMING_COUNT):
            return False
        clear_seconds = self.track.last_seen_time - min(clear_times)
        if is_final:
            return not self.is_near_match or clear_seconds >= NEAR_MATCH_DELAY
        delay = NEAR_MATCH_DELAY if self.is_near_match else get_decision_delay(self.track)
        return self.get_stable_seconds(now) >= delay or clear_seconds >= MAX_UNKNOWN_DELAY

    def is_significant(self, is_sparse: bool) -> bool:
        """Whether the track is more than a glimpse or a false detection."""
        track = self.track
        is_small = all(item.width < MIN_CLEAR_WIDTH for item in track.best)
        if is_small and (track.is_replaced or self.box[2] > self.first_box[2] * REOBSERVE_GROWTH):
            return False  # A distant, approaching face was lost, and will get a track when nearer.
        if track.best:
            is_clear = len(get_clear_times(track)) >= MIN_NAMING_COUNT
            return is_sparse or is_clear or track.duration >= MIN_VISIT_SECONDS
        is_confirmed = track.confirmed_time - track.start_time >= MIN_UNUSABLE_VISIT_SECONDS
        return is_confirmed and track.best_unusable is not None


def get_decision_delay(track: Track) -> float:
    return min(DISTANT_DELAY, NEAR_DELAY * max(1.0, NEAR_WIDTH / float(track.face.box[2])))


def is_first_observation_due(track: Track, now: float) -> bool:
    """A distant face is not embedded while it approaches, because a better view will follow."""
    return not track.is_distant or now - track.approach_time >= DISTANT_APPROACH_TIMEOUT
