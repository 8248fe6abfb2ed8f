import itertools
import os
import shutil
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import pytest
from flask import Flask, Response, request
from paho.mqtt import publish
from werkzeug.serving import make_server

from edge_face.capture import http_camera, snapshots
from edge_face.capture.frame import CaptureSettings
from edge_face.capture.sources import open_source
from edge_face.errors import CameraError

from ..support import find_free_port, grace, is_listening, make_scene, wait_until
from .clips import get_next_frame, has_square, make_images, write_video

FAST_POLLING = CaptureSettings(snapshot_interval=0.05)


def encode_jpeg(image):
    return cv2.imencode(".jpg", image)[1].tobytes()


SQUARE_JPEG, EMPTY_JPEG = map(encode_jpeg, make_images(2, visible=[0]))


@contextmanager
def serve_http(view):
    app = Flask(__name__)
    app.add_url_rule("/image", "image", view)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/image"
    finally:
        server.shutdown()


@contextmanager
def run_mosquitto(port):
    Path("mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen([program, "-c", "mosquitto.conf"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield
        finally:
            process.kill()


def publish_image(port, payload, retain=False):
    publish.single("door/image", payload, 1, retain, "127.0.0.1", port)


def test_dropped_mjpeg_stream_is_reopened_and_logged_once(camera, start_run, recognizer_with_grace):
    camera.image = image = make_scene((grace(), 320))
    process = start_run("--camera", camera.url.replace("//", "//admin:hunter2@") + "?pwd=hunter2")
    wait_until(lambda: process.events)
    camera.image = None
    wait_until(lambda: len(process.events) == 2)
    camera.image = image
    wait_until(lambda: len(process.events) == 3)
    assert process.stop() == 0
    assert process.get_events() == [("recognized", "Grace"), ("left", "Grace")] * 2
    assert len(process.find_messages("Trying again")) == 1
    assert not process.find_messages("hunter2")
    assert b"hunter2" not in recognizer_with_grace.gallery.path.read_bytes()


def test_corrupt_mjpeg_frames_do_not_end_the_stream(caplog):
    def generate_parts():
        for jpeg in itertools.cycle([b"junk" * 50, SQUARE_JPEG, SQUARE_JPEG[:100], SQUARE_JPEG]):
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            yield header.encode() + jpeg + b"\r\n"
            time.sleep(0.02)

    content_type = "multipart/x-mixed-replace; boundary=frame"
    with (
        serve_http(lambda: Response(generate_parts(), content_type=content_type)) as url,
        closing(open_source(url)) as source,
    ):
        assert all(has_square(get_next_frame(source).image) for _ in range(30))
    assert "Trying again" not in caplog.text


@pytest.mark.parametrize("name", ["a.ts", "a.h264", "a.mjpeg"])
def test_http_video_stream_uses_one_connection(name):
    codec = "mjpeg" if name == "a.mjpeg" else "libx264"
    content = Path(write_video(name, make_images(40, range(40), noise=8), codec)).read_bytes()
    request_paths = []

    def generate_chunks():
        while True:
            yield content
            time.sleep(0.2)

    def get_stream():
        request_paths.append(request.path)
        return Response(generate_chunks(), content_type="application/octet-stream")

    with serve_http(get_stream) as url, closing(open_source(url)) as source:
        frame = get_next_frame(source)
    assert has_square(frame.image) and not frame.is_snapshot
    assert request_paths == ["/image"]


def test_web_page_is_not_a_camera():
    with serve_http(lambda: "<p>Log in</p>") as url, pytest.raises(CameraError, match="Invalid"):
        open_source(url)


@pytest.mark.parametrize("content_type", ["image/jpeg", "application/octet-stream"])
def test_snapshot_url_is_polled_through_single_failures(content_type, caplog, monkeypatch):
    monkeypatch.setattr(http_camera, "CAMERA_TIMEOUT", 60)
    replies = itertools.cycle([(SQUARE_JPEG, 200), (b"", 503), (b"junk", 200), (EMPTY_JPEG, 200)])
    with (
        serve_http(lambda: Response(*next(replies), content_type=content_type)) as url,
        closing(open_source(url, FAST_POLLING)) as source,
    ):
        frames = [get_next_frame(source) for _ in range(4)]
    assert [has_square(frame.image) for frame in frames] == [True, False] * 2
    assert all(frame.is_snapshot for frame in frames)
    assert "Trying again" not in caplog.text


@pytest.mark.parametrize(
    "challenge", ['Basic realm="a"', 'Digest realm="a", nonce="b", qop="auth"']
)
def test_snapshot_url_with_authentication(challenge):
    def get_image():
        if (login := request.authorization) and login.username == "admin":
            assert login.type == "digest" or login.password == "a#b"
            return Response(SQUARE_JPEG, content_type="image/jpeg")
        return "", 401, {"WWW-Authenticate": challenge}

    with serve_http(get_image) as url:
        with closing(open_source(url.replace("//", "//admin:a#b@"))) as source:
            assert has_square(get_next_frame(source).image)
        with pytest.raises(CameraError, match="401"):
            open_source(url.replace("//", "//guest:a@"))


def test_endless_snapshot_is_refused_at_the_upload_limit(monkeypatch):
    for module in http_camera, snapshots:
        monkeypatch.setattr(module, "MAX_UPLOAD_BYTES", 1 << 20)
    with (
        serve_http(lambda: Response(itertools.repeat(SQUARE_JPEG), mimetype="image/jpeg")) as url,
        pytest.raises(CameraError, match="limit of 1 MB"),
    ):
        open_source(url)


def test_mqtt_camera_delivers_each_new_image_and_reconnects(caplog):
    port = find_free_port()
    with run_mosquitto(port):
        publish_image(port, SQUARE_JPEG, retain=True)
        source = open_source(f"mqtt://127.0.0.1:{port}/door/#")
        assert source.get_status().is_online
        for payload in b"junk", b"junk", EMPTY_JPEG, SQUARE_JPEG, EMPTY_JPEG:
            publish_image(port, payload)
        assert [has_square(get_next_frame(source).image) for _ in range(3)] == [False, True, False]
        assert caplog.text.count("Skipped") == 1
    with closing(source):
        wait_until(lambda: not source.get_status().is_online)
        with run_mosquitto(port):
            wait_until(lambda: source.get_status().is_online)
            publish_image(port, SQUARE_JPEG)
            assert get_next_frame(source).index == 3


def test_mqtt_camera_errors_name_the_cause():
    port = find_free_port()
    with pytest.raises(CameraError, match="refused"):
        open_source(f"mqtt://127.0.0.1:{port}/door")
    with pytest.raises(CameraError, match="TOPIC"):
        open_source(f"mqtt://127.0.0.1:{port}")
    with run_mosquitto(port), pytest.raises(CameraError, match="not a valid filter"):
        open_source(f"mqtt://127.0.0.1:{port}/a/#/b")


def test_one_mqtt_image_names_a_person(start_run, recognizer_with_grace):
    port = find_free_port()
    with run_mosquitto(port):
        process = start_run("--camera", f"mqtt://127.0.0.1:{port}/door/image")
        publish_image(port, encode_jpeg(make_scene((grace(), 320))))
        wait_until(lambda: len(process.events) == 2)
    assert process.get_events() == [("recognized", "Grace"), ("left", "Grace")]


def test_a_snapshot_url_names_a_person_without_reconnections(start_run, recognizer_with_grace):
    content = encode_jpeg(make_scene((grace(), 320)))
    with serve_http(lambda: Response(content, mimetype="image/jpeg")) as url:
        process = start_run("--camera", url)
        wait_until(lambda: process.events)
        content = EMPTY_JPEG
        wait_until(lambda: len(process.events) == 2)
        assert process.stop() == 0
    assert process.get_events() == [("recognized", "Grace"), ("left", "Grace")]
    assert not process.find_messages("Trying again")
