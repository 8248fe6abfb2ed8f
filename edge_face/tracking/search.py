"""Face detection in video: the refiner follows tracked faces, and the detector finds new ones."""

import math

import numpy as np

from ..arrays import Array
from ..capture.frame import Frame
from ..vision.detect import Detection, FaceDetector, propose_faces, refine_face, remove_duplicates
from ..vision.geometry import compute_iou
from .config import PipelineConfig
from .motion import MotionGate

SEARCH_INTERVAL, TRACKING_SEARCH_INTERVAL = 0.25, 0.375
"""Seconds between searches: with no face in view or one just lost, and while all are followed."""
STILL_SEARCH_INTERVAL = 3.0
"""Seconds between searches of a scene without motion."""
MIN_FOLLOW_CONFIDENCE = 0.4
MAX_REFINER_STEP = 0.1
"""After a larger correction, in face widths, the refiner runs again from the new position."""
MIN_DETECTABLE_WIDTH = 14
"""The width in pixels of the smallest face that the detector finds reliably."""
SAME_FACE_IOU = 0.35
TIMESTAMP_TOLERANCE = 0.002


def get_slot_index(timestamp: float, interval: float) -> float:
    """Work is scheduled on a fixed grid, so it does not depend on which frames were skipped."""
    return (timestamp + TIMESTAMP_TOLERANCE) // interval


def compute_search_scale(frame_side: int, min_face: float | None = None) -> float:
    """The scale at which to search a frame whose longer side is `frame_side` pixels."""
    if min_face:
        return min(1.0, MIN_DETECTABLE_WIDTH / min_face)
    return min(1.0, max(512 / frame_side, min(0.4, 1024 / frame_side)))


def crop_region(image: Array, region: tuple[float, ...]) -> tuple[Array, complex]:
    """The pixels of `region` (`x, y, width, height` as fractions), and its top left corner."""
    size = np.array(image.shape[1::-1])
    left, top = np.minimum(size * region[:2], size - 1).astype(int)
    width, height = np.maximum(np.round(size * region[2:]), 1).astype(int)
    return image[top : top + height, left : left + width], complex(left, top)


class FaceSearcher:
    def __init__(self, detector: FaceDetector, config: PipelineConfig) -> None:
        self._detector, self._config = detector, config
        self._motion_gate = MotionGate()
        self._check_time = self.search_time = -math.inf

    def is_due(self, now: float, interval: float = SEARCH_INTERVAL) -> bool:
        return get_slot_index(now, interval) != get_slot_index(self._check_time, interval)

    def _is_in_region(self, face: Detection, image: Array) -> bool:
        left, top, width, height = self._config.region
        x, y = face.centre.real / image.shape[1], face.centre.imag / image.shape[0]
        return left <= x <= left + width and top <= y <= top + height

    def follow_face(self, image: Array, predicted: Detection) -> Detection | None:
        """The face at or near `predicted`, if there is one."""
        face = refine_face(self._detector.refiner, image, predicted.landmarks)
        step = np.abs(face.landmarks - predicted.landmarks).mean() / face.box[2]
        if face.confidence > MIN_FOLLOW_CONFIDENCE / 2 and step > MAX_REFINER_STEP:
            face = refine_face(self._detector.refiner, image, face.landmarks)
        is_face = (
            face.confidence >= MIN_FOLLOW_CONFIDENCE and face.box[2] >= MIN_DETECTABLE_WIDTH / 2
        )
        return face if is_face and self._is_in_region(face, image) else None

    def _propose_faces(self, frame: Frame, is_forced: bool) -> list[Detection]:
        image, now = frame.image, frame.timestamp
        scale, source = compute_search_scale(max(image.shape), self._config.min_face), image
        if frame.preview is not None and frame.preview.shape[1] >= image.shape[1] * scale * 0.99:
            source = frame.preview
        region, corner = crop_region(source, self._config.region)
        self._check_time = now
        is_forced = is_forced or now - self.search_time >= STILL_SEARCH_INTERVAL
        if not self._motion_gate.should_search(region, is_forced):
            return []
        self.search_time, factor = now, image.shape[1] / source.shape[1]
        proposals = propose_faces(self._detector.detector, region, min(1.0, scale * factor))
        return [proposal.translate_by(corner).scale_by(factor) for proposal in proposals]

    def search_frame(
        self, frame: Frame, tracked_faces: list[Detection], is_forced: bool
    ) -> tuple[set[int], list[Detection]]:
        """The indices of the `tracked_faces` that the detector confirms, and the other faces."""
        proposals = self._propose_faces(frame, is_forced)
        overlaps = compute_iou(
            np.reshape([proposal.box for proposal in proposals], (-1, 4)),
            np.reshape([face.box for face in tracked_faces], (-1, 4)),
        )
        confirmed_indices, new_faces = set(), []
        for proposal, row in zip(proposals, overlaps.tolist(), strict=True):
            if max(row, default=0) > SAME_FACE_IOU:
                confirmed_indices.add(row.index(max(row)))
            elif face := self._detector.verify_proposal(frame.image, proposal):
                new_faces.append(face)
        return confirmed_indices, [
            face
            for face in remove_duplicates(new_faces)
            if self._is_in_region(face, frame.image)
            and all(len(remove_duplicates([face, other])) == 2 for other in tracked_faces)
        ]
