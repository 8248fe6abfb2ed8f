"""The image and the parameters that several of CompreFace's routes take."""

import base64
from dataclasses import dataclass

from flask import abort, request

from ...capture.photos import Photo
from ...errors import NoFaceError
from ...service.predictions import DetectedFaces, detect_faces
from ..context import get_engine
from ..parsing import Count, read_query
from ..uploads import read_form_photo
from .errors import Code, CompreFaceError


@dataclass
class ImageQuery:
    limit: Count = Count(0)  # noqa: RUF009
    det_prob_threshold: float = 0.0
    prediction_count: int = 1
    face_plugins: str = ""
    status: bool = False
    detect_faces: bool = True


def read_image_query() -> ImageQuery:
    query = read_query(ImageQuery)
    if not 0 <= query.det_prob_threshold <= 1:
        abort(400, "det_prob_threshold must be from 0 to 1.")
    if query.prediction_count < 1:
        abort(400, "prediction_count must be at least 1.")
    return query


def read_json_text(key: str) -> str:
    body = request.get_json(cache=False)
    if not isinstance(body, dict) or not isinstance(body.get(key), str):
        raise CompreFaceError(Code.EMPTY_FIELD, f"The JSON body must have the string '{key}'.")
    return str(body[key])


def _read_photo() -> Photo:
    if not request.is_json:
        return read_form_photo()
    # A browser's data URL has a prefix up to a comma, and `base64` wraps its lines.
    text = "".join(read_json_text("file").rpartition(",")[2].split())
    try:
        return Photo(base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True))
    except ValueError:
        raise CompreFaceError(Code.INVALID_IMAGE, "Provided value is not Base64") from None


def read_faces(query: ImageQuery) -> DetectedFaces:
    """At least one face of the request's image."""
    detected = detect_faces(
        get_engine().models.face_pipeline,
        _read_photo(),
        max_count=query.limit or None,
        min_confidence=query.det_prob_threshold,
        is_cropped=not query.detect_faces,
    )
    if not detected.faces:
        raise NoFaceError("No face is found in the given image")
    return detected
