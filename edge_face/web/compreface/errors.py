"""CompreFace's error format and numeric codes."""

from enum import IntEnum
from typing import Any, TypeAlias

from flask import request
from werkzeug.exceptions import BadRequest, HTTPException, Unauthorized

from ... import errors
from ..uploads import MissingImage, Overloaded

API_PREFIX = "/api/v1/"
ErrorResponse: TypeAlias = tuple[dict[str, Any], int, list[tuple[str, str]]]


class Code(IntEnum):
    UNDEFINED = 0
    EMPTY_FIELD = 5
    WRONG_KEY = 10
    MISSING_KEY = 20
    INVALID_IMAGE = 21
    CONSTRAINT_VIOLATION = 26
    NO_FACE = 28
    TOO_MANY_FACES = 31
    MISSING_PARAMETER = 33
    MISSING_FILE = 34
    INCORRECT_ARGUMENT = 36
    SERVICE_ERROR = 41
    SUBJECT_NOT_FOUND = 42
    SUBJECT_EXISTS = 43
    EXAMPLE_NOT_FOUND = 44


class CompreFaceError(Exception):
    """An error with status 400 that has no counterpart in the library."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


_CODE_AND_STATUS: dict[type, tuple[Code, int]] = {
    errors.PersonNotFoundError: (Code.SUBJECT_NOT_FOUND, 404),
    errors.SampleNotFoundError: (Code.EXAMPLE_NOT_FOUND, 404),
    errors.AmbiguousNameError: (Code.INCORRECT_ARGUMENT, 400),
    errors.PersonError: (Code.CONSTRAINT_VIOLATION, 400),
    errors.NoFaceError: (Code.NO_FACE, 400),
    errors.EnrollmentError: (Code.NO_FACE, 400),
    errors.MediaError: (Code.INVALID_IMAGE, 400),
    errors.EdgeFaceError: (Code.SERVICE_ERROR, 500),
    MissingImage: (Code.MISSING_FILE, 400),
    BadRequest: (Code.CONSTRAINT_VIOLATION, 400),
    Overloaded: (Code.SERVICE_ERROR, 503),
}


def _get_code_and_status(error: Exception) -> tuple[Code, int]:
    if isinstance(error, CompreFaceError):
        return error.code, 400
    if isinstance(error, Unauthorized):
        return Code.WRONG_KEY if "X-Api-Key" in request.headers else Code.MISSING_KEY, 401
    for error_class in type(error).__mro__:
        if error_class in _CODE_AND_STATUS:
            return _CODE_AND_STATUS[error_class]
    return Code.UNDEFINED, getattr(error, "code", 500)


def format_error(error: Exception) -> ErrorResponse:
    code, status = _get_code_and_status(error)
    message = error.description if isinstance(error, HTTPException) else str(error)
    headers = [("Retry-After", str(error.retry_after))] if isinstance(error, Overloaded) else []
    return {"message": message, "code": int(code)}, status, headers
