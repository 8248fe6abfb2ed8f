"""The terminal output of `run`, which outlives its reader."""

import errno
import sys
from collections.abc import Callable

from ..capture.sources import is_live_source
from ..outputs.terminal import Terminal
from ..settings import Settings
from ..tracking.events import FrameResult
from .common import discard_output


class EventPrinter(Terminal):
    """When the pipe or terminal closes, a video is still logged to its end; a live camera stops."""

    def __init__(self, settings: Settings) -> None:
        cameras = settings.cameras
        every_frame = any(camera.every_frame for camera in cameras)
        super().__init__(settings.json, every_frame, settings.print_names, len(cameras) > 1)
        self._has_live_camera = any(is_live_source(camera.camera) for camera in cameras)
        self.on_reader_exit: Callable[[], None] = lambda: None

    def handle_result(self, result: FrameResult) -> None:
        try:
            super().handle_result(result)
        except OSError as error:
            if error.errno not in (None, errno.EPIPE, errno.EIO):
                raise
            discard_output(sys.stdout)
            if self._has_live_camera:
                self.on_reader_exit()
