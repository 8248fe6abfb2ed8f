"""CompreFace's recognition service, for Double Take and its other clients."""

from flask import Blueprint, request
from werkzeug.exceptions import HTTPException

from ...errors import EdgeFaceError
from . import examples, recognition, subjects
from .errors import API_PREFIX, CompreFaceError, ErrorResponse, format_error

blueprint = Blueprint("compreface", __name__, url_prefix=f"{API_PREFIX}recognition")
for _module in examples, recognition, subjects:
    blueprint.register_blueprint(_module.blueprint)
for _error_class in CompreFaceError, EdgeFaceError, HTTPException:
    blueprint.register_error_handler(_error_class, format_error)


@blueprint.before_app_request
def reject_unknown_route() -> ErrorResponse | None:
    """A blueprint's error handlers do not receive routing errors."""
    if request.routing_exception and request.path.startswith(API_PREFIX):
        return format_error(request.routing_exception)
    return None
