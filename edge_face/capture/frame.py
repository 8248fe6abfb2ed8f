"""The frame type, and the interface of every frame source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

import cv2

from ..arrays import Array

POLL_INTERVAL = 0.2
"""Seconds after which a live source that has no new frame yields None."""
CAMERA_TIMEOUT = 5.0
"""Seconds without data after which a camera is offline."""

_ROTATION_CODES = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_COUNTERCLOCKWISE,
}


@dataclass
class Frame:
    index: int
    """The position in the source, counting frames that were skipped."""
    timestamp: float
    """Seconds into a file, or `time.monotonic()` at capture. It never decreases."""
    load_image: Callable[[], Array]
    """Converts the frame to BGR. It stays valid after the source has moved on."""
    preview: Array | None = None
    """A downscaled copy, if the camera produces one in hardware."""
    is_snapshot: bool = False
    """An independent still image, which has no temporal relation to the previous frame."""
    is_replayed: bool = False
    """Skipped while the scene was idle, and decoded later because the scene changed."""
    _image: Array | None = field(default=None, init=False, repr=False, compare=False)

    @classmethod
    def from_image(cls, index: int, timestamp: float, image: Array) -> "Frame":
        return cls(index, timestamp, lambda: image)

    @property
    def image(self) -> Array:
        # Python 3.11's `cached_property` holds one lock for all instances, and so for all cameras.
        if self._image is None:
            self._image = self.load_image()
        return self._image


@dataclass(frozen=True)
class CaptureSettings:
    size: tuple[int, int] | None = None
    rotate: int = 0
    """Degrees clockwise."""
    threads: int = 0
    """Decoder threads for a video file; 0 lets FFmpeg choose."""
    controls: dict[str, object] = field(default_factory=dict)
    """libcamera controls, for a Pi camera."""
    aspect_ratio: float | None = None
    """Display width over height, before `rotate`. It overrides the stream's own value."""
    region: tuple[float, ...] | None = None
    """Fractions (x, y, width, height) of the upright frame. Motion elsewhere is ignored."""
    max_fps: float | None = None
    """The most frames a second that the consumer uses. The decoder may skip some of the others."""
    ca_file: Path | None = None
    """The certificate authority of an `mqtts://` camera's broker."""
    snapshot_interval: float = 1.0
    """Seconds between requests to a snapshot URL."""


@dataclass(frozen=True)
class CameraStatus:
    is_online: bool
    offline_since: datetime | None = None
    last_frame_time: datetime | None = None
    error: str | None = None
    """Why the camera is offline. It contains no credentials."""


class Source(Protocol):
    label: str
    """The source's address or path, without credentials."""
    is_live: bool
    fps: float

    def __iter__(self) -> Iterator[Frame | None]:
        """Yield frames. A live source yields None every `POLL_INTERVAL` without a new one."""
        ...

    def set_idle(self, is_idle: bool) -> None:
        """Allow the source to skip frames for as long as the scene does not change."""

    def get_status(self) -> CameraStatus: ...

    def wait_until_online(self) -> None:
        """Wait for the first connection attempt, and raise `CameraError` if it failed."""

    def close(self) -> None:
        """End the iteration. Any thread may call this, any number of times."""


class Camera(Protocol):
    """One connection to a camera, which `LiveSource` reads and reopens."""

    is_continuous: bool
    """False if the camera sends images only on events, so that silence is not a failure."""

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame | None:
        """Wait for the next frame, or raise `CameraError`. The camera may skip the frame and
        return None if `is_idle`, or if no consumer is waiting (`is_requested`)."""

    def close(self) -> None: ...


def rotate_image(image: Array, degrees: int) -> Array:
    return cv2.rotate(image, _ROTATION_CODES[degrees]) if degrees else image


def stretch_image(image: Array, aspect_ratio: float | None) -> Array:
    """Scale the width so that width / height is `aspect_ratio`."""
    height, width = image.shape[:2]
    display_width = max(1, round(height * aspect_ratio)) if aspect_ratio else width
    return image if display_width == width else cv2.resize(image, (display_width, height))


def transform_frame(frame: Frame, settings: CaptureSettings) -> Frame:
    """Apply `settings.aspect_ratio` and `settings.rotate`, lazily."""
    if not settings.rotate and not settings.aspect_ratio:
        return frame

    def transform_image(image: Array) -> Array:
        return rotate_image(stretch_image(image, settings.aspect_ratio), settings.rotate)

    return replace(
        frame,
        load_image=lambda: transform_image(frame.load_image()),
        preview=None if frame.preview is None else transform_image(frame.preview),
    )
