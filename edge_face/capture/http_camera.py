"""An HTTP camera: a snapshot URL that is polled, or else a video stream."""

import http.client
import ipaddress
import ssl
import time
import urllib.request
from contextlib import ExitStack
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

from ..errors import CameraError, MediaError
from .frame import CAMERA_TIMEOUT, POLL_INTERVAL, Camera, CaptureSettings, Frame
from .photos import MAX_UPLOAD_BYTES
from .redaction import make_connection_error, redact_credentials
from .snapshots import SnapshotDecoder

REQUEST_TIMEOUT = 2 * CAMERA_TIMEOUT
"""Seconds for a whole snapshot. A doorbell can take several to wake."""
_REQUEST_ERRORS = (OSError, ValueError, http.client.HTTPException)


def _is_local_host(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".lan", ".home.arpa"))


@cache
def _create_tls_context(host: str) -> ssl.SSLContext:
    """No authority certifies a local address, so a camera there has a self-signed certificate."""
    context = ssl.create_default_context()
    if _is_local_host(host):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _send_request(address: str) -> Any:
    """GET `address` with Basic or Digest authentication, and without any proxy."""
    parts = urlsplit(address)
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username is not None:
        user, password = unquote(parts.username), unquote(parts.password or "")
        passwords.add_password(None, url.netloc, user, password)
    opener = urllib.request.OpenerDirector()  # `build_opener` would follow a redirect to FTP.
    for handler in (
        urllib.request.HTTPSHandler(context=_create_tls_context(parts.hostname or ""))
        if parts.scheme == "https"
        else urllib.request.HTTPHandler(),
        urllib.request.UnknownHandler(),
        urllib.request.HTTPDefaultErrorHandler(),
        urllib.request.HTTPRedirectHandler(),
        urllib.request.HTTPErrorProcessor(),
        urllib.request.HTTPDigestAuthHandler(passwords),
        urllib.request.HTTPBasicAuthHandler(passwords),
    ):
        opener.add_handler(handler)
    return opener.open(url.geturl(), timeout=REQUEST_TIMEOUT)


def _read_body(response: Any) -> bytes:
    """Stop reading just past `MAX_UPLOAD_BYTES`."""
    content, deadline = bytearray(), time.monotonic() + REQUEST_TIMEOUT
    while len(content) <= MAX_UPLOAD_BYTES and (chunk := response.read1(1 << 20)):
        content += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(content)


def _is_snapshot(response: Any) -> bool:
    if response.headers.get_content_maintype() == "image":
        return True
    # Some cameras omit the type. A raw MJPEG stream starts like a JPEG, but has no length.
    return bool(response.length and response.peek(4).startswith((b"\xff\xd8\xff", b"\x89PNG")))


class SnapshotCamera:
    is_continuous = False

    def __init__(self, address: str, content: bytes, interval: float) -> None:
        self._address, self._interval = address, interval
        self._decoder = SnapshotDecoder(redact_credentials(address))
        try:
            self._first_frame: Frame | None = self._decoder.decode_snapshot(content)
        except MediaError as error:
            raise CameraError(f"Camera unusable: {error}") from error
        self._request_time = time.monotonic()
        self._failure_time: float | None = None

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame | None:
        frame, self._first_frame = self._first_frame, None
        if frame:
            return frame
        if (delay := self._request_time + self._interval - time.monotonic()) > 0:
            time.sleep(min(delay, POLL_INTERVAL))
            return None
        self._request_time = time.monotonic()
        try:
            with _send_request(self._address) as response:
                frame = self._decoder.decode_snapshot(_read_body(response))
        except (MediaError, *_REQUEST_ERRORS) as error:
            self._handle_failure(error)
            return None
        self._failure_time = None
        return frame

    def _handle_failure(self, error: Exception) -> None:
        """A busy camera fails single requests, so it is offline only if the failures persist."""
        self._failure_time = self._failure_time or self._request_time
        if time.monotonic() - self._failure_time < CAMERA_TIMEOUT:
            return
        if isinstance(error, MediaError):
            raise CameraError(f"Camera unusable: {error}") from error
        raise make_connection_error(self._address, error) from None

    def close(self) -> None:
        """No connection stays open between requests."""


def open_http_camera(address: str, settings: CaptureSettings) -> Camera:
    address = address.replace("#", "%23").replace(" ", "%20")  # As in `?password=a#b`.
    try:
        with ExitStack() as cleanup:
            response = cleanup.enter_context(_send_request(address))
            if _is_snapshot(response):
                return SnapshotCamera(address, _read_body(response), settings.snapshot_interval)
            from .stream import StreamCamera

            # FFmpeg needs the URL to seek in a file or to follow a playlist.
            if response.length or "mpegurl" in response.headers.get_content_type():
                return StreamCamera(address, settings)
            cleanup.pop_all()  # Some cameras accept only one connection.
            return StreamCamera(address, settings, response)
    except _REQUEST_ERRORS as error:
        raise make_connection_error(address, error) from None
