"""Where a camera has seen spoofs, so that a portrait or a television is reported only once."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..vision.detect import Detection
from ..vision.geometry import compute_iou
from .face_motion import ReferencePatch, normalize_box

MAX_STATIC_FACE_COUNT = 64
STATIC_FACE_IOU = 0.5
MAX_REPORT_COUNT, SPOOF_LIFETIME = 3, 3600.0
"""The `spoof` events for one position, and the seconds without a spoof that reset that count."""
NEARBY_DISTANCE = 2.0
"""Face widths within which two spoofs are at the same position."""


def _is_nearby(box: Array, other: Array) -> bool:
    offset = np.abs(box[:2] + box[2:] / 2 - other[:2] - other[2:] / 2)
    return bool((offset < NEARBY_DISTANCE * np.maximum(box[2:], other[2:])).all())


@dataclass(eq=False)
class _SpoofPosition:
    box: Array
    timestamp: float
    count: int = 1


class SpoofMemory:
    """Except where a `Detection` is passed, boxes are in fractions of the frame."""

    def __init__(self) -> None:
        self._static_faces: deque[ReferencePatch] = deque(maxlen=MAX_STATIC_FACE_COUNT)
        self._positions: deque[_SpoofPosition] = deque(maxlen=MAX_STATIC_FACE_COUNT)

    def find_static_face(self, box: Array) -> ReferencePatch | None:
        if not self._static_faces:
            return None
        overlaps = compute_iou(box[None], np.array([face.box for face in self._static_faces]))[0]
        index = int(overlaps.argmax())
        return self._static_faces[index] if overlaps[index] > STATIC_FACE_IOU else None

    def add_static_face(self, face: ReferencePatch) -> None:
        if previous := self.find_static_face(face.box):
            self._static_faces.remove(previous)
        self._static_faces.append(face)

    def is_static_face(self, image: Array, face: Detection) -> bool:
        """Whether `face` is a known static face, and not a person in front of one."""
        if not self._static_faces:
            return False
        if (static_face := self.find_static_face(normalize_box(face.box, image))) is None:
            return False
        motion = static_face.measure_motion(image)
        return motion is None or (motion.is_coherent and not motion.has_moved())

    def _find_position(self, box: Array, now: float) -> _SpoofPosition | None:
        for position in self._positions:
            if now - position.timestamp < SPOOF_LIFETIME and _is_nearby(position.box, box):
                return position
        return None

    def has_repeated_spoofs(self, box: Array, now: float) -> bool:
        position = self._find_position(box, now)
        return position is not None and position.count >= MAX_REPORT_COUNT

    def add_spoof(self, box: Array, now: float) -> None:
        if position := self._find_position(box, now):
            position.timestamp, position.count = now, position.count + 1
        else:
            self._positions.append(_SpoofPosition(box, now))
