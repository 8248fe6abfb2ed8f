"""One camera's thread: it reads the source, runs the pipeline and publishes each result."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from ..arrays import Array
from ..capture.frame import Source
from ..errors import CameraError, MediaError
from ..outputs.latest_frame import LatestFrame
from ..settings import CameraSettings
from ..tracking.events import FrameResult, TrackedFace
from ..tracking.pipeline import CameraPipeline
from ..tracking.runner import run_pipeline
from .publisher import Publisher

VIEWER_TIMEOUT_SECONDS = 3.0
"""After a request for a frame, the source decodes every frame for this long."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CameraState:
    name: str
    is_online: bool
    offline_since: datetime | None
    last_frame_time: datetime | None
    error: str | None
    fps: float
    faces: list[TrackedFace]


class CameraWorker:
    """Any thread may ask it for its state and its frames."""

    def __init__(
        self, name: str, settings: CameraSettings, source: Source, stop: threading.Event
    ) -> None:
        self.name, self.settings, self.source, self._stop = name, settings, source, stop
        self.error: Exception | None = None
        """What ended the thread early."""
        self.is_running, self.heartbeat_time = False, time.monotonic()
        self._latest_frame = LatestFrame()
        self._last_result: FrameResult | None = None
        self._every_frame_until, self._last_hint = 0.0, ""
        self._is_online: bool | None = None
        self._thread: threading.Thread | None = None

    def start(
        self,
        pipeline: CameraPipeline,
        publisher: Publisher,
        may_idle: bool,
        on_exit: Callable[[], None],
    ) -> None:
        self._pipeline, self._publisher, self._on_exit = pipeline, publisher, on_exit
        self._may_idle = may_idle
        self.is_running = True
        self._thread = threading.Thread(target=self._run, name="pipeline", daemon=True)
        self._thread.start()

    def join(self, deadline: float) -> None:
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(max(0, deadline - time.monotonic()))

    def get_state(self) -> CameraState:
        status = self.source.get_status()
        return CameraState(
            self.name,
            status.is_online and self.is_running,
            status.offline_since,
            status.last_frame_time,
            status.error,
            self._latest_frame.get_fps(),
            self._latest_frame.faces,
        )

    def get_latest_frame(self) -> tuple[Array, list[TrackedFace]]:
        """The last image, however old, and the faces in it. It does not wait."""
        self._request_frames()
        if (result := self._last_result) is None or result.frame is None:
            raise CameraError(f"Camera {self.name} has not returned a frame yet.")
        return result.frame.image, result.faces

    def wait_for_frame(self) -> tuple[Array, list[TrackedFace]]:
        """The next image and the faces in it. Raises `CameraError` if none arrives in time."""
        self._request_frames()
        return self._latest_frame.wait_for_frame()

    def wait_for_image(self) -> Array:
        return self.wait_for_frame()[0]

    def _request_frames(self) -> None:
        self._every_frame_until = time.monotonic() + VIEWER_TIMEOUT_SECONDS
        self.source.set_idle(False)

    def _run(self) -> None:
        try:
            try:
                for result in run_pipeline(self._pipeline, self.source, self._stop.is_set):
                    self._handle_result(result)
                    del result  # Its image, 6 MB at 1080p, would stay during the next frame.
            finally:
                # Visits are still open only after an error, such as the end of a truncated video.
                last_result = self._pipeline.finish()
                self._publisher.publish_result(last_result)
                self._publisher.flush(last_result)
        except Exception as error:
            self.error = error
            if not isinstance(error, MediaError | CameraError):
                self._stop.set()  # The models and outputs are shared, so no camera can continue.
        finally:
            self.is_running = False
            self._on_exit()

    def _handle_result(self, result: FrameResult) -> None:
        self.heartbeat_time = time.monotonic()
        if result.frame is not None:
            # A copy of a frame does not hold the converted image.
            self._last_result = replace(result, frame=replace(result.frame), events=[])
        if not self._is_online or result.frame is None:
            self._update_online_state()
        self._latest_frame.handle_result(result)
        self._publisher.publish_result(result)
        has_viewer = self.heartbeat_time < self._every_frame_until
        self.source.set_idle(result.is_idle and self._may_idle and not has_viewer)
        if (hint := self._pipeline.hint) and hint != self._last_hint:
            self._last_hint = hint
            log.warning("%s", hint)

    def _update_online_state(self) -> None:
        if self._stop.is_set():
            return
        status = self.source.get_status()
        is_online = status.is_online or not self.source.is_live
        if is_online == self._is_online or not (is_online or status.error):
            return
        # The source reports an outage only after it has been online.
        if self._is_online is None and not is_online:
            log.warning("%s Trying again until it is online.", status.error)
        self._is_online = is_online
        for output in self._publisher.outputs:
            output.set_online(is_online)
