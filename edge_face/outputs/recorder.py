"""Records one camera's frames, with the overlay, to a video file."""

import itertools
import logging
import re
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av

from ..arrays import Array
from ..errors import MediaError, OutputError, SettingsError
from ..tracking.events import FrameResult
from .base import Output
from .overlay import draw_overlay

# An ordinary MP4 gets its index on close, and is unreadable without it; a fragmented one is not.
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
FORMATS = {
    ".mp4": ("mpeg4", "yuv420p", _FRAGMENTED),
    ".mov": ("mpeg4", "yuv420p", _FRAGMENTED),
    ".mkv": ("mpeg4", "yuv420p", {"cluster_time_limit": "1000"}),
    ".avi": ("mjpeg", "yuvj420p", {}),
}
"""The codec, pixel format and muxer options for each suffix."""
QUANTIZER = "4"
KEYFRAME_INTERVAL_SECONDS = 1
"""Also the length of a fragment, and so the most that a kill loses."""
MAX_GAP_SECONDS = 1
"""A camera's outage is shortened to this."""
MAX_TIME_BASE_DENOMINATOR = 65535
"""A limit of MPEG-4 Part 2."""
log = logging.getLogger(__name__)


def get_recording_path(path: Path, camera: str) -> Path:
    """The file of one of several cameras that share the setting `save`."""
    return path.with_stem("-".join([path.stem, *re.findall(r"\w+", camera[-50:])]))


def _create_file(path: Path, may_renumber: bool) -> Path:
    for number in itertools.count(1):
        candidate = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        try:
            candidate.touch(exist_ok=False)
            break
        except FileExistsError:
            if not may_renumber:
                raise SettingsError(
                    f"save would overwrite {path}. Delete that file, or choose another name."
                ) from None
        except OSError as error:
            raise MediaError(f"Cannot write {candidate}: {error.strerror}.") from error
    if candidate != path:
        log.info("%s exists, so the recording goes to %s.", path, candidate)
    return candidate


class Recorder(Output):
    """Never overwrites a file. A live camera takes a numbered name, so that a service restarts."""

    def __init__(self, path: Path, fps: float, is_live: bool) -> None:
        if path.suffix.lower() not in FORMATS:
            raise SettingsError(f"save needs a name that ends in one of: {', '.join(FORMATS)}.")
        self.path, self._fps, self._is_live = _create_file(path, is_live), fps, is_live
        self._time_base = Fraction(1 / fps).limit_denominator(MAX_TIME_BASE_DENOMINATOR)
        self._container: av.container.OutputContainer | None = None
        self._source_timestamp: int | None = None
        self._timestamp, self._keyframe_timestamp = -1, 0.0
        self._failure = ""

    def _open_container(self, image: Array) -> av.container.OutputContainer:
        codec, pixel_format, options = FORMATS[self.path.suffix.lower()]
        container = av.open(f"file:{self.path}", "w", options=options | {"flush_packets": "1"})
        stream = container.add_stream(
            codec, 1 / self._time_base, {"qmin": QUANTIZER, "qmax": QUANTIZER}
        )
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = (side - side % 2 for side in image.shape[:2])
        encoder.pix_fmt, encoder.thread_count = pixel_format, 1
        return container

    def _advance_timestamp(self, seconds: float) -> bool:
        """Returns False if a live camera delivers a second frame in one frame interval."""
        previous, self._source_timestamp = self._source_timestamp, round(seconds * self._fps)
        interval = 1 if previous is None else self._source_timestamp - previous
        if self._is_live and interval == 0:
            return False
        self._timestamp += max(1, min(interval, round(MAX_GAP_SECONDS * self._fps)))
        return True

    def handle_result(self, result: FrameResult) -> None:
        if self._failure or not result.frame or not self._advance_timestamp(result.frame.timestamp):
            return
        image = draw_overlay(result.frame.image, result.faces)
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts, frame.time_base = self._timestamp, self._time_base
        if self._timestamp >= self._keyframe_timestamp:
            frame.pict_type = av.video.frame.PictureType.I
            self._keyframe_timestamp = self._timestamp + KEYFRAME_INTERVAL_SECONDS * self._fps
        try:
            self._container = self._container or self._open_container(image)
            self._container.mux(self._container.streams.video[0].encode(frame))
        except (av.FFmpegError, OSError) as error:
            self._record_failure(error)
            log.error("%s Recognition continues.", self._failure)

    def _record_failure(self, error: av.FFmpegError | OSError) -> None:
        self._failure = (
            self._failure or f"The recording {self.path} is incomplete: {error.strerror}."
        )

    def close(self, deadline: float) -> None:
        if self._container is None:
            with suppress(OSError):
                self.path.unlink()
        else:
            try:
                with self._container as container:
                    container.mux(container.streams.video[0].encode(None))
            except (av.FFmpegError, OSError) as error:
                self._record_failure(error)
        if self._failure:
            raise OutputError(self._failure)
