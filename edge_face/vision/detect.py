"""Two-stage face detection: the detector proposes boxes, and the refiner verifies each."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array
from . import heads
from .geometry import (
    apply_window,
    compute_intersections,
    downscale_image,
    estimate_alignment,
    get_scale,
    suppress_non_maxima,
    transform_points,
    warp_image,
)
from .metadata import Model, ModelInfo

PROPOSAL_THRESHOLD = 0.2
CONFIDENCE_THRESHOLD = 0.77
EARLY_REJECTION_FRACTION = 0.2
"""The fraction of the confidence threshold below which a proposal gets no second refiner pass."""
MIN_FACE_WIDTH = 16
"""In pixels. A narrower face cannot be identified, and is often a false positive."""
SMALL_FACE_WIDTH_PX = 36
"""Most false positives are narrower. A face's logit loses 1 for each halving of this width."""
TOP_LEVEL_SIDE_PX = 96
"""The image pyramid ends when its shorter side is this small, so that any face fits one level."""
PYRAMID_STEP = 4
INPUT_MULTIPLE_PX = 32
MIN_SAMPLING_SCALE = 0.55
"""The networks are trained on the aliasing of bilinear sampling down to this scale."""
MAX_COVERED_FRACTION = 0.6
"""Two boxes are duplicates if their intersection exceeds this fraction of the smaller."""


@dataclass(frozen=True)
class Detection:
    box: Array
    """`[x, y, width, height]`."""
    landmarks: Array
    """Five `[x, y]`: the eyes, the nose and the corners of the mouth, left before right."""
    confidence: float

    @cached_property
    def centre(self) -> complex:
        x, y, width, height = self.box.tolist()
        return complex(x + width / 2, y + height / 2)

    def measure_distance(self, other: "Detection") -> float:
        """The distance to another face, in face widths."""
        return abs(self.centre - other.centre) / float(max(self.box[2], other.box[2]))

    def scale_by(self, factor: float) -> "Detection":
        return Detection(self.box * factor, (self.landmarks + 0.5) * factor - 0.5, self.confidence)

    def translate_by(self, shift: complex) -> "Detection":
        offset = np.array([shift.real, shift.imag, 0, 0])
        return Detection(self.box + offset, self.landmarks + offset[:2], self.confidence)


def _to_logit(probability: float) -> float:
    return math.log((probability + 1e-6) / (1 - probability + 1e-6))


def _to_probability(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def decode_proposals(
    info: ModelInfo, levels: Iterable[tuple[list[Array], Array]], threshold: float
) -> list[Detection]:
    """Proposals after non-maximum suppression, most confident first.

    Each of `levels` is the detector's output maps for one image, and the factors along x and y
    from that image's coordinates to the result's.
    """
    candidates, min_logit = [], _to_logit(threshold)
    for maps, factors in levels:
        # The finest map is the largest, whatever order the file lists its outputs in.
        for output, head in zip(sorted(maps, key=len, reverse=True), info.levels, strict=True):
            rows, columns = np.nonzero(output[..., 0] > min_logit)
            if len(rows):
                cells = output[rows, columns]
                origins = heads.get_cell_origins(rows, columns, head["stride"])
                boxes, points = heads.decode(cells[:, 1:], origins, head["usual_side"])
                candidates.append(
                    (boxes * np.tile(factors, 2), (points + 0.5) * factors - 0.5, cells[:, 0])
                )
    if not candidates:
        return []
    boxes, points, logits = map(np.concatenate, zip(*candidates, strict=True))
    scores = 1 / (1 + np.exp(-logits))
    return [
        Detection(boxes[i], points[i], float(scores[i])) for i in suppress_non_maxima(boxes, scores)
    ]


def propose_faces(
    model: Model, image: Array, scale: float, threshold: float = PROPOSAL_THRESHOLD
) -> list[Detection]:
    """Likely faces, from 12 pixels wide at `scale` up to the whole image."""
    levels, level = [], downscale_image(image, scale)
    while True:
        height, width = level.shape[:2]
        bottom, right = -height % INPUT_MULTIPLE_PX, -width % INPUT_MULTIPLE_PX
        padded = cv2.copyMakeBorder(level, 0, bottom, 0, right, cv2.BORDER_CONSTANT)
        levels.append((model(padded), np.array([image.shape[1] / width, image.shape[0] / height])))
        if min(height, width) <= TOP_LEVEL_SIDE_PX:
            return decode_proposals(model.info, levels, threshold)
        level = downscale_image(level, 1 / PYRAMID_STEP)


def refine_face(model: Model, image: Array, landmarks: Array) -> Detection:
    """The face at or near `landmarks`, at any rotation. Its confidence is low if there is none."""
    size = model.info.size[0]
    matrix = apply_window(estimate_alignment(landmarks), model.info.window, size)
    crop = warp_image(image, matrix, size, cv2.BORDER_CONSTANT, MIN_SAMPLING_SCALE)
    output = model(crop)[0].reshape(1, -1)
    centre = np.full((1, 2), (size - 1) / 2)
    (box,), (points,) = heads.decode(output[:, 1:], centre, model.info.levels[0]["usual_side"])
    inverse, sides = cv2.invertAffineTransform(matrix), box[2:] / get_scale(matrix)
    if abs(matrix[1, 0]) > abs(matrix[0, 0]):  # The face lies on its side.
        sides = sides[::-1]
    box = np.concatenate([transform_points(box[:2] + box[2:] / 2, inverse) - sides / 2, sides])
    return Detection(box, transform_points(points, inverse), _to_probability(output[0, 0]))


def remove_duplicates(faces: list[Detection]) -> list[Detection]:
    """`faces` by descending confidence, without those that duplicate a more confident one."""
    if len(faces) < 2:
        return faces
    faces = sorted(faces, key=lambda face: -face.confidence)
    boxes = np.array([face.box for face in faces])
    areas = boxes[:, 2:].prod(1)
    is_covered = compute_intersections(boxes, boxes) > MAX_COVERED_FRACTION * np.minimum(
        areas[:, None], areas
    )
    kept: list[int] = []
    for index in range(len(faces)):
        if not is_covered[index, kept].any():
            kept.append(index)
    return [faces[index] for index in kept]


@dataclass(frozen=True)
class FaceDetector:
    detector: Model
    refiner: Model
    min_confidence: float = CONFIDENCE_THRESHOLD

    def verify_proposal(
        self, image: Array, proposal: Detection, min_width: float = MIN_FACE_WIDTH
    ) -> Detection | None:
        """The refined proposal with both networks' combined confidence, or None if rejected."""
        if proposal.box[2] < min_width * 0.75:
            return None
        face = refine_face(self.refiner, image, proposal.landmarks)
        if face.confidence < self.min_confidence * EARLY_REJECTION_FRACTION:
            return None
        face = refine_face(self.refiner, image, face.landmarks)
        size_penalty = max(0, math.log2(SMALL_FACE_WIDTH_PX / face.box[2]))
        logit = (_to_logit(face.confidence) + _to_logit(proposal.confidence)) / 2 - size_penalty
        confidence = _to_probability(logit)
        if confidence < self.min_confidence or face.box[2] < min_width:
            return None
        return Detection(face.box, face.landmarks, confidence)

    def detect_faces(
        self, image: Array, scale: float = 1, min_width: float = MIN_FACE_WIDTH
    ) -> list[Detection]:
        """Every upright face, by descending confidence."""
        proposals = propose_faces(self.detector, image, scale)
        faces = (self.verify_proposal(image, proposal, min_width) for proposal in proposals)
        return remove_duplicates([face for face in faces if face])
