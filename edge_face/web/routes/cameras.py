"""The service's status, and each camera's frames."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

from flask import Blueprint, Response, request

from ...arrays import Array
from ...errors import CameraError
from ...gallery.codec import encode_jpeg, encode_time
from ...outputs.overlay import draw_overlay
from ...service.camera_worker import CameraWorker
from ...vision.geometry import downscale_image
from ..context import get_gallery, get_service, get_visit_log
from ..drafts import get_drafts
from ..responses import make_jpeg_response

MAX_FRAME_WIDTH, FRAME_JPEG_QUALITY = 960, 75
blueprint = Blueprint("cameras", __name__, url_prefix="/api")


def _format_time(time: datetime | None) -> str | None:
    return encode_time(time) if time else None


def _describe_camera(camera: CameraWorker) -> dict[str, Any]:
    state = camera.get_state()
    return asdict(state) | {
        "offline_since": _format_time(state.offline_since),
        "last_frame_time": _format_time(state.last_frame_time),
        "fps": round(state.fps, 1),
        "region": camera.settings.region,
    }


def _make_frame_response(image: Array) -> Response:
    image = downscale_image(image, min(1, MAX_FRAME_WIDTH / image.shape[1]))
    return make_jpeg_response(encode_jpeg(image, FRAME_JPEG_QUALITY))


@blueprint.get("/status")
def get_status() -> dict[str, Any]:
    cameras = list(map(_describe_camera, get_service().cameras))
    first_camera = cameras[0] if cameras else {"name": None, "fps": 0, "faces": []}
    return {
        "camera": first_camera["name"],
        "fps": first_camera["fps"],
        "faces": first_camera["faces"],
        "cameras": cameras,
        "prompt": get_drafts().get_prompt(),
        "revision": get_visit_log().get_revision(),
        "people_revision": str(get_gallery().get_revision()),
    }


@blueprint.get("/picture.jpg")
def get_annotated_frame() -> Response:
    camera = get_service().get_camera(request.args.get("camera"))
    return _make_frame_response(draw_overlay(*camera.wait_for_frame()))


@blueprint.get("/frame.jpg")
def get_frame() -> Response:
    """The faces are in a header, so that the browser draws them on the frame that they are from."""
    camera = get_service().get_camera(request.args.get("camera"))
    if request.args.get("wait") == "0":
        image, faces = camera.get_latest_frame()
    elif camera.get_state().is_online:
        image, faces = camera.wait_for_frame()
    else:
        raise CameraError(f"Camera {camera.name} is offline.")
    response = _make_frame_response(image)
    height, width = image.shape[:2]
    frame = {"width": width, "height": height, "faces": list(map(asdict, faces))}
    response.headers["X-Frame"] = json.dumps(frame)
    return response
