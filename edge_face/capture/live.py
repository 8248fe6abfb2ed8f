"""A source that delivers a camera's newest frame, and reopens the camera after each failure."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta

from ..errors import CameraError
from .frame import (
    CAMERA_TIMEOUT,
    POLL_INTERVAL,
    Camera,
    CameraStatus,
    CaptureSettings,
    Frame,
    transform_frame,
)

MIN_RETRY_DELAY, MAX_RETRY_DELAY = 0.25, 8.0
HANG_TIMEOUT = 3 * CAMERA_TIMEOUT
"""Seconds after which a blocked reader thread is abandoned and the camera is reopened."""
log = logging.getLogger(__name__)


def _to_datetime(timestamp: float | None) -> datetime | None:
    """Convert on each use, because a Pi's wall clock jumps when it first synchronizes."""
    if timestamp is None:
        return None
    return datetime.now().astimezone() - timedelta(seconds=time.monotonic() - timestamp)


def _is_droppable(frame: Frame) -> bool:
    return not (frame.is_snapshot or frame.is_replayed)


class LiveSource:
    """A reader thread drains the camera, so that a slow consumer never receives an old frame."""

    is_live, fps = True, 15.0

    def __init__(
        self, open_camera: Callable[[], Camera], label: str, settings: CaptureSettings | None = None
    ) -> None:
        self.label, self._open_camera = label, open_camera
        self._settings = settings or CaptureSettings()
        self._condition = threading.Condition()
        self._closed = threading.Event()
        self._frame: Frame | None = None
        self._error: CameraError | None = None
        self._is_idle, self._is_requested, self._was_online = False, True, False
        self._frame_count, self._publish_time = 0, 0.0
        self._offline_since: float | None = time.monotonic()
        self._last_frame_time: float | None = None
        self._start_reader()

    def set_idle(self, is_idle: bool) -> None:
        self._is_idle = is_idle

    def get_status(self) -> CameraStatus:
        with self._condition:
            return CameraStatus(
                self._offline_since is None and not self._closed.is_set(),
                _to_datetime(self._offline_since),
                _to_datetime(self._last_frame_time),
                str(self._error) if self._error else None,
            )

    def wait_until_online(self) -> None:
        with self._condition:
            while not (self._was_online or self._closed.is_set()):
                if self._error:
                    raise self._error
                self._condition.wait(POLL_INTERVAL)
                self._replace_blocked_reader()

    def connect(self) -> "LiveSource":
        """Return this source once it is online. If the first attempt fails, close it and raise."""
        try:
            self.wait_until_online()
        except BaseException:
            self.close()
            raise
        return self

    def __iter__(self) -> Iterator[Frame | None]:
        while not self._closed.is_set():
            with self._condition:
                is_stale = time.monotonic() - self._publish_time > POLL_INTERVAL
                # An idle camera's next frame can be seconds away, so its last one is never stale.
                if self._frame and _is_droppable(self._frame) and is_stale and not self._is_idle:
                    self._frame = None
                self._is_requested = self._frame is None
                self._condition.wait_for(
                    lambda: self._frame or self._closed.is_set(), POLL_INTERVAL
                )
                frame, self._frame = self._frame, None
                self._condition.notify_all()
                if frame is None:
                    self._replace_blocked_reader()
            yield frame

    def close(self) -> None:
        with self._condition:
            self._closed.set()
            self._condition.notify_all()
        if self._thread is not threading.current_thread():
            self._thread.join(0.5)

    def _start_reader(self) -> None:
        self._heartbeat_time = time.monotonic()
        self._thread = threading.Thread(target=self._run_reader, name="camera", daemon=True)
        self._thread.start()

    def _replace_blocked_reader(self) -> None:
        if time.monotonic() - self._heartbeat_time > HANG_TIMEOUT and not self._closed.is_set():
            message = f"Camera {self.label} returned no frame within {HANG_TIMEOUT:g} s."
            self._set_offline(CameraError(message))
            self._start_reader()

    def _is_current_reader(self) -> bool:
        return not self._closed.is_set() and self._thread is threading.current_thread()

    def _run_reader(self) -> None:
        retry_delay = MIN_RETRY_DELAY
        while self._is_current_reader():
            frame_count, self._heartbeat_time = self._frame_count, time.monotonic()
            try:
                with closing(self._open_camera()) as camera:
                    self._read_frames(camera)
            except Exception as error:  # Reopening is the remedy for anything that a driver raises.
                if self._is_current_reader():
                    self._set_offline(self._to_camera_error(error))
            has_read = self._frame_count > frame_count
            retry_delay = MIN_RETRY_DELAY if has_read else min(retry_delay * 2, MAX_RETRY_DELAY)
            self._heartbeat_time = time.monotonic()
            self._closed.wait(retry_delay)

    def _to_camera_error(self, error: Exception) -> CameraError:
        if isinstance(error, CameraError):
            return error
        # A third-party message can quote the camera's address, with its password.
        wrapper = CameraError(f"Camera {self.label} failed with {type(error).__name__}.")
        wrapper.__cause__ = error
        return wrapper

    def _read_frames(self, camera: Camera) -> None:
        first_index, has_frame = self._frame_count, False
        while self._is_current_reader():
            frame = camera.read_frame(self._is_idle, self._is_requested or not has_frame)
            self._heartbeat_time = time.monotonic()
            has_frame |= frame is not None
            if not self._is_current_reader():
                return
            if frame or (has_frame and camera.is_continuous):
                self._last_frame_time = self._heartbeat_time
            if has_frame or not camera.is_continuous:
                self._set_online()
            if frame:
                self._frame_count = first_index + frame.index + 1
                frame = replace(frame, index=first_index + frame.index)
                self._publish_frame(transform_frame(frame, self._settings))

    def _publish_frame(self, frame: Frame) -> None:
        with self._condition:
            self._condition.wait_for(
                lambda: not self._frame or _is_droppable(self._frame) or self._closed.is_set()
            )
            self._frame, self._is_requested = frame, False
            self._publish_time = self._heartbeat_time = time.monotonic()
            self._condition.notify_all()

    def _set_online(self) -> None:
        if self._offline_since is None:
            return
        if self._error:
            log.warning("Camera %s is online again.", self.label)
        with self._condition:
            self._offline_since, self._error, self._was_online = None, None, True
            self._condition.notify_all()

    def _set_offline(self, error: CameraError) -> None:
        with self._condition:
            if self._offline_since is None:
                self._offline_since = time.monotonic()
                log.warning("%s Trying again until it is back.", error)
            self._error = error
            self._condition.notify_all()
