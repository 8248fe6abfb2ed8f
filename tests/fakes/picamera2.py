"""A fake of picamera2 0.3.38 with a Camera Module 3, including its error-prone behaviour."""

import time

import cv2
import numpy as np

SENSOR_MODES = [
    {"size": (1536, 864), "bit_depth": 10, "crop_limits": (768, 432, 3072, 1728)},
    {"size": (2304, 1296), "bit_depth": 10, "crop_limits": (0, 0, 4608, 2592)},
    {"size": (4608, 2592), "bit_depth": 10, "crop_limits": (0, 0, 4608, 2592)},
]
BGR_TO_YUV = {
    "Rec709": [
        [0.0620, 0.6142, 0.1826, 16],
        [0.4392, -0.3386, -0.1006, 128],
        [-0.0403, -0.3989, 0.4392, 128],
    ],
    "SMPTE170M": [
        [0.0979, 0.5041, 0.2568, 16],
        [0.4392, -0.2910, -0.1482, 128],
        [-0.0714, -0.3678, 0.4392, 128],
    ],
}


class Hardware:
    """The simulated hardware's state, which tests set and inspect."""

    cameras = (
        {"Id": "/base/soc/i2c0mux/imx708@1a", "Num": 1},
        {"Id": "/base/scb/pcie/usb@0,0-1.2", "Num": 0},
    )
    image = np.zeros((480, 640, 3), np.uint8)
    """What the camera sees. It is fitted into the output's size, with its edges extended."""
    is_busy = is_hung = False
    request_count = open_count = 0
    controls = visible_width_fraction = None


def _render_image(size):
    height, width = Hardware.image.shape[:2]
    margin = max(0, round((height * size[0] / size[1] - width) / 2))
    return cv2.resize(
        cv2.copyMakeBorder(Hardware.image, 0, 0, margin, margin, cv2.BORDER_REPLICATE), size
    )


class Request:
    def __init__(self, configuration):
        self.configuration, self.is_released = configuration, False
        Hardware.request_count += 1

    def make_array(self, name):
        assert not self.is_released
        stream = self.configuration[name]
        image = _render_image(stream["size"])
        if stream["format"] != "YUV420":
            return image if stream["format"] == "RGB888" else image[..., ::-1]
        padded = cv2.copyMakeBorder(image, 0, 0, 0, -image.shape[1] % 64, cv2.BORDER_CONSTANT)
        yuv = cv2.transform(padded, np.array(BGR_TO_YUV[self.configuration["colour_space"]]))
        chroma = cv2.resize(yuv, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        planes = yuv[..., 0], chroma[..., 1], chroma[..., 2]
        return np.concatenate(planes, axis=None).reshape(-1, padded.shape[1])

    def release(self):
        assert not self.is_released, "released twice"
        self.is_released = True
        Hardware.request_count -= 1


class Picamera2:
    sensor_modes = SENSOR_MODES

    @staticmethod
    def global_camera_info():
        return list(Hardware.cameras)

    def __init__(self, camera_num=0):
        if camera_num >= len(Hardware.cameras):
            raise RuntimeError(f"No camera number {camera_num} found")
        self.is_usb, self.has_pending_job = "/usb" in Hardware.cameras[camera_num]["Id"], False
        if Hardware.is_busy:
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        self.camera_controls = {"AfMode": (0, 2, 0), "ExposureValue": (-8, 8, 0)}
        Hardware.open_count += 1

    def create_video_configuration(self, main, lores, controls, sensor=None):
        width, height = main["size"]
        return {
            "main": dict(main),
            "lores": dict(lores),
            "controls": controls,
            "sensor": sensor or {"output_size": main["size"]},
            "colour_space": "SMPTE170M" if width < 1280 or height < 720 else "Rec709",
        }

    def configure(self, configuration):
        assert not self.is_usb, "a USB camera has only one stream"
        assert configuration["lores"]["format"] == "YUV420", "a Pi 4 allows nothing else"
        for name in "main", "lores":
            size = configuration[name]["size"]
            assert isinstance(size, tuple) and size[0] % 2 == size[1] % 2 == 0
        width, height = configuration["lores"]["size"]
        configuration["lores"]["size"] = width - 2, height  # libcamera adjusts sizes silently.
        for name in set(configuration["controls"]) - set(self.camera_controls):
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        requested_width = configuration["sensor"]["output_size"][0]
        mode = min(SENSOR_MODES, key=lambda mode: abs(mode["size"][0] - requested_width))
        crop_width, crop_height = mode["crop_limits"][2:]
        width, height = configuration["main"]["size"]
        Hardware.visible_width_fraction = min(crop_width, crop_height * width / height) / 4608
        self.configuration, Hardware.controls = configuration, configuration["controls"]

    def camera_configuration(self):
        return self.configuration

    def start(self):
        pass

    def capture_request(self, wait=None):
        assert isinstance(wait, float), "this would block indefinitely"
        time.sleep(1 / 30)
        if Hardware.is_hung:
            self.has_pending_job = True
            raise TimeoutError
        return Request(self.configuration)

    def cancel_all_and_flush(self):
        self.has_pending_job = False

    def stop(self):
        assert not self.has_pending_job, "this would block indefinitely"

    def close(self):
        Hardware.open_count -= 1
