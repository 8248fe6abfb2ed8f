"""Helpers that several test directories share."""

import json
import os
import socket
import threading
import time
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_face.capture.frame import CameraStatus, Frame, Source
from edge_face.portraits import FPS, load_portrait, make_room, paste_image

ROOT = Path(__file__).parents[1]
FAKES = ROOT / "tests" / "fakes"
SHARED = ROOT.parent / "shared"
SHARED_MISSING = f"the face data is not in {SHARED}"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=SHARED_MISSING)


@cache
def grace():
    return load_portrait("Grace Hopper")


@cache
def eileen():
    return load_portrait("Eileen Collins")


def crop_head(image):
    """The portrait's head alone, about 200 pixels wide."""
    if image is grace():
        return cv2.resize(image[40:400, 110:410], (200, 240), interpolation=cv2.INTER_AREA)
    return cv2.resize(image[20:220, 142:308], (200, 240))


def make_scene(*placements):
    """The room with each (portrait, x) in it, the last in front."""
    scene = make_room()
    for image, x in placements:
        scene = paste_image(scene, crop_head(image), x, 240, 0.8)
    return scene


class ArraySource(Source):
    """A source that yields the given images."""

    is_live, fps, label = False, FPS, "arrays"

    def __init__(self, images):
        self.images = images

    def __iter__(self):
        for index, image in enumerate(self.images):
            yield Frame(index, index / FPS, lambda image=image: image)

    def get_status(self):
        return CameraStatus(is_online=True)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def fails_with(self, text):
        assert self.status == 2, self.err
        assert text in self.err
        assert "Traceback" not in self.err
        return True


def wait_until(condition, timeout=30):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition is still false after {timeout} s"
        time.sleep(0.02)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def is_private(path):
    return os.stat(path).st_mode & 0o777 == 0o600


class NetworkCamera(ThreadingHTTPServer):
    """An MJPEG camera on loopback. Set `image`, or None to drop the stream."""

    daemon_threads = True

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Stream)
        self.image = make_room()
        self.url = f"http://127.0.0.1:{self.server_port}/stream.mjpg"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_):
        pass


class _Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        while (image := self.server.image) is not None:
            jpeg = cv2.imencode(".jpg", np.asarray(image))[1].tobytes()
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(header.encode() + jpeg + b"\r\n")
            time.sleep(1 / FPS)

    def log_message(self, *_):
        pass
