"""One face followed through consecutive frames. Only `Tracker` modifies a `Track`."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from ..arrays import Array
from ..gallery.template import Template, pool_embeddings
from ..vision.detect import Detection
from ..vision.quality import MIN_USABLE_QUALITY, Quality
from .events import BestCrop
from .motion import compute_thumbnail

BEST_OBSERVATION_COUNT, RECENT_OBSERVATION_COUNT = 12, 3
MAX_PREDICTION_SECONDS = 0.5
THUMBNAIL_SIZE = (12, 12)
MIN_DISCONTINUITY, DISCONTINUITY_FACTOR = 0.04, 3.5
"""A face may have been replaced if its thumbnail's correlation with the previous one falls by this
much, and by this multiple of the track's usual fall."""
MIN_CLEAR_WIDTH = 36
"""A narrower face, in pixels, is distant: it is embedded late, and never classified as unknown."""
APPROACH_GROWTH = 1.1
"""A face that has become this many times wider is approaching the camera."""


@dataclass(frozen=True)
class Observation:
    """One embedded crop."""

    timestamp: float
    width: float
    crop: Array
    quality: Quality
    template: Template

    @property
    def is_usable(self) -> bool:
        return self.quality.score >= MIN_USABLE_QUALITY


def pool_observations(observations: Iterable[Observation]) -> Template:
    templates = [observation.template for observation in observations]
    return pool_embeddings(
        np.array([template.vector for template in templates]),
        np.array([template.lighting for template in templates]),
        np.array([template.quality for template in templates]),
    )


def _compute_face_thumbnail(image: Array, face: Detection) -> Array:
    """The face's coarse appearance as a zero-mean unit vector, which ignores exposure."""
    x, y, width, height = face.box.tolist()
    left, top = (
        min(max(0, round(x)), image.shape[1] - 1),
        min(max(0, round(y)), image.shape[0] - 1),
    )
    pixels = image[top : max(top + 1, round(y + height)), left : max(left + 1, round(x + width))]
    thumbnail = compute_thumbnail(pixels, THUMBNAIL_SIZE, 4).ravel()
    thumbnail -= thumbnail.sum() / len(thumbnail)
    return thumbnail / (cv2.norm(thumbnail) + 1e-6)


@dataclass(eq=False)
class Track:
    number: int
    face: Detection
    start_time: float
    last_seen_time: float
    confirmed_time: float
    """When the detector, and not only the refiner, last found the face."""
    velocity: complex = 0j
    detection_count: int = 1
    is_visible: bool = True
    lost_time: float = -math.inf
    """The first frame in which the face was missing."""
    is_replaced: bool = False
    """Whether the track is hidden because another face took its position."""
    approach_time: float = -math.inf
    """When the face last grew by `APPROACH_GROWTH`."""
    unverified_since: float | None = None
    """When the face may have been replaced; None once an observation has matched the track."""
    last_observation: Observation | None = None
    """The latest embedded crop, even if it was unusable or did not match."""
    observation_count: int = 0
    best: list[Observation] = field(default_factory=list)
    """The usable observations of highest quality, best first."""
    best_unusable: Observation | None = None
    recent: deque[Observation] = field(
        default_factory=lambda: deque(maxlen=RECENT_OBSERVATION_COUNT)
    )
    mismatch_weight: float = 0
    """The summed quality of the latest consecutive observations that did not match."""
    consistency: float = 0
    """The highest cosine between consecutive `recent` observations."""
    template: Template | None = None
    """`best`, pooled."""
    _thumbnail: Array | None = None
    _usual_change: float = 0
    _approach_width: float = 0

    def predict_face(self, now: float) -> Detection:
        seconds = min(now - self.last_seen_time, MAX_PREDICTION_SECONDS)
        return self.face.translate_by(self.velocity * seconds)

    def move_to(self, face: Detection, image: Array, now: float) -> None:
        if now > self.last_seen_time:
            step = (face.centre - self.face.centre) / (now - self.last_seen_time)
            self.velocity = (self.velocity + step) / 2
            self.detection_count += 1
        self.face, self.last_seen_time, self.is_visible, self.is_replaced = face, now, True, False
        if face.box[2] >= self._approach_width * APPROACH_GROWTH:
            self._approach_width, self.approach_time = float(face.box[2]), now
        previous, self._thumbnail = self._thumbnail, _compute_face_thumbnail(image, face)
        if previous is not None and self.detection_count > 1:
            change = 1 - float(previous @ self._thumbnail)
            threshold = max(MIN_DISCONTINUITY, DISCONTINUITY_FACTOR * self._usual_change)
            if change > threshold:
                self.require_verification(now)
            self._usual_change += (change - self._usual_change) / min(self.detection_count - 1, 5)

    def hide(self, now: float) -> None:
        self.is_visible, self.lost_time, self.mismatch_weight = False, now, 0

    def rescale(self, x_scale: float, y_scale: float) -> None:
        """Convert the position to a new frame size."""
        scales = np.array([x_scale, y_scale])
        box, landmarks = self.face.box * np.tile(scales, 2), self.face.landmarks * scales
        self.face, self.velocity = Detection(box, landmarks, self.face.confidence), 0j
        self._approach_width *= x_scale

    def require_verification(self, now: float) -> None:
        if self.best and self.unverified_since is None:
            self.unverified_since = now

    def add_observation(self, observation: Observation) -> None:
        if not observation.is_usable:
            if observation.quality.score >= (self.best_unusable or observation).quality.score:
                self.best_unusable = observation
            return
        # Rounding lets a new observation replace an old one of about the same quality.
        ranked = sorted([observation, *self.best], key=lambda item: -round(item.quality.score, 1))
        self.best = ranked[:BEST_OBSERVATION_COUNT]
        self.template = pool_observations(self.best)
        self.recent.append(observation)
        vectors = [item.template.vector for item in self.recent]
        self.consistency = max((float(a @ b) for a, b in pairwise(vectors)), default=0)
        self.unverified_since, self.mismatch_weight = None, 0

    @property
    def is_distant(self) -> bool:
        """Whether the face is small, and has not been embedded."""
        return self.last_observation is None and bool(self.face.box[2] < MIN_CLEAR_WIDTH)

    @property
    def weight(self) -> float:
        """The number of perfect observations that `best` is worth."""
        return sum(observation.quality.score for observation in self.best)

    @property
    def duration(self) -> float:
        return self.last_seen_time - self.start_time

    def get_best_observation(self) -> Observation | None:
        """The observation that is both of high quality and typical of the track."""
        if (template := self.template) is None:
            return self.best_unusable
        return max(
            self.best,
            key=lambda item: item.quality.score * float(item.template.vector @ template.vector),
        )

    def get_best_crop(self) -> BestCrop | None:
        if (best := self.get_best_observation()) is None:
            return None
        return BestCrop(best.crop, (self.template or best.template).vector, best.quality.score)
