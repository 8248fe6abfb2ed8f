"""A video file as a frame source, on the file's own clock."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any

import av

from ..errors import MediaError
from .codec import MAX_FRAME_MEGAPIXELS, open_container
from .decoder import VideoDecoder
from .frame import CameraStatus, CaptureSettings, Frame, transform_frame
from .redaction import redact_credentials

DURATION_TOLERANCE = 0.5
"""Seconds by which the packets may end before the declared duration."""
log = logging.getLogger(__name__)


def _get_declared_end(container: Any, stream: Any) -> float:
    """Return the end time in the header, or 0 if FFmpeg would only estimate it from the data."""
    format_names = container.format.name.split(",")
    if "avi" in format_names:
        return float(stream.frames * stream.time_base)
    if "mp4" in format_names or "matroska" in format_names:
        return float(container.duration or 0) / av.time_base
    return 0.0


class VideoFile:
    """Iterate over it once. A truncated file raises `MediaError` after its last frame."""

    is_live = False

    def __init__(self, path: str, settings: CaptureSettings | None = None) -> None:
        self.label, self._settings = path, settings or CaptureSettings()
        self._is_idle = self._is_closed = False
        self._lock, self._resources = threading.Lock(), ExitStack()
        try:
            self._open_file(path)
        except BaseException:
            self.close()
            raise

    def _open_file(self, path: str) -> None:
        try:
            # FFmpeg would read `%d` or `a:b` in a path as a pattern or a protocol.
            file = self._resources.enter_context(open(path, "rb"))  # noqa: SIM115
        except OSError as error:
            raise MediaError(f"Cannot read {redact_credentials(path)}: {error.strerror}.") from None
        message = f"{path} is not a video, or is damaged or truncated."
        try:
            # A playlist in the file must not reach the network.
            container = open_container(file, {"protocol_whitelist": "file"})
        except (av.FFmpegError, OSError) as error:
            raise MediaError(message) from error
        self._resources.enter_context(container)
        if (stream := container.streams.best("video")) is None:
            raise MediaError(f"{path} has no video stream.")
        if stream.codec_context is None:
            raise MediaError(f"{path} uses a video codec that FFmpeg cannot decode.")
        self._decoder = VideoDecoder(stream, self._settings, self._settings.threads)
        self.fps = self._decoder.fps
        duration = (container.duration or 0) / av.time_base
        self.frame_count: int = stream.frames or max(0, round(duration * self.fps))
        """An estimate, or 0 if the container gives none."""
        frames = self._decode_file(container, stream)
        if (first_frame := next(frames, None)) is None:
            raise MediaError(f"{message} The frame limit is {MAX_FRAME_MEGAPIXELS} megapixels.")
        self._start_time = first_frame.timestamp
        # An exhausted list iterator releases its list, so the first image is not kept in memory.
        self._frames = chain(iter([first_frame]), frames)

    def _decode_file(self, container: Any, stream: Any) -> Iterator[Frame]:
        end_time, is_cut = 0.0, False
        try:
            for packet in container.demux():
                if self._is_closed:
                    return
                if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = (start + (packet.duration or 0)) * float(packet.time_base)
                    end_time = max(end_time, end)
                if packet.size:
                    is_cut = packet.is_corrupt
                    if packet.stream_index == stream.index:
                        yield from self._decoder.decode_packet(packet, self._is_idle)
        except (av.FFmpegError, OSError):
            is_cut = True
        yield from self._decoder.drain_frames()
        declared_end = _get_declared_end(container, stream)
        if is_cut or end_time < declared_end - max(DURATION_TOLERANCE, 2 / self.fps):
            expected = f" of {declared_end:.1f} s" if declared_end else ""
            raise MediaError(
                f"{self.label} is truncated or damaged: it ends at {end_time:.1f} s{expected}."
            )
        if error_count := self._decoder.codec.error_count:
            log.warning("%s has %d damaged frames, which were skipped.", self.label, error_count)

    def __iter__(self) -> Iterator[Frame]:
        while True:
            with self._lock:
                if self._is_closed or (frame := next(self._frames, None)) is None:
                    return
            frame.timestamp -= self._start_time
            yield transform_frame(frame, self._settings)

    def set_idle(self, is_idle: bool) -> None:
        self._is_idle = is_idle

    def get_status(self) -> CameraStatus:
        return CameraStatus(is_online=not self._is_closed)

    def wait_until_online(self) -> None:
        """Return at once, because the constructor has already decoded a frame."""

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._resources.close()
