"""Images and errors as the API returns them."""

import base64
from typing import Any

from flask import Response, request
from werkzeug.exceptions import HTTPException

from ..errors import (
    CameraError,
    EdgeFaceError,
    EnrollmentConflictError,
    GalleryError,
    PersonNotFoundError,
    SampleNotFoundError,
    VisitNotFoundError,
)

_NOT_FOUND_ERRORS = PersonNotFoundError, SampleNotFoundError, VisitNotFoundError


def make_jpeg_response(content: bytes) -> Response:
    return Response(content, mimetype="image/jpeg")


def make_data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def describe_error(error: EdgeFaceError) -> dict[str, Any]:
    """A conflict also has the enrolled person's id, and the faces that were not stored."""
    description: dict[str, Any] = {"error": str(error), "code": error.code}
    if isinstance(error, EnrollmentConflictError):
        description["person_id"] = error.person_id
        description["faces"] = [make_data_url(sample.crop) for sample in error.samples]
    return description


def handle_error(error: EdgeFaceError) -> tuple[dict[str, Any], int]:
    if isinstance(error, CameraError | GalleryError):
        return describe_error(error), 503
    is_in_path = isinstance(error, _NOT_FOUND_ERRORS) and request.view_args
    return describe_error(error), 404 if is_in_path else 400


def make_error_code(status_name: str) -> str:
    return status_name.lower().replace(" ", "_")


def handle_http_error(error: HTTPException) -> tuple[dict[str, Any], int]:
    code = getattr(error, "error_code", None) or make_error_code(error.name)
    return {"error": error.description, "code": code}, error.code or 500
