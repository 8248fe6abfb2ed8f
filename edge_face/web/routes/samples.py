"""A person's samples."""

from typing import Any

from flask import Blueprint, Response

from ..context import get_gallery
from ..parsing import Reference
from ..responses import make_jpeg_response

blueprint = Blueprint("samples", __name__, url_prefix="/api/samples")


@blueprint.get("/<ref:sample>.jpg")
def get_sample_crop(sample: Reference) -> Response:
    return make_jpeg_response(get_gallery().get_sample_crop(sample))


@blueprint.delete("/<ref:sample>")
def remove_sample(sample: Reference) -> dict[str, Any]:
    get_gallery().remove_sample(sample)
    return {}
