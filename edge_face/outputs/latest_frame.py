"""A camera's frames for other threads. No frame is converted unless one of them asks."""

import threading
import time
from collections import deque

from ..arrays import Array
from ..errors import CameraError
from ..tracking.events import FrameResult, TrackedFace
from .base import Output

FRAME_TIMEOUT_SECONDS, FPS_WINDOW_SECONDS = 3.0, 3.0


class LatestFrame(Output):
    def __init__(self) -> None:
        self.faces: list[TrackedFace] = []
        self._condition = threading.Condition()
        self._is_requested = False
        self._latest: tuple[Array, list[TrackedFace]] | None = None
        self._frame_times: deque[float] = deque(maxlen=30)

    def handle_result(self, result: FrameResult) -> None:
        self.faces = result.faces
        if result.frame is None:
            return
        self._frame_times.append(time.monotonic())
        if self._is_requested:
            with self._condition:
                self._latest, self._is_requested = (result.frame.image, result.faces), False
                self._condition.notify_all()

    def get_fps(self) -> float:
        window_start = time.monotonic() - FPS_WINDOW_SECONDS
        times = [frame_time for frame_time in self._frame_times.copy() if frame_time > window_start]
        return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 0.0

    def wait_for_frame(self) -> tuple[Array, list[TrackedFace]]:
        """The next frame's image, and the faces in it."""
        with self._condition:
            self._is_requested = True
            if not self._condition.wait(FRAME_TIMEOUT_SECONDS) or self._latest is None:
                raise CameraError(
                    f"The camera returned no frame within {FRAME_TIMEOUT_SECONDS:g} s."
                )
            return self._latest

    def wait_for_image(self) -> Array:
        return self.wait_for_frame()[0]
