"""One visit's temporal evidence: whether the face ever moves, and whether it moves as a plane."""

from collections import deque
from statistics import median

import numpy as np

from ..arrays import Array
from .face_motion import SLIGHT_FLOW, ReferencePatch, normalize_box

OBVIOUS_CHANGE = 0.3
"""A box whose position or size changes by this fraction of its size needs no optical flow."""
MIN_MOVED_COUNT = 2
"""The measurements that must show motion, so that one damaged frame does not."""
MAX_INCOHERENT_COUNT = 12
"""Consecutive incoherent measurements that count as motion. Someone passing a portrait causes
fewer."""
MIN_PLANARITY_DISPLACEMENT = 0.01
"""The displacement, in face widths, from which deformation is distinguishable from noise."""
MAX_PLANAR_DEFORMATION = 0.07
"""The deformation of a print or a screen, as a fraction of its displacement."""
PLANARITY_WINDOW, MIN_PLANARITY_COUNT = 12, 2


class MotionEvidence:
    def __init__(self, image: Array, box: Array, now: float) -> None:
        self.reference = ReferencePatch(image, box)
        self.update_time = now
        self.still_seconds = 0.0
        """For how long the face has been seen without moving."""
        self._moved_count = self._slightly_moved_count = self._incoherent_count = 0
        self._deformations: deque[float] = deque(maxlen=PLANARITY_WINDOW)

    @property
    def has_moved(self) -> bool:
        return self._moved_count >= MIN_MOVED_COUNT

    @property
    def has_moved_slightly(self) -> bool:
        """True of a person who sits very still, but also of a portrait if the camera vibrates."""
        return self._slightly_moved_count >= MIN_MOVED_COUNT

    @property
    def is_planar(self) -> bool | None:
        """None if the face has not moved enough to tell."""
        if len(self._deformations) < MIN_PLANARITY_COUNT:
            return None
        return median(self._deformations) < MAX_PLANAR_DEFORMATION

    def update_motion(self, image: Array, box: Array, now: float) -> None:
        elapsed, self.update_time = now - self.update_time, now
        if not self._measure_change(image, box):
            self.still_seconds += elapsed
            return
        self.reference = ReferencePatch(image, box)
        if self.has_moved:
            self.still_seconds = 0

    def _measure_change(self, image: Array, box: Array) -> bool:
        """Count the motion since `reference`. Returns whether the reference is out of date."""
        box = normalize_box(box, image)
        if (np.abs(box - self.reference.box) > OBVIOUS_CHANGE * np.tile(box[2:], 2)).any():
            self._moved_count += MIN_MOVED_COUNT
            return True
        if (motion := self.reference.measure_motion(image)) is None:
            self._moved_count += (
                1  # Too dark to measure, and rejecting a person is the worse error.
            )
            return True
        self._incoherent_count = 0 if motion.is_coherent else self._incoherent_count + 1
        self._moved_count += motion.has_moved() or self._incoherent_count > MAX_INCOHERENT_COUNT
        self._slightly_moved_count += motion.has_moved(SLIGHT_FLOW)
        if motion.displacement >= MIN_PLANARITY_DISPLACEMENT:
            displacement = motion.displacement + MIN_PLANARITY_DISPLACEMENT
            self._deformations.append(motion.deformation / displacement)
        return not motion.is_coherent or (self.has_moved and motion.has_moved())
