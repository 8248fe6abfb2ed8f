"""The Flask application: one blueprint for each resource, behind access control."""

import hashlib
from pathlib import Path

from flask import Flask
from werkzeug.exceptions import HTTPException

from ..capture.photos import MAX_UPLOAD_BYTES
from ..errors import EdgeFaceError
from ..service.service import Service
from . import compreface
from .access_control import AccessPolicy
from .parsing import ReferenceConverter
from .responses import handle_error, handle_http_error
from .routes import (
    attendance,
    cameras,
    corrections,
    enrollments,
    health,
    identify,
    page,
    people,
    samples,
    strangers,
    visits,
)
from .uploads import add_image_semaphore

MAX_REQUEST_BYTES = MAX_UPLOAD_BYTES
ROUTE_MODULES = (
    attendance,
    cameras,
    compreface,
    corrections,
    enrollments,
    health,
    identify,
    page,
    people,
    samples,
    strangers,
    visits,
)


def _compute_static_digest() -> str:
    """It is part of the static files' URLs, so browsers may cache them until they change."""
    paths = sorted(Path(__file__).with_name("static").rglob("*.*"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def create_app(service: Service, policy: AccessPolicy | None = None) -> Flask:
    """The default policy is that of a server on loopback."""
    app = Flask(__name__, static_url_path=f"/static/{_compute_static_digest()}")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.extensions["service"] = service
    add_image_semaphore(app, service.settings)
    app.url_map.converters["ref"] = ReferenceConverter
    (policy or AccessPolicy()).protect(app)
    for module in ROUTE_MODULES:
        app.register_blueprint(module.blueprint)
    app.register_error_handler(EdgeFaceError, handle_error)
    app.register_error_handler(HTTPException, handle_http_error)
    return app
