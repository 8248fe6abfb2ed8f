"""A video stream over RTSP or HTTP, through PyAV."""

import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from ..errors import CameraError
from .codec import open_container
from .decoder import VideoDecoder
from .frame import CAMERA_TIMEOUT, POLL_INTERVAL, CaptureSettings, Frame
from .redaction import make_connection_error, redact_credentials

FIRST_FRAME_TIMEOUT = 30.0
"""Seconds. A camera may send nothing until its next keyframe, which can be 8 s away or more."""
MAX_LAG = 10.0
"""Seconds by which decoding may fall behind the camera."""
MAX_QUEUED_PACKETS = 600
MIN_REPLAY_INTERVAL = 0.09
"""Seconds between replayed frames. The consumer must process each one before it is up to date."""
RTSP_PORTS = {"rtsp": 554, "rtsps": 322}
OPTIONS = {
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    "analyzeduration": "200000",  # Microseconds.
    "fpsprobesize": "0",
    "tls_verify": "0",  # Cameras have self-signed certificates.
}


class StreamCamera:
    """A thread receives the packets, so that their arrival times are exact even during a replay."""

    is_continuous = True

    def __init__(self, address: str, settings: CaptureSettings, response: Any = None) -> None:
        """With an open HTTP `response`, its body is read, and `address` is not opened again."""
        self._address, self._settings, self._response = address, settings, response
        self._label = redact_credentials(address)
        self._packets: queue.Queue[tuple[Any, float] | Exception] = queue.Queue(MAX_QUEUED_PACKETS)
        self._closed = threading.Event()
        self._decoder: VideoDecoder | None = None
        self._frames: Iterator[Frame] = iter(())
        self._open_time = time.monotonic()
        self._frame_time: float | None = None
        threading.Thread(target=self._run_receiver, name="camera-receiver", daemon=True).start()

    def _open_container(self, resources: ExitStack) -> Any:
        if self._response is not None:
            response = resources.enter_context(self._response)
            is_mjpeg = response.headers.get_content_maintype() == "multipart"
            # `read` would wait until FFmpeg's buffer is full, and so delay every frame.
            reader = SimpleNamespace(read=response.read1)
            options = OPTIONS | {"protocol_whitelist": "none"}
            return open_container(reader, options, format="mpjpeg" if is_mjpeg else None)
        if (parts := urlsplit(self._address)).scheme in RTSP_PORTS:
            # FFmpeg has one timeout for connecting and for the first keyframe.
            endpoint = parts.hostname, parts.port or RTSP_PORTS[parts.scheme]
            socket.create_connection(endpoint, CAMERA_TIMEOUT).close()
        return open_container(self._address, OPTIONS, timeout=FIRST_FRAME_TIMEOUT)

    def _run_receiver(self) -> None:
        with ExitStack() as resources:
            try:
                self._receive_packets(resources.enter_context(self._open_container(resources)))
            except Exception as error:
                self._put_item(error)
            self._closed.wait()  # The decoder uses the container's codec until then.

    def _receive_packets(self, container: Any) -> None:
        stream = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise OSError(0, "no video stream that FFmpeg can decode")
        # Each further decoder thread would add a frame of latency.
        self._decoder = VideoDecoder(stream, self._settings, thread_count=1)
        for packet in container.demux():
            if self._closed.is_set():
                return
            if packet.size and packet.stream_index == stream.index:
                if self._decoder.codec.name == "mjpeg":
                    packet.pts = None  # FFmpeg assumes 25 fps, because the stream has no clock.
                self._put_item((packet, time.monotonic()))
        raise OSError(0, "the stream ended")

    def _put_item(self, item: tuple[Any, float] | Exception) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                return self._packets.put(item, timeout=POLL_INTERVAL)

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame | None:
        if (frame := next(self._frames, None)) is None and (item := self._get_packet()):
            assert self._decoder
            self._frames = self._decoder.decode_packet(item[0], is_idle, item[1])
            frame = next(self._frames, None)
        if frame is None:
            return None
        if frame.is_replayed and frame.timestamp - (self._frame_time or 0) < MIN_REPLAY_INTERVAL:
            return None
        self._frame_time = frame.timestamp
        return frame

    def _get_packet(self) -> tuple[Any, float] | None:
        is_starting = self._frame_time is None
        timeout = FIRST_FRAME_TIMEOUT if is_starting else CAMERA_TIMEOUT
        try:
            item = self._packets.get(timeout=POLL_INTERVAL if is_starting else timeout)
        except queue.Empty:
            item = None
        if isinstance(item, Exception):
            raise make_connection_error(self._address, item)
        now = time.monotonic()
        if now - self._open_time > timeout if is_starting else item is None:
            raise CameraError(f"Camera {self._label} returned no frame within {timeout:g} s.")
        if item and now - item[1] > MAX_LAG:
            raise CameraError(
                f"Decoding camera {self._label} is over {MAX_LAG:g} s behind. Use a stream with a "
                "lower resolution or frame rate."
            )
        return item

    def close(self) -> None:
        self._closed.set()
