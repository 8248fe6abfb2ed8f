"""Faces in images that are stored sideways or upside down."""

import numpy as np

from ..arrays import Array
from ..capture.frame import rotate_image
from .detect import Detection, FaceDetector, propose_faces, remove_duplicates
from .geometry import downscale_image, transform_points

ROTATIONS = (90, 180, 270)
RELATIVE_SCALE = 0.4
"""The scale of each rotated search, relative to the upright one. All three cost half as much."""
MIN_SEARCH_SIDE_PX = 64
PROPOSAL_THRESHOLD = 0.4
CERTAIN_CONFIDENCE = 0.9
"""The confidence from which one face determines the orientation of its image."""


def undo_rotation(face: Detection, degrees: int, shape: tuple[int, ...]) -> Detection:
    """Map a face in `rotate_image(image, degrees)` back to `image`, which has `shape`."""
    right, bottom = shape[1] - 1, shape[0] - 1
    matrix = np.array(
        {
            0: [[1, 0, 0], [0, 1, 0]],
            90: [[0, 1, 0], [-1, 0, bottom]],
            180: [[-1, 0, right], [0, -1, bottom]],
            270: [[0, -1, right], [1, 0, 0]],
        }[degrees]
    )
    corners = transform_points(np.array([face.box[:2], face.box[:2] + face.box[2:]]), matrix)
    box = np.concatenate([corners.min(0), np.ptp(corners, axis=0)])
    return Detection(box, transform_points(face.landmarks, matrix), face.confidence)


def _sum_evidence(faces: list[Detection]) -> float:
    """The total area of `faces`, weighted by confidence. False positives are mostly small."""
    return sum(face.confidence * float(face.box[2] * face.box[3]) for face in faces)


def estimate_rotation(
    detector: FaceDetector, image: Array, upright_faces: list[Detection], scale: float = 1
) -> int | None:
    """The clockwise rotation, in degrees, that makes the faces in `image` upright.

    `upright_faces` are those that `detector` finds in `image` at `scale`. If one of them is
    certain, the result is 0 and nothing is searched. It is None if no face is certain.
    """
    if any(face.confidence >= CERTAIN_CONFIDENCE for face in upright_faces):
        return 0
    scale = min(scale, max(scale * RELATIVE_SCALE, MIN_SEARCH_SIDE_PX / max(image.shape[:2])))
    small = downscale_image(image, scale)
    best_rotation, best_evidence = None, _sum_evidence(upright_faces)
    for degrees in ROTATIONS:
        rotated = rotate_image(small, degrees)
        faces = (
            detector.verify_proposal(
                image, undo_rotation(proposal, degrees, small.shape).scale_by(1 / scale)
            )
            for proposal in propose_faces(detector.detector, rotated, 1, PROPOSAL_THRESHOLD)
        )
        certain = [face for face in faces if face and face.confidence >= CERTAIN_CONFIDENCE]
        if (evidence := _sum_evidence(remove_duplicates(certain))) > best_evidence:
            best_rotation, best_evidence = degrees, evidence
    return best_rotation
