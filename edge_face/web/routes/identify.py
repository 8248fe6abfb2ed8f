"""Naming the faces of one uploaded image."""

from typing import Any

from flask import Blueprint, request

from ...capture.photos import Photo
from ..context import get_engine
from ..uploads import MissingImage, limit_concurrency, read_form_photo

blueprint = Blueprint("identify", __name__, url_prefix="/api")


def _read_photo() -> Photo:
    """Any other content type is ignored, because curl labels a raw body as a form."""
    if request.mimetype == "multipart/form-data":
        return read_form_photo()
    if not (content := request.get_data(cache=False)):
        raise MissingImage("The request has no image. Send it as the body, or as the field `file`.")
    return Photo(content)


@blueprint.post("/identify")
def identify_faces() -> dict[str, Any]:
    engine = get_engine()
    with limit_concurrency():
        faces = engine.name_faces(engine.embed(_read_photo()))
    return {"faces": [face.to_json() for face in faces]}
