import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.request import urlopen

import pytest

from edge_face import CameraSettings, Event, Gallery, Service, Settings
from edge_face.capture.frame import CameraStatus, Frame
from edge_face.enrollment import guided_capture
from edge_face.errors import (
    CameraError,
    EnrollmentCancelledError,
    MediaError,
    OutputError,
    SettingsError,
)
from edge_face.gallery.visits import VisitLog
from edge_face.outputs.base import Output
from edge_face.service import publisher
from edge_face.service.visit_writer import VisitWriter

from ..support import NetworkCamera, eileen, find_free_port, grace, make_scene, wait_until


class RecordingOutput(Output):
    def __init__(self):
        self.events, self.frame_count, self.names = [], 0, None

    def handle_result(self, result):
        self.frame_count += result.frame is not None
        self.events += result.events

    def set_people(self, people):
        self.names = [person.name for person in people]

    def get_events(self):
        return [(event.event, event.name) for event in self.events]


class FakeSource:
    """A live source of `image`. While `is_responding` is clear, reading it blocks."""

    is_live, fps = True, 20

    def __init__(self, label, image):
        self.label, self.image = label, image
        self.is_responding, self._is_closed = threading.Event(), threading.Event()
        self.is_responding.set()

    def __iter__(self):
        index = 0
        while not self._is_closed.wait(1 / self.fps):
            self.is_responding.wait()
            yield Frame.from_image(index := index + 1, time.monotonic(), self.image)

    def wait_until_online(self):
        self.is_responding.wait()

    def get_status(self):
        return CameraStatus(self.is_responding.is_set())

    def set_idle(self, is_idle):
        pass

    def close(self):
        self._is_closed.set()


def create_service(*cameras, outputs=(), **settings):
    sources = {index: c for index, c in enumerate(cameras) if isinstance(c, FakeSource)}
    cameras = [CameraSettings(getattr(c, "label", c), liveness="off") for c in cameras]
    return Service(Settings(tuple(cameras), **settings), outputs=outputs, sources=sources)


def count_logged_events():
    with Gallery() as gallery:
        return len(VisitLog(gallery).list_events())


def test_each_camera_has_its_own_name_region_and_visits(cli, media, recognizer_with_grace):
    Path("config.toml").write_text(
        f"[[cameras]]\ncamera = '{media}/grace.avi'\nname = 'Front'\n"
        f"[[cameras]]\ncamera = '{media}/eileen.avi'\nname = 'Back'\n"
        f"[[cameras]]\ncamera = '{media}/grace.avi'\nname = 'Corner'\nregion = [0, 0, 0.1, 0.1]\n"
    )
    events = cli("run", "--config", "config.toml", "--json").lines
    assert sorted((event["camera"], event["event"], event["name"]) for event in events) == [
        ("Back", "left", None),
        ("Back", "unknown", None),
        ("Front", "left", "Grace"),
        ("Front", "recognized", "Grace"),
    ]
    assert len({event["visit_id"] for event in events}) == 2
    assert count_logged_events() == 4


def test_cameras_with_the_same_label_get_distinct_names():
    with create_service(*(FakeSource("rtsp://nvr", make_scene()) for _ in range(2))) as service:
        assert [camera.name for camera in service.cameras] == ["rtsp://nvr", "rtsp://nvr #2"]


def test_duplicate_names_are_refused():
    with pytest.raises(SettingsError, match="2 cameras are named 'door'"):
        Service(Settings((CameraSettings(0, "door"), CameraSettings(1, "door"))))


def test_a_blocked_camera_delays_no_other(recognizer_with_grace):
    blocked, working = FakeSource("a", make_scene()), FakeSource("b", make_scene((grace(), 320)))
    blocked.is_responding.clear()
    with create_service(blocked, working, outputs=[output := RecordingOutput()]):
        try:
            wait_until(lambda: output.get_events() == [("recognized", "Grace")])
        finally:
            blocked.is_responding.set()
    assert [event.camera for event in output.events] == ["b", "b"]


def test_a_camera_that_is_dead_at_startup_is_retried(camera, caplog):
    port = find_free_port()
    with create_service(f"http://127.0.0.1:{port}/a.mjpg", camera.url) as service:
        late_camera = service.cameras[0]
        wait_until(lambda: "Trying again" in caplog.text)
        assert not late_camera.get_state().is_online
        with NetworkCamera(port) as server:
            wait_until(lambda: late_camera.get_state().is_online)
            assert late_camera.wait_for_image().shape == (480, 640, 3)
            server.image = None
            server.shutdown()


def test_startup_fails_if_every_camera_does():
    ports = find_free_port(), find_free_port()
    with pytest.raises(CameraError, match=f"(?s){ports[0]}.*{ports[1]}"):
        create_service(*(f"http://127.0.0.1:{port}/" for port in ports)).start()


def test_a_missing_video_is_an_error_after_the_others_finish(media):
    output = RecordingOutput()
    service = create_service("missing.mp4", media / "eileen.avi", outputs=[output])
    with pytest.raises(MediaError, match=r"missing\.mp4"), service:
        service.wait()
    assert output.get_events() == [("unknown", None), ("left", None)]


def test_an_error_in_a_pipeline_stops_the_service():
    class FailingOutput(Output):
        def handle_result(self, result):
            if result.events:
                raise RuntimeError("failed")

    sources = FakeSource("a", make_scene((grace(), 320))), FakeSource("b", make_scene())
    with (
        pytest.raises(RuntimeError),
        create_service(*sources, outputs=[FailingOutput()]) as service,
    ):
        assert service.wait(30)


def test_an_event_is_in_the_log_before_it_is_published(media):
    logged_counts = []

    class CountingOutput(Output):
        def handle_result(self, result):
            logged_counts.extend(count_logged_events() for _ in result.events)

    with create_service(media / "eileen.avi", outputs=[CountingOutput()]) as service:
        service.wait()
    assert len(logged_counts) == 2
    assert all(count > index for index, count in enumerate(logged_counts))


def test_a_locked_gallery_stalls_no_camera_and_loses_no_event(recognizer_with_grace, monkeypatch):
    monkeypatch.setattr(publisher, "MAX_PUBLISH_DELAY_SECONDS", 0.5)
    source, output = FakeSource("door", make_scene()), RecordingOutput()
    with create_service(source, outputs=[output]), closing(sqlite3.connect("gallery.db")) as other:
        other.execute("begin exclusive")
        source.image = make_scene((grace(), 320))
        wait_until(lambda: output.events)
        frame_count = output.frame_count
        wait_until(lambda: output.frame_count >= frame_count + 10)
        other.rollback()
        wait_until(lambda: count_logged_events() == 1)
    assert output.get_events() == [("recognized", "Grace"), ("left", "Grace")]
    assert count_logged_events() == 2


def test_an_unwritable_event_does_not_block_the_log(recognizer):
    writer = VisitWriter(recognizer.gallery, recognizer.models.embedder.file)
    event = Event("unknown", datetime.now().astimezone(), 0, 1, None, None, [0, 0, 9, 9], "door")
    writer.submit(replace(event, visit_id="invalid", box=object()))
    for index in range(300):
        writer.submit(replace(event, visit_id=f"visit {index}"))
    wait_until(lambda: count_logged_events() == 300)
    with pytest.raises(OutputError, match="1 event could not be logged"):
        writer.close()


@pytest.mark.parametrize("restore", [shutil.copyfile, os.replace])
def test_a_restored_gallery_reaches_the_cameras(recognizer, restore):
    recognizer.enroll("Grace", grace())
    recognizer.close()
    os.rename("gallery.db", "backup.db")
    source, output = FakeSource("door", make_scene()), RecordingOutput()
    with create_service(source, outputs=[output]):
        assert output.names == []
        restore("backup.db", "gallery.db")
        wait_until(lambda: output.names == ["Grace"])
        source.image = make_scene((grace(), 320))
        wait_until(lambda: output.get_events() == [("recognized", "Grace")])
    assert count_logged_events() == 2


def test_an_enrollment_reports_progress_and_can_be_cancelled(monkeypatch):
    with create_service(FakeSource("door", make_scene((eileen(), 320)))) as service:
        job = service.start_enrollment("Eileen")
        wait_until(lambda: job.prompt)
        assert 0 <= job.progress < 1
        job.cancel()
        with pytest.raises(EnrollmentCancelledError):
            job.get_result()
        assert service.engine.gallery.people() == []
        monkeypatch.setattr(guided_capture, "POSE_SECONDS", 0.2)
        job = service.start_enrollment("Eileen", "door")
        assert job.get_result().added > 0 and job.progress == 1


def test_serve_needs_no_camera(recognizer_with_grace):
    address = f"127.0.0.1:{find_free_port()}"
    argv = [sys.executable, "-m", "edge_face", "serve", "--web", address]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert address in process.stderr.readline()
            assert json.load(urlopen(f"http://{address}/api/people"))["total"] == 1
        finally:
            process.terminate()
        assert process.wait(30) == 0
        assert "Traceback" not in process.stderr.read()


@pytest.mark.slow
def test_four_cameras_take_at_most_1_6_times_the_memory_of_one(camera, start_run):
    camera.image = make_scene((grace(), 320))
    peak_kilobytes = []
    for count in 1, 4:
        process = start_run(*(f"--camera={camera.url}?{index}" for index in range(count)))
        wait_until(lambda process=process, count=count: len(process.events) >= count)
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak_kilobytes.append(int(status.split("VmHWM:")[1].split()[0]))
        process.stop()
    assert peak_kilobytes[1] <= 1.6 * peak_kilobytes[0]
