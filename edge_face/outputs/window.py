"""A desktop window for each camera."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

import cv2

from ..errors import SettingsError
from ..tracking.events import FrameResult
from .base import Output
from .overlay import draw_overlay

QUIT_KEYS = 27, ord("q")
REFRESH_SECONDS = 0.02
ALTERNATIVES = "Use the web page (--web) to watch in a browser, or record to a file (--save)."


class Window(Output):
    """Shared by all cameras. OpenCV's GUI is not thread-safe, so one thread makes every call."""

    def __init__(self, on_quit: Callable[[], None]) -> None:
        # Without a display, OpenCV's full build aborts the process.
        if sys.platform == "linux" and not (
            os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        ):
            raise SettingsError(f"show needs a desktop, and there is none. {ALTERNATIVES}")
        self._on_quit, self._closing = on_quit, threading.Event()
        self._pending: dict[str, FrameResult] = {}
        startup: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, args=[startup], name="gui", daemon=True)
        self._thread.start()
        if error := startup.exception():
            raise SettingsError(
                f"This build of OpenCV cannot open a window. {ALTERNATIVES} Or run: "
                "pip uninstall -y opencv-python-headless && pip install opencv-python"
            ) from error

    def handle_result(self, result: FrameResult) -> None:
        if result.frame is not None:
            self._pending[result.camera] = result

    def _run(self, startup: Future[None]) -> None:
        try:
            cv2.namedWindow("edge-face")
            cv2.destroyWindow("edge-face")
        except cv2.error as error:
            startup.set_exception(error)
            return
        startup.set_result(None)
        while not self._closing.wait(REFRESH_SECONDS):
            for camera in list(self._pending):
                result = self._pending.pop(camera)
                assert result.frame is not None
                cv2.imshow(f"edge-face: {camera}", draw_overlay(result.frame.image, result.faces))
            if cv2.waitKey(1) in QUIT_KEYS:
                self._on_quit()
        cv2.destroyAllWindows()

    def close(self, deadline: float) -> None:
        self._closing.set()
        self._thread.join(max(REFRESH_SECONDS, deadline - time.monotonic()))
