import threading
import time
from contextlib import closing

import numpy as np
import pytest

from edge_face.capture import live
from edge_face.capture.frame import Frame
from edge_face.capture.frame_ipc import FrameServer, is_served, open_served_camera
from edge_face.errors import CameraError

from ..support import wait_until
from .clips import get_next_frame, make_background


class CountingCamera:
    is_continuous = True

    def __init__(self):
        self.index, self.error, self.is_unblocked = -1, None, threading.Event()
        self.is_unblocked.set()

    def read_frame(self, is_idle, is_requested):
        self.is_unblocked.wait()
        time.sleep(0.005)
        if self.error:
            raise self.error
        self.index += 1
        return Frame.from_image(self.index, time.monotonic(), make_background())

    def close(self):
        pass


def test_slow_consumer_gets_the_newest_frame():
    camera = CountingCamera()
    with closing(live.LiveSource(lambda: camera, "test")) as source:
        get_next_frame(source)
        wait_until(lambda: camera.index > 61)
        assert get_next_frame(source).index > 60


def test_blocked_driver_is_abandoned(monkeypatch):
    cameras = [CountingCamera()]
    with closing(live.LiveSource(lambda: cameras[-1], "test").connect()) as source:
        cameras[0].is_unblocked.clear()
        cameras.append(CountingCamera())
        monkeypatch.setattr(live, "HANG_TIMEOUT", 0.3)
        assert get_next_frame(source, lambda _: cameras[1].index >= 0)
    cameras[0].is_unblocked.set()


def test_status_follows_failures_from_the_start_and_hides_third_party_messages(caplog):
    camera = CountingCamera()
    camera.error = RuntimeError("rtsp://admin:hunter2@camera")
    with closing(live.LiveSource(lambda: camera, "test")) as source:
        with pytest.raises(CameraError, match="RuntimeError"):
            source.wait_until_online()
        status = source.get_status()
        assert (status.is_online, status.last_frame_time) == (False, None)
        assert "hunter2" not in status.error
        camera.error = None
        get_next_frame(source)
        status = source.get_status()
        assert (status.is_online, status.offline_since, status.error) == (True, None, None)
        camera.error = CameraError("Unplugged.")
        offline_since = wait_until(lambda: source.get_status().offline_since)
        assert (offline_since - status.last_frame_time).total_seconds() > -0.5
    assert caplog.text.count("Trying again") == 1


def test_close_from_another_thread_ends_the_iteration():
    camera = CountingCamera()
    camera.is_unblocked.clear()
    source = live.LiveSource(lambda: camera, "test")
    threading.Timer(0.1, source.close).start()
    assert not any(source)
    camera.is_unblocked.set()


def test_frames_are_served_to_several_clients(tmp_path):
    key = str(tmp_path)
    assert not is_served(key)
    with closing(FrameServer(key, lambda: time.sleep(0.02) or make_background())):
        assert is_served(key)
        with closing(open_served_camera(key)) as first, closing(open_served_camera(key)) as second:
            for source in first, second:
                assert np.array_equal(get_next_frame(source).image, make_background())
    with pytest.raises(CameraError, match="has stopped"):
        open_served_camera(key)
