import sys
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge_face.capture import usb
from edge_face.capture.frame import CaptureSettings
from edge_face.capture.sources import open_source
from edge_face.errors import CameraError

from ..support import wait_until
from .clips import get_next_frame


class FakeVideoCapture:
    """Its pixels hold the device number."""

    has_frames = True

    def __init__(self, device):
        self.image = np.full((48, 64, 3), device, np.uint8)

    def grab(self):
        time.sleep(0.01)
        return self.has_frames

    def retrieve(self):
        return True, self.image

    def release(self):
        pass


@pytest.fixture(autouse=True)
def add_video_node(tmp_path, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", FakeVideoCapture)
    monkeypatch.setattr(usb, "V4L2_DIRECTORY", tmp_path)

    def add_video_node(number, bus, index):
        (device := tmp_path / bus / str(number)).mkdir(parents=True)
        (device / "index").write_text(f"{index}\n")
        (tmp_path / f"video{number}").symlink_to(device)

    return add_video_node


def read_one_frame(camera, **settings):
    with closing(open_source(camera, CaptureSettings(**settings))) as source:
        return get_next_frame(source)


def test_camera_0_is_the_pi_camera_in_bgr_with_autofocus(fake_picamera):
    frame = read_one_frame("0", size=(641, 481), controls={"ExposureValue": 1.5})
    assert np.array_equal(frame.image, fake_picamera.image)
    assert frame.preview.shape == (384, 510, 3)
    assert cv2.absdiff(frame.preview, cv2.resize(frame.image, (510, 384))).mean() < 3
    assert fake_picamera.controls == {"AfMode": 2, "ExposureValue": 1.5}
    assert wait_until(lambda: fake_picamera.request_count == fake_picamera.open_count == 0)


@pytest.mark.parametrize("size", [None, (640, 360)])
def test_pi_camera_keeps_its_field_of_view_and_preview_colours(fake_picamera, size):
    fake_picamera.image = np.full((48, 64, 3), (30, 60, 220), np.uint8)
    frame = read_one_frame("picam:0", size=size)
    assert fake_picamera.visible_width_fraction == 1
    assert np.abs(frame.preview.astype(int) - (30, 60, 220)).max() <= 2


@pytest.mark.parametrize("has_picamera2", [True, False])
def test_camera_0_is_usb_without_a_pi_camera(fake_picamera, monkeypatch, has_picamera2):
    fake_picamera.cameras = fake_picamera.cameras[1:]
    if not has_picamera2:
        monkeypatch.setitem(sys.modules, "picamera2", None)
    assert read_one_frame(0, rotate=90).image.shape == (64, 48, 3)


@pytest.mark.parametrize(("number", "expected_node"), [(1, 8), (2, 10), (8, 8), (10, 10)])
def test_usb_cameras_follow_the_pi_camera_on_a_pi_5(
    fake_picamera, add_video_node, number, expected_node
):
    for node in range(12):
        add_video_node(node, *(("csi", node) if node < 8 else ("usb1", node % 2)))
    assert read_one_frame(number).image[0, 0, 0] == expected_node


def test_usb_camera_that_opens_but_never_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(FakeVideoCapture, "has_frames", False)
    with pytest.raises(CameraError, match="python3-picamera2"):
        open_source(0)
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CameraError, match="numpy<2"):
        open_source(0)


def test_pi_camera_errors_name_the_cause(fake_picamera):
    with pytest.raises(CameraError, match="no Pi camera 5"):
        open_source("picam:5")
    with pytest.raises(CameraError, match="is a USB camera"):
        open_source("picam:1")
    with pytest.raises(CameraError, match="Sparkle"):
        open_source("picam:0", CaptureSettings(controls={"Sparkle": 1}))
    fake_picamera.is_busy = True
    with pytest.raises(CameraError, match="busy"):
        open_source("picam:0")
    assert fake_picamera.open_count == 0


def test_hung_pi_camera_is_reopened_and_its_visit_is_closed(fake_picamera, recognizer_with_grace):
    with closing(recognizer_with_grace.watch("picam:0", liveness="off")) as events:
        assert next(events).name == "Grace"
        fake_picamera.is_hung = True
        assert next(events).event == "left"
        fake_picamera.is_hung = False
        assert next(events).event == "recognized"
    assert wait_until(lambda: fake_picamera.request_count == fake_picamera.open_count == 0)
