from contextlib import closing

import pytest

from edge_face.capture import stream
from edge_face.capture.sources import open_source
from edge_face.errors import CameraError

from ..fakes.rtsp_server import RtspServer
from ..support import find_free_port, grace, make_scene, wait_until
from .clips import FPS, encode_access_units, get_next_frame, has_square, make_images


def test_run_survives_a_server_that_drops_and_freezes(start_run, recognizer_with_grace):
    with RtspServer(encode_access_units([make_scene((grace(), 320))] * 10), FPS) as server:
        process = start_run("--camera", server.url)
        for count, state in enumerate(["down", "playing", "frozen", "playing"], 1):
            wait_until(lambda count=count: len(process.events) >= count)
            server.state = state
            if state == "frozen":
                wait_until(lambda: len(process.find_messages("Trying again")) == 2)
        wait_until(lambda: len(process.events) == 5)
        assert process.stop() == 0
    assert process.get_events() == [("recognized", "Grace"), ("left", "Grace")] * 3


@pytest.mark.parametrize("is_silent", [True, False])
def test_camera_opens_with_its_first_keyframe_six_seconds_away(is_silent):
    units = encode_access_units(make_images(10))
    units = [None if is_silent else units[5]] * 6 * FPS + units * 30
    with RtspServer(units, FPS) as server, closing(open_source(server.url)) as source:
        assert get_next_frame(source).image.shape == (240, 320, 3)


@pytest.mark.parametrize("password", ["a#b", "a/b", "12/b", "a?b=c", "a@b:c", "50%", "a b"])
def test_password_with_raw_reserved_characters(password):
    with (
        RtspServer(encode_access_units(make_images(10)), FPS, f"admin:{password}") as server,
        closing(open_source(server.url.replace("//", f"//admin:{password}@"))) as source,
    ):
        assert password not in source.label
        assert source.get_status().is_online


def test_connection_errors_name_the_cause_and_no_password(capfd):
    with (
        RtspServer([], FPS, "admin:right") as server,
        pytest.raises(CameraError, match="401") as error,
    ):
        open_source(server.url.replace("//", "//admin:hunter2@") + "?token=hunter2")
    assert "hunter2" not in str(error.value) + capfd.readouterr().err
    with pytest.raises(CameraError, match="refused"):
        open_source(f"rtsp://127.0.0.1:{find_free_port()}/door")


def test_camera_that_never_sends_a_frame_times_out(monkeypatch):
    monkeypatch.setattr(stream, "FIRST_FRAME_TIMEOUT", 0.5)
    with RtspServer([None], FPS) as server, pytest.raises(CameraError, match=r"0\.5 s|timed out"):
        open_source(server.url)


def test_idle_stream_delivers_the_start_of_an_arrival():
    units = encode_access_units(make_images(100, visible=range(53, 100), noise=6), 20)
    with RtspServer(units, FPS) as server, closing(open_source(server.url)) as source:
        source.set_idle(True)
        frames = []
        get_next_frame(source, lambda frame: frames.append(frame) or has_square(frame.image))
    assert len(frames) < 40
    assert 53 <= frames[-1].index < 60
