"""Whether an observation shows the person whom a track has been following."""

from dataclasses import dataclass

from ..gallery.template import Template
from ..gallery.thresholds import Impostors
from .track import Observation, Track

LOOSE_RATE, STRICT_RATE = 0.1, 1e-4
"""The rates at which a look-alike may pass for a track's face. The first applies while the face is
followed from frame to frame. After a discontinuity the threshold rises towards the second."""
CONSISTENCY_MARGIN = 0.28
"""After a discontinuity, the cosine may be this far below that between the track's observations."""
MAX_THRESHOLD = 0.8
"""Upper bound on the tracking cosine threshold. Without it, a weak model splits every track."""
MIN_THRESHOLD_FRACTION = 0.3
"""The fraction of the threshold that applies at quality 0, where one face's scores are low too."""
RIVAL_MARGIN = 0.15
"""An observation may be this much more similar to a neighbouring track than to its own."""
MAX_POSITION_ONLY_GAP = 0.35
"""Without an embedding, an observed face is reassociated only after a shorter gap, in seconds."""
MAX_WIDTH_RATIO, MAX_GROWTH_RATE = 1.6, 0.6
"""The factor by which two widths of one face may differ, and its increase per second."""
MAX_FACE_SPEED = 1.5
"""Face widths per second by which a hidden face may deviate from its predicted position."""
GAP_MARGIN, LOW_QUALITY_GAP_MARGIN = 0.15, 0.25
"""The extra cosine required after a gap of a second, or at another position; and at quality 0.
In a queue, the next person soon stands where the last one did."""
POSITION_SCORE = 0.01
"""The score of a reassociation by position, which any by embedding should exceed."""


def has_similar_width(track: Track, other: Track, seconds: float = 0) -> bool:
    smaller, larger = sorted([track.face.box[2], other.face.box[2]])
    return bool(larger < (MAX_WIDTH_RATIO + MAX_GROWTH_RATE * seconds) * smaller)


@dataclass(frozen=True)
class Associator:
    impostors: Impostors

    def compute_threshold(self, reference: Template, probe: Template, rate: float) -> float:
        """The cosine that two templates from one camera require."""
        threshold = min(self.impostors.compute_threshold(rate, 1, probe, reference), MAX_THRESHOLD)
        quality = min(probe.quality, reference.quality)
        return threshold * (MIN_THRESHOLD_FRACTION + (1 - MIN_THRESHOLD_FRACTION) * quality)

    def _compute_margin(self, track: Track, observation: Observation, consistency: float) -> float:
        """How far the cosine to `track`, at its best or of late, is above its threshold.

        Two people who sit at one webcam score as high as two views of one person who walks through
        a dark doorway. No fixed threshold suits both, so it follows the track's `consistency`.
        """
        probe, margins = observation.template, []
        for reference in filter(None, (track.template, track.recent[-1].template)):
            loose = self.compute_threshold(reference, probe, LOOSE_RATE)
            strict = self.compute_threshold(reference, probe, STRICT_RATE)
            threshold = max(loose, min(strict, consistency - CONSISTENCY_MARGIN))
            margins.append(float(reference.vector @ probe.vector) - threshold)
        return max(margins)

    def is_same_person(self, track: Track, observation: Observation, rivals: list[Track]) -> bool:
        """For an observation at the position of `track`, with `rivals` next to it."""
        if not track.best:
            return True
        consistency = 0 if track.unverified_since is None else track.consistency
        margin = self._compute_margin(track, observation, consistency)
        return margin >= 0 and all(
            self._compute_margin(rival, observation, consistency) < margin + RIVAL_MARGIN
            for rival in rivals
            if rival.best
        )

    def score_reassociation(self, hidden: Track, new: Track, is_snapshot: bool) -> float:
        """How well `new` continues `hidden`. A score of 0 or less means that it does not."""
        now, observation = new.last_seen_time, new.last_observation
        distance = min(
            hidden.predict_face(now).measure_distance(new.face),
            hidden.face.measure_distance(new.face),
        )
        seconds = now - hidden.last_seen_time
        is_near = distance < 1 + MAX_FACE_SPEED * seconds and has_similar_width(
            hidden, new, seconds
        )
        gap = new.start_time - hidden.lost_time
        if observation is None or not observation.is_usable or not hidden.best:
            is_brief = gap < MAX_POSITION_ONLY_GAP and hidden.unverified_since is None
            is_same = is_near and (is_brief or not hidden.best)
            return POSITION_SCORE / (1 + distance) if is_same else 0
        margin = self._compute_margin(hidden, observation, 1 if is_snapshot else hidden.consistency)
        quality = min(observation.quality.score, hidden.best[0].quality.score)
        gap_margin = GAP_MARGIN + LOW_QUALITY_GAP_MARGIN * (1 - quality)
        return margin - gap_margin * (min(1.0, gap) if is_near else 1.0)
