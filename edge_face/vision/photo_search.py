"""Detection in a photo of any size and orientation, decoded no larger than its faces need."""

import math
from dataclasses import replace

from ..arrays import Array
from ..capture.frame import rotate_image
from ..capture.photos import Photo
from .detect import MIN_FACE_WIDTH, Detection, FaceDetector, refine_face
from .geometry import CROP
from .orientation import estimate_rotation, undo_rotation

SEARCH_SIDE_PX = 1280
"""The longest side at which a photo is searched first."""
TINY_FACE_WIDTH_PX = 20
"""A group photo with a face this narrow, as searched, has smaller ones too."""
DECODE_TOLERANCE = 0.75
"""The fraction of the search scale that suffices, if JPEG can decode directly to it."""
MIN_CROP_FACE_WIDTH_PX = CROP / 2
TARGET_CROP_FACE_WIDTH_PX = CROP * 0.6


def _get_min_width(faces: list[Detection]) -> float:
    return min((float(face.box[2]) for face in faces), default=math.inf)


def _search(
    detector: FaceDetector, photo: Photo, degrees: int
) -> tuple[Array, float, float, list[Detection]]:
    """The rotated image, its scale, the scale at which it was searched, and its faces."""
    search_scale = min(1.0, SEARCH_SIDE_PX / max(photo.size))
    while True:
        image, scale = photo.decode(search_scale * DECODE_TOLERANCE)
        image, search_scale = rotate_image(image, degrees), min(search_scale, scale)
        faces = detector.detect_faces(image, search_scale / scale, MIN_FACE_WIDTH * scale)
        if (
            search_scale == 1
            or _get_min_width(faces) * search_scale / scale > TINY_FACE_WIDTH_PX
            or search_scale * max(photo.size) > 2 * SEARCH_SIDE_PX
        ):
            return image, scale, search_scale, faces
        search_scale = min(1.0, search_scale * 2)


def detect_in_photo(detector: FaceDetector, photo: Photo) -> tuple[Array, float, list[Detection]]:
    """The decoded image, its scale, and the faces in its coordinates.

    The image is never rotated. In a sideways photo the landmarks are sideways too, so that
    alignment makes each crop upright.
    """
    image, scale, search_scale, faces = _search(detector, photo, 0)
    if degrees := estimate_rotation(detector, image, faces, search_scale / scale):
        _, rotated_scale, _, rotated_faces = _search(detector, photo, degrees)
        image, scale = photo.decode(rotated_scale)
        faces = [
            undo_rotation(face.scale_by(scale / rotated_scale), degrees, image.shape)
            for face in rotated_faces
        ]
    if scale < 1 and (min_width := _get_min_width(faces)) < MIN_CROP_FACE_WIDTH_PX:
        previous_scale = scale
        image, scale = photo.decode(scale * TARGET_CROP_FACE_WIDTH_PX / min_width)
        faces = [
            replace(
                refine_face(
                    detector.refiner, image, face.scale_by(scale / previous_scale).landmarks
                ),
                confidence=face.confidence,
            )
            for face in faces
        ]
    return image, scale, faces
