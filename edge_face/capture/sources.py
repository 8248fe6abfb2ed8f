"""Opening a frame source from a camera number, a device, a URL or a file path."""

import os
import re
from collections.abc import Callable
from functools import partial

from ..errors import CameraError
from .frame import Camera, CaptureSettings, Source
from .live import LiveSource
from .picamera import PiCamera, list_pi_cameras
from .redaction import escape_userinfo, redact_credentials
from .usb import UsbCamera, list_usb_cameras

SourceInput = str | int | os.PathLike[str]
_LIVE_SOURCE = re.compile(r"[0-9]{1,3}\Z|picam:|/dev/video|/dev/v4l/|.*://", re.DOTALL)


def _open_numbered_camera(number: int, settings: CaptureSettings) -> Camera:
    """Pi cameras are numbered first, and USB cameras after them."""
    import_error = None
    try:
        pi_indices = list_pi_cameras()
    except CameraError as error:
        pi_indices, import_error = [], error
    if number < len(pi_indices):
        return PiCamera(pi_indices[number], settings)
    usb_nodes, usb_index = list_usb_cameras(), number - len(pi_indices)
    if number not in usb_nodes and usb_index < len(usb_nodes):
        number = usb_nodes[usb_index]
    camera = UsbCamera(number, settings)
    if import_error and isinstance(import_error.__cause__, ValueError):
        # picamera2 is installed but broken, which is the likelier cause of a failure.
        try:
            camera.read_frame(is_idle=False, is_requested=False)
        except CameraError:
            camera.close()
            raise import_error from None
    return camera


def _open_network_camera(address: str, settings: CaptureSettings) -> Camera:
    """Each protocol's libraries are imported on first use."""
    if address.startswith("mqtt"):
        from .mqtt_camera import MqttCamera

        return MqttCamera(address, settings)
    if address.startswith("http"):
        from .http_camera import open_http_camera

        return open_http_camera(address, settings)
    from .stream import StreamCamera

    return StreamCamera(address, settings)


def _get_camera_opener(text: str, settings: CaptureSettings) -> Callable[[], Camera]:
    if text.isdecimal():
        return partial(_open_numbered_camera, int(text), settings)
    if match := re.fullmatch(r"picam:([0-9]{1,3})", text):
        return partial(PiCamera, int(match[1]), settings)
    if text.startswith("/dev/"):
        return partial(UsbCamera, text, settings)
    if re.match(r"(rtsp|http|mqtt)s?://", text, re.IGNORECASE):
        return partial(_open_network_camera, escape_userinfo(text), settings)
    raise CameraError(
        f"{redact_credentials(text)} is not a camera. Give a number, picam:N, /dev/videoN, an "
        "rtsp://, http:// or mqtt:// address, or a video file."
    )


def get_camera_key(source: SourceInput) -> str:
    """Return the same text for `0`, `picam:0` and `/dev/video0`. It can contain credentials."""
    return re.sub(r"^(picam:|/dev/video)", "", str(source))


def is_live_source(source: SourceInput) -> bool:
    return bool(_LIVE_SOURCE.match(str(source)))


def open_source(
    source: SourceInput, settings: CaptureSettings | None = None, *, wait: bool = True
) -> Source:
    """Open a number, `picam:N`, `/dev/videoN`, an RTSP, HTTP or MQTT address, or a video file.

    With `wait`, a camera whose first connection fails raises `CameraError`. Without it, the source
    is returned at once and keeps retrying.
    """
    text, settings = str(source), settings or CaptureSettings()
    if not is_live_source(text):
        from .video import VideoFile  # PyAV takes 0.1 s to import.

        return VideoFile(text, settings)
    live_source = LiveSource(_get_camera_opener(text, settings), redact_credentials(text), settings)
    return live_source.connect() if wait else live_source
