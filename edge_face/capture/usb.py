"""A USB (V4L2) camera, through OpenCV."""

import os
import time
from pathlib import Path

import cv2

from ..errors import CameraError
from .frame import CaptureSettings, Frame

V4L2_DIRECTORY = Path("/sys/class/video4linux")
MAX_CORRUPT_FRAMES = 10


def list_usb_cameras() -> list[int]:
    """Return the N of each USB camera's `/dev/videoN`, in ascending order.

    A Pi's CSI receiver and codecs have nodes too, and a camera's second node carries metadata.
    """
    return sorted(
        int(node.name.removeprefix("video"))
        for node in V4L2_DIRECTORY.glob("video*")
        if "/usb" in str(node.resolve()) and (node / "index").read_text().strip() == "0"
    )


class UsbCamera:
    is_continuous = True

    def __init__(self, device: int | str, settings: CaptureSettings) -> None:
        self._node = f"/dev/video{device}" if isinstance(device, int) else device
        if os.path.exists(self._node) and not os.access(self._node, os.R_OK | os.W_OK):
            raise CameraError(
                f"No permission for {self._node}. Run `sudo usermod -aG video $USER` and log in "
                "again."
            )
        # OpenCV prints a warning for each backend that it tries, on every reconnection.
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)
        self._capture, self._index = cv2.VideoCapture(device), -1
        if settings.size:
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size[1])

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame | None:
        for _ in range(MAX_CORRUPT_FRAMES):
            if not self._capture.grab():
                break
            self._index += 1
            if not is_requested:
                return None
            is_decoded, image = self._capture.retrieve()
            if is_decoded:
                return Frame.from_image(self._index, time.monotonic(), image)
        raise CameraError(
            f"Camera {self._node} returned no frame. Check that it is plugged in and that no other "
            "program uses it, or choose another camera. A Pi camera needs `sudo apt install "
            "python3-picamera2` and a venv made with --system-site-packages."
        )

    def close(self) -> None:
        self._capture.release()
