"""Decoding one PyAV video stream's packets, and converting its frames to BGR."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeAlias

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ..arrays import Array
from .frame import rotate_image

Packet: TypeAlias = "av.Packet[Any]"

MAX_FRAME_MEGAPIXELS = 36
"""Slightly more than 8K."""
MAX_SAMPLE_ASPECT_RATIO = 4
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_MEGAPIXELS * 10**6)}


@dataclass(frozen=True)
class DecodedFrame:
    pts: int
    load_image: Callable[[], Array]
    """Returns BGR with square pixels, rotated as the container specifies."""
    load_luma: Callable[[], Array]
    """Returns the brightness as it is stored, at almost no cost."""


def open_container(file: Any, options: dict[str, str], **arguments: Any) -> Any:
    if int(av.__version__.split(".")[0]) < 19:  # It raises for a tag that is not UTF-8.
        arguments["metadata_errors"] = "replace"
    return av.open(file, "r", options=DECODER_OPTIONS | options, **arguments)


def _get_luma(frame: av.VideoFrame) -> Array:
    if frame.format.name.removeprefix("yuvj").removeprefix("yuv") not in ("420p", "422p", "444p"):
        frame = frame.reformat(format="gray")
    plane: Any = frame.planes[0]
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, : frame.width]


class StreamCodec:
    """One thread decodes. Any thread may load a `DecodedFrame`, even after the stream is closed."""

    def __init__(self, stream: av.VideoStream, thread_count: int) -> None:
        self._context = stream.codec_context
        self._context.options = dict(DECODER_OPTIONS)
        self._context.thread_count, self._context.thread_type = thread_count, "AUTO"
        self.name, self._extradata = self._context.name, self._context.extradata
        self.pixel_count = self.error_count = self.rotation = 0
        self._initial_size = self._context.width, self._context.height
        self._initial_sar = self._context.sample_aspect_ratio or None
        self._container_sar, self._sar = stream.sample_aspect_ratio, 1.0
        self._keyframe_context: Any = None
        self._last_keyframe: DecodedFrame | None = None
        self._reformatter, self._lock = VideoReformatter(), threading.Lock()

    def decode_packet(self, packet: "Packet | None", is_optional: bool) -> list[DecodedFrame]:
        """Decode the next packet in sequence, or drain the decoder. A corrupt one is skipped, and
        so is an optional one that no other frame refers to."""
        if self.name == "mjpeg" and packet is not None and self._last_keyframe:
            # Every JPEG is independent, so a frame that nobody loads is never decoded.
            fallback = self._last_keyframe
            decode = cache(lambda: self.decode_keyframe(packet) or fallback)
            return [
                DecodedFrame(
                    packet.pts or 0, lambda: decode().load_image(), lambda: decode().load_luma()
                )
            ]
        if self.name != "mjpeg":  # At 1080p, the second decoder holds about 15 MB.
            self._keyframe_context = self._last_keyframe = None
        self._context.skip_frame = "NONREF" if is_optional else "DEFAULT"
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            self.error_count += 1
            return []
        if frames and not self.pixel_count:
            self.rotation = -90 * round(frames[0].rotation / 90) % 360
        decoded = [self._wrap_frame(frame, self._context) for frame in frames]
        if decoded and self.name == "mjpeg":
            self._last_keyframe = decoded[-1]
        return decoded

    def decode_keyframe(self, packet: Packet) -> DecodedFrame | None:
        """Decode `packet` alone, without disturbing the sequence. None if it is not complete."""
        with self._lock:
            if (context := self._keyframe_context) is None:
                context = self._keyframe_context = av.CodecContext.create(self.name, "r")
                context.options, context.thread_count = dict(DECODER_OPTIONS), 1
                if self._extradata:
                    context.extradata = self._extradata
            try:
                frames = context.decode(packet) or context.decode(None)
            except av.FFmpegError:
                self.error_count += 1
                frames = []
            context.flush_buffers()
            # With intra refresh, a packet marked as a keyframe still depends on earlier ones.
            if not frames or frames[0].pict_type != av.video.frame.PictureType.I:
                return None
            self._last_keyframe = self._wrap_frame(frames[0], context)
            return self._last_keyframe

    def reset(self) -> None:
        """Prepare for a sequence that starts at a keyframe."""
        self._context.flush_buffers()

    def _update_sar(self, context: Any) -> None:
        sar = context.sample_aspect_ratio
        # The container's ratio overrides the bitstream's, until the stream changes.
        is_initial_size = (context.width, context.height) == self._initial_size
        if is_initial_size and self._initial_sar in (sar, self._container_sar, None):
            sar = self._container_sar or sar
        is_plausible = sar and 1 / MAX_SAMPLE_ASPECT_RATIO <= sar <= MAX_SAMPLE_ASPECT_RATIO
        self._sar = float(sar) if is_plausible else 1.0

    def _wrap_frame(self, frame: av.VideoFrame, context: Any) -> DecodedFrame:
        self.pixel_count = frame.width * frame.height
        # The context describes the newest packet, which is a few frames ahead of the output.
        if (frame.width, frame.height) == (context.width, context.height):
            self._update_sar(context)
        convert = partial(self._convert_frame, frame, max(1, round(frame.width * self._sar)))
        return DecodedFrame(frame.pts or 0, convert, partial(_get_luma, frame))

    def _convert_frame(self, frame: av.VideoFrame, display_width: int) -> Array:
        with self._lock:
            bgr = self._reformatter.reformat(frame, display_width, frame.height, "bgr24", threads=1)
        return rotate_image(np.ascontiguousarray(bgr.to_ndarray()), self.rotation)
