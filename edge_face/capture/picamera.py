"""A Raspberry Pi camera, through picamera2."""

import contextlib
import math
import os
import time
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..errors import CameraError
from .frame import CAMERA_TIMEOUT, CaptureSettings, Frame

DEFAULT_PIXEL_COUNT = 1280 * 960
PREVIEW_WIDTH = 512
CONTINUOUS_AUTOFOCUS = 2
MIN_FIELD_OF_VIEW = 0.95
"""The fraction of the sensor's area that a mode must cover to count as uncropped."""
REC_601, REC_709 = (0.299, 0.114), (0.2126, 0.0722)
"""The luma weights of red and blue."""


def _import_picamera2() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise CameraError(
            "A Pi camera needs picamera2: run `sudo apt install python3-picamera2`, and make the "
            "venv with --system-site-packages."
        ) from error
    except ValueError as error:
        raise CameraError(
            "picamera2 cannot load with this venv's numpy. On Bookworm run: pip install 'numpy<2'."
        ) from error
    return Picamera2


def list_pi_cameras() -> list[int]:
    """Return the indices, in picamera2's list, of the cameras on the Pi's own connectors."""
    cameras = _import_picamera2().global_camera_info()
    return [index for index, camera in enumerate(cameras) if "/usb" not in camera["Id"]]


def _select_sensor_mode(
    modes: list[dict[str, Any]], size: tuple[int, int] | None
) -> tuple[dict[str, Any], tuple[int, int]]:
    """Return the smallest uncropped mode that covers `size`, and `size` or its default.

    libcamera would choose the mode nearest in size, and small modes crop the field of view.
    """
    areas = [math.prod(mode["crop_limits"][2:]) for mode in modes]
    uncropped = [
        mode
        for mode, area in zip(modes, areas, strict=True)
        if area >= MIN_FIELD_OF_VIEW * max(areas)
    ]
    uncropped.sort(key=lambda mode: (math.prod(mode["size"]), -mode["bit_depth"]))
    if size is None:
        # The ISP crops to the output's aspect ratio, so the default has that of the sensor.
        aspect_ratio = uncropped[-1]["size"][0] / uncropped[-1]["size"][1]
        width = 64 * round(math.sqrt(DEFAULT_PIXEL_COUNT * aspect_ratio) / 64)
        size = width, round(width / aspect_ratio)
    width, height = size[0] & ~1, size[1] & ~1
    covering = (m for m in uncropped if m["size"][0] >= width and m["size"][1] >= height)
    return next(covering, uncropped[-1]), (width, height)


def _make_yuv_matrix(red_weight: float, blue_weight: float) -> Array:
    """Return the affine transform from limited-range YUV to BGR."""
    bgr_to_luma = np.array([blue_weight, 1 - red_weight - blue_weight, red_weight])
    bgr_to_u = ([1, 0, 0] - bgr_to_luma) / (2 - 2 * blue_weight)
    bgr_to_v = ([0, 0, 1] - bgr_to_luma) / (2 - 2 * red_weight)
    inverse = np.linalg.inv(np.stack([219 * bgr_to_luma, 224 * bgr_to_u, 224 * bgr_to_v]) / 255)
    return np.column_stack([inverse, -inverse @ [16, 128, 128]])


def _convert_yuv420(array: Array, width: int, matrix: Array) -> Array:
    """Convert a planar array whose rows are padded beyond `width`. OpenCV knows only Rec. 601."""
    height, stride = array.shape[0] * 2 // 3, array.shape[1]
    chroma = array[height:].reshape(2, height // 2, stride // 2)[..., : width // 2]
    planes = [array[:height, :width], *(cv2.resize(plane, (width, height)) for plane in chroma)]
    return cv2.transform(cv2.merge(planes), matrix)


class PiCamera:
    is_continuous = True

    def __init__(self, index: int, settings: CaptureSettings) -> None:
        self._frame_index = -1
        if index not in list_pi_cameras():
            is_usb = index < len(_import_picamera2().global_camera_info())
            raise CameraError(
                f"picam:{index} is a USB camera. Give it as {index}, or as its /dev/videoN."
                if is_usb
                else f"There is no Pi camera {index}. Check its ribbon cable."
            )
        try:
            self._camera = _import_picamera2()(index)
        except (IndexError, RuntimeError) as error:
            cause = str(error.__cause__ or error)
            raise CameraError(
                f"Pi camera {index} is busy. Stop the program that uses it."
                if "busy" in cause
                else f"Pi camera {index} cannot be opened ({cause}). Check its ribbon cable."
            ) from error
        try:
            self._start_streams(settings)
        except (RuntimeError, ValueError, TypeError) as error:
            self.close()
            raise CameraError(f"Pi camera {index} refused its size or controls: {error}") from error

    def _start_streams(self, settings: CaptureSettings) -> None:
        mode, (width, height) = _select_sensor_mode(self._camera.sensor_modes, settings.size)
        preview_width = min(width, PREVIEW_WIDTH)
        focus = {"AfMode": CONTINUOUS_AUTOFOCUS} if "AfMode" in self._camera.camera_controls else {}
        configuration = self._camera.create_video_configuration(
            main={"size": (width, height), "format": "RGB888"},  # B, G, R in memory.
            lores={
                "size": (preview_width, height * preview_width // width & ~1),
                "format": "YUV420",
            },
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            controls=focus | settings.controls,
        )
        self._camera.configure(configuration)
        self._preview_width = self._camera.camera_configuration()["lores"]["size"][0]
        # picamera2 chooses a video configuration's colour space by the size of `main`.
        self._matrix = _make_yuv_matrix(*(REC_601 if width < 1280 or height < 720 else REC_709))
        self._camera.start()

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame | None:
        try:
            request = self._camera.capture_request(wait=CAMERA_TIMEOUT)
        except (TimeoutError, RuntimeError) as error:
            self._camera.cancel_all_and_flush()
            raise CameraError("The Pi camera sends no frames. Check its ribbon cable.") from error
        self._frame_index += 1
        try:
            if not is_requested:
                return None
            image, yuv = request.make_array("main"), request.make_array("lores")
        finally:
            request.release()
        preview = _convert_yuv420(yuv, self._preview_width, self._matrix)
        return Frame(self._frame_index, time.monotonic(), lambda: image, preview)

    def close(self) -> None:
        with contextlib.suppress(RuntimeError, OSError):
            self._camera.stop()
        self._camera.close()
