"""Notices a camera that is mounted upside down or on its side."""

import math
from collections import Counter

from ..capture.frame import Frame
from ..vision.detect import FaceDetector
from ..vision.orientation import estimate_rotation
from .search import compute_search_scale

MIN_VOTE_COUNT = 2
"""The lead in votes that decides the rotation."""
FIRST_INTERVAL, INTERVAL_FACTOR, MAX_INTERVAL = 1.0, 1.25, 10.0
"""Seconds between checks, which grow while no face is found."""


class RotationChecker:
    """Checks frames until the rotation is known, and then costs nothing."""

    def __init__(self, detector: FaceDetector) -> None:
        self._detector = detector
        self._votes: Counter[int] = Counter()
        self._check_time, self._interval = -math.inf, FIRST_INTERVAL
        self._is_decided = False

    def check_frame(self, frame: Frame, has_face: bool) -> int | None:
        """Returns the clockwise degrees that make faces upright once, when they become known."""
        interval = FIRST_INTERVAL if has_face else self._interval
        if self._is_decided or frame.timestamp - self._check_time < interval:
            return None
        self._check_time = frame.timestamp
        scale = compute_search_scale(max(frame.image.shape))
        faces = self._detector.detect_faces(frame.image, scale) if has_face else []
        rotation = estimate_rotation(self._detector, frame.image, faces, scale)
        if rotation is None:
            self._interval = min(self._interval * INTERVAL_FACTOR, MAX_INTERVAL)
            return None
        self._votes[rotation] += 1
        self._interval = FIRST_INTERVAL
        self._is_decided = 2 * self._votes[rotation] - self._votes.total() >= MIN_VOTE_COUNT
        return rotation if self._is_decided else None
